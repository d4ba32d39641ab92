"""Suggested changes to a model, each evaluated by estimating the kernels that remain after it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.kernels import Kernel, KernelDescriptor, KernelPlan, KernelType
from roofline.results import ResultRecord

_MIN_GAIN_FRACTION = 0.02
_MAX_SUGGESTIONS = 4


class Suggestion(ResultRecord, frozen=True, kw_only=True):
    """A projected gain in speed only: any change to a model requires retraining."""

    problem: str
    remedy: str
    gain_ms: float
    gain_fraction: float  # of the network's expected latency
    kernels: tuple[str, ...]  # the slowest affected kernels


class Rewrite(NamedTuple):
    problem: str
    remedy: str
    transform: Callable[[KernelDescriptor], KernelDescriptor | None]  # returns None to remove the kernel


def evaluate_rewrites(
    rewrites: Iterable[Rewrite], estimate: LatencyEstimate, estimate_plan: Callable[[KernelPlan], LatencyEstimate]
) -> Iterator[Suggestion]:
    """Yield a suggestion for each of `rewrites` that changes a kernel of `estimate`."""
    total_count = KernelPlan(tuple(estimate.kernels), {}).launch_count
    for problem, remedy, transform in rewrites:
        pairs = [(kernel, transform(kernel.descriptor)) for kernel in estimate.kernels]
        changed_indices = [index for index, (kernel, descriptor) in enumerate(pairs) if descriptor != kernel.descriptor]
        if changed_indices:
            remaining = tuple(replace(kernel, descriptor=descriptor) for kernel, descriptor in pairs if descriptor)
            gain_s = estimate.total_s - estimate_plan(KernelPlan(remaining, {})).total_s
            changed_indices.sort(key=lambda index: -estimate.kernel_s[index])
            changed_count = KernelPlan(tuple(estimate.kernels[index] for index in changed_indices), {}).launch_count
            description = f"{problem} ({changed_count:,} of {total_count:,} kernels)."
            slowest = [estimate.kernels[index] for index in changed_indices[:3]]
            yield build_suggestion(description, remedy, gain_s, estimate, slowest)


def build_suggestion(
    problem: str, remedy: str, gain_s: float, estimate: LatencyEstimate, kernels: Sequence[Kernel] = ()
) -> Suggestion:
    names, fraction = tuple(kernel.name for kernel in kernels), gain_s / estimate.total_s
    return Suggestion(problem=problem, remedy=remedy, gain_ms=gain_s * 1e3, gain_fraction=fraction, kernels=names)


def select_suggestions(candidates: Iterable[Suggestion]) -> list[Suggestion]:
    """Return the `candidates` with the largest gains, in descending order."""
    ranked = sorted(candidates, key=lambda suggestion: -suggestion.gain_ms)
    return [suggestion for suggestion in ranked if suggestion.gain_fraction >= _MIN_GAIN_FRACTION][:_MAX_SUGGESTIONS]


def _remove_activation(descriptor: KernelDescriptor) -> KernelDescriptor | None:
    return (
        None
        if descriptor.kernel_type is KernelType.activation and descriptor.read == descriptor.written
        else descriptor
    )


def _remove_data_movement(descriptor: KernelDescriptor) -> KernelDescriptor | None:
    return None if descriptor.kernel_type in (KernelType.copy, KernelType.shuffle, KernelType.reformat) else descriptor


def _shrink_depthwise_window(descriptor: KernelDescriptor) -> KernelDescriptor:
    if descriptor.kernel_type is not KernelType.depthwise or descriptor.gemms[0].taps <= 9:
        return descriptor
    return descriptor._replace(window=(3, 3), gemms=(descriptor.gemms[0]._replace(taps=9),))


def _remove_channel_attention(descriptor: KernelDescriptor) -> KernelDescriptor | None:
    is_pooled_conv = descriptor.kernel_type is KernelType.conv and descriptor.gemms[0].rows <= 8
    return None if descriptor.kernel_type is KernelType.reduce or is_pooled_conv else descriptor


GRAPH_REWRITES = (
    Rewrite(
        "Activations such as SiLU run as separate kernels",
        "Use ReLU, which fuses into the convolution.",
        _remove_activation,
    ),
    Rewrite(
        "Splits, concats and layout changes only move data",
        "Use blocks without them, and decode outside the graph (upper bound).",
        _remove_data_movement,
    ),
    Rewrite("Depthwise convolutions are larger than 3x3", "Use 3x3 windows.", _shrink_depthwise_window),
    Rewrite(
        "Reductions, as in squeeze-and-excitation, are slow",
        "Use them in fewer blocks (upper bound).",
        _remove_channel_attention,
    ),
)
