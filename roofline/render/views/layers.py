from collections.abc import Sequence

from roofline.formatting import format_number, format_percent, format_si
from roofline.projection.layers import LayerRow, Layers
from roofline.projection.messages import format_setup, format_time_shares, list_warnings
from roofline.projection.records import Projection
from roofline.render.document import (
    Block,
    Paragraph,
    Style,
    Table,
    create_footnotes,
    create_key_value_table,
    create_warnings,
)
from roofline.render.node_names import format_fused_ops, shorten_node_name
from roofline.selection.alternatives import Alternative


def build_layers_view(
    layers: Layers, group_by: str, shorten_names: bool, alternatives: Sequence[Alternative] = ()
) -> list[Block]:
    if layers.baseline:
        return _build_comparison(layers, layers.baseline, group_by, shorten_names)
    projection = layers.projection
    basis = "expected, network only" if projection.expected.complete else "for the counted nodes alone"
    headline = f"{projection.model} on {projection.device}: {format_number(projection.network.latency_ms)} ms {basis}"
    fields = [["Setup", format_setup(projection)], ["Kernels", format_time_shares(projection)]]
    headers = [group_by.capitalize(), "Op", ">MACs", ">Traffic", ">Ideal", ">ms", ">Share", "Bound"]
    blocks: list[Block] = [
        Paragraph(headline, Style.headline),
        create_key_value_table(fields),
        *create_warnings(list_warnings(projection)),
        "",
        _build_table(headers, [_format_row(row, shorten_names) for row in layers], group_by),
        *create_footnotes(_list_table_notes(layers, group_by)),
    ]
    if layers.findings:
        gains = [[f"-{item.gain_fraction:.0%}", item.problem, item.remedy] for item in layers.findings]
        title = "Suggestions (projected change in time; a changed model needs retraining)"
        blocks += ["", Paragraph(title, Style.headline), create_key_value_table(gains)]
    if alternatives:
        gains = [[f"-{item.gain_fraction:.0%}", f"{item.options}: {item.caveat}"] for item in alternatives]
        blocks += [
            "",
            Paragraph("Faster settings (projected change in time)", Style.headline),
            create_key_value_table(gains),
        ]
    return blocks


def _build_table(headers: list[str], rows: list[list[str]], group_by: str) -> Table:
    if group_by == "op":  # the second column would repeat the first
        headers, *rows = ([label, *cells] for label, _, *cells in (headers, *rows))
    return Table(headers, rows)


def _list_table_notes(layers: Layers, group_by: str) -> list[str]:
    notes = []
    if layers.total_row_count > len(layers):
        hidden_share = max(0.0, 1 - sum(row.time_share or 0 for row in layers))
        notes.append(f"The other rows take {hidden_share:.0%}. --sort order shows them all.")
    notes.append("Ideal is the roofline time in ms. ms and Bound are projected.")
    if group_by != "kernel":
        notes.append("A row includes adjacent reformats and transfers; --by kernel separates them.")
    elif layers.total_row_count < layers.projection.network.kernels:
        notes.append("A row may launch several kernels, such as one per input of a Concat.")
    return notes


def _build_comparison(layers: Layers, old: Projection, group_by: str, shorten_names: bool) -> list[Block]:
    new = layers.projection
    old_ms, new_ms = old.network.latency_ms, new.network.latency_ms
    direction = f"takes {format_percent(abs(new_ms / old_ms - 1))} {'more' if new_ms > old_ms else 'less'} time than"
    headline = f"{new.model} on {new.device} {'takes the same time as' if new_ms == old_ms else direction} {old.model}"
    fields = [
        ["Latency", f"{format_number(new_ms)} ms against {format_number(old_ms)} ms, network only"],
        ["Setup", format_setup(new)],
    ]
    shown = [row for row in layers if row.change != "same" or abs(row.change_ms) >= 5e-4 or row.uncounted]
    rows = [
        [*_format_labels(row, shorten_names), *_format_times(row.baseline_ms, row.expected_ms), row.change or ""]
        for row in shown
    ]
    if rows and (hidden_count := layers.total_row_count - len(shown)):
        hidden_old_ms = max(0.0, old_ms - sum(row.baseline_ms or 0 for row in shown))
        hidden_new_ms = max(0.0, new_ms - sum(row.expected_ms or 0 for row in shown))
        rows.append([f"{hidden_count:,} more", "", *_format_times(hidden_old_ms, hidden_new_ms), ""])
    rows.append(["Total", "", *_format_times(old_ms, new_ms), ""])
    if (old.inputs, old.precision) != (new.inputs, new.precision):
        setups = [f"{', '.join(result.inputs)} in {result.precision.upper()}" for result in (new, old)]
        fields.append(["Input", " against ".join(setups)])
    blocks: list[Block] = [Paragraph(headline, Style.headline), create_key_value_table(fields)]
    blocks += ["", _build_table([group_by.capitalize(), "Op", ">Old ms", ">New ms", ">Change", ""], rows, group_by)]
    warnings = list_warnings(new)
    return blocks + create_warnings(
        [*warnings, *(f"Baseline: {text}" for text in list_warnings(old) if text not in warnings)]
    )


def _format_times(old_ms: float | None, new_ms: float | None) -> list[str]:
    change = "?" if old_ms is None or new_ms is None else f"{new_ms - old_ms:+z.3f}"
    return [*("?" if value is None else f"{value:.3f}" for value in (old_ms, new_ms)), change]


def _format_labels(row: LayerRow, shorten_names: bool) -> list[str]:
    return [shorten_node_name(row.name, row.op) if shorten_names else row.name, format_fused_ops(row.op)]


def _format_row(row: LayerRow, shorten_names: bool) -> list[str]:
    return [
        *_format_labels(row, shorten_names),
        format_si(row.macs),
        format_si(None if row.read_bytes is None else row.read_bytes + (row.written_bytes or 0), "B"),
        *map(_format_milliseconds, (row.roofline_ms, row.expected_ms)),
        "?" if row.time_share is None else f"{row.time_share:.1%}",
        row.bound or ("fused" if row.kernel else "-"),
    ]


def _format_milliseconds(value: float | None) -> str:
    return "?" if value is None else f"{value:.3f}" if value < 10 else format_number(value)
