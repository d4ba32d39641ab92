import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

from tests.graphs import save_conv_model

ROOT = Path(__file__).parents[2]
NAME_WITH_MARKUP = "::warning::[red]<b>a,b|100%</b>\n\x1b[2J"


@pytest.fixture
def check_arguments(tmp_path):
    """Return arguments that check a passing model, a failing model with markup in its name, and an invalid file."""
    save_conv_model(tmp_path, name="small")
    save_conv_model(tmp_path, (64, 64), name="large")
    (tmp_path / "large.yaml").write_text(json.dumps({"name": NAME_WITH_MARKUP}))
    (tmp_path / "bad.onnx").write_text("not a model")
    return ("check", ".", "-d", "tx2", "--max-weights", "10k")


def test_junit_reports_failures_and_errors(cli, check_arguments):
    run = cli(*check_arguments, "--junit", "out/results.xml")
    assert "[red]" in run.out
    assert "\x1b" not in run.out
    suite = ElementTree.parse("out/results.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite.find("testcase[failure]").get("name").startswith("::warning::[red]<b>a,b|100%</b>\\n")
    assert "over the maximum" in suite.find("testcase/failure").get("message")
    assert "bad.onnx" in suite.find("testcase/error").get("message")


def test_github_output_escapes_workflow_commands(cli, check_arguments, monkeypatch):
    summary = Path("summary.md")
    summary.write_text("earlier\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    first, *lines = cli(*check_arguments).out.splitlines()
    failure, error = lines[lines.index(f"::{first.removeprefix('::stop-commands::')}::") + 1 :]
    _, properties, message = failure.split("::")
    assert properties.startswith("error file=large.onnx,title=%3A%3Awarning%3A%3A[red]<b>a%2Cb|100%25")
    assert "%25 over the maximum" in message
    assert error.startswith("::error title=roofline check::bad.onnx")
    assert summary.read_text().startswith("earlier\n### roofline check")
    assert r"\<b\>a,b\|100%" in summary.read_text()
    assert len(cli(*check_arguments, "-f", "json").results) == 2


def read_action_steps():
    return YAML(typ="safe").load(ROOT / "action.yml")["runs"]["steps"]


def test_action_passes_inputs_as_literal_arguments(tmp_path):
    assert not any("${{" in step.get("run", "") for step in read_action_steps())
    program = tmp_path / "roofline/bin/roofline"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 1\n')
    program.chmod(0o755)
    step = read_action_steps()[-1]
    inputs = {"MODELS": "my models/*.onnx\r\n\n$(echo x)\n", "DEVICES": "tx2\nnano", "OPTIONS": "--max-macs=5G"}
    variables = os.environ | dict.fromkeys(step["env"], "") | inputs | {"RUNNER_TEMP": str(tmp_path)}
    run = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=variables, capture_output=True, text=True)
    expected = ["check", "--device=tx2", "--device=nano", "--max-macs=5G", "--", "my models/*.onnx", "$(echo x)"]
    assert (run.returncode, run.stdout.splitlines()) == (1, expected)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_action_passes_actionlint(tmp_path):
    """actionlint reads only workflows, so one job uses the action and another inlines its steps."""
    inputs = YAML(typ="safe").load(ROOT / "action.yml")["inputs"]
    workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in inputs}}},
        "jobs": {
            "inlined": {"runs-on": "ubuntu-latest", "steps": read_action_steps()},
            "used": {"runs-on": "ubuntu-latest", "steps": [{"uses": "./", "with": dict.fromkeys(inputs, "x")}]},
        },
    }
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".github/workflows").mkdir(parents=True)
    YAML().dump(workflow, tmp_path / ".github/workflows/lint.yml")
    run = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
