"""What TensorRT's parser rejects in a graph, independent of the release and the device.

Sources: onnx/onnx-tensorrt at e9456d5 (8.2), 7583da4 (8.5) and 73f629e (10.0), and its docs/operators.md of 10.15.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from roofline.backends.cuda.importers import FIRST_VERSIONS, Version
from roofline.graph.forms import parse_attributes
from roofline.graph.ir import Graph, Tensor
from roofline.graph.operators import NMS_PLUGINS, get_operator
from roofline.graph.protos import TensorProto
from roofline.graph.source import SourceGraph, SourceNode

MAX_TOP_K = 3840
QDQ_OPS = ("QuantizeLinear", "DequantizeLinear")


class Restriction(NamedTuple):
    problem: str  # the predicate of a sentence whose subject is the node
    first_version: Version | None  # the first release known to accept the node; None if there is none
    remedy: str
    operand: int | None = None  # the index of the input that must be an initializer, if that is the problem


class Violation(NamedTuple):
    node: SourceNode
    restriction: Restriction


def _format_export(opset: int) -> str:
    return f"Export with torch.onnx.export(..., dynamo=False, opset_version={opset})"


FOLD_REMEDY = "Export with static shapes (Ultralytics: dynamic=False), then fold constants: onnxslim IN.onnx OUT.onnx."
_REDUCE_REMEDY = f"{_format_export(13)}, or up to 17 if the model needs it (Ultralytics: opset=13)."
_REMOVE = "Move it out of the graph, or write a plugin."
_QUANTISE = (
    "Quantise with onnxruntime's quantize_static, QuantFormat.QDQ, QInt8 types and extra_options "
    "ActivationSymmetric=True, QuantizeBias=False."
)
_FLOAT_IO = "Use a float32 tensor, and convert outside the graph."
_IMPORTER_REMEDIES = {
    **dict.fromkeys(
        ("Gelu", "Mish", "Swish", "HardSwish", "LayerNormalization", "GroupNormalization", "CastLike"),
        f"{_format_export(13)}, which decomposes it.",
    ),
    "Attention": f"{_format_export(14)}, which decomposes it.",
    "RMSNormalization": f"Write it with mean and rsqrt. {_format_export(13)}.",
    "Mod": "Write a - a // b * b. For YOLO26, export the raw head (Ultralytics without nms=False), which needs NMS.",
    "IsInf": "Write x.abs() == float('inf').",
    "Trilu": "Multiply by a precomputed mask.",
    "NonZero": "Filter outside the graph (Ultralytics: export without nms=True).",
    "GridSample": "Export a variant without grid_sample, such as one that upsamples with F.interpolate.",
}
_ORT_DOMAINS = ("com.microsoft", "com.ms.")
# The parser selects an importer by name alone, and these have the standard operator's semantics.
_ORT_ALIASES = {("com.microsoft", op) for op in ("Gelu", "GridSample", "Trilu", *QDQ_OPS)}

LOCAL_FUNCTION = Restriction(
    "calls a model-local function", (9, 0), "Inline the functions with onnx.inliner.inline_local_functions."
)
INT32_BIAS = Restriction("dequantises an INT32 bias", (10, 0), _QUANTISE)
# Not a refusal: the values are in a file that is missing.
UNKNOWN_ZERO_POINT = Restriction("has a zero point that cannot be read", (0, 0), "")


def find_violations(graph: Graph, source: SourceGraph) -> list[Violation]:
    """Return every node of `source` that some release rejects, in one pass."""
    violations = [Violation(node, LOCAL_FUNCTION) for node in source.function_calls]
    importer_restrictions: dict[tuple[str, str], Restriction | None] = {}
    for node in source.nodes:
        key = node.domain, node.op
        if key not in importer_restrictions:
            importer_restrictions[key] = find_importer_restriction(*key)
        if restriction := importer_restrictions[key]:
            violations.append(Violation(node, restriction))
        if (rule := _RULES.get(node.op)) and not (restriction and restriction.first_version is None):
            violations += [Violation(node, restriction) for restriction in rule(node, source)]
    unimportable = {key for key, value in importer_restrictions.items() if value and value.first_version is None}
    uint8_violations = _find_uint8_violations(graph, source)
    return violations + [item for item in uint8_violations if (item.node.domain, item.node.op) not in unimportable]


def find_importer_restriction(domain: str, op: str) -> Restriction | None:
    """Return None if every release has an importer or a stock plugin for `op`."""
    if op in NMS_PLUGINS:
        return None
    if get_operator(domain, op).quantised or op == "DynamicQuantizeLinear":
        return Restriction("is quantised, but not in the Q/DQ form", None, _QUANTISE)
    if domain.startswith(_ORT_DOMAINS) and (domain, op) not in _ORT_ALIASES:
        return Restriction("is specific to onnxruntime", None, "Use the export from before onnxruntime optimised it.")
    version = FIRST_VERSIONS.get(op)
    if version == (0, 0):
        return None
    return Restriction("has no importer", version, _IMPORTER_REMEDIES.get(op, _REMOVE))


def _get_input(node: SourceNode, index: int) -> Tensor | None:
    return node.inputs[index] if index < len(node.inputs) else None


def _get_dtype(node: SourceNode, index: int) -> int:
    return tensor.dtype if (tensor := _get_input(node, index)) else TensorProto.UNDEFINED


def _get_attribute(node: SourceNode, name: str, default: Any) -> Any:
    return parse_attributes([item for item in node.proto.attribute[:] if item.name == name]).get(name, default)


def _is_computed(node: SourceNode, index: int, source: SourceGraph) -> bool:
    """Return whether input `index` is present and is neither an initializer nor the output of a Constant."""
    return (tensor := _get_input(node, index)) is not None and tensor not in source.constants.initializers


def _check_reduce(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if (axes := _get_input(node, 1)) is None:
        return
    if _is_computed(node, 1, source):
        yield Restriction("has axes that are not an initializer", None, "Pass the axes as literals.", 1)
    if node.op == "ReduceSum":
        return
    if axes.shape == (0,):
        reduces_all_axes = not _get_attribute(node, "noop_with_empty_axes", 0)
    else:
        output = node.outputs[0] if node.outputs else Tensor("", 0, None)
        reduces_all_axes = output.elements == 1 and (not output.dims or _get_attribute(node, "keepdims", 1))
    if not reduces_all_axes:
        problem = "takes its axes as an input, which the parser ignores, so it would reduce over every axis"
        yield Restriction(problem, (10, 0), _REDUCE_REMEDY)


def _check_constant_parameter(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    name = "axis" if node.op == "CumSum" else "depth"
    tensor = _get_input(node, 1)
    if tensor and tensor.dtype and (tensor.bounded or not tensor.constant):
        yield Restriction(f"has a data-dependent {name}", None, f"Pass the {name} as a literal.")


def _check_qdq(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if (zero_point := _get_input(node, 2)) is None:
        yield Restriction("omits its zero point", (8, 6), _QUANTISE)
    elif (values := source.constants.try_evaluate_constant(zero_point)) is None:
        yield UNKNOWN_ZERO_POINT
    elif values.any():
        yield Restriction("has a zero point that is not 0", None, _QUANTISE)
    if node.op == "DequantizeLinear" and _get_dtype(node, 0) == TensorProto.INT32:
        yield INT32_BIAS


def _check_range(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    is_float = _get_dtype(node, 0) in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
    if is_float and any(_is_computed(node, index, source) for index in range(3)):
        remedy = "Write an integer arange and convert its result to float."
        yield Restriction("is a float range whose inputs are not initializers", (8, 5), remedy)


def _check_selection(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if _get_dtype(node, 0 if node.op == "Gather" else 1) == TensorProto.BOOL:
        yield Restriction("selects BOOL values", (8, 5), "Cast them to INT32 first.")


def _check_top_k(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if _get_dtype(node, 0) in (TensorProto.INT32, TensorProto.INT64):  # the parser casts INT64 to INT32
        yield Restriction("sorts integers", (8, 5), "Cast them to float first.")
    if _is_computed(node, 1, source):
        yield Restriction("has a K that is not an initializer", (8, 6), "Pass K as a literal.", 1)
    tensor = _get_input(node, 1)
    value = None if tensor is None or tensor.bounded else source.constants.try_evaluate_constant(tensor)
    k = int(value.flat[0]) if value is not None and value.size else _get_attribute(node, "k", 0)
    if k > MAX_TOP_K:
        yield Restriction(f"has K = {k:,}", None, f"Lower K to at most {MAX_TOP_K:,}.")


def _check_resize(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    attributes = parse_attributes(node.proto.attribute[:])
    if attributes.get("mode") == "cubic":
        yield Restriction("is cubic", (8, 5), "Interpolate with mode='bilinear'.")
    if attributes.get("antialias"):
        yield Restriction("uses antialiasing", None, "Interpolate with antialias=False.")
    if attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        yield Restriction("has an aspect ratio policy other than stretch", None, "Pass the exact output size.")
    scales_index = 1 if len(node.inputs) == 2 else 2  # opset 10 has no `roi` input
    if _is_computed(node, scales_index, source) and _get_input(node, 3) is None:
        yield Restriction("has computed scales", (8, 5), "Pass the output size or literal scales.", scales_index)


def _check_pool(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if any(dilation != 1 for dilation in _get_attribute(node, "dilations", ())):
        yield Restriction("is dilated", None, "Pool with dilation=1.")
    if any(node.proto.output[1:]):
        yield Restriction("returns indices", None, "Pool with return_indices=False.")


def _check_group_normalization(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if node.scope.opsets.get("", 0) >= 21:
        yield Restriction("is in its opset-21 form", (10, 9), _IMPORTER_REMEDIES[node.op])


def _check_layer_normalization(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if any(node.proto.output[1:]):
        yield Restriction("returns its mean or inverse standard deviation", None, _IMPORTER_REMEDIES[node.op])


def _check_grid_sample(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if (tensor := _get_input(node, 0)) and tensor.shape and len(tensor.shape) != 4:
        yield Restriction(f"has a {len(tensor.shape)}-D input instead of a 4-D one", None, _REMOVE)


def _check_scatter(node: SourceNode, source: SourceGraph) -> Iterator[Restriction]:
    if _get_attribute(node, "reduction", "none") != "none":
        yield Restriction("has a reduction", None, _REMOVE)


def _find_uint8_violations(graph: Graph, source: SourceGraph) -> Iterator[Violation]:
    uint8 = TensorProto.UINT8
    tensors = {tensor for node in source.nodes for tensor in node.outputs if tensor.dtype == uint8}
    tensors.update([tensor for tensor in (*graph.inputs, *source.constants.initializers) if tensor.dtype == uint8])
    internal_tensors = tensors.difference(graph.inputs, graph.outputs)
    for node in source.nodes if tensors else ():
        operands = (*node.inputs, *node.outputs)
        if tensors.isdisjoint(operands):
            continue
        remedy = _QUANTISE if node.op in QDQ_OPS else _FLOAT_IO
        dtypes = {tensor.dtype for tensor in operands if tensor}
        if not internal_tensors.isdisjoint(operands):
            remedy = remedy if node.op in QDQ_OPS else "Cast to float32 directly after the input."
            yield Violation(node, Restriction("uses UINT8 other than as a network input or output", None, remedy))
        elif node.op in QDQ_OPS:
            yield Violation(node, Restriction("uses UINT8", (8, 6), remedy))
        elif node.op == "Cast" and dtypes - {uint8, TensorProto.FLOAT, TensorProto.FLOAT16}:
            yield Violation(node, Restriction("casts between UINT8 and a type other than FP32 or FP16", (8, 6), remedy))
        else:
            yield Violation(node, Restriction("uses UINT8", (8, 5), remedy))


_RULES: dict[str, Callable[[SourceNode, SourceGraph], Iterator[Restriction]]] = {
    **{op: _check_reduce for op in FIRST_VERSIONS if op.startswith("Reduce")},
    **dict.fromkeys(("CumSum", "OneHot"), _check_constant_parameter),
    **dict.fromkeys(QDQ_OPS, _check_qdq),
    **dict.fromkeys(("Gather", "Where"), _check_selection),
    **dict.fromkeys(("MaxPool", "AveragePool", "LpPool"), _check_pool),
    "Range": _check_range,
    "TopK": _check_top_k,
    "Resize": _check_resize,
    "GroupNormalization": _check_group_normalization,
    "LayerNormalization": _check_layer_normalization,
    "GridSample": _check_grid_sample,
    "ScatterND": _check_scatter,
}
