"""The TensorRT release of a target, and the opset that it documents."""

from roofline.arguments import parse_version
from roofline.errors import InputError
from roofline.formatting import format_version
from roofline.hardware.capabilities import get_max_tensorrt_opset
from roofline.hardware.device import Device
from roofline.hardware.target import Target

# The range of releases whose operator support is known.
OLDEST_TENSORRT = (7, 1)
LATEST_TENSORRT = (11, 1)
# From docs/operators.md of each onnx/onnx-tensorrt release.
_DOCUMENTED_OPSETS = {(8, 2): 13, (8, 5): 17, (10, 0): 20, (10, 15): 24}
_MAX_MAJOR_VERSION = 20  # a higher one is a typing error, such as 85 for 8.5


def resolve_tensorrt_version(device: Device, requested: tuple[int, ...] | None) -> tuple[int, ...]:
    """Return `requested`, or else the newest release that `device` can run."""
    limit = device.gpu and device.gpu.tensorrt_version
    newest = parse_version("gpu.tensorrt_version", limit) if limit else None
    if not requested:
        return newest or _infer_version(get_max_tensorrt_opset(device))
    if 7000 <= requested[0] <= 9999 and not any(requested[1:]):  # trtexec prints 8.5.2 as v8502
        requested = requested[0] // 1000, requested[0] // 100 % 10, requested[0] % 100
    if not 0 < requested[0] <= _MAX_MAJOR_VERSION:
        raise InputError(f"runtime_version must be a TensorRT release such as 8.5 or 10.3, got {requested[0]}.")
    if newest and requested[:2] > newest[:2]:
        raise InputError(
            f"runtime_version is {format_version(requested)}, but {device.name} runs TensorRT up to {limit}. "
            "Pass a lower --runtime-version."
        )
    return requested


def get_documented_opset(target: Target) -> int | None:
    """Return the highest opset documented for the target's release, or None if it is unknown."""
    version = target.runtime_version[:2]
    device_opset = get_max_tensorrt_opset(target.device)
    if device_opset and version == resolve_tensorrt_version(target.device, None)[:2]:
        return device_opset
    opsets = [opset for release, opset in _DOCUMENTED_OPSETS.items() if release <= version]
    return max(opsets, default=min(_DOCUMENTED_OPSETS.values())) if version[0] < LATEST_TENSORRT[0] else None


def _infer_version(max_opset: int | None) -> tuple[int, ...]:
    """Return the release that a device file implies by `gpu.tensorrt_opset` alone."""
    if max_opset is None or max_opset > max(_DOCUMENTED_OPSETS.values()):
        return LATEST_TENSORRT
    releases = [release for release, opset in _DOCUMENTED_OPSETS.items() if opset <= max_opset]
    return max(releases, default=OLDEST_TENSORRT)
