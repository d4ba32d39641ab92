"""The host's time per frame: each stage is linear in a few counts, and inversely proportional to the CPU's speed."""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from roofline.backends.interval import Spread
from roofline.graph.ir import Graph, Node
from roofline.graph.operators import ZERO_TRAFFIC_KINDS, OperatorKind
from roofline.hardware.host import Host
from roofline.options import HostPipeline, Paradigm
from roofline.workload.counts import Workload

PARAMETERS_PATH = Path(__file__).with_name("host_costs.json")  # written by `python -m tools.fit_host`
_REFERENCE_CLOCK_MHZ = 2000  # costs are in ms on a Cortex-A78 at this clock
_MIN_LAB_COUNT = 2  # a stage that fewer labs timed has little evidence
_RESIZE_PARALLEL_FRACTION = 0.25  # a judgement: OpenCV threads the resize, and NumPy does not thread the rest
_RESIZE_THREAD_COUNT = 4
# Log errors added in quadrature to the spread. They are judgements, as these cases have too few measurements.
_SPARSE_STAGE_ALLOWANCE = 0.7
_UNMEASURED_CORE_ALLOWANCE = 0.4
_ASSUMED_HOST_ALLOWANCE = 0.25


class HostStage(StrEnum):
    preprocess = "preprocess"  # resizing and normalising a frame
    crops = "crops"  # the same, for each person's box
    copies = "copies"  # to and from an accelerator
    host_layers = "host_layers"  # nodes of the graph that the accelerator leaves to the host
    decode = "decode"
    nms = "nms"
    grouping = "grouping"  # of a bottom-up model's keypoints into people


type HostCounts = dict[HostStage, dict[str, float]]  # by stage, then by cost name


class HostParameters(msgspec.Struct, frozen=True):
    costs: dict[str, dict[str, float]]  # by pipeline, then by cost name
    core_speeds: dict[str, float]  # per clock, relative to the Cortex-A78
    measured_cores: tuple[str, ...]
    lab_counts: dict[str, dict[str, int]]  # by pipeline, then by stage
    spread: Spread  # on labs left out
    jetson_spread: Spread  # the same, on Jetsons alone
    governor_ratios: tuple[
        float, float, float
    ]  # minimum, median and maximum of frame time without / with locked clocks


class HostWorkload(NamedTuple):
    """The sizes that the host's time depends on, for one frame or one crop."""

    input_elements: float
    output_elements: float
    paradigm: str | None
    needs_nms: bool
    layer_elements: float = 0  # written by the nodes that run on the host
    layer_macs: float = 0

    @classmethod
    def from_workload(cls, workload: Workload, paradigm: str | None, host_nodes: Sequence[Node] = ()) -> Self:
        graph, nodes = workload.graph, frozenset(host_nodes)
        layers = [layer for layer in workload.layers if layer.node in nodes] if nodes else []
        written = sum(layer.written.words for layer in layers if layer.node.operator.kind not in ZERO_TRAFFIC_KINDS)
        return cls(
            sum(tensor.elements for tensor in graph.inputs) / graph.batch,
            sum(tensor.elements for tensor in graph.outputs) / graph.batch,
            paradigm,
            paradigm not in (Paradigm.top_down, Paradigm.bottom_up) and _has_dense_candidates(graph),
            written / graph.batch,
            sum(layer.macs for layer in layers) / graph.batch,
        )


class HostEstimate(NamedTuple):
    stage_ms: dict[str, float]
    low_ms: float
    high_ms: float
    sparse_stages: tuple[str, ...]  # the stages that have little evidence

    @property
    def total_ms(self) -> float:
        return sum(self.stage_ms.values(), 0.0)


@cache
def load_host_parameters() -> HostParameters:
    return msgspec.json.decode(PARAMETERS_PATH.read_bytes(), type=HostParameters)


def count_host_work(workload: HostWorkload, host: Host, people: int = 1, calls_per_frame: float = 1) -> HostCounts:
    """Return the multiplier of each cost for one frame. Element and MAC counts are in millions."""
    is_top_down = workload.paradigm == Paradigm.top_down
    image_count = people if is_top_down else 1
    inputs, outputs = image_count * workload.input_elements / 1e6, image_count * workload.output_elements / 1e6
    thread_count = min(host.core_count or _RESIZE_THREAD_COUNT, _RESIZE_THREAD_COUNT)
    resized = inputs * (1 + _RESIZE_PARALLEL_FRACTION * (_RESIZE_THREAD_COUNT / thread_count - 1))
    stage, call_cost = (HostStage.crops, "resize_crop") if is_top_down else (HostStage.preprocess, "resize_image")
    counts = {stage: {call_cost: image_count, "resize_element" if host.has_gpu else "cpu_resize_element": resized}}
    if host.has_accelerator:
        counts[HostStage.copies] = {"copy_call": calls_per_frame, "copy_element": inputs + outputs}
    if workload.layer_elements:
        counts[HostStage.host_layers] = {
            "layer_element": image_count * workload.layer_elements / 1e6,
            "layer_mac": image_count * workload.layer_macs / 1e6,
        }
    if is_top_down:
        counts[HostStage.decode] = {"keypoint_crop": people, "keypoint_element": outputs}
    elif workload.paradigm == Paradigm.bottom_up:
        counts[HostStage.grouping] = {"grouping_image": 1, "grouping_pair": people**2}
    else:
        counts[HostStage.decode] = {"decode_image": 1}
    if workload.needs_nms:  # the number of candidate boxes is proportional to the input's area
        counts[HostStage.nms] = {"nms_image": 1, "nms_element": inputs}
    return counts


def compute_stage_times(counts: HostCounts, costs: Mapping[str, float], speed: float) -> dict[str, float]:
    return {
        stage.value: sum(costs[name] * count for name, count in stage_counts.items()) / speed
        for stage, stage_counts in counts.items()
    }


def compute_host_speed(host: Host, core_speeds: Mapping[str, float]) -> float:
    """Return the speed relative to the reference CPU. An unknown core counts as the median known one."""
    median_speed = sorted(core_speeds.values())[len(core_speeds) // 2]
    return core_speeds.get(host.core, median_speed) * host.clock_mhz / _REFERENCE_CLOCK_MHZ


def estimate_host_time(
    counts: Sequence[HostCounts], host: Host, pipeline: HostPipeline, parameters: HostParameters | None = None
) -> HostEstimate:
    """Return the time of all `counts` together, with its 80% interval. `pipeline` must be python or gpu."""
    parameters = parameters or load_host_parameters()
    speed = compute_host_speed(host, parameters.core_speeds)
    times = [compute_stage_times(entry, parameters.costs[pipeline], speed) for entry in counts]
    stage_ms = {name: total for name in map(str, HostStage) if (total := sum(entry.get(name, 0) for entry in times))}
    total_ms = sum(stage_ms.values())
    sparse_stages = tuple(name for name in stage_ms if _has_little_evidence(name, parameters.lab_counts[pipeline]))
    allowance = math.hypot(
        _SPARSE_STAGE_ALLOWANCE * sum(stage_ms[name] for name in sparse_stages) / total_ms,
        _UNMEASURED_CORE_ALLOWANCE * (host.core not in parameters.measured_cores),
        _ASSUMED_HOST_ALLOWANCE * host.is_assumed,
    )
    spread = parameters.jetson_spread if host.is_jetson else parameters.spread
    low, high = math.hypot(spread.low, allowance), math.hypot(spread.high, allowance)
    return HostEstimate(stage_ms, total_ms * math.exp(-low), total_ms * math.exp(high), sparse_stages)


def _has_little_evidence(stage: str, lab_counts: Mapping[str, int]) -> bool:
    """All Python timings of grouping are of one model, and differ severalfold between its implementations."""
    return stage == HostStage.grouping or lab_counts[stage] < _MIN_LAB_COUNT


def _has_dense_candidates(graph: Graph) -> bool:
    """Return whether `graph` outputs a candidate per anchor, and does not select among them with TopK or NMS."""
    return any(len(tensor.dims) >= 3 for tensor in graph.outputs) and not any(
        node.operator.kind is OperatorKind.data_dependent and not node.constant for node in graph.nodes
    )
