"""Projecting a pipeline on a device."""

from collections.abc import Sequence
from copy import replace
from functools import partial

from roofline.backends.interval import Evidence
from roofline.backends.registry import get_backend
from roofline.caching import cache_per_instance
from roofline.catalog.resolver import Model, Models, map_models
from roofline.errors import InputError
from roofline.formatting import format_version
from roofline.hardware.device import Device
from roofline.hardware.host import is_jetson
from roofline.hardware.loader import DeviceNames, load_devices
from roofline.hardware.power import Load, estimate_power, format_mode_command
from roofline.hardware.target import Target, find_mode
from roofline.options import ExecutionOptions, RunOptions
from roofline.projection.network import AnalyzedModel, resolve_device_target
from roofline.projection.pipeline import load_detector
from roofline.projection.records import Boot, Expected, Frame, Network, Projection
from roofline.projection.roofline import compute_roofline
from roofline.projection.timing import PipelineEstimate, estimate_pipeline, select_pipeline
from roofline.results import Results


def project_models(
    models: Models, device_names: DeviceNames, options: RunOptions, execution: ExecutionOptions
) -> Results[Projection]:
    job = partial(_project_on_devices, devices=load_usable_devices(device_names, options), options=options)
    return map_models(models, job, execution)


def load_usable_devices(device_names: DeviceNames, options: RunOptions) -> list[Device]:
    """Load the devices, and validate `options` against each before any model is read."""
    devices = load_devices(device_names)
    for device in devices:
        resolve_device_target(device, options)
    if options.detector is not None or options.detector_input:
        load_detector(options)
    return devices


def project_model(network: AnalyzedModel, device: Device, options: RunOptions) -> Projection:
    """Project `network` at its analyzed shape. If `options.batch` is unset, a frame's crops may share a call.

    `find_batched_variant(network, projection.batch)` returns the network that was projected.
    """
    timing = select_pipeline(network, device, options)
    pipeline, pose = timing.pipeline, timing.stages[0]
    workload, target, backend = pose.stage.network.workload, pose.target, get_backend(pose.target)
    memory = timing.estimate_memory()
    uncounted = tuple(node for stage in pipeline.stages for node in stage.network.workload.uncounted)
    expected = Expected(
        latency_ms=timing.worst.expected_ms,
        low_ms=timing.worst.low_ms,
        high_ms=timing.worst.high_ms,
        fps=timing.compute_fps(timing.mean.expected_ms),
        low_fps=timing.compute_fps(timing.mean.high_ms),
        high_fps=timing.compute_fps(timing.mean.low_ms),
        per=pipeline.unit,
        memory_bytes=memory.weights_bytes + memory.activation_bytes + memory.runtime_bytes,
        complete=not uncounted,
    )
    return Projection(
        model=network.model.name,
        path=str(network.model.path),
        device=device.name,
        mode=target.mode.name,
        runtime=target.runtime,
        runtime_version=format_version(target.runtime_version) or None,
        precision=target.precision,
        batch=workload.graph.batch,
        inputs=pose.stage.network.inputs,
        paradigm=pipeline.paradigm,
        macs=workload.macs,
        other_ops=workload.other_ops,
        weights=workload.weights,
        uncounted=uncounted,
        assumptions=network.workload.graph.assumptions + pipeline.assumptions,
        unsupported=timing.find_unsupported_nodes(),
        notes=backend.list_notes(workload.graph, target) + _list_unverified_detector_notes(timing),
        roofline=compute_roofline(workload, pose.estimate, target),
        expected=expected,
        network=Network(
            latency_ms=pose.call_ms,
            throughput_fps=workload.graph.batch * backend.estimate_throughput(pose.estimate, target),
            kernels=pose.estimate.plan.launch_count,
            time_shares=pose.estimate.compute_time_shares(),
        ),
        frame=_create_frame(timing) if options.is_whole_frame else None,
        assumes_jetson_clocks=is_jetson(device),
        memory=memory,
        power=estimate_power(target, expected.fps, _compute_load(timing)),
        boot=_project_boot_mode(timing, options),
        evidence=_combine_evidence(timing),
    )


def _project_on_devices(model: Model, devices: Sequence[Device], options: RunOptions) -> list[Projection]:
    network = AnalyzedModel(model, options.inputs, options.batch)
    projections = [project_model(network, device, options) for device in devices]
    if options.is_whole_frame:
        return projections
    return [
        replace(projection, default_frame=_project_default_frame(network, device, options))
        for projection, device in zip(projections, devices, strict=True)
    ]


def _project_default_frame(network: AnalyzedModel, device: Device, options: RunOptions) -> Frame | None:
    """Return None if a frame needs more options, such as the paradigm, or a network is incomplete or cannot run."""
    try:
        timing = select_pipeline(network, device, options.require_whole_frame())
    except InputError:
        return None
    is_complete = not any(stage.network.workload.uncounted for stage in timing.pipeline.stages)
    can_run = timing.estimate_memory().fits and not timing.find_unsupported_nodes()
    return _create_frame(timing) if is_complete and can_run else None


def _combine_evidence(timing: PipelineEstimate) -> Evidence:
    """Return the pose network's evidence, which is verified only if that of the detector is too."""
    pose, *detectors = (stage.interval.evidence for stage in timing.stages)
    return replace(pose, verified=False) if detectors and not detectors[0].verified else pose


def _list_unverified_detector_notes(timing: PipelineEstimate) -> tuple[str, ...]:
    return tuple(
        f"Detector: {note}"
        for stage, target, _, interval, _ in timing.stages[1:]
        if not interval.evidence.verified
        for note in get_backend(target).list_notes(stage.network.workload.graph, target)
    )


def _create_frame(timing: PipelineEstimate) -> Frame:
    pipeline, (pose, *detectors) = timing.pipeline, timing.stages
    stages = {"detector": detectors[0].calls_per_run * detectors[0].call_ms} if detectors else {}
    stages |= {"network": pose.calls_per_run * pose.call_ms / pipeline.unit_count} | timing.host.stage_ms
    return Frame(
        people=pipeline.people,
        calls=pipeline.pose.call_count,
        crops_share_call=pipeline.crops_share_call,
        detector=pipeline.detector.network.model.name if pipeline.detector else None,
        detector_ms=detectors[0].call_ms if detectors else None,
        detector_inputs=pipeline.detector.network.inputs if pipeline.detector else (),
        detector_interval=pipeline.detector_interval,
        pipeline=pipeline.host_pipeline,
        host_ms=timing.host.total_ms,
        overhead_ms=pipeline.overhead_ms,
        stages=stages | ({"overhead": pipeline.overhead_ms} if pipeline.overhead_ms else {}),
        sparse_stages=timing.host.sparse_stages,
        mean_ms=timing.mean.expected_ms / pipeline.unit_count,
        worst_ms=timing.worst.expected_ms,
        fps=timing.compute_fps(timing.mean.expected_ms),
        low_fps=timing.compute_fps(timing.mean.high_ms),
        high_fps=timing.compute_fps(timing.mean.low_ms),
    )


def _project_boot_mode(timing: PipelineEstimate, options: RunOptions) -> Boot | None:
    """Return the rate in the device's boot mode, or None if that mode is not slower than the projected one."""
    target = timing.stages[0].target
    if (boot_mode := _find_slower_boot_mode(target)) is None:
        return None
    boot_ms = estimate_pipeline(timing.pipeline, target.device, replace(options, mode=boot_mode)).mean.expected_ms
    if boot_ms <= timing.mean.expected_ms:
        return None
    return Boot(mode=boot_mode, fps=timing.compute_fps(boot_ms), command=format_mode_command(target.mode))


@cache_per_instance
def _find_slower_boot_mode(target: Target) -> str | None:
    if not target.device.boot_mode:
        return None
    boot = replace(target, mode=find_mode(target.device, target.device.boot_mode))
    return boot.mode.name if boot.peak_flops < target.peak_flops or boot.bytes_per_s < target.bytes_per_s else None


def _compute_load(timing: PipelineEstimate) -> Load:
    """Return the processor's mean utilisation, host time included."""
    busy_s = sum(stage.calls_per_run * stage.estimate.busy_s for stage in timing.stages)
    traffic_bytes = sum(stage.calls_per_run * stage.estimate.plan.traffic_bytes for stage in timing.stages)
    run_s = timing.mean.expected_ms / 1e3
    return Load(busy_fraction=busy_s / run_s, bytes_per_s=traffic_bytes / run_s)
