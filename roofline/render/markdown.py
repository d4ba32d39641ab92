"""Conversion of documents and blocks to Markdown."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from roofline.io.escaping import escape_markdown
from roofline.render.document import Block, Bullets, Callout, Chart, Document, Heading, Note, Paragraph, Style, Table

_BOLD_STYLES = {Style.headline, Style.passed_headline, Style.failed_headline, Style.incomplete_headline}


def render_markdown(document: Document, chart_directory: str) -> str:
    """Render `document`, linking its charts to files in `chart_directory`, which is relative to the Markdown file."""
    blocks: list[Block] = [Heading(document.title, 1), document.summary, *document.blocks]
    return render_markdown_blocks(blocks, chart_directory) + "\n"


def render_markdown_blocks(blocks: Iterable[Block], chart_directory: str = ".") -> str:
    return "\n\n".join(_render_block(block, chart_directory) for block in blocks if block)


def _render_block(block: Block, chart_directory: str) -> str:
    match block:
        case Paragraph(text, style):
            return _render_text(text, style in _BOLD_STYLES)
        case Heading(text, level):
            return f"{'#' * level} {escape_markdown(text)}"
        case Callout(subject, headline, details):
            lines = [_render_text(subject), _render_text(headline, is_bold=True), *map(_render_text, details)]
            return "\n>\n".join(f"> {line}" for line in lines)
        case Bullets(items) | Note(items):
            return "\n".join(f"- {_render_text(item)}" for item in items)
        case Table():
            return _render_table(block)
        case Chart(title, _, caption, name):
            return f"![{escape_markdown(title)}]({quote(f'{chart_directory}/{name}.svg')})\n\n{_render_text(caption)}"
    return _render_text(block)


def _render_text(text: str, is_bold: bool = False) -> str:
    """Escape `text`. Leading spaces would start a code block, and a leading dash or number a list."""
    escaped = re.sub(r"^(\d+(?=[.)] )|(?=-[- ]))", r"\1\\", escape_markdown(text.strip()))
    return f"**{escaped}**" if escaped and is_bold else escaped


def _render_table(table: Table) -> str:
    rows = [
        [escape_markdown(header.removeprefix(">")) for header in table.headers],
        ["--:" if header.startswith(">") else "---" for header in table.headers],
        *(
            [_render_text(cell.text, index in table.emphasized_rows) for cell in row]
            for index, row in enumerate(table.cells)
        ),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
