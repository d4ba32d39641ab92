"""Building a device file's calibration entry, and its summary, from a fit."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from roofline.calibration import fit
from roofline.calibration.records import Calibrated, NetworkFit
from roofline.formatting import format_version
from roofline.hardware.calibration import Calibration, StoredTiming
from roofline.hardware.target import Target


def fit_calibration(
    problem: fit.FitProblem,
    network_names: Mapping[int, str],
    prior: fit.ErrorPrior,
    target: Target,
    *,
    source: str,
    timings: Sequence[StoredTiming] = (),
    runtime_version: tuple[int, ...] = (),
    slowdown: float = 1.0,
) -> tuple[Calibration, tuple[NetworkFit, ...]]:
    """Fit `problem`, and return the entry for `target` and the fit of each network.

    `network_names` names, by index, the samples whose held-out errors determine the interval. `slowdown` is the
    latency ratio under background load, and widens the interval's upper bound.
    """
    indices, costs = list(network_names), fit.fit_costs(problem)
    samples, measured_s = [problem.samples[index] for index in indices], problem.measured_s[indices]
    initial_s = fit.predict_seconds(problem.model, problem.initial_costs, samples)
    fitted_s = fit.predict_seconds(problem.model, costs, samples)
    held_out_s = fit.cross_validate(problem, indices)
    high_ratio = fit.compute_high_ratio(np.log(measured_s / held_out_s), prior)
    calibration = Calibration(
        runtime=target.runtime,
        precision=target.precision,
        mode=target.mode.name,
        costs=costs,
        low_ratio=round(1 / high_ratio, 3),
        high_ratio=round(math.exp(math.hypot(math.log(high_ratio), math.log(slowdown))), 3),
        measurements=len(problem.samples),
        source=source,
        cost_model_version=problem.model.version,
        runtime_version=format_version(runtime_version) if runtime_version else "",
        peak_gflops=round(target.peak_flops / 1e9, 3),
        bandwidth_gb_s=target.mode.bandwidth_gb_s,
        timings=tuple(timings),
    )
    rows_ms = (np.column_stack([measured_s, initial_s, held_out_s, fitted_s]) * 1e3).tolist()
    return calibration, tuple(NetworkFit(name, *row) for name, row in zip(network_names.values(), rows_ms, strict=True))


def summarize_calibration(
    calibration: Calibration, networks: tuple[NetworkFit, ...], device_name: str, path: Path
) -> Calibrated:
    return Calibrated(
        device=device_name,
        path=str(path),
        runtime=calibration.runtime,
        runtime_version=str(calibration.runtime_version) or None,
        precision=calibration.precision,
        mode=calibration.mode,
        measurements=calibration.measurements,
        held_out_error=float(np.median([abs(network.held_out_ms / network.measured_ms - 1) for network in networks])),
        low_ratio=calibration.low_ratio,
        high_ratio=calibration.high_ratio,
        networks=networks,
    )
