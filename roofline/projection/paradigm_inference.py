"""Inferring a pose model's paradigm from the shapes of its image input and its outputs."""

from typing import NamedTuple

from roofline.graph.ir import Graph, Shape
from roofline.options import Paradigm

# Of the common body, hand, face, animal and whole-body data sets.
_KEYPOINT_COUNTS = frozenset({13, 14, 15, 16, 17, 18, 19, 20, 21, 23, 25, 26, 29, 33, 68, 98, 106, 133, 136, 308})
_SEGMENTATION_CLASS_COUNTS = frozenset({13, 19, 20, 21})  # indoor scenes, Cityscapes, LIP and Pascal VOC
_CUSTOM_KEYPOINT_COUNTS = range(3, 137)
_PAF_CHANNELS = ({19, 38}, {18, 42}, {26, 52}, {16, 28}, {57}, {78})  # OpenPose and trt_pose; separate or concatenated
_MAX_SQUARE_CROP_SIDE = 384
_MAX_PORTRAIT_CROP_HEIGHT = 512
_MIN_POSE_WEIGHTS = 50_000  # the smallest in the catalogue has several times as many
_MIN_CANDIDATE_ROWS = 100  # of a dense or end-to-end detection head


class ParadigmInference(NamedTuple):
    paradigm: Paradigm | None = None
    evidence: str = ""  # describes the outputs; empty if they are not recognized
    is_ambiguous: bool = False  # the outputs resemble a pose model's, but fit several paradigms


class _ImageSize(NamedTuple):
    height: int
    width: int

    @property
    def is_person_crop(self) -> bool:
        return 1.15 <= self.height / self.width <= 2 and self.height <= _MAX_PORTRAIT_CROP_HEIGHT


class _FeatureMap(NamedTuple):
    channels: int
    stride: int


def infer_paradigm(graph: Graph, weight_count: int) -> ParadigmInference:
    size = next(filter(None, (_get_image_size(tensor.dims) for tensor in graph.inputs)), None)
    shapes = [tensor.dims for tensor in graph.outputs if tensor.dims and all(tensor.dims)]
    if size is None or not shapes:
        return ParadigmInference()
    maps = [feature_map for shape in shapes if (feature_map := _get_feature_map(shape, size))]
    return (
        _match_simcc(shapes, size)
        or _match_rows(shapes, graph)
        or _match_coordinates(shapes, size)
        or _match_multiscale_heads(maps)
        or _match_heatmaps(maps, size, weight_count)
        or _match_other_task(shapes, maps, size)
        or ParadigmInference()
    )


def _get_image_size(shape: Shape) -> _ImageSize | None:
    if len(shape) not in (3, 4):
        return None
    if shape[-3] in (1, 3, 4) and min(shape[-2:]) >= 32:
        return _ImageSize(*shape[-2:])
    return _ImageSize(*shape[-3:-1]) if shape[-1] in (1, 3, 4) and min(shape[-3:-1]) >= 32 else None


def _get_feature_map(shape: Shape, size: _ImageSize) -> _FeatureMap | None:
    """Interpret `shape` as NCHW or NHWC, whichever better matches the aspect ratio of `size`."""
    if len(shape) != 4:
        return None
    candidates = [
        (abs(size.height / height / (size.width / width) - 1), _FeatureMap(channels, round(size.height / height)))
        for channels, height, width in (shape[1:], (shape[3], *shape[1:3]))
        if min(height, width) > 3
    ]
    error, feature_map = min(candidates, key=lambda candidate: candidate[0], default=(1, None))
    return feature_map if error < 0.15 else None


def _match_simcc(shapes: list[Shape], size: _ImageSize) -> ParadigmInference | None:
    """Match one vector per keypoint for each image axis, with the same number of bins per pixel."""
    if len(shapes) in (2, 3) and all(len(shape) == 3 and shape[:2] == shapes[0][:2] for shape in shapes):
        (short_bins, long_bins), (short_side, long_side) = sorted(shape[2] for shape in shapes[:2]), sorted(size)
        if short_bins >= short_side and short_bins * long_side == long_bins * short_side:
            return ParadigmInference(Paradigm.top_down, "SimCC vectors")
    return None


def _match_rows(shapes: list[Shape], graph: Graph) -> ParadigmInference | None:
    """Match rows of a box, scores and keypoints. A detector's can be as wide, so the head must decode keypoints."""
    has_boxes = any(len(shape) == 3 and shape[2] in (4, 5) for shape in shapes)
    if has_boxes and any(len(shape) == 4 and shape[1] > 1 and _is_keypoint_array(shape) for shape in shapes):
        return ParadigmInference(Paradigm.one_stage, "boxes with keypoints")
    if len(shapes) != 1 or len(shapes[0]) != 3:
        return None
    row_sizes = shapes[0][1:]
    if max(row_sizes) < _MIN_CANDIDATE_ROWS:
        return ParadigmInference(None, "rows of keypoints", is_ambiguous=True) if row_sizes[1] in (56, 57) else None
    for shape in {tensor.dims for node in graph.nodes if not node.constant for tensor in node.outputs}:
        is_decoded = len(shape) == 4 and shape[1] > 3 and shape[2] in (2, 3) and shape[3] >= _MIN_CANDIDATE_ROWS
        is_coco_head = min(row_sizes) in (56, 57) and len(shape) > 2 and 17 * 3 in (shape[1], shape[-1])
        if (is_decoded and min(row_sizes) - shape[1] * shape[2] >= 5) or (is_coco_head and len(shape) > 3):
            return ParadigmInference(Paradigm.one_stage, "YOLO rows with keypoints")
    return None


def _is_keypoint_array(shape: Shape) -> bool:
    return len(shape) > 2 and shape[-2] in _KEYPOINT_COUNTS and shape[-1] in (2, 3, 4)


def _match_coordinates(shapes: list[Shape], size: _ImageSize) -> ParadigmInference | None:
    if any(map(_is_keypoint_array, shapes)):
        is_top_down = size.is_person_crop and all(len(shape) <= 3 for shape in shapes)
        return _classify_crop_output("keypoint coordinates", is_top_down)
    # Flattened coordinates: (x, y) or (x, y, z) of a body or a hand, or BlazePose's five values per landmark.
    flat_sizes = {2 * 14, 2 * 16, 2 * 17, 3 * 17, 2 * 21, 3 * 21, 3 * 33, 5 * 33, 5 * 39, 2 * 68, 2 * 98, 2 * 106}
    if any(len(shape) == 2 and shape[1] in flat_sizes for shape in shapes):
        return _classify_crop_output("possibly keypoint coordinates", is_top_down=False)
    return None


def _classify_crop_output(description: str, is_top_down: bool) -> ParadigmInference:
    if is_top_down:
        return ParadigmInference(Paradigm.top_down, f"{description} of a person crop")
    return ParadigmInference(None, description, is_ambiguous=True)


def _match_multiscale_heads(maps: list[_FeatureMap]) -> ParadigmInference | None:
    """Match the undecoded heads of a detector or a one-stage model, at two or more strides down to at least 32."""
    strides, channels = {stride for _, stride in maps}, {channels for channels, _ in maps}
    if len(strides) < 2 or max(strides) < 32 or min(strides) < 4:
        return None
    if len(channels) == 1 and channels <= _KEYPOINT_COUNTS and min(strides) == 4:
        return ParadigmInference(None, "heatmaps at several scales", is_ambiguous=True)
    if ({1, 4, 17} < channels) or {1, 17 * 3} < channels or {65, 17 * 3} <= channels:
        return ParadigmInference(Paradigm.one_stage, "box and keypoint maps at several scales")
    return ParadigmInference(None, "detection maps")


def _match_heatmaps(maps: list[_FeatureMap], size: _ImageSize, weight_count: int) -> ParadigmInference | None:
    if not maps:
        return None
    channels, stride = {channels for channels, _ in maps}, min(stride for _, stride in maps)
    count, is_large = min(channels), max(size) > _MAX_SQUARE_CROP_SIDE and not size.is_person_crop
    if channels in _PAF_CHANNELS and 4 <= stride <= 8:
        return ParadigmInference(Paradigm.bottom_up, "heatmaps and part affinity fields")
    if is_large and count in _KEYPOINT_COUNTS and stride > 1:
        # A segmenter with an auxiliary head also has two equal outputs.
        has_tags = len(maps) == 2 and channels <= {14, 17} and size.height <= size.width
        if has_tags or channels in ({count, 2 * count}, {count, 2 * (count - 1)}):
            return ParadigmInference(Paradigm.bottom_up, "heatmaps with tag or offset maps")
    if size.is_person_crop and channels == {count} and count in _KEYPOINT_COUNTS and 2 <= stride <= 8:
        # Two equal outputs may be heatmaps and tags, and body-part segmenters also run on person crops.
        return _classify_crop_output("heatmaps", is_top_down=len(maps) != 2 and count not in (18, 19, 20))
    if weight_count < _MIN_POSE_WEIGHTS:  # a layer or a block, unless its output is typical of heatmaps
        is_pose = 2 <= stride <= 8 and bool(channels & (_KEYPOINT_COUNTS if stride > 2 else {17}))
        is_pose = is_pose and not (is_large and count in _SEGMENTATION_CLASS_COUNTS)
    elif stride == 1:
        is_pose = 17 in channels or (size.is_person_crop and count in _KEYPOINT_COUNTS - _SEGMENTATION_CLASS_COUNTS)
    elif is_large:
        is_pose = bool(channels & (_KEYPOINT_COUNTS - _SEGMENTATION_CLASS_COUNTS | {2 * 14, 2 * 17}))
    else:
        is_custom = stride <= 8 and len(channels) == 1 and count in _CUSTOM_KEYPOINT_COUNTS
        is_pose = is_custom or bool(channels & _KEYPOINT_COUNTS)
    return _classify_crop_output("possibly heatmaps", is_top_down=False) if is_pose else None


def _match_other_task(shapes: list[Shape], maps: list[_FeatureMap], size: _ImageSize) -> ParadigmInference | None:
    """Match the outputs of a model that runs once per frame. On a person crop, any model may run once per person."""
    if size.is_person_crop:
        return None
    if any(len(shape) == 3 and max(shape[1:]) >= _MIN_CANDIDATE_ROWS for shape in shapes):
        return ParadigmInference(None, "detection rows")
    if len(shapes) == 2 and all(len(shape) == 2 and shape[1] >= 4 * _MIN_CANDIDATE_ROWS for shape in shapes):
        return ParadigmInference(None, "flattened boxes and scores")
    if len(maps) == len(shapes) and all(stride >= 16 for _, stride in maps):
        return ParadigmInference(None, "detection maps")
    if len(maps) == len(shapes) and max(size) > _MAX_SQUARE_CROP_SIDE:
        return ParadigmInference(None, "dense maps of a whole image")
    if len(shapes) == 1 and len(shapes[0]) > 1 and set(shapes[0][2:]) <= {1}:
        return ParadigmInference(None, "class scores")
    return None
