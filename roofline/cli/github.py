"""Output of `check` to a GitHub Actions runner."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from roofline.budget.records import Checks
from roofline.cli.output import print_note
from roofline.render.github import render_annotations, render_step_summary


@contextmanager
def report_to_github(checks: Checks, log: TextIO) -> Iterator[None]:
    """Write the step summary and annotations, and stop the runner from executing commands that the block prints."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary_path).open("a", encoding="utf-8") as summary:  # shared with the step's other commands
                summary.write(render_step_summary(checks))
        except OSError as error:
            print_note(f"The step summary, {summary_path}, cannot be written: {error.strerror}.")
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", file=log, flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", *render_annotations(checks, workspace), sep="\n", file=log, flush=True)
