import os
import shutil
import signal
import subprocess
import time

import onnx
import psutil
import pytest

import roofline
from roofline.hardware.loader import load_device
from roofline.runtime.session import open_session
from roofline.runtime.weights import generate_random_input
from tests.calibration.mocks import build_tegrastats_line, build_trtexec_log, write_mock_program

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")


@pytest.fixture(scope="module")
def kit_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fresh")
    roofline.write_kit(directory, "tx2")
    return directory


@pytest.fixture(scope="module")
def logs(kit_template):
    """Return the log of each probe on a device that is 1.4 times slower than projected."""
    results = roofline.project(kit_template / "probes", "tx2", mode="MAXQ")
    return {
        result.model: build_trtexec_log(
            f"probes/{result.model}.onnx", round(1.4 * result.expected.latency_ms, 4), shape=result.inputs[0]
        )
        for result in results
    }


@pytest.fixture
def mock_device(kit_template, logs, tmp_path):
    """Return a copy of the kit, a directory of mock programs, and a function that starts `run.sh` with them."""
    kit, bin_directory = shutil.copytree(kit_template, tmp_path / "my kit"), tmp_path / "bin"
    bin_directory.mkdir()
    for name, text in logs.items():
        (bin_directory / f"{name}.onnx").write_text(text)
    record_call = 'echo "${0##*/} $*" >>"${0%/*}/calls"'
    print_log = 'for a; do case $a in --onnx=*) [ -f "${a#*=}" ] && sleep 0.1 && cat "${0%/*}/${a##*/}";; esac; done'
    write_mock_program(bin_directory, "trtexec", f"{record_call}\n{print_log}")
    write_mock_program(bin_directory, "nvpmodel", f"{record_call}\nprintf 'NV Power Mode: MAXQ\\n1\\n'")
    line = build_tegrastats_line(clock=850).strip()
    write_mock_program(bin_directory, "tegrastats", f'echo $$ >>"${{0%/*}}/pids"\necho "{line}"\nexec sleep 60')
    environment = {"PATH": f"{bin_directory}:{os.defpath}"}
    return (
        kit,
        bin_directory,
        lambda: subprocess.Popen(["sh", kit / "run.sh"], env=environment, stdout=subprocess.DEVNULL),
    )


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_processes_exited(bin_directory):
    pids = set(map(int, (bin_directory / "pids").read_text().split()))
    return all(process.info["status"] == "zombie" for process in psutil.process_iter(["status"]) if process.pid in pids)


def test_write_kit_creates_valid_probes_within_device_opset(kit_template):
    for result in roofline.project(kit_template / "probes", "tx2"):
        assert not (result.unsupported or result.uncounted or result.notes)
        model = onnx.load(result.path)
        onnx.checker.check_model(model, full_check=True)
        assert model.opset_import[0].version <= load_device("tx2").gpu.tensorrt_opset
        feeds = {"input": generate_random_input(tuple(map(int, result.inputs[0].split("x"))), onnx.TensorProto.FLOAT)}
        assert abs(open_session(model.SerializeToString(), threads=1).run(None, feeds)[0]).max() < 65_000  # FP16


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_run_script_passes_shellcheck(kit_template):
    assert subprocess.run(["shellcheck", "--shell=sh", kit_template / "run.sh"], check=False).returncode == 0


def test_calibrate_reads_kit_results(mock_device, tmp_path):
    kit, bin_directory, start_script = mock_device
    assert start_script().wait() == 0
    calls = (bin_directory / "calls").read_text().splitlines()
    assert {call for call in calls if call.startswith("nvpmodel")} == {"nvpmodel -q"}
    assert all("--fp16" in call and "--workspace" in call for call in calls if "--onnx" in call)
    wait_until(lambda: have_processes_exited(bin_directory))
    (result,) = roofline.calibrate(kit, "tx2", tmp_path / "mine.yaml")
    assert (result.mode, result.precision, result.module_w, result.notes) == ("MAXQ", "fp16", 9, ())
    calibrated, bundled = roofline.project("hrnet-w32", [tmp_path / "mine.yaml", "tx2"], mode="MAXQ")
    assert calibrated.expected.latency_ms == pytest.approx(1.4 * bundled.expected.latency_ms, rel=0.05)
    (from_results,) = roofline.calibrate(kit / "results", "tx2", tmp_path / "mine.yaml")
    assert (from_results.mode, from_results.measurements) == ("MAXQ", result.measurements)
    for device, options, cause in (("nano", {}, "device is tx2"), ("tx2", {"mode": "MAXN"}, "mode is MAXQ")):
        with pytest.raises(roofline.InputError, match=cause):
            roofline.calibrate(kit, device, tmp_path / "other.yaml", **options)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_kit_times_typed_probes_on_tensorrt_11(tmp_path, precision):
    kit = tmp_path / "kit"
    roofline.write_kit(kit, "rtx_3080", precision=precision)
    gpu = {"name": "NVIDIA GeForce RTX 3080", "capability": "8.6", "sms": 68, "memory": 9976}
    results = roofline.project(kit / "typed", "rtx_3080")
    assert [result.network.latency_ms for result in results] == pytest.approx(
        [result.network.latency_ms for result in roofline.project(kit / "probes", "rtx_3080", precision=precision)],
        rel=0.25,
    )
    for result in results:
        onnx.checker.check_model(result.path, full_check=True)
        assert (result.precision, result.unsupported, result.uncounted) == (precision, (), ())
        text = build_trtexec_log(
            f"typed/{result.model}.onnx", result.network.latency_ms, "FP32", result.inputs[0], **gpu
        )
        (tmp_path / f"{result.model}.onnx").write_text(text.replace("v8201", "v110000"))
    script = """for a; do case $a in
        --help) echo "  --noCudaGraph" ;;
        --fp16 | --int8 | --workspace*) exit 1 ;;
        --onnx=typed/*) cat "${0%/*}/${a##*/}" ;;
    esac; done"""
    write_mock_program(tmp_path, "trtexec", script)
    assert subprocess.run(["sh", kit / "run.sh"], env={"PATH": f"{tmp_path}:{os.defpath}"}, check=False).returncode == 0
    (fit,) = roofline.calibrate(kit, "rtx_3080", tmp_path / "mine.yaml")
    assert (fit.precision, fit.runtime_version, fit.measurements) == (precision, "11.0.0", len(results))


def test_run_script_reruns_only_failed_probe(mock_device, logs, tmp_path):
    kit, bin_directory, start_script = mock_device
    (bin_directory / "gated.onnx").write_text(build_trtexec_log(status="FAILED"))
    assert start_script().wait() == 1
    (result,) = roofline.calibrate(kit, "tx2", tmp_path / "mine.yaml")
    assert (result.measurements, "gated failed" in result.notes[0]) == (len(logs) - 1, True)
    (bin_directory / "gated.onnx").write_text(logs["gated"])
    (bin_directory / "calls").unlink()
    assert start_script().wait() == 0
    assert (bin_directory / "calls").read_text().count("--onnx") == 1
    assert not list(kit.glob("results/*.failed"))


def test_run_script_stops_children_and_writes_no_log_on_sigterm(mock_device, tmp_path):
    kit, bin_directory, start_script = mock_device
    write_mock_program(bin_directory, "trtexec", '[ "$1" = --help ] && exit\necho $$ >>"${0%/*}/pids"\nexec sleep 60')
    script = start_script()
    wait_until(lambda: (bin_directory / "pids").exists() and len((bin_directory / "pids").read_text().split()) == 2)
    script.send_signal(signal.SIGTERM)
    assert script.wait(20) == 130
    wait_until(lambda: have_processes_exited(bin_directory))
    with pytest.raises(roofline.InputError, match="contains no results"):
        roofline.calibrate(kit, "tx2", tmp_path / "mine.yaml")


def test_write_kit_rejects_non_empty_directory(kit_template, cli):
    assert "not an empty directory" in cli("calibrate", "--kit", kit_template, "--device", "tx2").err
