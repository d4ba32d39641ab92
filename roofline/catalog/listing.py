"""The `models` function."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import msgspec

from roofline.arguments import ensure_list, parse_arguments, parse_boolean, parse_strings
from roofline.catalog.card import Accuracy, PublishedCost, Survey
from roofline.catalog.resolver import Model, find_bundled_card, list_catalogue, load_model
from roofline.errors import InputError
from roofline.names import suggest_name
from roofline.results import ResultRecord, Results


class ModelSummary(ResultRecord, frozen=True, kw_only=True):
    """A model's card, and its counts at the card's input size."""

    name: str
    paradigm: str | None
    input: tuple[str, ...]
    description: str
    source: str
    licence: str
    weights_published: bool
    person_ap: float | None
    reconstruction: str
    survey: Survey | None
    published: PublishedCost | None
    preset: str | dict[str, Any] | None
    accuracy: tuple[Accuracy, ...]
    graph: str
    # None when the whole catalogue is listed, which reads only the cards.
    macs: int | None = None
    weights: int | None = None
    uncounted: tuple[str, ...] | None = None


@parse_arguments(model=parse_strings, keep_going=parse_boolean)
def models(model: str | Sequence[str] | None = None, *, keep_going: bool = False) -> Results[ModelSummary]:
    """Return the catalogue's cards, or only those named in `model`, with their MAC and weight counts."""
    if not model:
        return Results(_summarize_card(load_model(path)) for path in list_catalogue().values())
    results: Results[ModelSummary] = Results()
    for name in ensure_list(model):
        try:
            results.append(_summarize_with_counts(name))
        except InputError as error:
            if not keep_going:
                raise
            results.errors.append(str(error))
    return results


def _summarize_card(model: Model) -> ModelSummary:
    fields = msgspec.structs.asdict(model.card) | {"input": model.card.inputs, "graph": str(model.path)}
    return msgspec.convert(fields, ModelSummary)


def _summarize_with_counts(name: str) -> ModelSummary:
    from roofline.workload.counts import load_workload  # imports onnx, which listing the cards does not need

    if not (card_path := find_bundled_card(name)):
        hint = suggest_name(name, list_catalogue()) or " `roofline models` lists it; `roofline project` counts a file."
        raise InputError(f"{name}: not in the catalogue.{hint}")
    model = load_model(card_path)
    workload = load_workload(model.path, model.card.inputs)
    uncounted = tuple(node.name for node in workload.uncounted)
    return replace(_summarize_card(model), macs=workload.macs, weights=workload.weights, uncounted=uncounted)
