"""Trace an ONNX model in one forward pass that gives every tensor a concrete shape.

The hot paths of this package slice repeated protobuf fields, because iterating over one ends in a slow exception.
"""

import shlex
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.builder import GraphBuilder, Scope
from roofline.graph.constant_folding import create_sparse_initializer
from roofline.graph.control_flow import ControlFlowTracer
from roofline.graph.inputs import ResolvedInputs, get_declared_shape, resolve_inputs
from roofline.graph.ir import Graph, Node, Operands, Tensor
from roofline.graph.limits import MAX_NESTING, MAX_NODES
from roofline.graph.protos import FunctionProto, GraphProto, ModelProto, NodeProto
from roofline.graph.reader import ModelFile, list_subgraphs, read_model
from roofline.graph.size_search import find_nearest_inputs
from roofline.graph.source import STATIC_EXPORT_KEY, SourceGraph, SourceNode
from roofline.graph.toposort import check_nesting_limit, get_node_name, parse_nodes, sort_live_nodes
from roofline.graph.validation import ShapeError

_STANDARD_DOMAINS = ("", "ai.onnx")
_CONTROL_FLOW = {
    "If": ControlFlowTracer.trace_if,
    "Loop": ControlFlowTracer.trace_loop,
    "Scan": ControlFlowTracer.trace_scan,
}


def load_graph(path: Path, input_specs: Sequence[str], batch: int | None, compute_cost: Callable[[Node], int]) -> Graph:
    """Read and trace the model at `path`. `compute_cost` ranks the branches of a data-dependent If."""
    file = read_model(path)

    def can_trace(specs: list[str]) -> bool:
        try:
            GraphTracer(file, resolve_inputs(file.proto.graph, specs, batch), compute_cost).trace_model()
        except InputError:
            return False
        return True

    try:
        _check_node_limit(_count_inlined_nodes(file.proto))
        inputs = resolve_inputs(file.proto.graph, input_specs, batch)
        try:
            return GraphTracer(file, inputs, compute_cost).trace_model()
        except ShapeError as error:
            if input_specs and (nearest := find_nearest_inputs(inputs.tensors, can_trace)):
                options = " ".join(f"--input {shlex.quote(spec)}" for spec in nearest)
                message = f"the graph cannot take {_format_input_shapes(inputs)}. Use the nearest valid size: {options}"
                raise InputError(message) from None
            raise InputError(f"{error} {_format_fix_hint(inputs, bool(input_specs))}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:  # protobuf parses such a name, and raises only on access
        raise InputError(f"{path}: a name is not UTF-8, so the file is corrupt. Export or download it again.") from None


class GraphTracer:
    def __init__(self, file: ModelFile, inputs: ResolvedInputs, compute_cost: Callable[[Node], int]) -> None:
        self._model, self._inputs, self._compute_cost = file.proto, inputs, compute_cost
        self._builder = GraphBuilder(file, inputs)
        self._functions = _index_functions(file.proto)
        self._visit_count = 0
        is_static_export = any(entry.key == STATIC_EXPORT_KEY for entry in file.proto.metadata_props)
        self._source = SourceGraph(self._builder.constants, is_static_export, {key[:2] for key in self._functions})

    def trace_model(self) -> Graph:
        graph, opsets, exported_batch = self._model.graph, _get_opsets(self._model), self._inputs.exported_batch_size
        tensors: dict[str, Tensor | None] = {tensor.name: tensor for tensor in self._inputs.tensors}
        outputs = self._trace_graph(graph, Scope(tensors, opsets, (graph,)))
        if exported_batch not in (None, self._inputs.batch_size):
            # A Reshape with a hard-coded batch size silently folds the new batch into another axis.
            for value, tensor in zip(graph.output, outputs, strict=True):
                if (get_declared_shape(value) or ())[:1] == (exported_batch,) == tensor.dims[:1]:
                    raise ShapeError(f"its output '{value.name}' keeps the batch at {exported_batch}.")
        return self._builder.build_graph(outputs, opsets.get("", 0), self._source)

    def _trace_subgraph(self, graph: GraphProto, parent: Scope, inputs: Operands) -> list[Tensor]:
        arguments = {value.name: tensor for value, tensor in zip(graph.input, inputs, strict=False)}
        tensors, graphs = ChainMap(arguments, parent.tensors), (graph, *parent.graphs)
        return self._trace_graph(graph, parent._replace(tensors=tensors, graphs=graphs, depth=parent.depth + 1))

    def _trace_graph(self, graph: GraphProto, scope: Scope) -> list[Tensor]:
        tensors, constants = scope.tensors, self._builder.constants
        for proto in graph.initializer[:]:
            tensor = constants.add_initializer(proto.name, proto)
            tensors[tensor.name] = tensor
        for sparse in graph.sparse_initializer[:]:
            tensors[sparse.values.name] = create_sparse_initializer(sparse.values.name, sparse)
        return self._trace_nodes(graph.node[:], [value.name for value in graph.output], scope)

    def _trace_call(self, function: FunctionProto, call: NodeProto, inputs: Operands, parent: Scope) -> list[Tensor]:
        scope = Scope(
            tensors=dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False)),
            opsets={**parent.opsets, **_get_opsets(function)},
            graphs=(),
            call_attributes={attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)},
            name_prefix=f"{parent.name_prefix}{get_node_name(call)}/",
            depth=parent.depth + 1,
        )
        return self._trace_nodes(function.node[:], function.output, scope)

    def _trace_nodes(self, protos: Sequence[NodeProto], output_names: Sequence[str], scope: Scope) -> list[Tensor]:
        check_nesting_limit(scope.depth)
        tensors, builder, nodes = scope.tensors, self._builder, parse_nodes(protos)
        live_nodes = sort_live_nodes(nodes, output_names, tensors)
        self._visit_count += 1 + len(nodes)
        _check_node_limit(max(self._visit_count, len(self._source.nodes)))  # the latter includes untaken branches
        add_source_node = self._source.add_node if self._functions else self._source.nodes.append
        is_in_function = scope.call_attributes is not None
        results: Sequence[Tensor]
        for node in live_nodes:
            if is_in_function:
                [node] = parse_nodes([_bind_node(node.proto, scope)])
            proto, op, domain, names = node.proto, node.op, node.domain, node.outputs
            inputs = tuple([tensors[name] if name else None for name in node.inputs])
            if op == "Constant" and domain in _STANDARD_DOMAINS:
                results = (builder.constants.add_constant_node(names[0], proto),)
            elif op in _CONTROL_FLOW and domain in _STANDARD_DOMAINS:
                tracer = ControlFlowTracer(
                    builder, self._trace_subgraph, self._compute_cost, self._source, proto, inputs, scope
                )
                results = _CONTROL_FLOW[op](tracer)
            elif self._functions and (function := self._functions.get((domain, op, proto.overload))):
                results = self._trace_call(function, proto, inputs, scope)
            else:
                results = builder.add_node(node, inputs, scope)
            if len(names) == 1 == len(results):
                tensors[names[0]] = results[0]
            elif any(names[len(results) :]):
                raise InputError(f"node '{get_node_name(proto)}' ({op}) has too many outputs. Export the model again.")
            else:
                tensors.update(zip(names, results, strict=False))
            if op != "Constant":
                add_source_node(SourceNode(op, domain, proto, inputs, results, scope))
        if len(live_nodes) < len(nodes):
            live_ids = set(map(id, live_nodes))
            self._source.add_untraced_nodes([node.proto for node in nodes if id(node) not in live_ids], (), scope)
        return [tensors[name] or Tensor(name, 0, None) for name in output_names]


def _bind_node(node: NodeProto, scope: Scope) -> NodeProto:
    """Substitute the omitted inputs and the attributes of the enclosing function call into `node`."""
    call_attributes = scope.call_attributes or {}
    bound = NodeProto(name=node.name, op_type=node.op_type, domain=node.domain, overload=node.overload)
    bound.input.extend(name if scope.tensors.get(name) else "" for name in node.input)
    bound.output.extend(node.output)
    for attribute in node.attribute:
        value = call_attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if value is not None:
            bound.attribute.append(value)
            bound.attribute[-1].name = attribute.name
    return bound


def _get_opsets(proto: ModelProto | FunctionProto) -> dict[str, int]:
    return {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in proto.opset_import}


def _index_functions(model: ModelProto) -> dict[tuple[str, str, str], FunctionProto]:
    return {(function.domain, function.name, function.overload): function for function in model.functions}


def _check_node_limit(node_count: int) -> None:
    if node_count > MAX_NODES:
        raise InputError(f"the graph exceeds the limit of {MAX_NODES:,} nodes after inlining functions and loops.")


def _count_inlined_nodes(model: ModelProto) -> int:
    """Count the nodes without tracing, because a few functions that call each other can expand to billions."""
    functions = _index_functions(model)
    node_counts: dict[tuple[str, str, str], int] = {}

    def count_nodes(nodes: Iterable[NodeProto], depth: int) -> int:
        total = 0
        for node in nodes if depth <= MAX_NESTING else ():  # the tracer rejects deeper nesting
            key = node.domain, node.op_type, node.overload
            if key in functions and key not in node_counts:
                node_counts[key] = 0  # terminates a recursive function
                node_counts[key] = count_nodes(functions[key].node, depth + 1)
            total += 1 + node_counts.get(key, 0)
            total += sum(count_nodes(graph.node, depth + 1) for graph in list_subgraphs(node))
        return total

    return count_nodes(model.graph.node, 0) if functions else len(model.graph.node)


def _format_input_shapes(inputs: ResolvedInputs) -> str:
    return ", ".join(format_shape(tensor.dims) for tensor in inputs.tensors)


def _format_fix_hint(inputs: ResolvedInputs, is_requested: bool) -> str:
    if declared := inputs.overridden_shapes.values():
        exported = ", ".join(format_shape(tuple(size or "?" for size in shape)) for shape in declared)
        return f"The graph was exported for {exported}: use that shape, or export it again for yours."
    shapes = _format_input_shapes(inputs)
    if is_requested:
        return f"The graph cannot take {shapes}: check the order of the axes, and try a size that it was trained at."
    return f"The graph is not valid for its input of {shapes}: export it again, or give another --input."
