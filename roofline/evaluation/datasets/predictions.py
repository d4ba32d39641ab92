"""Reader and writer for COCO results files, which contain predicted keypoints or a detector's boxes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Id, Poses, normalize_id
from roofline.evaluation.datasets.json_file import OptionalBox, decode_json, is_json_array, parse_box
from roofline.io.files import read_text, replace_file

type RequiredField = Literal["keypoints", "bbox"]


class _Result(msgspec.Struct, gc=False, omit_defaults=True):
    image_id: Id
    score: float
    category_id: Id | None = None
    keypoints: list[float] = []
    bbox: OptionalBox = None
    file_name: str | None = None


class ResultsFile(NamedTuple):
    """One row per result, in file order."""

    image_ids: Sequence[Id]
    category_ids: Sequence[Id | None]
    keypoints: Array
    scores: Array
    boxes: Array
    file_names: Sequence[str | None]


def is_results_file(path: Path) -> bool:
    return not path.is_dir() and is_json_array(read_text(path))


def read_results(path: Path, required_field: RequiredField = "keypoints") -> ResultsFile:
    text = read_text(path)
    if text.strip() and not is_json_array(text):
        raise InputError(f"{path}: not a COCO results file (a JSON list of image_id, {required_field} and score).")
    entries = decode_json(text, list[msgspec.Raw], path)
    image_ids, category_ids, file_names = [], [], []
    keypoints, scores, boxes = np.empty((0, 0)), np.empty(len(entries)), np.full((len(entries), 4), np.nan)
    for index, entry in enumerate(entries):
        location = f"{path}: result {index + 1}"
        result = decode_json(entry, _Result, location)
        if not getattr(result, required_field):
            raise InputError(f"{location}: has no `{required_field}`. Add it.")
        values = result.keypoints if required_field == "keypoints" else []
        if index == 0:
            keypoints = np.empty((len(entries), len(values)))
        if len(values) % 3 or len(values) != keypoints.shape[1]:
            raise InputError(
                f"{location}: keypoints has {len(values)} numbers. Specify x, y and a score for every joint."
            )
        image_ids.append(result.image_id)
        file_names.append(result.file_name)
        category_ids.append(None if result.category_id is None else normalize_id(result.category_id))
        keypoints[index], scores[index] = values, result.score
        if box := parse_box(result.bbox, location):
            boxes[index] = box
    if not (is_finite := np.isfinite(keypoints).all(axis=1) & np.isfinite(scores)).all():
        raise InputError(f"{path}: result {is_finite.argmin() + 1}: keypoints and score must be finite numbers.")
    is_valid = (boxes[:, 2:] >= 0).all(axis=1) & np.isfinite(boxes).all(axis=1)
    if required_field == "bbox" and not is_valid.all():
        raise InputError(
            f"{path}: result {is_valid.argmin() + 1}: bbox has a negative size. Specify x, y, width, height."
        )
    skeletons = keypoints.reshape(len(entries), keypoints.shape[1] // 3, 3)
    return ResultsFile(image_ids, category_ids, skeletons, scores, boxes, file_names)


def resolve_image_indices(results: ResultsFile, dataset: Dataset) -> Array:
    """Return the index in `dataset.images` of each result's image, or -1.

    Ultralytics writes the file's stem as `image_id`, which may be another image's id, so `file_name` takes precedence.
    """
    id_indices = dataset.find_image_indices(results.image_ids)
    if not any(results.file_names) and (id_indices >= 0).all():
        return id_indices
    indices_by_key: dict[Id, set[int]] = defaultdict(set)
    for index, image in enumerate(dataset.images):
        for key in _list_file_keys(image.file_name) if image.file_name else ():
            indices_by_key[key].add(index)

    def find_index(image_id: Id, file_name: str | None, id_index: int) -> int:
        keys = _list_file_keys(file_name) if file_name else [normalize_id(image_id)]
        if matches := next(filter(None, map(indices_by_key.get, keys)), None):
            return next(iter(matches)) if len(matches) == 1 else id_index if id_index in matches else -1
        is_stem_id = normalize_id(image_id) == keys[-1]
        return -1 if is_stem_id and id_index >= 0 and dataset.images[id_index].file_name else id_index

    references = list(zip(results.image_ids, results.file_names, id_indices.tolist(), strict=True))
    index_by_reference = {reference: find_index(*reference) for reference in set(references)}
    name_indices = np.array([index_by_reference[reference] for reference in references], int)
    return name_indices if any(results.file_names) or (name_indices >= 0).all() else id_indices


def _list_file_keys(file_name: str) -> list[Id]:
    """Return the keys that identify `file_name`, most specific first: its path, its base name and its stem."""
    path = PurePosixPath(file_name.replace("\\", "/"))
    return [f"./{path}", path.name, normalize_id(path.stem)]


def read_poses(path: Path, dataset: Dataset, required_field: RequiredField = "keypoints") -> Poses:
    """Read the person results in `path`, and resolve their image ids against `dataset`."""
    results = read_results(path, required_field)
    image_indices = resolve_image_indices(results, dataset)
    if (unknown_rows := np.flatnonzero(image_indices < 0)).size:
        row = int(unknown_rows[0])
        example = f"file_name {name}" if (name := results.file_names[row]) else f"image_id {results.image_ids[row]}"
        raise InputError(
            f"{path}: {unknown_rows.size:,} results refer to images that {dataset.path.name} does not have, such as "
            f"{example}. Use the matching annotations."
        )
    mask = np.ones(len(image_indices), bool)
    # Tools number a single category 0 or 1 arbitrarily, so the results are filtered only if they have several.
    if len(set(results.category_ids)) > 1:
        mask = np.array([category_id in (None, *dataset.category_ids) for category_id in results.category_ids])
        if not mask.any():
            raise InputError(f"{path}: no result has the person category_id, {dataset.category_ids[0]}. Correct it.")
    return Poses.from_unsorted(image_indices[mask], results.keypoints[mask], results.scores[mask], results.boxes[mask])


def write_poses(path: Path, poses: Poses, dataset: Dataset) -> None:
    results = (
        _Result(dataset.images[image_index].id, float(score), dataset.category_ids[0], keypoints.ravel().tolist())
        for image_index, score, keypoints in zip(poses.image_indices, poses.scores, poses.keypoints, strict=True)
    )
    replace_file(path, b"[\n%b\n]\n" % b",\n".join(map(msgspec.json.encode, results)))
