"""A reproduction of the UAV pose survey's study."""

import roofline
from roofline.catalog.card import Survey
from roofline.formatting import format_si
from roofline.options import HostPipeline
from roofline.render.document import Block, Document, Heading, Table
from roofline.render.report import appendix, figures
from roofline.render.report.comparison import DeviceSection
from roofline.render.report.compose import build_verdict
from roofline.render.report.tables import create_number_cell, create_percent_cell, create_score_cell
from roofline.selection.verdict_text import format_setups
from studies.common import DEVICES, MIN_FPS, SUMMARY, format_fps, get_entry, run_comparison
from studies.survey_claims import build_choice_callout, build_claim_blocks

_INTRODUCTION = (
    "A benchmark of human pose estimation for UAVs (doi 10.1007/s00138-023-01448-5) times 36 "
    "models on an RTX 2060, keeps four finalists, and projects them onto two Jetsons by code and machine balance. We "
    "had its text, but not its tables, references or code. Each model here is our match to a name or a family in that "
    f"text, so no figure reproduces one of its own. It sets no frame rate; we ask for {MIN_FPS} FPS with one person "
    "in view, as in its drone data set."
)
_DEVICE_NOTE = (
    'The survey\'s "RTX 2060 with 8 GB" can only be the Super, and the board that it calls TX2 is the TX2 NX. '
    "The finalists are projected onto those two as well."
)
_SHARE_NOTE = (
    "Balances are in words a FLOP. The roofline share is the survey's performance ratio: the most of the peak that "
    "the graph as written could reach. The expected share is what we project it to reach. Both are of the network "
    "alone. FPS includes a top-down model's detector, and has an 80% interval."
)


def build_document() -> Document:
    survey_records = {model.name: model.survey for model in roofline.models() if model.survey}
    finalists = [name for name, record in survey_records.items() if record.finalist]
    full_comparison = run_comparison(list(survey_records), DEVICES)
    end_to_end = run_comparison(list(survey_records), DEVICES, pipeline=HostPipeline.python)
    finalist_sections = run_comparison(finalists, (*DEVICES, "rtx_2060_super", "tx2_nx")).sections
    jetsons = full_comparison.sections[1:]
    blocks: list[Block] = [_INTRODUCTION, Heading("Verdict"), build_choice_callout(finalist_sections[1:3])]
    blocks += [f"Among those of the {len(survey_records)} that have a published AP on COCO, end-to-end:"]
    blocks += [callout for section in end_to_end.sections for callout in build_verdict(section)]
    blocks += [Heading("Its conclusions beside ours"), *build_claim_blocks(jetsons, finalist_sections[1:3])]
    blocks += [Heading("The devices"), _DEVICE_NOTE, _build_device_table(finalist_sections)]
    blocks += [Heading("The four finalists"), _SHARE_NOTE, _build_finalist_table(finalist_sections, finalists)]
    blocks += [
        Heading(f"All {len(survey_records)} models"),
        _build_model_table(full_comparison.sections[0], survey_records),
        _build_rate_table(full_comparison.sections),
    ]
    for section in end_to_end.sections[1:]:
        blocks += figures.build_accuracy_charts(section, section.groups[0], full_comparison.ranking.constraints)
    for section in full_comparison.sections:
        blocks += figures.build_roofline_charts(section, max_layer_count=len(survey_records))
    blocks += [*appendix.build_assumptions(end_to_end), *appendix.build_sources(full_comparison)]
    return Document("The UAV pose survey, redone", SUMMARY, blocks)


def _build_device_table(sections: list[DeviceSection]) -> Table:
    rows = []
    for section in sections:
        first_entry = section.entries[0]
        target, balance = first_entry.profile.target, first_entry.row.roofline.machine_balance
        peak, bandwidth = format_si(target.peak_flops, "FLOP/s"), format_si(target.bytes_per_s, "B/s")
        rows.append(
            [
                section.device.title,
                format_setups([first_entry.row]),
                peak,
                bandwidth,
                create_number_cell(balance),
            ]
        )
    return Table(["Device", "Setup", ">Dense peak", ">Bandwidth", ">Machine balance"], rows)


def _build_finalist_table(sections: list[DeviceSection], finalists: list[str]) -> Table:
    rows = []
    for section in sections:
        for entry in (get_entry(section, name) for name in finalists):
            ideal = entry.row.roofline
            balances = [create_number_cell(ideal.code_balance), create_number_cell(ideal.machine_balance), ideal.bound]
            shares = [create_percent_cell(ideal.peak_fraction), create_percent_cell(entry.expected_peak_fraction)]
            rows.append([section.device.name, entry.row.model, *balances, *shares, format_fps(entry.row)])
    headers = ["Device", "Model", ">Code balance", ">Machine balance", "Bound", ">Roofline share", ">Expected share"]
    return Table([*headers, ">FPS"], rows)


def _build_model_table(section: DeviceSection, survey_records: dict[str, Survey]) -> Table:
    rows = []
    for row in (entry.row for entry in section.entries):
        record = survey_records[row.model]
        costs = [row.inputs[0], create_number_cell(row.macs / 1e9), create_number_cell(row.roofline.code_balance)]
        rows.append(
            [row.model, record.name or record.status, row.paradigm or "", *costs, create_score_cell(row.accuracy)]
        )
    return Table(["Model", "In the survey", "Paradigm", "Input", ">GMACs", ">Code balance", ">COCO AP"], rows)


def _build_rate_table(sections: list[DeviceSection]) -> Table:
    headers = ["Model"]
    for section in sections:
        headers += [f">{section.device.name}: FPS", ">Roofline share", ">Expected share"]
    rows = []
    for name in (entry.row.model for entry in sections[0].entries):
        cells = (
            (
                format_fps(entry.row),
                create_percent_cell(entry.row.roofline.peak_fraction),
                create_percent_cell(entry.expected_peak_fraction),
            )
            for entry in (get_entry(section, name) for section in sections)
        )
        rows.append([name, *(cell for device_cells in cells for cell in device_cells)])
    return Table(headers, rows)
