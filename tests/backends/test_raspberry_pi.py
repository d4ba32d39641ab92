from copy import replace

import pytest

import roofline
from roofline.hardware.loader import load_device
from tests.graphs import save_conv_model


def project_one(model, device, **options):
    return roofline.project(model, device, **options)[0]


def test_ncnn_is_faster_than_onnxruntime_on_yolo():
    default, ncnn = (project_one("yolo11n-pose", "rpi5", runtime=runtime) for runtime in (None, "ncnn"))
    assert (default.runtime, default.precision, ncnn.precision) == ("onnxruntime", "fp32", "fp16")
    assert 1.5 < default.network.latency_ms / ncnn.network.latency_ms < 3


def test_ncnn_uses_fp32_on_core_without_fp16():
    assert project_one("rtmpose-t", "rpi4", runtime="ncnn").precision == "fp32"
    with pytest.raises(roofline.InputError, match="no FP16 path"):
        project_one("rtmpose-t", "rpi4", runtime="ncnn", precision="fp16")


@pytest.mark.parametrize("runtime", ["onnxruntime", "ncnn"])
def test_four_threads_scale_less_than_linearly(runtime):
    one, four = (project_one("yolo11n-pose", "rpi5", runtime=runtime, mode=mode) for mode in ("1_thread", "4_threads"))
    assert 1.3 < one.network.latency_ms / four.network.latency_ms < 4


@pytest.mark.parametrize("runtime", ["onnxruntime", "ncnn"])
def test_evidence_follows_hardware_and_not_name(runtime):
    pi = load_device("rpi5")
    renamed, edited = replace(pi, name="mine"), replace(pi, cpu=replace(pi.cpu, l2_cache_kib=128))
    bundled, same, other = (project_one("yolo11n-pose", device, runtime=runtime) for device in (pi, renamed, edited))
    assert same.evidence == bundled.evidence
    assert (bundled.evidence.basis, other.evidence.device_rows) == ("published", 0)
    assert other.expected.high_ms / other.expected.low_ms > bundled.expected.high_ms / bundled.expected.low_ms


def test_ncnn_rejects_quantised_graph(tmp_path):
    tail = "q = QuantizeLinear(c, scale) y = DequantizeLinear(q, scale)"
    result = project_one(save_conv_model(tmp_path, tail=tail, scale=()), "rpi5", runtime="ncnn")
    assert [node.op for node in result.unsupported] == ["QuantizeLinear"]


def test_calibrate_fits_ncnn_from_table(tmp_path):
    models = ["rtmpose-t", "yolo11n-pose", "pose-mobilenetv2"]
    rows = [f"{row.model},{2 * row.network.latency_ms:.2f}" for row in roofline.project(models, "rpi5", runtime="ncnn")]
    (tmp_path / "times.csv").write_text("\n".join(["model,latency_ms", *rows]))
    roofline.calibrate(tmp_path / "times.csv", "rpi5", tmp_path / "mine.yaml", runtime="ncnn", precision="fp16")
    bundled, calibrated = roofline.project("yolov8s-pose", ["rpi5", tmp_path / "mine.yaml"], runtime="ncnn")
    assert calibrated.network.latency_ms == pytest.approx(2 * bundled.network.latency_ms, rel=0.1)


def test_ncnn_refuses_selection_by_value_that_onnxruntime_runs():
    ncnn, onnxruntime = (project_one("yolo26n-pose", "rpi5", runtime=name) for name in ("ncnn", "onnxruntime"))
    assert "TopK" in {node.op for node in ncnn.unsupported}
    assert not onnxruntime.unsupported
    assert not project_one("yolo11n-pose", "rpi5", runtime="ncnn").unsupported
