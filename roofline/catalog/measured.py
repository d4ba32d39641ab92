"""Saving measured accuracy to a model card, and rejecting it once the model file has changed."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from roofline.catalog.card import Accuracy, Card, read_card
from roofline.catalog.resolver import Model, list_weight_paths
from roofline.errors import InputError
from roofline.io.files import get_data_directory, replace_file
from roofline.io.named_path import is_temporary
from roofline.io.yaml import read_yaml
from roofline.io.yaml_round_trip import YamlDocument, append_mapping, find_key, list_comments
from roofline.names import normalize_name

_CHUNK_BYTES = 1 << 20
_PRESET_CLAUSE = re.compile(r"; preset (?![^;]*\bsigmas )[^;]*")  # other sigmas define another metric
_UPDATED_KEYS = ("flip_test", "boxes", "detector", "precision", "input_size")  # of a score that is measured again


def compute_model_sha256(path: Path) -> str:
    """Return the SHA-256 of the ONNX file at `path` followed by its external weight files, sorted by name."""
    from roofline.graph.reader import read_model

    model_file = read_model(path)
    if missing := model_file.list_missing_data_files():  # also rejects a weight file outside the model's directory
        raise InputError(f"{path}: its external weight file, {missing[0]}, is missing from its directory.")
    digest = hashlib.sha256()
    for file_path in (path, *list_weight_paths(path)):
        try:
            with file_path.open("rb") as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    digest.update(chunk)
        except OSError as error:
            raise InputError(f"{file_path}: cannot be read: {error.strerror}.") from None
    return digest.hexdigest()


def get_current_scores(model: Model) -> tuple[tuple[Accuracy, ...], tuple[str, ...]]:
    """Return the valid scores of `model`, and warnings about those measured on another file."""
    entries = model.card.accuracy
    if not any(entry.sha256 for entry in entries):
        return entries, ()
    try:
        digest = compute_model_sha256(model.path)
        reason = f"{model.path.name} has changed since it was measured. Measure it again: roofline evaluate --save."
    except InputError as error:
        digest, reason = None, f"the model cannot be compared with the one that was measured. {error}"
    stale = [entry for entry in entries if entry.sha256 and entry.sha256.strip().lower() != digest]
    datasets = " and ".join(dict.fromkeys(entry.dataset for entry in stale))
    warnings = (f"{model.name}: its accuracy on {datasets} is not used, because {reason}",) if stale else ()
    return _select_best_presets([entry for entry in entries if entry not in stale]), warnings


def _select_best_presets(entries: Sequence[Accuracy]) -> tuple[Accuracy, ...]:
    """Keep the best of the saved scores that differ only in their preset, so that a wrong setting can be corrected."""
    best: dict[Accuracy, Accuracy] = {}
    for entry in entries:
        protocol = _PRESET_CLAUSE.sub("", entry.protocol)
        key = replace(entry, value=0, source="", protocol=protocol) if entry.sha256 else entry
        select = min if entry.lower_is_better else max
        best[key] = select(best.get(key, entry), entry, key=lambda score: score.value)
    return tuple(best.values())


def is_size_allowed(card: Card, height: int, width: int) -> bool:
    """Return whether a score at `height` x `width` matches `card.input`, the size at which latency is projected."""
    from roofline.graph.inputs import parse_input

    return not card.inputs or any((height, width) in pairwise(parse_input(text)[1]) for text in card.inputs)


def get_writable_card_path(model: Model) -> Path:
    """Return the path that `save_accuracy` writes. Call it before a long run to fail early."""
    if is_temporary(model.path):
        raise InputError(f"{model.name}: is in memory, so it has no card to save to. Save it, and pass the file.")
    path = model.card_path or model.path.with_suffix(".yaml")
    if path.resolve().is_relative_to(get_data_directory("models").resolve()):
        raise InputError(f"{path}: belongs to the bundled catalogue. Copy the model to another directory to save.")
    if model.card_path is None and path.exists():
        raise InputError(f"{path}: exists, but is not the card of {model.path.name}. Rename one of them.")
    if not os.access(path.resolve().parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{path}: cannot be written. Copy the model to a writable directory to save.")
    return path


def save_accuracy(model: Model, entries: Sequence[Accuracy], defaults: Mapping[str, Any] | None = None) -> Path:
    """Write `entries` to the card of `model`, creating it if necessary, and return its path.

    An entry updates a measured one of the same metric, data set and protocol. `defaults` fill unset top-level keys.
    """
    path = get_writable_card_path(model)
    if model.card_path is None:
        text, expected, defaults = "", {}, {"format": 1, "graph": model.path.name, **(defaults or {})}
    else:
        read_card(path)  # validates edits made during a long run
        text, expected = path.read_bytes().decode(), _copy_as_json(read_yaml(path))
    _update_card(expected, entries, defaults or {})
    with suppress(YAMLError):
        document = YamlDocument(text)
        _update_card(document.root, entries, defaults or {})
        new_text = document.dump_text()
        actual = _copy_as_json(YAML(typ="safe", pure=True).load(new_text))
        if actual == expected and list_comments(new_text) == list_comments(text):
            replace_file(path, new_text)
            return path
    scores = ", ".join(f"{entry.metric} {entry.value}" for entry in entries)
    raise InputError(
        f"{path}: not modified, because saving ({scores}) would change another value or drop a comment. "
        "Rewrite the card in block style, without anchors, aliases or comments inside brackets."
    )


def _update_card(card: dict[Any, Any], entries: Sequence[Accuracy], defaults: Mapping[str, Any]) -> None:
    for name, value in {**defaults, "accuracy": []}.items():
        if card.get(key := find_key(card, name)) in (None, []):
            card[key] = _copy_as_json(value)
    stored = card[find_key(card, "accuracy")]
    for entry in entries:
        fields = {name: value for name, value in msgspec.to_builtins(entry).items() if value is not None}
        measured = (item for item in stored if item.get(find_key(item, "sha256")))
        if previous := next((item for item in measured if _get_identity(item) == _get_identity(fields)), None):
            for name in ("value", "source", "sha256"):
                if previous.get(key := find_key(previous, name)) is not None:
                    previous[key] = fields[name]
            for name in _UPDATED_KEYS:
                if name in fields:
                    previous[find_key(previous, name)] = fields[name]
        else:
            append_mapping(stored, fields)


def _copy_as_json(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))  # unlike `deepcopy`, this expands aliases


def _get_identity(entry: dict[Any, Any]) -> list[str]:
    return [normalize_name(str(entry.get(find_key(entry, key)))) for key in ("metric", "dataset", "protocol", "origin")]
