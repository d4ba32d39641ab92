"""Tables and trtexec logs as users produce them."""

import shutil
from pathlib import Path

import pytest

import roofline
from roofline.backends.registry import list_precisions, list_runtimes
from roofline.calibration.readers.trtexec import parse_log
from roofline.catalog.resolver import resolve_model
from roofline.hardware.loader import list_bundled_devices, load_device
from tests.calibration.mocks import build_trtexec_log

XAVIER_NX = {"name": "Xavier", "capability": "7.2", "sms": 6}
BUILD_LOG = (
    build_trtexec_log(extra_lines=["Save engine: out.plan"])
    .replace("--onnx=a.onnx", "--onnx=a.onnx --skipInference")
    .replace("GPU Compute Time: min", "")
)
ENGINE_LOG = build_trtexec_log("", precision="FP32", extra_lines=["Load engine: ./out.plan"])


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(resolve_model("rtmpose-t").path, "a.onnx")


def calibrate_text(name, text, device="tx2", **options):
    Path(name).write_text(text)
    (result,) = roofline.calibrate(name, device, "mine.yaml", **options)
    return result, load_device("mine.yaml").calibrations[0]


@pytest.mark.parametrize(
    ("model", "header", "cells", "expected"),
    [
        ("yolov8n-pose", "imgsz", "320", "1x3x320x320"),
        ("yolov8n-pose", "Resolution", "320 x 320", "1x3x320x320"),
        ("yolov8n-pose", "Input size,bs", "320,2", "2x3x320x320"),
        ("yolov8n-pose", "input size", "1x3x384x640", "1x3x384x640"),
        ("yolov8n-pose", "width,height", "640,384", "1x3x384x640"),
        ("rtmpose-t", "resolution,Notes,FPS,Size (MB)", "192x256,fan on,50,13", "1x3x256x192"),
    ],
)
def test_calibrate_reads_size_columns(model, header, cells, expected):
    _, entry = calibrate_text("times.csv", f"model,{header},latency_ms\n{model},{cells},20\n", precision="fp16")
    assert entry.timings[0].inputs == (expected,)


@pytest.mark.parametrize(
    ("model", "header", "cells", "cause"),
    [
        ("yolov8n-pose", "resolution", "640x384", "ambiguous"),
        ("rtmpose-t", "imgsz", "256", "ambiguous"),
        ("yolov8n-pose", "imgsz", "720p", "not a shape"),
        ("yolov8n-pose", "imgsz,input", "320,1x3x640x640", "Keep one"),
        ("yolov8n-pose", "height", "320", "only one of height and width"),
        ("yolov8n-pose", "half", "True", "column 'half'"),
        ("yolov8n-pose", "Frame dims", "320", "column 'Frame dims'"),
        ("yolov8n-pose", "useDLACore", "0", "column 'useDLACore'"),
        ("yolov8n-pose", "runtime", "TensorRT (DLA0)", "DLA is not modelled"),
    ],
)
def test_calibrate_rejects_ambiguous_columns(model, header, cells, cause):
    with pytest.raises(roofline.InputError, match=cause):
        calibrate_text("times.csv", f"model,{header},latency_ms\n{model},{cells},20\n", precision="fp16")


@pytest.mark.parametrize(
    "text", ["model,latency_ms\nrtmpose-t,9\n", "model,latency_ms,precision\nrtmpose-s,9,fp16\nrtmpose-t,9,\n"]
)
def test_calibrate_rejects_row_without_precision(text):
    with pytest.raises(roofline.InputError, match="Pass --precision"):
        calibrate_text("times.csv", text)


def test_calibrate_reads_precision_of_measure_output_from_graph():
    text = "model,runtime,runtime_version,provider,threads,latency_ms\na.onnx,onnxruntime,1.32.0,tensorrt,4,9\n"
    result, _ = calibrate_text("times.csv", text)
    assert (result.runtime, result.precision, result.runtime_version) == ("tensorrt", "fp32", None)


def test_calibrate_fits_table_for_every_back_end():
    devices = list(map(load_device, list_bundled_devices()))
    device_by_backend = {(device.kind, runtime): device for device in devices for runtime in list_runtimes(device)}
    for (_, runtime), device in device_by_backend.items():
        precisions, model, out = list_precisions(device, runtime), "simplebaseline-res50", f"{device.name}.yaml"
        (bundled,) = roofline.project(model, device, runtime=runtime, precision=precisions[0])
        latency_ms = 1.4 * bundled.network.latency_ms
        Path("times.csv").write_text(f"model,latency_ms\n{model},{latency_ms:.5f}\n")
        precision = precisions[0] if len(precisions) > 1 else None
        roofline.calibrate("times.csv", device, out, runtime=runtime, precision=precision)
        (calibrated,) = roofline.project(model, out, precision=precisions[0])
        assert (calibrated.runtime, calibrated.network.latency_ms) == (runtime, pytest.approx(latency_ms, rel=0.03))


@pytest.mark.parametrize(("logged_mib", "expected_mib"), [(7765, 6840), (14885, 14885), (3000, 3000)])
def test_calibrate_accepts_other_memory(logged_mib, expected_mib):
    calibrate_text("a.log", build_trtexec_log(latency_ms=3, memory=logged_mib, **XAVIER_NX), "xavier_nx")
    assert load_device("mine.yaml").memory_mib == expected_mib


def test_calibrate_takes_model_and_precision_from_build_run():
    result, _ = calibrate_text("run.log", BUILD_LOG + ENGINE_LOG)
    assert (result.precision, result.measurements, result.runtime_version) == ("fp16", 1, "8.2.1")
    with pytest.raises(roofline.InputError, match="without timing it"):
        calibrate_text("run.log", BUILD_LOG)


@pytest.mark.parametrize(("device", "gpu", "expected"), [("xavier_nx", XAVIER_NX, "int8"), ("tx2", {}, "fp16")])
def test_calibrate_reads_best_as_narrowest_supported_precision(device, gpu, expected):
    result, _ = calibrate_text("a.log", build_trtexec_log(precision="FP32+FP16+BF16+INT8", **gpu), device)
    assert result.precision == expected


@pytest.mark.parametrize(
    "text",
    [
        build_trtexec_log(extra_lines=["DLACore: 0(With GPU fallback)"]),
        build_trtexec_log(extra_lines=["[TRT] [DlaLayer] {ForeignNode[Conv_0]}"]),
        build_trtexec_log(extra_lines=["[TRT] --- Layers running on DLA: ", "[TRT] {conv1,conv2},"]),
        build_trtexec_log().replace("--onnx", "--useDLACore=1 --onnx"),
        BUILD_LOG.replace("DLACore: ", "DLACore: 1") + ENGINE_LOG,
    ],
    ids=["fallback", "layer", "layer_list", "command", "build"],
)
def test_parse_log_rejects_dla_run(text):
    with pytest.raises(roofline.InputError, match="DLA"):
        parse_log(text, Path("run.log"))
