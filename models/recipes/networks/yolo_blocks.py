"""The blocks of the YOLO family's backbones and necks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.recipes.networks.layers import Residual, build_conv_block

type LayerFactory = Callable[[int], nn.Module]  # builds a layer that preserves the given channel count


def build_bottleneck(width: int, reduction: int = 1, residual: bool = True, first_kernel: int = 3) -> nn.Module:
    container_type = Residual if residual else nn.Sequential
    return container_type(
        build_conv_block(width, width // reduction, first_kernel), build_conv_block(width // reduction, width, 3)
    )


class C3Block(nn.Module):
    """A cross-stage block in which half of the channels bypass the units."""

    def __init__(self, in_channels: int, out_channels: int, repeats: int, unit: LayerFactory) -> None:
        super().__init__()
        half = out_channels // 2
        self.enter = build_conv_block(in_channels, half)
        self.units = nn.Sequential(*(unit(half) for _ in range(repeats)))
        self.bypass = build_conv_block(in_channels, half)
        self.merge = build_conv_block(2 * half, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.units(self.enter(x)), self.bypass(x)], 1))


class C2fBlock(nn.Module):
    """A cross-stage block (C2f, C3k2) that concatenates the output of every unit."""

    def __init__(
        self, in_channels: int, out_channels: int, repeats: int, unit: LayerFactory, reduction: int = 2
    ) -> None:
        super().__init__()
        self.width = out_channels // reduction
        self.enter = build_conv_block(in_channels, 2 * self.width)
        self.units = nn.ModuleList(unit(self.width) for _ in range(repeats))
        self.merge = build_conv_block((2 + repeats) * self.width, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        bypass, x = self.enter(x).split([self.width, self.width], 1)
        branches = [bypass, x]
        for unit in self.units:
            x = unit(x)
            branches.append(x)
        return self.merge(torch.cat(branches, 1))


class SPPF(nn.Module):
    """Three chained max-pools. With 5x5 windows, their receptive fields are 5, 9 and 13 cells."""

    def __init__(self, width: int, hidden: int, window: int = 5, act: type[nn.Module] = nn.SiLU) -> None:
        super().__init__()
        self.enter = build_conv_block(width, hidden, act=act)
        self.pool = nn.MaxPool2d(window, 1, window // 2)
        self.merge = build_conv_block(4 * hidden, width, act=act)

    def forward(self, x: Tensor) -> Tensor:
        pooled_once = self.pool(x := self.enter(x))
        pooled_twice = self.pool(pooled_once)
        return self.merge(torch.cat([x, pooled_once, pooled_twice, self.pool(pooled_twice)], 1))


class SelfAttention(nn.Module):
    """Attention over a map's cells. A depthwise convolution of the values encodes position."""

    KEY, VALUE = 32, 64  # channels per head

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // self.VALUE
        self.project = build_conv_block(width, self.heads * (2 * self.KEY + self.VALUE), act=nn.Identity)
        self.position = build_conv_block(width, width, 3, groups=width, act=nn.Identity)
        self.merge = build_conv_block(width, width, act=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        by_head = self.project(x).reshape(x.shape[0], self.heads, 2 * self.KEY + self.VALUE, -1)
        query, key, value = by_head.split([self.KEY, self.KEY, self.VALUE], 2)
        attention = ((query * self.KEY**-0.5).transpose(2, 3) @ key).softmax(3)
        return self.merge((value @ attention.transpose(2, 3)).reshape_as(x) + self.position(value.reshape_as(x)))


def build_transformer(width: int) -> nn.Module:
    feed_forward = Residual(build_conv_block(width, 2 * width), build_conv_block(2 * width, width, act=nn.Identity))
    return nn.Sequential(Residual(SelfAttention(width)), feed_forward)


class C2PSA(nn.Module):
    """Transformer layers on half of the channels."""

    def __init__(self, width: int, repeats: int) -> None:
        super().__init__()
        self.halves = [width // 2] * 2
        self.enter = build_conv_block(width, width)
        self.units = nn.Sequential(*(build_transformer(width // 2) for _ in range(repeats)))
        self.merge = build_conv_block(width, width)

    def forward(self, x: Tensor) -> Tensor:
        bypass, x = self.enter(x).split(self.halves, 1)
        return self.merge(torch.cat([bypass, self.units(x)], 1))


class SpaceToDepth(nn.Module):
    """YOLOv5's first step (Focus): each 2x2 patch becomes channels."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[..., row::2, column::2] for column in (0, 1) for row in (0, 1)], 1)
