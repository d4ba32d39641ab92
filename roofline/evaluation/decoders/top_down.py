"""Top-down decoders, which return one pose per crop: SimCC and coordinate regression."""

from collections.abc import Callable, Sequence

import numpy as np

from roofline.evaluation.annotations import Array
from roofline.evaluation.decoders.base import DecodedPoses, DecoderConfig, OutputMismatchError, Outputs

type Flip = tuple[Outputs, Sequence[int]] | None  # for the flip test: the flipped crop's outputs and the flip indices


def decode_simcc(outputs: Outputs, config: DecoderConfig, flip: Flip = None) -> DecodedPoses:
    """Locate each joint at the maximum bin of each axis. Its score is the lower of the two maxima."""
    x_bins, y_bins = _get_simcc_bins(outputs, config)
    bins_per_pixel = x_bins.shape[1] / config.input_size[0]
    if flip:
        flipped_x, flipped_y = (bins[flip[1]] for bins in _get_simcc_bins(flip[0], config))
        x_bins = (x_bins + shift_right(flipped_x[:, ::-1], 1 - round(bins_per_pixel))) / 2
        y_bins = (y_bins + flipped_y) / 2
    points = np.column_stack([x_bins.argmax(axis=1), y_bins.argmax(axis=1)]) / bins_per_pixel
    return build_pose(np.column_stack([points, np.minimum(x_bins.max(axis=1), y_bins.max(axis=1))]))


def decode_coordinates(
    get_keypoints: Callable[[Outputs], Array], outputs: Outputs, config: DecoderConfig, flip: Flip = None
) -> DecodedPoses:
    """Scale the regressed (x, y, score) rows that `get_keypoints` extracts to input pixels."""
    scale = np.append(config.coordinate_scale, 1)
    keypoints = get_keypoints(outputs) * scale
    if flip:
        flipped = get_keypoints(flip[0])[flip[1]] * scale
        flipped[:, 0] = config.input_size[0] - 1 - flipped[:, 0]
        keypoints = (keypoints + flipped) / 2
    return build_pose(keypoints)


def get_regression_keypoints(outputs: Outputs) -> Array:
    candidates = [values for values in outputs.values() if values.ndim == 2 and values.shape[1] in (2, 3, 4)]
    if len(candidates) != 1:
        raise OutputMismatchError("one output, 1 x joints x 2 (x, y), or x 3 with a score")
    values = candidates[0]
    # An RLE head has four columns, of which the last two are standard deviations.
    return values if values.shape[1] == 3 else np.column_stack([values[:, :2], np.ones(len(values))])


def get_movenet_keypoints(outputs: Outputs) -> Array:
    candidates = [values for values in outputs.values() if values.ndim == 3 and values.shape[::2] == (1, 3)]
    if len(candidates) != 1:
        raise OutputMismatchError("one output, 1 x 1 x joints x 3 (y, x, score)")
    return candidates[0][0, :, :].take([1, 0, 2], axis=1)


def _get_simcc_bins(outputs: Outputs, config: DecoderConfig) -> tuple[Array, Array]:
    names = [name for name, values in outputs.items() if values.ndim == 2]
    if len(names) == 2:
        if names[0].lower().endswith("y") and names[1].lower().endswith("x"):
            names.reverse()
        first, second = (outputs[name] for name in names)
        width, height = config.input_size
        for x_bins, y_bins in ((first, second), (second, first)):
            has_input_aspect = abs(x_bins.shape[1] * height - y_bins.shape[1] * width) <= max(width, height)
            if len(x_bins) == len(y_bins) and has_input_aspect and x_bins.shape[1] > 4:
                return x_bins, y_bins
    raise OutputMismatchError("two outputs, 1 x joints x bins, for x and y")


def shift_right(values: Array, cell_count: int) -> Array:
    """Realign flipped `values`: the input is flipped about its pixel centre, which is not the cell grid's centre."""
    width = values.shape[-1]
    return values[..., np.clip(np.arange(width) - cell_count, 0, width - 1)]


def build_pose(keypoints: Array) -> DecodedPoses:
    return DecodedPoses(keypoints[None], keypoints[None, :, 2].mean(axis=1))
