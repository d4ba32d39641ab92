"""Invariants of any fit. No latency is pinned, so that new evidence does not break a test."""

import numpy as np
import pytest

from roofline import project
from roofline.backends.cuda.parameters import load_fitted_parameters
from tests.graphs import save_conv_model, save_model
from tools.fit.evidence import read_rows
from tools.fit.hierarchy import FactorFit, fit_factors, predict_latencies


def project_latency(model, device="xavier_nx", **options):
    return project(model, device, **options)[0].expected


@pytest.fixture(scope="module")
def rows():
    return read_rows()


@pytest.fixture(scope="module")
def fit(rows):
    return FactorFit(rows)


def test_latency_decreases_with_faster_device_and_mode():
    latencies = [
        project_latency("simplebaseline-res50", device).latency_ms for device in ("rtx_2060", "xavier_nx", "tx2")
    ]
    assert latencies[0] < latencies[1] < latencies[2]
    modes = [
        project_latency("simplebaseline-res50", mode=mode).latency_ms for mode in ("20W", "15W", "10W", "10W_DESKTOP")
    ]
    assert modes[0] < modes[1] < modes[2] < modes[3]


def test_fps_increases_with_lower_precision_and_larger_batch():
    rates = [project_latency("simplebaseline-res50", precision=precision).fps for precision in ("fp32", "fp16", "int8")]
    assert rates[0] < rates[1] < rates[2]
    single, batched = (project_latency("rtmpose-m", batch=batch) for batch in (1, 8))
    assert batched.fps > single.fps
    assert batched.latency_ms > single.latency_ms


def test_launch_bound_model_is_slower_despite_fewer_macs():
    lite_hrnet, resnet = project(["litehrnet-18", "simplebaseline-res50"], "rtx_2060")
    assert resnet.macs > 20 * lite_hrnet.macs
    assert lite_hrnet.expected.latency_ms > resnet.expected.latency_ms
    assert lite_hrnet.network.time_shares["launch"] > 0.5


def test_unaligned_channels_increase_latency_per_mac(tmp_path):
    aligned, unaligned = (project(save_conv_model(tmp_path, (count, count), 128), "xavier_nx")[0] for count in (64, 65))
    assert unaligned.expected.latency_ms / unaligned.macs > 1.1 * aligned.expected.latency_ms / aligned.macs


def test_interval_widens_with_sparse_evidence(tmp_path):
    def compute_interval_width(model, device, **options):
        latency = project_latency(model, device, **options)
        return latency.high_ms / latency.low_ms

    baseline_width = compute_interval_width("simplebaseline-res50", "xavier_nx")
    assert compute_interval_width("simplebaseline-res50", "rtx_2060") > baseline_width
    assert compute_interval_width("simplebaseline-res50", "xavier_nx", mode="10W_DESKTOP") > baseline_width
    assert compute_interval_width("vitpose-small", "xavier_nx") > baseline_width


def test_latency_is_independent_of_model_and_tensor_names(tmp_path):
    text = "(float[1,16,32,32] {0}) => (float[] y) {{ [{1}] y = Conv({0}, w) }}"
    first = save_model(tmp_path, text.format("images", "yolo"), name="yolov8n", w=(16, 16, 3, 3))
    assert project_latency(first) == project_latency(save_model(tmp_path, text.format("x", "a"), w=(16, 16, 3, 3)))


def test_fit_reproduces_bundled_parameters(rows, fit):
    """If this fails, run `python -m tools.fit`."""
    refitted = predict_latencies(rows, fit.factors)
    np.testing.assert_allclose(refitted, predict_latencies(rows, load_fitted_parameters().factors), rtol=0.01)


def test_graph_table_latency_matches_onnx_graph(rows, shared):
    for row in rows[::97]:
        target, file_name = row.target, f"{row.fields['graph']}.onnx"
        path = next(path for name in ("graphs", "latency/graphs") if (path := shared / name / file_name).is_file())
        options = {"mode": target.mode.name, "runtime": target.runtime, "precision": target.precision}
        options["runtime_version"] = ".".join(map(str, target.runtime_version)) or None
        graph_latency = project_latency(path, target.device, inputs=row.fields["input_shape"], **options)
        assert predict_latencies([row], load_fitted_parameters().factors)[0] * 1e3 == pytest.approx(
            graph_latency.latency_ms
        )


def test_fit_factors_predicts_held_out_lab(rows, fit):
    test_rows = [row for row in rows if row.lab == "justincdavis/trtutils" and row.target.device.name == "xavier_nx"]
    factors = fit_factors([row for row in rows if row.lab != test_rows[0].lab])
    log_errors = np.log(predict_latencies(test_rows, factors) / [row.seconds for row in test_rows])
    assert log_errors.std() < 0.15
    assert abs(log_errors.mean()) < 0.35
    # The warm start of cross-validation must retain nothing of the held-out lab.
    warm_factors = fit.refit_without(np.array([row.lab == test_rows[0].lab for row in rows]))
    np.testing.assert_allclose(*(predict_latencies(test_rows, item) for item in (warm_factors, factors)), rtol=0.02)


def test_interval_widens_with_host_load():
    short, long = (project_latency("simplebaseline-res50", "rtx_3090", batch=batch) for batch in (1, 32))
    assert short.high_ms / short.latency_ms > 1.1 * long.high_ms / long.latency_ms
