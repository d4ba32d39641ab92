"""In-memory and named models in the Python API."""

import gc
import pickle
import tracemalloc
from copy import replace

import onnx
import pytest

import roofline
from roofline import InputError
from roofline.graph.source import SourceGraph
from roofline.io.files import get_data_directory
from roofline.workload.counts import load_workload
from tests.evaluation.builders import save_dot_model, write_dot_dataset
from tests.graphs import save_conv_model, save_model


@pytest.fixture
def path(tmp_path):
    return save_conv_model(tmp_path, name="conv")


@pytest.fixture
def proto(path):
    return onnx.load(path)


@pytest.fixture
def wide_proto(tmp_path):
    return onnx.load(save_conv_model(tmp_path, (16, 64), name="wide"))


def load_bundled_proto(name):
    return onnx.load(get_data_directory("models") / f"{name}.onnx", load_external_data=False)


def list_names(results):
    return [result.model for result in results]


def test_proto_projects_as_its_file_and_is_not_modified(path, proto):
    original = proto.SerializeToString()
    options = {"inputs": "2x16x64x64"}
    (actual,), (expected,) = roofline.project(proto, "tx2", **options), roofline.project(path, "tx2", **options)
    assert actual == replace(expected, model="model", path="<model>")
    assert proto.SerializeToString() == original


def test_proto_weights_are_not_copied(tmp_path, proto):
    large_proto = onnx.load(save_conv_model(tmp_path, (1024, 1024), name="large"))
    roofline.project(proto, "tx2")
    tracemalloc.start()
    roofline.project(large_proto, "tx2")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1024 * 1024 * 9 * 4 / 20


@pytest.mark.parametrize("device", ["tx2", "rpi5", "hailo_8l"])
def test_proto_is_not_referenced_after_the_call(proto, device):
    proto.graph.node[0].name = "referenced"
    roofline.project(proto, device)
    gc.collect()
    sources = [item for item in gc.get_objects() if type(item) is SourceGraph]
    assert not any(node.proto.name == "referenced" for source in sources for node in source.nodes)


@pytest.mark.parametrize("jobs", [1, 2])
def test_list_mixes_protos_and_names_in_order(proto, wide_proto, tmp_path, jobs):
    paths = [save_conv_model(tmp_path, name=f"file{index}") for index in range(6)]
    models = [proto, *paths, {"named": paths[0]}, wide_proto, paths[1]]
    results = roofline.project(models, "tx2", jobs=jobs)
    assert list_names(results) == ["model", *(path.stem for path in paths), "named", "model_2"]
    assert results[-1].macs == 2 * results[0].macs


def test_mapping_names_protos_files_and_catalogue_models(proto, path):
    results = roofline.project({"a/b v1.2": proto, "first": path, "second": str(path), "pose": "rtmpose-t"}, "tx2")
    assert list_names(results) == ["a/b v1.2", "first", "second", "pose"]
    assert results[1].path == str(path)
    assert results[3] == replace(roofline.project("rtmpose-t", "tx2")[0], model="pose")


@pytest.mark.parametrize("model", [None, 3, b"bytes", [3], [["nested"]], {"a": 3}, {"a": ["b"]}, onnx.GraphProto()])
def test_wrong_model_type_is_input_error(model):
    with pytest.raises(InputError, match="A model cannot be of type"):
        roofline.project(model, "tx2", keep_going=True)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({1: "rtmpose-t"}, "name must be"),
        ({"": "rtmpose-t"}, "name must be"),
        ([{"a": "rtmpose-t"}, {"a": "rtmpose-s"}], "same name"),
        ({"a": "catalogue"}, "cannot have the one name 'a'"),
        ({"empty": onnx.ModelProto()}, "<empty>: not a complete ONNX model"),
    ],
)
def test_invalid_mapping_is_input_error(model, message):
    with pytest.raises(InputError, match=message):
        roofline.project(model, "tx2")


def test_proto_never_reads_external_data(tmp_path, monkeypatch):
    proto = onnx.load(save_model(tmp_path, "(float[1,8] x) => (float[] y) { y = Tile(x, r) }", r=[1, 2]))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.bin").write_bytes(proto.graph.initializer[0].raw_data)
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], "data.bin")
    proto.graph.initializer[0].ClearField("raw_data")
    (node,) = roofline.project(proto, "tx2")[0].uncounted
    assert "data.bin, which is not loaded" in node.reason


@pytest.mark.parametrize("op", ["If", "Relu"])
def test_deeply_nested_proto_is_input_error(proto, op):
    graph = proto.graph
    for _ in range(1500):
        node = graph.node.add(op_type=op, input=["x"], output=["nested"])
        graph = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
    with pytest.raises(InputError, match="nesting depth"):
        roofline.project(proto, "tx2")


def test_slice_keeps_type_and_errors(proto):
    results = roofline.project([proto, "missing.onnx", proto], "tx2", keep_going=True)
    assert (list_names(results[1:]), results[1:].errors) == (["model_2"], results.errors)
    assert len(results.errors) == 1
    rows = roofline.layers(proto, "tx2")
    assert (type(rows[:1]), len(rows[:1]), rows[:1].projection) == (roofline.Layers, 1, rows.projection)


def test_layers_compares_two_protos(proto, wide_proto):
    rows = roofline.layers({"new": wide_proto}, "tx2", baseline=proto)
    assert (rows.projection.model, rows.baseline.model) == ("new", "baseline")
    assert rows.projection.macs == 2 * rows.baseline.macs
    with pytest.raises(InputError, match="takes one model, got 2"):
        roofline.layers([proto, wide_proto], "tx2")


def test_rank_sweep_and_report_take_protos(tmp_path):
    models = {"mine": load_bundled_proto("rtmpose-t"), "theirs": "rtmpose-s"}
    assert sorted(list_names(roofline.rank(models, "tx2"))) == ["mine", "theirs"]
    assert roofline.sweep({"mine": models["mine"]}, "tx2", min_fps=1, size="256x192", mode=0)[0].model == "mine"
    roofline.write_report(models, "tx2", tmp_path / "report.html")
    assert "mine" in (tmp_path / "report.html").read_text()


def test_detector_takes_proto():
    name, options = "rtmdet-nano-person", {"people": 2, "detector_input": 320}
    (expected,) = roofline.project("rtmpose-t", "tx2", detector=name, **options)
    (actual,) = roofline.project("rtmpose-t", "tx2", detector=load_bundled_proto(name), **options)
    assert actual.frame == replace(expected.frame, detector="detector")


def test_measure_models_takes_named_protos(proto, wide_proto):
    pytest.importorskip("onnxruntime")
    assert list_names(roofline.measure_models({"a": proto, "b/c": wide_proto}, runs=1, warmup=0)) == ["a", "b/c"]


def test_check_matches_protos_to_a_baseline_by_name(proto, wide_proto, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original, baseline = proto.SerializeToString(), tmp_path / "baselines" / "saved.json"
    baseline.parent.mkdir()
    roofline.check({"same": proto, "grown": proto}, "tx2", save_baseline=baseline)
    assert proto.SerializeToString() == original
    checks = roofline.check({"grown": wide_proto, "same": proto, "new": proto}, "tx2", baseline=baseline, jobs=2)
    assert [(result.model, result.passed) for result in checks] == [("grown", False), ("same", True), ("new", False)]


def test_check_holds_a_named_file_to_its_budget(path, proto, tmp_path):
    budget = tmp_path / "roofline.yaml"
    budget.write_text("devices: [tx2]\nmax_macs: 1G\nbudgets:\n- {models: [conv.onnx], max_macs: 1}\n")
    checks = roofline.check({"file": path, "proto": proto}, budget=budget)
    assert [(result.model, result.passed) for result in checks] == [("file", False), ("proto", True)]


def test_evaluate_takes_proto(tmp_path):
    pytest.importorskip("onnxruntime")
    path, options = save_dot_model(tmp_path / "dot.onnx"), {"preset": "heatmap", **write_dot_dataset(tmp_path)}
    (expected,), (actual,) = (roofline.evaluate(model, **options) for model in (path, {"dot": onnx.load(path)}))
    assert actual == replace(expected, run=replace(expected.run, inference_s=actual.run.inference_s))
    with pytest.raises(InputError, match="is in memory, so it has no card"):
        roofline.evaluate(model=onnx.load(path), save=True, **options)


def test_modules_take_an_example_input_per_name():
    nn = pytest.importorskip("torch.nn")
    modules = {"conv": nn.Conv2d(3, 4, 1), "linear": nn.Linear(8, 2), "mismatched": nn.Linear(9, 2)}
    example_inputs = {"conv": "1x3x8x8", "linear": "1x8", "mismatched": "1x8"}
    results = roofline.project(modules, "tx2", example_input=example_inputs, keep_going=True)
    assert [(result.model, result.macs) for result in results] == [("conv", 3 * 4 * 64), ("linear", 16)]
    assert ["does not run" in error for error in results.errors] == [True]
    convs = [modules["conv"], modules["conv"]]
    assert list_names(roofline.project(convs, "tx2", example_input="1x3x8x8")) == ["Conv2d", "Conv2d_2"]


def test_workload_is_picklable(path):
    workload = pickle.loads(pickle.dumps(load_workload(path)))
    assert workload.layers[0].node is workload.graph.nodes[0]
    assert workload.graph.nodes[0].data[0] is workload.graph.inputs[0]
