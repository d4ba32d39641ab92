"""The fit of the bundled GPU costs: factors per target feature, with methods and labs as nuisance terms."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from roofline.backends.cost_model import FloatArray
from roofline.backends.cuda.costs import COST_GROUPS, COST_MODEL, COSTS
from roofline.backends.cuda.features import get_gpu
from roofline.backends.cuda.parameters import Factors, compute_fitted_costs, get_target_features
from roofline.calibration.solver import (
    Effect,
    Mask,
    Overhead,
    SampleBatch,
    compute_log_excess_costs,
    solve_least_squares,
)
from tools.fit.evidence import Row

_LAUNCHES = ("launch", "dispatch", "mac_launch", "matmul_launch", "activation_launch", "reformat_launch")
_TILES, _DEPTHWISE = COST_GROUPS["tile"], COST_GROUPS["depthwise"]
_ACTIVATION, _REFORMAT = COST_GROUPS["activation"], COST_GROUPS["reformat"]
_MACS = ("tensor_mac", "cuda_mac", "winograd_mac")
_PASSES = ("element", "copy", "activation_element", "arithmetic", "reduce", "norm", "shuffle", "reformat_element")
_PACKED_PASSES = ("element", "copy", "activation_element", "reduce", "norm", "pool", "resample", *_DEPTHWISE)
_BYTES = ("dram_byte", "activation_byte", "reformat_byte", "reread_byte", "cache_byte")
_HOST = ("enqueue", "activation_enqueue", "reformat_enqueue")
_TRANSFORMER = ("matmul_launch", "norm", "shuffle")
_GROUPS = (_LAUNCHES, _TILES, _MACS, _DEPTHWISE, _PASSES, _BYTES)
_DEVICE_COSTS = tuple((name,) for name in COSTS if name not in (*_HOST, "vector_mac"))

# By kind of feature: the groups of costs that share a factor, and the prior standard deviation of its logarithm.
# Launch and host costs have no factor per precision, because a kernel's start does not depend on its data type.
FACTOR_PRIORS: dict[str, list[tuple[Sequence[Sequence[str]], float]]] = {
    "all": [(_DEVICE_COSTS, 0.4), (_GROUPS, 0.3), (tuple((name,) for name in _HOST), 0.1)],
    "architecture": [((*_GROUPS, _ACTIVATION), 0.15)],
    "cores": [(_DEVICE_COSTS, 0.3)],
    "platform": [((*_GROUPS, _ACTIVATION), 0.2)],
    "host": [((_HOST,), 0.2)],
    "power": [((_MACS, _TILES, _PASSES), 0.4)],
    "precision": [((_TILES, _MACS, _PACKED_PASSES), 0.2)],
    "before": [((_ACTIVATION, _TRANSFORMER, _DEPTHWISE), 0.3), ((_LAUNCHES, _TILES, _PASSES, _HOST), 0.1)],
    "library": [((*_GROUPS[1:], ("group_launch",)), 0.3), ((_LAUNCHES,), 0.15)],
    "library_gpu": [(_GROUPS[1:], 0.4)],
    "library_host": [((_HOST, _LAUNCHES), 0.5)],
    "runtime": [((*_GROUPS[1:], ("group_launch",)), 0.3)],
}
# The initial factors. A Jetson's CPU is slower than a desktop's, Python dispatches every eager call, a throttled card
# loses about a quarter of its clock, and narrow words save only part of the instructions of a pass.
PRIOR_FACTORS: Factors = {
    "host:cortex-a57": dict.fromkeys(_HOST, 5.0),
    "host:carmel": dict.fromkeys(_HOST, 3.0),
    "host:cortex-a78": dict.fromkeys(_HOST, 2.0),
    "host:neoverse": dict.fromkeys(_HOST, 1.3),
    "runtime:onnxruntime": {"enqueue": 2.0},
    "runtime:pytorch": {"enqueue": 3.0},
    "power:throttled": dict.fromkeys(_MACS, 3.0) | dict.fromkeys((*_TILES, *_PASSES), 1.3),
    "precision:int8": dict.fromkeys(_PACKED_PASSES, 1.4),
    "precision:fp32": dict.fromkeys(_PACKED_PASSES, 0.8),
}
NOISE = 0.12  # about twice the scatter within one series, whose errors are correlated
LAB_SPREAD = 0.06
SETUP_SPREAD = 0.04  # between the setups of one lab: clocks, cooling and software version
FAMILY_SPREAD = 0.08  # between one lab's model families: their exports differ from the graphs
CAVEAT_SPREAD = 0.3
HOST_SPREAD = 0.2
LAB_EFFECT_GROUPS = (_ACTIVATION, _PASSES, _DEPTHWISE, _LAUNCHES)  # vary with a lab's export and build flags
LAB_EFFECT_SPREAD = 0.25
SYNCHRONISATION_S = 1e-4  # what a host timer adds to a call
TRANSFER_BYTES_PER_S = 8e9
OVERHEAD_SPREAD = 1.0
FULL_WEIGHT_ROWS = 15


class FactorFit:
    """The fit to `rows`, which can be repeated cheaply with some of them held out."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._batch = SampleBatch(COST_MODEL, [row.sample for row in rows])
        self._measured_s = np.array([row.seconds for row in rows])
        self._prior_log_costs = _compute_log_costs(rows, PRIOR_FACTORS)
        self._weights = compute_row_weights(rows)
        self._factor_effects = _build_factor_effects(rows)
        self._effects = [*(effect for _, effect in self._factor_effects), *_build_lab_effects(rows)]
        self._overheads = _build_method_overheads(rows)
        self._values = self._solve(self._weights, None)
        self.factors = self._build_factors(self._values)

    def refit_without(self, held_out: Mask) -> Factors:
        """Return the factors of a fit in which the `held_out` rows have no weight."""
        initial_values = self._values.copy()
        terms: list[Effect | Overhead] = [*self._effects, *self._overheads]
        for index, term in list(enumerate(terms))[len(self._factor_effects) :]:
            if not np.ptp(term.samples[~held_out].astype(float)):  # only the held-out rows determined it
                initial_values[index] = 0.0
        return self._build_factors(self._solve(self._weights * ~held_out, initial_values))

    def _solve(self, weights: FloatArray, initial_values: FloatArray | None) -> FloatArray:
        return solve_least_squares(
            self._batch,
            self._measured_s,
            self._prior_log_costs,
            self._effects,
            self._overheads,
            noise=NOISE,
            weights=weights,
            steps=60,
            initial_values=initial_values,
        ).values

    def _build_factors(self, values: FloatArray) -> Factors:
        factors = {feature: dict(scales) for feature, scales in PRIOR_FACTORS.items()}
        for (feature, effect), value in zip(self._factor_effects, values, strict=False):
            scales = factors.setdefault(feature, {})
            scales.update({name: round(scales.get(name, 1.0) * math.exp(value), 4) for name in effect.costs})
        return factors


def fit_factors(rows: Sequence[Row]) -> Factors:
    return FactorFit(rows).factors


def _build_factor_effects(rows: Sequence[Row]) -> list[tuple[str, Effect]]:
    features_by_row = [get_target_features(row.target) for row in rows]
    effects = []
    for feature in sorted({feature for features in features_by_row for feature in features}):
        mask = np.array([feature in features for features in features_by_row])
        for cost_groups, spread in FACTOR_PRIORS[feature.partition(":")[0]]:
            effects += [(feature, Effect(mask, cost_names, spread)) for cost_names in cost_groups]
    return effects


def _build_lab_effects(rows: Sequence[Row]) -> list[Effect]:
    """Return the deviations of each lab and setup. They are centred on the reference rows, which the costs describe."""
    effects = []
    for mask in _build_masks([row.lab for row in rows]):
        effects += [Effect(mask, (), LAB_SPREAD)]
        effects += [Effect(mask, cost_names, LAB_EFFECT_SPREAD) for cost_names in LAB_EFFECT_GROUPS]
    setups = [(row.lab, row.target.device.name, row.target.runtime_version) for row in rows]
    for mask in _build_masks(setups):
        effects += [Effect(mask, (), SETUP_SPREAD), Effect(mask, _HOST, HOST_SPREAD)]
    families = [(row.lab, row.fields["family"]) for row in rows]
    effects += [Effect(mask, (), FAMILY_SPREAD) for mask in _build_masks(families)]
    for mask in _build_masks([None if row.is_stock else (row.lab, row.fields["caveat"]) for row in rows]):
        effects += [Effect(mask, cost_names, CAVEAT_SPREAD) for cost_names in ((), _ACTIVATION, (*_LAUNCHES, *_HOST))]
    weights = compute_row_weights(rows) * [row.is_reference for row in rows]
    return [effect._replace(samples=effect.samples - np.average(effect.samples, weights=weights)) for effect in effects]


def _build_method_overheads(rows: Sequence[Row]) -> list[Overhead]:
    """Return the times that a row's timer and scope add to trtexec's GPU compute time."""
    host_timed = [None if row.fields["timer"] in ("trtexec", "cuda_events") else row for row in rows]
    masks = _build_masks([row and (row.lab, row.target.device.name) for row in host_timed])
    overheads = [Overhead(mask, SYNCHRONISATION_S, OVERHEAD_SPREAD) for mask in masks]
    transfer_bytes = np.array([_count_transfer_bytes(row) for row in rows], np.float64)
    copying = [row if row.fields["scope"] == "with_transfers" else None for row in rows]
    for mask in _build_masks([row and (row.lab, get_gpu(row.target).integrated) for row in copying]):
        overheads.append(Overhead(transfer_bytes * mask, 1 / TRANSFER_BYTES_PER_S, OVERHEAD_SPREAD / 2))
    return overheads


def _count_transfer_bytes(row: Row) -> int:
    return 4 * sum(tensor.elements for tensor in (*row.workload.graph.inputs, *row.workload.graph.outputs))


def predict_latencies(rows: Sequence[Row], factors: Factors) -> FloatArray:
    """Return the latencies that `project` reports with `factors`, which exclude all nuisance terms."""
    return SampleBatch(COST_MODEL, [row.sample for row in rows]).predict_seconds(_compute_log_costs(rows, factors))


def _compute_log_costs(rows: Sequence[Row], factors: Factors) -> FloatArray:
    return np.array(
        [compute_log_excess_costs(COST_MODEL, list(compute_fitted_costs(row.target, factors).values())) for row in rows]
    )


def compute_row_weights(rows: Sequence[Row]) -> FloatArray:
    """Weight each lab by the square root of its row count, so that one large table does not dominate the fit."""
    row_counts = Counter(row.lab for row in rows)
    return np.array([min(1.0, math.sqrt(FULL_WEIGHT_ROWS / row_counts[row.lab])) for row in rows])


def _build_masks(keys: Sequence[Hashable]) -> list[Mask]:
    """Return a mask for each distinct key other than None."""
    return [np.array([key == value for key in keys]) for value in dict.fromkeys(keys) if value is not None]
