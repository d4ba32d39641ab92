"""Measurement of models on the host, and comparison with their projections."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
import psutil

from roofline.arguments import (
    Inputs,
    parse_arguments,
    parse_boolean,
    parse_callback,
    parse_input_shapes,
    parse_integer,
    parse_signed_integer,
    parse_signed_number,
    parse_string,
)
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.registry import find_provider_runtime, get_backend, list_precisions, resolve_target
from roofline.catalog.in_memory import materialize_model
from roofline.catalog.resolver import Model, Models, map_models
from roofline.errors import InputError
from roofline.formatting import format_si
from roofline.hardware.device import Device
from roofline.hardware.loader import DeviceName, load_device
from roofline.hardware.target import Target
from roofline.io.ort import onnxruntime
from roofline.options import ExecutionOptions, Progress
from roofline.projection.network import AnalyzedModel
from roofline.results import Results
from roofline.runtime.host import describe_host, resolve_thread_count
from roofline.runtime.precision import get_graph_precision
from roofline.runtime.records import KernelTime, Measurement, ProjectedLatency
from roofline.runtime.session import get_provider_name, resolve_provider
from roofline.runtime.staging import stage_model
from roofline.runtime.timing import MAX_RUNS, check_duration
from roofline.runtime.worker import Job, JobResult, NodeTime, run_in_subprocess

MIN_RUNS = 5
_MAX_STABLE_SPREAD = 1.25  # the ratio of the 90th to the 10th percentile


@parse_arguments(
    provider=parse_string,
    threads=parse_signed_integer,
    runs=parse_signed_integer,
    warmup=parse_signed_integer,
    batch=parse_integer,
    seconds=parse_signed_number,
    layers=parse_boolean,
    keep_going=parse_boolean,
    progress=parse_callback,
)
def measure_models(
    model: Models | Any,
    *,
    provider: str = "cpu",
    threads: int | None = None,
    batch: int | None = None,
    inputs: Inputs = None,
    seconds: float = 2.0,
    runs: int | None = None,
    warmup: int = 2,
    layers: bool = False,
    device: DeviceName | None = None,
    example_input: Any = None,
    keep_going: bool = False,
    progress: Progress | None = None,
) -> Results[Measurement]:
    """Time each model with onnxruntime on this machine, for `seconds` or for exactly `runs` calls.

    `device`, this machine's device file, adds its projection to each measurement. `layers` adds per-kernel times.
    """
    provider = get_provider_name(resolve_provider(provider))
    check_duration(seconds)
    for option, count, minimum in (("--runs", runs, 1), ("--warmup", warmup, 0)):
        if count is not None and not minimum <= count <= MAX_RUNS:
            raise InputError(f"{option} must be between {minimum} and {MAX_RUNS:,}, got {count}.")
    if layers and provider != "cpu":
        raise InputError(f"--layers requires --provider cpu: on {provider}, onnxruntime times only kernel launches.")
    host = None if device is None else load_device(device)
    threads = _resolve_device_threads(host, provider, threads) if host else resolve_thread_count(threads)
    job = Job(provider, threads, warmup, min_runs=runs or MIN_RUNS, min_s=0.0 if runs else seconds, profile=layers)
    host = host or (describe_host(threads) if layers else None)
    measure_model = partial(_measure_model, job, parse_input_shapes("inputs", inputs) or (), batch, host)
    with materialize_model(model, example_input) as files:
        return map_models(files, measure_model, ExecutionOptions(keep_going, 1, progress))


def _resolve_device_threads(device: Device, provider: str, threads: int | None) -> int:
    """Return the thread count, and check that `device` models `provider` with that count."""
    models_cpu_provider = find_provider_runtime(device, "cpu") is not None
    if models_cpu_provider != (provider == "cpu"):
        raise InputError(f"--device {device.name} is a {device.kind.upper()}, which cannot run --provider {provider}.")
    if not models_cpu_provider:
        return resolve_thread_count(threads)
    threads = resolve_thread_count(resolve_target(device).units if threads is None else threads)
    if threads not in map(device.count_active_units, device.modes):
        raise InputError(f"{device.name} has no mode for --threads {threads}. Run `roofline calibrate --local` for it.")
    return threads


def _measure_model(
    job: Job, inputs: tuple[str, ...], batch: int | None, device: Device | None, model: Model
) -> list[Measurement]:
    analyzed = AnalyzedModel(model, inputs, batch)
    graph = analyzed.workload.graph
    _check_runnable(analyzed)
    with TemporaryDirectory(prefix="roofline-") as directory:
        staged = stage_model(model.path, graph.inputs, Path(directory), name_nodes=job.profile)
        input_specs = tuple((tensor.name, tensor.dims, tensor.dtype) for tensor in graph.inputs)
        job = replace(job, path=str(staged.path), display_name=str(model.path), inputs=input_specs)
        result = run_in_subprocess(job, Path(directory))
    minimum, p10, median, p90, p99, maximum = map(float, np.percentile(result.times_s, (0, 10, 50, 90, 99, 100)) * 1e3)
    target = device and _resolve_job_target(device, job, analyzed)
    measurement = Measurement(
        model=model.name,
        path=str(model.path),
        runtime="onnxruntime",
        runtime_version=onnxruntime.__version__,
        provider=job.provider,
        threads=job.threads,
        batch=graph.batch,
        inputs=analyzed.inputs,
        random_weights=staged.random_weights,
        warmup_runs=result.warmup_runs,
        runs=len(result.times_s),
        latency_ms=median,
        min_ms=minimum,
        p10_ms=p10,
        p90_ms=p90,
        p99_ms=p99 if len(result.times_s) >= 100 else None,
        max_ms=maximum,
        fps=1e3 * graph.batch / median,
        cpu_percent=result.cpu_percent,
        peak_memory_bytes=result.peak_memory_bytes,
        **msgspec.structs.asdict(result.gpu_usage),
        projected=_project_latency(analyzed, target) if target and not analyzed.workload.uncounted else None,
        layers=_match_kernel_times(result.nodes, analyzed.estimate_latency(target)) if target and job.profile else None,
        notes=tuple(_iter_notes(analyzed, job, result, p90 / p10)),
    )
    return [measurement]


def _check_runnable(analyzed: AnalyzedModel) -> None:
    workload, path = analyzed.workload, analyzed.model.path
    if names := [tensor.name for tensor in workload.graph.inputs if tensor.shape is None]:
        raise InputError(f"{path}: input '{names[0]}' is not a tensor. Export the model with tensor inputs.")
    required, free = 4 * workload.weights + workload.peak_activations.to_bytes(4), psutil.virtual_memory().available
    if required > free:
        raise InputError(f"{path}: requires about {format_si(required, 'B')}, but only {format_si(free, 'B')} is free.")


def _resolve_job_target(device: Device, job: Job, analyzed: AnalyzedModel) -> Target:
    """Return the target that models `job`, in the graph's precision, which is the one that onnxruntime computes in."""
    runtime = find_provider_runtime(device, job.provider) or "onnxruntime"  # no back end lists dml or coreml
    precision = get_graph_precision(analyzed.workload)
    modes = (
        mode.name for mode in device.modes if job.provider == "cpu" and device.count_active_units(mode) == job.threads
    )
    precision = precision if precision in list_precisions(device, runtime) else "fp32"
    return resolve_target(device, next(modes, None), runtime, precision)


def _project_latency(analyzed: AnalyzedModel, target: Target) -> ProjectedLatency:
    estimate = analyzed.estimate_latency(target)
    interval, latency_ms = get_backend(target).estimate_interval(estimate, target), estimate.total_s * 1e3
    low_ms, high_ms = latency_ms * interval.low_ratio, latency_ms * interval.high_ratio
    return ProjectedLatency(target.device.name, interval.evidence.basis, latency_ms, low_ms, high_ms)


def _match_kernel_times(node_times: Sequence[NodeTime], estimate: LatencyEstimate) -> tuple[KernelTime, ...]:
    """Return the kernels of `estimate` in order, followed by the `node_times` that match no kernel."""
    index_by_name: dict[str, int] = {}
    for index, kernel in enumerate(estimate.kernels):
        index_by_name[kernel.name] = index
        for node in kernel.nodes:
            index_by_name |= dict.fromkeys((node.name, *(tensor.name for tensor in node.outputs)), index)
    measured_ms: defaultdict[int, float] = defaultdict(float)
    unmatched = []
    for node_time in node_times:
        if indices := [index_by_name[name] for name in node_time.source_names if name in index_by_name]:
            measured_ms[indices[0]] += node_time.seconds * 1e3
        else:
            unmatched.append(KernelTime(node_time.name, node_time.op, node_time.seconds * 1e3, projected_ms=None))
    rows = []
    for index, kernel in enumerate(estimate.kernels):
        op = "+".join(dict.fromkeys(node.op for node in kernel.nodes)) or kernel.descriptor.kernel_type.title()
        rows.append(KernelTime(kernel.name, op, measured_ms.get(index), float(estimate.kernel_s[index]) * 1e3))
    return (*rows, *unmatched)


def _iter_notes(analyzed: AnalyzedModel, job: Job, result: JobResult, spread: float) -> Iterator[str]:
    if spread > _MAX_STABLE_SPREAD or (job.provider == "cpu" and job.threads == 1 and result.cpu_percent < 90):
        yield "The timing is unsteady: other programs, heat or power saving may have slowed it."
    if any(tensor.bounded for node in analyzed.workload.graph.nodes for tensor in node.outputs):
        yield "Some of its sizes depend on the data, and the input was random: real images may take longer."
    if job.provider != "cpu":
        yield "The time includes copying the inputs and outputs."
    for provider, node_count in result.fallback_node_counts.items():
        yield f"{node_count} of its nodes ran on {provider}."
