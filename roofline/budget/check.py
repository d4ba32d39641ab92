"""Assigning models to budgets, and running the checks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from roofline.budget.baseline import BaselineEntry, create_entry, read_baseline, write_baseline
from roofline.budget.config import Budget, BudgetFile, find_budget_file, read_budget_file
from roofline.budget.gate import analyze_model, check_model
from roofline.budget.records import Checked, Checks
from roofline.catalog.discovery import ModelFiles, has_card_suffix, identify_model
from roofline.catalog.resolver import Model, load_model, map_models, resolve_model_files
from roofline.errors import InputError
from roofline.io.files import StrPath
from roofline.io.outputs import validate_outputs
from roofline.options import ExecutionOptions
from roofline.projection.project import load_usable_devices

type _Job[R] = Callable[[Model], Iterable[R]]

_NO_MODEL = "No model is named. Name one, or set `models` in the budget."


class _Assignment(NamedTuple):
    budget: Budget
    paths: list[Path]


def check_budgets(
    overrides: Budget,
    execution: ExecutionOptions,
    budget_path: StrPath | None,
    baseline_path: StrPath | None,
    junit_path: StrPath | None = None,
) -> Checks:
    """Check the budgets of `budget_path` with `overrides` applied, after saving a baseline to `baseline_path`.

    `junit_path` is only validated here.
    """
    source = find_budget_file() if budget_path is None else Path(budget_path)
    errors: list[str] = []
    assignments = _assign_models(read_budget_file(source) if source else BudgetFile(), overrides, errors)
    if errors and not execution.keep_going:
        raise InputError(errors[0])
    _validate_output_paths(assignments, source, baseline_path, junit_path)
    inputs_source = source if overrides.inputs is None else None
    saved_count = 0
    if baseline_path is not None:
        keep_others = overrides.models is not None
        saved_count = _save_baseline(Path(baseline_path), assignments, execution, errors, keep_others, inputs_source)
        assignments = [assignment for assignment in assignments if assignment.budget.has_limits and saved_count]
    model_count = len({path for assignment in assignments for path in assignment.paths})
    tasks = [
        (assignment.paths, _create_check_job(assignment, source, model_count, inputs_source))
        for assignment in assignments
    ]
    return Checks(_run_jobs(tasks, execution, errors), dict.fromkeys(errors), source, saved_count)


def _assign_models(budget_file: BudgetFile, overrides: Budget, errors: list[str]) -> list[_Assignment]:
    """Pair each budget with its model files, appending to `errors` for each name that resolves to none.

    A model named in `overrides` is assigned to the budgets that cover it, or else to the file's top-level keys.
    """
    defaults = budget_file.defaults
    budgets = [defaults.merge_overrides(budget) for budget in budget_file.budgets] or [defaults]
    if overrides.models is None:
        return [
            _Assignment(budget.merge_overrides(overrides), resolve_model_files(budget.models or (), errors))
            for budget in budgets
        ]
    requested = {path: _identify_target(path) for path in resolve_model_files(overrides.models, errors)}
    assignments, covered, covered_by_other_card = [], set[Path](), set[Path]()
    for budget in budgets:
        models_by_graph = defaultdict(list)
        for path in resolve_model_files(budget.models, []) if budget.models else requested:
            files = requested.get(path) or _identify_target(path)
            models_by_graph[files.graph].append((path, files.card))
        path_by_model: dict[ModelFiles, Path] = {}
        for path, (graph, card) in requested.items():
            for budget_path, budget_card in models_by_graph[graph]:
                if budget_card in (card, None):
                    path_by_model[ModelFiles(graph, card)] = path
                    covered.add(path)
                elif not has_card_suffix(path):  # a graph selects each of the budget's cards that references it
                    path_by_model.setdefault(ModelFiles(graph, budget_card), budget_path)
                    (covered_by_other_card if card else covered).add(path)
        assignments.append(_Assignment(budget.merge_overrides(overrides), list(path_by_model.values())))
    fallback = defaults.merge_overrides(overrides)
    if not (fallback.has_limits and fallback.devices):
        covered |= covered_by_other_card
    assignments.append(_Assignment(fallback, [path for path in requested if path not in covered]))
    return [assignment for assignment in assignments if assignment.paths]


def _identify_target(path: Path) -> ModelFiles:
    """Identify the model at `path` with links resolved, so that a link is checked against the budget of its target."""
    graph, card = identify_model(path)
    return ModelFiles(graph.resolve(), card and card.resolve())


def _validate_output_paths(
    assignments: Sequence[_Assignment], source: Path | None, baseline_path: StrPath | None, junit_path: StrPath | None
) -> None:
    outputs = {"--save-baseline": baseline_path, "--junit": junit_path}
    validate_outputs({"--junit": junit_path}, [budget.baseline for budget, _ in assignments])
    may_overwrite = any(path is not None and Path(path).exists() for path in outputs.values())
    validate_outputs(outputs, [source, *(_iter_input_paths(assignments) if may_overwrite else ())])


def _iter_input_paths(assignments: Sequence[_Assignment]) -> Iterator[StrPath]:
    model_paths: set[Path] = set()
    for budget, paths in assignments:
        yield from budget.devices or ()
        model_paths.update(paths, resolve_model_files(budget.detector or (), []))
    for path in model_paths:
        yield path
        with suppress(InputError):  # reported when the model is checked
            yield from load_model(path).list_paths()


def _run_jobs[R](
    tasks: Sequence[tuple[list[Path], _Job[R]]], execution: ExecutionOptions, errors: list[str]
) -> list[R]:
    """Run each job over its paths, reporting progress over all of them and appending to `errors`."""
    records: list[R] = []
    offset, total = 0, sum(len(paths) for paths, _ in tasks)

    def report_progress(completed: int, _: int) -> None:
        if execution.progress:
            execution.progress(offset + completed, total)

    for paths, job in tasks:
        results = map_models(paths, job, execution._replace(progress=report_progress))
        records += results
        errors += results.errors
        offset += len(paths)
    return records


def _create_check_job(
    assignment: _Assignment, source: Path | None, model_count: int, inputs_source: Path | None
) -> _Job[Checked]:
    """Validate that the budget is complete, and return the job that checks one model against it."""
    budget, paths = assignment
    location = f"{source}{f', budget {budget.name}' if budget.name else ''}: " if source else ""
    if not budget.has_limits:
        destination = source or "roofline.yaml, or under [tool.roofline] in pyproject.toml"
        subject = f" for {paths[0]}" if paths else ""
        raise InputError(f"No budget{subject}. Pass a limit such as --min-fps 30, or set one in {destination}.")
    if budget.models is None:
        raise InputError(location + _NO_MODEL)
    if budget.devices is None:
        raise InputError(f"{location}No device is named. Pass --device, or set `devices` in the budget.")
    if budget.baseline:
        read_baseline(Path(budget.baseline))
    elif budget.max_regression is not None:
        raise InputError(f"{location}max_regression needs a baseline. Pass --baseline FILE, or set `baseline`.")
    devices = load_usable_devices(budget.devices, budget)
    budget = budget.require_whole_frame()
    return partial(check_model, budget=budget, devices=devices, model_count=model_count, inputs_source=inputs_source)


def _save_baseline(
    path: Path,
    assignments: Sequence[_Assignment],
    execution: ExecutionOptions,
    errors: list[str],
    keep_others: bool,
    inputs_source: Path | None,
) -> int:
    """Write the baseline unless there are `errors`, and return the number of graphs written."""
    tasks = [
        (paths, partial(_create_entries, budget=budget, path=path, inputs_source=inputs_source))
        for budget, paths in assignments
    ]
    entries = _run_jobs(tasks, execution, errors)
    if errors:
        errors.append(f"{path}: not written, because of the errors above.")
        return 0
    if not entries:
        raise InputError(_NO_MODEL)
    write_baseline(path, entries, keep_others)
    return len({(entry.model, entry.inputs) for entry in entries})


def _create_entries(model: Model, budget: Budget, path: Path, inputs_source: Path | None) -> list[BaselineEntry]:
    return [create_entry(analyze_model(model, budget, inputs_source), path)]
