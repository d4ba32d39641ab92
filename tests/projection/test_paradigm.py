import pytest
from onnx import TensorProto

import roofline
from roofline.catalog.resolver import list_catalogue, load_model
from roofline.errors import InputError
from roofline.graph.inputs import parse_input
from roofline.graph.ir import Graph, Tensor
from roofline.projection.paradigm_inference import infer_paradigm
from roofline.workload.counts import load_workload
from tests.graphs import save_model


def classify_shapes(image, outputs, weight_count=1_000_000):
    tensors = [Tensor(text, TensorProto.FLOAT, parse_input(text)[1]) for text in (image, *outputs.split())]
    inference = infer_paradigm(Graph((), (tensors[0],), tuple(tensors[1:]), 1, 17), weight_count)
    return "ambiguous" if inference.is_ambiguous else inference.paradigm


def save_heatmap_model(directory, height, width, channels=17):
    text = f"(float[1,3,{height},{width}] x) => (float[] y) {{ y = Conv<strides=[4,4]>(x, w) }}"
    return save_model(directory, text, w=(channels, 3, 4, 4))


@pytest.mark.parametrize(
    ("image", "outputs", "expected"),
    [
        ("4x3x384x288", "4x133x96x72", "top-down"),
        ("1x256x192x3", "1x64x48x17", "top-down"),
        ("1x3x256x256", "1x21x512 1x21x512", "top-down"),
        ("1x3x384x288", "1x133x576 1x133x768 1x133x576", "top-down"),
        ("1x3x256x456", "1x19x32x57 1x38x32x57", "bottom-up"),
        ("1x3x368x272", "1x57x46x34", "bottom-up"),
        ("1x3x640x640", "1x100x5 1x100x17x3", "one-stage"),
        ("1x3x256x256", "1x16x64x64", "ambiguous"),
        ("1x3x256x256", "1x9x64x64", "ambiguous"),
        ("1x3x256x192", "1x17x64x48 1x17x64x48", "ambiguous"),
        ("1x3x512x512", "1x34x128x128", "ambiguous"),
        ("1x3x1024x768", "1x17x256x192", "ambiguous"),
        ("1x192x192x3", "1x1x17x3", "ambiguous"),
        ("1x256x256x3", "1x195 1x1 1x256x256x1 1x64x64x39 1x117", "ambiguous"),
        ("1x3x224x224", "1x1000", None),
        ("1x3x224x224", "1x21x224x224", None),
        ("1x3x1024x1024", "1x19x256x256", None),
        ("1x3x512x512", "1x21x64x64 1x21x64x64", None),
        ("1x3x640x640", "1x56x8400", None),  # 52 classes
        ("1x3x640x640", "1x51x80x80 1x51x40x40 1x51x20x20", None),  # 12 classes and 3 anchors
        ("1x3x416x416", "1x17x26x26 1x4x26x26 1x1x26x26 1x17x13x13 1x4x13x13 1x1x13x13", None),
    ],
)
def test_infer_paradigm_from_shapes(image, outputs, expected):
    assert classify_shapes(image, outputs) == expected


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [("1x17x64x64", "ambiguous"), ("1x16x64x64", "ambiguous"), ("1x16x128x128", None), ("1x8x64x64", None)],
)
def test_tiny_graph_is_ambiguous_only_with_typical_heatmaps(outputs, expected):
    assert classify_shapes("1x3x256x256", outputs, weight_count=3000) == expected


@pytest.mark.parametrize("card_path", list_catalogue().values(), ids=list_catalogue())
def test_inferred_paradigm_matches_catalogue_card(card_path):
    model = load_model(card_path)
    workload = load_workload(model.path, model.card.inputs)
    inference = infer_paradigm(workload.graph, workload.weights)
    assert (inference.paradigm or "detector", inference.is_ambiguous) == (model.card.paradigm, False)


def test_inferred_top_down_model_is_judged_with_detector(tmp_path):
    (result,) = roofline.project(save_heatmap_model(tmp_path, 256, 192), "tx2", people=3)
    assert (result.paradigm, result.frame.calls, result.frame.detector) == ("top-down", 3, "rtmdet-nano-person")
    assert any("Inferred to be top-down" in text for text in result.assumptions)


def test_ambiguous_model_needs_paradigm_only_for_speed_limit(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    model = save_heatmap_model(tmp_path, 256, 256)
    assert roofline.check(model, "tx2", max_macs="1G").passed
    assert roofline.check(model, "tx2", min_fps=1, paradigm="top-down").passed
    for limit in ({"min_fps": 1}, {"max_latency_ms": 1000}):
        with pytest.raises(InputError, match="Pass --paradigm"):
            roofline.check(model, "tx2", **limit)


def test_segmenter_needs_no_paradigm(tmp_path):
    assert roofline.project(save_heatmap_model(tmp_path, 512, 512, 19), "tx2", people=3)[0].paradigm is None


def test_sweep_keeps_paradigm_of_native_size(tmp_path):
    settings = roofline.sweep(save_heatmap_model(tmp_path, 256, 192), "tx2", min_fps=1, people=2, size=[256, "768x576"])
    assert {setting.paradigm for setting in settings} == {"top-down"}
