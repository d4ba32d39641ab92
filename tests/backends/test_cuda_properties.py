"""Seeded property tests of the CUDA cost model: orderings that hold for any fit."""

import random

import numpy as np
import pytest

import roofline
from roofline.backends.cost_model import TimeComponent
from roofline.backends.cuda.costs import COST_MODEL
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.backends.registry import get_backend, resolve_target
from roofline.hardware.loader import load_device
from roofline.workload.counts import load_workload
from roofline.workload.macs import GemmShape
from roofline.workload.traffic import DataSize
from tests.graphs import save_model

TARGETS = [
    ("nano", "tensorrt", "fp16"),
    ("tx2", "tensorrt", "fp32"),
    ("xavier_nx", "tensorrt", "fp16"),
    ("xavier_nx", "tensorrt", "int8"),
    ("orin_nano", "tensorrt", "int8"),
    ("agx_orin_64gb", "tensorrt", "fp32"),
    ("rtx_2060", "onnxruntime", "fp32"),
    ("rtx_4090", "pytorch", "fp16"),
]


def build_target(device, runtime="tensorrt", precision="fp16"):
    return resolve_target(load_device(device), None, runtime, precision)


def estimate_latency(path, target):
    backend = get_backend(target)
    return backend.estimate_latency(backend.plan_kernels(load_workload(path, []).graph, target), target)


def describe_product(kernel_type, groups, rows, columns, depth):
    taps, window = (9, (3, 3)) if kernel_type is KernelType.conv else (1, ())
    sizes = (DataSize(groups * count) for count in (rows * depth, rows * columns, columns * depth * taps))
    gemm = GemmShape(groups, rows, columns, depth, taps, 1)
    return KernelDescriptor(kernel_type, *sizes, gemms=(gemm,), window=window, int8=True)


@pytest.mark.parametrize("target_key", TARGETS, ids="-".join)
def test_no_matmul_feature_decreases_when_a_dimension_grows(target_key):
    """This implies that more work is never faster with any costs. `vector_mac` is negligible in all new costs."""
    mask = [name != "vector_mac" for name in COST_MODEL.costs]
    target, generator = build_target(*target_key), random.Random(str(target_key))
    for _ in range(300):
        dimensions = [generator.choice([1, 1, 2, 12]), *(2 ** generator.randint(0, 11) for _ in range(3))]
        larger = dimensions.copy()
        larger[generator.randrange(4)] += generator.choice([1, 1, 7, 100])
        descriptors = [describe_product(KernelType.matmul, *values) for values in (dimensions, larger)]
        before, after = COST_MODEL.build_feature_matrix(descriptors, target)[:, mask]
        assert np.all(after >= before * (1 - 1e-9)), (dimensions, larger)


@pytest.mark.parametrize("target_key", TARGETS, ids="-".join)
def test_convolution_latency_never_decreases_with_channels_or_size(tmp_path, target_key):
    target, generator = build_target(*target_key), random.Random(str(target_key))

    def project_convolution(batch, inputs, outputs, size):
        text = f"(float[{batch},{inputs},{size},{size}] x) => (float[] y) {{ y = Conv<pads=[1,1,1,1]>(x, w) }}"
        path = save_model(tmp_path, text, name=f"c{batch}_{inputs}_{outputs}_{size}", w=(outputs, inputs, 3, 3))
        return estimate_latency(path, target).total_s

    sweeps = [[project_convolution(1, inputs, 64, 128) for inputs in range(1, 10)]]  # across the Winograd threshold
    for _ in range(6):
        dimensions = [generator.randint(1, 4), *(2 ** generator.randint(1, 7) for _ in range(3))]
        larger = dimensions.copy()
        larger[generator.randrange(4)] += 1
        sweeps.append([project_convolution(*dimensions), project_convolution(*larger)])
    assert all(latencies == sorted(latencies) for latencies in sweeps), sweeps


@pytest.mark.parametrize("target_key", TARGETS, ids="-".join)
def test_matmul_latency_never_decreases_with_rows(tmp_path, target_key):
    text = "(float[{},1024] x) => (float[] y) {{ y = MatMul(x, w) }}"
    paths = [save_model(tmp_path, text.format(rows), name=f"m{rows}", w=(1024, 512)) for rows in (1, 2, 8, 9, 17, 65)]
    latencies = [estimate_latency(path, build_target(*target_key)).total_s for path in paths]
    assert latencies == sorted(latencies)


@pytest.mark.parametrize("seed", range(3))
def test_quantisation_nodes_are_kernels_on_onnxruntime_only(tmp_path, seed):
    generator = random.Random(seed)
    channels, size = generator.randint(8, 64), generator.randint(8, 96)
    text = f"(float[1,{channels},{size},{size}] x) => (float[] y) {{{{ a = Conv(x, w) {{}} }}}}"
    quantised_nodes = (
        "q = QuantizeLinear(a, scale, zero) d = DequantizeLinear(q, scale, zero) "
        "v = DequantizeLinear(quantised_w, scale, zero) y = Conv(d, v)"
    )
    shape = (channels, channels, 1, 1)
    constants = {"w": shape, "scale": (), "zero": np.int8(0), "quantised_w": np.ones(shape, np.int8)}
    paths = [
        save_model(tmp_path, text.format(nodes), name=f"m{index}", **constants)
        for index, nodes in enumerate(("y = Conv(a, w)", quantised_nodes))
    ]
    plain, quantised = (estimate_latency(path, build_target("rtx_2060", "onnxruntime", "fp32")) for path in paths)
    assert len(quantised.kernels) == len(plain.kernels) + 3
    assert quantised.total_s > 1.1 * plain.total_s
    plain, quantised = (estimate_latency(path, build_target("rtx_2060", precision="int8")) for path in paths)
    assert len(quantised.kernels) == len(plain.kernels)


@pytest.mark.parametrize("device", ["nano", "xavier_nx", "orin_nano", "rtx_2060", "rtx_4090"])
def test_lite_hrnet_is_not_faster_in_fp32_than_in_fp16(device):
    fp32, fp16 = (roofline.project("litehrnet-18", device, precision=name)[0].network for name in ("fp32", "fp16"))
    assert fp16.latency_ms <= fp32.latency_ms


@pytest.mark.parametrize("device", ["xavier_nx", "orin_nano", "rtx_2060"])
@pytest.mark.parametrize("node", ["MaxPool<kernel_shape=[3,3], strides=[2,2]>(x)", "Resize(x, , scales)"])
def test_pool_and_resize_take_a_small_multiple_of_their_memory_time(tmp_path, device, node):
    text = f"(float[8,64,160,160] x) => (float[] y) {{ y = {node} }}"
    estimate = estimate_latency(save_model(tmp_path, text, scales=np.float32([1, 1, 2, 2])), build_target(device))
    assert estimate.total_s < 2.5 * estimate.component_s[:, TimeComponent.memory].sum()


def test_transformer_gains_from_int8_from_tensorrt_10():
    def compute_speedup(version):
        fp16, int8 = (
            roofline.project("vitpose-base", "l4", batch=16, precision=precision, runtime_version=version)[0]
            for precision in ("fp16", "int8")
        )
        return fp16.network.latency_ms / int8.network.latency_ms

    assert compute_speedup("8.6") < 1.1
    assert 1.3 < compute_speedup("10.3") < 2


def test_older_tensorrt_is_slower_on_unfused_activations():
    results = [roofline.project("yolov8n-pose", "rtx_2060", runtime_version=name)[0] for name in ("7.2", "8.6", "10.3")]
    assert results[0].network.latency_ms > results[1].network.latency_ms > results[2].network.latency_ms
