import json

import pytest

import roofline
from roofline.catalog.card import Accuracy, normalize_accuracy
from roofline.catalog.measured import compute_model_sha256
from roofline.selection.deployed import Deployment, adjust_score
from tools import fit_accuracy

TOP_DOWN = Deployment("top-down", "fp16", "light", 0.403)


def create_score(**fields):
    return normalize_accuracy(Accuracy(**{"metric": "AP", "value": 70, "dataset": "COCO"} | fields))


def get_deployed(model, **options):
    return roofline.rank(model, "xavier_nx", **options)[0].accuracy.deployed


def test_committed_adjustments_match_evidence():
    fitted = fit_accuracy.fit_adjustments(fit_accuracy.read_rows())
    assert json.loads(json.dumps(fitted)) == json.loads(fit_accuracy.OUTPUT_PATH.read_text())


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("flip test with RTMDet-nano", (True, None, None)),
        ("flip test no multi-scale", (True, None, None)),
        ("Ground-truth boxes; no flip test", (False, "labelled", None)),
        ("GT bbox, w/o flip", (False, "labelled", None)),
        ("flip_test=False", (False, None, None)),
        ("flip: no", (False, None, None)),
        ("without flipping", (False, None, None)),
        ("detector boxes AP 56.4; flip test", (True, "detector", None)),
        ("detector boxes from dets.json; no flip test; 256x192; preset simcc", (False, "detector", "dets.json")),
        ("rtmdet-nano-person boxes; no flip test", (False, None, "rtmdet-nano-person")),
        ("not stated", (None, None, None)),
    ],
)
def test_protocol_text_migrates_to_fields(protocol, expected):
    score = create_score(protocol=protocol)
    assert (score.flip_test, score.boxes, score.detector) == expected


def test_fields_override_protocol_text():
    score = create_score(protocol="gt boxes; flip test", flip_test=False, boxes="Detector")
    assert (score.flip_test, score.boxes) == (False, "detector")


def test_interval_contains_published_pipeline_score():
    deployed = adjust_score(create_score(value=68.5, protocol="detector boxes AP 56.4; flip test"), TOP_DOWN).deployed
    assert deployed.low < 0.644 < deployed.high < 0.67
    assert [adjustment.cause for adjustment in deployed.adjustments] == ["flip_test", "detector"]


def test_score_in_costed_setup_is_unadjusted():
    score = create_score(flip_test=False, detector="Light.json", precision="INT8")
    deployed = adjust_score(score, TOP_DOWN._replace(precision="int8")).deployed
    assert (deployed.low, deployed.value, deployed.high, deployed.adjustments) == (0.7, 0.7, 0.7, ())


def test_unstated_setup_has_low_end_of_least_favourable_setup():
    unstated = adjust_score(create_score(), TOP_DOWN).deployed
    worst = adjust_score(create_score(flip_test=True, boxes="gt"), TOP_DOWN).deployed
    assert unstated.low <= worst.value < unstated.value < 0.7


def test_adjustment_increases_distance():
    deployed = adjust_score(create_score(metric="EPE", value=10, flip_test=True), TOP_DOWN).deployed
    assert deployed.low < deployed.value < deployed.high and deployed.value > 10


def test_labelled_box_score_is_adjusted_before_ranking(tmp_path, add_model):
    add_model("crops", 32, {"value": 70, "boxes": "labelled", "flip_test": False}, paradigm="top-down")
    add_model("whole", 32, 69)
    for detector in (None, "none"):
        assert [row.model for row in roofline.rank(tmp_path, "tx2", detector=detector)] == ["whole", "crops"]


def test_int8_interval_is_wide_without_evidence():
    for model, is_wide in (("rtmpose-t", True), ("rtmo-t", True), ("yolo11n-pose", False), ("pose-alexnet", False)):
        deployed = get_deployed(model, precision="int8")
        assert (deployed.high - deployed.low > 0.15) is is_wide


@pytest.mark.parametrize(
    "options", [{"detector_input": 224}, {"detector_interval": 5}, {"detector": "yolox-tiny-person"}]
)
def test_detector_without_evidence_lowers_low_end(options):
    assert get_deployed("rtmpose-t", **options).low < get_deployed("rtmpose-t").low - 0.01


def test_min_accuracy_uses_low_end():
    deployed = get_deployed("rtmpose-t")
    assert roofline.check("rtmpose-t", "xavier_nx", min_accuracy=deployed.low).passed
    assert not roofline.check("rtmpose-t", "xavier_nx", min_accuracy=deployed.value).passed


def test_input_size_field_selects_score(add_model):
    model = add_model("m", 32, {"value": 70, "input_size": "128x128"}, {"value": 50, "input_size": "64 x 64"})
    assert get_deployed(model).value == 0.7
    assert get_deployed(model, inputs="1x32x64x64").value == 0.5
    assert not roofline.check(model, "tx2", inputs="1x32x96x96", min_accuracy=1e-3).passed


@pytest.mark.parametrize("is_stale", [False, True])
def test_rank_and_check_select_same_benchmark(tmp_path, add_model, is_stale):
    digest = "f" * 64 if is_stale else compute_model_sha256(add_model("mine", 32))
    model = add_model("mine", 32, 80, {"value": 40, "dataset": "Ours", "origin": "measured", "sha256": digest})
    add_model("other", 32, 60)
    for dataset, expected in ((None, None if is_stale else 0.4), ("coco", 0.8)):
        (row,) = [row for row in roofline.rank(tmp_path, "tx2", dataset=dataset) if row.model == "mine"]
        (outcome,) = roofline.check(model, "tx2", min_accuracy=60, dataset=dataset)[0].outcomes
        assert (row.accuracy and row.accuracy.deployed.low) == outcome.value == expected


def test_accuracy_table_has_setup_columns(tmp_path, add_model):
    model, table = add_model("m", 32, paradigm="top-down"), tmp_path / "scores.csv"
    table.write_text("Model;AP;Flip test;Boxes;Detector\nm;70;Yes;GT;\nm;64;NO;detector;rtmdet-nano-person\n")
    deployed = get_deployed(model, accuracy=table)
    assert (deployed.value, deployed.adjustments) == (0.64, ())
    table.write_text("model,AP,flip_test\nm,70,maybe\n")
    with pytest.raises(roofline.InputError, match="flip_test is 'maybe'"):
        get_deployed(model, accuracy=table)
