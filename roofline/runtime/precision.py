"""The precision of a run in which the graph's own types determine it."""

from onnx import TensorProto

from roofline.workload.counts import Workload


def get_graph_precision(workload: Workload) -> str:
    """Return `int8` for a quantised graph, `fp16` if a convolution or matrix product reads FP16, or else `fp32`."""
    has_fp16 = any(layer.node.data[0].dtype == TensorProto.FLOAT16 for layer in workload.layers if layer.macs)
    return "int8" if workload.quantised else "fp16" if has_fp16 else "fp32"
