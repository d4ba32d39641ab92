"""The numeric precision of a graph, from its operators and the element types of its weights."""

import math
from collections import Counter

import onnx
from onnx import TensorProto

from roofline.graph.reader import iter_stored_tensors

_FLOAT_PRECISIONS: dict[int, str] = {
    TensorProto.DOUBLE: "fp64",
    TensorProto.FLOAT: "fp32",
    TensorProto.FLOAT16: "fp16",
    TensorProto.BFLOAT16: "bf16",
}
_QUANTISED_PRECISIONS: dict[int, str] = {
    **dict.fromkeys((TensorProto.INT4, TensorProto.UINT4), "int4"),
    **dict.fromkeys((TensorProto.INT8, TensorProto.UINT8), "int8"),
    **dict.fromkeys((TensorProto.INT16, TensorProto.UINT16), "int16"),
    **dict.fromkeys((TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2), "fp8"),
}
_QUANTISED_OPERATOR_PREFIXES = ("DequantizeLinear", "QLinear", "QGemm", "ConvInteger", "MatMulInteger")


def infer_precision(model: onnx.ModelProto) -> str:
    """Return the precision of most of the weights of `model`, counting only quantised types in a quantised graph."""
    is_quantised = any(node.op_type.startswith(_QUANTISED_OPERATOR_PREFIXES) for node in model.graph.node)
    precisions = _QUANTISED_PRECISIONS if is_quantised else _FLOAT_PRECISIONS
    element_counts: Counter[str] = Counter()
    for tensor in iter_stored_tensors(model):
        if tensor.data_type in precisions:
            element_counts[precisions[tensor.data_type]] += math.prod(tensor.dims)
    if element_counts:
        return element_counts.most_common(1)[0][0]
    return "int8" if is_quantised else precisions.get(model.graph.input[0].type.tensor_type.elem_type, "fp32")
