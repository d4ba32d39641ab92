"""Fitting of one target's costs to timings, and cross-validation of the fit."""

import math
from collections.abc import Mapping, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from roofline.backends.cost_model import CostModel, FloatArray
from roofline.calibration.solver import Effect, Sample, SampleBatch, solve_least_squares

_MAX_FOLDS = 6
_OFFSET_ERROR_FRACTION = 0.5  # a judgement, not a fit
_MIN_OFFSET_TOLERANCE = math.log(1.5)
_Z_80 = 1.2816  # the z-score of the bounds of an 80% interval


class ParameterPriors(NamedTuple):
    """Prior standard deviations, in log space."""

    global_std: float  # of the factor on all costs
    group_std: float  # of the factor on each cost group
    cost_std: float  # of the factor on each cost
    noise_std: float  # of a timing's residual


class ErrorPrior(NamedTuple):
    """Prior on the log-latency error: standard deviation `std`, weighted as `pseudo_count` held-out samples."""

    std: float
    pseudo_count: int
    min_std: float
    offset_std: float = 0.0  # added in quadrature; see `compute_offset_std`


class FitProblem(NamedTuple):
    model: CostModel
    initial_costs: Mapping[str, float]
    samples: Sequence[Sample]
    measured_s: FloatArray
    weights: FloatArray
    priors: ParameterPriors


def fit_costs(problem: FitProblem) -> dict[str, float]:
    """Return the fitted costs. A cost that no sample depends on changes only by its group and global factors."""
    model, priors, all_samples = _remove_floors(problem.model), problem.priors, np.ones(len(problem.samples))
    effects = [Effect(all_samples, tuple(model.costs), priors.global_std)]
    effects += [Effect(all_samples, names, priors.group_std) for names in model.list_cost_groups()]
    effects += [Effect(all_samples, (name,), priors.cost_std) for name in model.costs]
    batch, initial = (
        SampleBatch(model, problem.samples),
        _tile_log_costs(model, problem.initial_costs, len(all_samples)),
    )
    noise, weights = priors.noise_std, problem.weights
    solution = solve_least_squares(batch, problem.measured_s, initial, effects, noise=noise, weights=weights, steps=60)
    return {name: float(f"{value:.4g}") for name, value in zip(model.costs, np.exp(solution.log_costs[0]), strict=True)}


def predict_seconds(model: CostModel, costs: Mapping[str, float], samples: Sequence[Sample]) -> FloatArray:
    return SampleBatch(_remove_floors(model), samples).predict_seconds(_tile_log_costs(model, costs, len(samples)))


def cross_validate(problem: FitProblem, indices: Sequence[int]) -> FloatArray:
    """Return the seconds of each sample in `indices`, as predicted by a fit that excludes its fold."""
    predicted_s = np.zeros(len(problem.samples))
    for fold in range(min(_MAX_FOLDS, len(indices))):
        held_out, weights = list(indices[fold::_MAX_FOLDS]), problem.weights.copy()
        weights[held_out] = 0
        costs = fit_costs(problem._replace(weights=weights))
        predicted_s[held_out] = predict_seconds(problem.model, costs, [problem.samples[index] for index in held_out])
    return predicted_s[list(indices)]


def compute_high_ratio(log_errors: FloatArray, prior: ErrorPrior) -> float:
    """Return the 80% interval's upper bound, as a multiple of the expected latency, from held-out `log_errors`."""
    sum_of_squares = prior.pseudo_count * prior.std**2 + float(log_errors @ log_errors)
    std = math.sqrt(sum_of_squares / (prior.pseudo_count + len(log_errors)))
    return round(math.exp(_Z_80 * math.hypot(max(std, prior.min_std), prior.offset_std)), 3)


def compute_offset_std(log_offset: float, tolerance: float = 0.0) -> float:
    """Return the additional error for timings whose median log ratio to the bundled projections is `log_offset`.

    A large common offset has an unmodelled cause, such as throttling or host work in the timer, which held-out errors
    do not reveal and which other networks may not share. An offset within `tolerance`, or a factor of 1.5, adds none.
    """
    return _OFFSET_ERROR_FRACTION * max(0.0, abs(log_offset) - max(tolerance, _MIN_OFFSET_TOLERANCE))


def _remove_floors(model: CostModel) -> CostModel:
    """Set every floor to 0, because boost clocks and throttling also change the costs that are at the nominal peak."""
    return replace(model, costs={name: cost._replace(floor=0.0) for name, cost in model.costs.items()})


def _tile_log_costs(model: CostModel, costs: Mapping[str, float], row_count: int) -> FloatArray:
    return np.tile(np.log([costs[name] for name in model.costs]), (row_count, 1))
