"""How a calibration applies to other precisions, modes, networks and hardware, and what its entry stores."""

from concurrent.futures import ThreadPoolExecutor
from copy import replace
from pathlib import Path

import pytest

import roofline
from roofline.backends.registry import get_backend, resolve_target
from roofline.calibration.device_file import write_calibration
from roofline.hardware.loader import load_device

TIMED_MODELS = ("rtmpose-t", "pose-mobilenetv2", "simplebaseline-res50")


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def calibrate_scaled(factor, models=TIMED_MODELS, precision="fp16", **options):
    results = roofline.project(list(models), "xavier_nx", precision=precision)
    rows = "".join(f"{result.model},{factor * result.expected.latency_ms:.4f}\n" for result in results)
    Path("times.csv").write_text(f"model,latency_ms\n{rows}")
    return roofline.calibrate("times.csv", "xavier_nx", "mine.yaml", precision=precision, **options)[0]


def project_model(device, model="rtmpose-s", **options):
    return roofline.project(model, device, **options)[0]


def get_high_ratio(result):
    return result.expected.high_ms / result.expected.latency_ms


def test_default_precision_follows_graph_not_calibration():
    calibrate_scaled(1.0, precision="int8")
    assert project_model("mine.yaml").precision == "fp16"
    assert resolve_target(load_device("mine.yaml"), quantised=True).precision == "int8"


@pytest.mark.parametrize(
    "options",
    [{"precision": "int8"}, {"precision": "fp32", "mode": "10W"}, {"mode": "10W"}, {"mode": "MODE_15W_6CORE"}],
)
def test_offset_transfers_with_wider_interval(options):
    calibrate_scaled(2.8)
    calibrated, bundled = project_model("mine.yaml", **options), project_model("xavier_nx", **options)
    assert calibrated.expected.latency_ms == pytest.approx(2.8 * bundled.expected.latency_ms, rel=0.12)
    assert get_high_ratio(calibrated) > get_high_ratio(project_model("mine.yaml"))


def test_other_precision_keeps_published_evidence():
    calibrate_scaled(1.0)
    calibrated, bundled = (project_model(device, precision="int8") for device in ("mine.yaml", "xavier_nx"))
    assert calibrated.evidence.device_rows == bundled.evidence.device_rows > 0
    assert calibrated.expected.high_ms == pytest.approx(bundled.expected.high_ms, rel=0.02)


@pytest.mark.parametrize("model_count", [1, 2])
def test_few_timings_narrow_only_the_timed_networks(model_count):
    calibrate_scaled(1.0, TIMED_MODELS[:model_count])
    for model, is_narrower in (("rtmpose-t", True), ("yolov8n-pose", False)):
        calibrated, bundled = (get_high_ratio(project_model(device, model)) for device in ("mine.yaml", "xavier_nx"))
        # The bundled width depends on the host load, which a calibration changes slightly.
        assert calibrated < 0.99 * bundled if is_narrower else calibrated >= (1 - 1e-4) * bundled


@pytest.mark.parametrize("factor", [0.25, 4.0])
def test_large_offset_widens_interval_on_every_run(factor):
    first, second = calibrate_scaled(factor), calibrate_scaled(factor)
    assert first.high_ratio == second.high_ratio > get_high_ratio(project_model("xavier_nx"))
    assert "times the uncalibrated projections" in first.notes[-1]


def test_edited_hardware_loses_calibrated_interval():
    calibrate_scaled(1.0)
    device = load_device("mine.yaml")
    edited = project_model(replace(device, gpu=replace(device.gpu, sms=40)))
    assert (edited.evidence.basis, edited.evidence.device_rows) == ("published", 0)
    assert get_high_ratio(edited) > get_high_ratio(project_model("xavier_nx"))


def test_stored_timings_reproduce_costs():
    calibrate_scaled(1.3, runtime_version="8.2")
    (entry,) = load_device("mine.yaml").calibrations
    rows = "".join(f"{timing.model},{timing.inputs[0]},{timing.latency_ms}\n" for timing in entry.timings)
    Path("stored.csv").write_text(f"model,input,latency_ms\n{rows}")
    options = {"precision": entry.precision, "mode": entry.mode, "runtime_version": entry.runtime_version}
    roofline.calibrate("stored.csv", "xavier_nx", "again.yaml", **options)
    assert (load_device("again.yaml").calibrations, entry.runtime_version) == ((entry,), "8.2")


def test_project_rejects_newer_cost_model_version():
    calibrate_scaled(1.0)
    version, path = get_backend(resolve_target(load_device("xavier_nx"))).cost_model.version, Path("mine.yaml")
    path.write_text(path.read_text().replace(f"cost_model_version: {version}", "cost_model_version: 99"))
    for precision in ("fp16", "int8"):
        with pytest.raises(roofline.InputError, match="cost_model_version 99"):
            project_model(path, precision=precision)


def test_concurrent_writes_keep_every_entry():
    calibrate_scaled(1.0, TIMED_MODELS[:1])
    device = load_device("mine.yaml")

    def write_entry(mode):
        entry = replace(device.calibrations[0], mode=mode.name)
        write_calibration(Path("shared.yaml"), resolve_target(load_device("xavier_nx"), mode.name), entry)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_entry, device.modes[:4]))
    assert {entry.mode for entry in load_device("shared.yaml").calibrations} == {mode.name for mode in device.modes[:4]}


def test_write_calibration_rejects_file_that_would_be_unreadable():
    calibrate_scaled(1.0, TIMED_MODELS[:1])
    path, device = Path("mine.yaml"), load_device("mine.yaml")
    original_text, entry = path.read_text(), replace(device.calibrations[0], source="x" * 300_000)
    with pytest.raises(roofline.InputError, match="would exceed the limit"):
        write_calibration(path, resolve_target(device), entry)
    assert path.read_text() == original_text


def test_output_may_be_the_device_file():
    calibrate_scaled(1.0)
    roofline.calibrate("times.csv", "mine.yaml", "mine.yaml", precision="int8")
    assert [entry.precision for entry in load_device("mine.yaml").calibrations] == ["int8", "fp16"]
