"""The structure of a comparison report: the verdicts, a section for each device, then the appendix."""

from roofline.projection.blockers import list_blocker_messages
from roofline.render.boards import build_board_blocks, compares_devices
from roofline.render.document import Block, Bullets, Callout, Document, Heading
from roofline.render.report import appendix, figures, tables
from roofline.render.report.board_figures import build_board_charts
from roofline.render.report.comparison import Comparison, DeviceSection
from roofline.render.verdicts import build_recommendation_callout, leads_with_recommendation, list_verdict_details
from roofline.selection.constraints import ConstraintSet
from roofline.selection.verdict_text import format_setups

_MAX_MODELS_WITH_SUGGESTIONS = 3  # with more models, only the best row gets suggestions


def compose_document(comparison: Comparison, title: str | None = None) -> Document:
    ranking, sections = comparison.ranking, comparison.sections
    blocks: list[Block] = [Heading("Verdict")]
    if leads_with_recommendation(ranking):
        blocks.append(build_recommendation_callout(ranking))
    blocks += [callout for section in sections for callout in build_verdict(section)]
    if ranking.errors:
        headline = "Some models could not be read, and are not compared."
        blocks.append(Callout("Left out", headline, ranking.errors, False))
    if ranking.notes:
        blocks.append(Bullets(ranking.notes))
    if compares_devices(ranking):
        blocks += [Heading("Devices"), *build_board_charts(ranking), *build_board_blocks(ranking)]
    protocol_numbers: tables.ProtocolNumbers = {}
    for section in sections:
        blocks += [
            Heading(section.device.title),
            *_build_ranking_blocks(section, ranking.constraints, protocol_numbers),
        ]
        blocks += _build_network_blocks(section)
    blocks += [*appendix.build_assumptions(comparison), *appendix.build_sources(comparison)]
    return Document(title or "Pose model comparison", _format_summary(comparison), blocks)


def build_verdict(section: DeviceSection) -> list[Callout]:
    """Build the verdict of the first group of `section`. Those of the other groups precede their tables."""
    group = section.groups[0]
    if group.verdict is None:
        return []
    subject = f"{section.device.title}: {format_setups(group.rows)}"
    passed = group.best_row_at_slow_end is not None
    return [Callout(subject, group.verdict.headline, list_verdict_details(group), passed, has_labels=True)]


def _format_summary(comparison: Comparison) -> str:
    model_count, limits = len(comparison.sections[0].entries), comparison.ranking.constraints
    models = f"{model_count} model{'s' * (model_count != 1)}"
    devices = ", ".join(section.device.title for section in comparison.sections)
    if comparison.ranking.is_search:
        devices = f"{len({group.device for group in comparison.ranking.groups})} devices, with details for {devices}"
    requirements = ", ".join(filter(None, [limits.format_limits(), *comparison.filters]))
    requirements = f" Limits: {requirements}." if requirements else ""
    return f"{models} on {devices}.{requirements} Rates are projections, not measurements."


def _build_ranking_blocks(
    section: DeviceSection, limits: ConstraintSet, protocol_numbers: tables.ProtocolNumbers
) -> list[Block]:
    blocks: list[Block] = []
    needs_rate_chart = False
    for group in section.groups:
        charts = figures.build_accuracy_charts(section, group, limits)
        needs_rate_chart |= not charts
        title = f"By {group.metric} on {group.dataset}" if group.metric else "Unranked, with no score to compare"
        blocks.append(Heading(title, 3))
        if group.verdict and group is not section.groups[0] and len(group.rows) > 1:
            blocks += [f"In this group only. {group.verdict.headline}", Bullets(group.verdict.details)]
        blocks += [*charts, tables.build_ranking_table(group, limits, protocol_numbers)]
        blocks += tables.build_ranking_notes(group, protocol_numbers)
    blockers = [f"{entry.row.model}: {text}" for entry in section.entries for text in list_blocker_messages(entry.row)]
    if blockers:
        blocks += ["These are in no chart, and cannot be recommended:", Bullets(blockers)]
    if needs_rate_chart and (charts := figures.build_rate_charts(section, limits)):
        blocks += [Heading("All models by frame rate", 3), *charts]
    return blocks


def _build_network_blocks(section: DeviceSection) -> list[Block]:
    entries = section.runnable_entries
    if not entries:
        return []
    blocks: list[Block] = [Heading("Where a frame's time goes", 3), *figures.build_stage_charts(section)]
    blocks += [Heading("What limits each network", 3), *figures.build_roofline_charts(section)]
    blocks += [*figures.build_time_charts(section), tables.build_network_table(entries)]
    if len(entries) > _MAX_MODELS_WITH_SUGGESTIONS:
        best_row = next(filter(None, (group.best_row_at_slow_end or group.best_row for group in section.groups)), None)
        entries = [entry for entry in entries if entry.row is best_row]
    for row, profile in entries:
        items = [f"{item.gain_fraction:.0%} of its time: {item.problem} {item.remedy}" for item in profile.suggestions]
        if items:
            blocks += [f"What could be saved in {row.model}. A changed network needs training again.", Bullets(items)]
    return blocks
