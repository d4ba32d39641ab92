import csv

import pytest

from roofline.workload.counts import load_workload
from tests.graphs import save_conv_model, save_model


def test_load_workload_counts_convolution_and_activation(tmp_path):
    workload = load_workload(save_conv_model(tmp_path, (16, 32), 10), batch=2)
    input_size, weights, output_size = 2 * 16 * 100, 32 * 16 * 9, 2 * 32 * 100
    assert (workload.macs, workload.weights, workload.other_ops) == (output_size * 16 * 9, weights, output_size)
    assert [(layer.read.words, layer.written.words) for layer in workload.layers] == [
        (input_size + weights, output_size),
        (output_size, output_size),
    ]
    assert workload.peak_activations.words <= input_size + 2 * output_size
    assert workload.peak_activations.words >= input_size + output_size


def test_views_and_shape_arithmetic_have_no_traffic(tmp_path):
    text = "(float[1,4,6] x) => (float[] y) { s = Shape(x)  f = Flatten(x)  r = Reshape(f, s)  y = Relu(r) }"
    assert load_workload(save_model(tmp_path, text)).traffic.to_bytes(2) == 2 * 24 * 2


def test_gather_reads_only_selected_rows(tmp_path):
    path = save_model(tmp_path, "(int64[1,3] x) => (float[] y) { y = Gather(table, x) }", table=(1000, 8))
    assert load_workload(path).traffic.to_bytes(4) == 3 * 8 + 2 * 3 * 8 * 4


@pytest.mark.parametrize(
    ("inputs", "node", "weights", "expected_macs"),
    [
        ("float[1,4,5,5] x", "ConvTranspose<strides=[2,2]>(x, w)", {"w": (4, 6, 4, 4)}, 25 * 4 * 6 * 16),
        ("float[1,2,4,4,4] x", "Conv(x, w)", {"w": (3, 2, 2, 2, 2)}, 27 * 3 * 16),
        ("float[2,1,3,4] x", "MatMul(x, w)", {"w": (5, 4, 6)}, 2 * 5 * 3 * 4 * 6),
        ("float[1,3,4] x", 'Einsum<equation="bij,jk,kl->bil">(x, w, v)', {"w": (4, 5), "v": (5, 6)}, 60 + 90),
        ("float[1,3,4] x", 'Einsum<equation="bij->bji">(x)', {}, 0),
        ("float[5,1,4] x", "GRU<hidden_size=3>(x, w, r)", {"w": (1, 9, 4), "r": (1, 9, 3)}, 5 * 9 * 7),
        ("float[1,5,8] x", "com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x)", {}, 2 * 5 * 5 * 8),
        ("float[1,5,8] x", "com.microsoft.Attention<num_heads=2>(x, w, b)", {"w": (8, 24), "b": (24,)}, 960 + 400),
    ],
)
def test_load_workload_counts_macs_per_operator(tmp_path, inputs, node, weights, expected_macs):
    workload = load_workload(save_model(tmp_path, f"({inputs}) => (float[] y) {{ y = {node} }}", **weights))
    assert (workload.macs, workload.uncounted) == (expected_macs, ())


def test_gemm_accepts_batched_tokens(tmp_path):
    path = save_model(tmp_path, "(float[1,3,4] x) => (float[] y) { y = Gemm<transB=1>(x, w) }", opset=29, w=(5, 4))
    assert load_workload(path).macs == 3 * 4 * 5


def test_range_accepts_one_element_list_as_limit(tmp_path):
    text = "(float[1,6] x) => (int64[] y) { size = Shape<start=1>(x)  y = Range(zero, size, two) }"
    assert load_workload(save_model(tmp_path, text, zero=0, two=2)).graph.outputs[0].shape == (3,)


def test_load_workload_matches_reference_mac_counts(shared):
    with (shared / "cases/expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["conv_matmul_macs"].isdigit()]
    assert len(rows) > 40
    for row in rows:
        workload = load_workload(shared / "cases" / row["file"], list(filter(None, row["input_shapes"].split(";"))))
        assert workload.macs == int(row["conv_matmul_macs"]), row["what_it_tests"]
