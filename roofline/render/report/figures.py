"""The charts of one device, with their tooltips and captions. A builder returns no chart if it has no data."""

from collections import defaultdict
from collections.abc import Sequence

from roofline.formatting import format_number, format_si
from roofline.io.escaping import escape_control_characters
from roofline.projection import messages
from roofline.projection.blockers import get_blocker_label
from roofline.projection.layers import LayerRow
from roofline.render.charts import style
from roofline.render.charts.bars import BarRow, Panel, draw_stacked_bar_chart
from roofline.render.charts.canvas import RenderedChart
from roofline.render.charts.roofline import Roof, draw_roofline_chart
from roofline.render.charts.scatter import AxisSpec, Point, Threshold, draw_interval_chart, draw_pareto_chart
from roofline.render.document import Chart
from roofline.render.report.comparison import MAX_LAYER_COUNT, DeviceSection, ReportEntry
from roofline.selection.accuracy import format_deployed, format_provenance
from roofline.selection.constraints import ConstraintSet
from roofline.selection.records import Ranked, RankingGroup
from roofline.selection.verdict_text import format_rate, format_setups

_CATEGORY_COLORS = {
    "convolution": style.BLUE,
    "depthwise": style.SKY,
    "matrix product": style.GREEN,
    "pointwise": style.YELLOW,
    "data movement": style.RED,
    "other": style.ORANGE,
}
_STAGE_COLORS = {
    "pre-processing": style.ORANGE,
    "detector": style.PINK,
    "crops": style.YELLOW,
    "copies": style.SILVER,
    "network": style.BLUE,
    "CPU layers": style.SKY,
    "post-processing": style.GREEN,
    "overhead": "#e8dcc4",
}
_STAGE_GROUPS = {"preprocess": "pre-processing", "host_layers": "CPU layers"}  # any other stage is post-processing
_BOUND_COLORS = {"compute": "#39414c", "memory": style.SILVER, "launch": "#dde1e6"}
_TIME_PANELS = (
    Panel("By kind of work, %", _CATEGORY_COLORS),
    Panel("By what limits it, %", _BOUND_COLORS, "-bound"),
)


def build_accuracy_charts(section: DeviceSection, group: RankingGroup, limits: ConstraintSet) -> list[Chart]:
    rows = [row for row in group.rows if row.accuracy and not get_blocker_label(row)]
    scores = [row.accuracy for row in rows if row.accuracy]
    if len(rows) < 2:
        return []
    best_row, lower_is_better = group.best_row_at_slow_end, scores[0].lower_is_better
    scale, unit = (1, " (less is better)") if lower_is_better else (100, ", %")
    points = [
        _create_rate_point(row)._replace(
            y=score.deployed.value * scale, is_filled=row.pareto, is_selected=row is best_row
        )
        for row, score in zip(rows, scores, strict=True)
    ]
    title = f"Accuracy against frame rate on {section.device.title}"
    axes = (
        _create_rate_axis(rows[0]),
        AxisSpec(f"Deployed {group.metric} on {group.dataset}{unit}", False, lower_is_better),
    )
    chart = draw_pareto_chart(title, format_setups(rows), points, *axes, _create_rate_threshold(limits))
    subject = "model" if all(row.evidence.verified for row in rows) else "verified model"
    subject += " that fits the memory limit" if limits.max_memory_mb else ""
    caption = f"Up and to the right is better. No other {subject} is both as accurate and as fast as one on the front."
    if best_row:
        criterion = "meets the limits at the slow end" if limits else "can be recommended"
        caption += f" The ring marks the most accurate model that {criterion}."
    name = f"{section.device.name}-accuracy-{group.metric}-{group.dataset}"
    return [_create_block(title, chart, f"{caption} {_describe_marks(rows)}", name)]


def build_rate_charts(section: DeviceSection, limits: ConstraintSet) -> list[Chart]:
    rows = [entry.row for entry in section.runnable_entries]
    if not rows:
        return []
    title, points = f"Frame rate on {section.device.title}", list(map(_create_rate_point, rows))
    axis, threshold = _create_rate_axis(rows[0]), _create_rate_threshold(limits)
    chart = draw_interval_chart(title, format_setups(rows), points, axis, threshold)
    caption = f"Projected, not measured. {_describe_marks(rows)}"
    return [_create_block(title, chart, caption, f"{section.device.name}-rate")]


def build_roofline_charts(section: DeviceSection, max_layer_count: int = MAX_LAYER_COUNT) -> list[Chart]:
    """Build one chart for each precision in `section`, because the roof depends on the precision."""
    entries_by_precision = defaultdict(list)
    for entry in section.runnable_entries:
        if entry.row.roofline.code_balance:
            entries_by_precision[entry.row.precision].append(entry)
    return [_build_roofline_chart(section, entries, max_layer_count) for entries in entries_by_precision.values()]


def build_stage_charts(section: DeviceSection) -> list[Chart]:
    rows = [entry.row for entry in section.runnable_entries]
    if not rows:
        return []
    title, subtitle = f"A frame's time on {section.device.title}", f"{format_setups(rows)}; {_format_scope(rows[0])}"
    panels = [Panel("By stage, %", _STAGE_COLORS)]
    chart = draw_stacked_bar_chart(title, subtitle, panels, list(map(_create_stage_row, rows)), "ms/frame")
    caption = "Projected shares of the mean frame. Post-processing is decoding, NMS and grouping."
    return [_create_block(title, chart, caption, f"{section.device.name}-stages")]


def build_time_charts(section: DeviceSection) -> list[Chart]:
    entries = section.runnable_entries
    if not entries:
        return []
    title, rows = f"Where a network's time goes on {section.device.title}", [entry.row for entry in entries]
    subtitle = f"{format_setups(rows)}; network only"
    chart = draw_stacked_bar_chart(title, subtitle, _TIME_PANELS, list(map(_create_bar_row, entries)), "ms/call")
    caption = (
        "Projected shares. Pointwise is activations and additions that run as passes of their own. "
        "The limits are those of fused kernels at the rates that boards reach, so they can differ from the "
        "roofline's bound. Launch is the fixed cost of starting kernels, which fewer MACs do not reduce."
    )
    return [_create_block(title, chart, caption, f"{section.device.name}-time")]


def _create_block(title: str, chart: RenderedChart, caption: str, name: str) -> Chart:
    return Chart(title, chart.svg, caption + chart.caption_suffix, name, chart.render_png)


def _describe_marks(rows: Sequence[Ranked]) -> str:
    is_any_unverified = not all(row.evidence.verified for row in rows)
    return "Lines are 80% intervals." + " (!) marks a model that is not known to compile." * is_any_unverified


def _format_scope(row: Ranked) -> str:
    return f"end-to-end with {messages.format_people(row.frame.people)}" if row.frame else "network only"


def _format_tooltip(*lines: str) -> str:
    return "\n".join(escape_control_characters(line) for line in lines if line)


def _create_rate_axis(row: Ranked) -> AxisSpec:
    return AxisSpec(f"Expected FPS, {_format_scope(row)} (log scale)", is_log=True)


def _create_rate_threshold(limits: ConstraintSet) -> Threshold | None:
    return Threshold(limits.min_fps, f"minimum: {limits.min_fps:g} FPS") if limits.min_fps else None


def _create_rate_point(row: Ranked) -> Point:
    score, expected = row.accuracy, row.expected
    tooltip = _format_tooltip(
        row.model,
        f"{format_rate(row)}, {format_number(expected.latency_ms)} ms",
        f"{format_deployed(score)}, {format_provenance(score)}" if score else "",
        f"{row.paradigm or 'paradigm unknown'}, {', '.join(row.inputs)}, {format_si(row.macs, 'MACs')}",
    )
    return Point(
        row.model + " (!)" * (not row.evidence.verified),
        row.paradigm,
        expected.fps,
        0,
        tooltip,
        (expected.low_fps, expected.high_fps),
    )


def _build_roofline_chart(section: DeviceSection, entries: Sequence[ReportEntry], max_layer_count: int) -> Chart:
    target, layer_limit = entries[0].profile.target, max(max_layer_count // len(entries), 1)
    roof = Roof(target.precision.upper(), target.peak_flops, target.bytes_per_s, target.word_bytes)
    networks = list(map(_create_network_point, entries))
    layers = [_create_layer_point(row, layer) for row, profile in entries for layer in profile.layers[:layer_limit]]
    title = f"Roofline of {section.device.title}"
    subtitle = f"{format_setups(entry.row for entry in entries)}; network only"
    chart = draw_roofline_chart(title, subtitle, roof, networks, layers)
    layer_count, selection = max(len(entry.profile.layers) for entry in entries), "the layers"
    if layer_count > layer_limit or layer_count == MAX_LAYER_COUNT:
        selection = f"the {min(layer_limit, layer_count)} slowest layers" if layer_limit > 1 else "the slowest layer"
    caption = "The roof is the ideal, and the points are projections. A model is placed by its graph as written."
    if layers:
        caption += f" Grey points are {selection} with MACs of each model, after fusion."
    if any(point.y * 1e9 > roof.peak_flops * min(point.x / roof.ridge_intensity, 1) for point in (*networks, *layers)):
        caption += (
            " A point passes the roof where fusion or the cache saves traffic, or Winograd's method or TF32 saves time."
        )
    return _create_block(title, chart, caption, f"{section.device.name}-roofline-{target.precision}")


def _create_network_point(entry: ReportEntry) -> Point:
    row, ideal = entry.row, entry.row.roofline
    work = f"{format_si(row.macs, 'MACs')} in {format_number(row.network.latency_ms)} ms"
    tooltip = _format_tooltip(
        row.model,
        f"{work}: {entry.expected_peak_fraction:.1%} of peak",
        f"The roofline allows {ideal.peak_fraction:.0%}: {ideal.bound}-bound",
        f"Code balance {format_number(ideal.code_balance)}, machine balance {format_number(ideal.machine_balance)}",
    )
    return Point(row.model, row.paradigm, 1 / (ideal.code_balance or 1), entry.expected_flops / 1e9, tooltip)


def _create_layer_point(row: Ranked, layer: LayerRow) -> Point:
    assert layer.macs and layer.code_balance and layer.expected_ms
    tooltip = _format_tooltip(
        row.model,
        style.truncate_text(layer.name, 120),
        f"{layer.op}, {layer.output_shape or 'shape unknown'}, {format_si(layer.macs, 'MACs')}",
        f"{format_number(layer.expected_ms)} ms, {layer.time_share:.1%} of the network, {layer.bound}-bound",
    )
    return Point(layer.name, None, 1 / layer.code_balance, 2 * layer.macs / layer.expected_ms / 1e6, tooltip)


def _create_stage_row(row: Ranked) -> BarRow:
    ms_by_stage: dict[str, float] = defaultdict(float)
    for stage, time_ms in row.frame.stages.items() if row.frame else ():
        ms_by_stage[stage if stage in _STAGE_COLORS else _STAGE_GROUPS.get(stage, "post-processing")] += time_ms
    return BarRow(escape_control_characters(row.model), (ms_by_stage,))


def _create_bar_row(entry: ReportEntry) -> BarRow:
    network = entry.row.network
    ms_by_bound = {bound: share * network.latency_ms for bound, share in network.time_shares.items()}
    return BarRow(escape_control_characters(entry.row.model), (entry.profile.ms_by_category, ms_by_bound))
