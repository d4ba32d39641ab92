"""Detect shape errors that onnx's inference accepts. Without these checks, an invalid input size gives wrong counts."""

from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.ir import Node
from roofline.graph.operators import OperatorKind

_WINDOW_KINDS = (OperatorKind.conv, OperatorKind.deconv, OperatorKind.pool)


class ShapeError(InputError):
    """A node does not accept the shapes of its inputs."""


def find_shape_error(node: Node) -> str | None:
    """Return the reason why `node`, whose shapes are known, cannot run, or None if it is valid."""
    base = node.operator.base
    shapes = [tensor.dims for tensor in node.data]
    if base in ("Reshape", "DepthToSpace", "SpaceToDepth") and node.data[0].elements != node.outputs[0].elements:
        return f"it cannot rearrange {format_shape(shapes[0])} into {format_shape(node.outputs[0].dims)}"
    if node.operator.kind in _WINDOW_KINDS and not node.is_channels_last and base != "CausalConvWithState":
        return _find_window_error(node)
    if base in ("BatchNormalization", "InstanceNormalization") and len(shapes[0]) > 1:
        return _find_size_error("channels", shapes[1][0], shapes[0][1]) if len(shapes[1]) == 1 else None
    if base in ("LayerNormalization", "PRelu") and len(shapes) > 1:
        for expected, actual in zip(reversed(shapes[1]), reversed(shapes[0]), strict=False):
            if expected not in (1, actual):
                return _find_size_error("features", expected, actual)
    if base == "Gemm":
        input_axis = -2 if node.attributes.get("transA") and len(shapes[0]) > 1 else -1
        return _find_size_error("features", shapes[1][bool(node.attributes.get("transB"))], shapes[0][input_axis])
    if node.op in ("LSTM", "GRU", "RNN"):
        return _find_size_error("features", shapes[1][-1], shapes[0][-1])
    return None


def _find_window_error(node: Node) -> str | None:
    shape, attributes, kind = node.data[0].dims, node.attributes, node.operator.kind
    window = attributes.get("kernel_shape", ())
    if kind is not OperatorKind.pool:
        weight_shape, groups = node.data[1].dims, attributes.get("group", 1)
        if groups < 1 or len(weight_shape) < 3 or weight_shape[0] % groups:
            return f"its weight ({format_shape(weight_shape)}) does not divide into {groups} groups"
        expected = weight_shape[0] if kind is OperatorKind.deconv else weight_shape[1] * groups
        if shape[1] != expected:
            hint = " The channels go second, not last" if shape[-1] == expected else ""
            return f"it takes {expected} channels, but gets {shape[1]} ({format_shape(shape)}).{hint}".rstrip(".")
        window = weight_shape[2:]
    if kind is OperatorKind.deconv or attributes.get("auto_pad", "").startswith("SAME"):
        return None
    rank = len(window)
    pads, dilations = attributes.get("pads") or (0,) * 2 * rank, attributes.get("dilations") or (1,) * rank
    for axis, size in enumerate(shape[2:]):
        is_too_small = size + pads[axis] + pads[axis + rank] < (window[axis] - 1) * dilations[axis] + 1
        if (is_too_small and kind is OperatorKind.conv) or not node.outputs[0].dims[2 + axis]:
            return f"its {format_shape(window)} window is larger than its input ({format_shape(shape)})"
    return None


def _find_size_error(axis_name: str, expected: int, actual: int) -> str | None:
    return None if expected == actual else f"it takes {expected} {axis_name}, but gets {actual}"
