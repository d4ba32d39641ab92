"""Point labels that overlap no other label and no point, positioned by textalloc. Coordinates are in pixels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from textalloc.non_overlapping_boxes import find_nearest_point_on_box, get_non_overlapping_boxes

from roofline.render.charts.canvas import Canvas
from roofline.render.charts.style import GREY

_MAX_LABEL_COUNT = 100
_CROWDED_LABEL_COUNT = 30  # labels on a chart that has more than _MAX_LABEL_COUNT points
_MAX_RELAXED_POINT_COUNT = 40  # with more points, leader lines that cross would be unreadable
_CLUSTER_OFFSETS = (0, 35, 70)  # tried in turn: labels further from a cluster leave paths for leader lines
_MAX_LINE_COUNT = 80  # bounds the cost of textalloc's intersection tests
_LABEL_HEIGHT = 13
_MAX_ADJACENT_DISTANCE = 11  # a more distant label gets a leader line
_BACKGROUND = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0}

type Box = tuple[float, float, float, float]  # left, bottom, right, top
type Segment = tuple[float, float, float, float]  # x1, y1, x2, y2


class Label(NamedTuple):
    text: str
    x: float
    y: float
    marker_radius: float
    is_bold: bool


def draw_labels(canvas: Canvas, labels: Sequence[Label], obstacles: Sequence[Box], lines: Sequence[Segment]) -> int:
    """Draw the `labels` that fit, earlier ones first, and return their count.

    A label never overlaps `obstacles`. It crosses `lines` or a leader line only as a last resort, among few points.
    """
    boxes = [*((x - radius, y - radius, x + radius, y + radius) for _, x, y, radius, _ in labels), *obstacles]
    positions = np.array([(label.x, label.y) for label in labels])
    candidates = labels if len(labels) <= _MAX_LABEL_COUNT else labels[:_CROWDED_LABEL_COUNT]
    in_cluster = [(np.hypot(*(positions - (label.x, label.y)).T) < 36).sum() > 3 for label in candidates]
    allocations: dict[int, Box] = {}
    for offset in _CLUSTER_OFFSETS if len(labels) <= _MAX_RELAXED_POINT_COUNT else (0,):
        attempt = _allocate_boxes(canvas, candidates, offset * np.array(in_cluster), boxes, lines[:_MAX_LINE_COUNT])
        allocations = max(allocations, attempt, key=len)
        if len(allocations) == len(candidates):
            break
    placements = [(candidates[index], box) for index, box in allocations.items()]
    if len(labels) <= _MAX_RELAXED_POINT_COUNT:
        pending = [label for index, label in enumerate(candidates) if index not in allocations]
        allocations = _allocate_boxes(canvas, pending, 0, [*boxes, *allocations.values()], lines=None)
        placements += [(pending[index], box) for index, box in allocations.items()]
    transform = canvas.pixel_transform
    for (text, x, y, _, is_bold), (left, bottom, right, top) in placements:
        center, size = ((left + right) / 2, (bottom + top) / 2), np.array([right - left, top - bottom])
        canvas.add_text(*center, text, ha="center", weight="bold" if is_bold else "normal", bbox=_BACKGROUND, zorder=3)
        end_x, end_y = find_nearest_point_on_box(left, bottom, right - left, top - bottom, x, y)
        is_ambiguous = (abs(positions - center) < size / 2 + 12).all(axis=1).sum() > 1
        if is_ambiguous or np.hypot(end_x - x, end_y - y) > _MAX_ADJACENT_DISTANCE:
            canvas.axes.add_artist(Line2D([x, end_x], [y, end_y], lw=0.7, color=GREY, transform=transform))
    return len(placements)


def _allocate_boxes(
    canvas: Canvas, labels: Sequence[Label], offsets: Any, obstacles: Sequence[Box], lines: Sequence[Segment] | None
) -> dict[int, Box]:
    """Return the box of each label that fits, by index. If `lines` is None, leader lines may cross too."""
    bounds = canvas.axes.bbox
    unused_options: dict[str, Any] = dict.fromkeys(("scatter_xy", "scatter_sizes", "direction", "priority_strategy"))
    # `textalloc.allocate` takes no rectangular obstacles, and prints to stdout when no label fits.
    allocations, _ = get_non_overlapping_boxes(
        [(x, y, canvas.measure_text(text, is_bold) + 2, _LABEL_HEIGHT, text) for text, x, y, _, is_bold in labels],
        xlims=(bounds.x0 + 2, bounds.x1),
        ylims=(bounds.y0 + 2, bounds.y1),
        aspect_ratio=bounds.width / bounds.height,
        margin=1 / bounds.width,
        min_distance=1.5 / bounds.width,
        max_distance=150 / bounds.width,
        verbose=False,
        nbr_candidates=600,
        draw_all=False,
        lines_xyxy=np.reshape(lines or [], (-1, 4)),
        scatter_plot_bbs=np.array(obstacles),
        text_scatter_sizes=np.array([label.marker_radius for label in labels]) + offsets,
        draw_lines=True,
        avoid_label_lines_overlap=lines is not None,
        avoid_crossing_label_lines=lines is not None,
        **unused_options,
    )
    return {index: (x, y, x + width, y + height) for x, y, width, height, _, index in allocations}
