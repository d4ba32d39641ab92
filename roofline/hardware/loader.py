"""Resolving and validating device files."""

from collections.abc import Sequence
from copy import replace
from functools import cache
from os import PathLike
from pathlib import Path

from roofline.arguments import ensure_list
from roofline.errors import InputError
from roofline.hardware.device import GPU_ARCHITECTURES, NPU_ARCHITECTURES, Device, Npu
from roofline.io.files import StrPath, get_data_directory
from roofline.io.schema import decode_record
from roofline.io.yaml import read_yaml
from roofline.names import normalize_name, resolve_choice, suggest_name

# No GPU has more SMs than these. The smallest Jetson has 128 CUDA cores, and the smallest card 384.
_MAX_SMS = 255
_MAX_INTEGRATED_SMS = 100

type DeviceName = StrPath | Device
type DeviceNames = DeviceName | Sequence[DeviceName]


@cache
def list_bundled_devices() -> dict[str, Path]:
    return {path.stem: path for path in sorted(get_data_directory("devices").glob("*.yaml"))}


def load_devices(names: DeviceNames) -> list[Device]:
    """Load the distinct devices of `names`. Results are keyed by device name, so a name conflict is an error."""
    devices: dict[str, Device] = {}
    for device in map(load_device, ensure_list(names)):
        if devices.setdefault(device.name, device) != device:
            raise InputError(f"Two different devices are named '{device.name}'. Change `name` in one of the files.")
    if not devices:
        raise InputError("No device is named. Pass one with --device; `roofline devices` lists them.")
    return list(devices.values())


def load_device(name: DeviceName) -> Device:
    """Load the bundled device `name`, ignoring case and separators, or else the YAML file at that path."""
    if isinstance(name, Device):
        return name
    _validate_device_name(name)
    path, bundled = Path(name), list_bundled_devices()
    if isinstance(name, str) and (match := find_bundled_device(name)):
        return read_bundled_device(match)
    if path.is_file():
        return read_device(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: no such device file.")
    raise InputError(f"Unknown device '{name}'.{suggest_name(str(name), bundled)} `roofline devices` lists them.")


def parse_device_names(_: str, value: object) -> list[DeviceName]:
    return [_validate_device_name(name) for name in ensure_list(value)]


def _validate_device_name(name: object) -> DeviceName:
    if not isinstance(name, str | PathLike | Device):
        raise InputError(f"device must be one bundled id, the path of a device file or a Device, got {name!r}.")
    return name


def find_bundled_device(name: str) -> Path | None:
    return _index_bundled_devices().get(normalize_name(name).removeprefix("jetson"))


@cache
def _index_bundled_devices() -> dict[str, Path]:
    return {normalize_name(name): path for name, path in list_bundled_devices().items()}


@cache
def read_bundled_device(path: Path) -> Device:
    return read_device(path)


def read_device(path: Path) -> Device:
    device = decode_record(read_yaml(path), Device, path)
    name = device.name or path.stem
    try:
        return _validate_device(replace(device, name=name, title=device.title or name))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _validate_device(device: Device) -> Device:
    """Check the constraints between the fields of `device`, and return it with canonical names."""
    gpu, mode_names = device.gpu, [mode.name for mode in device.modes]
    if [gpu, device.cpu, device.npu].count(None) != 2:
        raise InputError("specify either a `gpu`, a `cpu` or an `npu` block: the processor that runs the model.")
    npu = device.npu and _validate_npu(device.npu)
    if not npu and not device.get_peak_ops_per_clock("fp32"):
        block = "gpu.cuda_ops_per_sm_clock" if gpu else "cpu.ops_per_core_clock"
        raise InputError(f"{block}: the key 'fp32' is missing. Add it.")
    if len(set(map(normalize_name, mode_names))) < len(mode_names):
        raise InputError("modes: two have the same name. Rename one.")
    if gpu:
        if gpu.sms > (_MAX_INTEGRATED_SMS if gpu.integrated else _MAX_SMS):
            raise InputError(f"gpu.sms is {gpu.sms}, which looks like a count of CUDA cores. Set it to the SM count.")
        if invalid_modes := [mode.name for mode in device.modes if device.count_active_units(mode) > gpu.sms]:
            raise InputError(
                f"modes: {invalid_modes[0]} has more SMs than the {gpu.sms} of gpu.sms. Correct one of them."
            )
        gpu = replace(gpu, architecture=resolve_choice(gpu.architecture, GPU_ARCHITECTURES, "gpu.architecture"))
    calibrations = tuple(
        replace(
            entry,
            runtime=normalize_name(entry.runtime),
            precision=resolve_choice(entry.precision, device.precisions, "calibration precision"),
            mode=resolve_choice(entry.mode, mode_names, "calibration mode"),
        )
        for entry in device.calibrations
    )
    boot_mode = resolve_choice(device.boot_mode, mode_names, "boot_mode") if device.boot_mode else None
    return replace(device, gpu=gpu, npu=npu, boot_mode=boot_mode, calibrations=calibrations)


def _validate_npu(npu: Npu) -> Npu:
    npu = replace(npu, architecture=resolve_choice(npu.architecture, NPU_ARCHITECTURES, "npu.architecture"))
    rates = npu.ops_per_core_clock
    if not rates.int8:
        raise InputError("npu.ops_per_core_clock: the key 'int8' is missing. Add it.")
    if rates.fp32 or (rates.fp16 and npu.family == "hailo"):
        precision = "fp32" if rates.fp32 else "fp16"
        raise InputError(f"npu.ops_per_core_clock: {npu.architecture} has no {precision} arithmetic. Remove the key.")
    if npu.family == "rockchip" and npu.cores > 1:
        raise InputError(f"npu.cores is {npu.cores}, but one model runs on one core of {npu.architecture}. Set 1.")
    return npu
