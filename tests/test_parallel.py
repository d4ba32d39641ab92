"""Worker processes, tested from scripts that have no main guard."""

import operator
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import roofline
from roofline.catalog.resolver import resolve_model
from roofline.parallel import count_available_cores, map_tasks

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
MODELS = ["rtmpose-t", "rtmpose-s", "rtmpose-m", "yolo11n-pose", "yolov8n-pose", "rtmo-t"]
# A second thread selects the spawn start method, which macOS and Windows always use.
START_THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
parametrize_start_method = pytest.mark.parametrize("preamble", ["", START_THREAD], ids=["default", "spawn"])
requires_posix = pytest.mark.skipif(os.name != "posix", reason="requires POSIX signals")


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"condition not met within {timeout} s"
        time.sleep(0.01)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def start_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(
        command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def assert_clean_stop(process, signal_number):
    children = process.children(recursive=True)
    assert children
    (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
    assert process.communicate(timeout=60)[1] == ""
    assert process.returncode in (-signal_number, 128 + signal_number)
    wait_until(lambda: not any(map(is_running, children)), timeout=10)


@parametrize_start_method
def test_project_runs_in_parallel_from_script_without_main_guard(tmp_path, preamble):
    script = tmp_path / "script.py"
    script.write_text(f"""{preamble}
import multiprocessing, roofline
print("started")
worker_counts = set()
record_workers = lambda *_: worker_counts.add(len(multiprocessing.active_children()))
results = roofline.project({MODELS}, "tx2", jobs=2, progress=record_workers)
print(list(results))
print(worker_counts, multiprocessing.active_children())
""")
    run = subprocess.run([sys.executable, script], env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    expected_results = list(roofline.project(MODELS, "tx2"))
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.splitlines() == ["started", str(expected_results), "{2} []"]


@requires_posix
@parametrize_start_method
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_stops_busy_workers_of_script(tmp_path, preamble, signal_name):
    script, marker = tmp_path / "script.py", tmp_path / "running"
    script.write_text(f"""{preamble}
import pathlib, sys, time
from roofline.parallel import map_tasks
try:
    for _ in map_tasks(time.sleep, [0, 600, 600, 600], 2):
        pathlib.Path(sys.argv[1]).touch()
except KeyboardInterrupt:
    sys.exit(130)
""")
    with start_python(script, marker) as process:
        wait_until(marker.exists)
        assert_clean_stop(process, signal.Signals[signal_name])


@requires_posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["project", "measure"])
def test_signal_stops_workers_of_command(tmp_path, command, signal_number):
    if command == "measure":
        pytest.importorskip("onnxruntime", reason="requires onnxruntime, which has a build for Python 3.14")
        arguments = ["rtmpose-t", "--seconds", 600, "--threads", 1]
    elif count_available_cores() < 2:
        pytest.skip("requires 2 cores")
    else:
        model_path = resolve_model("rtmpose-t").path
        for index in range(500):
            (tmp_path / f"{index}.onnx").symlink_to(model_path)
        arguments = [tmp_path, "--device", "tx2"]
    with start_python("-m", "roofline", command, *arguments) as process:
        wait_until(lambda: any(child.cpu_times().user > 0.05 for child in process.children()))
        assert_clean_stop(process, signal_number)


def test_map_tasks_preserves_order():
    assert list(map_tasks(operator.neg, range(50), 3)) == [-value for value in range(50)]


def test_map_tasks_propagates_exception():
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_tasks(int, ["1", "x", "3"], 2))


def test_map_tasks_reports_worker_exit():
    with pytest.raises(ChildProcessError, match="exited unexpectedly"):
        list(map_tasks(os._exit, [1, 1], 2))
