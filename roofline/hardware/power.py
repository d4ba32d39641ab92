"""Power draw and power modes."""

from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from roofline.hardware.device import Mode
from roofline.hardware.target import Target
from roofline.results import ResultRecord

PARAMETERS_PATH = Path(__file__).with_name("module_power.json")  # written by `python -m tools.fit_power`
_CLOCK_TOLERANCE = 1.15


class PowerBasis(StrEnum):
    estimate = "estimate"
    budget = "budget"  # the mode's limit


class PowerRail(StrEnum):
    module = "module"  # the module's input, VDD_IN
    wall = "wall"  # the whole system, with its power supply


class Power(ResultRecord, frozen=True, kw_only=True):
    basis: PowerBasis
    watts: float
    low_w: float | None = None
    high_w: float | None = None
    joules_per_frame: float | None = None  # only for an estimate
    rail: PowerRail | None = None  # only for an estimate
    budget_w: float | None = None  # the mode's, whatever the basis


class Load(NamedTuple):
    """The processor's mean utilisation."""

    busy_fraction: float
    bytes_per_s: float


class ModulePowerModel(msgspec.Struct, frozen=True):
    """The input power of the integrated GPUs of one architecture: idle, plus a term per `compute_power_features`."""

    max_sms: int  # of the measured modules; a larger module has other rails
    idle_w: float
    traffic_w: float
    host_w: float
    low_ratio: float  # the 10th and 90th percentiles of measured / estimated, on labs left out
    high_ratio: float


def compute_power_features(target: Target, load: Load) -> tuple[float, float]:
    """Return GB/s x GHz (the voltage follows the clock), and the fraction of the time in which the host works."""
    return load.bytes_per_s * target.clock_hz / 1e18, 1 - load.busy_fraction


def estimate_power(target: Target, fps: float, load: Load) -> Power | None:
    """Return the draw when frames run back to back, if the family has readings, or else the mode's budget."""
    budget_w = target.mode.budget_w
    if not (estimate := _estimate_module_watts(target, load) or _find_wall_watts(target)):
        return Power(basis=PowerBasis.budget, watts=budget_w, budget_w=budget_w) if budget_w else None
    rail, watts, low_w, high_w = estimate
    return Power(
        basis=PowerBasis.estimate,
        watts=watts,
        low_w=low_w,
        high_w=high_w,
        joules_per_frame=watts / fps,
        rail=rail,
        budget_w=budget_w,
    )


def format_mode_command(mode: Mode) -> str | None:
    """Return the shell command that switches the device to `mode`, if it has one."""
    return None if mode.nvpmodel_id is None else f"sudo nvpmodel -m {mode.nvpmodel_id} && sudo jetson_clocks"


def _estimate_module_watts(target: Target, load: Load) -> tuple[PowerRail, float, float, float] | None:
    gpu = target.device.gpu
    if not gpu or not gpu.integrated or target.device.wall_power:
        return None
    if not (model := _load_power_models().get(gpu.architecture)) or gpu.sms > model.max_sms:
        return None
    traffic, host = compute_power_features(target, load)
    watts = model.idle_w + model.traffic_w * traffic + model.host_w * host
    return PowerRail.module, watts, max(watts * model.low_ratio, model.idle_w), watts * model.high_ratio


def _find_wall_watts(target: Target) -> tuple[PowerRail, float, float, float] | None:
    """Return the published draw if `target` runs near the clocks at which it was measured."""
    wall, gpu = target.device.wall_power, target.device.gpu
    if not wall or (gpu and target.units != gpu.sms):
        return None
    is_near = wall.min_clock_mhz / _CLOCK_TOLERANCE <= target.mode.clock_mhz <= wall.max_clock_mhz * _CLOCK_TOLERANCE
    return (PowerRail.wall, wall.median_w, wall.low_w, wall.high_w) if is_near else None


@cache
def _load_power_models() -> dict[str, ModulePowerModel]:
    return msgspec.json.decode(PARAMETERS_PATH.read_bytes(), type=dict[str, ModulePowerModel])
