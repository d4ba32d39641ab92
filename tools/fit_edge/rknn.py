"""The fit of the Rockchip back end. The vendor's timings are scaled to the level of users' timings."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from roofline.backends.npu.parameters import NpuParameters
from roofline.backends.rknn.costs import COST_MODEL
from roofline.calibration.solver import Effect, SampleBatch, build_sample, solve_least_squares
from roofline.hardware.device import NPU_ARCHITECTURES
from tools.fit_edge.evidence import Row
from tools.fit_edge.npu import build_parameters, convert_log_costs, get_prior_log_costs, plan_row

VENDOR_LAB = "airockchip/rknn_model_zoo"
_UNIDENTIFIED_COSTS = ("layer", "depthwise")  # nearly all timed networks have similar amounts of these
_ARCHITECTURES = [name for name, family in NPU_ARCHITECTURES.items() if family == "rockchip"]


def fit_parameters(rows: Sequence[Row]) -> NpuParameters:
    names = tuple(COST_MODEL.costs)
    # Each factor is (architecture or None for all, precision or None for all, costs, prior standard deviation).
    factors = [(None, None, (name,), 0.3 if name in _UNIDENTIFIED_COSTS else 0.7) for name in names]
    for architecture, precision in (*product(_ARCHITECTURES, [None]), (None, "fp16")):
        factors += [(architecture, precision, names, 0.3)]
        factors += [(architecture, precision, (name,), 0.3) for name in names]

    def match_factors(architecture: str, precision: str) -> list[bool]:
        return [factor[0] in (None, architecture) and factor[1] in (None, precision) for factor in factors]

    masks = np.array([match_factors(row.target.device.architecture, row.target.precision) for row in rows]).T
    effects = [Effect(mask, costs, spread) for mask, (*_, costs, spread) in zip(masks, factors, strict=True)]
    labs = np.array([row.lab for row in rows])
    exact_labs = {row.lab for row in rows if row.fields["match"] == "exact"}
    effects += [Effect(labs == lab, (), 0.05 if lab in exact_labs else 0.3) for lab in sorted({*labs} - {VENDOR_LAB})]
    samples = [build_sample(COST_MODEL, plan_row(row).kernels, row.target) for row in rows]
    prior, user_ratio = get_prior_log_costs(COST_MODEL), compute_user_ratio(rows)
    solution = solve_least_squares(
        SampleBatch(COST_MODEL, samples),
        np.array([row.seconds for row in rows]) * np.where(labs == VENDOR_LAB, user_ratio, 1.0),
        np.tile(prior, (len(rows), 1)),
        effects,
        noise=0.08,
        weights=np.array([0.3 if row.fields["match"] == "near" else 1.0 for row in rows]),
        steps=60,
    )
    cost_mask = np.array([[name in costs for name in names] for *_, costs, _ in factors])
    values = solution.effects[: len(factors)]
    fitted_costs = {
        architecture: {
            precision: convert_log_costs(
                COST_MODEL, prior + (values * match_factors(architecture, precision)) @ cost_mask
            )
            for precision in ("fp16", "int8")
        }
        for architecture in _ARCHITECTURES
    }
    return build_parameters(rows, fitted_costs, {"user_ratio": round(user_ratio, 3)})


def compute_user_ratio(rows: Sequence[Row]) -> float:
    """Return the median of a user's time over the vendor's for one graph and target, preferring exact matches."""

    def get_key(row: Row) -> tuple[str, ...]:
        return tuple(row.fields[column] for column in ("graph", "input_shape", "device", "precision"))

    vendor_s = {get_key(row): row.seconds for row in rows if row.lab == VENDOR_LAB}
    paired = [row for row in rows if row.lab != VENDOR_LAB and get_key(row) in vendor_s]
    paired = [row for row in paired if row.fields["match"] == "exact"] or paired
    return float(np.median([row.seconds / vendor_s[get_key(row)] for row in paired])) if paired else 1.0
