"""The time of a pipeline on a device: its networks, the host's stages, and the interval of their sum."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from roofline.backends.base import MemoryEstimate, UnsupportedNode
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.interval import Interval
from roofline.backends.registry import get_backend
from roofline.caching import cache_per_instance
from roofline.graph.ir import Node
from roofline.hardware.device import Device
from roofline.hardware.host import Host, resolve_host
from roofline.hardware.target import Target
from roofline.options import HostPipeline, RunOptions
from roofline.projection.host import HostEstimate, HostWorkload, count_host_work, estimate_host_time
from roofline.projection.network import AnalyzedModel
from roofline.projection.pipeline import Pipeline, Stage, build_pipeline, build_shared_call_pipeline


class Duration(NamedTuple):
    """A time and its 80% interval."""

    expected_ms: float
    low_ms: float
    high_ms: float


class StageEstimate(NamedTuple):
    stage: Stage
    target: Target
    estimate: LatencyEstimate  # of one call
    interval: Interval
    calls_per_run: float  # the mean over the detector's interval

    @property
    def call_ms(self) -> float:
        return self.estimate.total_s * 1e3


class _HostCalls(NamedTuple):
    workload: HostWorkload
    calls_per_frame: float
    frame_share: float  # of the frames on which the network runs


class PipelineEstimate(NamedTuple):
    pipeline: Pipeline
    stages: list[StageEstimate]
    host: HostEstimate  # the mean per frame
    mean: Duration  # of one run of the stages
    worst: Duration

    def compute_fps(self, run_ms: float) -> float:
        return 1e3 * self.pipeline.unit_count / run_ms

    def estimate_memory(self) -> MemoryEstimate:
        networks = [(stage.stage.network.workload, stage.target) for stage in self.stages]
        return get_backend(self.stages[0].target).estimate_memory(networks)

    def find_unsupported_nodes(self) -> tuple[UnsupportedNode, ...]:
        return tuple(
            node
            for (network, *_), target, *_ in self.stages
            for node in get_backend(target).find_unsupported_nodes(
                network.workload.graph, target, assume_static_export=network.model.is_bundled
            )
        )


def select_pipeline(network: AnalyzedModel, device: Device, options: RunOptions) -> PipelineEstimate:
    """Estimate `network` with a frame's crops in one call if that builds, fits and is faster, or else as analyzed."""
    separate = estimate_pipeline(build_pipeline(network, options), device, options)
    if (shared_pipeline := build_shared_call_pipeline(separate.pipeline, options)) is None:
        return separate
    shared = estimate_pipeline(shared_pipeline, device, options)
    if shared.mean.expected_ms > separate.mean.expected_ms or not shared.estimate_memory().fits:
        return separate
    return separate if shared.find_unsupported_nodes() else shared


def estimate_pipeline(pipeline: Pipeline, device: Device, options: RunOptions) -> PipelineEstimate:
    stages = [_estimate_stage(pipeline.pose, device, options, 1)]
    if pipeline.detector:
        stages.append(_estimate_stage(pipeline.detector, device, options, pipeline.detector_interval))
    host, mean = _sum_stages(pipeline, stages)
    worst = mean
    if pipeline.detector_interval > 1:
        _, worst = _sum_stages(pipeline, [stage._replace(calls_per_run=stage.stage.call_count) for stage in stages])
    return PipelineEstimate(pipeline, stages, host, mean, worst)


def add_independent_durations(durations: Sequence[Duration]) -> Duration:
    """Add the expected times, and add the distances to the ends of their intervals in quadrature."""
    expected_ms = sum(duration.expected_ms for duration in durations)
    below_ms = math.hypot(*(duration.expected_ms - duration.low_ms for duration in durations))
    above_ms = math.hypot(*(duration.high_ms - duration.expected_ms for duration in durations))
    return Duration(expected_ms, expected_ms - below_ms, expected_ms + above_ms)


def _estimate_stage(stage: Stage, device: Device, options: RunOptions, frame_interval: int) -> StageEstimate:
    target = stage.network.resolve_target(device, options)
    estimate = stage.network.estimate_latency(target)
    interval = get_backend(target).estimate_interval(estimate, target)
    return StageEstimate(stage, target, estimate, interval, stage.call_count / frame_interval)


def _sum_stages(pipeline: Pipeline, stages: list[StageEstimate]) -> tuple[HostEstimate, Duration]:
    """Return the host's time per frame, and the time of one run of `stages` including the host's."""
    # The errors of two networks on one device are correlated, so their interval ends add.
    networks = Duration(
        sum(stage.calls_per_run * stage.call_ms for stage in stages),
        sum(stage.calls_per_run * stage.call_ms * stage.interval.low_ratio for stage in stages),
        sum(stage.calls_per_run * stage.call_ms * stage.interval.high_ratio for stage in stages),
    )
    estimate = HostEstimate({}, 0.0, 0.0, ())
    if pipeline.host_pipeline is not HostPipeline.none:
        host = resolve_host(stages[0].target.device, stages[0].target.mode)
        calls = tuple([_describe_host_calls(pipeline, stage) for stage in stages])
        estimate = _estimate_host_calls(calls, host, pipeline.people, pipeline.host_pipeline)
    host_times = (estimate.total_ms, estimate.low_ms, estimate.high_ms)
    other = Duration(*(pipeline.unit_count * (time_ms + pipeline.overhead_ms) for time_ms in host_times))
    return estimate, add_independent_durations([networks, other])


def _describe_host_calls(pipeline: Pipeline, estimate: StageEstimate) -> _HostCalls:
    network, paradigm, call_count = estimate.stage
    workload = _get_host_workload(network, paradigm, estimate.estimate.plan.host_nodes)
    return _HostCalls(workload, call_count / pipeline.unit_count, estimate.calls_per_run / call_count)


@lru_cache(maxsize=1024)  # many models and devices have the same sizes and host
def _estimate_host_calls(calls: tuple[_HostCalls, ...], host: Host, people: int, kind: HostPipeline) -> HostEstimate:
    counts = [
        {
            stage: {name: count * frame_share for name, count in entry.items()}
            for stage, entry in count_host_work(workload, host, people, calls_per_frame).items()
        }
        for workload, calls_per_frame, frame_share in calls
    ]
    return estimate_host_time(counts, host, kind)


@cache_per_instance
def _get_host_workload(network: AnalyzedModel, paradigm: str | None, host_nodes: tuple[Node, ...]) -> HostWorkload:
    return HostWorkload.from_workload(network.workload, paradigm, host_nodes)
