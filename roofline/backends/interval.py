"""The 80% interval around an expected latency, and the evidence for it."""

import math
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple, Self

import msgspec

from roofline.hardware.calibration import Calibration
from roofline.hardware.target import Target
from roofline.results import ResultRecord

# Log-latency errors by cause, added in quadrature to the spread. Their values are judgements, because these cases
# have too few measurements for a spread to be fitted.
type Allowances = dict[str, float]
_UNMEASURED_CLOCK = 0.08  # added again each time that the clock halves or doubles


class EvidenceBasis(StrEnum):
    published = "published"
    calibration = "calibration"
    datasheet = "datasheet"


class Evidence(ResultRecord, frozen=True, kw_only=True):
    """The measurements that support an expected latency."""

    basis: EvidenceBasis
    device_rows: int  # measurements of this device with this runtime
    device_labs: int
    architecture_rows: int  # measurements of all devices of its architecture with this runtime
    widened_for: tuple[str, ...]
    verified: bool = True  # False if no network of a similar architecture is known to run on this processor


class Interval(NamedTuple):
    """The bounds of the 80% interval, as multiples of the expected latency."""

    low_ratio: float
    high_ratio: float
    evidence: Evidence


class Spread(msgspec.Struct, frozen=True):
    """The 10th and 90th percentiles of log(measured / projected) on held-out measurements."""

    low: float
    high: float


class ErrorModel(NamedTuple):
    """A spread, and the number of measurements that it applies to."""

    basis: EvidenceBasis
    spread: Spread
    device_row_count: int = 0
    device_lab_count: int = 0
    architecture_row_count: int = 0

    @classmethod
    def from_calibration(cls, calibration: Calibration) -> Self:
        spread = Spread(math.log(calibration.low_ratio), math.log(calibration.high_ratio))
        return cls(EvidenceBasis.calibration, spread, calibration.measurements, 1, calibration.measurements)

    def compute_interval(self, allowances: Allowances) -> Interval:
        evidence = Evidence(
            basis=self.basis,
            device_rows=self.device_row_count,
            device_labs=self.device_lab_count,
            architecture_rows=self.architecture_row_count,
            widened_for=tuple(allowances),
        )
        allowance = math.hypot(*allowances.values())
        low, high = math.hypot(self.spread.low, allowance), math.hypot(self.spread.high, allowance)
        return Interval(math.exp(-low), math.exp(high), evidence)


def get_clock_allowance(target: Target, measured_clocks_mhz: Iterable[float]) -> Allowances:
    """Return the allowance for the distance from the clock of `target` to the nearest measured one, if any."""
    octaves = min((abs(math.log2(target.mode.clock_mhz / clock)) for clock in measured_clocks_mhz), default=0.0)
    return {"an unmeasured power mode": _UNMEASURED_CLOCK * (1 + octaves)} if octaves > 0.05 else {}
