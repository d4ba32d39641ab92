"""Printing of results to stdout, and of errors, notes and progress to stderr."""

import io
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import typer

from roofline.cli.options import OutputFormat
from roofline.io.escaping import escape_control_characters, escape_spreadsheet
from roofline.render.document import Block, Table
from roofline.results import Results

JSON_FORMAT_VERSION = 1


def print_results(
    results: Results[Any], output_format: OutputFormat, build_view: Callable[[], Sequence[Block]], **json_fields: object
) -> None:
    """Print `results`, then exit with status 2 if any input was skipped.

    `build_view` is called only for the table and Markdown formats. `json_fields` are additional top-level JSON keys.
    """
    if output_format is OutputFormat.json:
        document = {"format": JSON_FORMAT_VERSION, "results": list(results), **json_fields}
        if results.errors:
            document["errors"] = results.errors
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as RFC 8259 requires, whatever the console's encoding
        print(msgspec.json.format(msgspec.json.encode(document, enc_hook=str)).decode())
    elif output_format is OutputFormat.csv:
        _print_csv(results.to_rows())
    elif results or not results.errors:
        blocks = [block for block in build_view() if not isinstance(block, Table) or block.rows]
        if output_format is OutputFormat.markdown:
            from roofline.render.markdown import render_markdown_blocks

            print(render_markdown_blocks(blocks))
        else:
            _print_terminal_blocks(blocks)
    for message in results.errors:
        print_error(message)
    if results.errors:
        raise typer.Exit(2)


def print_error(message: str) -> None:
    print_note(f"Error: {message}")


def print_note(message: str) -> None:
    print(escape_control_characters(message), file=sys.stderr)


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a progress callback. If stderr is a terminal, the first call with `completed < total` starts a bar."""
    bar: Any = None
    next_refresh_time = 0.0

    def update_progress(completed: int, total: int) -> None:
        nonlocal bar, next_refresh_time
        if bar is None and completed < total and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            # `auto_refresh` starts a thread, which would prevent forking worker processes.
            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False)
            bar.add_task(label)
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=completed, total=total)
            if time.monotonic() >= next_refresh_time:
                bar.refresh()
                next_refresh_time = time.monotonic() + 0.1

    try:
        yield update_progress
    finally:
        if bar is not None:
            bar.stop()


def _print_terminal_blocks(blocks: Sequence[Block]) -> None:
    from roofline.render.terminal import render_terminal_blocks

    is_ascii = not (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    text = render_terminal_blocks(blocks, shutil.get_terminal_size().columns, is_ascii)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    typer.echo(text, sys.stdout, nl=False, color=False if is_plain else None)  # None styles only a terminal


def _print_csv(rows: list[dict[str, Any]]) -> None:
    import csv

    keys = dict.fromkeys(key for row in rows for key in row)
    # A null nested record would otherwise add an empty column beside the columns of its fields.
    parent_keys = {key.rpartition(".")[0] for key in keys}
    columns = [key for key in keys if key not in parent_keys]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if rows:
        writer.writerow(map(escape_spreadsheet, columns))
    writer.writerows([_format_csv_cell(row.get(column)) for column in columns] for row in rows)


def _format_csv_cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = "; ".join(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in value)
    return escape_spreadsheet(value) if isinstance(value, str) else value
