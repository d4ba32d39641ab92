"""All metrics for a set of predictions: overall, per joint and per size, with confidence intervals."""

from typing import NamedTuple

import numpy as np

from roofline.evaluation.annotations import Array, Dataset, Poses
from roofline.evaluation.metrics import bootstrap, coco
from roofline.evaluation.metrics.joints import compute_joint_metrics, compute_ratio
from roofline.evaluation.metrics.matching import Pairs, find_candidate_pairs, find_ignored_poses, match_predictions
from roofline.evaluation.records import Detection, Interval, JointScores, Metrics, Scores, SizeScores
from roofline.evaluation.similarity import match_greedily

type ImageSums = dict[str, tuple[Array, Array]]  # the per-image numerators and denominators of each metric

DEFAULT_MAX_PEOPLE = 20
_THRESHOLD_INDICES = {"50": 0, "75": 5}


class ScoringOptions(NamedTuple):
    iou: float
    min_score: float
    max_people: int
    uses_labelled_boxes: bool  # such a model never runs on an empty image, so it has no true negatives


def compute_scores(poses: Poses, dataset: Dataset, options: ScoringOptions) -> Scores:
    pairs = find_candidate_pairs(poses, dataset)
    matches = coco.match_by_area(poses, dataset, pairs, options.max_people)
    curves = {size: coco.compute_curve(matches[size]) if dataset.sigmas else None for size in matches}
    joint_metrics = compute_joint_metrics(poses, dataset, match_predictions(pairs, dataset))
    detection, detection_sums = _score_detection(poses, dataset, pairs, options)

    def sum_joints(values: Array) -> Array:
        return dataset.sum_per_image(dataset.image_indices, values.sum(axis=1))

    sums = {
        name: (sum_joints(values * weights), sum_joints(weights)) for name, (values, weights) in joint_metrics.items()
    }
    sums |= detection_sums
    ratios = {name: compute_ratio(*(float(terms.sum()) for terms in sums[name])) for name in sums}
    label_counts = (dataset.keypoints[dataset.is_scored, :, 2] > 0).sum(axis=0)
    return Scores(
        metrics=Metrics(**ratios, **_average_curve(curves["all"]), **_sample_curve(curves["all"])),
        intervals=_estimate_intervals(sums, matches["all"], dataset),
        detection=detection,
        per_size=tuple(
            SizeScores(
                name=size,
                people=int(matches[size].is_target.sum()),
                **_average_curve(curves[size]),
                **{name: metric.average_annotations(matches[size].is_target) for name, metric in joint_metrics.items()},
            )
            for size in matches
            if size != "all"
        ),
        per_joint=tuple(
            JointScores(
                name=joint,
                labelled=int(label_counts[index]),
                **{name: metric.average_joint(index) for name, metric in joint_metrics.items()},
            )
            for index, joint in enumerate(dataset.joints)
        ),
    )


def _score_detection(
    poses: Poses, dataset: Dataset, pairs: Pairs, options: ScoringOptions
) -> tuple[Detection, ImageSums]:
    """Count detections by the IoU of the joints' bounding boxes. A true negative is an empty image with no report."""
    is_reported = poses.scores >= options.min_score
    hits = pairs.select_rows(is_reported[pairs.pose] & dataset.is_scored[pairs.person] & (pairs.iou >= options.iou))
    order = np.lexsort((-hits.iou, hits.pose))
    is_correct = np.zeros(len(is_reported), bool)
    is_correct[list(match_greedily(hits.pose[order], hits.person[order]))] = True
    is_incorrect = is_reported & ~is_correct & ~find_ignored_poses(pairs, dataset, len(is_reported))
    true_positives = dataset.sum_per_image(poses.image_indices[is_correct])
    false_positives = dataset.sum_per_image(poses.image_indices[is_incorrect])
    target_counts = dataset.sum_per_image(dataset.image_indices[dataset.is_scored])
    is_empty = dataset.sum_per_image(dataset.image_indices) == 0
    true_negatives = is_empty & (false_positives == 0)
    has_negatives = not options.uses_labelled_boxes and bool(is_empty.any())
    detection = Detection(
        iou=options.iou,
        min_score=options.min_score,
        true_positives=int(true_positives.sum()),
        false_positives=int(false_positives.sum()),
        false_negatives=int((target_counts - true_positives).sum()),
        true_negatives=int(true_negatives.sum()) if has_negatives else None,
    )
    return detection, {
        "precision": (true_positives, true_positives + false_positives),
        "sensitivity": (true_positives, target_counts),
        "false_positive_rate": (false_positives, (false_positives + true_negatives) * has_negatives),
    }


def _average_curve(curve: coco.Curve | None) -> dict[str, float | None]:
    return {name: curve and float(getattr(curve, name).mean()) for name in coco.Curve._fields}


def _sample_curve(curve: coco.Curve | None) -> dict[str, float | None]:
    keys = [(name, suffix) for name in coco.Curve._fields for suffix in _THRESHOLD_INDICES]
    return {name + suffix: curve and float(getattr(curve, name)[_THRESHOLD_INDICES[suffix]]) for name, suffix in keys}


def _estimate_intervals(sums: ImageSums, matches: coco.Matches, dataset: Dataset) -> dict[str, Interval]:
    """Bootstrap each metric that depends on more than one image, as resampling a single image has no variance."""
    statistics = {}
    if dataset.sigmas and dataset.count_annotated_images() > 1:
        statistics["ap"] = bootstrap.build_ap_statistic(matches, dataset)
        statistics["ar"] = bootstrap.build_ar_statistic(matches, dataset)
    for name, (numerators, denominators) in sums.items():
        if np.count_nonzero(denominators) > 1:
            statistics[name] = bootstrap.build_ratio_statistic(numerators, denominators)
    return bootstrap.compute_intervals(statistics, len(dataset.images), max(len(dataset.images), len(matches.scores)))
