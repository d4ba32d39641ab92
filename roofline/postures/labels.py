"""Ground-truth postures from a CSV file or from annotations, matched to the people being classified."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Id, Poses, normalize_id
from roofline.evaluation.joints import Joints, intersect_joints
from roofline.evaluation.metrics.matching import find_candidate_pairs, match_predictions
from roofline.io.csv import read_csv
from roofline.names import normalize_name
from roofline.postures.rule import FALLING, STANDING

_UNMATCHED_LABEL = "nobody"  # for a prediction that matches no annotation
_POSTURE_ALIASES = {
    **dict.fromkeys(("standing", "stand", "upright", "walking"), STANDING),
    **dict.fromkeys(("falling", "fall", "fallen", "falldown", "lying", "lyingdown"), FALLING),
}
# `label` takes precedence over `posture` in a file that has both columns, such as the CSV output of `posture`.
_COLUMN_ALIASES = {"image_id": ("image",), "person": (), "label": ("posture",)}
_MIN_MATCH_OKS = 0.1  # low, because an inaccurate pose still has a posture


class People(NamedTuple):
    """The people to classify, in file order."""

    image_ids: Sequence[Id]
    numbers: Sequence[int]  # 1-based, within the image
    keypoints: Array
    scores: Array
    joints: Joints


class GroundTruth(NamedTuple):
    labels: list[str | None]  # one per row of `People`
    missed: list[tuple[Id, str]]  # the image id and label of each labelled person without a pose


def parse_posture(raw_label: str, class_names: Sequence[str]) -> str | None:
    """Return the posture for `raw_label`, which is a name or an index into `class_names`, or None."""
    if isinstance(index := normalize_id(raw_label), int) and index < len(class_names):
        raw_label = class_names[index]
    return _POSTURE_ALIASES.get(normalize_name(raw_label))


def get_annotated_postures(dataset: Dataset, class_names: Sequence[str]) -> list[str | None]:
    posture_by_label = {label: parse_posture(label, class_names) for label in set(dataset.labels)}
    return [posture_by_label[label] for label in dataset.labels]


def match_annotation_labels(people: People, dataset: Dataset, class_names: Sequence[str]) -> GroundTruth:
    """Label `people` from the annotations in `dataset` that they match by OKS."""
    postures = get_annotated_postures(dataset, class_names)
    if not any(postures):
        raise InputError(
            f"{dataset.path}: no annotation is labelled standing or falling. "
            "Add a `posture` field, or name the class indices with --classes standing,falling."
        )
    image_indices = dataset.find_image_indices(people.image_ids)
    if (image_indices < 0).any():
        image_id = people.image_ids[int(image_indices.argmin())]
        raise InputError(f"{dataset.path}: has no image {image_id}. Use the annotations that match the poses.")
    dataset = dataset.select_joints(intersect_joints(people.joints, dataset.joints, dataset.path))
    poses = Poses.from_unsorted(image_indices, people.keypoints, people.scores)
    pairs = find_candidate_pairs(poses.select_joints(people.joints, dataset.joints), dataset)
    pairs = pairs.select_rows(pairs.oks >= _MIN_MATCH_OKS)
    rows = np.lexsort((-people.scores, image_indices))  # the row in `people` of each pose
    labels: list[str | None] = [_UNMATCHED_LABEL] * len(rows)
    for row in rows[pairs.pose[~dataset.is_scored[pairs.person]]].tolist():
        labels[row] = None
    missed = []
    for index, (posture, pose) in enumerate(zip(postures, match_predictions(pairs, dataset).tolist(), strict=True)):
        if pose >= 0:
            labels[rows[pose]] = posture
        elif posture and dataset.is_scored[index]:
            missed.append((dataset.images[dataset.image_indices[index]].id, posture))
    return GroundTruth(labels, missed)


def read_csv_labels(people: People, path: Path, class_names: Sequence[str]) -> GroundTruth:
    """Label `people` from the CSV file `path`. A row without a `person` value labels everyone in its image."""
    label_by_key: dict[tuple[Id, Id | None], str] = {}
    for row in read_csv(path, _COLUMN_ALIASES, ("image_id", "label")).rows:
        image_id, raw_number, raw_label = map(row.get_text, _COLUMN_ALIASES)
        if not raw_label:
            continue  # unlabelled row
        if not (label := parse_posture(raw_label, class_names)):
            raise InputError(f"{row.location}: posture must be standing or falling, got '{raw_label}'.")
        number = normalize_id(raw_number) if raw_number else None
        if not image_id:
            raise InputError(f"{row.location}: has no image_id. Add it.")
        if isinstance(number, str) or number == 0:
            raise InputError(f"{row.location}: person must be an integer counted from 1 in each image, got '{number}'.")
        if label_by_key.setdefault((normalize_id(image_id), number), label) != label:
            raise InputError(f"{row.location}: contradicts an earlier line for image {image_id}. Keep one.")
    keys = [*zip(map(normalize_id, people.image_ids), people.numbers, strict=True)]
    labels = [label_by_key.get(key) or label_by_key.get((key[0], None)) for key in keys]
    if not label_by_key:
        raise InputError(f"{path}: no row has a label. Write standing or falling in that column.")
    if keys and not any(labels):
        raise InputError(f"{path}: labels none of the people. Use the poses' image ids, such as {keys[0][0]}.")
    pose_keys = {*keys, *((image_id, None) for image_id, _ in keys)}
    return GroundTruth(labels, [(key[0], label) for key, label in label_by_key.items() if key not in pose_keys])
