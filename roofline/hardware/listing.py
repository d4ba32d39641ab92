"""The `devices` function."""

from roofline.arguments import parse_arguments
from roofline.hardware.calibration import Calibration
from roofline.hardware.device import Device, Mode, ProcessorKind, Source
from roofline.hardware.loader import DeviceNames, list_bundled_devices, load_devices, parse_device_names
from roofline.hardware.target import find_mode
from roofline.results import ResultRecord, Results


class ModePeaks(ResultRecord, frozen=True, kw_only=True):
    name: str
    nvpmodel_id: int | None
    budget_w: float | None
    units: int  # SMs, or the cores of a CPU or NPU
    clock_mhz: float
    bandwidth_gb_s: float
    peak_flops: dict[str, float]  # dense, by precision


class DeviceSummary(ResultRecord, frozen=True, kw_only=True):
    """A device, with the peaks of each power mode."""

    name: str
    title: str
    kind: ProcessorKind
    architecture: str
    memory_mib: float
    tensorrt_version: str | None
    note: str
    default_mode: ModePeaks
    boot_mode: str | None
    modes: tuple[ModePeaks, ...]
    calibrations: tuple[Calibration, ...]
    sources: tuple[Source, ...]


@parse_arguments(device=parse_device_names)
def devices(device: DeviceNames | None = None) -> Results[DeviceSummary]:
    """Return the modes, peaks and sources of each device in `device`, or of every bundled device."""
    return Results(map(_summarize_device, load_devices(device or list(list_bundled_devices().values()))))


def _summarize_device(device: Device) -> DeviceSummary:
    version = device.gpu and device.gpu.tensorrt_version
    default_mode = find_mode(device, device.calibrations[0].mode if device.calibrations else None)
    return DeviceSummary(
        name=device.name,
        title=device.title,
        kind=device.kind,
        architecture=device.architecture,
        memory_mib=device.memory_mib,
        tensorrt_version=str(version) if version else None,
        note=device.note,
        default_mode=_compute_mode_peaks(device, default_mode),
        boot_mode=device.boot_mode,
        modes=tuple(_compute_mode_peaks(device, mode) for mode in device.modes),
        calibrations=device.calibrations,
        sources=device.sources,
    )


def _compute_mode_peaks(device: Device, mode: Mode) -> ModePeaks:
    return ModePeaks(
        name=mode.name,
        nvpmodel_id=mode.nvpmodel_id,
        budget_w=mode.budget_w,
        units=device.count_active_units(mode),
        clock_mhz=mode.clock_mhz,
        bandwidth_gb_s=mode.bandwidth_gb_s,
        peak_flops={precision: device.compute_peak_flops(mode, precision) for precision in device.precisions},
    )
