import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from roofline.cli.main import main

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("requires the reference files in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def skip_on_missing_onnxruntime():
    """Without onnxruntime, skip each test at its first use of it, so that all other tests still run."""
    with pytest.MonkeyPatch.context() as patch:
        if find_spec("onnxruntime") is None:
            patch.setattr(
                "roofline.io.ort.raise_missing_runtime",
                lambda _: pytest.skip("requires onnxruntime, which has a build for Python 3.14"),
            )
        yield


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def results(self):
        return json.loads(self.out)["results"]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Return a function that runs a command line in this process, with an 80-column terminal."""
    monkeypatch.setenv("COLUMNS", "80")

    def run_command(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return CommandResult(status, *capsys.readouterr())

    return run_command
