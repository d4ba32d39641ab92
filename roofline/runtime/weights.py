"""Seeded random values for absent weights and for inputs. They give a valid latency, but a meaningless output."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

type TensorUse = tuple[str, int]  # the consuming operator and its input index
QUANTISATION_SCALE = 2.0**-9  # of every quantised tensor

# A variance, a divisor or a root's argument that is not positive would fill the network with NaN.
_POSITIVE_USES = {("BatchNormalization", 4), ("Div", 1), ("Sqrt", 0), ("Pow", 0), ("Log", 0), ("Reciprocal", 0)}
_GAIN_USES = {
    ("BatchNormalization", 1),
    ("LayerNormalization", 1),
    ("InstanceNormalization", 1),
    ("Mul", 0),
    ("Mul", 1),
}
_SCALE_INDICES = {
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), (1,)),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), (1, 4, 6)),
    "QGemm": (1, 4, 7),
}
_SCALE_USES = {(op, index) for op, indices in _SCALE_INDICES.items() for index in indices}
_ZERO_POINT_USES = {(op, index + 1) for op, index in _SCALE_USES} | {
    (op, index) for op in ("ConvInteger", "MatMulInteger") for index in (2, 3)
}


def generate_random_weights(
    shape: Sequence[int], data_type: int, uses: Collection[TensorUse], rng: np.random.Generator
) -> NDArray[Any]:
    """Return weights that keep activations from overflowing or becoming denormal, which is slow on some CPUs."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(data_type)
    if dtype.kind in "iub":  # zero is in range for any index, mask or bias
        quantised = dtype.itemsize == 1 and dtype.kind != "b" and _ZERO_POINT_USES.isdisjoint(uses)
        return rng.integers(0, 64, shape, dtype) if quantised else np.zeros(shape, dtype)
    values = np.asarray(rng.random(shape, np.float32))
    if not _SCALE_USES.isdisjoint(uses):
        low = high = QUANTISATION_SCALE
    elif not _POSITIVE_USES.isdisjoint(uses) or not _GAIN_USES.isdisjoint(uses):
        low, high = 0.5, 1.0
    elif len(shape) < 2:
        low, high = -0.1, 0.1
    else:
        high = 1 / math.sqrt(max(1, shape[-2] if ("MatMul", 1) in uses else math.prod(shape[1:])))
        low = -high
    values *= high - low
    values += low
    return values.astype(dtype, copy=False)


def generate_random_input(shape: Sequence[int], data_type: int) -> NDArray[Any]:
    """Return pixel values if the tensor can be an image, and zeros if it may contain indices."""
    dtype, rng = onnx.helper.tensor_dtype_to_np_dtype(data_type), np.random.default_rng(0)
    if dtype.kind == "b":
        return np.ones(shape, dtype)
    if dtype.kind in "iu":
        is_image = dtype.itemsize == 1 or len(shape) > 3
        return rng.integers(0, 128, shape, dtype) if is_image else np.zeros(shape, dtype)
    return np.asarray(rng.random(shape, np.float32)).astype(dtype, copy=False)
