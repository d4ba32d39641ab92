"""Conversion of document blocks to lines of terminal text, which have no trailing spaces and no split words."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from typer import style as apply_style

from roofline.io.escaping import escape_control_characters
from roofline.render.document import Block, Bullets, Callout, Chart, Heading, Note, Paragraph, Style, Table

_STYLES: dict[Style, dict[str, Any]] = {
    Style.headline: {"bold": True},
    Style.passed_headline: {"bold": True, "fg": "green"},
    Style.failed_headline: {"bold": True, "fg": "red"},
    Style.incomplete_headline: {"bold": True, "fg": "yellow"},
    Style.error: {"fg": "red"},
    Style.warning: {"fg": "yellow"},
    Style.footnote: {"dim": True},
}
_NON_BREAKING_SPACE = "\x00"  # a placeholder during wrapping; escaped text contains no control characters
_UNBREAKABLE_PHRASE = re.compile(r"`[^`]{1,40}`|\d (?:ms|FPS|crops/s|W|[kMGT]?(?:B|MACs)?)(?![\w-])(?<! )|--[\w-]+ \d")
_PATH_SEPARATOR = re.compile(r"(?<=[^/]/)(?!/)|(?<=[.+])(?=[A-Za-z])")
_MAX_UNBROKEN_PATH_WIDTH = 16  # in a table, a longer word may wrap after a separator
_INDENT = "  "


def render_terminal_blocks(blocks: Iterable[Block], width: int, is_ascii: bool = False) -> str:
    """Return `blocks` with ANSI styles, wrapped to `width`. A word that is longer is left to the terminal."""
    return "".join(_render_block(block, width, "-" if is_ascii else "\u2500") + "\n" for block in blocks)


def _render_block(block: Block, width: int, rule: str) -> str:
    match block:
        case Table():
            return "\n".join(_render_table(block, width, rule))
        case Paragraph(text, Style.command):
            return _render_command(escape_control_characters(text), width)
        case Paragraph(text, style):
            return _render_paragraph(text, width, style)
        case Heading(text) | Chart(text):
            return _render_paragraph(text, width, Style.headline)
        case Callout(subject, headline, details):
            parts: list[Block] = [subject, Paragraph(headline, Style.headline), *details]
            return "\n".join(_render_block(part, width, rule) for part in parts)
        case Bullets(items) | Note(items):
            return "\n".join(_render_paragraph(f"- {item}", width) for item in items)
    return _render_paragraph(block, width)


def _render_paragraph(text: str, width: int, style: Style | None = None) -> str:
    lines = _wrap_text(escape_control_characters(text), width, _INDENT)
    return apply_style("\n".join(lines), **_STYLES[style]) if style else "\n".join(lines)


def _render_command(command: str, width: int) -> str:
    """Wrap `command` before an option, with a continuation character. Quoted text is never split."""
    first, *options = [command] if "'" in command else re.split(r" (?=--)", command)
    lines = [f"$ {first}"]
    for option in options:
        if cell_len(f"{lines[-1]} {option} \\") <= width:
            lines[-1] += f" {option}"
        else:
            lines.append(_INDENT + option)
    return " \\\n".join(lines)


def _join_phrases(text: str) -> str:
    return _UNBREAKABLE_PHRASE.sub(lambda match: match[0].replace(" ", _NON_BREAKING_SPACE), text)


def _wrap_text(text: str, width: int, indent: str = "") -> list[str]:
    if cell_len(text) <= width:
        return [text.rstrip()]
    lines = textwrap.wrap(
        _join_phrases(text), width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace(_NON_BREAKING_SPACE, " ") for line in lines]


def _split_path(word: str) -> list[str]:
    return _PATH_SEPARATOR.split(word) if len(word) > _MAX_UNBROKEN_PATH_WIDTH else [word]


def _wrap_cell(text: str, width: int, indent: str) -> list[str]:
    """Wrap `text` between words, and a word that is longer than `width` between its path components."""
    lines: list[str] = []
    for line in _wrap_text(text, width, indent):
        first, *components = _split_path(line) if cell_len(line) > width else [line]
        lines.append(first)
        for component in components:
            if cell_len(lines[-1] + component) <= width:
                lines[-1] += component
            else:
                lines.append(indent + component)
    return lines


def _compute_min_width(cells: Sequence[str]) -> int:
    words = (word for cell in cells for word in _join_phrases(cell).split(" "))
    parts = (part.replace(_NON_BREAKING_SPACE, " ") for word in words for part in _split_path(word))
    return max(map(cell_len, parts)) + len(_INDENT)


def _compute_layout(columns: Sequence[Sequence[str]], is_numeric: Sequence[bool], width: int) -> tuple[list[int], str]:
    """Return each column's width, and the gap between columns. The widest text columns shrink first."""
    widths = [max(map(cell_len, column)) for column in columns]
    gap_count = len(columns) - 1
    gap = "  " if sum(widths) + 2 * gap_count <= width or len(columns) == 2 else " "
    if (excess := sum(widths) + len(gap) * gap_count - width) > 0:
        min_widths = {index: _compute_min_width(cells) for index, cells in enumerate(columns) if not is_numeric[index]}
        if not is_numeric[-1]:  # a longer word overflows the last column without misaligning any other
            min_widths[gap_count] = min(min_widths[gap_count], _MAX_UNBROKEN_PATH_WIDTH)
        while excess and (indices := [index for index, minimum in min_widths.items() if widths[index] > minimum]):
            widths[max(indices, key=widths.__getitem__)] -= 1
            excess -= 1
    return widths, gap


def _render_table(table: Table, width: int, rule: str) -> Iterator[str]:
    is_numeric = [header.startswith(">") for header in table.headers]
    has_headers = any(table.headers)
    texts = [
        [header.removeprefix(">") for header in table.headers],
        *([cell.text for cell in row] for row in table.cells),
    ]
    rows = [list(map(escape_control_characters, row)) for row in texts]
    columns = list(zip_longest(*rows, fillvalue=""))
    widths, gap = _compute_layout(columns, is_numeric, width)
    indent = _INDENT if has_headers else ""

    def format_row(row: Sequence[str]) -> str:
        cells = (
            [cell] if is_numeric[index] else _wrap_cell(cell, widths[index], indent) for index, cell in enumerate(row)
        )
        lines = zip_longest(*cells, fillvalue="")
        return "\n".join(gap.join(map(_pad_cell, line, widths, is_numeric, strict=True)).rstrip() for line in lines)

    if has_headers:
        yield apply_style(format_row(rows[0]), bold=True)
        yield rule * min(width, sum(widths) + len(gap) * (len(widths) - 1))
    yield from map(format_row, rows[1:])


def _pad_cell(text: str, width: int, is_numeric: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if is_numeric else text + padding
