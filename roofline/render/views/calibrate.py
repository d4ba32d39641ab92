import shlex

from roofline.backends.registry import get_runtime_title
from roofline.calibration.records import Calibrated, Kit
from roofline.formatting import format_number, format_si
from roofline.render.document import Block, Paragraph, Style, Table, create_key_value_table, create_warnings

_MAX_NETWORK_ROWS = 20


def build_calibration_view(result: Calibrated) -> list[Block]:
    timings = f"{result.measurements} timing{'s' * (result.measurements > 1)}"
    runtime = f"{get_runtime_title(result.runtime)} {result.runtime_version or ''}".strip()
    fields = [
        ["Setup", f"{runtime} {result.precision.upper()}, mode {result.mode}, from {timings}"],
        ["Error", f"{result.held_out_error:.1%} at the median, on networks left out of the fit in turn"],
        ["Interval", f"{result.low_ratio - 1:+.0%} to {result.high_ratio - 1:+.0%} for 80% of models"],
    ]
    if result.repeatability is not None:
        fields.append(["Timings", f"repeat to {result.repeatability:.1%}"])
    sensors = {"MHz": result.gpu_clock_mhz, "W for the module": result.module_w, "C at most": result.gpu_celsius}
    if readings := [f"{format_number(value)} {unit}" for unit, value in sensors.items() if value is not None]:
        fields.append(["Under load", ", ".join(readings)])
    fields.append(["Use it", f"roofline project MODEL --device {shlex.quote(result.path)}"])
    blocks: list[Block] = [Paragraph(f"Wrote {result.path}", Style.headline), "", create_key_value_table(fields)]
    if result.repeatability is None and len(result.networks) <= _MAX_NETWORK_ROWS:
        rows = []
        for network in result.networks:
            estimates_ms = (network.before_ms, network.held_out_ms, network.fitted_ms)
            errors = [f"{estimate_ms / network.measured_ms - 1:+z.0%}" for estimate_ms in estimates_ms]
            rows.append([network.model, format_number(network.measured_ms), *errors])
        blocks += ["", Table(["Model", ">Measured ms", ">Error before", ">Held out", ">Fitted"], rows)]
    return blocks + create_warnings(result.notes)


def build_kit_view(kit: Kit) -> list[Block]:
    command = f"roofline calibrate --from {shlex.quote(kit.path)} --device {shlex.quote(kit.device)} --out mine.yaml"
    steps = [
        ["1", "Copy the directory to the board, and set the power mode that you will use."],
        ["2", "Run `sh run.sh` there. It changes no setting, and resumes after an interrupt."],
        ["3", "Copy the directory back, and run:", command],
    ]
    title = f"Wrote {kit.path}: {len(kit.probes)} probes for {kit.device} in {kit.precision.upper()}"
    return [Paragraph(f"{title}, {format_si(kit.bytes, 'B')}", Style.headline), "", create_key_value_table(steps)]
