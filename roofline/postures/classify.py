"""`posture`: classification of each person as standing or falling, with per-class precision and recall."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from roofline.arguments import parse_arguments, parse_path, parse_signed_number, parse_strings
from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Id, Poses, normalize_id
from roofline.evaluation.datasets.predictions import is_results_file, read_results, resolve_image_indices
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.joint_order import select_joint_order
from roofline.evaluation.joints import COCO, Joints, list_joint_orders
from roofline.evaluation.metrics.joints import compute_ratio
from roofline.evaluation.presets import make_preset
from roofline.io.files import StrPath
from roofline.postures.labels import (
    GroundTruth,
    People,
    get_annotated_postures,
    match_annotation_labels,
    parse_posture,
    read_csv_labels,
)
from roofline.postures.rule import FALLING, STANDING, TORSO_JOINTS, UNKNOWN, Thresholds, classify_postures
from roofline.results import ResultRecord, Results

_DEFAULTS = Thresholds()
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")


class Posture(ResultRecord, frozen=True, kw_only=True):
    """The posture of one person, with the measurements that determined it."""

    image_id: int | str
    person: int  # 1-based, in file order within the image
    posture: str  # standing, falling or unknown
    label: str | None  # the ground truth, or `nobody` if no annotation matches
    standing_points: float | None
    falling_points: float | None
    angle_deg: float | None
    aspect: float | None
    height: float | None


class ClassScores(ResultRecord, frozen=True, kw_only=True):
    posture: str
    precision: float | None
    recall: float | None
    right: int  # true positives
    predicted: int  # among the people that have a label
    labelled: int
    unknown: int  # labelled with this class, but joints are missing
    missed: int  # labelled with this class, but no pose matches


class Postures(Results[Posture]):
    """One record per person, and per-class scores if labels are available."""

    classes: Sequence[ClassScores] = ()
    notes: Sequence[str] = ()


@parse_arguments(
    poses=parse_path,
    labels=parse_path,
    images=parse_path,
    min_score=parse_signed_number,
    min_joint_score=parse_signed_number,
    standing_angle=parse_signed_number,
    falling_angle=parse_signed_number,
    standing_aspect=parse_signed_number,
    falling_aspect=parse_signed_number,
    standing_height=parse_signed_number,
)
def posture(
    poses: StrPath,
    *,
    labels: StrPath | None = None,
    classes: str | Sequence[str] | None = (),
    images: StrPath | None = None,
    keypoints: str | Sequence[str] | None = None,
    min_score: float = 0.25,
    min_joint_score: float = _DEFAULTS.min_joint_score,
    standing_angle: float = _DEFAULTS.standing_angle,
    falling_angle: float = _DEFAULTS.falling_angle,
    standing_aspect: float = _DEFAULTS.standing_aspect,
    falling_aspect: float = _DEFAULTS.falling_aspect,
    standing_height: float = _DEFAULTS.standing_height,
) -> Postures:
    """Classify each person in `poses`, a COCO results file or annotations in any format that `evaluate` reads.

    `labels` is a CSV file or annotations. `classes` names the class indices, and `keypoints` names non-COCO joints.
    """
    thresholds = Thresholds(
        standing_angle, falling_angle, standing_aspect, falling_aspect, standing_height, min_joint_score
    )
    thresholds.validate_ranges()
    if not 0 <= min_score < math.inf:
        raise InputError(f"--min-score must be a finite number >= 0, got {min_score}.")
    if isinstance(classes, str):
        classes = classes.split(",") if classes else ()
    classes = parse_strings("classes", classes) or ()
    if isinstance(keypoints, str) and "," in keypoints:
        keypoints = keypoints.split(",")
    if classes and not any(parse_posture(name, ()) for name in classes):
        raise InputError(f"--classes must include standing or falling, in class index order; got {','.join(classes)}.")
    joints = make_preset({"keypoints": keypoints}, "--keypoints").joints
    image_directory = Path(images) if images else None
    dataset = ground_truth = None
    if labels and Path(labels).suffix.lower() not in _CSV_SUFFIXES:
        dataset = read_dataset(Path(labels), image_directory, joints)
    notes: list[str] = []
    if is_results_file(Path(poses)):
        people, notes = _read_predicted_people(Path(poses), joints, dataset, min_score)
    else:
        annotated = read_dataset(Path(poses), image_directory, joints)
        people, ground_truth = _get_annotated_people(annotated, classes)
        notes += annotated.notes
    if missing := [name for name in TORSO_JOINTS if name not in people.joints]:
        raise InputError(f"{poses}: has no joint named {', '.join(missing)}. Name the joints with --keypoints.")
    if dataset:
        ground_truth = match_annotation_labels(people, dataset, classes)
        notes += [note for note in dataset.notes if note not in notes]
    elif labels:
        ground_truth = read_csv_labels(people, Path(labels), classes)
    results = Postures(_classify_people(people, thresholds, ground_truth))
    if ground_truth:
        results.classes = [_score_class(name, results, ground_truth) for name in (STANDING, FALLING)]
        if unlabelled_count := ground_truth.labels.count(None):
            notes.append(f"People with no label of standing or falling, left out of the scores: {unlabelled_count:,}.")
        if missed := ground_truth.missed:
            example = f"The first is in image {missed[0][0]}."
            notes.append(f"Labelled people with no pose, counted as missed: {len(missed):,}. {example}")
    results.notes = notes
    return results


def _read_predicted_people(
    path: Path, declared: Joints | None, dataset: Dataset | None, min_score: float
) -> tuple[People, list[str]]:
    results = read_results(path)
    labelled = dataset.joints if dataset else COCO
    joint_count = results.keypoints.shape[1] or len(declared or labelled)
    orders = list_joint_orders(joint_count, declared, labelled, path, "--keypoints")
    joints, image_ids, notes = orders[0], results.image_ids, list[str]()
    if dataset:
        indices = resolve_image_indices(results, dataset)
        if (indices < 0).any():
            row = int(indices.argmin())
            image = results.file_names[row] or image_ids[row]
            raise InputError(f"{dataset.path}: has no image {image}. Use the annotations that match the poses.")
        image_ids = [dataset.images[index].id for index in indices]
        poses = Poses.from_unsorted(indices, results.keypoints, results.scores)
        joints, notes = select_joint_order(orders, poses, dataset, "--keypoints")
    rows = np.flatnonzero(results.scores >= min_score)
    keypoints = results.keypoints[rows].reshape(-1, joint_count, 3)
    people = People(*_identify_people(image_ids, rows), keypoints, results.scores[rows], joints)
    excluded_count = len(results.scores) - len(rows)
    note = f"Predictions that score under {min_score:g}, left out: {excluded_count:,}."
    return people, [*notes, note] if excluded_count else notes


def _get_annotated_people(dataset: Dataset, class_names: Sequence[str]) -> tuple[People, GroundTruth | None]:
    image_ids = [dataset.images[index].id for index in dataset.image_indices.tolist()]
    rows = np.flatnonzero(~dataset.is_crowd)
    keypoints = dataset.keypoints[rows]
    keypoints[..., 2] = np.where(keypoints[..., 2] > 0, np.inf, 0)  # a visibility flag must pass any score threshold
    people = People(*_identify_people(image_ids, rows), keypoints, np.ones(len(rows)), dataset.joints)
    postures = get_annotated_postures(dataset, class_names)
    return people, GroundTruth([postures[row] for row in rows], []) if any(postures) else None


def _identify_people(image_ids: Sequence[Id], rows: Array) -> tuple[list[Id], list[int]]:
    """Return the image id of each of `rows`, and its 1-based number among all the people in that image."""
    counters: dict[Id, Iterator[int]] = defaultdict(lambda: count(1))
    numbers = [next(counters[normalize_id(image_id)]) for image_id in image_ids]
    return [image_ids[row] for row in rows], [numbers[row] for row in rows]


def _classify_people(people: People, thresholds: Thresholds, ground_truth: GroundTruth | None) -> Iterator[Posture]:
    postures, features = classify_postures(people.keypoints, people.joints, thresholds)
    columns = {name: values.round(3).tolist() for name, values in features.items()}
    for row, predicted in enumerate(postures.tolist()):
        yield Posture(
            image_id=people.image_ids[row],
            person=people.numbers[row],
            posture=predicted,
            label=ground_truth.labels[row] if ground_truth else None,
            **{name: None if predicted == UNKNOWN else values[row] for name, values in columns.items()},
        )


def _score_class(name: str, people: Sequence[Posture], ground_truth: GroundTruth) -> ClassScores:
    """Score the class `name`. An unknown or missed person lowers recall, because that fall would raise no alarm."""
    counts = Counter(person.posture for person in people if person.label == name)
    predicted_count = sum(person.posture == name and person.label is not None for person in people)
    missed_count = sum(label == name for _, label in ground_truth.missed)
    labelled_count = counts.total() + missed_count
    return ClassScores(
        posture=name,
        precision=compute_ratio(counts[name], predicted_count),
        recall=compute_ratio(counts[name], labelled_count),
        right=counts[name],
        predicted=predicted_count,
        labelled=labelled_count,
        unknown=counts[UNKNOWN],
        missed=missed_count,
    )
