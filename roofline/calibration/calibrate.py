"""Calibration from timings that were recorded on another machine."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from pathlib import Path

import numpy as np

from roofline.arguments import ensure_list, parse_arguments, parse_path, parse_paths, parse_string, parse_version
from roofline.backends.calibration import MIN_MODEL_COUNT, count_kernel_macs
from roofline.backends.registry import get_backend, resolve_target
from roofline.calibration.device_file import load_output_device, write_calibration
from roofline.calibration.entry import fit_calibration, summarize_calibration
from roofline.calibration.fit import ErrorPrior, FitProblem, ParameterPriors, compute_offset_std
from roofline.calibration.readers.sources import read_sources
from roofline.calibration.readers.tegrastats import summarize_readings
from roofline.calibration.readers.timing import Timing, TimingKind
from roofline.calibration.records import Calibrated
from roofline.calibration.resolution import find_memory_variant, resolve_common_target, resolve_runtime_version
from roofline.calibration.solver import build_sample
from roofline.calibration.timed_models import analyze_timed_models
from roofline.errors import InputError
from roofline.formatting import format_number
from roofline.hardware.calibration import StoredTiming
from roofline.hardware.device import Device
from roofline.hardware.loader import DeviceName, load_device
from roofline.hardware.target import Target
from roofline.io.files import StrPath
from roofline.io.outputs import validate_outputs
from roofline.projection.network import AnalyzedModel
from roofline.results import Results

PARAMETER_PRIORS = ParameterPriors(global_std=0.4, group_std=0.2, cost_std=0.2, noise_std=0.05)
ERROR_PRIOR = ErrorPrior(std=0.17, pseudo_count=3, min_std=0.08)
PROFILE_ERROR_PRIOR = ErrorPrior(std=0.3, pseudo_count=6, min_std=0.15)
MAX_TIMINGS = 500
MAX_MISMATCH = 20.0  # a larger ratio between a timing and its projection indicates a wrong unit, model or device
_MAX_FIT_ERROR = 0.25
_MIN_CLOCK_RATIO = 0.9
_MAX_USUAL_OFFSET = 2.0  # of the timings, as a ratio to the uncalibrated projections
_MODE_TOLERANCE = 0.05  # relative; a bundled clock may have been corrected since a file was written


@parse_arguments(
    timings=parse_paths,
    models=parse_paths,
    out=parse_path,
    mode=parse_string,
    precision=parse_string,
    runtime=parse_string,
)
def calibrate(
    timings: StrPath | Sequence[StrPath],
    device: DeviceName,
    out: StrPath,
    *,
    models: StrPath | Sequence[StrPath] = (),
    mode: str | None = None,
    precision: str | None = None,
    runtime: str | None = None,
    runtime_version: str | float | None = None,
) -> Results[Calibrated]:
    """Fit `device` to a kit's results, trtexec logs or profiles, or a CSV file of latencies, and write it to `out`.

    `models` lists the timed ONNX files, or their directories, if they are not in the directory of `timings`.
    """
    base_device, output_path = load_device(device), Path(out)
    requested_version = None if runtime_version is None else parse_version("runtime_version", runtime_version)
    load_output_device(output_path, base_device)
    sources = read_sources([Path(path) for path in ensure_list(timings)])
    if len(sources.timings) > MAX_TIMINGS:
        raise InputError(f"{len(sources.timings):,} timings exceed the limit of {MAX_TIMINGS}. A few dozen suffice.")
    analyzed_models = analyze_timed_models(sources.timings, ensure_list(models), sources.model_paths)
    timed_models = {analyzed.model.path: analyzed.model for analyzed in analyzed_models}.values()
    validate_outputs({"--out": out}, [*sources.files, *(path for model in timed_models for path in model.list_paths())])
    requested = {"runtime": runtime, "precision": precision, "mode": mode}
    base_target, notes = resolve_common_target(sources.timings, analyzed_models, base_device, requested)
    version = resolve_runtime_version(sources.timings, base_target, requested_version, notes)
    memory_mib = find_memory_variant(sources.timings, base_device)
    output_device = load_output_device(
        output_path, replace(base_device, memory_mib=memory_mib or base_device.memory_mib)
    )
    if memory_mib:
        notes.append(
            f"The log shows {memory_mib:,} MiB, and {base_device.name} has {base_device.memory_mib:,.0f}. "
            f"{out} has {output_device.memory_mib:,.0f}. If it is another module, pass that as --device."
        )
    target = _resolve_output_target(base_target, output_device, output_path, version)
    distinct, measured_s = _merge_repeated_timings(sources.timings, analyzed_models, target)
    stored_timings = [
        _build_stored_timing(analyzed, time_s, target, output_path)
        for analyzed, time_s in zip(distinct, measured_s, strict=True)
    ]
    kinds = dict.fromkeys(timing.kind for timing in sources.timings)
    prior = PROFILE_ERROR_PRIOR if TimingKind.profile in kinds else ERROR_PRIOR
    calibration, networks = fit_calibration(
        _build_problem(distinct, measured_s, target),
        _name_samples(distinct),
        prior._replace(offset_std=_estimate_offset_std(distinct, measured_s, target, notes)),
        target,
        timings=stored_timings,
        source=f"{base_device.name}, fitted to {' and '.join(kind.value for kind in kinds)}",
        runtime_version=version,
    )
    write_calibration(output_path, target, calibration)
    if calibration.model_count < MIN_MODEL_COUNT:
        notes.append(f"With fewer than {MIN_MODEL_COUNT} models timed, other networks keep the uncalibrated interval.")
    result = summarize_calibration(calibration, networks, output_device.name, output_path)
    result = replace(result, **summarize_readings(sources.readings)._asdict())
    return Results([replace(result, notes=(*sources.notes, *_iter_notes(sources.timings, result, target), *notes))])


def _resolve_output_target(base_target: Target, device: Device, path: Path, version: tuple[int, ...]) -> Target:
    """Return `base_target` on `device`, the content of `path`, whose mode may have slightly different values."""
    base_mode = base_target.mode
    if not any(
        (mode.name, device.count_active_units(mode)) == (base_mode.name, base_target.units)
        and math.isclose(mode.clock_mhz, base_mode.clock_mhz, rel_tol=_MODE_TOLERANCE)
        and math.isclose(mode.bandwidth_gb_s, base_mode.bandwidth_gb_s, rel_tol=_MODE_TOLERANCE)
        for mode in device.modes
    ):
        raise InputError(f"{path}: has no mode {base_mode.name} of {base_target.device.name}. Pass another --out.")
    target = resolve_target(device, base_mode.name, base_target.runtime, base_target.precision)
    return replace(target, runtime_version=version or target.runtime_version)


def _merge_repeated_timings(
    timings: Sequence[Timing], analyzed_models: Sequence[AnalyzedModel], target: Target
) -> tuple[list[AnalyzedModel], list[float]]:
    """Return each distinct model and shape with its median seconds. Duplicates would leak into the held-out folds."""
    groups: dict[tuple[Path, tuple[str, ...]], tuple[AnalyzedModel, list[float]]] = {}
    uncalibrated_target = _remove_calibrations(target)
    for timing, analyzed in zip(timings, analyzed_models, strict=True):
        expected_ms = analyzed.estimate_latency(uncalibrated_target).total_s * 1e3
        if not expected_ms / MAX_MISMATCH < timing.latency_ms < expected_ms * MAX_MISMATCH:
            raise InputError(
                f"{timing.location}: {analyzed.model.name} took {format_number(timing.latency_ms)} ms, but about "
                f"{format_number(expected_ms)} is expected on {target.device.title}. Check the unit, model and device."
            )
        key = analyzed.model.path.resolve(), analyzed.inputs
        groups.setdefault(key, (analyzed, []))[1].append(timing.latency_ms / 1e3)
    return [analyzed for analyzed, _ in groups.values()], [float(np.median(times_s)) for _, times_s in groups.values()]


def _build_problem(distinct: Sequence[AnalyzedModel], measured_s: Sequence[float], target: Target) -> FitProblem:
    """Start from the bundled costs, or from a larger calibration on other models, such as probes.

    A calibration on the same models would leak them into the held-out folds.
    """
    backend, previous = get_backend(target), target.calibration
    samples = [build_sample(backend.cost_model, analyzed.plan_kernels(target).kernels, target) for analyzed in distinct]
    is_refinement = (
        previous is not None
        and previous.cost_model_version <= backend.cost_model.version
        and previous.measurements > len(distinct)
        and {timing.model for timing in previous.timings}.isdisjoint(analyzed.model.name for analyzed in distinct)
    )
    costs = backend.get_costs(target) if is_refinement else backend.get_default_costs(target)
    return FitProblem(backend.cost_model, costs, samples, np.array(measured_s), np.ones(len(samples)), PARAMETER_PRIORS)


def _estimate_offset_std(
    distinct: Sequence[AnalyzedModel], measured_s: Sequence[float], target: Target, notes: list[str]
) -> float:
    """Return `compute_offset_std` for these timings, and append a note to `notes` if the offset is large."""
    target = _remove_calibrations(target)
    estimates = [analyzed.estimate_latency(target) for analyzed in distinct]
    log_offset = float(np.median(np.log(np.divide(measured_s, [estimate.total_s for estimate in estimates]))))
    high_ratio = min(get_backend(target).estimate_interval(estimate, target).high_ratio for estimate in estimates)
    offset_std = compute_offset_std(log_offset, math.log(min(high_ratio, _MAX_USUAL_OFFSET)))
    if abs(log_offset) > math.log(_MAX_USUAL_OFFSET):
        notes.append(
            f"The timings are {math.exp(log_offset):.2g} times the uncalibrated projections, which widens the "
            "interval. Check the precision, mode and input sizes, and that they time the network alone."
        )
    return offset_std


def _build_stored_timing(analyzed: AnalyzedModel, time_s: float, target: Target, output_path: Path) -> StoredTiming:
    model, directory = analyzed.model, output_path.resolve().parent
    path = model.path.resolve()
    if path.anchor == directory.anchor:  # no relative path exists between Windows drives
        path = path.relative_to(directory, walk_up=True)
    return StoredTiming(
        model=model.name,
        latency_ms=float(f"{time_s * 1e3:.6g}"),
        inputs=analyzed.inputs,
        path="" if model.is_bundled else path.as_posix(),
        macs=count_kernel_macs(analyzed.plan_kernels(target).kernels) or None,
    )


def _name_samples(distinct: Sequence[AnalyzedModel]) -> dict[int, str]:
    """Return each model's name by index, followed by its input shape if the name occurs more than once."""
    name_counts = Counter(analyzed.model.name for analyzed in distinct)
    return {
        index: " ".join((analyzed.model.name, *analyzed.inputs[: name_counts[analyzed.model.name] > 1]))
        for index, analyzed in enumerate(distinct)
    }


def _remove_calibrations(target: Target) -> Target:
    return replace(target, device=replace(target.device, calibrations=()))


def _iter_notes(timings: Sequence[Timing], result: Calibrated, target: Target) -> Iterator[str]:
    if any(timing.kind is TimingKind.profile for timing in timings):
        yield "A profile's layer times sum to more than the unprofiled latency. A trtexec log is more accurate."
    if any(timing.cuda_graph for timing in timings):
        yield "Some runs used a CUDA graph, so the projections assume that yours do."
    if (clock_mhz := result.gpu_clock_mhz) and clock_mhz < _MIN_CLOCK_RATIO * target.mode.clock_mhz:
        yield (
            f"The GPU ran at {clock_mhz:.0f} MHz, and {target.mode.name} allows {target.mode.clock_mhz:.0f}. "
            "The fit reflects that lower clock: check the cooling, and run `sudo jetson_clocks` first."
        )
    for network in result.networks:
        if abs(error := network.fitted_ms / network.measured_ms - 1) > _MAX_FIT_ERROR:
            yield f"The fit's error on {network.model} is {error:+.0%}. Check that timing."
