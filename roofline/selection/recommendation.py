"""Selecting one model, device and mode across devices."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import asdict

from roofline.backends.registry import get_runtime_title
from roofline.formatting import format_number, format_range
from roofline.projection.messages import format_people
from roofline.selection.accuracy import format_deployed
from roofline.selection.records import Choice, Ranked, Ranking, Recommendation
from roofline.selection.verdict_text import SCORE_HINT, describe_accuracy, format_candidate

_ACCURACY_TOLERANCE = 0.01  # one point of a score, or 1% of a distance


def list_choices(rows: Iterable[Ranked]) -> list[Choice]:
    """Sort the scored `rows` by deployed accuracy, then by the device's price, then by FPS at the slow end."""
    choices = [
        Choice(
            model=row.model,
            path=row.path,
            device=row.device,
            mode=row.mode,
            runtime=row.runtime,
            precision=row.precision,
            people=row.frame.people if row.frame else 1,
            accuracy=row.accuracy,
            fps=row.expected.fps,
            low_fps=row.expected.low_fps,
            high_fps=row.expected.high_fps,
            licence=row.licence,
            price_usd=row.price_usd,
            budget_w=row.budget_w,
        )
        for row in rows
        if row.accuracy
    ]
    return sorted(choices, key=lambda choice: (-choice.accuracy.sort_key, _get_price_key(choice), -choice.low_fps))


def build_recommendation(choices: Sequence[Choice]) -> Recommendation | None:
    """Recommend the first of the sorted `choices`."""
    if not choices:
        return None
    score = choices[0].accuracy
    tolerance = _ACCURACY_TOLERANCE * (score.deployed.value if score.lower_is_better else 1) + 1e-9
    close = [choice for choice in choices if choice.accuracy.sort_key >= score.sort_key - tolerance]
    return Recommendation(
        **asdict(choices[0]),
        cheapest=min((choice for choice in close if choice.price_usd is not None), key=_get_price_key, default=None),
        lowest_power=min(
            (choice for choice in close if choice.budget_w), key=lambda choice: choice.budget_w or 0, default=None
        ),
    )


def format_price(price_usd: float | None) -> str:
    return "price unknown" if price_usd is None else f"about ${price_usd:,.0f}"


def format_choice(choice: Choice) -> str:
    return f"{choice.model} on {choice.device}, mode {choice.mode}"


def format_choice_details(choice: Choice) -> str:
    return f"{format_deployed(choice.accuracy)}, {_format_speed(choice)}, {_format_board(choice)}"


def describe_recommendation(ranking: Ranking) -> Iterator[str]:
    """Yield a headline, then details of the form `Label: text`."""
    if (recommendation := ranking.recommendation) is None:
        yield from _describe_no_recommendation(ranking)
        return
    yield f"Recommended: {format_choice(recommendation)}"
    yield f"Speed: {_format_speed(recommendation)}, {format_people(recommendation.people)}"
    yield from describe_accuracy(recommendation.accuracy)
    yield f"Licence: {recommendation.licence or 'unknown'}"
    yield f"Device: {_format_board(recommendation)}"
    if recommendation.mode_command:
        yield f"Set mode: {recommendation.mode_command}"


def describe_alternatives(recommendation: Recommendation) -> Iterator[list[str]]:
    """Yield the title and the details of the cheapest and of the lowest-power choice."""
    margin = "1%" if recommendation.accuracy.lower_is_better else "one point"
    labels_by_choice: dict[Choice, list[str]] = {}
    for label, choice in (("cheapest", recommendation.cheapest), ("lowest power", recommendation.lowest_power)):
        if choice:
            labels_by_choice.setdefault(choice, []).append(label)
    for choice, labels in labels_by_choice.items():
        title = f"{' and '.join(labels).capitalize()} within {margin}"
        if format_choice(choice) == format_choice(recommendation):
            yield [f"{title}: the recommended one"]
        else:
            yield [
                f"{title}: {choice.device}, mode {choice.mode}",
                f"Model: {choice.model}, {format_deployed(choice.accuracy)}, {choice.licence or 'licence unknown'}",
                f"Speed: {_format_speed(choice)}",
                f"Device: {_format_board(choice)}",
            ]


def _describe_no_recommendation(ranking: Ranking) -> Iterator[str]:
    limits = ranking.constraints.format_limits()
    if not ranking.groups:
        yield "No recommendation: no device or no model passes the filters"
    elif ranking.groups[0].metric is None:
        yield from ("No recommendation: no model has a score", SCORE_HINT)
    else:
        yield f"No recommendation: no scored model {f'meets {limits} at the slow end' if limits else 'can be used'}"
        rows = (row for group in ranking.main_groups for row in group.rows if row.rank and not row.exclusion)
        if fastest := max(rows, key=lambda row: row.expected.low_fps, default=None):
            yield f"Fastest: {fastest.device}, {format_candidate(fastest)}"


def _format_speed(choice: Choice) -> str:
    rate = f"{format_number(choice.fps)} FPS ({format_range(choice.low_fps, choice.high_fps)})"
    return f"{rate} in {get_runtime_title(choice.runtime)} {choice.precision.upper()}"


def _format_board(choice: Choice) -> str:
    power = f"{choice.budget_w:g} W budget" if choice.budget_w else "power budget unknown"
    return f"{format_price(choice.price_usd)}, {power}"


def _get_price_key(choice: Choice) -> float:
    return math.inf if choice.price_usd is None else choice.price_usd
