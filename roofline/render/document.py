"""The document model that the terminal, Markdown and HTML renderers share. Every string is unescaped plain text."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple


class Style(Enum):
    """The role of a paragraph. Each renderer maps it to an appearance."""

    headline = auto()
    passed_headline = auto()
    failed_headline = auto()
    incomplete_headline = auto()
    error = auto()
    warning = auto()
    footnote = auto()
    command = auto()  # a shell command, which stays valid when it is wrapped


class Paragraph(NamedTuple):
    text: str
    style: Style


class Heading(NamedTuple):
    text: str
    level: int = 2


class Callout(NamedTuple):
    """An emphasized conclusion, with the `details` that qualify it."""

    subject: str
    headline: str
    details: Sequence[str] = ()
    passed: bool = True
    has_labels: bool = False  # each detail has the form `Label: text`


class Bullets(NamedTuple):
    items: Sequence[str]


class Note(NamedTuple):
    """The footnotes of a table."""

    lines: Sequence[str]


class Cell(NamedTuple):
    text: str
    sort_key: float | None = None  # sort key in a numeric column; None sorts last


class Table(NamedTuple):
    headers: Sequence[str]  # the prefix `>` marks a numeric, right-aligned column
    rows: Sequence[Sequence[str | Cell]]
    emphasized_rows: Sequence[int] = ()  # indices of the emphasized rows

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


class Chart(NamedTuple):
    title: str
    svg: str
    caption: str
    name: str  # file stem, which is sanitized and made unique before saving
    render_png: Callable[[], bytes] | None = None  # called only when a PNG file is written


# A string is an unstyled paragraph. An empty string is a blank line in the terminal.
type Block = str | Paragraph | Heading | Callout | Bullets | Note | Table | Chart


class Document(NamedTuple):
    title: str
    summary: str
    blocks: Sequence[Block]


def create_key_value_table(fields: Sequence[Sequence[str]]) -> Table:
    """Each field is a label and one or more values. Every value has its own row."""
    return Table(
        ("", ""), [("" if index else label, value) for label, *values in fields for index, value in enumerate(values)]
    )


def create_warnings(texts: Iterable[str]) -> list[Block]:
    return [Paragraph(text, Style.warning) for text in texts]


def create_footnotes(texts: Iterable[str]) -> list[Block]:
    return [Paragraph(text, Style.footnote) for text in texts]
