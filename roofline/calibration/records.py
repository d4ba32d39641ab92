"""Calibration results. They are separate from the fit, so that the views import them without SciPy."""

from roofline.results import ResultRecord


class NetworkFit(ResultRecord, frozen=True):
    """The measured and projected latencies of one network."""

    model: str
    measured_ms: float
    before_ms: float  # projected with the initial costs
    held_out_ms: float  # projected by a fit that excludes this network
    fitted_ms: float


class Calibrated(ResultRecord, frozen=True, kw_only=True):
    """The summary of a calibration. A value that could not be read is None."""

    device: str
    path: str
    runtime: str
    runtime_version: str | None = None
    precision: str
    mode: str
    measurements: int
    held_out_error: float  # the median absolute relative error of `networks`
    low_ratio: float  # the 80% interval, as multiples of the expected latency
    high_ratio: float
    networks: tuple[NetworkFit, ...]
    repeatability: float | None = None  # the median difference between two halves of the local timings
    gpu_clock_mhz: float | None = None  # from tegrastats, while the GPU was busy
    module_w: float | None = None
    gpu_celsius: float | None = None
    notes: tuple[str, ...] = ()


class Kit(ResultRecord, frozen=True):
    """A directory of probes for timing on a board."""

    path: str
    device: str
    precision: str
    probes: tuple[str, ...]
    bytes: int
