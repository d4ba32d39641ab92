"""EAD-YOLO's point-based posture rule, with its three criteria made invariant to fall direction and scale."""

from typing import NamedTuple

import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, compute_bounding_box
from roofline.evaluation.joints import Joints

STANDING, FALLING, UNKNOWN = "standing", "falling", "unknown"
TORSO_JOINTS = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")
_ANGLE_POINTS = 0.8
_ASPECT_POINTS = 0.5
_HEIGHT_POINTS = 0.5


class Thresholds(NamedTuple):
    standing_angle: float = 65  # elevation of the hip-to-shoulder vector in degrees: 90 is upright, 0 is horizontal
    falling_angle: float = 30
    standing_aspect: float = 0.7  # width divided by height of the joints' bounding box
    falling_aspect: float = 1.0
    standing_height: float = 0.15  # height of the shoulders above the hips, divided by that box's longer side
    min_joint_score: float = 0.2

    def validate_ranges(self) -> None:
        if not -90 <= self.falling_angle <= self.standing_angle <= 90:
            angles = f"{self.falling_angle} and {self.standing_angle}"
            raise InputError(f"Expected -90 <= --falling-angle <= --standing-angle <= 90 degrees, got {angles}.")
        if not 0 < self.standing_aspect <= self.falling_aspect < np.inf:
            aspects = f"{self.standing_aspect} and {self.falling_aspect}"
            raise InputError(f"Expected 0 < --standing-aspect <= --falling-aspect (width / height), got {aspects}.")
        if not 0 <= (height := self.standing_height) <= 1:
            raise InputError(f"--standing-height is a fraction of body size from 0 to 1, not in pixels; got {height}.")
        if not 0 <= self.min_joint_score < np.inf:
            raise InputError(f"--min-joint-score must be a finite number >= 0, got {self.min_joint_score}.")


def classify_postures(keypoints: Array, joints: Joints, thresholds: Thresholds) -> tuple[Array, dict[str, Array]]:
    """Return each person's posture, and the features by field of `Posture`, which are undefined if it is unknown."""
    scores = keypoints[..., 2]
    # Many tools write an undetected joint at the origin, regardless of its score.
    is_visible = (scores > 0) & (scores >= thresholds.min_joint_score) & keypoints[..., :2].any(axis=2)
    torso = [joints.index(name) for name in TORSO_JOINTS]
    dx, dy = (keypoints[:, torso[2:], :2] - keypoints[:, torso[:2], :2]).mean(axis=1).T
    is_known = is_visible[:, torso].all(axis=1) & (np.hypot(dx, dy) > 0)
    sides = compute_bounding_box(keypoints, is_visible)[:, 2:]
    longer_side = np.where(is_known, sides.max(axis=1), np.nan)
    angle = np.degrees(np.arctan2(dy, np.abs(dx)))
    aspect = sides[:, 0] / np.maximum(sides[:, 1], longer_side / 1000)
    height = dy / longer_side
    is_tall = height > thresholds.standing_height
    standing = _sum_points(angle >= thresholds.standing_angle, aspect < thresholds.standing_aspect, is_tall)
    falling = _sum_points(angle < thresholds.falling_angle, aspect > thresholds.falling_aspect, ~is_tall)
    is_nearer_upright = angle >= (thresholds.standing_angle + thresholds.falling_angle) / 2
    is_standing = np.where(standing == falling, is_nearer_upright, standing > falling)
    points = {"standing_points": standing, "falling_points": falling}
    features = points | {"angle_deg": angle, "aspect": aspect, "height": height}
    return np.where(is_known, np.where(is_standing, STANDING, FALLING), UNKNOWN), features


def _sum_points(meets_angle: Array, meets_aspect: Array, meets_height: Array) -> Array:
    return np.asarray(_ANGLE_POINTS * meets_angle + _ASPECT_POINTS * meets_aspect + _HEIGHT_POINTS * meets_height)
