"""Building networks from the configs that MMPose and MMDetection ship, with untrained weights."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import torch
from torch import Tensor, nn
from torch.nn import functional

LICENCE = "Apache-2.0"
BODY_CONFIGS = "configs/body_2d_keypoint"
# Compiled operators and data set readers, which the packages import and no network here calls.
UNUSED_MODULES = ("mmcv._ext", "xtcocotools", "xtcocotools.coco", "xtcocotools.cocoeval", "xtcocotools.mask")


def format_mmpose_source(config: str) -> str:
    return f"open-mmlab/mmpose 1.3.2 {BODY_CONFIGS}/{config}"


def read_config(package: str, path: str) -> Any:
    """Return the `model` section of the config file `path` of `package`."""
    from mmengine import Config

    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is missing: install models/recipes/requirements.txt")
    return Config.fromfile(Path(spec.origin).parent / ".mim" / path).model


def build_module(config: Any, package: str = "mmpose") -> Any:
    from mmengine.registry import DefaultScope

    _register_modules()
    with DefaultScope.overwrite_default_scope(package):
        return import_module(f"{package}.registry").MODELS.build(config)


def build_pose_network(config: str) -> Any:
    """Build the backbone, neck and head of the MMPose model that `config` describes."""
    return DeployedNetwork(build_module(read_config("mmpose", f"{BODY_CONFIGS}/{config}")), "head")


class DeployedNetwork(nn.Module):
    """The part of a model that is deployed: no preprocessing and no decoding."""

    def __init__(self, model: Any, head: str) -> None:
        super().__init__()
        self.backbone = model.backbone
        self.neck = model.neck if model.with_neck else nn.Identity()
        self.head = getattr(model, head)

    def forward(self, image: Tensor) -> Any:
        return self.head(self.neck(self.backbone(image)))


@cache
def _register_modules() -> None:
    for name in UNUSED_MODULES:
        sys.modules[name] = MagicMock(__spec__=MagicMock())
    for package in ("mmdet", "mmpretrain", "mmpose"):
        import_module(f"{package}.models")
    litehrnet: Any = import_module("mmpose.models.backbones.litehrnet")
    litehrnet.CrossResolutionWeighting.forward = _weigh_across_resolutions


def _weigh_across_resolutions(self: Any, branches: list[Tensor]) -> list[Tensor]:
    """Apply Lite-HRNet's weighting with fixed pooling windows, because ONNX cannot pool to a dynamic size."""
    windows = [2**steps for steps in range(len(branches) - 1, 0, -1)]
    pooled = [functional.avg_pool2d(x, window, ceil_mode=True) for x, window in zip(branches, windows, strict=False)]
    weights = self.conv2(self.conv1(torch.cat([*pooled, branches[-1]], 1))).split(self.channels, 1)
    return [x * functional.interpolate(weight, x.shape[2:]) for x, weight in zip(branches, weights, strict=True)]
