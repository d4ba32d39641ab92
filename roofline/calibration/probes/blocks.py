"""Network building blocks. Each preserves its input's shape, so that it can be repeated."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import onnx

from roofline.calibration.probes.builder import DEFAULT_OPSET, GraphBuilder, Value

type Block = Callable[[GraphBuilder, Value], Value]
type ChainSpec = tuple[str, tuple[int, ...], Block, int]  # name, input shape, block and repeat count


class Probe(NamedTuple):
    name: str
    build: Callable[[], onnx.ModelProto]
    is_network: bool = False  # a realistic operator mix, whose held-out error determines the interval


def build_chain(shape: tuple[int, ...], block: Block, repeat_count: int, opset: int = DEFAULT_OPSET) -> onnx.ModelProto:
    builder = GraphBuilder(shape, opset)
    return builder.build_model(repeat_block(builder, builder.input, block, repeat_count))


def repeat_block(builder: GraphBuilder, x: Value, block: Block, repeat_count: int) -> Value:
    for _ in range(repeat_count):
        x = block(builder, x)
    return x


def add_residual(builder: GraphBuilder, x: Value) -> Value:
    hidden = builder.add_conv(builder.add_conv(x, x.channels, 3, activation="Relu"), x.channels, 3)
    return builder.add_node("Relu", builder.add_node("Add", hidden, x))


def add_bottleneck(builder: GraphBuilder, x: Value, groups: int = 1) -> Value:
    hidden_channels = x.channels // (4 if groups == 1 else 2)
    hidden = builder.add_conv(x, hidden_channels, activation="Relu")
    hidden = builder.add_conv(hidden, hidden_channels, 3, groups=groups, activation="Relu")
    return builder.add_node("Relu", builder.add_node("Add", builder.add_conv(hidden, x.channels), x))


def add_mbconv(builder: GraphBuilder, x: Value, size: int = 3, activation: str = "relu6", gate: str = "") -> Value:
    hidden = builder.add_depthwise(builder.add_conv(x, 4 * x.channels, activation=activation), size, 1, activation)
    hidden = add_squeeze_excite(builder, hidden, gate) if gate else hidden
    return builder.add_node("Add", builder.add_conv(hidden, x.channels), x)


add_mobilenet_v3_block = partial(add_mbconv, size=5, activation="hard_swish", gate="GlobalAveragePool")


def add_squeeze_excite(builder: GraphBuilder, x: Value, mean: str = "GlobalAveragePool") -> Value:
    squeezed = builder.add_conv(builder.add_spatial_mean(x, mean), max(8, x.channels // 32 * 8), activation="Relu")
    return builder.add_node("Mul", x, builder.add_conv(squeezed, x.channels, activation="Sigmoid"))


def add_cross_stage(builder: GraphBuilder, x: Value, activation: str = "silu") -> Value:
    add_conv = partial(builder.add_conv, activation=activation)
    bypass, half = builder.add_split(add_conv(x, x.channels))
    hidden = add_conv(add_conv(half, half.channels, 3), half.channels, 3)
    return add_conv(builder.add_concat(bypass, half, builder.add_node("Add", half, hidden)), x.channels)


def add_separable(builder: GraphBuilder, x: Value) -> Value:
    left, right = (builder.add_conv(x, x.channels // 2, activation="silu") for _ in range(2))
    hidden = builder.add_depthwise(builder.add_conv(right, right.channels, 3, activation="silu"), 5, activation="silu")
    hidden = builder.add_node("Add", builder.add_conv(hidden, right.channels, activation="silu"), right)
    return builder.add_conv(builder.add_concat(hidden, left), x.channels, activation="silu")


def add_shuffle(builder: GraphBuilder, x: Value) -> Value:
    bypass, half = builder.add_split(x)
    hidden = builder.add_depthwise(builder.add_conv(half, half.channels, activation="Relu"))
    hidden = builder.add_conv(hidden, half.channels, activation="Relu")
    pairs = builder.add_reshape(builder.add_concat(bypass, hidden), 1, 2, half.channels, *x.shape[2:])
    return builder.add_reshape(builder.add_transpose(pairs, 0, 2, 1, 3, 4), *x.shape)


def add_ghost(builder: GraphBuilder, x: Value) -> Value:
    """Compute half of each layer's channels by a depthwise convolution of the other half."""
    hidden = x
    for half in (3 * x.channels // 2, x.channels // 2):
        first = builder.add_conv(hidden, half, activation="Relu")
        hidden = builder.add_concat(first, builder.add_depthwise(first, activation="Relu"))
    return builder.add_node("Add", hidden, x)


def add_mixed_depthwise(builder: GraphBuilder, x: Value) -> Value:
    left, right = builder.add_split(builder.add_conv(x, 3 * x.channels, activation="silu"))
    hidden = builder.add_concat(builder.add_depthwise(left, 3), builder.add_depthwise(right, 7))
    hidden = builder.add_norm("BatchNormalization", hidden)
    return builder.add_node("Add", builder.add_conv(builder.add_activation(hidden, "silu"), x.channels), x)


def add_token_mixer(builder: GraphBuilder, x: Value) -> Value:
    """Add a depthwise convolution, followed by an MLP at each position."""
    tokens = _add_token_mlp(builder, _flatten_to_tokens(builder, builder.add_depthwise(x, 7)))
    return builder.add_node("Add", builder.add_reshape(builder.add_transpose(tokens, 0, 2, 1), *x.shape), x)


def _flatten_to_tokens(builder: GraphBuilder, x: Value) -> Value:
    return builder.add_transpose(builder.add_reshape(x, 1, x.channels, x.shape[2] * x.shape[3]), 0, 2, 1)


def _add_token_mlp(builder: GraphBuilder, tokens: Value) -> Value:
    expanded = builder.add_linear(builder.add_norm("LayerNormalization", tokens), 4 * tokens.shape[-1], "gelu")
    return builder.add_linear(expanded, tokens.shape[-1])


def add_dense_block(builder: GraphBuilder, x: Value) -> Value:
    features = x
    for _ in range(3):
        hidden = builder.add_node("Relu", builder.add_norm("BatchNormalization", features))
        hidden = builder.add_conv(builder.add_conv(hidden, 128, activation="Relu"), 32, 3)
        features = builder.add_concat(features, hidden)
    return builder.add_conv(features, x.channels)


def add_multiscale(builder: GraphBuilder, x: Value) -> Value:
    downsampled = add_residual(builder, builder.add_conv(x, 2 * x.channels, 3, 2, activation="Relu"))
    branches = add_residual(builder, x), builder.add_resize(builder.add_conv(downsampled, x.channels))
    return builder.add_node("Relu", builder.add_node("Add", *branches))


def add_pool_deconv(builder: GraphBuilder, x: Value) -> Value:
    return builder.add_node("Relu", builder.add_deconv(builder.add_pool(x), x.channels))


def add_attention(builder: GraphBuilder, x: Value) -> Value:
    """Add a transformer block whose tokens are the feature map's positions, with 32 channels per head."""
    tokens = _flatten_to_tokens(builder, x)
    normed, head_shape = builder.add_norm("LayerNormalization", tokens), (*tokens.shape[:2], x.channels // 32, 32)
    query, key, value = (builder.add_reshape(builder.add_linear(normed, x.channels), *head_shape) for _ in range(3))
    scores = builder.add_matmul(builder.add_transpose(query, 0, 2, 1, 3), builder.add_transpose(key, 0, 2, 3, 1))
    mixed = builder.add_matmul(builder.add_node("Softmax", scores, axis=-1), builder.add_transpose(value, 0, 2, 1, 3))
    mixed = builder.add_reshape(builder.add_transpose(mixed, 0, 2, 1, 3), *tokens.shape)
    tokens = builder.add_node("Add", tokens, builder.add_linear(mixed, x.channels))
    tokens = builder.add_node("Add", tokens, _add_token_mlp(builder, tokens))
    return builder.add_reshape(builder.add_transpose(tokens, 0, 2, 1), *x.shape)
