from collections.abc import Sequence

from roofline.formatting import UNKNOWN, format_si
from roofline.pytorch.crosscheck import ClassCount
from roofline.render.document import Block, Paragraph, Style, Table, create_warnings


def build_crosscheck_view(results: Sequence[ClassCount]) -> list[Block]:
    total, *classes = results
    macs = ("at least " if total.uncounted else "") + format_si(total.macs, "MACs")
    headline = f"{total.model}: {macs}; fvcore {format_si(total.fvcore)}, thop {format_si(total.thop)}"
    counts = [[row.operator_class, *map(_format_count, (row.macs, row.fvcore, row.thop))] for row in (*classes, total)]
    reasons = [
        [difference.tool, row.operator_class, _format_difference(difference.macs), difference.reason]
        for row in results
        for difference in row.differences
    ]
    return [
        Paragraph(headline, Style.headline),
        "",
        Table(["Operator class", ">roofline", ">fvcore", ">thop"], counts),
        "",
        Table(["Tool", "Class", ">Difference", "Because the tool"], reasons) if reasons else "The three counts agree.",
        *create_warnings(f"Not in our count: {node.name} ({node.op}): {node.reason}" for node in total.uncounted),
    ]


def _format_count(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


def _format_difference(macs: int | None) -> str:
    return ("+" if macs and macs > 0 else "") + format_si(macs)
