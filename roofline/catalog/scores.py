"""Grouping accuracy scores by benchmark."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from roofline.catalog.card import Accuracy, Origin
from roofline.errors import InputError
from roofline.names import normalize_name, suggest_name

type Benchmark = tuple[str, str]  # the normalized names of a metric and a data set

_SUBSET_SUFFIX = re.compile(r"\(first \d+ of \d+ images, labels \w+\)$")


def get_benchmark(score: Accuracy) -> Benchmark:
    return normalize_name(score.metric), normalize_name(score.dataset)


def override_scores(scores: Iterable[Accuracy], overrides: Sequence[Accuracy]) -> tuple[Accuracy, ...]:
    replaced = set(map(get_benchmark, overrides))
    return (*overrides, *(score for score in scores if get_benchmark(score) not in replaced))


def filter_scores(scores: Iterable[Accuracy], metric: str | None, dataset: str | None) -> list[Accuracy]:
    """Return the `scores` of `metric` and `dataset`. A prefix of the name matches: `coco` for `COCO val2017`.

    A prefix selects a subset from `evaluate --limit` only if it matches no whole data set.
    """
    matches = [score for score in scores if metric is None or normalize_name(score.metric) == normalize_name(metric)]
    if dataset is None:
        return matches
    exact = [score for score in matches if normalize_name(score.dataset) == normalize_name(dataset)]
    matches = exact or [score for score in matches if normalize_name(score.dataset).startswith(normalize_name(dataset))]
    return [score for score in matches if not _SUBSET_SUFFIX.search(score.dataset)] or matches


def require_scores(scores: Sequence[Accuracy], metric: str | None, dataset: str | None) -> None:
    """Raise `InputError` if `metric` or `dataset` is set, and none of `scores` matches."""
    if (metric or dataset) and not filter_scores(scores, metric, dataset):
        names = list(dict.fromkeys(f"{score.metric} on {score.dataset}" for score in scores))
        requested = f"{metric or 'a score'} on {dataset or 'any data set'}"
        hint = f"{suggest_name(requested, names)} They have: {'; '.join(names)}." if names else ""
        raise InputError(f"None of these models has {requested}.{hint}")


def select_benchmarks(
    models: Sequence[Sequence[Accuracy]], metric: str | None, dataset: str | None, preferred: Sequence[Accuracy] = ()
) -> list[Benchmark]:
    """Return benchmarks that cover every model with a score: those of `preferred` first, then the most common."""
    all_scores = [score for scores in models for score in scores]
    allowed = dict.fromkeys(map(get_benchmark, filter_scores(all_scores, metric, dataset)))
    preferred_keys = set(map(get_benchmark, preferred))
    measured = {get_benchmark(score) for score in all_scores if score.origin == Origin.measured}
    pending = [[key for key in dict.fromkeys(map(get_benchmark, scores)) if key in allowed] for scores in models]
    selected = []
    while counts := Counter(key for keys in pending for key in keys):
        best = max(counts, key=lambda key: (key in preferred_keys, counts[key], key[0] == "ap", key in measured))
        selected.append(best)
        pending = [keys for keys in pending if best not in keys]
    return selected


def format_score(score: Accuracy, value: float | None = None) -> str:
    """Format `value`, by default that of `score`, as a percentage, or unscaled if the metric is a distance."""
    value = score.value if value is None else value
    return f"{value:.4g}" if score.lower_is_better else f"{100 * value:.2f}".removesuffix("0")
