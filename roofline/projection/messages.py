"""Text that describes a projection, shared by the terminal views and the reports."""

from collections.abc import Sequence

from roofline.backends.registry import get_runtime_title
from roofline.formatting import format_number
from roofline.hardware.power import PowerRail
from roofline.options import HostPipeline
from roofline.projection.blockers import list_blocker_messages
from roofline.projection.host import HostStage, load_host_parameters
from roofline.projection.pipeline import RateUnit
from roofline.projection.records import Frame, Projection

_MIN_NOTED_SHARE = 0.1  # of the frame; the evidence for a shorter stage hardly affects the result
_STAGE_LABELS: dict[str, str] = {HostStage.host_layers: "CPU layers", HostStage.nms: "NMS"}
_PIPELINE_LABELS: dict[str, str] = {
    HostPipeline.python: "pre- and post-processing in Python",
    HostPipeline.gpu: "pre- and post-processing in C++",
    HostPipeline.none: "no pre- or post-processing",
}


def get_rate_unit(projection: Projection) -> str:
    """Label a crop rate as crops/s rather than FPS, because a frame may contain several crops."""
    return "crops/s" if projection.expected.per == RateUnit.crop else "FPS"


def format_people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def format_setup(projection: Projection) -> str:
    runtime = " ".join(filter(None, [get_runtime_title(projection.runtime), projection.runtime_version]))
    return f"{runtime} {projection.precision.upper()}, batch {projection.batch}, mode {projection.mode}"


def format_time_shares(projection: Projection) -> str:
    """Return the kernel count, and the shares of the projected time by each kernel's largest component."""
    shares = sorted(projection.network.time_shares.items(), key=lambda share: -share[1])
    bounds = ", ".join(f"{share:.0%} {bound}" for bound, share in shares if share >= 0.005)
    return f"{projection.network.kernels:,} after fusion; time by bound: {bounds}"


def get_stage_label(stage: str) -> str:
    return _STAGE_LABELS.get(stage, stage)


def list_rate_notes(projections: Sequence[Projection]) -> list[str]:
    """Return sentences that state what the rates of `projections` include."""
    if frames := [projection.frame for projection in projections if projection.frame]:
        return list_frame_scopes("FPS is end-to-end", frames)
    return ["FPS is for the network only."]


def list_frame_scopes(subject: str, frames: Sequence[Frame]) -> list[str]:
    """Return sentences that name the people, the host's work and the detectors of `frames`."""
    people = " or ".join(dict.fromkeys(format_people(frame.people) for frame in frames))
    host = " or ".join(dict.fromkeys(map(_format_host_scope, frames)))
    detectors = " or ".join(dict.fromkeys(format_detector(frame) for frame in frames if frame.detector))
    return [f"{subject}: {people}, {host}."] + [f"End-to-end rates of top-down models include {detectors}."] * bool(
        detectors
    )


def format_scope(projection: Projection) -> str:
    """Return a sentence that lists the stages of one projection, with their times."""
    if (frame := projection.frame) is None:
        return "Network only, without pre- and post-processing."
    return f"Frame ({format_people(frame.people)}): {format_stages(frame)}."


def format_stages(frame: Frame) -> str:
    """Return the mean time of a frame as a sum, such as `network 7.5 + host 11 ms`."""
    times = {name: time_ms for name, time_ms in frame.stages.items() if name not in HostStage}
    times |= {"host": frame.host_ms} if frame.host_ms else {}
    labels = {"detector": format_detector(frame)} | ({"network": f"{frame.calls} calls"} if frame.calls > 1 else {})
    text = " + ".join(f"{labels.get(name, name)} {format_number(time_ms)}" for name, time_ms in times.items()) + " ms"
    return text if frame.host_ms or frame.overhead_ms else f"{text}, with no pre- or post-processing"


def list_frame_notes(projections: Sequence[Projection]) -> list[str]:
    """Return the caveats that apply to any of `projections`, each once: shared calls, sparse evidence and clocks."""
    frames = [frame for projection in projections if (frame := projection.frame or projection.default_frame)]
    notes = []
    if batch_sizes := " or ".join(dict.fromkeys(str(frame.people) for frame in frames if frame.crops_share_call)):
        notes.append(f"Crops share a call: build the engine for batch {batch_sizes}, or pass --batch 1.")
    sparse_stages = dict.fromkeys(
        get_stage_label(name)
        for frame in frames
        for name in frame.sparse_stages
        if frame.stages[name] >= _MIN_NOTED_SHARE * frame.mean_ms
    )
    if sparse_stages:
        notes.append(f"Few timings exist for {' or '.join(sparse_stages)}; --overhead-ms sets the host time.")
    return [*notes, *filter(None, [format_clocks_statement(projections)])]


def format_clocks_statement(projections: Sequence[Projection]) -> str | None:
    """Return the statement that Jetson results assume locked clocks, or None if no projection is of a Jetson."""
    if not any(projection.assumes_jetson_clocks for projection in projections):
        return None
    low, _, high = load_host_parameters().governor_ratios
    return f"Assumes `sudo jetson_clocks`: without it, frames took {low:.1f} to {high:.1f} times as long."


def format_evidence(projection: Projection) -> str:
    return "; ".join(list_evidence(projection))


def list_evidence(projection: Projection) -> list[str]:
    """Return the basis of the interval, then the reasons for which it is wider, if there are any."""
    evidence = projection.evidence
    if evidence.basis == "calibration":
        basis = f"calibrated on {evidence.device_rows} timings of this device"
    elif evidence.basis == "datasheet":
        basis = "datasheet only; run `roofline calibrate --local` on the device"
    else:
        labs = f" ({evidence.device_labs} lab{'s' * (evidence.device_labs != 1)})" if evidence.device_rows else ""
        basis = f"published timings: this device {evidence.device_rows}{labs}"
        if evidence.architecture_rows != evidence.device_rows or not evidence.device_rows:
            basis += f", its architecture {evidence.architecture_rows}"
    return [basis, *(f"interval widened for {reason}" for reason in evidence.widened_for)]


def list_power(projection: Projection) -> list[str]:
    """Return the power draw or budget, then the energy if the draw is estimated."""
    power = projection.power
    if power is None:
        return ["unknown: this mode has no budget and no published readings"]
    if power.basis == "budget":
        return [f"{power.watts:g} W is the mode's budget, not an estimate of the draw"]
    watts, low, high, joules = map(format_number, (power.watts, power.low_w, power.high_w, power.joules_per_frame))
    if power.rail is PowerRail.module:
        draw = f"about {watts} W for the module at full load (80% interval {low} to {high})"
    else:
        draw = f"about {watts} W at the wall ({low} to {high} on other networks)"
    budget = f"; the mode's budget is {power.budget_w:g} W" if power.budget_w else ""
    return [draw, f"{joules} J per {projection.expected.per}{budget}"]


def list_warnings(projection: Projection) -> list[str]:
    return [*list_blocker_messages(projection), *projection.assumptions, *projection.notes]


def format_detector(frame: Frame) -> str:
    return f"{frame.detector}" + (f" every {frame.detector_interval} frames" if frame.detector_interval > 1 else "")


def _format_host_scope(frame: Frame) -> str:
    if frame.overhead_ms:
        return f"{frame.overhead_ms:g} ms of overhead"
    return _PIPELINE_LABELS[frame.pipeline]
