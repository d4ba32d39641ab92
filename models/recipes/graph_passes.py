"""Passes that shrink an ONNX graph without changing its computation."""

from collections.abc import Mapping

import onnx


def rename_inputs(graph: onnx.GraphProto, names: Mapping[str, str]) -> None:
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]


def inline_constants(graph: onnx.GraphProto) -> None:
    """Convert Constant nodes to initializers, and bypass the Identity nodes that forward shared weights."""
    initializer_names = {tensor.name for tensor in graph.initializer}
    aliases = {}
    for node in graph.node:
        if node.op_type == "Constant":
            tensor = graph.initializer.add()
            tensor.CopyFrom(node.attribute[0].t)
            tensor.name = node.output[0]
        elif node.op_type == "Identity" and node.input[0] in initializer_names:
            aliases[node.output[0]] = node.input[0]
    rename_inputs(graph, aliases)
    _set_nodes(graph, [node for node in graph.node if node.op_type != "Constant" and node.output[0] not in aliases])


def remove_dead_nodes(graph: onnx.GraphProto) -> None:
    live_names = {output.name for output in graph.output}
    live_nodes = []
    for node in reversed(graph.node):
        if live_names.intersection(node.output):
            live_names.update(node.input)
            live_nodes.append(node)
    _set_nodes(graph, live_nodes[::-1])
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in live_names:
            del graph.initializer[index]


def shorten_names(graph: onnx.GraphProto) -> None:
    """Number the tensors and merge equal constants. Nodes keep their names, which contain the module paths."""
    names: dict[str, str] = {}
    by_content: dict[bytes, str] = {}
    for tensor in graph.initializer:
        name, tensor.name = tensor.name, ""
        tensor.name = names[name] = by_content.setdefault(tensor.SerializeToString(), f"w{len(by_content)}")
    unique = list({tensor.name: tensor for tensor in graph.initializer}.values())
    graph.ClearField("initializer")
    graph.initializer.extend(unique)

    for index, output in enumerate(graph.output):
        names[output.name] = f"output{index}"
        output.name = names[output.name]
        for axis, dimension in enumerate(output.type.tensor_type.shape.dim):
            if dimension.dim_param:
                dimension.dim_param = f"{output.name}_{axis}" if axis else "batch"
    for node in graph.node:
        node.output[:] = [names.setdefault(name, f"t{len(names)}") for name in node.output]
        node.ClearField("doc_string")
    rename_inputs(graph, names)
    graph.ClearField("value_info")


def _set_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    graph.ClearField("node")
    graph.node.extend(nodes)
