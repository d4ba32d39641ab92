"""COCO's AP and AR, with matching and accumulation by pycocotools on precomputed OKS values."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from roofline.evaluation.annotations import Array, Dataset, Poses
from roofline.evaluation.metrics.matching import MIN_MATCH_OKS, Pairs

# In square pixels. COCO labels no joints on small people, but they dominate drone imagery.
AREA_RANGES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
_OKS_THRESHOLDS = Params("keypoints").iouThrs


class Matches(NamedTuple):
    """The outcome of each counted prediction, for one area range."""

    is_matched: Array  # (thresholds, predictions)
    is_ignored: Array  # (thresholds, predictions)
    scores: Array
    image_indices: Array
    is_target: Array  # per annotation: scored, and within the area range


class Curve(NamedTuple):
    """AP and AR per OKS threshold, from 0.5 to 0.95."""

    ap: Array
    ar: Array


def match_by_area(poses: Poses, dataset: Dataset, pairs: Pairs, max_people: int) -> dict[str, Matches]:
    """Match the `max_people` highest-scoring poses of each image, for each of `AREA_RANGES`."""
    image_indices = poses.image_indices
    counted = np.arange(len(image_indices)) - np.searchsorted(image_indices, image_indices) < max_people
    target_masks = np.array([dataset.is_scored & _is_in_range(dataset.areas, name) for name in AREA_RANGES])
    pairs = pairs.select_rows(counted[pairs.pose] & (pairs.oks >= MIN_MATCH_OKS))
    candidates, assignments = _assign_poses(pairs, dataset, target_masks)
    extents = np.ptp(poses.keypoints[..., :2], axis=1)
    areas = np.where(np.isnan(poses.boxes[:, 2:]), extents, poses.boxes[:, 2:]).prod(axis=1)
    matches = {}
    for name, is_target, assignment in zip(AREA_RANGES, target_masks, assignments, strict=True):
        is_matched = np.zeros((len(_OKS_THRESHOLDS), len(areas)), bool)
        is_matched[:, candidates] = assignment >= 0
        is_ignored = ~is_matched & ~_is_in_range(areas, name)
        is_ignored[:, candidates] |= (assignment >= 0) & ~is_target[assignment]
        matches[name] = Matches(
            is_matched[:, counted], is_ignored[:, counted], poses.scores[counted], image_indices[counted], is_target
        )
    return matches


def compute_curve(matches: Matches) -> Curve | None:
    """Return AP and AR, or None if the area range contains no scored annotation."""
    if not matches.is_target.any():
        return None
    mask = ~matches.is_ignored.all(axis=0)
    evaluator = _run_evaluator(np.empty((0, 0)), (), len(matches.scores))
    # `accumulate` only concatenates the per-image results in `evalImgs`, so all images are passed as one.
    detections = {"dtMatches": matches.is_matched[:, mask], "dtIgnore": matches.is_ignored[:, mask]}
    evaluator.evalImgs = [detections | {"dtScores": matches.scores[mask], "gtIgnore": ~matches.is_target}]
    with redirect_stdout(io.StringIO()):
        evaluator.accumulate()
    return Curve(evaluator.eval["precision"].mean(axis=1).ravel(), evaluator.eval["recall"].ravel())


def _is_in_range(areas: Array, name: str) -> Array:
    return (areas >= AREA_RANGES[name][0]) & (areas <= AREA_RANGES[name][1])


def _assign_poses(pairs: Pairs, dataset: Dataset, target_masks: Array) -> tuple[Array, Array]:
    """Return the poses in `pairs`, and the annotation matched to each, or -1, as (area ranges, thresholds, poses)."""
    candidates, rows = np.unique(pairs.pose, return_inverse=True)
    assignments = np.full((len(target_masks), len(_OKS_THRESHOLDS), len(candidates)), -1, np.int32)
    # If an annotation's poses match no other annotation, the highest score matches it. A crowd matches all of them.
    is_isolated = ~np.isin(pairs.person, pairs.person[np.bincount(rows)[rows] > 1])
    for threshold_index, threshold in enumerate(_OKS_THRESHOLDS):
        eligible = np.flatnonzero(is_isolated & (pairs.oks >= threshold))
        _, first = np.unique(pairs.person[eligible], return_index=True)
        matched = np.union1d(eligible[first], eligible[dataset.is_crowd[pairs.person[eligible]]])
        assignments[:, threshold_index, rows[matched]] = pairs.person[matched]
    pairs, rows = pairs.select_rows(~is_isolated), rows[~is_isolated]
    boundaries = [*np.flatnonzero(np.diff(dataset.image_indices[pairs.person], prepend=-1)).tolist(), len(rows)]
    for start, stop in pairwise(boundaries):
        image_rows, people = np.unique(rows[start:stop]), np.unique(pairs.person[start:stop])
        oks = np.zeros((len(image_rows), len(people)))
        cells = image_rows.searchsorted(rows[start:stop]), people.searchsorted(pairs.person[start:stop])
        oks[cells] = pairs.oks[start:stop]
        is_crowd = dataset.is_crowd[people]
        cache: dict[bytes, Array] = {}
        for range_index, is_ignored in enumerate(~target_masks[:, people]):
            # Ignoring only lowers priority, so ignoring all equals ignoring none. A crowd is always ignored.
            is_ignored &= is_crowd.any() or not is_ignored.all()
            if (key := is_ignored.tobytes()) not in cache:
                cache[key] = _match_image(oks, people, is_ignored, is_crowd)
            assignments[range_index][:, image_rows] = cache[key]
    return candidates, assignments


def _match_image(oks: Array, people: Array, is_ignored: Array, is_crowd: Array) -> Array:
    """Return the element of `people` matched to each row of `oks`, or -1, as (thresholds, rows)."""
    # Ids are 1-based because 0 means unmatched. pycocotools ignores an annotation whose `num_keypoints` is 0.
    annotations = [
        {"id": person + 1, "num_keypoints": int(not ignored), "iscrowd": crowd}
        for person, ignored, crowd in zip(people.tolist(), is_ignored.tolist(), is_crowd.tolist(), strict=True)
    ]
    return np.asarray(_run_evaluator(oks, annotations, len(oks)).evalImgs[0]["dtMatches"] - 1)


def _run_evaluator(oks: Array, annotations: Sequence[dict[str, Any]], max_detections: int) -> Any:
    """Run `COCOeval.evaluate` on one image, given `oks` as (detections by descending score, `annotations`)."""
    detections = [{"id": rank + 1, "score": -rank} for rank in range(len(oks))]
    with redirect_stdout(io.StringIO()):
        evaluator = COCOeval(_build_index(annotations), _build_index(detections), "keypoints")
        evaluator.computeOks = lambda image_id, category_id: oks
        evaluator.params.areaRng, evaluator.params.maxDets = [AREA_RANGES["all"]], [max_detections]
        evaluator.evaluate()
    return evaluator


def _build_index(entries: Sequence[dict[str, Any]]) -> Any:
    index = COCO()
    annotations = [entry | {"image_id": 1, "category_id": 1, "area": 0} for entry in entries]
    index.dataset = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": annotations}
    index.createIndex()
    return index
