import json
import re
from collections import Counter

import numpy as np
import pytest

from roofline.backends.cuda.fusion import FUSION_RULES, CudaPlanner
from roofline.backends.kernels import KernelType
from roofline.backends.registry import get_backend, resolve_target
from roofline.catalog.resolver import resolve_model
from roofline.hardware.loader import load_device
from roofline.workload.counts import load_workload
from tests.graphs import save_conv_model, save_model

BATCH_NORM_SHAPES = dict.fromkeys(("scale", "shift", "mean", "var"), (16,))


def plan_kernels(graph, runtime="tensorrt", precision="fp16", device="xavier_nx"):
    target = resolve_target(load_device(device), runtime=runtime, precision=precision)
    return get_backend(target).plan_kernels(graph, target)


def list_kernel_ops(path, runtime="tensorrt"):
    plan = plan_kernels(load_workload(path).graph, runtime)
    return ["+".join(node.op for node in kernel.nodes) for kernel in plan.kernels if kernel.nodes]


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [("tensorrt", ["Conv+BatchNormalization+Add+Relu"]), ("pytorch", ["Conv", "BatchNormalization", "Add", "Relu"])],
)
def test_plan_kernels_fuses_residual_block_per_runtime(tmp_path, runtime, expected):
    tail = "n = BatchNormalization(c, scale, shift, mean, var)  s = Add(n, x)  y = Relu(s)"
    assert list_kernel_ops(save_conv_model(tmp_path, (16, 16), tail=tail, **BATCH_NORM_SHAPES), runtime) == expected


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("s = Sigmoid(c)  m = Mul(c, s)  y = Add(m, x)", ["Conv", "Sigmoid+Mul+Add"]),
        ("r = Relu(c)  y = Mul(r, c)", ["Conv", "Relu+Mul"]),
        ("p = MaxPool<kernel_shape=[1,1]>(c)  y = Concat<axis=1>(c, p)", ["Conv", "MaxPool"]),
        ("y = Concat<axis=2>(c, c)", ["Conv", "Concat"]),
        ("a, b = Split<axis=1>(c)  y = Mul(a, b)", ["Conv", "Mul"]),
        ("duplicate = Conv<pads=[1,1,1,1]>(x, w)  y = Mul(c, duplicate)", ["Conv", "Mul"]),
    ],
    ids=["chain", "shared output", "concat in place", "concat that copies", "split", "duplicate"],
)
def test_plan_kernels_applies_tensorrt_rules(tmp_path, tail, expected):
    assert list_kernel_ops(save_conv_model(tmp_path, (16, 16), tail=tail)) == expected


def test_plan_kernels_uses_int8_only_in_qdq_region(tmp_path):
    text = """(float[1,16,8,8] x) => (float[] y) {
        q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  k = DequantizeLinear(packed, s, z)
        c = Conv(d, k)  y = Conv(c, w) }"""
    path = save_model(
        tmp_path, text, s=np.float32(1), z=np.int8(0), packed=np.ones((16, 16, 1, 1), np.int8), w=(8, 16, 1, 1)
    )
    plan = plan_kernels(load_workload(path).graph, precision="int8")
    assert [kernel.descriptor.int8 for kernel in plan.kernels if kernel.nodes] == [True, False]
    assert [kernel.precision for kernel in plan.kernels if kernel.nodes] == ["int8", "fp16"]


def test_plan_kernels_fuses_once_for_targets_with_equal_rules(tmp_path, monkeypatch):
    graph, planners, build_plan = load_workload(save_conv_model(tmp_path, (16, 16))).graph, [], CudaPlanner.build_plan
    monkeypatch.setattr(CudaPlanner, "build_plan", lambda planner: planners.append(planner) or build_plan(planner))
    for device, precision in (("xavier_nx", "fp16"), ("xavier_nx", "int8"), ("orin_nano", "fp32")):
        plan = plan_kernels(graph, precision=precision, device=device)
        assert {kernel.precision for kernel in plan.kernels} == {precision}
    assert len(planners) == 1


@pytest.mark.parametrize("runtime", FUSION_RULES)
@pytest.mark.parametrize("name", ["litehrnet-18", "yolo26n-pose", "vitpose-small", "rtmo-t", "trt-pose-densenet121"])
def test_plan_kernels_assigns_each_node_once(name, runtime):
    model = resolve_model(name)
    graph = load_workload(model.path, model.card.inputs).graph
    plan = plan_kernels(graph, runtime)
    assert Counter([*plan.removed, *(node for kernel in plan.kernels for node in kernel.nodes)]) == Counter(graph.nodes)


def test_plan_kernels_matches_resnet50_engine_fusion(shared):
    engine_layers = json.loads((shared / "logs/trt8601_rtx3080_resnet50_int8.layers.json").read_text())["Layers"]
    plan = plan_kernels(load_workload(shared / "graphs/resnet50.onnx", ["1x3x224x224"]).graph)
    engine_ops = [
        re.findall(r"/(Conv|Add|Relu)\b", layer["Name"]) for layer in engine_layers if "Conv" in layer["LayerType"]
    ]
    planned_ops = [
        [node.op for node in kernel.nodes]
        for kernel in plan.kernels
        if kernel.descriptor.kernel_type is KernelType.conv
    ]
    assert sorted(planned_ops) == sorted(filter(None, engine_ops))
    assert len(plan.kernels) == pytest.approx(len(engine_layers), abs=3)


def test_plan_kernels_approximates_mobilenet_v2_engine_kernel_count(shared):
    engine_layers = json.loads((shared / "logs/trex_titanrtx_mobilenet_v2_qat.layers.json").read_text())["Layers"]
    plan = plan_kernels(load_workload(shared / "graphs/mobilenet_v2.onnx", ["1x3x224x224"]).graph)
    conv_count = sum("Conv" in layer["LayerType"] for layer in engine_layers)
    assert sum(bool(kernel.descriptor.gemms) for kernel in plan.kernels) == conv_count
    assert len(plan.kernels) == pytest.approx(len(engine_layers), abs=4)
