"""Annotation format detection."""

from pathlib import Path

import msgspec

from roofline.errors import InputError
from roofline.evaluation.annotations import Dataset
from roofline.evaluation.datasets.coco import read_coco
from roofline.evaluation.datasets.json_file import decode_json, is_json_array
from roofline.evaluation.datasets.ochuman import read_ochuman
from roofline.evaluation.datasets.uav_human import read_uav_human
from roofline.evaluation.datasets.yolo import find_validation_split, read_yolo
from roofline.evaluation.images import find_files
from roofline.evaluation.joints import Joints
from roofline.io.files import read_text


def read_dataset(path: Path, image_directory: Path | None = None, joints: Joints | None = None) -> Dataset:
    """Read a file or directory. YOLO labels need `image_directory` for image sizes; `joints` names unnamed joints."""
    if path.is_dir():
        return _read_directory(path, image_directory, joints)
    if path.suffix.lower() in (".txt", ".yaml", ".yml"):
        raise InputError(f"{path}: for YOLO labels, pass the directory of the .txt files. Other formats are JSON.")
    text = read_text(path)
    if is_json_array(text):
        raise InputError(f"{path}: contains a list, as predictions do. Annotations are an object with an `images` key.")
    keys = decode_json(text, dict[str, msgspec.Raw], path)
    if "keypoint_names" in keys and "annotations" not in keys:
        return read_ochuman(path, text)
    if "images" in keys:
        return read_coco(path, text, joints)
    if "completions" in keys or ("annotations" in keys and "categories" not in keys):
        return read_uav_human(path, [path], image_directory)
    raise InputError(f"{path}: has no `images` key. Pass an annotation file in COCO, OCHuman or UAV-Human format.")


def _read_directory(directory: Path, image_directory: Path | None, joints: Joints | None) -> Dataset:
    if (directory / "labels").is_dir():
        return read_yolo(directory / "labels", image_directory, joints)
    if any(path.is_dir() for path in directory.glob("*/labels")) and find_validation_split(directory):
        return read_yolo(directory, image_directory, joints)
    label_directory = directory / "annotations" if (directory / "annotations").is_dir() else directory
    json_paths, text_paths = find_files(label_directory, {".json"}), find_files(label_directory, {".txt"})
    if len(json_paths) >= max(len(text_paths), 1):
        return read_uav_human(label_directory, json_paths, image_directory)
    if text_paths:
        return read_yolo(label_directory, image_directory, joints)
    raise InputError(f"{directory}: contains no YOLO (.txt) or UAV-Human (.json) labels. Pass the labels' path.")
