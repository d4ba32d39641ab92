"""The output shapes of common operators. `shape_rules` decides when a formula applies.

A formula handles only plainly valid operands. For any others it returns None, or raises LookupError, ValueError or
ZeroDivisionError, and onnx's inference decides. Indexing a `range` normalises a negative axis and checks its bounds.
"""

import math
from collections.abc import Mapping
from typing import Any

from roofline.graph.ir import Shape

type Shapes = list[Shape]  # of the inputs; empty for an omitted one
type Values = Mapping[int, Any]  # by input index, each shape-determining operand as `ndarray.tolist` returns it
type Attributes = Mapping[str, Any]

OUTPUT_COUNT = "output_count"  # a key of `Attributes` that ONNX does not define
_MAX_EXACT_FLOAT32 = 2**24


def infer_elementwise(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return shapes[0]


def infer_along_axis(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    rank = len(shapes[0])
    return shapes[0] if -rank <= attributes.get("axis", -1) < rank and rank > 1 else None


def infer_channel_normalization(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    is_valid = shapes[1:].count((shapes[0][1],)) == len(shapes) - 1
    return shapes[0] if is_valid and not attributes.get("training_mode") else None


def infer_broadcast(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        result = _broadcast_shapes(result, shape)
    return result


def infer_conv(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    shape, weight = shapes[0], shapes[1]
    window = weight[2:]
    if attributes.get("kernel_shape", window) != window or shape[1] != weight[1] * attributes.get("group", 1):
        return None
    return (shape[0], weight[0], *_count_window_positions(shape[2:], window, attributes))


def infer_pool(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return (*shapes[0][:2], *_count_window_positions(shapes[0][2:], attributes["kernel_shape"], attributes))


def infer_global_pool(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return (shapes[0][0], shapes[0][1], *[1] * (len(shapes[0]) - 2))


def infer_deconv(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    shape, weight, groups = shapes[0], shapes[1], attributes.get("group", 1)
    window = weight[2:]
    if attributes.get("kernel_shape", window) != window or shape[1] != weight[0] or weight[0] % groups:
        return None
    strides, dilations, pads = _get_window_attributes(len(window), attributes)
    output_padding = attributes.get("output_padding", (0,) * len(window))
    sizes = []
    for axis, (size, taps, extra) in enumerate(zip(shape[2:], window, output_padding, strict=True)):
        if not 0 <= extra < strides[axis]:
            return None
        extent = (taps - 1) * dilations[axis] + 1
        sizes.append(strides[axis] * (size - 1) + extra + extent - pads[axis] - pads[axis + len(window)])
    return (shape[0], weight[1] * groups, *sizes)


def infer_gemm(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    rows, depth = shapes[0][::-1] if attributes.get("transA") else shapes[0]
    right_depth, columns = shapes[1][::-1] if attributes.get("transB") else shapes[1]
    return (rows, columns) if depth == right_depth else None


def infer_matmul(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    left, right = shapes
    return (*_broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1]) if left[-1] == right[-2] else None


def infer_reduce(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    shape = shapes[0]
    axes = _normalize_axes(values[1] if len(shapes) > 1 else attributes["axes"], len(shape))
    if attributes.get("keepdims", 1) == 1:
        return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])
    return None if attributes["keepdims"] else tuple([size for axis, size in enumerate(shape) if axis not in axes])


def infer_concat(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    axis = range(len(shapes[0]))[attributes["axis"]]
    before, after, total = shapes[0][:axis], shapes[0][axis + 1 :], 0
    for shape in shapes:
        if shape[:axis] != before or shape[axis + 1 :] != after:
            return None
        total += shape[axis]
    return (*before, total, *after)


def infer_split(shapes: Shapes, values: Values, attributes: Attributes) -> list[Shape] | None:
    shape, count = shapes[0], attributes[OUTPUT_COUNT]
    axis = range(len(shape))[attributes.get("axis", 0)]
    sizes = values[1] if len(shapes) > 1 else attributes.get("split", [shape[axis] // count] * count)
    if len(sizes) != count or sum(sizes) != shape[axis]:
        return None
    return [(*shape[:axis], size, *shape[axis + 1 :]) for size in sizes]


def infer_split_by_count(shapes: Shapes, values: Values, attributes: Attributes) -> list[Shape] | None:
    """From opset 18, Split needs either its sizes or `num_outputs`."""
    expected_count = None if len(shapes) > 1 else attributes[OUTPUT_COUNT]
    return infer_split(shapes, values, attributes) if attributes.get("num_outputs") == expected_count else None


def infer_reshape(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    sizes, element_count = list(values[1]), math.prod(shapes[0])
    if 0 in sizes and not attributes.get("allowzero"):
        sizes = [size or shapes[0][axis] for axis, size in enumerate(sizes)]
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = element_count // -math.prod(sizes)
    return tuple(sizes) if math.prod(sizes) == element_count else None


def infer_flatten(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    axis = range(len(shapes[0]))[attributes.get("axis", 1)]
    return math.prod(shapes[0][:axis]), math.prod(shapes[0][axis:])


def infer_squeeze(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    axes = _normalize_axes(values[1] if len(shapes) > 1 else attributes["axes"], len(shapes[0]))
    shape = tuple([size for axis, size in enumerate(shapes[0]) if axis not in axes])
    return shape if math.prod(shape) == math.prod(shapes[0]) else None


def infer_unsqueeze(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    axes, sizes = values[1] if len(shapes) > 1 else attributes["axes"], list(shapes[0])
    for axis in sorted(_normalize_axes(axes, len(sizes) + len(axes))):
        sizes.insert(axis, 1)
    return tuple(sizes)


def infer_transpose(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    shape, permutation = shapes[0], attributes["perm"]
    return tuple([shape[axis] for axis in permutation]) if sorted(permutation) == list(range(len(shape))) else None


def infer_slice(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    sizes, starts = list(shapes[0]), values[1]
    axes = _normalize_axes(values[3] if len(shapes) > 3 else range(len(starts)), len(sizes))
    steps = values[4] if len(shapes) > 4 else [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, values[2], steps, strict=True):
        if not 0 < step < _MAX_EXACT_FLOAT32:
            return None
        sizes[axis] = len(range(sizes[axis])[start:end:step])
    return tuple(sizes)


def infer_gather(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    axis = range(len(shapes[0]))[attributes.get("axis", 0)]
    return shapes[0][:axis] + shapes[1] + shapes[0][axis + 1 :]


def infer_gather_elements(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    rank = len(shapes[0])
    return shapes[1] if len(shapes[1]) == rank and -rank <= attributes.get("axis", 0) < rank else None


def infer_top_k(shapes: Shapes, values: Values, attributes: Attributes) -> list[Shape] | None:
    shape, (count,) = shapes[0], values[1]
    axis = range(len(shape))[attributes.get("axis", -1)]
    return [(*shape[:axis], count, *shape[axis + 1 :])] * 2 if count <= shape[axis] else None


def infer_range(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    bounds = values[0], values[1], values[2]
    return (len(range(*bounds)),) if max(map(abs, bounds)) < _MAX_EXACT_FLOAT32 else None


def infer_expand(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return _broadcast_shapes(shapes[0], tuple(values[1]))


def infer_pad(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    shape, pads = shapes[0], values[1]
    return tuple(map(sum, zip(shape, pads[: len(shape)], pads[len(shape) :], strict=True)))


def infer_resize(shapes: Shapes, values: Values, attributes: Attributes) -> Shape | None:
    if not shapes[0]:
        return None
    if len(shapes) > 3:
        return tuple(values[3]) if len(values[3]) == len(shapes[0]) and shapes[2] in ((), (0,)) else None
    sizes = [size * scale for size, scale in zip(shapes[0], values[2], strict=True)]
    is_exact = all([size.is_integer() and size < _MAX_EXACT_FLOAT32 for size in sizes])
    return tuple(map(int, sizes)) if is_exact else None


def infer_shape(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return (len(shapes[0][attributes.get("start") : attributes.get("end")]),)


def infer_constant_of_shape(shapes: Shapes, values: Values, attributes: Attributes) -> Shape:
    return tuple(values[0])


def _broadcast_shapes(left: Shape, right: Shape) -> Shape:
    if left == right or not right:
        return left
    longer, shorter = (left, right) if len(left) >= len(right) else (right, left)
    sizes = list(longer)
    for axis, size in enumerate(shorter, len(longer) - len(shorter)):
        if sizes[axis] == 1:
            sizes[axis] = size
        elif size != 1 and size != sizes[axis]:
            raise ValueError(f"{left} and {right} do not broadcast")
    return tuple(sizes)


def _normalize_axes(axes: Any, rank: int) -> list[int]:
    normalized = [range(rank)[axis] for axis in axes]
    if not normalized or len(set(normalized)) < len(normalized):
        raise ValueError(f"axes {axes} are empty or not unique")
    return normalized


def _get_window_attributes(rank: int, attributes: Attributes) -> tuple[Shape, Shape, Shape]:
    """Return the strides, dilations and pads of a window with `rank` spatial axes."""
    ones = (1,) * rank
    strides, dilations = attributes.get("strides", ones), attributes.get("dilations", ones)
    pads = attributes.get("pads", (0,) * 2 * rank)
    if not len(strides) == len(dilations) == len(pads) / 2 == rank or min(strides + dilations) < 1 or min(pads) < 0:
        raise ValueError(f"strides, dilations or pads are invalid for rank {rank}")
    if attributes.get("auto_pad", "NOTSET") != "NOTSET":
        raise ValueError("auto_pad is set")
    return strides, dilations, pads


def _count_window_positions(sizes: Shape, window: Shape, attributes: Attributes) -> list[int]:
    rank = len(window)
    strides, dilations, pads = _get_window_attributes(rank, attributes)
    ceil_mode = attributes.get("ceil_mode", 0)
    if len(sizes) != rank or ceil_mode not in (0, 1):
        raise ValueError(f"the window {window} does not apply to {sizes}")
    counts = []
    for axis, size in enumerate(sizes):
        slack = size + pads[axis] + pads[axis + rank] - (window[axis] - 1) * dilations[axis] - 1
        steps = -(-slack // strides[axis]) if ceil_mode else slack // strides[axis]
        if slack < 0 or window[axis] < 1 or (ceil_mode and steps * strides[axis] >= size + pads[axis]):
            raise ValueError(f"a window of {window} lies outside {sizes}")
        counts.append(steps + 1)
    return counts
