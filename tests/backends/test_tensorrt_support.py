"""What each TensorRT release can build."""

import numpy as np
import onnx
import pytest
from msgspec.structs import replace

from roofline import project
from roofline.backends.cuda.operator_support import find_unsupported_nodes, list_build_notes
from roofline.backends.cuda.versions import resolve_tensorrt_version
from roofline.backends.registry import resolve_target
from roofline.errors import InputError
from roofline.hardware.loader import load_device
from roofline.workload.counts import load_workload
from tests.graphs import save_conv_model, save_model

VERSIONS = [(8, 2), (8, 5), (8, 6), (9, 0), (10, 0), (10, 9), (11, 1)]
CONSTANTS = {
    "zero": np.int64(0),
    "one": np.int64(1),
    "spatial": [2, 3],
    "all_axes": [0, 1, 2, 3],
    "flat": [-1],
    "k_limit": [3840],
    "k_excess": [3841],
    "f0": np.float32(0),
    "f1": np.float32(1),
    "scales": np.float32([1, 1, 2, 2]),
    "sizes": [1, 32, 64, 64],
    "i8_zero": np.int8(0),
    "i8_offset": np.int8(-3),
    "u8_zero": np.uint8(0),
    "bias": np.int32([1]),
    "i32_zero": np.int32(0),
    "gain": (32,),
    "indices": [[0]],
    "true_value": np.bool_(True),
}
WIDTH = "s = Shape(c) \n n = Gather(s, one) \n"
UNSUPPORTED_BRANCH = (
    "y = If<then_branch = a () => (float[] p) { p = Relu(c) }, else_branch = b () => (float[] q) { q = Mish(c) }>"
)


def create_target(version, device="rtx_2060"):
    return resolve_target(load_device(device), None, "tensorrt", "fp16", False, version)


def find_refusals(path, version, device="rtx_2060", is_static=False):
    return find_unsupported_nodes(load_workload(path).graph, create_target(version, device), is_static)


def find_first_version(path, is_static=False):
    return next((version for version in VERSIONS if not find_refusals(path, version, is_static=is_static)), None)


def format_qdq(zero_point):
    return f"q = QuantizeLinear(c, f1{zero_point}) \n y = DequantizeLinear(q, f1{zero_point})"


@pytest.mark.parametrize(
    ("opset", "tail", "expected"),
    [
        (13, "y = Relu(c)", (8, 2)),
        (18, "y = Mish(c)", (10, 0)),
        (13, "y = Det(c)", None),
        (13, "y = local.Custom(c)", None),
        (13, "y = com.microsoft.QuickGelu(c)", None),
        (13, "y = com.microsoft.Gelu(c)", (10, 0)),
        (18, "dead = Mish(c) \n y = Relu(c)", (10, 0)),
        (18, "y = ReduceMax(c, spatial)", (10, 0)),
        (18, "y = ReduceMax(c, all_axes)", (8, 2)),
        (18, "y = ReduceMax(c)", (8, 2)),
        (18, "y = ReduceSum(c, spatial)", (8, 2)),
        (18, "a = Abs(spatial) \n y = ReduceSum(c, a)", None),
        (13, "y = CumSum(c, one)", (8, 2)),
        (13, "m = ReduceMax<keepdims=0>(c) \n a = Cast<to=7>(m) \n y = CumSum(c, a)", None),
        (13, format_qdq(", i8_zero"), (8, 2)),
        (13, format_qdq(", i8_offset"), None),
        (13, format_qdq(", u8_zero"), None),
        (13, "q = QuantizeLinear(c, f1, i8_zero) \n y = DequantizeLinear(q, f1)", (8, 6)),
        (13, "b = DequantizeLinear(bias, f1, i32_zero) \n y = Add(c, b)", (10, 0)),
        (13, "u = Cast<to=2>(c) \n y = Cast<to=1>(u)", None),
        (13, "b = Greater(c, f0) \n g = Gather(b, zero) \n y = Cast<to=1>(g)", (8, 5)),
        (13, "b = Greater(c, f0) \n g = Where(b, b, b) \n y = Cast<to=1>(g)", (8, 5)),
        (13, "b = Greater(c, f0) \n y = Where(b, c, c)", (8, 2)),
        (13, "r = Range(f0, f1, f1) \n y = Add(c, r)", (8, 2)),
        (13, WIDTH + "r = Range(zero, n, one) \n f = Cast<to=1>(r) \n y = Add(c, f)", (8, 2)),
        (13, "v = Reshape(c, flat) \n y, i = TopK(v, k_limit)", (8, 2)),
        (13, "v = Reshape(c, flat) \n y, i = TopK(v, k_excess)", None),
        (13, "v = Reshape(c, flat) \n n = Cast<to=6>(v) \n y, i = TopK(n, k_limit)", (8, 5)),
        (13, 'y = Resize<mode="cubic">(c, , scales)', (8, 5)),
        (18, 'y = Resize<mode="linear", antialias=1>(c, , scales)', None),
        (18, 'y = Resize<keep_aspect_ratio_policy="not_larger">(c, , , sizes)', None),
        (13, "y = MaxPool<kernel_shape=[2,2], dilations=[1,1]>(c)", (8, 2)),
        (19, "y = AveragePool<kernel_shape=[2,2], dilations=[2,2]>(c)", None),
        (13, "y, i = MaxPool<kernel_shape=[2,2]>(c)", None),
        (18, "y = GroupNormalization<num_groups=32>(c, gain, gain)", (8, 6)),
        (21, "y = GroupNormalization<num_groups=2>(c, gain, gain)", (10, 9)),
        (17, "y = LayerNormalization(c, gain)", (8, 6)),
        (17, "y, m = LayerNormalization(c, gain)", None),
        (16, 'y = ScatterND<reduction="add">(c, indices, c)', None),
        (18, WIDTH + f"b = Greater(n, zero) \n {UNSUPPORTED_BRANCH}(b)", (10, 0)),
        (18, f"{UNSUPPORTED_BRANCH}(true_value)", (8, 2)),
    ],
)
def test_first_release_that_builds_graph(tmp_path, opset, tail, expected):
    assert find_first_version(save_conv_model(tmp_path, tail=tail, opset=opset, **CONSTANTS)) == expected


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        (WIDTH + "m = Mod(n, n) \n y = Gather(c, m)", (8, 5)),
        (WIDTH + "f = Cast<to=1>(n) \n r = Range(f0, f, f1) \n y = Add(c, r)", (8, 5)),
        ("a = Abs(scales) \n y = Resize(c, , a)", (8, 5)),
        ("k = Abs(k_limit) \n v = Reshape(c, flat) \n y, i = TopK(v, k)", (8, 6)),
    ],
)
def test_static_export_skips_foldable_nodes(tmp_path, tail, expected):
    path = save_conv_model(tmp_path, tail=tail, opset=13, **CONSTANTS)
    assert (find_first_version(path), find_first_version(path, is_static=True)) == (expected, (8, 2))
    assert "fold constants" in find_refusals(path, (8, 2))[0].reason


@pytest.mark.parametrize(
    ("body", "expected"),
    [("y = Cast<to=1>(x)", (8, 5)), ("y = Cast<to=6>(x)", (8, 6)), ("t = Transpose(x) \n y = Cast<to=1>(t)", None)],
)
def test_uint8_input(tmp_path, body, expected):
    assert find_first_version(save_model(tmp_path, f"(uint8[1,8,8,3] x) => (float[] y) {{ {body} }}")) == expected


@pytest.mark.parametrize(("op", "expected"), [("Relu", (9, 0)), ("Mish", (10, 0))])
def test_local_function(tmp_path, op, expected):
    function = f'<domain: "local", opset_import: ["": 18]> f (a) => (b) {{ b = {op}(a) }}'
    path = save_model(tmp_path, "(float[1,4] x) => (float[] y) { y = local.f(x) }", 18, functions=function)
    assert find_first_version(path) == expected


def test_volumetric_grid_sample_is_refused(tmp_path):
    text = "(float[1,2,4,4,4] x) => (float[] y) { y = GridSample(x, grid) }"
    assert find_first_version(save_model(tmp_path, text, 20, grid=(1, 2, 2, 2, 3))) is None


def test_refusal_names_node_release_and_remedy(tmp_path):
    path = save_conv_model(tmp_path, tail="hidden = Mish(c) \n y = Mish(hidden)", opset=18)
    (refusal,) = project(path, "orin_nano", runtime_version="8.6")[0].unsupported
    assert (refusal.op, refusal.nodes) == ("Mish", 2)
    assert all(text in refusal.reason for text in ("'hidden'", "TensorRT 10.0", "dynamo=False"))


def test_qdq_needs_gpu_with_int8(tmp_path):
    path = save_conv_model(tmp_path, tail=format_qdq(", i8_zero"), opset=13, **CONSTANTS)
    assert ["INT8" in refusal.reason for refusal in find_refusals(path, None, "nano")] == [True, True]


def test_unreadable_zero_point_gives_note(tmp_path):
    path = save_conv_model(tmp_path, tail=format_qdq(", i8_zero"), opset=13, **CONSTANTS)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=0)
    (tmp_path / "weights").unlink()
    assert "zero points" in list_build_notes(load_workload(path).graph, create_target(None))[0]


def test_graph_without_source_is_checked_for_importers(tmp_path):
    graph = replace(load_workload(save_conv_model(tmp_path, tail="y = Mish(c)", opset=18)).graph, source=None)
    assert [refusal.op for refusal in find_unsupported_nodes(graph, create_target((8, 5)), False)] == ["Mish"]


@pytest.mark.parametrize(
    ("plugin", "boxes"),
    [
        ("EfficientNMS_TRT<max_output_boxes=20>", "2,50,4"),
        ("BatchedNMS_TRT<keepTopK=20>", "2,50,1,4"),
        ("local.BatchedNMSDynamic_TRT<keepTopK=20>", "2,50,1,4"),
    ],
)
def test_nms_plugin_is_bounded_and_builds(tmp_path, plugin, boxes):
    text = f"(float[{boxes}] b, float[2,50,3] s) => (float[] y) {{ n, d, p, c = {plugin}(b, s) \n y = MatMul(d, w) }}"
    path = save_model(tmp_path, text, 13, w=(4, 5))
    workload = load_workload(path)
    assert (workload.macs, workload.uncounted, find_first_version(path)) == (2 * 20 * 4 * 5, (), (8, 2))


@pytest.mark.parametrize("runtime", ["onnxruntime", "ncnn"])
def test_nms_plugin_is_unsupported_without_tensorrt(tmp_path, runtime):
    body = "n, d, p, c = EfficientNMS_TRT<max_output_boxes=20>(b, s)"
    text = f"(float[2,50,4] b, float[2,50,3] s) => (float[] d) {{ {body} }}"
    (node,) = project(save_model(tmp_path, text, 13), "rpi5", runtime=runtime)[0].unsupported
    assert node.op == "EfficientNMS_TRT"
    assert "TensorRT plugin" in node.reason


@pytest.mark.parametrize(
    ("text", "expected"),
    [("3", "3.0"), ("7.0.0", "7.0.0"), (" v8.5 ", "8.5"), ("v8502", "8.5.2"), ("11.3.0.99", "11.3.0.99")],
)
def test_runtime_version_gives_projection(tmp_path, text, expected):
    result = project(save_conv_model(tmp_path, opset=13), "rtx_2060", runtime_version=text)[0]
    assert (result.runtime_version, result.unsupported) == (expected, ())
    assert bool(result.notes) == (not expected.startswith("8"))


@pytest.mark.parametrize(("device", "version"), [("rtx_2060", (85, 0)), ("rtx_2060", (0, 0)), ("tx2", (8, 5))])
def test_impossible_runtime_version_is_refused(device, version):
    with pytest.raises(InputError, match="runtime_version"):
        resolve_tensorrt_version(load_device(device), version)


@pytest.mark.parametrize(("opset", "expected"), [(13, (8, 2)), (17, (8, 5)), (None, (11, 1))])
def test_device_opset_alone_implies_release(opset, expected):
    device = load_device("xavier_nx")
    device = replace(device, gpu=replace(device.gpu, tensorrt_version=None, tensorrt_opset=opset))
    assert resolve_tensorrt_version(device, None) == expected
