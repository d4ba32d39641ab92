"""End-to-end tests with small models: preprocessing, images, outputs, saving and bad input."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import ExifTags, Image

import roofline
from roofline import InputError, evaluate
from roofline.catalog.measured import get_current_scores
from roofline.catalog.resolver import resolve_model
from roofline.evaluation.images import read_image
from roofline.evaluation.precision import infer_precision
from roofline.evaluation.presets import make_preset, merge_settings, parse_overrides
from tests.evaluation.builders import (
    build_annotation,
    build_coco,
    build_skeleton,
    save_constant_model,
    save_dot_model,
    save_model,
    write_dot_dataset,
    write_json,
)


@pytest.fixture
def dot_dataset(tmp_path):
    return write_dot_dataset(tmp_path)


@pytest.fixture
def model(tmp_path):
    return save_dot_model(tmp_path / "dot.onnx")


@pytest.fixture
def run_evaluate(cli, dot_dataset):
    return lambda *arguments: cli(
        "evaluate", "--annotations", dot_dataset["annotations"], "--images", dot_dataset["images"], *arguments
    )


@pytest.mark.parametrize("inputs", ["1x3x96x64", ["1x3x96x64"], (1, 3, 96, 64)])
def test_evaluate_accepts_same_input_shapes_as_project(dot_dataset, tmp_path, inputs):
    model = save_dot_model(tmp_path / "m.onnx", ("batch", 3, "height", "width"))
    (evaluation,) = evaluate(model, preset="heatmap", inputs=inputs, save=True, **dot_dataset)
    assert "; 96x64;" in evaluation.protocol
    assert resolve_model(model).card.input == "1x3x96x64"


@pytest.mark.parametrize(
    ("shape", "dtype", "inputs"),
    [
        ((1, 3, 64, 48), TensorProto.FLOAT, []),
        ((1, 64, 48, 3), TensorProto.UINT8, []),
        ((3, 3, 64, 48), TensorProto.FLOAT16, []),
        (("batch", 3, "height", "width"), TensorProto.FLOAT, ["1x3x96x64"]),
    ],
)
def test_evaluate_reads_layout_and_dtype_from_graph(dot_dataset, tmp_path, shape, dtype, inputs):
    (evaluation,) = evaluate(
        save_dot_model(tmp_path / "m.onnx", shape, dtype), preset="heatmap", inputs=inputs, **dot_dataset
    )
    assert evaluation.metrics.oks > 0.9
    assert evaluation.metrics.pck == 1


def test_card_and_options_override_preset(run_evaluate, model):
    model.with_suffix(".yaml").write_text("preset: {name: heatmap, channels: BGR}")
    (swapped,) = run_evaluate(model, "-f", "json").results
    assert [joint["pck"] for joint in swapped["per_joint"]] == [0, 1, 0]
    assert swapped["protocol"] == "gt boxes; no flip test; 64x48; preset heatmap, channels bgr"
    assert run_evaluate(model, "--set", "channels=rgb", "-f", "json").results[0]["metrics"]["pck"] == 1


def test_parse_overrides_and_merge_settings_build_preset():
    overrides = parse_overrides(["mean=0.5", "std=[.5, .5, .25]", "outputs=1234", "fill=114", "udp=true", "limbs=a:b"])
    preset = make_preset(merge_settings("Heatmap", overrides))
    assert (preset.mean, preset.std) == ((127.5,) * 3, (127.5, 127.5, 63.75))
    assert (preset.outputs, preset.fill, preset.udp, preset.limbs) == (("1234",), 114, True, (("a", "b"),))
    assert merge_settings({"name": "yolo", "fill": 0}, "ae") == {"name": "ae"}


def test_whole_image_poses_map_to_source_pixels(tmp_path):
    expected = build_skeleton(300, 40)
    Image.new("RGB", (640, 320)).save(tmp_path / "1.png")
    rows = np.zeros((300, 57))
    rows[0] = [0, 0, 9, 9, 0.8, 0, *(expected / 2 + (0, 80, 0)).ravel()]
    labels = write_json(tmp_path / "a.json", build_coco([build_annotation(1, expected)]))
    model = save_constant_model(tmp_path / "m.onnx", (320, 320), rows=rows)
    assert evaluate(model, preset="yolo", annotations=labels, images=tmp_path)[0].metrics.oks == pytest.approx(1)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "jpg"), ("RGBA", "png"), ("LA", "png"), ("P", "png")]
)
def test_read_image_converts_modes_to_rgb(tmp_path, mode, suffix):
    Image.new("RGB", (8, 8), (102, 102, 102)).convert(mode).save(tmp_path / f"a.{suffix}")
    assert read_image(tmp_path / f"a.{suffix}").getpixel((4, 4)) == pytest.approx((102,) * 3, abs=2)


def test_read_image_handles_16_bit_and_exif_orientation(tmp_path):
    Image.fromarray(np.full((4, 8), 0x6600, np.uint16)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").getpixel((0, 0)) == (102,) * 3
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert [read_image(tmp_path / "a.jpg", size).size for size in ((4, 8), (8, 4))] == [(4, 8), (8, 4)]
    with pytest.raises(InputError, match="was labelled at 16x8"):
        read_image(tmp_path / "a.jpg", (16, 8))


def test_table_starts_with_ap_and_fits_80_columns(run_evaluate, model):
    lines = run_evaluate(model, "--preset", "heatmap").out.splitlines()
    assert lines[0].startswith("dot: AP ")
    assert max(map(len, lines)) <= 80
    assert "metrics.ap" in run_evaluate(model, "--preset", "heatmap", "-f", "csv").out


def test_evaluate_reports_progress_and_writes_outputs(dot_dataset, model, tmp_path):
    steps, output_directory = [], tmp_path / "out"
    options = {
        "write_predictions": output_directory / "p.json",
        "draw": output_directory,
        "progress": lambda *step: steps.append(step),
    }
    evaluate(model, preset="heatmap", **options, **dot_dataset)
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert [entry["image_id"] for entry in json.loads((output_directory / "p.json").read_text())] == [1, 1, 2, 2, 3, 3]
    hip_limb_pixels = np.asarray(Image.open(output_directory / "1.pose.jpg"))[140:152, 290]
    assert hip_limb_pixels.max() > 150


def test_saved_scores_are_valid_until_model_changes(run_evaluate, model):
    (evaluation,) = run_evaluate(
        model, "--preset", "heatmap", "--save", "--dataset-name", "COCO val2017", "-f", "json"
    ).results
    entries, rejections = get_current_scores(resolve_model(model))
    assert (entries[0].metric, entries[0].origin, rejections) == ("AP", "measured", ())
    assert entries[0].value == pytest.approx(evaluation["metrics"]["ap"], abs=1e-6)
    assert entries[0].dataset.startswith("COCO val2017 (3 images, labels ")
    save_dot_model(model, dtype=TensorProto.FLOAT16)
    valid_scores, rejections = get_current_scores(resolve_model(model))
    assert not valid_scores
    assert ["has changed" in rejection for rejection in rejections] == [True]
    assert run_evaluate(model, "--save", "--dataset-name", "COCO val2017").status == 0  # the card now has the preset
    valid_scores, rejections = get_current_scores(resolve_model(model))
    assert (len(valid_scores), rejections) == (len(entries), ())


def test_rank_separates_measured_from_published_scores(run_evaluate, model, cli):
    save_dot_model(model, ("batch", 3, "height", "width"))
    assert run_evaluate(
        model, "--preset", "heatmap", "--input", "1x3x96x64", "--save", "--dataset-name", "COCO val2017"
    ).out
    card = resolve_model(model).card
    assert (card.input, card.paradigm) == ("1x3x96x64", "top-down")
    ranked = cli("rank", model, "rtmpose-t", "--device", "xavier_nx", "--people", 3, "-f", "json").results
    assert {entry["accuracy"]["origin"] for entry in ranked if entry["pareto"]} == {"measured", "published"}
    assert len({entry["accuracy"]["dataset"] for entry in ranked}) == 2


def test_saved_scores_are_rejected_at_other_input_size(run_evaluate, model):
    save_dot_model(model, ("batch", 3, "height", "width"))
    assert run_evaluate(model, "--preset", "heatmap", "--input", "1x3x96x64", "--save").status == 0
    text = (card := model.with_suffix(".yaml")).read_text()
    assert "cannot be saved" in run_evaluate(model, "--input", "1x3x64x48", "--save").err
    assert card.read_text() == text
    card.write_text(text.replace("1x3x96x64", "1x3x64x48"))
    (result,) = roofline.check(model, "tx2", min_accuracy=0.1)
    assert not result.passed
    assert any("an input of 96x64" in outcome.message for outcome in result.outcomes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "suggest --preset heatmap"),
        (["--preset", "yolo"], "does not match the preset yolo"),
        (["--preset", "heatmpa"], "Did you mean heatmap?"),
        (["--preset", "heatmap", "--set", "paddin=1"], "Did you mean padding?"),
        (["--preset", "heatmap", "--set", "padding"], "not KEY=VALUE"),
        (["--preset", "heatmap", "--set", "std=0"], "std"),
        (["--preset", "heatmap", "--set", "keypoints=coco"], "has 3 joints, expected 17"),
        (["--preset", "heatmap", "--set", "outputs=x"], "has no output 'x'"),
        (["--preset", "heatmap", "--provider", "abacus"], "Unknown provider"),
        (["--preset", "heatmap", "--iou", "90"], "--iou must be > 0 and <= 1, got 90"),
        (["--preset", "yolo", "--detections", "d.json"], "is for top-down models"),
        (["--predictions", "p.json"], "either a MODEL"),
    ],
)
def test_evaluate_rejects_invalid_options(run_evaluate, model, arguments, message):
    process = run_evaluate(model, *arguments)
    assert (process.status, process.out) == (2, "")
    assert message in process.err


def test_evaluate_never_overwrites_input(run_evaluate, model, dot_dataset):
    for target in (model, dot_dataset["annotations"], dot_dataset["images"] / "1.png"):
        before = target.read_bytes()
        assert "would overwrite" in run_evaluate(model, "--preset", "heatmap", "--write-predictions", target).err
        assert target.read_bytes() == before


def test_evaluate_rejects_missing_and_corrupt_images(run_evaluate, model, dot_dataset):
    image = dot_dataset["images"] / "2.png"
    image.write_bytes(image.read_bytes()[:200])
    assert "2.png: cannot be read as an image" in run_evaluate(model, "--preset", "heatmap").err
    image.unlink()
    assert "is missing 1 of the 3 images in dots.json (2.png)" in run_evaluate(model, "--preset", "heatmap").err


def test_evaluate_rejects_graph_without_weights(run_evaluate, tmp_path):
    external = save_constant_model(tmp_path / "a.onnx", (48, 64), maps=np.ones((3, 16, 12)))
    onnx.save(onnx.load(external), external, save_as_external_data=True, location="a.data")
    (tmp_path / "a.data").unlink()
    inputs = [("image", TensorProto.FLOAT, (1, 3, 64, 48)), ("weight", TensorProto.FLOAT, (3, 3, 1, 1))]
    weight_free = save_model(tmp_path / "b.onnx", [helper.make_node("Conv", ["image", "weight"], ["y"])], inputs, ["y"])
    for graph in (external, weight_free, "rtmpose-t"):
        assert "needs trained weights" in run_evaluate(graph, "--preset", "heatmap").err


def test_evaluate_rejects_nan_outputs(run_evaluate, tmp_path):
    model = save_constant_model(tmp_path / "a.onnx", (48, 64), maps=np.full((3, 16, 12), np.nan))
    assert "contains NaN" in run_evaluate(model, "--preset", "heatmap").err


def test_save_records_setup_and_limit(dot_dataset, tmp_path):
    model = save_dot_model(tmp_path / "m.onnx", dtype=TensorProto.FLOAT16)
    boxes = [person | {"score": 1} for person in json.loads(dot_dataset["annotations"].read_text())["annotations"]]
    detections = write_json(tmp_path / "yolox.json", boxes)
    evaluate(model, preset="heatmap", detections=detections, flip=True, limit=2, save=True, **dot_dataset)
    entry = resolve_model(model).card.accuracy[0]
    assert (entry.flip_test, entry.boxes, entry.detector) == (True, "detector", "yolox")
    assert (entry.precision, entry.input_size) == ("fp16", "64x48")
    assert "first 2 of 3 images" in entry.dataset


@pytest.mark.parametrize(
    ("operator", "dtype", "expected"),
    [("Identity", np.float16, "fp16"), ("DequantizeLinear", np.int8, "int8"), ("Identity", np.uint8, "fp32")],
)
def test_infer_precision_uses_weight_types(tmp_path, operator, dtype, expected):
    constants = {"weight": np.ones(9, dtype), "scale": np.ones(1, np.float32)}
    path = save_model(tmp_path / "m.onnx", [helper.make_node(operator, ["weight"], ["y"])], [], ["y"], constants)
    assert infer_precision(onnx.load(path)) == expected


def test_outputs_never_overwrite_weights_or_each_other(run_evaluate, tmp_path):
    model = save_constant_model(tmp_path / "a.onnx", (48, 64), maps=np.ones((3, 16, 12)))
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="a.data")
    for name, arguments, message in (
        ("a.data", [], "would overwrite"),
        ("a.yaml", ["--save"], "would both write"),
        ("out/1.pose.jpg", ["--draw", tmp_path / "out"], "would both write"),
    ):
        assert (
            message
            in run_evaluate(model, "--preset", "heatmap", "--write-predictions", tmp_path / name, *arguments).err
        )


def test_suggestions_exclude_presets_that_score_zero(tmp_path):
    skeleton = build_skeleton(160, 100)
    Image.new("RGB", (320, 320)).save(tmp_path / "1.png")
    options = {
        "annotations": write_json(tmp_path / "a.json", build_coco([build_annotation(1, skeleton)])),
        "images": tmp_path,
    }
    # The shapes of these outputs also match `movenet`.
    model = save_constant_model(tmp_path / "m.onnx", (320, 320), dets=[[0, 0, 9, 9, 0.9]], keypoints=[skeleton])
    with pytest.raises(InputError, match=r"suggest --preset rtmo\.$"):
        evaluate(model, **options)
    save_constant_model(model, (320, 320), maps=np.zeros((17, 8, 8)))
    with pytest.raises(InputError, match="No preset that accepts"):
        evaluate(model, **options)


def test_oks_nms_uses_crop_area(tmp_path):
    Image.new("RGB", (320, 320)).save(tmp_path / "1.png")
    labels = write_json(tmp_path / "a.json", build_coco([build_annotation(1, build_skeleton())]))
    model = save_constant_model(tmp_path / "m.onnx", (48, 64), joints=np.full((17, 2), 0.5))
    # The OKS between these poses exceeds 0.9 with the area of the crop, but not with that of the box.
    boxes = [{"image_id": 1, "score": 0.9, "bbox": [left, 0, 20, 128]} for left in (100, 104)]
    detections = write_json(tmp_path / "d.json", boxes)
    assert (
        evaluate(model, preset="regression", annotations=labels, images=tmp_path, detections=detections)[0].predictions
        == 1
    )
