"""The YOLO family's pose heads, which decode boxes and keypoints to pixels as the usual exports do."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from models.recipes.networks.layers import build_conv_block, compute_cell_positions

JOINT_COUNT = 17
STRIDES = (8, 16, 32, 64)
MAX_DETECTIONS = 300


def build_plain_tower(in_channels: int, width: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        build_conv_block(in_channels, width, 3), build_conv_block(width, width, 3), nn.Conv2d(width, out_channels, 1)
    )


def build_separable_tower(in_channels: int, width: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        *_build_separable_layers(in_channels, width),
        *_build_separable_layers(width, width),
        nn.Conv2d(width, out_channels, 1),
    )


def _build_separable_layers(in_channels: int, out_channels: int) -> list[nn.Module]:
    return [
        build_conv_block(in_channels, in_channels, 3, groups=in_channels),
        build_conv_block(in_channels, out_channels),
    ]


class GridHead(nn.Module):
    """One candidate per cell, as batch x 56 x cells: the box's centre and size, a score, and x, y, score per joint."""

    bins = 16  # each side's distance is a distribution over this many bins
    min_joint_width = 3 * JOINT_COUNT

    def __init__(self, widths: Sequence[int], score_tower: Callable[[int, int, int], nn.Module]) -> None:
        super().__init__()
        box_width = max(16, widths[0] // 4, 4 * self.bins)
        joint_width = max(widths[0] // 4, self.min_joint_width)
        self.box = nn.ModuleList(build_plain_tower(width, box_width, 4 * self.bins) for width in widths)
        self.score = nn.ModuleList(score_tower(width, widths[0], 1) for width in widths)
        self.joints = nn.ModuleList(build_plain_tower(width, joint_width, 3 * JOINT_COUNT) for width in widths)
        if self.bins > 1:
            self.expectation = nn.Conv2d(self.bins, 1, 1, bias=False).requires_grad_(False)
            self.expectation.weight.copy_(torch.arange(self.bins).reshape(1, -1, 1, 1))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        distances, scores, joints = (
            torch.cat([_flatten_cells(tower(x)) for tower, x in zip(towers, maps, strict=True)], 2)
            for towers in (self.box, self.score, self.joints)
        )
        cells = [compute_cell_positions(x) for x in maps]
        level_strides = [torch.full_like(grid, stride) for grid, stride in zip(cells, STRIDES, strict=False)]
        strides = torch.cat(level_strides, 1)[:1]
        centres = torch.cat(cells, 1) + 0.5
        joints = joints.reshape(joints.shape[0], JOINT_COUNT, 3, -1)
        points = self.decode_joints(joints[:, :, :2], centres) * strides
        joints = torch.cat([points, joints[:, :, 2:].sigmoid()], 2).reshape(joints.shape[0], 3 * JOINT_COUNT, -1)
        return torch.cat([self.decode_boxes(distances, centres) * strides, scores.sigmoid(), joints], 1)

    def decode_joints(self, offsets: Tensor, centres: Tensor) -> Tensor:
        return offsets * 2 + (centres - 0.5)

    def decode_boxes(self, distances: Tensor, centres: Tensor) -> Tensor:
        batch = distances.shape[0]
        probabilities = distances.reshape(batch, 4, self.bins, -1).transpose(1, 2).softmax(1)
        low, high = _compute_corners(self.expectation(probabilities).reshape(batch, 4, -1), centres)
        return torch.cat([(low + high) / 2, high - low], 1)


class NmsFreeHead(GridHead):
    """The top-scoring candidates, as batch x 300 x 57: the box's corners, a score, the class, and the joints."""

    bins = 1
    min_joint_width = 5 * JOINT_COUNT  # training also predicts two standard deviations per joint

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        rows = super().forward(maps).transpose(1, 2)
        boxes, scores, joints = rows[..., :4], rows[..., 4:5], rows[..., 5:]
        # Select the top cells, then the top classes among them. Exports take both steps even with one class.
        cells = scores.amax(2).topk(MAX_DETECTIONS).indices
        top_scores, order = scores.gather(1, cells[..., None]).flatten(1).topk(MAX_DETECTIONS)
        cells = cells.gather(1, order)[..., None]
        boxes, joints = (
            tensor.gather(1, cells.expand(-1, -1, n)) for tensor, n in ((boxes, 4), (joints, 3 * JOINT_COUNT))
        )
        return torch.cat([boxes, top_scores[..., None], (order % 1)[..., None].float(), joints], 2)

    def decode_joints(self, offsets: Tensor, centres: Tensor) -> Tensor:
        return offsets + centres

    def decode_boxes(self, distances: Tensor, centres: Tensor) -> Tensor:
        return torch.cat(_compute_corners(distances, centres), 1)


class AnchorHead(nn.Module):
    """Three candidates per cell, as batch x candidates x 57: centre, size, objectness, class score and the joints."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.box = nn.ModuleList(nn.Conv2d(width, 3 * 6, 1) for width in widths)
        self.joints = nn.ModuleList(map(self._build_joint_tower, widths))
        self.anchor_sizes = nn.ParameterList(torch.ones(3, 1, 2) for _ in widths)  # fitted to the training set

    @staticmethod
    def _build_joint_tower(width: int) -> nn.Module:
        layers = [layer for _ in range(6) for layer in _build_separable_layers(width, width)]
        return nn.Sequential(*layers[:-1], nn.Conv2d(width, 3 * 3 * JOINT_COUNT, 1))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        levels = []
        for x, box, tower, sizes, stride in zip(maps, self.box, self.joints, self.anchor_sizes, STRIDES, strict=True):
            batch, cells = x.shape[0], compute_cell_positions(x).T - 0.5
            rows = torch.cat([box(x), tower(x)], 1).reshape(batch, 3, 57, -1).transpose(2, 3)
            detections, joints = rows[..., :6].sigmoid(), rows[..., 6:].reshape(batch, 3, -1, JOINT_COUNT, 3)
            points = (joints[..., :2] * 2 + cells[:, None]) * stride
            joints = torch.cat([points, joints[..., 2:].sigmoid()], 4).reshape(batch, 3, -1, 3 * JOINT_COUNT)
            centre, size = (detections[..., :2] * 2 + cells) * stride, (detections[..., 2:4] * 2) ** 2 * sizes
            levels.append(torch.cat([centre, size, detections[..., 4:], joints], 3).reshape(batch, -1, 57))
        return torch.cat(levels, 1)


def _flatten_cells(x: Tensor) -> Tensor:
    return x.reshape(x.shape[0], x.shape[1], -1)


def _compute_corners(distances: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    return centres - distances[:, :2], centres + distances[:, 2:]
