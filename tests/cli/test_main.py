import subprocess
import sys

import pytest

import roofline
from roofline.cli.main import COMMANDS


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "roofline", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_lists_format_option(cli, command):
    run = cli(command, "--help")
    assert run.status == 0
    assert "--format" in run.out


@pytest.mark.parametrize("name", roofline.__all__)
def test_public_name_imports_and_has_docstring(name):
    assert getattr(roofline, name).__doc__


def test_usage_error_exits_2(cli):
    assert cli("project", "rtmpose-t").status == cli("projcet").status == 2


def test_help_imports_no_heavy_library():
    assert not list_imported_modules("--help") & {"numpy", "onnx", "rich", "msgspec"}


def test_project_imports_no_unused_library():
    unused_modules = {"pandas", "scipy", "onnxruntime", "onnx.reference", "torch"}
    assert not list_imported_modules("project", "rtmpose-t", "--device", "tx2") & unused_modules


def test_valid_arguments_do_not_import_pydantic():
    arguments = ["project", "rtmpose-t", "-d", "tx2", "--people", "3", "--overhead-ms", "1.5", "-f", "json"]
    assert "pydantic" not in list_imported_modules(*arguments)


def test_invalid_number_names_option(cli):
    run = cli("project", "rtmpose-t", "-d", "tx2", "--people", "many")
    assert run.status == 2
    assert "--people" in run.err
