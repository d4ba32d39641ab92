"""Profiling a model by layer: grouping, sorting and optimization suggestions."""

from collections.abc import Callable, Iterable

from roofline.arguments import parse_integer
from roofline.backends.registry import get_backend
from roofline.backends.suggestions import Suggestion
from roofline.catalog.resolver import resolve_model
from roofline.errors import InputError
from roofline.hardware.loader import DeviceName, load_device
from roofline.io.files import StrPath
from roofline.names import resolve_choice
from roofline.options import NetworkOptions, RunOptions
from roofline.projection.layer_diff import compare_rows
from roofline.projection.layer_rows import GROUPINGS, LayerRow, build_layer_rows
from roofline.projection.network import AnalyzedModel
from roofline.projection.project import project_model
from roofline.projection.records import Projection
from roofline.results import Results

__all__ = ["LayerRow", "Layers", "build_layer_rows", "profile_layers"]

_SORT_KEYS: dict[str, Callable[[LayerRow], float | None]] = {
    "order": lambda row: 0,
    "time": lambda row: row.expected_ms,
    "macs": lambda row: row.macs,
    "weights": lambda row: row.weights,
    "traffic": lambda row: None if row.read_bytes is None else row.read_bytes + (row.written_bytes or 0),
}
_CHANGE_SORT_KEYS = _SORT_KEYS | {
    "time": lambda row: abs(row.change_ms),
    "macs": lambda row: abs((row.macs or 0) - (row.baseline_macs or 0)),
    "weights": lambda row: abs(row.weights - (row.baseline_weights or 0)),
}


class Layers(Results[LayerRow]):
    """The rows, with the whole network's projection and the back end's optimization suggestions."""

    def __init__(
        self,
        rows: Iterable[LayerRow],
        total_rows: int,
        projection: Projection,
        findings: list[Suggestion],
        baseline: Projection | None = None,
    ) -> None:
        super().__init__(rows)
        self.total_row_count, self.projection, self.findings = total_rows, projection, findings
        self.baseline = baseline  # the projection of the version that the rows are compared with


def profile_layers(
    model: StrPath,
    device_name: DeviceName,
    options: NetworkOptions,
    *,
    by: str,
    depth: int,
    sort: str | None,
    top: int | None,
    baseline: StrPath | None = None,
) -> Layers:
    by = resolve_choice(by, GROUPINGS, "grouping")
    sort_keys = _SORT_KEYS if baseline is None else _CHANGE_SORT_KEYS
    get_key = sort_keys[resolve_choice(sort or ("time" if top else "order"), _SORT_KEYS, "sort key")]
    depth, top = parse_integer("depth", depth), None if top is None else parse_integer("top", top)
    device, network = load_device(device_name), AnalyzedModel(resolve_model(model), options.inputs, options.batch)
    target = network.resolve_target(device, options)
    rows = build_layer_rows(network, target, by, depth)
    run_options, baseline_projection = options.select_group(RunOptions), None
    if baseline is not None:
        try:
            old = AnalyzedModel(resolve_model(baseline), options.inputs, options.batch)
        except InputError as error:
            raise InputError(f"--baseline: {error}") from None
        rows = compare_rows(build_layer_rows(old, old.resolve_target(device, options), by, depth), rows, by)
        baseline_projection = project_model(old, device, run_options)
    rows.sort(key=lambda row: -float("inf") if (value := get_key(row)) is None else -value)  # unknown values first
    projection = project_model(network, device, run_options)
    suggestions = get_backend(target).suggest_optimizations(network.estimate_latency(target), target)
    return Layers(rows[:top], len(rows), projection, suggestions, baseline_projection)
