"""The log-log roofline of one device, with models and their layers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from roofline.formatting import format_si
from roofline.render.charts.canvas import Canvas, RenderedChart
from roofline.render.charts.labels import Box
from roofline.render.charts.scatter import Point, draw_points, get_segments, label_points
from roofline.render.charts.style import BLACK, GREY, SILVER, use_chart_style

_MAX_MODELS_WITH_ALL_LAYERS = 8
_AXIS_MARGIN = 1.3


class Roof(NamedTuple):
    precision: str
    peak_flops: float
    bytes_per_s: float
    word_bytes: int

    @property
    def ridge_intensity(self) -> float:
        """The inverse of the machine balance, in FLOPs per word."""
        return self.peak_flops * self.word_bytes / self.bytes_per_s


@use_chart_style()
def draw_roofline_chart(
    title: str, subtitle: str, roof: Roof, models: Sequence[Point], layers: Sequence[Point]
) -> RenderedChart:
    """Draw `models` and `layers` under `roof`. A point's x is in FLOPs per word, and its y in GFLOP/s."""
    visible_layers = _select_visible_layers(models, layers, roof)
    points, peak, ridge = [*models, *visible_layers], roof.peak_flops / 1e9, roof.ridge_intensity
    canvas = Canvas(title, subtitle, min(400 + 10 * len(models), 820))
    left, right = _compute_limits([ridge / 3, ridge * 2, *(point.x for point in points)])
    bottom, top = _compute_limits([peak * 1.1, peak * left / ridge, *(point.y for point in points)])
    canvas.configure_axis("x", "Intensity, FLOPs for each word moved (1 / code balance)", (left, right))
    canvas.configure_axis("y", "Expected rate, GFLOP/s", (bottom, top))
    canvas.axes.plot([ridge, ridge], [bottom, peak], color=GREY, linewidth=1, dashes=(2, 4))
    (outline,) = canvas.axes.plot([left, ridge, right], [peak * left / ridge, peak, peak], color=BLACK, linewidth=2.2)
    segments = get_segments(canvas, outline.get_xydata())
    handles = draw_points(canvas, models)
    if visible_layers:
        x_values, y_values = [layer.x for layer in visible_layers], [layer.y for layer in visible_layers]
        (markers,) = canvas.axes.plot(x_values, y_values, "o", color=SILVER, alpha=0.45, ms=5.6, mew=0, zorder=1)
        markers.set_label("a layer")
        canvas.add_tooltips(markers, (layer.tooltip for layer in visible_layers))
        handles.append(markers)
    canvas.add_legend_row(handles)
    caption_suffix = label_points(canvas, models, _annotate_roof(canvas, roof, *segments[0]), segments)
    if hidden_count := len(layers) - len(visible_layers):
        caption_suffix += f" {hidden_count} of the layers lie beyond the axes."
    return canvas.render_chart(caption_suffix)


def _compute_limits(values: Sequence[float]) -> tuple[float, float]:
    return min(values) / _AXIS_MARGIN, max(values) * _AXIS_MARGIN


def _annotate_roof(canvas: Canvas, roof: Roof, left: float, bottom: float, ridge_x: float, top: float) -> list[Box]:
    """Label `roof`, whose slope runs from (`left`, `bottom`) to (`ridge_x`, `top`), and return the bounding boxes."""
    angle, bounds = math.atan2(top - bottom, ridge_x - left), canvas.axes.bbox
    text = f"memory {format_si(roof.bytes_per_s, 'B/s')}"
    x, y = left + 20, bottom + 20 * math.tan(angle) + 8 / math.cos(angle)
    canvas.add_text(x, y + 4, text, color=GREY, rotation=math.degrees(angle), rotation_mode="anchor")
    width = canvas.measure_text(text)
    boxes = [(left, y, x + width * math.cos(angle), y + width * math.sin(angle) + 12)]
    for text, right, y in (
        (f"{roof.precision} peak {format_si(roof.peak_flops, 'FLOP/s')}", bounds.x1 - 4, top + 11),
        ("memory-bound", ridge_x - 6, bounds.y0 + 10),
        ("compute-bound", ridge_x + 6 + canvas.measure_text("compute-bound"), bounds.y0 + 10),
    ):
        canvas.add_text(right, y, text, ha="right", color=GREY)
        boxes.append((right - canvas.measure_text(text), y - 8, right, y + 8))
    return boxes


def _select_visible_layers(models: Sequence[Point], layers: Sequence[Point], roof: Roof) -> Sequence[Point]:
    """Keep the `layers` near many `models`: layers span a far wider range, which would crowd the models' labels."""
    if len(models) <= _MAX_MODELS_WITH_ALL_LAYERS:
        return layers
    min_x, min_y = min(model.x for model in models) / 1.5, min(model.y for model in models) / 1.5
    max_x = max(roof.ridge_intensity, *(model.x for model in models)) * 2.5
    return [layer for layer in layers if min_x <= layer.x <= max_x and layer.y >= min_y]
