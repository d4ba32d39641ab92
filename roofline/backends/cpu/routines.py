"""The onnxruntime CPU routine that executes each operator. Operators of similar cost share a routine name."""

import math
from itertools import takewhile
from typing import NamedTuple

from roofline.graph.ir import Node, Shape
from roofline.graph.operators import OperatorKind, get_operator

_OPS_BY_ROUTINE = {
    "element": "Add Sub Mul Sum Relu Neg Abs Max Min Div Sqrt Reciprocal BatchNormalization BiasAdd Pow",
    "clip": "Clip LeakyRelu HardSigmoid PRelu",
    "hard_swish": "HardSwish",
    "sigmoid": "Sigmoid Tanh Exp Log Sin Cos Elu Selu Celu",
    "silu": "QuickGelu Swish",
    "gelu": "Gelu BiasGelu FastGelu Erf",
    "softplus": "Softplus Mish",
    "local_norm": "LRN",
    "sample": "GridSample RoiAlign CropAndResize",
    "layer_norm": "LayerNormalization SkipLayerNormalization RMSNormalization SimplifiedLayerNormalization",
    "instance_norm": "InstanceNormalization GroupNormalization GroupNorm",
    "reorder": "ReorderInput ReorderOutput",
    "copy": "Concat Split Expand Tile",
    "slice": "Slice Pad Gather",
    "rearrange": "DepthToSpace SpaceToDepth",
}
_ROUTINE_BY_OP = {op: name for name, ops in _OPS_BY_ROUTINE.items() for op in ops.split()}


class Routine(NamedTuple):
    name: str
    run_count: int = 0  # contiguous runs of elements, each of which has a fixed overhead
    output_size: tuple[int, ...] = (1,)  # the spatial dimensions of a convolution's output
    activation: str = ""  # the routine of the fused activation
    padding_ratio: float = 1.0  # the channel count rounded up to whole blocks, over the real channel count
    io_count: int = 0  # the network's inputs and outputs, all attributed to its first kernel
    model_words: int = 0  # the weights of the whole model, which determine the cache level that serves them
    live_words: int = 0  # the model's peak of live activations


def select_routine(node: Node, op: str, is_blocked: bool = False, block_size: int = 0) -> Routine:
    """Return the routine of `op`, the fused operator that starts at `node`."""
    kind = get_operator("", op).kind
    input_shape, output_shape = node.data[0].dims if node.data else (), node.outputs[0].dims
    if kind in (OperatorKind.conv, OperatorKind.deconv):
        is_thin = is_blocked and node.attributes.get("group", 1) == 1 and input_shape[1] < block_size
        return Routine("thin" if is_thin else "blocked" if is_blocked else "plain", 0, output_shape[2:] or (1,))
    if kind is OperatorKind.matmul and len(node.data) > 1:
        return Routine("packed" if node.data[1].constant else "plain")
    if kind is OperatorKind.pool:
        return Routine("block_pool" if is_blocked else "max_pool" if op == "MaxPool" else "pool")
    if kind is OperatorKind.reduce:
        lists_last_axis = {-1, len(input_shape) - 1} & {*node.attributes.get("axes", ())}
        name = (
            "reduce" if lists_last_axis or _count_suffix_elements(input_shape, output_shape) == 1 else "strided_reduce"
        )
        return Routine("block_reduce" if is_blocked else name, math.prod(output_shape))
    if op == "Resize" and node.attributes.get("mode") == "cubic":
        return Routine("cubic")
    if op in ("Resize", "Upsample"):
        is_nearest = node.attributes.get("mode", "nearest") == "nearest"
        if is_nearest and not is_blocked and output_shape[2:] == tuple(2 * size for size in input_shape[2:]):
            return Routine("double")
        return Routine(f"{'block_' * is_blocked}{'nearest' if is_nearest else 'interpolate'}")
    if op in ("Softmax", "LogSoftmax") and output_shape:
        axis = node.attributes.get("axis", -1) % len(output_shape)
        name = ("softmax", "swapped_softmax", "inner_softmax")[min(2, len(output_shape) - 1 - axis)]
        return Routine(name, _count_runs(output_shape, output_shape[axis]))
    if op == "Transpose":
        return _select_transpose(input_shape, node.attributes.get("perm") or tuple(reversed(range(len(input_shape)))))
    if op == "BatchNormalization":
        run_count = math.prod(output_shape[: 2 if len(output_shape) > 2 else 1])
        return Routine("block_scale") if is_blocked else Routine("element", run_count)
    name = _ROUTINE_BY_OP.get(op, "search" if kind is OperatorKind.data_dependent else "other")
    if name == "element":
        return Routine(name, max([_count_broadcast_runs(tensor.dims, output_shape) for tensor in node.data], default=0))
    if op in ("Concat", "Split"):
        segment_count = max(len(node.data), len(node.outputs))
        return Routine(name, segment_count * math.prod(output_shape[: node.attributes.get("axis", 0)]))
    if name in ("copy", "slice"):
        row_length = output_shape[-1] if output_shape and op != "Gather" else 1
        run_length = max(_count_suffix_elements(input_shape, output_shape), row_length)
        return Routine(name, _count_runs(output_shape, run_length))
    return Routine(name, math.prod(input_shape[:-1]) if name == "layer_norm" else 0)


def _select_transpose(shape: Shape, permutation: tuple[int, ...]) -> Routine:
    """Select the fast path if a single axis moves. Any other `permutation` advances an index for each run."""
    fixed_axes = list(takewhile(lambda axis: permutation[axis] == axis, reversed(range(len(permutation)))))
    run_length = math.prod(shape[len(shape) - len(fixed_axes) :])
    remainders = ([axis for axis in permutation if axis != moved_axis] for moved_axis in permutation)
    moves_one_axis = any(axes == sorted(axes) for axes in remainders)
    if run_length == 1:
        return Routine("transpose" if moves_one_axis else "permute")
    return Routine("copy" if moves_one_axis else "slice", _count_runs(shape, run_length))


def _count_broadcast_runs(shape: Shape, output_shape: Shape) -> int:
    """Return the number of runs over which an operand of `shape` is either contiguous or a single value."""
    shape = (1,) * (len(output_shape) - len(shape)) + shape
    broadcast_axes = takewhile(lambda axis: shape[axis] == 1, reversed(range(len(output_shape))))
    repeat_count = math.prod(output_shape[axis] for axis in broadcast_axes)
    return _count_runs(output_shape, max(repeat_count, _count_suffix_elements(shape, output_shape)))


def _count_suffix_elements(first: Shape, second: Shape) -> int:
    """Return the number of elements in the trailing axes that `first` and `second` have in common."""
    pairs = zip(reversed(first), reversed(second), strict=False)
    return math.prod(size for size, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _count_runs(shape: Shape, run_length: int) -> int:
    return math.prod(shape) // max(1, run_length)
