"""EAD-YOLO's ablation and comparison tables, projected onto the survey's devices."""

from collections.abc import Sequence
from typing import NamedTuple

import roofline
from roofline.formatting import format_number
from roofline.options import HostPipeline
from roofline.projection.blockers import get_blocker_label, list_blocker_messages
from roofline.render.document import Block, Bullets, Callout, Document, Heading, Table
from roofline.render.report import appendix, figures
from roofline.render.report.comparison import DeviceSection
from roofline.render.report.compose import build_verdict
from roofline.render.report.tables import EMPTY_CELL, create_number_cell
from studies.common import (
    DEVICES,
    MIN_FPS,
    SUMMARY,
    format_fps,
    format_per_device,
    get_entry,
    get_fastest_entry,
    run_comparison,
    select_entries,
)


class PaperRow(NamedTuple):
    """A row of the paper, and the catalogue's nearest graph."""

    label: str
    model: str | None
    map50: float
    weights_m: float
    gflops: float
    fps: float | None = None


_EAD_YOLO, _BASELINE = "ead-yolo", "yolov8n-pose"
_ABLATION = (
    PaperRow("YOLOv8n-Pose", _BASELINE, 93.35, 3.30, 9.2),
    PaperRow("+ SPPELAN-H", "ead-yolo-sppelan", 95.26, 3.78, 9.8),
    PaperRow("+ ALSS", "ead-yolo-sppelan-alss", 95.81, 3.73, 9.4),
    PaperRow("+ DySample: EAD-YOLO", _EAD_YOLO, 96.37, 3.59, 9.3),
)
_COMPARISON = (
    PaperRow("DeepPose", "deeppose-res50", 80.35, 180, 31.2, 27.1),
    PaperRow("OpenPose", "openpose", 90.24, 185, 40.2, 19.2),
    PaperRow("HRNet-W32", "higherhrnet-w32", 89.32, 28.5, 47.9, 55.3),
    PaperRow("YOLOv8s-Pose", "yolov8s-pose", 94.67, 11.6, 30.4, 63.7),
    PaperRow("YOLOv9-Pose", None, 97.42, 32.3, 122.4, 46.9),
    PaperRow("EAD-YOLO", _EAD_YOLO, 96.37, 3.59, 9.3, 78.5),
)
_INTRODUCTION = (
    "EAD-YOLO is YOLOv8n-pose with three changes for drone footage. Its paper times it only on an RTX 4080 Super, and "
    "calls it ideal for embedded platforms. It publishes no code, so the graphs here are rebuilt from its text. Its "
    f"mAP@50 is on a private set of 1,500 frames, and compares with no other score. We ask for {MIN_FPS} FPS with one "
    "person in view. Rates have 80% intervals."
)
_SUBSTITUTION_NOTES = (
    "DeepPose, OpenPose and HRNet-W32 are stand-ins: the paper does not say which variants it ran, so its scores are "
    "not those of our graphs. Its weights for the first two are several times those of the public networks.",
    "Its HRNet-W32 figure of 47.9 is the published MAC count of HigherHRNet-W32, so we use that network. "
    "Its YOLO rows count two FLOPs to a MAC, as we do.",
    "The catalogue has no YOLOv9-Pose. Its ideal rate, the FP16 peak over the paper's GFLOPs, is no projection.",
)


def build_document() -> Document:
    scored_models = _list_models((*_ABLATION, _COMPARISON[3]))
    end_to_end = run_comparison(scored_models, DEVICES, metric="mAP@50", pipeline=HostPipeline.python)
    full_comparison = run_comparison(_list_models((*_ABLATION, *_COMPARISON)), DEVICES)
    sections, xavier = full_comparison.sections, end_to_end.sections[1]
    blocks: list[Block] = [_INTRODUCTION, Heading("Verdict"), _build_baseline_callout(sections)]
    blocks += ["Among the paper's rows for which we have the graph, by its mAP@50, end-to-end:"]
    blocks += [callout for section in end_to_end.sections for callout in build_verdict(section)]
    blocks += [Heading("The ablation"), _build_count_table(_ABLATION, xavier)]
    blocks += ["DySample adds weights to a layer that had none, so no network can match the paper's fall in weights."]
    blocks += [
        _build_rate_table(_ABLATION, sections),
        *_build_ablation_blocks(sections),
        *figures.build_time_charts(select_entries(xavier, _list_models(_ABLATION))),
    ]
    blocks += [Heading("The comparison"), _build_count_table(_COMPARISON, sections[0]), Bullets(_SUBSTITUTION_NOTES)]
    blocks += [_build_rate_table(_COMPARISON, sections), _format_fastest_models(sections)]
    blocks += figures.build_accuracy_charts(xavier, xavier.groups[0], end_to_end.ranking.constraints)
    blocks += [
        Heading("The paper's own frame rates"),
        *_build_desktop_blocks(),
        *appendix.build_assumptions(full_comparison),
        *appendix.build_sources(end_to_end),
    ]
    return Document("EAD-YOLO on a drone's computer", SUMMARY, blocks)


def _list_models(rows: Sequence[PaperRow]) -> list[str]:
    return list(dict.fromkeys(row.model for row in rows if row.model))


def _format_time_change(section: DeviceSection, model: str, reference_model: str) -> str:
    new_row, old_row = get_entry(section, model).row, get_entry(section, reference_model).row
    return get_blocker_label(new_row) or f"{new_row.expected.latency_ms / old_row.expected.latency_ms - 1:+.0%}"


def _build_baseline_callout(sections: list[DeviceSection]) -> Callout:
    runnable_sections = [section for section in sections if not get_blocker_label(get_entry(section, _EAD_YOLO).row)]
    blockers = [
        f"{section.device.title}. {text}"
        for section in sections
        for text in list_blocker_messages(get_entry(section, _EAD_YOLO).row)
    ]
    mac_change = get_entry(sections[0], _EAD_YOLO).row.macs / get_entry(sections[0], _BASELINE).row.macs - 1
    time_changes = format_per_device(
        runnable_sections, lambda section: _format_time_change(section, _EAD_YOLO, _BASELINE)
    )
    return Callout(
        "EAD-YOLO against its baseline",
        "Network only, EAD-YOLO's expected FPS is "
        f"{format_per_device(runnable_sections, lambda section: format_fps(get_entry(section, _EAD_YOLO).row))}.",
        [f"Against {_BASELINE} it has {mac_change:+.0%} MACs, and its time is {time_changes}.", *blockers],
    )


def _format_fastest_models(sections: list[DeviceSection]) -> str:
    fastest_models = format_per_device(
        sections, lambda section: get_fastest_entry(select_entries(section, _list_models(_COMPARISON))).row.model
    )
    return (
        "The paper finds EAD-YOLO the fastest of this table, which leaves out its baseline. "
        f"Of the graphs here that can be built, the fastest is {fastest_models}."
    )


def _build_count_table(rows: Sequence[PaperRow], section: DeviceSection) -> Table:
    cells = []
    for row in rows:
        projection = get_entry(section, row.model).row if row.model else None
        weights, gflops = (
            (create_number_cell(projection.weights / 1e6), create_number_cell(projection.macs / 5e8))
            if projection
            else (EMPTY_CELL, EMPTY_CELL)
        )
        count_cells = [create_number_cell(row.weights_m), weights, create_number_cell(row.gflops), gflops]
        cells.append([row.label, f"{row.map50:.2f}", row.model or EMPTY_CELL, *count_cells])
    headers = ["In the paper", ">Its mAP@50", "Our graph", ">Its weights, M", ">Ours", ">Its GFLOPs", ">Ours"]
    return Table(headers, cells)


def _build_rate_table(rows: Sequence[PaperRow], sections: list[DeviceSection]) -> Table:
    def format_cell(row: PaperRow, section: DeviceSection) -> str:
        if row.model:
            return format_fps(get_entry(section, row.model).row)
        return f"ideal {format_number(section.entries[0].row.roofline.peak_flops / row.gflops / 1e9)}"

    headers = ["Model", *(f">FPS, {section.device.title}" for section in sections)]
    return Table(
        headers, [[row.model or row.label, *(format_cell(row, section) for section in sections)] for row in rows]
    )


def _build_ablation_blocks(sections: list[DeviceSection]) -> list[Block]:
    models, rows = _list_models(_ABLATION), []
    for row, model, reference_model in zip(_ABLATION[1:], models[1:], models[:-1], strict=True):
        new_row, old_row = get_entry(sections[0], model).row, get_entry(sections[0], reference_model).row
        work_changes = [
            f"{new_row.macs / old_row.macs - 1:+.1%}",
            f"{new_row.network.kernels - old_row.network.kernels:+}",
        ]
        rows.append(
            [row.label, *work_changes, *(_format_time_change(section, model, reference_model) for section in sections)]
        )
    return [
        "What each step changes. The projections on one board share most of their error, but we have no measurement "
        "of these steps, so read a few percent as no change.",
        Table(["Step", ">MACs", ">Kernels", *(f">Time, {section.device.title}" for section in sections)], rows),
    ]


def _build_desktop_blocks() -> list[Block]:
    rows_with_graph = [row for row in _COMPARISON if row.model]
    pytorch_results, tensorrt_results = (
        roofline.project(
            _list_models(rows_with_graph), "rtx_4080_super", runtime=runtime, precision=precision, pipeline="none"
        )
        for runtime, precision in (("pytorch", "fp32"), ("tensorrt", "fp16"))
    )
    rows = [
        [row.label, create_number_cell(row.fps), format_fps(pytorch), format_fps(tensorrt)]
        for row, pytorch, tensorrt in zip(rows_with_graph, pytorch_results, tensorrt_results, strict=True)
    ]
    yolov9, ead_yolo = _COMPARISON[-2:]
    assert yolov9.fps and ead_yolo.fps
    share = ead_yolo.fps * ead_yolo.gflops * 1e9 / pytorch_results[0].roofline.peak_flops
    return [
        f"They say little about the networks. Its {ead_yolo.fps} FPS for EAD-YOLO is {share:.1%} of the RTX 4080 "
        f"Super's FP32 peak, and YOLOv9-Pose, with {yolov9.gflops / ead_yolo.gflops:.0f} times the work, takes only "
        f"{ead_yolo.fps / yolov9.fps:.1f} times as long. Such rates mostly measure overhead. Our projections for "
        "that card include the launching of kernels, but no pre- or post-processing.",
        Table(["In the paper", ">Its FPS", ">Expected, PyTorch FP32", ">Expected, TensorRT FP16"], rows),
    ]
