"""The dataflow graph that remains after a runtime removes constants, views and duplicate nodes."""

from collections import defaultdict
from collections.abc import Hashable
from enum import Enum, auto

from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import ZERO_TRAFFIC_KINDS, OperatorKind


class Deduplication(Enum):
    """Which identical nodes a runtime executes only once."""

    none = auto()
    direct = auto()  # nodes that read the same tensors
    transitive = auto()  # also the consumers of merged nodes


class DataflowGraph:
    def __init__(self, graph: Graph, deduplication: Deduplication, absorbs_transposes: bool = False) -> None:
        """With `absorbs_transposes`, a matrix product reads any axis order, and not only a swap of the last two."""
        self.removed: dict[Node, str] = {}
        self.sources: dict[Node, list[Tensor]] = {}  # the buffers that each node reads, in topological order
        self.consumers: defaultdict[Tensor, list[Node | None]] = defaultdict(list)  # None denotes a graph output
        self.buffers: dict[Tensor, Tensor] = {}  # for each view or duplicate, the tensor that owns its memory
        self.dequantised: set[Tensor] = set()
        self._deduplication, self._absorbs_transposes = deduplication, absorbs_transposes
        self._node_by_signature: dict[Hashable, Node] = {}
        self._consumer_kinds = _collect_consumer_kinds(graph)
        for node in graph.nodes:
            if not node.constant and node.repeats:
                self._add_node(node)
            else:
                self.removed[node] = "constant" if node.constant else "branch not taken"
        for tensor in graph.outputs:
            self.consumers[self.get_buffer(tensor)].append(None)

    def get_buffer(self, tensor: Tensor) -> Tensor:
        """Return the tensor that owns the memory of `tensor`."""
        return self.buffers.get(tensor, tensor)

    def _add_node(self, node: Node) -> None:
        buffers = self.buffers
        sources = [buffers.get(tensor, tensor) for tensor in node.data if not tensor.constant]
        if len(sources) > 1:
            sources = list(dict.fromkeys(sources))
        if reason := self._get_elision_reason(node):
            self.removed[node] = reason
            if sources:
                self.buffers[node.outputs[0]] = sources[0]
                if node.op == "DequantizeLinear" or list_variable_inputs(node)[0] in self.dequantised:
                    self.dequantised.add(node.outputs[0])
        elif original := self._find_duplicate_node(node):
            self.removed[node] = "duplicate"
            self.buffers.update(zip(node.outputs, original.outputs, strict=True))
        else:
            self.sources[node] = sources
            for source in sources:
                self.consumers[source].append(node)

    def _get_elision_reason(self, node: Node) -> str | None:
        if node.operator.kind in ZERO_TRAFFIC_KINDS:
            return "number format" if node.operator.kind is OperatorKind.convert else "view"
        if node.op not in ("Pad", "Transpose", "Concat") or not node.has_known_shapes:
            return None
        if node.op == "Concat":
            return "view" if len(node.data) == 1 else None
        consumer_kinds = self._consumer_kinds[node.outputs[0]]
        shape = node.data[0].dims
        if node.op == "Pad":
            is_folded = node.attributes.get("mode", "constant") == "constant" and consumer_kinds == {OperatorKind.conv}
            return "padding of a convolution" if is_folded or node.outputs[0].dims == shape else None
        permutation = list(node.attributes.get("perm") or reversed(range(len(shape))))
        non_unit_axes = [axis for axis in permutation if shape[axis] > 1]
        if non_unit_axes == sorted(non_unit_axes):
            return "view"
        is_absorbed = self._absorbs_transposes or permutation[:-2] == list(range(len(permutation) - 2))
        return "operand order of a matrix product" if is_absorbed and consumer_kinds == {OperatorKind.matmul} else None

    def _find_duplicate_node(self, node: Node) -> Node | None:
        """Return an earlier node that computes the same value as `node`, if the runtime merges them."""
        if self._deduplication is Deduplication.none or node.operator.kind is OperatorKind.unknown:
            return None
        inputs: Hashable = node.inputs
        if self._deduplication is Deduplication.transitive:
            inputs = tuple(tensor and (self.get_buffer(tensor), tensor.shape) for tensor in node.inputs)
        original = self._node_by_signature.setdefault((node.op, inputs, len(node.outputs)), node)
        is_equal = original is not node and original.attributes == node.attributes
        return original if is_equal and not node.op.startswith("Random") else None


def _collect_consumer_kinds(graph: Graph) -> dict[Tensor | None, set[OperatorKind]]:
    """Return the kinds of the executed nodes that read each output of a Pad or a Transpose."""
    kinds: dict[Tensor | None, set[OperatorKind]] = {
        node.outputs[0]: set() for node in graph.nodes if node.op in ("Pad", "Transpose")
    }
    for node in graph.nodes if kinds else ():
        for tensor in node.inputs:
            if tensor in kinds and is_executed(node):
                kinds[tensor].add(node.operator.kind)
    return kinds


def is_executed(node: Node) -> bool:
    return not node.constant and bool(node.repeats)


def list_variable_inputs(node: Node) -> list[Tensor]:
    return [tensor for tensor in node.data if not tensor.constant]
