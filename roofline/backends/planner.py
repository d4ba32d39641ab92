"""The conversion of a back end's groups of fused nodes into kernels."""

from collections.abc import Callable, Hashable, Iterable
from operator import itemgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from roofline.backends.dataflow import DataflowGraph
from roofline.backends.kernels import Kernel, KernelDescriptor, KernelPlan, KernelType
from roofline.backends.simplify import simplify_graph
from roofline.caching import cache_per_instance
from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import MAC_KINDS, OperatorKind
from roofline.parallel import disable_gc
from roofline.workload.macs import GemmShape, count_other_ops, get_gemm_shapes
from roofline.workload.traffic import NO_DATA, DataSize, count_read_elements, sum_element_counts

_KERNEL_TYPES = {
    **{kind: KernelType(kind.value) for kind in OperatorKind if kind.value in KernelType.__members__},
    OperatorKind.data_dependent: KernelType.search,
    **dict.fromkeys((OperatorKind.attention, OperatorKind.recurrent), KernelType.matmul),
}
_COPY_OPS = frozenset({"Concat", "Split", "Slice", "Pad", "Expand", "Tile"})
_SPECIAL_OP_COUNTS = {
    **dict.fromkeys(("Exp", "Log", "Sqrt", "Pow", "Sin", "Cos", "Erf", "Elu", "Selu", "Softmax", "LogSoftmax"), 1),
    **dict.fromkeys(("Sigmoid", "Tanh", "Softplus", "Swish", "QuickGelu", "Gelu", "FastGelu", "BiasGelu"), 2),
    "Mish": 4,
}
# The kernels that remain in floating point if INT8 comes from calibration and not from the graph.
_UNQUANTISED_TYPES = (KernelType.matmul, KernelType.norm, KernelType.search)
# A descriptor's kernel_type, gemms, window, strided, dilated and launch_count.
type _Geometry = tuple[KernelType, tuple[GemmShape, ...], tuple[int, ...], bool, bool, int]
_NO_GEOMETRY = (), (), False, False, 1


class FusionGroup(msgspec.Struct, eq=False):
    nodes: list[Node]
    is_chain: bool = False  # a sequence of pointwise nodes
    has_residual: bool = False
    has_activation: bool = False
    copied_tensors: list[Tensor] = msgspec.field(
        default_factory=list
    )  # the inputs of a Concat that are not written in place
    siblings: list[Node] = msgspec.field(default_factory=list)  # further convolutions that run with the first


class KernelPlanner[Group: FusionGroup]:
    """A subclass fills `groups`, `producers`, `removed` and `reformats`, and may refine the kernels."""

    def __init__(self, graph: Graph, dataflow: DataflowGraph) -> None:
        self.graph, self.dataflow = graph, dataflow
        self.groups: list[Group] = []
        self.producers: dict[Tensor, Group] = {}
        self.removed = dict(dataflow.removed)
        self.reformats: dict[Tensor, Node] = {}  # each tensor that changes layout, and the node that requires it
        self._is_quantised = bool(dataflow.dequantised) or any([node.operator.quantised for node in dataflow.sources])

    def build_plan(self) -> KernelPlan:
        node_indices = {node: index for index, node in enumerate(self.graph.nodes)}
        entries: list[tuple[float, Kernel]] = []
        for group in self.groups:
            if group.nodes[0].uncounted_reason:
                self.removed[group.nodes[0]] = "uncounted"
            else:
                entries += [(node_indices[group.nodes[0]], kernel) for kernel in self.build_kernels(group)]
        for tensor, node in self.reformats.items():
            kernel = Kernel(f"{tensor.name} (reformat)", (), self.describe_reformat(tensor), node.repeats, node)
            entries.append((node_indices[node] + (0.5 if tensor in node.outputs else -0.5), kernel))
        if not entries:  # a graph of views still writes its outputs
            size = _sum_tensor_sizes(self.graph.outputs)
            entries.append((0, Kernel("outputs (copy)", (), KernelDescriptor(KernelType.copy, size, size))))
        entries.sort(key=itemgetter(0))
        return KernelPlan(tuple([kernel for _, kernel in entries]), self.removed)

    def build_kernels(self, group: Group) -> list[Kernel]:
        head = group.nodes[0]
        return [Kernel(head.name, tuple(group.nodes), self.describe_group(group), head.repeats)]

    def describe_reformat(self, tensor: Tensor) -> KernelDescriptor:
        size = _sum_tensor_sizes([tensor])
        return KernelDescriptor(KernelType.reformat, size, size, int8=not self._is_quantised)

    def describe_group(self, group: Group) -> KernelDescriptor:
        head = group.nodes[0]
        if group.copied_tensors:
            size, count = _sum_tensor_sizes(group.copied_tensors), len(group.copied_tensors)
            int8 = self._runs_in_int8(head, KernelType.copy)
            return KernelDescriptor(KernelType.copy, size, size, launch_count=count, int8=int8)
        read, written, weights, op_count, special_op_count = self._count_work(group)
        kernel_type = self.classify_group(group)
        geometry = (
            _get_geometry(kernel_type, group) if head.operator.kind in MAC_KINDS else (kernel_type, *_NO_GEOMETRY)
        )
        kernel_type, gemms, window, strided, dilated, launch_count = geometry
        int8 = self._runs_in_int8(head, kernel_type)
        return KernelDescriptor(
            kernel_type,
            read,
            written,
            weights,
            gemms,
            window,
            strided,
            dilated,
            op_count,
            special_op_count,
            launch_count,
            int8,
        )

    def classify_group(self, group: Group) -> KernelType:
        if group.is_chain:
            has_reduction = OperatorKind.reduce in [node.operator.kind for node in group.nodes]
            return KernelType.norm if has_reduction else KernelType.pointwise
        operator = group.nodes[0].operator
        return _KERNEL_TYPES.get(operator.kind) or (
            KernelType.copy if operator.base in _COPY_OPS else KernelType.shuffle
        )

    def is_read_outside(self, tensor: Tensor, group: Group) -> bool:
        for node in self.dataflow.consumers[tensor]:
            if node is None or self.producers.get(node.outputs[0]) is not group:
                return True
        return False

    def _runs_in_int8(self, head: Node, kernel_type: KernelType) -> bool:
        if not self._is_quantised:
            return kernel_type not in _UNQUANTISED_TYPES
        return head.operator.quantised or not self.dataflow.dequantised.isdisjoint(head.data)

    def _count_work(self, group: Group) -> tuple[DataSize, DataSize, DataSize, int, int]:
        """Return the sizes of the activations read and written and of the weights, and the two operation counts."""
        head, buffers, producers = group.nodes[0], self.dataflow.buffers, self.producers
        read_elements: dict[Tensor, int] = {}
        written_elements: dict[Tensor, int] = {}
        weight_elements: dict[Tensor, int] = {}
        op_count = special_op_count = 0
        for node in group.nodes:
            is_folded = node.op == "BatchNormalization" and node is not head and head.operator.kind in MAC_KINDS
            for tensor, element_count in count_read_elements(node).items():
                if tensor.constant:
                    weight_elements[tensor] = 0 if is_folded else element_count
                elif producers.get(buffer := buffers.get(tensor, tensor)) is not group:
                    read_elements[buffer] = element_count if element_count < buffer.elements else buffer.elements
            for tensor in node.outputs:
                if self.is_read_outside(tensor, group):
                    written_elements[tensor] = tensor.elements
            if node.operator.kind not in MAC_KINDS and node.has_known_shapes and not is_folded:
                op_count += count_other_ops(node, ())
                special_op_count += _SPECIAL_OP_COUNTS.get(node.operator.base, 0) * node.outputs[0].elements
        weights = sum_element_counts(weight_elements) if weight_elements else NO_DATA
        read, written = sum_element_counts(read_elements), sum_element_counts(written_elements)
        return read, written, weights, op_count, special_op_count


@disable_gc()
def plan_graph[Rules: Hashable](
    planner: Callable[[Graph, Rules], KernelPlanner[Any]], graph: Graph, rules: Rules, precision: str, fallback: str
) -> KernelPlan:
    """Return the kernels of `graph`, fused once per `rules`. Kernels with no INT8 form get the `fallback` precision."""
    plan = _fuse_graph(graph, planner, rules)
    kernels = [replace(kernel, precision=precision if kernel.descriptor.int8 else fallback) for kernel in plan.kernels]
    return replace(plan, kernels=tuple(kernels))


@cache_per_instance
def _fuse_graph(graph: Graph, planner: Callable[..., KernelPlanner[Any]], rules: Hashable) -> KernelPlan:
    """Plan the canonical form of `graph`, and attribute the kernels to the nodes of `graph` itself."""
    simplified, originals, parents, removed = simplify_graph(graph)
    plan = planner(simplified, rules).build_plan()
    if simplified is graph:
        return plan

    def restore_nodes(nodes: Iterable[Node]) -> tuple[Node, ...]:
        return tuple([originals.get(node, node) for node in nodes if node not in parents])

    kernels = []
    for kernel in plan.kernels:
        nodes = restore_nodes(kernel.nodes)
        parent = kernel.parent_node or (kernel.nodes[0] if kernel.nodes and not nodes else None)
        parent = parent and (parents.get(parent) or originals.get(parent, parent))
        kernels.append(replace(kernel, nodes=nodes, parent_node=parent))
    removed |= {originals.get(node, node): reason for node, reason in plan.removed.items() if node not in parents}
    return KernelPlan(tuple(kernels), removed, restore_nodes(plan.host_nodes))


def _get_geometry(kernel_type: KernelType, group: FusionGroup) -> _Geometry:
    head = group.nodes[0]
    gemms = tuple(get_gemm_shapes(head))
    if not gemms:  # an Einsum that only permutes, or an empty tensor
        return KernelType.shuffle, *_NO_GEOMETRY
    if group.siblings:
        sibling_columns = sum(gemm.columns for node in group.siblings for gemm in get_gemm_shapes(node))
        gemms = (gemms[0]._replace(columns=gemms[0].columns + sibling_columns),)
    if kernel_type is KernelType.matmul:
        return kernel_type, gemms, (), False, False, max([gemm.steps for gemm in gemms])
    if gemms[0].groups > 1 and gemms[0].depth == 1:
        kernel_type = KernelType.depthwise
    attributes = head.attributes
    window = tuple(attributes.get("kernel_shape") or head.data[1].dims[2:])
    strided, dilated = max(attributes.get("strides") or (1,)) > 1, max(attributes.get("dilations") or (1,)) > 1
    return kernel_type, gemms, window, strided, dilated, 1


def _sum_tensor_sizes(tensors: Iterable[Tensor]) -> DataSize:
    """A tensor that occurs twice counts twice."""
    element_counts: dict[Tensor, int] = {}
    for tensor in tensors:
        element_counts[tensor] = element_counts.get(tensor, 0) + tensor.elements
    return sum_element_counts(element_counts)
