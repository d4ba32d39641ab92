"""Top-down heatmap decoders, which differ in how they refine the maximum cell. The conventions are MMPose's."""

import numpy as np

from roofline.evaluation.annotations import Array
from roofline.evaluation.decoders.base import (
    DecodedPoses,
    DecoderConfig,
    OutputMismatchError,
    Outputs,
    get_feature_maps,
)
from roofline.evaluation.decoders.top_down import Flip, build_pose, shift_right

# OpenCV's Gaussian kernels of these sizes are tabulated, not sampled.
_TABULATED_KERNELS = {3: (1, 2, 1), 5: (1, 4, 6, 4, 1), 7: (2, 7, 14, 18, 14, 7, 2)}


def decode_heatmap(outputs: Outputs, config: DecoderConfig, flip: Flip = None) -> DecodedPoses:
    """Locate each joint at the maximum cell, shifted by a quarter cell towards the higher neighbour."""
    heatmaps = _average_heatmaps(outputs, config, flip, flip_shift=0 if config.preset.udp else 1)
    cells = _find_maxima(heatmaps)
    return _scale_to_input(cells + _compute_quarter_offsets(heatmaps, cells), heatmaps, config)


def decode_megvii(outputs: Outputs, config: DecoderConfig, flip: Flip = None) -> DecodedPoses:
    """Decode MSPN and RSN, whose heatmaps peak at 255 and whose cells are centred on half-integers."""
    heatmaps = _average_heatmaps(outputs, config, flip, flip_shift=0)
    blurred = _blur_heatmaps(heatmaps, config.preset.blur_kernel)
    cells = _find_maxima(blurred)
    points = cells + _compute_quarter_offsets(blurred, cells) + 0.5 * _is_interior(blurred, cells, 2, 1)
    return _scale_to_input(points, heatmaps / 255 + 0.5, config)


def decode_dark(outputs: Outputs, config: DecoderConfig, flip: Flip = None) -> DecodedPoses:
    """Refine the maximum cell by one Newton step on the logarithm of the blurred heatmap (Zhang et al., 2020)."""
    udp = config.preset.udp
    heatmaps = _average_heatmaps(outputs, config, flip, flip_shift=0 if udp else 1)
    cells = _find_maxima(heatmaps)
    logarithms = np.log(np.maximum(_blur_heatmaps(heatmaps, config.preset.blur_kernel), 1e-3 if udp else 1e-10))

    def sample(dx: int, dy: int) -> Array:
        return _sample_heatmaps(logarithms, cells, dx, dy)

    step = 1 if udp else 2
    dx, dy = (sample(1, 0) - sample(-1, 0)) / 2, (sample(0, 1) - sample(0, -1)) / 2
    dxx = (sample(step, 0) - 2 * sample(0, 0) + sample(-step, 0)) / step**2
    dyy = (sample(0, step) - 2 * sample(0, 0) + sample(0, -step)) / step**2
    dxy = (sample(1, 1) - sample(1, -1) - sample(-1, 1) + sample(-1, -1)) / 4
    determinant = (dxx * dyy - dxy**2)[:, None]
    is_refined = (np.abs(determinant) > 1e-12) & (udp | _is_interior(heatmaps, cells, 2, 2))
    offsets = np.column_stack([dxy * dy - dyy * dx, dxy * dx - dxx * dy]) / np.where(is_refined, determinant, np.inf)
    return _scale_to_input(cells + offsets, heatmaps, config)


def _average_heatmaps(outputs: Outputs, config: DecoderConfig, flip: Flip, flip_shift: int) -> Array:
    heatmaps = _get_heatmaps(outputs, config)
    if not flip:
        return heatmaps
    mean: Array = (heatmaps + shift_right(_get_heatmaps(flip[0], config)[flip[1], :, ::-1], flip_shift)) / 2
    return mean


def _get_heatmaps(outputs: Outputs, config: DecoderConfig) -> Array:
    candidates = list(get_feature_maps(outputs, config.input_size).values())
    if len(candidates) != 1:
        raise OutputMismatchError("one heatmap output, 1 x joints x height x width, with the input's aspect ratio")
    return candidates[0]


def _blur_heatmaps(heatmaps: Array, kernel_size: int) -> Array:
    """Apply OpenCV's default Gaussian of `kernel_size` with zero padding, and restore each heatmap's maximum."""
    from scipy.ndimage import correlate1d

    sigma = 0.15 * kernel_size + 0.35
    sampled = np.exp(-(((np.arange(kernel_size) - kernel_size // 2) / sigma) ** 2) / 2)
    kernel = np.array(_TABULATED_KERNELS.get(kernel_size, sampled), float)
    blurred = heatmaps.astype(float)
    for axis in (1, 2):
        blurred = correlate1d(blurred, kernel / kernel.sum(), axis, mode="constant")
    before, after = (values.max(axis=(1, 2), keepdims=True) for values in (heatmaps, blurred))
    return np.asarray(blurred * np.divide(before, after, out=np.ones_like(after), where=after > 0))


def _find_maxima(heatmaps: Array) -> Array:
    """Return the (column, row) of each heatmap's maximum."""
    rows, columns = np.divmod(heatmaps.reshape(len(heatmaps), -1).argmax(axis=1), heatmaps.shape[2])
    return np.column_stack([columns, rows])


def _sample_heatmaps(heatmaps: Array, cells: Array, dx: int, dy: int) -> Array:
    columns, rows = np.clip(cells + np.array([dx, dy]), 0, np.array(heatmaps.shape[:0:-1]) - 1).T
    return np.asarray(heatmaps[np.arange(len(heatmaps)), rows, columns])


def _is_interior(heatmaps: Array, cells: Array, low_margin: int, high_margin: int) -> Array:
    is_inside = (cells >= low_margin) & (cells < np.array(heatmaps.shape[:0:-1]) - high_margin)
    return np.asarray(is_inside.all(axis=1, keepdims=True))


def _compute_quarter_offsets(heatmaps: Array, cells: Array) -> Array:
    gradients = [
        _sample_heatmaps(heatmaps, cells, dx, dy) - _sample_heatmaps(heatmaps, cells, -dx, -dy)
        for dx, dy in ((1, 0), (0, 1))
    ]
    return np.asarray(0.25 * _is_interior(heatmaps, cells, 2, 1) * np.sign(np.column_stack(gradients)))


def _scale_to_input(points: Array, heatmaps: Array, config: DecoderConfig) -> DecodedPoses:
    """Convert `points` from cells to input pixels. A joint's score is the maximum of its heatmap."""
    corner_offset = 1 if config.preset.udp else 0
    stride = (np.array(config.input_size) - corner_offset) / (np.array(heatmaps.shape[:0:-1]) - corner_offset)
    return build_pose(np.column_stack([points * stride, heatmaps.max(axis=(1, 2))]))
