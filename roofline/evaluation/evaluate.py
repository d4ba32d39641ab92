"""`evaluate`: the keypoint accuracy of a model, or of a predictions file, on annotated images."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from roofline.arguments import (
    Inputs,
    parse_arguments,
    parse_boolean,
    parse_callback,
    parse_input_shapes,
    parse_mapping,
    parse_path,
    parse_signed_integer,
    parse_signed_number,
    parse_string,
)
from roofline.catalog.in_memory import ModelArgument, accept_in_memory_model
from roofline.catalog.measured import compute_model_sha256, get_writable_card_path, is_size_allowed, save_accuracy
from roofline.catalog.resolver import Model, resolve_model
from roofline.errors import InputError
from roofline.evaluation import summary
from roofline.evaluation.annotations import Dataset, Poses
from roofline.evaluation.datasets.predictions import read_poses, write_poses
from roofline.evaluation.datasets.reader import read_dataset
from roofline.evaluation.drawing import draw_poses, get_drawing_paths
from roofline.evaluation.images import list_image_paths, resolve_image_paths, resolve_orientations
from roofline.evaluation.joint_order import select_joint_order
from roofline.evaluation.joints import Joints, intersect_joints, list_joint_orders
from roofline.evaluation.metrics.score import DEFAULT_MAX_PEOPLE, ScoringOptions, compute_scores
from roofline.evaluation.presets import Preset, Settings, make_preset, merge_settings, parse_preset
from roofline.evaluation.records import Evaluation, Run
from roofline.io.files import StrPath
from roofline.io.outputs import validate_outputs
from roofline.results import Results

_MAX_PEOPLE_LIMIT = 1000
_JOINT_ORDER_IMAGE_COUNT = 24  # the sample on which the joint order of a model is inferred


class _Predictions(NamedTuple):
    source_name: str
    poses: Poses
    joints: Joints
    protocol: list[str]
    notes: list[str]
    run: Run | None = None


class _InferenceOptions(NamedTuple):
    detections_path: Path | None
    detections: Poses | None
    flip: bool
    input_shapes: Sequence[str]
    provider: str
    threads: int | None
    max_people: int
    save: bool
    progress: Callable[[int, int], None] | None


@accept_in_memory_model
@parse_arguments(
    annotations=parse_path,
    images=parse_path,
    predictions=parse_path,
    detections=parse_path,
    write_predictions=parse_path,
    draw=parse_path,
    preset=parse_preset,
    overrides=parse_mapping,
    flip=parse_boolean,
    save=parse_boolean,
    provider=parse_string,
    dataset_name=parse_string,
    threads=parse_signed_integer,
    max_people=parse_signed_integer,
    limit=parse_signed_integer,
    iou=parse_signed_number,
    min_score=parse_signed_number,
    progress=parse_callback,
)
def evaluate(
    model: ModelArgument | None = None,
    *,
    annotations: StrPath,
    images: StrPath | None = None,
    predictions: StrPath | None = None,
    preset: Settings = None,
    overrides: Mapping[str, Any] | None = None,
    detections: StrPath | None = None,
    flip: bool = False,
    inputs: Inputs = (),
    provider: str = "cpu",
    threads: int | None = None,
    iou: float = 0.9,
    min_score: float = 0.25,
    max_people: int = DEFAULT_MAX_PEOPLE,
    limit: int | None = None,
    dataset_name: str | None = None,
    save: bool = False,
    write_predictions: StrPath | None = None,
    draw: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
    example_input: Any = None,
) -> Results[Evaluation]:
    """Score `model`, or the COCO results file `predictions`, against `annotations`, and return one result.

    `preset` overrides the card's preset, and `overrides` overrides both. `iou` and `min_score` apply to the detection
    metrics. `save` writes the scores to the model's card. `progress` receives the completed and total image counts.
    `limit` scores only that many images, the first in order of id.
    """
    _validate_options(model, predictions, iou, min_score, max_people, limit)
    input_shapes = parse_input_shapes("inputs", inputs) or ()
    for name, value in {"save": save, "detections": detections, "flip": flip, "input": input_shapes}.items():
        if value and model is None:
            raise InputError(f"--{name} requires a MODEL, and does not apply to --predictions. Omit it.")
    resolved_model = None if model is None else resolve_model(model)
    settings = merge_settings(resolved_model.card.preset if resolved_model else None, preset, overrides)
    resolved_preset = make_preset(settings)
    if detections and resolved_preset.name and not resolved_preset.is_top_down:
        raise InputError(f"--detections is for top-down models, and the preset {resolved_preset.name} is not. Omit it.")
    if flip and resolved_preset.name and not resolved_preset.is_top_down:
        raise InputError(
            f"--flip is for top-down models, and the preset {resolved_preset.name} is not top-down. Omit it."
        )
    card_path = get_writable_card_path(resolved_model) if resolved_model and save else None

    image_directory, detections_path = (None if path is None else Path(path) for path in (images, detections))
    full_dataset = read_dataset(Path(annotations), image_directory, resolved_preset.joints)
    image_directory = full_dataset.image_directory or image_directory  # a reader may select a split's subdirectory
    total_image_count = len(full_dataset.images)
    dataset = full_dataset.select_images(np.arange(min(limit, total_image_count))) if limit else full_dataset
    if not dataset.is_scored.any():
        scope = f" in its first {limit} images (--limit)" if full_dataset.is_scored.any() else ""
        raise InputError(
            f"{annotations}: has no person with labelled joints{scope}, so there is nothing to score against."
        )
    image_paths = resolve_image_paths(dataset, image_directory) if resolved_model or draw else []
    drawing_paths = get_drawing_paths(Path(draw), dataset, image_paths) if draw else []
    if write_predictions or draw or save:
        input_paths = [annotations, predictions, detections, *full_dataset.label_paths]
        input_paths += list_image_paths(full_dataset, image_directory)
        # The card is the one input that --save updates. No other output may be the card, because both would write it.
        input_paths += [path for path in resolved_model.list_paths() if path != card_path] if resolved_model else []
        outputs: dict[str, StrPath | None] = {"--save": card_path, "--write-predictions": write_predictions or None}
        _validate_output_paths(outputs | {f"--draw ({path.name})": path for path in drawing_paths}, draw, input_paths)
    dataset = resolve_orientations(dataset, image_paths) if image_paths else dataset

    image_count = len(dataset.images)
    if resolved_model:
        boxes = (
            read_poses(detections_path, full_dataset, "bbox").select_first_images(image_count)
            if detections_path
            else None
        )
        options = _InferenceOptions(
            detections_path, boxes, flip, input_shapes, provider, threads, max_people, save, progress
        )
        predicted = _run_model(resolved_model, resolved_preset, dataset, image_paths, options)
    else:
        predicted = _read_predictions(Path(str(predictions)), resolved_preset, full_dataset, image_count)
    dataset = _select_predicted_joints(dataset, predicted.joints, resolved_preset)
    poses = predicted.poses.select_joints(predicted.joints, dataset.joints)
    uses_labelled_boxes = resolved_model is not None and resolved_preset.is_top_down and not detections
    scoring = ScoringOptions(iou, min_score, max_people, uses_labelled_boxes)
    result = _build_evaluation(predicted, poses, dataset, full_dataset, scoring, dataset_name)

    if write_predictions:
        write_poses(
            Path(write_predictions), poses if dataset.joints == full_dataset.joints else predicted.poses, dataset
        )
    if resolved_model and result.run and save:
        # With these fields, the card projects and evaluates the model as it was run.
        fields: dict[str, Any] = {"input": input_shapes[-1]} if input_shapes else {}
        fields |= {"paradigm": resolved_preset.paradigm, "preset": settings if len(settings) > 1 else result.run.preset}
        card_path = save_accuracy(resolved_model, list(summary.generate_card_entries(result, result.run)), fields)
        result = copy.replace(result, saved_to=str(card_path))
    if draw:
        path_pairs = list(zip(image_paths, drawing_paths, strict=True))
        draw_poses(poses, dataset, path_pairs, min_score, resolved_preset.joint_threshold)
    return Results([result])


def _validate_options(
    model: object, predictions: object, iou: float, min_score: float, max_people: int, limit: int | None
) -> None:
    if (model is None) == (predictions is None):
        raise InputError("Pass either a MODEL to run or a --predictions file.")
    if not 0 < iou <= 1:
        raise InputError(f"--iou must be > 0 and <= 1, got {iou}.")
    if not 0 <= min_score < float("inf"):
        raise InputError(f"--min-score must be a finite number >= 0, got {min_score}.")
    if not 1 <= max_people <= _MAX_PEOPLE_LIMIT:
        raise InputError(f"--max-people must be from 1 to {_MAX_PEOPLE_LIMIT}, got {max_people}.")
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be >= 1, got {limit}.")


def _validate_output_paths(
    outputs: Mapping[str, StrPath | None], drawing_directory: StrPath | None, input_paths: Sequence[StrPath | None]
) -> None:
    """Reject an output that is an input or another output, or that exists and is not a regular file."""
    validate_outputs({**outputs, "--draw": drawing_directory or None}, input_paths)
    for path in map(Path, filter(None, outputs.values())):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a directory or a device. Pass a file path.")


def _read_predictions(path: Path, preset: Preset, dataset: Dataset, image_count: int) -> _Predictions:
    """Read the predictions in `path` for the first `image_count` images of `dataset`."""
    poses = read_poses(path, dataset)
    joint_count = poses.keypoints.shape[1] if len(poses.scores) else len(preset.joints or dataset.joints)
    poses = copy.replace(poses, keypoints=poses.keypoints.reshape(len(poses.scores), joint_count, 3))
    joints, notes = select_joint_order(
        list_joint_orders(joint_count, preset.joints, dataset.joints, path), poses, dataset
    )
    return _Predictions(
        path.name, poses.select_first_images(image_count), joints, ["predictions made elsewhere"], notes
    )


def _run_model(
    model: Model, preset: Preset, dataset: Dataset, image_paths: Sequence[Path], options: _InferenceOptions
) -> _Predictions:
    # Imported lazily, so that scoring a predictions file does not load onnxruntime.
    from roofline.evaluation.inference import Network, Predictor, PresetError
    from roofline.evaluation.suggestions import suggest_presets
    from roofline.runtime.session import get_provider_name, resolve_provider

    network = Network(model, preset, options.input_shapes, options.provider, options.threads)
    if options.save and not is_size_allowed(model.card, *reversed(network.input_size)):
        raise InputError(
            f"{model.card_path}: declares the input {', '.join(model.card.inputs)}, so scores at another size cannot "
            "be saved in it. Copy the card, change its `input`, and pass the copy."
        )
    sha256 = compute_model_sha256(model.path)
    try:
        predictor = Predictor(network, dataset, options.max_people)
    except PresetError as error:
        raise InputError(f"{error} {suggest_presets(network, dataset, image_paths)}") from None
    joints, notes = predictor.joints, list[str]()
    if len(predictor.joint_orders) > 1:
        sample = predictor.predict_sample(dataset, image_paths, _JOINT_ORDER_IMAGE_COUNT)
        joints, notes = select_joint_order(predictor.joint_orders, *sample)
    predictor.configure_joints(joints, options.flip)
    dataset = _select_predicted_joints(dataset, joints, preset)
    network.inference_s = 0
    poses = predictor.predict_dataset(dataset, image_paths, options.detections, options.progress or (lambda *_: None))
    provider = get_provider_name(resolve_provider(options.provider))
    protocol = summary.describe_protocol(preset, network.input_size, options.detections_path, options.flip)
    run = Run(
        preset=preset.name,
        provider=provider,
        sha256=sha256,
        inference_s=round(network.inference_s, 3),
        flip_test=options.flip,
        boxes="detector" if options.detections_path else "labelled" if preset.is_top_down else None,
        detector=options.detections_path.stem if options.detections_path else None,
        precision=network.precision,
        input_size=f"{network.input_size[1]}x{network.input_size[0]}",
    )
    return _Predictions(model.name, poses, joints, protocol, notes, run)


def _select_predicted_joints(dataset: Dataset, joints: Joints, preset: Preset) -> Dataset:
    """Restrict `dataset` to the predicted `joints`, and apply the sigmas of `preset` if it has any."""
    dataset = dataset.select_joints(intersect_joints(joints, dataset.joints, dataset.path))
    if not dataset.is_scored.any():
        raise InputError(f"{dataset.path}: no annotation labels any of the model's joints. Use other annotations.")
    if not preset.sigmas:
        return dataset
    sigmas = dict(zip(joints, preset.get_sigmas(joints) or (), strict=True))
    return copy.replace(dataset, sigmas=tuple(sigmas[name] for name in dataset.joints))


def _build_evaluation(
    predicted: _Predictions,
    poses: Poses,
    dataset: Dataset,
    full_dataset: Dataset,
    options: ScoringOptions,
    name: str | None,
) -> Evaluation:
    scores = compute_scores(poses, dataset, options)
    protocol, labelled = list(predicted.protocol), full_dataset.joints
    notes = [*dataset.notes, *predicted.notes, *summary.generate_notes(scores, poses, dataset, options.max_people)]
    if missing := [joint for joint in labelled if joint not in dataset.joints]:
        protocol.append(f"{len(dataset.joints)} of {len(labelled)} joints")
        notes.append(f"These labelled joints are not predicted, and are not scored: {', '.join(missing)}.")
    if options.max_people != DEFAULT_MAX_PEOPLE:
        protocol.append(f"up to {options.max_people} people")
    return Evaluation(
        **msgspec.structs.asdict(scores),
        model=predicted.source_name,
        dataset=summary.format_dataset_name(dataset, name, len(full_dataset.images)),
        protocol="; ".join(protocol),
        images=len(dataset.images),
        total_images=len(full_dataset.images),
        people=int(dataset.is_scored.sum()),
        predictions=len(poses.scores),
        notes=tuple(notes),
        run=predicted.run,
    )
