from collections.abc import Sequence

from roofline.formatting import UNKNOWN, format_number, format_si
from roofline.render.document import (
    Block,
    Paragraph,
    Style,
    Table,
    create_footnotes,
    create_key_value_table,
    create_warnings,
)
from roofline.render.node_names import format_fused_ops, shorten_node_name
from roofline.runtime.records import KernelTime, Measurement

_MAX_KERNEL_ROWS = 20
_SCOPE = "Network only, without pre- and post-processing."


def build_measurement_view(results: Sequence[Measurement], truncate: bool) -> list[Block]:
    if len(results) > 1 and results[0].layers is None:
        return _build_comparison(results)
    return [block for result in results for block in ("", *_build_details(result, truncate))][1:]


def _build_details(result: Measurement, truncate: bool) -> list[Block]:
    quantiles = {"min": result.min_ms, "p10": result.p10_ms, "p90": result.p90_ms, "p99": result.p99_ms}
    spread = ", ".join(f"{name} {format_number(value)}" for name, value in quantiles.items() if value is not None)
    inputs = (", ".join(result.inputs) or "none") + ", random weights" * result.random_weights
    fields = [
        ["Setup", f"{_format_setup(result)}, batch {result.batch}"],
        ["Input", inputs],
        [
            "Latency",
            f"{format_number(result.latency_ms)} ms median of {result.runs:,} runs, network only",
            f"{spread} ms",
        ],
        ["CPU", f"{result.cpu_percent:.0f}% of one core"],
        ["Memory", f"{format_si(result.peak_memory_bytes, 'B')} at the peak, with Python and onnxruntime"],
    ]
    if result.provider != "cpu":
        fields.append(["GPU", _format_gpu_usage(result)])
    if projected := result.projected:
        latency, low, high = map(format_number, (projected.latency_ms, projected.low_ms, projected.high_ms))
        target = projected.device + ("" if projected.basis == "calibration" else ", not calibrated")
        fields.append(["Projected", f"{latency} ms ({low} to {high}) on {target}: {_format_error(result)}"])
    headline = f"{result.model}: {format_number(result.latency_ms)} ms, {format_number(result.fps)} FPS measured"
    blocks: list[Block] = [Paragraph(headline, Style.headline), "", create_key_value_table(fields)]
    blocks += _build_kernel_table(result.layers, truncate) if result.layers else []
    return blocks + create_warnings(result.notes)


def _build_kernel_table(kernels: Sequence[KernelTime], truncate: bool) -> list[Block]:
    visible = sorted(kernels, key=lambda kernel: -(kernel.measured_ms or 0))[:_MAX_KERNEL_ROWS] if truncate else kernels
    rows = []
    for kernel in visible:
        name = shorten_node_name(kernel.name, kernel.op) if truncate else kernel.name
        measured_ms, projected_ms = kernel.measured_ms, kernel.projected_ms
        times = ["-" if time_ms is None else f"{time_ms:.3f}" for time_ms in (measured_ms, projected_ms)]
        error = f"{projected_ms / measured_ms - 1:+.0%}" if measured_ms and projected_ms else "-"
        rows.append([name, format_fused_ops(kernel.op), *times, error])
    notes = ["Times are in ms, and include the profiler's overhead."]
    if hidden_count := len(kernels) - len(rows):
        notes.append(f"--format json lists the {hidden_count:,} faster kernels too.")
    return ["", Table(["Kernel", "Op", ">Measured", ">Projected", ">Error"], rows), *create_footnotes(notes)]


def _build_comparison(results: Sequence[Measurement]) -> list[Block]:
    has_projection = any(result.projected for result in results)
    headers = ["Model", ">FPS", ">ms", ">p90 ms", ">CPU", ">Memory", *([">Projected", ">Error"] * has_projection)]
    rows = []
    for result in results:
        row = [result.model, *map(format_number, (result.fps, result.latency_ms, result.p90_ms))]
        row += [f"{result.cpu_percent:.0f}%", format_si(result.peak_memory_bytes, "B")]
        row += [format_number(result.projected.latency_ms if result.projected else None), _format_error(result)]
        rows.append(row[: len(headers)])
    headline = f"Measured with {_format_setup(results[0])}"
    blocks: list[Block] = [Paragraph(headline, Style.headline), Table(headers, rows)]
    if results[0].provider != "cpu":
        blocks += ["", create_key_value_table([[result.model, _format_gpu_usage(result)] for result in results])]
    blocks += create_warnings(f"{result.model}: {note}" for result in results for note in result.notes)
    return [*blocks, *create_footnotes(["ms is the median, and 100% CPU is one core.", _SCOPE])]


def _format_setup(result: Measurement) -> str:
    threads = f"{result.threads} thread{'s' * (result.threads > 1)}"
    return f"onnxruntime {result.runtime_version} on {result.provider}, {threads}"


def _format_gpu_usage(result: Measurement) -> str:
    utilization = UNKNOWN if result.gpu_percent is None else f"{result.gpu_percent:.0f}%"
    power = UNKNOWN if result.above_idle_w is None else f"{format_number(result.above_idle_w)} W"
    return f"use {utilization}, memory {format_si(result.gpu_memory_bytes, 'B')}, power above idle {power}"


def _format_error(result: Measurement) -> str:
    return f"{result.projected.latency_ms / result.latency_ms - 1:+.1%}" if result.projected else "-"
