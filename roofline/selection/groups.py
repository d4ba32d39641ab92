"""The ranking groups of one set-up: rows sorted by deployed score, with their ranks and Pareto front."""

import math
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import asdict, replace

from roofline.catalog.card import Accuracy, Origin
from roofline.catalog.resolver import Model
from roofline.catalog.scores import Benchmark
from roofline.options import Paradigm, Statistic
from roofline.selection.accuracy import select_score
from roofline.selection.candidates import Trial
from roofline.selection.constraints import ConstraintSet
from roofline.selection.deployed import DeployedAccuracy
from roofline.selection.records import Exclusion, Ranked, RankingGroup
from roofline.selection.setups import Setup
from roofline.selection.verdict import build_verdict


class Member(NamedTuple):
    model: Model
    trial: Trial
    scores: tuple[Accuracy, ...]


def build_groups(
    members: list[Member], rows_by_benchmark: list[tuple[Ranked, ...]], setup: Setup, constraints: ConstraintSet
) -> list[RankingGroup]:
    """Return one device's group for each benchmark, followed by the group of unscored models, if any."""
    groups, device = [], setup.device.name
    for rows in rows_by_benchmark:
        verdict = build_verdict(rows, constraints)
        metric, dataset = verdict.metric, verdict.dataset
        groups.append(RankingGroup(device=device, metric=metric, dataset=dataset, rows=rows, verdict=verdict))
    scored = {(row.model, row.path) for rows in rows_by_benchmark for row in rows}
    unscored = [
        _create_row(member, None, setup, constraints)
        for member in members
        if (member.trial.projection.model, member.trial.projection.path) not in scored
    ]
    if unscored:
        rows = tuple(sorted(unscored, key=lambda row: (not constraints.is_feasible(row), -row.expected.fps)))
        pose_rows = [row for row in rows if row.paradigm != Paradigm.detector]
        fallback = build_verdict(pose_rows, constraints) if pose_rows and not rows_by_benchmark else None
        groups.append(RankingGroup(device=device, metric=None, dataset=None, rows=rows, verdict=fallback))
    return groups


def rank_by_score(
    members: list[Member], benchmark: Benchmark, setup: Setup, constraints: ConstraintSet
) -> tuple[Ranked, ...]:
    """Sort by deployed score and then by FPS. A rank needs a feasible projection, and the front a verified one too."""
    scored = [
        (score.sort_key, _create_row(member, score, setup, constraints))
        for member in members
        if (score := select_score(member.scores, benchmark, member.trial.deployment))
    ]
    scored.sort(key=lambda entry: (-entry[0], -entry[1].expected.fps))
    rows, next_rank, max_fps = [], 1, -math.inf
    for _, entries in groupby(scored, key=lambda entry: entry[0]):
        tied = [(row, constraints.is_feasible(row)) for _, row in entries]
        rates = [row.expected.fps for row, is_feasible in tied if is_feasible and row.evidence.verified]
        for row, is_feasible in tied:
            pareto = is_feasible and row.evidence.verified and max_fps < row.expected.fps == rates[0]
            rows.append(replace(row, rank=next_rank if is_feasible else None, pareto=pareto))
        next_rank, max_fps = next_rank + sum(is_feasible for _, is_feasible in tied), max([max_fps, *rates])
    return tuple(rows)


def _create_row(member: Member, score: DeployedAccuracy | None, setup: Setup, constraints: ConstraintSet) -> Ranked:
    card, projection = member.model.card, member.trial.projection
    has_weights = card.weights_published or (score is not None and score.origin == Origin.measured)
    exclusion = None if projection.evidence.verified else Exclusion.unverified
    return Ranked(
        **asdict(projection),
        accuracy=score,
        pareto=False,
        rank=None,
        meets=constraints.is_met(projection, Statistic.expected),
        meets_slow_end=constraints.is_met(projection, Statistic.slow_end),
        exclusion=exclusion if has_weights else Exclusion.no_weights,
        licence=card.licence or None,
        price_usd=setup.price_usd,
        budget_w=setup.mode.budget_w,
    )
