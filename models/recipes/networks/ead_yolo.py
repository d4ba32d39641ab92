"""EAD-YOLO's three changes to YOLOv8n-pose: SPPELAN-H, ALSS and DySample."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.recipes.networks.layers import build_conv_block, compute_cell_positions, shuffle_channels
from models.recipes.networks.yolo import Yolo, build_nearest_upsampler, build_yolov8
from models.recipes.networks.yolo_blocks import SPPF


class SPPELANH(SPPF):
    """YOLOv9's SPPELAN with HardSwish. The paper's gain of 0.48 M parameters determines the hidden width."""

    def __init__(self, width: int, hidden: int = 512) -> None:
        super().__init__(width, hidden, act=nn.Hardswish)


class ALSS(nn.Module):
    """Send a fraction `alpha` of the channels through a light branch and the rest through a bottleneck, then shuffle.

    The paper specifies `alpha`, but not the bottleneck's ratio `beta` and its outer `kernels`, so the defaults
    are those that best match its counts.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        alpha: float = 0.2,
        beta: float = 0.5,
        kernels: tuple[int, int] = (1, 3),
    ) -> None:
        super().__init__()
        light = int(alpha * in_channels)
        if out_channels % 2 or not 0 < light < out_channels:
            raise ValueError(f"ALSS needs an even output width above its light branch's {light}, not {out_channels}")
        self.split = [light, in_channels - light]
        hidden = int(beta * (in_channels - light))
        self.light = nn.Sequential(nn.AvgPool2d(3, 1, 1), build_conv_block(light, light, 3))
        self.main = nn.Sequential(
            build_conv_block(in_channels - light, hidden, kernels[0]),
            build_conv_block(hidden, hidden, 3, groups=hidden, act=nn.Identity),
            build_conv_block(hidden, out_channels - light, kernels[1]),
        )

    def forward(self, x: Tensor) -> Tensor:
        light, main = x.split(self.split, 1)
        return shuffle_channels(torch.cat([self.light(light), self.main(main)], 1), 2)


class DySample(nn.Module):
    """Upsampling that samples at learned offsets (Liu et al., 2023), in the gated form that EAD-YOLO uses."""

    def __init__(self, width: int, scale: int = 2, groups: int = 4) -> None:
        super().__init__()
        if width % groups:
            raise ValueError(f"DySample cannot divide {width} channels into {groups} groups")
        self.width, self.scale, self.groups = width, scale, groups
        # Channels are ordered by group, axis (x, then y), sub-row and sub-column. The unit is input pixels.
        self.offset = nn.Conv2d(width, 2 * groups * scale**2, 1)
        self.gate = nn.Conv2d(width, 2 * groups * scale**2, 1, bias=False)
        nn.init.normal_(self.offset.weight, std=0.001)
        nn.init.zeros_(self.offset.bias)
        nn.init.zeros_(self.gate.weight)

    def forward(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        output_size = (height * self.scale, width * self.scale)
        offsets = functional.pixel_shuffle(0.5 * self.gate(x).sigmoid() * self.offset(x), self.scale)
        centres = (compute_cell_positions(offsets).reshape(2, *output_size) + 0.5) / self.scale
        half_size = torch.stack([torch.as_tensor(width), torch.as_tensor(height)]).to(x) / 2
        grid = (offsets.reshape(-1, 2, *output_size) + centres).permute(0, 2, 3, 1) / half_size - 1
        grouped = x.reshape(-1, self.width // self.groups, height, width)
        sampled = functional.grid_sample(grouped, grid, padding_mode="border", align_corners=False)
        return sampled.reshape(-1, self.width, *output_size)


def build_ead_yolo(module_count: int = 3) -> Yolo:
    """Build YOLOv8n-pose with the first `module_count` of the three changes, as in the paper's ablation."""
    return build_yolov8(
        "n", SPPELANH, ALSS if module_count > 1 else None, DySample if module_count > 2 else build_nearest_upsampler
    )
