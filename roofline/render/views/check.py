from roofline.budget.messages import format_growth_cells, format_subject, list_advice, list_failures
from roofline.budget.records import Checked, Checks
from roofline.formatting import format_number
from roofline.projection.blockers import get_blocker_label, list_blocker_messages
from roofline.projection.messages import format_scope, format_setup, list_frame_notes, list_rate_notes
from roofline.render.document import Block, Paragraph, Style, Table, create_footnotes, create_warnings
from roofline.render.node_names import shorten_node_name

_MAX_DETAILED_FAILURES = 10
_MAX_CHECKS_WITH_DETAILED_PASSES = 3
_MAX_WARNINGS = 10
_MAX_ROWS = 60
_STATUS_LABELS = {True: "PASS", False: "FAIL"}


def build_check_view(checks: Checks) -> list[Block]:
    if not checks:
        return []
    failures = [result for result in checks if not result.passed]
    passes = [result for result in checks if result.passed]
    detailed = failures[:_MAX_DETAILED_FAILURES] + (passes if len(checks) <= _MAX_CHECKS_WITH_DETAILED_PASSES else [])
    blocks: list[Block] = [_build_headline(checks, len(failures)), *_build_unverified_warning(passes), ""]
    for result in detailed:
        blocks += [*_build_details(result, checks), ""]
    if len(detailed) < len(checks):
        blocks += [*_build_summary(failures + passes), *_build_shared_warnings(passes)]
    blocks += create_warnings(_list_boot_caveats(checks))
    notes = [*list_frame_notes(checks), "Times are projected; the slow end is that of an 80% interval."]
    return blocks + create_footnotes(notes + [f"Budget file: {checks.source}"] * bool(checks.source))


def _list_boot_caveats(checks: Checks) -> list[str]:
    """Name each device's boot mode once, if it is slower than the checked mode."""
    caveats = []
    for (device, mode, command), results in _group_by_boot_mode(checks).items():
        rates = [result.boot.fps for result in results if result.boot and not get_blocker_label(result)]
        rate = f"gives {format_number(rates[0])} FPS" if len(rates) == len(results) == 1 else "is slower"
        caveats.append(f"{device} boots in {mode}, which {rate}.")
        caveats += [f"Change it with: {command}"] if command else []
    return caveats


def _group_by_boot_mode(checks: Checks) -> dict[tuple[str, str, str | None], list[Checked]]:
    groups: dict[tuple[str, str, str | None], list[Checked]] = {}
    for result in checks:
        if result.boot:
            groups.setdefault((result.device, result.boot.mode, result.boot.command), []).append(result)
    return groups


def _format_models(models: list[str]) -> str:
    return models[0] + (f" and {len(models) - 1:,} more" if len(models) > 1 else "")


def _build_headline(checks: Checks, failure_count: int) -> Paragraph:
    total = f"{len(checks):,} check{'s' * (len(checks) != 1)}"
    if failure_count:
        return Paragraph(f"Budget missed: {failure_count:,} of {total} failed.", Style.failed_headline)
    if checks.errors:
        text = f"Not every model could be checked. Of the rest, {total} passed."
        return Paragraph(text, Style.incomplete_headline)
    return Paragraph(f"Budget met: {total} passed.", Style.passed_headline)


def _build_unverified_warning(passes: list[Checked]) -> list[Block]:
    count = sum(not result.evidence.verified for result in passes)
    return create_warnings([f"{count:,} passed with a model that is not known to compile."] if count else [])


def _build_details(result: Checked, checks: Checks) -> list[Block]:
    blocks: list[Block] = [Paragraph(f"{_STATUS_LABELS[result.passed]} {format_subject(result)}", Style.headline)]
    blocks += [Paragraph(text, Style.error) for text in list_failures(result)]
    if result.changes:
        headers = ["Changed", "Operator", ">MACs", ">Weights", ">ms"]
        cells = (format_growth_cells(layer)[1:] for layer in result.changes)
        names = (shorten_node_name(layer.name, layer.op) for layer in result.changes)
        blocks.append(Table(headers, [[name, *row] for name, row in zip(names, cells, strict=True)]))
    blocks += list_advice(result, checks)
    for outcome in result.outcomes:
        if outcome.passed:
            blocks.append(f"{'Allowed' if outcome.check in ('counted', 'verified') else 'Met'}: {outcome.message}")
    blocks += create_footnotes([f"Setup: {format_setup(result)}.", format_scope(result)])
    return blocks + create_warnings((*result.assumptions, *result.notes))


def _build_summary(results: list[Checked]) -> list[Block]:
    rows = [
        [
            _STATUS_LABELS[result.passed],
            result.model + (f" ({result.budget})" if result.budget else ""),
            result.device,
            "-" if get_blocker_label(result) else format_number(result.expected.fps),
            "-" if get_blocker_label(result) else format_number(result.expected.low_fps),
            " ".join(dict.fromkeys(outcome.check for outcome in result.outcomes if not outcome.passed)),
        ]
        for result in results[:_MAX_ROWS]
    ]
    blocks: list[Block] = [Table(["", "Model", "Device", ">FPS", ">Slow end", "Missed"], rows)]
    if hidden_count := len(results) - len(rows):
        blocks.append(Paragraph(f"{hidden_count:,} more are not shown: --format csv lists them.", Style.footnote))
    setups = dict.fromkeys(f"{result.device}: {format_setup(result)}." for result in results)
    return [*blocks, "", *create_footnotes([*setups, *list_rate_notes(results)])]


def _build_shared_warnings(passes: list[Checked]) -> list[Block]:
    """Return each warning of `passes` once, prefixed with the models that have it."""
    models_by_warning: dict[str, dict[str, None]] = {}
    for result in passes:
        for text in (*list_blocker_messages(result), *result.assumptions, *result.notes):
            models_by_warning.setdefault(text, {})[result.model] = None
    return create_warnings(
        f"{_format_models(list(models))}: {text}" for text, models in list(models_by_warning.items())[:_MAX_WARNINGS]
    )
