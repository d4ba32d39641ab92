"""Files written by the format 1 release still open, and keep their meaning. See data/format1/README.md."""

import json
from pathlib import Path

import pytest

import roofline

DATA_DIRECTORY = Path(__file__).parent / "data" / "format1"
EXPECTED_BY_FILE = json.loads((DATA_DIRECTORY / "expected.json").read_bytes())


@pytest.mark.parametrize("file_name", sorted(path.name for path in DATA_DIRECTORY.glob("*.yaml")))
def test_calibrated_device_projects_within_10_percent_of_release(file_name):
    expected = EXPECTED_BY_FILE[file_name]
    results = roofline.project(
        list(expected["latency_ms"]), DATA_DIRECTORY / file_name, precision=expected["precision"]
    )
    targets = {(result.runtime, result.precision, result.mode) for result in results}
    assert targets == {(expected["runtime"], expected["precision"], expected["mode"])}
    latencies_ms = {result.model: result.expected.latency_ms for result in results}
    assert latencies_ms == pytest.approx(expected["latency_ms"], rel=0.1)


@pytest.mark.parametrize(("options", "exit_status"), [((), 0), (("--input", "1x3x512x384"), 1)], ids=["same", "larger"])
def test_baseline_fails_only_a_model_that_grew(cli, tmp_path, monkeypatch, options, exit_status):
    monkeypatch.chdir(tmp_path)
    baseline_path = DATA_DIRECTORY / "baseline.json"
    run = cli("check", "pose-alexnet", "--device", "xavier_nx", "--baseline", baseline_path, *options)
    assert run.status == exit_status, run.out + run.err
    assert ("MACs +" in run.out) == bool(exit_status)
