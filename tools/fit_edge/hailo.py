"""The fit of the Hailo back end: the capacity of a single context, and the costs of both regimes."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from roofline.backends.hailo.contexts import assign_regime, compute_demand
from roofline.backends.hailo.costs import COST_MODEL, RESIDENT_COSTS
from roofline.backends.npu.parameters import NpuParameters
from roofline.calibration.solver import Effect, Sample, SampleBatch, build_sample, solve_least_squares
from tools.fit_edge.evidence import Row
from tools.fit_edge.npu import build_parameters, convert_log_costs, get_prior_log_costs, plan_row

VENDOR_LAB = "hailo-ai/hailo_model_zoo"
_PRIOR_PIPELINE_DEPTH = 3.0  # a single context's latency over its period
_BOUNDARY_SHARPNESS = 10.0  # the slope of the regime's log odds in log utilisation
_samples: dict[tuple[object, ...], Sample] = {}


def fit_parameters(rows: Sequence[Row]) -> NpuParameters:
    names, every_row = tuple(COST_MODEL.costs), np.ones(len(rows))
    is_resident = np.array([name in RESIDENT_COSTS for name in names])
    is_blocking = np.array([not row.is_throughput for row in rows])
    effects = [Effect(every_row, (name,), 0.2 if name == "transfer" else 1.0) for name in names]
    effects.append(Effect(is_blocking, RESIDENT_COSTS, 0.5))
    prior = get_prior_log_costs(COST_MODEL)
    solution = solve_least_squares(
        SampleBatch(COST_MODEL, [_get_sample(row) for row in rows]),
        np.array([row.seconds for row in rows]),
        prior + np.outer(is_blocking, is_resident) * math.log(_PRIOR_PIPELINE_DEPTH),
        effects,
        noise=0.1,
        weights=np.array([1.0 if row.lab == VENDOR_LAB else 3.0 for row in rows]),  # only users time the default host
        steps=60,
    )
    depth = _PRIOR_PIPELINE_DEPTH * math.exp(solution.effects[-1])
    costs = convert_log_costs(COST_MODEL, prior + solution.effects[:-1] + is_resident * math.log(depth))
    constants = {"pipeline_depth": round(depth, 3)} | _fit_capacities(rows)
    return build_parameters(rows, {"hailo8": {"int8": costs}}, constants)


def _fit_capacities(rows: Sequence[Row]) -> dict[str, float]:
    """Return the mean capacities over a grid, weighted by the Brier score of the regimes that each predicts."""
    demands = [compute_demand(plan_row(row), row.target.units) for row in rows]
    pairs = [(demand, row) for demand, row in zip(demands, rows, strict=True) if not demand.has_attention]
    weights, layers = np.array([demand[:2] for demand, _ in pairs]).T
    is_single = np.array([row.fields["contexts"] == "single" for _, row in pairs])
    weight_grid, layer_grid = np.geomspace(1e6, 8e6, 60), np.geomspace(10, 80, 60)
    utilisation = np.maximum(weights / weight_grid[:, None, None], layers / layer_grid[None, :, None])
    scores = ((expit(-_BOUNDARY_SHARPNESS * np.log(utilisation)) - is_single) ** 2).sum(axis=2)
    posterior = softmax(-scores)  # the mean is stable where the rows do not bound a capacity
    return {
        "weight_capacity": round(math.exp(posterior.sum(axis=1) @ np.log(weight_grid)), -3),
        "layer_capacity": round(math.exp(posterior.sum(axis=0) @ np.log(layer_grid)), 2),
    }


def _get_sample(row: Row) -> Sample:
    """Return the features of `row` in its labelled regime. A pipelined period excludes the call and transfers."""
    if (key := tuple(row.fields.values())) not in _samples:
        is_single = row.fields["contexts"] == "single"
        kernels = assign_regime(plan_row(row), is_single).kernels
        _samples[key] = build_sample(COST_MODEL, kernels, row.target)
        if row.is_throughput and is_single:
            _samples[key].features[:, [name in ("transfer", "call") for name in COST_MODEL.costs]] = 0
    return _samples[key]
