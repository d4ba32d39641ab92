"""Conversion of FP32 probes to FP16 or INT8, for strongly typed builds (TensorRT 11 and later)."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, version_converter

_QUANTIZED_OPSET = 19  # the first in which QuantizeLinear accepts FP16
_QUANTIZED_IR_VERSION = 9
_QUANTIZED_OPS = ("Conv", "ConvTranspose")
_ACTIVATION_SCALE = 1 / 16  # arbitrary, because the latency does not depend on it


def convert_probe(model: onnx.ModelProto, precision: str) -> onnx.ModelProto:
    """Return `model` in FP16, with quantised convolution operands if `precision` is `int8`. `model` may be modified."""
    if precision == "int8":
        model = version_converter.convert_version(model, _QUANTIZED_OPSET)
        model.ir_version = _QUANTIZED_IR_VERSION
    _convert_to_fp16(model.graph)
    if precision == "int8":
        _insert_quantization(model.graph)
    return model


def _convert_to_fp16(graph: onnx.GraphProto) -> None:
    fp32_names = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in fp32_names:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    del graph.value_info[:]


def _insert_quantization(graph: onnx.GraphProto) -> None:
    """Insert a symmetric Q/DQ pair on each convolution operand. All consumers read it, so residual adds can fuse."""
    operands = {name for node in graph.node if node.op_type in _QUANTIZED_OPS for name in node.input[:2]}
    scales = {
        tensor.name: max(float(abs(numpy_helper.to_array(tensor)).max()) / 127, 1e-4)
        for tensor in graph.initializer
        if tensor.name in operands
    }
    nodes, quantized_names = [], set()
    for node in graph.node:
        for index, name in enumerate(node.input):
            if name not in operands:
                continue
            node.input[index] = f"{name}_dq"
            if name not in quantized_names:
                quantized_names.add(name)
                scale = numpy_helper.from_array(np.array(scales.get(name, _ACTIVATION_SCALE), "f2"), f"{name}_scale")
                zero_point = numpy_helper.from_array(np.array(0, np.int8), f"{name}_zero_point")
                graph.initializer.extend([scale, zero_point])
                parameters = [scale.name, zero_point.name]
                nodes.append(helper.make_node("QuantizeLinear", [name, *parameters], [f"{name}_q"]))
                nodes.append(helper.make_node("DequantizeLinear", [f"{name}_q", *parameters], [f"{name}_dq"]))
        nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
