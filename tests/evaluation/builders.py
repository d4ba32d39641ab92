"""Builders of small annotations, predictions and models with known scores."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw

from roofline.evaluation.joints import COCO

# An upright person, 100 pixels from eyes to ankles, in COCO's order.
UPRIGHT = np.array(
    [(0, 2), *((side * x, y) for x, y in ((2, 0), (5, 2), (12, 16), (16, 34), (18, 50), (8, 50), (8, 75), (8, 100))
               for side in (1, -1))], float)  # fmt: skip


def build_skeleton(x=100.0, y=50.0, scale=1.0, rotation_deg=0):
    rotation_rad = np.radians(rotation_deg)
    rotation = np.array([[np.cos(rotation_rad), np.sin(rotation_rad)], [-np.sin(rotation_rad), np.cos(rotation_rad)]])
    return np.column_stack([UPRIGHT @ rotation * scale + (x, y), np.full(17, 2.0)])


def build_annotation(image_id, keypoints, **fields):
    low, extent = keypoints[:, :2].min(axis=0), np.ptp(keypoints[:, :2], axis=0)
    person = {"image_id": image_id, "category_id": 1, "keypoints": keypoints.ravel().tolist(), "iscrowd": 0}
    person |= {"bbox": [*low, *extent], "area": extent.prod(), "num_keypoints": int((keypoints[:, 2] > 0).sum())}
    return person | fields


def build_result(image_id, keypoints, score=0.9):
    return {"image_id": image_id, "category_id": 1, "keypoints": keypoints.ravel().tolist(), "score": score}


def build_coco(people, images=None, joints=COCO, **category):
    image_ids = images or sorted({person["image_id"] for person in people})
    return {
        "images": [{"id": image_id, "file_name": f"{image_id}.png"} for image_id in image_ids],
        "annotations": [{"id": number} | person for number, person in enumerate(people, 1)],
        "categories": [{"id": 1, "name": "person", "keypoints": list(joints), **category}],
    }


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def save_model(path, nodes, inputs, outputs, constants=None):
    initializers = [numpy_helper.from_array(values, name) for name, values in (constants or {}).items()]
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(
        nodes, "test", [helper.make_tensor_value_info(*spec) for spec in inputs], results, initializers
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def save_constant_model(path, size, **outputs):
    """Save a model that returns `outputs` for any image."""
    nodes = [helper.make_node("Identity", [f"{name}_values"], [name]) for name in outputs]
    constants = {f"{name}_values": np.asarray(values, np.float32)[None] for name, values in outputs.items()}
    return save_model(path, nodes, [("image", TensorProto.FLOAT, (1, 3, size[1], size[0]))], outputs, constants)


DOT_JOINTS = ("nose", "left_hip", "right_hip")


def save_dot_model(path, shape=(1, 3, 64, 48), dtype=TensorProto.FLOAT):
    """Save a heatmap model whose three joints are the maxima of the red, green and blue channels."""
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=(0, 3, 1, 2) if shape[3] == 3 else (0, 1, 2, 3)),
        helper.make_node("AveragePool", ["planes"], ["heatmaps"], kernel_shape=(5, 5), pads=(2,) * 4, strides=(2, 2)),
    ]
    return save_model(path, nodes, [("image", dtype, shape)], ["heatmaps"])


def write_dot_dataset(directory):
    """Write three images with two people each, drawn as a red, a green and a blue dot."""
    people = []
    (directory / "images").mkdir()
    for image_id in (1, 2, 3):
        image = Image.new("RGB", (400, 200))
        for left in (40 + 7 * image_id, 260):
            points = np.array([(left + 30, 40, 2), (left + 60, 150, 2), (left, 140 + image_id, 2)], float)
            for point, colour in zip(points, ("#f00", "#0f0", "#00f"), strict=True):
                ImageDraw.Draw(image).circle(tuple(point[:2]), 5, colour)
            people.append(build_annotation(image_id, points))
        image.save(directory / "images" / f"{image_id}.png")
    return {
        "annotations": write_json(directory / "dots.json", build_coco(people, joints=DOT_JOINTS)),
        "images": directory / "images",
    }
