"""Checking one model against one budget, on each of the budget's devices."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from roofline.budget.baseline import load_baseline_model
from roofline.budget.config import Budget
from roofline.budget.records import Checked
from roofline.budget.regression import MISSING_FROM_BASELINE, evaluate_regression
from roofline.budget.suggestions import ChangeSearch
from roofline.catalog.resolver import Model
from roofline.hardware.device import Device
from roofline.projection.blockers import BlockerKind, find_blockers
from roofline.projection.network import AnalyzedModel
from roofline.projection.project import project_model
from roofline.projection.records import Projection
from roofline.selection.accuracy import evaluate_min_accuracy
from roofline.selection.constraints import ConstraintSet, Outcome

_MAX_MODELS_FOR_SIZE_SEARCH = 3  # with more, searching for the largest passing input would dominate the run


def analyze_model(model: Model, budget: Budget, inputs_source: Path | None) -> AnalyzedModel:
    """`inputs_source` is the file that `budget.inputs` comes from, or None if the caller passed them as an option."""
    network = AnalyzedModel(model, budget.inputs, budget.batch)
    if inputs_source:
        network.validate_declared_inputs(budget.inputs or (), str(inputs_source))
    return network


def check_model(
    model: Model, budget: Budget, devices: Sequence[Device], model_count: int, inputs_source: Path | None
) -> list[Checked]:
    """`model_count` is the number of models in the whole run."""
    network, constraints = analyze_model(model, budget, inputs_source), ConstraintSet.from_options(budget)
    common_outcomes = []
    baseline = None
    if budget.baseline and not (baseline := load_baseline_model(network, Path(budget.baseline), model_count == 1)):
        common_outcomes.append(MISSING_FROM_BASELINE)
    search = ChangeSearch(network, budget, vary_shapes=model_count <= _MAX_MODELS_FOR_SIZE_SEARCH)
    results = []
    for device in devices:
        projection = project_model(network, device, budget)
        outcomes = [
            *_evaluate_blockers(projection, budget),
            *(constraint.evaluate_projection(projection, budget.statistic) for constraint in constraints),
            *([evaluate_min_accuracy(network, projection, budget, budget.min_accuracy)] if budget.min_accuracy else []),
            *common_outcomes,
        ]
        regression = evaluate_regression(network, baseline, device, budget) if baseline else None
        outcomes += [regression.outcome] if regression else []
        is_fast_enough = constraints.is_fast_enough(projection, budget.statistic)
        results.append(
            Checked(
                **asdict(projection),
                budget=budget.name,
                baseline=budget.baseline,
                passed=all(outcome.passed for outcome in outcomes),
                outcomes=tuple(outcomes),
                grown=regression.grown if regression else (),
                changes=regression.changes if regression else (),
                would_fit=() if is_fast_enough else search.find_passing_changes(projection, device),
            )
        )
    return results


def _evaluate_blockers(projection: Projection, budget: Budget) -> Iterator[Outcome]:
    for kind, _, message in find_blockers(projection):
        if kind is not BlockerKind.uncounted:
            yield Outcome(check=kind, passed=False, message=message)
        elif budget.allow_uncounted:
            yield Outcome(check=kind, passed=True, message=message)
        else:
            yield Outcome(check=kind, passed=False, message=f"{message} To accept that, set allow_uncounted.")
    if not projection.evidence.verified and not projection.unsupported:
        remedy = "" if budget.allow_unverified else " If it does, set allow_unverified."
        message = f"Not known to compile for this NPU.{remedy}"
        yield Outcome(check="verified", passed=bool(budget.allow_unverified), message=message)
