import inspect
import json

import numpy as np
import pytest

from roofline import InputError, posture
from roofline.cli.commands.posture import posture as command
from roofline.evaluation.datasets.reader import read_dataset
from roofline.postures.rule import Thresholds, classify_postures
from tests.evaluation.builders import build_annotation, build_coco, build_result, build_skeleton, write_json

LYING = build_skeleton(300, 300, rotation_deg=90)


@pytest.fixture
def classify_results(tmp_path):
    def run_posture(*people, **options):
        return posture(write_json(tmp_path / "p.json", [build_result(*entry) for entry in people]), **options)

    return run_posture


@pytest.mark.parametrize("scale", [0.05, 1, 40])
def test_posture_is_invariant_to_direction_and_scale(classify_results, scale):
    angles_by_posture = {"standing": (0, 20, -20), "falling": (90, -90, 70, -70, 115, -115, 180)}
    for name, angles in angles_by_posture.items():
        postures = classify_results(*((1, build_skeleton(5000, 5000, scale, angle)) for angle in angles))
        assert [person.posture for person in postures] == [name] * len(angles)


def test_classify_postures_separates_upright_and_rotated_coco_people(shared):
    dataset = read_dataset(shared / "accuracy/coco_sample/person_keypoints.json")
    people = dataset.keypoints[(dataset.keypoints[:, [5, 6, 11, 12], 2] > 0).all(axis=1)]
    assert len(people) == 90
    for scale in (0.1, 1, 10):
        assert set(classify_postures(people * (scale, scale, 1), dataset.joints, Thresholds())[0]) == {"standing"}
        for direction in (1, -1):
            rotated = people[..., [1, 0, 2]] * (direction * scale, -direction * scale, 1)
            assert (classify_postures(rotated, dataset.joints, Thresholds())[0] == "falling").mean() > 0.9


def test_posture_reports_points_and_applies_thresholds(classify_results):
    (upright,) = classify_results((1, build_skeleton()))
    assert (upright.standing_points, upright.falling_points) == (1.8, 0)
    assert (upright.angle_deg, upright.aspect, upright.height) == (90, 0.36, 0.34)
    leaning = (1, build_skeleton(rotation_deg=35))
    assert classify_results(leaning)[0].posture == "standing"
    assert classify_results(leaning, falling_angle=60, standing_height=0.4)[0].posture == "falling"
    with pytest.raises(InputError, match="not in pixels"):
        classify_results(leaning, standing_height=25)


@pytest.mark.parametrize("hip", [(0, 0, 0), (0, 0, 1), (108, 100, 0.05)])
def test_posture_is_unknown_without_torso_joint(classify_results, hip):
    person = build_skeleton()
    person[11] = hip
    (postures,) = classify_results((1, person))
    assert (postures.posture, postures.angle_deg, postures.standing_points) == ("unknown", None, None)


@pytest.mark.parametrize(
    "table",
    [
        "image_id,person,posture\n1,1,standing\n1,2,falling\n2,,falling\n3,,falling\n4,,falling\n",
        "\ufeffFalls\r\n\r\nLabel; Image ID ;Person\r\n"
        "Standing;001;1\r\n;;\r\nFALL;1;2\r\nlying;2\r\nfallen;3\r\nfalling;4",
    ],
)
def test_posture_scores_classes_from_csv_labels(classify_results, tmp_path, table):
    (tmp_path / "t.csv").write_text(table)
    postures = classify_results(
        (1, build_skeleton()),
        (1, LYING),
        (2, build_skeleton()),
        (3, np.zeros((17, 3))),
        (5, LYING),
        labels=tmp_path / "t.csv",
    )
    standing, falling = postures.classes
    assert (standing.precision, standing.recall) == (0.5, 1)
    assert (falling.precision, falling.recall, falling.unknown, falling.missed) == (1, 0.25, 1, 1)
    assert postures.notes[0].endswith("left out of the scores: 1.")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image_id,posture\n1,sitting", "line 2: posture must be standing or falling, got 'sitting'"),
        ("image_id,posture\n1,standing\n1,falling", "contradicts"),
        ("image_id,person,posture\n1,0,standing", "from 1"),
        ("image_id,posture\n1.jpg,standing", "labels none of the people"),
        ("image_id,posture\n1,", "no row has a label"),
        ("1,standing", "no header row names"),
    ],
)
def test_posture_rejects_invalid_csv_labels(classify_results, tmp_path, table, message):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        classify_results((1, build_skeleton()), labels=tmp_path / "t.csv")


def test_posture_matches_annotation_labels_by_oks(classify_results, tmp_path, cli):
    people = [(1, build_skeleton(), "standing"), (1, LYING, "falling"), (2, LYING, "falling")]
    labels = write_json(
        tmp_path / "a.json", build_coco([build_annotation(image, pose, posture=name) for image, pose, name in people])
    )
    postures = classify_results(
        (1, LYING, 0.5), (1, LYING + 900, 0.6), (1, build_skeleton(), 0.9), (2, LYING, 0.01), labels=labels
    )
    assert [person.label for person in postures] == ["falling", "nobody", "standing"]
    assert [(entry.precision, entry.recall) for entry in postures.classes] == [(1, 1), (0.5, 0.5)]
    assert [entry["recall"] for entry in json.loads(cli("posture", labels, "-f", "json").out)["classes"]] == [1, 1]
    assert cli("posture", labels).out.startswith("2 falling, 1 standing, 0 unknown")


def test_posture_reads_its_csv_output_as_labels(classify_results, tmp_path, cli):
    classify_results((1, build_skeleton()), (1, LYING))
    csv_output = cli("posture", tmp_path / "p.json", "-f", "csv").out
    (tmp_path / "t.csv").write_text(csv_output.replace("ing,,", "ing,falling,"))
    _, falling = posture(tmp_path / "p.json", labels=tmp_path / "t.csv").classes
    assert (falling.precision, falling.recall) == (1, 0.5)


def test_posture_accepts_empty_results(cli, tmp_path):
    assert cli("posture", write_json(tmp_path / "p.json", [])).out.startswith("0 falling, 0 standing")


def test_command_defaults_equal_rule_thresholds():
    defaults = {name: entry.default for name, entry in inspect.signature(command).parameters.items()}
    assert Thresholds()._asdict().items() <= defaults.items()
