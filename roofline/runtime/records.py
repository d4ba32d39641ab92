"""Measurement results. They are separate from `measure`, so that the views import them without onnxruntime."""

from roofline.results import ResultRecord


class KernelTime(ResultRecord, frozen=True):
    """A kernel's measured and projected times. A time is None if that side has no matching kernel."""

    name: str
    op: str
    measured_ms: float | None
    projected_ms: float | None


class ProjectedLatency(ResultRecord, frozen=True):
    """The result of `project` for the measured configuration."""

    device: str
    basis: str  # "calibration", "published" or "datasheet"
    latency_ms: float
    low_ms: float
    high_ms: float


class Measurement(ResultRecord, frozen=True, kw_only=True):
    """Timings of the network alone. A value that could not be read is None."""

    model: str
    path: str
    runtime: str
    runtime_version: str
    provider: str
    threads: int
    batch: int
    inputs: tuple[str, ...]
    random_weights: bool
    warmup_runs: int
    runs: int
    latency_ms: float  # the median, for one batch
    min_ms: float
    p10_ms: float
    p90_ms: float
    p99_ms: float | None  # requires 100 runs
    max_ms: float
    fps: float  # images or crops per second, at the median
    cpu_percent: float  # 100 is one core
    peak_memory_bytes: int | None  # resident, of a Python process that loads and runs only this model
    gpu_percent: float | None
    gpu_memory_bytes: int | None
    idle_w: float | None  # the GPU's power before the model was loaded
    above_idle_w: float | None
    projected: ProjectedLatency | None
    layers: tuple[KernelTime, ...] | None
    notes: tuple[str, ...]
