"""The recommendation and the verdicts, as labelled lines for the terminal and as callouts for the reports."""

from collections.abc import Iterable

from roofline.formatting import format_number
from roofline.render.boards import compares_devices
from roofline.render.document import Block, Callout, Paragraph, Style, Table, create_key_value_table
from roofline.selection.recommendation import describe_alternatives, describe_recommendation
from roofline.selection.records import Ranking, RankingGroup
from roofline.selection.verdict_text import LEADER_LABELS


def leads_with_recommendation(ranking: Ranking) -> bool:
    """Return whether the choice is among several devices, or among modes other than that of the verdict."""
    return compares_devices(ranking) or any(choice.mode != ranking.groups[0].rows[0].mode for choice in ranking.choices)


def build_recommendation_blocks(ranking: Ranking) -> list[Block]:
    headline, *details = describe_recommendation(ranking)
    blocks: list[Block] = [Paragraph(headline, Style.headline)]
    blocks += [create_details_table(details)] if details else []
    if best := ranking.recommendation:
        blocks += [Paragraph(best.check_command, Style.command)] if best.check_command else []
        for title, *lines in describe_alternatives(best):
            blocks += ["", title, *([create_details_table(lines)] if lines else [])]
    return [*blocks, ""]


def build_recommendation_callout(ranking: Ranking) -> Callout:
    headline, *details = describe_recommendation(ranking)
    if best := ranking.recommendation:
        details += [f"Check: {best.check_command}"] if best.check_command else []
        for title, *lines in describe_alternatives(best):
            details.append("; ".join([title, *(line.partition(": ")[2] for line in lines)]))
    return Callout("Across devices and modes", headline, details, passed=best is not None, has_labels=True)


def build_verdict_blocks(ranking: Ranking, show_all: bool = False) -> list[Block]:
    """Build the verdict of each device. A search has only that of the recommended device, unless `show_all` is set."""
    blocks: list[Block] = []
    best = ranking.recommendation
    for group in ranking.main_groups:
        is_recommended = best is not None and best.device == group.device
        if group.verdict is None or (ranking.is_search and not show_all and not is_recommended):
            continue
        headline, details = group.verdict.headline, list_verdict_details(group)
        leader = group.best_row_at_slow_end
        is_repeated = is_recommended and leads_with_recommendation(ranking)
        if is_repeated and best and leader and (leader.model, leader.mode) == (best.model, best.mode):
            labels = (*LEADER_LABELS, "Set mode")  # these lines are in the recommendation
            if details := [line for line in details if line.partition(": ")[0] not in labels]:
                blocks += [Paragraph(f"Also on {group.device}", Style.headline), create_details_table(details), ""]
        else:
            mode = [f"Mode: {group.rows[0].mode}"] * is_repeated
            blocks += [Paragraph(headline, Style.headline), create_details_table([*mode, *details]), ""]
    return blocks


def list_verdict_details(group: RankingGroup) -> list[str]:
    """Return the details of the verdict of `group`, then its model's rate in a slower boot mode."""
    details = list(group.verdict.details) if group.verdict else []
    if (row := group.best_row_at_slow_end or group.best_row) and (boot := row.boot):
        details.append(f"Boot mode: {boot.mode}, where {row.model} gives {format_number(boot.fps)} FPS")
        details += [f"Set mode: {boot.command}"] if boot.command else []
    return details


def create_details_table(details: Iterable[str]) -> Table:
    """Align `details`, each of which has the form `Label: text`."""
    return create_key_value_table([line.split(": ", 1) for line in details])
