"""The height and width of a model's image input."""

import re
from collections.abc import Sequence

from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import get_declared_shape, parse_input
from roofline.graph.reader import read_model

type Size = tuple[int, int]  # height and width

_MAX_CHANNELS = 4


def parse_size(size: str | int | Sequence[int]) -> Size:
    """Accept `640`, `256x192` or `(256, 192)`."""
    text = str(size) if isinstance(size, str | int) else format_shape(tuple(size))
    match = re.fullmatch(r"\s*([1-9]\d{0,5})\s*(?:[x\u00d7]\s*([1-9]\d{0,5})\s*)?", text, re.IGNORECASE)
    if not match:
        raise InputError(f"--size must be a side such as 640, or a height and width such as 256x192, got '{text}'.")
    return int(match[1]), int(match[2] or match[1])


def get_image_size(inputs: Sequence[str]) -> Size | None:
    """Return the size of the image input, which is the first of rank 4."""
    shape = next((shape for _, shape in map(parse_input, inputs) if len(shape) == 4), None)
    return shape and (shape[_get_height_axis(shape)], shape[_get_height_axis(shape) + 1])


def _get_height_axis(shape: Sequence[int | str]) -> int:
    may_be_channels = [isinstance(size, int) and size <= _MAX_CHANNELS for size in shape]
    return 1 if may_be_channels[3] and not may_be_channels[1] else 2


def resize_shape(shape: Sequence[int | str], size: Size) -> tuple[int | str, ...]:
    axis = _get_height_axis(shape)
    return (*shape[:axis], *size, *shape[axis + 2 :])


def bind_image_input(model: Model, size: Size) -> str | None:
    """Return the graph's first input at `size` in the syntax of `--input`, or None if it would remain dynamic."""
    for value in read_model(model.path).proto.graph.input[:1]:
        if (shape := get_declared_shape(value)) and len(shape) == 4:
            resized = resize_shape((shape[0] if isinstance(shape[0], int) else 1, *shape[1:]), size)
            return f"{value.name}={format_shape(resized)}" if all(isinstance(dim, int) for dim in resized) else None
    return None
