"""Commands in a process where importing onnxruntime fails, as on Python 3.15."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper

BOOTSTRAP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
sys.modules["onnxruntime"] = None
from roofline import *
from roofline.__main__ import run
run()
"""


def run_command(command_line, directory):
    command = [sys.executable, "-c", BOOTSTRAP, *command_line.split()]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


@pytest.fixture
def model_directory(tmp_path):
    """Write `private.onnx`, whose operator only onnxruntime has a shape rule for, and a CSV of latencies."""
    graph = helper.make_graph(
        [helper.make_node("QuickGelu", ["x"], ["y"], domain="com.microsoft")],
        "private",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, (1, 3, "height", "width"))],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), tmp_path / "private.onnx")
    (tmp_path / "timings.csv").write_text("model,latency_ms\nrtmpose-t,4\n")
    return tmp_path


@pytest.mark.parametrize(
    "command_line",
    [
        "project rtmpose-t --device rpi5",
        "calibrate --from timings.csv --device tx2 --precision fp16 --out mine.yaml",
    ],
)
def test_command_succeeds_without_onnxruntime(model_directory, command_line):
    run = run_command(command_line, model_directory)
    assert run.returncode == 0, run.stderr
    assert "rtmpose-t" in run.stdout or (model_directory / "mine.yaml").exists()


@pytest.mark.parametrize(
    "command_line",
    [
        "measure rtmpose-t",
        "calibrate --local --out mine.yaml",
        "project private.onnx --device tx2 --input 1x3x64x64",
        "sweep private.onnx --min-fps 30 --device tx2 --input 1x3x64x64",
    ],
)
def test_command_that_requires_onnxruntime_exits_2(model_directory, command_line):
    run = run_command(command_line, model_directory)
    assert run.returncode == 2
    assert "Python 3.14" in " ".join(run.stderr.split())


def test_sequence_operators_are_counted_without_onnxruntime(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17]>
        sequence (float[1, 8, 4] x, float[4, 5] weight) => (float[] y) <int64[2] sizes = {2, 6}, int64 index = {1}> {
            parts = SplitToSequence <axis = 1> (x, sizes)
            part = SequenceAt (parts, index)
            y = MatMul (part, weight)
        }""")
    onnx.save(model, tmp_path / "sequence.onnx")
    run = run_command("project sequence.onnx --device tx2 --format json", tmp_path)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["results"][0]["macs"] == 6 * 4 * 5
