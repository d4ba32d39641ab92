"""The nodes of a file as a runtime's parser reads them: before folding, inlining and dead-node removal."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from roofline.graph.builder import Scope
from roofline.graph.constant_folding import ConstantFolder
from roofline.graph.ir import Operands, SourceHandle, Tensor
from roofline.graph.protos import NodeProto, TensorProto
from roofline.graph.reader import list_subgraphs
from roofline.graph.toposort import check_nesting_limit

# A metadata key of this package's exports. Such a file represents the export that remains after constant folding.
STATIC_EXPORT_KEY = "roofline_static_export"


class SourceNode(msgspec.Struct, frozen=True, eq=False):
    op: str
    domain: str
    proto: NodeProto
    inputs: Operands
    outputs: Sequence[Tensor]  # empty if the node was not traced
    scope: Scope


@dataclass(eq=False)
class SourceGraph(SourceHandle):
    """Filled in by the tracer. It references the file's structure, and no weights."""

    constants: ConstantFolder
    is_static_export: bool
    function_names: set[tuple[str, str]]  # the domain and name of each model-local function
    nodes: list[SourceNode] = field(default_factory=list)  # a loop body's nodes occur once per traced iteration
    function_calls: list[SourceNode] = field(default_factory=list)

    def add_untraced_nodes(
        self, protos: Iterable[NodeProto], initializers: Iterable[TensorProto], scope: Scope
    ) -> None:
        """Add dead nodes or an untaken branch, with their subgraphs. Their output types and shapes are unknown."""
        check_nesting_limit(scope.depth)
        constants: dict[str, Tensor | None] = {
            proto.name: self.constants.add_initializer(proto.name, proto) for proto in initializers
        }
        scope = scope._replace(tensors=ChainMap(constants, scope.tensors))
        for proto in protos:
            if proto.op_type != "Constant":
                inputs = tuple(scope.tensors.get(name, Tensor(name, 0, None)) if name else None for name in proto.input)
                self.add_node(SourceNode(proto.op_type, proto.domain, proto, inputs, [], scope))
            elif proto.output and not any(attribute.ref_attr_name for attribute in proto.attribute):
                constants[proto.output[0]] = self.constants.add_constant_node(proto.output[0], proto)
            for graph in list_subgraphs(proto):
                self.add_untraced_nodes(graph.node, graph.initializer, scope._replace(depth=scope.depth + 1))

    def add_node(self, node: SourceNode) -> None:
        is_call = (node.domain, node.op) in self.function_names
        (self.function_calls if is_call else self.nodes).append(node)
