"""Count a graph per layer and in total."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from roofline.errors import InputError
from roofline.graph.ir import INDEX_BYTES, Graph, Node, Tensor
from roofline.graph.operators import MAC_KINDS, OperatorKind
from roofline.graph.protos import TensorProto
from roofline.graph.tracer import load_graph
from roofline.parallel import disable_gc
from roofline.workload.macs import count_macs, count_other_ops, get_gemm_shapes
from roofline.workload.traffic import DataSize, compute_peak_activations, compute_traffic, count_unpacked_elements

_MAX_COUNT = 10**24  # far above any network, and well within the range of a float


class Layer(msgspec.Struct, frozen=True):
    """The counts of one node, summed over its repeats."""

    node: Node
    macs: int
    other_ops: int
    weights: int
    read: DataSize
    written: DataSize

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def op(self) -> str:
        return self.node.op


class UncountedNode(msgspec.Struct, frozen=True):
    name: str
    op: str
    reason: str


class Workload(msgspec.Struct, frozen=True):
    graph: Graph
    layers: tuple[Layer, ...]  # excludes constant nodes that have no MACs
    macs: int
    other_ops: int
    weights: int
    traffic: DataSize
    peak_activations: DataSize
    uncounted: tuple[UncountedNode, ...]
    quantised: bool


@disable_gc()
def load_workload(path: Path, inputs: Sequence[str] = (), batch: int | None = None) -> Workload:
    """Read the ONNX model at `path`, and count it at the shapes that `inputs` and `batch` specify."""
    graph = load_graph(path, inputs, batch, count_macs)
    try:
        return count_graph(graph)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def count_graph(graph: Graph) -> Workload:
    weight_counts = _count_weights(graph.nodes)
    layers = []
    total_macs = total_other_ops = words = index_bytes = 0
    for node in graph.nodes:
        gemms = get_gemm_shapes(node) if node.operator.kind in MAC_KINDS else ()
        if gemms or not node.constant:
            macs = sum(map(math.prod, gemms)) * node.repeats if gemms else 0
            other_ops = 0 if node.constant else count_other_ops(node, gemms) * node.repeats
            read, written = compute_traffic(node)
            layers.append(Layer(node, macs, other_ops, weight_counts.get(node, 0), read, written))
            total_macs += macs
            total_other_ops += other_ops
            words += read.words + written.words
            index_bytes += read.index_bytes + written.index_bytes
    uncounted = [UncountedNode(node.name, node.op, reason) for node in graph.nodes if (reason := node.uncounted_reason)]
    workload = Workload(
        graph=graph,
        layers=tuple(layers),
        macs=total_macs,
        other_ops=total_other_ops,
        weights=sum(weight_counts.values()),
        traffic=DataSize(words, index_bytes),
        peak_activations=compute_peak_activations(graph),
        uncounted=tuple(uncounted),
        quantised=_has_quantised_activations(graph.nodes),
    )
    if max(workload.macs, workload.other_ops, workload.weights, *workload.traffic) > _MAX_COUNT:
        raise InputError(f"the graph's counts exceed the limit of {_MAX_COUNT:.0e}. Check the input size.")
    return workload


def _count_weights(nodes: Sequence[Node]) -> dict[Node, int]:
    """Count each weight's elements once, at the first non-constant node that uses it.

    Shapes, indices, quantisation scales and standalone scalars are not weights.
    """
    producers = {tensor: node for node in nodes if node.constant for tensor in node.outputs}
    visited: set[Tensor] = set()
    weight_counts = {}
    for node in nodes:
        if node.constant:
            continue
        kind = node.operator.kind
        operands = node.operands[:4] + node.operands[6:] if kind is OperatorKind.recurrent else node.data
        if not (pending := [tensor for tensor in operands if tensor is not None and tensor.constant]):
            continue
        has_macs = kind in MAC_KINDS
        is_trainable = has_macs or kind is OperatorKind.norm or node.op in ("BatchNormalization", "PRelu")
        pending = _filter_weight_types(pending, has_macs)
        total = 0
        while pending:
            tensor = pending.pop()
            if tensor in visited or (tensor.elements == 1 and not is_trainable):
                continue
            visited.add(tensor)
            if (producer := producers.get(tensor)) is None:
                total += count_unpacked_elements(node, tensor)
            elif producer.op == "ConstantOfShape" and is_trainable:  # some model zoos omit their weights this way
                total += tensor.elements
            else:
                pending += _filter_weight_types(producer.data, producer.op == "DequantizeLinear")
        if total:
            weight_counts[node] = total
    return weight_counts


def _filter_weight_types(tensors: Sequence[Tensor], allow_int32_bias: bool) -> list[Tensor]:
    bias_dtype = TensorProto.INT32 if allow_int32_bias else None
    return [tensor for tensor in tensors if tensor.dtype not in INDEX_BYTES or tensor.dtype == bias_dtype]


def _has_quantised_activations(nodes: Sequence[Node]) -> bool:
    """Return whether `nodes` imply INT8 execution, which quantised weights alone do not."""
    return any([node.operator.quantised or (node.op == "QuantizeLinear" and not node.constant) for node in nodes])
