"""A traced graph as a compact table of operators and shapes, so that a fit needs no ONNX file."""

import gzip
import json
from pathlib import Path

from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import get_operator
from roofline.io.files import replace_file

TABLE_FORMAT = 1


def write_table(graph: Graph, path: Path) -> None:
    """Write `graph` to `path` without names and constant nodes, which do not affect latency."""
    tensor_indices: dict[Tensor, int] = {}

    def index_tensors(tensors: tuple[Tensor | None, ...]) -> list[int | None]:
        return [tensor_indices.setdefault(tensor, len(tensor_indices)) if tensor else None for tensor in tensors]

    nodes = [
        [
            "" if get_operator("", node.op) == node.operator else "com.microsoft",
            node.op,
            index_tensors(node.inputs),
            index_tensors(node.outputs),
            {key: value for key, value in node.attributes.items() if isinstance(value, int | str | tuple)},
            node.repeats,
        ]
        for node in graph.nodes
        if not node.constant
    ]
    table = {
        "format": TABLE_FORMAT,
        "batch": graph.batch,
        "inputs": index_tensors(graph.inputs),
        "outputs": index_tensors(graph.outputs),
        "nodes": nodes,
        "tensors": [[tensor.dtype, tensor.shape, int(tensor.constant)] for tensor in tensor_indices],
    }
    replace_file(path, gzip.compress(json.dumps(table, separators=(",", ":")).encode(), mtime=0))


def read_table(path: Path) -> Graph:
    table = json.loads(gzip.decompress(path.read_bytes()))
    tensors = [
        Tensor(f"t{index}", dtype, None if shape is None else tuple(shape), bool(constant))
        for index, (dtype, shape, constant) in enumerate(table["tensors"])
    ]
    nodes = [
        Node(
            f"{op}_{node_index}",
            op,
            get_operator(domain, op),
            tuple(None if index is None else tensors[index] for index in inputs),
            tuple(tensors[index] for index in outputs),
            {key: tuple(value) if isinstance(value, list) else value for key, value in attributes.items()},
            repeats=repeats,
        )
        for node_index, (domain, op, inputs, outputs, attributes, repeats) in enumerate(table["nodes"])
    ]
    inputs, outputs = (tuple(tensors[index] for index in table[key]) for key in ("inputs", "outputs"))
    return Graph(tuple(nodes), inputs, outputs, table["batch"], opset=0)
