"""The one test of a projection against limits, shared by `rank`, `sweep`, `check` and `report`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from roofline.formatting import format_number, format_percent, format_si
from roofline.options import OptionGroup, Statistic
from roofline.projection.blockers import find_blockers
from roofline.projection.records import Projection
from roofline.results import ResultRecord


class Metric(StrEnum):
    """A limited quantity. Its value is the name of the option that sets the limit."""

    min_fps = "min_fps"
    max_latency_ms = "max_latency_ms"
    max_memory_mb = "max_memory_mb"
    max_macs = "max_macs"
    max_weights = "max_weights"


class Outcome(ResultRecord, frozen=True, kw_only=True):
    """The result of testing one limit."""

    check: str  # the option's name, or a `BlockerKind`
    passed: bool
    message: str
    value: float | None = None
    limit: float | None = None


class _MetricDefinition(NamedTuple):
    get_expected: Callable[[Projection], float]
    format_value: Callable[[float, Projection], str]
    format_limit: Callable[[float], str]
    get_slow_end: Callable[[Projection], float] | None = None  # only for a metric that has an interval
    is_minimum: bool = False


def _count_macs_per_call(projection: Projection) -> float:
    """Count one crop where crops share a call by default, because the user did not set that batch size."""
    is_shared = projection.frame and projection.frame.crops_share_call
    return projection.macs // projection.batch if is_shared else projection.macs


_DEFINITIONS = {
    Metric.min_fps: _MetricDefinition(
        lambda projection: projection.expected.fps,
        lambda fps, _: f"{format_number(fps)} FPS",
        "{:g} FPS".format,
        lambda projection: projection.expected.low_fps,
        is_minimum=True,
    ),
    Metric.max_latency_ms: _MetricDefinition(
        lambda projection: projection.expected.latency_ms,
        lambda latency_ms, _: f"{format_number(latency_ms)} ms",
        "{:g} ms".format,
        lambda projection: projection.expected.high_ms,
    ),
    Metric.max_memory_mb: _MetricDefinition(
        lambda projection: projection.expected.memory_bytes / 1e6,
        lambda megabytes, projection: (
            f"{format_number(megabytes)} MB of memory "
            f"({format_number(projection.memory.runtime_bytes / 1e6)} for the runtime)"
        ),
        "{:,g} MB".format,
    ),
    Metric.max_macs: _MetricDefinition(
        _count_macs_per_call,
        lambda macs, _: format_si(macs, "MACs"),
        lambda macs: format_si(macs, "MACs"),
    ),
    Metric.max_weights: _MetricDefinition(
        lambda projection: projection.weights, lambda count, _: f"{format_si(count)} weights", format_si
    ),
}


class Constraint(NamedTuple):
    metric: Metric
    limit: float

    @property
    def limits_speed(self) -> bool:
        return _DEFINITIONS[self.metric].get_slow_end is not None

    def get_value(self, projection: Projection, statistic: Statistic) -> float:
        definition = _DEFINITIONS[self.metric]
        if statistic is Statistic.slow_end and definition.get_slow_end:
            return definition.get_slow_end(projection)
        return definition.get_expected(projection)

    def is_met(self, projection: Projection, statistic: Statistic) -> bool:
        value = self.get_value(projection, statistic)
        return value >= self.limit if _DEFINITIONS[self.metric].is_minimum else value <= self.limit

    def evaluate_projection(self, projection: Projection, statistic: Statistic) -> Outcome:
        definition, value = _DEFINITIONS[self.metric], self.get_value(projection, statistic)
        passed, message = self.is_met(projection, statistic), definition.format_value(value, projection)
        if definition.get_slow_end and statistic is Statistic.slow_end:
            message += f" at the slow end ({format_number(definition.get_expected(projection))} expected)"
        elif definition.get_slow_end:
            message += f" expected ({format_number(definition.get_slow_end(projection))} at the slow end)"
        direction, bound = ("under", "minimum") if definition.is_minimum else ("over", "maximum")
        message += ", against" if passed else f" is {format_percent(abs(value / self.limit - 1))} {direction}"
        message += f" the {bound} of {definition.format_limit(self.limit)}."
        return Outcome(check=self.metric, passed=passed, message=message, value=value, limit=self.limit)


@dataclass(frozen=True)
class ConstraintSet:
    """Limits on a projection. Whatever they are, a projection that has a blocker does not meet them."""

    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def from_options(cls, options: OptionGroup) -> Self:
        limits = options.get_values()
        return cls(tuple(Constraint(metric, limits[metric]) for metric in Metric if metric in limits))

    def __bool__(self) -> bool:
        return bool(self.constraints)

    def __iter__(self) -> Iterator[Constraint]:
        return iter(self.constraints)

    @property
    def min_fps(self) -> float | None:
        return dict(self.constraints).get(Metric.min_fps)

    @property
    def max_memory_mb(self) -> float | None:
        return dict(self.constraints).get(Metric.max_memory_mb)

    def is_feasible(self, projection: Projection) -> bool:
        """Return whether `projection` has no blocker and meets every limit other than those on speed."""
        return not find_blockers(projection) and all(
            constraint.is_met(projection, Statistic.expected) for constraint in self if not constraint.limits_speed
        )

    def is_fast_enough(self, projection: Projection, statistic: Statistic) -> bool:
        return all(constraint.is_met(projection, statistic) for constraint in self if constraint.limits_speed)

    def is_met(self, projection: Projection, statistic: Statistic) -> bool:
        return self.is_fast_enough(projection, statistic) and self.is_feasible(projection)

    def format_limits(self, rate_unit: str = "FPS") -> str:
        """Return text such as `30 FPS within 2.00 GB`."""
        rate = [f"{self.min_fps:g} {rate_unit}"] if self.min_fps else []
        memory = [format_si(self.max_memory_mb * 1e6, "B")] if self.max_memory_mb else []
        return " within ".join(rate + memory)
