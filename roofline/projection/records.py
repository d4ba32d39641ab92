"""The result records of `project`."""

from roofline.backends.base import MemoryEstimate, UnsupportedNode
from roofline.backends.interval import Evidence
from roofline.hardware.power import Power
from roofline.results import ResultRecord
from roofline.workload.counts import UncountedNode


class Roofline(ResultRecord, frozen=True, kw_only=True):
    """The roofline bound of the network alone, from the unfused graph. Balances are in words per FLOP."""

    traffic_bytes: int
    code_balance: float | None  # None without MACs
    machine_balance: float
    bound: str  # "compute" or "memory"
    peak_flops: float
    attainable_flops: float
    peak_fraction: float
    fps: float | None  # None if the graph has neither MACs nor traffic
    fused_traffic_bytes: int
    fused_fps: float | None
    beaten_by: tuple[str, ...]  # the reasons for which the expected rate exceeds `fps`, if it does


class Expected(ResultRecord, frozen=True, kw_only=True):
    """The projected latency and rate, with their 80% interval.

    With a detector interval, the latencies are those of the worst frame, and the rates are means.
    """

    latency_ms: float
    low_ms: float
    high_ms: float
    fps: float
    low_fps: float
    high_fps: float
    per: str  # a `RateUnit`: frame, crop or image
    memory_bytes: int
    complete: bool  # False if nodes are uncounted: the true latency is higher by an unknown amount


class Network(ResultRecord, frozen=True, kw_only=True):
    """One call of the network alone."""

    latency_ms: float  # of one blocking call
    throughput_fps: float  # with calls pipelined
    kernels: int
    time_shares: dict[str, float]  # by kernel bound: launch, compute or memory


class Frame(ResultRecord, frozen=True, kw_only=True):
    """A whole frame. Times and rates are means over the detector's interval, unless stated otherwise."""

    people: int
    calls: int
    crops_share_call: bool  # the batch size was raised to `people` by default, not by the user
    detector: str | None
    detector_ms: float | None  # of one call
    detector_inputs: tuple[str, ...]
    detector_interval: int  # 1 without a detector
    pipeline: str  # a `HostPipeline`; none if `overhead_ms` replaces the host time
    host_ms: float
    overhead_ms: float
    stages: dict[str, float]  # ms by `HostStage`, detector, network and overhead; their sum is `mean_ms`
    sparse_stages: tuple[str, ...]  # the host stages that have little evidence
    mean_ms: float
    worst_ms: float  # of a frame on which the detector runs, or of a batch of frames
    fps: float
    low_fps: float
    high_fps: float


class Boot(ResultRecord, frozen=True, kw_only=True):
    """The device's boot mode, if it is slower than the projected mode."""

    mode: str
    fps: float
    command: str | None  # switches to the projected mode


class Projection(ResultRecord, frozen=True, kw_only=True):
    """One model on one device: counts, roofline, latency, memory and power."""

    model: str
    path: str
    device: str
    mode: str
    runtime: str
    runtime_version: str | None
    precision: str
    batch: int
    inputs: tuple[str, ...]  # in the syntax of --input
    paradigm: str | None
    macs: int
    other_ops: int
    weights: int
    uncounted: tuple[UncountedNode, ...]
    assumptions: tuple[str, ...]
    unsupported: tuple[UnsupportedNode, ...]  # nodes that the runtime cannot build on this device
    notes: tuple[str, ...]
    roofline: Roofline
    expected: Expected
    network: Network
    frame: Frame | None  # set if `expected` is of whole frames
    default_frame: Frame | None = None  # set by `project` otherwise: the frame with default options
    assumes_jetson_clocks: bool
    memory: MemoryEstimate
    power: Power | None
    boot: Boot | None
    evidence: Evidence
