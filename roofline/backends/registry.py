"""The back end of each (processor family, runtime), and the resolution of options into a target."""

from functools import cache
from importlib import import_module

from roofline.arguments import parse_version
from roofline.backends.base import Backend
from roofline.caching import cache_per_instance
from roofline.errors import InputError
from roofline.hardware.device import PRECISIONS, Device
from roofline.hardware.target import Target, find_mode
from roofline.names import normalize_name, resolve_choice

# The package, class and constructor arguments of each back end, which is imported on first use. The first runtime of
# a processor family is its default.
_BACKENDS: dict[tuple[str, str], tuple[str, str, *tuple[str, ...]]] = {
    ("gpu", "tensorrt"): ("cuda", "CudaBackend", "tensorrt"),
    ("gpu", "onnxruntime"): ("cuda", "CudaBackend", "onnxruntime"),
    ("gpu", "pytorch"): ("cuda", "CudaBackend", "pytorch"),
    ("cpu", "onnxruntime"): ("cpu", "OnnxRuntimeCpuBackend"),
    ("cpu", "ncnn"): ("cpu", "NcnnBackend"),
    ("hailo", "hailort"): ("hailo", "HailoBackend"),
    ("rockchip", "rknn"): ("rknn", "RknnBackend"),
}
_RUNTIME_ALIASES = {"trt": "tensorrt", "ort": "onnxruntime", "torch": "pytorch", "hailo": "hailort"}


@cache
def _load_backend(family: str, runtime: str) -> Backend:
    package, class_name, *arguments = _BACKENDS[family, runtime]
    backend: Backend = getattr(import_module(f"roofline.backends.{package}.backend"), class_name)(*arguments)
    return backend


def _get_family(device: Device) -> str:
    return device.npu.family if device.npu else device.kind.value


@cache_per_instance
def get_backend(target: Target) -> Backend:
    return _load_backend(_get_family(target.device), target.runtime)


def get_runtime_title(runtime: str) -> str:
    return next(_load_backend(family, name).title for family, name in _BACKENDS if name == runtime)


def list_runtimes(device: Device) -> list[str]:
    """Return the runtimes that are modelled on `device`, the default first."""
    return [runtime for family, runtime in _BACKENDS if family == _get_family(device)]


def list_precisions(device: Device, runtime: str) -> tuple[str, ...]:
    return _load_backend(_get_family(device), runtime).list_precisions(device)


def find_provider_runtime(device: Device, provider: str) -> str | None:
    """Return the runtime that models the onnxruntime execution provider `provider` on `device`, if any."""
    family = _get_family(device)
    return next((name for name in list_runtimes(device) if provider in _load_backend(family, name).providers), None)


def resolve_runtime(device: Device, requested: str) -> str:
    known_runtimes = dict.fromkeys(runtime for _, runtime in _BACKENDS)
    runtime = resolve_choice(_RUNTIME_ALIASES.get(normalize_name(requested), requested), known_runtimes, "runtime")
    if runtime not in (runtimes := list_runtimes(device)):
        raise InputError(f"{device.name} is not modelled with {runtime}. Use --runtime {' or '.join(runtimes)}.")
    return runtime


def resolve_target(
    device: Device,
    mode: str | None = None,
    runtime: str | None = None,
    precision: str | None = None,
    quantised: bool = False,
    runtime_version: tuple[int, ...] | None = None,
) -> Target:
    """Return the target for these options.

    The default runtime, its version and the mode are those of the device's newest calibration, or else its first
    runtime, newest version and fastest mode. The default precision is INT8 on an NPU or for a `quantised` graph, or
    else FP16, where the runtime has them.
    """
    for calibration_entry in device.calibrations:
        resolve_choice(calibration_entry.runtime, list_runtimes(device), f"runtime of a calibration of {device.name}")
    calibration = device.calibrations[0] if device.calibrations else None
    runtime = resolve_runtime(device, runtime or (calibration.runtime if calibration else list_runtimes(device)[0]))
    supported = list_precisions(device, runtime)
    if precision is None:
        preferred = ["int8"] * (quantised or device.npu is not None) + ["fp16", "fp32", "int8"]
        precision = next(candidate for candidate in preferred if candidate in supported)
    precision = resolve_choice(precision, PRECISIONS, "precision")
    if precision not in supported:
        cause = f"with {runtime}" if precision in device.precisions else "in its hardware"
        choices = " or ".join(reversed(supported))
        raise InputError(f"{device.name} has no {precision.upper()} path {cause}. Use --precision {choices}.")
    version = _load_backend(_get_family(device), runtime).resolve_version(device, runtime_version)
    recorded = [entry.runtime_version for entry in device.calibrations if entry.runtime == runtime]
    if version and not runtime_version and (calibrated_version := next(filter(None, recorded), None)):
        version = parse_version(f"{device.name}: calibration runtime_version", calibrated_version)
    return Target(
        device, find_mode(device, mode or (calibration.mode if calibration else None)), runtime, precision, version
    )
