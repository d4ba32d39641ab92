"""The text of a verdict, shared by the terminal views and the reports. Each detail has the form `Label: text`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace

from roofline.catalog.scores import format_score
from roofline.formatting import format_number, format_si
from roofline.projection.blockers import get_blocker_label, list_blocker_messages
from roofline.projection.messages import format_people, format_setup, get_rate_unit
from roofline.projection.records import Projection
from roofline.selection.accuracy import format_deployed, format_score_interval
from roofline.selection.constraints import ConstraintSet
from roofline.selection.crossover import MAX_CROSSOVER_PEOPLE
from roofline.selection.deployed import Cause, DeployedAccuracy
from roofline.selection.records import Ranked

LEADER_LABELS = ("Speed", "Accuracy", "Adjusted")  # of the details that describe the model in the headline
SCORE_HINT = "Scores: from cards, --accuracy FILE.csv or `roofline evaluate --save`"
_MAX_LISTED_MODELS = 3
_MAX_TEXT_LENGTH = 69  # 80 columns, less the label
_CAUSE_LABELS = {
    Cause.flip_test: "no flip test",
    Cause.labelled_boxes: "detected boxes",
    Cause.detector: "the detector",
    Cause.int8: "INT8",
}


def format_rate(projection: Projection) -> str:
    expected = projection.expected
    fps, low_fps, high_fps = map(format_number, (expected.fps, expected.low_fps, expected.high_fps))
    return f"{fps} {get_rate_unit(projection)} ({low_fps} to {high_fps})"


def format_setups(rows: Iterable[Ranked]) -> str:
    """Describe each distinct runtime, precision and mode. The batch size is that of frames, not of shared crops."""
    rows = list(rows)
    unshared = (replace(row, batch=1) if row.frame and row.frame.crops_share_call else row for row in rows)
    has_shared_call = any(row.frame and row.frame.crops_share_call for row in rows)
    return "; ".join(dict.fromkeys(map(format_setup, unshared))) + "; crops batched" * has_shared_call


def format_candidate(row: Ranked) -> str:
    score = row.accuracy
    accuracy = f", {score.metric} {format_score(score, score.deployed.value)}" if score else ""
    return f"{row.model}{accuracy}, {format_rate(row)}"


def is_overlapping(score: DeployedAccuracy, other: DeployedAccuracy) -> bool:
    """Return whether the adjustments leave the order of the two scores uncertain."""
    is_adjusted = bool(score.deployed.adjustments or other.deployed.adjustments)
    return is_adjusted and score.deployed.low <= other.deployed.high and other.deployed.low <= score.deployed.high


def describe_accuracy(score: DeployedAccuracy) -> Iterator[str]:
    yield f"Accuracy: {format_deployed(score)} on {score.dataset}"
    if score.deployed.adjustments:
        causes = dict.fromkeys(_CAUSE_LABELS[adjustment.cause] for adjustment in score.deployed.adjustments)
        yield f"Adjusted: from {format_score(score)} as {score.origin}, for {_join_words(list(causes))}"


def describe_leader(leader: Ranked, score: DeployedAccuracy, best: Ranked, constraints: ConstraintSet) -> Iterator[str]:
    """Yield the headline and the details. `leader` is the best row at the slow end, or else `best`."""
    limits, device = constraints.format_limits(get_rate_unit(leader)), _format_device(leader)
    if leader.meets_slow_end:
        condition = f" {'at' if constraints.min_fps else 'within'} {limits}" if constraints else ""
        yield f"Most accurate{condition} on {device}: {leader.model}"
        yield f"Speed: {format_rate(leader)}" + ", fast enough at the slow end" * bool(constraints.min_fps)
        yield from describe_accuracy(score)
    else:
        yield f"No scored model reaches {limits} at the slow end on {device}"
    if not best.meets_slow_end:
        yield f"Marginal: {format_candidate(best)}; measure it"
    if not leader.meets_slow_end:
        yield from describe_accuracy(score)


def describe_overlaps(rows: Sequence[Ranked], leader: Ranked, score: DeployedAccuracy) -> Iterator[str]:
    names = [
        f"{row.model} ({format_score_interval(row.accuracy)})" if row.accuracy.deployed.adjustments else row.model
        for row in rows
        if row is not leader and row.meets_slow_end and not row.exclusion
        if row.accuracy and is_overlapping(score, row.accuracy)
    ]
    if names:
        yield f"Similar: {_format_names(names)}"


def describe_one_stage(row: Ranked) -> str:
    status = "" if row.meets_slow_end else "; marginal" if row.meets else "; too slow"
    return f"One-stage: {format_candidate(row)}{status}"


def describe_crossover(top_down: Ranked, one_stage: Ranked, people: int | None) -> str:
    if people is None:
        return f"Crossover: {one_stage.model} is slower than {top_down.model} even at {MAX_CROSSOVER_PEOPLE} people"
    condition = f"from {people} people" if people > 1 else "even with 1 person"
    return f"Crossover: {one_stage.model} is faster than {top_down.model} {condition}"


def describe_excluded(rows: Sequence[Ranked], leader: Ranked | None, constraints: ConstraintSet) -> Iterator[str]:
    """Yield, by reason, the rows that are fast enough and more accurate than `leader`, but cannot be recommended."""
    if leader is None or leader.accuracy is None:
        return
    models_by_reason = defaultdict(list)
    for row in rows:
        is_more_accurate = row.accuracy and row.accuracy.sort_key > leader.accuracy.sort_key
        is_fast_enough = row.expected.fps >= (constraints.min_fps or 0)
        if is_more_accurate and is_fast_enough and (reason := get_blocker_label(row) or row.exclusion):
            models_by_reason[reason].append(row.model)
    for reason, models in models_by_reason.items():
        yield f"Excluded: {_format_names(models, f' ({reason})')}"


def describe_no_match(rows: Sequence[Ranked], constraints: ConstraintSet) -> Iterator[str]:
    subject = "No scored model" if rows[0].accuracy else "No model"
    unblocked = [row for row in rows if not get_blocker_label(row)]
    if not unblocked or any(row.meets for row in rows):
        yield f"{subject} can be recommended on {rows[0].device}"
        for row in ([row for row in rows if row.meets] or rows)[:_MAX_LISTED_MODELS]:
            yield f"Excluded: {row.model}: {row.exclusion if row.meets else list_blocker_messages(row)[0]}"
    elif feasible := [row for row in unblocked if constraints.is_feasible(row)]:
        fastest = max(feasible, key=lambda row: (not row.exclusion, row.expected.fps))
        limits = constraints.format_limits(get_rate_unit(fastest))
        yield f"{subject} reaches {limits} on {_format_device(fastest)}"
        yield f"Fastest: {format_candidate(fastest)}{_format_exclusion(fastest)}"
    else:
        smallest = min(unblocked, key=lambda row: row.expected.memory_bytes)
        total, runtime = format_si(smallest.expected.memory_bytes, "B"), format_si(smallest.memory.runtime_bytes, "B")
        yield f"{subject} fits in {format_si((constraints.max_memory_mb or 0) * 1e6, 'B')} on {smallest.device}"
        yield f"Smallest: {smallest.model}, {total}, of which the runtime takes {runtime}"


def describe_unscored(rows: Sequence[Ranked], fastest: Ranked, constraints: ConstraintSet) -> Iterator[str]:
    yield f"No model has a score, so none is ranked on {_format_device(fastest)}"
    yield f"Fastest: {format_candidate(fastest)}"
    if constraints.min_fps:
        expected_count, slow_end_count = sum(row.meets for row in rows), sum(row.meets_slow_end for row in rows)
        limits = constraints.format_limits(get_rate_unit(fastest))
        yield f"{limits}: {slow_end_count} of {len(rows)} at the slow end, {expected_count} as expected"
    yield SCORE_HINT


def _format_device(row: Ranked) -> str:
    return f"{row.device} with {format_people(row.frame.people)}" if row.frame else row.device


def _format_exclusion(row: Ranked) -> str:
    return f"; {row.exclusion}" if row.exclusion else ""


def _join_words(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def _format_names(names: Sequence[str], suffix: str = "") -> str:
    """List as many of `names` as fit on one line with `suffix`, and at least one."""
    for count in range(min(len(names), _MAX_LISTED_MODELS), 0, -1):
        text = ", ".join(names[:count]) + f" and {len(names) - count} more" * (len(names) > count) + suffix
        if len(text) <= _MAX_TEXT_LENGTH:
            break
    return text
