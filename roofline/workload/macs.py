"""Count multiply-accumulates (MACs) and other arithmetic operations. Bias additions are not MACs.

A node with MACs is described as a list of matrix products (GEMMs), which the cost models also read.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from roofline.errors import InputError
from roofline.graph.ir import Node, Shape
from roofline.graph.operators import MAC_KINDS, OperatorKind, get_operator

_SOFTMAX_OPS = get_operator("", "Softmax").ops_per_element
_GATE_OPS = 5  # a bias, an activation and a product per gate
_OMITTED_SHAPES: list[Shape] = [()] * 8
_PRODUCT_KINDS = frozenset({OperatorKind.conv, OperatorKind.deconv, OperatorKind.matmul})


class GemmShape(NamedTuple):
    """`groups` independent products of (rows x depth*taps) by (depth*taps x columns)."""

    groups: int
    rows: int  # spatial positions, for a convolution
    columns: int  # output channels per group
    depth: int  # input channels per group
    taps: int = 1  # elements of the convolution window
    steps: int = 1  # sequential executions

    @property
    def macs(self) -> int:
        return math.prod(self)


def count_macs(node: Node) -> int:
    """Count the MACs of one execution of `node`."""
    return sum(gemm.macs for gemm in get_gemm_shapes(node))


def count_other_ops(node: Node, gemms: Sequence[GemmShape]) -> int:
    """Count the non-MAC operations of one execution of `node`."""
    kind, ops_per_element = node.operator.kind, node.operator.ops_per_element
    output_elements = node.outputs[0].elements
    if kind is OperatorKind.pointwise:
        return ops_per_element * output_elements
    if kind in _PRODUCT_KINDS:
        if node.operator.base == "Einsum":
            return 0 if gemms else max(tensor.elements for tensor in (*node.data, *node.outputs))
        activation = node.attributes.get("activation")
        activation_ops = get_operator("", str(activation)).ops_per_element if activation else 0
        return output_elements * (len(node.data) - 2 + activation_ops)
    if kind is OperatorKind.attention and gemms:
        return _SOFTMAX_OPS * math.prod(gemms[-2][:3])
    if kind is OperatorKind.recurrent and gemms:
        return _GATE_OPS * math.prod(gemms[0][:3])
    if kind is OperatorKind.pool:
        return output_elements * math.prod(node.attributes.get("kernel_shape", ()))
    if kind in (OperatorKind.reduce, OperatorKind.data_dependent):
        return ops_per_element * sum(tensor.elements for tensor in node.data)
    if node.operator.base in ("Resize", "Upsample") and node.attributes.get("mode", "nearest") == "nearest":
        return 0
    return ops_per_element * output_elements


def get_gemm_shapes(node: Node) -> Sequence[GemmShape]:
    if node.operator.kind not in MAC_KINDS or not node.has_known_shapes or not node.outputs[0].elements:
        return ()
    gemms: tuple[GemmShape, ...] | None = node.gemm_cache
    if gemms is None:
        shapes = [tensor.dims if tensor else () for tensor in node.operands] + _OMITTED_SHAPES
        try:
            gemms = node.gemm_cache = tuple(_LOWERING_RULES[node.operator.base](node, shapes, node.outputs[0].dims))
        except IndexError, KeyError, ValueError, TypeError, ZeroDivisionError:
            message = f"node '{node.name}' ({node.op}) has malformed operands. Export the model again."
            raise InputError(message) from None
    return gemms


def _lower_conv(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    weight = shapes[1]
    groups = weight[0] if node.operator.base == "CausalConvWithState" else node.attributes.get("group", 1)
    depth = shapes[0][-1] // groups if node.is_channels_last else weight[1]
    taps = math.prod(weight[1:]) // depth
    return [GemmShape(groups, math.prod(output) // weight[0], weight[0] // groups, depth, taps)]


def _lower_deconv(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    """Use the input positions as rows, because each is multiplied by the whole window once."""
    weight, groups = shapes[1], node.attributes.get("group", 1)
    return [GemmShape(groups, math.prod(shapes[0]) // weight[0], weight[1], weight[0] // groups, math.prod(weight[2:]))]


def _lower_matmul(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    left, right = shapes[:2]
    depth = left[-1]
    if node.attributes.get("transA") and len(left) > 1:
        depth = left[0] if node.attributes.get("transBatchA") else left[-2]
    columns = output[-1] if len(right) > 1 else 1
    groups = math.prod(output[:-2]) if len(right) > 2 and len(left) > 1 else 1
    return [GemmShape(groups, math.prod(output) // (groups * columns), columns, depth)]


def _lower_packed_matmul(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    return [GemmShape(1, math.prod(output[:-1]), output[-1], shapes[0][-1])]


def _lower_einsum(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    """Contract the operands from left to right, as runtimes do. A step that sums over no label is not a GEMM."""
    terms, arrow, result = node.attributes["equation"].replace(" ", "").partition("->")
    operands = [_parse_einsum_term(term, shape) for term, shape in zip(terms.split(","), shapes, strict=False)]
    output_labels = set(result) if arrow else {letter for letter in terms if terms.count(letter) == 1}
    if "..." in result or not arrow:
        output_labels |= {label for operand in operands for label in operand if label.startswith(".")}
    gemms = []
    left = operands[0]
    for next_index, right in enumerate(operands[1:], 2):
        live_labels = output_labels.union(*operands[next_index:])
        shared = {label: max(left[label], right[label]) for label in left.keys() & right.keys()}
        if any(min(left[label], right[label]) not in (1, size) for label, size in shared.items()):
            raise ValueError(terms)
        if contracted := [size for label, size in shared.items() if label not in live_labels]:
            groups = math.prod(shared[label] for label in shared.keys() & live_labels)
            rows = math.prod(left[label] for label in (left.keys() - shared) & live_labels)
            columns = math.prod(right[label] for label in (right.keys() - shared) & live_labels)
            gemms.append(GemmShape(groups, rows, columns, math.prod(contracted)))
        left = {label: size for label, size in (left | right | shared).items() if label in live_labels}
    return gemms


def _parse_einsum_term(term: str, shape: Shape) -> dict[str, int]:
    labels = re.findall(r"\.\.\.|\w", term)
    if "..." in labels:
        index = labels.index("...")
        labels[index : index + 1] = [f".{axis}" for axis in range(len(shape) - len(labels) + 1, 0, -1)]
    return dict(zip(labels, shape, strict=True))


def _make_attention_gemms(groups: int, queries: int, keys: int, key_size: int, value_size: int) -> list[GemmShape]:
    """Return the score and weighted-sum GEMMs. Masked positions count, as they do in decomposed attention."""
    return [GemmShape(groups, queries, keys, key_size), GemmShape(groups, queries, value_size, keys)]


def _lower_attention(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    query, key, past = shapes[0], shapes[1], shapes[4]
    keys = key[-2] + (past[2] if past else 0)
    if len(query) == 4:
        return _make_attention_gemms(query[0] * query[1], query[2], keys, query[3], output[3])
    heads = node.attributes["q_num_heads"]
    return _make_attention_gemms(query[0] * heads, query[1], keys, query[2] // heads, output[2] // heads)


def _lower_multi_head_attention(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    query, key, past, heads = shapes[0], shapes[1], shapes[6], node.attributes["num_heads"]
    keys = (key[2] if len(key) == 4 else (key or query)[1]) + (past[2] if past else 0)
    key_size = query[-1] // (heads if len(query) == 3 else 1)
    return _make_attention_gemms(query[0] * heads, query[1], keys, key_size, output[2] // heads)


def _lower_group_query_attention(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    heads, past = node.attributes["num_heads"], shapes[3]
    keys = (shapes[1] or shapes[0])[1] + (past[2] if past else 0)
    return _make_attention_gemms(output[0] * heads, output[1], keys, output[2] // heads, output[2] // heads)


def _lower_projected_attention(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    """Lower onnxruntime's Attention, which includes the query, key and value projections."""
    (batch, tokens, features), width, past = shapes[0], shapes[1][1], shapes[3]
    heads = node.attributes["num_heads"]
    key_size, _, value_size = node.attributes.get("qkv_hidden_sizes") or (width // 3,) * 3
    keys = tokens + (past[3] if past else 0)
    projection = GemmShape(1, batch * tokens, width, features)
    return [projection, *_make_attention_gemms(batch * heads, tokens, keys, key_size // heads, value_size // heads)]


def _lower_recurrent(node: Node, shapes: list[Shape], output: Shape) -> list[GemmShape]:
    steps, batch, features = shapes[0]
    if node.attributes.get("layout"):
        steps, batch = batch, steps
    directions = shapes[1][0]
    gate_size = math.prod(shapes[1][1:]) // features
    hidden_size = math.prod(shapes[2][1:]) // gate_size
    input_gemm = GemmShape(directions, steps * batch, gate_size, features)
    return [input_gemm, GemmShape(directions, batch, gate_size, hidden_size, steps=steps)]


_LOWERING_RULES: dict[str, Callable[[Node, list[Shape], Shape], list[GemmShape]]] = {
    **dict.fromkeys(("Conv", "DeformConv", "CausalConvWithState"), _lower_conv),
    "ConvTranspose": _lower_deconv,
    **dict.fromkeys(("MatMul", "Gemm"), _lower_matmul),
    **dict.fromkeys(("MatMulNBits", "MatMulBnb4"), _lower_packed_matmul),
    "Einsum": _lower_einsum,
    "Attention": _lower_attention,
    "MultiHeadAttention": _lower_multi_head_attention,
    "GroupQueryAttention": _lower_group_query_attention,
    "ProjectedAttention": _lower_projected_attention,
    **dict.fromkeys(("LSTM", "GRU", "RNN"), _lower_recurrent),
}
