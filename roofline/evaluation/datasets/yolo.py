"""Reader for YOLO-pose labels: one text file per image and one line per person, in normalized coordinates."""

import copy
import re
from pathlib import Path

import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Annotation, Array, Dataset, ImageInfo, build_dataset, normalize_id
from roofline.evaluation.images import IMAGE_SUFFIXES, find_files, read_image_size
from roofline.evaluation.joints import Joints, get_default_joints
from roofline.io.files import read_text

_BOX_COLUMN_COUNT = 5  # class, centre x, centre y, width, height
_IGNORED_FILE_NAMES = ("classes.txt", "labels.txt", "readme.txt")
_SPLIT_PATTERN = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)[-_]?\d*", re.IGNORECASE)
_MAX_COORDINATE = 2  # allows a joint slightly outside the image, and rejects pixel coordinates


def read_yolo(directory: Path, image_directory: Path | None, joints: Joints | None) -> Dataset:
    """Read the labels in `directory`. As in training, an image without a label file is a negative sample."""
    notes: tuple[str, ...] = ()
    if split := find_validation_split(directory):
        directory = split / "labels" if (split / "labels").is_dir() else split
        notes = (f"Only the validation split is used: {directory}. For another split, pass its directory.",)
    image_directory = _select_split(image_directory, directory) if image_directory else _find_image_directory(directory)
    image_paths: dict[str, Path] = {}
    for path in find_files(image_directory, IMAGE_SUFFIXES):
        if (duplicate := image_paths.setdefault(_get_relative_stem(path, image_directory), path)) != path:
            raise InputError(f"{path} and {duplicate.name} map to the same label file. Remove or rename one.")
    text_paths = find_files(directory, {".txt"})
    label_paths = [path for path in text_paths if path.name.lower() not in _IGNORED_FILE_NAMES]
    rows_by_stem = {_get_relative_stem(path, directory): _read_rows(path) for path in label_paths}
    if unmatched := [stem for stem in rows_by_stem if stem not in image_paths]:
        raise InputError(
            f"{image_directory}: has no image for {len(unmatched)} of the label files, such as {unmatched[0]}.txt. "
            "Pass the image directory with --images."
        )
    joint_count, column_count = _infer_layout(
        [row for rows in rows_by_stem.values() for row in rows], joints, directory
    )
    has_unique_stems = len({normalize_id(path.stem) for path in image_paths.values()}) == len(image_paths)
    images, annotations = [], []
    for stem, path in image_paths.items():
        image_id = normalize_id(path.stem) if has_unique_stems else stem
        images.append(ImageInfo(image_id, path.relative_to(image_directory).as_posix(), read_image_size(path)))
        annotations += [_parse_annotation(row, column_count, images[-1]) for row in rows_by_stem.get(stem, ())]
    dataset = build_dataset(directory, get_default_joints(joint_count, joints), images, annotations, image_directory)
    # Category ids in Ultralytics results are 1-based.
    category_ids = tuple(sorted({int(label) + 1 for label in dataset.labels}))
    return copy.replace(dataset, category_ids=category_ids, label_paths=text_paths, notes=notes)


def find_validation_split(directory: Path) -> Path | None:
    """Return the subdirectory of `directory` with the validation split, or None if `directory` has no splits."""
    splits = sorted(path for path in directory.iterdir() if _SPLIT_PATTERN.fullmatch(path.name) and path.is_dir())
    validation_splits = [path for path in splits if path.name.lower().startswith("val")]
    if len(validation_splits) == 1:
        return validation_splits[0]
    if len(splits) > 1:
        names = ", ".join(path.name for path in splits)
        raise InputError(f"{directory}: has the splits {names}, and no single val split. Pass the directory of one.")
    return None


def _select_split(image_directory: Path, label_directory: Path) -> Path:
    """Return the subdirectory of `image_directory` for the split of `label_directory`, if it has one."""
    resolved = label_directory.resolve()
    split = resolved.parent.name if resolved.name == "labels" else resolved.name
    subdirectories = (f"images/{split}", f"{split}/images", split) if _SPLIT_PATTERN.fullmatch(split) else ()
    return next(filter(Path.is_dir, map(image_directory.joinpath, subdirectories)), image_directory)


def _find_image_directory(label_directory: Path) -> Path:
    """Map `set/labels/val` to `set/images/val` if that exists, and otherwise return `label_directory`."""
    resolved = label_directory.resolve()
    for parent in (resolved, *resolved.parents):
        if (
            parent.name == "labels"
            and (candidate := parent.with_name("images") / resolved.relative_to(parent)).is_dir()
        ):
            return candidate
    return label_directory


def _get_relative_stem(path: Path, directory: Path) -> str:
    return path.relative_to(directory).with_suffix("").as_posix()


def _read_rows(path: Path) -> list[Array]:
    rows: list[Array] = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.partition("#")[0].split()):
            continue
        location = f"{path}, line {line_number}"
        try:
            row = np.array(fields, float)
        except ValueError as error:
            raise InputError(f"{location}: {error}. Specify space-separated numbers.") from None
        if len(row) < _BOX_COLUMN_COUNT + 2 or not np.isfinite(row).all():
            raise InputError(f"{location}: expected a class, a box and then joints, all finite numbers.")
        if np.abs(row[1:]).max() > _MAX_COORDINATE:
            raise InputError(f"{location}: a value exceeds {_MAX_COORDINATE}. Specify fractions, not pixels.")
        if rows and len(row) != len(rows[0]):
            raise InputError(f"{location}: has {len(row)} numbers, but the first line has {len(rows[0])}.")
        rows.append(row)
    return rows


def _infer_layout(rows: list[Array], joints: Joints | None, directory: Path) -> tuple[int, int]:
    """Return the joint count and the column count per joint: 2 (x, y) or 3 (x, y, flag)."""
    lengths = sorted({len(row) for row in rows})
    if not lengths:
        raise InputError(f"{directory}: all label files are empty. Pass labels with one line per person.")
    if len(lengths) > 1:
        raise InputError(f"{directory}: has lines of {lengths[0]} and {lengths[1]} numbers. Use one keypoint set.")
    values = np.array(rows)[:, _BOX_COLUMN_COUNT:]
    value_count = values.shape[1]
    has_flags = value_count % 3 == 0 and np.isin(values[:, 2::3], (0, 1, 2)).all()
    if has_flags and not (joints and 2 * len(joints) == value_count):
        return value_count // 3, 3
    if value_count % 2:
        raise InputError(
            f"{directory}: {value_count} numbers follow each box. Specify x, y, flag (0, 1 or 2) per joint."
        )
    return value_count // 2, 2


def _parse_annotation(row: Array, column_count: int, image: ImageInfo) -> Annotation:
    size = np.array(image.size)
    values = row[_BOX_COLUMN_COUNT:].reshape(-1, column_count)
    flags = values[:, 2] if column_count == 3 else (values >= 0).all(axis=1) & values.any(axis=1)
    centre, extent = row[1:3] * size, row[3:5] * size
    keypoints = np.column_stack([values[:, :2] * size, flags])
    return Annotation(image.id, keypoints, [*(centre - extent / 2), *extent], label=str(int(row[0])))
