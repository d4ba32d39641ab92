"""Applying a device's calibrations to the costs and the interval of a back end."""

import math
from collections.abc import Iterable, Mapping
from copy import replace
from typing import Protocol

import numpy as np

from roofline.arguments import parse_version
from roofline.backends.cost_model import CostModel, LatencyEstimate
from roofline.backends.interval import Allowances, ErrorModel, Interval, get_clock_allowance
from roofline.backends.kernels import Kernel
from roofline.errors import InputError
from roofline.hardware.calibration import Calibration
from roofline.hardware.target import Target, find_mode
from roofline.names import suggest_name

MIN_MODEL_COUNT = 3  # fewer timed models do not narrow the interval of other networks
# Log-latency allowances. They are judgements, not fits.
_TRANSFER_ALLOWANCE = 0.05  # for another precision or edited hardware
_OFFSET_UNCERTAINTY = 0.25  # the fraction of a calibration's log offset that may not transfer
_MODE_ALLOWANCE = 0.05  # for another mode at the same clock
_VERSION_ALLOWANCE = 0.10


class CostProvider(Protocol):
    """The part of `Backend` that a calibration is applied to."""

    cost_model: CostModel

    def get_default_costs(self, target: Target) -> dict[str, float]: ...

    def migrate_costs(self, calibration: Calibration, target: Target) -> Mapping[str, float]: ...


def count_kernel_macs(kernels: Iterable[Kernel]) -> int:
    """Return the MACs that `kernels` execute, which identify a timed network in a latency estimate."""
    return sum(gemm.macs * kernel.repeats for kernel in kernels for gemm in kernel.descriptor.gemms)


def compute_calibrated_costs(backend: CostProvider, target: Target) -> dict[str, float]:
    """Return the stored costs in the calibrated precision, and the defaults times their factors in any other."""
    costs, calibration = backend.get_default_costs(target), target.calibration
    if calibration is None:
        return costs
    if calibration.precision == target.precision:
        return costs | _read_costs(backend, calibration, _get_calibrated_target(calibration, target))
    factors = _compute_cost_factors(backend, calibration, target)
    return {name: cost * factors.get(name, 1.0) for name, cost in costs.items()}


def compute_calibrated_interval(
    backend: CostProvider, estimate: LatencyEstimate, target: Target, default: Interval, allowances: Allowances
) -> Interval:
    """Return the interval under `target.calibration`.

    `default` is the interval without a calibration, and `allowances` are the back end's own.
    """
    calibration = target.calibration
    assert calibration is not None
    calibrated_target = _get_calibrated_target(calibration, target)
    allowances = allowances | _get_setup_allowances(calibrated_target, target)
    interval = ErrorModel.from_calibration(calibration).compute_interval(allowances)
    if reason := _find_transfer_reason(calibration, calibrated_target, target):
        factors = _compute_cost_factors(backend, calibration, target).values()
        offset = math.log(np.median(list(factors) or [1]))
        allowance = math.hypot(_TRANSFER_ALLOWANCE, _OFFSET_UNCERTAINTY * offset)
        evidence = replace(default.evidence, widened_for=(*default.evidence.widened_for, reason))
        return Interval(*_combine_bounds(interval, default, allowance), evidence)
    macs = count_kernel_macs(estimate.kernels)
    if any(timing.macs and math.isclose(timing.macs, macs, rel_tol=1e-4) for timing in calibration.timings):
        return interval
    evidence = replace(interval.evidence, verified=default.evidence.verified)
    if calibration.model_count >= MIN_MODEL_COUNT:
        return interval._replace(evidence=evidence)
    reason = f"a calibration on fewer than {MIN_MODEL_COUNT} models"
    return Interval(*_combine_bounds(interval, default), replace(evidence, widened_for=(*evidence.widened_for, reason)))


def _get_calibrated_target(calibration: Calibration, target: Target) -> Target:
    """Return `target` with the mode, precision and runtime version of `calibration`."""
    version = target.runtime_version
    if calibration.runtime_version and version:
        version = parse_version(f"{target.device.name}: calibration runtime_version", calibration.runtime_version)
    mode = find_mode(target.device, calibration.mode)
    return replace(target, mode=mode, precision=calibration.precision, runtime_version=version)


def _read_costs(backend: CostProvider, calibration: Calibration, calibrated_target: Target) -> dict[str, float]:
    name, cost_model = calibrated_target.device.name, backend.cost_model
    if calibration.cost_model_version > cost_model.version:
        raise InputError(
            f"{name}: its calibration has cost_model_version {calibration.cost_model_version}, but this release reads "
            f"up to {cost_model.version}. Upgrade roofline, or calibrate again."
        )
    costs = dict(backend.migrate_costs(calibration, calibrated_target))
    for key in costs.keys() - cost_model.costs.keys():
        raise InputError(f"{name}: its calibration has the unknown cost '{key}'.{suggest_name(key, cost_model.costs)}")
    return costs


def _compute_cost_factors(backend: CostProvider, calibration: Calibration, target: Target) -> dict[str, float]:
    """Return the ratio of each stored cost to its default, both in the calibrated precision."""
    calibrated_target = _get_calibrated_target(calibration, target)
    defaults = backend.get_default_costs(calibrated_target)
    return {name: cost / defaults[name] for name, cost in _read_costs(backend, calibration, calibrated_target).items()}


def _get_setup_allowances(calibrated_target: Target, target: Target) -> Allowances:
    allowances = get_clock_allowance(target, [calibrated_target.mode.clock_mhz])
    if not allowances and calibrated_target.mode != target.mode and calibrated_target.units == target.units:
        allowances["an unmeasured power mode"] = _MODE_ALLOWANCE
    if calibrated_target.runtime_version[:2] != target.runtime_version[:2]:
        allowances["a calibration with another runtime version"] = _VERSION_ALLOWANCE
    return allowances


def _find_transfer_reason(calibration: Calibration, calibrated_target: Target, target: Target) -> str | None:
    """Return why the held-out interval of `calibration` does not apply to `target`, or None if it does."""
    if calibration.precision != target.precision:
        return f"a calibration in {calibration.precision.upper()}, not {target.precision.upper()}"
    rates = (
        (calibration.peak_gflops, calibrated_target.peak_flops / 1e9),
        (calibration.bandwidth_gb_s, calibrated_target.mode.bandwidth_gb_s),
    )
    if any(stored and not math.isclose(stored, current, rel_tol=0.01) for stored, current in rates):
        return "hardware that was edited after its calibration"
    return None


def _combine_bounds(first: Interval, second: Interval, allowance: float = 0.0) -> tuple[float, float]:
    """Return the outer bounds of both intervals, with `allowance` added in quadrature in log space."""
    low, high = math.log(min(first.low_ratio, second.low_ratio)), math.log(max(first.high_ratio, second.high_ratio))
    return math.exp(-math.hypot(low, allowance)), math.exp(math.hypot(high, allowance))
