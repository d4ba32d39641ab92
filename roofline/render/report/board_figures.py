"""The charts across devices: the best accuracy against price and against the power budget."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from roofline.io.escaping import escape_control_characters
from roofline.render.charts.scatter import AxisSpec, Point, draw_pareto_chart
from roofline.render.document import Chart
from roofline.selection.recommendation import format_choice, format_choice_details
from roofline.selection.records import Choice, Ranking


def build_board_charts(ranking: Ranking) -> list[Chart]:
    """Build each chart for which at least two devices or modes have a value."""
    price_axis = AxisSpec("Approximate price, US dollars (log scale)", is_log=True)
    watts_axis = AxisSpec("Power budget of the mode, W (log scale)", is_log=True)
    return [
        *_build_chart(ranking, "price", price_axis, ranking.boards, lambda choice: choice.price_usd),
        *_build_chart(ranking, "watts", watts_axis, ranking.choices, lambda choice: choice.budget_w),
    ]


def _build_chart(
    ranking: Ranking,
    quantity: str,
    x_axis: AxisSpec,
    choices: Sequence[Choice],
    get_x: Callable[[Choice], float | None],
) -> list[Chart]:
    """Plot the sorted `choices`, except a mode that is no more accurate than one of its device at a lower x."""
    known = sorted(((x, choice) for choice in choices if (x := get_x(choice))), key=lambda entry: entry[0])
    entries = [
        (x, choice)
        for index, (x, choice) in enumerate(known)
        if choice is ranking.choices[0]
        or not any(other.device == choice.device and _is_as_accurate(other, choice) for _, other in known[:index])
    ]
    if len(entries) < 2:
        return []
    score = entries[0][1].accuracy
    scale, unit = (1, " (less is better)") if score.lower_is_better else (100, ", %")
    choices_by_position = defaultdict(list)  # coincident choices share one point
    for x, choice in entries:
        choices_by_position[x, scale * choice.accuracy.deployed.value].append(choice)
    points = [
        Point(
            name=first.device + (f" +{len(others)}" if others else ""),
            paradigm=None,
            x=x,
            y=y,
            tooltip=_format_tooltip([first, *others]),
            is_filled=not any(_is_as_accurate(other, first) for _, other in entries[: entries.index((x, first))]),
            is_selected=first is ranking.choices[0],
        )
        for (x, y), (first, *others) in choices_by_position.items()
    ]
    title, limits = f"Best accuracy against {quantity}", ranking.constraints.format_limits()
    subtitle = f"The most accurate model of each device{f' that reaches {limits} at the slow end' if limits else ''}"
    y_axis = AxisSpec(f"Deployed {score.metric} on {score.dataset}{unit}", False, score.lower_is_better)
    chart = draw_pareto_chart(title, subtitle, points, x_axis, y_axis, None, lower_x_is_better=True)
    caption = "Up and to the left is better."
    if any(len(group) > 1 for group in choices_by_position.values()):
        caption += " +N counts the other devices at the same point."
    if len(known) < len(choices):
        caption += " Those without a known value are left out."
    return [Chart(title, chart.svg, caption + chart.caption_suffix, f"accuracy-{quantity}", chart.render_png)]


def _format_tooltip(choices: Sequence[Choice]) -> str:
    lines = (line for choice in choices for line in (format_choice(choice), format_choice_details(choice)))
    return "\n".join(map(escape_control_characters, lines))


def _is_as_accurate(choice: Choice, other: Choice) -> bool:
    return choice.accuracy.sort_key >= other.accuracy.sort_key
