"""YOLO-pose decoder, for raw anchors that require NMS and for the rows of an NMS-free or NMS-included export."""

import numpy as np

from roofline.evaluation.annotations import Array
from roofline.evaluation.decoders.base import DecodedPoses, DecoderConfig, OutputMismatchError, Outputs
from roofline.evaluation.joints import STANDARD_JOINTS_BY_COUNT
from roofline.evaluation.similarity import compute_box_iou

_MAX_POST_NMS_ROWS = 1000  # exports keep 300 rows, and the smallest anchor grids with objectness exceed this limit
_STRIDES = (8, 16, 32)
_MIN_ANCHOR_COUNT = 21  # for the smallest input, 32 x 32
_EXPECTED_OUTPUTS = "one output, 1 x (5 + 3 x joints) x anchors, or 1 x people x (6 + 3 x joints)"


def decode_yolo(outputs: Outputs, config: DecoderConfig) -> DecodedPoses:
    rows, is_channels_last = _get_candidate_rows(outputs, config)
    joint_count, value_count = _infer_joint_layout(rows.shape[1], is_channels_last, config)
    joint_offset = rows.shape[1] - value_count * joint_count
    # Six columns are corners, score and class index after NMS, or YOLOv5's centre, size, objectness and class score.
    has_six_columns = is_channels_last and joint_offset == 6
    is_post_nms = has_six_columns and len(rows) <= _MAX_POST_NMS_ROWS and bool((rows[:, 5] % 1 == 0).all())
    if is_post_nms:
        scores = rows[:, 4]
    elif len(rows) < _MIN_ANCHOR_COUNT:
        raise OutputMismatchError(_EXPECTED_OUTPUTS)
    else:
        scores = rows[:, 4] * rows[:, 5] if has_six_columns else rows[:, 4:joint_offset].max(axis=1)
    indices = np.flatnonzero(scores > config.preset.score_threshold)
    indices = indices[np.argsort(-scores[indices], kind="stable")]
    indices = indices[: config.max_people] if is_post_nms else indices[_apply_nms(rows[indices, :4], config)]
    keypoints = np.ones((len(indices), joint_count, 3))  # a joint without a score has score 1
    keypoints[..., :value_count] = rows[indices, joint_offset:].reshape(-1, joint_count, value_count)
    keypoints[..., :2] *= config.coordinate_scale
    return DecodedPoses(keypoints, scores[indices])


def _list_joint_layouts(config: DecoderConfig) -> list[tuple[int, int]]:
    """Return the expected (joint count, values per joint) pairs, which Ultralytics calls `kpt_shape`."""
    counts = [config.joint_count, *(() if config.preset.keypoints else STANDARD_JOINTS_BY_COUNT)]
    return [(count, value_count) for value_count in (3, 2) for count in counts]


def _infer_joint_layout(column_count: int, is_channels_last: bool, config: DecoderConfig) -> tuple[int, int]:
    layouts = _list_joint_layouts(config)
    for joint_offset in (6, 5) if is_channels_last else (5, 6):
        for joint_count, value_count in layouts:
            if joint_offset + joint_count * value_count == column_count:
                return joint_count, value_count
    # The columns between the box and the joints are class scores, so a multi-class model must declare `keypoints`.
    if config.preset.keypoints and 5 + 3 * config.joint_count <= column_count:
        return config.joint_count, 3
    return (column_count - 5) // 3, 3


def _get_candidate_rows(outputs: Outputs, config: DecoderConfig) -> tuple[Array, bool]:
    """Return one row per candidate, and whether the output was channels-last."""
    matrices = [values for values in outputs.values() if values.ndim == 2]
    # The only row of an output without a batch axis is indistinguishable from a batch of 1.
    matrices = matrices or [values[None] for values in outputs.values() if values.ndim == 1 and len(values) >= 8]
    if len(matrices) != 1:
        raise OutputMismatchError(_EXPECTED_OUTPUTS)
    channel_counts = {count * size + extra for count, size in _list_joint_layouts(config) for extra in (5, 6)}
    first, last = matrices[0].shape
    anchor_count = sum(-(-config.input_size[0] // stride) * -(-config.input_size[1] // stride) for stride in _STRIDES)
    if last == anchor_count and first in channel_counts:
        is_channels_last = False
    else:
        is_channels_last = last in channel_counts or (first not in channel_counts and last < first)
    rows = matrices[0] if is_channels_last else matrices[0].T
    if rows.shape[1] < 8:
        raise OutputMismatchError(_EXPECTED_OUTPUTS)
    return rows, is_channels_last


def _apply_nms(centred_boxes: Array, config: DecoderConfig) -> list[int]:
    """Run greedy NMS on `centred_boxes`, sorted by descending score, until `max_people` boxes are selected."""
    boxes = centred_boxes * np.tile(config.coordinate_scale, 2)
    boxes[:, :2] -= boxes[:, 2:] / 2
    pending = np.arange(len(boxes))
    selected: list[int] = []
    while pending.size and len(selected) < config.max_people:
        best, pending = pending[0], pending[1:]
        selected.append(int(best))
        pending = pending[compute_box_iou(boxes[best], boxes[pending]) <= config.preset.nms_threshold]
    return selected
