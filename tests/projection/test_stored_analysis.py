import shutil

import pytest

import roofline
from roofline.catalog.resolver import find_bundled_card, load_model
from roofline.io import precomputed
from roofline.projection.stored_analysis import compute_analysis_key, load_stored_analysis
from tools.precompute import write_analysis

TARGETS = [
    ("tx2", {}),
    ("orin_nano", {"precision": "int8"}),
    ("rtx_2060", {"runtime": "pytorch"}),
    ("rpi5", {}),
    ("rpi5", {"runtime": "ncnn"}),
    ("hailo_8l", {}),
    ("rk3588", {}),
]


def collect_results(name):
    return [
        (rows.projection, list(rows), rows.findings)
        for device, options in TARGETS
        for rows in [roofline.layers(name, device, **options)]
    ]


@pytest.mark.parametrize("name", ["yolo26n-pose", "rtmpose-t"])
def test_stored_analysis_gives_same_results(tmp_path, monkeypatch, name):
    monkeypatch.setattr(precomputed, "PRECOMPUTED_DIRECTORY", tmp_path)
    model = load_model(find_bundled_card(name))
    assert load_stored_analysis(model.path, model.card.inputs) is None
    expected = collect_results(name)
    write_analysis(model.card_path, tmp_path)
    assert load_stored_analysis(model.path, model.card.inputs).workload.macs == expected[0][0].macs
    assert collect_results(name) == expected


def test_key_depends_on_content_and_inputs_but_not_on_name(tmp_path):
    path = load_model(find_bundled_card("rtmpose-t")).path
    copy_path = shutil.copy(path, tmp_path / "other.onnx")
    key = compute_analysis_key(path, ())
    assert compute_analysis_key(copy_path, ()) == key != compute_analysis_key(path, ("2x3x256x192",))
    copy_path.write_bytes(path.read_bytes().replace(b"Relu", b"Tanh").replace(b"Sigmoid", b"Softmax"))
    assert compute_analysis_key(copy_path, ()) != key
