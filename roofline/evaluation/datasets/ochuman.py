"""Reader for OCHuman's native `ochuman.json`, equivalent to the dataset's converter to COCO format."""

from pathlib import Path

import msgspec
import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Annotation, Dataset, Id, ImageInfo, build_dataset, compute_head_size
from roofline.evaluation.datasets.json_file import Box, decode_json, parse_size
from roofline.evaluation.joints import COCO, parse_joint_names


class _Annotation(msgspec.Struct):
    bbox: Box  # left, top, right, bottom
    keypoints: list[float] | None = None


class _Image(msgspec.Struct):
    image_id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    annotations: list[_Annotation] = []


class _File(msgspec.Struct):
    keypoint_names: list[str]
    images: list[_Image]


def read_ochuman(path: Path, text: str) -> Dataset:
    content = decode_json(text, _File, path)
    joints = parse_joint_names(content.keypoint_names, path)
    if missing := [name for name in COCO if name not in joints]:
        raise InputError(f"{path}: keypoint_names is missing {', '.join(missing)}. OCHuman has all 17 COCO joints.")
    coco_order = [joints.index(name) for name in COCO]
    images, annotations = [], []
    for image in content.images:
        images.append(ImageInfo(image.image_id, image.file_name, parse_size(image.width, image.height)))
        for entry in image.annotations:
            values = entry.keypoints or [0.0] * (3 * len(joints))
            if len(values) != 3 * len(joints):
                raise InputError(
                    f"{path}: an annotation of image {image.image_id} has {len(values)} keypoint numbers. "
                    f"Specify x, y and a flag for {len(joints)} joints."
                )
            keypoints = np.array(values).reshape(-1, 3)
            left, top, right, bottom = entry.bbox
            box = (left, top, right - left, bottom - top)
            area, head_size = box[2] * box[3], compute_head_size(keypoints, joints)
            annotations.append(Annotation(image.image_id, keypoints[coco_order], box, area, head_size=head_size))
    return build_dataset(path, COCO, images, annotations)
