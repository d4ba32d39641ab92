from collections import defaultdict
from itertools import groupby

from roofline.catalog.scores import format_score
from roofline.formatting import format_number, format_range, format_si
from roofline.projection.blockers import get_blocker_label
from roofline.projection.messages import list_frame_notes, list_rate_notes, list_warnings
from roofline.render.boards import build_board_blocks, compares_devices
from roofline.render.document import Block, Paragraph, Style, Table, create_footnotes, create_warnings
from roofline.render.report.appendix import group_by_text
from roofline.render.verdicts import (
    build_recommendation_blocks,
    build_verdict_blocks,
    create_details_table,
    leads_with_recommendation,
)
from roofline.selection.accuracy import format_provenance
from roofline.selection.records import Exclusion, Ranked, Ranking, RankingGroup
from roofline.selection.verdict_text import format_candidate, format_setups, is_overlapping

_MAX_UNTRUNCATED_ROWS = 20  # a longer ranking is truncated to its top rows and its Pareto front
_TOP_ROW_COUNT = 10
_EXCLUSION_MARKERS: dict[Exclusion | None, str] = {Exclusion.unverified: " !", Exclusion.no_weights: " ~"}

type _Footnotes = dict[str, int]  # footnote number by the provenance of a score


def build_ranking_view(ranking: Ranking, show_all: bool) -> list[Block]:
    blocks = build_recommendation_blocks(ranking) if leads_with_recommendation(ranking) else []
    if compares_devices(ranking) and ranking.groups:
        blocks += [*build_board_blocks(ranking), ""]
    blocks += build_verdict_blocks(ranking, show_all)
    sections: list[Block] = []
    footnotes: _Footnotes = {}
    for _, groups in groupby(ranking.groups if show_all or not ranking.is_search else [], lambda group: group.device):
        sections += _build_device_section(list(groups), ranking, show_all, footnotes)
    for text, number in footnotes.items():
        protocol, separator, causes = text.partition(". Adjusted for ")
        sections += create_footnotes([f"[{number}] {protocol}", *[f"    adjusted for {causes}"] * bool(separator)])
    footer = _build_footer(ranking, sections) if ranking.groups else []
    return [*blocks, *sections, *create_warnings(ranking.notes), *footer]


def _build_device_section(
    groups: list[RankingGroup], ranking: Ranking, show_all: bool, footnotes: _Footnotes
) -> list[Block]:
    unique_rows = list({(row.model, row.path): row for group in groups for row in group.rows}.values())
    truncate = not show_all and len(unique_rows) > _MAX_UNTRUNCATED_ROWS
    blocks: list[Block] = [Paragraph(f"{groups[0].device}: {format_setups(unique_rows)}", Style.headline)]
    mentioned_rows: list[Ranked] = []
    for group in groups:
        rows = [row for row in group.rows if row.meets or not ranking.constraints]
        if group is not groups[0] and not show_all and not any(row.path in ranking.named_paths for row in group.rows):
            continue
        if truncate and group is not groups[0]:
            rows = [row for row in rows if group.metric or row.path in ranking.named_paths]
            blocks += [_summarize_group(group, rows)] if rows else []
            continue
        visible_rows = _select_top_rows(rows, group.best_row_at_slow_end) if truncate else rows
        mentioned_rows += visible_rows
        if visible_rows:
            blocks += [_format_title(group), _build_table(group, visible_rows, footnotes)]
        if group is not groups[0] and group.verdict:
            blocks += [f"In this group only. {group.verdict.headline}", create_details_table(group.verdict.details)]
        if hidden_count := len(rows) - len(visible_rows):
            blocks.append(Paragraph(f"{hidden_count} more are not shown: --all lists them.", Style.footnote))
        blocks += [""] if visible_rows else []
    blocks += _build_exclusions(unique_rows, ranking, truncate)
    mentioned_rows += [] if truncate else [row for row in unique_rows if get_blocker_label(row)]
    warnings = [(row.model, text) for row in mentioned_rows for text in list_warnings(row)]
    if truncate:  # the table marks unverified rows, and --all gives the reasons
        warnings = [(model, text) for model, text in warnings if not text.startswith("Unverified")]
    blocks += create_warnings(group_by_text(warnings))
    return blocks if blocks[-1] == "" else [*blocks, ""]


def _select_top_rows(rows: list[Ranked], pinned_row: Ranked | None) -> list[Ranked]:
    runnable_rows = [row for row in rows if not get_blocker_label(row)]
    return [row for index, row in enumerate(runnable_rows) if index < _TOP_ROW_COUNT or row.pareto or row is pinned_row]


def _format_title(group: RankingGroup) -> str:
    if score := group.rows[0].accuracy:
        return f"By deployed {score.metric} on {score.dataset}{' (less is better)' * score.lower_is_better}:"
    return "Unranked, with no score to compare:"


def _summarize_group(group: RankingGroup, rows: list[Ranked]) -> str:
    if group.metric is None:
        names = [f"{row.model} ({get_blocker_label(row) or _format_fps(row)})" for row in rows[:_TOP_ROW_COUNT]]
        return f"{_format_title(group)} {', '.join(names)}{', ...' * (len(rows) > _TOP_ROW_COUNT)}."
    best_row = group.best_row_at_slow_end or group.best_row
    best = f"the best is {format_candidate(best_row)}" if best_row else "none can be recommended"
    return f"Separate ranking by {group.metric} on {group.dataset}: {best}. --all shows it."


def _build_exclusions(rows: list[Ranked], ranking: Ranking, truncate: bool) -> list[Block]:
    blocks: list[Block] = []
    if violations := [_format_violation(row, ranking) for row in rows if not row.meets and not get_blocker_label(row)]:
        names = "" if truncate else f": {', '.join(violations)}"
        blocks.append(f"{len(violations)} left out by the limit of {ranking.constraints.format_limits()}{names}.")
    models_by_label = defaultdict(list)
    for row in rows if truncate else []:
        if label := get_blocker_label(row):
            models_by_label[label].append(row.model)
    blocks += create_warnings(
        f"Not recommended ({label}; --all says why): {', '.join(models)}." for label, models in models_by_label.items()
    )
    return blocks


def _format_violation(row: Ranked, ranking: Ranking) -> str:
    value = _format_fps(row) if ranking.constraints.is_feasible(row) else format_si(row.expected.memory_bytes, "B")
    return f"{row.model} ({value})"


def _format_fps(row: Ranked) -> str:
    return f"{format_number(row.expected.fps)} FPS"


def _build_table(group: RankingGroup, rows: list[Ranked], footnotes: _Footnotes) -> Table:
    """Build the table of `rows`, without its empty columns, and add the provenance of their scores to `footnotes`."""
    headers = [">#", "Model", f">{group.metric or ''}", "", "", ">FPS", ">80% interval", "Licence"]
    cells = [_format_row(row, rows, footnotes) for row in rows]
    indices = [index for index in range(len(headers)) if any(row[index] for row in cells)]
    return Table([headers[index] for index in indices], [[row[index] for index in indices] for row in cells])


def _format_row(row: Ranked, rows: list[Ranked], footnotes: _Footnotes) -> list[str]:
    score, expected, blocker = row.accuracy, row.expected, get_blocker_label(row)
    marker = "?" if row.meets and not row.meets_slow_end else " "
    score_range = ""
    others = [other.accuracy for other in rows if other is not row and other.accuracy]
    if score and score.deployed.adjustments and any(is_overlapping(score, other) for other in others):
        score_range = f"{format_score(score, score.deployed.low)}-{format_score(score, score.deployed.high)}"
    return [
        f"{'*' * row.pareto}{row.rank or '-'}" if score else "",
        row.model + _EXCLUSION_MARKERS.get(row.exclusion, ""),
        format_score(score, score.deployed.value) if score else "",
        score_range,
        f"[{footnotes.setdefault(format_provenance(score), len(footnotes) + 1)}]" if score else "",
        "- " if blocker else f"{format_number(expected.fps)}{marker}",
        blocker or format_range(expected.low_fps, expected.high_fps),
        row.licence or "",
    ]


def _build_footer(ranking: Ranking, sections: list[Block]) -> list[Block]:
    rows = [row for group in ranking.groups for row in group.rows]
    shown = list(ranking) or rows
    if not sections:  # a search shows only the best rows of each device
        shown = [row for group in ranking.groups for row in (group.best_row, group.best_row_at_slow_end) if row]
    lines = [*list_rate_notes(rows), *list_frame_notes(shown)]
    if not sections:
        lines.append("--all shows every device in full.")
    elif any(isinstance(block, Table) for block in sections):
        subject = "no other" if all(row.evidence.verified for row in rows) else "no verified model"
        lines += [f"* Pareto front: {subject} is both as accurate and as fast."] * any(row.pareto for row in shown)
        lines += ["? Misses the rate at the slow end."] * any(row.meets and not row.meets_slow_end for row in ranking)
        names = {cell.text for block in sections if isinstance(block, Table) for row in block.cells for cell in row}
        lines += [
            f"{marker.strip()} Never recommended: {exclusion}."
            for exclusion, marker in _EXCLUSION_MARKERS.items()
            if any(row.exclusion == exclusion and row.model + marker in names for row in rows)
        ]
    return create_footnotes(lines)
