from collections.abc import Sequence

from roofline.evaluation.metrics.joints import PCK_BOX_FRACTION, PCKH_HEAD_FRACTION, PDJ_TORSO_FRACTION
from roofline.evaluation.records import METRIC_NAMES, Evaluation, JointScores, SizeScores
from roofline.formatting import format_fraction
from roofline.render.document import Block, Paragraph, Style, Table, create_warnings


def build_evaluation_view(result: Evaluation) -> list[Block]:
    keys = [key for key in METRIC_NAMES if key != "pckh" or result.metrics.pckh is not None]
    return [
        Paragraph(_format_headline(result), Style.headline),
        f"Measured on {result.dataset}: {result.people:,} people, {result.predictions:,} predictions.",
        f"Protocol: {result.protocol}.",
        *create_warnings(result.notes),
        *([f"Saved to {result.saved_to}."] if result.saved_to else []),
        "",
        _build_metric_table(result, keys),
        "",
        _build_breakdown("Size", "people", result.per_size, keys),
        "",
        _build_breakdown("Joint", "labelled", result.per_joint, [key for key in keys if key not in ("ap", "ar")]),
    ]


def _format_headline(result: Evaluation) -> str:
    if not result.predictions:
        return f"{result.model} found nobody"
    key = "pck" if result.metrics.ap is None else "ap"
    interval = f" (95% interval {_format_interval(result, key)})" if key in result.intervals else ""
    scope = f" on the first {result.images:,} of {result.total_images:,} images" * (result.images < result.total_images)
    return f"{result.model}: {METRIC_NAMES[key]} {_format_score(getattr(result.metrics, key))}{scope}{interval}"


def _format_score(value: float | None) -> str:
    """Format the fraction `value` out of 100, as `rank` and `check` do."""
    return format_fraction(None) if value is None else f"{100 * value:.1f}"


def _format_interval(result: Evaluation, key: str) -> str:
    interval = result.intervals.get(key)
    return f"{_format_score(interval.low)} to {_format_score(interval.high)}" if interval else ""


def _build_metric_table(result: Evaluation, keys: list[str]) -> Table:
    metrics, counts = result.metrics, result.detection
    true_positives, true_negatives = counts.true_positives, counts.true_negatives
    detection_count = true_positives + counts.false_positives
    negatives = "no empty image was tried" if true_negatives is None else f"{true_negatives:,} empty images left empty"
    descriptions = {
        "ap": f"AP50 {_format_score(metrics.ap50)}, AP75 {_format_score(metrics.ap75)}",
        "ar": f"AR50 {_format_score(metrics.ar50)}, AR75 {_format_score(metrics.ar75)}",
        "oks": "mean over people; a miss is 0",
        "pdj": f"joints within {PDJ_TORSO_FRACTION} of the torso",
        "pck": f"joints within {PCK_BOX_FRACTION} of the box",
        "pckh": f"joints within {PCKH_HEAD_FRACTION} of the head",
        "precision": f"{true_positives:,} of {detection_count:,} scoring {counts.min_score:g} or more",
        "sensitivity": f"{true_positives:,} of {result.people:,} people",
        "false_positive_rate": negatives,
    }
    labels = {key: METRIC_NAMES[key] for key in keys}
    labels |= {key: f"{key.capitalize()}, IoU {counts.iou:g}" for key in ("precision", "sensitivity")}
    labels["false_positive_rate"] = "False-positive rate"
    rows = [
        [label, _format_score(getattr(metrics, key)), _format_interval(result, key), descriptions[key]]
        for key, label in labels.items()
    ]
    return Table(("Metric", ">Of 100", ">95% interval", "Meaning"), rows)


def _build_breakdown(title: str, count_key: str, groups: Sequence[SizeScores | JointScores], keys: list[str]) -> Table:
    rows = [
        [group.name, f"{count:,}", *(_format_score(getattr(group, key)) for key in keys)]
        for group in groups
        if (count := getattr(group, count_key))
    ]
    return Table((title, f">{count_key.capitalize()}", *(f">{METRIC_NAMES[key]}" for key in keys)), rows)
