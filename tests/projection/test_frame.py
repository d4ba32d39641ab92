from copy import replace

import pytest

import roofline
from roofline.backends.cuda.backend import CudaBackend
from roofline.catalog.resolver import resolve_model
from roofline.errors import InputError
from roofline.hardware.loader import load_device
from roofline.options import RunOptions
from roofline.projection import messages, network
from roofline.projection.network import AnalyzedModel
from roofline.projection.project import project_model
from roofline.projection.timing import Duration, add_independent_durations
from tests.graphs import save_conv_model, save_model


def project_one(model, device="xavier_nx", **options):
    return roofline.project(model, device, **options)[0]


def project_crops(path, device="xavier_nx", **options):
    options = RunOptions(**{"paradigm": "top-down", "detector": "none", "people": 4} | options)
    device = load_device(device) if isinstance(device, str) else device
    return project_model(AnalyzedModel(resolve_model(path), options.inputs, options.batch), device, options)


@pytest.mark.parametrize(
    ("model", "device", "options", "stage_names"),
    [
        ("yolo11n-pose", "xavier_nx", {"people": 3}, "network preprocess copies decode nms"),
        ("yolo11n-pose", "rpi5", {"pipeline": "GPU"}, "network preprocess decode nms"),
        ("yolo11n-pose", "t4", {"pipeline": "none"}, "network"),
        ("yolo11n-pose", "t4", {"pipeline": "python", "overhead_ms": 3}, "network overhead"),
        ("rtmpose-t", "tx2", {"detector": "none"}, "network crops copies decode"),
        ("rtmpose-t", "tx2", {"detector_interval": 4}, "detector network preprocess crops copies decode nms"),
    ],
)
def test_frame_stages_sum_to_mean_frame_time(model, device, options, stage_names):
    result = project_one(model, device, **options)
    stages = result.frame.stages
    assert list(stages) == stage_names.split()
    assert sum(stages.values()) == pytest.approx(1e3 / result.expected.fps) == result.frame.mean_ms
    host_names = stages.keys() - {"detector", "network", "overhead"}
    assert result.frame.host_ms == pytest.approx(sum(stages[name] for name in host_names))


def test_batch_of_frames_pays_host_time_for_each_frame(tmp_path):
    result = project_one(save_conv_model(tmp_path), paradigm="one-stage", batch=4, people=2)
    assert result.expected.latency_ms == pytest.approx(result.network.latency_ms + 4 * result.frame.host_ms)
    assert sum(result.frame.stages.values()) == pytest.approx(1e3 / result.expected.fps)


def test_project_keeps_network_in_expected_and_adds_default_frame():
    result = project_one("rtmpose-t")
    assert (result.frame, result.expected.per) == (None, "crop")
    assert result.expected.latency_ms == result.network.latency_ms
    assert result.default_frame == project_one("rtmpose-t", people=1).frame


def test_detector_interval_changes_mean_rate_but_not_worst_latency():
    always, never, fifth = (
        project_one("rtmpose-t", **options).expected
        for options in ({"people": 1}, {"detector": "none"}, {"detector_interval": 5})
    )
    assert (fifth.latency_ms, fifth.high_ms) == pytest.approx((always.latency_ms, always.high_ms))
    assert 1e3 / fifth.fps == pytest.approx((always.latency_ms + 4 * never.latency_ms) / 5)


def test_check_limits_worst_latency_and_mean_rate():
    result = project_one("rtmpose-t", detector_interval=10)
    limit_ms = (result.frame.mean_ms + result.frame.worst_ms) / 2
    options = {"detector_interval": 10, "judge": "expected"}
    assert roofline.check("rtmpose-t", "xavier_nx", min_fps=1e3 / limit_ms, **options)[0].passed
    assert not roofline.check("rtmpose-t", "xavier_nx", max_latency_ms=limit_ms, **options)[0].passed


@pytest.mark.parametrize("detector_input", ["1x3x96x96", "96", "96x96", 96])
def test_detector_input_sets_dynamic_detector_shape(tmp_path, detector_input):
    path = save_model(tmp_path, "(float[N,3,H,W] x) => (float[] y) { y = Conv(x, w) }", w=(8, 3, 3, 3))
    with pytest.raises(InputError, match="--detector-input x=1x3x"):
        project_one("rtmpose-t", detector=path)
    frame = project_one("rtmpose-t", detector=path, detector_input=detector_input).frame
    assert frame.detector_inputs == ("1x3x96x96",)


@pytest.mark.parametrize("options", [{"pipeline": "java"}, {"detector_interval": 0}, {"detector_input": "large"}])
def test_invalid_frame_option_is_named_in_error(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", ".")):
        project_one("rtmpose-t", **options)


def test_crops_share_call_unless_batch_is_set(tmp_path):
    path = save_conv_model(tmp_path)
    shared, separate = project_crops(path), project_crops(path, batch=1)
    assert (shared.batch, shared.frame.calls, separate.batch, separate.frame.calls) == (4, 1, 1, 4)
    assert shared.expected == project_crops(path, batch=4).expected
    assert "build the engine for batch 4" in messages.list_frame_notes([shared])[0]
    assert project_crops(path, paradigm="one-stage").batch == 1


@pytest.mark.parametrize(
    ("batch_dim", "target_shape"), [("1", [0, -1]), ("N", [1, 512]), ("N", [1, -1])], ids=["static", "error", "merged"]
)
def test_crops_use_separate_calls_if_graph_fixes_batch(tmp_path, batch_dim, target_shape):
    text = f"(float[{batch_dim},3,8,8] x) => (float[] y) {{ c = Conv(x, w) \n y = Reshape(c, s) }}"
    result = project_crops(save_model(tmp_path, text, w=(8, 3, 1, 1), s=target_shape))
    assert (result.batch, result.frame.calls) == (1, 4)


def test_crops_use_separate_calls_if_batch_exceeds_memory(tmp_path):
    path = save_conv_model(tmp_path, size=256)
    memory_mib = project_crops(path, batch=1).expected.memory_bytes / 2**20 + 1
    result = project_crops(path, replace(load_device("xavier_nx"), memory_mib=memory_mib))
    assert (result.batch, result.memory.fits) == (1, True)


def test_crops_use_separate_calls_if_batch_is_slower(tmp_path, monkeypatch):
    plan_kernels = CudaBackend.plan_kernels

    def plan_with_batch_penalty(self, graph, target):
        plan = plan_kernels(self, graph, target)
        return replace(plan, kernels=plan.kernels * graph.batch**5)

    monkeypatch.setattr(CudaBackend, "plan_kernels", plan_with_batch_penalty)
    assert project_crops(save_conv_model(tmp_path)).batch == 1


def test_batched_variant_is_traced_once_for_all_devices(tmp_path, monkeypatch):
    batch_sizes, load_workload = [], network.load_workload

    def record_load(path, inputs, batch):
        batch_sizes.append(batch)
        return load_workload(path, inputs, batch)

    monkeypatch.setattr(network, "load_workload", record_load)
    roofline.project(save_conv_model(tmp_path), ["tx2", "t4", "nano"], paradigm="top-down", detector="none", people=3)
    assert batch_sizes == [None, 3]


def test_project_rank_sweep_and_check_agree():
    options = {"people": 3, "detector_interval": 2, "pipeline": "gpu"}
    expected = project_one("rtmpose-t", "tx2", **options).expected
    assert roofline.rank("rtmpose-t", "tx2", **options)[0].expected == expected
    assert roofline.check("rtmpose-t", "tx2", min_fps=1, **options)[0].expected == expected
    assert roofline.sweep("rtmpose-t", "tx2", min_fps=1, size="256x192", **options)[0].expected == expected


def test_host_nodes_are_charged_as_stage(tmp_path, monkeypatch):
    plan_kernels = CudaBackend.plan_kernels

    def plan_with_host_node(self, graph, target):
        return replace(plan_kernels(self, graph, target), host_nodes=graph.nodes[-1:])

    path = save_conv_model(tmp_path)
    baseline = project_crops(path).frame
    monkeypatch.setattr(CudaBackend, "plan_kernels", plan_with_host_node)
    frame = project_crops(path).frame
    assert frame.host_ms - baseline.host_ms == pytest.approx(frame.stages["host_layers"])
    assert "host_layers" in frame.sparse_stages


def test_independent_durations_add_in_quadrature():
    assert add_independent_durations([Duration(10, 7, 15), Duration(20, 16, 32)]) == (30, 25, 43)


def test_project_view_states_jetson_clocks_once_and_only_for_jetsons(cli):
    statement = "Assumes `sudo jetson_clocks`"
    assert cli("project", "rtmpose-t", "-d", "tx2", "-d", "nano").out.count(statement) == 1
    output = cli("project", "rtmpose-t", "-d", "t4").out
    assert statement not in output
    assert output.splitlines()[2].endswith("1 person")


def test_project_view_warns_of_unverified_network_and_detector(cli, tmp_path):
    path = save_conv_model(tmp_path, tail="d = Sin(c) \n y = Conv(d, v)", v=(8, 32, 1, 1))
    assert "unverified, so it may not run" in cli("project", path, "-d", "hailo_8").out.splitlines()[0]
    assert "unverified" not in cli("project", path, "-d", "t4").out
    notes = project_one("pose-mobilenetv2", "hailo_8", detector=path).notes
    assert any(note.startswith("Detector: Unverified") for note in notes)


def test_detector_card_input_must_match_static_graph(tmp_path):
    path = save_conv_model(tmp_path)
    path.with_suffix(".yaml").write_text("format: 1\ninput: 1x16x16x16\n")
    with pytest.raises(InputError, match="fixes 'x'"):
        project_one("rtmpose-t", detector=path)
