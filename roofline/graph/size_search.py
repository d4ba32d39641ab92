"""Find the image size nearest to a requested one that a graph accepts."""

from collections.abc import Callable, Sequence

from roofline.formatting import format_shape
from roofline.graph.ir import Shape, Tensor

_STRIDES = (2, 4, 8, 16, 32, 64, 128)
_MAX_CHANNELS = 4


def find_nearest_inputs(inputs: Sequence[Tensor], can_trace: Callable[[list[str]], bool]) -> list[str] | None:
    """Return `--input` values with the image sides rounded to the smallest stride that `can_trace` accepts."""
    requested = _format_rounded_inputs(inputs, 1)
    candidates = list(dict.fromkeys(_format_rounded_inputs(inputs, stride) for stride in _STRIDES))
    # If the largest stride fails, divisibility is not the cause. This limits such a search to one trace.
    if candidates[-1] == requested or not can_trace(list(candidates[-1])):
        return None
    accepted = (specs for specs in candidates[:-1] if specs != requested and can_trace(list(specs)))
    return list(next(accepted, candidates[-1]))


def _format_rounded_inputs(inputs: Sequence[Tensor], stride: int) -> tuple[str, ...]:
    return tuple(
        (f"{tensor.name}=" if len(inputs) > 1 else "") + format_shape(_round_image_sides(tensor.dims, stride))
        for tensor in inputs
        if tensor.shape
    )


def _round_image_sides(shape: Shape, stride: int) -> Shape:
    if len(shape) < 3:
        return shape
    height_axis = len(shape) - (3 if shape[-1] <= _MAX_CHANNELS < shape[-3] else 2)
    sides = (max((side + stride // 2) // stride, 1) * stride for side in shape[height_axis : height_axis + 2])
    return (*shape[:height_axis], *sides, *shape[height_axis + 2 :])
