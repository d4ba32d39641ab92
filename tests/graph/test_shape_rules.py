"""Differential tests of the direct shape rules against onnx's inference."""

import math
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from roofline.graph.forms import get_node_form
from roofline.graph.ir import Tensor
from roofline.graph.shape_inference import infer_output_types
from roofline.graph.shape_rules import MAX_OPSET, MIN_OPSET, RULES
from roofline.graph.toposort import parse_nodes

SAMPLE_COUNT = 1000
DTYPES = [dtype for dtype in range(TensorProto.FLOAT, TensorProto.BFLOAT16 + 1) if dtype != TensorProto.STRING]


def generate_integers(rng, count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def generate_operands(op, rng):
    """Return mostly valid operands, each a shape, an array or None, and the attributes that go with them."""
    shape = generate_integers(rng, rng.randint(0, 4), 1, 6)
    rank = len(shape)
    axis = rng.randint(-rank - 1, rank)
    axes = rng.sample(range(-rank - 1, rank + 1), rng.randint(1, 2))
    broadcastable = [rng.choice([1, size, size]) for size in shape[rng.randint(0, rank) :]]
    if op in ("Conv", "ConvTranspose", "MaxPool", "AveragePool"):
        spatial_rank, groups = rng.randint(1, 3), rng.randint(1, 2)
        window = generate_integers(rng, spatial_rank, 1, 3)
        attributes = {
            "kernel_shape": window,
            "strides": generate_integers(rng, spatial_rank, 1, 3),
            "dilations": generate_integers(rng, spatial_rank, 1, 2),
            "pads": generate_integers(rng, 2 * spatial_rank, 0, 2),
            "output_padding": generate_integers(rng, spatial_rank, 0, 1),
            "group": groups,
            "auto_pad": rng.choice(["NOTSET"] * 5 + ["VALID", "SAME_UPPER"]),
        }
        weight = [4, 4 // groups, *window]
        return [[2, 4, *generate_integers(rng, spatial_rank, 1, 9)], weight, [4]], attributes
    if op in ("BatchNormalization", "InstanceNormalization"):
        return [shape, *[shape[1:2]] * 4], {}
    if op in ("Gemm", "MatMul"):
        prefixes = ([], []) if op == "Gemm" else (shape, broadcastable)
        return [*([*prefix, *generate_integers(rng, 2, 2, 3)] for prefix in prefixes), [1]], {}
    if op == "Concat":
        return [shape] * rng.randint(1, 3), {"axis": axis}
    if op == "Split":
        size = shape[axis] if -rank <= axis < rank else 2
        return [shape, np.array([1, size - 1])], {"axis": axis, "split": [1, size - 1], "num_outputs": 2}
    if op == "Reshape":
        return [shape, np.array(rng.choice([[-1], [0, -1], [math.prod(shape), 1], [2, -1], shape[::-1]]), int)], {}
    if op == "Slice":
        starts, ends = ([rng.choice([*range(-7, 8), 2**63 - 1, -(2**63)]) for _ in axes] for _ in range(2))
        return [shape, *map(np.array, (starts, ends, axes, generate_integers(rng, len(axes), -1, 3)))], {}
    if op == "Resize":
        scales = np.array([rng.choice([0.5, 1, 1, 1.3, 2, 2]) for _ in shape], np.float32)
        empty = rng.choice([None, np.zeros(0, np.float32)])
        return rng.choice([[shape, empty, scales], [shape, empty, empty, np.array(shape, int) + 1]]), {}
    if op == "Range":
        return list(map(np.array, generate_integers(rng, 3, -5, 9))), {}
    if op == "TopK":
        return [shape, np.array([rng.randint(0, 4)])], {"axis": axis}
    if op == "Pad":
        return [shape, np.array(generate_integers(rng, 2 * rank, -1, 2), int), []], {}
    if op in ("Expand", "ConstantOfShape"):
        value = onnx.numpy_helper.from_array(np.ones(1, rng.choice(["int64", "float32", "bool"])))
        return [broadcastable, np.array(shape, int)][op != "Expand" :], {"value": value}
    if op in ("Squeeze", "Unsqueeze") or op.startswith("Reduce"):
        return [[rng.choice([1, size]) for size in shape], np.array(axes)], {"axes": axes}
    if op in ("Clip", "QuantizeLinear", "DequantizeLinear"):
        return [shape, rng.choice([[], [], None, shape[1:2]]), []], {"axis": axis}
    attributes = {"axis": axis, "start": axis, "end": axes[0], "perm": rng.sample(range(rank), rank) or [0]}
    return [shape, broadcastable, broadcastable], attributes | {"to": rng.choice([-1, 0, 99, *DTYPES])}


def mutate_integers(values, rng):
    """Return `values`, occasionally with one of them changed, removed or added."""
    values = list(values)
    if rng.random() < 0.06:
        index = rng.randint(0, len(values))
        values[index : index + rng.randint(0, 1)] = generate_integers(rng, rng.randint(0, 1), -2, 4)
    return values


def generate_node(op, rng):
    """Return a node, its operands, the values of those that are arrays, and an opset."""
    opset, rule = rng.randint(MIN_OPSET - 1, MAX_OPSET), rng.choice(RULES[op])
    operands, attributes = generate_operands(op, rng)
    attributes = {"alpha": 0.5, "beta": 0.5, "epsilon": 0.1, "mode": "nearest", "approximate": "tanh"} | attributes
    proto = helper.make_node(op, [], ["y", "z"][: 1 + (op in ("Split", "TopK") or rng.random() < 0.02)])
    for name in rule.attribute_names.split():
        if rng.random() < 0.75 and (name in attributes or rng.random() < 0.5):
            value = attributes.get(name, rng.choice([0, 0, 1, 1, 2]))
            value = (mutate_integers(value, rng) or [0]) if isinstance(value, list) else value
            proto.attribute.append(helper.make_attribute(name, 1.5 if rng.random() < 0.01 else value))
    shared_dtype = rng.choice(DTYPES if rng.random() < 0.3 else sorted(rule.dtypes) or DTYPES)
    dtypes = [shared_dtype if dtype < 0 else dtype for dtype in rule.inputs or [-1] * len(operands)]
    input_count = len(dtypes) - rng.randint(0, rule.optional_count) + rng.choice([0] * 30 + [-1, 1])
    inputs, values = [], {}
    for index, (operand, dtype) in enumerate(zip(operands[:input_count], [*dtypes, shared_dtype], strict=False)):
        if operand is None or rng.random() < 0.01:
            inputs.append(None)
        elif isinstance(operand, np.ndarray):
            values[index] = np.array(mutate_integers(operand.tolist(), rng), operand.dtype) if operand.ndim else operand
            inputs.append(Tensor("", helper.np_dtype_to_tensor_dtype(operand.dtype), values[index].shape, True))
        else:
            shape = tuple(map(abs, mutate_integers(operand, rng)))
            inputs.append(Tensor("", rng.choice(DTYPES) if rng.random() < 0.03 else dtype, shape))
    proto.input.extend("x" if tensor else "" for tensor in inputs)
    return proto, tuple(inputs), values, opset


@pytest.mark.parametrize("op", RULES)
def test_rule_accepts_only_what_onnx_infers_identically(op):
    rng, accepted_count = random.Random(op), 0
    for _ in range(SAMPLE_COUNT):
        proto, inputs, values, opset = generate_node(op, rng)
        form = get_node_form(parse_nodes([proto])[0], {"": opset})
        if form.rule and (types := form.rule.infer_output_types(inputs, values)):
            accepted_count += 1
            assert types == infer_output_types(proto, form.operator, inputs, values, opset)
    assert accepted_count >= 5


def test_common_graph_is_counted_without_importing_onnx():
    code = """
import sys
from roofline.graph.protos import ModelProto
from roofline.io.files import get_data_directory
from roofline.workload.counts import load_workload
assert load_workload(get_data_directory("models") / "rtmpose-t.onnx").macs and "onnx" not in sys.modules
import onnx
assert onnx.ModelProto is ModelProto and onnx.onnx_ml_pb2.ModelProto is ModelProto
"""
    subprocess.run([sys.executable, "-c", code], check=True)
