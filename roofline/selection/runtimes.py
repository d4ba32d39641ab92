"""The fastest runtime of a device that has several."""

from contextlib import suppress
from copy import replace

from roofline.backends.registry import list_runtimes
from roofline.errors import InputError
from roofline.hardware.device import Device
from roofline.options import FrameOptions, NetworkOptions
from roofline.projection.network import resolve_device_target
from roofline.projection.pipeline import load_detector


def find_faster_runtime(device: Device, options: NetworkOptions) -> str | None:
    """Return the runtime that runs a reference network fastest, if `runtime` is unset and that is not the default."""
    if options.runtime or len(runtimes := list_runtimes(device)) == 1:
        return None
    reference = load_detector(FrameOptions())
    assert reference is not None
    seconds_by_runtime = {}
    for runtime in runtimes:
        with suppress(InputError):
            target = reference.resolve_target(device, replace(options, runtime=runtime))
            seconds_by_runtime[runtime] = reference.estimate_latency(target).total_s
    fastest = min(seconds_by_runtime, key=seconds_by_runtime.__getitem__, default=None)
    return None if fastest == resolve_device_target(device, NetworkOptions()).runtime else fastest


def list_runtime_notes(device: Device, options: NetworkOptions) -> list[str]:
    """Name a faster runtime than the default. Only a CPU has one, so no other device is timed."""
    runtime = find_faster_runtime(device, options) if device.cpu else None
    return [f"{device.name} is usually faster with --runtime {runtime}."] if runtime else []
