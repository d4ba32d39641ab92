"""Reader for the COCO keypoint format, with any keypoint set."""

import copy
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import (
    Annotation,
    Dataset,
    Id,
    ImageInfo,
    build_dataset,
    compute_bounding_box,
    normalize_id,
)
from roofline.evaluation.datasets.json_file import Box, OptionalBox, decode_json, parse_box, parse_size
from roofline.evaluation.joints import Joints, get_default_joints, parse_joint_names
from roofline.io.schema import Positive

_HEAD_DIAGONAL_RATIO = 0.6  # MPII's head size divided by the diagonal of the head box


class _Image(msgspec.Struct):
    id: Id
    file_name: str = ""
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id | None = None
    keypoints: list[float] | None = None
    num_keypoints: int | None = None
    bbox: OptionalBox = None
    area: float | None = None
    iscrowd: bool | float | None = None
    head_size: Positive | None = None
    head_box: Box | None = None
    posture: str | None = None
    attributes: Any = None  # CVAT stores user-defined labels here


class _Category(msgspec.Struct):
    id: Id
    name: str | None = None
    keypoints: list[str | int] | None = None
    sigmas: tuple[Positive, ...] | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[msgspec.Raw]  # decoded one at a time, as a Python float is four times the size of NumPy's
    categories: list[_Category] = []


def read_coco(path: Path, text: str, declared_joints: Joints | None) -> Dataset:
    content = decode_json(text, _File, path)
    categories = _select_person_categories(content.categories, path)
    name_by_id = {normalize_id(category.id): category.name or "" for category in categories}
    excluded_ids = {normalize_id(category.id) for category in content.categories} - set(name_by_id)
    joints = _resolve_joints(categories, content.annotations, declared_joints, path)
    annotations = []
    for index, raw_entry in enumerate(content.annotations):
        location = f"{path}: annotations[{index}]"
        entry = decode_json(raw_entry, _Annotation, location)
        category_id = None if entry.category_id is None else normalize_id(entry.category_id)
        if category_id not in excluded_ids:
            category_name = "" if category_id is None else name_by_id.get(category_id, "")
            annotations.append(_parse_annotation(entry, len(joints), category_name, location))
    sigmas = categories[0].sigmas if categories else None
    if sigmas and len(sigmas) != len(joints):
        raise InputError(
            f"{path}: the category has {len(sigmas)} sigmas for {len(joints)} joints. Specify one per joint."
        )
    images = [ImageInfo(image.id, image.file_name, parse_size(image.width, image.height)) for image in content.images]
    dataset = build_dataset(path, joints, images, annotations)
    category_ids = tuple(name_by_id) or dataset.category_ids
    notes = dataset.notes
    if ignored_count := sum(item.is_ignored and bool((item.keypoints[:, 2] > 0).any()) for item in annotations):
        notes += (f"People with labelled joints who are not scored, because num_keypoints is 0: {ignored_count:,}.",)
    return copy.replace(dataset, sigmas=sigmas or dataset.sigmas, category_ids=category_ids, notes=notes)


def _select_person_categories(categories: list[_Category], path: Path) -> list[_Category]:
    """Select the categories with keypoints. Those with equal keypoints, such as two postures, are scored as one."""
    named_person = [category for category in categories if str(category.name).strip().lower() == "person"]
    with_keypoints = [category for category in categories if category.keypoints]
    if not with_keypoints:
        return named_person or categories
    if all(category.keypoints == with_keypoints[0].keypoints for category in with_keypoints):
        return with_keypoints
    if not named_person:
        raise InputError(f"{path}: the categories have different keypoints and none is named `person`. Keep one.")
    return named_person


def _resolve_joints(
    categories: list[_Category], raw_entries: list[msgspec.Raw], declared_joints: Joints | None, path: Path
) -> Joints:
    if categories and categories[0].keypoints:
        raw_names = [str(name) for name in categories[0].keypoints]
        is_numbered = all(name.isdecimal() for name in raw_names)
        return (
            get_default_joints(len(raw_names), declared_joints) if is_numbered else parse_joint_names(raw_names, path)
        )
    for index, raw_entry in enumerate(raw_entries):
        if keypoints := decode_json(raw_entry, _Annotation, f"{path}: annotations[{index}]").keypoints:
            return get_default_joints(max(len(keypoints) // 3, 1), declared_joints)
    raise InputError(f"{path}: no annotation has `keypoints`. For COCO, pass the person_keypoints file.")


def _parse_annotation(entry: _Annotation, joint_count: int, category_name: str, location: str) -> Annotation:
    values = entry.keypoints or [0.0] * (3 * joint_count)
    if len(values) != 3 * joint_count:
        raise InputError(
            f"{location}: keypoints has {len(values)} numbers. Specify x, y, flag for {joint_count} joints."
        )
    keypoints = np.array(values).reshape(joint_count, 3)
    head_box_size = _HEAD_DIAGONAL_RATIO * math.hypot(*entry.head_box[2:]) if entry.head_box else None
    attributes = entry.attributes if isinstance(entry.attributes, dict) else {}
    return Annotation(
        image_id=entry.image_id,
        keypoints=keypoints,
        box=parse_box(entry.bbox, location) or compute_bounding_box(keypoints, keypoints[:, 2] > 0).tolist(),
        area=entry.area,
        is_crowd=bool(entry.iscrowd),
        is_ignored=entry.num_keypoints == 0,
        head_size=entry.head_size or head_box_size,
        label=entry.posture or str(attributes.get("posture") or category_name),
    )
