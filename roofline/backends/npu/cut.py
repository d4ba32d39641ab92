"""The cut between the network, which an NPU runs, and the decoding after it, which its host runs."""

from collections.abc import Iterable
from copy import replace
from typing import NamedTuple

from roofline.backends.dataflow import is_executed, list_variable_inputs
from roofline.caching import cache_per_instance
from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import MAC_KINDS, ZERO_TRAFFIC_KINDS, OperatorKind
from roofline.workload.macs import count_macs, get_gemm_shapes

# If more of the MACs than this depend on a selection by value, it is part of the network and not decoding.
_MAX_DECODING_MAC_FRACTION = 0.25
# Operators that stay on the NPU when they directly follow a layer.
_EPILOGUE_OPS = frozenset(
    {"Add", "Mul", "BatchNormalization", "LayerNormalization", "Relu", "LeakyRelu", "PRelu", "Clip", "Sigmoid", "Tanh"}
    | {"HardSigmoid", "HardSwish", "MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "DepthToSpace"}
    | {"QuantizeLinear", "DequantizeLinear", "Identity"}
)


class GraphCut(NamedTuple):
    network: Graph  # its outputs are the tensors that cross the cut
    host_nodes: tuple[Node, ...]


@cache_per_instance
def cut_graph(graph: Graph) -> GraphCut:
    """Cut `graph` after its last learned layers. A graph without one is not cut."""
    nodes = [node for node in graph.nodes if is_executed(node)]
    producers = {tensor: node for node in nodes for tensor in node.outputs}
    selected = _find_selection_dependents(nodes)
    layers = {
        node
        for node in nodes
        if node.operator.kind in MAC_KINDS and node not in selected and not _is_expectation(node, producers)
    }
    if not layers:
        return GraphCut(graph, ())
    network_nodes = set(layers)
    for node in reversed(nodes):
        if node in network_nodes:
            network_nodes.update(producers[tensor] for tensor in node.inputs if tensor in producers)
    for node in nodes:
        sources = [producers.get(tensor) for tensor in list_variable_inputs(node)]
        if node.operator.base in _EPILOGUE_OPS and all(source is None or source in network_nodes for source in sources):
            network_nodes.add(node)
    host_nodes = tuple(node for node in nodes if node not in network_nodes)
    if all(node.operator.kind in ZERO_TRAFFIC_KINDS for node in host_nodes):
        return GraphCut(graph, ())
    consumed = (*(tensor for node in host_nodes for tensor in node.data), *graph.outputs)
    outputs = tuple(dict.fromkeys(tensor for tensor in consumed if producers.get(tensor) in network_nodes))
    retained = tuple(node for node in graph.nodes if node in network_nodes or not is_executed(node))
    return GraphCut(replace(graph, nodes=retained, outputs=outputs), host_nodes)


def count_total_macs(nodes: Iterable[Node]) -> int:
    return sum(count_macs(node) * node.repeats for node in nodes if node.operator.kind in MAC_KINDS)


def _find_selection_dependents(nodes: list[Node]) -> set[Node]:
    """Return the nodes that select by value, such as TopK, and their descendants, unless they are not decoding."""
    dependents: set[Node] = set()
    tensors: set[Tensor | None] = set()
    for node in nodes:
        if node.operator.kind is OperatorKind.data_dependent or not tensors.isdisjoint(node.inputs):
            dependents.add(node)
            tensors.update(node.outputs)
    is_decoding = dependents and count_total_macs(dependents) <= _MAX_DECODING_MAC_FRACTION * count_total_macs(nodes)
    return dependents if is_decoding else set()


def _is_expectation(node: Node, producers: dict[Tensor, Node]) -> bool:
    """Return whether `node` reduces a softmax distribution to its mean, as YOLO's box decoding does."""
    inputs, gemms = list_variable_inputs(node), get_gemm_shapes(node)
    if len(inputs) != 1 or not gemms or min(gemms[0].columns, gemms[0].rows) != 1:
        return False
    producer = producers.get(inputs[0])
    while producer and producer.data and (producer.op == "Transpose" or producer.operator.kind in ZERO_TRAFFIC_KINDS):
        producer = producers.get(producer.data[0])
    return producer is not None and producer.operator.base == "Softmax"
