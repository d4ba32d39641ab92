import json
import os
import shutil
from pathlib import Path

import pytest

import roofline
from roofline.catalog.resolver import resolve_model
from roofline.hardware.loader import load_device
from tests.calibration.mocks import build_tegrastats_line, build_trtexec_log

TIMED_MODELS = ("rtmpose-t", "pose-mobilenetv2", "simplebaseline-res50")


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(resolve_model("rtmpose-t").path, "a.onnx")


def project_latency_ms(model, device="tx2", **options):
    return roofline.project(model, device, **options)[0].expected.latency_ms


def write_table(factor=1.5, models=TIMED_MODELS, device="tx2"):
    rows = "".join(f"{name},{factor * project_latency_ms(name, device):.4f},fp16\n" for name in models)
    Path("times.csv").write_text(f"model,latency_ms,precision\n{rows}")
    return "times.csv"


def test_calibrate_generalizes_from_three_timings(cli):
    run = cli("calibrate", "--from", write_table(), "--device", "tx2", "--out", "mine.yaml")
    assert run.status == 0
    assert "MAXN was assumed" in run.out
    (result,) = roofline.project("rtmpose-m", "mine.yaml")
    assert result.expected.latency_ms == pytest.approx(1.5 * project_latency_ms("rtmpose-m"), rel=0.08)
    assert (result.device, result.evidence.basis, result.evidence.device_rows) == ("mine", "calibration", 3)
    assert result.expected.low_ms < result.expected.latency_ms < result.expected.high_ms


def test_calibrate_keeps_costs_that_match_timings():
    roofline.calibrate(write_table(1.0, TIMED_MODELS[:1]), "tx2", "mine.yaml")
    assert project_latency_ms("hrnet-w32", "mine.yaml") == pytest.approx(project_latency_ms("hrnet-w32"), rel=0.01)


def test_calibrate_widens_interval_for_outlier_and_ignores_repeats():
    (consistent,) = roofline.calibrate(write_table(), "tx2", "steady.yaml")
    text = Path("times.csv").read_text()
    Path("times.csv").write_text(text + text.partition("\n")[2] * 5)
    (repeated,) = roofline.calibrate("times.csv", "tx2", "repeated.yaml")
    Path("times.csv").write_text(f"{text}rtmpose-s,{5 * project_latency_ms('rtmpose-s')},fp16\n")
    (with_outlier,) = roofline.calibrate("times.csv", "tx2", "odd.yaml")
    assert consistent.high_ratio == repeated.high_ratio < with_outlier.high_ratio


def test_calibrate_prefers_log_to_profile_and_reads_precision():
    latency_ms = round(1.3 * project_latency_ms("a.onnx", precision="fp32", mode="MAXQ"), 3)
    Path("a.log").write_text(build_trtexec_log("/home/me/a.onnx", latency_ms, "FP32"))
    Path("a.profile.json").write_text(json.dumps([{"count": 1}, {"name": "conv", "averageMs": 2 * latency_ms}]))
    Path("stats.txt").write_text(build_tegrastats_line(clock=510))
    (result,) = roofline.calibrate(".", "tx2", "mine.yaml", mode="maxq")
    assert (result.precision, result.mode, result.networks[0].measured_ms) == (
        "fp32",
        "MAXQ",
        pytest.approx(latency_ms),
    )
    assert "ran at 510 MHz" in result.notes[0]
    assert project_latency_ms("a.onnx", "mine.yaml", precision="fp32") == pytest.approx(latency_ms, rel=0.05)


def test_calibrate_accepts_real_log_only_for_matching_device(shared, cli):
    log, model = shared / "logs/trt8601_rtx3080_resnet50_int8.log", shared / "graphs/resnet50.onnx"
    command = ["calibrate", "--from", log, "--model", model, "--out", "mine.yaml", "--device"]
    assert "Pass --precision" in cli(*command, "rtx_3080").err
    assert "68 SMs" in cli(*command, "rtx_3090", "--precision", "int8").err
    (result,) = cli(*command, "rtx_3080", "--precision", "int8", "--format", "json").results
    assert result["networks"][0]["fitted_ms"] == pytest.approx(0.275, rel=0.15)


@pytest.mark.parametrize(
    ("logs", "options", "cause"),
    [
        ([build_trtexec_log(name="Xavier", capability="7.2", sms=6)], [], "another device, Xavier"),
        ([build_trtexec_log("b.onnx")], ["--model", "a.onnx"], "timed model is b.onnx"),
        ([build_trtexec_log(), build_trtexec_log(latency_ms=9)], ["--model", "rtmpose-s"], "timed model is a.onnx"),
        ([build_trtexec_log(extra_lines=["Output binding for y with dimensions 1x17x64x48 is"])], [], "1x17x64x48"),
        ([build_trtexec_log()], ["--runtime-version", "8.0"], "version is 8.2.1"),
        (
            [build_trtexec_log(precision="FP32")],
            ["--precision", "fp16"],
            "precision is fp32, but --precision specifies fp16",
        ),
        ([build_trtexec_log(), build_trtexec_log(precision="FP32")], [], "one precision at a time"),
        ([build_trtexec_log(precision="FP32+INT8")], [], "no INT8"),
        ([build_trtexec_log(), build_trtexec_log(status="")], [], "truncated"),
        ([build_trtexec_log("other.onnx")], [], "other.onnx was not found"),
        ([build_trtexec_log("x" * 900 + ".onnx")], [], "was not found"),
        ([build_trtexec_log(shape="1x3x384x288")], [], "same export"),
        ([build_trtexec_log(latency_ms=0.012)], [], "Check the unit"),
        (["hello"], [], "is not a trtexec log"),
    ],
)
def test_calibrate_rejects_invalid_timings_without_writing(cli, logs, options, cause):
    names = [f"{index}.log" for index in range(len(logs))]
    for name, text in zip(names, logs, strict=True):
        Path(name).write_text(text)
    run = cli("calibrate", "--from", *names, "--device", "tx2", "--out", "mine.yaml", *options)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert not Path("mine.yaml").exists()


def test_calibrate_rejects_table_of_other_device():
    Path("times.csv").write_text("model,latency_ms,device\nrtmpose-t,9,nano\n")
    with pytest.raises(roofline.InputError, match="line 2: device is nano, not tx2"):
        roofline.calibrate("times.csv", "tx2", "mine.yaml")


def test_calibrate_preserves_earlier_calibration_and_comments():
    out = Path("mine.yaml")
    roofline.calibrate(write_table(), "tx2", out)
    out.write_text(f"# user comment\n{out.read_text()}")
    Path("times.csv").write_text(Path("times.csv").read_text().replace("fp16", "fp32"))
    for _ in range(2):
        roofline.calibrate("times.csv", "tx2", out, precision="fp32")
    assert [calibration.precision for calibration in load_device(out).calibrations] == ["fp32", "fp16"]
    assert out.read_text().startswith("# user comment\n")


def test_calibrate_never_overwrites_unrelated_file(cli):
    roofline.calibrate(write_table(), "tx2", "mine.yaml")
    for name, cause in (("times.csv", "not overwritten"), ("mine.yaml", "other hardware")):
        before = Path(name).read_bytes()
        assert cause in cli("calibrate", "--from", "times.csv", "--device", "nano", "--out", name).err
        assert Path(name).read_bytes() == before


def test_calibrate_keeps_existing_file_on_interrupt(monkeypatch):
    roofline.calibrate(write_table(), "tx2", "mine.yaml")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        roofline.calibrate("times.csv", "tx2", "mine.yaml", mode="MAXQ")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Pass one of"),
        (["--local", "--kit", "k"], "Pass one of"),
        (["--local"], "needs --out"),
        (["--kit", "k"], "needs --device"),
        (["--local", "--out", "x.yaml", "--precision", "fp16"], "is incompatible with --local"),
        (["--local", "--out", "x.yaml", "--device", "tx2"], "is a GPU"),
        (["--local", "--out", "."], "cannot be written"),
        (["--kit", "k", "--device", "rpi5"], "has no GPU"),
    ],
)
def test_calibrate_rejects_invalid_options(cli, arguments, cause):
    run = cli("calibrate", *arguments)
    assert run.status == 2
    assert cause in run.err


def test_calibrate_rejects_output_named_as_bundled_device():
    with pytest.raises(roofline.InputError, match=r"Use tx2\.yaml"):
        roofline.calibrate(write_table(), "tx2", "tx2")
    assert not Path("tx2").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires a named pipe")
def test_calibrate_creates_no_lock_beside_special_file():
    os.mkfifo("pipe")
    with pytest.raises(roofline.InputError, match="regular file"):
        roofline.calibrate(write_table(), "tx2", "pipe")
    assert not list(Path().glob(".*.lock"))


def test_calibrate_accepts_integer_mode_id():
    (result,) = roofline.calibrate(write_table(), "xavier_nx", "mine.yaml", mode=0)
    assert result.mode == next(mode.name for mode in load_device("xavier_nx").modes if mode.nvpmodel_id == 0)
