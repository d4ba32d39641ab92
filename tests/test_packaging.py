"""Consistency of the README, the CI script and the GitHub Action."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")


def test_ci_runs_readme_test_command_verbatim():
    (test_command,) = re.findall(r"^.*bin/pytest.*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert test_command in (ROOT / ".ci/run").read_text().splitlines()


def test_action_defaults_to_project_python_version():
    assert ACTION["inputs"]["python-version"]["default"] == (ROOT / ".python-version").read_text().strip()


@pytest.mark.parametrize("step", [step for step in ACTION["runs"]["steps"] if "run" in step], ids=lambda s: s["name"])
def test_action_step_adds_libpython_to_library_path(tmp_path, step):
    for executable in (tmp_path / "python/bin/python", tmp_path / "roofline/bin/roofline"):
        executable.parent.mkdir(parents=True)
        executable.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"\n')
        executable.chmod(0o755)
    assert "python-path" in step["env"]["PYTHON"]
    environment = os.environ | dict.fromkeys(step["env"], "")
    environment |= {
        "PYTHON": str(tmp_path / "python/bin/python"),
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(tmp_path),
        "LD_LIBRARY_PATH": "/existing",
    }
    output = subprocess.check_output(["bash", "-e", "-c", step["run"]], env=environment, text=True)
    assert set(output.splitlines()) == {f"{tmp_path}/python/lib:/existing"}
