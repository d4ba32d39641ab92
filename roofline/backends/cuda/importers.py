"""The first TensorRT release that imports each ONNX operator. An operator that is not listed has no importer.

Sources: the importer lists of onnx/onnx-tensorrt from 7994a46 (7.1) to 96e7811 (10.1), and CHANGELOG.md of
NVIDIA/TensorRT at 90536162 (11.1).
"""

type Version = tuple[int, ...]

_OPERATORS_BY_VERSION: dict[Version, str] = {
    # 7.1 or earlier
    (0, 0): (
        "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast Ceil Clip "
        "Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh DepthToSpace DequantizeLinear Div Dropout Elu "
        "Equal Erf Exp Expand Flatten Floor GRU Gather Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater "
        "HardSigmoid Identity If ImageScaler InstanceNormalization LRN LSTM LeakyRelu Less Log LogSoftmax Loop "
        "MatMul Max MaxPool Mean Min Mul Neg Not Or PRelu Pad ParametricSoftplus Pow QuantizeLinear RNN "
        "RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax "
        "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ScaledTanh Scan Selu Shape "
        "Sigmoid Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh "
        "ThresholdedRelu Tile TopK Transpose Unsqueeze Upsample Where "
    ),
    (7, 2): "Celu CumSum EyeLike GatherElements GreaterOrEqual LessOrEqual LpNormalization LpPool ReverseSequence",
    (8, 0): "NonMaxSuppression",
    (8, 2): "Einsum GatherND IsNaN Round Scatter ScatterElements ScatterND Sign",
    (8, 4): "HardSwish Shrink Xor",
    (8, 5): "GridSample MeanVarianceNormalization Mod NonZero OneHot RandomNormal RandomNormalLike RoiAlign Trilu",
    (8, 6): "GroupNormalization IsInf LayerNormalization",
    (9, 1): "CastLike",
    (9, 2): "Hardmax",
    (10, 0): "Gelu Mish",
    (10, 1): "DeformConv",
    (10, 4): "BlackmanWindow HammingWindow HannWindow",
    (10, 5): "STFT",
    (10, 14): "Attention",
    (10, 15): "RMSNormalization RotaryEmbedding TensorScatter",
    (11, 0): "Swish",
}
FIRST_VERSIONS = {op: version for version, names in _OPERATORS_BY_VERSION.items() for op in names.split()}
