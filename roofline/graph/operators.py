"""The operator table. An operator that is not listed has an unknown cost, never a zero cost."""

from copy import replace
from enum import StrEnum

import msgspec


class OperatorKind(StrEnum):
    conv = "conv"
    deconv = "deconv"
    matmul = "matmul"
    attention = "attention"
    recurrent = "recurrent"
    pointwise = "pointwise"
    norm = "norm"  # a reduction followed by a pass over the input: LayerNorm, Softmax
    pool = "pool"
    reduce = "reduce"
    resample = "resample"
    data_dependent = "data_dependent"  # sorts or filters by value
    move = "move"  # copies its entire input
    select = "select"  # reads only the elements that it writes
    view = "view"
    convert = "convert"  # changes only the data type
    shape_query = "shape_query"  # reads a shape, not the data
    unknown = "unknown"


_Kind = OperatorKind
MAC_KINDS = frozenset({_Kind.conv, _Kind.deconv, _Kind.matmul, _Kind.attention, _Kind.recurrent})
# The whole graph is counted at one precision, so a type conversion is a view too.
ZERO_TRAFFIC_KINDS = frozenset({_Kind.view, _Kind.convert, _Kind.shape_query})
type _Indices = tuple[int, ...] | slice


class Operator(msgspec.Struct, frozen=True):
    base: str  # the standard operator of which this is a variant: Conv for QLinearConv
    kind: OperatorKind
    ops_per_element: int = 0  # excludes MACs; a transcendental function counts as one operation
    data_indices: _Indices = slice(None)  # the inputs that are data, as opposed to parameters such as axes
    shape_indices: tuple[int, ...] = ()  # the inputs whose values determine the output shape
    quantised: bool = False


_OPERATORS: dict[str, Operator] = {}
_FIRST_INPUT = slice(1)
# onnxruntime's domains share the table with the standard domain, because equal names denote equivalent operators.
_KNOWN_DOMAINS = ("", "com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc")
# TensorRT's stock NMS plugins, each with the attribute that limits its detections. The parser ignores their domain.
NMS_PLUGINS = {
    "EfficientNMS_TRT": "max_output_boxes",
    "BatchedNMS_TRT": "keepTopK",
    "BatchedNMSDynamic_TRT": "keepTopK",
}


def get_operator(domain: str, name: str) -> Operator:
    if name in NMS_PLUGINS:
        return _OPERATORS["NonMaxSuppression"]
    operator = (_OPERATORS.get(f"{domain}:{name}") or _OPERATORS.get(name)) if domain in _KNOWN_DOMAINS else None
    return operator or Operator(name, _Kind.unknown)


def _register(
    names: str, kind: _Kind, ops: int = 0, data_indices: _Indices = slice(None), shape_indices: tuple[int, ...] = ()
) -> None:
    for name in names.split():
        _OPERATORS[name] = Operator(name, kind, ops, data_indices, shape_indices)


def _register_variants(base: str, names: str, data_indices: _Indices | None = None, quantised: bool = False) -> None:
    operator = _OPERATORS[base]
    for name in names.split():
        _OPERATORS[name] = replace(operator, data_indices=data_indices or operator.data_indices, quantised=quantised)


_register("Conv CausalConvWithState", _Kind.conv)
_register("DeformConv", _Kind.conv, data_indices=(0, 1, 3, 2, 4))
_register("ConvTranspose", _Kind.deconv)
_register("MatMul Gemm Einsum", _Kind.matmul)
_register("MatMulNBits MatMulBnb4", _Kind.matmul, data_indices=(0, 1, 5))
_register("Attention MultiHeadAttention GroupQueryAttention", _Kind.attention)
_OPERATORS["com.microsoft:Attention"] = Operator("ProjectedAttention", _Kind.attention, data_indices=(0, 1, 2, 4))
_register("LSTM GRU RNN", _Kind.recurrent, data_indices=(0, 1, 2, 3, 5, 6, 7))

_register(
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Cos Cosh "
    "Div Equal Erf Exp Expm1 Floor Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Log Log1p Max Mean Min Mod Mul "
    "Neg Not Or Pow Reciprocal Relu Round Sign Sin Sinh Sqrt Sub Sum Tan Tanh ThresholdedRelu Where Xor Scale "
    "Bernoulli RandomNormal RandomNormalLike RandomUniform RandomUniformLike",
    _Kind.pointwise,
    1,
)
_register("LeakyRelu PRelu BatchNormalization Affine ImageScaler BiasAdd Shrink", _Kind.pointwise, 2)
_register("Clip", _Kind.pointwise, 2, _FIRST_INPUT)
_register("Sigmoid Softplus Softsign Elu ScaledTanh RotaryEmbedding", _Kind.pointwise, 3)
_register("HardSigmoid Selu Celu Swish QuickGelu", _Kind.pointwise, 4)
_register("HardSwish Mish Gelu FastGelu SwiGLU", _Kind.pointwise, 5)
_register("BiasGelu BiasSplitGelu GeGLU", _Kind.pointwise, 6)
_register("Softmax LogSoftmax BiasSoftmax Hardmax LRN", _Kind.norm, 5)
_register(
    "RMSNormalization SimplifiedLayerNormalization SkipSimplifiedLayerNormalization LpNormalization",
    _Kind.norm,
    4,
)
_register(
    "LayerNormalization SkipLayerNormalization InstanceNormalization GroupNormalization GroupNorm SkipGroupNorm "
    "MeanVarianceNormalization",
    _Kind.norm,
    7,
)
_register("MaxPool AveragePool LpPool", _Kind.pool, 1)
_register("GlobalAveragePool GlobalMaxPool GlobalLpPool ArgMax ArgMin CumSum CumProd", _Kind.reduce, 1, _FIRST_INPUT)
_register("ReduceMax ReduceMin ReduceMean ReduceSum ReduceProd ReduceLogSum", _Kind.reduce, 1, _FIRST_INPUT, (1,))
_register("ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp", _Kind.reduce, 2, _FIRST_INPUT, (1,))
_register("Resize", _Kind.resample, 8, _FIRST_INPUT, (1, 2, 3))
_register("Upsample", _Kind.resample, 8, _FIRST_INPUT, (1,))
_register("GridSample RoiAlign MaxRoiPool", _Kind.resample, 8)
_register("CropAndResize", _Kind.resample, 8, (0, 1), (3,))
_register("AffineGrid", _Kind.resample, 4, _FIRST_INPUT, (1,))
_register("TopK", _Kind.data_dependent, 1, _FIRST_INPUT, (1,))
_register("NonMaxSuppression", _Kind.data_dependent, 1, (0, 1))
_register("NonZero Unique Compress", _Kind.data_dependent, 1)

_register(
    "Transpose Concat DepthToSpace SpaceToDepth ScatterND ScatterElements Scatter TensorScatter ReverseSequence "
    "ConcatFromSequence ReorderInput ReorderOutput Crop EyeLike",
    _Kind.move,
)
_register("Trilu", _Kind.move, data_indices=_FIRST_INPUT)
_register(
    "Split SplitToSequence Expand Tile CenterCropPad OneHot", _Kind.move, data_indices=_FIRST_INPUT, shape_indices=(1,)
)
_register("Pad", _Kind.move, data_indices=_FIRST_INPUT, shape_indices=(1, 3))
_register("Col2Im", _Kind.move, 1, _FIRST_INPUT, (1, 2))
_register("MaxUnpool", _Kind.move, data_indices=(0, 1), shape_indices=(2,))
_register("ConstantOfShape", _Kind.move, data_indices=(), shape_indices=(0,))
_register("Range", _Kind.move, data_indices=(), shape_indices=(0, 1, 2))
_register("Slice DynamicSlice", _Kind.select, data_indices=_FIRST_INPUT, shape_indices=(1, 2, 3, 4))
_register("Gather GatherElements GatherND GatherBlockQuantized", _Kind.select, data_indices=(0, 1))

_register(
    "Reshape Squeeze Unsqueeze ExpandDims SequenceAt SequenceErase",
    _Kind.view,
    data_indices=_FIRST_INPUT,
    shape_indices=(1,),
)
_register(
    "Identity Flatten Dropout BitCast MemcpyFromHost MemcpyToHost OptionalGetElement",
    _Kind.view,
    data_indices=_FIRST_INPUT,
)
_register("SequenceConstruct SequenceEmpty Optional", _Kind.view)
_register("SequenceInsert", _Kind.view, data_indices=(0, 1), shape_indices=(2,))
_register(
    "Cast CastLike QuantizeLinear DequantizeLinear DynamicQuantizeLinear", _Kind.convert, data_indices=_FIRST_INPUT
)
_register("Shape Size SequenceLength OptionalHasElement", _Kind.shape_query, data_indices=())

_register_variants("Conv", "FusedConv NhwcConv NhwcFusedConv")
_register_variants("Conv", "QLinearConv", (0, 3, 8), quantised=True)
_register_variants("Conv", "ConvInteger", (0, 1), quantised=True)
_register_variants("MatMul", "FusedMatMul FusedMatMulActivation TransposeMatMul GemmFastGelu")
_register_variants("MatMul", "QLinearMatMul", (0, 3), quantised=True)
_register_variants("MatMul", "MatMulInteger MatMulInteger16", (0, 1), quantised=True)
_register_variants("MatMul", "DynamicQuantizeMatMul", (0, 1, 4), quantised=True)
_register_variants("MatMul", "MatMulIntegerToFloat", (0, 1, 6), quantised=True)
_register_variants("Gemm", "FusedGemm")
_register_variants("Gemm", "QGemm", (0, 3, 6), quantised=True)
_register_variants("com.microsoft:Attention", "QAttention", (0, 1, 2, 8), quantised=True)
_register_variants("LSTM", "DynamicQuantizeLSTM", quantised=True)
_register_variants("MaxPool", "NhwcMaxPool")
_register_variants("Concat", "QLinearConcat", slice(2, None, 3), quantised=True)
_register_variants("Where", "QLinearWhere", (0, 1, 4), quantised=True)
for _base in ("Add", "Mul"):
    _register_variants(_base, f"QLinear{_base}", (0, 3), quantised=True)
for _base in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "ReduceMean", "Sigmoid", "Softmax"):
    _register_variants(_base, f"QLinear{_base}", _FIRST_INPUT, quantised=True)
