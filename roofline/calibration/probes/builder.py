"""A builder of ONNX graphs with random weights. Only the newer operators require an opset above 11."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper

from roofline.runtime.weights import generate_random_weights

MIN_OPSET = 11  # supported by TensorRT 7.0 and later
DEFAULT_OPSET = 17


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]

    @property
    def channels(self) -> int:
        return self.shape[1]


class GraphBuilder:
    def __init__(self, shape: Sequence[int], opset: int = DEFAULT_OPSET) -> None:
        self.opset = opset
        self.input = Value("input", tuple(shape))
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[TensorProto] = []
        self._rng = np.random.default_rng(0)

    def build_model(self, *outputs: Value) -> onnx.ModelProto:
        infos = [helper.make_tensor_value_info(x.name, TensorProto.FLOAT, x.shape) for x in (self.input, *outputs)]
        graph = helper.make_graph(self._nodes, "probe", infos[:1], infos[1:], self._initializers)
        return helper.make_model(graph, ir_version=6, opset_imports=[helper.make_opsetid("", self.opset)])

    def add_constant(self, values: ArrayLike, dtype: type = np.int64) -> Value:
        array: NDArray[Any] = np.asarray(values, dtype)
        self._initializers.append(onnx.numpy_helper.from_array(array, f"w{len(self._initializers)}"))
        return Value(self._initializers[-1].name, array.shape)

    def add_weights(self, *shape: int, use: tuple[str, int] = ("Conv", 1)) -> Value:
        return self.add_constant(generate_random_weights(shape, TensorProto.FLOAT, [use], self._rng), np.float32)

    def add_node(self, op: str, *inputs: Value, shape: Sequence[int] | None = None, **attributes: Any) -> Value:
        """Add an `op` node, whose output has `shape`, or by default the first input's shape."""
        name = f"{op}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, [value.name for value in inputs], [name], name, **attributes))
        return Value(name, inputs[0].shape if shape is None else tuple(shape))

    def add_scalar_op(self, op: str, x: Value, value: float) -> Value:
        return self.add_node(op, x, self.add_constant(value, np.float32))

    def add_conv(
        self, x: Value, filters: int, size: int = 1, stride: int = 1, groups: int = 1, activation: str = ""
    ) -> Value:
        operands = self.add_weights(filters, x.channels // groups, size, size), self.add_weights(filters)
        shape = (1, filters, *(math.ceil(side / stride) for side in x.shape[2:]))
        window = {"kernel_shape": [size] * 2, "pads": [size // 2] * 4, "strides": [stride] * 2}
        return self.add_activation(self.add_node("Conv", x, *operands, shape=shape, group=groups, **window), activation)

    def add_depthwise(self, x: Value, size: int = 3, stride: int = 1, activation: str = "") -> Value:
        return self.add_conv(x, x.channels, size, stride, x.channels, activation)

    def add_deconv(self, x: Value, filters: int, size: int = 4, groups: int = 1) -> Value:
        operands = self.add_weights(x.channels, filters // groups, size, size), self.add_weights(filters)
        shape = (1, filters, *(2 * side for side in x.shape[2:]))
        window = {"kernel_shape": [size] * 2, "pads": [size // 2 - 1] * 4, "strides": [2, 2]}
        return self.add_node("ConvTranspose", x, *operands, shape=shape, group=groups, **window)

    def add_linear(self, x: Value, columns: int, activation: str = "") -> Value:
        product = self.add_matmul(x, self.add_weights(x.shape[-1], columns, use=("MatMul", 1)))
        return self.add_activation(self.add_node("Add", product, self.add_weights(columns)), activation)

    def add_matmul(self, left: Value, right: Value) -> Value:
        return self.add_node("MatMul", left, right, shape=(*left.shape[:-1], right.shape[-1]))

    def add_activation(self, x: Value, name: str) -> Value:
        """Add the operator `name`, or the subgraph that PyTorch exports for that activation."""
        match name:
            case "":
                return x
            case "relu6":
                return self.add_node("Clip", x, self.add_constant(0, np.float32), self.add_constant(6, np.float32))
            case "silu":
                return self.add_node("Mul", x, self.add_node("Sigmoid", x))
            case "hard_swish":
                return self.add_node("Mul", x, self.add_node("HardSigmoid", x, alpha=1 / 6))
            case "mish":
                return self.add_node("Mul", x, self.add_node("Tanh", self.add_node("Softplus", x)))
            case "gelu":
                gate = self.add_scalar_op("Add", self.add_node("Erf", self.add_scalar_op("Div", x, math.sqrt(2))), 1)
                return self.add_scalar_op("Mul", self.add_node("Mul", x, gate), 0.5)
        return self.add_node(name, x)

    def add_norm(self, op: str, x: Value) -> Value:
        size = x.shape[-1] if op == "LayerNormalization" else x.channels
        count = 4 if op == "BatchNormalization" else 2
        return self.add_node(op, x, *(self.add_weights(size, use=("Mul", 1)) for _ in range(count)))

    def add_pool(self, x: Value, op: str = "MaxPool", size: int = 3, stride: int = 2) -> Value:
        pad = (size - 1) // 2
        shape = (*x.shape[:2], *((side + 2 * pad - size) // stride + 1 for side in x.shape[2:]))
        return self.add_node(op, x, shape=shape, kernel_shape=[size] * 2, pads=[pad] * 4, strides=[stride] * 2)

    def add_spatial_mean(self, x: Value, op: str = "GlobalAveragePool") -> Value:
        axes: dict[str, Any] = {"axes": [2, 3]} if op == "ReduceMean" else {}
        return self.add_node(op, x, shape=(*x.shape[:2], 1, 1), **axes)

    def add_resize(self, x: Value, scale: int = 2, mode: str = "nearest") -> Value:
        settings = self.add_constant([], np.float32), self.add_constant([1, 1, scale, scale], np.float32)
        nearest: dict[str, Any] = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        shape = (*x.shape[:2], *(scale * side for side in x.shape[2:]))
        return self.add_node("Resize", x, *settings, shape=shape, mode=mode, **(nearest if mode == "nearest" else {}))

    def add_concat(self, *parts: Value) -> Value:
        shape = (parts[0].shape[0], sum(part.channels for part in parts), *parts[0].shape[2:])
        return self.add_node("Concat", *parts, shape=shape, axis=1)

    def add_split(self, x: Value) -> tuple[Value, Value]:
        first = self.add_node("Split", x, shape=(x.shape[0], x.channels // 2, *x.shape[2:]), axis=1)
        return first, self._add_second_output(first)

    def add_top_k(self, x: Value, count: int) -> Value:
        values = self.add_node("TopK", x, self.add_constant([count]), shape=(*x.shape[:-1], count))
        self._add_second_output(values)
        return values

    def add_reshape(self, x: Value, *shape: int) -> Value:
        return self.add_node("Reshape", x, self.add_constant(shape), shape=shape)

    def add_transpose(self, x: Value, *order: int) -> Value:
        return self.add_node("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)

    def _add_second_output(self, first: Value) -> Value:
        self._nodes[-1].output.append(f"{first.name}b")
        return Value(f"{first.name}b", first.shape)
