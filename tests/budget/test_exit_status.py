"""No output overwrites an input, and exit status 1 means only a missed budget."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import roofline
from roofline import __main__ as console_script
from roofline.cli import main as cli_main
from roofline.errors import InputError
from tests.graphs import save_conv_model

CHECK = ("check", "model.onnx", "-d", "tx2", "--max-macs")


def run_process(*arguments, stdout, preexec_fn=None, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(roofline.__file__).parents[1])} | environment
    command = [sys.executable, "-m", "roofline", *arguments]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=environment, timeout=120, preexec_fn=preexec_fn
    )


@pytest.mark.parametrize(("limit", "exit_status"), [("1G", 0), ("1k", 1)])
def test_closed_pipe_keeps_exit_status(tmp_path, limit, exit_status):
    save_conv_model(tmp_path)
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "wb") as pipe:
        process = run_process(*CHECK, limit, stdout=pipe)
    assert (process.returncode, process.stderr) == (exit_status, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_full_disk_exits_with_status_2(tmp_path):
    save_conv_model(tmp_path)
    with Path("/dev/full").open("wb") as device:
        process = run_process(*CHECK, "1k", "-f", "json", stdout=device)
    assert (process.returncode, process.stderr) == (2, b"Error: Input or output failed: No space left on device.\n")


@pytest.mark.skipif(os.name != "posix", reason="requires preexec_fn")
@pytest.mark.parametrize(("descriptor", "limit", "exit_status"), [(1, "1G", 0), (1, "1k", 1), (2, "many", 2)])
def test_closed_descriptor_keeps_exit_status(tmp_path, descriptor, limit, exit_status):
    save_conv_model(tmp_path)
    process = run_process(*CHECK, limit, stdout=subprocess.PIPE, preexec_fn=lambda: os.close(descriptor))
    assert (process.returncode, process.stdout, process.stderr) == (exit_status, b"", b"")


def test_interrupt_during_start_up_exits_with_status_130(monkeypatch):
    def raise_interrupt():
        raise KeyboardInterrupt

    exit_statuses = []
    monkeypatch.setattr(cli_main, "run_process", raise_interrupt)
    for name in ("atexit._run_exitfuncs", "gc.set_threshold"):
        monkeypatch.setattr(name, lambda *_: None)
    monkeypatch.setattr(os, "_exit", exit_statuses.append)
    console_script.run()
    assert exit_statuses == [130]


@pytest.mark.skipif(sys.platform != "linux", reason="requires file names that are not UTF-8")
@pytest.mark.parametrize("option", ["--format=json", "--save-baseline=base.json"])
def test_undecodable_file_name_is_reported(cli, tmp_path, option):
    model = save_conv_model(tmp_path).rename("caf\udce9.onnx")
    result = cli("check", model, *CHECK[2:], "1G", option)
    assert result.status == 2
    assert "caf\\udce9' is not valid Unicode" in result.err


def test_json_is_utf8_on_any_console(tmp_path):
    model = save_conv_model(tmp_path, name="café姿勢")
    process = run_process(
        "project", model, "-d", "tx2", "-f", "json", stdout=subprocess.PIPE, PYTHONIOENCODING="cp1252"
    )
    assert json.loads(process.stdout.decode())["results"][0]["model"] == "café姿勢"


@pytest.mark.parametrize("error", [MemoryError, EOFError, ZeroDivisionError, PermissionError])
def test_unexpected_exception_exits_with_status_2(monkeypatch, error):
    def raise_error(*_, **__):
        raise error

    monkeypatch.setattr("roofline.budget.check.check_budgets", raise_error)
    monkeypatch.setattr(cli_main, "configure_streams", lambda: None)
    monkeypatch.setattr(sys, "argv", ["roofline", *CHECK, "1G"])
    assert cli_main.run_process() == 2


@pytest.mark.parametrize("junit", [("--junit", "report.xml"), ("--junit=report.xml",)])
@pytest.mark.parametrize("invalid", ["-d tx3", "--min-fps fast", "--no-such-option", "--judge x", "missing.onnx"])
def test_invalid_input_leaves_no_passing_junit(cli, tmp_path, junit, invalid):
    save_conv_model(tmp_path)
    assert cli(*CHECK, "1G", *junit).status == 0
    assert cli(*CHECK, "1G", *invalid.split(), *junit).status == 2
    assert not Path("report.xml").exists() or "<error" in Path("report.xml").read_text()


def test_invalid_python_argument_leaves_no_passing_junit(tmp_path):
    model = save_conv_model(tmp_path)
    roofline.check(model, "tx2", max_macs="1G", junit="report.xml")
    with pytest.raises(InputError):
        roofline.check(model, "tx2", max_macs="many", junit="report.xml")
    assert not Path("report.xml").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--junit weights.xml",
        "--junit budget.xml --budget budget.xml",
        "--junit base.xml --baseline base.xml",
        "--junit new.xml --save-baseline ./new.xml",
        "--save-baseline weights.xml",
        "--junit weights.xml --no-such-option",
    ],
)
def test_outputs_overwrite_no_input_and_no_other_output(cli, tmp_path, options):
    path = save_conv_model(tmp_path)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.xml")
    Path("budget.xml").write_text("min_fps: 1")
    roofline.check(path, save_baseline="base.xml")
    before = {file: file.read_bytes() for file in tmp_path.glob("*.*l")}
    assert cli(*CHECK, "1G", *options.split()).status == 2
    assert {file: file.read_bytes() for file in tmp_path.glob("*.*l")} == before
