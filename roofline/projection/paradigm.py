"""Determining whether a model runs once per frame or once per person."""

from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.options import Paradigm, RunOptions
from roofline.projection.network import AnalyzedModel

type _Resolution = tuple[str | None, tuple[str, ...]]

_PARADIGM_HINT = "Pass --paradigm top-down, bottom-up or one-stage, or set `paradigm` in the model's card."
_SPEED_LIMITS = frozenset({"min_fps", "max_latency_ms"})


def resolve_paradigm(network: AnalyzedModel, options: RunOptions) -> tuple[str | None, tuple[str, ...]]:
    """Return the paradigm of `network`, or None if it is unknown, and the assumptions made to determine it.

    `options.paradigm` overrides the card, and either overrides the inference from the graph.
    """
    model = network.model
    if model.card.paradigm or options.paradigm:
        paradigm, assumptions = _select_stated_paradigm(model, options.paradigm)
    else:
        paradigm, assumptions = _select_inferred_paradigm(network, options)
    if model.ignored_path:
        assumptions += (f"{model.ignored_path.name} is not a model card, so it is ignored.",)
    return paradigm, assumptions


def _select_stated_paradigm(model: Model, requested: Paradigm | None) -> _Resolution:
    """In a run of several models, `requested` may be meant for those without a card, so it must not hide a cost."""
    stated = model.card.paradigm
    if not stated or requested in (None, stated) or (model.is_one_of_several and model.is_bundled):
        return stated or requested, ()
    if model.is_one_of_several and stated == Paradigm.top_down:
        raise InputError(
            f"{model.card_path}: its paradigm is top-down, but {requested} is requested for all models. "
            "Correct the card, or give each model's paradigm in its card."
        )
    return requested, (f"It is taken to be {requested}, as requested, although its card says {stated}.",)


def _select_inferred_paradigm(network: AnalyzedModel, options: RunOptions) -> _Resolution:
    paradigm, evidence, is_ambiguous = network.paradigm_inference
    if paradigm:
        return paradigm, (f"Inferred to be {paradigm} from its outputs ({evidence}). --paradigm overrides that.",)
    if not options.is_whole_frame:
        return None, ()
    if options.detector is not None and options.detector.lower() != "none":
        return Paradigm.top_down, (
            "It is taken to be top-down, as a detector is named and no card gives its paradigm.",
        )
    if (options.people or 1) > 1 and (is_ambiguous or not evidence):
        raise InputError(
            f"{network.model.path}: the paradigm is unknown, and people is {options.people}. {_PARADIGM_HINT}"
        )
    if is_ambiguous and _SPEED_LIMITS & options.get_values().keys():
        raise InputError(
            f"{network.model.path}: its outputs ({evidence}) do not show whether it runs once per frame or once per "
            f"person, and the frame rate depends on that. {_PARADIGM_HINT}"
        )
    return None, ("No card gives its paradigm, so it is taken to run once a frame, with no detector.",)
