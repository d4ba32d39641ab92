"""Presets: the preprocessing and decoding parameters of a model family, which a card or an option can override."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any

import msgspec

from roofline.errors import InputError
from roofline.evaluation.joints import KEYPOINT_SETS, Joints, get_standard_sigmas, parse_joint_names
from roofline.io.schema import FileSchema, Positive, decode_record
from roofline.names import normalize_name, resolve_choice

type Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
type Settings = str | Mapping[str, Any] | None  # a preset name, or a mapping of `name` and overrides


class Preset(FileSchema, kw_only=True, frozen=True):
    name: str = ""
    channels: str = "rgb"
    mean: tuple[float, float, float] = (0, 0, 0)  # in the order of `channels`
    std: tuple[Positive, Positive, Positive] = (1, 1, 1)
    fill: Annotated[int, msgspec.Meta(ge=0, le=255)] = 0  # grey level outside the image
    padding: Annotated[float, msgspec.Meta(ge=0.1, le=10)] = 1.25  # crop size divided by box size
    keypoints: str | tuple[str, ...] | None = None  # a keypoint set, or the model's joint names in order
    sigmas: tuple[Positive, ...] | None = None  # in the order of the model's joints
    outputs: tuple[str, ...] = ()  # names of the outputs to decode; all by default
    coordinates: str = "pixels"  # or "fractions" of the input size
    udp: bool = False  # the heatmap's corner cells are aligned with the input's corner pixels
    blur_kernel: Annotated[int, msgspec.Meta(ge=3, le=99)] = 11  # Gaussian kernel size of `dark` and `megvii`, in cells
    score_threshold: Fraction = 0.001
    nms_threshold: Fraction = 0.9
    joint_threshold: Fraction = 0.2  # lower-scoring joints are excluded from drawings and from a detection's score
    peak_threshold: Fraction = 0.1
    limb_threshold: Fraction = 0.05
    tag_threshold: Positive = 1
    limbs: tuple[tuple[str, str], ...] = ()  # in the order of the affinity fields

    @property
    def joints(self) -> Joints | None:
        if isinstance(self.keypoints, str):
            return KEYPOINT_SETS[resolve_choice(self.keypoints, KEYPOINT_SETS, "keypoint set")]
        return parse_joint_names(self.keypoints, "The preset's keypoints") if self.keypoints else None

    @property
    def is_top_down(self) -> bool:
        return self.name in ("heatmap", "dark", "megvii", "simcc", "regression", "movenet")

    @property
    def paradigm(self) -> str:
        return "top-down" if self.is_top_down else "one-stage" if self.name in ("yolo", "rtmo") else "bottom-up"

    def get_sigmas(self, joints: Joints) -> tuple[float, ...] | None:
        if self.sigmas and len(self.sigmas) != len(joints):
            raise InputError(
                f"The preset has {len(self.sigmas)} sigmas for {len(joints)} joints. Specify one per joint."
            )
        return self.sigmas or get_standard_sigmas(joints)


_IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
_OPENPOSE_LIMBS = (
    *pairwise(("neck", "right_hip", "right_knee", "right_ankle")),
    *pairwise(("neck", "left_hip", "left_knee", "left_ankle")),
    *pairwise(("neck", "right_shoulder", "right_elbow", "right_wrist")),
    ("right_shoulder", "right_ear"),
    *pairwise(("neck", "left_shoulder", "left_elbow", "left_wrist")),
    ("left_shoulder", "left_ear"),
    *pairwise(("neck", "nose", "right_eye")),
    ("nose", "left_eye"),
    ("right_eye", "right_ear"),
    ("left_eye", "left_ear"),
)
PRESETS: dict[str, dict[str, Any]] = {
    "heatmap": _IMAGENET,
    "dark": _IMAGENET,
    "megvii": _IMAGENET | {"blur_kernel": 5, "nms_threshold": 1},  # MMPose scores MSPN and RSN without NMS
    "simcc": _IMAGENET,
    "regression": _IMAGENET | {"coordinates": "fractions"},
    "movenet": {"coordinates": "fractions", "keypoints": "coco"},
    "yolo": {"std": 255, "fill": 114, "nms_threshold": 0.7},
    "rtmo": {"channels": "bgr", "fill": 114},
    "paf": {"channels": "bgr", "mean": 128, "std": 256, "fill": 128, "keypoints": "openpose", "limbs": _OPENPOSE_LIMBS},
    "ae": _IMAGENET,
}


def parse_preset(name: str, value: Any) -> Settings:
    if not isinstance(value, str | Mapping):
        raise InputError(f"{name} must be a preset's name or a mapping of its settings, got {value!r}.")
    return value


def merge_settings(*layers: Settings) -> dict[str, Any]:
    """Merge `layers`, later over earlier. A layer that names a different preset discards the earlier ones."""
    merged: dict[str, Any] = {}
    for layer in layers:
        settings = {"name": layer} if isinstance(layer, str) else dict(layer or {})
        settings = {str(key).strip().lower().replace("-", "_"): value for key, value in settings.items()}
        names = {normalize_name(str(values["name"])) for values in (merged, settings) if "name" in values}
        merged = settings if len(names) > 1 else merged | settings
    return merged


def make_preset(settings: Mapping[str, Any], location: object = "The preset") -> Preset:
    """Apply `settings` to the preset that its `name` selects. Without a name, only `keypoints` and `sigmas` apply."""
    name = resolve_choice(str(settings["name"]), PRESETS, "preset") if settings.get("name") else ""
    values = {**PRESETS.get(name, {}), **settings, "name": name}
    for key, length in (("mean", 3), ("std", 3), ("outputs", 1)):
        if isinstance(values.get(key), str | float | int):
            values[key] = [values[key]] * length
    preset = decode_record(values, Preset, location)
    if preset.blur_kernel % 2 == 0:
        raise InputError(f"{location}: blur_kernel must be odd, got {preset.blur_kernel}.")
    # MMPose writes mean and std in the range 0 to 255, and torchvision in the range 0 to 1. Both are accepted.
    is_mean_fractional = 0 < max(preset.mean) < 1
    is_std_fractional = max(preset.std) < 1 or (max(preset.std) == 1 and is_mean_fractional)
    try:
        return msgspec.structs.replace(
            preset,
            channels=resolve_choice(preset.channels, ("rgb", "bgr"), "channel order"),
            coordinates=resolve_choice(preset.coordinates, ("pixels", "fractions"), "coordinate unit"),
            keypoints=preset.joints,
            mean=tuple(255 * value for value in preset.mean) if is_mean_fractional else preset.mean,
            std=tuple(255 * value for value in preset.std) if is_std_fractional else preset.std,
        )
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `assignments` such as `channels=bgr`, `mean=0.5,0.5,0.5` and `limbs=neck:nose,neck:left_hip`."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, _, raw_value = assignment.partition("=")
        items = [item.strip(" '\"") for item in raw_value.strip(" []()").split(",")]
        if not all(items):
            raise InputError(f"--set '{assignment}' is not KEY=VALUE. Write it as padding=1.25 or mean=0.5,0.5,0.5.")
        if normalize_name(key) == "limbs":
            overrides[key] = [item.split(":") for item in items]
        else:
            values = items if normalize_name(key) in ("outputs", "keypoints") else list(map(_parse_scalar, items))
            overrides[key] = values if len(values) > 1 else values[0]
    return overrides


def _parse_scalar(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
