import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from roofline import InputError, evaluate
from roofline.evaluation.datasets.predictions import read_poses
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.metrics import bootstrap
from roofline.evaluation.metrics.coco import match_by_area
from roofline.evaluation.metrics.matching import find_candidate_pairs
from tests.evaluation.builders import build_annotation, build_coco, build_result, build_skeleton, write_json


@pytest.fixture
def evaluate_results(tmp_path):
    def evaluate_json(labels, results, **options):
        files = {
            "annotations": write_json(tmp_path / "a.json", labels),
            "predictions": write_json(tmp_path / "p.json", results),
        }
        return evaluate(**files, **options)[0]

    return evaluate_json


def generate_crowded_images(seed, images=40):
    """Generate overlapping people of all sizes, crowds, unlabelled joints, tied scores and over 20 predictions."""
    generator = np.random.default_rng(seed)
    people, results = [], []
    for image in range(1, images + 1):
        centres = generator.uniform(0, 300, (3, 2))
        for _ in range(generator.integers(9)):
            scale = generator.choice([0.4, 0.6, 1.5, 1.7])
            ground_truth = build_skeleton(*centres[generator.integers(3)] + generator.normal(0, 4, 2), scale)
            for _ in range(generator.integers(6)):
                noise = generator.normal(0, scale * generator.uniform(0.5, 6), ground_truth.shape)
                results.append(build_result(image, ground_truth + noise, round(generator.random(), 1)))
            ground_truth[generator.random(17) < generator.choice([0, 0.5, 1], p=[0.5, 0.35, 0.15]), 2] = 0
            people.append(build_annotation(image, ground_truth, iscrowd=int(generator.random() < 0.1)))
    return build_coco(people, list(range(1, images + 1))), results


@pytest.mark.parametrize("seed", range(4))
def test_evaluate_matches_pycocotools_and_prints_nothing(evaluate_results, tmp_path, capsys, seed):
    evaluation = evaluate_results(*generate_crowded_images(seed))
    assert capsys.readouterr().out == ""
    ground_truth = COCO(tmp_path / "a.json")
    reference = COCOeval(ground_truth, ground_truth.loadRes(str(tmp_path / "p.json")), "keypoints")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    all_sizes, (_, medium, large) = evaluation.metrics, evaluation.per_size
    actual = [all_sizes.ap, all_sizes.ap50, all_sizes.ap75, medium.ap, large.ap]
    actual += [all_sizes.ar, all_sizes.ar50, all_sizes.ar75, medium.ar, large.ar]
    assert actual == pytest.approx(reference.stats.tolist(), abs=1e-12)


def test_bootstrap_weights_equal_repeated_images(evaluate_results, tmp_path):
    labels, results = generate_crowded_images(7, images=12)
    results = [
        entry | {"score": score} for entry, score in zip(results, np.random.default_rng(0).random(999), strict=False)
    ]
    evaluate_results(labels, results)
    dataset = read_dataset(tmp_path / "a.json")
    poses = read_poses(tmp_path / "p.json", dataset)
    matches = match_by_area(poses, dataset, find_candidate_pairs(poses, dataset), 20)["all"]
    weights = np.array([[0, 2, 1, 3, 0, 1, 1, 0, 2, 1, 0, 1]])

    def repeat_rows(rows):
        return [
            row | {"image_id": row["image_id"] + 100 * copy}
            for row in rows
            for copy in range(weights[0, row["image_id"] - 1])
        ]

    resampled = evaluate_results(
        build_coco(repeat_rows(labels["annotations"]), list(range(400))), repeat_rows(results)
    ).metrics
    assert bootstrap.build_ap_statistic(matches, dataset)(weights * 1.0) == pytest.approx(resampled.ap, abs=1e-3)
    assert bootstrap.build_ar_statistic(matches, dataset)(weights * 1.0) == pytest.approx(resampled.ar)


def test_intervals_contain_score_and_narrow_with_more_images(evaluate_results):
    small_set, large_set = (
        evaluate_results(*generate_crowded_images(1, 20)),
        evaluate_results(*generate_crowded_images(1, 320)),
    )
    for key in ("ap", "ar", "oks", "pdj", "pck"):
        assert small_set.intervals[key].low < getattr(small_set.metrics, key) < small_set.intervals[key].high
        assert (
            large_set.intervals[key].high - large_set.intervals[key].low
            < (small_set.intervals[key].high - small_set.intervals[key].low) / 2
        )


def test_joint_metrics_match_closed_form_values(evaluate_results):
    ground_truth, predicted = build_skeleton(), build_skeleton()
    predicted[0, 0] += 12  # past 0.2 of the torso (7.9), within 0.2 of the box (20) and 0.5 of the head (15)
    predicted[9, 0] += 18  # within the box's limit only
    predicted[16, 0] += 25  # within none
    evaluation = evaluate_results(
        build_coco([build_annotation(1, ground_truth, head_size=30)]), [build_result(1, predicted)]
    )
    assert (evaluation.metrics.pdj, evaluation.metrics.pckh, evaluation.metrics.pck) == pytest.approx(
        (14 / 17, 15 / 17, 16 / 17)
    )
    similarities = [
        np.exp(-(d**2) / (2 * 3600 * (2 * sigma) ** 2)) for d, sigma in ((12, 0.026), (18, 0.062), (25, 0.089))
    ]
    assert evaluation.metrics.oks == pytest.approx((14 + sum(similarities)) / 17)
    assert (evaluation.per_joint[9].oks, evaluation.per_joint[9].pdj, evaluation.per_joint[9].pck) == pytest.approx(
        (similarities[1], 0, 1)
    )
    assert evaluation.intervals == {}  # one image has no variance


def test_missed_person_scores_zero_and_undefined_metric_is_none(evaluate_results):
    hipless = build_skeleton(400)
    hipless[11:13, 2] = 0
    evaluation = evaluate_results(
        build_coco([build_annotation(1, build_skeleton()), build_annotation(1, hipless)]),
        [build_result(1, build_skeleton())],
    )
    assert (evaluation.metrics.oks, evaluation.metrics.pck, evaluation.metrics.pdj) == pytest.approx((0.5, 17 / 32, 1))
    assert evaluation.metrics.pckh is evaluation.metrics.false_positive_rate is evaluation.per_size[0].ap is None


def test_extra_predictions_do_not_raise_mean_oks(evaluate_results):
    labels, first = build_coco([build_annotation(1, build_skeleton())]), build_result(1, build_skeleton(103))
    assert (
        evaluate_results(labels, [first, build_result(1, build_skeleton(), 0.1)]).metrics.oks
        == evaluate_results(labels, [first]).metrics.oks
        < 1
    )


def test_detection_metrics_depend_on_iou_threshold(evaluate_results):
    crowd = build_annotation(3, build_skeleton() * (1, 1, 0), iscrowd=1)
    labels = build_coco(
        [build_annotation(1, build_skeleton()), build_annotation(2, build_skeleton()), crowd], [1, 2, 3, 4, 5, 6]
    )
    results = [
        build_result(1, build_skeleton(101)),  # IoU 35 / 37
        build_result(2, build_skeleton(104)),  # IoU 32 / 40
        build_result(3, build_skeleton()),  # on the crowd
        build_result(4, build_skeleton()),  # in an empty image
        build_result(5, build_skeleton(), 0.1),  # not reported
    ]
    strict, lenient = evaluate_results(labels, results).metrics, evaluate_results(labels, results, iou=0.75).metrics
    assert (strict.precision, strict.sensitivity, strict.false_positive_rate) == pytest.approx((1 / 3, 1 / 2, 2 / 4))
    assert (lenient.precision, lenient.sensitivity, lenient.false_positive_rate) == pytest.approx((2 / 3, 1, 1 / 3))


def test_max_people_limits_only_ap_and_ar(evaluate_results):
    people = [build_skeleton(60 * index) for index in range(40)]
    labels, results = (
        build_coco([build_annotation(1, entry) for entry in people]),
        [build_result(1, entry) for entry in people],
    )
    capped = evaluate_results(labels, results)
    assert (capped.metrics.ar, capped.metrics.oks, capped.metrics.sensitivity) == pytest.approx((0.5, 1, 1))
    assert "--max-people" in capped.notes[0]
    assert evaluate_results(labels, results, max_people=40).metrics.ap == pytest.approx(1)


def test_custom_joints_require_sigmas_for_ap(evaluate_results):
    fish = build_skeleton()[[0, 9, 16]]
    labels, results = build_coco([build_annotation(1, fish)], joints=("mouth", "fin", "tail")), [build_result(1, fish)]
    evaluation = evaluate_results(labels, results)
    assert (evaluation.metrics.ap, evaluation.metrics.oks, evaluation.metrics.pdj, evaluation.metrics.pck) == (
        None,
        None,
        None,
        1,
    )
    assert evaluate_results(labels, results, overrides={"sigmas": [0.05] * 3}).metrics.ap == pytest.approx(1)
    with pytest.raises(InputError, match="2 sigmas for 3 joints"):
        evaluate_results(labels, results, overrides={"sigmas": [0.05] * 2})


def test_empty_predictions_score_zero_with_note(evaluate_results):
    evaluation = evaluate_results(
        build_coco([build_annotation(1, build_skeleton()), build_annotation(2, build_skeleton())]), []
    )
    assert (evaluation.metrics.ap, evaluation.metrics.oks, evaluation.metrics.precision) == (0, 0, None)
    assert "No person was detected" in evaluation.notes[0]


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([build_result(9, build_skeleton())], "does not have, such as image_id 9"),
        ([build_result(1, build_skeleton()[:5])], "has 5 joints, expected 17"),
        ([{"image_id": 1, "score": 1, "bbox": [0, 0, 1, 1]}], "has no `keypoints`"),
        ([{"image_id": 1, "keypoints": [0] * 51}], "score"),
        ([build_result(1, build_skeleton() * np.nan)], "NaN"),
        ({"annotations": []}, "not a COCO results file"),
    ],
)
def test_evaluate_rejects_invalid_predictions(evaluate_results, results, message):
    with pytest.raises(InputError, match=message):
        evaluate_results(build_coco([build_annotation(1, build_skeleton())]), results)
