"""The result records of `check`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from roofline.projection.records import Projection
from roofline.results import ResultRecord, Results
from roofline.selection.constraints import Outcome


class Growth(ResultRecord, frozen=True, kw_only=True):
    """The increase of one layer, or of a group of layers, relative to the baseline."""

    name: str
    op: str
    new: bool
    removed: bool = False
    macs: int
    weights: int
    expected_ms: float


class Checked(Projection, frozen=True, kw_only=True):
    """A projection, with the outcome of each limit of its budget."""

    budget: str | None  # the budget's name
    baseline: str | None  # the path of the baseline file
    passed: bool
    outcomes: tuple[Outcome, ...]
    grown: tuple[Growth, ...]  # the layers that cause a regression, largest increase first
    changes: tuple[Growth, ...]  # by layer, module or operator; they add up to a regression's whole difference
    would_fit: tuple[str, ...]  # changes, each of which would meet a missed FPS or latency limit


class Checks(Results[Checked]):
    """One record for each budget, model and device."""

    def __init__(self, records: Iterable[Checked], errors: Iterable[str], source: Path | None, saved: int) -> None:
        super().__init__(records, errors)
        self.source = source  # the path of the budget file
        self.saved_count = saved  # the number of graphs written to a baseline

    @property
    def passed(self) -> bool:
        return not self.errors and all(result.passed for result in self)

    @cached_property
    def outdated_baseline(self) -> str | None:
        """The path of the baseline, if saving it again would make every check pass."""
        causes = {
            result.baseline if outcome.check == "max_regression" else None
            for result in self
            for outcome in result.outcomes
            if not outcome.passed
        }
        return causes.pop() if len(causes) == 1 and not self.errors else None
