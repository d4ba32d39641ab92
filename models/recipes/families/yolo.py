"""The YOLO family, and EAD-YOLO with its ablation steps."""

from functools import partial

from models.recipes.networks.ead_yolo import build_ead_yolo
from models.recipes.networks.yolo import build_yolo11, build_yolo26, build_yolov5s6, build_yolov8
from models.recipes.recipe import NO_LICENCE, Recipe, create_survey_entry
from roofline.catalog.card import Accuracy, PublishedCost

EAD_PAPER = "the EAD-YOLO paper"

_create_yolo_recipe = partial(Recipe, size=(640, 640), paradigm="one-stage", preset="yolo")


def _create_drone_accuracy(percent: float | None) -> tuple[Accuracy, ...]:
    if percent is None:
        return ()
    protocol = "private: 1,500 frames from 10 to 18 m"
    return (
        Accuracy(metric="mAP@50", value=percent, dataset="EAD-YOLO drone set", protocol=protocol, source=EAD_PAPER),
    )


def _create_ultralytics_recipe(family: str, scale: str) -> Recipe:
    name, row = f"{family.lower()}{scale}-pose", f"{family}{scale}-pose"
    build, nms_note = {
        "YOLOv8": (build_yolov8, "NMS is not in the graph"),
        "YOLO11": (build_yolo11, "NMS is not in the graph"),
        "YOLO26": (build_yolo26, "it needs no NMS"),
    }[family]
    return _create_yolo_recipe(
        name=name,
        build=partial(build, scale),
        description=f"{row}: boxes and keypoints in one pass; {nms_note}.",
        source="written from Ultralytics' architecture",
        licence="AGPL-3.0",
        protocol_note="over the 2,346 images that have labelled people, not all 5,000",
        row=row,
        other_accuracy=_create_drone_accuracy({"yolov8n-pose": 93.35, "yolov8s-pose": 94.67}.get(name)),
    )


def _create_ead_recipe(
    name: str, module_count: int, percent: float, params_m: float, gflops: float, cost_note: str
) -> Recipe:
    modules = ", ".join(("SPPELAN-H", "ALSS", "DySample")[:module_count])
    assumptions = ("SPPELAN-H's hidden width (512)", " and ALSS's bottleneck (1x1 in, 3x3 out, ratio 0.5)")[
        :module_count
    ]
    return _create_yolo_recipe(
        name=name,
        build=partial(build_ead_yolo, module_count),
        opset=16 if module_count == 3 else 13,  # for GridSample
        description=f"YOLOv8n-pose for drones, with {modules}. NMS is not in the graph.",
        source=EAD_PAPER,
        licence=NO_LICENCE,
        weights_published=False,
        reconstruction=f"From the paper's text, with {''.join(assumptions)} fitted to its counts.",
        cost=PublishedCost(params_m=params_m, gmacs=gflops / 2, source=EAD_PAPER),
        cost_note=cost_note,
        other_accuracy=_create_drone_accuracy(percent),
    )


RECIPES = (
    *(_create_ultralytics_recipe(family, scale) for family in ("YOLOv8", "YOLO11", "YOLO26") for scale in "nsmlx"),
    _create_yolo_recipe(
        name="yolov5s6-pose",
        build=build_yolov5s6,
        description="YOLO-Pose on YOLOv5s6, with anchors at four strides. NMS is not in the graph.",
        source="written from the architecture of TexasInstruments/edgeai-yolov5",
        licence="GPL-3.0",
        reconstruction="Written from memory, and checked against the published MACs but no export.",
        survey=create_survey_entry("YoloV5"),
        row="YOLOv5s6-pose",
    ),
    _create_ead_recipe(
        "ead-yolo-sppelan", 1, 95.26, 3.78, 9.8, "At 20x20, 0.48 M more weights add 0.4 GFLOPs; the paper adds 0.6."
    ),
    _create_ead_recipe(
        "ead-yolo-sppelan-alss", 2, 95.81, 3.73, 9.4, "No form of ALSS gives both of the paper's figures."
    ),
    _create_ead_recipe(
        "ead-yolo", 3, 96.37, 3.59, 9.3, "DySample adds weights and MACs, where the paper's figures fall."
    ),
)
