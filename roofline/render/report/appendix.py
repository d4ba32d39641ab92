"""The appendix of a report: its assumptions and sources."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from roofline.formatting import format_number, format_si
from roofline.projection import messages
from roofline.render.document import Block, Bullets, Heading, Table
from roofline.render.report.comparison import Comparison, DeviceSection

_MAX_LISTED_MODELS = 8


def build_assumptions(comparison: Comparison) -> list[Block]:
    rows = [entry.row for section in comparison.sections for entry in section.entries]
    general_notes = [
        "Every rate and time is a projection from the model's graph, not a measurement. The true rate should lie "
        "within the interval four times in five. Measure on the board before you commit to a marginal model.",
        " ".join([*messages.list_rate_notes(rows), "Capture and drawing are not included."]),
        *messages.list_frame_notes(rows),
        "A MAC is one multiply-accumulate of a convolution or matrix product, and two FLOPs. Code balance is words "
        "moved for each FLOP; a network is memory-bound where that is above the device's machine balance.",
        "Accuracy is as deployed: the published or measured score, adjusted to one pass without flip test, and to the "
        "detector and precision that are projected.",
        "Memory is weights, activations and the runtime's fixed cost.",
    ]
    model_notes = group_by_text((row.model, text) for row in rows for text in (*row.assumptions, *row.notes))
    reconstruction_notes = group_by_text(
        (name, f"Reconstructed. {text}") for name, text in comparison.reconstructions.items()
    )
    return [Heading("Assumptions"), Bullets([*general_notes, *model_notes, *reconstruction_notes])]


def build_sources(comparison: Comparison) -> list[Block]:
    device_blocks = (block for section in comparison.sections for block in _build_device_sources(section))
    return [Heading("Sources"), *_build_score_sources(comparison), *device_blocks]


def _build_score_sources(comparison: Comparison) -> list[Block]:
    models = defaultdict(list)
    for row in (row for group in comparison.sections[0].groups for row in group.rows):
        if score := row.accuracy:
            models[f"{score.metric} on {score.dataset}", score.source or "not stated"].append(row.model)
    rows = [[", ".join(names), score, source] for (score, source), names in models.items()]
    return [Heading("Scores", 3), Table(["Models", "Score", "Source"], rows)] if rows else []


def _build_device_sources(section: DeviceSection) -> list[Block]:
    device, facts = section.device, []
    for entry in {entry.row.precision: entry for entry in section.entries}.values():
        target = entry.profile.target
        facts.append(
            f"In mode {target.mode.name}: {target.mode.clock_mhz:g} MHz, {format_si(target.bytes_per_s, 'B/s')} and a "
            f"dense {target.precision.upper()} peak of {format_si(target.peak_flops, 'FLOP/s')}, so a machine "
            f"balance of {format_number(entry.row.roofline.machine_balance)} words a FLOP."
        )
    baseline_row = min((entry.row for entry in section.entries), key=lambda row: len(row.evidence.widened_for))
    facts += [f"Evidence for the intervals: {messages.format_evidence(baseline_row)}.", device.note]
    rows = [[source.figures, source.source + ("" if source.verified else " (unverified)")] for source in device.sources]
    source_block = Table(["Figures", "Source"], rows) if rows else "Its file names no sources."
    return [Heading(device.title, 3), " ".join(facts), source_block]


def group_by_text(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield each distinct text of the (model name, text) `pairs` once, prefixed with its models."""
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for name, text in pairs:
        models[text][name] = None
    for text, names in models.items():
        overflow = f" and {len(names) - _MAX_LISTED_MODELS} more" if len(names) > _MAX_LISTED_MODELS else ""
        yield f"{', '.join(list(names)[:_MAX_LISTED_MODELS])}{overflow}: {text}"
