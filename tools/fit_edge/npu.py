"""The steps that the fits of the NPUs share."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from roofline.backends.cost_model import CostModel, FloatArray
from roofline.backends.interval import Spread
from roofline.backends.kernels import KernelPlan
from roofline.backends.npu.fusion import count_kernel_weights, get_routine, plan_network
from roofline.backends.npu.parameters import NpuParameters, TimedDevice
from roofline.calibration.solver import compute_log_excess_costs
from tools.fit_edge.evidence import Row

_plan_cached_network = cache(plan_network)


def plan_row(row: Row) -> KernelPlan:
    """Return the plan of `row`, which all folds share."""
    return _plan_cached_network(row.workload.graph, row.target.precision)


def get_prior_log_costs(model: CostModel) -> FloatArray:
    return compute_log_excess_costs(model, [cost.prior for cost in model.costs.values()])


def convert_log_costs(model: CostModel, log_costs: FloatArray) -> dict[str, float]:
    pairs = zip(model.costs.items(), np.exp(log_costs), strict=True)
    return {name: float(f"{cost.floor + excess:.4g}") for (name, cost), excess in pairs}


def build_parameters(
    rows: Sequence[Row], costs: dict[str, dict[str, dict[str, float]]], constants: dict[str, float]
) -> NpuParameters:
    """Return the parameters with a record of what `rows` timed, and with a spread of zero."""
    plans = [plan_row(row) for row in rows]
    profiles = [get_routine(plan.kernels[0].descriptor).profile for plan in plans]
    labs: defaultdict[tuple[str, int, float], list[str]] = defaultdict(list)
    for row in rows:
        labs[row.target.device.architecture, row.target.units, row.target.mode.clock_mhz].append(row.lab)
    return NpuParameters(
        costs=costs,
        spread=Spread(0, 0),
        devices=tuple(TimedDevice(*key, len(names), len(set(names))) for key, names in sorted(labs.items())),
        traits=tuple(sorted({trait for profile in profiles if profile for trait in profile.traits})),
        max_layer_count=max(len(plan.kernels) for plan in plans),
        max_weight_count=max(count_kernel_weights(plan) for plan in plans),
        constants=constants,
    )
