"""The top-down models that MMPose defines."""

from copy import replace
from functools import partial
from typing import Any

from torch import Tensor, nn

from models.recipes.families.openmmlab import LICENCE, build_pose_network, format_mmpose_source
from models.recipes.networks.dite_hrnet import DynamicBlock
from models.recipes.recipe import IMPLIED, STAND_IN, Recipe, create_survey_entry
from roofline.catalog.card import Survey


def get_heatmap_config(stem: str) -> str:
    return f"topdown_heatmap/coco/td-hm_{stem}-210e_coco-256x192.py"


def _create_recipe(
    name: str, row: str, config: str, description: str, survey: Survey | None = None, **overrides: Any
) -> Recipe:
    recipe = Recipe(
        name=name,
        build=partial(build_pose_network, config),
        size=(256, 192),
        paradigm="top-down",
        description=description,
        source=format_mmpose_source(config),
        licence=LICENCE,
        survey=survey,
        row=row,
    )
    return replace(recipe, **overrides)


def _create_heatmap_recipe(
    name: str, row: str, stem: str, description: str, survey: Survey | None = None, **overrides: Any
) -> Recipe:
    return _create_recipe(name, row, get_heatmap_config(stem), description, survey, **{"preset": "heatmap"} | overrides)


def _create_deconv_recipe(
    name: str, row: str, stem: str, backbone: str, survey: Survey | None = None, **overrides: Any
) -> Recipe:
    return _create_heatmap_recipe(
        name, row, stem, f"{backbone} with a deconvolution head that gives heatmaps.", survey, **overrides
    )


def _build_multi_stage_network(config: str) -> nn.Module:
    """Build MSPN or RSN with heatmaps at a quarter of the input size. `config` fixes them at 64x48."""
    network: nn.Module = build_pose_network(config)

    def set_output_shape(module: Any, inputs: tuple[Tensor]) -> None:
        height, width = inputs[0].shape[2:]
        for layer in module.head.predict_layers:
            layer.out_shape = (height // 4, width // 4)

    network.register_forward_pre_hook(set_output_shape)
    return network


def _create_multi_stage_recipe(name: str, row: str, family: str, survey: Survey) -> Recipe:
    config = get_heatmap_config(f"{name}_8xb32")
    build, stage_count = partial(_build_multi_stage_network, config), int(name[0]) if name[1] == "x" else 1
    description = f"{row}, a {family}. Every unit's heatmaps are outputs, as MMPose exports it."
    return _create_recipe(
        name,
        row,
        config,
        description,
        survey,
        build=build,
        preset=_create_last_output_preset("megvii", 4 * stage_count),
    )


def _create_last_output_preset(name: str, output_count: int) -> dict[str, Any]:
    return {"name": name, "outputs": [f"output{output_count - 1}"]}


def _build_dite_network(config: str) -> nn.Module:
    network: nn.Module = build_pose_network(config)
    for submodule in list(network.modules()):
        if getattr(submodule, "module_type", None) == "LITE":
            submodule.layers = nn.Sequential(*(DynamicBlock(submodule.in_channels) for _ in submodule.layers))
    return network


def _create_dite_hrnet_recipe(depth: int, survey: Survey) -> Recipe:
    config = get_heatmap_config(f"litehrnet-{depth}_8xb64")
    return _create_recipe(
        f"dite-hrnet-{depth}",
        f"Dite-HRNet-{depth}",
        config,
        "Lite-HRNet with kernels computed from the input, which TensorRT may need a plugin for.",
        survey,
        build=partial(_build_dite_network, config),
        preset="heatmap",
        source="written from the architecture of ZiyiZhang27/Dite-HRNet",
        reconstruction="Its blocks, written from memory, in MMPose's Lite-HRNet. Not checked against an export.",
        cost_note="The authors count low: 0.205 GMACs for Lite-HRNet-18, whose export has 0.242.",
    )


def _create_deeppose_recipe(depth: int) -> Recipe:
    config = f"topdown_regression/coco/td-reg_res{depth}_8xb64-210e_coco-256x192.py"
    description = f"DeepPose on ResNet-{depth}: one linear layer regresses the coordinates."
    return _create_recipe(
        f"deeppose-res{depth}", f"DeepPose-ResNet-{depth}", config, description, IMPLIED, preset="regression"
    )


def _create_rtmpose_recipe(scale: str, large_input: bool = False) -> Recipe:
    name, row, data, size = f"rtmpose-{scale}", f"RTMPose-{scale}", "coco-256x192", (256, 192)
    description = f"{row}: CSPNeXt with a SimCC head, which fixes the input size."
    if large_input:
        name, row, data, size = f"{name}_384x288", f"{row}-aic-coco", "aic-coco-384x288", (384, 288)
    config = f"rtmpose/coco/rtmpose-{scale}_8xb256-420e_{data}.py"
    return _create_recipe(name, row, config, description, size=size, fixed_size=True, preset="simcc")


def _create_vitpose_recipe(scale: str) -> Recipe:
    row = f"ViTPose-{scale[0].upper()}"
    description = f"{row}: a vision transformer with a deconvolution head. Its position embedding fixes the input size."
    config, preset = get_heatmap_config(f"ViTPose-{scale}_8xb64"), {"name": "dark", "udp": True}
    # 14 is the first opset that PyTorch exports attention to. TensorRT reads 17's LayerNormalization only from 8.6.
    return _create_recipe(f"vitpose-{scale}", row, config, description, fixed_size=True, opset=14, preset=preset)


_MSPN = "multi-stage pose network"
_RSN = "residual steps network"
_NON_MAC_COST_NOTE = (
    "The published figure adds normalisation, activations and pooling, a large share of so light a network."
)

RECIPES = (
    _create_deconv_recipe("pose-alexnet", "AlexNet", "alexnet_8xb64", "AlexNet", create_survey_entry("AlexNet-CPM")),
    _create_deconv_recipe("pose-vgg16", "VGG16-BN", "vgg16-bn_8xb64", "VGG-16"),
    _create_deconv_recipe("pose-mobilenetv2", "MobileNetV2", "mobilenetv2_8xb64", "MobileNetV2"),
    _create_deconv_recipe("pose-shufflenetv1", "ShuffleNetV1", "shufflenetv1_8xb64", "ShuffleNetV1"),
    _create_deconv_recipe("pose-shufflenetv2", "ShuffleNetV2", "shufflenetv2_8xb64", "ShuffleNetV2", STAND_IN),
    _create_deconv_recipe(
        "simplebaseline-res50",
        "SimpleBaseline-ResNet-50",
        "res50_8xb64",
        "ResNet-50",
        create_survey_entry("ResNet-50-DCN"),
    ),
    _create_deconv_recipe("simplebaseline-res101", "SimpleBaseline-ResNet-101", "res101_8xb64", "ResNet-101", STAND_IN),
    _create_deconv_recipe("simplebaseline-res152", "SimpleBaseline-ResNet-152", "res152_8xb32", "ResNet-152", STAND_IN),
    _create_deconv_recipe("scnet50", "SCNet-50", "scnet50_8xb64", "SCNet-50", STAND_IN),
    _create_deconv_recipe("scnet101", "SCNet-101", "scnet101_8xb32", "SCNet-101", STAND_IN),
    _create_deconv_recipe(
        "vipnas-mbv3",
        "ViPNAS-MobileNetV3",
        "vipnas-mbv3_8xb64",
        "ViPNAS's searched MobileNetV3",
        create_survey_entry("VIPNAS", finalist=True),
        cost_note=_NON_MAC_COST_NOTE,
    ),
    _create_deconv_recipe(
        "vipnas-res50", "ViPNAS-ResNet-50", "vipnas-res50_8xb64", "ViPNAS's searched ResNet-50", IMPLIED
    ),
    _create_heatmap_recipe(
        "cpm",
        "CPM",
        "cpm_8xb64",
        "Convolutional Pose Machines, with six stages.",
        STAND_IN,
        preset=_create_last_output_preset("heatmap", 6),
    ),
    _create_heatmap_recipe(
        "hrnet-w32", "HRNet-W32", "hrnet-w32_8xb64", "HRNet-W32: four resolutions in parallel.", STAND_IN
    ),
    _create_heatmap_recipe("hrnet-w48", "HRNet-W48", "hrnet-w48_8xb32", "HRNet-W48: four resolutions in parallel."),
    _create_heatmap_recipe(
        "litehrnet-18",
        "LiteHRNet-18",
        "litehrnet-18_8xb64",
        "Lite-HRNet-18: few MACs, in many small layers.",
        create_survey_entry("HRNet-L", finalist=True),
    ),
    _create_heatmap_recipe(
        "litehrnet-30",
        "LiteHRNet-30",
        "litehrnet-30_8xb64",
        "Lite-HRNet-30: few MACs, in many small layers.",
        cost_note=_NON_MAC_COST_NOTE,
    ),
    _create_dite_hrnet_recipe(18, create_survey_entry("DiteHrnet-18")),
    _create_dite_hrnet_recipe(30, STAND_IN),
    _create_multi_stage_recipe("mspn50", "MSPN-50", _MSPN, STAND_IN),
    _create_multi_stage_recipe("2xmspn50", "2xMSPN-50", _MSPN, create_survey_entry("2xMSPN-50")),
    _create_multi_stage_recipe("3xmspn50", "3xMSPN-50", _MSPN, STAND_IN),
    _create_multi_stage_recipe("4xmspn50", "4xMSPN-50", _MSPN, STAND_IN),
    _create_multi_stage_recipe("rsn18", "RSN-18", _RSN, IMPLIED),
    _create_multi_stage_recipe("rsn50", "RSN-50", _RSN, IMPLIED),
    _create_multi_stage_recipe("2xrsn50", "2xRSN-50", _RSN, IMPLIED),
    _create_multi_stage_recipe("3xrsn50", "3xRSN-50", _RSN, IMPLIED),
    *map(_create_deeppose_recipe, (50, 101, 152)),
    *map(_create_rtmpose_recipe, "tsml"),
    *(_create_rtmpose_recipe(scale, large_input=True) for scale in "ml"),
    *map(_create_vitpose_recipe, ("small", "base", "large", "huge")),
)
