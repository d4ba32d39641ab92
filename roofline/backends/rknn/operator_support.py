"""The operators that RKNN Toolkit2 2.3.2 lists as supported. The list may lag the converter.

Source: airockchip/rknn-toolkit2@59a913d, doc/RKNNToolKit2_OP_Support-2.3.2.md.
"""

from roofline.graph.ir import Graph, Node

_LISTED_NAMES = (
    "Add And ArgMax ArgMin AveragePool BatchNormalization Cast Clip Concat Constant ConstantOfShape Conv "
    "ConvTranspose Cos DepthToSpace DequantizeLinear Div Dropout Elu Equal Erf Exp Expand EyeLike Flatten Floor "
    "Gather GatherElements Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GRU HardSigmoid HardSwish "
    "Identity If InstanceNormalization LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization "
    "LRN LSTM MatMul Max MaxPool MaxRoiPool MaxUnpool MeanVarianceNormalization Min Mish Mod Mul Pad Pow PRelu "
    "QuantizeLinear ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize ReverseSequence RoiAlign ScatterND "
    "Shape Sigmoid Sin Size Slice Softmax Softplus SpaceToDepth Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze "
    "Where "
)
_LISTED_OPS = frozenset({*_LISTED_NAMES.split(), "Upsample"})  # the converter upgrades Upsample to Resize
_SINGLE_BATCH_OPS = frozenset({"GRU", "LogSoftmax", "RoiAlign", "Slice", "Softmax", "Tile"})
_CONSEQUENCE = "so conversion fails, or it runs on the CPU at an unknown cost"
_NEWER_OPS = frozenset({"Gelu", "Swish", "Attention", "RMSNormalization", "RotaryEmbedding"})  # opset 20 or later


def explain_unsupported(node: Node, graph: Graph) -> str | None:
    if node.operator.quantised:
        return "RKNN does not list the QLinear and Integer operators. Convert the float or QDQ model."
    if node.op not in _LISTED_OPS:
        remedy = "Export at opset 19 or lower, which writes it out" if node.op in _NEWER_OPS else "Replace it"
        return f"RKNN Toolkit2 2.3.2 does not list it, {_CONSEQUENCE}. {remedy}."
    if node.op in _SINGLE_BATCH_OPS and graph.batch > 1:
        return f"RKNN lists it for batch 1 only, {_CONSEQUENCE}. Use batch 1."
    if node.op == "Resize" and (node.attributes.get("mode") == "cubic" or len(node.outputs[0].dims) > 4):
        return f"RKNN lists only nearest and bilinear resizing in 2D, {_CONSEQUENCE}. Use one of them."
    if node.op == "RoiAlign" and node.attributes.get("mode") == "max":
        return f"RKNN lists it with average pooling only, {_CONSEQUENCE}. Set its mode to avg."
    if node.op == "EyeLike":
        return f"RKNN lists it with a constant input only, {_CONSEQUENCE}. Replace it with a constant."
    return None
