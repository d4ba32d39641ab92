"""The `calibrations` entries of a device file."""

from typing import Annotated

import msgspec

from roofline.io.schema import Count, FileSchema, Positive


class StoredTiming(FileSchema, kw_only=True, frozen=True):
    """One timing of a fit, with what is needed to identify its graph and fit it again."""

    model: str  # the name of a model or a probe
    latency_ms: Positive
    inputs: tuple[str, ...] = ()
    path: str = ""  # relative to the device file; empty for a catalogue model
    macs: Count | None = None  # of the planned kernels


class Calibration(FileSchema, kw_only=True, frozen=True):
    """Costs fitted to this device, which override the bundled ones for one runtime and precision."""

    runtime: str
    precision: str
    mode: str
    costs: dict[str, Positive]
    low_ratio: Annotated[float, msgspec.Meta(gt=0, le=1)]  # the 80% interval, as multiples of the expected latency
    high_ratio: Annotated[float, msgspec.Meta(ge=1, le=100)]
    measurements: Count
    source: str = ""
    cost_model_version: Count = 1  # the `CostModel.version` that `costs` were fitted for
    runtime_version: str | float = ""
    peak_gflops: Positive | None = None  # with `bandwidth_gb_s`, the hardware at the time of the fit
    bandwidth_gb_s: Positive | None = None
    timings: tuple[StoredTiming, ...] = ()
    # The timings of `calibrate --local`, in probe order. Hundreds of mappings would slow every load of the file.
    probe_ms: tuple[Positive, ...] = ()

    @property
    def model_count(self) -> int:
        """The number of distinct timed models. One model at several input sizes counts once."""
        return len({(timing.model, timing.path) for timing in self.timings}) or self.measurements
