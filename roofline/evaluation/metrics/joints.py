"""Mean OKS, PDJ, PCK and PCKh. Every joint of an unmatched annotation counts as incorrect."""

from typing import NamedTuple

import numpy as np

from roofline.evaluation.annotations import Array, Dataset, Poses
from roofline.evaluation.similarity import compute_joint_similarity, compute_squared_distances

PDJ_TORSO_FRACTION = 0.2
PCK_BOX_FRACTION = 0.2
PCKH_HEAD_FRACTION = 0.5
_TORSO_DIAGONALS = (("left_shoulder", "right_hip"), ("right_shoulder", "left_hip"))


class JointMetric(NamedTuple):
    values: Array  # (annotations, joints)
    weights: Array  # 0 for a joint that is not scored

    def average_annotations(self, mask: Array) -> float | None:
        return compute_ratio(float((self.values[mask] * self.weights[mask]).sum()), float(self.weights[mask].sum()))

    def average_joint(self, joint_index: int) -> float | None:
        mask = self.weights[:, joint_index] > 0
        return compute_ratio(float(self.values[mask, joint_index].sum()), int(mask.sum()))


def compute_ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def compute_joint_metrics(poses: Poses, dataset: Dataset, pose_indices: Array) -> dict[str, JointMetric]:
    """Score each annotation against the pose at its entry in `pose_indices`, which is -1 if it is unmatched."""
    matched = pose_indices >= 0
    squared_errors = np.full(dataset.keypoints.shape[:2], np.inf)
    squared_errors[matched] = compute_squared_distances(
        poses.keypoints[pose_indices[matched]], dataset.keypoints[matched]
    )
    is_labelled = (dataset.keypoints[..., 2] > 0) & dataset.is_scored[:, None]

    def apply_thresholds(thresholds: Array) -> JointMetric:
        return JointMetric(squared_errors <= thresholds[:, None] ** 2, is_labelled & (thresholds[:, None] > 0))

    oks = apply_thresholds(np.zeros(len(pose_indices)))  # all weights are 0 without sigmas
    if dataset.sigmas:
        weights = is_labelled / np.maximum(is_labelled.sum(axis=1, keepdims=True), 1)  # sum to 1 per annotation
        oks = JointMetric(compute_joint_similarity(squared_errors, dataset.areas, np.array(dataset.sigmas)), weights)
    return {
        "oks": oks,
        "pdj": apply_thresholds(PDJ_TORSO_FRACTION * _compute_torso_diameters(dataset)),
        "pck": apply_thresholds(PCK_BOX_FRACTION * dataset.boxes[:, 2:].max(axis=1)),
        "pckh": apply_thresholds(PCKH_HEAD_FRACTION * dataset.head_sizes),
    }


def _compute_torso_diameters(dataset: Dataset) -> Array:
    """Return the length of each annotation's first labelled diagonal in `_TORSO_DIAGONALS`, or NaN."""
    diameters = np.full(len(dataset.keypoints), np.nan)
    for names in _TORSO_DIAGONALS:
        if set(names) <= set(dataset.joints):
            shoulder, hip = (dataset.keypoints[:, dataset.joints.index(name)] for name in names)
            mask = np.isnan(diameters) & (shoulder[:, 2] > 0) & (hip[:, 2] > 0)
            diameters[mask] = np.sqrt(compute_squared_distances(shoulder, hip))[mask]
    return diameters
