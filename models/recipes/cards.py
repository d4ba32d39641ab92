"""Writing a model's card from its recipe and its rows of published.csv."""

import csv
from copy import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from ruamel.yaml import YAML

from models.recipes.recipe import Recipe
from roofline.catalog.card import Accuracy, Card, PublishedCost
from roofline.catalog.protocol import parse_protocol

DATASETS = {"coco": "COCO", "ochuman": "OCHuman"}
type Row = dict[str, str]


def write_card(recipe: Recipe, path: Path) -> None:
    rows = _find_rows(recipe)
    card = Card(
        name=recipe.name,
        input="1x3x{}x{}".format(*recipe.size),
        paradigm=recipe.paradigm,
        description=recipe.description,
        source=recipe.source,
        licence=recipe.licence,
        weights_published=recipe.weights_published,
        person_ap=recipe.person_ap,
        reconstruction=recipe.reconstruction,
        survey=recipe.survey,
        published=_get_published_cost(recipe, rows),
        preset=recipe.preset,
        accuracy=(*(_parse_accuracy(row, recipe.protocol_note) for row in rows), *recipe.other_accuracy),
    )
    yaml = YAML()
    yaml.width = 4096
    yaml.indent(sequence=4, offset=2)
    yaml.dump({"format": card.format} | _drop_empty_fields(msgspec.to_builtins(card)), path)


@cache
def _read_published_rows() -> list[Row]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _find_rows(recipe: Recipe) -> list[Row]:
    """Return the rows at `recipe.size`, COCO first. Multi-scale rows are excluded: they take ten forward passes."""
    height, width = map(str, recipe.size)
    rows = [
        row
        for row in _read_published_rows()
        if row["model"] == recipe.row
        and row["input_h"] == height
        and row["input_w"] in (width, "")
        and "multi-scale" not in row["protocol"]
    ]
    if recipe.row and not rows:
        raise LookupError(f"published.csv has no single-scale row for {recipe.row} at {height}x{width}")
    return sorted(rows, key=lambda row: row["dataset"] != "coco")


def _parse_accuracy(row: Row, protocol_note: str) -> Accuracy:
    dataset = f"{DATASETS[row['dataset']]} {row['split']}"
    return Accuracy(
        metric="AP",
        value=float(row["ap"]),
        dataset=dataset,
        protocol="; ".join(filter(None, (row["protocol"], protocol_note))),
        source=_format_source(row),
        **parse_protocol(row["protocol"], is_from_evaluate=False),
    )


def _get_published_cost(recipe: Recipe, rows: list[Row]) -> PublishedCost | None:
    if recipe.cost:
        return replace(recipe.cost, note=recipe.cost_note)
    if not rows or not rows[0]["published_gflops"]:
        return None
    row = rows[0]
    flops_per_mac = {"macs": 1, "2xmacs": 2}[row["flops_convention"]]
    return PublishedCost(
        params_m=float(row["params_m"]) if row["params_m"] else None,
        gmacs=float(row["published_gflops"]) / flops_per_mac,
        source=_format_source(row, file_index=-1),
        note=recipe.cost_note,
    )


def _format_source(row: Row, file_index: int = 0) -> str:
    """Cite file `file_index` of `row`. Of two files, the first contains the accuracy and the second the cost."""
    return f"{row['source_repo']}@{row['source_commit'][:12]} {row['source_path'].split(';')[file_index]}"


def _drop_empty_fields(value: Any) -> Any:
    """Return `value` with its empty fields removed recursively."""
    if isinstance(value, dict):
        return {key: _drop_empty_fields(item) for key, item in value.items() if item or item is False}
    return [_drop_empty_fields(item) for item in value] if isinstance(value, list | tuple) else value
