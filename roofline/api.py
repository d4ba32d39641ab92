"""The public functions that take option groups. Each decodes its arguments and imports only the stages it runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Unpack

import roofline  # annotations name the result types through its lazy exports, so that they can be evaluated
from roofline.arguments import (
    ensure_list,
    parse_arguments,
    parse_callback,
    parse_integer,
    parse_path,
    parse_shape,
    parse_string,
    parse_strings,
)
from roofline.catalog.in_memory import ModelArgument, bind_detector, bind_model, bind_models
from roofline.hardware.loader import DeviceName, DeviceNames, parse_device_names
from roofline.io.files import StrPath
from roofline.options import (
    CheckKwargs,
    NetworkKwargs,
    NetworkOptions,
    Progress,
    RankKwargs,
    RankOptions,
    RunKwargs,
    RunOptions,
    SweepKwargs,
    SweepOptions,
    decode_options,
)
from roofline.results import Results


def project(
    model: ModelArgument, device: DeviceNames, *, example_input: Any = None, **options: Unpack[RunKwargs]
) -> Results[roofline.Projection]:
    """Project the counts, roofline, latency, memory and power of each model on each device.

    A model is an ONNX file, a card, a directory, a catalogue name, a `ModelProto`, or an `nn.Module` with
    `example_input`. Every function also takes a list of those, or a mapping from names to them.
    The latency is that of the network alone unless a frame option such as `people` is set.
    """
    from roofline.projection.project import project_models

    with bind_models(model, example_input) as paths, bind_detector(options) as values:
        return project_models(paths, device, *decode_options(RunOptions, values))


@parse_arguments(by=parse_string, sort=parse_string, depth=parse_integer, top=parse_integer)
def layers(
    model: ModelArgument,
    device: DeviceName,
    *,
    by: str = "layer",
    depth: int = 2,
    sort: str | None = None,
    top: int | None = None,
    baseline: ModelArgument | None = None,
    example_input: Any = None,
    **options: Unpack[NetworkKwargs],
) -> roofline.Layers:
    """Break a model's time down by `layer`, fused `kernel`, `op`, or `module` path truncated to `depth`.

    `sort` is order, time, macs, weights or traffic. It defaults to graph order, or to time if `top` is set.
    With `baseline`, an older version of the model, each row also has `baseline_ms`, and `sort` orders by the change.
    """
    from roofline.projection.layers import profile_layers

    network_options = NetworkOptions(**options)  # type: ignore[arg-type]
    binding = nullcontext() if baseline is None else bind_model(baseline, example_input, default_name="baseline")
    with bind_model(model, example_input) as path, binding as old_path:
        return profile_layers(path, device, network_options, by=by, depth=depth, sort=sort, top=top, baseline=old_path)


@parse_arguments(device=parse_device_names)
def rank(
    model: ModelArgument | None = None,
    device: DeviceNames | None = None,
    *,
    example_input: Any = None,
    **options: Unpack[RankKwargs],
) -> roofline.Ranking:
    """Rank models by accuracy beside their rate of whole frames, with a verdict for each device.

    `model` defaults to the catalogue's pose models, and `device` to every bundled device. `recommendation` on the
    result is the best model, device and mode. `accuracy` is a CSV file of scores that override the cards'.
    """
    from roofline.selection.rank import rank_models

    with _bind_arguments(model, example_input, options) as (paths, values):
        return rank_models(paths, device, *decode_options(RankOptions, values))


@parse_arguments(progress=parse_callback)
def sweep(
    model: ModelArgument,
    device: DeviceNames,
    *,
    min_fps: float,
    size: str | int | Sequence[str | int | Sequence[int]] | None = None,
    precision: str | Sequence[str] | None = None,
    mode: str | int | Sequence[str | int] | None = None,
    batch: int | Sequence[int] | None = None,
    progress: Progress | None = None,
    example_input: Any = None,
    **options: Unpack[SweepKwargs],
) -> roofline.Sweep:
    """Project whole frames at each input size, precision, batch size and power mode, and find those reaching `min_fps`.

    The defaults are sizes from half to twice the model's own, and every precision and mode of the device.
    """
    from roofline.selection.sweep import SweepGrid, sweep_model

    grid = SweepGrid(
        sizes=[parse_shape("size", item) for item in ensure_list(size)],
        precisions=parse_strings("precision", precision) or (),
        modes=parse_strings("mode", mode) or (),
        batch_sizes=ensure_list(batch),
    )
    with bind_model(model, example_input) as path, bind_detector(options) as values:
        return sweep_model(path, device, min_fps, grid, SweepOptions(**values).select_group(RunOptions), progress)


@parse_arguments(junit=parse_path)
def check(
    model: ModelArgument | None = None,
    device: StrPath | Sequence[StrPath] | None = None,
    *,
    budget: StrPath | None = None,
    save_baseline: StrPath | None = None,
    junit: StrPath | None = None,
    example_input: Any = None,
    **options: Unpack[CheckKwargs],
) -> roofline.Checks:
    """Check models against their budgets. `passed` on the result is the answer; having no limit is an `InputError`.

    The options override the `budget` file, which defaults to the nearest roofline.yaml or pyproject.toml.
    """
    from roofline.budget.check import check_budgets
    from roofline.budget.config import Budget
    from roofline.render.junit import validate_junit_path, write_junit

    if junit is not None:
        validate_junit_path(Path(junit))  # first, so that no invalid argument leaves a passing report
    for name, path in (("budget", budget), ("save_baseline", save_baseline)):
        if path is not None:
            parse_path(name, path)
    with _bind_arguments(model, example_input, options) as (paths, values):
        overrides, execution = decode_options(Budget, {"models": paths, "devices": device, **values})
        checks = check_budgets(overrides, execution, budget, save_baseline, junit)
    if junit is not None:
        write_junit(checks, Path(junit))
    return checks


@parse_arguments(device=parse_device_names, out=parse_path, charts=parse_path, title=parse_string)
def write_report(
    model: ModelArgument | None,
    device: DeviceNames | None,
    out: StrPath,
    *,
    title: str | None = None,
    charts: StrPath | None = None,
    example_input: Any = None,
    **options: Unpack[RankKwargs],
) -> roofline.Report:
    """Compare models as `rank` does, and write the comparison to `out`, which ends in .html or .md.

    `charts` is a directory for every chart as SVG and PNG. Markdown needs one, and defaults to `NAME-charts`.
    Nothing is written if no model can be read.
    """
    from roofline.render.report.writer import write_comparison

    chart_directory = None if charts is None else Path(charts)
    with _bind_arguments(model, example_input, options) as (paths, values):
        return write_comparison(paths, device, *decode_options(RankOptions, values), Path(out), chart_directory, title)


@contextmanager
def _bind_arguments(
    model: ModelArgument | None, example_input: Any, options: Mapping[str, Any]
) -> Iterator[tuple[list[StrPath] | None, dict[str, Any]]]:
    """Yield the paths of `model`, or None if it selects the default, and `options` with the detector as a path."""
    binding = nullcontext() if model is None else bind_models(model, example_input)
    with binding as paths, bind_detector(options) as values:
        yield paths, values
