"""Person detectors, for the first step of a top-down pipeline."""

from functools import partial

from torch import nn

from models.recipes.families.openmmlab import LICENCE, DeployedNetwork, build_module, read_config
from models.recipes.recipe import Recipe

RTMDET_NANO = "demo/mmdetection_cfg/rtmdet_nano_320-8xb32_coco-person.py"
YOLOX_TINY = "configs/yolox/yolox_tiny_8xb8-300e_coco.py"


def _build_detector(package: str, path: str) -> nn.Module:
    config = read_config(package, path)
    config.bbox_head.num_classes = 1
    config.train_cfg = None
    return DeployedNetwork(build_module(config, "mmdet"), "bbox_head")


RECIPES = (
    Recipe(
        name="rtmdet-nano-person",
        build=partial(_build_detector, "mmpose", RTMDET_NANO),
        size=(320, 320),
        paradigm="detector",
        description="RTMDet-nano for people, the default detector. Box decoding and NMS are not in the graph.",
        source=f"open-mmlab/mmpose 1.3.2 {RTMDET_NANO}",
        person_ap=40.3,  # open-mmlab/mmpose@759b39c13f projects/rtmpose/README.md
        licence=LICENCE,
    ),
    Recipe(
        name="yolox-tiny-person",
        build=partial(_build_detector, "mmdet", YOLOX_TINY),
        size=(416, 416),
        paradigm="detector",
        description="YOLOX-tiny with one class. Box decoding and NMS are not in the graph.",
        source=f"open-mmlab/mmdetection 3.2.0 {YOLOX_TINY}",
        licence=LICENCE,
    ),
)
