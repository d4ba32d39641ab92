"""Annotations and predicted poses, stored as arrays sorted by image index."""

import copy
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roofline.errors import InputError
from roofline.evaluation.joints import Joints, get_standard_sigmas

type Array = NDArray[Any]
type Id = int | str
type Size = tuple[int, int]  # width, height

# Person area divided by box area, for annotations without an area. CrowdPose and Ultralytics use the same value.
_BOX_AREA_RATIO = 0.53


class ImageInfo(NamedTuple):
    id: Id
    file_name: str
    size: Size | None = None


class Annotation(NamedTuple):
    image_id: Id
    keypoints: Array  # (joints, 3): x, y, and a visibility flag that is > 0 for a labelled joint
    box: Sequence[float]  # x, y, width, height
    area: float | None = None
    is_crowd: bool = False
    is_ignored: bool = False
    head_size: float | None = None
    label: str = ""  # class or posture


@dataclass(frozen=True)
class Dataset:
    """Annotated images. Each array, and `labels`, has one row per annotation."""

    path: Path
    joints: Joints
    sigmas: tuple[float, ...] | None
    images: Sequence[ImageInfo]
    image_directory: Path | None  # set if the format implies one
    image_indices: Array
    keypoints: Array
    boxes: Array
    areas: Array
    is_crowd: Array
    is_scored: Array  # False for crowds and annotations without joints, which count as neither matched nor missed
    head_sizes: Array  # NaN if unknown
    labels: Sequence[str]
    category_ids: tuple[Id, ...] = (1,)  # the person categories
    label_paths: Sequence[Path] = ()  # the files that were read, if `path` is a directory
    notes: tuple[str, ...] = ()

    def sum_per_image(self, image_indices: Array, values: Array | None = None) -> Array:
        """Sum `values` by image, or count the rows if `values` is None."""
        return np.bincount(image_indices, values, minlength=len(self.images))

    def count_annotated_images(self) -> int:
        return len(np.unique(self.image_indices[self.is_scored]))

    def find_image_indices(self, image_ids: Sequence[Id]) -> Array:
        """Return the index in `images` of each of `image_ids`, or -1 for an unknown id."""
        index_by_id = _index_images(self.images)
        return np.array([index_by_id.get(normalize_id(image_id), -1) for image_id in image_ids], int)

    def select_images(self, indices: Array) -> Dataset:
        """Keep the images at the ascending `indices`, and their annotations."""
        rows = np.flatnonzero(np.isin(self.image_indices, indices))
        columns = ("keypoints", "boxes", "areas", "is_crowd", "is_scored", "head_sizes")
        return copy.replace(
            self,
            images=[self.images[index] for index in indices],
            image_indices=np.searchsorted(indices, self.image_indices[rows]),
            labels=[self.labels[int(row)] for row in rows],
            **{name: getattr(self, name)[rows] for name in columns},
        )

    def select_joints(self, joints: Joints) -> Dataset:
        if joints == self.joints:
            return self
        indices = [self.joints.index(name) for name in joints]
        keypoints = self.keypoints[:, indices]
        sigmas = tuple(self.sigmas[index] for index in indices) if self.sigmas else get_standard_sigmas(joints)
        is_scored = self.is_scored & (keypoints[..., 2] > 0).any(axis=1)
        return copy.replace(self, joints=joints, sigmas=sigmas, keypoints=keypoints, is_scored=is_scored)

    def compute_fingerprint(self) -> str:
        """Hash the annotations to eight hex digits, independently of the file's encoding and formatting."""
        digest = hashlib.sha256(repr((self.joints, self.sigmas, [image.file_name for image in self.images])).encode())
        for values in (self.image_indices, self.keypoints, self.boxes, self.areas, self.is_crowd, self.is_scored):
            digest.update(values.astype("<f4").tobytes())
        return digest.hexdigest()[:8]


@dataclass(frozen=True)
class Poses:
    """Predicted poses, sorted by image index and then by descending score."""

    image_indices: Array
    keypoints: Array  # (poses, joints, 3): x, y, score
    scores: Array
    boxes: Array  # x, y, width, height; NaN if absent

    @classmethod
    def from_unsorted(cls, image_indices: Array, keypoints: Array, scores: Array, boxes: Array | None = None) -> Poses:
        order = np.lexsort((-scores, image_indices))
        boxes = np.full((len(scores), 4), np.nan) if boxes is None else boxes
        return cls(image_indices[order], keypoints[order], scores[order], boxes[order])

    def select_first_images(self, image_count: int) -> Poses:
        rows = slice(np.searchsorted(self.image_indices, image_count))
        return Poses(self.image_indices[rows], self.keypoints[rows], self.scores[rows], self.boxes[rows])

    def select_joints(self, current_joints: Joints, joints: Joints) -> Poses:
        indices = [current_joints.index(name) for name in joints]
        return self if joints == current_joints else copy.replace(self, keypoints=self.keypoints[:, indices])


def build_dataset(
    path: Path,
    joints: Joints,
    images: Sequence[ImageInfo],
    annotations: Sequence[Annotation],
    image_directory: Path | None = None,
) -> Dataset:
    # pycocotools breaks score ties by image id, so this order determines the last digits of AP.
    images = sorted(images, key=lambda image: (isinstance(key := normalize_id(image.id), str), key))
    index_by_id = _index_images(images)
    for index, image in enumerate(images):
        if index_by_id[normalize_id(image.id)] != index:
            raise InputError(f"{path}: two images have the id {image.id}. Make the ids unique.")
    if unknown_ids := [person.image_id for person in annotations if normalize_id(person.image_id) not in index_by_id]:
        raise InputError(f"{path}: an annotation refers to image {unknown_ids[0]}, which is not in `images`. Add it.")
    people = sorted(annotations, key=lambda person: index_by_id[normalize_id(person.image_id)])
    keypoints = np.array([person.keypoints for person in people], float).reshape(len(people), len(joints), 3)
    boxes = np.array([person.box for person in people], float).reshape(-1, 4)
    areas = np.array([person.area or _BOX_AREA_RATIO * person.box[2] * person.box[3] for person in people], float)
    is_valid = np.isfinite(keypoints).all(axis=(1, 2)) & np.isfinite(boxes).all(axis=1) & np.isfinite(areas)
    is_valid &= (boxes[:, 2:] >= 0).all(axis=1) & (areas >= 0)
    if not is_valid.all():
        image_id = people[int(is_valid.argmin())].image_id
        raise InputError(f"{path}: an annotation of image {image_id} has a negative size or a non-finite value.")
    # A top-down model cannot crop an empty box, so the joints' bounding box replaces it.
    is_labelled = keypoints[..., 2] > 0
    is_empty = (boxes[:, 2:] == 0).any(axis=1) & is_labelled.any(axis=1)
    boxes[is_empty] = compute_bounding_box(keypoints[is_empty], is_labelled[is_empty])
    boxes[is_empty, 2:] = np.maximum(boxes[is_empty, 2:], 1)
    areas = np.where(is_empty & (areas == 0), _BOX_AREA_RATIO * boxes[:, 2] * boxes[:, 3], areas)
    is_crowd = np.array([person.is_crowd for person in people], bool)
    is_ignored = np.array([person.is_ignored for person in people], bool)
    return Dataset(
        path=path,
        joints=joints,
        sigmas=get_standard_sigmas(joints),
        images=images,
        image_directory=image_directory,
        image_indices=np.array([index_by_id[normalize_id(person.image_id)] for person in people], int),
        keypoints=keypoints,
        boxes=boxes,
        areas=areas,
        is_crowd=is_crowd,
        is_scored=~is_crowd & ~is_ignored & is_labelled.any(axis=1),
        head_sizes=np.array([person.head_size or compute_head_size(person.keypoints, joints) for person in people]),
        labels=[person.label for person in people],
    )


def normalize_id(value: Id) -> Id:
    """Map 139, "139.0" and "000139" to the same id."""
    if isinstance(value, str):
        match = re.fullmatch(r"(\d{1,18})(?:\.0+)?", value.strip())
        return int(match[1]) if match else value.strip()
    return value


def get_image_slices(image_indices: Array, image_count: int) -> list[slice]:
    """Return the row range of each image in the sorted `image_indices`."""
    return [slice(*bounds) for bounds in pairwise(np.searchsorted(image_indices, np.arange(image_count + 1)).tolist())]


def compute_bounding_box(keypoints: Array, mask: Array) -> Array:
    """Return the box (x, y, width, height) around the joints in `mask`, or zeros if `mask` selects none."""
    points, mask = keypoints[..., :2], mask[..., None]
    low = np.where(mask, points, np.inf).min(axis=-2)
    high = np.where(mask, points, -np.inf).max(axis=-2)
    return np.where(mask.any(axis=-2), np.concatenate([low, high - low], axis=-1), 0)


def compute_head_size(keypoints: Array, joints: Joints) -> float:
    """Return the distance from the top of the head to the neck, or NaN if either is unlabelled."""
    if "head" not in joints or "neck" not in joints:
        return np.nan
    head, neck = keypoints[joints.index("head")], keypoints[joints.index("neck")]
    return (float(np.hypot(*(head - neck)[:2])) or np.nan) if head[2] > 0 and neck[2] > 0 else np.nan


def _index_images(images: Sequence[ImageInfo]) -> dict[Id, int]:
    return {normalize_id(image.id): index for index, image in enumerate(images)}
