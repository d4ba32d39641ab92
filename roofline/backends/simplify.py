"""Rewriting a graph into one canonical form before fusion, so that equivalent graphs get the same kernels."""

import math
from collections.abc import Callable, Mapping
from copy import replace
from typing import Any, NamedTuple

from roofline.graph.ir import Graph, Node, Shape, Tensor
from roofline.graph.operators import get_operator
from roofline.workload.macs import get_gemm_shapes

_VIEW_OPS = frozenset({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})
# Each of these is the identity if its output has the shape and type of its only data operand.
_IDENTITY_OPS = frozenset({"Identity", "Dropout", "Cast", "Expand", "Tile", "Slice", "Split", "Concat", "Resize"})
# A rewrite may leave these without a consumer.
_BYPASSED_OPS = _VIEW_OPS | {"Transpose", "Relu", "Exp", "Sub", "ReduceMax", "ReduceSum"}


class SimplifiedGraph(NamedTuple):
    graph: Graph
    originals: dict[Node, Node]  # by each new node that stands for a node of the input graph
    parents: dict[Node, Node]  # by each further node of a decomposition, the node that was decomposed
    removed: dict[Node, str]


def simplify_graph(graph: Graph) -> SimplifiedGraph:
    return _Simplifier(graph).build_result()


class _Simplifier:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes: list[Node] = []
        self._aliases: dict[Tensor | None, Tensor] = {}
        self._producers: dict[Tensor, Node] = {}
        self._originals: dict[Node, Node] = {}
        self._parents: dict[Node, Node] = {}
        self._removed: dict[Node, str] = {}
        for node in graph.nodes:
            self._visit_node(node)

    def build_result(self) -> SimplifiedGraph:
        if not self._originals and not self._removed:
            return SimplifiedGraph(self._graph, {}, {}, {})
        outputs = tuple(self._aliases.get(tensor, tensor) for tensor in self._graph.outputs)
        live_tensors: set[Tensor | None] = set(outputs)
        nodes = []
        for node in reversed(self._nodes):
            if node.op in _BYPASSED_OPS and not node.constant and live_tensors.isdisjoint(node.outputs):
                self._removed[self._originals.get(node, node)] = "merged into a later node"
            else:
                live_tensors.update(() if node.constant else node.inputs)
                nodes.append(node)
        graph = replace(self._graph, nodes=tuple(reversed(nodes)), outputs=outputs)
        return SimplifiedGraph(graph, self._originals, self._parents, self._removed)

    def _visit_node(self, original: Node) -> None:
        node = original
        if self._aliases and not node.constant and not self._aliases.keys().isdisjoint(node.inputs):
            node = replace(node, inputs=tuple([self._aliases.get(tensor, tensor) for tensor in node.inputs]))
        nodes = [node]
        rewrite = _REWRITES.get(node.op)
        if (
            rewrite
            and not (node.constant or node.uncounted_reason or node.outputs[0].bounded)
            and node.has_known_shapes
        ):
            result = rewrite(node, self._producers)
            if isinstance(result, Tensor):
                self._aliases[node.outputs[0]], self._removed[original] = result, "view"
                return
            nodes = result or nodes
        if nodes[0] is not original:
            head = next((member for member in nodes if member.op not in _VIEW_OPS), nodes[0])
            self._originals[head] = original
            self._parents.update({member: original for member in nodes if member is not head})
        for node in nodes:
            self._nodes.append(node)
            self._producers[node.outputs[0]] = node


# A rewrite returns the tensor that the node's output equals, or the nodes that replace it, or None to keep it.
type _Producers = Mapping[Tensor, Node]
type _Rewritten = Tensor | list[Node] | None


def _remove_identity(node: Node, producers: _Producers) -> _Rewritten:
    if len(node.data) != 1 or len(node.outputs) != 1 or min(node.attributes.get("steps") or (1,)) < 0:
        return None
    source, output = node.data[0], node.outputs[0]
    is_shifted = node.attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    return source if (source.shape, source.dtype) == (output.shape, output.dtype) and not is_shifted else None


def _remove_view(node: Node, producers: _Producers) -> _Rewritten:
    """Match a view that restores the shape of its input, or of the input of the views before it."""
    source = node.data[0]
    for _ in range(4):
        if source.shape == node.outputs[0].shape:
            return source
        if not (producer := producers.get(source)) or producer.op not in _VIEW_OPS:
            break
        source = producer.data[0]
    return None


def _remove_transpose(node: Node, producers: _Producers) -> _Rewritten:
    """Match a Transpose that is the identity, alone or composed with the Transposes before it."""
    transpose: Node | None = node
    shape = node.outputs[0].dims
    axes = list(range(len(shape)))
    for _ in range(4):
        if transpose is None or transpose.op != "Transpose":
            break
        source, permutation = transpose.data[0], transpose.attributes.get("perm") or range(len(shape))[::-1]
        axes = [permutation[axis] for axis in axes]
        if source.shape == shape and all(axis == index or shape[index] == 1 for index, axis in enumerate(axes)):
            return source
        transpose = producers.get(source)
    return None


def _rewrite_sum(node: Node, producers: _Producers) -> _Rewritten:
    total, *addends = node.data
    if not addends:
        return total
    nodes = []
    for addend in addends[:-1]:
        nodes.append(_create_node(node, "Add", (total, addend), node.outputs[0].dims))
        total = nodes[-1].outputs[0]
    return [*nodes, _create_node(node, "Add", (total, addends[-1]))]


def _rewrite_max(node: Node, producers: _Producers) -> _Rewritten:
    """A maximum with a scalar costs what a ReLU does, whatever the scalar is."""
    source = _find_clamped_operand(node)
    return [_create_node(node, "Relu", (source,))] if source else None


def _rewrite_min(node: Node, producers: _Producers) -> _Rewritten:
    """A minimum with a scalar is a Clip, which includes any ReLU before it."""
    if not (source := _find_clamped_operand(node)):
        return None
    relu = producers.get(source)
    return [_create_node(node, "Clip", (relu.data[0] if relu and relu.op == "Relu" else source,))]


def _find_clamped_operand(node: Node) -> Tensor | None:
    variables = [tensor for tensor in node.data if not (tensor.constant and tensor.elements == 1)]
    is_clamp = len(node.data) == 2 and len(variables) == 1 and variables[0].shape == node.outputs[0].shape
    return variables[0] if is_clamp else None


def _rewrite_softmax(node: Node, producers: _Producers) -> _Rewritten:
    """Match `Exp(x) / ReduceSum(Exp(x))`, in which x may be `y - ReduceMax(y)`."""
    if len(node.data) != 2 or not (exp := producers.get(node.data[0])) or exp.op != "Exp":
        return None
    if not _is_reduction_of(producers.get(node.data[1]), "ReduceSum", node.data[0]):
        return None
    source = exp.data[0]
    shift = producers.get(source)
    if shift and shift.op == "Sub" and _is_reduction_of(producers.get(shift.data[1]), "ReduceMax", shift.data[0]):
        source = shift.data[0]
    axes = [axis for axis, size in enumerate(node.data[1].dims) if size != source.dims[axis]]
    return [_create_node(node, "Softmax", (source,), axis=axes[0])] if len(axes) == 1 else None


def _is_reduction_of(node: Node | None, op: str, source: Tensor) -> bool:
    return bool(node and node.op == op and node.data[0] is source and len(node.outputs[0].dims) == len(source.dims))


def _decompose_attention(node: Node, producers: _Producers) -> _Rewritten:
    """Write attention as exporters do: MatMul, a scale, any mask, Softmax and MatMul."""
    gemms = get_gemm_shapes(node)
    if len(gemms) != 2 or len(node.data) < 3 or len(node.outputs) != 1:
        return None
    heads, queries, keys, key_size, value_size = *gemms[0][:4], gemms[1].columns
    shapes = (heads, queries, key_size), (heads, key_size, keys), (heads, keys, value_size)
    if any(tensor.elements != math.prod(shape) for tensor, shape in zip(node.data, shapes, strict=False)):
        return None  # grouped or packed operands, or a cache
    views = [_create_node(node, "Reshape", (tensor,), shape) for tensor, shape in zip(node.data, shapes, strict=False)]
    query, key, value = (view.outputs[0] for view in views)
    scale = Tensor("scale", query.dtype, (), constant=True)
    steps: list[tuple[str, tuple[Tensor, ...]]] = [("Mul", (scale,)), *(("Add", (mask,)) for mask in node.data[3:4])]
    nodes = [*views, _create_node(node, "MatMul", (query, key), (heads, queries, keys))]
    for op, operands in (*steps, ("Softmax", ())):
        nodes.append(_create_node(node, op, (nodes[-1].outputs[0], *operands), (heads, queries, keys)))
    nodes.append(_create_node(node, "MatMul", (nodes[-1].outputs[0], value), (heads, queries, value_size)))
    return [*nodes, _create_node(node, "Reshape", nodes[-1].outputs)]


def _create_node(
    original: Node, op: str, inputs: tuple[Tensor, ...], shape: Shape | None = None, **attributes: Any
) -> Node:
    """Return a node that writes a new tensor of `shape`, or the output of `original` if that is None."""
    output = original.outputs[0] if shape is None else replace(original.outputs[0], shape=shape)
    return Node(original.name, op, get_operator("", op), inputs, (output,), attributes, repeats=original.repeats)


_REWRITES: dict[str, Callable[[Node, _Producers], _Rewritten]] = {
    **dict.fromkeys(_IDENTITY_OPS, _remove_identity),
    **dict.fromkeys(_VIEW_OPS, _remove_view),
    **dict.fromkeys(("Attention", "MultiHeadAttention"), _decompose_attention),
    "Transpose": _remove_transpose,
    "Sum": _rewrite_sum,
    "Max": _rewrite_max,
    "Min": _rewrite_min,
    "Div": _rewrite_softmax,
}
