"""Robust least squares on log latency, with a zero-mean Gaussian prior on each log cost factor."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roofline.backends.cost_model import (
    HOST_POWER,
    OVERLAP_POWER,
    CostModel,
    FloatArray,
    TimeComponent,
    combine_overlapping_times,
    compute_kernel_seconds,
    compute_total_seconds,
)
from roofline.backends.kernels import Kernel, KernelDescriptor
from roofline.hardware.target import Target

type Mask = NDArray[np.bool_]
_EPSILON = 1e-30


class Sample(NamedTuple):
    """One network on one target: the cost features (`amounts`) and repeat count of each distinct kernel."""

    features: FloatArray
    counts: FloatArray


def build_sample(model: CostModel, kernels: Sequence[Kernel], target: Target) -> Sample:
    repeat_counts: Counter[KernelDescriptor] = Counter()
    for kernel in kernels:
        repeat_counts[kernel.descriptor] += kernel.repeats
    return Sample(
        model.build_feature_matrix(list(repeat_counts), target), np.array(list(repeat_counts.values()), np.float64)
    )


class Effect(NamedTuple):
    """A factor on `costs` of `samples`, or on their total time if `costs` is empty, with log prior std `spread`."""

    samples: Mask | FloatArray  # the factor's exponent for each sample
    costs: Sequence[str]
    spread: float


class Overhead(NamedTuple):
    """An additive time in the measurements of `samples`, such as a timer's synchronisation."""

    samples: Mask | FloatArray  # the multiple of the time in each sample
    prior_s: float
    spread: float


class SampleBatch:
    """Samples that are concatenated for vectorised evaluation."""

    def __init__(self, model: CostModel, samples: Sequence[Sample]) -> None:
        self.model = model
        self._amounts = np.concatenate([sample.features for sample in samples])
        self._sample_indices = np.repeat(np.arange(len(samples)), [len(sample.counts) for sample in samples])
        counts = np.concatenate([sample.counts for sample in samples])
        shape = len(samples), len(counts)
        self._summation = sparse.csr_array((counts, (self._sample_indices, np.arange(len(counts)))), shape)
        self._floors = np.array([cost.floor for cost in model.costs.values()])

    def predict_seconds(self, log_costs: FloatArray) -> FloatArray:
        """Return each sample's time, given one row of `log_costs` per sample."""
        return self.predict_with_gradients(log_costs, with_gradients=False)[0]

    def predict_with_gradients(
        self, log_costs: FloatArray, with_gradients: bool = True
    ) -> tuple[FloatArray, FloatArray]:
        """Return the times and their derivatives by `log_costs`, where a cost is `floor + exp(log_cost)`."""
        excess = np.exp(log_costs)
        parts = (self._amounts * (excess + self._floors)[self._sample_indices]) @ self.model.component_matrix
        busy_s, host_s = self._summation @ compute_kernel_seconds(parts), self._summation @ parts[:, TimeComponent.host]
        total_s = compute_total_seconds(busy_s, host_s)
        if not with_gradients:
            return total_s, total_s
        overlap_s = combine_overlapping_times(
            parts[:, TimeComponent.compute], parts[:, TimeComponent.memory], OVERLAP_POWER
        )
        kernel_gradients = np.ones_like(parts)
        for part in (TimeComponent.compute, TimeComponent.memory):
            kernel_gradients[:, part] = (parts[:, part] / (overlap_s + _EPSILON)) ** (OVERLAP_POWER - 1)
        total_shares = np.column_stack([host_s if part is TimeComponent.host else busy_s for part in TimeComponent])
        total_shares /= total_s[:, None] + _EPSILON
        cost_gradients = self._summation @ (self._amounts * (kernel_gradients @ self.model.component_matrix.T))
        return total_s, cost_gradients * excess * (total_shares ** (HOST_POWER - 1) @ self.model.component_matrix.T)


def compute_log_excess_costs(model: CostModel, costs: Sequence[float]) -> FloatArray:
    """Convert `costs` to the solver's parameters: `log(cost - floor)`."""
    floors = [cost.floor for cost in model.costs.values()]
    return np.log(np.maximum(np.subtract(costs, floors), 1e-9))


class Solution(NamedTuple):
    effects: FloatArray  # logarithms of the factors
    log_costs: FloatArray  # of each sample, with every effect applied
    values: FloatArray  # `effects`, then the logarithms of the overheads' factors; a warm start for `initial_values`


def solve_least_squares(
    samples: SampleBatch,
    measured_s: FloatArray,
    start: FloatArray,
    effects: Sequence[Effect],
    overheads: Sequence[Overhead] = (),
    *,
    noise: FloatArray | float,
    weights: FloatArray | float = 1.0,
    steps: int = 25,
    initial_values: FloatArray | None = None,
) -> Solution:
    """Run damped Gauss-Newton from `start`, the prior log costs of each sample.

    The loss is quadratic for residuals below `noise` and linear above it, which limits the influence of outliers.
    """
    names = list(samples.model.costs)
    exponents = np.array([effect.samples for effect in effects], np.float64).T
    cost_mask = np.array([[name in effect.costs for name in names] for effect in effects], np.float64)
    prior_overhead_s = np.array([overhead.samples * overhead.prior_s for overhead in overheads])
    prior_overhead_s = prior_overhead_s.reshape(len(overheads), len(measured_s)).T
    scales_total = np.array([not effect.costs for effect in effects], np.float64)
    prior_precision = np.array([effect.spread for effect in effects] + [term.spread for term in overheads]) ** -2.0

    def evaluate_loss(values: FloatArray) -> tuple[float, FloatArray, FloatArray, FloatArray]:
        log_costs = start + (exponents * values[: len(effects)]) @ cost_mask
        seconds, gradients = samples.predict_with_gradients(log_costs)
        scale = np.exp(exponents @ (scales_total * values[: len(effects)]))
        overhead_s = prior_overhead_s * np.exp(values[len(effects) :])
        fitted = seconds * scale + overhead_s.sum(axis=1)
        unscaled = exponents * (gradients @ cost_mask.T + np.outer(seconds, scales_total))
        jacobian = np.hstack([unscaled * scale[:, None], overhead_s]) / fitted[:, None]
        residuals = np.log(measured_s / fitted)
        loss = 2 * np.sum(weights * np.hypot(1, residuals / noise)) + prior_precision @ values**2
        return float(loss), residuals, jacobian, log_costs

    values, damping = np.zeros(len(prior_precision)) if initial_values is None else initial_values, 1.0
    loss, residuals, jacobian, log_costs = evaluate_loss(values)
    for _ in range(steps):
        weighted = jacobian.T * (weights / noise**2 / np.hypot(1, residuals / noise))
        normal = weighted @ jacobian + np.diag(prior_precision + damping)
        trial = values + np.clip(np.linalg.solve(normal, weighted @ residuals - prior_precision * values), -1, 1)
        evaluation = evaluate_loss(trial)
        if evaluation[0] >= loss:
            damping *= 8
            continue
        improvement, values, damping = loss - evaluation[0], trial, damping / 4
        loss, residuals, jacobian, log_costs = evaluation
        if improvement < 1e-2:
            break
    return Solution(values[: len(effects)], log_costs, values)
