"""A Matplotlib figure with a title, one plot area and a legend, and its export."""

import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from roofline.render.charts.style import FONT_FAMILIES, GREY, truncate_text, use_chart_style

_DPI = 72  # one point is one pixel
_WIDTH, _LEFT_MARGIN, _RIGHT_MARGIN, _HEADER_HEIGHT = 940, 78, 22, 60
_X_AXIS_HEIGHT, _LEGEND_ROW_HEIGHT = 48, 24
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class RenderedChart(NamedTuple):
    svg: str
    render_png: Callable[[], bytes]
    caption_suffix: str  # states what the chart omits


class Canvas:
    """Lengths are in pixels. Create and use it inside `use_chart_style`."""

    def __init__(
        self, title: str, subtitle: str, plot_height: int, legend_row_count: int = 1, has_x_axis: bool = True
    ) -> None:
        self._legend_top = _LEGEND_ROW_HEIGHT * legend_row_count + 4
        bottom = self._legend_top + (_X_AXIS_HEIGHT if has_x_axis else 8)
        self._height = bottom + plot_height + _HEADER_HEIGHT
        self._tooltips: dict[str, Sequence[str]] = {}
        self.figure = Figure((_WIDTH / _DPI, self._height / _DPI), _DPI)
        self._renderer = FigureCanvasAgg(Figure((1, 1), _DPI)).get_renderer()  # type: ignore[no-untyped-call]
        self.pixel_transform = Affine2D().scale(1 / _DPI) + self.figure.dpi_scale_trans
        plot_width = _WIDTH - _LEFT_MARGIN - _RIGHT_MARGIN
        self.axes = self.figure.add_axes(
            (_LEFT_MARGIN / _WIDTH, bottom / self._height, plot_width / _WIDTH, plot_height / self._height)
        )
        self.axes.tick_params(length=0, pad=7, labelcolor=GREY)
        self.add_text(12, self._height - 20, truncate_text(title, 90), size=16, weight="bold")
        self.add_text(12, self._height - 40, truncate_text(subtitle, 140), color=GREY)

    def measure_text(self, text: str, is_bold: bool = False) -> float:
        """Return the width of `text`."""
        font = FontProperties(weight="bold" if is_bold else "normal")
        return float(self._renderer.get_text_width_height_descent(text, font, ismath=False)[0])

    def add_text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Add `text`, vertically centred at `y`. The origin is the lower left corner of the figure."""
        self.axes.text(x, y - 4, text, transform=self.pixel_transform, **style)

    def add_row_labels(self, names: Sequence[str]) -> None:
        """Replace the y axis with one row for each of `names`, at y = 0, 1, ... downwards, below a header row."""
        labels = [truncate_text(name) for name in names]
        left = 24 + max(map(self.measure_text, labels))
        position = self.axes.get_position()
        self.axes.set_position((left / _WIDTH, position.y0, position.x1 - left / _WIDTH, position.height))
        self.axes.set(ylim=(len(labels) - 0.4, -1.6), yticks=[])
        self.axes.spines.left.set_visible(False)
        for index, label in enumerate(labels):
            self.add_text(left - 8, self.axes.transData.transform((1, index))[1], label, ha="right")

    def configure_axis(self, name: str, title: str, limits: tuple[float, float], is_log: bool = True) -> None:
        """Set the range, grid and `title` of the axis `name`, "x" or "y". Descending `limits` invert it."""
        self.axes.set(**{f"{name}scale": "log" if is_log else "linear", f"{name}lim": limits})
        axis = self.axes.xaxis if name == "x" else self.axes.yaxis
        decades = abs(math.log10(limits[1] / limits[0])) if is_log else 0
        if decades < 0.5:
            axis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5, 10]))
        else:
            multiples = (1, 1.5, 2, 3, 5, 7) if decades < 1.9 else (1, 2, 5) if decades < 3.8 else (1,)
            axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter("{x:,.10g}")
        axis.set_label_text(truncate_text(title, 110 if name == "x" else int(self.axes.bbox.height / 7)))
        axis.labelpad = 8
        axis.grid(True)

    def add_legend_row(self, handles: Sequence[Artist]) -> None:
        if handles:
            anchor = (_LEFT_MARGIN / _WIDTH, (self._legend_top - _LEGEND_ROW_HEIGHT / 2) / self._height)
            self.figure.legend(
                handles=handles, ncols=len(handles), loc="center left", bbox_to_anchor=anchor, borderaxespad=0
            )
            self._legend_top -= _LEGEND_ROW_HEIGHT

    def add_tooltips(self, artist: Artist, tooltips: Iterable[str]) -> None:
        """Attach `tooltips` to the marks of `artist`, one each, in drawing order."""
        gid = f"tooltips-{len(self._tooltips)}"
        artist.set_gid(gid)
        self._tooltips[gid] = list(tooltips)

    def render_chart(self, caption_suffix: str = "") -> RenderedChart:
        buffer = io.StringIO()
        self.figure.savefig(buffer, format="svg")
        root = _convert_to_inline_svg(buffer.getvalue(), self._tooltips)
        root.attrib |= {"width": f"{_WIDTH}", "height": f"{self._height}", "viewBox": f"0 0 {_WIDTH} {self._height}"}
        return RenderedChart(ElementTree.tostring(root, encoding="unicode"), self._render_png, caption_suffix)

    @use_chart_style()
    def _render_png(self) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=2 * _DPI, metadata={"Software": None})
        return buffer.getvalue()


def _convert_to_inline_svg(source: str, tooltips: Mapping[str, Sequence[str]]) -> ElementTree.Element:
    """Rewrite Matplotlib's SVG without ids, references, style sheet or date, and add `tooltips` by group id.

    The result is reproducible, and charts on one page cannot affect each other. No mark is clipped.
    """
    document = ElementTree.fromstring(source.replace(f' xmlns="{_SVG_NAMESPACE}"', "", 1))
    definitions = {f"#{path.get('id')}": path for path in document.iterfind(".//defs/path")}
    for parent in document.findall(".//defs/.."):
        parent[:] = [child for child in parent if child.tag != "defs"]
    for element in document.iterfind(".//use"):
        path = definitions[element.attrib["{http://www.w3.org/1999/xlink}href"]]
        translation = f"translate({element.get('x', 0)} {element.get('y', 0)})"
        element.tag = "path"
        element.attrib = {"d": path.attrib["d"], "transform": translation, "style": element.get("style", "")}
    for element in list(document.iter()):
        if (gid := element.attrib.pop("id", "")) in tooltips:
            for mark, tooltip in zip(element.findall(".//path"), tooltips[gid], strict=True):
                ElementTree.SubElement(mark, "title").text = tooltip
        element.attrib.pop("clip-path", None)
        for name, value in element.items():  # the root sets the font, and 0.01 px is enough precision
            value = re.sub(r"font-family: [^;]*;? ?|^rotate\(-0 .*|(?<=\.\d\d)\d+", "", " ".join(value.split()))
            element.set(name, value)
        element.attrib = {name: value for name, value in element.items() if value}
        element.text, element.tail = element.text if element.tag == "text" else None, None
    root = ElementTree.Element("svg", {"font-family": f"{', '.join(FONT_FAMILIES)}, sans-serif"}, xmlns=_SVG_NAMESPACE)
    root.extend(document.iterfind("g"))
    return root
