"""The result records of `sweep`: its settings, and the largest input and lowest-power mode that reach `min_fps`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from roofline.hardware.device import Device
from roofline.hardware.target import find_mode
from roofline.projection.records import Projection
from roofline.results import ResultRecord, Results


class Setting(Projection, frozen=True, kw_only=True):
    """A projection at one input size, precision, batch size and power mode."""

    size: str | None  # height x width; None for a model without an image input
    requested_batch: int | None  # None for the default, with which `batch` may differ between settings
    budget_w: float | None  # the mode's power budget; None if it is unlimited
    meets: bool  # has no blocker, and reaches `min_fps` at the expected value
    meets_slow_end: bool


class Reach(ResultRecord, frozen=True, kw_only=True):
    """The summary for one device, precision and batch size. A field is None if no setting reaches `min_fps`."""

    device: str
    precision: str
    batch: int  # at the native input size, in `mode`
    requested_batch: int | None
    largest_size: str | None  # in `mode`
    largest_size_at_slow_end: str | None
    mode: str
    lowest_mode: str | None  # at the native input size
    lowest_mode_at_slow_end: str | None


class Sweep(Results[Setting]):
    """The settings of a sweep, and the largest inputs and lowest modes that reach the rate."""

    def __init__(
        self, settings: Iterable[Setting], reaches: list[Reach], own_size: str | None, min_fps: float, notes: list[str]
    ) -> None:
        super().__init__(settings)
        self.reaches, self.native_size, self.min_fps, self.notes = reaches, own_size, min_fps, notes


def summarize_settings(settings: Sequence[Setting], devices: Sequence[Device], native_size: str | None) -> list[Reach]:
    groups = defaultdict(list)
    for setting in settings:
        groups[setting.device, setting.precision, setting.requested_batch].append(setting)
    devices_by_name = {device.name: device for device in devices}
    return [_summarize_group(group, devices_by_name[group[0].device], native_size) for group in groups.values()]


def _summarize_group(settings: list[Setting], device: Device, native_size: str | None) -> Reach:
    def get_power_key(setting: Setting) -> tuple[float, float, float]:
        """Order by power budget, with unlimited last, and then by clock, because a lower clock draws less power."""
        mode = find_mode(device, setting.mode)
        return mode.budget_w or math.inf, device.count_active_units(mode) * mode.clock_mhz, mode.bandwidth_gb_s

    by_power = sorted((setting for setting in settings if setting.size == native_size), key=get_power_key)
    fastest = max(reversed(by_power), key=lambda setting: setting.expected.fps)
    by_size = sorted((setting for setting in settings if setting.mode == fastest.mode), key=lambda row: -row.macs)
    return Reach(
        device=fastest.device,
        precision=fastest.precision,
        batch=fastest.batch,
        requested_batch=fastest.requested_batch,
        largest_size=next((setting.size for setting in by_size if setting.meets), None),
        largest_size_at_slow_end=next((setting.size for setting in by_size if setting.meets_slow_end), None),
        mode=fastest.mode,
        lowest_mode=next((setting.mode for setting in by_power if setting.meets), None),
        lowest_mode_at_slow_end=next((setting.mode for setting in by_power if setting.meets_slow_end), None),
    )
