import base64
import csv
import json
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest

import roofline
from roofline.backends.registry import get_backend, resolve_target
from roofline.budget.stripping import strip_weights
from roofline.hardware.loader import load_device
from tests.graphs import save_conv_model, save_model

BASELINE_PATH = Path("base.json")


def save_conv_chain(directory, widths, name="model"):
    """Save a chain of Conv nodes with sequentially numbered names, as older exporters write them."""
    nodes = [
        f"[Conv_{index}] t{index + 1} = Conv<pads=[1,1,1,1]>(t{index}, w{index})" for index in range(len(widths) - 1)
    ]
    text = f"(float[1,{widths[0]},64,64] t0) => (float[] t{len(nodes)}) {{ {chr(10).join(nodes)} }}"
    return save_model(
        directory,
        text,
        name=name,
        **{f"w{index}": (widths[index + 1], widths[index], 3, 3) for index in range(len(nodes))},
    )


def check_against_baseline(model, device="tx2", **options):
    (result,) = roofline.check(model, device, baseline=BASELINE_PATH, **options)
    return result


def scale_costs(monkeypatch, factor):
    """Simulate a refit by multiplying every cost of the GPU back end by `factor`."""
    backend = get_backend(resolve_target(load_device("tx2")))
    get_costs = backend.get_costs
    monkeypatch.setattr(
        backend, "get_costs", lambda target: {name: factor * cost for name, cost in get_costs(target).items()}
    )


def test_regression_fails_and_lists_grown_layers(cli, tmp_path):
    model = save_conv_chain(tmp_path, [32, 32, 32, 32, 32])
    assert cli("check", model, "--save-baseline", BASELINE_PATH).status == 0
    assert check_against_baseline(model, max_regression=0).passed
    save_conv_chain(tmp_path, [32, 32, 128, 32, 32])
    result = check_against_baseline(model)
    assert {(layer.name, layer.new, layer.macs) for layer in result.grown} == {
        (name, False, 64 * 64 * 32 * 96 * 9) for name in ("Conv_1", "Conv_2")
    }
    run = cli("check", model, "-d", "tx2", "--baseline", BASELINE_PATH)
    assert run.status == 1
    assert "MACs +150%" in " ".join(run.out.split())
    assert "Conv_2" in run.out
    assert check_against_baseline(model, max_regression="1000%").passed


def test_regression_ignores_layers_renamed_by_insertion(tmp_path):
    roofline.check(save_conv_chain(tmp_path, [8, 16, 32, 64]), save_baseline=BASELINE_PATH)
    result = check_against_baseline(save_conv_chain(tmp_path, [8, 16, 16, 32, 64]))
    assert [(layer.name, layer.new) for layer in result.grown] == [("Conv_1", True)]


def test_regression_passes_smaller_model_and_fails_larger_input(tmp_path):
    roofline.check(save_conv_model(tmp_path, (64, 64), size=64), save_baseline=BASELINE_PATH)
    assert (
        "input 1x64x64x64 to 1x64x128x128"
        in check_against_baseline("model.onnx", inputs="1x64x128x128").outcomes[0].message
    )
    assert not check_against_baseline("model.onnx", inputs="1x64x128x128").passed
    assert check_against_baseline(save_conv_model(tmp_path, (64, 16), size=64)).passed


def test_regression_ignores_cost_refit_and_target_change(tmp_path, monkeypatch):
    model = save_conv_model(tmp_path, (64, 64))
    roofline.check(model, "rtx_3090", save_baseline=BASELINE_PATH)
    before = check_against_baseline(model).network.latency_ms
    scale_costs(monkeypatch, 3)
    save_conv_model(tmp_path, (64, 64), tail="[renamed] y = Relu(c)")  # so that the saved graph is analyzed again
    refitted = check_against_baseline(model, max_regression=0)
    assert refitted.network.latency_ms > 2 * before
    assert refitted.passed
    assert check_against_baseline(model, "nano", precision="fp32", max_regression=0).passed


def test_regression_is_detected_after_cost_refit(tmp_path, monkeypatch):
    roofline.check(save_conv_model(tmp_path, size=256), save_baseline=BASELINE_PATH)
    scale_costs(monkeypatch, 1 / 50)
    result = check_against_baseline(
        save_conv_model(tmp_path, size=256, tail="s = Softmax<axis=1>(c) \n y = Softmax<axis=2>(s)")
    )
    assert "Grew by more than 5% from the baseline: network time +" in result.outcomes[0].message


def test_regression_fails_for_model_missing_from_baseline(tmp_path):
    first, second = save_conv_model(tmp_path, name="a"), save_conv_model(tmp_path, name="b")
    roofline.check(first, save_baseline=BASELINE_PATH)
    assert check_against_baseline(second).passed
    assert [result.passed for result in roofline.check([first, second], "tx2", baseline=BASELINE_PATH)] == [True, False]


def test_save_baseline_keeps_other_entries_only_for_named_models(tmp_path):
    def list_saved_models():
        return [entry["model"] for entry in json.loads(BASELINE_PATH.read_text())["models"]]

    roofline.check(save_conv_model(tmp_path, name="b"), save_baseline=BASELINE_PATH)
    roofline.check(save_conv_model(tmp_path, name="a"), save_baseline=BASELINE_PATH)
    assert list_saved_models() == ["a", "b"]
    (tmp_path / "roofline.yaml").write_text("{models: b.onnx, devices: tx2, baseline: base.json, max_macs: 1k}")
    assert not roofline.check(save_baseline=BASELINE_PATH).passed
    assert list_saved_models() == ["b"]


def test_save_baseline_leaves_files_unchanged_on_error(cli, tmp_path):
    model = save_conv_model(tmp_path)
    roofline.check(model, save_baseline=BASELINE_PATH)
    (tmp_path / "other.json").write_text('{"format": 1, "results": []}')
    (tmp_path / "bad.onnx").write_text("not a model")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*[nx]")}
    for arguments in ((model, model), (model, "other.json"), (".", BASELINE_PATH)):
        assert cli("check", arguments[0], "--save-baseline", arguments[1]).status == 2
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "has format 2"), ('"graph": "eJ', '"graph": "AA', "corrupt"), ("{", "<", "not a")],
)
def test_check_rejects_invalid_baseline(cli, tmp_path, old, new, message):
    roofline.check(save_conv_model(tmp_path), save_baseline=BASELINE_PATH)
    BASELINE_PATH.write_text(BASELINE_PATH.read_text().replace(old, new))
    run = cli("check", "model.onnx", "-d", "tx2", "--baseline", BASELINE_PATH)
    assert run.status == 2
    assert message in run.err


def test_baseline_contains_no_weights_and_is_stable_across_retraining(tmp_path):
    contents = []
    for seed in (0, 1):
        bias = np.random.default_rng(seed).random((32, 1, 1), np.float32)
        roofline.check(save_conv_model(tmp_path, tail="y = Add(c, b)", b=bias), save_baseline=BASELINE_PATH)
        contents.append(BASELINE_PATH.read_bytes())
    assert contents[0] == contents[1]
    graph = onnx.load_from_string(
        zlib.decompress(base64.b64decode(json.loads(contents[0])["models"][0]["graph"]))
    ).graph
    assert [tensor.raw_data for tensor in graph.initializer] == [b"", b""]


@pytest.mark.parametrize("directory", ["cases", "wild"])
def test_strip_weights_preserves_projection(shared, tmp_path, directory):
    with (shared / directory / "expected.csv").open() as table:
        for row in csv.DictReader(table):
            path, inputs = shared / directory / row["file"], row["input_shapes"].replace(";", " ").split()
            (tmp_path / "stripped.onnx").write_bytes(strip_weights(path))
            (original,) = roofline.project(path, "xavier_nx", inputs=inputs)
            (stripped,) = roofline.project("stripped.onnx", "xavier_nx", inputs=inputs)
            assert (stripped.macs, stripped.weights, stripped.expected) == (
                original.macs,
                original.weights,
                original.expected,
            ), path.name


def test_regression_matches_renamed_layers_by_order(tmp_path):
    roofline.check(save_conv_chain(tmp_path, [8, 16, 32]), save_baseline=BASELINE_PATH)
    model = onnx.load(save_conv_chain(tmp_path, [8, 64, 32]))
    for node in model.graph.node:
        node.name = f"/backbone/{node.name}"
    onnx.save(model, "model.onnx")
    assert {(layer.new, layer.weights) for layer in check_against_baseline("model.onnx").grown} == {
        (False, 8 * 48 * 9),
        (False, 48 * 32 * 9),
    }


def test_regression_changes_sum_to_whole_difference():
    roofline.check("rtmpose-t", save_baseline=BASELINE_PATH)
    (old,), new = roofline.project("rtmpose-t", "tx2"), check_against_baseline("rtmpose-l")
    difference_ms = new.network.latency_ms - old.network.latency_ms
    assert sum(row.expected_ms for row in new.changes) == pytest.approx(difference_ms)
    assert sum(row.macs for row in new.changes) == new.macs - old.macs
    assert sum(row.expected_ms for row in new.changes if row.op) >= 0.7 * difference_ms


def test_smaller_model_is_reported_as_improvement(tmp_path):
    roofline.check(save_conv_model(tmp_path, (64, 64), size=128), save_baseline=BASELINE_PATH)
    (outcome,) = check_against_baseline(save_conv_model(tmp_path, (64, 16), size=128)).outcomes
    assert outcome.message.startswith("Improved on the baseline: ")


@pytest.mark.parametrize("channels", [4, 32])
@pytest.mark.parametrize(
    "nodes",
    [
        "d = DequantizeLinear(b, s) \n c = Conv(x, w, d)",
        "q = QuantizeLinear(x, s) \n c = QLinearConv(q, s, z, k, s, z, s, z, b)",
        "q = QuantizeLinear(x, s) \n i = ConvInteger(q, k) \n r = Reshape(b, shape) \n c = Add(i, r)",
        "i = Conv(x, w) \n f = Cast<to=1>(b) \n m = Mul(f, s) \n r = Reshape(m, shape) \n c = Add(i, r)",
    ],
)
def test_strip_weights_removes_int32_biases_and_keeps_int32_shapes(tmp_path, nodes, channels):
    bias, ends = np.arange(1000, 1000 + channels, dtype=np.int32), np.array([1, 3], np.int32)
    path = save_model(
        tmp_path,
        f"(float[1,2,8,8] x) => (float[] y) {{ {nodes} \n y = Slice(c, starts, ends) }}",
        b=bias,
        w=(channels, 2, 1, 1),
        k=np.ones((channels, 2, 1, 1), np.uint8),
        s=np.float32(0.5),
        z=np.uint8(0),
        shape=[1, -1, 1, 1],
        starts=np.zeros(2, np.int32),
        ends=ends,
    )
    stripped = strip_weights(path)
    assert bias.tobytes() not in stripped
    assert ends.tobytes() in stripped
