"""Projecting and scoring one model on the set-ups of a ranking."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from roofline.catalog.card import Accuracy
from roofline.catalog.licences import is_licence_allowed
from roofline.catalog.resolver import Model
from roofline.options import Paradigm, RankOptions
from roofline.projection.network import AnalyzedModel
from roofline.projection.records import Projection
from roofline.selection.accuracy import describe_deployment, get_valid_scores, list_eligible_scores
from roofline.selection.constraints import ConstraintSet
from roofline.selection.deployed import Deployment
from roofline.selection.setups import Setup, SetupPlan

# Extracts more data from a model while its graph is in memory. It runs in a worker, so it must be picklable.
type Inspector[T] = Callable[[AnalyzedModel, Setup, Projection], T]

_INTERVAL_MARGIN = 1.15  # a slower mode that has been measured may have a narrower interval, and a better slow end


class Trial(NamedTuple):
    """One model on one set-up."""

    projection: Projection
    deployment: Deployment


class Candidate(NamedTuple):
    model: Model
    trials: tuple[Trial, ...] = ()  # one per primary set-up; empty if its licence excludes the model
    alternative_trials: tuple[Trial | None, ...] = ()  # None where it cannot meet the limits
    scores: tuple[Accuracy, ...] = ()
    rejections: tuple[str, ...] = ()  # messages about the card's other scores
    inspections: tuple[Any, ...] = ()  # one per primary set-up, if there is an inspector

    @property
    def is_detector(self) -> bool:
        return self.trials[0].projection.paradigm == Paradigm.detector


class CandidateJob(NamedTuple):
    plan: SetupPlan
    options: RankOptions
    licences: frozenset[str] | None  # None allows any
    detector_ap: float | None
    inspector: Inspector[Any] | None
    skip_detectors: bool

    def evaluate_model(self, model: Model) -> list[Candidate]:
        if not self.plan.primary:
            return [Candidate(model)]
        if self.skip_detectors and model.card.paradigm == Paradigm.detector:
            return []
        if self.licences is not None and not is_licence_allowed(model.card.licence, self.licences):
            return [Candidate(model)]
        network = AnalyzedModel(model, self.options.inputs, self.options.batch)
        trials = [self._run_trial(network, setup) for setup in self.plan.primary]
        scores = get_valid_scores(network, self.options, list_eligible_scores(model.card.accuracy, self.options))
        inspections = tuple(
            self.inspector(network, setup, trial.projection)
            for setup, trial in zip(self.plan.primary, trials, strict=True)
            if self.inspector
        )
        return [Candidate(model, tuple(trials), self._run_alternatives(network, trials), *scores, inspections)]

    def _run_alternatives(self, network: AnalyzedModel, primary_trials: Sequence[Trial]) -> tuple[Trial | None, ...]:
        """Project only the modes for which no faster mode of the device has missed the limits."""
        missed = [
            setup for setup, trial in zip(self.plan.primary, primary_trials, strict=True) if self._misses_limits(trial)
        ]
        trials: list[Trial | None] = []
        for setup in self.plan.alternatives:
            trial = None if any(other.dominates(setup) for other in missed) else self._run_trial(network, setup)
            if trial and self._misses_limits(trial):
                missed.append(setup)
            trials.append(trial)
        return tuple(trials)

    def _misses_limits(self, trial: Trial) -> bool:
        is_too_slow = trial.projection.expected.low_fps * _INTERVAL_MARGIN < (self.options.min_fps or 0)
        return is_too_slow or not ConstraintSet.from_options(self.options).is_feasible(trial.projection)

    def _run_trial(self, network: AnalyzedModel, setup: Setup) -> Trial:
        projection = setup.project_network(network)
        return Trial(projection, describe_deployment(network, projection, self.detector_ap))
