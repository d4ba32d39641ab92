import pytest

from roofline.render.document import Bullets, Callout, Cell, Chart, Document, Heading, Note, Paragraph, Style, Table
from roofline.render.html import render_html
from roofline.render.markdown import render_markdown_blocks
from roofline.render.terminal import render_terminal_blocks

TEXT = "[red]<b>\x1b"
BLOCKS = [
    TEXT,
    *(Paragraph(TEXT, style) for style in Style),
    Heading(TEXT),
    Callout("subject", TEXT),
    Bullets([TEXT]),
    Note([TEXT]),
    Table(["Name", ">Value"], [[TEXT, Cell("1", 1)]]),
    Chart(TEXT, "<svg></svg>", TEXT, "chart"),
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: type(block).__name__)
def test_every_renderer_escapes_block_text(block):
    assert r"[red]<b>\x1b" in render_terminal_blocks([block], 80)
    assert r"\[red\]\<b\>\\x1b" in render_markdown_blocks([block])
    assert r"[red]&lt;b&gt;\x1b" in render_html(Document("title", "summary", [block]))


def test_markdown_emphasizes_only_headlines_and_omits_blank_lines():
    blocks = [Paragraph("Failed", Style.failed_headline), "", Paragraph("Warning", Style.warning)]
    assert render_markdown_blocks(blocks) == "**Failed**\n\nWarning"
