"""The counts and time of a model by layer, kernel, operator or module."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import replace
from functools import partial

from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.kernels import Kernel
from roofline.backends.registry import get_backend
from roofline.formatting import format_shape
from roofline.graph.ir import Node
from roofline.hardware.device import WORD_BYTES
from roofline.hardware.target import Target
from roofline.projection.network import AnalyzedModel
from roofline.projection.roofline import classify_bound, compute_code_balance, compute_roofline_seconds
from roofline.results import ResultRecord
from roofline.workload.counts import Layer

GROUPINGS = ("layer", "kernel", "op", "module")

type _Timing = tuple[str, float]  # the bound, and seconds


class LayerRow(ResultRecord, frozen=True, kw_only=True):
    """One layer, or a group of layers. The values of an uncounted layer are None."""

    name: str
    op: str
    count: int  # the number of layers
    output_shape: str | None
    macs: int | None
    other_ops: int | None
    weights: int
    read_bytes: int | None
    written_bytes: int | None
    code_balance: float | None
    roofline_bound: str | None  # compute or memory; None without MACs and traffic
    roofline_ms: float | None
    expected_ms: float | None  # a fused kernel's time is attributed to its convolution or first layer
    time_share: float | None
    bound: str | None  # the largest component of the expected time: compute, memory or launch
    kernel: str | None  # the kernel that executes the layer
    removed: str | None  # the reason for which no kernel executes it
    uncounted: int  # the number of layers of unknown cost
    # Set only in a comparison with a baseline. An added row's baseline values are 0, as are a removed row's own.
    change: str | None = None  # same, changed, added or removed
    baseline_ms: float | None = None
    baseline_macs: int | None = None
    baseline_weights: int | None = None

    @property
    def change_ms(self) -> float:
        """The increase in the counted time over the baseline."""
        return (self.expected_ms or 0.0) - (self.baseline_ms or 0.0)


def build_layer_rows(network: AnalyzedModel, target: Target, by: str = "layer", depth: int = 2) -> list[LayerRow]:
    """Return the rows in graph order. Their expected times sum to the network's latency."""
    estimate, plan = network.estimate_latency(target), network.plan_kernels(target)
    layers = {layer.node: layer for layer in network.workload.layers}
    kernel_timings = list(zip(plan.kernels, _list_kernel_timings(estimate), strict=True))
    create_row = partial(_create_row, target, estimate.total_s)
    rows = []
    if by == "kernel":
        for kernel, timing in kernel_timings:
            op = "+".join(dict.fromkeys(node.op for node in kernel.nodes)) or kernel.descriptor.kernel_type.title()
            row = create_row(kernel.name, op, [layers[node] for node in kernel.nodes], [timing], _get_traffic(kernel))
            rows.append(replace(row, kernel=kernel.name))
        return rows + [create_row(node.name, node.op, [layers[node]], []) for node in layers if node.uncounted_reason]
    timings = _attribute_timings(kernel_timings, layers)
    if by == "layer":
        kernel_names = {node: kernel.name for kernel in plan.kernels for node in kernel.nodes}
        for node, layer in layers.items():
            row = create_row(node.name, node.op, [layer], timings[node])
            rows.append(replace(row, kernel=kernel_names.get(node), removed=plan.removed.get(node)))
        return rows
    groups = defaultdict(list)
    for node, layer in layers.items():
        groups[node.op if by == "op" else _get_module_path(node.name, depth)].append(layer)
    for name, members in groups.items():
        op = max(members, key=lambda layer: layer.macs).op
        rows.append(create_row(name, op, members, [timing for layer in members for timing in timings[layer.node]]))
    return rows


def _get_module_path(node_name: str, depth: int) -> str:
    """Return `backbone/layer1` for `/backbone/layer1/layer1.0/conv1/Conv` at a `depth` of 2."""
    separator = "/" if "/" in node_name else "."
    parts = [part for part in node_name.split(separator) if part][:-1]
    return separator.join(parts[:depth]) or "(top level)"


def _list_kernel_timings(estimate: LatencyEstimate) -> list[_Timing]:
    """Return each kernel's timing, with the time spent waiting for the host distributed evenly over the launches."""
    launch_counts = [kernel.descriptor.launch_count * kernel.repeats for kernel in estimate.kernels]
    wait_s = (estimate.total_s - estimate.busy_s) / sum(launch_counts)
    return [
        ("launch" if wait_s * count > seconds else bound, seconds + wait_s * count)
        for bound, seconds, count in zip(estimate.bounds, estimate.kernel_s.tolist(), launch_counts, strict=True)
    ]


def _attribute_timings(
    kernel_timings: Iterable[tuple[Kernel, _Timing]], layers: dict[Node, Layer]
) -> defaultdict[Node, list[_Timing]]:
    """Split each kernel's time among its nodes in proportion to their MACs, or assign it to the first node."""
    timings: defaultdict[Node, list[_Timing]] = defaultdict(list)
    for kernel, (bound, seconds) in kernel_timings:
        nodes = kernel.nodes or ([kernel.parent_node] if kernel.parent_node else list(layers)[-1:])
        macs = sum(layers[node].macs for node in nodes)
        for node in nodes if macs else nodes[:1]:
            timings[node].append((bound, seconds * (layers[node].macs / macs if macs else 1)))
    return timings


def _get_traffic(kernel: Kernel) -> tuple[int, int]:
    work, word_bytes = kernel.descriptor, WORD_BYTES[kernel.precision]
    read_bytes = work.read.to_bytes(word_bytes) + work.weights.to_bytes(word_bytes)
    return read_bytes * kernel.repeats, work.written.to_bytes(word_bytes) * kernel.repeats


def _create_row(
    target: Target,
    total_s: float,
    name: str,
    op: str,
    layers: Sequence[Layer],
    timings: Sequence[_Timing],
    traffic: tuple[int, int] | None = None,
) -> LayerRow:
    """Sum `layers` and `timings`. `traffic` is the bytes read and written, and defaults to those of `layers`."""
    read_bytes, written_bytes = traffic or (
        sum(layer.read.to_bytes(target.word_bytes) for layer in layers),
        sum(layer.written.to_bytes(target.word_bytes) for layer in layers),
    )
    uncounted = sum(bool(layer.node.uncounted_reason) for layer in layers)
    is_known = not layers or uncounted < len(layers)
    macs, traffic_bytes = sum(layer.macs for layer in layers), read_bytes + written_bytes
    if get_backend(target).keeps_tensors_on_chip:
        traffic_bytes = 0
    seconds_by_bound: defaultdict[str, float] = defaultdict(float)
    for bound, duration_s in timings:
        seconds_by_bound[bound] += duration_s
    seconds = sum(seconds_by_bound.values())
    shape = layers[-1].node.outputs[0].shape if layers else None
    return LayerRow(
        name=name,
        op=op,
        count=len(layers),
        output_shape=None if shape is None else format_shape(shape),
        macs=macs if is_known else None,
        other_ops=sum(layer.other_ops for layer in layers) if is_known else None,
        weights=sum(layer.weights for layer in layers),
        read_bytes=read_bytes if is_known else None,
        written_bytes=written_bytes if is_known else None,
        code_balance=compute_code_balance(macs, traffic_bytes, target),
        roofline_bound=classify_bound(macs, traffic_bytes, target) if is_known and (macs or traffic_bytes) else None,
        roofline_ms=compute_roofline_seconds(macs, traffic_bytes, target) * 1e3 if is_known else None,
        expected_ms=seconds * 1e3 if is_known else None,
        time_share=seconds / total_s if is_known else None,
        bound=max(seconds_by_bound, key=seconds_by_bound.__getitem__) if seconds else None,
        kernel=None,
        removed=None,
        uncounted=uncounted,
    )
