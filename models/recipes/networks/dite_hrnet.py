"""The block that turns Lite-HRNet into Dite-HRNet (Li et al., 2022)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.recipes.networks.layers import build_conv_block, shuffle_channels

# Per branch, highest resolution first: the groups of a split convolution, and the kernels that each group mixes.
GROUP_COUNTS = (1, 1, 2, 4)
KERNEL_COUNTS = (4, 4, 2, 1)


def _build_gate(in_channels: int, hidden: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        build_conv_block(in_channels, hidden, act=nn.ReLU), build_conv_block(hidden, out_channels, act=nn.Sigmoid)
    )


class MixedKernel(nn.Module):
    """A depthwise convolution whose kernel is an input-dependent weighted sum of several.

    A batch shares one kernel, because an ONNX convolution has one kernel. That is exact for one image.
    """

    def __init__(self, width: int, size: int, kernel_count: int) -> None:
        super().__init__()
        self.shape = (width, 1, size, size)
        self.shares = _build_gate(width, width // 4, kernel_count)
        self.kernels = nn.Parameter(torch.randn(kernel_count, width * size * size))
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        coefficients = self.shares(x.mean((0, 2, 3), keepdim=True)).flatten(1)
        kernel = (coefficients @ self.kernels).reshape(self.shape)
        return self.norm(functional.conv2d(x, kernel, padding=self.shape[2] // 2, groups=self.shape[0]))


class SplitConvolution(nn.Module):
    """Depthwise convolutions on groups of channels, with kernel sizes 3, 5, 7 and 9."""

    def __init__(self, width: int, groups: int, kernel_count: int) -> None:
        super().__init__()
        part = width // groups
        self.split = [part] * groups
        self.parts = nn.ModuleList(
            MixedKernel(part, size, kernel_count)
            if kernel_count > 1
            else build_conv_block(part, part, size, groups=part, act=nn.Identity)
            for size in range(3, 3 + 2 * groups, 2)
        )

    def forward(self, x: Tensor) -> Tensor:
        if len(self.parts) == 1:
            return self.parts[0](x)
        results = [conv(part) for conv, part in zip(self.parts, x.split(self.split, 1), strict=True)]
        return shuffle_channels(torch.cat(results, 1), len(results))


class ContextPool(nn.Module):
    """A mean with learned weights over windows of `cell_count` cells, or over the whole map."""

    def __init__(self, width: int, cell_count: int | None = None) -> None:
        super().__init__()
        self.width = width
        self.runs = (-1, cell_count) if cell_count else (1, -1)
        self.score = nn.Conv2d(width, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        batch = x.shape[0]
        coefficients = self.score(x).reshape(batch, *self.runs).softmax(2)
        return x.reshape(batch, self.runs[0], self.width, self.runs[1]) @ coefficients[..., None]


class DynamicBlock(nn.Module):
    """A block that applies cross-branch context, a split convolution and global context to half of the channels."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.halves = [width // 2 for width in widths]
        total, coarsest = sum(self.halves), len(widths) - 1
        self.dense_pools = nn.ModuleList(ContextPool(w, 4 ** (coarsest - i)) for i, w in enumerate(self.halves[:-1]))
        self.dense_gate = _build_gate(total, total // 8, total)
        self.convs = nn.ModuleList(map(SplitConvolution, self.halves, GROUP_COUNTS, KERNEL_COUNTS, strict=False))
        self.global_pools = nn.ModuleList(map(ContextPool, self.halves))
        self.global_gates = nn.ModuleList(_build_gate(width, width // 4, width) for width in self.halves)

    def forward(self, branches: Sequence[Tensor]) -> list[Tensor]:
        bypassed, active = zip(*(x.split([n, n], 1) for x, n in zip(branches, self.halves, strict=True)), strict=True)
        batch, _, height, width = active[-1].shape
        pooled = [pool(x).reshape(batch, -1, height, width) for pool, x in zip(self.dense_pools, active, strict=False)]
        gates = self.dense_gate(torch.cat([*pooled, active[-1]], 1)).split(self.halves, 1)
        results = []
        for i, (x, gate) in enumerate(zip(active, gates, strict=True)):
            scale = 2.0 ** (len(active) - 1 - i)
            x = self.convs[i](x * (functional.interpolate(gate, scale_factor=scale) if scale > 1 else gate))
            x = x * self.global_gates[i](self.global_pools[i](x).reshape(batch, self.halves[i], 1, 1))
            results.append(shuffle_channels(torch.cat([bypassed[i], x], 1), 2))
        return results
