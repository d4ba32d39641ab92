"""Resolve one node's outputs by inference, evaluation, an upper bound or the file's declared shapes."""

import math
from collections.abc import Hashable, Sequence
from itertools import chain, repeat

from roofline.graph.constant_folding import ConstantFolder, DeferredConstant
from roofline.graph.forms import NodeForm
from roofline.graph.inputs import ResolvedInputs, get_declared_shape
from roofline.graph.ir import InputValues, Node, Tensor, TensorType
from roofline.graph.operators import NMS_PLUGINS, ZERO_TRAFFIC_KINDS, OperatorKind
from roofline.graph.protos import GraphProto, NodeProto, TensorProto, ValueInfoProto
from roofline.graph.reader import MissingDataError
from roofline.graph.toposort import ParsedNode
from roofline.graph.validation import ShapeError, find_shape_error

_UNKNOWN_TYPE: TensorType = (0, None, None)
_MAX_CACHED_SIGNATURES = 1 << 14
_BOUNDED_OPS = ("NonZero", "NonMaxSuppression", "Unique", "Compress", "TopK", "Slice")

# The output types of each validated node, by everything that they depend on. Repeated blocks make most lookups hits.
_type_cache: dict[Hashable, list[TensorType]] = {}


class OutputResolver:
    def __init__(self, constants: ConstantFolder, inputs: ResolvedInputs) -> None:
        self.upper_bound_outputs: set[Tensor] = set()  # the first output of each node that was sized by a bound
        self._constants, self._inputs = constants, inputs
        self._value_infos: dict[int, tuple[GraphProto, dict[str, ValueInfoProto]]] = {}

    def resolve_outputs(self, node: Node, parsed: ParsedNode, form: NodeForm, graphs: Sequence[GraphProto]) -> None:
        """Set the outputs of `node`, which `graphs` enclose."""
        inputs = node.inputs
        signature: list[Hashable] = [form]
        for tensor in inputs:
            if tensor is None:
                signature.append(None)
            elif tensor.shape is None:
                return attach_outputs(node, parsed, form, self._get_declared_types(node, parsed.proto, graphs))
            else:
                signature += (tensor.dtype, tensor.shape, tensor.item_shapes)
        if form.is_unknown:
            types = self._infer_unknown_operator(node, parsed.proto, form.opset, graphs)
            return attach_outputs(node, parsed, form, types)
        values = {}
        try:
            for index in form.operator.shape_indices:
                if index < len(inputs) and (value := self._constants.evaluate_constant(inputs[index])) is not None:
                    values[index] = value
                    signature += (index, data if len(data := value.tobytes()) <= 512 else hash(data))
        except MissingDataError as error:
            attach_outputs(node, parsed, form, [])
            node.uncounted_reason = str(error)
            return None
        if cached_types := _type_cache.get(key := tuple(signature)):
            return attach_outputs(node, parsed, form, cached_types)
        if not (form.rule and (types := form.rule.infer_output_types(inputs, values) or [])):
            from roofline.graph.shape_inference import infer_output_types

            types = infer_output_types(parsed.proto, form.operator, inputs, values, form.opset)
            if any([shape is None for _, shape, _ in types]):
                return self._resolve_dynamic_outputs(node, parsed, form, types, values)
        attach_outputs(node, parsed, form, types)
        if reason := find_shape_error(node):
            raise ShapeError(reason)
        if len(_type_cache) >= _MAX_CACHED_SIGNATURES:
            _type_cache.clear()
        _type_cache[key] = types
        return None

    def _resolve_dynamic_outputs(
        self, node: Node, parsed: ParsedNode, form: NodeForm, types: list[TensorType], values: InputValues
    ) -> None:
        """Set the outputs of a node for which inference gave `types`, with at least one unknown shape."""
        inputs = node.inputs
        indices = [index for index in node.operator.shape_indices if index < len(inputs)]
        operand_values = (self._constants.try_evaluate_constant(tensor) for tensor in inputs if tensor)
        if node.operator.kind is OperatorKind.data_dependent and all(value is not None for value in operand_values):
            self._evaluate_outputs(node, parsed, form)
        elif bounds := self._compute_upper_bounds(node):
            types = [bound for name, bound in zip(parsed.outputs, bounds, strict=False) if name]
            attach_outputs(node, parsed, form, types, bounded=True)
            self.upper_bound_outputs.add(node.outputs[0])
        elif any(inputs[index] and index not in values for index in indices):
            attach_outputs(node, parsed, form, types, bounded=True)
        else:
            attach_outputs(node, parsed, form, types)
            if not node.has_known_shapes:
                node.uncounted_reason = "neither onnx nor onnxruntime gives its shape"

    def _evaluate_outputs(self, node: Node, parsed: ParsedNode, form: NodeForm) -> None:
        """Evaluate a data-dependent operator whose inputs are all constant, as in old exports of arange."""
        from onnx.helper import np_dtype_to_tensor_dtype

        arrays = self._constants.evaluate_node(DeferredConstant(node, parsed.proto, form.opset))
        types = [(np_dtype_to_tensor_dtype(array.dtype), array.shape, None) for array in arrays]
        attach_outputs(node, parsed, form, types)
        self._constants.sources.update(zip(node.outputs, arrays, strict=False))

    def _compute_upper_bounds(self, node: Node) -> list[TensorType]:
        """Return the largest possible type of each output, or an empty list if the size has no bound."""
        source = node.inputs[0] if node.inputs else None
        if source is None or node.operator.base not in _BOUNDED_OPS:
            return []
        shape, axis = source.dims, node.attributes.get("axis")
        length = source.elements if axis is None else shape[axis]
        filtered_type = (source.dtype, (length,) if axis is None else shape, None)
        match node.operator.base:
            case "NonZero":
                return [(TensorProto.INT64, (max(len(shape), 1), source.elements), None)]
            case "NonMaxSuppression" if node.op in NMS_PLUGINS:
                return _compute_plugin_bounds(node)
            case "NonMaxSuppression":
                *batch_and_classes, box_count = node.data[1].dims
                limit = self._constants.try_evaluate_constant(node.inputs[2]) if len(node.inputs) > 2 else None
                boxes_per_class = box_count if limit is None else min(box_count, max(int(limit.flat[0]), 0))
                return [(TensorProto.INT64, (math.prod(batch_and_classes) * boxes_per_class, 3), None)]
            case "Unique":
                return [filtered_type, *[(TensorProto.INT64, (length,), None)] * 3]
            case "Compress":
                return [filtered_type]
            case "TopK":
                return [(source.dtype, shape, None), (TensorProto.INT64, shape, None)]
        return [(source.dtype, shape, None)]

    def _infer_unknown_operator(
        self, node: Node, proto: NodeProto, opset: int, graphs: Sequence[GraphProto]
    ) -> list[TensorType]:
        from roofline.graph.shape_inference import infer_output_types

        try:
            types = infer_output_types(proto, node.operator, node.inputs, {}, opset)
        except ShapeError:
            types = []
        return types if types and types[0][1] is not None else self._get_declared_types(node, proto, graphs)

    def _get_declared_types(self, node: Node, proto: NodeProto, graphs: Sequence[GraphProto]) -> list[TensorType]:
        """Return the declared output types of an unknown operator, unless they are for another input size."""
        if node.operator.kind is not OperatorKind.unknown or self._inputs.overridden_shapes:
            return []
        types = []
        for name in filter(None, proto.output):
            value = next((value for graph in graphs if (value := self._get_value_infos(graph).get(name))), None)
            declared = get_declared_shape(value) if value else None
            dims = [dim if isinstance(dim, int) else self._inputs.symbol_sizes.get(dim, -1) for dim in declared or ()]
            dtype = value.type.tensor_type.elem_type if value else 0
            is_known = dtype and declared is not None and -1 not in dims
            types.append((dtype, tuple(dims), None) if is_known else _UNKNOWN_TYPE)
        return types

    def _get_value_infos(self, graph: GraphProto) -> dict[str, ValueInfoProto]:
        if id(graph) not in self._value_infos:  # the entry references the graph, so that its id is not reused
            self._value_infos[id(graph)] = graph, {value.name: value for value in (*graph.value_info, *graph.output)}
        return self._value_infos[id(graph)][1]


def attach_outputs(
    node: Node, parsed: ParsedNode, form: NodeForm, types: Sequence[TensorType], bounded: bool = False
) -> None:
    """Give `node` outputs of `types`, and any further output an unknown shape. A bounded input implies `bounded`."""
    names, has_constant_inputs = parsed.outputs, True
    for tensor in node.inputs:
        if tensor is not None:
            if tensor.bounded:
                bounded = True
            if not tensor.constant:
                has_constant_inputs = False
    dtype, shape, item_shapes = types[0] if types else _UNKNOWN_TYPE
    node.constant = constant = shape is not None and form.is_foldable and (has_constant_inputs or form.is_shape_query)
    if len(names) == 1:
        node.outputs = (Tensor(names[0], dtype, shape, constant, bounded, item_shapes),)
    else:
        outputs = zip(filter(None, names), chain(types, repeat(_UNKNOWN_TYPE)), strict=False)
        node.outputs = tuple([Tensor(name, *output[:2], constant, bounded, output[2]) for name, output in outputs])
    if form.is_unknown:
        qualifier = f"{parsed.domain}." if parsed.domain else ""
        node.uncounted_reason = f"the cost of the operator {qualifier}{node.op} is unknown"
    elif shape is None and (node.operator.kind not in ZERO_TRAFFIC_KINDS or not bounded):
        reason = "its size depends on the data, with no bound" if bounded else "its input's shape is unknown"
        node.uncounted_reason = reason
    if shape is None:
        node.has_known_shapes = False


def _compute_plugin_bounds(node: Node) -> list[TensorType]:
    """Return the types of an NMS plugin's detection count, boxes, scores and classes."""
    scores = node.data[1]  # batch x boxes x classes
    batch_size = scores.dims[0]
    limit = node.attributes.get(NMS_PLUGINS[node.op], 0)
    shape = batch_size, limit if isinstance(limit, int) and limit > 0 else math.prod(scores.dims[1:])
    class_dtype = TensorProto.INT32 if node.op == "EfficientNMS_TRT" else scores.dtype
    return [
        (TensorProto.INT32, (batch_size, 1), None),
        (scores.dtype, (*shape, 4), None),
        (scores.dtype, shape, None),
        (class_dtype, shape, None),
    ]
