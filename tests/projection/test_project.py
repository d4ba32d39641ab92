import csv
import io

import numpy as np
import onnx
import pytest

from roofline import InputError, project
from tests.graphs import save_conv_model, save_model


def test_project_derives_roofline_from_counts_and_datasheet(tmp_path):
    result = project(save_conv_model(tmp_path, (16, 32), 32), "tx2")[0]
    macs, words = 32 * 32 * 32 * 16 * 9, 16 * 1024 + 32 * 16 * 9 + 3 * 32 * 1024
    peak_flops, words_per_s = 256 * 2 * 2 * 1.3e9, 59.7e9 / 2
    attainable = min(peak_flops, words_per_s * 2 * macs / words)
    roofline = result.roofline
    assert (result.macs, roofline.traffic_bytes, roofline.bound) == (macs, 2 * words, "compute")
    assert roofline.code_balance == pytest.approx(words / (2 * macs))
    assert roofline.machine_balance == pytest.approx(words_per_s / peak_flops, rel=1e-3)
    assert roofline.attainable_flops == pytest.approx(attainable, rel=1e-3)
    assert roofline.fps == pytest.approx(attainable / (2 * macs), rel=1e-3)
    assert roofline.fused_traffic_bytes != roofline.traffic_bytes


def test_project_prints_rate_first_within_80_columns(cli):
    run = cli("project", "yolo11n-pose", "--device", "Xavier-NX", "--precision", "FP16")
    assert (run.status, run.err) == (0, "")
    assert "FPS expected" in run.out.splitlines()[0]
    assert max(map(len, run.out.splitlines())) <= 80
    for text in ("TensorRT 8.5.2 FP16, batch 1", "MODE_20W_6CORE", "MODE_10W_DESKTOP", "sudo nvpmodel -m 8"):
        assert text in " ".join(run.out.split())


def test_project_lists_every_model_and_device_in_every_format(cli):
    command = ("project", "rtmpose-t", "yolo11n-pose", "--device", "tx2", "--device", "rtx_2060", "--format")
    results = cli(*command, "json").results
    assert [(entry["model"], entry["device"]) for entry in results] == [
        (model, device) for model in ("rtmpose-t", "yolo11n-pose") for device in ("tx2", "rtx_2060")
    ]
    rows = list(csv.DictReader(io.StringIO(cli(*command, "csv").out)))
    assert [float(row["expected.fps"]) for row in rows] == [entry["expected"]["fps"] for entry in results]
    assert cli(*command, "markdown").out.count("| rtmpose-t |") == cli(*command, "table").out.count("rtmpose-t ") == 2
    frame = project(["rtmpose-t", "yolo11n-pose"], ["tx2", "rtx_2060"]).to_frame()
    assert list(frame["macs"]) == [entry["macs"] for entry in results]


def test_project_continues_after_invalid_file(cli, tmp_path):
    for index in range(7):
        save_conv_model(tmp_path, name=f"good{index}")
    (tmp_path / "bad.onnx").write_text("<html>")
    run = cli("project", tmp_path, "--device", "tx2", "--format", "json")
    assert (run.status, len(run.results)) == (2, 7)
    assert "bad.onnx" in run.err


def test_project_accepts_model_proto(tmp_path):
    path = save_conv_model(tmp_path)
    assert project(onnx.load(path), "tx2")[0].expected == project(path, "tx2")[0].expected


def test_project_frame_sums_detector_crops_and_overhead():
    crop, detector = project(["rtmpose-m", "rtmdet-nano-person"], "xavier_nx")
    frame = project("rtmpose-m", "xavier_nx", people=3, overhead_ms=2, batch=1)[0]
    assert (crop.expected.per, frame.expected.per) == ("crop", "frame")
    assert frame.expected.latency_ms == pytest.approx(3 * crop.expected.latency_ms + detector.expected.latency_ms + 2)
    assert frame.expected.memory_bytes > crop.expected.memory_bytes


def test_project_one_stage_rate_is_independent_of_people():
    assert project("rtmo-s", "t4", people=9)[0].expected.fps == project("rtmo-s", "t4", people=1)[0].expected.fps


def test_project_rejects_people_without_paradigm(tmp_path):
    with pytest.raises(InputError, match="--paradigm"):
        project(save_conv_model(tmp_path), "tx2", people=3)


def test_project_reports_unsupported_operator(cli, tmp_path):
    path = save_conv_model(tmp_path, tail="y = GridSample(c, grid)", grid=(1, 8, 8, 2))
    tx2_result, xavier_result = project(path, ["tx2", "xavier_nx"])
    assert ([entry.op for entry in tx2_result.unsupported], xavier_result.unsupported) == (["GridSample"], ())
    assert "will not run" in cli("project", path, "--device", "tx2").out


def test_project_reports_newer_opset_as_note(tmp_path):
    result = project(save_conv_model(tmp_path, opset=19), "tx2")[0]
    assert result.unsupported == ()
    assert "opset 19" in result.notes[0]


def test_project_gives_only_upper_bound_for_uncounted_graph(cli, tmp_path):
    out = cli("project", save_conv_model(tmp_path, tail="y = local.Mystery(c)"), "--device", "tx2").out
    assert "will not run" in out.splitlines()[0]
    assert "at most" in out.splitlines()[1]
    assert "Mystery" in out
    assert "Latency   unknown" in out
    assert "expected" not in cli("layers", tmp_path / "model.onnx", "--device", "tx2").out.splitlines()[0]


def test_check_fails_on_unbounded_tensor_size(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "(float[1,4,8,8] x, int64[4] size) => (float[] y) { %s }"
    resized = save_model(tmp_path, text % 'r = Resize(x, "", "", size)  y = Softmax(r)', name="resized")
    assert [node.op for node in project(resized, "tx2")[0].uncounted] == ["Resize", "Softmax"]
    assert cli("check", resized, "--device", "tx2", "--min-fps", 30).status == 1
    reshaped = save_model(tmp_path, text % "r = Relu(x)  y = Reshape(r, size)", name="viewed")
    assert cli("check", reshaped, "--device", "tx2", "--min-fps", 30).status == 0


def test_project_detects_memory_over_device_capacity(tmp_path):
    result = project(save_conv_model(tmp_path, size=1024), "tx2_nx", batch=64)[0]
    assert result.memory.activation_bytes >= 64 * 48 * 1024 * 1024 * 2
    assert not result.memory.fits


def test_project_estimates_power_only_near_measured_clocks():
    measured, other = (project("rtmpose-m", "xavier_nx", mode=mode)[0] for mode in ("10W", "10W_DESKTOP"))
    assert measured.power.basis == "estimate"
    assert measured.power.joules_per_frame == pytest.approx(measured.power.watts / measured.expected.fps)
    assert (other.power.basis, other.power.watts, other.power.joules_per_frame) == ("budget", 10, None)


def test_project_explains_rate_above_roofline(tmp_path):
    chain = "  ".join(f"t{index + 1} = Add(t{index}, one)" for index in range(40))
    path = save_model(tmp_path, f"(float[1,32,512,512] t0) => (float[] t40) {{ {chain} }}", one=np.float32(1))
    result = project(path, "xavier_nx")[0]
    assert result.expected.fps > result.roofline.fps
    assert "fusion" in result.roofline.beaten_by[0]


def test_project_lists_model_once_when_graph_and_card_are_both_named(tmp_path):
    path = save_conv_model(tmp_path)
    path.with_suffix(".yaml").write_text("paradigm: one-stage")
    assert [result.paradigm for result in project([path, path.with_suffix(".yaml")], "tx2")] == ["one-stage"]


def test_project_treats_zero_overhead_as_whole_frame():
    zero, small = (project("rtmpose-t", "xavier_nx", overhead_ms=value)[0].expected for value in (0, 0.001))
    assert (zero.per, small.per) == ("frame", "frame")
    assert small.latency_ms - zero.latency_ms == pytest.approx(0.001)


def test_project_accepts_integer_mode_id(tmp_path):
    path = save_conv_model(tmp_path)
    modes = [project(path, "xavier_nx", mode=mode_id)[0].mode for mode_id in (8, 5)]
    assert modes == ["MODE_20W_6CORE", "MODE_10W_DESKTOP"]
