"""Whether a network fits on the chip in a single context, or is reloaded in several for every batch."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from roofline.backends.kernels import KernelPlan, KernelType
from roofline.backends.npu.fusion import get_routine
from roofline.caching import cache_per_instance

BOUNDARY_RATIO = 1.3  # within this factor of full utilisation, the compiler may choose either regime
_WIRING_TYPES = (KernelType.copy, KernelType.reformat)  # these take no compute unit


class Demand(NamedTuple):
    """A network's use of the chip's resources, per cluster."""

    weights: float
    layers: float
    has_attention: bool


@cache_per_instance
def compute_demand(plan: KernelPlan, cluster_count: int) -> Demand:
    descriptors = [kernel.descriptor for kernel in plan.kernels]
    layer_count = sum(descriptor.kernel_type not in _WIRING_TYPES for descriptor in descriptors)
    profile = get_routine(descriptors[0]).profile
    return Demand(
        sum(descriptor.weights.words for descriptor in descriptors) / cluster_count,
        layer_count / math.sqrt(cluster_count),  # the published limits grow more slowly than the cluster count
        profile is not None and not profile.traits.isdisjoint({"softmax attention", "attention without softmax"}),
    )


def compute_utilisation(demand: Demand, constants: Mapping[str, float]) -> float:
    """Return the demand on the scarcest resource, as a fraction of its capacity. Above 1, one context is too small."""
    if demand.has_attention:  # no published network with attention has a single context
        return math.inf
    return max(demand.weights / constants["weight_capacity"], demand.layers / constants["layer_capacity"])


@cache_per_instance
def assign_regime(plan: KernelPlan, single_context: bool) -> KernelPlan:
    descriptors = [
        descriptor._replace(routine=get_routine(descriptor)._replace(single_context=single_context))
        for descriptor in plan.table.descriptors
    ]
    pairs = zip(plan.kernels, plan.table.row_indices.tolist(), strict=True)
    return replace(plan, kernels=tuple([replace(kernel, descriptor=descriptors[index]) for kernel, index in pairs]))
