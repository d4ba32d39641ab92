"""The model card: metadata that an ONNX file does not contain."""

import re
from copy import replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from roofline.catalog.protocol import parse_protocol
from roofline.errors import InputError
from roofline.hardware.device import PRECISIONS
from roofline.io.schema import FileSchema, Positive, decode_record
from roofline.io.yaml import read_yaml
from roofline.names import normalize_name, resolve_choice
from roofline.options import Paradigm

# Distances, for which lower is better. Every other metric is a score from 0 to 1.
ERROR_METRICS = ("epe", "mpjpe", "pampjpe", "nme")


class Origin(StrEnum):
    measured = "measured"
    published = "published"


class BoxSource(StrEnum):
    labelled = "labelled"
    detector = "detector"


class Accuracy(FileSchema, kw_only=True, frozen=True, omit_defaults=False, dict=True):
    """One score of a model, with its data set, protocol and source."""

    metric: str
    value: float  # a fraction of 1; a stored score above 1 is read as a percentage
    dataset: str
    protocol: str = "not stated"
    origin: str = Origin.published  # any letter case in a file; `normalize_accuracy` resolves it to an `Origin`
    source: str = ""
    sha256: str | None = None  # of the ONNX file that was measured
    # The set-up of the score. None means that it is not stated.
    flip_test: bool | None = None
    boxes: str | None = None  # the source of a top-down model's person boxes; normalized to a `BoxSource`
    detector: str | None = None  # the name of that detector
    detector_ap: Positive | None = None  # its box AP for people on COCO val2017, on the scale of `value`
    precision: str | None = None
    input_size: str | None = None  # HEIGHTxWIDTH

    @property
    def lower_is_better(self) -> bool:
        return normalize_name(self.metric) in ERROR_METRICS


class PublishedCost(FileSchema, kw_only=True, frozen=True):
    """The counts that the authors published, for comparison with the graph's."""

    params_m: Positive | None = None
    gmacs: Positive | None = None
    source: str = ""
    note: str = ""


class Survey(FileSchema, kw_only=True, frozen=True):
    """The model's status among the 36 models of the UAV pose survey."""

    status: Literal["named", "implied", "stand-in"]
    name: str = ""
    finalist: bool = False


class Card(FileSchema, kw_only=True, frozen=True):
    format: Literal[1] = 1
    name: str = ""  # the file's stem by default
    graph: str = ""  # relative to the card; its stem with .onnx by default
    input: str | tuple[str, ...] = ()  # as for --input
    paradigm: str | None = None
    description: str = ""
    source: str = ""
    licence: str = ""  # an SPDX expression; other text passes no licence filter
    weights_published: bool = True  # False if trained weights are unavailable, so that it is never recommended
    person_ap: Positive | None = None  # a detector's box AP for people on COCO val2017
    reconstruction: str = ""  # how the graph differs from the original, where it was rebuilt from a description
    survey: Survey | None = None
    published: PublishedCost | None = None
    preset: str | dict[str, Any] | None = None  # the pre- and post-processing for `evaluate`
    accuracy: tuple[Accuracy, ...] = ()

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,) if isinstance(self.input, str) else self.input


def read_card(path: Path) -> Card:
    """Read and validate the card at `path`, deriving an unset `name` and `graph` from its stem."""
    card = decode_record(read_yaml(path), Card, path)
    try:
        return replace(
            card,
            name=card.name or path.stem,
            graph=card.graph or f"{path.stem}.onnx",
            paradigm=resolve_choice(card.paradigm, Paradigm, "paradigm") if card.paradigm else None,
            person_ap=_normalize_ap(card.person_ap, "person_ap"),
            accuracy=tuple(map(normalize_accuracy, card.accuracy)),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def normalize_accuracy(entry: Accuracy, percent: bool = False) -> Accuracy:
    """Return `entry` with a fractional value, canonical names, and its unset fields migrated from `protocol`.

    `percent` marks even a value <= 1 as a percentage.
    """
    value = entry.value
    if not value >= 0 or (value > 100 and not entry.lower_is_better):
        raise InputError(f"{entry.metric} is {value}. Expected a fraction from 0 to 1, or a percentage.")
    if (percent or value > 1) and not entry.lower_is_better:
        value = round(value / 100, 10)
    stated = parse_protocol(entry.protocol, is_from_evaluate=bool(entry.sha256))
    if entry.detector and not entry.boxes:
        stated["boxes"] = BoxSource.detector
    entry = replace(entry, **{name: field for name, field in stated.items() if getattr(entry, name) is None})
    return replace(
        entry,
        value=value,
        origin=resolve_choice(entry.origin, Origin, "origin"),
        boxes=_resolve_box_source(entry.boxes) if entry.boxes else None,
        detector_ap=_normalize_ap(entry.detector_ap, "detector_ap"),
        precision=resolve_choice(entry.precision, PRECISIONS, "precision") if entry.precision else None,
        input_size=_normalize_input_size(entry.input_size) if entry.input_size else None,
    )


def _resolve_box_source(name: str) -> BoxSource:
    is_alias = normalize_name(name) in ("gt", "groundtruth", "labeled")
    return BoxSource.labelled if is_alias else resolve_choice(name, BoxSource, "boxes")


def _normalize_ap(value: float | None, key: str) -> float | None:
    if value is not None and not 0 < value <= 100:
        raise InputError(f"{key} is {value}. Expected a fraction from 0 to 1, or a percentage.")
    return round(value / 100, 10) if value and value > 1 else value


def _normalize_input_size(text: str) -> str:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)):
        raise InputError(f"input_size is '{text}'. Expected HEIGHTxWIDTH, such as 256x192.")
    return f"{int(match[1])}x{int(match[2])}"
