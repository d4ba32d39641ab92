"""Reader for UAV-Human's pose subset: one Label Studio export per frame, with joints but no boxes."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Annotation, Array, Dataset, ImageInfo, build_dataset, compute_bounding_box
from roofline.evaluation.datasets.json_file import decode_json, parse_size
from roofline.evaluation.joints import COCO, normalize_joint_name
from roofline.io.files import read_text

_BOX_MARGIN = 0.15  # added on each side, as a fraction of the joints' extent


class _Value(msgspec.Struct):
    x: float | None = None  # percent of the image width
    y: float | None = None
    keypointlabels: list[str] = []


class _Entry(msgspec.Struct):
    type: str = ""
    from_name: str = ""  # identifies the person
    original_width: float | None = None
    original_height: float | None = None
    value: _Value = msgspec.field(default_factory=_Value)


class _Completion(msgspec.Struct):
    result: list[_Entry] | None = None


class _File(msgspec.Struct):
    completions: list[_Completion] | None = None
    annotations: list[_Completion] | None = None
    images: msgspec.Raw = msgspec.Raw()


def read_uav_human(path: Path, frame_paths: Sequence[Path], image_directory: Path | None) -> Dataset:
    directory = path if path.is_dir() else path.parent
    images, annotations = [], []
    for frame_path in frame_paths:
        entries = _read_joint_entries(frame_path)
        size = next(filter(None, (parse_size(entry.original_width, entry.original_height) for entry in entries)), None)
        name = frame_path.relative_to(directory).with_suffix("").as_posix()
        images.append(ImageInfo(name, f"{name}.jpg", size))
        if size:
            skeletons = _group_joints(entries, size, frame_path)
            annotations += [Annotation(name, keypoints, _estimate_box(keypoints)) for keypoints in skeletons]
        elif entries:
            raise InputError(f"{frame_path}: no joint has original_width and original_height, which scale x and y.")
    if image_directory is None and (frame_directory := directory.resolve().parent / "frames").is_dir():
        image_directory = frame_directory
    dataset = build_dataset(path, COCO, images, annotations, image_directory)
    return copy.replace(dataset, label_paths=frame_paths)


def _read_joint_entries(path: Path) -> list[_Entry]:
    content = decode_json(read_text(path), _File, path)
    completions = content.annotations if content.completions is None else content.completions
    if completions is None or content.images or (completions and completions[0].result is None):
        raise InputError(
            f"{path}: has no `completions` with a `result`, so it is not a UAV-Human frame. "
            "For COCO format, pass the annotation file, which must have an `images` key."
        )
    entries = (completions[0].result or []) if completions else []
    return [entry for entry in entries if entry.type == "keypointlabels"]


def _group_joints(entries: list[_Entry], size: tuple[int, int], path: Path) -> list[Array]:
    skeletons: dict[str, Array] = defaultdict(lambda: np.zeros((len(COCO), 3)))
    for entry in entries:
        value = entry.value
        if value.x is None or value.y is None or not value.keypointlabels:
            continue  # unlabelled joint
        if (name := normalize_joint_name(value.keypointlabels[0])) not in COCO:
            raise InputError(f"{path}: unknown joint '{value.keypointlabels[0]}'. Use COCO's names, such as leftEye.")
        skeletons[entry.from_name][COCO.index(name)] = (value.x * size[0] / 100, value.y * size[1] / 100, 2)
    return list(skeletons.values())


def _estimate_box(keypoints: Array) -> list[float]:
    x, y, width, height = compute_bounding_box(keypoints, keypoints[:, 2] > 0).tolist()
    scale = 1 + 2 * _BOX_MARGIN
    return [x - _BOX_MARGIN * width, y - _BOX_MARGIN * height, scale * width, scale * height]
