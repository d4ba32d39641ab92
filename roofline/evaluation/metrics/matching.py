"""Candidate pairs of a predicted pose and a nearby annotation, from which every metric is computed."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roofline.evaluation import similarity
from roofline.evaluation.annotations import Array, Dataset, Poses, compute_bounding_box

MIN_MATCH_OKS = 0.5  # COCO's lowest threshold
_MIN_CANDIDATE_OKS = 1e-6  # a pair too distant to reach this OKS is never compared
_PAIRS_PER_BLOCK = 20_000


class Pairs(NamedTuple):
    pose: Array  # pose indices, ascending, so an image's highest scores come first
    person: Array  # annotation indices
    oks: Array
    iou: Array  # of the bounding boxes of the annotation's labelled joints

    def select_rows(self, mask: Array) -> Pairs:
        return Pairs(*(column[mask] for column in self))


def find_candidate_pairs(poses: Poses, dataset: Dataset) -> Pairs:
    sigmas = similarity.get_matching_sigmas(dataset.sigmas, len(dataset.joints))
    max_distances = 2 * sigmas.max() * np.sqrt(-2 * np.log(_MIN_CANDIDATE_OKS) * dataset.areas)
    is_labelled = dataset.keypoints[..., 2] > 0
    joint_boxes = compute_bounding_box(dataset.keypoints, is_labelled)
    regions = np.where(is_labelled.any(axis=1, keepdims=True), joint_boxes, _expand_boxes(dataset.boxes))
    blocks = [Pairs(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0))]
    for pose, person in _find_overlaps(poses, dataset.image_indices, *_get_corners(regions, max_distances[:, None])):
        blocks.append(Pairs(pose, person, *_compute_oks_and_iou(poses.keypoints[pose], dataset, person, sigmas)))
    return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def match_predictions(pairs: Pairs, dataset: Dataset) -> Array:
    """Return the index of the pose matched to each annotation, or -1.

    Poses are matched in order of score, as in COCO, so that extra predictions cannot raise a metric. Each remaining
    annotation is then matched to the nearest remaining pose, so that an inaccurate pose does not count as missing.
    """
    pairs = pairs.select_rows(dataset.is_scored[pairs.person] & (pairs.oks > _MIN_CANDIDATE_OKS))
    order = np.lexsort((-pairs.oks, np.where(pairs.oks >= MIN_MATCH_OKS, pairs.pose, np.inf)))
    pose_by_person = similarity.match_greedily(pairs.person[order], pairs.pose[order])
    pose_indices = np.full(len(dataset.image_indices), -1)
    pose_indices[list(pose_by_person)] = list(pose_by_person.values())
    return pose_indices


def find_ignored_poses(pairs: Pairs, dataset: Dataset, pose_count: int) -> Array:
    """Return a mask of the poses that match only crowds or annotations without joints."""
    matches = pairs.select_rows(pairs.oks >= MIN_MATCH_OKS)
    is_scored = dataset.is_scored[matches.person]
    is_ignored = np.zeros(pose_count, bool)
    is_ignored[matches.pose[~is_scored]] = True
    is_ignored[matches.pose[is_scored]] = False
    return is_ignored


def _expand_boxes(boxes: Array) -> Array:
    """Expand each box by its size on every side, which is COCO's region for an annotation without joints."""
    return np.column_stack([boxes[:, :2] - boxes[:, 2:], 3 * boxes[:, 2:]])


def _get_corners(boxes: Array, margin: Array | float = 0) -> tuple[Array, Array]:
    return boxes[:, :2] - margin, boxes[:, :2] + boxes[:, 2:] + margin


def _find_overlaps(poses: Poses, image_indices: Array, low: Array, high: Array) -> Iterator[tuple[Array, Array]]:
    """Yield blocks of (pose, annotation) indices that overlap in an image. A sweep along x prunes most pairs."""
    pose_low, pose_high = poses.keypoints[..., :2].min(axis=1), poses.keypoints[..., :2].max(axis=1)
    # Complex numbers sort by real part first, so these keys sort by image and then by x.
    start_keys = image_indices + 1j * low[:, 0]
    order = np.argsort(start_keys)
    max_end_keys = np.maximum.accumulate((image_indices + 1j * high[:, 0])[order])
    first = np.searchsorted(max_end_keys, poses.image_indices + 1j * pose_low[:, 0])
    last = np.searchsorted(start_keys[order], poses.image_indices + 1j * pose_high[:, 0], "right")
    counts = np.maximum(last - first, 0)
    offsets = np.cumsum(counts) - counts
    boundaries = [*np.flatnonzero(np.diff(offsets // _PAIRS_PER_BLOCK, prepend=-1)).tolist(), len(counts)]
    for start, stop in pairwise(boundaries):
        pose = np.repeat(np.arange(start, stop), counts[start:stop])
        person = order[first[pose] + np.arange(len(pose)) - (offsets[pose] - offsets[start])]
        overlaps = ((pose_low[pose] <= high[person]) & (pose_high[pose] >= low[person])).all(axis=1)
        yield pose[overlaps], person[overlaps]


def _compute_oks_and_iou(predicted: Array, dataset: Dataset, person: Array, sigmas: Array) -> tuple[Array, Array]:
    """Return OKS as pycocotools defines it, and the IoU of the joints' bounding boxes."""
    expected = dataset.keypoints[person]
    mask = expected[..., 2] > 0
    is_unlabelled = ~mask.any(axis=1)
    low, high = _get_corners(_expand_boxes(dataset.boxes[person[is_unlabelled]]))
    expected[is_unlabelled, :, :2] = np.clip(predicted[is_unlabelled, :, :2], low[:, None], high[:, None])
    mask[is_unlabelled] = True
    squared_distances = similarity.compute_squared_distances(predicted, expected)
    joint_similarity = similarity.compute_joint_similarity(squared_distances, dataset.areas[person], sigmas)
    boxes = compute_bounding_box(predicted, mask), compute_bounding_box(expected, mask)
    for box in boxes:
        box[:, 2:] = np.maximum(box[:, 2:], 1)  # a single joint has zero area, and could otherwise never match
    return (joint_similarity * mask).sum(axis=1) / mask.sum(axis=1), similarity.compute_box_iou(*boxes)
