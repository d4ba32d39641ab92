"""The score policy that `rank` and `check` share, and the `min_accuracy` limit."""

from collections.abc import Iterable
from copy import replace
from itertools import pairwise

from roofline.arguments import ScoreLimit
from roofline.catalog.card import Accuracy, Origin, normalize_accuracy
from roofline.catalog.measured import get_current_scores
from roofline.catalog.resolver import resolve_model
from roofline.catalog.scores import Benchmark, filter_scores, format_score, get_benchmark
from roofline.errors import InputError
from roofline.graph.inputs import parse_input
from roofline.names import normalize_name
from roofline.options import CheckOptions, LimitOptions, Paradigm, RunOptions
from roofline.projection.network import AnalyzedModel
from roofline.projection.pipeline import DEFAULT_DETECTOR, load_detector
from roofline.projection.records import Projection
from roofline.selection.constraints import Outcome
from roofline.selection.deployed import DeployedAccuracy, Deployment, adjust_score

DEFAULT_METRIC = "AP"


def list_eligible_scores(scores: Iterable[Accuracy], options: LimitOptions) -> list[Accuracy]:
    """Return the `scores` that match `options`. A measured one, even if stale, hides its metric's published ones."""
    matches = filter_scores(scores, options.metric, options.dataset)
    measured = {normalize_name(score.metric) for score in matches if score.origin == Origin.measured}
    return [
        score for score in matches if score.origin == Origin.measured or normalize_name(score.metric) not in measured
    ]


def get_valid_scores(
    network: AnalyzedModel, options: RunOptions, scores: Iterable[Accuracy]
) -> tuple[tuple[Accuracy, ...], tuple[str, ...]]:
    """Return those of the card's `scores` that hold for this file and input size, and messages about the others."""
    model = replace(network.model, card=replace(network.model.card, accuracy=tuple(scores)))
    current, rejections = get_current_scores(model)
    native_inputs = _find_other_native_inputs(network) if current and options.inputs else None
    valid, messages = [], list(rejections)
    for score in current:
        if is_size_matching(score, network.inputs) if score.input_size else native_inputs is None:
            valid.append(score)
        else:
            reason = f"it is for an input of {score.input_size or native_inputs}, not {', '.join(network.inputs)}"
            messages.append(f"{model.name}: its accuracy on {score.dataset} is not used, because {reason}.")
    return tuple(valid), tuple(dict.fromkeys(messages))


def is_size_matching(score: Accuracy, inputs: Iterable[str]) -> bool:
    """Return whether one of `inputs` has the `input_size` of `score`, or that is not stated."""
    if not score.input_size:
        return True
    height, width = map(int, score.input_size.split("x"))
    return any((height, width) in pairwise(parse_input(text)[1]) for text in inputs)


def get_detector_ap(options: RunOptions) -> float | None:
    """Return the person AP on the card of the detector, or None if there is none or it runs at another size."""
    name = options.detector or DEFAULT_DETECTOR
    if name.lower() == "none" or (person_ap := resolve_model(name).card.person_ap) is None:
        return None
    if not options.detector_input:
        return person_ap
    resized, native = load_detector(options), load_detector(replace(options, detector_input=None))
    return person_ap if resized and native and resized.inputs == native.inputs else None


def describe_deployment(network: AnalyzedModel, projection: Projection, detector_ap: float | None) -> Deployment:
    return Deployment(
        paradigm=projection.paradigm,
        precision=projection.precision,
        detector=projection.frame.detector if projection.frame else None,
        detector_ap=detector_ap,
        skips_detections=projection.frame is not None and projection.frame.detector_interval > 1,
        is_quantised_graph=network.workload.quantised,
        has_int8_evidence=_has_int8_evidence(network, projection.paradigm),
    )


def select_score(scores: Iterable[Accuracy], benchmark: Benchmark, deployment: Deployment) -> DeployedAccuracy | None:
    """Return the score on `benchmark`: a measured one if any, and then the one that is adjusted with least error."""
    adjusted = (adjust_score(score, deployment) for score in scores if get_benchmark(score) == benchmark)
    return min(
        adjusted,
        key=lambda score: (score.origin != Origin.measured, round(score.deployed.high - score.deployed.low, 3)),
        default=None,
    )


def format_deployed(score: DeployedAccuracy) -> str:
    """Return text such as `AP 68.0 (66.9 to 69.1)`. An unadjusted score has no interval."""
    interval = f" ({format_score_interval(score)})" if score.deployed.adjustments else ""
    return f"{score.metric} {format_score(score, score.deployed.value)}{interval}"


def format_score_interval(score: DeployedAccuracy) -> str:
    return f"{format_score(score, score.deployed.low)} to {format_score(score, score.deployed.high)}"


def format_adjustments(score: DeployedAccuracy) -> str:
    """Return text such as `71.6 as published, adjusted for no flip test and INT8`."""
    return f"{format_score(score)} as {score.origin}, adjusted for {_format_causes(score)}"


def format_provenance(score: DeployedAccuracy) -> str:
    """Return the origin, protocol and adjustments of `score`, which many scores share."""
    adjusted = f". Adjusted for {_format_causes(score)}" if score.deployed.adjustments else ""
    return f"{score.origin}: {score.protocol}{adjusted}"


def _format_causes(score: DeployedAccuracy) -> str:
    *leading, last = [adjustment.description for adjustment in score.deployed.adjustments]
    return f"{', '.join(leading)} and {last}" if leading else last


def evaluate_min_accuracy(
    network: AnalyzedModel, projection: Projection, options: CheckOptions, limit: ScoreLimit
) -> Outcome:
    """Compare `limit` with the worse end of the deployed score."""
    model, metric = network.model, options.metric or DEFAULT_METRIC
    entries = list_eligible_scores(model.card.accuracy, LimitOptions(metric=metric, dataset=options.dataset))
    if not entries:
        available = "; ".join(dict.fromkeys(f"{entry.metric} on {entry.dataset}" for entry in model.card.accuracy))
        remedy = f"Its card has {available}: set `metric` and `dataset`" if available else "Write one in its card"
        requested = f"{metric} on {options.dataset}" if options.dataset else metric
        return _fail_as_unknown(f"It has no {requested}. {remedy}, or measure it with `roofline evaluate --save`.")
    if len(set(map(get_benchmark, entries))) > 1:
        datasets = " and ".join(dict.fromkeys(entry.dataset for entry in entries))
        raise InputError(f"{model.card_path}: has {metric} on {datasets}. Set `dataset` to one of them.")
    scores, rejections = get_valid_scores(network, options, entries)
    deployment = describe_deployment(network, projection, get_detector_ap(options))
    if (score := select_score(scores, get_benchmark(entries[0]), deployment)) is None:
        return _fail_as_unknown(rejections[0])
    threshold = normalize_accuracy(replace(entries[0], value=limit.value), percent=limit.is_percent).value
    value = score.worst_value
    passed = value <= threshold if score.lower_is_better else value >= threshold
    is_adjusted = bool(score.deployed.adjustments)
    message = (
        f"{score.metric} {format_score(score, value)} on {score.dataset} "
        f"({'at the worse end, as deployed' if is_adjusted else score.origin}) "
        f"is {format_score(score, abs(value - threshold))} "
        f"{'better' if passed else 'worse'} than the limit of {format_score(score, threshold)}."
    )
    if is_adjusted:
        message += f" Expected: {format_score(score, score.deployed.value)}, from {format_adjustments(score)}."
        message += "" if passed else " A score in this set-up would be used unadjusted."
    return Outcome(check="min_accuracy", passed=passed, message=message, value=value, limit=threshold)


def _fail_as_unknown(reason: str) -> Outcome:
    return Outcome(check="min_accuracy", passed=False, message=f"Accuracy is unknown. {reason}")


def _find_other_native_inputs(network: AnalyzedModel) -> str | None:
    """Return the input shapes that the card or graph declares, if they differ from those of `network`."""
    try:
        native_inputs = AnalyzedModel(network.model).inputs
    except InputError:  # the graph declares no input size, or contradicts the card's
        native_inputs = network.model.card.inputs or network.inputs
    is_same = _get_unbatched_shapes(native_inputs) == _get_unbatched_shapes(network.inputs)
    return None if is_same else ", ".join(native_inputs)


def _get_unbatched_shapes(inputs: Iterable[str]) -> list[tuple[int, ...]]:
    """Drop the batch axis, which does not affect a score."""
    return [shape[1:] for _, shape in map(parse_input, inputs)]


def _has_int8_evidence(network: AnalyzedModel, paradigm: str | None) -> bool:
    """Return whether the outputs are heatmaps or YOLO rows, the only kinds for which INT8 losses are published."""
    preset, outputs = network.model.card.preset, network.workload.graph.outputs
    preset_name = normalize_name(str(preset.get("name", "") if isinstance(preset, dict) else preset or ""))
    if preset_name in ("simcc", "rtmo", "regression"):
        return False
    if paradigm in (Paradigm.top_down, Paradigm.bottom_up):
        return all(len(tensor.shape or ()) == 4 for tensor in outputs)
    return preset_name == "yolo" or len(outputs) == 1
