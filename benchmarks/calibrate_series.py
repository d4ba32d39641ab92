"""Calibrate on three rows of each published series, and predict its other rows.

    python benchmarks/calibrate_series.py [--rows 3] [--draws 20]

A series is one lab's timings of one device, runtime and precision, with at least ten rows. The initial costs of each
calibration are fitted without that lab.
"""

import argparse
from collections import defaultdict

import numpy as np

from roofline.backends.registry import get_backend
from roofline.calibration.calibrate import ERROR_PRIOR, PARAMETER_PRIORS
from roofline.calibration.fit import (
    FitProblem,
    compute_high_ratio,
    compute_offset_std,
    cross_validate,
    fit_costs,
    predict_seconds,
)
from tools.fit.evidence import read_rows
from tools.fit.hierarchy import compute_fitted_costs, fit_factors

MIN_ROWS = 10


def iter_series():
    """Yield the key, the rows and the initial costs of each series."""
    rows, groups, factors_by_lab = read_rows(), defaultdict(list), {}
    for row in rows:
        groups[row.lab, row.target.device.name, row.target.runtime, row.target.precision].append(row)
    for key, series in groups.items():
        if len(series) >= MIN_ROWS:
            if (lab := key[0]) not in factors_by_lab:
                factors_by_lab[lab] = fit_factors([row for row in rows if row.lab != lab])
            yield key, series, compute_fitted_costs(series[0].target, factors_by_lab[lab])


def run_trial(series, initial_costs, indices):
    """Calibrate on the rows at `indices`, and return a result for each other row.

    The columns are the initial error, the error after scaling, the calibrated error, and 1 if inside the interval.
    """
    model, samples = get_backend(series[0].target).cost_model, [row.sample for row in series]
    measured_s, training_samples = np.array([row.seconds for row in series]), [samples[index] for index in indices]
    weights = np.ones(len(indices))
    problem = FitProblem(model, initial_costs, training_samples, measured_s[indices], weights, PARAMETER_PRIORS)
    before, after = (
        predict_seconds(model, costs, samples) / measured_s for costs in (initial_costs, fit_costs(problem))
    )
    log_errors = np.log(measured_s[indices] / cross_validate(problem, range(len(indices))))
    prior = ERROR_PRIOR._replace(offset_std=compute_offset_std(np.median(np.log(before[indices]))))
    in_interval = abs(np.log(after)) <= np.log(compute_high_ratio(log_errors, prior))
    scaled = before / np.median(before[indices])
    return np.delete(np.column_stack([abs(before - 1), abs(scaled - 1), abs(after - 1), in_interval]), indices, axis=0)


def format_row(label, results):
    before, scaled, after = np.median(results[:, :3], axis=0)
    within_10_percent, coverage = np.mean(results[:, 2] <= 0.1), results[:, 3].mean()
    return f"{label:<58}{before:7.1%}{scaled:7.1%}{after:7.1%}{within_10_percent:7.0%}{coverage:7.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=3)
    parser.add_argument("--draws", type=int, default=20)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    randomized, stratified = [], []
    print(f"{'median error':<58} before scaled fitted  <=10% inside")
    for key, series, initial_costs in iter_series():
        draws = [rng.choice(len(series), options.rows, replace=False) for _ in range(options.draws)]
        randomized.append(np.concatenate([run_trial(series, initial_costs, indices) for indices in draws]))
        ranks = ((np.arange(options.rows) + 0.5) / options.rows * len(series)).astype(int)
        stratified.append(run_trial(series, initial_costs, np.argsort([row.seconds for row in series])[ranks]))
        print(format_row(f"{' '.join(key)} ({len(series)})", randomized[-1]), flush=True)
    for label, results in (("rows drawn at random", randomized), ("rows spread from small to large", stratified)):
        print(format_row(f"All {len(results)} series, {label}", np.concatenate(results)))
        print(f"  the median series: {np.median([np.median(result[:, 2]) for result in results]):.1%}")


if __name__ == "__main__":
    main()
