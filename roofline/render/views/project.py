from collections import defaultdict
from collections.abc import Sequence

from roofline.formatting import format_number, format_range, format_si
from roofline.options import HostPipeline, Paradigm
from roofline.projection import messages
from roofline.projection.blockers import list_blocker_messages
from roofline.projection.host import HostStage
from roofline.projection.records import Boot, Frame, Projection
from roofline.render.document import (
    Block,
    Paragraph,
    Style,
    Table,
    create_footnotes,
    create_key_value_table,
    create_warnings,
)

_MIN_THROUGHPUT_GAIN = 0.02  # a smaller difference from the blocking rate is not shown
_ON_CHIP_RUNTIMES = frozenset({"hailort"})  # those whose back end sets `keeps_tensors_on_chip`
_HOST_LABELS: dict[str, str] = {HostPipeline.python: "host, Python", HostPipeline.gpu: "host, C++"}

type _Field = list[str]  # a label, then one or more lines


def build_projection_view(results: Sequence[Projection]) -> list[Block]:
    return _build_details(results[0]) if len(results) == 1 else _build_comparison(results)


def _build_details(result: Projection) -> list[Block]:
    expected, blocks = result.expected, _build_headline(result)
    blocks += [Paragraph(text, Style.error) for text in list_blocker_messages(result)]
    if boot := result.boot:
        rate = f"{format_number(boot.fps)} {messages.get_rate_unit(result)}" if expected.complete else "less"
        blocks += _build_boot_warning(boot, rate)
    blocks += create_warnings((*result.assumptions, *result.notes))
    if (frame := result.frame or result.default_frame) and expected.complete:
        blocks += ["", _build_stage_table(frame)]
    blocks += ["", create_key_value_table(_list_fields(result)), "", *_build_roofline(result)]
    notes = build_frame_notes([result])
    return [*blocks, *([""] if notes else []), *notes]


def _can_run(result: Projection) -> bool:
    return result.memory.fits and not result.unsupported


def _build_headline(result: Projection) -> list[Block]:
    expected, unit = result.expected, messages.get_rate_unit(result)
    scope = f"end-to-end with {messages.format_people(result.frame.people)}" if result.frame else "network only"
    headline = f"{format_number(expected.fps)} {unit} expected, {scope}"
    fields = [["80% interval", f"{format_range(expected.low_fps, expected.high_fps)} {unit}"]]
    if not expected.complete:
        headline, fields = f"at most {format_number(expected.high_fps)} {unit}; the count is incomplete", []
    if not _can_run(result):
        headline, fields = "will not run as it is", [["Otherwise", headline], *fields]
    elif not result.evidence.verified:  # the back end's note gives the reason
        headline, fields = "unverified, so it may not run", [["If it runs", headline], *fields]
    if frame := result.default_frame:
        scope = messages.format_people(frame.people) if result.paradigm else "one call per frame"
        fields.append(
            ["End-to-end", f"{format_number(frame.fps)} FPS ({format_range(frame.low_fps, frame.high_fps)}), {scope}"]
        )
    title = Paragraph(f"{result.model} on {result.device}: {headline}", Style.headline)
    return [title, create_key_value_table(fields)]


def _build_stage_table(frame: Frame) -> Table:
    details = {"detector": messages.format_detector(frame), "overhead": "--overhead-ms"}
    if frame.calls > 1 or frame.crops_share_call:
        details["network"] = f"{frame.calls} calls" if frame.calls > 1 else f"{frame.people} crops in one call"
    rows = [
        [
            messages.get_stage_label(stage),
            format_number(time_ms),
            f"{time_ms / frame.mean_ms:.0%}",
            _HOST_LABELS[frame.pipeline] if stage in HostStage else details.get(stage, ""),
        ]
        for stage, time_ms in frame.stages.items()
    ]
    excluded = "capture and drawing" if frame.host_ms else "pre- and post-processing"
    rows.append(["total", format_number(frame.mean_ms), "", "" if frame.overhead_ms else f"excludes {excluded}"])
    return Table(["Stage", ">ms/frame", ">Share", ""], rows)


def build_frame_notes(results: Sequence[Projection]) -> list[Block]:
    return create_footnotes(messages.list_frame_notes(results))


def _build_boot_warning(boot: Boot, rate: str) -> list[Block]:
    """Return the boot-mode warning, with `boot.command` in a separate paragraph so that it can be copied intact."""
    hint = [f"Change it with: {boot.command}"] if boot.command else []
    return create_warnings([f"It boots in {boot.mode}, which gives {rate}.", *hint])


def _list_fields(result: Projection) -> list[_Field]:
    memory = result.memory
    sizes = {"weights": memory.weights_bytes, "activations": memory.activation_bytes, "runtime": memory.runtime_bytes}
    breakdown = ", ".join(f"{component} {format_si(size, 'B')}" for component, size in sizes.items())
    operations = f"{format_si(result.macs, 'MACs')}, {format_si(result.other_ops)} other ops"
    return [
        ["Setup", messages.format_setup(result)],
        ["Input", ", ".join(result.inputs) or "none"],
        ["Counts", f"{operations}, {format_si(result.weights)} weights"],
        ["Latency", _format_latency(result)],
        *_list_throughput_fields(result),
        ["Kernels", messages.format_time_shares(result)],
        [
            "Memory",
            f"{format_si(result.expected.memory_bytes, 'B')} of {format_si(memory.device_bytes, 'B')}",
            breakdown,
        ],
        ["Power", *messages.list_power(result)],
        ["Evidence", *messages.list_evidence(result)],
    ]


def _format_latency(result: Projection) -> str:
    expected = result.expected
    latency = f"{format_number(expected.latency_ms)} ms ({format_range(expected.low_ms, expected.high_ms)})"
    if not expected.complete:
        return f"unknown; the counted nodes alone take {latency}"
    if result.frame is None:
        return f"{latency}, network only"
    if result.frame.detector_interval > 1:
        return f"{latency}, worst frame (with the detector)"
    if result.paradigm != Paradigm.top_down and result.batch > 1:
        return f"{latency}, end-to-end for a batch of {result.batch} frames"
    return f"{latency}, end-to-end"


def _list_throughput_fields(result: Projection) -> list[_Field]:
    blocking_rate = 1e3 * result.batch / result.network.latency_ms
    if not result.expected.complete or abs(result.network.throughput_fps / blocking_rate - 1) <= _MIN_THROUGHPUT_GAIN:
        return []
    pipelined = f"{format_number(result.network.throughput_fps)} {_get_network_unit(result)}"
    return [["Pipelined", f"{pipelined}, network only ({format_number(blocking_rate)} with blocking calls)"]]


def _get_network_unit(result: Projection) -> str:
    return "crops/s" if result.paradigm == Paradigm.top_down else "FPS"


def _build_roofline(result: Projection) -> list[Block]:
    ideal = result.roofline
    attainable = f"{format_si(ideal.attainable_flops, 'FLOP/s')}, {ideal.peak_fraction:.0%} of peak"
    rate = [f"{format_number(ideal.fps)} {_get_network_unit(result)} at {attainable}"]
    rate += [f"the projection is faster: {reason}" for reason in ideal.beaten_by]
    traffic = f"{format_si(ideal.traffic_bytes, 'B')} unfused, {format_si(ideal.fused_traffic_bytes, 'B')} after fusion"
    subject, difference = "unfused graph", "they include fusion, caches and overheads"
    if result.runtime in _ON_CHIP_RUNTIMES:
        traffic = f"{format_si(ideal.traffic_bytes, 'B')} of inputs and outputs over PCIe; activations stay on chip"
        subject, difference = "network", "they include the chip's overheads"
    balances = f"code {format_number(ideal.code_balance)}, machine {format_number(ideal.machine_balance)} words/FLOP"
    balance = [f"{balances}: {ideal.bound}-bound"]
    shares = result.network.time_shares
    if (kernel_bound := max(shares, key=shares.__getitem__)) != ideal.bound:
        balance.append(f"kernels are {kernel_bound}-bound, as {difference}")
    return [
        Paragraph(f"Roofline: the {subject} at datasheet peaks, not a projection", Style.headline),
        create_key_value_table([["Ideal", *rate], ["Traffic", traffic], ["Balance", *balance]]),
    ]


def _build_comparison(results: Sequence[Projection]) -> list[Block]:
    results_by_title = defaultdict(list)
    for result in results:
        results_by_title[f"{result.device}: {messages.format_setup(result)}"].append(result)
    blocks: list[Block] = []
    headers = ["Model", ">FPS", ">80% interval", "Per", ">ms", ">GMACs", ">Roofline"]
    show_frame = results[0].frame is None
    headers += [">End-to-end"] * show_frame
    for title, group in results_by_title.items():
        rows = [_format_row(result) + [_format_default_frame_rate(result)] * show_frame for result in group]
        blocks += [Paragraph(title, Style.headline), Table(headers, rows)]
        if boot := next((result.boot for result in group if result.boot), None):
            ratios = [result.boot.fps / result.expected.fps for result in group if result.boot]
            ratio_range = " to ".join(dict.fromkeys(f"{ratio:.0%}" for ratio in (min(ratios), max(ratios))))
            blocks += _build_boot_warning(boot, f"{ratio_range} of these rates")
        warnings = (f"{result.model}: {text}" for result in group for text in _list_comparison_warnings(result))
        blocks += [*create_warnings(dict.fromkeys(warnings)), ""]
    notes = messages.list_rate_notes(results)
    if frames := [result.default_frame for result in results if result.default_frame]:
        notes += messages.list_frame_scopes("End-to-end is in FPS", frames)
    notes.append("Roofline is the network's ideal FPS, not a projection.")
    return [*blocks, *create_footnotes(notes), *build_frame_notes(results)]


def _list_comparison_warnings(result: Projection) -> list[str]:
    reasons = " and ".join(result.roofline.beaten_by)
    return messages.list_warnings(result) + [f"It beats its roofline because {reasons}."] * bool(reasons)


def _format_default_frame_rate(result: Projection) -> str:
    return format_number(result.default_frame.fps) if result.default_frame else "-"


def _format_row(result: Projection) -> list[str]:
    expected = result.expected
    if not _can_run(result):
        rate, interval, latency = "no run", "-", "-"
    elif not expected.complete:
        rate, interval, latency = f"<{format_number(expected.high_fps)}", "-", "-"
    else:
        rate, latency = format_number(expected.fps), format_number(expected.latency_ms)
        interval = format_range(expected.low_fps, expected.high_fps)
    gmacs = format_number(result.macs / 1e9)
    return [result.model, rate, interval, expected.per, latency, gmacs, format_number(result.roofline.fps)]
