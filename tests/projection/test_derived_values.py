"""Projection fields against values derived from devices/xavier_nx.yaml and a hand-countable graph.

No expected value depends on a fitted cost, so a refit of the latency model changes none of them.
"""

import pytest

from roofline import project
from tests.graphs import save_conv_model

# MODE_20W_6CORE: 6 SMs, 1,024 FP16 tensor operations per SM per clock, 1,109.25 MHz and 59.7 GB/s.
PEAK_FP16_FLOPS = 6 * 1024 * 1109.25e6
BANDWIDTH_BYTES_PER_S = 59.7e9
BOOT_CLOCK_RATIO = 510 / 1109.25  # MODE_10W_DESKTOP; the bandwidth ratio, 51.2 / 59.7, is closer to 1

# A padded 3x3 Conv from 16 to 32 channels at 32x32, followed by a Relu.
INPUT_ELEMENTS = 16 * 32 * 32
OUTPUT_ELEMENTS = 32 * 32 * 32
WEIGHT_COUNT = 32 * 16 * 3 * 3
MAC_COUNT = WEIGHT_COUNT * 32 * 32
FUSED_ELEMENTS = INPUT_ELEMENTS + WEIGHT_COUNT + OUTPUT_ELEMENTS
UNFUSED_ELEMENTS = FUSED_ELEMENTS + 2 * OUTPUT_ELEMENTS  # the Relu reads and writes the Conv's output


@pytest.fixture
def model_path(tmp_path):
    return save_conv_model(tmp_path)


@pytest.mark.parametrize("options", [{}, {"batch": 4}, {"overhead_ms": 2}])
def test_boot_fps_equals_projection_in_boot_mode(model_path, options):
    (result,) = project(model_path, "xavier_nx", **options)
    (boot_result,) = project(model_path, "xavier_nx", mode="MODE_10W_DESKTOP", **options)
    assert result.boot.mode == "MODE_10W_DESKTOP"
    assert result.boot.fps == pytest.approx(boot_result.expected.fps)
    assert BOOT_CLOCK_RATIO * result.expected.fps <= result.boot.fps < result.expected.fps


@pytest.mark.parametrize("batch_size", [1, 4])
def test_fps_interval_is_reciprocal_of_latency_interval(model_path, batch_size):
    estimate = project(model_path, "xavier_nx", batch=batch_size)[0].expected
    assert estimate.low_fps < estimate.fps < estimate.high_fps
    assert estimate.fps == pytest.approx(1000 * batch_size / estimate.latency_ms)
    assert estimate.high_fps == pytest.approx(1000 * batch_size / estimate.low_ms)
    assert estimate.low_fps == pytest.approx(1000 * batch_size / estimate.high_ms)


@pytest.mark.parametrize(("precision", "element_bytes"), [("fp32", 4), ("fp16", 2), ("int8", 1)])
def test_weight_memory_scales_with_precision(model_path, precision, element_bytes):
    (result,) = project(model_path, "xavier_nx", precision=precision)
    assert result.memory.weights_bytes == WEIGHT_COUNT * element_bytes


def test_peak_fraction_of_memory_bound_graph_is_limited_by_bandwidth(model_path):
    roofline = project(model_path, "xavier_nx", precision="fp16")[0].roofline
    traffic_bytes = 2 * UNFUSED_ELEMENTS
    attainable_flops = 2 * MAC_COUNT * BANDWIDTH_BYTES_PER_S / traffic_bytes
    assert (roofline.bound, roofline.traffic_bytes) == ("memory", traffic_bytes)
    assert roofline.peak_flops == pytest.approx(PEAK_FP16_FLOPS)
    assert roofline.attainable_flops == pytest.approx(attainable_flops)
    assert roofline.peak_fraction == pytest.approx(attainable_flops / PEAK_FP16_FLOPS)


def test_peak_fraction_of_compute_bound_graph_is_one(tmp_path):
    roofline = project(save_conv_model(tmp_path, channels=(256, 256)), "xavier_nx", precision="fp16")[0].roofline
    assert roofline.bound == "compute"
    assert roofline.peak_fraction == pytest.approx(1)
    assert roofline.fps == pytest.approx(PEAK_FP16_FLOPS / (2 * 256 * 256 * 3 * 3 * 32 * 32))


def test_fused_traffic_excludes_intermediate_tensor(model_path):
    roofline = project(model_path, "xavier_nx", precision="fp32")[0].roofline
    assert roofline.traffic_bytes == 4 * UNFUSED_ELEMENTS
    assert roofline.fused_traffic_bytes == 4 * FUSED_ELEMENTS
