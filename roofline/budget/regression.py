"""Comparing a model with its baseline, and attributing a regression to layers."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from roofline.budget.records import Growth
from roofline.formatting import format_number, format_percent, format_si
from roofline.hardware.device import Device
from roofline.hardware.target import Target
from roofline.options import CheckOptions
from roofline.projection.layer_diff import compare_rows
from roofline.projection.layer_rows import build_layer_rows
from roofline.projection.network import AnalyzedModel
from roofline.selection.constraints import Outcome

DEFAULT_MAX_PERCENT = 5.0
MAX_LISTED_LAYERS = 5
_TOLERANCE = 1e-9
# This is a failure because a renamed model would otherwise bypass the comparison.
MISSING_FROM_BASELINE = Outcome(
    check="max_regression", passed=False, message="It is not in the baseline: it is new or renamed."
)
_MAX_LISTED_CHANGES = 8
_GROUPINGS = (("layer", 1), ("module", 3), ("module", 2), ("module", 1), ("op", 1))  # with depths, finest first
_MIN_EXPLAINED_FRACTION = 0.7


class Regression(NamedTuple):
    outcome: Outcome
    grown: tuple[Growth, ...] = ()
    changes: tuple[Growth, ...] = ()


def evaluate_regression(
    current: AnalyzedModel, baseline: AnalyzedModel, device: Device, options: CheckOptions
) -> Regression:
    """Compare the networks alone, because a detector or an overhead would dilute the relative increase."""
    max_percent = DEFAULT_MAX_PERCENT if options.max_regression is None else options.max_regression
    versions = [(network, network.resolve_target(device, options)) for network in (baseline, current)]
    latencies_ms = [network.estimate_latency(target).total_s * 1e3 for network, target in versions]
    metrics: dict[str, tuple[str, list[float], Callable[[float], str]]] = {  # by field of `Growth`
        "expected_ms": ("network time", latencies_ms, lambda latency_ms: f"{format_number(latency_ms)} ms"),
        "macs": ("MACs", [baseline.workload.macs, current.workload.macs], format_si),
        "weights": ("weights", [baseline.workload.weights, current.workload.weights], format_si),
    }
    increases = {field: (new - old) / (old or 1) for field, (_, (old, new), _) in metrics.items()}
    exceeded = [field for field, increase in increases.items() if 100 * increase > max_percent + _TOLERANCE]
    changes = [
        f"{label} {'+' * (new > old)}{format_percent(increases[field])} ({format_value(old)} to {format_value(new)})"
        for field, (label, (old, new), format_value) in metrics.items()
        if abs(increases[field]) > _TOLERANCE
    ]
    if baseline.inputs != current.inputs:
        changes.append(f"input {', '.join(baseline.inputs)} to {', '.join(current.inputs)}")
    percent = 100 * max(increases.values())
    if exceeded:
        prefix = f"Grew by more than {max_percent:g}% from"
    elif percent > _TOLERANCE:
        prefix = f"Grew by at most {max_percent:g}% from"
    else:
        prefix = "Improved on" if min(increases.values()) < -_TOLERANCE else "Same cost as"
    message = f"{prefix} the baseline: {', '.join(changes) or 'no change'}."
    outcome = Outcome(check="max_regression", passed=not exceeded, message=message, value=percent, limit=max_percent)
    if not exceeded:
        return Regression(outcome)
    get_increase = attrgetter(exceeded[0])
    # An unchanged layer's time also shifts, with its share of the host's launch time.
    layers = _list_changes(versions, "layer", 1)
    grown = [growth for growth in layers if get_increase(growth) > 0 and (growth.new or growth.macs or growth.weights)]
    grown = grown or [growth for growth in layers if get_increase(growth) > 0]
    grown.sort(key=get_increase, reverse=True)
    return Regression(outcome, tuple(grown[:MAX_LISTED_LAYERS]), _summarize_changes(versions, get_increase))


def _list_changes(versions: list[tuple[AnalyzedModel, Target]], by: str, depth: int) -> list[Growth]:
    old_rows, new_rows = (build_layer_rows(network, target, by, depth) for network, target in versions)
    return [
        Growth(
            name=row.name,
            op=row.op,
            new=row.change == "added",
            removed=row.change == "removed",
            macs=(row.macs or 0) - (row.baseline_macs or 0),
            weights=row.weights - (row.baseline_weights or 0),
            expected_ms=row.change_ms,
        )
        for row in compare_rows(old_rows, new_rows, by)
        if row.change != "same" or abs(row.change_ms) > _TOLERANCE
    ]


def _summarize_changes(
    versions: list[tuple[AnalyzedModel, Target]], get_increase: Callable[[Growth], float]
) -> tuple[Growth, ...]:
    """Return the largest changes, at the finest grouping in which they explain most of the total, and the remainder."""
    for by, depth in _GROUPINGS:
        changes = sorted(_list_changes(versions, by, depth), key=lambda change: -abs(get_increase(change)))
        listed, others = changes[:_MAX_LISTED_CHANGES], changes[_MAX_LISTED_CHANGES:]
        has_modules = by != "module" or len(changes) > 1  # nodes without paths all belong to one module
        if has_modules and sum(map(get_increase, listed)) >= _MIN_EXPLAINED_FRACTION * sum(map(get_increase, changes)):
            break
    if others:
        fields = ("macs", "weights", "expected_ms")
        totals: dict[str, Any] = {field: sum(map(attrgetter(field), others)) for field in fields}
        listed.append(Growth(name=f"{len(others):,} more", op="", new=False, **totals))
    return tuple(listed)
