"""Every format's reader must return the same annotation."""

import json

import numpy as np
import pytest
from PIL import Image

from roofline import InputError
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.joints import COCO, CROWDPOSE, parse_joint_names
from tests.evaluation.builders import build_annotation, build_coco, build_skeleton, write_json

PERSON = build_skeleton()
SIZE = (400, 200)


def test_fingerprint_ignores_bom_and_line_endings(tmp_path):
    labels = build_coco([build_annotation(1, PERSON)])
    (tmp_path / "b.json").write_text(json.dumps(labels, indent=2), encoding="utf-8-sig", newline="\r\n")
    expected = read_dataset(write_json(tmp_path / "a.json", labels)).compute_fingerprint()
    assert read_dataset(tmp_path / "b.json").compute_fingerprint() == expected
    assert (
        read_dataset(
            write_json(tmp_path / "c.json", build_coco([build_annotation(1, build_skeleton(101))]))
        ).compute_fingerprint()
        != expected
    )


def test_read_dataset_applies_declared_names_to_unnamed_joints(tmp_path):
    path = write_json(tmp_path / "a.json", build_coco([build_annotation(1, PERSON[:14])], joints=()))
    assert read_dataset(path).sigmas is None
    assert len(read_dataset(path, joints=CROWDPOSE).sigmas) == 14


def test_read_dataset_parses_native_ochuman(tmp_path):
    names = ["head", "neck", *reversed(COCO)]
    keypoints = np.vstack([[(100, 40, 1), (100, 64, 3)], PERSON[::-1]])
    people = [
        {"bbox": [80, 40, 120, 160], "keypoints": keypoints.ravel().tolist()},
        {"bbox": [0, 0, 9, 9], "keypoints": None},
    ]
    content = {"keypoint_names": names, "images": [{"image_id": "000817", "file_name": "a.jpg", "annotations": people}]}
    dataset = read_dataset(write_json(tmp_path / "ochuman.json", content))
    assert dataset.keypoints[0] == pytest.approx(PERSON)
    assert (dataset.boxes[0].tolist(), dataset.areas[0], dataset.head_sizes[0]) == ([80, 40, 40, 120], 4800, 24)
    assert dataset.is_scored.tolist() == [True, False]


@pytest.mark.parametrize("key", ["completions", "annotations"])
def test_read_dataset_parses_uav_human(tmp_path, key):
    entries = [
        {
            "type": "keypointlabels",
            "from_name": person,
            "original_width": SIZE[0],
            "original_height": SIZE[1],
            "value": {"x": x / 4, "y": y / 2, "keypointlabels": [name.replace("_e", "E").replace("_h", "H")]},
        }
        for person, first in (("kp-1", 0), ("kp-2", 5))
        for name, (x, y, _) in list(zip(COCO, PERSON, strict=True))[first:][::-1]
    ]
    write_json(tmp_path / "annotations/f1.json", {key: [{"result": [*entries, {"type": "choices"}]}]})
    (tmp_path / "frames").mkdir()
    dataset = read_dataset(tmp_path)
    assert dataset.keypoints[0] == pytest.approx(PERSON)
    assert (dataset.keypoints[1, :, 2] > 0).sum() == 12
    assert dataset.boxes[0] == pytest.approx([82 - 5.4, 35, 46.8, 130])
    assert (dataset.image_directory, dataset.images[0].file_name) == (tmp_path / "frames", "f1.jpg")


def write_yolo_dataset(directory, text):
    for name in ("images", "labels"):
        (directory / name).mkdir()
    for name in ("7.JPG", "8.png"):
        Image.new("RGB", SIZE).save(directory / "images" / name)
    (directory / "labels/7.txt").write_text(text)
    return directory


@pytest.mark.parametrize("columns", [2, 3])
def test_read_dataset_parses_yolo(tmp_path, columns):
    line = " ".join(map(str, [0, 0.25, 0.5, 0.1, 0.5, *(PERSON / (*SIZE, 1))[:, :columns].ravel()]))
    dataset = read_dataset(write_yolo_dataset(tmp_path, f"\ufeff{line}\r\n\r\n"))
    assert dataset.keypoints[0, :, :2] == pytest.approx(PERSON[:, :2])
    assert dataset.boxes[0] == pytest.approx([80, 50, 40, 100])
    assert [photo.id for photo in dataset.images] == [7, 8]  # the image without labels is a negative sample


@pytest.mark.parametrize(
    ("line", "message"),
    [("0 0.5 0.5 0.1 0.1", "then joints"), ("0 100 50 9 9 100 50 2", "not pixels"), ("0 0,5 0,5 1 1 1 1", "line 1")],
)
def test_read_dataset_rejects_invalid_yolo_lines(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_yolo_dataset(tmp_path, line))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "contains a list"),
        ({"info": {}}, "has no `images`"),
        (build_coco([build_annotation(1, PERSON)], [2]), "image 1, which is not in `images`"),
        (build_coco([build_annotation(1, PERSON)], [1, 1]), "two images have the id 1"),
        (build_coco([build_annotation(1, PERSON[:4])]), "has 12 numbers"),
        (build_coco([build_annotation(1, PERSON, bbox=[0, 0, -1, 5])]), "negative size"),
        (build_coco([{"image_id": 1}], joints=()), "person_keypoints"),
    ],
)
def test_read_dataset_rejects_invalid_coco_files(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_json(tmp_path / "a.json", content))


@pytest.mark.parametrize("template", ["{index}_{name}", "{index}. {name}", "kp_{name}", "kpt{index}-{name}"])
def test_parse_joint_names_removes_prefix_of_known_joints(template):
    assert parse_joint_names([template.format(index=index, name=name) for index, name in enumerate(COCO)], "") == COCO


@pytest.mark.parametrize("names", [("1_nose", "2_nose"), ("body_nose", "body_tail")])
def test_parse_joint_names_keeps_prefix_of_other_joints(names):
    assert parse_joint_names(names, "") == names


def test_read_dataset_notes_people_ignored_by_num_keypoints(tmp_path):
    annotations = [{"image_id": 1, "keypoints": [5, 5, 2] * 17, "num_keypoints": count} for count in (17, 0)]
    (path := tmp_path / "labels.json").write_text(json.dumps({"images": [{"id": 1}], "annotations": annotations}))
    dataset = read_dataset(path)
    assert dataset.is_scored.tolist() == [True, False]
    assert dataset.notes == ("People with labelled joints who are not scored, because num_keypoints is 0: 1.",)
