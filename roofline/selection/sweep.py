"""Projecting one model over a grid of input sizes, precisions, power modes and batch sizes."""

import math
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import product
from typing import NamedTuple

from msgspec.structs import asdict

from roofline.arguments import parse_integer, parse_number
from roofline.backends.registry import list_precisions
from roofline.catalog.resolver import resolve_model
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import parse_input
from roofline.hardware.device import Device, Mode
from roofline.hardware.loader import DeviceNames
from roofline.hardware.target import find_mode
from roofline.io.files import StrPath
from roofline.options import Progress, RankOptions, RunOptions, Statistic
from roofline.projection.image_size import Size, get_image_size, parse_size
from roofline.projection.network import AnalyzedModel, resolve_device_target
from roofline.projection.paradigm import resolve_paradigm
from roofline.projection.project import load_usable_devices, project_model
from roofline.projection.timing import select_pipeline
from roofline.selection.constraints import Constraint, ConstraintSet, Metric
from roofline.selection.runtimes import list_runtime_notes
from roofline.selection.sizes import STRIDE, InputSizeVariants
from roofline.selection.sweep_summary import Setting, Sweep, summarize_settings

MAX_SETTINGS = 5000
_SCALES = (0.5, 0.75, 1.25, 1.5, 2)  # relative to the native size
_MIN_SCALE = 0.25  # tried only if all of `_SCALES` are too slow

type _Run = tuple[Device, RunOptions]


class SweepGrid(NamedTuple):
    """The values to try. An empty sequence selects the defaults."""

    sizes: Sequence[str | int | Sequence[int]]
    precisions: Sequence[str]
    modes: Sequence[str]
    batch_sizes: Sequence[int]


def sweep_model(
    model: StrPath,
    device_names: DeviceNames,
    min_fps: float,
    grid: SweepGrid,
    options: RunOptions,
    progress: Progress | None,
) -> Sweep:
    min_fps, options = parse_number("min_fps", min_fps), options.require_whole_frame()
    constraints = ConstraintSet((Constraint(Metric.min_fps, min_fps),))
    devices = load_usable_devices(device_names, options)
    base_inputs, input_sizes = _split_inputs(options.inputs or ())
    requested = [parse_size(size) for size in grid.sizes]
    variants = InputSizeVariants(resolve_model(model), base_inputs, requested[0] if requested else None)
    requested += input_sizes
    # With a speed limit, this raises if the paradigm is ambiguous.
    resolve_paradigm(variants.base, replace(options.select_group(RankOptions), min_fps=min_fps))
    runs_by_device = [_list_runs(variants.base, device, options, grid) for device in devices]
    runs = [run for device_runs in runs_by_device for run in device_runs]
    default_runs = [device_runs[0] for device_runs in runs_by_device]
    batch_sizes, notes = _select_batch_sizes(variants.base, default_runs, grid)
    notes += [note for device, run_options in default_runs for note in list_runtime_notes(device, run_options)]
    if (count := max(len(requested), 1) * len(batch_sizes) * len(runs)) > MAX_SETTINGS:
        raise InputError(f"The options give {count:,} settings, over the limit of {MAX_SETTINGS:,}. Pass fewer values.")
    selected = requested or _select_sizes(variants, default_runs, constraints)
    sizes: list[Size | None] = [*dict.fromkeys(selected)] or [None]
    if not requested and len(sizes) == 1:
        notes.append("The graph takes no other input size. To compare sizes, export it at each, or with dynamic ones.")
    settings = []
    for completed, (size, batch_size) in enumerate(product(sizes, batch_sizes), 1):
        network = variants.analyze_variant(size, batch_size or variants.batch_size)
        batch_runs = [(device, replace(run_options, batch=batch_size)) for device, run_options in runs]
        settings += [_create_setting(network, run, size, constraints) for run in batch_runs]
        if progress:
            progress(completed, len(sizes) * len(batch_sizes))
    native_size = variants.native_size if variants.native_size in sizes else sizes[0]
    native_label = native_size and format_shape(native_size)
    return Sweep(settings, summarize_settings(settings, devices, native_label), native_label, min_fps, notes)


def _split_inputs(inputs: tuple[str, ...]) -> tuple[tuple[str, ...], list[Size]]:
    """Treat several shapes of one image input as sizes to sweep, of which the first is the native size."""
    signatures = {(name, len(shape)) for name, shape in map(parse_input, inputs)}
    sizes = [size for text in inputs if (size := get_image_size([text]))]
    return (inputs[:1], sizes) if len(sizes) > 1 and len(signatures) == 1 else (inputs, [])


def _list_runs(network: AnalyzedModel, device: Device, options: RunOptions, grid: SweepGrid) -> list[_Run]:
    """Combine each precision with each mode, starting with the first of `grid`, or else the default of `project`."""
    default = network.resolve_target(device, options)
    alternatives = [] if network.workload.quantised else reversed(list_precisions(device, default.runtime))
    precisions = [resolve_device_target(device, replace(options, precision=name)).precision for name in grid.precisions]
    modes = [find_mode(device, name) for name in grid.modes] or _list_distinct_modes(device, default.mode)
    pairs = product(dict.fromkeys(precisions or [default.precision, *alternatives]), dict.fromkeys(modes))
    return [(device, replace(options, precision=precision, mode=mode.name)) for precision, mode in pairs]


def _list_distinct_modes(device: Device, default_mode: Mode) -> list[Mode]:
    """Return the stock modes. Of those that differ only in CPU cores, keep `default_mode` or the one with most."""
    stock_modes = [mode for mode in device.modes if mode.stock]
    distinct: dict[object, Mode] = {}
    for mode in [default_mode, *sorted(stock_modes, key=lambda mode: -(mode.cpu_cores or 0))]:
        distinct.setdefault((mode.budget_w, mode.clock_mhz, mode.bandwidth_gb_s, device.count_active_units(mode)), mode)
    return list(distinct.values())


def _select_batch_sizes(
    network: AnalyzedModel, runs: Sequence[_Run], grid: SweepGrid
) -> tuple[list[int | None], list[str]]:
    """Return batch sizes and notes. None is the default of `project`; if that shares a call, batch 1 is also tried."""
    if grid.batch_sizes:
        return list(dict.fromkeys(parse_integer("batch", size) for size in grid.batch_sizes)), []
    pipelines = [select_pipeline(network, *run).pipeline for run in runs]
    if any(pipeline.crops_share_call for pipeline in pipelines):
        return [None, 1], []
    if pipelines[0].pose.call_count > 1 and not (network.workload.graph.has_dynamic_batch or network.model.is_bundled):
        return [None], ["The graph's batch is fixed. With a dynamic one, a frame's crops could share a call."]
    return [None], []


def _select_sizes(variants: InputSizeVariants, runs: Sequence[_Run], constraints: ConstraintSet) -> list[Size]:
    """Return the sizes at `_SCALES`, and for each run the two between which it stops meeting `constraints`."""
    if (native := variants.native_size) is None:
        return []
    coarse = {native, *filter(None, (variants.find_nearest_size(round(max(native) * scale)) for scale in _SCALES))}

    def is_met(size: Size, run: _Run) -> bool:
        network = variants.analyze_variant(size, variants.batch_size)
        return constraints.is_met(project_model(network, *run), Statistic.expected)

    def bisect_sizes(run: _Run) -> Iterator[Size]:
        high = min((max(size) for size in coarse if not is_met(size, run)), default=0)
        low = max((max(size) for size in coarse if max(size) < high), default=int(max(native) * _MIN_SCALE) - STRIDE)
        boundary: dict[bool, Size] = {}
        while high and high - low > STRIDE:
            middle = low + (high - low) // (2 * STRIDE) * STRIDE if high - low >= 2 * STRIDE else high - STRIDE
            size = variants.find_nearest_size(middle)
            passed = size is not None and is_met(size, run)
            low, high = (middle, high) if passed else (low, middle)
            boundary |= {passed: size} if size else {}
        yield from boundary.values()

    return sorted(coarse.union(*map(bisect_sizes, runs)) if len(coarse) > 1 else coarse, key=math.prod)


def _create_setting(network: AnalyzedModel, run: _Run, size: Size | None, constraints: ConstraintSet) -> Setting:
    device, options = run
    projection = project_model(network, device, options)
    return Setting(
        **asdict(projection),
        size=size and format_shape(size),
        requested_batch=options.batch,
        budget_w=find_mode(device, projection.mode).budget_w,
        meets=constraints.is_met(projection, Statistic.expected),
        meets_slow_end=constraints.is_met(projection, Statistic.slow_end),
    )
