"""Infer the output types of common operators directly, which is many times faster than a call to onnx's inference.

A rule accepts a subset of the nodes that onnx accepts, and gives the same types. It never reports an error: every other
node goes to `shape_inference`. tests/graph/test_shape_rules.py compares each rule with onnx at every opset.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from roofline.graph import shape_formulas as formulas
from roofline.graph.ir import InputValues, Operands, Shape, TensorType
from roofline.graph.limits import MAX_RANK
from roofline.graph.protos import AttributeProto, TensorProto

type Formula = Callable[[formulas.Shapes, formulas.Values, formulas.Attributes], Shape | list[Shape] | None]

MIN_OPSET, MAX_OPSET = 9, 29
_MAX_ELEMENTS = 2**48  # with _MAX_ATTRIBUTE, this keeps onnx's 64-bit arithmetic from overflowing
_MAX_ATTRIBUTE = 2**15
_BOOL, _INT64, _FLOAT32 = TensorProto.BOOL, TensorProto.INT64, TensorProto.FLOAT
_FLOATS = frozenset({_FLOAT32, TensorProto.FLOAT16})
_INTEGERS = frozenset({TensorProto.INT32, _INT64})
_QUANTISED = frozenset({TensorProto.INT8, TensorProto.UINT8})
_NUMBERS = _FLOATS | _INTEGERS | {TensorProto.DOUBLE}
_ALL = _NUMBERS | _QUANTISED | {_BOOL}
_T = -1  # in a rule, the dtype that the operands share
_ATTRIBUTE_TYPES = {
    name: attribute_type
    for attribute_type, names in {
        AttributeProto.INT: "allowzero antialias axis ceil_mode count_include_pad end exclude_outside fmod group "
        "keepdims largest noop_with_empty_axes num_outputs saturate sorted start stash_type storage_order to "
        "training_mode transA transB",
        AttributeProto.INTS: "axes dilations kernel_shape output_padding pads perm split strides",
        AttributeProto.FLOAT: "alpha beta cubic_coeff_a epsilon extrapolation_value momentum",
        AttributeProto.STRING: "approximate auto_pad coordinate_transformation_mode keep_aspect_ratio_policy mode "
        "nearest_mode",
        AttributeProto.TENSOR: "value",
    }.items()
    for name in names.split()
}


class ShapeRule(msgspec.Struct, frozen=True):
    formula: Formula
    dtypes: frozenset[int]  # the values of _T
    inputs: tuple[int, ...] | None = (_T,)  # the dtype of each input; None for any number of _T
    attribute_names: str = ""
    optional_count: int = 0  # of trailing inputs
    output_dtype: int = _T
    min_opset: int = MIN_OPSET
    max_opset: int = MAX_OPSET
    value_rank: int = 1  # of the inputs whose values determine the shape
    returns_indices: bool = False  # as a second output


class BoundRule(msgspec.Struct, frozen=True):
    """A rule, and the attributes of a node that it accepts."""

    rule: ShapeRule
    attributes: formulas.Attributes
    output_dtype: int

    def infer_output_types(self, inputs: Operands, values: InputValues) -> list[TensorType] | None:
        """Return None unless the rule accepts `inputs`, whose shapes must be known."""
        rule, dtype = self.rule, _T
        shapes: list[Shape] = []
        input_dtypes = rule.inputs or (_T,) * len(inputs)
        required_count = len(input_dtypes) - rule.optional_count
        if not required_count <= len(inputs) <= len(input_dtypes):
            return None
        for index, tensor in enumerate(inputs):
            if tensor is None:
                if index < required_count:
                    return None
                shapes.append(())
                continue
            expected_dtype = input_dtypes[index]
            if expected_dtype == _T:
                expected_dtype = dtype = tensor.dtype if dtype == _T else dtype
            if tensor.dtype != expected_dtype or tensor.item_shapes is not None:
                return None
            if len(tensor.dims) != rule.value_rank if index in values else not 0 < tensor.elements < _MAX_ELEMENTS:
                return None
            shapes.append(tensor.dims)
        if rule.dtypes and dtype not in rule.dtypes:
            return None
        try:
            lists = {index: value.tolist() for index, value in values.items()} if values else values
            result = rule.formula(shapes, lists, self.attributes)
        except LookupError, ValueError, ZeroDivisionError:
            return None
        if result is None:
            return None
        types: list[TensorType] = []
        for shape in result if isinstance(result, list) else (result,):
            if shape and (min(shape) < 1 or len(shape) > MAX_RANK or math.prod(shape) >= _MAX_ELEMENTS):
                return None
            output_dtype = _INT64 if types and rule.returns_indices else self.output_dtype
            types.append((dtype if output_dtype == _T else output_dtype, shape, None))
        return types


def bind_rule(
    op: str, opset: int, protos: Sequence[AttributeProto], attributes: Mapping[str, Any], output_count: int
) -> BoundRule | None:
    """Return the rule that accepts the attributes `protos`, whose plain values are `attributes`, if there is one."""
    rule = next((rule for rule in RULES.get(op, ()) if rule.min_opset <= opset <= rule.max_opset), None)
    if rule is None or (output_count != 1 + rule.returns_indices and op != "Split"):
        return None
    unused_names, output_dtype = rule.attribute_names.split(), rule.output_dtype
    for proto in protos:
        name = proto.name
        if name not in unused_names or proto.type != _ATTRIBUTE_TYPES[name] or proto.ref_attr_name:
            return None
        unused_names.remove(name)
        if name == "value":
            output_dtype = proto.t.data_type if proto.t.dims[:] == [1] else 0
        elif isinstance(value := attributes[name], tuple):
            if not value or max(map(abs, value)) > _MAX_ATTRIBUTE:
                return None
        elif len(proto.ListFields()) != 3 or (isinstance(value, int) and abs(value) > _MAX_ATTRIBUTE):
            return None  # the three fields are the name, the type and the value
    if op == "Cast":
        output_dtype = max(attributes.get("to", 0), 0)
    if attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch" or output_dtype not in (_T, *_ALL):
        return None
    return BoundRule(rule, {**attributes, formulas.OUTPUT_COUNT: output_count}, output_dtype)


RULES: dict[str, list[ShapeRule]] = {}  # the first rule whose opsets match applies


def _register(names: str, *arguments: Any, **keywords: Any) -> None:
    for name in names.split():
        RULES.setdefault(name, []).append(ShapeRule(*arguments, **keywords))


_UNARY, _BINARY, _TERNARY, _WITH_SIZES = (_T,), (_T, _T), (_T, _T, _T), (_T, _INT64)
_WINDOW = "auto_pad dilations kernel_shape pads strides"
_REDUCTIONS = "ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd"
_RESIZE = "coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value mode nearest_mode"
_RESIZE_18 = f"{_RESIZE} antialias keep_aspect_ratio_policy"
_RESIZE_INPUTS = (_T, _FLOAT32, _FLOAT32, _INT64)
_elementwise, _broadcast = formulas.infer_elementwise, formulas.infer_broadcast

_register("Ceil Cos Erf Exp Floor Log Reciprocal Relu Sigmoid Sin Softplus Sqrt Tanh", _elementwise, _FLOATS)
_register("Abs Neg", _elementwise, _NUMBERS)
_register("Identity", _elementwise, _ALL)
_register("Not", _elementwise, frozenset({_BOOL}))
_register("Cast", _elementwise, _ALL, _UNARY, "to saturate")
_register("Elu LeakyRelu", _elementwise, _FLOATS, _UNARY, "alpha")
_register("HardSigmoid", _elementwise, _FLOATS, _UNARY, "alpha beta")
_register("HardSwish", _elementwise, _FLOATS, min_opset=14)
_register("Gelu", _elementwise, _FLOATS, _UNARY, "approximate", min_opset=20)
_register("Clip", _elementwise, _FLOATS, _TERNARY, optional_count=2, min_opset=11)
_register("PRelu", _elementwise, _FLOATS, _BINARY)
_register("Softmax", formulas.infer_along_axis, _FLOATS, _UNARY, "axis")
_register(
    "LayerNormalization", formulas.infer_along_axis, _FLOATS, _TERNARY, "axis epsilon stash_type", 1, min_opset=17
)
_register(
    "BatchNormalization", formulas.infer_channel_normalization, _FLOATS, (_T,) * 5, "epsilon momentum training_mode"
)
_register("InstanceNormalization", formulas.infer_channel_normalization, _FLOATS, _TERNARY, "epsilon")
_register("QuantizeLinear", _elementwise, _QUANTISED, (_FLOAT32, _FLOAT32, _T), "axis", min_opset=10)
_register("DequantizeLinear", _elementwise, _QUANTISED | {TensorProto.INT32}, (_T, _FLOAT32, _T), "axis", 1, _FLOAT32)

_register("Add Div Mul Sub", _broadcast, _NUMBERS, _BINARY)
_register("Max Min Pow", _broadcast, _FLOATS, _BINARY)
_register("Mod", _broadcast, _INTEGERS, _BINARY, "fmod", min_opset=10)
_register("Equal Greater Less", _broadcast, _NUMBERS, _BINARY, output_dtype=_BOOL, min_opset=11)
_register("Where", _broadcast, _ALL, (_BOOL, _T, _T))

_register("Conv", formulas.infer_conv, _FLOATS, _TERNARY, f"{_WINDOW} group", 1)
_register("ConvTranspose", formulas.infer_deconv, _FLOATS, _TERNARY, f"{_WINDOW} group output_padding", 1)
_register("MaxPool", formulas.infer_pool, _FLOATS, _UNARY, f"{_WINDOW} ceil_mode storage_order")
_register("AveragePool", formulas.infer_pool, _FLOATS, _UNARY, f"{_WINDOW} ceil_mode count_include_pad")
_register("GlobalAveragePool GlobalMaxPool", formulas.infer_global_pool, _FLOATS)
_register("Gemm", formulas.infer_gemm, _FLOATS, _TERNARY, "alpha beta transA transB", 1, min_opset=11)
_register("MatMul", formulas.infer_matmul, _FLOATS, _BINARY)
_register("ReduceSum", formulas.infer_reduce, _NUMBERS, _UNARY, "axes keepdims", max_opset=12)
_register(_REDUCTIONS, formulas.infer_reduce, _NUMBERS, _UNARY, "axes keepdims", max_opset=17)
_register(f"{_REDUCTIONS} ReduceSum", formulas.infer_reduce, _FLOATS, _WITH_SIZES, "keepdims noop_with_empty_axes")

_register("Concat", formulas.infer_concat, _ALL, None, "axis", min_opset=11)
_register("Split", formulas.infer_split, _ALL, _UNARY, "axis split", max_opset=12)
_register("Split", formulas.infer_split, _ALL, _WITH_SIZES, "axis", 1, max_opset=17)
_register("Split", formulas.infer_split_by_count, _ALL, _WITH_SIZES, "axis num_outputs", 1)
_register("Reshape", formulas.infer_reshape, _ALL, _WITH_SIZES, "allowzero")
_register("Flatten", formulas.infer_flatten, _ALL, _UNARY, "axis", min_opset=11)
_register("Squeeze", formulas.infer_squeeze, _ALL, _UNARY, "axes", min_opset=11, max_opset=12)
_register("Squeeze", formulas.infer_squeeze, _ALL, _WITH_SIZES, min_opset=13)
_register("Unsqueeze", formulas.infer_unsqueeze, _ALL, _UNARY, "axes", min_opset=11, max_opset=12)
_register("Unsqueeze", formulas.infer_unsqueeze, _ALL, _WITH_SIZES, min_opset=13)
_register("Transpose", formulas.infer_transpose, _ALL, _UNARY, "perm")
_register("Slice", formulas.infer_slice, _ALL, (_T, *[_INT64] * 4), optional_count=2, min_opset=11)
_register("Gather", formulas.infer_gather, _ALL, _WITH_SIZES, "axis")
_register("GatherElements", formulas.infer_gather_elements, _ALL, _WITH_SIZES, "axis", min_opset=11)
_register("TopK", formulas.infer_top_k, _FLOATS, _WITH_SIZES, "axis largest sorted", min_opset=11, returns_indices=True)
_register("Range", formulas.infer_range, _INTEGERS, _TERNARY, min_opset=11, value_rank=0)
_register("Expand", formulas.infer_expand, _ALL, _WITH_SIZES)
_register("Pad", formulas.infer_pad, _NUMBERS, (_T, _INT64, _T), "mode", 1, min_opset=11)
_register("Resize", formulas.infer_resize, _FLOATS, _RESIZE_INPUTS, _RESIZE, 1, min_opset=11, max_opset=12)
_register("Resize", formulas.infer_resize, _FLOATS, _RESIZE_INPUTS, _RESIZE_18, 3, min_opset=13)
_register("Shape", formulas.infer_shape, _ALL, output_dtype=_INT64, max_opset=14)
_register("Shape", formulas.infer_shape, _ALL, _UNARY, "start end", output_dtype=_INT64)
_register("ConstantOfShape", formulas.infer_constant_of_shape, frozenset(), (_INT64,), "value", output_dtype=_FLOAT32)
