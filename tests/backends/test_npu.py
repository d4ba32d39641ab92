import subprocess
import sys

import pytest

from roofline import InputError, calibrate, project
from roofline.backends.registry import get_backend, resolve_target
from roofline.catalog.resolver import resolve_model
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.projection.blockers import find_blockers
from roofline.projection.network import AnalyzedModel
from roofline.workload.counts import load_workload
from tests.graphs import save_conv_model

PEAK_TOPS = {"hailo_8": 26, "hailo_8l": 13, "rk3588": 2, "rk3576": 3, "rk3566": 1}
SECOND_CONV = {"v": (32, 32, 1, 1)}


def plan_model(path, device="rk3588"):
    target = resolve_target(load_device(device))
    graph = load_workload(path).graph
    return graph, get_backend(target).plan_kernels(graph, target)


def write_device(directory, name, old="", new=""):
    path = directory / "mine.yaml"
    path.write_text(list_bundled_devices()[name].read_text().replace(f"name: {name}\n", "").replace(old, new))
    return path


@pytest.mark.parametrize(("name", "tops"), PEAK_TOPS.items())
def test_default_target_is_int8_at_peak_of_one_model(name, tops):
    target = resolve_target(load_device(name))
    expected = ("hailort", "rpi5_host") if "hailo" in name else ("rknn", "1_core")
    assert (target.runtime, target.mode.name, target.precision) == (*expected, "int8")
    assert target.peak_flops == pytest.approx(tops * 1e12, rel=0.03)


@pytest.mark.parametrize(
    ("device", "options", "message"),
    [("hailo_8", {"precision": "fp16"}, "no FP16"), ("rk3588", {"runtime": "hailort"}, "--runtime rknn")],
)
def test_resolve_target_rejects_option_of_other_hardware(device, options, message):
    with pytest.raises(InputError, match=message):
        resolve_target(load_device(device), **options)


@pytest.mark.parametrize("name", ["hailo_8l", "rk3566"])
def test_renamed_device_file_projects_like_bundled_device(tmp_path, name):
    custom, bundled = project(save_conv_model(tmp_path), [write_device(tmp_path, name), name])
    assert (custom.device, custom.runtime, custom.expected) == ("mine", bundled.runtime, bundled.expected)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("rk3588", "architecture: rk3588", "architecture: coral", "npu.architecture"),
        ("rk3588", "cores: 1", "cores: 3", "one core"),
        ("rk3588", ", int8: 2048", "", "'int8' is missing"),
        ("hailo_8", "{int8", "{fp16: 100, int8", "no fp16"),
    ],
)
def test_load_device_rejects_invalid_npu_block(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=message):
        load_device(write_device(tmp_path, name, old, new))


@pytest.mark.parametrize(
    ("tail", "host_ops"),
    [
        ("y = Relu(c)", []),
        ("s = Sigmoid(c) \n m = Mul(c, s) \n y = Flatten(m)", []),
        ("f = Flatten(c) \n t, i = TopK(f, k) \n y = Mod(i, k)", ["Flatten", "TopK", "Mod"]),
        ("s = Softmax<axis=1>(c) \n e = Conv(s, u) \n y = Neg(e)", ["Softmax", "Conv", "Neg"]),
        ("f = Flatten(c) \n t, i = TopK(f, k) \n y = MatMul(t, p)", ["Flatten", "TopK", "MatMul"]),
    ],
)
@pytest.mark.parametrize("device", ["hailo_8", "rk3588"])
def test_decoding_runs_on_host_and_is_not_refused(tmp_path, device, tail, host_ops):
    path = save_conv_model(tmp_path, tail=tail, k=[4], u=(1, 32, 1, 1), p=(4, 8))
    graph, plan = plan_model(path, device)
    assert [node.op for node in plan.host_nodes] == host_ops
    planned = [*plan.removed, *(node for kernel in plan.kernels for node in kernel.nodes)]
    assert (len(planned), set(planned)) == (len(graph.nodes), set(graph.nodes))
    assert project(path, device)[0].unsupported == ()


@pytest.mark.parametrize(
    ("node", "batch", "expected"),
    [("Abs(c)", 1, ["Abs"]), ("Neg(c)", 1, ["Neg"]), ("Softmax(c)", 1, []), ("Softmax(c)", 2, ["Softmax"])],
)
def test_unlisted_rknn_operator_before_cut_is_blocker(tmp_path, node, batch, expected):
    path = save_conv_model(tmp_path, tail=f"a = {node} \n y = Conv(a, v)", **SECOND_CONV)
    (projection,) = project(path, "rk3588", batch=batch)
    assert [entry.op for entry in projection.unsupported] == expected
    assert bool(find_blockers(projection)) == bool(expected)


@pytest.mark.parametrize("device", ["hailo_8", "rk3588"])
def test_selection_before_most_macs_is_unsupported_and_not_decoding(tmp_path, device):
    path = save_conv_model(tmp_path, tail="t, i = TopK(c, k) \n y = Conv(t, v)", k=[32], v=(64, 32, 3, 3))
    assert [entry.op for entry in project(path, device)[0].unsupported] == ["TopK"]


@pytest.mark.parametrize(("model", "expected"), [("yolo11n-pose", True), ("rtmpose-t", False), ("hrnet-w32", False)])
def test_architecture_unlike_timed_ones_is_unverified_with_wide_interval(model, expected):
    for projection in project(model, ["hailo_8l", "rk3588"]):
        assert projection.evidence.verified is expected
        assert (projection.expected.high_ms / projection.expected.low_ms < 4) is expected
        assert any(note.startswith("Unverified") for note in projection.notes) is not expected


def test_single_context_throughput_exceeds_blocking_rate():
    (small,), (large,) = (project(name, "hailo_8", mode="zoo_host") for name in ("yolov8n-pose", "yolov8x-pose"))
    assert small.network.throughput_fps > 2 * 1e3 / small.network.latency_ms
    assert large.network.throughput_fps == pytest.approx(1e3 / large.network.latency_ms)


def test_batch_amortises_reload_of_contexts():
    single, batched = (project("yolov8l-pose", "hailo_8", batch=batch)[0].network for batch in (1, 8))
    assert batched.throughput_fps > 1.5 * single.throughput_fps


def test_interval_covers_both_regimes_near_context_limit():
    """The model zoo lists YOLOv8s-pose in one context on the Hailo-8, and the similar YOLOv8s-seg at 9.3 ms."""
    near, far = (project(name, "hailo_8", mode="zoo_host")[0] for name in ("yolov8s-pose", "yolov8x-pose"))
    assert near.expected.low_ms < near.network.latency_ms < 9.3 < near.expected.high_ms
    assert ["several contexts" in note for note in near.notes] == [True]
    assert (far.notes, far.evidence.widened_for) == ((), ())


@pytest.mark.parametrize(("device", "expected"), [("rk3588", "Use ReLU"), ("hailo_8l", "single context")])
def test_suggestions_address_npu(device, expected):
    target = resolve_target(load_device(device))
    estimate = AnalyzedModel(resolve_model("yolov8s-pose")).estimate_latency(target)
    assert any(expected in entry.remedy for entry in get_backend(target).suggest_optimizations(estimate, target))


@pytest.mark.parametrize("device", ["hailo_8", "rk3576"])
def test_calibration_from_csv_transfers_to_untimed_model(tmp_path, device):
    *timed, untimed = project(["yolov8n-pose", "yolov8l-pose", "yolo11s-pose", "yolov8s-pose"], device)
    rows = "".join(f"{entry.model},{1.5 * entry.network.latency_ms}\n" for entry in timed)
    (tmp_path / "times.csv").write_text(f"model,latency_ms\n{rows}")
    calibrate(tmp_path / "times.csv", device, tmp_path / "mine.yaml", precision="int8")
    (calibrated,) = project(untimed.model, tmp_path / "mine.yaml")
    assert calibrated.evidence.basis == "calibration"
    assert calibrated.network.latency_ms == pytest.approx(1.5 * untimed.network.latency_ms, rel=0.08)


def test_gpu_projection_imports_no_npu_back_end(tmp_path):
    code = f"import sys, roofline; roofline.project({str(save_conv_model(tmp_path))!r}, 'tx2'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "roofline.backends.cuda" in modules
    assert not {"roofline.backends.hailo", "roofline.backends.rknn", "roofline.backends.npu"} & set(modules)


def test_hailo_roofline_counts_only_link_traffic():
    result = project("yolov8n-pose", "hailo_8")[0]
    assert 3 * 640 * 640 < result.roofline.traffic_bytes < 3 * 3 * 640 * 640
    assert result.roofline.fps > result.network.throughput_fps


def test_hailo_host_time_follows_mode():
    pi, desktop = (project("yolov8n-pose", "hailo_8", mode=mode)[0].default_frame for mode in ("rpi5_host", "zoo_host"))
    assert desktop.host_ms < 0.7 * pi.host_ms


@pytest.mark.parametrize("device", ["hailo_8l", "rk3588"])
def test_network_with_far_more_weights_than_any_timed_one_is_unverified(device):
    (result,) = project("vitpose-huge", device)
    assert not result.evidence.verified
    assert any("M weights" in note for note in result.notes)
