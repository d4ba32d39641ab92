"""The tables of a report."""

from collections.abc import Sequence

from roofline.catalog.card import Accuracy
from roofline.catalog.scores import format_score
from roofline.formatting import format_number
from roofline.projection.blockers import get_blocker_label
from roofline.projection.records import Projection
from roofline.render.document import Cell, Note, Table
from roofline.render.report.appendix import group_by_text
from roofline.render.report.comparison import ReportEntry
from roofline.selection.accuracy import format_provenance, format_score_interval
from roofline.selection.constraints import ConstraintSet
from roofline.selection.records import Ranked, RankingGroup

type ProtocolNumbers = dict[str, int]  # footnote numbers by protocol, in order of first use
_MAX_LAYER_NAME_LENGTH = 20
EMPTY_CELL = Cell("-")


def create_number_cell(value: float | None) -> Cell:
    return EMPTY_CELL if value is None else Cell(format_number(value), value)


def create_percent_cell(fraction: float) -> Cell:
    return Cell(f"{fraction:.1%}" if fraction < 0.0995 else f"{fraction:.0%}", fraction)


def create_score_cell(score: Accuracy | None) -> Cell:
    return Cell(format_score(score), score.value) if score else EMPTY_CELL


def _create_rate_cells(projection: Projection) -> list[Cell]:
    """Create the cells for the expected FPS and its interval, or for the blocker of `projection`."""
    if reason := get_blocker_label(projection):
        return [EMPTY_CELL, Cell(reason)]
    expected = projection.expected
    return [
        create_number_cell(expected.fps),
        Cell(f"{format_number(expected.low_fps)} to {format_number(expected.high_fps)}", expected.low_fps),
    ]


def build_ranking_table(group: RankingGroup, limits: ConstraintSet, protocol_numbers: ProtocolNumbers) -> Table:
    rows = [_build_ranking_row(row, f">{group.metric}", limits, protocol_numbers) for row in group.rows]
    if len({row.precision for row in group.rows}) > 1:
        for cells, row in zip(rows, group.rows, strict=True):
            cells.insert(2, ("Precision", row.precision.upper()))
    best_row = group.best_row_at_slow_end
    best_indices = [index for index, row in enumerate(group.rows) if row is best_row and row.accuracy]
    headers = [header for header, _ in rows[0]]
    return Table(headers, [[cell for _, cell in row] for row in rows], best_indices)


def build_network_table(entries: Sequence[ReportEntry]) -> Table:
    headers = ["Network", ">GMACs", ">Weights, M", ">Code balance", "Roofline bound", ">Roofline, of peak"]
    headers += [">Expected, of peak", ">ms/call", ">Kernels", "Slowest layer", ">Share"]
    return Table(headers, list(map(_build_network_row, entries)))


def build_ranking_notes(group: RankingGroup, protocol_numbers: ProtocolNumbers) -> list[Note]:
    """Build the footnotes of the ranking table of `group`."""
    used_protocols = {format_provenance(row.accuracy) for row in group.rows if row.accuracy}
    lines = [f"[{footnote}] {text}" for text, footnote in protocol_numbers.items() if text in used_protocols]
    lines += group_by_text((row.model, f"Not recommended: {row.exclusion}.") for row in group.rows if row.exclusion)
    if any(row.meets and not row.meets_slow_end for row in group.rows):
        lines.append("Marginal: it meets the rate at the expected figure, but not at the slow end of its interval.")
    return [Note(lines)] if lines else []


def _build_ranking_row(
    row: Ranked, metric_header: str, limits: ConstraintSet, protocol_numbers: ProtocolNumbers
) -> list[tuple[str, str | Cell]]:
    cells: list[tuple[str, str | Cell]] = [("Model", row.model), ("Paradigm", row.paradigm or "unknown")]
    cells.append(("Input", ", ".join(shape.removeprefix(f"{row.batch}x3x") for shape in row.inputs)))
    if score := row.accuracy:
        footnote = protocol_numbers.setdefault(format_provenance(score), len(protocol_numbers) + 1)
        deployed = score.deployed
        cells.append((metric_header, Cell(format_score(score, deployed.value), deployed.value)))
        cells.append(
            (
                f"{metric_header} interval",
                Cell(format_score_interval(score), deployed.low) if deployed.adjustments else EMPTY_CELL,
            )
        )
        cells.append((">Unadjusted", Cell(f"{format_score(score)} [{footnote}]", score.value)))
    cells += zip((">FPS", ">80% interval"), _create_rate_cells(row), strict=True)
    cells.append((">Memory, GB", EMPTY_CELL if row.uncounted else create_number_cell(row.expected.memory_bytes / 1e9)))
    if limits:
        status = "yes" if row.meets_slow_end else "marginal" if row.meets else "no"
        status = "if it compiles" if row.meets_slow_end and not row.evidence.verified else status
        cells.append((f"Meets {limits.format_limits()}", status))
    if score:
        cells.append(("Front", "yes" if row.pareto else ""))
    cells.append(("Licence", row.licence or "unknown"))
    return cells


def _build_network_row(entry: ReportEntry) -> list[str | Cell]:
    row, ideal, slowest_layer = entry.row, entry.row.roofline, entry.profile.slowest_layer
    return [
        row.model,
        create_number_cell(row.macs / 1e9),
        create_number_cell(row.weights / 1e6),
        create_number_cell(ideal.code_balance),
        ideal.bound,
        create_percent_cell(ideal.peak_fraction),
        create_percent_cell(entry.expected_peak_fraction),
        create_number_cell(row.network.latency_ms),
        Cell(f"{row.network.kernels:,}", row.network.kernels),
        _truncate_layer_name(slowest_layer.name) if slowest_layer else "",
        create_percent_cell(slowest_layer.time_share) if slowest_layer and slowest_layer.time_share else EMPTY_CELL,
    ]


def _truncate_layer_name(name: str) -> str:
    """Keep the end of the path `name`, starting at a slash if that leaves two components."""
    if len(name) <= _MAX_LAYER_NAME_LENGTH:
        return name
    suffix = name[-_MAX_LAYER_NAME_LENGTH:]
    return f"…{suffix[suffix.find('/') :] if suffix.count('/') > 1 else suffix}"
