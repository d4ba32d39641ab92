"""Tests of the terminal text of commands."""

import re
import shutil
from pathlib import Path

import onnx
import pytest

import roofline
from roofline.backends.registry import get_backend, resolve_target
from roofline.cli.main import COMMANDS
from roofline.hardware.loader import load_device
from tests.graphs import save_conv_model

MODELS = Path(__file__).parents[2] / "models"


@pytest.mark.parametrize("columns", [80, 120])
@pytest.mark.parametrize(
    "command",
    [
        "project yolov8n-pose -d orin_nano_super",
        "project rtmpose-t -d rk3588 --people 3",
        "project yolov8n-pose rtmpose-t lightweight-openpose -d hailo_8 -d rpi5",
        "layers vitpose-small -d rtx_3060 --by kernel",
        "check yolov8n-pose rtmpose-t -d xavier_nx -d rk3588 --min-fps 40",
        "rank yolov8n-pose rtmpose-t -d orin_nano -d hailo_8 --min-fps 10",
        "sweep rtmpose-t -d tx2 --min-fps 30",
        "devices xavier_nx",
    ],
)
def test_output_fits_terminal_without_trailing_spaces_or_truncation(cli, monkeypatch, command, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = cli(*command.split()).out.splitlines()
    assert len(lines) > 5
    assert [line for line in lines if len(line) > columns or line != line.rstrip() or "\u2026" in line] == []


@pytest.mark.parametrize("device", ["xavier_nx", "rtx_3060", "rpi5", "rk3588"])
def test_project_lines_do_not_wrap_at_80_columns(cli, monkeypatch, device):
    narrow = cli("project", "yolov8n-pose", "-d", device).out
    monkeypatch.setenv("COLUMNS", "200")
    assert narrow == cli("project", "yolov8n-pose", "-d", device).out


def test_project_labels_network_and_end_to_end_rates(cli):
    headline, interval, frame, *_ = cli("project", "rtmpose-t", "-d", "t4").out.splitlines()
    assert headline.endswith("crops/s expected, network only")
    assert interval.startswith("80% interval")
    assert re.fullmatch(r"End-to-end +[\d.]+ FPS \(.+\), 1 person", frame)
    assert "FPS expected, end-to-end with 3 people" in cli("project", "rtmpose-t", "-d", "t4", "--people", 3).out


def test_project_lists_each_stage_of_frame(cli):
    (result,) = roofline.project("yolov8n-pose", "hailo_8", people=1)
    output = cli("project", "yolov8n-pose", "-d", "hailo_8", "--people", 1).out
    *times, total = map(float, re.findall(r"^(?:CPU layers|\w+) +([\d.]+) +(?:\d+%|excludes)", output, re.MULTILINE))
    assert times == pytest.approx(list(result.frame.stages.values()), rel=0.01)
    assert total == pytest.approx(sum(times), rel=0.01)
    assert "Few timings exist for CPU layers" in output


@pytest.mark.parametrize(("device", "bounds_differ"), [("orin_nano", True), ("rpi5", False)])
def test_project_explains_why_roofline_and_kernel_bounds_differ(cli, device, bounds_differ):
    output = cli("project", "yolov8n-pose", "-d", device).out
    assert "Roofline: the unfused graph at datasheet peaks, not a projection" in output
    assert ("kernels are compute-bound, as they include fusion" in output) == bounds_differ
    assert "half" not in output


@pytest.mark.parametrize("device", ["t4", "rpi5", "hailo_8", "rk3588"])
def test_project_names_link_traffic_where_tensors_stay_on_chip(cli, tmp_path, device):
    is_on_chip = get_backend(resolve_target(load_device(device))).keeps_tensors_on_chip
    (traffic,) = re.findall(r"^Traffic .*", cli("project", save_conv_model(tmp_path), "-d", device).out, re.MULTILINE)
    assert ("over PCIe" in traffic, "after fusion" in traffic) == (is_on_chip, not is_on_chip)


@pytest.mark.parametrize("device", ["orin_nano", "rpi5", "rk3588"])
def test_every_line_gives_same_kernel_count(cli, device):
    (result,) = roofline.project("yolov8n-pose", device)
    commands = [["project"], ["layers"], ["layers", "--by", "kernel"]]
    output = " ".join(" ".join(cli(*command, "yolov8n-pose", "-d", device).out for command in commands).split())
    counts = re.findall(r"(?<=Kernels )[\d,]+|(?<= of )[\d,]+(?= kernels)|[\d,]+(?= more rows)", output)
    assert len(counts) >= len(commands)
    assert set(counts) == {f"{result.network.kernels:,}"}


@pytest.mark.parametrize("device", ["orin_nano", "rpi5", "hailo_8"])
def test_layers_settings_give_stated_gain_when_followed(cli, device):
    def get_crop_ms(*options):
        (result,) = cli("project", "hrnet-w32", "-d", device, *options, "-f", "json").results
        return result["network"]["latency_ms"] / result["batch"]

    settings = re.findall(r"^-(\d+)% +(--[^:]+):", cli("layers", "hrnet-w32", "-d", device).out, re.MULTILINE)
    assert settings
    for percent, options in settings:
        assert 100 * (1 - get_crop_ms(*options.split()) / get_crop_ms()) == pytest.approx(int(percent), abs=0.5)


@pytest.mark.parametrize("device", ["orin_nano", "rk3588"])
def test_layers_relu_suggestion_gives_stated_gain_when_followed(tmp_path, device):
    model = onnx.load(MODELS / "yolov8n-pose.onnx", load_external_data=False)
    gates = {node.output[0]: node for node in model.graph.node if node.op_type == "Sigmoid"}
    for node in list(model.graph.node):
        if node.op_type == "Mul" and (gate := gates.get(node.input[1])) and gate.input[0] == node.input[0]:
            node.op_type = "Relu"
            del node.input[1]
            model.graph.node.remove(gate)
    before, after = roofline.layers("yolov8n-pose", device), roofline.layers(model, device, inputs="1x3x640x640")
    (finding,) = [finding for finding in before.findings if "ReLU" in finding.remedy]
    gain_ms = before.projection.network.latency_ms - after.projection.network.latency_ms
    assert finding.gain_ms == pytest.approx(gain_ms, rel=0.15)


@pytest.mark.parametrize("command", ["project", "layers"])
@pytest.mark.parametrize("is_bundled", [True, False])
def test_invalid_input_size_suggests_nearest_valid_size(cli, tmp_path, command, is_bundled):
    model = "yolov8n-pose" if is_bundled else shutil.copy(MODELS / "yolov8n-pose.onnx", tmp_path / "mine.onnx")
    result = cli(command, model, "-d", "t4", "--input", "1x3x1080x1920")
    assert result.status == 2
    assert result.err.rstrip().endswith("--input 1x3x1088x1920")


def test_check_calls_gain_an_improvement(cli, tmp_path):
    options = ["-d", "t4", "--paradigm", "one-stage"]
    cli("check", save_conv_model(tmp_path, (64, 64), 128), *options, "--save-baseline", tmp_path / "base.zip")
    output = cli("check", save_conv_model(tmp_path, (32, 32), 128), *options, "--baseline", tmp_path / "base.zip").out
    assert "Improved on the baseline" in output
    assert "Within" not in output


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_metavars_without_python_types(cli, command):
    output = cli(command, "--help").out
    assert re.fullmatch(rf"Usage: roofline {command} \[OPTIONS\] ([A-Z:]+|\[[A-Z]+\])(\.\.\.)?", output.splitlines()[0])
    assert not re.search(r"<\S+>|[{}]", output)


def test_command_list_has_no_truncated_summary(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]
