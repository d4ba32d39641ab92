import csv
import io
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import roofline
from roofline.calibration.probes import blocks
from roofline.catalog.resolver import load_model, resolve_model
from roofline.hardware.loader import load_device
from roofline.io.ort import onnxruntime
from roofline.projection.network import AnalyzedModel
from roofline.runtime import measure
from roofline.runtime.session import open_session
from roofline.runtime.staging import stage_model
from roofline.runtime.weights import generate_random_input
from roofline.runtime.worker import Job, count_fallback_nodes
from roofline.workload.counts import load_workload

QUICK_OPTIONS = ("--threads", 1, "--runs", 3, "--warmup", 0)


@pytest.fixture
def small_model(tmp_path):
    onnx.save(blocks.build_chain((1, 32, 16, 16), blocks.add_cross_stage, 1), tmp_path / "small.onnx")
    return tmp_path / "small.onnx"


def test_measure_reports_consistent_values_and_null_for_unavailable(cli, small_model):
    (result,) = cli("measure", small_model, *QUICK_OPTIONS, "--batch", 2, "--format", "json").results
    assert 0 < result["min_ms"] <= result["p10_ms"] <= result["latency_ms"] <= result["p90_ms"] <= result["max_ms"]
    assert result["fps"] == pytest.approx(2000 / result["latency_ms"])
    assert (result["runs"], result["inputs"], result["random_weights"]) == (3, ["2x32x16x16"], False)
    assert result["peak_memory_bytes"] > 1e7
    assert {result[key] for key in ("p99_ms", "gpu_percent", "gpu_memory_bytes", "above_idle_w", "projected")} == {None}


@pytest.mark.parametrize("name", ["rtmpose-t", "litehrnet-18"])
def test_stage_model_generates_seeded_weights_with_normal_outputs(name, tmp_path):
    path, outputs = resolve_model(name).path, []
    inputs = load_workload(path, ["1x3x256x192"]).graph.inputs
    for _ in range(2):
        staged = stage_model(path, inputs, tmp_path)
        assert staged.random_weights
        feeds = {tensor.name: generate_random_input(tensor.dims, tensor.dtype) for tensor in inputs}
        outputs.append(open_session(staged.path, threads=1).run(None, feeds)[0])
    assert np.array_equal(*outputs)
    assert 1e-20 < abs(outputs[0]).max() < 1e20


def test_stage_model_keeps_weight_free_qdq_graph_in_int8(shared, tmp_path):
    path, options = shared / "graphs/mobilenet_v2_int8_qdq.onnx", onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    open_session(stage_model(path, load_workload(path).graph.inputs, tmp_path).path, threads=1, options=options)
    ops = [node.op_type for node in onnx.load(options.optimized_model_filepath, load_external_data=False).graph.node]
    assert ops.count("QLinearConv") > 2 * ops.count("Conv")


def test_measure_layers_matches_measured_and_projected_kernels(cli):
    (result,) = roofline.measure_models("rtmpose-t", threads=1, runs=3, layers=True)
    convolutions = [kernel for kernel in result.layers if "Conv" in kernel.op]
    assert len(convolutions) > 30
    assert all(kernel.measured_ms and kernel.projected_ms for kernel in convolutions)
    assert sum(kernel.projected_ms or 0 for kernel in result.layers) == pytest.approx(result.projected.latency_ms)
    out = cli("measure", "rtmpose-t", *QUICK_OPTIONS, "--layers").out
    assert "not calibrated" in " ".join(out.split())
    assert max(map(len, out.splitlines())) <= 80


def test_measure_continues_after_invalid_file(cli, small_model):
    small_model.with_name("bad.onnx").write_bytes(small_model.read_bytes()[:100])
    run = cli("measure", small_model.parent, *QUICK_OPTIONS, "--format", "csv")
    assert run.status == 2
    assert [row["model"] for row in csv.DictReader(io.StringIO(run.out))] == ["small"]
    assert "bad.onnx" in run.err


def test_calibrate_reads_measure_csv(cli, small_model, tmp_path, monkeypatch):
    monkeypatch.setattr("roofline.calibration.calibrate.MAX_MISMATCH", 1e9)  # this machine is no Pi
    Path(tmp_path / "times.csv").write_text(cli("measure", small_model, *QUICK_OPTIONS, "--format", "csv").out)
    (result,) = roofline.calibrate(tmp_path / "times.csv", "rpi5", tmp_path / "mine.yaml")
    assert (result.mode, result.networks[0].model) == ("1_thread", "small")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--provider", "cann"], "not in this build"),
        (["--provider", "cpux"], "Did you mean cpu"),
        (["--threads", 0], "--threads must be between 1"),
        (["--seconds", "nan"], "--seconds"),
        (["--runs", 0], "--runs"),
        (["--device", "tx2"], "is a GPU"),
    ],
)
def test_measure_rejects_invalid_options(cli, small_model, options, cause):
    run = cli("measure", small_model, *options)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def create_mock_session(**ops_by_provider):
    partitions = [
        SimpleNamespace(
            ep_name=f"{provider}ExecutionProvider", get_nodes=[SimpleNamespace(op_type=op) for op in ops].copy
        )
        for provider, ops in ops_by_provider.items()
    ]
    return SimpleNamespace(get_provider_graph_assignment_info=lambda: partitions)


def test_count_fallback_nodes_rejects_compute_on_other_provider():
    assert count_fallback_nodes(create_mock_session(CUDA=["Conv"], CPU=["Shape", "Gather"]), "cuda", "a") == {"cpu": 2}
    with pytest.raises(roofline.InputError, match="leaves its Conv nodes to the CPU"):
        count_fallback_nodes(create_mock_session(CUDA=["Relu"], CPU=["Conv"]), "cuda", "a")
    with pytest.raises(roofline.InputError, match="every node to another provider"):
        count_fallback_nodes(create_mock_session(CUDA=["Conv"]), "tensorrt", "a")


@pytest.mark.parametrize(
    ("provider", "runtime"),
    [("cuda", "onnxruntime"), ("tensorrt", "tensorrt"), ("dml", "onnxruntime"), ("coreml", "onnxruntime")],
)
def test_gpu_device_accepts_every_provider_except_cpu(small_model, provider, runtime):
    device, analyzed = load_device("rtx_3080"), AnalyzedModel(load_model(small_model), (), None)
    job = Job(provider, measure._resolve_device_threads(device, provider, 1), 0, 1, 0.0, False)
    assert measure._resolve_job_target(device, job, analyzed).runtime == runtime
    with pytest.raises(roofline.InputError, match="rpi5 is a CPU"):
        measure._resolve_device_threads(load_device("rpi5"), provider, 1)
