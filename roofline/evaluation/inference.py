"""Inference of an ONNX pose model over a dataset, with one image in memory at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from PIL import Image, ImageOps

from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Poses, get_image_slices
from roofline.evaluation.decoders.base import DecodedPoses, DecoderConfig, OutputMismatchError, Outputs
from roofline.evaluation.decoders.registry import DECODERS
from roofline.evaluation.images import crop_box, letterbox_image, read_image
from roofline.evaluation.joints import Joints, get_flip_indices, list_joint_orders
from roofline.evaluation.precision import infer_precision
from roofline.evaluation.presets import Preset
from roofline.evaluation.similarity import compute_joint_similarity, compute_squared_distances, get_matching_sigmas
from roofline.formatting import format_shape
from roofline.graph.inputs import resolve_inputs
from roofline.graph.reader import read_model
from roofline.runtime.session import open_session, run_session

_MAX_INPUT_ELEMENTS = 2**28
_WEIGHTS_HINT = "Accuracy needs trained weights: pass an export that includes them."


class Network:
    """An inference session that maps images to outputs. The input layout and dtype are read from the graph."""

    def __init__(self, model: Model, preset: Preset, inputs: Sequence[str], provider: str, threads: int | None) -> None:
        self.path, self.preset = model.path, preset
        self.inference_s = 0.0
        model_file = read_model(model.path)
        if missing := model_file.list_missing_data_files():
            raise InputError(f"{self.path}: the graph has no weights ({missing[0]} is missing). {_WEIGHTS_HINT}")
        try:
            self._input_name, shape, self._dtype = _resolve_input(model_file.proto.graph, inputs or model.card.inputs)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        self.precision = infer_precision(model_file.proto)
        self._has_batch_axis = len(shape) == 4
        self.batch_size = shape[0] if self._has_batch_axis else 1
        self._is_channels_first = shape[-3] in (1, 3)
        self._channel_count, height, width = shape[-3:] if self._is_channels_first else (shape[-1], *shape[-3:-1])
        self.input_size = width, height
        self._session = open_session(model.path, provider, threads)
        self._output_names = [output.name for output in self._session.get_outputs()]
        if unknown := [name for name in preset.outputs if name not in self._output_names]:
            raise InputError(f"{self.path}: has no output '{unknown[0]}'. Outputs: {', '.join(self._output_names)}.")

    def run_blank_image(self) -> Outputs:
        return next(self.run_images([Image.new("RGB", self.input_size, (self.preset.fill,) * 3)]))

    def run_images(self, images: Sequence[Image.Image]) -> Iterator[Outputs]:
        """Yield the outputs for each of `images`, without the batch axis."""
        batch_size = self.batch_size
        for start in range(0, len(images), batch_size):
            tensors = [self._preprocess_image(image) for image in images[start : start + batch_size]]
            batch = (
                np.stack(tensors + tensors[:1] * (batch_size - len(tensors))) if batch_size > 1 else tensors[0][None]
            )
            feeds = {self._input_name: batch if self._has_batch_axis else batch[0]}
            start_time = time.perf_counter()
            results = dict(zip(self._output_names, run_session(self._session, feeds, self.path), strict=True))
            self.inference_s += time.perf_counter() - start_time
            outputs = {name: self._validate_output(name, results[name]) for name in self.preset.outputs or results}
            for index in range(len(tensors)):
                yield {
                    name: array[index] if array.shape[:1] == (batch_size,) else array for name, array in outputs.items()
                }

    def _preprocess_image(self, image: Image.Image) -> Array:
        planes = [np.asarray(plane) for plane in (image.convert("L") if self._channel_count == 1 else image).split()]
        pixels = np.stack(planes[::-1] if self.preset.channels == "bgr" else planes)
        if self._dtype.kind == "f":  # a graph with an integer input normalizes internally
            mean, std = np.array([self.preset.mean, self.preset.std], np.float32)[:, : self._channel_count, None, None]
            pixels = pixels.astype(np.float32)
            pixels -= mean
            pixels /= std
        return np.ascontiguousarray(pixels if self._is_channels_first else pixels.transpose(1, 2, 0), self._dtype)

    def _validate_output(self, name: str, values: object) -> Array:
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
            raise InputError(f"{self.path}: output '{name}' is not a tensor. Select others with --set outputs=.")
        if values.dtype in (np.int8, np.uint8):
            raise InputError(f"{self.path}: output '{name}' is quantised with an unknown scale. Export it as float.")
        if not np.isfinite(values).all():
            raise InputError(f"{self.path}: output '{name}' contains NaN or infinity. Check the weights and precision.")
        return values.astype(np.float32, copy=False)


class PresetError(InputError):
    """The preset is missing, or does not match the model's outputs."""


class Predictor:
    """A network and its decoder, validated together on a blank image."""

    def __init__(self, network: Network, dataset: Dataset, max_people: int) -> None:
        self.network, preset = network, network.preset
        self.config = DecoderConfig(preset, network.input_size, len(preset.joints or dataset.joints), max_people)
        if not preset.name:
            raise PresetError(f"{network.path}: requires a preset, which defines its preprocessing and decoding.")
        self._decode_outputs = DECODERS[preset.name]
        try:
            joint_count = self._decode_outputs(network.run_blank_image(), self.config).keypoints.shape[1]
        except OutputMismatchError as error:
            message = f"does not match the preset {preset.name}, which expects {error}"
            raise PresetError(f"{network.path}: {message}.") from None
        location = f"{network.path}, decoded as {preset.name}"
        try:
            self.joint_orders = list_joint_orders(joint_count, preset.joints, dataset.joints, location)
        except InputError as error:
            raise PresetError(str(error)) from None
        self.joints = self.joint_orders[0]
        self._flip_indices: list[int] | None = None

    def configure_joints(self, joints: Joints, flip: bool) -> None:
        """Select `joints` from `joint_orders`, and enable the flip test, which depends on their order."""
        self.joints, self._flip_indices = joints, get_flip_indices(joints) if flip else None

    def predict_sample(self, dataset: Dataset, paths: Sequence[Path], image_count: int) -> tuple[Poses, Dataset]:
        """Predict up to `image_count` evenly spaced annotated images. Return the poses and those images' dataset."""
        indices = np.unique(dataset.image_indices[dataset.is_scored])
        indices = indices[:: -(-len(indices) // image_count)]
        sample = dataset.select_images(indices)
        return self.predict_dataset(sample, [paths[index] for index in indices], None, lambda *_: None), sample

    def predict_dataset(
        self, dataset: Dataset, paths: Sequence[Path], detections: Poses | None, progress: Callable[[int, int], None]
    ) -> Poses:
        image_slices = get_image_slices((detections or dataset).image_indices, len(paths))
        results = []
        for index, (image_info, path, rows) in enumerate(zip(dataset.images, paths, image_slices, strict=True)):
            progress(index, len(paths))
            image = read_image(path, image_info.size)
            try:
                if not self.config.preset.is_top_down:
                    results.append(self._predict_image(image))
                elif detections:
                    results.append(self._predict_detections(image, detections.boxes[rows], detections.scores[rows]))
                else:
                    results.append(self._predict_boxes(image, dataset.boxes[rows][dataset.is_scored[rows]]))
            except OutputMismatchError as error:
                raise InputError(
                    f"{self.network.path}: unexpected outputs for {path.name}; expected {error}."
                ) from None
        progress(len(paths), len(paths))
        image_indices = np.repeat(np.arange(len(results)), [len(result.scores) for result in results])
        keypoints, scores = (np.concatenate(arrays).astype(float) for arrays in zip(*results, strict=True))
        # Round to the precision of the results file, so that rescoring the file gives identical metrics.
        return Poses.from_unsorted(image_indices, keypoints.round(3), scores.round(6))

    def _predict_image(self, image: Image.Image) -> DecodedPoses:
        crop = letterbox_image(image, self.network.input_size, self.config.preset.fill)
        poses = self._decode_outputs(next(self.network.run_images([crop.image])), self.config)
        return DecodedPoses(crop.map_to_source(poses.keypoints), poses.scores)

    def _predict_boxes(self, image: Image.Image, boxes: Array) -> DecodedPoses:
        network, preset, flip_indices = self.network, self.config.preset, self._flip_indices
        keypoints = np.empty((len(boxes), len(self.joints), 3))
        for start in range(0, len(boxes), network.batch_size):
            batch = boxes[start : start + network.batch_size]
            crops = [crop_box(image, box, network.input_size, preset.padding, preset.fill) for box in batch]
            batch_outputs = network.run_images([crop.image for crop in crops])
            flipped_outputs = network.run_images([ImageOps.mirror(crop.image) for crop in crops if flip_indices])
            for index, (crop, outputs) in enumerate(zip(crops, batch_outputs, strict=True), start):
                flip = (next(flipped_outputs), flip_indices) if flip_indices else None
                keypoints[index] = crop.map_to_source(self._decode_outputs(outputs, self.config, flip).keypoints[0])
        return DecodedPoses(keypoints, keypoints[..., 2].mean(axis=1))

    def _predict_detections(self, image: Image.Image, boxes: Array, box_scores: Array) -> DecodedPoses:
        """Follow the published top-down protocol: box score times mean confident joint score, then OKS NMS."""
        preset, keypoints = self.config.preset, self._predict_boxes(image, boxes).keypoints
        is_confident = keypoints[..., 2] > preset.joint_threshold
        scores = box_scores * (keypoints[..., 2] * is_confident).sum(axis=1) / np.maximum(is_confident.sum(axis=1), 1)
        sigmas = get_matching_sigmas(preset.get_sigmas(self.joints), len(self.joints))
        input_size = np.array(self.network.input_size)
        areas = (preset.padding * (boxes[:, 2:] / input_size).max(axis=1)) ** 2 * input_size.prod()  # of the crops
        pending, selected = np.argsort(-scores, kind="stable"), []
        while pending.size:
            best, pending = pending[0], pending[1:]
            selected.append(best)
            squared_distances = compute_squared_distances(keypoints[pending], keypoints[best])
            oks = compute_joint_similarity(squared_distances, (areas[pending] + areas[best]) / 2, sigmas).mean(axis=1)
            pending = pending[oks <= preset.nms_threshold]
        return DecodedPoses(keypoints[selected], scores[selected])


def _resolve_input(graph: onnx.GraphProto, inputs: Sequence[str]) -> tuple[str, tuple[int, ...], np.dtype[np.generic]]:
    """Return the name, shape and dtype of the only input of `graph`, which must be an image."""
    initializer_names = {tensor.name for tensor in graph.initializer}
    if len(names := [value.name for value in graph.input if value.name not in initializer_names]) != 1:
        raise InputError(
            f"has {len(names)} inputs ({', '.join(names[:3])}), expected one image. "
            f"If the others are weights, this is a weight-free graph. {_WEIGHTS_HINT}"
        )
    (tensor,) = resolve_inputs(graph, inputs, None).tensors
    shape = tensor.shape or ()
    if len(shape) not in (3, 4) or not {shape[-3], shape[-1]} & {1, 3}:
        raise InputError(f"input shape {format_shape(shape)} is not an image of 1 or 3 channels.")
    if np.prod(shape, dtype=float) > _MAX_INPUT_ELEMENTS:
        raise InputError(f"input shape {format_shape(shape)} exceeds the limit of {_MAX_INPUT_ELEMENTS:,} elements.")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.dtype)
    if dtype.name not in ("float16", "float32", "float64", "uint8", "int32", "int64"):
        raise InputError(f"input dtype {dtype.name} has an unknown scale. Export with a float or uint8 input.")
    return tensor.name, shape, dtype
