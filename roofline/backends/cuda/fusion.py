"""The fusion rules of each CUDA runtime, and the planner that applies them and inserts layout conversions."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import msgspec

from roofline.backends.dataflow import DataflowGraph, Deduplication, is_executed, list_variable_inputs
from roofline.backends.kernels import Kernel, KernelDescriptor, KernelType
from roofline.backends.planner import FusionGroup, KernelPlanner
from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import MAC_KINDS, OperatorKind
from roofline.workload.traffic import DataSize

_QUANTISATION_OPS = frozenset({"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"})
_AFFINE_OPS = frozenset({"Add", "Sub", "Mul", "Div", "BatchNormalization"})
_STANDALONE_OPS = frozenset({"Relu", "LeakyRelu", "BatchNormalization"})  # never part of a pattern such as GELU
_CONV_KINDS = (OperatorKind.conv, OperatorKind.deconv)
_IN_PLACE_KINDS = (*_CONV_KINDS, OperatorKind.pointwise, OperatorKind.pool)
_PACKED_CHANNELS = 8
_LAYOUT_PRESERVING_KINDS = (OperatorKind.pointwise, OperatorKind.pool, OperatorKind.resample, OperatorKind.convert)
_LAYOUT_PRESERVING_OPS = frozenset(
    {"Concat", "Split", "Slice", "Identity", "Dropout", "Pad", "GlobalAveragePool", "GlobalMaxPool", "ReduceMean"}
)


class FusionRules(NamedTuple):
    folds_affine: bool = False  # BatchNorm and constant scales and shifts fold into the preceding convolution
    activations: frozenset[str] = frozenset()  # applied in the epilogue of a convolution or matrix product
    fuses_residual: bool = False  # the epilogue also adds another tensor
    fuses_chains: bool = False  # any pointwise sequence is one kernel; otherwise only patterns such as SiLU are
    elides_concat: bool = False  # producers write directly into the concatenated buffer
    slice_views: Literal["all", "channels", "none"] = "none"  # the slices that need no copy
    absorbs_transposes: bool = False  # a matrix product reads any axis order
    deduplication: Deduplication = Deduplication.none  # no available GPU layer list shows a transitive merge
    merges_siblings: bool = False  # similar convolutions of one input run as one kernel
    packs_channels: bool = False  # convolutions use a packed layout, with a reformat at each boundary
    reformats_bindings: bool = True  # the graph's inputs and outputs are not already in the convolutions' layout
    separates_bias: bool = False  # the bias, or the BatchNorm that the exporter folded into it, is a separate kernel
    quantises_linear_layers: bool = False  # in an INT8 engine of a graph without Q/DQ nodes
    executes_quantisation: bool = False  # each Q or DQ node is a kernel, and nothing fuses across it


FUSION_RULES = {
    "tensorrt": FusionRules(
        folds_affine=True,
        activations=frozenset({"Relu", "Clip", "Sigmoid", "Tanh"}),
        fuses_residual=True,
        fuses_chains=True,
        elides_concat=True,
        slice_views="channels",
        absorbs_transposes=True,
        deduplication=Deduplication.direct,
        merges_siblings=True,
        packs_channels=True,
    ),
    "onnxruntime": FusionRules(
        folds_affine=True,
        activations=frozenset({"Relu"}),
        fuses_residual=True,
        deduplication=Deduplication.direct,
        executes_quantisation=True,
    ),
    "pytorch": FusionRules(slice_views="all", absorbs_transposes=True, separates_bias=True),
}


class _CudaGroup(FusionGroup):
    index: int = 0  # of its first node, in topological order
    sources: set[Tensor] = msgspec.field(default_factory=set)


class _QuantisingDataflowGraph(DataflowGraph):
    """Keeps Q and DQ nodes: onnxruntime's CUDA provider has no INT8 convolution to merge them into."""

    def _get_elision_reason(self, node: Node) -> str | None:
        return None if node.op in _QUANTISATION_OPS else super()._get_elision_reason(node)


class CudaPlanner(KernelPlanner[_CudaGroup]):
    """Fuses in one topological pass. A node joins only the latest group that it depends on, so no cycle can form."""

    def __init__(self, graph: Graph, rules: FusionRules) -> None:
        dataflow_type = _QuantisingDataflowGraph if rules.executes_quantisation else DataflowGraph
        super().__init__(graph, dataflow_type(graph, rules.deduplication, rules.absorbs_transposes))
        self._rules = rules
        # onnxruntime does not fold the DQ node of a weight, so it runs in every call.
        self._quantised_weights = {
            node.outputs[0]
            for node in (graph.nodes if rules.executes_quantisation else ())
            if node.constant and node.op == "DequantizeLinear"
        }
        self._ready_indices: dict[Tensor, int] = {}  # the index of the group that completes each buffer
        self._concatenated_buffers: set[Tensor] = set()
        for index, (node, sources) in enumerate(self.dataflow.sources.items()):
            self._add_node(node, sources, index)
        if rules.merges_siblings:
            self._merge_siblings()
        if rules.packs_channels:
            self.reformats = _find_reformats(graph, self.dataflow)
        if not rules.reformats_bindings:
            for tensor in (*graph.inputs, *graph.outputs):
                self.reformats.pop(self.dataflow.get_buffer(tensor), None)

    def build_kernels(self, group: _CudaGroup) -> list[Kernel]:
        kernels, head = super().build_kernels(group), group.nodes[0]
        if self._rules.separates_bias and head.operator.kind in _CONV_KINDS and len(head.data) > 2:
            size = kernels[0].descriptor.written
            bias = KernelDescriptor(KernelType.pointwise, size, size, ops=2 * size.words)
            kernels.append(Kernel(f"{head.name} (bias)", (), bias, head.repeats, head))
        for weight in head.data if self._quantised_weights else ():
            if weight in self._quantised_weights:
                kernels.insert(
                    0, Kernel(f"{weight.name} (dequantise)", (), _describe_conversion(weight), head.repeats, head)
                )
        return kernels

    def describe_group(self, group: _CudaGroup) -> KernelDescriptor:
        if group.nodes[0].op in _QUANTISATION_OPS:
            return _describe_conversion(group.nodes[0].outputs[0])
        descriptor = super().describe_group(group)
        if self._rules.quantises_linear_layers and descriptor.kernel_type is KernelType.matmul:
            is_linear_layer = any(tensor.constant for tensor in group.nodes[0].data[:2])
            return descriptor._replace(int8=descriptor.int8 or (is_linear_layer and not self._is_quantised))
        return descriptor

    def classify_group(self, group: _CudaGroup) -> KernelType:
        kernel_type = super().classify_group(group)
        if group.is_chain and kernel_type is KernelType.pointwise and self._rules.fuses_chains:
            for source in self.dataflow.sources[group.nodes[0]]:
                producer = self.producers.get(source)
                if (
                    producer
                    and producer.nodes[0].operator.kind in MAC_KINDS
                    and not self.is_read_outside(source, group)
                ):
                    return KernelType.activation
        return kernel_type

    def _add_node(self, node: Node, sources: list[Tensor], index: int) -> None:
        latest_index = -1
        for source in sources:
            if (ready_index := self._ready_indices.get(source, -1)) > latest_index:
                latest_index = ready_index
        copies = self._plan_concat(node) if node.operator.base == "Concat" and self._rules.elides_concat else None
        if copies == [] or self._is_slice_view(node):
            self.removed[node] = "written in place" if copies == [] else "view"
            self._ready_indices.update(dict.fromkeys(node.outputs, latest_index))
            return
        for source in sources:
            group = self.producers.get(source)
            if group and group.index == latest_index and self._try_fuse(node, sources, source, group):
                group.nodes.append(node)
                group.sources.update([tensor for tensor in sources if self.producers.get(tensor) is not group])
                break
        else:
            group = _CudaGroup(
                [node], _is_chainable(node), copied_tensors=copies or [], index=index, sources={*sources}
            )
            self.groups.append(group)
        for tensor in node.outputs:
            self.producers[tensor], self._ready_indices[tensor] = group, group.index

    def _try_fuse(self, node: Node, sources: list[Tensor], source: Tensor, group: _CudaGroup) -> bool:
        """Return whether `node` fuses into `group`, the producer of `source`, and record any epilogue that it adds."""
        head = group.nodes[0]
        if node.repeats != head.repeats or not node.has_known_shapes:
            return False
        if group.is_chain:
            return _is_chainable(node) and (self._rules.fuses_chains or self._continues_pattern(node, sources, group))
        is_only_consumer = len(self.dataflow.consumers[source]) == 1
        if head.op == node.op == "Transpose":
            return is_only_consumer
        accepts_epilogue = head.operator.kind in (*_CONV_KINDS, OperatorKind.matmul) and not group.has_activation
        is_same_size = node.outputs[0].elements == source.elements
        return accepts_epilogue and is_only_consumer and is_same_size and self._try_fuse_epilogue(node, sources, group)

    def _try_fuse_epilogue(self, node: Node, sources: list[Tensor], group: _CudaGroup) -> bool:
        op, rules = node.operator.base, self._rules
        if op in rules.activations:
            group.has_activation = True
            return True
        if group.has_residual or op not in _AFFINE_OPS:
            return False
        if len(sources) == 1:
            is_linear_bias = op == "Add" and group.nodes[0].operator.kind is OperatorKind.matmul
            return (rules.folds_affine or is_linear_bias) and any(tensor.constant for tensor in node.data)
        group.has_residual = rules.fuses_residual and op == "Add" and sources[0].elements == sources[1].elements
        return group.has_residual

    def _continues_pattern(self, node: Node, sources: list[Tensor], group: _CudaGroup) -> bool:
        """Match SiLU, GELU and LayerNorm, which are one call each but are exported as several nodes of one input."""
        is_closed = all(source in group.sources or self.producers.get(source) is group for source in sources)
        return is_closed and len(group.sources) == 1 and _STANDALONE_OPS.isdisjoint((node.op, group.nodes[-1].op))

    def _is_slice_view(self, node: Node) -> bool:
        slice_views = self._rules.slice_views
        if node.op not in ("Slice", "Split", "Gather") or not node.has_known_shapes or slice_views == "none":
            return False
        if node.op == "Gather":  # a view only for one constant index
            return slice_views == "all" and node.data[1].constant and node.data[1].elements == 1
        return slice_views == "all" or _differs_only_in_channels(node.data[0], node.outputs[0])

    def _plan_concat(self, node: Node) -> list[Tensor]:
        """Return the inputs to copy. A producer writes into only one concatenation, at a packed channel offset."""
        copies, channel_offset = [], 0
        is_channel_concat = node.has_known_shapes and _differs_only_in_channels(node.data[0], node.outputs[0])
        for tensor in node.data:
            buffer = self.dataflow.get_buffer(tensor)
            if (
                is_channel_concat
                and (producer := self.producers.get(buffer))
                and producer.nodes[0].operator.kind in _IN_PLACE_KINDS
                and buffer.shape == tensor.shape
                and buffer not in self._concatenated_buffers
                and (channel_offset % _PACKED_CHANNELS == 0 or len(tensor.dims) < 4)
            ):
                self._concatenated_buffers.add(buffer)
            else:
                copies.append(tensor)
            channel_offset += tensor.dims[1] if is_channel_concat else 0
        return copies

    def _merge_siblings(self) -> None:
        merged_groups: dict[Hashable, _CudaGroup] = {}
        for group in self.groups:
            merged = merged_groups.setdefault(_get_sibling_key(group) or group, group)
            if merged is not group:
                merged.siblings.append(group.nodes[0])
                merged.nodes += group.nodes
                self.producers.update({tensor: merged for node in group.nodes for tensor in node.outputs})
        self.groups = list(merged_groups.values())


def _describe_conversion(tensor: Tensor) -> KernelDescriptor:
    """Describe a Q or DQ kernel, which moves one word and one byte per element. The direction is irrelevant."""
    element_count = tensor.elements
    return KernelDescriptor(
        KernelType.pointwise, DataSize(element_count), DataSize(0, element_count), ops=2 * element_count
    )


def _find_reformats(graph: Graph, dataflow: DataflowGraph) -> dict[Tensor, Node]:
    """Return each buffer that changes layout, with the first node that requires it or the producer of an output."""
    packed: dict[Tensor, Node] = {}
    conversions: list[tuple[Tensor, Node]] = []
    for node in filter(is_executed, graph.nodes):
        kind, inputs = node.operator.kind, list_variable_inputs(node)
        preserves_layout = kind in _LAYOUT_PRESERVING_KINDS or node.operator.base in _LAYOUT_PRESERVING_OPS
        is_packed = kind in _CONV_KINDS or (preserves_layout and not packed.keys().isdisjoint(inputs))
        for tensor in inputs:
            if (tensor in packed) != is_packed:
                conversions.append((tensor, node))
        for tensor in node.outputs if is_packed else ():
            packed[tensor] = node
    conversions += [(tensor, packed[tensor]) for tensor in graph.outputs if tensor in packed]
    reformats: dict[Tensor, Node] = {}
    for tensor, node in conversions:
        # The layouts are identical for a tensor with one spatial position.
        if len(tensor.dims) > 2 and tensor.elements > tensor.dims[0] * tensor.dims[1]:
            reformats.setdefault(dataflow.get_buffer(tensor) if tensor in packed else tensor, node)
    return reformats


def _is_chainable(node: Node) -> bool:
    """Return whether `node` is pointwise, or a mean over the last non-unit axis as in a decomposed LayerNorm."""
    if node.op == "ReduceMean" and node.has_known_shapes:
        shape = node.data[0].dims
        last_axis = max((axis for axis, size in enumerate(shape) if size > 1), default=0)
        return node.outputs[0].dims == (*shape[:last_axis], *[1] * (len(shape) - last_axis))
    return node.operator.kind is OperatorKind.pointwise


def _differs_only_in_channels(first: Tensor, second: Tensor) -> bool:
    return len(first.dims) > 1 and first.dims[0] == second.dims[0] and first.dims[2:] == second.dims[2:]


def _get_sibling_key(group: FusionGroup) -> Hashable:
    head = group.nodes[0]
    if head.operator.kind not in MAC_KINDS or head.operator.base not in ("Conv", "MatMul") or not head.has_known_shapes:
        return None
    weight = head.data[1]
    if group.has_residual or not weight.constant or head.attributes.get("group", 1) > 1:
        return None
    window = (weight.dims[1:], head.outputs[0].dims[2:]) if head.operator.base == "Conv" else len(weight.dims)
    return head.data[0], window, head.attributes.get("dilations"), tuple(node.op for node in group.nodes)
