from collections.abc import Sequence

from roofline.catalog.card import Accuracy, PublishedCost, Survey
from roofline.catalog.listing import ModelSummary
from roofline.formatting import format_si
from roofline.render.document import Block, Paragraph, Style, Table, create_key_value_table


def build_catalog_view(models: Sequence[ModelSummary]) -> list[Block]:
    rows = [
        [
            model.name + (" *" if model.reconstruction else ""),
            model.paradigm or "",
            model.input[0].removeprefix("1x3x"),
            _format_coco_ap(model.accuracy),
            model.survey.status if model.survey else "",
        ]
        for model in sorted(models, key=lambda model: model.paradigm or "")
    ]
    headline = f"{len(models)} models. `roofline models NAME` shows one, and `roofline rank` compares them."
    return [
        Paragraph(headline, Style.headline),
        "",
        Table(["Model", "Paradigm", "Input", ">COCO AP", "UAV survey"], rows),
        "",
        Paragraph("AP is as published for val2017, under the protocol on each card; - means none.", Style.footnote),
        Paragraph("UAV survey: named in it, implied by it, or a stand-in for an unnamed model.", Style.footnote),
        Paragraph("* A reconstruction: its card says how it may differ from the original.", Style.footnote),
    ]


def build_card_view(models: Sequence[ModelSummary]) -> list[Block]:
    return [block for model in models for block in ("", *_build_card(model))][1:]


def _build_card(model: ModelSummary) -> list[Block]:
    macs = ("at least " if model.uncounted else "") + format_si(model.macs, "MACs")
    headline = f"{model.name}: {macs} and {format_si(model.weights)} weights at {', '.join(model.input)}"
    fields = [
        ("Paradigm", model.paradigm),
        *(("Accuracy", _format_accuracy(entry)) for entry in model.accuracy),
        ("Accuracy", "" if model.accuracy else "none recorded for this network"),
        ("Published cost", model.published and _format_published_cost(model.published)),
        ("Reconstruction", model.reconstruction),
        ("UAV survey", model.survey and _format_survey(model.survey)),
        ("Preset", model.preset.get("name") if isinstance(model.preset, dict) else model.preset),
        ("Source", model.source),
        ("Makers' licence", model.licence),
        ("Weights", "" if model.weights_published else "not published"),
        ("Person AP", model.person_ap and f"{100 * model.person_ap:g} on COCO val2017"),
    ]
    table = create_key_value_table([[label, value] for label, value in fields if value])
    return [Paragraph(headline, Style.headline), model.description, "", table]


def _format_coco_ap(entries: Sequence[Accuracy]) -> str:
    scores = [entry.value for entry in entries if (entry.metric, entry.dataset) == ("AP", "COCO val2017")]
    return f"{100 * scores[0]:.1f}" if scores else "-"


def _format_accuracy(entry: Accuracy) -> str:
    score = f"{entry.metric} {100 * entry.value:g} on {entry.dataset}"
    return f"{score} ({entry.protocol}), {entry.origin} in {entry.source}"


def _format_published_cost(cost: PublishedCost) -> str:
    counts = [f"{value:g} {unit}" for value, unit in ((cost.gmacs, "GMACs"), (cost.params_m, "M parameters")) if value]
    return f"{' and '.join(counts)}, in {cost.source}. {cost.note}".rstrip()


def _format_survey(survey: Survey) -> str:
    descriptions = {
        "named": f"our reading of its {survey.name}",
        "implied": "implied by its text",
        "stand-in": "stands in for a model that its text does not name",
    }
    return descriptions[survey.status] + (", one of four finalists" if survey.finalist else "")
