"""Fusion on onnxruntime's CPU provider, and the tensors that it stores in blocks of channels.

On x86, convolutions use a layout that interleaves one vector of channels (NCHWc). Fusion depends on that layout, so one
pass decides both. A test compares the result with the graphs that onnxruntime optimises.
"""

from roofline.backends.cpu.routines import Routine, select_routine
from roofline.backends.dataflow import DataflowGraph, Deduplication, is_executed, list_variable_inputs
from roofline.backends.kernels import KernelDescriptor
from roofline.backends.planner import FusionGroup, KernelPlanner
from roofline.graph.ir import Graph, Node, Tensor
from roofline.graph.operators import OperatorKind
from roofline.graph.protos import TensorProto
from roofline.workload.traffic import compute_peak_activations

# Sequences of nodes with one input that become a single operator.
_PATTERNS = {
    ("ReduceMean", "Sub", "Pow", "ReduceMean", "Add", "Sqrt", "Div", "Mul", "Add"): "LayerNormalization",
    ("Div", "Erf", "Add", "Mul", "Mul"): "Gelu",
    ("Mul", "Sigmoid", "Mul"): "QuickGelu",
    ("Sigmoid", "Mul"): "QuickGelu",
    ("HardSigmoid", "Mul"): "HardSwish",
}
_PATTERN_START_OPS = frozenset(ops[0] for ops in _PATTERNS)
_MAX_PATTERN_LENGTH = max(map(len, _PATTERNS))
_EPILOGUE_OPS = frozenset({"Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid"})
_LAYOUT_AGNOSTIC_OPS = frozenset({"Relu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "QuickGelu", "Gelu"})
_POOL_OPS = frozenset({"MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"})
_LAYOUT_PRESERVING_OPS = frozenset({"Identity", "Dropout", "Cast", "Pad", "Concat"})  # if they are elided
_TO_CHANNELS_LAST, _FROM_CHANNELS_LAST = (0, 2, 3, 1), (0, 3, 1, 2)
_REORDER_ALIGNMENT = 4


class _CpuGroup(FusionGroup):
    op: str = ""  # the fused operator
    activation_op: str = ""


class CpuPlanner(KernelPlanner[_CpuGroup]):
    def __init__(self, graph: Graph, block_size: int) -> None:
        """`block_size` is the number of channels in a block, or 0 without the blocked layout."""
        # onnxruntime's optimised graphs show that the consumers of two merged nodes also merge.
        super().__init__(graph, DataflowGraph(graph, Deduplication.transitive))
        self._block_size = block_size
        self._blocked: set[Tensor] = set()
        self._folded_producers: dict[Tensor, _CpuGroup] = {}  # by the output of a folded node
        weights = {tensor for node in self.dataflow.sources for tensor in node.data if tensor.constant}
        self._model_words = sum(tensor.elements for tensor in weights)
        self._live_words = compute_peak_activations(graph).words
        for node in filter(is_executed, graph.nodes):
            if node not in self.dataflow.sources:
                self._propagate_layout(node)
            elif node.outputs[0] not in self.producers and not self._try_fold_scalar(node):
                self._add_operator(*self._match_pattern(node))
        for tensor in graph.outputs:
            self._unblock_tensor(tensor)

    def describe_group(self, group: _CpuGroup) -> KernelDescriptor:
        head, is_blocked = group.nodes[0], group.nodes[0].outputs[0] in self._blocked
        activation_op = group.activation_op or str(head.attributes.get("activation", ""))
        routine = select_routine(head, group.op, is_blocked, self._block_size)._replace(
            activation=select_routine(head, activation_op).name if activation_op not in ("", "Relu") else "",
            padding_ratio=self._compute_padding_ratio(head.outputs[0]) if is_blocked else 1.0,
            io_count=len(self.graph.inputs) + len(self.graph.outputs) if group is self.groups[0] else 0,
        )
        return self._attach_routine(super().describe_group(group), routine)

    def describe_reformat(self, tensor: Tensor) -> KernelDescriptor:
        name = "unblock" if tensor in self._blocked else "reorder"
        routine = Routine(name, padding_ratio=self._compute_padding_ratio(tensor))
        return self._attach_routine(super().describe_reformat(tensor), routine)

    def _attach_routine(self, descriptor: KernelDescriptor, routine: Routine) -> KernelDescriptor:
        return descriptor._replace(routine=routine._replace(model_words=self._model_words, live_words=self._live_words))

    def _compute_padding_ratio(self, tensor: Tensor) -> float:
        channels = tensor.dims[1] if len(tensor.dims) > 1 else 0
        return 1 + -channels % self._block_size / channels if channels else 1.0

    def _try_fold_scalar(self, node: Node) -> bool:
        """Remove `node` if it adds the initial zero of Python's `sum`, or is a scale that the next MatMul applies."""
        output, consumers = node.outputs[0], self.dataflow.consumers[node.outputs[0]]
        if node.op not in ("Add", "Mul", "Div") or len(consumers) != 1 or consumers[0] is None or node.uncounted_reason:
            return False
        if [tensor.elements for tensor in node.data if tensor.constant] != [1]:
            return False
        if consumers[0].op != ("Add" if node.op == "Add" else "MatMul"):
            return False
        if node.op == "Add" and any(tensor.shape != output.shape for tensor in consumers[0].data):
            return False
        self.removed[node] = "folded constant"
        source = list_variable_inputs(node)[0]
        self._blocked.update(node.outputs if source in self._blocked else ())
        if (producer := self.producers.get(source)) and len(self.dataflow.consumers[source]) == 1:
            self._folded_producers[output] = producer
        return True

    def _match_pattern(self, node: Node) -> tuple[str, list[Node]]:
        """Return the operator that starts at `node`, and the nodes that it replaces."""
        sources, chain = self.dataflow.sources, [node]
        chain_tensors = {*sources[node], *node.outputs}
        while node.op in _PATTERN_START_OPS and len(sources[node]) == 1 and len(chain) < _MAX_PATTERN_LENGTH:
            successor = next(iter(self.dataflow.consumers[chain[-1].outputs[0]]), None)
            if successor is None or successor.uncounted_reason or not chain_tensors.issuperset(sources[successor]):
                break
            chain.append(successor)
            chain_tensors.update(successor.outputs)
        for ops, fused_op in _PATTERNS.items():
            members = chain[: len(ops)]
            is_complete = len(members) == len(ops) and (len(ops) > 3 or len(sources[members[-1]]) == 2)
            if is_complete and tuple(member.op for member in members) == ops:
                return fused_op, members
        return node.operator.base, [node]

    def _add_operator(self, op: str, nodes: list[Node]) -> None:
        node, inputs = nodes[0], list_variable_inputs(nodes[0])
        for tensor in inputs:
            group = self.producers.get(tensor) or self._folded_producers.get(tensor)
            if group and self._try_fuse(group, op, nodes, tensor):
                is_blocked = group.nodes[0].outputs[0] in self._blocked
                group.nodes += nodes
                break
        else:
            group = _CpuGroup(nodes, is_chain=node.operator.kind is OperatorKind.pointwise, op=op)
            self.groups.append(group)
            is_blocked = self._uses_blocked_layout(op, node, inputs)
        if group.nodes[0] is node or len(inputs) > 1:
            self._convert_inputs(op, node, inputs, is_blocked)
        for member in nodes:
            self.producers.update(dict.fromkeys(member.outputs, group))
            self._blocked.update(member.outputs if is_blocked else ())

    def _try_fuse(self, group: _CpuGroup, op: str, nodes: list[Node], source: Tensor) -> bool:
        """Return whether `nodes` fuse into `group`, the producer of `source`, and record any epilogue that they add."""
        node, head, is_blocked = nodes[0], group.nodes[0], source in self._blocked
        if group.has_activation or any(consumer not in nodes for consumer in self.dataflow.consumers[source]):
            return False
        if node.uncounted_reason or head.uncounted_reason or head.repeats != node.repeats:
            return False
        if head.op == "Transpose":
            return op == "Transpose"
        # A BatchNorm in the blocked layout runs as a depthwise convolution.
        is_conv = head.operator.kind is OperatorKind.conv or (is_blocked and head.op == "BatchNormalization")
        if not (is_conv or head.operator.kind is OperatorKind.matmul) or node.outputs[0].shape != source.shape:
            return False
        if op == "Clip" and source.dtype == TensorProto.FLOAT16:  # onnxruntime does not fuse it in an FP16 graph
            return False
        if (op in _EPILOGUE_OPS and (is_conv or len(source.dims) == 2)) or (op == "HardSwish" and is_blocked):
            group.has_activation, group.activation_op = True, op
            return True
        if group.has_residual:
            return False
        inputs = list_variable_inputs(node)
        if len(inputs) == 1 and op in ("Add", "Mul", "Div", "BatchNormalization"):
            constant_size = max([tensor.elements for tensor in node.data if tensor.constant], default=source.elements)
            if is_conv:
                return (op != "Div" and constant_size == source.dims[1]) or (op == "Mul" and constant_size == 1)
            return constant_size == (source.dims[-1] if op == "Add" and source.dims else 1)
        is_uniform = all(tensor.shape == source.shape and (tensor in self._blocked) == is_blocked for tensor in inputs)
        group.has_residual = is_conv and op == "Add" and len(inputs) == 2 and is_uniform
        return group.has_residual

    def _uses_blocked_layout(self, op: str, node: Node, inputs: list[Tensor]) -> bool:
        block_size, shape = self._block_size, node.outputs[0].dims
        if not block_size or len(shape) != 4 or not inputs or node.uncounted_reason or node.operator.quantised:
            return False
        if op == "Conv":
            return self._is_blockable_conv(node)
        if op in _POOL_OPS:
            return shape[1] % block_size == 0 and (not op.startswith("Global") or inputs[0] in self._blocked)
        if not self._blocked.issuperset(inputs):
            return False
        if op == "Concat":
            return node.attributes.get("axis") == 1 and all(tensor.dims[1] % block_size == 0 for tensor in node.data)
        if op in ("Resize", "Upsample"):
            has_integer_scale = all(old and new % old == 0 for old, new in zip(inputs[0].dims, shape, strict=False))
            return has_integer_scale and node.attributes.get("mode", "nearest") in ("nearest", "linear")
        if op in ("Add", "Sum", "Mul") and len(inputs) == len(node.data):
            return all(tensor.dims == shape or (op != "Mul" and tensor.dims[1] == shape[1]) for tensor in inputs)
        return op in _LAYOUT_AGNOSTIC_OPS or op == "BatchNormalization"

    def _is_blockable_conv(self, node: Node) -> bool:
        weight, groups = node.data[1], node.attributes.get("group", 1)
        if not weight.constant or len(weight.dims) != 4:
            return False
        filters, depth = weight.dims[:2]
        if groups == 1:
            return depth < self._block_size or depth % _REORDER_ALIGNMENT == 0
        if depth == 1 and filters == groups:
            return filters % _REORDER_ALIGNMENT == 0
        return depth % self._block_size == 0 and filters // groups % self._block_size == 0

    def _convert_inputs(self, op: str, node: Node, inputs: list[Tensor], is_blocked: bool) -> None:
        if op == "Transpose" and node.attributes.get("perm") == _TO_CHANNELS_LAST and inputs[0] in self._blocked:
            self.groups[-1].op = "ReorderOutput"
            return
        if is_blocked and op == "Conv" and node.attributes.get("group", 1) == 1:
            is_blocked = inputs[0].dims[1] >= self._block_size  # with fewer channels, it reads the plain layout
        for tensor in inputs:
            if (tensor in self._blocked) == is_blocked:
                continue
            group = self.producers.get(tensor)
            if group and len(group.nodes) == 1 and group.nodes[0].attributes.get("perm") == _FROM_CHANNELS_LAST:
                group.op = "ReorderInput"
            else:
                self.reformats.setdefault(tensor, node)

    def _propagate_layout(self, node: Node) -> None:
        """Set the output layout of the elided `node`. A view with another shape requires the plain layout."""
        if self.removed[node] == "duplicate":
            self._blocked.update(tensor for tensor in node.outputs if self.dataflow.get_buffer(tensor) in self._blocked)
        elif node.data and node.data[0] in self._blocked:
            if node.op in _LAYOUT_PRESERVING_OPS:
                self._blocked.add(node.outputs[0])
            else:
                self._unblock_tensor(node.data[0])

    def _unblock_tensor(self, tensor: Tensor) -> None:
        if tensor in self._blocked and (producer := self.producers.get(self.dataflow.get_buffer(tensor))):
            self.reformats.setdefault(tensor, producer.nodes[-1])
