"""Count memory traffic: inputs and weights read, and outputs written. Views and folded constants have none."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from roofline.graph.ir import INDEX_BYTES, Graph, Node, Tensor
from roofline.graph.operators import ZERO_TRAFFIC_KINDS, OperatorKind


class DataSize(NamedTuple):
    """A precision-independent size. The precision sets the width of a word; indices and masks have a fixed width."""

    words: int = 0
    index_bytes: int = 0

    def to_bytes(self, word_bytes: int) -> int:
        return self.words * word_bytes + self.index_bytes


NO_DATA = DataSize()
_PACKED_MATMULS = ("MatMulNBits", "MatMulBnb4")


def sum_element_counts(element_counts: Mapping[Tensor, int], repeats: int = 1) -> DataSize:
    """Return the size of the given number of elements of each tensor, multiplied by `repeats`."""
    words = index_bytes = 0
    for tensor, element_count in element_counts.items():
        if tensor.dtype in INDEX_BYTES:
            index_bytes += element_count * INDEX_BYTES[tensor.dtype]
        else:
            words += element_count
    return tuple.__new__(DataSize, (words * repeats, index_bytes * repeats))  # skips the slower generated constructor


def compute_traffic(node: Node) -> tuple[DataSize, DataSize]:
    """Return the sizes that `node` reads and writes, summed over its repeats."""
    if node.constant or node.operator.kind in ZERO_TRAFFIC_KINDS:
        return NO_DATA, NO_DATA
    writes = {tensor: tensor.elements for tensor in node.outputs}
    return sum_element_counts(count_read_elements(node), node.repeats), sum_element_counts(writes, node.repeats)


def count_read_elements(node: Node) -> dict[Tensor, int]:
    """Count the elements read per operand. A repeated operand is read once, and a slice reads only its output."""
    if node.operator.base in _PACKED_MATMULS:
        return {tensor: count_unpacked_elements(node, tensor) for tensor in node.data}
    counts = {tensor: tensor.elements for tensor in node.data}
    if node.operator.kind is OperatorKind.select and node.data:
        counts[node.data[0]] = min(node.data[0].elements, node.outputs[0].elements)
    return counts


def count_unpacked_elements(node: Node, tensor: Tensor) -> int:
    """Count the elements of the operand `tensor`, with 4-bit weights unpacked."""
    if node.operator.base in _PACKED_MATMULS and tensor is node.inputs[1]:
        return int(node.attributes.get("K", 0)) * int(node.attributes.get("N", 0))
    return tensor.elements


def compute_peak_activations(graph: Graph) -> DataSize:
    buffers: dict[Tensor, Tensor] = {tensor: tensor for tensor in graph.inputs}  # a view shares its source's buffer
    first_use = dict.fromkeys(graph.inputs, 0)
    last_use = dict(first_use)
    for step, node in enumerate(graph.nodes):
        if node.constant or not node.repeats:
            continue
        source_count = 0
        for tensor in node.data:
            if tensor in buffers:
                source, source_count = buffers[tensor], source_count + 1
                last_use[source] = step
        if source_count == 1 and node.operator.kind in ZERO_TRAFFIC_KINDS:
            buffers[node.outputs[0]] = source
            continue
        for tensor in node.outputs:
            buffers[tensor], first_use[tensor], last_use[tensor] = tensor, step, step
    last_use.update({buffers[tensor]: len(graph.nodes) for tensor in graph.outputs if tensor in buffers})

    word_deltas, index_byte_deltas = [0] * (len(graph.nodes) + 2), [0] * (len(graph.nodes) + 2)
    for tensor, step in first_use.items():
        deltas = index_byte_deltas if tensor.dtype in INDEX_BYTES else word_deltas
        size = tensor.elements * INDEX_BYTES.get(tensor.dtype, 1)
        deltas[step] += size
        deltas[last_use[tensor] + 1] -= size
    if not any(index_byte_deltas):
        return DataSize(max(accumulate(word_deltas)))
    live_sizes = zip(accumulate(word_deltas), accumulate(index_byte_deltas), strict=True)
    return DataSize(*max(live_sizes, key=lambda size: 2 * size[0] + size[1]))
