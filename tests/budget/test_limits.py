import re

import pytest

import roofline
from roofline.catalog.measured import compute_model_sha256
from tests.graphs import save_conv_model

MACS, WEIGHTS = 32 * 32 * 16 * 32 * 9, 16 * 32 * 9


def list_failed_checks(checks):
    return [outcome.check for result in checks for outcome in result.outcomes if not outcome.passed]


def test_check_compares_slow_end_by_default(tmp_path):
    model = save_conv_model(tmp_path)
    expected = roofline.project(model, "tx2", people=1)[0].expected
    for limit in (
        {"min_fps": (expected.low_fps + expected.fps) / 2},
        {"max_latency_ms": (expected.latency_ms + expected.high_ms) / 2},
    ):
        assert list_failed_checks(roofline.check(model, "tx2", **limit)) == list(limit)
        assert roofline.check(model, "tx2", judge="Expected", **limit).passed
    assert roofline.check(model, "tx2", min_fps=expected.low_fps, max_latency_ms=expected.high_ms).passed


def test_size_limits_are_inclusive(tmp_path):
    model = save_conv_model(tmp_path)
    assert roofline.check(model, "tx2", max_macs=MACS, max_weights=WEIGHTS, max_memory_mb=2000).passed
    checks = roofline.check(model, "tx2", max_macs=MACS - 1, max_weights=WEIGHTS - 1, max_memory_mb=500)
    assert list_failed_checks(checks) == ["max_memory_mb", "max_macs", "max_weights"]


@pytest.mark.parametrize("text", ["2.5M", "2.5 m", "2500k", "0.0025 GMACs", "2.5e6", "2500000"])
def test_count_limits_accept_si_prefixes(tmp_path, text):
    (result,) = roofline.check(save_conv_model(tmp_path), "tx2", max_macs=text)
    assert result.outcomes[0].limit == pytest.approx(2.5e6)


def test_check_sets_exit_status_and_reports_excess(cli, tmp_path):
    model = save_conv_model(tmp_path)
    assert cli("check", model, "-d", "tx2", "--max-macs", MACS).status == 0
    run = cli("check", model, "-d", "tx2", "--max-macs", MACS // 2)
    assert run.status == 1
    assert "100% over the maximum" in run.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("model.onnx -d tx2", "No budget"),
        ("", "No budget"),
        ("model.onnx --min-fps 1", "No device"),
        ("-d tx2 --min-fps 1", "No model"),
        ("missing/*.onnx -d tx2 --min-fps 1", "matches no ONNX file"),
        ("model.onnx missing/*.onnx -d tx2 --min-fps 1", "matches no ONNX file"),
        ("model.onnx -d tx2 --min-fps 0", "min_fps must be a finite number > 0"),
        ("model.onnx -d tx2 --min-fps nan", "min_fps must be a finite number > 0"),
        ("model.onnx -d tx2 --max-latency-ms inf", "max_latency_ms must be a finite number > 0"),
        ("model.onnx -d tx2 --max-macs 4,5G", "4.5M"),
        ("model.onnx -d tx2 --min-fps 1 --judge fast", "slow-end"),
        ("model.onnx -d tx2 --max-regression 5", "needs a baseline"),
        ("model.onnx -d tx2 --baseline missing.json", "--save-baseline missing.json"),
        ("model.onnx -d tx2 --min-fps 1 --junit model.onnx", "not an .xml file"),
    ],
)
def test_check_rejects_invalid_arguments(cli, tmp_path, options, message):
    save_conv_model(tmp_path)
    run = cli("check", *options.split())
    assert run.status == 2
    assert message in run.err
    assert "Budget met" not in run.out


def test_check_continues_after_invalid_file(cli, tmp_path):
    save_conv_model(tmp_path, name="good")
    (tmp_path / "bad.onnx").write_text("not a model")
    run = cli("check", ".", "-d", "tx2", "--max-macs", "1k", "-f", "json")
    assert (run.status, [result["model"] for result in run.results]) == (2, ["good"])
    assert "bad.onnx" in run.err


def test_check_fails_uncounted_nodes_unless_allowed(cli, tmp_path):
    model = save_conv_model(tmp_path, tail="y = local.Mystery(c)")
    assert list_failed_checks(roofline.check(model, "rpi5", min_fps=1)) == ["counted"]
    run = cli("check", model, "-d", "rpi5", "--min-fps", 1, "--allow-uncounted")
    assert run.status == 0
    assert "Allowed: Incomplete" in run.out


def test_check_fails_unsupported_or_oversized_model(tmp_path):
    model = save_conv_model(tmp_path, tail="y = HardSwish(c)")
    checks = roofline.check(model, ["tx2", "orin_nano"], min_fps=1, allow_uncounted=True)
    assert ([result.passed for result in checks], list_failed_checks(checks)) == ([False, True], ["buildable"])
    assert list_failed_checks(roofline.check(save_conv_model(tmp_path, size=16384), "nano", max_weights="1M")) == [
        "fits"
    ]


def test_check_includes_detector_of_top_down_model_by_default(tmp_path):
    model = save_conv_model(tmp_path)
    limit = roofline.project(model, "tx2", paradigm="top-down", detector="none")[0].expected.high_ms
    assert not roofline.check(model, "tx2", paradigm="top-down", max_latency_ms=limit).passed
    assert roofline.check(model, "tx2", paradigm="top-down", detector="none", max_latency_ms=limit).passed


def test_suggested_changes_pass_check(tmp_path):
    model = save_conv_model(tmp_path, (256, 256), size=256)
    options = {"mode": "MODE_10W_DESKTOP", "people": 4, "paradigm": "top-down", "detector": "none"}
    min_fps = roofline.project(model, "xavier_nx", **options)[0].expected.low_fps * 1.05
    (result,) = roofline.check(model, "xavier_nx", min_fps=min_fps, **options)
    text = "; ".join(result.would_fit)
    assert "3 people" in text
    side = re.search(r"an input of (\d+)x", text)[1]
    for change in ({"mode": re.search(r"mode (\w+)", text)[1]}, {"people": 3}, {"inputs": f"1x256x{side}x{side}"}):
        assert roofline.check(model, "xavier_nx", min_fps=min_fps, **options | change).passed
    assert roofline.check(model, "xavier_nx", min_fps=min_fps * 1e4, **options)[0].would_fit == ()


def write_card(model, *entries):
    model.with_suffix(".yaml").write_text(f"accuracy: [{', '.join('{' + entry + '}' for entry in entries)}]")


@pytest.mark.parametrize(("limit", "passed"), [(0.6, True), (60, True), ("0.9%", True), (0.601, False), ("61%", False)])
def test_min_accuracy_accepts_fractions_and_percentages(tmp_path, limit, passed):
    model = save_conv_model(tmp_path)
    write_card(model, "metric: AP, value: 60, dataset: COCO", "metric: AR, value: 90, dataset: COCO")
    assert roofline.check(model, "tx2", min_accuracy=limit).passed is passed


def test_min_accuracy_fails_stale_measurement_despite_published_score(tmp_path):
    model = save_conv_model(tmp_path)
    measured = f"metric: AP, value: 70, dataset: Ours, origin: measured, sha256: '{compute_model_sha256(model)}'"
    write_card(model, "metric: AP, value: 80, dataset: COCO", "metric: AP, value: 80, dataset: Ours", measured)
    assert roofline.check(model, "tx2", min_accuracy=60)[0].outcomes[0].value == 0.7
    save_conv_model(tmp_path, (16, 64))
    (result,) = roofline.check(model, "tx2", min_accuracy=60)
    assert not result.passed
    assert "has changed since it was measured" in result.outcomes[0].message


def test_min_accuracy_fails_missing_score_or_other_input_size(tmp_path):
    model = save_conv_model(tmp_path)
    assert list_failed_checks(roofline.check(model, "tx2", min_accuracy=1e-3)) == ["min_accuracy"]
    write_card(model, "metric: AP, value: 60, dataset: COCO")
    assert roofline.check(model, "tx2", min_accuracy=50, inputs="1x16x32x32").passed
    assert not roofline.check(model, "tx2", min_accuracy=50, inputs="1x16x16x16").passed


def test_min_accuracy_requires_unique_dataset_and_treats_distance_as_maximum(tmp_path):
    model = save_conv_model(tmp_path)
    write_card(model, "metric: MPJPE, value: 45, dataset: H36M", "metric: MPJPE, value: 80, dataset: 3DPW")
    with pytest.raises(roofline.InputError, match="Set `dataset`"):
        roofline.check(model, "tx2", min_accuracy=50, metric="mpjpe")
    assert roofline.check(model, "tx2", min_accuracy=50, metric="mpjpe", dataset="h36m").passed
    assert not roofline.check(model, "tx2", min_accuracy=50, metric="mpjpe", dataset="3dpw").passed


def test_check_lists_assumptions_of_passing_models(cli, tmp_path):
    for name in "abcd":
        save_conv_model(tmp_path, name=name)
    run = cli("check", ".", "-d", "tx2", "--min-fps", 1)
    assert (run.status, run.out.count("PASS")) == (0, 4)
    assert "a and 3 more: No card gives its paradigm" in run.out
