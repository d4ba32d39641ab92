"""Comparisons with reference scores, on real images and trained models."""

import json

import pytest

from roofline import evaluate

MODELS = {"ultralight_simplepose": "heatmap", "movenet_lightning": "movenet", "yolo11n_pose_int8_fixed": "yolo"}


@pytest.fixture
def data_directory(shared):
    return shared / "accuracy"


@pytest.fixture
def sample_options(data_directory):
    return {
        "annotations": data_directory / "coco_sample/person_keypoints.json",
        "images": data_directory / "coco_sample/images",
        "threads": 1,
    }


@pytest.mark.parametrize("name", MODELS)
def test_saved_predictions_match_ten_reference_scores(data_directory, sample_options, name):
    (evaluation,) = evaluate(predictions=data_directory / f"reference/{name}.predictions.json", **sample_options)
    expected = json.loads((data_directory / "reference/scores.json").read_text())[name]
    for key in ("AP", "AP50", "AP75", "AR", "AR50", "AR75"):
        assert getattr(evaluation.metrics, key.lower()) == pytest.approx(expected[key], abs=1e-9)
    _, medium, large = evaluation.per_size
    by_size = [expected[key] for key in ("APm", "APl", "ARm", "ARl")]
    assert [medium.ap, large.ap, medium.ar, large.ar] == pytest.approx(by_size, abs=1e-9)


@pytest.mark.parametrize(
    ("labels", "predictions", "ap"),
    [
        ("coco_139099/gt_dataset", "coco_139099/dt_dataset", 0.5048844884488449),
        ("coco_4images/example_coco_val", "coco_4images/example_coco_preds", 0.8608896054440609),
        ("crowdpose/example_crowdpose_val", "crowdpose/example_crowdpose_preds", 0.7877215935879303),
    ],
)
def test_published_predictions_match_published_ap(data_directory, labels, predictions, ap):
    (evaluation,) = evaluate(
        annotations=data_directory / f"pairs/{labels}.json", predictions=data_directory / f"pairs/{predictions}.json"
    )
    assert evaluation.metrics.ap == pytest.approx(ap, abs=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_trained_models_reach_reference_ap(data_directory, sample_options, name, tmp_path):
    predictions_path = tmp_path / "predictions.json"
    (evaluation,) = evaluate(
        data_directory / f"models/{name}.onnx",
        preset=MODELS[name],
        write_predictions=predictions_path,
        **sample_options,
    )
    expected = json.loads((data_directory / "reference/scores.json").read_text())[name]
    assert evaluation.metrics.ap == pytest.approx(expected["AP"], abs=0.015)
    assert evaluation.run.sha256 == expected["model_sha256"]
    (rescored,) = evaluate(predictions=predictions_path, **sample_options)
    assert (rescored.metrics.ap, rescored.metrics.oks) == (evaluation.metrics.ap, evaluation.metrics.oks)


def test_evaluate_reports_model_without_detections(cli, data_directory):
    labels = ("--annotations", data_directory / "ochuman/test_ochuman.json", "--images", data_directory / "ochuman")
    process = cli(
        "evaluate", data_directory / "models/yolo11n_pose_int8.onnx", "--preset", "yolo", "--threads", 1, *labels
    )
    assert process.status == 0
    assert process.out.startswith("yolo11n_pose_int8 found nobody")
    assert "quantised" in process.out


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("preset", [None, "simcc", "regression", "paf", "ae"])
def test_missing_or_wrong_preset_suggests_matching_preset(cli, data_directory, sample_options, name, preset):
    options = ["--annotations", sample_options["annotations"], "--images", sample_options["images"]]
    process = cli(
        "evaluate", data_directory / f"models/{name}.onnx", *options, *(["--preset", preset] if preset else [])
    )
    assert process.status == 2
    assert process.err.rstrip().endswith(f"suggest --preset {MODELS[name]}.")


def test_detector_boxes_with_flip_approximate_labelled_boxes(data_directory, sample_options):
    options = {**sample_options, "preset": "heatmap"}
    options["annotations"] = data_directory / "pairs/coco_4images/example_coco_val.json"
    model = data_directory / "models/ultralight_simplepose.onnx"
    (labelled,) = evaluate(model, **options)
    (detected,) = evaluate(
        model, detections=data_directory / "person_boxes/test_coco_det_AP_H_56.json", flip=True, **options
    )
    assert detected.protocol.startswith("detector boxes from test_coco_det_AP_H_56.json; flip test")
    assert labelled.predictions == 12 < detected.predictions < 118  # NMS removed some
    assert detected.metrics.ap == pytest.approx(labelled.metrics.ap, abs=0.1)


def test_coco_model_is_scored_on_common_crowdpose_joints(data_directory, tmp_path):
    labels = {"annotations": data_directory / "crowdpose/test_crowdpose.json", "images": data_directory / "crowdpose"}
    predictions_path = tmp_path / "predictions.json"
    (evaluation,) = evaluate(
        data_directory / "models/ultralight_simplepose.onnx",
        preset="heatmap",
        write_predictions=predictions_path,
        **labels,
    )
    assert evaluation.protocol.endswith("12 of 14 joints")
    assert evaluation.metrics.pck > 0.7
    assert evaluate(predictions=predictions_path, **labels)[0].metrics.oks == evaluation.metrics.oks


def test_yolo_labels_resolve_image_directory(data_directory):
    (evaluation,) = evaluate(
        data_directory / "models/ultralight_simplepose.onnx",
        preset="heatmap",
        annotations=data_directory / "yolo_coco8_pose",
    )
    assert evaluation.images == 4  # the val split
    assert evaluation.metrics.pck > 0.8
