"""The definition of one catalogue model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import nn

from roofline.catalog.card import Accuracy, PublishedCost, Survey

NO_LICENCE = "NOASSERTION"  # SPDX's value for a model of which no code or weights are published
IMPLIED = Survey(status="implied")
STAND_IN = Survey(status="stand-in")


def create_survey_entry(name: str, finalist: bool = False) -> Survey:
    """Return the entry of a model that the survey lists as `name`."""
    return Survey(status="named", name=name, finalist=finalist)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    build: Callable[[], nn.Module]
    size: tuple[int, int]  # height and width, as published
    fixed_size: bool = False  # the weights' shapes depend on the size
    opset: int = 13  # the highest that the TX2's TensorRT 8.2 reads
    paradigm: str
    description: str
    source: str
    licence: str  # the SPDX identifier of the makers' code and weights
    weights_published: bool = True
    person_ap: float | None = None  # of a detector
    preset: str | dict[str, Any] | None = None
    reconstruction: str = ""
    survey: Survey | None = None
    row: str = ""  # the model's name in published.csv
    protocol_note: str = ""  # appended to the protocol of those rows
    cost: PublishedCost | None = None  # overrides the counts in published.csv
    cost_note: str = ""  # why the graph's count differs from the published one
    other_accuracy: tuple[Accuracy, ...] = ()
