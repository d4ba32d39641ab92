"""Ranking models: evaluating them on each set-up, then assembling the groups, verdicts and recommendation."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from roofline.arguments import ensure_list
from roofline.catalog.accuracy_table import read_accuracy_table
from roofline.catalog.card import Accuracy
from roofline.catalog.licences import is_licence_allowed, parse_licences
from roofline.catalog.resolver import Model, Models, list_catalogue, map_models, resolve_model, resolve_model_files
from roofline.catalog.scores import override_scores, require_scores, select_benchmarks
from roofline.hardware.loader import DeviceNames
from roofline.hardware.power import format_mode_command
from roofline.names import normalize_name
from roofline.options import ExecutionOptions, RankOptions
from roofline.projection.pipeline import DEFAULT_DETECTOR
from roofline.selection.accuracy import get_detector_ap, is_size_matching
from roofline.selection.candidates import Candidate, CandidateJob, Inspector
from roofline.selection.check_command import format_check_command
from roofline.selection.constraints import ConstraintSet
from roofline.selection.crossover import CrossoverSearch
from roofline.selection.groups import Member, build_groups, rank_by_score
from roofline.selection.recommendation import build_recommendation, list_choices
from roofline.selection.records import Choice, Ranked, Ranking, find_best_row
from roofline.selection.setups import Setup, SetupPlan, plan_setups
from roofline.selection.verdict import build_verdict

_MAX_LISTED_MODELS = 5

type _ModelIndex = dict[tuple[str, str], Model]  # by name and path


def rank_models(
    models: Models | None, device_names: DeviceNames | None, options: RankOptions, execution: ExecutionOptions
) -> Ranking:
    options = options.require_whole_frame()
    return rank_and_inspect(models, plan_setups(device_names, options), options, execution, None)[0]


def rank_and_inspect(
    models: Models | None,
    plan: SetupPlan,
    options: RankOptions,
    execution: ExecutionOptions,
    inspector: Inspector[Any] | None,
) -> tuple[Ranking, list[Candidate]]:
    """Rank `models`, or the catalogue's pose models if None. Also return the candidates, with their inspections."""
    table = None if options.accuracy is None else read_accuracy_table(Path(options.accuracy))
    licences = parse_licences(options.licence) if options.licence else None
    job = CandidateJob(plan, options, licences, get_detector_ap(options), inspector, skip_detectors=models is None)
    names = list(list_catalogue().values()) if models is None else models
    evaluated = map_models(names, job.evaluate_model, execution)
    identities = [(candidate.model.name, candidate.model.path) for candidate in evaluated]
    overrides, notes = table.match_models(identities) if table and evaluated else ([[] for _ in evaluated], [])
    if evaluated:
        stated = [score for candidate in evaluated for score in candidate.model.card.accuracy]
        require_scores(stated + [score for scores in overrides for score in scores], options.metric, options.dataset)
    overrides = [scores for scores, candidate in zip(overrides, evaluated, strict=True) if candidate.trials]
    candidates = [candidate for candidate in evaluated if candidate.trials]
    ranking = _rank_candidates(candidates, overrides, plan, options)
    ranking.named_paths = _find_named_paths(models, evaluated)
    ranking.notes += notes + plan.notes
    if licences is not None and plan.primary:
        ranking.notes += _describe_licence_filter(evaluated, licences, ranking, options)
    ranking.errors, ranking.is_search = evaluated.errors, plan.is_search
    return ranking, candidates


def _find_named_paths(models: Models | None, candidates: Sequence[Candidate]) -> frozenset[str]:
    names = [name for name in ensure_list(models) if normalize_name(str(name)) not in ("catalogue", "catalog")]
    paths = set(resolve_model_files(names, []))
    return frozenset(str(model.path) for model, *_ in candidates if paths & {model.path, model.card_path})


def _describe_licence_filter(
    candidates: Sequence[Candidate], licences: frozenset[str], ranking: Ranking, options: RankOptions
) -> list[str]:
    notes, excluded = [], [candidate.model for candidate in candidates if not candidate.trials]
    if excluded:
        named = [f"{model.name} ({model.card.licence or 'unknown'})" for model in excluded]
        listing = f": {', '.join(named)}" if len(named) <= _MAX_LISTED_MODELS else ""
        notes.append(f"--licence leaves out {len(excluded)} of {len(candidates)} models{listing}.")
    if any(row.frame and row.frame.detector for row in ranking):
        card = resolve_model(options.detector or DEFAULT_DETECTOR).card
        if not is_licence_allowed(card.licence, licences):
            notes.append(f"The detector {card.name} ({card.licence or 'unknown'}) is outside --licence.")
    return notes


def _rank_candidates(
    candidates: Sequence[Candidate], overrides: Sequence[Sequence[Accuracy]], plan: SetupPlan, options: RankOptions
) -> Ranking:
    """Group by device and benchmark. The benchmarks of `overrides` come first, and then the most common ones."""
    constraints, model_scores = ConstraintSet.from_options(options), []
    notes = [rejection for candidate in candidates for rejection in candidate.rejections]
    for candidate, scores in zip(candidates, overrides, strict=True):
        name, inputs = candidate.model.name, candidate.trials[0].projection.inputs
        valid = [score for score in scores if is_size_matching(score, inputs)]
        if len(valid) < len(scores):
            notes.append(
                f"{name}: a score in {options.accuracy} is not used: its input_size is not that of {inputs[0]}."
            )
        if candidate.is_detector:
            notes.append(f"{name} is a detector, so it is not ranked.")
        model_scores.append(() if candidate.is_detector else override_scores(candidate.scores, valid))
    preferred = [score for scores in overrides for score in scores]
    benchmarks = select_benchmarks(model_scores, options.metric, options.dataset, preferred)
    all_trials = [candidate.trials + candidate.alternative_trials for candidate in candidates]
    groups, best_rows = [], []
    for index, setup in enumerate(plan.primary + plan.alternatives if candidates else ()):
        members = [
            Member(candidate.model, trial, scores)
            for candidate, trials, scores in zip(candidates, all_trials, model_scores, strict=True)
            if (trial := trials[index])
        ]
        rows_by_benchmark = [rank_by_score(members, benchmark, setup, constraints) for benchmark in benchmarks]
        if benchmarks and setup.is_recommendable:
            best_rows.append(find_best_row(rows_by_benchmark[0], at_slow_end=True))
        if index < len(plan.primary):
            groups += build_groups(members, rows_by_benchmark, setup, constraints)
    rows: dict[tuple[str, str, str], Ranked] = {}
    for row in (row for group in groups for row in group.rows if row.meets or not constraints):
        rows.setdefault((row.device, row.model, row.path), row)
    ranking = Ranking(rows.values(), groups, notes, constraints)
    models = {(model.name, str(model.path)): model for model, *_ in candidates}
    ranking.choices = _add_commands(list_choices(filter(None, best_rows)), models, plan)
    ranking.recommendation = build_recommendation(ranking.choices)
    _add_crossovers(ranking, models, plan)
    return ranking


def _add_commands(choices: Sequence[Choice], models: _ModelIndex, plan: SetupPlan) -> list[Choice]:
    setups = {(setup.device.name, setup.mode.name): setup for setup in plan.primary + plan.alternatives}
    completed = []
    for choice in choices:
        model, setup = models[choice.model, choice.path], setups[choice.device, choice.mode]
        check_command = format_check_command(model, setup, choice.runtime)
        completed.append(replace(choice, mode_command=format_mode_command(setup.mode), check_command=check_command))
    return completed


def _add_crossovers(ranking: Ranking, models: _ModelIndex, plan: SetupPlan) -> None:
    """Rebuild the verdicts with their crossover. A search does so only for the recommended device, as it is slow."""
    search = CrossoverSearch()
    setups = {setup.device.name: setup for setup in plan.primary}

    def find_crossover(setup: Setup, top_down: Ranked, one_stage: Ranked) -> int | None:
        pair = models[top_down.model, top_down.path], models[one_stage.model, one_stage.path]
        return search.find_people_count(*pair, setup)

    recommended_device = ranking.recommendation.device if ranking.recommendation else None
    for index, group in enumerate(ranking.groups):
        if group.metric and (not plan.is_search or group.device == recommended_device):
            verdict = build_verdict(group.rows, ranking.constraints, partial(find_crossover, setups[group.device]))
            ranking.groups[index] = replace(group, verdict=verdict)
