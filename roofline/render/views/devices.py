from collections.abc import Sequence

from roofline.formatting import format_number
from roofline.hardware.device import PRECISIONS, ProcessorKind
from roofline.hardware.listing import DeviceSummary, ModePeaks
from roofline.render.document import Block, Paragraph, Style, Table, create_footnotes, create_key_value_table

_UNIT_LABELS: dict[str, str] = {ProcessorKind.gpu: "SMs", ProcessorKind.cpu: "Cores", ProcessorKind.npu: "Cores"}
_PEAK_HEADERS = [*(f">{precision.upper()}" for precision in PRECISIONS), ">GB/s"]
_PEAK_NOTE = "Peaks are in TFLOP/s: dense, with a MAC as two, for one model, without the DLA."


def build_device_list_view(devices: Sequence[DeviceSummary]) -> list[Block]:
    rows = [
        [device.name, device.architecture, *_format_peaks(device.default_mode), format_number(device.memory_mib / 1024)]
        for device in devices
    ]
    footer = create_footnotes([_PEAK_NOTE, "Each is in its default mode; `roofline devices NAME` shows the others."])
    return [Table(["Device", "Architecture", *_PEAK_HEADERS, ">GiB"], rows), "", *footer]


def build_device_detail_view(devices: Sequence[DeviceSummary]) -> list[Block]:
    return [block for device in devices for block in ("", *_build_details(device))][1:]


def _build_details(device: DeviceSummary) -> list[Block]:
    fields = [
        ["Processor", f"{device.architecture} {device.kind.upper()}"],
        ["Memory", f"{device.memory_mib:,.0f} MiB"],
        ["Default mode", device.default_mode.name],
        ["Boots in", device.boot_mode or ""],
        ["Newest TensorRT", device.tensorrt_version or ""],
        ["Note", device.note],
    ]
    for calibration in device.calibrations:
        target = f"{calibration.runtime} {calibration.precision.upper()} in {calibration.mode}"
        fields.append(["Calibrated", f"{target}, on {calibration.measurements} measurements"])
    mode_headers = ["Mode", ">Id", ">W", f">{_UNIT_LABELS[device.kind]}", ">MHz", *_PEAK_HEADERS]
    sources = [[entry.figures, entry.source + ("" if entry.verified else " (unverified)")] for entry in device.sources]
    return [
        Paragraph(f"{device.name}: {device.title}", Style.headline),
        create_key_value_table([[label, value] for label, value in fields if value]),
        "",
        Table(mode_headers, [_format_mode_row(mode) for mode in device.modes]),
        Paragraph(_PEAK_NOTE, Style.footnote),
        "",
        Table(["Figures", "Source"], sources),
    ]


def _format_mode_row(mode: ModePeaks) -> list[str]:
    mode_id = "-" if mode.nvpmodel_id is None else str(mode.nvpmodel_id)
    power_budget = f"{mode.budget_w:g}" if mode.budget_w else "-"
    return [mode.name, mode_id, power_budget, str(mode.units), f"{mode.clock_mhz:.0f}", *_format_peaks(mode)]


def _format_peaks(mode: ModePeaks) -> list[str]:
    peaks = {precision: format_number(flops / 1e12) for precision, flops in mode.peak_flops.items()}
    return [*(peaks.get(precision, "-") for precision in PRECISIONS), format_number(mode.bandwidth_gb_s)]
