"""Removing the trained values from a graph, while keeping the constants that shape inference reads."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto
from onnx.numpy_helper import from_array

from roofline.graph.reader import MissingDataError, iter_stored_tensors, read_model

# Shape inference reads integer constants and short scale vectors. Every other stored tensor is a weight.
_SHAPE_TYPES = (TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL)
_MAX_SHAPE_VALUES = 4096
_MAX_SCALES = 8
_WEIGHT_OP_PREFIXES = ("Conv", "Gemm", "MatMul", "QLinear", "QGemm")
_ARITHMETIC_OPS = frozenset({"Add", "Sub", "Mul", "Div", "Sum"})
_LAYOUT_OPS = frozenset({"Cast", "Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})


def strip_weights(path: Path) -> bytes:
    """Serialize the model at `path` with each weight replaced by a reference to a nonexistent external file."""
    file = read_model(path)
    model = deepcopy(file.proto) if file.is_in_memory else file.proto
    for tensor in iter_stored_tensors(model):
        stripped = _create_placeholder(tensor)
        if math.prod(tensor.dims) <= (_MAX_SHAPE_VALUES if tensor.data_type in _SHAPE_TYPES else _MAX_SCALES):
            with suppress(MissingDataError):
                stripped = from_array(file.read_tensor(tensor), tensor.name)
        tensor.CopyFrom(stripped)
    for tensor in _find_int32_weights(model):
        tensor.CopyFrom(_create_placeholder(tensor))
    messages: list[Any] = [model, model.graph, *model.graph.node]
    for message in messages:  # exporters write dates, local paths and stack traces to these fields
        message.ClearField("doc_string")
        message.ClearField("metadata_props")
    return bytes(model.SerializeToString(deterministic=True))


def _create_placeholder(tensor: TensorProto) -> TensorProto:
    placeholder = TensorProto(
        name=tensor.name, dims=tensor.dims, data_type=tensor.data_type, data_location=TensorProto.EXTERNAL
    )
    placeholder.external_data.add(key="location", value="absent")
    return placeholder


def _iter_scopes(scopes: Iterable[GraphProto | FunctionProto]) -> Iterator[GraphProto | FunctionProto]:
    for scope in scopes:
        yield scope
        yield from _iter_scopes(item.g for node in scope.node for item in node.attribute if item.HasField("g"))


def _find_int32_weights(model: ModelProto) -> list[TensorProto]:
    """Return the stored INT32 tensors that no shape depends on, such as the biases of a quantised graph."""
    scopes = list(_iter_scopes([model.graph, *model.functions]))
    graphs = [scope for scope in scopes if isinstance(scope, GraphProto)]
    nodes = [node for scope in scopes for node in scope.node]
    stored = [(tensor.name, tensor) for graph in graphs for tensor in graph.initializer]
    stored += [(node.output[0], item.t) for node in nodes if node.op_type == "Constant" for item in node.attribute]
    if not (candidates := [(name, tensor) for name, tensor in stored if tensor.data_type == TensorProto.INT32]):
        return []
    activations = _find_activations(nodes, {value.name for value in model.graph.input} - dict(stored).keys())
    parameters = {(function.domain, function.name): function.input for function in model.functions}
    # `required` has the values that shape inference may read, and `sources` the values that each is computed from.
    required = [value.name for graph in graphs[1:] for value in graph.output]
    required += [name for function in model.functions for name in function.output]
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for index, name in enumerate(node.input):
            if index < len(names := parameters.get((node.domain, node.op_type), ())):
                sources[names[index]].append(name)
            elif node.op_type in _ARITHMETIC_OPS or (node.op_type in _LAYOUT_OPS and index == 0):
                if node.output[0] not in activations:
                    sources[node.output[0]].append(name)
            elif not (node.op_type.startswith(_WEIGHT_OP_PREFIXES) or (node.op_type, index) == ("DequantizeLinear", 0)):
                required.append(name)
    required_names = _find_reachable(required, sources)
    return [tensor for name, tensor in candidates if name not in required_names]


def _find_activations(nodes: list[NodeProto], input_names: set[str]) -> set[str]:
    """Return the values that depend on the data of the inputs, rather than only on their shapes."""
    successors: defaultdict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for name in filter(None, node.input) if node.op_type not in ("Shape", "Size") else ():
            successors[name] += node.output
    return _find_reachable(input_names, successors)


def _find_reachable(roots: Iterable[str], edges: dict[str, list[str]]) -> set[str]:
    pending, visited = list(roots), set()
    while pending:
        if (name := pending.pop()) not in visited:
            visited.add(name)
            pending += edges.get(name, ())
    return visited
