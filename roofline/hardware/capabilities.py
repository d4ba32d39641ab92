"""Device capabilities that the device file implies: CUDA architecture, opset limit and bundled equivalent."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from roofline.caching import cache_per_instance
from roofline.hardware.device import Device, Mode
from roofline.hardware.loader import list_bundled_devices, read_bundled_device
from roofline.hardware.target import find_mode
from roofline.io.files import read_text

# By CUDA compute capability, or its major version.
_ARCHITECTURES = {
    **{"5": "maxwell", "6": "pascal", "7": "volta", "7.5": "turing", "8": "ampere", "8.7": "ampere_tegra"},
    **{"8.9": "ada", "9": "hopper", "10": "blackwell", "11": "blackwell", "12": "blackwell"},
}
_UNCOMPARED_FIELDS = ("tensorrt_version", "tensorrt_opset", "l1_cache_kib")  # software limits, or informational


def find_architecture(compute_capability: str) -> str | None:
    """Return the GPU architecture of a `compute_capability` such as `8.7`, or None if it is unknown."""
    return _ARCHITECTURES.get(compute_capability) or _ARCHITECTURES.get(compute_capability.partition(".")[0])


def get_max_tensorrt_opset(device: Device) -> int | None:
    """Return the highest opset that TensorRT parses on `device`, or None if the device file states no limit."""
    return device.gpu.tensorrt_opset if device.gpu else None


def has_same_processor(first: Device, second: Device) -> bool:
    """Return whether the processors are equal, apart from software limits and a CPU's FP16 rate that one omits."""
    ignore_cpu_fp16 = any(device.cpu and not device.cpu.ops_per_core_clock.fp16 for device in (first, second))
    return _get_processor_fields(first, ignore_cpu_fp16) == _get_processor_fields(second, ignore_cpu_fp16)


@cache_per_instance
def find_bundled_equivalent(device: Device) -> str | None:
    """Return the id of the bundled device that has the processor and the fastest stock mode of `device`, if any.

    Of several, the one with the most modes in common is returned. Memory size, price and host CPU are not compared.
    """
    if path := list_bundled_devices().get(device.name):
        bundled = read_bundled_device(path)
        if bundled.modes == device.modes and has_same_processor(device, bundled):
            return bundled.name
    mode_keys, default_key = set(map(_get_mode_key, device.modes)), _get_mode_key(find_mode(device))
    scores = {}
    for bundled in map(read_bundled_device, _list_candidate_paths(device.architecture)):
        bundled_keys = set(map(_get_mode_key, bundled.modes))
        if default_key in bundled_keys and has_same_processor(device, bundled):
            scores[bundled.name] = len(mode_keys & bundled_keys), bundled.title == device.title, -len(bundled_keys)
    return max(scores, key=scores.__getitem__, default=None)


@cache
def _list_candidate_paths(architecture: str) -> list[Path]:
    """Return the bundled files that mention `architecture`. A substring search is much faster than parsing YAML."""
    return [path for path in list_bundled_devices().values() if architecture in read_text(path)]


def _get_mode_key(mode: Mode) -> tuple[float, float, int | None]:
    return mode.clock_mhz, mode.bandwidth_gb_s, mode.sms


def _get_processor_fields(device: Device, ignore_cpu_fp16: bool) -> dict[str, Any]:
    fields = msgspec.structs.asdict(device.processor)
    if ignore_cpu_fp16 and device.cpu:
        fields["ops_per_core_clock"] = msgspec.structs.replace(device.cpu.ops_per_core_clock, fp16=None)
    return {name: value for name, value in fields.items() if name not in _UNCOMPARED_FIELDS}
