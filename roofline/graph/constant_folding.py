"""Evaluate the constants that shapes depend on, lazily and within size limits."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from roofline.errors import InputError
from roofline.graph.ir import Node, Tensor
from roofline.graph.limits import MAX_CONSTANT_ELEMENTS, MAX_EVALUATED_ELEMENTS
from roofline.graph.operators import MAC_KINDS, OperatorKind
from roofline.graph.protos import NodeProto, SparseTensorProto, TensorProto
from roofline.graph.reader import MissingDataError, ModelFile, get_numpy_dtype

type Array = NDArray[Any]
# The cost of these operators is not bounded by the size of their operands.
_UNFOLDABLE_KINDS = MAC_KINDS | {OperatorKind.pool, OperatorKind.unknown}
_LITERAL_TYPES = {"value_float": TensorProto.FLOAT, "value_int": TensorProto.INT64, "value_string": TensorProto.STRING}


class DeferredConstant(msgspec.Struct, frozen=True):
    node: Node
    proto: NodeProto
    opset: int


class ConstantFolder:
    def __init__(self, file: ModelFile) -> None:
        self.sources: dict[Tensor, TensorProto | DeferredConstant | Array] = {}
        self.initializers: set[Tensor] = set()  # includes the outputs of Constant nodes
        self._file = file
        self._evaluated_elements = 0

    def add_initializer(self, name: str, proto: TensorProto) -> Tensor:
        tensor = _create_constant(name, proto.data_type, tuple(proto.dims[:]))
        self.sources[tensor] = proto
        self.initializers.add(tensor)
        return tensor

    def add_constant_node(self, name: str, node: NodeProto) -> Tensor:
        for attribute in node.attribute[:]:
            if attribute.name == "value":
                return self.add_initializer(name, attribute.t)
            if attribute.name == "sparse_value":
                return create_sparse_initializer(name, attribute.sparse_tensor)
            if dtype := _LITERAL_TYPES.get(attribute.name.removesuffix("s")):
                from onnx import helper

                value = helper.get_attribute_value(attribute)
                dims, items = ([len(value)], value) if isinstance(value, list) else ([], [value])
                return self.add_initializer(name, helper.make_tensor(name, dtype, dims, items))
        raise InputError(f"constant '{name}' has no value. Export the model again.")

    def add_scalar(self, value: int) -> Tensor:
        is_boolean = isinstance(value, bool)
        tensor = Tensor("", TensorProto.BOOL if is_boolean else TensorProto.INT64, (), constant=True)
        self.sources[tensor] = np.array(value, bool if is_boolean else np.int64)
        return tensor

    def evaluate_constant(self, tensor: Tensor | None) -> Array | None:
        """Return the value of `tensor`, or None if it is data-dependent. Raise MissingDataError for a missing file."""
        if tensor is None or not tensor.constant:
            return None
        if isinstance(value := self.sources.get(tensor), np.ndarray):
            return value
        stack = [tensor]  # shape arithmetic can be deeper than Python's recursion limit
        while stack:
            current = stack[-1]
            source = self.sources.get(current)
            if isinstance(source, np.ndarray):
                stack.pop()
            elif source is None or current.item_shapes is not None:
                return None
            elif not isinstance(source, DeferredConstant):
                self._check_element_limit(current)
                self.sources[current] = self._file.read_tensor(source)
                stack.pop()
            elif not _is_foldable(source.node):
                return None
            elif pending := self._list_pending_operands(source.node):
                stack += pending
            else:
                for output in source.node.outputs:
                    self._check_element_limit(output)
                self.sources.update(zip(source.node.outputs, self.evaluate_node(source), strict=False))
        value = self.sources[tensor]
        return value if isinstance(value, np.ndarray) else None

    def try_evaluate_constant(self, tensor: Tensor | None) -> Array | None:
        """Evaluate a constant that only refines a result. Return None if it is too large or its file is missing."""
        try:
            return self.evaluate_constant(tensor) if tensor and tensor.elements <= MAX_CONSTANT_ELEMENTS else None
        except MissingDataError:
            return None

    def evaluate_node(self, deferred: DeferredConstant) -> list[Array]:
        """Compute the outputs of a node whose operands are already evaluated."""
        node = deferred.node
        try:
            with np.errstate(all="ignore"):
                if node.operator.kind is OperatorKind.shape_query:
                    return [_evaluate_shape_query(node)]
                operands: list[Any] = [tensor and self.sources[tensor] for tensor in node.inputs]
                if node.op == "ConstantOfShape" and len(attributes := deferred.proto.attribute) == 1:
                    return [np.full(node.outputs[0].dims, self._file.read_tensor(attributes[0].t).reshape(()))]
                if node.op not in _SHAPE_ARITHMETIC or (node.op == "Slice" and len(operands) == 1):
                    return _run_reference_evaluator(deferred, operands)
                output = node.outputs[0]
                value = np.asarray(_SHAPE_ARITHMETIC[node.op](node.attributes, *operands))
                return [value.astype(get_numpy_dtype(output.dtype)).reshape(output.dims)]
        except Exception as error:  # the reference implementation raises arbitrary NumPy exceptions
            raise InputError(f"node '{node.name}' ({node.op}) cannot be evaluated: {error}.") from None

    def _list_pending_operands(self, node: Node) -> list[Tensor]:
        operands = () if node.operator.kind is OperatorKind.shape_query else node.inputs
        return [tensor for tensor in operands if tensor and not isinstance(self.sources.get(tensor), np.ndarray)]

    def _check_element_limit(self, tensor: Tensor) -> None:
        self._evaluated_elements += tensor.elements
        if tensor.elements > MAX_CONSTANT_ELEMENTS or self._evaluated_elements > MAX_EVALUATED_ELEMENTS:
            raise InputError(
                f"a shape depends on the values of '{tensor.name}' ({tensor.elements:,} elements), which exceeds the "
                f"limit of {MAX_CONSTANT_ELEMENTS:,} per constant or {MAX_EVALUATED_ELEMENTS:,} in total. "
                "Export the model with constant folding."
            )


def create_sparse_initializer(name: str, proto: SparseTensorProto) -> Tensor:
    """Return a constant whose values are never evaluated."""
    return _create_constant(name, proto.values.data_type, tuple(proto.dims))


def _create_constant(name: str, dtype: int, shape: tuple[int, ...]) -> Tensor:
    if shape and min(shape) < 0:
        raise InputError(f"constant '{name}' has the invalid shape {shape}. Export the model again.")
    return Tensor(name, dtype, shape, True)


def _is_foldable(node: Node) -> bool:
    return node.operator.kind not in _UNFOLDABLE_KINDS and all(output.shape is not None for output in node.outputs)


def _evaluate_shape_query(node: Node) -> Array:
    tensor = node.inputs[0] if node.inputs else None
    if tensor is None or node.op == "OptionalHasElement":
        return np.array(tensor is not None)
    if node.op == "Shape":
        return np.array(tensor.dims[node.attributes.get("start") : node.attributes.get("end")], np.int64)
    return np.array(tensor.elements if tensor.item_shapes is None else len(tensor.item_shapes), np.int64)


def _run_reference_evaluator(deferred: DeferredConstant, operands: list[Any]) -> list[Array]:
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(deferred.proto, opsets={"": deferred.opset})
    feeds = {name: value for name, value in zip(deferred.proto.input, operands, strict=True) if name}
    return [np.asarray(value) for value in evaluator.run(None, feeds)]


def _evaluate_div(_: Mapping[str, Any], left: Array, right: Array) -> Array:
    if left.dtype.kind not in "iu":
        return np.asarray(left / right)
    if not right.all():
        raise ZeroDivisionError("division by zero")
    return np.asarray(np.sign(left) * np.sign(right) * (abs(left) // abs(right)))  # ONNX rounds towards zero


def _evaluate_slice(_: object, data: Array, starts: Array, ends: Array, axes: Any = None, steps: Any = None) -> Array:
    slices = [slice(None)] * data.ndim
    for index, axis in enumerate(range(len(starts)) if axes is None else axes):
        slices[axis] = slice(starts[index], ends[index], None if steps is None else steps[index])
    return data[tuple(slices)]


# Importing onnx.reference takes longer than a whole analysis, so NumPy evaluates the operators that exporters emit for
# shape arithmetic. The result is then converted to the type and shape that onnx inferred.
_SHAPE_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze"), lambda _, data, *parameters: data),
    "Add": lambda _, left, right: left + right,
    "Sub": lambda _, left, right: left - right,
    "Mul": lambda _, left, right: left * right,
    "Div": _evaluate_div,
    "Floor": lambda _, data: np.floor(data),
    "Ceil": lambda _, data: np.ceil(data),
    "Mod": lambda attributes, left, right: (np.fmod if attributes.get("fmod") else np.mod)(left, right),
    "Transpose": lambda attributes, data: np.transpose(data, attributes.get("perm")),
    "Equal": lambda _, left, right: left == right,
    "Where": lambda _, *operands: np.where(*operands),
    "Concat": lambda attributes, *operands: np.concatenate(operands, attributes["axis"]),
    "Gather": lambda attributes, data, indices: np.take(data, indices, attributes.get("axis", 0)),
    "Slice": _evaluate_slice,
}
