"""Inference of the order of unnamed predicted joints, from their agreement with the annotations."""

from collections.abc import Sequence

import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Poses
from roofline.evaluation.joints import KEYPOINT_SETS, Joints, intersect_joints
from roofline.evaluation.metrics.matching import find_candidate_pairs

_MIN_INFORMATIVE_OKS = 0.05  # below this, no order fits and the comparison is noise
_MAX_RUNNER_UP_RATIO = 0.98


def compute_best_oks(poses: Poses, joints: Joints, dataset: Dataset) -> Array:
    """Return the highest OKS of any of `poses`, whose joints are `joints`, for each scored annotation."""
    dataset = dataset.select_joints(intersect_joints(joints, dataset.joints, dataset.path))
    pairs = find_candidate_pairs(poses.select_joints(joints, dataset.joints), dataset)
    best_oks = np.zeros(len(dataset.is_scored))
    np.maximum.at(best_oks, pairs.person, pairs.oks)
    return np.asarray(best_oks[dataset.is_scored])


def select_joint_order(
    orders: Sequence[Joints], poses: Poses, dataset: Dataset, option: str = "--set keypoints="
) -> tuple[Joints, list[str]]:
    """Return the element of `orders` with which `poses` match `dataset`, and a note if there was a choice."""
    if len(orders) == 1 or not len(poses.scores):
        return orders[0], []
    scored_count = max(int(dataset.is_scored[np.isin(dataset.image_indices, poses.image_indices)].sum()), 1)
    oks = {joints: float(compute_best_oks(poses, joints, dataset).sum()) / scored_count for joints in orders}
    best, runner_up, *_ = sorted(orders, key=lambda joints: -oks[joints])
    if oks[best] < _MIN_INFORMATIVE_OKS:
        return orders[0], []
    names = {dataset.joints: "the labels' order"} | {joints: f"{name} order" for name, joints in KEYPOINT_SETS.items()}
    if oks[runner_up] > _MAX_RUNNER_UP_RATIO * oks[best]:
        raise InputError(
            f"{dataset.path}: the predicted joints match equally well in {names[best]} and {names[runner_up]}. "
            f"Name them with {option}, as a keypoint set or a list in the predicted order."
        )
    return best, [
        f"The predicted joints were read in {names[best]}, which matches the labels better than {names[runner_up]}. "
        f"Override this with {option}."
    ]
