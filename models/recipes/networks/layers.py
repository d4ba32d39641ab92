"""Layers that several networks share."""

from collections import OrderedDict

import torch
from torch import Tensor, nn


def build_conv_block(
    in_channels: int,
    out_channels: int,
    kernel_size: int = 1,
    stride: int = 1,
    *,
    groups: int = 1,
    dilation: int = 1,
    norm: bool = True,
    act: type[nn.Module] = nn.SiLU,
) -> nn.Sequential:
    """Build a convolution with same padding, batch normalisation or a bias, and an activation."""
    conv = nn.Conv2d(
        in_channels, out_channels, kernel_size, stride, dilation * (kernel_size // 2), dilation, groups, bias=not norm
    )
    return nn.Sequential(
        OrderedDict(conv=conv, norm=nn.BatchNorm2d(out_channels) if norm else nn.Identity(), act=act())
    )


def build_deconv_block(in_channels: int, out_channels: int) -> nn.Sequential:
    """Build a transposed convolution block that doubles the height and width."""
    return nn.Sequential(
        nn.ConvTranspose2d(in_channels, out_channels, 4, 2, 1, bias=False), nn.BatchNorm2d(out_channels), nn.ReLU()
    )


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def shuffle_channels(x: Tensor, groups: int) -> Tensor:
    """Interleave the channels of `x` across `groups` groups."""
    batch, _, height, width = x.shape
    return x.reshape(batch, groups, -1, height, width).transpose(1, 2).reshape(batch, -1, height, width)


def compute_cell_positions(feature_map: Tensor) -> Tensor:
    """Return the x and y of each cell of `feature_map`, as 2 x cells, in a form that exports for any size."""
    height, width = feature_map.shape[-2:]
    index = torch.arange(height * width, device=feature_map.device)
    row = torch.div(index, width, rounding_mode="trunc")
    return torch.stack([index - row * width, row]).to(feature_map.dtype)
