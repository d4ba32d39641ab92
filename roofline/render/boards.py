"""The table that compares devices, shared by the terminal and the reports."""

import math
from collections.abc import Sequence

from roofline.backends.registry import get_runtime_title
from roofline.catalog.scores import format_score
from roofline.formatting import format_number, format_range
from roofline.options import Paradigm
from roofline.render.document import Block, Cell, Table, create_footnotes
from roofline.selection.recommendation import list_choices
from roofline.selection.records import Choice, Ranked, Ranking, RankingGroup

_MIN_MARGINAL_GAIN = 0.1  # relative to the score of a device's choice; a smaller gain gets no row
_MAX_LISTED_DEVICES = 2
_DEVICE_HEADERS = ("Device", "Mode", ">W", ">USD")
_MARGINAL_NOTE = "? Marginal: misses the rate at the slow end."
_PRICE_NOTE = "W is the mode's power budget. Prices are approximate: --price sets your own."


def compares_devices(ranking: Ranking) -> bool:
    return ranking.is_search or len({group.device for group in ranking.groups}) != 1


def build_board_blocks(ranking: Ranking) -> list[Block]:
    """Build a row for each device's choice or marginal model, and lines that name the other devices."""
    groups = ranking.main_groups
    entries = _list_board_entries(ranking, groups)
    unscored_rows = [row for group in groups if group.metric is None and (row := _find_fastest_row(group, ranking))]
    blocks: list[Block] = _build_unscored_blocks(unscored_rows, ranking) if unscored_rows else []
    if entries:
        score = entries[0][0].accuracy
        headers = [*_DEVICE_HEADERS, "Model", f">{score.metric}", ">FPS "]
        blocks += [
            f"Best model per device, by deployed {score.metric} on {score.dataset}:",
            Table(headers, [_build_board_row(*entry) for entry in entries], [0] if ranking.boards else []),
            *create_footnotes([_MARGINAL_NOTE] * any(is_marginal for _, is_marginal in entries)),
            *create_footnotes([_format_runtimes([choice for choice, _ in entries]), _PRICE_NOTE]),
        ]
    listed = {choice.device for choice, _ in entries} | {row.device for row in unscored_rows}
    devices_by_reason: dict[str, list[str]] = {}
    for group in groups:
        if group.device not in listed:
            devices_by_reason.setdefault(_explain_absence(group, ranking), []).append(group.device)
    return blocks + [f"{reason}: {', '.join(devices)}." for reason, devices in devices_by_reason.items()]


def _list_board_entries(ranking: Ranking, groups: list[RankingGroup]) -> list[tuple[Choice, bool]]:
    """Return each row's choice and whether it is marginal. A far more accurate marginal one follows its device's."""
    rows = (row for group in groups if (row := group.best_row) and not row.meets_slow_end)
    marginal_by_device = {choice.device: choice for choice in list_choices(rows)}
    entries = []
    for choice in ranking.boards:
        entries.append((choice, False))
        key, marginal = choice.accuracy.sort_key, marginal_by_device.pop(choice.device, None)
        if marginal and marginal.accuracy.sort_key - key > _MIN_MARGINAL_GAIN * abs(key):
            entries.append((marginal, True))
    return entries + [(choice, True) for choice in marginal_by_device.values()]


def _explain_absence(group: RankingGroup, ranking: Ranking) -> str:
    if any(row.meets for row in group.rows) or not any(map(ranking.constraints.is_feasible, group.rows)):
        return "No model can be recommended"
    return "Too slow"


def _find_fastest_row(group: RankingGroup, ranking: Ranking) -> Ranked | None:
    """Return the fastest pose model that can run, preferring one that may be recommended."""
    rows = (row for row in group.rows if row.paradigm != Paradigm.detector and ranking.constraints.is_feasible(row))
    return max(rows, key=lambda row: (not row.exclusion, row.expected.low_fps), default=None)


def _build_unscored_blocks(rows: list[Ranked], ranking: Ranking) -> list[Block]:
    """Compare devices by speed alone. Those that meet the limits at the slow end come first, the cheapest first."""
    rows = sorted(rows, key=_get_unscored_sort_key)
    has_several_models = len({row.model for group in ranking.groups for row in group.rows}) > 1
    headers = [*_DEVICE_HEADERS, ">FPS", "Model" if has_several_models else ">80% interval", "Usable"]
    cells: list[list[str | Cell]] = [
        [
            *_build_device_cells(row),
            Cell(format_number(row.expected.fps), row.expected.fps),
            row.model if has_several_models else format_range(row.expected.low_fps, row.expected.high_fps),
            _format_status(row),
        ]
        for row in rows
    ]
    footnotes = [_format_runtimes(rows), _PRICE_NOTE]
    title = "Fastest model per device:" if has_several_models else f"{rows[0].model} on each device:"
    return [title, Table(headers, cells), *create_footnotes(footnotes)]


def _format_status(row: Ranked) -> str:
    if not row.meets:
        return "too slow"
    return "unverified" if not row.evidence.verified else "yes" if row.meets_slow_end else "marginal"


def _get_unscored_sort_key(row: Ranked) -> tuple[bool, bool, float, float]:
    price_usd = row.price_usd if row.meets_slow_end and row.price_usd is not None else math.inf
    return bool(row.exclusion), not row.meets_slow_end, price_usd, -row.expected.low_fps


def _format_runtimes(rows: Sequence[Choice | Ranked]) -> str:
    devices_by_build: dict[str, dict[str, None]] = {}
    for row in rows:
        build = f"{get_runtime_title(row.runtime)} {row.precision.upper()}"
        devices_by_build.setdefault(build, {})[row.device] = None
    builds = sorted(devices_by_build, key=lambda build: len(devices_by_build[build]))
    texts = [f"{build} on {', '.join(devices_by_build[build])}" for build in builds]
    if len(builds) == 1 or len(devices_by_build[builds[-1]]) > _MAX_LISTED_DEVICES:
        texts[-1] = "otherwise " * (len(builds) > 1) + builds[-1]
    return f"Runtime: {'; '.join(texts)}."


def _build_device_cells(row: Choice | Ranked) -> list[str | Cell]:
    return [
        row.device,
        row.mode,
        Cell("-" if row.budget_w is None else f"{row.budget_w:g}", row.budget_w),
        Cell("-" if row.price_usd is None else f"{row.price_usd:,.0f}", row.price_usd),
    ]


def _build_board_row(choice: Choice, is_marginal: bool) -> list[str | Cell]:
    value = choice.accuracy.deployed.value
    return [
        *_build_device_cells(choice),
        choice.model,
        Cell(format_score(choice.accuracy, value), value),
        Cell(format_number(choice.fps) + ("?" if is_marginal else " "), choice.fps),
    ]
