"""Compare the bundled models with reference exports, published counts and onnxruntime."""

import csv
import math
import shutil
from collections import Counter
from functools import cache

import numpy as np
import onnx
import pytest

import roofline
from roofline.catalog.resolver import list_catalogue, resolve_model
from roofline.evaluation.presets import make_preset, merge_settings
from roofline.io.ort import onnxruntime
from roofline.workload.counts import load_workload

NAMES = list(list_catalogue())
get_model = cache(resolve_model)
MAX_WEIGHTS_TO_RUN = 100e6  # the few larger models repeat the layers of smaller ones


@cache
def get_workload(name):
    model = get_model(name)
    return load_workload(model.path, model.card.inputs)


@pytest.fixture(scope="module")
def reference_exports(shared):
    """Return (name, path) pairs. YOLO26 also has an NMS-free export."""
    pairs = [(name, shared / "graphs" / f"{name}{suffix}.onnx") for name in NAMES for suffix in ("", "_e2e")]
    existing = [(name, path) for name, path in pairs if path.is_file()]
    assert len(existing) >= 40
    return existing


def test_catalogue_macs_equal_reference_exports(shared, reference_exports):
    with (shared / "graphs" / "expected.csv").open() as file:
        expected = {row["file"]: row for row in csv.DictReader(file)}
    for name, path in reference_exports:
        assert get_model(name).card.input == expected[path.name]["input_shape"], name
        assert get_workload(name).macs == int(expected[path.name]["conv_matmul_macs"]), name


def test_catalogue_latency_is_within_5_percent_of_reference_exports(reference_exports):
    def project_latencies_ms(model, devices):
        return [result.expected.latency_ms for result in roofline.project(model, devices)]

    for name, path in reference_exports:
        # A reference export has no TopK, whose launches exceed 5% of a call on a desktop card.
        has_top_k = any(node.op == "TopK" for node in get_workload(name).graph.nodes)
        devices = ["xavier_nx", "tx2"] if has_top_k else ["xavier_nx", "tx2", "rtx_2060"]
        expected_ms = project_latencies_ms(path, devices)
        assert project_latencies_ms(name, devices) == pytest.approx(expected_ms, rel=0.05), path.stem


@pytest.mark.parametrize("name", NAMES)
def test_catalogue_counts_match_published_counts_unless_card_has_note(name):
    workload, published = get_workload(name), get_model(name).card.published
    assert not workload.uncounted
    assert not workload.graph.assumptions
    if published and not published.note:
        assert workload.macs == pytest.approx(published.gmacs * 1e9, rel=0.03)
        assert not published.params_m or workload.weights == pytest.approx(published.params_m * 1e6, rel=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_catalogue_card_has_required_fields(name):
    card = get_model(name).card
    assert card.name == name
    assert all((card.paradigm, card.description, card.source, card.licence))
    assert all(entry.source and "multi-scale" not in entry.protocol for entry in card.accuracy)
    assert all((entry.metric, entry.dataset) != ("AP", "COCO val2017") for entry in card.accuracy[1:])
    if card.preset:
        preset = make_preset(merge_settings(card.preset))
        assert preset.is_top_down == (card.paradigm == "top-down")
        assert set(preset.outputs) <= {tensor.name for tensor in get_workload(name).graph.outputs}


@pytest.mark.parametrize("name", NAMES)
def test_inferred_shapes_match_onnxruntime_at_other_batch_and_size(name, tmp_path):
    path = shutil.copy(get_model(name).path, tmp_path)
    graph = onnx.load(path, load_external_data=False).graph
    external_tensors = [tensor for tensor in graph.initializer if tensor.external_data]
    weights = sum(math.prod(tensor.dims) for tensor in external_tensors)
    assert weights > 0.999 * get_workload(name).weights
    height, width = (size.dim_value for size in graph.input[0].type.tensor_type.shape.dim[2:])
    assert bool(height) == name.startswith(("rtmpose", "vitpose"))
    shape = (2, 3, height or 64, width or (256 if name.startswith("yolo26") else 128))  # YOLO26 needs >= 300 cells
    inferred = load_workload(get_model(name).path, ["x".join(map(str, shape))])
    assert [tensor.dims[0] for tensor in inferred.graph.outputs] == [2] * len(graph.output)
    if weights > MAX_WEIGHTS_TO_RUN:
        return
    with (tmp_path / f"{name}.weights").open("wb") as weights_file:
        weights_file.truncate(4 * weights)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    outputs = onnxruntime.InferenceSession(path, options).run(None, {"input": np.zeros(shape, np.float32)})
    assert [output.shape for output in outputs] == [tensor.shape for tensor in inferred.graph.outputs]


def test_project_reports_only_documented_models_as_unsupported_on_tx2():
    unsupported = {result.model for result in roofline.project(NAMES, "tx2") if result.unsupported}
    assert unsupported == {"ead-yolo", *(name for name in NAMES if name.startswith("yolo26"))}


def test_catalogue_has_36_survey_models_and_four_finalists():
    surveys = {name: survey for name in NAMES if (survey := get_model(name).card.survey)}
    assert Counter(survey.status for survey in surveys.values()) == {"named": 16, "implied": 8, "stand-in": 12}
    finalists = {name for name, survey in surveys.items() if survey.finalist}
    assert finalists == {"mobilenetv3-paf", "ae-mobilenetv2", "litehrnet-18", "vipnas-mbv3"}


def test_card_with_guessed_architecture_has_no_accuracy():
    guessed = [card for name in NAMES if "guess" in (card := get_model(name).card).reconstruction]
    assert "mobilenetv3-paf" in {card.name for card in guessed}
    assert not any(card.accuracy for card in guessed)


@pytest.mark.parametrize(
    ("name", "params_m", "gflops"),
    [("ead-yolo-sppelan", 3.78, 9.8), ("ead-yolo-sppelan-alss", 3.73, 9.4), ("ead-yolo", 3.59, 9.3)],
)
def test_ead_yolo_counts_and_card_match_regression_snapshot(name, params_m, gflops):
    """The recipe was fitted to these published counts, so they detect changes but do not validate the graph."""
    assert get_workload(name).weights == pytest.approx(params_m * 1e6, rel=0.03)
    assert 2 * get_workload(name).macs == pytest.approx(gflops * 1e9, rel=0.03)
    (entry,) = get_model(name).card.accuracy
    assert (entry.metric, entry.dataset) == ("mAP@50", get_model("yolov8n-pose").card.accuracy[1].dataset)
