"""The layers that an NPU compiler forms: each operator with the pointwise nodes that depend on it alone."""

from collections.abc import Hashable
from copy import replace
from typing import NamedTuple

from roofline.backends.dataflow import DataflowGraph, Deduplication
from roofline.backends.kernels import Kernel, KernelDescriptor, KernelPlan, KernelType
from roofline.backends.npu.cut import cut_graph
from roofline.backends.npu.traits import find_traits
from roofline.backends.planner import FusionGroup, KernelPlanner, plan_graph
from roofline.caching import cache_per_instance
from roofline.graph.ir import Graph, Node
from roofline.graph.operators import OperatorKind
from roofline.workload.traffic import DataSize


class NetworkProfile(NamedTuple):
    """Properties of the whole network, which its transfer kernel carries."""

    batch: int
    traits: frozenset[str]


class Routine(NamedTuple):
    """The `KernelDescriptor.routine` of an NPU kernel."""

    profile: NetworkProfile | None = None  # set only on the transfer kernel
    single_context: bool = False


def get_routine(descriptor: KernelDescriptor) -> Routine:
    return descriptor.routine if isinstance(descriptor.routine, Routine) else Routine()


@cache_per_instance
def count_kernel_weights(plan: KernelPlan) -> int:
    return sum(kernel.descriptor.weights.words for kernel in plan.kernels)


def has_lookup_activation(descriptor: KernelDescriptor) -> bool:
    """Return whether a convolution ends in an activation such as SiLU or hard-swish, and not in a clamp."""
    is_conv = descriptor.kernel_type in (KernelType.conv, KernelType.depthwise, KernelType.deconv)
    return is_conv and (descriptor.special_ops > 0 or descriptor.ops > 3 * descriptor.written.words)


@cache_per_instance
def plan_network(graph: Graph, precision: str) -> KernelPlan:
    """Return the transfer kernel, then the layers before the decoding cut."""
    network, host_nodes = cut_graph(graph)
    plan = plan_graph(_NpuPlanner, network, None, precision, precision)
    transfer, *layers = plan.kernels
    transfer = replace(transfer, parent_node=next((node for kernel in layers for node in kernel.nodes), None))
    return KernelPlan((transfer, *layers), plan.removed | dict.fromkeys(host_nodes, "decoding on the host"), host_nodes)


class _NpuPlanner(KernelPlanner[FusionGroup]):
    def __init__(self, graph: Graph, rules: Hashable) -> None:
        super().__init__(graph, DataflowGraph(graph, Deduplication.transitive))
        for node in self.dataflow.sources:
            if group := self._find_group(node):
                group.nodes.append(node)
            else:
                self.groups.append(group := FusionGroup([node], is_chain=_starts_norm(node)))
            self.producers.update(dict.fromkeys(node.outputs, group))

    def build_plan(self) -> KernelPlan:
        plan = super().build_plan()
        inputs, outputs = (
            DataSize(sum(tensor.elements for tensor in tensors)) for tensors in (self.graph.inputs, self.graph.outputs)
        )
        routine = Routine(NetworkProfile(self.graph.batch, find_traits(self.dataflow)))
        descriptor = KernelDescriptor(KernelType.reformat, inputs, outputs, routine=routine)
        return replace(plan, kernels=(Kernel("inputs and outputs (transfer)", (), descriptor), *plan.kernels))

    def _find_group(self, node: Node) -> FusionGroup | None:
        """Return the layer that absorbs `node`, if any. A norm that is written as several nodes is one layer."""
        sources, kind = self.dataflow.sources[node], node.operator.kind
        if node.uncounted_reason or kind not in (OperatorKind.pointwise, OperatorKind.reduce):
            return None
        for group in filter(None, map(self.producers.get, sources)):
            head = group.nodes[0]
            is_open = group.is_chain or kind is OperatorKind.pointwise
            shared = self.dataflow.sources[head] if group.is_chain else ()
            is_local = all(self.producers.get(source) is group or source in shared for source in sources)
            if is_open and is_local and not head.uncounted_reason and head.repeats == node.repeats:
                return group
        return None


def _starts_norm(node: Node) -> bool:
    """Return whether `node` reduces one axis and keeps it, as the first node of a decomposed norm does."""
    if node.operator.kind is not OperatorKind.reduce or not node.has_known_shapes:
        return False
    before, after = node.data[0].dims, node.outputs[0].dims
    return len(before) == len(after) and sum(old != new for old, new in zip(before, after, strict=True)) == 1
