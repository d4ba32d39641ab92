"""Text that describes a check, shared by the terminal, JUnit and GitHub output."""

import shlex

from roofline.budget.records import Checked, Checks, Growth
from roofline.formatting import format_si
from roofline.selection.constraints import Metric


def format_subject(result: Checked) -> str:
    return f"{result.model} on {result.device}" + (f" ({result.budget})" if result.budget else "")


def list_failures(result: Checked) -> list[str]:
    return [outcome.message for outcome in result.outcomes if not outcome.passed]


def list_advice(result: Checked, checks: Checks) -> list[str]:
    failed_checks = {outcome.check for outcome in result.outcomes if not outcome.passed}
    advice = []
    if result.would_fit:
        advice.append(f"Fast enough with any one of: {'; '.join(result.would_fit)}.")
    elif failed_checks & {Metric.min_fps, Metric.max_latency_ms}:
        advice.append("Try `roofline sweep` for other settings, or `roofline rank` for other models.")
    if failed_checks and (path := checks.outdated_baseline):
        advice.append(f"To accept the change, run this check with --save-baseline {shlex.quote(path)}")
    return advice


def format_growth_cells(layer: Growth) -> list[str]:
    """Return the layer's name and operator, and its increase in MACs, weights and milliseconds."""
    counts = ["+" * (count > 0) + format_si(count) for count in (layer.macs, layer.weights)]
    return [
        layer.name,
        layer.op + " (new)" * layer.new + " (removed)" * layer.removed,
        *counts,
        f"{layer.expected_ms:+.3f}",
    ]


def explain_failure(result: Checked, checks: Checks) -> list[str]:
    """Return one line per failed limit, change from the baseline and piece of advice."""
    changes = ["Changed: {} {}: {} MACs, {} weights, {} ms".format(*format_growth_cells(row)) for row in result.changes]
    return [*list_failures(result), *changes, *list_advice(result, checks)]
