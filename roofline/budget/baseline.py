"""Baseline files, which store each model's graph without its weights so that it can be projected again."""

import os
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec

from roofline.budget.stripping import strip_weights
from roofline.catalog.card import Card
from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.graph.limits import MAX_STRUCTURE_BYTES
from roofline.io.files import get_data_directory, read_text, replace_file
from roofline.io.named_path import is_temporary
from roofline.io.schema import FileSchema, decode_record
from roofline.projection.network import AnalyzedModel

MAX_BASELINE_BYTES = 500_000_000


class BaselineEntry(FileSchema, kw_only=True, frozen=True):
    model: str  # the path from the baseline's directory, without the suffix; or a catalogue or in-memory model's name
    inputs: tuple[str, ...]
    macs: int  # `macs` and `weights` are stored only to make diffs readable
    weights: int
    graph: bytes  # the output of `strip_weights`, compressed with zlib


class _BaselineFile(FileSchema, kw_only=True, frozen=True, omit_defaults=False):
    format: Literal[1]
    models: tuple[BaselineEntry, ...]


def create_entry(network: AnalyzedModel, baseline_path: Path) -> BaselineEntry:
    key, workload = _get_model_key(network.model, baseline_path), network.workload
    graph = zlib.compress(strip_weights(network.model.path))
    return BaselineEntry(model=key, inputs=network.inputs, macs=workload.macs, weights=workload.weights, graph=graph)


def read_baseline(path: Path) -> dict[str, list[BaselineEntry]]:
    """Return the entries by model key. A model has one entry per budgeted input size."""
    if not path.is_file():
        raise InputError(f"{path}: no such baseline. Create it with: roofline check --save-baseline {path}")
    status = path.stat()
    return _decode_baseline(path, path.absolute(), status.st_mtime_ns, status.st_size)


def write_baseline(path: Path, entries: Iterable[BaselineEntry], keep_others: bool) -> None:
    existing = read_baseline(path) if path.is_file() else {}  # raises rather than overwrite another kind of file
    updated = {(entry.model, entry.inputs): entry for entry in entries}
    kept_keys = existing.keys() - {key for key, _ in updated} if keep_others else ()
    merged = [*(entry for key in kept_keys for entry in existing[key]), *updated.values()]
    content = _BaselineFile(format=1, models=tuple(sorted(merged, key=lambda entry: (entry.model, entry.inputs))))
    replace_file(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def load_baseline_model(network: AnalyzedModel, baseline_path: Path, is_only_model: bool) -> AnalyzedModel | None:
    """Return the stored version of `network`. If `is_only_model`, a baseline of one model matches under any name."""
    baseline = read_baseline(baseline_path)
    fallback = next(iter(baseline.values())) if is_only_model and len(baseline) == 1 else []
    if not (entries := baseline.get(_get_model_key(network.model, baseline_path), fallback)):
        return None
    entry = max(entries, key=lambda entry: (entry.inputs == network.inputs, -entry.macs))
    try:
        graph = zlib.decompressobj().decompress(entry.graph, MAX_STRUCTURE_BYTES)
        if entry.inputs == network.inputs and graph == strip_weights(network.model.path):
            return network
        with TemporaryDirectory() as directory:
            path = Path(directory, "baseline.onnx")
            path.write_bytes(graph)
            return AnalyzedModel(Model(path, Card(name=entry.model)), entry.inputs)
    except zlib.error, InputError:
        message = f"{baseline_path}: the graph of {entry.model} is corrupt. Restore the file, or save it again."
        raise InputError(message) from None


def _get_model_key(model: Model, baseline_path: Path) -> str:
    if is_temporary(model.path):
        return model.name
    path = (model.card_path or model.path).absolute()
    if path.parent == get_data_directory("models"):
        return path.stem
    return Path(os.path.relpath(path.with_suffix(""), baseline_path.absolute().parent)).as_posix()


@lru_cache(maxsize=4)
def _decode_baseline(path: Path, absolute_path: Path, mtime_ns: int, size: int) -> dict[str, list[BaselineEntry]]:
    """Decode `path` once for all models of a run. The other parameters invalidate the cache when the file changes."""
    try:
        content = msgspec.json.decode(read_text(path, MAX_BASELINE_BYTES), type=dict)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a baseline: {error}. Name another file, or delete it and save again.") from None
    entries_by_model: dict[str, list[BaselineEntry]] = {}
    for entry in decode_record(content, _BaselineFile, f"{path} (read as a baseline)").models:
        entries_by_model.setdefault(entry.model, []).append(entry)
    return entries_by_model
