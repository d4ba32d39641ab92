"""The structural traits of a network, by which it is compared with the networks that were timed on an NPU."""

from collections.abc import Iterator

from roofline.backends.dataflow import DataflowGraph, list_variable_inputs
from roofline.graph.ir import Node
from roofline.graph.operators import OperatorKind
from roofline.workload.macs import get_gemm_shapes

# These are not traits, because exporters write the same activations, norms and copies with different ones of them.
_COMMON_OPS = frozenset(
    {"Conv", "MatMul", "Gemm", "Add", "Sub", "Mul", "Div", "Sqrt", "Pow", "Erf", "Tanh", "Gelu", "Relu", "LeakyRelu"}
    | {"PRelu", "Clip", "Sigmoid", "Swish", "HardSigmoid", "HardSwish", "BatchNormalization", "LayerNormalization"}
    | {"ReduceMean", "MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "Upsample", "Softmax", "Concat", "Split"}
    | {"Slice", "Gather", "Pad", "Transpose", "Expand"}
)
_MAX_PYRAMID_SUMS = 4  # a feature pyramid has one sum per level


def find_traits(dataflow: DataflowGraph) -> frozenset[str]:
    """Return the traits of the network, each as a noun phrase for messages."""
    nodes = list(dataflow.sources)
    traits = {trait for node in nodes for trait in _iter_node_traits(node)}
    product_count = sum(n.operator.kind is OperatorKind.matmul and len(list_variable_inputs(n)) > 1 for n in nodes)
    if product_count > 2 * sum(node.operator.base == "Softmax" for node in nodes):
        traits.add("attention without softmax")
    elif product_count:
        traits.add("softmax attention")
    upsampled_sum_count = sum(
        any(consumer and consumer.operator.base == "Add" for consumer in dataflow.consumers[node.outputs[0]])
        for node in nodes
        if node.op in ("Resize", "Upsample")
    )
    if upsampled_sum_count > _MAX_PYRAMID_SUMS:
        traits.add("repeated sums across resolutions")
    return frozenset(traits)


def _iter_node_traits(node: Node) -> Iterator[str]:
    if node.operator.base not in _COMMON_OPS:
        yield f"the operator {node.operator.base}"
    if node.operator.kind is not OperatorKind.conv or not (gemms := get_gemm_shapes(node)):
        return
    if len(node.outputs[0].dims) > 4:
        yield "3D convolutions"
    if max(node.attributes.get("dilations") or (1,)) > 1:
        yield "dilated convolutions"
    if gemms[0].groups > 1 and gemms[0].depth > 2:
        yield "grouped convolutions"
    if gemms[0].taps > 49 and max(node.attributes.get("strides") or (1,)) == 1:
        yield "windows larger than 7x7"
