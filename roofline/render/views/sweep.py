from collections.abc import Callable

from roofline.backends.registry import get_runtime_title
from roofline.formatting import format_number
from roofline.projection.blockers import get_blocker_label
from roofline.projection.messages import list_rate_notes, list_warnings
from roofline.render.document import (
    Block,
    Paragraph,
    Style,
    Table,
    create_footnotes,
    create_key_value_table,
    create_warnings,
)
from roofline.render.views.project import build_frame_notes
from roofline.selection.sweep_summary import Reach, Setting, Sweep
from roofline.selection.verdict_text import format_rate

_RESIZE_WARNING = "Other sizes rest on assumptions (see --format json): export at the chosen size."


def build_sweep_view(sweep: Sweep) -> list[Block]:
    verdicts: list[Block] = []
    grids: list[Block] = []
    for device in dict.fromkeys(setting.device for setting in sweep):
        settings = [setting for setting in sweep if setting.device == device]
        reaches = [reach for reach in sweep.reaches if reach.device == device]
        verdicts += [*_build_verdict(settings, reaches, sweep), ""]
        grids += _build_device_grids(settings, reaches[0], sweep.native_size)
    native_settings = [setting for setting in sweep if setting.size == sweep.native_size]
    warnings = [*(text for setting in native_settings for text in list_warnings(setting)), *sweep.notes]
    native_assumptions = {text for setting in native_settings for text in setting.assumptions}
    if any(text not in native_assumptions for setting in sweep for text in setting.assumptions):
        warnings.append(_RESIZE_WARNING)
    footer = create_footnotes(_list_footnotes(sweep))
    return [*verdicts, *grids, *create_warnings(dict.fromkeys(warnings)), *footer, *build_frame_notes(sweep)]


def _build_verdict(settings: list[Setting], reaches: list[Reach], sweep: Sweep) -> list[Block]:
    reach, *other_reaches = reaches
    key = reach.precision, reach.requested_batch
    settings = [setting for setting in settings if (setting.precision, setting.requested_batch) == key]
    native = {(setting.size, setting.mode): setting for setting in settings}[sweep.native_size, reach.mode]
    at_size = f" at {native.size}" if native.size else ""
    subject, goal = f"{native.model}{at_size} in {native.precision.upper()}", f"{sweep.min_fps:g} FPS"
    if blocker := get_blocker_label(native):
        headline = f"{subject} on {native.device}: {blocker}, so it cannot be relied on for {goal}."
        return [Paragraph(headline, Style.headline)]
    status = "reaches" if native.meets_slow_end else "is marginal for" if native.meets else "misses"
    headline = f"{subject} {status} {goal} on {native.device}" + ", if it compiles" * (not native.evidence.verified)
    fields = [["End-to-end", f"{format_rate(native)} in mode {native.mode}"]]
    if len({setting.size for setting in settings}) > 1:
        max_size = max(settings, key=lambda setting: setting.macs).size
        sizes = (reach.largest_size, reach.largest_size_at_slow_end)
        labels = [size and size + " (the largest tried)" * (size == max_size) for size in sizes]
        fields.append(["Largest input", _format_limit(*labels)])
    if len({setting.mode for setting in settings}) > 1:
        lowest_mode = _format_limit(reach.lowest_mode, reach.lowest_mode_at_slow_end)
        fields.append(["Lowest mode", lowest_mode])
    alternatives = [other for other in other_reaches if other.lowest_mode_at_slow_end]
    if alternatives and not native.meets_slow_end:
        show_batch = len({other.batch for other in sweep.reaches}) > 1
        names = [other.precision.upper() + f" with batch {other.batch}" * show_batch for other in alternatives]
        fields.append(["Reaches it in", " or ".join(names)])
    return [Paragraph(headline, Style.headline), create_key_value_table(fields)]


def _format_limit(expected: str | None, at_slow_end: str | None) -> str:
    if expected is None:
        return "none of those tried"
    if at_slow_end == expected:
        return f"{expected} at the slow end"
    return f"{at_slow_end or 'none'} at the slow end; marginal: {expected}"


def _build_device_grids(settings: list[Setting], reach: Reach, native_size: str | None) -> list[Block]:
    size_settings = [setting for setting in settings if setting.mode == reach.mode]
    size_grid = _build_grid(size_settings, "Input", lambda setting: setting.size or ", ".join(setting.inputs))
    title = f"{reach.device}: FPS by input size, with {get_runtime_title(settings[0].runtime)} in mode {reach.mode}"
    blocks: list[Block] = [Paragraph(title, Style.headline), size_grid, ""]
    mode_settings = [setting for setting in settings if setting.size == native_size]
    modes = list(dict.fromkeys(setting.mode for setting in mode_settings))
    if len(modes) > 1:
        mode_settings.sort(key=lambda setting: (-(setting.budget_w or float("inf")), modes.index(setting.mode)))
        title = f"{reach.device}: FPS by power mode{f', at {native_size}' if native_size else ''}"
        blocks += [Paragraph(title, Style.headline), _build_grid(mode_settings, "Mode", _format_mode), ""]
    if boot := next((setting.boot for setting in size_settings if setting.boot), None):
        hint = [f"For {reach.mode}: {boot.command}"] if boot.command else []
        blocks += [*create_warnings([f"It boots in {boot.mode}.", *hint]), ""]
    return blocks


def _format_mode(setting: Setting) -> str:
    omit_power = setting.budget_w is None or f"{setting.budget_w:g}W" in setting.mode
    return setting.mode if omit_power else f"{setting.mode} ({setting.budget_w:g} W)"


def _build_grid(settings: list[Setting], label_header: str, format_label: Callable[[Setting], str]) -> Table:
    """Return a table with a row for each label and batch size, and a column for each precision."""
    show_batch = any(setting.batch > 1 for setting in settings)
    precisions = list(dict.fromkeys(setting.precision for setting in settings))
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for setting in settings:
        marker = "+" if setting.meets_slow_end else "?" if setting.meets else " "
        cells = rows.setdefault((format_label(setting), str(setting.batch))[: 1 + show_batch], {})
        cells[setting.precision] = get_blocker_label(setting) or f"{format_number(setting.expected.fps)} {marker}"
    headers = [label_header, *[">Batch"] * show_batch, *(f">{precision.upper():>8}  " for precision in precisions)]
    return Table(
        headers, [[*key, *(cells.get(precision, "") for precision in precisions)] for key, cells in rows.items()]
    )


def _list_footnotes(sweep: Sweep) -> list[str]:
    batches_frames = sweep[0].paradigm != "top-down" and any(setting.batch > 1 for setting in sweep)
    return [
        f"+ reaches {sweep.min_fps:g} FPS at the slow end of its 80% interval; ? is marginal.",
        *list_rate_notes(sweep),
        *["Frames wait for their batch to fill."] * batches_frames,
        "Another size or INT8 changes accuracy: measure it again.",
    ]
