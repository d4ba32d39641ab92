"""YOLOv5, YOLOv8, YOLO11 and YOLO26 for pose: a backbone, a top-down and bottom-up neck, and a head."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from models.recipes.networks.layers import Residual, build_conv_block
from models.recipes.networks.yolo_blocks import (
    C2PSA,
    SPPF,
    C2fBlock,
    C3Block,
    LayerFactory,
    SpaceToDepth,
    build_bottleneck,
    build_transformer,
)
from models.recipes.networks.yolo_heads import (
    AnchorHead,
    GridHead,
    NmsFreeHead,
    build_plain_tower,
    build_separable_tower,
)

type BlockFactory = Callable[[int, int], nn.Module]  # called with the input and output channel counts

# Per scale: the widths at strides 2 to 32, and the number of units in a block.
V8_SCALES = {
    "n": ((16, 32, 64, 128, 256), 1),
    "s": ((32, 64, 128, 256, 512), 1),
    "m": ((48, 96, 192, 384, 576), 2),
    "l": ((64, 128, 256, 512, 512), 3),
    "x": ((80, 160, 320, 640, 640), 3),
}
V11_SCALES = {
    "n": ((16, 32, 64, 128, 256), 1),
    "s": ((32, 64, 128, 256, 512), 1),
    "m": ((64, 128, 256, 512, 512), 1),
    "l": ((64, 128, 256, 512, 512), 2),
    "x": ((96, 192, 384, 768, 768), 2),
}


def build_nearest_upsampler(_width: int) -> nn.Module:
    return nn.Upsample(scale_factor=2.0)


class Neck(nn.Module):
    """A neck from `in_widths` to `widths` channels, highest resolution first. `narrow` adds YOLOv5's 1x1 layers."""

    def __init__(
        self,
        in_widths: Sequence[int],
        widths: Sequence[int],
        block: BlockFactory,
        upsampler: LayerFactory = build_nearest_upsampler,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        lateral_widths = widths[:-1] if narrow else widths[1:]
        self.narrow = nn.ModuleList(
            build_conv_block(coarse, fine) if narrow else nn.Identity() for fine, coarse in steps
        )
        self.upsample = nn.ModuleList(map(upsampler, lateral_widths))
        self.up = nn.ModuleList(block(lateral_widths[i] + in_widths[i], fine) for i, (fine, _) in enumerate(steps))
        self.downsample = nn.ModuleList(build_conv_block(fine, fine, 3, 2) for fine, _ in steps)
        self.down = nn.ModuleList(block(fine + lateral_widths[i], coarse) for i, (fine, coarse) in enumerate(steps))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        x, laterals = maps[-1], []
        for level in reversed(range(len(self.up))):
            laterals.append(self.narrow[level](x))
            x = self.up[level](torch.cat([self.upsample[level](laterals[-1]), maps[level]], 1))
        results = [x]
        for downsample, block in zip(self.downsample, self.down, strict=True):
            results.append(block(torch.cat([downsample(results[-1]), laterals.pop()], 1)))
        return results


class Yolo(nn.Module):
    """A YOLO network whose `stages` end at strides 4, 8, 16 and so on."""

    def __init__(self, stem: nn.Module, stages: Sequence[nn.Module], neck: Neck, head: nn.Module) -> None:
        super().__init__()
        self.stem, self.backbone, self.neck, self.head = stem, nn.ModuleList(stages), neck, head

    def forward(self, image: Tensor) -> Tensor:
        maps = [self.stem(image)]
        for stage in self.backbone:
            maps.append(stage(maps[-1]))
        return self.head(self.neck(maps[2:]))


def build_yolov5s6() -> Yolo:
    widths = (32, 64, 128, 256, 384, 512)
    unit = partial(build_bottleneck, first_kernel=1)
    plain_block = partial(C3Block, repeats=1, unit=partial(unit, residual=False))
    blocks = [C3Block(width, width, repeats, unit) for width, repeats in zip(widths[1:], (1, 3, 3, 1), strict=False)]
    blocks.append(nn.Sequential(SPPF(512, 256, window=3), plain_block(512, 512)))
    stages = [_build_stage(*step, block) for step, block in zip(pairwise(widths), blocks, strict=True)]
    stem = nn.Sequential(SpaceToDepth(), build_conv_block(12, widths[0], 3))
    return Yolo(stem, stages, Neck(widths[2:], widths[2:], plain_block, narrow=True), AnchorHead(widths[2:]))


def build_yolov8(
    scale: str,
    pyramid: LayerFactory | None = None,
    neck_block: BlockFactory | None = None,
    upsampler: LayerFactory = build_nearest_upsampler,
) -> Yolo:
    widths, repeats = V8_SCALES[scale]
    stages = [
        _build_stage(in_channels, width, C2fBlock(width, width, repeats * depth, build_bottleneck))
        for (in_channels, width), depth in zip(pairwise(widths), (1, 2, 2, 1), strict=True)
    ]
    stages[-1].append(pyramid(widths[-1]) if pyramid else SPPF(widths[-1], widths[-1] // 2))
    block = neck_block or partial(C2fBlock, repeats=repeats, unit=partial(build_bottleneck, residual=False))
    neck = Neck(widths[2:], widths[2:], block, upsampler)
    return Yolo(build_conv_block(3, widths[0], 3, 2), stages, neck, GridHead(widths[2:], build_plain_tower))


def build_yolo11(scale: str) -> Yolo:
    widths, repeats = V11_SCALES[scale]
    *_, p3, p4, p5 = widths
    build_unit = partial(build_bottleneck, reduction=2) if scale in "ns" else _build_c3_unit
    build_early_block = partial(C2fBlock, repeats=repeats, unit=build_unit, reduction=4)
    build_late_block = partial(C2fBlock, repeats=repeats, unit=_build_c3_unit)
    stages = [
        _build_stage(widths[0], widths[1], build_early_block(widths[1], p3)),
        _build_stage(p3, p3, build_early_block(p3, p4)),
        _build_stage(p4, p4, build_late_block(p4, p4)),
        _build_stage(p4, p5, build_late_block(p5, p5), SPPF(p5, p5 // 2), C2PSA(p5, repeats)),
    ]
    neck = Neck((p4, p4, p5), widths[2:], partial(C2fBlock, repeats=repeats, unit=build_unit))
    neck.down[-1] = build_late_block(p4 + p5, p5)
    return Yolo(build_conv_block(3, widths[0], 3, 2), stages, neck, GridHead(widths[2:], build_separable_tower))


def build_yolo26(scale: str) -> Yolo:
    """Build YOLO11 with a residual SPPF, a deeper neck that ends in attention, and an NMS-free head."""
    widths, repeats = V11_SCALES[scale]
    *_, p4, p5 = widths
    network = build_yolo11(scale)
    pyramid = network.backbone[-1][2]
    pyramid.enter.act = nn.Identity()
    network.backbone[-1][2] = Residual(pyramid)
    network.neck = Neck((p4, p4, p5), widths[2:], partial(C2fBlock, repeats=repeats, unit=_build_c3_unit))
    network.neck.down[-1] = C2fBlock(p4 + p5, p5, 1, _build_attention_unit)
    network.head = NmsFreeHead(widths[2:], build_separable_tower)
    return network


def _build_stage(in_channels: int, width: int, *blocks: nn.Module) -> nn.Sequential:
    return nn.Sequential(build_conv_block(in_channels, width, 3, 2), *blocks)


def _build_c3_unit(width: int) -> nn.Module:
    return C3Block(width, width, 2, build_bottleneck)


def _build_attention_unit(width: int) -> nn.Module:
    return nn.Sequential(build_bottleneck(width, reduction=2), build_transformer(width))
