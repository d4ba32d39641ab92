from collections import Counter
from copy import replace

import onnx
import pytest

import roofline
from roofline.backends.cpu.costs import get_channel_block_size
from roofline.backends.registry import get_backend, resolve_target
from roofline.catalog.resolver import resolve_model
from roofline.hardware.calibration import Calibration
from roofline.hardware.device import Rates
from roofline.hardware.loader import load_device
from roofline.io.ort import onnxruntime
from roofline.runtime.host import describe_host
from roofline.runtime.session import open_session
from roofline.runtime.staging import stage_model
from roofline.workload.counts import load_workload
from roofline.workload.macs import count_macs

RPI5 = load_device("rpi5")
X86 = replace(
    RPI5, name="x86", cpu=replace(RPI5.cpu, architecture="x86_64", vector_bits=512, ops_per_core_clock=Rates(fp32=64))
)
MODELS = ("rtmpose-t", "hrnet-w32", "litehrnet-18", "pose-shufflenetv1", "yolov8n-pose", "vitpose-small")


def plan_kernels(graph, device):
    target = resolve_target(device)
    return get_backend(target).plan_kernels(graph, target)


def project_latency(model, device, **options):
    return roofline.project(model, device, **options)[0].expected


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("device", [RPI5, X86], ids=["arm", "x86"])
def test_plan_kernels_assigns_each_node_once_and_preserves_macs(name, device):
    model = resolve_model(name)
    graph = load_workload(model.path, model.card.inputs).graph
    plan = plan_kernels(graph, device)
    assert Counter([*plan.removed, *(node for kernel in plan.kernels for node in kernel.nodes)]) == Counter(graph.nodes)
    executed_macs = sum(count_macs(node) for node in graph.nodes if node not in plan.removed)
    assert sum(product.macs for kernel in plan.kernels for product in kernel.descriptor.gemms) == executed_macs


@pytest.mark.parametrize("name", ["rtmpose-t", "pose-shufflenetv1", "yolov8n-pose", "litehrnet-18", "rsn18"])
def test_plan_kernels_matches_onnxruntime_layouts_on_host(name, tmp_path, request):
    if not get_channel_block_size(describe_host(1).cpu):
        pytest.skip("onnxruntime uses the blocked NCHWc layout only on x86")
    model = resolve_model(name)
    graph = load_workload(model.path, model.card.inputs).graph
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    open_session(stage_model(model.path, graph.inputs, tmp_path).path, threads=1, options=options)
    nodes = onnx.load(options.optimized_model_filepath, load_external_data=False).graph.node
    actual_counts = Counter(node.op_type for node in nodes if node.domain == "com.microsoft.nchwc")
    kernels = plan_kernels(graph, describe_host(1)).kernels
    planned_counts = Counter(kernel.descriptor.routine.name for kernel in kernels)
    assert planned_counts["blocked"] + planned_counts["thin"] + planned_counts["block_scale"] == actual_counts["Conv"]
    if name == "pose-shufflenetv1" and get_channel_block_size(describe_host(1).cpu) == 8:
        reason = "with 8-channel blocks the model predicts 36 layout reorders, and onnxruntime inserts 58"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert planned_counts["reorder"] + planned_counts["unblock"] == pytest.approx(
        actual_counts["ReorderInput"] + actual_counts["ReorderOutput"], rel=0.15
    )


def test_project_reports_wide_datasheet_interval_for_uncalibrated_cpu():
    (result,) = roofline.project("rtmpose-t", X86)
    assert (result.runtime, result.precision, result.evidence.basis) == ("onnxruntime", "fp32", "datasheet")
    assert result.expected.high_ms > 1.9 * result.expected.latency_ms
    assert result.expected.fps < result.roofline.fused_fps


def test_latency_decreases_with_threads_int8_and_cache_size():
    four_threads_ms, one_thread_ms = (
        project_latency("rtmpose-t", RPI5, mode=mode).latency_ms for mode in ("4_threads", "1_thread")
    )
    assert one_thread_ms / 4 < four_threads_ms < one_thread_ms
    assert (
        project_latency("rtmpose-t", RPI5, precision="int8").latency_ms
        < four_threads_ms
        < project_latency("rtmpose-t", "rpi4").latency_ms
    )
    large_cache_device = replace(RPI5, cpu=replace(RPI5.cpu, l3_cache_kib=65_536))
    assert project_latency("rtmpose-t", large_cache_device).latency_ms < four_threads_ms


def test_interval_widens_for_uncalibrated_thread_count():
    calibration = Calibration(
        runtime="onnxruntime",
        precision="fp32",
        mode="1_thread",
        costs={},
        low_ratio=0.9,
        high_ratio=1.1,
        measurements=9,
    )
    device = replace(RPI5, calibrations=(calibration,))
    calibrated, uncalibrated = (project_latency("rtmpose-t", device, mode=mode) for mode in ("1_thread", "4_threads"))
    assert calibrated.high_ms / calibrated.latency_ms == pytest.approx(1.1)
    assert uncalibrated.high_ms / uncalibrated.latency_ms > 1.3


def test_project_returns_finite_latency_for_every_case_graph(shared):
    for device in (RPI5, X86):
        results = roofline.project(shared / "cases", device, keep_going=True)
        assert len(results) > 20
        assert all(0 < result.expected.latency_ms < float("inf") for result in results)
