"""Seeded property tests: graphs that compute the same function have the same projected latency."""

import random

import pytest

import roofline
from tests.graphs import save_model

TARGETS = [
    ("xavier_nx", {}),
    ("orin_nano", {"precision": "int8"}),
    ("tx2", {"precision": "fp32"}),
    ("rtx_2060", {"runtime": "onnxruntime"}),
    ("rtx_3090", {"runtime": "pytorch"}),
    ("rpi5", {"runtime": "onnxruntime"}),
]
# Pairs of node lists from `a` (a convolution's output) and `x` (its input) to `b`.
RELU = "b = Relu(a)"
EQUIVALENT_FORMS = {
    "reshape": (RELU, "t = Reshape(a, shape) b = Relu(t)"),
    "reshape round trip": (RELU, "t = Reshape(a, flat) u = Reshape(t, shape) b = Relu(u)"),
    "expand": (RELU, "t = Expand(a, shape) b = Relu(t)"),
    "tile": (RELU, "t = Tile(a, ones) b = Relu(t)"),
    "slice": (RELU, "t = Slice(a, zeros, shape) b = Relu(t)"),
    "identity and cast": (RELU, "t = Identity(a) u = Cast<to=1>(t) b = Relu(u)"),
    "two transposes": (RELU, "t = Transpose<perm=[0,2,3,1]>(a) u = Transpose<perm=[0,3,1,2]>(t) b = Relu(u)"),
    "three transposes": (
        RELU,
        "t = Transpose<perm=[0,2,3,1]>(a) u = Transpose<perm=[0,2,3,1]>(t) "
        "v = Transpose<perm=[0,2,3,1]>(u) b = Relu(v)",
    ),
    "sum of two": ("t = Add(a, x) b = Relu(t)", "t = Sum(a, x) b = Relu(t)"),
    "sum of three": ("r = Neg(x) t = Add(a, x) b = Add(t, r)", "r = Neg(x) b = Sum(a, x, r)"),
    "max": (RELU, "b = Max(zero, a)"),
    "max and min": ("b = Clip(a, zero, six)", "t = Max(a, zero) b = Min(t, six)"),
    "softmax": ("b = Softmax<axis=1>(a)", "e = Exp(a) s = ReduceSum(e, axis) b = Div(e, s)"),
    "stable softmax": (
        "b = Softmax<axis=1>(a)",
        "m = ReduceMax(a, axis) d = Sub(a, m) e = Exp(d) s = ReduceSum(e, axis) b = Div(e, s)",
    ),
}


def save_block(directory, name, nodes, channels, size):
    shape = [1, channels, size, size]
    text = (
        f"(float[1,{channels},{size},{size}] x) => (float[] y) "
        f"{{ a = Conv<pads=[1,1,1,1]>(x, w) {nodes} y = Conv<pads=[1,1,1,1]>(b, w2) }}"
    )
    weight = (channels, channels, 3, 3)
    constants = {"shape": shape, "flat": [1, channels, -1], "ones": [1] * 4, "zeros": [0] * 4, "axis": [1]}
    return save_model(directory, text, 18, name, w=weight, w2=weight, zero=(), six=(), **constants)


def assert_equal_latency(first, second):
    for device, options in TARGETS:
        expected, actual = (
            result.network.latency_ms for result in roofline.project([first, second], device, **options)
        )
        assert actual == pytest.approx(expected, rel=1e-6), (device, options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", EQUIVALENT_FORMS)
def test_equivalent_forms_have_equal_latency(tmp_path, form, seed):
    generator = random.Random(f"{form} {seed}")
    channels, size = generator.randint(3, 96), generator.randint(4, 80)
    paths = [save_block(tmp_path, f"m{i}", nodes, channels, size) for i, nodes in enumerate(EQUIVALENT_FORMS[form])]
    assert_equal_latency(*paths)


@pytest.mark.parametrize("seed", range(3))
def test_fused_attention_has_latency_of_decomposed_form(tmp_path, seed):
    generator = random.Random(seed)
    shape = f"float[1,{generator.randint(1, 12)},{generator.randint(10, 400)},{generator.choice([32, 64])}]"
    signature = f"({shape} q, {shape} k, {shape} v) => (float[] y)"
    fused = save_model(tmp_path, f"{signature} {{ y = Attention(q, k, v) }}", 23, "fused")
    nodes = "t = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, t) m = Mul(s, scale) p = Softmax(m) y = MatMul(p, v)"
    assert_equal_latency(fused, save_model(tmp_path, f"{signature} {{ {nodes} }}", 23, "decomposed", scale=()))
    rows = roofline.layers(fused, "orin_nano")
    assert [row.expected_ms for row in rows] == [pytest.approx(rows.projection.network.latency_ms)]


@pytest.mark.parametrize("form", EQUIVALENT_FORMS)
def test_layers_attributes_all_time_to_original_nodes(tmp_path, form):
    rows = roofline.layers(save_block(tmp_path, "model", EQUIVALENT_FORMS[form][1], 16, 16), "xavier_nx")
    assert sum(row.expected_ms for row in rows) == pytest.approx(rows.projection.network.latency_ms)
    assert all(bool(row.kernel) != bool(row.removed) for row in rows)


def test_transposes_that_do_not_cancel_are_charged(tmp_path):
    nodes = "t = Transpose<perm=[0,1,3,2]>(a) b = Relu(t)"
    paths = [save_block(tmp_path, name, text, 32, 32) for name, text in (("plain", RELU), ("transposed", nodes))]
    plain, transposed = roofline.project(paths, "xavier_nx")
    assert transposed.network.latency_ms > plain.network.latency_ms
