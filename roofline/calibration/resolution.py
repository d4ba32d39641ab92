"""Resolution of timings to the target that they all share."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from functools import partial

from roofline.backends.registry import find_provider_runtime, list_precisions, list_runtimes, resolve_target
from roofline.calibration.readers.timing import GpuInfo, Timing, TimingKind
from roofline.errors import InputError
from roofline.formatting import format_version
from roofline.hardware.capabilities import find_architecture, find_bundled_equivalent
from roofline.hardware.device import Device
from roofline.hardware.loader import load_device
from roofline.hardware.target import Target
from roofline.names import normalize_name
from roofline.projection.network import AnalyzedModel
from roofline.runtime.host import format_thread_mode
from roofline.runtime.precision import get_graph_precision

# Fractions of `memory_mib`. A Jetson reserves up to 20%, depending on its JetPack, which CUDA does not report.
_VISIBLE_MEMORY_RANGE = (0.7, 1.2)
_MIN_MEMORY_MIB = 64


def resolve_common_target(
    timings: Sequence[Timing],
    analyzed_models: Sequence[AnalyzedModel],
    device: Device,
    requested: Mapping[str, str | None],
) -> tuple[Target, list[str]]:
    """Return the target that `timings` and the `requested` options agree on, and a note for each assumed value."""
    notes = []
    for timing in timings:
        _check_device(timing, device)
    if any(timing.kind is not TimingKind.table and not timing.gpu_info and not timing.device for timing in timings):
        notes.append(f"Some of the files do not name their device. {device.name} was assumed.")
    runtime = _resolve_option(timings, requested, "runtime", lambda name: resolve_target(device, None, name).runtime)
    default_target = resolve_target(device, requested["mode"], runtime)
    runtime = default_target.runtime
    timings = [
        replace(
            timing,
            precision=_infer_precision(timing, analyzed, default_target, requested["precision"]),
            mode=timing.mode or _infer_mode(timing, default_target),
        )
        for timing, analyzed in zip(timings, analyzed_models, strict=True)
    ]
    resolve_option = partial(_resolve_option, timings, requested)
    precision = resolve_option("precision", lambda name: resolve_target(device, None, runtime, name).precision)
    mode = resolve_option("mode", lambda name: resolve_target(device, name, runtime).mode.name)
    target = resolve_target(device, mode, runtime, precision)
    if not mode and len(device.modes) > 1:
        notes.append(f"No power mode is specified, so {target.mode.name} was assumed. Set it with --mode.")
    for timing in timings:
        if timing.gpu_info and timing.gpu_info.sm_count not in (None, target.units):
            raise InputError(
                f"{timing.location}: ran on {timing.gpu_info.sm_count} SMs, but mode {target.mode.name} has "
                f"{target.units}. Pass the --mode of that run."
            )
    return target, notes


def resolve_runtime_version(
    timings: Sequence[Timing], target: Target, requested: tuple[int, ...] | None, notes: list[str]
) -> tuple[int, ...]:
    """Return the runtime's release, or an empty tuple if it is unknown or the back end does not depend on it."""
    versions = {timing.runtime_version[:2]: timing.runtime_version for timing in timings if timing.runtime_version}
    if requested:
        for timing in timings:
            if timing.runtime_version and timing.runtime_version[:2] != requested[:2]:
                raise InputError(
                    f"{timing.location}: runtime version is {format_version(timing.runtime_version)}, but "
                    f"--runtime-version specifies {format_version(requested)}. Remove the option."
                )
        return resolve_target(target.device, runtime=target.runtime, runtime_version=requested).runtime_version
    if len(versions) > 1:
        names = " and ".join(map(format_version, sorted(versions)))
        notes.append(f"The timings mix runtime versions {names}, so none is recorded.")
    return next(iter(versions.values())) if len(versions) == 1 and target.runtime_version else ()


def find_memory_variant(timings: Sequence[Timing], device: Device) -> int | None:
    """Return the logged memory in MiB if the GPU is a variant of `device` with another memory size."""
    min_mib, max_mib = (fraction * device.memory_mib for fraction in _VISIBLE_MEMORY_RANGE)
    sizes_mib = (timing.gpu_info.memory_mib for timing in timings if timing.gpu_info)
    size_mib = min((size for size in sizes_mib if size and size >= _MIN_MEMORY_MIB), default=None)
    return size_mib if size_mib and not min_mib <= size_mib <= max_mib else None


def _infer_precision(timing: Timing, analyzed: AnalyzedModel, target: Target, requested: str | None) -> str:
    """Return the precision of `timing`, or an empty string if `requested` applies. Raise `InputError` if unknown."""
    supported = list_precisions(target.device, target.runtime)
    if timing.precision:
        return timing.precision if timing.precision in supported else timing.fallback_precision or timing.precision
    graph_precision = get_graph_precision(analyzed.workload)
    if timing.kind is TimingKind.log and timing.uses_graph_precision:
        return graph_precision
    if requested:
        return ""
    if len(supported) == 1:
        return supported[0]
    if timing.uses_graph_precision or target.runtime == find_provider_runtime(target.device, "cpu"):
        return graph_precision if graph_precision in supported else "fp32"
    raise InputError(f"{timing.location}: does not record its precision. Pass --precision {' or '.join(supported)}.")


def _infer_mode(timing: Timing, target: Target) -> str:
    """Return the mode that has the thread count of `timing`, preferring that of `target`."""
    if not timing.threads:
        return ""
    device = target.device
    modes = (mode for mode in (target.mode, *device.modes) if device.count_active_units(mode) == timing.threads)
    return next((mode.name for mode in modes), format_thread_mode(timing.threads))


def _resolve_option(
    timings: Sequence[Timing], requested: Mapping[str, str | None], option: str, normalize: Callable[[str], str]
) -> str | None:
    """Return the normalized value of `option`. Raise `InputError` if `requested` and `timings` disagree on it."""
    value, origin = (raw_value := requested[option]) and normalize(raw_value), f"--{option}"
    for timing in timings:
        if not (raw_value := getattr(timing, option)):
            continue
        try:
            recorded = normalize(raw_value)
        except InputError as error:
            raise InputError(f"{timing.location}: {error}") from None
        if not value:
            value, origin = recorded, timing.location
        elif recorded != value:
            raise InputError(
                f"{timing.location}: {option} is {recorded}, but {origin} specifies {value}. "
                f"Calibrate one {option} at a time."
            )
    return value


def _check_device(timing: Timing, device: Device) -> None:
    if timing.device and not _is_same_hardware(timing.device, device):
        raise InputError(f"{timing.location}: device is {timing.device}, not {device.name}. Pass it as --device.")
    if timing.kind is not TimingKind.table and "tensorrt" not in list_runtimes(device):
        raise InputError(
            f"{timing.location}: is trtexec output, but {device.name} has no GPU. Pass the GPU as --device."
        )
    if timing.gpu_info and (mismatch := _describe_gpu_mismatch(timing.gpu_info, device)):
        raise InputError(
            f"{timing.location}: ran on another device, {timing.gpu_info.name}: {mismatch}. "
            "Pass its name or its device file as --device."
        )


def _is_same_hardware(name: str, device: Device) -> bool:
    """Compare by name, then by processor and modes, because a calibrated device file has its own name."""
    if normalize_name(name) == normalize_name(device.name):
        return True
    try:
        other = load_device(name)
    except InputError:
        return False
    if (other.processor, other.modes) == (device.processor, device.modes):
        return True
    return other.name == find_bundled_equivalent(device)


def _describe_gpu_mismatch(info: GpuInfo, device: Device) -> str | None:
    if info.compute_capability and find_architecture(info.compute_capability) != device.architecture:
        return f"its compute capability is {info.compute_capability}, but {device.name} is {device.architecture}"
    sm_counts = {device.count_active_units(mode) for mode in device.modes}
    if info.sm_count and info.sm_count not in sm_counts:
        return f"it has {info.sm_count} SMs, but {device.name} has {max(sm_counts)}"
    return None
