"""Sort a graph's nodes topologically, and drop those that no output depends on."""

from collections.abc import Container, Iterable, Sequence

import msgspec

from roofline.errors import InputError
from roofline.graph.limits import MAX_NESTING
from roofline.graph.protos import NodeProto
from roofline.graph.reader import list_subgraphs

_SUBGRAPH_OPS = ("If", "Loop", "Scan", "SequenceMap")


class ParsedNode(msgspec.Struct, gc=False):
    """The fields of `proto` that the tracer needs more than once. Each read of a protobuf field creates objects."""

    proto: NodeProto
    op: str
    domain: str
    inputs: list[str]
    outputs: list[str]


def parse_nodes(protos: Iterable[NodeProto]) -> list[ParsedNode]:
    return [ParsedNode(proto, proto.op_type, proto.domain, proto.input[:], proto.output[:]) for proto in protos]


def check_nesting_limit(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"the nesting depth of subgraphs and functions exceeds the limit of {MAX_NESTING}.")


def get_node_name(node: NodeProto) -> str:
    """Return the node's name or, because names are optional, the name of its first output."""
    return str(node.name or next(iter(node.output), node.op_type))


def sort_live_nodes(nodes: list[ParsedNode], outputs: Sequence[str], defined: Container[str]) -> list[ParsedNode]:
    """Return the nodes that `outputs` depend on, in file order where valid. `defined` names the existing tensors."""
    producers: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for name in node.outputs:
            if name and producers.setdefault(name, index) != index:
                raise InputError(f"tensor '{name}' is produced by two nodes. Export the model again.")

    # In a sorted graph, one backward pass meets the producer of every required name that is not `defined`.
    required_names, live_nodes = set(outputs), []
    for node in reversed(nodes):
        if not required_names.isdisjoint(node.outputs):
            required_names.difference_update(node.outputs)
            is_plain = not node.domain and node.op not in _SUBGRAPH_OPS and "" not in node.inputs
            required_names.update(node.inputs if is_plain else list_dependencies(node.proto))
            live_nodes.append(node)
    is_sorted = "" not in outputs and producers.keys().isdisjoint(required_names)
    if is_sorted and all(map(defined.__contains__, required_names)):
        return live_nodes[::-1]
    return _sort_depth_first(nodes, producers, outputs, defined)


def _sort_depth_first(
    nodes: list[ParsedNode], producers: dict[str, int], outputs: Sequence[str], defined: Container[str]
) -> list[ParsedNode]:
    dependencies = [list_dependencies(node.proto) for node in nodes]
    live_indices: set[int] = set()
    pending = list(outputs)
    while pending:
        name = pending.pop()
        if name not in producers:
            if name not in defined:
                raise InputError(f"tensor '{name}' is used, but no node produces it. Export the model again.")
        elif producers[name] not in live_indices:
            live_indices.add(producers[name])
            pending += dependencies[producers[name]]

    is_sorted: dict[int, bool] = {}  # False while the node's dependencies are being visited
    sorted_nodes = []
    for root in sorted(live_indices):
        stack = [root]
        while stack:
            index = stack[-1]
            if index not in is_sorted:
                is_sorted[index] = False
                for producer in [producers[name] for name in dependencies[index] if name in producers]:
                    if producer not in is_sorted:
                        stack.append(producer)
                    elif not is_sorted[producer]:
                        name = get_node_name(nodes[index].proto)
                        raise InputError(f"the graph has a cycle through node '{name}'. Export the model again.")
            elif not is_sorted[stack.pop()]:
                is_sorted[index] = True
                sorted_nodes.append(nodes[index])
    return sorted_nodes


def list_dependencies(node: NodeProto, depth: int = 0) -> list[str]:
    """List the node's input names, and the names that its subgraphs capture from the enclosing graph."""
    names = list(filter(None, node.input[:]))
    if node.op_type in _SUBGRAPH_OPS or node.domain:
        for graph in list_subgraphs(node):
            check_nesting_limit(depth + 1)
            local_names = {value.name for value in (*graph.input, *graph.initializer)}
            local_names.update(sparse.values.name for sparse in graph.sparse_initializer)
            local_names.update(name for child in graph.node for name in child.output)
            used_names = [name for child in graph.node for name in list_dependencies(child, depth + 1)]
            used_names += [output.name for output in graph.output]
            names += [name for name in used_names if name not in local_names]
    return names
