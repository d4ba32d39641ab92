"""Bottom-up models, which group joints by associative embedding (AE) or by part affinity fields (PAF)."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn
from torchvision import models as vision

from models.recipes.families.mmpose_top_down import get_heatmap_config
from models.recipes.families.openmmlab import LICENCE, build_module, build_pose_network, format_mmpose_source
from models.recipes.networks.bottom_up import (
    HigherResolutionHead,
    TwoStrideBackbone,
    build_lightweight_openpose,
    build_mobilenet_v1,
    build_openpose,
    build_trt_pose,
)
from models.recipes.recipe import NO_LICENCE, STAND_IN, Recipe, create_survey_entry
from roofline.catalog.card import PublishedCost, Survey

AE_HRNET = "associative_embedding/coco/ae_hrnet-w32_8xb24-300e_coco-512x512.py"
UNVERIFIED_NOTE = "Written from memory, with no export or published count to check it against."

_create_ae_recipe = partial(Recipe, size=(512, 512), paradigm="bottom-up", preset="ae", licence=LICENCE)
_create_paf_recipe = partial(Recipe, size=(368, 368), paradigm="bottom-up", preset="paf")


def _build_ae_head(width: int) -> Any:
    return build_module({"type": "AssociativeEmbeddingHead", "in_channels": width, "num_keypoints": 17})


def _build_with_head(config: str, head: Callable[[], nn.Module]) -> nn.Module:
    network: nn.Module = build_pose_network(config)
    network.head = head()
    return network


def _create_deconv_recipe(name: str, backbone: str, stem: str, width: int, survey: Survey) -> Recipe:
    return _create_ae_recipe(
        name=name,
        build=partial(_build_with_head, get_heatmap_config(stem), partial(_build_ae_head, width)),
        description=f"{backbone} with a deconvolution head that gives heatmaps and tags.",
        source="open-mmlab/mmpose 1.3.2, its backbone and AssociativeEmbeddingHead",
        survey=survey,
        row=f"AE-{backbone}",
    )


def _build_ae_mobilenet_v1() -> nn.Module:
    backbone = build_mobilenet_v1()
    backbone.register_forward_hook(lambda _module, _inputs, output: (output,))  # MMPose's heads take a tuple
    return nn.Sequential(OrderedDict(backbone=backbone, head=_build_ae_head(1024)))


def _build_mobilenet_v3_paf() -> nn.Module:
    layers = vision.mobilenet_v3_large().features
    return build_lightweight_openpose(TwoStrideBackbone(layers[:7], layers[7:13]), 40 + 112)


def _build_shufflenet_v1_paf() -> nn.Module:
    net = build_module({"type": "ShuffleNetV1", "groups": 3})
    return build_lightweight_openpose(
        TwoStrideBackbone(nn.Sequential(net.conv1, net.maxpool, net.layers[0]), net.layers[1]), 720
    )


def _create_survey_paf_recipe(
    name: str, network: Callable[[], nn.Module], backbone: str, head: str, survey: Survey
) -> Recipe:
    return _create_paf_recipe(
        name=name,
        build=network,
        description=f"{backbone} with heatmaps and part affinity fields.",
        source="the UAV pose survey",
        licence=NO_LICENCE,
        weights_published=False,
        reconstruction=f"The survey gives only the name. The input size and the head, {head}'s, are guesses.",
        survey=survey,
    )


def _create_trt_pose_recipe(backbone: str, network: Callable[[], nn.Module], input_size: int) -> Recipe:
    return _create_paf_recipe(
        name=f"trt-pose-{backbone.lower().replace('-', '')}",
        build=network,
        size=(input_size, input_size),
        preset=None,  # its limbs and the order of its fields are not OpenPose's
        description=f"NVIDIA's trt_pose for Jetsons: {backbone} with gated deconvolution heads.",
        source="written from the architecture of NVIDIA-AI-IOT/trt_pose",
        licence="MIT",
        reconstruction=UNVERIFIED_NOTE,
    )


RECIPES = (
    _create_deconv_recipe(
        "ae-mobilenetv2", "MobileNetV2", "mobilenetv2_8xb64", 1280, create_survey_entry("MobileNetV2-AE", finalist=True)
    ),
    _create_deconv_recipe("ae-res50", "ResNet-50", "res50_8xb64", 2048, create_survey_entry("ResNet-50-AE")),
    _create_deconv_recipe("ae-res101", "ResNet-101", "res101_8xb64", 2048, create_survey_entry("ResNet-101-AE")),
    _create_deconv_recipe("ae-res152", "ResNet-152", "res152_8xb32", 2048, STAND_IN),
    _create_ae_recipe(
        name="ae-mobilenetv1",
        build=_build_ae_mobilenet_v1,
        description="MobileNetV1 with a deconvolution head that gives heatmaps and tags.",
        source="the UAV pose survey",
        licence=NO_LICENCE,
        weights_published=False,
        reconstruction="The survey gives only the name. The input size and the head, ae-mobilenetv2's, are guesses.",
        survey=create_survey_entry("MobileNetV1-AE"),
    ),
    _create_ae_recipe(
        name="ae-hrnet-w32",
        build=partial(build_pose_network, AE_HRNET),
        description="HRNet-W32 with heatmaps and tags.",
        source=format_mmpose_source(AE_HRNET),
        row="AE-HRNet-W32",
    ),
    _create_ae_recipe(
        name="higherhrnet-w32",
        build=partial(_build_with_head, AE_HRNET, partial(HigherResolutionHead, 32)),
        description="HigherHRNet: HRNet-W32 with a second set of heatmaps at half the input's size.",
        source="open-mmlab/mmpose 1.3.2 for the backbone",
        reconstruction="The head is written from memory, and checked against the published counts.",
        survey=create_survey_entry("HigherNet-50"),
        row="HigherHRNet-W32",
    ),
    _create_paf_recipe(
        name="openpose",
        build=partial(build_openpose, (2, 2, 4, 2)),
        description="The original OpenPose: VGG-19 and six stages of heatmaps and part affinity fields.",
        source="written from the architecture of Cao and others, 2017",
        licence="LicenseRef-non-commercial",
        reconstruction=UNVERIFIED_NOTE,
        survey=create_survey_entry("VGG19-PAF"),
    ),
    _create_paf_recipe(
        name="lightweight-openpose",
        build=lambda: build_lightweight_openpose(build_mobilenet_v1(dilated=True), 512),
        description="Lightweight OpenPose: a dilated MobileNetV1 and two stages.",
        source="written from the architecture of Daniil-Osokin/lightweight-human-pose-estimation.pytorch",
        licence=LICENCE,
        reconstruction="Written from memory, and checked against the published counts but no export.",
        row="Lightweight-OpenPose",
        cost=PublishedCost(
            params_m=4.099,
            gmacs=round(15.435 / 2 * (368 * 368) / (256 * 456), 2),
            source="openvinotoolkit/open_model_zoo human-pose-estimation-0001, scaled by area from 256x456",
        ),
    ),
    _create_survey_paf_recipe(
        "mobilenetv3-paf",
        _build_mobilenet_v3_paf,
        "MobileNetV3-Large",
        "Lightweight OpenPose",
        create_survey_entry("MobileNetV3-PAF", finalist=True),
    ),
    _create_survey_paf_recipe(
        "shufflenetv1-paf",
        _build_shufflenet_v1_paf,
        "ShuffleNetV1",
        "Lightweight OpenPose",
        create_survey_entry("ShuffleNetV1-PAF"),
    ),
    _create_survey_paf_recipe(
        "vgg16-paf", partial(build_openpose, (2, 2, 3, 3)), "VGG-16", "OpenPose", create_survey_entry("VGG16-PAF")
    ),
    _create_trt_pose_recipe(
        "ResNet-18", lambda: build_trt_pose(nn.Sequential(*list(vision.resnet18().children())[:-2]), 512), 224
    ),
    _create_trt_pose_recipe("DenseNet-121", lambda: build_trt_pose(vision.densenet121().features, 1024), 256),
)
