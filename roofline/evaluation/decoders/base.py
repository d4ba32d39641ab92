"""Types and helpers that the decoders share. A decoder takes the outputs for one input, without the batch axis."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from roofline.evaluation.annotations import Array, Size
from roofline.evaluation.presets import Preset

type Outputs = Mapping[str, Array]


class DecoderConfig(NamedTuple):
    preset: Preset
    input_size: Size
    joint_count: int  # the expected count, which disambiguates output axes
    max_people: int = 20

    @property
    def coordinate_scale(self) -> Array:
        """The factors that convert regressed x and y to input pixels."""
        return np.array(self.input_size if self.preset.coordinates == "fractions" else (1, 1), float)


class DecodedPoses(NamedTuple):
    keypoints: Array  # (people, joints, 3): x and y in input pixels, and a score
    scores: Array


class OutputMismatchError(Exception):
    """The outputs do not match the decoder. The message describes the expected outputs."""


def get_feature_maps(outputs: Outputs, input_size: Size) -> dict[str, Array]:
    """Return the outputs that have the aspect ratio of `input_size`, as (channels, height, width)."""
    feature_maps = {}
    for name, values in outputs.items():
        if values.ndim == 4 and values.shape[-1] == 1:
            values = values[..., 0]
        if values.ndim != 3:
            continue
        chw_error, hwc_error = (
            _compute_aspect_error(shape, input_size) for shape in (values.shape[1:], values.shape[:2])
        )
        if min(chw_error, hwc_error) <= 1:
            feature_maps[name] = values if chw_error <= hwc_error else values.transpose(2, 0, 1)
    return feature_maps


def _compute_aspect_error(shape: tuple[int, ...], input_size: Size) -> float:
    """Return the deviation of `shape` from the aspect ratio of `input_size`, in cells."""
    height, width = shape
    return abs(height * input_size[0] - width * input_size[1]) / max(input_size) if min(shape) >= 4 else np.inf
