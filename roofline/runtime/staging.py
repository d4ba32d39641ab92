"""Staging of a runnable copy of a model, with random values for absent weights and with the requested input shapes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import load_external_data_for_tensor

from roofline.errors import InputError
from roofline.graph.inputs import get_declared_shape
from roofline.graph.ir import Tensor
from roofline.graph.reader import iter_stored_tensors, list_subgraphs, read_model
from roofline.runtime.weights import QUANTISATION_SCALE, TensorUse, generate_random_weights

_WEIGHTS_FILE = "weights.bin"
_INLINE_BYTES = 1024  # shape inference reads only inline tensors
_PAGE_BYTES = 4096


class StagedModel(NamedTuple):
    path: Path
    random_weights: bool


def stage_model(path: Path, inputs: Sequence[Tensor], directory: Path, name_nodes: bool = False) -> StagedModel:
    """Return `path` if the model runs unmodified, and otherwise a copy in `directory`."""
    file = read_model(path)
    absent_files = set(file.list_missing_data_files())
    resized = _resize_inputs(file.proto.graph, inputs)
    if not absent_files and not resized and not (name_nodes and not all(node.name for node in file.proto.graph.node)):
        return StagedModel(path, False)
    model = onnx.load(path, format="protobuf", load_external_data=False)
    _resize_inputs(model.graph, inputs)
    for node in model.graph.node:
        node.name = node.name or (node.output[0] if node.output else "")
    try:
        _write_weights(model, path.parent, absent_files, directory / _WEIGHTS_FILE)
        (directory / "model.onnx").write_bytes(model.SerializeToString())
    except OSError as error:
        raise InputError(f"{path}: its copy in {directory} cannot be written: {error.strerror}. Set TMPDIR.") from None
    except (onnx.checker.ValidationError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: its weights cannot be read ({error}). Export it again.") from None
    return StagedModel(directory / "model.onnx", bool(absent_files))


def _resize_inputs(graph: onnx.GraphProto, inputs: Sequence[Tensor]) -> bool:
    """Set the static dimensions to those of `inputs`, and return whether any changed. Dynamic ones stay dynamic."""
    shapes, resized = {tensor.name: tensor.dims for tensor in inputs}, False
    for value in graph.input:
        dimensions = zip(get_declared_shape(value) or (), shapes.get(value.name, ()), strict=False)
        for axis, (declared, requested) in enumerate(dimensions):
            if isinstance(declared, int) and declared != requested:
                value.type.tensor_type.shape.dim[axis].dim_value, resized = requested, True
    if resized:
        graph.ClearField("value_info")
        for value in graph.output:
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
    return resized


def _write_weights(model: onnx.ModelProto, source_directory: Path, absent_files: set[str], destination: Path) -> None:
    """Write one tensor at a time, which bounds memory use and avoids protobuf's 2 GB limit."""
    uses, rng = _collect_tensor_uses(model.graph), np.random.default_rng(0)
    bias_scales = _compute_bias_scales(model.graph) if absent_files else {}
    with destination.open("wb") as stream:
        for tensor in iter_stored_tensors(model):
            if tensor.data_location != onnx.TensorProto.EXTERNAL:
                continue
            if any(entry.key == "location" and entry.value in absent_files for entry in tensor.external_data):
                values = generate_random_weights(tuple(tensor.dims), tensor.data_type, uses[tensor.name], rng)
                if tensor.name in bias_scales:
                    values = np.resize(bias_scales[tensor.name], values.shape).astype(values.dtype)
                data = onnx.numpy_helper.from_array(values).raw_data
            else:
                load_external_data_for_tensor(tensor, str(source_directory))
                data = tensor.raw_data
            for field in ("raw_data", "external_data", "data_location"):
                tensor.ClearField(field)
            if len(data) <= _INLINE_BYTES:
                tensor.raw_data = data
                continue
            offset = stream.seek(math.ceil(stream.tell() / _PAGE_BYTES) * _PAGE_BYTES)
            stream.write(data)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("location", destination.name), ("offset", offset), ("length", len(data))):
                tensor.external_data.add(key=key, value=str(value))


def _compute_bias_scales(graph: onnx.GraphProto) -> dict[str, NDArray[np.float32]]:
    """Return each bias scale as the product of the operands' scales, which onnxruntime requires for INT8 QDQ layers."""
    inline = {tensor.name: tensor for tensor in graph.initializer if tensor.data_location != onnx.TensorProto.EXTERNAL}
    scales = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "DequantizeLinear"}
    bias_scales = {}
    for node in graph.node:
        has_bias = node.op_type in ("Conv", "ConvTranspose", "Gemm") and len(node.input) == 3
        if has_bias and scales.keys() >= {*node.input}:
            *operands, bias = (scales[name] for name in node.input)
            arrays = {name: onnx.numpy_helper.to_array(inline[name]) for name in operands if name in inline}
            first, second = (arrays.get(name, QUANTISATION_SCALE) for name in operands)
            bias_scales[bias] = np.asarray(first * second, np.float32)
    return bias_scales


def _collect_tensor_uses(graph: onnx.GraphProto) -> defaultdict[str, set[TensorUse]]:
    """Return the consumers of each stored tensor, following Identity and Cast nodes."""
    uses: defaultdict[str, set[TensorUse]] = defaultdict(set)
    for node in reversed(list(_iter_nodes(graph))):
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            node.attribute[0].t.name = node.output[0]
        for index, name in enumerate(node.input):
            uses[name] |= uses[node.output[0]] if node.op_type in ("Identity", "Cast") else {(node.op_type, index)}
    return uses


def _iter_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for subgraph in list_subgraphs(node):
            yield from _iter_nodes(subgraph)
