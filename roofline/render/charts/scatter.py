"""Models as points: a Pareto chart of any two quantities, and an interval chart of one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from roofline.render.charts.canvas import Canvas, RenderedChart
from roofline.render.charts.labels import Box, Label, Segment, draw_labels
from roofline.render.charts.style import BLACK, BLUE, GREEN, GREY, RED, truncate_text, use_chart_style

_ROW_HEIGHT = 20
_MAX_SPARSE_POINT_COUNT = 20  # with more points, labels may cover the intervals of points that are not on the front
_MAX_THRESHOLD_RATIO = 10  # a threshold further than this from all values would compress the chart, and is omitted


class Point(NamedTuple):
    name: str
    paradigm: str | None
    x: float
    y: float
    tooltip: str  # its first line is the model's name
    x_interval: tuple[float, float] | None = None
    is_filled: bool = True
    is_selected: bool = False


class AxisSpec(NamedTuple):
    title: str
    is_log: bool = False
    lower_is_better: bool = False  # inverts the axis, so that better is always up and to the right


class Threshold(NamedTuple):
    """A limit on x. The side that violates it is shaded."""

    value: float
    label: str


class _Marker(NamedTuple):
    label: str
    color: str
    shape: str  # distinguishes paradigms in monochrome print
    size: float


_OTHER_MARKER = _Marker("other", GREY, "^", 9.5)
_MARKERS = (
    _Marker("top-down", BLUE, "o", 9),
    _Marker("bottom-up", RED, "s", 8.4),
    _Marker("one-stage", GREEN, "D", 7.6),
    _OTHER_MARKER,
)


@use_chart_style()
def draw_pareto_chart(
    title: str,
    subtitle: str,
    points: Sequence[Point],
    x_axis: AxisSpec,
    y_axis: AxisSpec,
    threshold: Threshold | None,
    *,
    lower_x_is_better: bool = False,
) -> RenderedChart:
    """Draw labelled `points`, of which the filled ones form the Pareto front. `lower_x_is_better` does not invert x."""
    canvas = Canvas(title, subtitle, min(290 + 10 * len(points), 820))
    _configure_axis(canvas, "y", y_axis, [point.y for point in points])
    obstacles = _draw_x_axis(canvas, x_axis, points, threshold)
    front = sorted((point for point in points if point.is_filled), key=lambda point: point.x)
    front = front[::-1] if x_axis.lower_is_better or lower_x_is_better else front
    (front_line,) = canvas.axes.plot(
        [point.x for point in front], [point.y for point in front], drawstyle="steps-pre", color="#f6d98a", lw=6
    )
    front_line.set(label="Pareto front, with filled points", zorder=1)
    lines = get_segments(canvas, front_line.get_path().vertices)
    for point in points if len(points) <= _MAX_SPARSE_POINT_COUNT else front:
        lines += get_segments(canvas, [(x, point.y) for x in point.x_interval or ()])
    handles = [*draw_points(canvas, points), front_line]
    if selected := [(point.x, point.y) for point in points if point.is_selected]:
        x_values, y_values = zip(*selected, strict=True)
        handles += canvas.axes.plot(x_values, y_values, "o", ms=18, mfc="none", mec=BLACK, mew=1.5, label="recommended")
    canvas.add_legend_row(handles)
    return canvas.render_chart(label_points(canvas, points, obstacles, lines, bold_if_filled=True))


@use_chart_style()
def draw_interval_chart(
    title: str, subtitle: str, points: Sequence[Point], x_axis: AxisSpec, threshold: Threshold | None
) -> RenderedChart:
    """Draw one row for each of `points`, the best first."""
    ordered_points = sorted(points, key=lambda point: point.x, reverse=not x_axis.lower_is_better)
    canvas = Canvas(title, subtitle, _ROW_HEIGHT * (len(points) + 1))
    canvas.add_row_labels([point.name for point in ordered_points])
    _draw_x_axis(canvas, x_axis, points, threshold)
    canvas.add_legend_row(draw_points(canvas, [point._replace(y=index) for index, point in enumerate(ordered_points)]))
    return canvas.render_chart()


def draw_points(canvas: Canvas, points: Sequence[Point]) -> list[Line2D]:
    """Draw `points` with their intervals and tooltips, and return the legend handles of their paradigms."""
    for is_filled in (False, True):
        for marker in _MARKERS:
            series = [point for point in points if point.is_filled == is_filled and _get_marker(point) == marker]
            if not series:
                continue
            if intervals := [(point.y, *point.x_interval) for point in series if point.x_interval]:
                y_values, starts, ends = zip(*intervals, strict=True)
                canvas.axes.hlines(y_values, starts, ends, marker.color, lw=1.5, alpha=0.8 if is_filled else 0.28)
            artist = _create_markers(marker, series, is_filled)
            canvas.add_tooltips(canvas.axes.add_line(artist), (point.tooltip for point in series))
    used_markers = set(map(_get_marker, points))
    if used_markers == {_OTHER_MARKER}:
        return []
    return [_create_markers(marker, [], is_filled=True) for marker in _MARKERS if marker in used_markers]


def label_points(
    canvas: Canvas, points: Sequence[Point], obstacles: list[Box], lines: list[Segment], bold_if_filled: bool = False
) -> str:
    """Label `points`, selected and filled ones first. Return a caption suffix that counts the unlabelled ones."""
    labels = []
    for point in sorted(points, key=lambda point: (not point.is_selected, not point.is_filled)):
        x, y = canvas.axes.transData.transform((point.x, point.y))
        radius = 10 if point.is_selected else 5.5
        labels.append(Label(truncate_text(point.name), x, y, radius, bold_if_filled and point.is_filled))
    omitted_count = len(points) - draw_labels(canvas, labels, obstacles, lines)
    return f" To keep the labels readable, {omitted_count} of {len(points)} points have none." if omitted_count else ""


def get_segments(canvas: Canvas, vertices: ArrayLike) -> list[Segment]:
    """Convert the `vertices` of a polyline from data coordinates to segments in pixels."""
    pixels = canvas.axes.transData.transform(np.asarray(vertices, float).reshape(-1, 2))
    return [(x1, y1, x2, y2) for (x1, y1), (x2, y2) in pairwise(pixels)]


def _get_marker(point: Point) -> _Marker:
    return next((marker for marker in _MARKERS if marker.label == point.paradigm), _OTHER_MARKER)


def _create_markers(marker: _Marker, points: Sequence[Point], is_filled: bool) -> Line2D:
    artist = Line2D([point.x for point in points], [point.y for point in points], color=marker.color, zorder=4)
    artist.set(linestyle="none", marker=marker.shape, markersize=marker.size, markeredgewidth=1.6, label=marker.label)
    artist.set_markerfacecolor(marker.color if is_filled else "white")
    return artist


def _configure_axis(canvas: Canvas, name: str, axis: AxisSpec, values: Sequence[float]) -> None:
    low, high = min(values), max(values)
    margin = (high - low) * 0.09 or high * 0.05 or 1
    low, high = (low / 1.12, high * 1.12) if axis.is_log else (low - margin, high + margin)
    canvas.configure_axis(name, axis.title, (high, low) if axis.lower_is_better else (low, high), axis.is_log)


def _draw_x_axis(canvas: Canvas, axis: AxisSpec, points: Sequence[Point], threshold: Threshold | None) -> list[Box]:
    """Fit the x axis to `points`, draw `threshold`, and return the bounding box of its label, if any."""
    values = [x for point in points for x in point.x_interval or (point.x,)]
    if not threshold or not min(values) / _MAX_THRESHOLD_RATIO < threshold.value < max(values) * _MAX_THRESHOLD_RATIO:
        _configure_axis(canvas, "x", axis, values)
        return []
    axes = canvas.axes
    _configure_axis(canvas, "x", axis, [*values, threshold.value, threshold.value / 1.1])
    axes.axvspan(axes.get_xlim()[0], threshold.value, color=GREY, alpha=0.07, linewidth=0, zorder=0)
    axes.axvline(threshold.value, color=GREY, linewidth=1, dashes=(5, 4))
    x, top = axes.transData.transform((threshold.value, axes.get_ylim()[1]))
    width = canvas.measure_text(threshold.label)
    left = x + 5 if x + 5 + width < axes.bbox.x1 else x - 5 - width
    canvas.add_text(left, top - 9, threshold.label, color=GREY)
    return [(left, top - 18, left + width, top)]
