"""The device file, format 1. Peaks are not stored: they are derived from rates per clock and the mode."""

from enum import StrEnum
from typing import Annotated, Literal

import msgspec

from roofline.hardware.calibration import Calibration
from roofline.io.schema import Count, FileSchema, Positive

PRECISIONS = ("fp32", "fp16", "int8")
WORD_BYTES = {"fp32": 4, "fp16": 2, "int8": 1}
# Maps an architecture to the one whose fitted costs it uses. Orin's tensor cores are twice the size of GeForce's.
GPU_ARCHITECTURES = {
    **{name: name for name in ("maxwell", "pascal", "volta", "turing", "ampere", "ampere_tegra")},
    **dict.fromkeys(("ada", "hopper", "blackwell"), "ampere"),
}
# Maps an NPU architecture to its family, which determines the runtime.
NPU_ARCHITECTURES = {"hailo8": "hailo", **dict.fromkeys(("rk356x", "rk3576", "rk3588"), "rockchip")}

# The bounds reject a value in the wrong unit, such as GHz or bytes per second.
ClockMhz = Annotated[float, msgspec.Meta(ge=20, le=20_000)]
BandwidthGbS = Annotated[float, msgspec.Meta(ge=0.05, le=20_000)]
OpsPerClock = Annotated[float, msgspec.Meta(ge=0.1, le=1e6)]


class ProcessorKind(StrEnum):
    gpu = "gpu"
    cpu = "cpu"
    npu = "npu"


class Rates(FileSchema, kw_only=True, frozen=True):
    """Dense operations per clock, counting a MAC as two. An omitted precision is unsupported."""

    fp32: OpsPerClock | None = None  # on tensor cores, this is TF32
    fp16: OpsPerClock | None = None
    int8: OpsPerClock | None = None

    def get_rate(self, precision: str) -> float:
        return getattr(self, precision) or 0.0


class Gpu(FileSchema, kw_only=True, frozen=True):
    architecture: str
    sms: Count
    l2_cache_kib: Positive
    integrated: bool  # shares DRAM with the CPU, as on a Jetson
    cuda_ops_per_sm_clock: Rates
    tensor_ops_per_sm_clock: Rates = Rates()
    tensorrt_version: str | float | None = None  # the latest supported version; omitted if that is the current one
    tensorrt_opset: Count | None = None


class Cpu(FileSchema, kw_only=True, frozen=True):
    architecture: str
    cores: Count
    vector_bits: Count
    ops_per_core_clock: Rates
    l1_cache_kib: Positive | None = None  # data cache, per core; informational
    l2_cache_kib: Positive  # per core, or one core's share
    l3_cache_kib: Positive | None = None  # shared by all cores

    @property
    def is_x86(self) -> bool:
        return self.architecture.lower() in ("x86_64", "amd64", "x64")


class Npu(FileSchema, kw_only=True, frozen=True):
    architecture: str
    cores: Annotated[int, msgspec.Meta(ge=1, le=64)]  # those that one model uses; the clusters of a Hailo
    ops_per_core_clock: Rates

    @property
    def family(self) -> str:
        return NPU_ARCHITECTURES[self.architecture]


class HostCpu(FileSchema, kw_only=True, frozen=True):
    """The CPU that runs pre- and post-processing beside an accelerator."""

    core: str  # the microarchitecture, such as cortex-a78
    clock_mhz: ClockMhz


class Mode(FileSchema, kw_only=True, frozen=True):
    name: str
    clock_mhz: ClockMhz
    bandwidth_gb_s: BandwidthGbS
    nvpmodel_id: Annotated[int, msgspec.Meta(ge=0)] | None = None
    budget_w: Positive | None = None
    sms: Count | None = None  # set if the mode disables some SMs
    cpu_cores: Count | None = None
    stock: bool = True  # False if the mode needs a non-default system image, so it is used only when named
    host_cpu: HostCpu | None = None  # set if the mode has another host than the device


class WallPower(FileSchema, kw_only=True, frozen=True):
    """Published power draw of the whole system while it runs networks continuously, at clocks in this range."""

    min_clock_mhz: ClockMhz
    max_clock_mhz: ClockMhz
    median_w: Positive
    low_w: Positive
    high_w: Positive


class Price(FileSchema, kw_only=True, frozen=True):
    usd: Positive
    date: str | int = ""
    source: str = ""


class Source(FileSchema, kw_only=True, frozen=True):
    figures: str
    source: str
    verified: bool = True


class Device(FileSchema, kw_only=True, frozen=True, dict=True):
    """A device file: its processor, power modes and calibrations."""

    format: Literal[1]
    name: str = ""  # the file's stem by default
    title: str = ""
    note: str = ""
    memory_mib: Annotated[float, msgspec.Meta(ge=64, le=2**24)]
    gpu: Gpu | None = None
    cpu: Cpu | None = None
    npu: Npu | None = None
    host_cpu: HostCpu | None = None
    price: Price | None = None
    boot_mode: str | None = None
    modes: Annotated[tuple[Mode, ...], msgspec.Meta(min_length=1)]
    wall_power: WallPower | None = None
    calibrations: tuple[Calibration, ...] = ()
    sources: tuple[Source, ...] = ()

    @property
    def architecture(self) -> str:
        return self.processor.architecture

    @property
    def kind(self) -> ProcessorKind:
        return ProcessorKind.gpu if self.gpu else ProcessorKind.npu if self.npu else ProcessorKind.cpu

    @property
    def processor(self) -> Gpu | Cpu | Npu:
        processor = self.gpu or self.cpu or self.npu
        assert processor is not None
        return processor

    def get_host_cpu(self, mode: Mode) -> HostCpu | None:
        return mode.host_cpu or self.host_cpu

    def has_instruction_set_of(self, other: Device) -> bool:
        """Return whether both devices are CPUs of one instruction set family and vector width."""
        if self.cpu is None or other.cpu is None:
            return False
        return (self.cpu.is_x86, self.cpu.vector_bits) == (other.cpu.is_x86, other.cpu.vector_bits)

    @property
    def precisions(self) -> list[str]:
        return [precision for precision in PRECISIONS if self.get_peak_ops_per_clock(precision)]

    def count_active_units(self, mode: Mode) -> int:
        """Return the number of SMs or cores that are active in `mode`."""
        if self.gpu:
            return mode.sms or self.gpu.sms
        if self.npu:
            return self.npu.cores
        return mode.cpu_cores or (self.cpu.cores if self.cpu else 1)

    def get_peak_ops_per_clock(self, precision: str) -> float:
        """Return the peak rate of one SM or core at `precision`. The FP32 peak excludes TF32."""
        if self.gpu is None:
            processor = self.cpu or self.npu
            return processor.ops_per_core_clock.get_rate(precision) if processor else 0.0
        tensor = self.gpu.tensor_ops_per_sm_clock.get_rate(precision) if precision != "fp32" else 0.0
        return max(tensor, self.gpu.cuda_ops_per_sm_clock.get_rate(precision))

    def compute_peak_flops(self, mode: Mode, precision: str) -> float:
        return self.count_active_units(mode) * self.get_peak_ops_per_clock(precision) * mode.clock_mhz * 1e6
