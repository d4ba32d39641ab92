"""Decoder for MMDeploy's export of RTMO, which includes NMS."""

import numpy as np

from roofline.evaluation.decoders.base import DecodedPoses, DecoderConfig, OutputMismatchError, Outputs


def decode_rtmo(outputs: Outputs, config: DecoderConfig) -> DecodedPoses:
    boxes = [values for values in outputs.values() if values.ndim == 2 and values.shape[1] == 5]
    keypoints = [values for values in outputs.values() if values.ndim == 3 and values.shape[2] == 3]
    if len(boxes) != 1 or len(keypoints) != 1 or len(boxes[0]) != len(keypoints[0]):
        raise OutputMismatchError("two outputs, 1 x people x 5 and 1 x people x joints x 3")
    scores = boxes[0][:, 4]
    indices = np.argsort(-scores, kind="stable")[: config.max_people]
    indices = indices[scores[indices] > config.preset.score_threshold]  # the export pads with rows of score 0
    return DecodedPoses(keypoints[0][indices] * np.append(config.coordinate_scale, 1), scores[indices])
