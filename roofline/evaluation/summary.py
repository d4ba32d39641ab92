"""The text of an evaluation: its dataset name, protocol, notes and model card entries."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from roofline.catalog.card import Accuracy
from roofline.evaluation.annotations import Dataset, Poses, Size
from roofline.evaluation.presets import Preset, make_preset
from roofline.evaluation.records import METRIC_NAMES, Evaluation, Run, Scores

_MIN_RELIABLE_IMAGE_COUNT = 30
_MIN_PLAUSIBLE_PCK = 0.3


def format_dataset_name(dataset: Dataset, name: str | None, total_image_count: int) -> str:
    """Append the fingerprint to `name`. Scores with equal names are ranked together, so it must identify the labels."""
    path = dataset.path.resolve()
    name = (name or "").strip() or (path.name if path.is_dir() else path.stem)
    images = f"{total_image_count} image{'s' * (total_image_count != 1)}"
    if len(dataset.images) < total_image_count:
        images = f"first {len(dataset.images)} of {images}"
    return f"{name} ({images}, labels {dataset.compute_fingerprint()})"


def describe_protocol(preset: Preset, input_size: Size, detections_path: Path | None, flip: bool) -> list[str]:
    box_source = f"detector boxes from {detections_path.name}" if detections_path else "gt boxes"
    defaults, values = map(msgspec.structs.asdict, (make_preset({"name": preset.name}), preset))
    overrides = [f"{key} {_format_value(value)}" for key, value in values.items() if value != defaults[key]]
    return [
        box_source if preset.is_top_down else "whole image",
        "flip test" if flip else "no flip test",
        f"{input_size[1]}x{input_size[0]}",
        ", ".join([f"preset {preset.name}", *overrides]),
    ]


def generate_notes(scores: Scores, poses: Poses, dataset: Dataset, max_people: int) -> Iterator[str]:
    if not len(poses.scores):
        yield (
            "No person was detected. If the model is quantised, check that its scores do not share a scale "
            "with pixel coordinates, which rounds them to 0."
        )
    elif (scores.metrics.pck or 0) < _MIN_PLAUSIBLE_PCK:
        yield (
            "Few joints are near their labels. Check the joints' order, the coordinates' "
            "unit, and the preset's channels, mean and std. --draw shows the skeletons."
        )
    if not dataset.sigmas:
        yield "AP, AR and OKS are unknown, as these joints have no published sigmas. Specify them with --set sigmas=."
    elif (person_count := int(dataset.sum_per_image(dataset.image_indices[dataset.is_scored]).max())) > max_people:
        yield (
            f"An image has {person_count:,} labelled people, and AP and AR count only the best {max_people} "
            "predictions of each. Raise --max-people to count them all."
        )
    if (image_count := dataset.count_annotated_images()) < _MIN_RELIABLE_IMAGE_COUNT:
        yield (
            f"The labelled people are in {image_count} image{'s' * (image_count != 1)}. With fewer than "
            f"{_MIN_RELIABLE_IMAGE_COUNT}, the intervals understate the uncertainty of the scores."
        )


def generate_card_entries(result: Evaluation, run: Run) -> Iterator[Accuracy]:
    for key, metric in METRIC_NAMES.items():
        if (value := getattr(result.metrics, key)) is not None:
            interval = result.intervals.get(key)
            interval_text = f"; 95% interval {interval.low:.1%} to {interval.high:.1%}" if interval else ""
            yield Accuracy(
                metric=metric,
                value=round(value, 6),
                dataset=result.dataset,
                protocol=result.protocol,
                origin="measured",
                source=f"roofline evaluate on {run.provider}; {result.people} people{interval_text}",
                sha256=run.sha256,
                flip_test=run.flip_test,
                boxes=run.boxes,
                detector=run.detector,
                precision=run.precision,
                input_size=run.input_size,
            )


def _format_value(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_format_value, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
