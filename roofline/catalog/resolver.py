"""Resolving files, cards, directories, globs and catalogue names to models, and mapping a job over them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from copy import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import msgspec

from roofline.arguments import ensure_list
from roofline.catalog.card import Card, read_card
from roofline.catalog.discovery import (
    deduplicate_models,
    expand_glob,
    find_directory_models,
    find_sibling_card,
    has_card_suffix,
    list_sibling_yaml_files,
)
from roofline.errors import InputError
from roofline.io.files import StrPath, get_data_directory
from roofline.io.named_path import NamedPath, get_proto, is_temporary
from roofline.names import normalize_name, suggest_name
from roofline.options import ExecutionOptions
from roofline.parallel import count_available_cores, disable_gc, map_tasks
from roofline.results import Results

_FILES_PER_WORKER = 3  # below this, starting a process costs more than it saves

type Models = StrPath | Sequence[StrPath]


class Model(msgspec.Struct, frozen=True, dict=True):
    """An ONNX file and its card. A file without a card gets a default one that has only its name."""

    path: Path
    card: Card
    card_path: Path | None = None
    ignored_path: Path | None = None  # a sibling YAML file that is not a card
    is_one_of_several: bool = False  # the run applies the same options to other models

    @cached_property
    def cache(self) -> dict[str, Any]:
        """Values that later stages derive once, and share among this model's input sizes and batch sizes."""
        return {}

    @property
    def name(self) -> str:
        return self.card.name

    @cached_property
    def is_bundled(self) -> bool:
        return not is_temporary(self.path) and self.path.parent.resolve() == get_data_directory("models").resolve()

    def list_paths(self) -> list[Path]:
        """Return every file of the model: its graph, its card and its external weight files, present or not."""
        return [self.path, *filter(None, [self.card_path]), *list_weight_paths(self.path)]


def list_weight_paths(path: Path) -> list[Path]:
    """Return the external weight files that the ONNX file at `path` references, sorted by name."""
    from roofline.graph.reader import iter_stored_tensors, read_model

    entries = (entry for tensor in iter_stored_tensors(read_model(path).proto) for entry in tensor.external_data)
    return [path.parent / name for name in sorted({entry.value for entry in entries if entry.key == "location"})]


def list_catalogue() -> dict[str, Path]:
    return {path.stem: path for path in sorted(get_data_directory("models").glob("*.yaml"))}


def find_bundled_card(name: str) -> Path | None:
    """Return the bundled card for `name`, ignoring case and separators."""
    return _index_catalogue().get(normalize_name(name))


@cache
def _index_catalogue() -> dict[str, Path]:
    return {normalize_name(stem): path for stem, path in list_catalogue().items()}


def find_model_files(name: StrPath) -> list[Path]:
    """Return one card or ONNX file for each model that the path or catalogue name `name` resolves to."""
    if isinstance(name, NamedPath):
        return [_resolve_named_path(name)]
    path = Path(name)
    if path.is_dir():
        return find_directory_models(path)
    if path.exists():
        return [path]
    if normalize_name(str(name)) in ("catalogue", "catalog"):
        return list(list_catalogue().values())
    if card_path := find_bundled_card(str(name)):
        return [card_path]
    hint = suggest_name(str(name), list_catalogue()) or " `roofline models` lists the catalogue."
    raise InputError(f"{name}: no such file, directory or catalogue model.{hint}")


def _resolve_named_path(path: NamedPath) -> NamedPath:
    if path.error:
        raise path.error
    if path.is_temporary:
        return path
    if len(paths := find_model_files(str(path))) > 1:
        raise InputError(f"{path}: contains {len(paths)} models, so it cannot have the one name '{path.model_name}'.")
    return NamedPath(paths[0], path.model_name)


def resolve_model_files(names: Models, errors: list[str]) -> list[Path]:
    """Return one card or ONNX file for each distinct model of `names`, which may include globs.

    A message is appended to `errors` for each name that resolves to no model.
    """
    paths: list[Path] = []
    for name in ensure_list(names):
        try:
            text = os.fspath(name)
            is_glob = not isinstance(name, NamedPath) and any(character in text for character in "*?[")
            paths += expand_glob(text) if is_glob and not Path(text).exists() else find_model_files(name)
        except InputError as error:
            errors.append(str(error))
    unnamed_paths = [path for path in paths if not isinstance(path, NamedPath)]
    distinct_paths = deduplicate_models(unnamed_paths)
    if len(unnamed_paths) == len(paths):
        return distinct_paths
    remaining_paths = set(distinct_paths)
    ordered_paths: list[Path] = []
    for path in paths:
        if isinstance(path, NamedPath):  # each name is a model of its own, even if two are for one file
            ordered_paths.append(path)
        elif path in remaining_paths:
            remaining_paths.remove(path)
            ordered_paths.append(path)
    return ordered_paths


def load_model(path: Path) -> Model:
    """Load the card at `path`, or the ONNX file at `path` with its sibling card of the same stem, if any."""
    if isinstance(path, NamedPath):
        if path.is_temporary:
            return Model(path, Card(name=path.model_name, graph=path.name))
        model = load_model(Path(path))
        return replace(model, card=replace(model.card, name=path.model_name))
    card_path = path if has_card_suffix(path) else find_sibling_card(path)
    if card_path is None:
        ignored_path = next(iter(list_sibling_yaml_files(path)), None)
        return Model(path, Card(name=path.stem, graph=path.name), ignored_path=ignored_path)
    card = read_card(card_path)
    graph_path = card_path.parent / card.graph
    sibling_graph = card_path.with_suffix(".onnx") if card_path == path else path
    if card_path != path and graph_path == path.with_suffix(".onnx"):  # `path` may have another suffix, such as .ONNX
        return Model(path, card, card_path)
    if sibling_graph.is_file() and not (graph_path.is_file() and graph_path.samefile(sibling_graph)):
        raise InputError(
            f"{card_path}: `graph` is {card.graph}, but the card is named after {sibling_graph.name}. "
            "Correct `graph`, or rename the card."
        )
    if not graph_path.is_file():
        raise InputError(f"{path}: its graph {graph_path} does not exist. Set `graph` to the ONNX file's name.")
    return Model(graph_path, card, card_path)


def resolve_model(name: StrPath) -> Model:
    paths = find_model_files(name)
    if len(paths) > 1:
        raise InputError(f"{name}: contains {len(paths)} models, and this command takes one. Pass its file.")
    return load_model(paths[0])


def map_models[R](models: Models, job: Callable[[Model], Iterable[R]], execution: ExecutionOptions) -> Results[R]:
    """Return the records of `job` for each model, in order. With more than one worker, `job` must be picklable.

    An in-memory model runs in this process, because sending its weights to a worker takes longer than the job.
    """
    keep_going, jobs, progress = execution
    results: Results[R] = Results()
    paths = resolve_model_files(models, results.errors)
    if results.errors and not keep_going:
        raise InputError(results.errors[0])
    stem_counts = Counter(path.model_name if isinstance(path, NamedPath) else path.stem for path in paths)
    tasks = [(path, stem_counts[path.stem] > 1 and not isinstance(path, NamedPath)) for path in paths]
    file_tasks = [task for task in tasks if get_proto(task[0]) is None]
    worker_count = min(jobs or count_available_cores(), len(file_tasks) // _FILES_PER_WORKER)
    run_job = partial(_run_job, job, len(tasks) > 1)
    with closing(map_tasks(run_job, file_tasks, worker_count)) as file_outcomes:
        for completed_count, task in enumerate(tasks, 1):
            outcome = next(file_outcomes) if get_proto(task[0]) is None else run_job(task)
            if isinstance(outcome, list):
                results += outcome
            elif keep_going:
                results.errors.append(outcome)
            else:
                raise InputError(outcome)
            if progress:
                progress(completed_count, len(tasks))
    results.errors = list(dict.fromkeys(results.errors))
    return results


@disable_gc()
def _run_job[R](job: Callable[[Model], Iterable[R]], is_one_of_several: bool, task: tuple[Path, bool]) -> list[R] | str:
    path, has_duplicate_stem = task
    try:
        model = replace(load_model(path), is_one_of_several=is_one_of_several)
        if has_duplicate_stem and model.name == path.stem:  # as in v1/model.onnx and v2/model.onnx
            model = replace(model, card=replace(model.card, name=path.with_suffix("").as_posix()))
        return list(job(model))
    except InputError as error:
        return str(error)
