"""The advice and caveats that `check` prints."""

import re

import pytest

import roofline
from roofline.hardware.loader import load_device
from roofline.hardware.target import find_mode
from tests.graphs import save_conv_model


def test_save_baseline_is_offered_only_if_it_passes_the_check(cli, tmp_path):
    roofline.check(save_conv_model(tmp_path), save_baseline="base.json")
    check = ("check", save_conv_model(tmp_path, (16, 64)), "-d", "tx2", "--baseline", "base.json")
    assert "--save-baseline" not in cli(*check, "--max-macs", "1k").out
    assert "--save-baseline" not in cli(*check, "missing.onnx").out
    assert "--save-baseline" in cli(*check).out
    assert cli(*check, "--save-baseline", "base.json").status == 0


@pytest.mark.parametrize("device_name", ["xavier_nx", "orin_nano", "tx2"])
def test_suggested_mode_is_within_power_budget(tmp_path, device_name):
    model, device = save_conv_model(tmp_path, (256, 256), size=128), load_device(device_name)
    for mode in (mode for mode in device.modes if mode.budget_w):
        low_fps = roofline.project(model, device_name, mode=mode.name, people=1)[0].expected.low_fps
        (result,) = roofline.check(model, device_name, mode=mode.name, min_fps=low_fps * 1.001)
        assert not result.passed
        for name in re.findall(r"mode (\S+)", " ".join(result.would_fit)):
            assert find_mode(device, name).budget_w <= mode.budget_w


def test_check_states_boot_mode_and_clocks_once(cli, tmp_path):
    models = [save_conv_model(tmp_path, (256, 256), size=128, name=name) for name in "ab"]
    text = " ".join(cli("check", *models, "-d", "xavier_nx", "--min-fps", 1).out.split())
    assert text.count(f"boots in {load_device('xavier_nx').boot_mode}") == 1
    assert text.count("Assumes `sudo jetson_clocks`") == 1
    assert "jetson_clocks" not in cli("check", *models, "-d", "rtx_2060", "--min-fps", 1).out


def test_shared_crop_call_changes_neither_mac_limit_nor_regression(tmp_path):
    model, macs = save_conv_model(tmp_path), 32 * 32 * 16 * 32 * 9
    roofline.check(model, save_baseline="base.json")
    options = {"paradigm": "top-down", "people": 5, "baseline": "base.json", "max_regression": 0}
    (result,) = roofline.check(model, "tx2", max_macs=macs, **options)
    assert (result.batch, result.passed) == (5, True)
    assert not roofline.check(model, "tx2", max_macs=macs - 1, **options).passed


def test_unverified_model_fails_unless_allowed():
    (result,) = roofline.check("rtmpose-s", "hailo_8", min_fps=1)
    assert [outcome.check for outcome in result.outcomes if not outcome.passed] == ["verified"]
    assert roofline.check("rtmpose-s", "hailo_8", min_fps=1, allow_unverified=True).passed
    assert roofline.check("yolov8s-pose", "hailo_8", min_fps=1).passed


def test_suggested_runtime_passes_the_check():
    min_fps = roofline.project("yolo11n-pose", "rpi5", people=1)[0].expected.low_fps * 1.1
    assert "--runtime ncnn" in " ".join(roofline.check("yolo11n-pose", "rpi5", min_fps=min_fps)[0].would_fit)
    assert roofline.check("yolo11n-pose", "rpi5", min_fps=min_fps, runtime="ncnn").passed
    assert "ncnn" not in " ".join(roofline.check("yolo11n-pose", "rpi5", min_fps=999, precision="int8")[0].would_fit)


def test_check_states_unverified_result_once(cli):
    options = ("--min-fps", 1, "--allow-unverified")
    text = " ".join(cli("check", "rtmo-t", "-d", "hailo_8", "-d", "xavier_nx", *options).out.split())
    assert text.startswith("Budget met: 2 checks passed. 1 passed with a model that is not known to compile.")
    assert text.count("Unverified") == 1


def test_suggested_precision_meets_accuracy_limit():
    options = {"pipeline": "none", "min_fps": 1}
    (result,) = roofline.check("rtmo-s", "xavier_nx", min_accuracy=1e-3, **options)
    options["min_fps"] = result.expected.low_fps * 1.01
    assert "INT8" in " ".join(roofline.check("rtmo-s", "xavier_nx", **options)[0].would_fit)
    limit = next(outcome.value for outcome in result.outcomes if outcome.check == "min_accuracy")
    assert "INT8" not in " ".join(roofline.check("rtmo-s", "xavier_nx", min_accuracy=limit, **options)[0].would_fit)
