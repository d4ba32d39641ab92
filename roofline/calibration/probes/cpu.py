"""The CPU probes: single operators over many shapes, and whole networks with realistic operator mixes."""

import math
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnx

from roofline.calibration.probes import blocks
from roofline.calibration.probes.blocks import Block, ChainSpec, Probe, build_chain, repeat_block
from roofline.calibration.probes.builder import GraphBuilder, Value

_CONV_MACS = 1e8  # per probe: about a millisecond on a fast core
_MAX_WEIGHTS = 1.5e6
_SPATIAL_SIZES = (
    *((7, 7), (8, 6), (10, 10), (14, 14), (16, 12), (20, 20), (28, 28)),
    *((32, 24), (40, 40), (56, 56), (64, 48), (80, 80), (112, 112), (160, 160)),
)
_FEATURE_SHAPES = ((1, 96, 14, 14), (1, 64, 40, 40), (1, 32, 128, 96), (1, 48, 240, 240))  # from L2 size to DRAM size


def list_cpu_probes() -> list[Probe]:
    specs = [*_iter_dense_convs(), *_iter_special_convs(), *_iter_grouped_convs(), *_iter_matmuls()]
    specs += [*_iter_feature_map_ops(), *_iter_row_ops(), *_iter_layout_ops()]
    probes = [Probe(f"{spec[0]}_{index}", partial(build_chain, *spec[1:])) for index, spec in enumerate(specs)]
    probes += (Probe(f"network_{index}", partial(_build_network, *spec), True) for index, spec in enumerate(_NETWORKS))
    return probes


def _make_conv(filters: int, size: int, stride: int = 1, groups: int = 1, activation: str = "") -> Block:
    return lambda builder, x: builder.add_conv(x, filters, size, stride, groups, activation)


def _make_node(op: str, *weight_shape: int, use: tuple[str, int] = ("Conv", 1), **attributes: Any) -> Block:
    """Return a block of one `op` node. If `weight_shape` is given, random weights are its second input."""
    if not weight_shape:
        return lambda builder, x: builder.add_node(op, x, **attributes)
    return lambda builder, x: builder.add_node(op, x, builder.add_weights(*weight_shape, use=use), **attributes)


def _add_conv_pair(builder: GraphBuilder, x: Value, filters: int, size: int, activation: str) -> Value:
    hidden = builder.add_conv(x, filters, size, activation=activation)
    return builder.add_conv(hidden, x.channels, size, activation=activation)


def _iter_dense_convs() -> Iterator[ChainSpec]:
    rng = random.Random(0)
    widths = (16, 24, 32, 48, 64, 64, 80, 96, 128, 128, 192, 256, 256, 384, 512, 1024)
    for size, count, choices in ((3, 24, widths), (1, 28, widths), (5, 3, widths), (3, 8, (18, 26, 51, 58, 102))):
        while count:
            side, channels, filters = rng.choice(_SPATIAL_SIZES), rng.choice(choices), rng.choice(choices)
            weight_count = 2 * channels * filters * size**2
            repeat_count = int(min(2 * _CONV_MACS / (weight_count * math.prod(side)), _MAX_WEIGHTS / weight_count, 4))
            if repeat_count:
                count -= 1
                activation = rng.choice(("Relu", "Relu", "Relu", "LeakyRelu", "hard_swish", "silu"))
                block = partial(_add_conv_pair, filters=filters, size=size, activation=activation)
                yield "conv", (1, channels, *side), block, repeat_count


def _iter_special_convs() -> Iterator[ChainSpec]:
    for channels, filters, side in ((16, 32, 160), (32, 64, 112), (64, 128, 56), (128, 256, 28), (34, 36, 56)):
        for size in (1, 3):
            yield "strided", (1, channels, side, side), _make_conv(filters, size, stride=2), 1
    for filters, size, side in ((16, 3, 320), (32, 3, 224), (24, 3, 256), (64, 7, 192), (64, 3, 192), (32, 5, 160)):
        yield "image", (1, 3, side, side), _make_conv(filters, size, stride=2, activation="Relu"), 1
    for channels, filters, size in ((12, 24, 3), (8, 16, 1), (12, 12, 3), (7, 60, 1)):
        yield "thin", (1, channels, 64, 48), _make_conv(filters, size), 1
    for channels, filters, size, groups, sides in (
        *((1024, 256, 4, 1, (8, 6)), (256, 256, 4, 1, (16, 12)), (256, 256, 4, 1, (32, 24))),
        *((128, 128, 4, 1, (32, 24)), (64, 64, 2, 1, (64, 64))),
        *((32, 32, 4, 1, (64, 48)), (512, 64, 4, 1, (8, 8)), (160, 160, 4, 160, (16, 12)), (144, 144, 4, 16, (32, 24))),
    ):
        block = partial(GraphBuilder.add_deconv, filters=filters, size=size, groups=groups)
        yield "deconv", (1, channels, *sides), block, 1
    for channels, side in ((64, 4), (16, 1), (256, 1), (18, 2)):
        yield "tiny", (1, channels, side, side), _make_conv(channels, 1, activation="Relu"), 40
    yield "heavy", (1, 512, 8, 6), _make_conv(512, 3, activation="Relu"), 2


def _iter_grouped_convs() -> Iterator[ChainSpec]:
    for index in range(30):
        sides, size = _SPATIAL_SIZES[index % len(_SPATIAL_SIZES)], (3, 5, 3, 7, 3)[index % 5]
        channels = max(16, int((6e4, 2e5, 6e5, 1e5, 1.2e6, 3e4, 3e5)[index * 3 % 8 % 7] / math.prod(sides)) // 16 * 16)
        activation = ("relu6", "Relu", "hard_swish")[index % 3]
        block = partial(GraphBuilder.add_depthwise, size=size, stride=1 + (index % 4 == 3), activation=activation)
        yield "depthwise", (1, min(channels, 1152), *sides), block, 1 if index % 4 == 3 else 4
    for channels, groups, size, side in (
        *((58, 58, 3, 28), (122, 122, 5, 14), (30, 30, 7, 48), (250, 250, 3, 7), (128, 32, 3, 40), (256, 32, 3, 14)),
        *((208, 26, 3, 14), (440, 55, 3, 7), (240, 3, 1, 28), (160, 16, 5, 16), (128, 8, 3, 28), (512, 16, 3, 10)),
    ):
        for stride in (1, 2) if size == 3 and side > 14 else (1,):
            yield "grouped", (1, channels, side, side), _make_conv(channels, size, stride, groups, "Relu"), 3 - stride


def _iter_matmuls() -> Iterator[ChainSpec]:
    for rows, depth, columns, repeat_count in (
        *((197, 192, 768, 2), (49, 768, 768, 2), (3136, 96, 96, 2), (784, 192, 384, 1), (17, 256, 512, 4)),
        *((256, 64, 64, 8), (133, 512, 256, 2), (192, 384, 1536, 3), (4, 512, 512, 2)),
        *((16, 384, 768, 12), (3136, 64, 512, 1), (1024, 16, 16, 4)),
        *((1, 256, 256, 4), (1, 1280, 1000, 1), (1, 2048, 3072, 1)),
    ):
        yield "linear", (rows, depth), partial(_add_mlp, columns=columns), repeat_count
    for heads, tokens, depth in ((6, 197, 64), (96, 49, 32), (2, 400, 32), (64, 16, 16), (1, 17, 128)):
        yield "scores", (heads, tokens, depth), _add_self_matmul, 1


def _add_mlp(builder: GraphBuilder, x: Value, columns: int) -> Value:
    return builder.add_linear(builder.add_linear(x, columns), x.shape[-1])


def _add_self_matmul(builder: GraphBuilder, x: Value) -> Value:
    return builder.add_matmul(builder.add_matmul(x, builder.add_transpose(x, 0, 2, 1)), x)


def _make_blocked(block: Block) -> Block:
    """Return `block` preceded by a 1x1 pool, which converts its input to the blocked layout of convolutions."""
    return lambda builder, x: block(builder, builder.add_pool(x, size=1, stride=1))


def _iter_feature_map_ops() -> Iterator[ChainSpec]:
    for shape in _FEATURE_SHAPES:
        yield "add", shape, lambda builder, x: builder.add_node("Add", builder.add_node("Mul", x, builder.input), x), 2
        yield "scale", shape, _make_node("Mul", shape[1], 1, 1, use=("Mul", 1)), 1
        yield "silu", shape, partial(GraphBuilder.add_activation, name="silu"), 3
        yield "split", shape, lambda builder, x: builder.add_concat(*reversed(builder.add_split(x))), 2
        yield "reorder", shape, _make_blocked(_make_node("Neg")), 2
        yield "batch_norm", shape, _make_blocked(lambda builder, x: builder.add_norm("BatchNormalization", x)), 1
    for shape in _FEATURE_SHAPES[:3]:
        for name in ("gelu", "Sigmoid", "hard_swish", "LeakyRelu"):
            yield name.lower(), shape, partial(GraphBuilder.add_activation, name=name), 3
        for mode in ("nearest", "linear"):
            yield "block_resize", shape, _make_blocked(partial(GraphBuilder.add_resize, mode=mode)), 1
        for op, size, stride in (("MaxPool", 5, 1), ("MaxPool", 3, 2), ("AveragePool", 3, 1)):
            yield "block_pool", shape, partial(GraphBuilder.add_pool, op=op, size=size, stride=stride), 4 - stride
        yield "gate", shape, blocks.add_squeeze_excite, 2
        yield "mean", shape, partial(GraphBuilder.add_spatial_mean, op="ReduceMean"), 1
    for shape in ((1, 20, 64, 48), (1, 120, 16, 12)):
        yield "mish", shape, partial(GraphBuilder.add_activation, name="mish"), 1
        yield "instance_norm", shape, lambda builder, x: builder.add_norm("InstanceNormalization", x), 3
        yield "other", shape, lambda builder, x: builder.add_node("Floor", builder.add_node("Softsign", x)), 1
        yield "channel_sum", shape, _make_node("ReduceMean", shape=(1, 1, *shape[2:]), axes=[1]), 1
        for mode, scale in (("nearest", 2), ("nearest", 4), ("linear", 2)):
            yield "resize", shape, partial(GraphBuilder.add_resize, scale=scale, mode=mode), 1
        yield "ragged", shape, lambda builder, x: builder.add_node("Neg", builder.add_depthwise(x, 1)), 6
        for op, size in (("MaxPool", 3), ("AveragePool", 2)):
            yield "pool", shape, partial(GraphBuilder.add_pool, op=op, size=size), 1


def _iter_row_ops() -> Iterator[ChainSpec]:
    shape: tuple[int, ...]
    for shape in ((3136, 96), (197, 384), (49, 1024), (4000, 49), (8000, 16)):
        yield "layer_norm", shape, lambda builder, x: builder.add_norm("LayerNormalization", x), 2
        yield "softmax", shape, _make_node("Softmax", axis=-1), 2
        yield "bias", shape, _make_node("Sub", shape[-1]), 2
    for shape in ((1, 16, 4, 2100), (1, 16, 4, 8400), (1, 64, 20, 20)):
        yield "inner_softmax", shape, _make_node("Softmax", axis=1), 1
    for repeat_count in (1, 100):
        yield "tiny", (1, 8), _make_node("Sub", 8), repeat_count
    yield "cubic", (1, 3, 16, 16), partial(GraphBuilder.add_resize, mode="cubic"), 1
    yield "local_norm", (1, 32, 28, 28), _make_node("LRN", size=5), 1
    yield "sample", (1, 32, 28, 28), _make_node("GridSample", 1, 28, 28, 2), 1
    yield "branch_sum", (2, 32, 40, 40), _make_node("ReduceMean", shape=(1, 32, 40, 40), axes=[0]), 1
    yield "top", (1, 20_000), partial(GraphBuilder.add_top_k, count=300), 1


def _iter_layout_ops() -> Iterator[ChainSpec]:
    for shape, order in (
        *(((1, 197, 6, 64), (0, 2, 1, 3)), ((64, 49, 3, 32), (0, 2, 1, 3)), ((1, 2, 58, 28, 28), (0, 2, 1, 3, 4))),
        *(((1, 3136, 96), (0, 2, 1)), ((1, 197, 6, 64), (0, 2, 3, 1)), ((1, 56, 8400), (0, 2, 1))),
        *(((16, 49, 3, 6, 32), (2, 0, 3, 1, 4)), ((1, 256, 3, 4, 16), (2, 0, 3, 1, 4))),
        *(((48, 16, 8, 16), (3, 1, 2, 0)), ((1, 3, 56, 4, 56, 4), (0, 3, 5, 1, 2, 4))),
    ):
        yield "transpose", shape, _make_node("Transpose", shape=[shape[axis] for axis in order], perm=order), 1
    for shape in ((1, 40, 64, 48), (1, 56, 56, 96), (1, 200, 14, 14)):
        yield "pad", shape, _add_slice_and_pad, 2
    for channels, side in ((4, 160), (64, 32)):
        block = _make_node("SpaceToDepth", shape=(1, 4 * channels, side // 2, side // 2), blocksize=2)
        yield "rearrange", (1, channels, side, side), block, 1


def _add_slice_and_pad(builder: GraphBuilder, x: Value) -> Value:
    slice_operands = [builder.add_constant([value]) for value in (1, x.shape[2], 2)]
    sliced = builder.add_node("Slice", x, *slice_operands, shape=(*x.shape[:2], x.shape[2] - 1, x.shape[3]))
    return builder.add_node("Pad", sliced, builder.add_constant(np.eye(8)[6]), shape=x.shape)


def _build_network(block: Block, side: tuple[int, int], widths: tuple[int, ...], repeat_count: int) -> onnx.ModelProto:
    """Build a stem, followed by one stage per entry of `widths` that halves the resolution."""
    builder = GraphBuilder((1, 3, *side))
    x = builder.add_conv(builder.input, 16, 3, 2, activation="Relu")
    for width in widths:
        x = builder.add_conv(builder.add_depthwise(x, 3, 2), width, activation="Relu")
        x = repeat_block(builder, x, block, repeat_count)
    return builder.build_model(builder.add_conv(x, 17))


_NETWORKS: tuple[tuple[Block, tuple[int, int], tuple[int, ...], int], ...] = (
    (blocks.add_residual, (192, 160), (64, 128, 256, 512), 1),
    (blocks.add_residual, (256, 192), (18, 36, 72), 2),
    (blocks.add_bottleneck, (224, 224), (256, 512, 1024, 2048), 1),
    (blocks.add_bottleneck, (256, 192), (128, 256, 512, 1024), 2),
    (partial(blocks.add_bottleneck, groups=16), (160, 160), (128, 256, 512, 1024), 2),
    (blocks.add_mbconv, (224, 224), (24, 32, 96, 160), 3),
    (blocks.add_mbconv, (384, 288), (16, 48, 64, 192), 2),
    (blocks.add_mobilenet_v3_block, (192, 192), (16, 40, 80, 160), 2),
    (partial(blocks.add_mbconv, activation="silu", gate="ReduceMean"), (288, 288), (32, 48, 112, 232), 2),
    (partial(blocks.add_mbconv, size=7, activation="gelu"), (256, 256), (32, 64, 128, 256), 1),
    (blocks.add_cross_stage, (640, 640), (32, 64, 128, 256), 1),
    (blocks.add_cross_stage, (320, 320), (64, 128, 256, 512), 1),
    (partial(blocks.add_cross_stage, activation="LeakyRelu"), (416, 256), (48, 96, 192), 1),
    (blocks.add_separable, (256, 192), (48, 96, 192, 384), 2),
    (blocks.add_separable, (256, 256), (96, 192, 384, 768), 1),
    (blocks.add_shuffle, (224, 224), (24, 116, 232, 464), 3),
    (blocks.add_shuffle, (256, 192), (40, 80, 160), 6),
    (partial(blocks.add_mbconv, activation="Relu"), (160, 160), (16, 24, 48, 96), 2),
    (blocks.add_attention, (128, 96), (32, 128, 256), 1),
    (blocks.add_dense_block, (160, 160), (64, 128, 384, 640), 1),
    (blocks.add_multiscale, (256, 192), (32, 64, 128), 1),
    (blocks.add_pool_deconv, (256, 192), (64, 128, 256), 1),
    (blocks.add_attention, (96, 96), (64, 192, 384), 2),
    (blocks.add_residual, (128, 128), (32, 96, 256, 512), 3),
    (blocks.add_residual, (288, 224), (32, 64), 4),
    (blocks.add_bottleneck, (160, 128), (256, 512, 1024, 2048), 3),
    (partial(blocks.add_bottleneck, groups=8), (192, 192), (48, 128, 208), 3),
    (partial(blocks.add_mbconv, activation="Relu", size=5), (128, 96), (8, 16, 32, 64), 2),
    (partial(blocks.add_mbconv, activation="hard_swish", gate="ReduceMean"), (256, 192), (24, 56, 96), 3),
    (blocks.add_cross_stage, (512, 384), (48, 96, 192, 384), 1),
    (partial(blocks.add_cross_stage, activation="Relu"), (224, 224), (104, 208, 416), 2),
    (blocks.add_separable, (384, 288), (32, 64, 128, 256), 1),
    (blocks.add_shuffle, (320, 256), (48, 96, 192), 4),
    (blocks.add_ghost, (224, 224), (24, 40, 80, 160), 3),
    (blocks.add_ghost, (320, 320), (32, 64, 128), 2),
    (blocks.add_mixed_depthwise, (224, 224), (40, 56, 104, 264), 2),
    (blocks.add_token_mixer, (224, 224), (64, 128, 320, 512), 1),
    (blocks.add_dense_block, (256, 256), (96, 256), 1),
    (blocks.add_multiscale, (192, 128), (48, 96), 3),
    (blocks.add_pool_deconv, (192, 128), (256, 256), 1),
)
