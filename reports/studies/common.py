"""The settings, lookups and formatters that the two studies share."""

from collections.abc import Callable, Iterable, Sequence

from roofline.formatting import format_number
from roofline.options import ExecutionOptions, HostPipeline, RankOptions
from roofline.projection.blockers import get_blocker_label
from roofline.projection.records import Projection
from roofline.render.report.comparison import Comparison, DeviceSection, ReportEntry, compare_models

DEVICES = ("rtx_2060", "xavier_nx", "tx2")
MIN_FPS = 30
SUMMARY = (
    "Rates are projections, not measurements. Rankings and accuracy charts are end-to-end, as in roofline rank. "
    "Other rates exclude pre- and post-processing, unless they say otherwise. Written by reports/build.py."
)


def run_comparison(
    models: Sequence[str],
    devices: Sequence[str],
    people: int = 1,
    metric: str | None = None,
    pipeline: HostPipeline = HostPipeline.none,
) -> Comparison:
    options = RankOptions(people=people, min_fps=MIN_FPS, metric=metric, pipeline=pipeline)
    return compare_models(models, devices, options, ExecutionOptions(jobs=None))


def get_entry(section: DeviceSection, model: str) -> ReportEntry:
    return next(entry for entry in section.entries if entry.row.model == model)


def select_entries(section: DeviceSection, models: Sequence[str]) -> DeviceSection:
    return section._replace(entries=[get_entry(section, model) for model in models])


def get_fastest_entry(section: DeviceSection) -> ReportEntry:
    return max(section.runnable_entries, key=lambda entry: entry.row.expected.fps)


def format_fps(projection: Projection) -> str:
    """Format the expected FPS of `projection` with its 80% interval, or its blocker."""
    expected = projection.expected
    return (
        get_blocker_label(projection)
        or f"{format_number(expected.fps)} ({format_number(expected.low_fps)} to {format_number(expected.high_fps)})"
    )


def format_list(items: Iterable[str]) -> str:
    *leading, last = list(items) or ["none"]
    return f"{', '.join(leading)} and {last}" if leading else last


def format_per_device(sections: Iterable[DeviceSection], get_value: Callable[[DeviceSection], object]) -> str:
    """Format `get_value` of each of `sections`, as in `3 on the Jetson Xavier NX and 1 on the Jetson TX2`."""
    return format_list(f"{get_value(section)} on the {section.device.title}" for section in sections)
