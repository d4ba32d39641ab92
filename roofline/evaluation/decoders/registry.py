"""The decoder of each preset, and detection of the presets that match a model's outputs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from roofline.evaluation.decoders import bottom_up, heatmap, rtmo, top_down, yolo
from roofline.evaluation.decoders.base import DecodedPoses, DecoderConfig, OutputMismatchError, Outputs
from roofline.evaluation.presets import make_preset

DECODERS: dict[str, Callable[..., DecodedPoses]] = {
    "heatmap": heatmap.decode_heatmap,
    "dark": heatmap.decode_dark,
    "megvii": heatmap.decode_megvii,
    "simcc": top_down.decode_simcc,
    "regression": partial(top_down.decode_coordinates, top_down.get_regression_keypoints),
    "movenet": partial(top_down.decode_coordinates, top_down.get_movenet_keypoints),
    "yolo": yolo.decode_yolo,
    "rtmo": rtmo.decode_rtmo,
    "paf": bottom_up.decode_affinity_fields,
    "ae": bottom_up.decode_associative_embedding,
}


def list_matching_presets(outputs: Outputs, config: DecoderConfig) -> list[str]:
    """Return the names of the presets whose decoders accept the shapes of `outputs`."""
    names = []
    for name, decode in DECODERS.items():
        with suppress(OutputMismatchError):
            decode(outputs, config._replace(preset=make_preset({"name": name})))
            names.append(name)
    return names
