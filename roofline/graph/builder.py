"""Accumulate the flat node list of a graph, and the assumptions that its shapes depend on."""

from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from copy import replace
from typing import NamedTuple

from roofline.formatting import format_shape
from roofline.graph.constant_folding import ConstantFolder, DeferredConstant
from roofline.graph.forms import get_node_form
from roofline.graph.inputs import ResolvedInputs
from roofline.graph.ir import Graph, Node, Operands, SourceHandle, Tensor
from roofline.graph.operators import Operator, OperatorKind
from roofline.graph.outputs import OutputResolver, attach_outputs
from roofline.graph.protos import AttributeProto, GraphProto
from roofline.graph.reader import ModelFile
from roofline.graph.toposort import ParsedNode, get_node_name, list_dependencies
from roofline.graph.validation import ShapeError


class Scope(NamedTuple):
    """The names that are visible to a node, and the function call that contains it."""

    tensors: MutableMapping[str, Tensor | None]  # None for an operand that the function's caller omitted
    opsets: Mapping[str, int]
    graphs: tuple[GraphProto, ...]  # the enclosing graphs, which may declare an unknown operator's output shapes
    call_attributes: Mapping[str, AttributeProto] | None = None  # None outside a function
    name_prefix: str = ""
    depth: int = 0


class GraphBuilder:
    def __init__(self, file: ModelFile, inputs: ResolvedInputs) -> None:
        self.constants = ConstantFolder(file)
        self._inputs = inputs
        self._resolver = OutputResolver(self.constants, inputs)
        self._nodes: list[Node] = []
        self._assumptions: dict[Node, str] = {}

    def checkpoint(self) -> int:
        return len(self._nodes)

    def rollback(self, checkpoint: int) -> list[Node]:
        """Remove and return the nodes added since `checkpoint`."""
        removed = self._nodes[checkpoint:]
        del self._nodes[checkpoint:]
        return removed

    def append_nodes(self, nodes: Iterable[Node], repeats: int) -> None:
        """Append nodes that `rollback` returned, multiplying their repeat counts by `repeats`."""
        for node in nodes:
            self._nodes.append(replace(node, repeats=node.repeats * repeats))
            if node in self._assumptions:
                self._assumptions[self._nodes[-1]] = self._assumptions.pop(node)

    def add_node(self, parsed: ParsedNode, inputs: Operands, scope: Scope) -> Sequence[Tensor]:
        """Add a node without inlining it, and return a tensor for each of its output names."""
        form, proto = get_node_form(parsed, scope.opsets), parsed.proto
        if form.is_unknown:  # keep the tensors that its subgraphs capture live
            inputs += tuple(scope.tensors[name] for name in list_dependencies(proto) if name not in parsed.inputs)
        name = f"{scope.name_prefix}{proto.name or get_node_name(proto)}"
        node = Node(name, form.op, form.operator, inputs, (), form.attributes)
        try:
            self._resolver.resolve_outputs(node, parsed, form, scope.graphs)
        except (ShapeError, IndexError, TypeError) as error:
            if not any(tensor.bounded for tensor in inputs if tensor):
                reason = error if isinstance(error, ShapeError) else "its operands or attributes are malformed"
                raise ShapeError(f"node '{name}' ({form.op}) cannot run: {reason}.") from None
            attach_outputs(node, parsed, form, [], bounded=True)  # upper bounds need not be mutually consistent
        if node.constant:
            deferred = DeferredConstant(node, proto, form.opset)
            for output in node.outputs:
                self.constants.sources.setdefault(output, deferred)
        elif form.op == "Slice" and len(inputs) > 4:
            steps = self.constants.try_evaluate_constant(inputs[4])
            if steps is not None and min(values := steps.ravel().tolist(), default=0) < 0:
                node.attributes = {**node.attributes, "steps": tuple(values)}  # a reversal keeps the shape
        self._nodes.append(node)
        if len(node.outputs) == len(parsed.outputs):
            return node.outputs
        named_outputs = iter(node.outputs)
        return [next(named_outputs) if name else Tensor("", 0, None) for name in parsed.outputs]

    def add_control_node(
        self, name: str, op: str, inputs: Operands, outputs: Sequence[Tensor], assumption: str, uncounted_reason: str
    ) -> None:
        """Add an If, Loop or Scan node. It moves no data, but its `inputs` keep the inlined subgraph live."""
        operator = Operator(op, OperatorKind.view)
        self._nodes.append(Node(name, op, operator, inputs, tuple(outputs), {}, uncounted_reason=uncounted_reason))
        if assumption:
            self._assumptions[self._nodes[-1]] = assumption

    def build_graph(self, outputs: Sequence[Tensor], opset: int, source: SourceHandle) -> Graph:
        """Return the graph of `outputs`, without the nodes that only an untaken branch would have read."""
        live_tensors: set[Tensor | None] = set(outputs)
        nodes = []
        for node in reversed(self._nodes):
            if not live_tensors.isdisjoint(node.outputs):
                live_tensors.update(node.inputs)
                nodes.append(node)
        nodes.reverse()
        assumptions = (*self._inputs.assumptions, *self._list_assumptions(nodes))
        return Graph(
            tuple(nodes),
            self._inputs.tensors,
            tuple(outputs),
            self._inputs.batch_size,
            opset,
            assumptions,
            self._inputs.has_dynamic_batch,
            source,
        )

    def _list_assumptions(self, nodes: list[Node]) -> list[str]:
        if not self._assumptions and not self._resolver.upper_bound_outputs:
            return []
        assumptions = list(dict.fromkeys(self._assumptions[node] for node in nodes if node in self._assumptions))
        if bounded := [node for node in nodes if node.outputs[0] in self._resolver.upper_bound_outputs]:
            sizes = [f"{node.op} '{node.name}' at {format_shape(node.outputs[0].dims)}" for node in bounded[:3]]
            suffix = f", and {len(bounded) - 3} more" if len(bounded) > 3 else ""
            assumptions.append(f"Sizes that depend on the data are taken at their bound: {', '.join(sizes)}{suffix}.")
        return assumptions
