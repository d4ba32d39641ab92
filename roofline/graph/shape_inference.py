"""Infer one node's output types with onnx's rules, or with onnxruntime where onnx has no rule."""

import functools
import re
from copy import replace
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, defs, helper

from roofline.graph.constant_folding import Array
from roofline.graph.ir import InputValues, Operands, Tensor, TensorType
from roofline.graph.limits import MAX_PROBE_ELEMENTS, MAX_RANK
from roofline.graph.operators import Operator, OperatorKind
from roofline.graph.validation import ShapeError

_MIN_POOL_OPSET = 22  # earlier rules keep a final ceil_mode window that starts in the padding, and no runtime does
_MAX_PROBE_OPSET = 23  # onnxruntime rejects opsets newer than itself, and the probed operators are unchanged since
_UNPROBED_KINDS = (
    OperatorKind.data_dependent,
    OperatorKind.unknown,
)  # zero inputs would give a plausible but wrong size


def infer_output_types(
    node: NodeProto, operator: Operator, inputs: Operands, values: InputValues, opset: int
) -> list[TensorType]:
    """Return the type of each named output. Raise ShapeError if `node` does not accept `inputs`."""
    if operator.kind is OperatorKind.pool and not node.domain:
        opset = max(opset, _MIN_POOL_OPSET)
    if node.op_type == "Range":  # runtimes accept a one-element list as a scalar, and exporters rely on that
        inputs = tuple(replace(tensor, shape=()) if tensor and tensor.elements == 1 else tensor for tensor in inputs)
        values = {index: value.squeeze() for index, value in values.items()}
    elif node.op_type == "Pad" and 3 in values:  # `axes` may be int32, which onnx's rule cannot read
        values = {**values, 3: values[3].astype("int64")}
    types = _infer_with_onnx(_copy_with_positional_names(node), inputs, values, opset)
    has_values = all(index in values for index in operator.shape_indices if index < len(inputs) and inputs[index])
    if any(shape is None for _, shape, _ in types) and has_values and operator.kind not in _UNPROBED_KINDS:
        types = _probe_node(node, inputs, values, opset) or types
    for _, shape, _ in types:
        if shape and (min(shape) < 0 or len(shape) > MAX_RANK):
            raise ShapeError(f"its output would have the shape {shape[:MAX_RANK]}")
    return types


def _infer_with_onnx(node: NodeProto, inputs: Operands, values: InputValues, opset: int) -> list[TensorType]:
    schema = _find_schema(node.op_type, node.domain, opset)
    types = {}
    if schema is not None:
        if (index := _find_variadic_index(schema)) is not None and "" in node.input[index:]:
            raise ShapeError("one of its inputs has an empty name")  # onnx accepts that, and onnxruntime crashes
        for index in reversed(range(len(node.attribute))):  # converters store their metadata as extra attributes
            if node.attribute[index].name not in _get_attribute_names(schema):
                del node.attribute[index]
        input_types = {f"in{index}": _make_type_proto(tensor) for index, tensor in enumerate(inputs) if tensor}
        data = {f"in{index}": onnx.numpy_helper.from_array(value) for index, value in values.items()}
        imports = [helper.make_opsetid(node.domain, max(opset, schema.since_version))]
        try:
            types = onnx.shape_inference.infer_node_outputs(schema, node, input_types, data, opset_imports=imports)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError) as error:
            raise ShapeError(re.sub(r"\[\w+Error\] ?|\s*==> Context.*", "", str(error), flags=re.S).strip()) from None
    return [_parse_type_proto(types.get(name, onnx.TypeProto())) for name in node.output if name]


@functools.cache
def _find_schema(op: str, domain: str, opset: int) -> defs.OpSchema | None:
    """Return the schema nearest to `opset`. Exports for TensorRT and onnxruntime use operators of other opsets."""
    latest_opset = defs.onnx_opset_version()
    for version in (*range(min(opset, latest_opset), 0, -1), *range(max(opset, 0) + 1, latest_opset + 1)):
        if defs.has(op, version, domain) and not (schema := defs.get_schema(op, version, domain)).deprecated:
            return schema
    return None


@functools.cache
def _find_variadic_index(schema: defs.OpSchema) -> int | None:
    variadic = defs.OpSchema.FormalParameterOption.Variadic
    return next((index for index, parameter in enumerate(schema.inputs) if parameter.option == variadic), None)


@functools.cache
def _get_attribute_names(schema: defs.OpSchema) -> frozenset[str]:
    return frozenset(schema.attributes)


def _probe_node(node: NodeProto, inputs: Operands, values: InputValues, opset: int) -> list[TensorType] | None:
    """Use onnxruntime's inference or, failing that, run `node` on zeros. Return None if it cannot build the node.

    The output shapes must depend on no operand values other than `values`.
    """
    from roofline.io.ort import is_onnxruntime_installed, onnxruntime, require_onnxruntime

    feeds = {f"in{index}": tensor for index, tensor in enumerate(inputs) if tensor and index not in values}
    model = _make_probe_model(node, feeds, values, opset)
    is_runnable = sum(tensor.elements for tensor in feeds.values()) <= MAX_PROBE_ELEMENTS
    use_reference = not is_onnxruntime_installed() and is_runnable and node.domain in ("", "ai.onnx")
    if use_reference and (types := _run_reference_evaluator(model, feeds)):
        return types
    require_onnxruntime(f"Shape inference for {node.domain or 'ai.onnx'}.{node.op_type}")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions share no base class
        if "ShapeInferenceError" in str(error):
            raise ShapeError(str(error).rpartition("]")[2].strip()) from None
        return None
    outputs = session.get_outputs()
    dtypes = [onnx.TensorProto.DataType.Value(output.type.rpartition("(")[2].strip(")").upper()) for output in outputs]
    # onnxruntime reports an unknown rank like a scalar, and overstates the output of a ceil_mode pool.
    ceil_mode = any(attribute.name == "ceil_mode" and attribute.i for attribute in node.attribute)
    if not ceil_mode and all(output.shape and all(isinstance(dim, int) for dim in output.shape) for output in outputs):
        return [(dtype, tuple(output.shape), None) for dtype, output in zip(dtypes, outputs, strict=True)]
    if not is_runnable:
        return None
    try:
        results = session.run(None, {name: _make_zeros(tensor) for name, tensor in feeds.items()})
    except Exception:
        return None
    return _get_result_types(dtypes, results)


def _run_reference_evaluator(model: onnx.ModelProto, feeds: dict[str, Tensor]) -> list[TensorType] | None:
    """Run `model` on zeros with onnx's reference implementation. Return None if that fails."""
    from onnx.reference import ReferenceEvaluator

    try:
        with np.errstate(all="ignore"):
            zeros = {name: _make_zeros(tensor) for name, tensor in feeds.items()}
            results: Any = ReferenceEvaluator(model).run(None, zeros)
        arrays = [result[0] if isinstance(result, list) else result for result in results]
        return _get_result_types([helper.np_dtype_to_tensor_dtype(array.dtype) for array in arrays], results)
    except Exception:  # the reference implementation raises arbitrary NumPy exceptions
        return None


def _get_result_types(dtypes: list[int], results: list[Any]) -> list[TensorType]:
    return [
        (dtype, (sum(item.size for item in result),), tuple(item.shape for item in result))
        if isinstance(result, list)
        else (dtype, result.shape, None)
        for dtype, result in zip(dtypes, results, strict=True)
    ]


def _parse_type_proto(proto: onnx.TypeProto) -> TensorType:
    tensor_type = proto.tensor_type
    is_static = tensor_type.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor_type.shape.dim)
    return tensor_type.elem_type, tuple(dim.dim_value for dim in tensor_type.shape.dim) if is_static else None, None


def _make_type_proto(tensor: Tensor) -> onnx.TypeProto:
    if tensor.item_shapes is None:
        return helper.make_tensor_type_proto(tensor.dtype, tensor.shape)
    return helper.make_sequence_type_proto(helper.make_tensor_type_proto(tensor.dtype, None))


def _copy_with_positional_names(node: NodeProto) -> NodeProto:
    """Copy `node` and name its operands by index, so that a tensor that is used twice becomes two operands."""
    copy = NodeProto(op_type=node.op_type, domain="" if node.domain == "ai.onnx" else node.domain)
    copy.attribute.extend(node.attribute)
    copy.input.extend(name and f"in{index}" for index, name in enumerate(node.input))
    copy.output.extend(name and f"out{index}" for index, name in enumerate(node.output))
    return copy


def _make_probe_model(node: NodeProto, feeds: dict[str, Tensor], values: InputValues, opset: int) -> onnx.ModelProto:
    node = _copy_with_positional_names(node)
    inputs = [helper.make_value_info(name, _make_type_proto(tensor)) for name, tensor in feeds.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    initializers = [onnx.numpy_helper.from_array(value, f"in{index}") for index, value in values.items()]
    graph = helper.make_graph([node], "probe", inputs, outputs, initializers)
    opsets = {"": _MAX_PROBE_OPSET, node.domain: min(opset, _MAX_PROBE_OPSET)}
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    return helper.make_model(graph, ir_version=10, opset_imports=imports)


def _make_zeros(tensor: Tensor) -> Array | list[Array]:
    dtype, item_shapes = helper.tensor_dtype_to_np_dtype(tensor.dtype), tensor.item_shapes
    return np.zeros(tensor.dims, dtype) if item_shapes is None else [np.zeros(shape, dtype) for shape in item_shapes]
