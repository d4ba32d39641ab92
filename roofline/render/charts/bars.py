"""Stacked bars that split each model's time into categories."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from roofline.formatting import format_number
from roofline.render.charts.canvas import Canvas, RenderedChart
from roofline.render.charts.style import BLACK, GREY, use_chart_style

_ROW_HEIGHT, _TOTAL_WIDTH, _SECONDARY_PANEL_WIDTH, _PANEL_GAP = 21, 72, 190, 22
_MIN_LABELLED_WIDTH = 22


class Panel(NamedTuple):
    """A column of bars, each normalised to 100%."""

    heading: str
    colors: Mapping[str, str]  # by category, in stacking order
    legend_suffix: str = ""


class BarRow(NamedTuple):
    name: str
    times_ms: Sequence[Mapping[str, float]]  # for each panel, by category

    @property
    def total_ms(self) -> float:
        return sum(self.times_ms[0].values())


@use_chart_style()
def draw_stacked_bar_chart(
    title: str, subtitle: str, panels: Sequence[Panel], rows: Sequence[BarRow], total_heading: str
) -> RenderedChart:
    """Draw `rows` by ascending total. The first of `panels` is the widest, and is followed by the totals."""
    rows = sorted(rows, key=lambda row: row.total_ms)
    canvas = Canvas(title, subtitle, _ROW_HEIGHT * (len(rows) + 1), legend_row_count=len(panels), has_x_axis=False)
    canvas.add_row_labels([row.name for row in rows])
    canvas.axes.set_axis_off()
    header_y, *row_ys = canvas.axes.transData.transform([(0, index) for index in range(-1, len(rows))])[:, 1]
    left = canvas.axes.bbox.x0
    total_x = canvas.axes.bbox.x1 - (len(panels) - 1) * (_PANEL_GAP + _SECONDARY_PANEL_WIDTH)
    canvas.add_text(total_x, header_y, total_heading, ha="right", color=GREY)
    for row, y in zip(rows, row_ys, strict=True):
        canvas.add_text(total_x, y, format_number(row.total_ms), ha="right")
    for index, panel in enumerate(panels):
        width = _SECONDARY_PANEL_WIDTH if index else total_x - _TOTAL_WIDTH - left
        canvas.add_text(left, header_y, panel.heading, color=GREY)
        bars = [(row.name, row.times_ms[index], y) for row, y in zip(rows, row_ys, strict=True)]
        _draw_panel(canvas, panel, bars, left, width)
        left += width + _PANEL_GAP + (0 if index else _TOTAL_WIDTH)
    return canvas.render_chart()


def _draw_panel(
    canvas: Canvas, panel: Panel, bars: Sequence[tuple[str, Mapping[str, float], float]], left: float, width: float
) -> None:
    """Draw `bars`, each a model's name, its milliseconds by category and its y, and the legend of `panel`."""
    offsets, handles = [left] * len(bars), []
    for category, color in panel.colors.items():
        red, green, blue = to_rgb(color)
        text_color = "white" if 0.3 * red + 0.59 * green + 0.11 * blue < 0.5 else BLACK
        rectangles, tooltips = [], []
        for index, (name, times_ms, y) in enumerate(bars):
            if time_ms := times_ms.get(category):
                total_ms = sum(times_ms.values())
                share = time_ms / total_ms
                start, end = offsets[index], offsets[index] + width * share
                offsets[index] = end
                rectangles.append([(start, y - 8), (end, y - 8), (end, y + 8), (start, y + 8)])
                amount = f"{format_number(time_ms)} of {format_number(total_ms)} ms"
                tooltips.append(f"{name}\n{category}: {amount}, {share:.0%}")
                if end - start > _MIN_LABELLED_WIDTH:
                    canvas.add_text((start + end) / 2, y, f"{100 * share:.0f}", ha="center", size=11, color=text_color)
        if rectangles:
            collection = PolyCollection(rectangles, fc=color, ec="white", transform=canvas.pixel_transform)
            canvas.add_tooltips(canvas.axes.add_collection(collection, autolim=False), tooltips)
            handles.append(Patch(facecolor=color, label=category + panel.legend_suffix))
    canvas.add_legend_row(handles)
