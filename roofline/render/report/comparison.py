"""The data of a report: a ranking joined to its models' profiles, by device."""

from collections import defaultdict
from collections.abc import Iterator
from copy import replace
from typing import NamedTuple

from roofline.backends.kernels import KernelType
from roofline.backends.registry import get_backend
from roofline.backends.suggestions import Suggestion
from roofline.catalog.resolver import Models
from roofline.errors import InputError
from roofline.hardware.device import Device
from roofline.hardware.loader import DeviceNames
from roofline.hardware.target import Target
from roofline.options import ExecutionOptions, RankOptions
from roofline.projection.blockers import get_blocker_label
from roofline.projection.layers import LayerRow, build_layer_rows
from roofline.projection.network import AnalyzedModel
from roofline.projection.pipeline import find_batched_variant
from roofline.projection.records import Projection
from roofline.selection.rank import rank_and_inspect
from roofline.selection.records import Ranked, Ranking, RankingGroup
from roofline.selection.setups import Setup, SetupPlan, plan_setups

MAX_LAYER_COUNT = 240  # per roofline chart, divided among its models
_KERNEL_CATEGORIES = {
    **dict.fromkeys((KernelType.conv, KernelType.deconv), "convolution"),
    KernelType.depthwise: "depthwise",
    KernelType.matmul: "matrix product",
    **dict.fromkeys((KernelType.activation, KernelType.pointwise), "pointwise"),
    **dict.fromkeys((KernelType.copy, KernelType.shuffle, KernelType.reformat), "data movement"),
}


class Profile(NamedTuple):
    """One call of a network on one device."""

    target: Target
    ms_by_category: dict[str, float]
    slowest_layer: LayerRow | None
    layers: list[LayerRow]  # the slowest kernels that have MACs, slowest first
    suggestions: list[Suggestion]


class ReportEntry(NamedTuple):
    """One model on one device."""

    row: Ranked  # from the first group that contains the model
    profile: Profile

    @property
    def expected_flops(self) -> float:
        return 2 * self.row.macs / (self.row.network.latency_ms / 1e3)

    @property
    def expected_peak_fraction(self) -> float:
        return self.expected_flops / self.row.roofline.peak_flops


class DeviceSection(NamedTuple):
    device: Device
    groups: list[RankingGroup]
    entries: list[ReportEntry]

    @property
    def runnable_entries(self) -> list[ReportEntry]:
        """The entries without a blocker. The others have no reliable projection, so no chart shows them."""
        return [entry for entry in self.entries if not get_blocker_label(entry.row)]


class Comparison(NamedTuple):
    ranking: Ranking
    sections: list[DeviceSection]
    reconstructions: dict[str, str]  # by model name
    filters: tuple[str, ...] = ()  # the limits on power, price and licence, as text


def compare_models(
    models: Models | None, device_names: DeviceNames | None, options: RankOptions, execution: ExecutionOptions
) -> Comparison:
    """Rank and profile `models`. In a search, only the devices of the recommendation get a section."""
    options = options.require_whole_frame()
    plan = plan_setups(device_names, options)
    if not plan.primary:
        raise InputError(f"No device is within the limits. {' '.join(plan.notes)}")
    ranking, candidates = rank_and_inspect(models, plan, options, execution, None if plan.is_search else _profile_model)
    groups = ranking.groups
    if plan.is_search and candidates:
        plan = plan._replace(primary=_select_recommended_setups(plan, ranking), alternatives=[], is_search=False)
        detail, candidates = rank_and_inspect(models, plan, options, execution, _profile_model)
        groups = detail.groups
    profiles = {
        _get_profile_key(trial.projection): profile
        for candidate in candidates
        for trial, profile in zip(candidate.trials, candidate.inspections, strict=True)
    }
    sections = []
    for device, *_ in plan.primary if candidates else ():
        device_groups = [group for group in groups if group.device == device.name]
        rows = (row for group in device_groups for row in group.rows)
        entries = [ReportEntry(row, profile) for row in rows if (profile := profiles.pop(_get_profile_key(row), None))]
        sections.append(DeviceSection(device, device_groups, entries))
    reconstructions = {model.name: model.card.reconstruction for model, *_ in candidates if model.card.reconstruction}
    return Comparison(ranking, sections, reconstructions, tuple(_describe_filters(options)))


def _describe_filters(options: RankOptions) -> Iterator[str]:
    if options.max_watts:
        yield f"{options.max_watts:g} W"
    if options.max_price:
        yield f"${options.max_price:,g}"
    if options.licence:
        yield " or ".join(options.licence)


def _select_recommended_setups(plan: SetupPlan, ranking: Ranking) -> list[Setup]:
    """Return one set-up for each device of the recommendation, or else that of the device with the highest FPS."""
    if (best := ranking.recommendation) is None:
        fastest = max((row for group in ranking.groups for row in group.rows), key=lambda row: row.expected.fps)
        return [setup for setup in plan.primary if setup.device.name == fastest.device]
    setups = {(setup.device.name, setup.mode.name): setup for setup in plan.primary + plan.alternatives}
    selected: dict[str, Setup] = {}
    for choice in filter(None, (best, best.cheapest, best.lowest_power)):
        selected.setdefault(choice.device, setups[choice.device, choice.mode])
    return list(selected.values())


def _get_profile_key(projection: Projection) -> tuple[object, ...]:
    return projection.device, projection.model, projection.path, projection.inputs


def _profile_model(model: AnalyzedModel, setup: Setup, projection: Projection) -> Profile:
    """Profile `model` while the ranking has its graph loaded, so that the graph is analyzed once."""
    projected = find_batched_variant(model, projection.batch) or model
    options = replace(setup.options, runtime=projection.runtime)
    return _profile_target(projected, projected.resolve_target(setup.device, options))


def _profile_target(model: AnalyzedModel, target: Target) -> Profile:
    estimate = model.estimate_latency(target)
    rows = build_layer_rows(model, target, "kernel")[: len(estimate.kernels)]  # the remaining rows are uncounted nodes
    ms_by_category: dict[str, float] = defaultdict(float)
    for kernel, row in zip(estimate.kernels, rows, strict=True):
        ms_by_category[_KERNEL_CATEGORIES.get(kernel.descriptor.kernel_type, "other")] += row.expected_ms or 0.0
    rows.sort(key=lambda row: -(row.expected_ms or 0.0))
    layers = [row for row in rows if row.code_balance and row.expected_ms][:MAX_LAYER_COUNT]
    suggestions = get_backend(target).suggest_optimizations(estimate, target)
    return Profile(target, dict(ms_by_category), rows[0] if rows else None, layers, suggestions)
