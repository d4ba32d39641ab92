"""The CPU that runs a device's pre- and post-processing."""

import math
from typing import NamedTuple

from roofline.caching import cache_per_instance
from roofline.hardware.capabilities import find_bundled_equivalent
from roofline.hardware.device import Device, HostCpu, Mode
from roofline.hardware.loader import load_device
from roofline.hardware.target import find_mode

DESKTOP_CPU = HostCpu(core="x86", clock_mhz=4000)
_DEFAULT_EMBEDDED_CPU = HostCpu(core="cortex-a72", clock_mhz=1500)
# The slowest CPU that shares a chip with a GPU of each architecture.
_INTEGRATED_CPUS = {
    "maxwell": HostCpu(core="cortex-a57", clock_mhz=1479),
    "pascal": HostCpu(core="cortex-a57", clock_mhz=2035),
    "volta": HostCpu(core="carmel", clock_mhz=1420),
}
_RECENT_INTEGRATED_CPU = HostCpu(core="cortex-a78", clock_mhz=1510)


class Host(NamedTuple):
    core: str  # the microarchitecture, in lower case
    clock_mhz: float
    core_count: int | None = None  # None if the device file does not state it
    has_accelerator: bool = True  # tensors are copied to and from another processor
    has_gpu: bool = True
    is_jetson: bool = False
    is_assumed: bool = False  # the core or its clock is inferred from other hardware


@cache_per_instance
def resolve_host(device: Device, mode: Mode) -> Host:
    """Return the host of `device` in `mode`. A CPU device is its own host."""
    if device.cpu:
        core = device.host_cpu.core if device.host_cpu else _infer_core(device)
        return Host(core.lower(), mode.clock_mhz, device.count_active_units(mode), has_accelerator=False, has_gpu=False)
    known_cpu = device.get_host_cpu(mode) or _find_bundled_host_cpu(device)
    # Device files give one host clock. A Jetson's low-power modes also lower it, though less than the GPU's clock.
    clock_ratio = min(mode.clock_mhz / find_mode(device).clock_mhz, 1) if is_jetson(device) else 1
    host_cpu = known_cpu or _infer_host_cpu(device)
    return Host(
        host_cpu.core.lower(),
        host_cpu.clock_mhz * math.sqrt(clock_ratio),
        mode.cpu_cores,
        has_gpu=device.gpu is not None,
        is_jetson=is_jetson(device),
        is_assumed=known_cpu is None or clock_ratio < 0.9,
    )


def is_jetson(device: Device) -> bool:
    """Return whether `device` has an integrated NVIDIA GPU. Its clocks follow the load until they are locked."""
    return device.gpu is not None and device.gpu.integrated


def _find_bundled_host_cpu(device: Device) -> HostCpu | None:
    name = find_bundled_equivalent(device) if is_jetson(device) else None
    return load_device(name).host_cpu if name else None


def _infer_host_cpu(device: Device) -> HostCpu:
    if device.gpu is None:
        return _DEFAULT_EMBEDDED_CPU
    return _INTEGRATED_CPUS.get(device.architecture, _RECENT_INTEGRATED_CPU) if device.gpu.integrated else DESKTOP_CPU


def _infer_core(device: Device) -> str:
    """Infer an Arm core from its FP32 rate: the Cortex-A76 has two 128-bit FMA units, and earlier cores have one."""
    assert device.cpu is not None
    if device.cpu.is_x86:
        return DESKTOP_CPU.core
    return "cortex-a76" if device.get_peak_ops_per_clock("fp32") >= 16 else _DEFAULT_EMBEDDED_CPU.core
