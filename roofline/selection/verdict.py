"""Selecting the models that the verdict of a ranking group names."""

from collections.abc import Callable, Sequence

from roofline.options import Paradigm
from roofline.selection import verdict_text
from roofline.selection.constraints import ConstraintSet
from roofline.selection.records import Ranked, Verdict, find_best_row

type CrossoverFinder = Callable[[Ranked, Ranked], int | None]  # takes the top-down row, then the one-stage row


def build_verdict(
    rows: Sequence[Ranked], constraints: ConstraintSet, find_crossover: CrossoverFinder | None = None
) -> Verdict:
    """Build the verdict of one group, whose `rows` are sorted by deployed accuracy."""
    score = rows[0].accuracy
    best, best_at_slow_end = find_best_row(rows, at_slow_end=False), find_best_row(rows, at_slow_end=True)
    leader = best_at_slow_end or best
    if best is None or leader is None:
        headline, *details = verdict_text.describe_no_match(rows, constraints)
    elif leader.accuracy is None:
        headline, *details = verdict_text.describe_unscored(rows, best, constraints)
    else:
        headline, *details = verdict_text.describe_leader(leader, leader.accuracy, best, constraints)
        details += verdict_text.describe_overlaps(rows, leader, leader.accuracy)
    one_stage, top_down = (
        _find_paradigm_leader(rows, paradigm, constraints) for paradigm in (Paradigm.one_stage, Paradigm.top_down)
    )
    crossover_people = None
    if one_stage and one_stage is not leader:
        details.append(verdict_text.describe_one_stage(one_stage))
    if one_stage and top_down and find_crossover:
        crossover_people = find_crossover(top_down, one_stage)
        details.append(verdict_text.describe_crossover(top_down, one_stage, crossover_people))
    details += verdict_text.describe_excluded(rows, leader, constraints)
    return Verdict(
        device=rows[0].device,
        metric=score.metric if score else None,
        dataset=score.dataset if score else None,
        best=best.model if best and score else None,
        best_at_slow_end=best_at_slow_end.model if best_at_slow_end and score else None,
        best_one_stage=one_stage.model if one_stage else None,
        crossover_people=crossover_people,
        headline=headline,
        details=tuple(details),
    )


def _find_paradigm_leader(rows: Sequence[Ranked], paradigm: Paradigm, constraints: ConstraintSet) -> Ranked | None:
    """Return the best scored row of `paradigm` at the slow end, or else as expected, or else the fastest."""
    rows = [
        row
        for row in rows
        if row.paradigm == paradigm and row.accuracy and not row.exclusion
        if constraints.is_feasible(row)
    ]
    best = find_best_row(rows, at_slow_end=True) or find_best_row(rows, at_slow_end=False)
    return best or max(rows, key=lambda row: row.expected.fps, default=None)
