import numpy as np
import pytest

import roofline
from roofline.backends.registry import get_backend, resolve_target
from roofline.calibration import local
from roofline.calibration.probes.cpu import list_cpu_probes
from roofline.hardware.loader import load_device
from roofline.runtime import timing
from roofline.runtime.timing import compute_repeatability, estimate_idle_latency
from roofline.workload.counts import load_workload
from tests.backends.test_cpu import X86


@pytest.fixture
def few_probes(monkeypatch):
    probes = list_cpu_probes()
    monkeypatch.setattr(local, "list_cpu_probes", lambda: [*probes[:100:10], *probes[-6:-4]])


@pytest.mark.usefixtures("few_probes")
def test_calibrate_local_writes_device_that_other_commands_accept(cli, tmp_path):
    out = tmp_path / "cpu.yaml"
    run = cli("calibrate", "--local", "--threads", 1, "--seconds", 0, "--out", out)
    assert run.status == 0
    assert "repeat to" in run.out
    (entry,) = load_device(out).calibrations
    assert (entry.runtime, entry.precision, entry.mode, entry.measurements) == ("onnxruntime", "fp32", "1_thread", 12)
    (result,) = cli("project", "rtmpose-t", "--device", out, "--format", "json").results
    assert result["evidence"]["basis"] == "calibration"
    for command in (
        ["layers", "rtmpose-t"],
        ["measure", "rtmpose-t", "--runs", 1],
        ["sweep", "rtmpose-t", "--min-fps", 1],
    ):
        assert cli(*command, "--device", out).status == 0


@pytest.mark.usefixtures("few_probes")
def test_calibrate_local_writes_nothing_on_interrupt(tmp_path):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        roofline.calibrate_local(tmp_path / "cpu.yaml", threads=1, progress=raise_interrupt)
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("few_probes")
def test_calibrate_local_widens_upper_bound_under_load(tmp_path, monkeypatch):
    time_in_rounds = timing.time_in_rounds
    slowdowns = np.array([1, 1, 1, 1, 2, 2, 2, 2, 2, 2])[:, None]
    monkeypatch.setattr(timing, "time_in_rounds", lambda *arguments: time_in_rounds(*arguments)[0] * slowdowns)
    (fit,) = roofline.calibrate_local(tmp_path / "cpu.yaml", threads=1, seconds=0)
    assert len(load_device(tmp_path / "cpu.yaml").calibrations[0].probe_ms) == fit.measurements
    assert fit.high_ratio > max(2, 1 / fit.low_ratio)
    assert "100%" in fit.notes[0]


def test_cpu_probes_cover_every_fp32_cost(tmp_path):
    target = resolve_target(X86)
    backend = get_backend(target)
    path, totals = tmp_path / "probe.onnx", np.zeros(len(backend.cost_model.costs))
    for probe in list_cpu_probes():
        path.write_bytes(probe.build().SerializeToString())
        kernels = backend.plan_kernels(load_workload(path).graph, target).kernels
        totals += backend.cost_model.build_feature_matrix([kernel.descriptor for kernel in kernels], target).sum(axis=0)
    assert [
        name for name, amount in zip(backend.cost_model.costs, totals, strict=True) if not amount and "int8" not in name
    ] == []


def test_estimate_idle_latency_ignores_load_spikes():
    random, idle_s = np.random.default_rng(0), np.linspace(1, 9, 50)
    rounds = idle_s * np.where(random.random((20, 50)) < 0.5, random.uniform(1.3, 3, (20, 50)), 1)
    assert estimate_idle_latency(rounds) == pytest.approx(idle_s)
    assert compute_repeatability(rounds) < 1e-9
