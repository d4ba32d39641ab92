"""Conversion of a document to one self-contained HTML file."""

import base64
import hashlib
from pathlib import Path

import jinja2

from roofline.io.escaping import escape_control_characters
from roofline.render.document import Document, Note, Paragraph, Style


def render_html(document: Document) -> str:
    paths = (Path(__file__).with_name("page") / name for name in ("page.html", "page.css", "page.js"))
    template, style, script = (path.read_text(encoding="utf-8") for path in paths)
    renderer = jinja2.Environment(autoescape=True, trim_blocks=True, keep_trailing_newline=True, finalize=_escape_str)
    blocks = [_convert_paragraph(block) if isinstance(block, Paragraph) else block for block in document.blocks]
    return renderer.from_string(template).render(
        document=document,
        blocks=[(type(block).__name__, block) for block in blocks],
        style=style,
        script=script,
        # The Content Security Policy allows only the script with this hash, and no network request.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _convert_paragraph(paragraph: Paragraph) -> str | Note:
    return Note([paragraph.text]) if paragraph.style is Style.footnote else paragraph.text


def _escape_str(value: object) -> object:
    """Escape control characters if `value` is exactly a `str`. Trusted markup is of the subclass `Markup`."""
    return escape_control_characters(value) if type(value) is str else value
