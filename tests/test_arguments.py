"""The public functions normalize their arguments, and reject those of a wrong type with `InputError`."""

import inspect
import typing
from pathlib import Path

import numpy as np
import pytest

import roofline

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
TARGET = {"model": "rtmpose-t", "device": "tx2"}
# The valid arguments of each function. A missing model skips the slow work after validation.
ARGUMENTS_BY_FUNCTION = {
    "project": TARGET | {"jobs": 1, "progress": None, "keep_going": False, "inputs": None},
    "layers": TARGET,
    "rank": TARGET,
    "sweep": TARGET | {"min_fps": 30},
    "check": TARGET | {"min_fps": 1},
    "write_report": TARGET | {"out": "report.html"},
    "devices": {},
    "models": {},
    "evaluate": {"annotations": EXAMPLES / "labels.json", "predictions": EXAMPLES / "results.json"},
    "posture": {"poses": EXAMPLES / "results.json"},
    "calibrate": {"timings": "times.csv", "device": "tx2", "out": "mine.yaml"},
    "calibrate_local": {"out": "mine.yaml"},
    "write_kit": {"folder": "kit", "device": "tx2"},
    "measure_models": {"model": "rtmpose-t"},
}


@pytest.mark.parametrize("name", [*ARGUMENTS_BY_FUNCTION, "crosscheck"])
def test_annotations_of_public_function_can_be_evaluated(name):
    function = getattr(roofline, name)
    assert typing.get_type_hints(function).keys() == {*inspect.signature(function).parameters, "return"}


@pytest.mark.parametrize(("name", "arguments"), ARGUMENTS_BY_FUNCTION.items())
def test_argument_of_wrong_type_raises_input_error(name, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(roofline, name)
    for parameter in {*inspect.signature(function).parameters, *arguments} - {"options", "example_input"}:
        with pytest.raises(roofline.InputError) as error:
            function(**arguments | {parameter: object()})
        assert "object" in str(error.value), parameter
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "inputs", [np.array([1, 3, 320, 256]), (1, 3, 320.0, 256), [(1, 3, 320, 256)], {"input": (1, 3, 320, 256)}]
)
def test_project_accepts_shape_in_any_container(inputs):
    assert roofline.project("yolov8n-pose", "tx2", inputs=inputs)[0].inputs == ("1x3x320x256",)


@pytest.mark.parametrize("create_collection", [iter, np.array, lambda names: dict.fromkeys(names).keys()])
def test_rank_accepts_devices_in_any_collection(create_collection):
    results = roofline.rank(create_collection(["rtmo-t"]), create_collection(["tx2", "rpi5"]))
    assert sorted(result.device for result in results) == ["rpi5", "tx2"]


def test_sweep_accepts_numpy_sizes():
    results = roofline.sweep(
        "yolov8n-pose", "tx2", min_fps=1, size=np.array([64, 96]), mode=np.int64(0), precision="fp16"
    )
    assert {(*result.inputs, result.mode) for result in results} == {("1x3x64x64", "MAXN"), ("1x3x96x96", "MAXN")}


def test_evaluate_parses_strings_as_the_command_line_does():
    (result,) = roofline.evaluate(**ARGUMENTS_BY_FUNCTION["evaluate"], limit="1", save="false", iou=None)
    assert (result.images, result.saved_to) == (1, None)
