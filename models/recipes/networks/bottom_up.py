"""Bottom-up networks: OpenPose, Lightweight OpenPose, trt_pose and the head of HigherHRNet."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.recipes.networks.layers import Residual, build_conv_block, build_deconv_block

HEATMAP_CHANNELS, FIELD_CHANNELS = 19, 38  # OpenPose's 18 joints and background, and x and y for 19 limbs
FEATURE_CHANNELS = 128

build_conv_bn_relu = partial(build_conv_block, act=nn.ReLU)
build_conv_relu = partial(build_conv_block, norm=False, act=nn.ReLU)


class Stage(nn.Module):
    """A shared trunk, then a branch for heatmaps and one for part affinity fields."""

    def __init__(
        self,
        trunk: Sequence[nn.Module],
        branch: Callable[[int], nn.Module],
        maps: Sequence[int] = (HEATMAP_CHANNELS, FIELD_CHANNELS),
    ) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*trunk)
        self.heatmaps, self.fields = map(branch, maps)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.trunk(x)
        return self.heatmaps(x), self.fields(x)


class MultiStageNetwork(nn.Module):
    """A network in which each stage takes the features and the maps of the previous stage."""

    def __init__(self, backbone: nn.Module, neck: nn.Module, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.backbone, self.neck, self.stages = backbone, neck, nn.ModuleList(stages)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.neck(self.backbone(image))
        maps = self.stages[0](features)
        for stage in list(self.stages)[1:]:
            maps = stage(torch.cat([features, *maps], 1))
        return maps


def build_openpose(depths: Sequence[int]) -> MultiStageNetwork:
    """Build the six-stage network of Cao et al. (2017), on a VGG with `depths` convolutions at strides 1 to 8."""
    layers, in_channels = [], 3
    for width, depth in zip((64, 128, 256, 512), depths, strict=True):
        layers += [*_build_conv_stack(in_channels, width, 3, depth), nn.MaxPool2d(2)]
        in_channels = width

    def build_stage(in_channels: int, kernel: int, depth: int, hidden: int) -> Stage:
        return Stage(
            [],
            lambda maps: nn.Sequential(
                *_build_conv_stack(in_channels, FEATURE_CHANNELS, kernel, depth), _build_output_head(hidden, maps)
            ),
        )

    stages = [
        build_stage(FEATURE_CHANNELS, 3, 3, 512),
        *(build_stage(FEATURE_CHANNELS + HEATMAP_CHANNELS + FIELD_CHANNELS, 7, 5, FEATURE_CHANNELS) for _ in range(5)),
    ]
    return MultiStageNetwork(
        nn.Sequential(*layers[:-1]),
        nn.Sequential(build_conv_relu(512, 256, 3), build_conv_relu(256, FEATURE_CHANNELS, 3)),
        stages,
    )


def build_lightweight_openpose(backbone: nn.Module, width: int) -> MultiStageNetwork:
    """Build the two-stage network of Osokin (2018), on a backbone that outputs `width` channels at stride 8."""
    build_elu_block = partial(build_conv_block, FEATURE_CHANNELS, FEATURE_CHANNELS, norm=False, act=nn.ELU)
    separable = [block for _ in range(3) for block in (build_elu_block(3, groups=FEATURE_CHANNELS), build_elu_block(1))]
    for block in separable:
        block.conv.bias = None
    neck = nn.Sequential(
        build_conv_relu(width, FEATURE_CHANNELS),
        Residual(*separable),
        build_conv_relu(FEATURE_CHANNELS, FEATURE_CHANNELS, 3),
    )
    refinement = [
        nn.Sequential(
            build_conv_relu(in_channels, FEATURE_CHANNELS),
            Residual(
                build_conv_bn_relu(FEATURE_CHANNELS, FEATURE_CHANNELS, 3),
                build_conv_bn_relu(FEATURE_CHANNELS, FEATURE_CHANNELS, 3, dilation=2),
            ),
        )
        for in_channels in (FEATURE_CHANNELS + HEATMAP_CHANNELS + FIELD_CHANNELS, *[FEATURE_CHANNELS] * 4)
    ]
    initial_stage = Stage(_build_conv_stack(FEATURE_CHANNELS, FEATURE_CHANNELS, 3, 3), partial(_build_output_head, 512))
    return MultiStageNetwork(
        backbone, neck, [initial_stage, Stage(refinement, partial(_build_output_head, FEATURE_CHANNELS))]
    )


def build_mobilenet_v1(dilated: bool = False) -> nn.Sequential:
    """Build MobileNetV1 with stride 32, or, if `dilated`, with stride 8 and without its last two blocks."""
    widths = (32, 64, 128, 128, 256, 256, *[512] * 6, *(() if dilated else (1024, 1024)))
    downsampling_indices = (1, 3) if dilated else (1, 3, 5, 11)
    blocks = [build_conv_bn_relu(3, 32, 3, 2)]
    for index, (in_channels, out_channels) in enumerate(pairwise(widths)):
        stride, dilation = 2 if index in downsampling_indices else 1, 2 if dilated and index == 6 else 1
        depthwise = build_conv_bn_relu(in_channels, in_channels, 3, stride, groups=in_channels, dilation=dilation)
        blocks.append(nn.Sequential(depthwise, build_conv_bn_relu(in_channels, out_channels)))
    return nn.Sequential(*blocks)


class TwoStrideBackbone(nn.Module):
    """A backbone that concatenates its feature maps at strides 8 and 16."""

    def __init__(self, to_stride_8: nn.Module, to_stride_16: nn.Module) -> None:
        super().__init__()
        self.fine, self.coarse = to_stride_8, to_stride_16

    def forward(self, image: Tensor) -> Tensor:
        fine = self.fine(image)
        return torch.cat([fine, functional.interpolate(self.coarse(fine), fine.shape[2:])], 1)


class GatedUpsampling(nn.Module):
    """One branch of trt_pose's attention head."""

    def __init__(self, in_channels: int, maps: int, gate: nn.Module) -> None:
        super().__init__()
        self.upsample = nn.Sequential(*(build_deconv_block(width, 256) for width in (in_channels, 256, 256)))
        self.gate = nn.Sequential(nn.Conv2d(256, 256, 3, padding=1), gate)
        self.read_out = nn.Conv2d(256, maps, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.upsample(x)
        return self.read_out(x * self.gate(x))


def build_trt_pose(backbone: nn.Module, width: int) -> Stage:
    """Build trt_pose on `backbone`, with 18 heatmaps and the fields of 21 limbs."""
    gates = {18: nn.Sigmoid(), 42: nn.Tanh()}
    return Stage([backbone], lambda maps: GatedUpsampling(width, maps, gates[maps]), tuple(gates))


class HigherResolutionHead(nn.Module):
    """Heatmaps and tags at stride 4, then heatmaps at stride 2 (Cheng et al., 2020)."""

    def __init__(self, width: int, joint_count: int = 17) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(width, 2 * joint_count, 1)
        self.upsample = build_deconv_block(width + 2 * joint_count, width)
        blocks = [
            Residual(build_conv_bn_relu(width, width, 3), build_conv_block(width, width, 3, act=nn.Identity))
            for _ in range(4)
        ]
        self.blocks = nn.Sequential(*(layer for block in blocks for layer in (block, nn.ReLU())))
        self.fine = nn.Conv2d(width, joint_count, 1)

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        coarse = self.coarse(maps[0])
        return coarse, self.fine(self.blocks(self.upsample(torch.cat([maps[0], coarse], 1))))


def _build_conv_stack(in_channels: int, width: int, kernel: int, depth: int) -> list[nn.Module]:
    return [build_conv_relu(channels, width, kernel) for channels in (in_channels, *[width] * (depth - 1))]


def _build_output_head(hidden: int, maps: int) -> nn.Module:
    return nn.Sequential(build_conv_relu(FEATURE_CHANNELS, hidden), nn.Conv2d(hidden, maps, 1))
