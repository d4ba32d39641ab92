"""Bottom-up decoders, which detect heatmap peaks and group them into people."""

import re

import numpy as np
from PIL import Image

from roofline.errors import InputError
from roofline.evaluation.annotations import Array
from roofline.evaluation.decoders.base import (
    DecodedPoses,
    DecoderConfig,
    OutputMismatchError,
    Outputs,
    get_feature_maps,
)
from roofline.evaluation.joints import COCO, normalize_joint_name
from roofline.evaluation.similarity import match_greedily

# Head and torso joints are the most reliable, so they are grouped first and determine each person's tag.
_COCO_GROUPING_ORDER = (0, 1, 2, 3, 4, 5, 6, 11, 12, 7, 8, 9, 10, 13, 14, 15, 16)
_LIMB_SAMPLE_POSITIONS = np.linspace(0, 1, 10)
_MIN_ALIGNED_FRACTION = 0.8  # of the field samples along a candidate limb
_MIN_JOINT_COUNT = 3

type Peak = tuple[int, int]  # joint index, peak index
type Link = tuple[float, Peak, Peak]  # affinity, start, end


def decode_associative_embedding(outputs: Outputs, config: DecoderConfig) -> DecodedPoses:
    """Group peaks with similar tags into one person (Newell et al., 2017)."""
    heatmaps, tags = _get_heatmaps_and_tags(outputs, config)
    people = _group_by_tag(heatmaps, tags, config)
    scores = np.array([np.nansum(person[:, 2]) / len(heatmaps) for person in people])
    top_indices = np.argsort(-scores, kind="stable")[: config.max_people]
    keypoints = np.array([_fill_missing_joints(people[index], heatmaps, tags) for index in top_indices])
    return _select_top_poses(keypoints.reshape(-1, len(heatmaps), 3), scores[top_indices], heatmaps, config)


def decode_affinity_fields(outputs: Outputs, config: DecoderConfig) -> DecodedPoses:
    """Link peaks into people along the part affinity fields of their limbs (Cao et al., 2017)."""
    joint_count, limbs = _resolve_limbs(config)
    heatmaps, fields = _get_heatmaps_and_fields(outputs, config, joint_count, len(limbs))
    peaks = [_refine_peaks(heatmap, *_find_peaks(heatmap, config)) for heatmap in heatmaps]
    links: list[Link] = []
    for (start, end), field in zip(limbs, fields, strict=True):
        affinity = _compute_affinity(peaks[start], peaks[end], field, config.preset.limb_threshold)
        rows, columns = np.nonzero(affinity > 0)
        order = np.argsort(-affinity[rows, columns], kind="stable")
        matches = match_greedily(rows[order], columns[order])
        links += [(affinity[row, column], (start, row), (end, column)) for row, column in matches.items()]
    people = [person for person in _merge_links(links) if len(person) >= min(_MIN_JOINT_COUNT, joint_count)]
    keypoints = np.zeros((len(people), joint_count, 3))
    for skeleton, person in zip(keypoints, people, strict=True):
        points = np.array([peaks[joint][peak_index] for joint, peak_index in person.items()])
        skeleton[:, :2] = points[:, :2].mean(axis=0)  # an undetected joint is set to the centroid, with score 0
        skeleton[list(person)] = points
    return _select_top_poses(keypoints, keypoints[..., 2].mean(axis=1), heatmaps, config)


def _find_peaks(heatmap: Array, config: DecoderConfig) -> tuple[Array, Array]:
    """Return the rows and columns of the highest 3x3 local maxima, in descending order of score."""
    max_count = 2 * config.max_people
    padded = np.pad(heatmap, 1, "edge")
    vertical_max = np.maximum(np.maximum(padded[:-2], padded[2:]), padded[1:-1])
    local_max = np.maximum(np.maximum(vertical_max[:, :-2], vertical_max[:, 2:]), vertical_max[:, 1:-1])
    rows, columns = np.nonzero((heatmap > config.preset.peak_threshold) & (heatmap == local_max))
    # Adjacent equal maxima, which are common after quantisation, count as one peak.
    peaks: list[tuple[int, int]] = []
    for index in np.argsort(-heatmap[rows, columns], kind="stable")[: 4 * max_count]:
        row, column = int(rows[index]), int(columns[index])
        if not any(abs(row - peak[0]) <= 1 and abs(column - peak[1]) <= 1 for peak in peaks):
            peaks.append((row, column))
    cells = np.array(peaks[:max_count], int).reshape(-1, 2)
    return cells[:, 0], cells[:, 1]


def _refine_peaks(heatmap: Array, rows: Array, columns: Array) -> Array:
    """Return (x, y, score) per cell, with x and y at the vertex of a parabola through the cell and its neighbours."""
    height, width = heatmap.shape
    scores = heatmap[rows, columns]

    def fit_offset(before: Array, after: Array) -> Array:
        return np.asarray((after - before) / np.maximum(2 * (2 * scores - before - after), 1e-9)).clip(-0.5, 0.5)

    dx = fit_offset(heatmap[rows, np.maximum(columns - 1, 0)], heatmap[rows, np.minimum(columns + 1, width - 1)])
    dy = fit_offset(heatmap[np.maximum(rows - 1, 0), columns], heatmap[np.minimum(rows + 1, height - 1), columns])
    # A border cell has only one neighbour, which would always bias its offset outwards.
    dx *= (columns > 0) & (columns < width - 1)
    dy *= (rows > 0) & (rows < height - 1)
    return np.column_stack([columns + dx, rows + dy, scores])


def _select_top_poses(keypoints: Array, scores: Array, heatmaps: Array, config: DecoderConfig) -> DecodedPoses:
    """Keep the `max_people` highest scores, and convert their `keypoints` from heatmap cells to input pixels."""
    top_indices = np.argsort(-scores, kind="stable")[: config.max_people]
    keypoints = keypoints[top_indices]
    stride = np.array(config.input_size) / heatmaps.shape[:0:-1]
    keypoints[..., :2] = (keypoints[..., :2] + 0.5) * stride - 0.5
    return DecodedPoses(keypoints, scores[top_indices])


def _get_heatmaps_and_tags(outputs: Outputs, config: DecoderConfig) -> tuple[Array, Array]:
    """Return heatmaps and tags of equal size from one output, two outputs, or HigherHRNet's two resolutions."""
    by_name = get_feature_maps(outputs, config.input_size)
    maps = [by_name[name] for name in sorted(by_name, key=lambda name: bool(re.search("tag|embed", name.lower())))]
    if len(maps) == 1 and len(maps[0]) % 2 == 0:
        heatmaps, tags = np.split(maps[0], 2)
        return heatmaps, tags
    if len(maps) == 2 and len(maps[0]) == len(maps[1]):
        return maps[0], _resize_maps(maps[1], maps[0])
    if len(maps) == 2:
        fine, combined = sorted(maps, key=len)
        if len(combined) == 2 * len(fine) and fine.shape[1] > combined.shape[1]:
            coarse, tags = np.split(_resize_maps(combined, fine), 2)
            return (fine + coarse) / 2, tags
    raise OutputMismatchError("a heatmap and a tag map for each joint, in one output or two")


def _resize_maps(maps: Array, reference: Array) -> Array:
    size = reference.shape[2], reference.shape[1]
    return np.array([Image.fromarray(channel).resize(size, Image.Resampling.BILINEAR) for channel in maps])


def _group_by_tag(heatmaps: Array, tags: Array, config: DecoderConfig) -> list[Array]:
    """Return one (joints, 4) array of x, y, score and tag per person, with NaN for a joint without a peak."""
    from scipy.optimize import linear_sum_assignment

    people: list[Array] = []
    threshold = config.preset.tag_threshold
    for joint in _COCO_GROUPING_ORDER if len(heatmaps) == len(COCO) else range(len(heatmaps)):
        cells = _find_peaks(heatmaps[joint], config)
        peaks = np.column_stack([_refine_peaks(heatmaps[joint], *cells), tags[joint][cells]])
        distance = np.abs(peaks[:, 3:] - np.array([np.nanmean(person[:, 3]) for person in people]))
        # The rounded tag distance dominates the cost, and the peak score breaks ties.
        cost = 100 * np.round(distance / threshold) - peaks[:, 2:3] + distance / 100
        person_by_peak = dict(zip(*linear_sum_assignment(np.where(distance < threshold, cost, 1e6)), strict=True))
        for index, peak in enumerate(peaks):
            if index not in person_by_peak or distance[index, person_by_peak[index]] >= threshold:
                person_by_peak[index] = len(people)
                people.append(np.full((len(heatmaps), 4), np.nan))
            people[person_by_peak[index]][joint] = peak
    return people


def _fill_missing_joints(person: Array, heatmaps: Array, tags: Array) -> Array:
    """Set each missing joint of `person` to the highest-scoring cell that has the person's tag."""
    keypoints = person[:, :3].copy()
    tag = np.float32(np.nanmean(person[:, 3]))
    for joint in np.flatnonzero(np.isnan(person[:, 0])):
        cell = (heatmaps[joint] - np.round(np.abs(tags[joint] - tag))).argmax()
        keypoints[joint] = _refine_peaks(heatmaps[joint], *np.unravel_index([cell], heatmaps.shape[1:]))[0]
    return keypoints


def _resolve_limbs(config: DecoderConfig) -> tuple[int, list[tuple[int, ...]]]:
    """Return the preset's joint count, and its limbs as pairs of joint indices."""
    indices = {name: index for index, name in enumerate(config.preset.joints or ())}
    try:
        return len(indices), [
            tuple(indices[normalize_joint_name(name)] for name in limb) for limb in config.preset.limbs
        ]
    except KeyError as error:
        raise InputError(
            f"The preset's limbs refer to {error}, which is not in keypoints. Set both to match."
        ) from None


def _get_heatmaps_and_fields(
    outputs: Outputs, config: DecoderConfig, joint_count: int, limb_count: int
) -> tuple[Array, Array]:
    """Return the last stage's heatmaps without the background, and its fields as (limbs, 2, height, width)."""
    maps = list(get_feature_maps(outputs, config.input_size).values())
    heatmaps = [values for values in maps if len(values) in (joint_count, joint_count + 1)]
    fields = [values for values in maps if len(values) == 2 * limb_count]
    if len(maps) == 1 and len(maps[0]) - 2 * limb_count in (joint_count, joint_count + 1):
        heatmaps, fields = [maps[0]], [maps[0][-2 * limb_count :]]
    if not heatmaps or not fields or heatmaps[-1].shape[1:] != fields[-1].shape[1:]:
        raise OutputMismatchError(f"{joint_count} or {joint_count + 1} heatmaps and {2 * limb_count} same-size fields")
    return heatmaps[-1][:joint_count], fields[-1].reshape(limb_count, 2, *fields[-1].shape[1:])


def _compute_affinity(starts: Array, ends: Array, field: Array, threshold: float) -> Array:
    """Score the alignment of `field` with the segment between each start and end peak. A rejected pair scores 0."""
    height, width = field.shape[1:]
    segments = ends[None, :, :2] - starts[:, None, :2]
    lengths = np.maximum(np.linalg.norm(segments, axis=2), 1e-6)
    points = np.rint(starts[:, None, None, :2] + segments[:, :, None] * _LIMB_SAMPLE_POSITIONS[:, None]).astype(int)
    vectors = field[:, points[..., 1].clip(0, height - 1), points[..., 0].clip(0, width - 1)]
    alignment = np.einsum("csen,sec->sen", vectors, segments / lengths[..., None])
    length_penalty = np.minimum(0.5 * height / lengths - 1, 0)
    is_aligned = (alignment > threshold).mean(axis=2) >= _MIN_ALIGNED_FRACTION
    affinity: Array = np.where(is_aligned, alignment.mean(axis=2) + length_penalty, 0)
    return affinity


def _merge_links(links: list[Link]) -> list[dict[int, int]]:
    """Merge `links` by descending affinity into {joint: peak index} per person, skipping any that repeats a joint."""
    person_by_peak: dict[Peak, dict[int, int]] = {}
    for _, start, end in sorted(links, reverse=True):
        first, second = (person_by_peak.setdefault(peak, dict([peak])) for peak in (start, end))
        if first.keys().isdisjoint(second):
            first.update(second)
            person_by_peak.update(dict.fromkeys(second.items(), first))
    return list({id(person): person for person in person_by_peak.values()}.values())
