"""Distinguishing cards from other YAML files, and finding the models of a directory or a glob."""

import glob
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from roofline.catalog.card import Card
from roofline.errors import InputError
from roofline.io.files import read_text
from roofline.io.yaml import MAX_YAML_BYTES, read_yaml

CARD_SUFFIXES = (".yaml", ".yml")
_CARD_KEYS = frozenset(Card.__struct_fields__)
_BUDGET_KEYS = frozenset({"budgets", "devices", "device", "models", "model"})
_CARD_KEY_LINE = re.compile(r"(^|[{,])\s*(graph|paradigm|input|accuracy|preset)\b", re.IGNORECASE | re.MULTILINE)


class ModelFiles(NamedTuple):
    """The canonical paths that identify a model."""

    graph: Path
    card: Path | None


def has_card_suffix(path: Path) -> bool:
    return path.suffix.lower() in CARD_SUFFIXES


def list_sibling_yaml_files(graph_path: Path) -> list[Path]:
    return [path for path in map(graph_path.with_suffix, CARD_SUFFIXES) if path.is_file()]


def find_sibling_card(graph_path: Path) -> Path | None:
    return next(filter(find_card_graph, list_sibling_yaml_files(graph_path)), None)


def find_card_graph(path: Path) -> Path | None:
    """Return the graph of the card at `path`, or None if the file is another kind of YAML, such as a budget.

    A malformed card counts as a card, so that loading it reports the error.
    """
    default_graph = path.with_suffix(".onnx")
    try:
        fields = {str(key).strip().lower(): value for key, value in read_yaml(path).items()}
    except InputError:
        return default_graph if _may_be_malformed_card(path) else None
    graph = fields.get("graph")
    if isinstance(graph, str) and (graph.lower().endswith(".onnx") or _has_card_keys(fields)):
        return path.parent / graph
    if default_graph.is_file():
        return default_graph if _has_card_keys(fields) else None
    return default_graph if fields.keys() & {"paradigm", "accuracy"} and fields.keys() <= _CARD_KEYS else None


def identify_model(path: Path) -> ModelFiles:
    """Return a key that is equal for an ONNX file and its sibling card. Links to one file stay distinct."""
    card_path = path if has_card_suffix(path) else find_sibling_card(path)
    graph_path = (find_card_graph(path) or path.with_suffix(".onnx")) if card_path == path else path
    return ModelFiles(_canonicalize_path(graph_path), card_path and _canonicalize_path(card_path))


def deduplicate_models(paths: Iterable[Path]) -> list[Path]:
    """Keep one of `paths` per model, in order.

    A graph without a sibling card is dropped if a card in `paths` references it. Another tool's YAML file is dropped
    if the graph of the same stem is in `paths`, as after a shell has expanded `models/*`.
    """
    path_by_key: dict[Path, Path] = {}
    for path in paths:
        path_by_key.setdefault(_canonicalize_path(path), path)
    if all(map(has_card_suffix, path_by_key)):  # distinct cards are distinct models, so none has to be parsed
        return list(path_by_key.values())
    path_by_model: dict[ModelFiles, Path] = {}
    for key, path in path_by_key.items():
        if not has_card_suffix(path):
            path_by_model[identify_model(path)] = path
        elif key.with_suffix(".onnx") not in path_by_key or find_card_graph(path):
            path_by_model.setdefault(identify_model(path), path)
    referenced = {graph for graph, card in path_by_model if card}
    return [path for (graph, card), path in path_by_model.items() if card or graph not in referenced]


def find_directory_models(directory: Path) -> list[Path]:
    paths = sorted(path for path in directory.iterdir() if not path.name.startswith(".") and not path.is_dir())
    if not (model_paths := _select_models(paths)):
        raise InputError(f"{directory}: contains no .onnx file or model card.")
    return model_paths


def expand_glob(pattern: str) -> list[Path]:
    """Return the ONNX files and cards that match `pattern`, ignoring any other matches."""
    paths = sorted(path for path in map(Path, glob.glob(pattern, recursive=True)) if not path.is_dir())  # noqa: PTH207
    if not (model_paths := _select_models(paths)):
        raise InputError(f"{pattern}: matches no ONNX file or model card. Correct it, or export the models first.")
    return model_paths


def _select_models(paths: list[Path]) -> list[Path]:
    return deduplicate_models(
        [path for path in paths if path.suffix.lower() == ".onnx" or (has_card_suffix(path) and find_card_graph(path))]
    )


def _canonicalize_path(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _has_card_keys(fields: dict[str, Any]) -> bool:
    """Return whether `fields` has a paradigm, or at least half of its keys are card keys, possibly misspelled."""
    if "paradigm" in fields and not fields.keys() & _BUDGET_KEYS:
        return True
    card_key_count = sum(key in _CARD_KEYS or bool(get_close_matches(key, _CARD_KEYS, 1, 0.8)) for key in fields)
    return 2 * card_key_count >= len(fields) > 0


def _may_be_malformed_card(path: Path) -> bool:
    try:
        return bool(_CARD_KEY_LINE.search(read_text(path, MAX_YAML_BYTES)))
    except InputError:  # unreadable, too large or not UTF-8
        return path.with_suffix(".onnx").is_file()
