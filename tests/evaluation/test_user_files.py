"""Label and prediction files as other tools write them: joint names, image references, boxes, splits and rotation."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from roofline import InputError, evaluate, posture
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.joints import (
    COCO,
    HALPE26,
    WHOLEBODY,
    get_flip_indices,
    get_standard_sigmas,
    normalize_joint_name,
)
from tests.evaluation.builders import (
    build_annotation,
    build_coco,
    build_result,
    build_skeleton,
    save_dot_model,
    write_dot_dataset,
    write_json,
)


def score_results(directory, labels, results, **options):
    paths = write_json(directory / "labels.json", labels), write_json(directory / "results.json", results)
    return evaluate(annotations=paths[0], predictions=paths[1], **options)[0]


def write_yolo_split(image_directory, label_directory, image_count):
    for directory in (image_directory, label_directory):
        directory.mkdir(parents=True)
    values = " ".join(map(str, (build_skeleton() / (200, 200, 1)).ravel()))
    for index in range(image_count):
        Image.new("RGB", (200, 200)).save(image_directory / f"{index}.png")
        (label_directory / f"{index}.txt").write_text(f"0 0.5 0.5 0.2 0.5 {values}\n")


@pytest.mark.parametrize(
    "name", ["shoulder_left", "ShoulderLeft", "LSHOULDER", "Shoulder (L)", "left.shoulder", "LSho", "shoulderL"]
)
def test_normalize_joint_name_accepts_spellings(name):
    assert normalize_joint_name(name) == "left_shoulder"


@pytest.mark.parametrize("joints", [HALPE26, WHOLEBODY])
def test_extended_sets_have_stable_names_sigmas_and_flip_pairs(joints):
    assert tuple(map(normalize_joint_name, joints)) == joints
    assert get_standard_sigmas(joints)[:17] == get_standard_sigmas(COCO)
    indices = np.array(get_flip_indices(joints))
    assert indices[indices].tolist() == list(range(len(joints)))


@pytest.mark.parametrize("order", [list(range(17))[::-1], get_flip_indices(COCO)])
@pytest.mark.parametrize("uses_label_order", [False, True])
def test_joint_order_is_inferred(tmp_path, order, uses_label_order):
    skeleton = build_skeleton()
    labels = build_coco([build_annotation(1, skeleton[order])], joints=[COCO[index] for index in order])
    result = score_results(tmp_path, labels, [build_result(1, skeleton[order] if uses_label_order else skeleton)])
    assert result.metrics.oks == pytest.approx(1)
    assert ("read in the labels' order" if uses_label_order else "read in coco order") in result.notes[0]


def test_ambiguous_joint_order_is_an_error(tmp_path):
    skeleton = build_skeleton()
    skeleton[1] = skeleton[2]
    labels = build_coco([build_annotation(1, skeleton)], joints=["nose", "right_eye", "left_eye", *COCO[3:]])
    with pytest.raises(InputError, match="equally well"):
        score_results(tmp_path, labels, [build_result(1, skeleton)])


@pytest.mark.parametrize("joint_count", [26, 133])
def test_extended_predictions_are_scored_on_coco_joints(tmp_path, joint_count):
    results = [build_result(1, np.vstack([build_skeleton(), np.ones((joint_count - 17, 3))]))]
    assert score_results(
        tmp_path, build_coco([build_annotation(1, build_skeleton())]), results
    ).metrics.ap == pytest.approx(1)


def test_person_with_empty_box_is_scored(tmp_path):
    labels = build_coco([build_annotation(image_id, build_skeleton(), bbox=[0] * 4, area=0) for image_id in (1, 2)])
    result = score_results(tmp_path, labels, [build_result(1, build_skeleton() + 0.1)])
    assert (result.people, result.metrics.ar) == (2, 0.5)


def test_file_name_takes_precedence_over_stem_id(tmp_path):
    labels = build_coco([build_annotation(index, build_skeleton(300 * index), posture="standing") for index in (1, 2)])
    labels["images"] = [{"id": 1, "file_name": "val\\2.jpg"}, {"id": 2, "file_name": "val\\1.jpg"}]
    results = [
        build_result(3 - index, build_skeleton(300 * index)) | {"file_name": f"{3 - index}.jpg"} for index in (1, 2)
    ]
    assert score_results(tmp_path, labels, results).metrics.ap == pytest.approx(1)
    assert posture(tmp_path / "results.json", labels=tmp_path / "labels.json").classes[0].recall == 1
    labels["images"][1]["file_name"] = "7.jpg"
    with pytest.raises(InputError, match=r"file_name 1\.jpg"):
        score_results(tmp_path, labels, results)


@pytest.mark.parametrize(("layout", "split"), [("{kind}/{split}", "val2017"), ("{split}/{kind}", "valid")])
def test_yolo_root_selects_validation_split(tmp_path, layout, split):
    for name, image_count in {"train": 3, split: 2, "test": 1}.items():
        write_yolo_split(
            *(tmp_path / layout.format(kind=kind, split=name) for kind in ("images", "labels")), image_count
        )
    assert len(read_dataset(tmp_path).images) == 2


@pytest.mark.parametrize(
    ("layout", "annotations", "images"),
    [("{}/val", ".", "images"), ("{}/val", ".", "."), ("{}/val", "labels/val", "images"), ("val/{}", ".", ".")],
)
def test_yolo_images_option_accepts_parent_of_split(tmp_path, layout, annotations, images):
    root = tmp_path / "set"
    write_yolo_split(root / layout.format("images"), root / layout.format("labels"), 2)
    options = {"predictions": write_json(tmp_path / "results.json", []), "draw": tmp_path / "drawings"}
    (result,) = evaluate(annotations=root / annotations, images=root / images, **options)
    assert result.images == len(list(options["draw"].iterdir())) == 2


def test_yolo_root_without_validation_split_is_an_error(tmp_path):
    for name in ("train", "test"):
        write_yolo_split(tmp_path / "images" / name, tmp_path / "labels" / name, 1)
    with pytest.raises(InputError, match="no single val split"):
        read_dataset(tmp_path)


def test_outputs_never_overwrite_yolo_labels(tmp_path):
    write_yolo_split(tmp_path / "images", tmp_path / "labels", 2)
    results = write_json(tmp_path / "results.json", [])
    for path in ("labels/1.txt", "images/1.png"):
        with pytest.raises(InputError, match="would overwrite"):
            evaluate(annotations=tmp_path, predictions=results, limit=1, write_predictions=tmp_path / path)


@pytest.mark.parametrize("is_stored_size", [True, False])
def test_labels_that_fit_only_the_rotated_image(tmp_path, is_stored_size):
    dataset, exif = write_dot_dataset(tmp_path), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for path in dataset["images"].iterdir():
        Image.open(path).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    size = '"width": 200, "height": 400' if is_stored_size else '"width": 400, "height": 200'
    dataset["annotations"].write_text(dataset["annotations"].read_text().replace('"file_name"', f'{size}, "file_name"'))
    (result,) = evaluate(save_dot_model(tmp_path / "m.onnx"), preset="heatmap", **dataset)
    assert (result.metrics.pck, "EXIF" in result.notes[0]) == (1, is_stored_size)


def test_limit_ignores_predictions_of_other_images(tmp_path):
    labels = build_coco([build_annotation(image_id, build_skeleton()) for image_id in (1, 2, 3)])
    results = [build_result(1, build_skeleton()), build_result(3, build_skeleton(900), score=1)]
    result = score_results(tmp_path, labels, results, limit=1)
    assert (result.images, result.total_images, result.predictions, result.metrics.ap) == (1, 3, 1, pytest.approx(1))
    assert "first 1 of 3 images" in result.dataset
    assert score_results(tmp_path, labels, results, limit=9) == score_results(tmp_path, labels, results)
    with pytest.raises(InputError, match="--limit must be >= 1"):
        score_results(tmp_path, labels, results, limit=0)
