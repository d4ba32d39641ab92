"""Real annotations are encoded as each head's training targets, and must decode to themselves."""

import numpy as np
import pytest

from roofline.evaluation.annotations import get_image_slices
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.decoders.base import DecoderConfig
from roofline.evaluation.decoders.registry import DECODERS, list_matching_presets
from roofline.evaluation.joints import COCO, OPENPOSE, get_flip_indices
from roofline.evaluation.presets import make_preset

CROP_SIZE, FRAME_SIZE = (192, 256), (640, 640)


@pytest.fixture(scope="module")
def people_by_image(shared):
    """Return the people of each multi-person image that are large and complete enough to be grouped."""
    dataset = read_dataset(shared / "accuracy/coco_sample/person_keypoints.json")
    usable = dataset.is_scored & (dataset.keypoints[:, [5, 6, 11, 12], 2] > 0).all(axis=1) & (dataset.boxes[:, 3] > 90)
    decoded = [
        dataset.keypoints[rows][usable[rows]] for rows in get_image_slices(dataset.image_indices, len(dataset.images))
    ]
    return [people for people in decoded if len(people) > 1]


@pytest.fixture(scope="module")
def crops(people_by_image):
    people = np.concatenate(people_by_image)
    for person in people:
        points = person[person[:, 2] > 0, :2]
        person[:, :2] = ((person[:, :2] - points.min(axis=0)) / np.ptp(points, axis=0)).clip(0, 1) * (150, 210) + 20
    return people


def decode_outputs(name, size, outputs, *flip_arguments, **overrides):
    config = DecoderConfig(make_preset({"name": name, **overrides}), size, 17)
    outputs = {f"output_{index}": np.float32(values) for index, values in enumerate(outputs)}
    assert name in list_matching_presets(outputs, config)
    return DECODERS[name](outputs, config, *flip_arguments)


def build_gaussians(centres, length, sigma):
    return np.exp(-((np.arange(length) - centres[:, None]) ** 2) / (2 * sigma**2))


def build_heatmaps(cells, width, height, sigma=2):
    return (
        build_gaussians(cells[:, 1], height, sigma)[:, :, None] * build_gaussians(cells[:, 0], width, sigma)[:, None, :]
    )


TOP_DOWN = {
    "heatmap": (lambda points: [build_heatmaps(points / 4, 48, 64)], 1.01),
    "simcc": (
        lambda points: [build_gaussians(2 * points[:, 0], 384, 5), build_gaussians(2 * points[:, 1], 512, 5)],
        0.26,
    ),
    "regression": (lambda points: [points / CROP_SIZE], 1e-3),
    "movenet": (lambda points: [np.column_stack([(points / CROP_SIZE)[:, ::-1], np.ones(17)])[None]], 1e-3),
}


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("name", TOP_DOWN)
def test_top_down_decoders_recover_encoded_joints(crops, name, flip):
    encode, tolerance_px = TOP_DOWN[name]
    flip_indices = get_flip_indices(COCO)
    for points in crops[..., :2]:
        flipped_points = (points * (-1, 1) + (CROP_SIZE[0] - 1, 0))[flip_indices]
        flip_arguments = (
            ({str(index): values for index, values in enumerate(encode(flipped_points))}, flip_indices)
            if flip
            else None
        )
        decoded = decode_outputs(name, CROP_SIZE, encode(points), flip_arguments)
        assert np.abs(decoded.keypoints[0, :, :2] - points).max() < tolerance_px + 0.5 * (flip and name == "heatmap")


def test_decode_heatmap_supports_channels_last_and_udp(crops):
    points = crops[0, :, :2]
    maps = build_heatmaps(points * (47 / 191, 63 / 255), 48, 64).transpose(1, 2, 0)
    assert np.abs(decode_outputs("heatmap", CROP_SIZE, [maps], udp=True).keypoints[0, :, :2] - points).max() < 1.1


def compute_recovered_fraction(people, decoded, tolerance_px):
    """Return the fraction of labelled joints within `tolerance_px` on the matching decoded pose."""
    is_close = np.linalg.norm(decoded[None, :, :, :2] - people[:, None, :, :2], axis=3) < tolerance_px
    correct_counts = (is_close & (people[:, None, :, 2] > 0)).sum(axis=2)
    assert len(set(correct_counts.argmax(axis=1))) == len(people)
    return correct_counts.max(axis=1).sum() / (people[..., 2] > 0).sum()


def build_yolo_rows(people, scores):
    rows = []
    for person, score in zip(people, scores, strict=True):
        points = person[person[:, 2] > 0, :2]
        rows.append([*points.min(axis=0), *points.max(axis=0), score, *person.ravel()])
    return np.array(rows)


@pytest.mark.parametrize("layout", ["raw", "objectness", "nms-free"])
def test_decode_yolo_recovers_poses_in_each_layout(people_by_image, layout):
    for people in people_by_image:
        rows = build_yolo_rows(people, np.linspace(0.9, 0.6, len(people)))
        if layout == "nms-free":
            output = np.pad(np.insert(rows, 5, 0, axis=1), ((0, 300 - len(rows)), (0, 0)))
        else:
            rows[:, :4] = np.column_stack([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 2:4] - rows[:, :2]])
            duplicates = rows + np.r_[1, 1, 0, 0, -0.3, np.ones(51)]  # what NMS must remove
            output = np.pad(np.vstack([duplicates, rows]), ((0, 8400 - 2 * len(rows)), (0, 0)))
            output = output.T if layout == "raw" else np.insert(output, 5, 0.99, axis=1)
        assert decode_outputs("yolo", FRAME_SIZE, [output]).keypoints == pytest.approx(people, abs=1e-3)


def convert_to_cells(people, stride):
    return (people[..., :2] + 0.5) / stride - 0.5


def build_person_heatmaps(people, stride):
    side = FRAME_SIZE[0] // stride
    maps = np.array([build_heatmaps(cells, side, side, 1) for cells in convert_to_cells(people, stride)])
    return maps * (people[..., 2] > 0)[..., None, None]


@pytest.mark.parametrize("layout", ["one output", "two outputs", "two resolutions"])
def test_decode_associative_embedding_groups_people(people_by_image, layout):
    assert len(people_by_image) >= 10
    for people in people_by_image:
        maps = build_person_heatmaps(people, 4)
        heatmaps, tags = maps.max(axis=0), 3.0 * (maps.argmax(axis=0) + 1) * (maps.max(axis=0) > 0.001)
        outputs = [heatmaps, tags] if layout == "two outputs" else [np.vstack([heatmaps, tags])]
        outputs += [build_person_heatmaps(people, 2).max(axis=0)] if layout == "two resolutions" else []
        decoded = decode_outputs("ae", FRAME_SIZE, outputs).keypoints
        assert len(decoded) == len(people)
        assert compute_recovered_fraction(people, decoded, 2) == 1  # within half a cell


def build_affinity_fields(people, limbs, stride):
    grid = np.stack(np.meshgrid(*[np.arange(FRAME_SIZE[0] // stride)] * 2), axis=-1)
    fields, counts = np.zeros((len(limbs), *grid.shape)), np.zeros((len(limbs), *grid.shape[:2], 1))
    for person, cells in zip(people, convert_to_cells(people, stride), strict=True):
        for limb, (start, end) in enumerate(limbs):
            if person[start, 2] and person[end, 2] and (length := np.hypot(*(cells[end] - cells[start]))):
                unit = (cells[end] - cells[start]) / length
                along, across = (grid - cells[start]) @ unit, (grid - cells[start]) @ (unit[1], -unit[0])
                inside = (along >= -1) & (along <= length + 1) & (np.abs(across) <= 1)
                fields[limb][inside] += unit
                counts[limb][inside] += 1
    return (fields / np.maximum(counts, 1)).transpose(0, 3, 1, 2).reshape(-1, *grid.shape[:2])


@pytest.mark.parametrize("joined", [False, True])
def test_decode_affinity_fields_groups_people(people_by_image, joined):
    limbs = [tuple(map(OPENPOSE.index, limb)) for limb in make_preset({"name": "paf"}).limbs]
    for people in people_by_image:
        with_neck = np.concatenate([people, people[:, 5:7].mean(axis=1, keepdims=True)], axis=1)
        people = with_neck[:, [(*COCO, "neck").index(name) for name in OPENPOSE]]
        # No field reaches a wrist or ankle whose elbow or knee is unlabelled.
        people[:, [4, 7, 10, 13], 2] *= people[:, [3, 6, 9, 12], 2] > 0
        heatmaps = build_person_heatmaps(people, 4).max(axis=0)
        outputs = [np.vstack([heatmaps, 1 - heatmaps.max(axis=0)[None]]), build_affinity_fields(people, limbs, 4)]
        decoded = decode_outputs("paf", FRAME_SIZE, [np.vstack(outputs)] if joined else outputs).keypoints
        assert len(decoded) == len(people)
        assert compute_recovered_fraction(people, decoded, 2) == 1  # within half a cell


@pytest.mark.parametrize(("name", "shape"), [("yolo", (56, 8400)), ("ae", (34, 160, 160)), ("paf", (57, 80, 80))])
def test_decoders_return_no_poses_for_zero_outputs(name, shape):
    assert len(decode_outputs(name, FRAME_SIZE, [np.zeros(shape)]).scores) == 0


@pytest.mark.parametrize("udp", [False, True])
def test_dark_recovers_subpixel_positions(udp):
    cells = np.random.default_rng(0).uniform(12, 36, (17, 2))
    poses = decode_outputs("dark", CROP_SIZE, [build_heatmaps(cells, 48, 64)], udp=udp)
    assert poses.keypoints[0, :, :2] == pytest.approx(cells * ((191 / 47, 255 / 63) if udp else 4), abs=0.1)


def test_megvii_blurs_adds_half_cell_and_flips_without_shift():
    heatmaps = 204 * build_heatmaps(np.full((17, 2), 20.2), 48, 64)
    heatmaps[:, 40, 40] = 255  # an outlier that the blur suppresses
    for flip in (None, ({"flipped": heatmaps[..., ::-1]}, get_flip_indices(COCO))):
        assert decode_outputs("megvii", CROP_SIZE, [heatmaps], flip).keypoints[0, 0] == pytest.approx((83, 83, 1.5))


@pytest.mark.parametrize("row_shape", [(), (1,), (39,), (56,), (57,), (300,)])
@pytest.mark.parametrize("value_count", [2, 3])
def test_yolo_decodes_any_row_count(row_shape, value_count):
    joints = np.arange(17.0 * value_count)
    rows = np.zeros((*row_shape, 6 + len(joints)))
    np.atleast_2d(rows)[0] = [0, 0, 9, 9, 0.8, 0, *joints]
    (keypoints,) = decode_outputs("yolo", FRAME_SIZE, [rows]).keypoints
    assert keypoints[:, :value_count].ravel().tolist() == joints.tolist()


def test_rtmo_drops_padding_rows():
    boxes = np.column_stack([np.ones((3, 4)), (0.5, 0.75, 0)])
    poses = decode_outputs("rtmo", FRAME_SIZE, [boxes, np.arange(3)[:, None, None] * np.ones((17, 3))])
    assert (poses.scores.tolist(), poses.keypoints[:, 0, 0].tolist()) == ([0.75, 0.5], [1, 0])
