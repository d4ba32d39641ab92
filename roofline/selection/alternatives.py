"""Settings with which the same architecture runs faster, each evaluated by projecting the model again."""

from collections.abc import Iterator
from copy import replace
from typing import NamedTuple

from roofline.backends.registry import list_precisions
from roofline.catalog.resolver import resolve_model
from roofline.hardware.device import Device
from roofline.hardware.loader import DeviceName, load_device
from roofline.io.files import StrPath
from roofline.options import Paradigm, RunOptions
from roofline.projection.blockers import find_blockers
from roofline.projection.project import project_model
from roofline.projection.records import Projection
from roofline.selection.sizes import InputSizeVariants

_MIN_GAIN_FRACTION = 0.05
_CROP_BATCH_SIZE = 4
_INPUT_SCALE = 0.75

type _Candidate = tuple[str, str, Projection]  # the options, the caveat, and the projection with the options


class Alternative(NamedTuple):
    options: str  # as typed on the command line
    caveat: str
    gain_fraction: float  # of the network's time per image or crop


def find_alternatives(
    model: StrPath, device_name: DeviceName, options: RunOptions, current: Projection
) -> list[Alternative]:
    """Return the changes to `options` that are faster than `current` and can run, the largest gain first."""
    variants = InputSizeVariants(resolve_model(model), current.inputs, None)
    alternatives = [
        Alternative(flags, caveat, 1 - _get_item_ms(changed) / _get_item_ms(current))
        for flags, caveat, changed in _project_candidates(variants, load_device(device_name), options, current)
        if not find_blockers(changed)
    ]
    faster = [alternative for alternative in alternatives if alternative.gain_fraction >= _MIN_GAIN_FRACTION]
    return sorted(faster, key=lambda alternative: -alternative.gain_fraction)


def _get_item_ms(projection: Projection) -> float:
    return projection.network.latency_ms / projection.batch


def _project_candidates(
    variants: InputSizeVariants, device: Device, options: RunOptions, current: Projection
) -> Iterator[_Candidate]:
    for precision in list_precisions(device, current.runtime):
        if precision not in (current.precision, "fp32"):
            caveat = "needs calibration images, and changes accuracy" if precision == "int8" else "may change accuracy"
            changed = project_model(variants.base, device, replace(options, precision=precision))
            yield f"--precision {precision}", caveat, changed
    is_single_crop = current.paradigm == Paradigm.top_down and current.batch == 1
    if is_single_crop and (batched := variants.find_variant(variants.native_size, _CROP_BATCH_SIZE)):
        caveat = f"per crop, with {_CROP_BATCH_SIZE} people in a frame; export at that batch size"
        yield f"--batch {_CROP_BATCH_SIZE}", caveat, project_model(batched, device, options)
    if variants.native_size and (size := variants.find_nearest_size(round(_INPUT_SCALE * max(variants.native_size)))):
        resized = variants.analyze_variant(size, variants.batch_size)
        flags = " ".join(f"--input {shape}" for shape in resized.inputs)
        yield flags, "lowers accuracy; export at that size", project_model(resized, device, options)
