"""Similarity measures for poses and boxes, and greedy one-to-one matching."""

from collections.abc import Sequence

import numpy as np

from roofline.evaluation.annotations import Array

_NOMINAL_SIGMA = 0.07  # for joints without a published sigma; used for matching, never for a reported OKS


def get_matching_sigmas(sigmas: Sequence[float] | None, joint_count: int) -> Array:
    return np.array(sigmas or [_NOMINAL_SIGMA] * joint_count)


def compute_squared_distances(first: Array, second: Array) -> Array:
    return np.asarray((first[..., 0] - second[..., 0]) ** 2 + (first[..., 1] - second[..., 1]) ** 2)


def compute_joint_similarity(squared_distances: Array, areas: Array, sigmas: Array) -> Array:
    """Return COCO's keypoint similarity for `squared_distances` of shape (people, joints)."""
    return np.asarray(np.exp(-squared_distances / (2 * sigmas) ** 2 / (areas[:, None] + np.spacing(1)) / 2))


def compute_box_iou(first: Array, second: Array) -> Array:
    """Return the intersection over union of boxes given as x, y, width and height."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    sides = np.maximum(high - low, 0)
    intersection = sides[..., 0] * sides[..., 1]
    union = first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - intersection
    return np.asarray(intersection / np.maximum(union, 1e-12))


def match_greedily(rows: Array, columns: Array) -> dict[int, int]:
    """Accept each (row, column) candidate, in order, if both its row and its column are unmatched."""
    column_by_row: dict[int, int] = {}
    matched_columns = set()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if row not in column_by_row and column not in matched_columns:
            column_by_row[row] = column
            matched_columns.add(column)
    return column_by_row
