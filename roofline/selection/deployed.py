"""Adjusting a score to the flip test, person boxes and precision that a projection costs.

`tools/fit_accuracy.py` writes adjustments.json. Changes are in COCO AP, as fractions of 1.
"""

import math
import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from roofline.caching import cache_per_instance
from roofline.catalog.card import Accuracy, BoxSource
from roofline.names import normalize_name
from roofline.options import Paradigm
from roofline.results import ResultRecord

# Judgements, for the cases that have no published measurement.
_EXTRAPOLATION_RATIO = 2.0  # the loss may be from zero to this multiple of the fitted one
_UNMEASURED_INT8_LOW = -0.3  # users report severe losses with SimCC and RTMO heads


class Cause(StrEnum):
    flip_test = "flip_test"
    labelled_boxes = "labelled_boxes"
    detector = "detector"
    int8 = "int8"


class Adjustment(ResultRecord, frozen=True, kw_only=True):
    """The change in a score for one difference of set-up, with its 80% interval."""

    cause: Cause
    change: float
    low: float
    high: float
    description: str


class Deployed(ResultRecord, frozen=True, kw_only=True):
    """A score in the set-up that was costed, with the 80% interval of its adjustments."""

    value: float
    low: float
    high: float
    adjustments: tuple[Adjustment, ...]


class DeployedAccuracy(Accuracy, frozen=True, kw_only=True):
    """A score as it was published or measured, and as it is `deployed`."""

    deployed: Deployed

    @property
    def sort_key(self) -> float:
        """The deployed value, negated for a distance so that higher is better."""
        return -self.deployed.value if self.lower_is_better else self.deployed.value

    @property
    def worst_value(self) -> float:
        return self.deployed.high if self.lower_is_better else self.deployed.low


class Deployment(NamedTuple):
    """The properties of a costed pipeline that affect its score. It never includes flip test."""

    paradigm: str | None
    precision: str
    detector: str | None = None
    detector_ap: float | None = None  # None if unknown
    skips_detections: bool = False  # the detector does not run on every frame
    is_quantised_graph: bool = False
    has_int8_evidence: bool = True  # INT8 losses are published for networks with this kind of output


class _Fit(msgspec.Struct, frozen=True):
    change: float
    half_width: float


class _Parameters(msgspec.Struct, frozen=True):
    factors: dict[str, _Fit]
    detectors: list[tuple[float, _Fit]]  # by ascending person AP, relative to the reference detector
    reference_detector_ap: float
    mean_ap: float
    worst_int8_change: float


@cache
def _load_parameters() -> _Parameters:
    return msgspec.json.decode(Path(__file__).with_name("adjustments.json").read_bytes(), type=_Parameters)


@cache_per_instance
def adjust_score(score: Accuracy, deployment: Deployment) -> DeployedAccuracy:
    """Return `score` with its value in `deployment`. The adjustments add, and their errors add in quadrature."""
    adjustments = [
        *_adjust_flip_test(score, deployment),
        *_adjust_boxes(score, deployment),
        *_adjust_precision(score, deployment),
    ]
    if normalize_name(score.metric) not in ("ap", "map") or "coco" not in normalize_name(score.dataset):
        adjustments = list(map(_widen_adjustment, adjustments))
    # A distance grows by the same ratio as the shortfall of AP from 1.
    scale = -score.value / (1 - _load_parameters().mean_ap) if score.lower_is_better else 1.0
    adjustments = [_scale_adjustment(adjustment, scale) for adjustment in adjustments]
    value = score.value + sum(adjustment.change for adjustment in adjustments)
    low = value - math.hypot(*(adjustment.change - adjustment.low for adjustment in adjustments))
    high = value + math.hypot(*(adjustment.high - adjustment.change for adjustment in adjustments))
    if adjustments:
        maximum = math.inf if score.lower_is_better else 1.0
        value, low, high = (round(min(max(number, 0.0), maximum), 3) for number in (value, low, high))
    deployed = Deployed(value=value, low=low, high=high, adjustments=tuple(adjustments))
    return DeployedAccuracy(**msgspec.structs.asdict(score), deployed=deployed)


def _adjust_flip_test(score: Accuracy, deployment: Deployment) -> Iterator[Adjustment]:
    """Where it is not stated, assume the convention: top-down and bottom-up scores use flip test."""
    fit = _load_parameters().factors["flip"]
    if score.flip_test:
        adjustment = _create_adjustment(Cause.flip_test, fit, "no flip test")
        yield adjustment if deployment.paradigm == Paradigm.top_down else _widen_adjustment(adjustment)
    elif score.flip_test is None and deployment.paradigm in (Paradigm.top_down, Paradigm.bottom_up):
        yield _widen_adjustment(_create_adjustment(Cause.flip_test, fit, "no flip test (`flip_test` is not stated)"))


def _adjust_boxes(score: Accuracy, deployment: Deployment) -> Iterator[Adjustment]:
    """Adjust labelled boxes to the reference detector's, and a detector's to those of the costed detector."""
    parameters, detector = _load_parameters(), deployment.detector
    fit = parameters.factors["gt_boxes"]
    is_labelled = score.boxes == BoxSource.labelled
    if is_labelled and deployment.paradigm in (Paradigm.top_down, None):
        yield _create_adjustment(Cause.labelled_boxes, fit, "detected instead of labelled boxes")
    if deployment.paradigm != Paradigm.top_down:
        return
    is_same_detector = not is_labelled and _is_same_detector(score.detector, detector)
    if score.boxes is None and not is_same_detector:
        description = "boxes that may have been labelled (`boxes` is not stated)"
        yield Adjustment(
            cause=Cause.labelled_boxes, change=0.0, low=fit.change - fit.half_width, high=0.0, description=description
        )
    if detector and not is_same_detector:
        yield _adjust_detector(parameters.reference_detector_ap if is_labelled else score.detector_ap, deployment)
    if deployment.skips_detections:
        low, description = parameters.detectors[0][1].change, "boxes tracked between detections (no evidence)"
        yield Adjustment(cause=Cause.detector, change=0.0, low=low, high=0.0, description=description)


def _adjust_detector(scored_ap: float | None, deployment: Deployment) -> Adjustment:
    """An unknown `scored_ap` is taken as the reference detector's, and an unknown costed AP as the weakest one's."""
    parameters, costed_ap = _load_parameters(), deployment.detector_ap
    weakest_ap, weakest_fit = parameters.detectors[0]
    scored = _interpolate_detector(scored_ap or parameters.reference_detector_ap)
    costed = _interpolate_detector(costed_ap or weakest_ap)
    half_width = 0.0 if scored_ap and scored_ap == costed_ap else math.hypot(costed.half_width, scored.half_width)
    description = f"the boxes of {deployment.detector}"
    if costed_ap is None:
        description += " (its `person_ap` is unknown)"
    elif scored_ap is None:
        description += " (the score's `detector` is another, or not stated)"
    adjustment = _create_adjustment(Cause.detector, _Fit(costed.change - scored.change, half_width), description)
    if costed_ap is None:
        adjustment = msgspec.structs.replace(adjustment, low=adjustment.low + weakest_fit.change)
    return adjustment if scored_ap and costed_ap and costed_ap >= weakest_ap else _widen_adjustment(adjustment)


def _interpolate_detector(person_ap: float) -> _Fit:
    """Interpolate linearly in `person_ap`. Extrapolate below the weakest detector, but not above the strongest."""
    points = _load_parameters().detectors
    person_ap = min(person_ap, points[-1][0])
    (start_ap, start), (end_ap, end) = next(pair for pair in pairwise(points) if person_ap <= pair[1][0])
    weight = (person_ap - start_ap) / (end_ap - start_ap)
    return _Fit(
        start.change + weight * (end.change - start.change),
        start.half_width + weight * (end.half_width - start.half_width),
    )


def _is_same_detector(scored: str | None, costed: str | None) -> bool:
    """Compare names, ignoring the suffix of a model or detections file."""
    names = [re.sub(r"\.(json|onnx|ya?ml)$", "", normalize_name(name)) for name in (scored, costed) if name]
    return len(names) == 2 and names[0] == names[1]


def _adjust_precision(score: Accuracy, deployment: Deployment) -> Iterator[Adjustment]:
    """Adjust for INT8. No published FP16 score is below its FP32 one."""
    is_of_quantised_file = bool(score.sha256) and deployment.is_quantised_graph
    is_int8 = deployment.precision == "int8" or deployment.is_quantised_graph
    if not is_int8 or score.precision == "int8" or is_of_quantised_file:
        return
    parameters = _load_parameters()
    if deployment.has_int8_evidence:
        factor = f"int8_{(deployment.paradigm or Paradigm.one_stage).replace('-', '_')}"
        adjustment = _create_adjustment(Cause.int8, parameters.factors[factor], "INT8")
        yield msgspec.structs.replace(adjustment, high=min(adjustment.high, 0.0))
    else:
        change, description = parameters.worst_int8_change, "INT8 (no evidence for this kind of output)"
        yield Adjustment(cause=Cause.int8, change=change, low=_UNMEASURED_INT8_LOW, high=0.0, description=description)


def _create_adjustment(cause: Cause, fit: _Fit, description: str) -> Adjustment:
    low, high = fit.change - fit.half_width, fit.change + fit.half_width
    return Adjustment(cause=cause, change=fit.change, low=low, high=high, description=description)


def _widen_adjustment(adjustment: Adjustment) -> Adjustment:
    """Widen the interval of an adjustment that is applied outside the conditions in which it was measured."""
    low = min(adjustment.low, _EXTRAPOLATION_RATIO * adjustment.change, 0.0)
    return msgspec.structs.replace(adjustment, low=low, high=max(adjustment.high, 0.0))


def _scale_adjustment(adjustment: Adjustment, scale: float) -> Adjustment:
    low, change, high = (round(scale * value, 4) for value in (adjustment.low, adjustment.change, adjustment.high))
    return msgspec.structs.replace(adjustment, change=change, low=min(low, high), high=max(low, high))
