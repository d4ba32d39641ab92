"""The result records of `rank`."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import groupby

from roofline.projection.records import Projection
from roofline.results import ResultRecord, Results
from roofline.selection.constraints import ConstraintSet
from roofline.selection.deployed import DeployedAccuracy


class Exclusion(StrEnum):
    """Why a model that may meet the limits is never recommended."""

    no_weights = "no published weights"
    unverified = "not known to compile"


class Ranked(Projection, frozen=True, kw_only=True):
    """A projection, with its score and its position in the ranking."""

    accuracy: DeployedAccuracy | None
    pareto: bool  # not dominated in deployed accuracy and FPS by a feasible, verified model of its group
    rank: int | None  # by deployed accuracy within its group; None if unscored or infeasible
    meets: bool  # has no blocker, and meets the limits at the expected value
    meets_slow_end: bool  # likewise at the slow end of its interval
    exclusion: Exclusion | None
    licence: str | None
    price_usd: float | None  # of the device; approximate
    budget_w: float | None  # of the mode


class Verdict(ResultRecord, frozen=True, kw_only=True):
    """The best model of one ranking group on one device."""

    device: str
    metric: str | None
    dataset: str | None
    best: str | None  # the most accurate model that meets the limits, and has no `exclusion`
    best_at_slow_end: str | None  # likewise at the slow end of its interval
    best_one_stage: str | None
    crossover_people: int | None  # from this many people, `best_one_stage` is faster than the best top-down model
    headline: str
    details: tuple[str, ...]  # each of the form `Label: text`


def find_best_row(rows: Iterable[Ranked], *, at_slow_end: bool) -> Ranked | None:
    """Return the first of `rows` that meets the limits and may be recommended."""
    return next((row for row in rows if not row.exclusion and (row.meets_slow_end if at_slow_end else row.meets)), None)


class RankingGroup(ResultRecord, frozen=True, kw_only=True):
    """The models scored with one metric on one data set, on one device. `metric` is None for unscored models."""

    device: str
    metric: str | None
    dataset: str | None
    rows: tuple[Ranked, ...]  # most accurate first, including those that miss the limits
    verdict: Verdict | None  # None for the unscored group, unless no model has a score

    @property
    def best_row(self) -> Ranked | None:
        return find_best_row(self.rows, at_slow_end=False)

    @property
    def best_row_at_slow_end(self) -> Ranked | None:
        return find_best_row(self.rows, at_slow_end=True)


class Choice(ResultRecord, frozen=True, kw_only=True):
    """The most accurate model that meets the limits at the slow end, on one device in one mode."""

    model: str
    path: str
    device: str
    mode: str
    runtime: str
    precision: str
    people: int
    accuracy: DeployedAccuracy
    fps: float
    low_fps: float
    high_fps: float
    licence: str | None
    price_usd: float | None
    budget_w: float | None
    mode_command: str | None = None  # switches the device to `mode`
    check_command: str | None = None  # reproduces the rate; None without a limit, or for an in-memory model or device


class Recommendation(Choice, frozen=True, kw_only=True):
    """The best choice across devices, and the alternatives that come within one point of its accuracy."""

    cheapest: Choice | None  # None if none of them has a price
    lowest_power: Choice | None  # None if none of them has a power budget


class Ranking(Results[Ranked]):
    """One record for each model and device that passes the filters, from the first of `groups` that holds it."""

    def __init__(
        self, rows: Iterable[Ranked], groups: Iterable[RankingGroup], notes: Iterable[str], limits: ConstraintSet
    ) -> None:
        super().__init__(rows)
        self.groups, self.notes, self.constraints = list(groups), list(notes), limits
        self.recommendation: Recommendation | None = None
        self.choices: list[Choice] = []  # one for each device and mode that has one, the best first
        self.is_search = False  # no device was named
        self.named_paths: frozenset[str] = frozenset()  # of the models that were named other than as the catalogue

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts by device, with that of each device's primary group first."""
        return [group.verdict for group in self.groups if group.verdict]

    @property
    def main_groups(self) -> list[RankingGroup]:
        """The first group of each device: that of the leading benchmark, if any model has a score."""
        return [next(groups) for _, groups in groupby(self.groups, key=lambda group: group.device)]

    @property
    def boards(self) -> list[Choice]:
        """The best choice of each device that has one, the best first."""
        choice_by_device: dict[str, Choice] = {}
        for choice in self.choices:
            choice_by_device.setdefault(choice.device, choice)
        return list(choice_by_device.values())
