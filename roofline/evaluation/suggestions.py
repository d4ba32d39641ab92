"""Preset suggestions. Several presets can accept the same output shapes, so each is tried on annotated images."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from roofline.errors import InputError
from roofline.evaluation.annotations import Dataset
from roofline.evaluation.decoders.base import DecoderConfig
from roofline.evaluation.decoders.registry import list_matching_presets
from roofline.evaluation.inference import Network, Predictor
from roofline.evaluation.joint_order import compute_best_oks
from roofline.evaluation.metrics.matching import MIN_MATCH_OKS
from roofline.evaluation.presets import Preset, make_preset
from roofline.formatting import format_shape

_TRIAL_IMAGE_COUNT = 4
_MIN_RELATIVE_OKS = 0.75  # of the best preset's
_MIN_MEGVII_PEAK = 32  # its heatmaps peak near 255, and the others near 1
_ALTERNATIVE_COORDINATES = {"regression": "pixels", "yolo": "fractions"}


def suggest_presets(network: Network, dataset: Dataset, image_paths: Sequence[Path]) -> str:
    """Describe the outputs of `network`, and the presets with which it matches people in `dataset`."""
    outputs, preset = network.run_blank_image(), network.preset
    config = DecoderConfig(preset, network.input_size, len(preset.joints or dataset.joints))
    # `dark` only refines `heatmap`, by less than a trial can measure.
    names = [name for name in list_matching_presets(outputs, config) if name != "dark"]
    # The joint names and the selected outputs describe the model, so they apply to every preset.
    defaults = make_preset({"name": preset.name})
    overrides = {
        key: value for key in ("keypoints", "outputs") if (value := getattr(preset, key)) != getattr(defaults, key)
    }
    oks: dict[str, float] = {}
    for name in names:
        arguments, settings = f"--preset {name}", {"name": name, **overrides}
        oks[arguments] = _score_preset(network, make_preset(settings), dataset, image_paths)
        if not oks[arguments] and (unit := _ALTERNATIVE_COORDINATES.get(name)):
            alternative = make_preset(settings | {"coordinates": unit})
            oks[f"{arguments} --set coordinates={unit}"] = _score_preset(network, alternative, dataset, image_paths)
    shapes = ", ".join(f"'{name}' {format_shape((1, *values.shape))}" for name, values in list(outputs.items())[:8])
    if best_oks := max(oks.values(), default=0):
        suggested = [arguments for arguments, value in oks.items() if value >= _MIN_RELATIVE_OKS * best_oks]
        return f"Its outputs ({shapes}) and a trial on labelled images suggest {' or '.join(suggested)}."
    if names:
        return (
            f"No preset that accepts its outputs ({shapes}) matched a labelled person in a trial. Check the weights, "
            "and the joints and normalisation (--set), or score the model's results with --predictions."
        )
    return (
        f"No preset matches its outputs ({shapes}). Select the outputs to decode with --set outputs=, "
        "or run the model separately and score its results with --predictions."
    )


def _score_preset(network: Network, preset: Preset, dataset: Dataset, image_paths: Sequence[Path]) -> float:
    """Return the mean OKS of `preset` on a sample of `dataset`, or 0 if its AP is 0 or its score range is wrong."""
    network = copy.copy(network)
    network.preset = preset
    with suppress(InputError):
        predictor = Predictor(network, dataset, max_people=20)
        poses, sample = predictor.predict_sample(dataset, image_paths, _TRIAL_IMAGE_COUNT)
        peak = poses.keypoints[..., 2].max(initial=0)
        if (preset.name == "heatmap" and peak >= _MIN_MEGVII_PEAK) or (
            preset.name == "megvii" and 255 * (peak - 0.5) < _MIN_MEGVII_PEAK
        ):
            return 0
        results = [compute_best_oks(poses, joints, sample) for joints in predictor.joint_orders]
        return max((float(oks.mean()) for oks in results if (oks >= MIN_MATCH_OKS).any()), default=0)
    return 0
