"""A device in one power mode, with one runtime and precision: the target of a projection."""

import re
from functools import cached_property

import msgspec

from roofline.hardware.calibration import Calibration
from roofline.hardware.device import WORD_BYTES, Device, Mode
from roofline.names import normalize_name, resolve_choice


class Target(msgspec.Struct, frozen=True, dict=True):
    device: Device
    mode: Mode
    runtime: str
    precision: str
    runtime_version: tuple[int, ...] = ()  # empty if the back end does not depend on it

    @cached_property
    def units(self) -> int:
        return self.device.count_active_units(self.mode)

    @cached_property
    def clock_hz(self) -> float:
        return self.mode.clock_mhz * 1e6

    @cached_property
    def peak_flops(self) -> float:
        return self.device.compute_peak_flops(self.mode, self.precision)

    @cached_property
    def bytes_per_s(self) -> float:
        return self.mode.bandwidth_gb_s * 1e9

    @cached_property
    def word_bytes(self) -> int:
        return WORD_BYTES[self.precision]

    @cached_property
    def calibration(self) -> Calibration | None:
        """This runtime's calibration, preferring this precision, then this mode, then the nearest precision."""

        def get_distance(entry: Calibration) -> tuple[bool, bool, int]:
            word_difference = abs(WORD_BYTES[entry.precision] - self.word_bytes)
            return entry.precision != self.precision, entry.mode != self.mode.name, word_difference

        matches = (entry for entry in self.device.calibrations if entry.runtime == self.runtime)
        return min(matches, key=get_distance, default=None)


def find_mode(device: Device, requested: str | None = None) -> Mode:
    """Resolve `requested`: a name, an nvpmodel id or a budget such as `10W`. Return the fastest stock match."""
    modes = sorted(device.modes, key=lambda mode: _get_speed_key(device, mode), reverse=True)
    if requested is None:
        return modes[0]
    key = normalize_name(requested).removeprefix("mode")
    for mode in modes:
        if key in (normalize_name(mode.name).removeprefix("mode"), str(mode.nvpmodel_id)):
            return mode
    budget = re.fullmatch(r"(\d+(?:\.\d+)?)w(?:atts?)?", key)
    if budget and (matches := [mode for mode in modes if mode.budget_w and mode.budget_w <= float(budget[1])]):
        return matches[0]
    name = resolve_choice(requested, [mode.name for mode in device.modes], f"{device.name} mode")
    return next(mode for mode in modes if mode.name == name)


def _get_speed_key(device: Device, mode: Mode) -> tuple[bool, float, float, int]:
    return mode.stock, device.count_active_units(mode) * mode.clock_mhz, mode.bandwidth_gb_s, mode.cpu_cores or 0
