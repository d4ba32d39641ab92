import io
import re
from xml.etree import ElementTree

import matplotlib
import pytest
from PIL import Image

from roofline.render.charts.bars import BarRow, Panel, draw_stacked_bar_chart
from roofline.render.charts.scatter import AxisSpec, Point, Threshold, draw_pareto_chart

SVG = "{http://www.w3.org/2000/svg}"


def draw_chart(x_values, is_log=True, name="model", lower_is_better=False, threshold=None):
    points = [Point(f"{name}-{index}", None, x, 0.5, f"{name}-{index}") for index, x in enumerate(x_values)]
    return draw_pareto_chart("title", "", points, AxisSpec("x", is_log, lower_is_better), AxisSpec("y"), threshold)


def find_marks(chart):
    return ElementTree.fromstring(chart.svg).findall(f".//{SVG}path[{SVG}title]")


def find_texts(chart):
    return list(ElementTree.fromstring(chart.svg).iter(f"{SVG}text"))


def get_mark_x(mark):
    return float(re.search(r"[\d.]+", mark.get("transform"))[0])


def test_log_axis_gives_each_decade_equal_width():
    one, ten, thousand = map(get_mark_x, find_marks(draw_chart([1, 10, 1000])))
    assert thousand - one == pytest.approx(3 * (ten - one), abs=0.1)


def test_lower_is_better_inverts_x_axis():
    chart = draw_chart([100, 400], is_log=False, lower_is_better=True, threshold=Threshold(300, "budget"))
    cheap_x, expensive_x = map(get_mark_x, find_marks(chart))
    assert cheap_x > expensive_x and "budget" in [text.text for text in find_texts(chart)]


@pytest.mark.parametrize(
    ("low", "high", "is_log"), [(0.002, 9e4, True), (33, 45, True), (9, 31, True), (93.1, 96.6, False), (20, 80, False)]
)
def test_tick_positions_match_their_labels(low, high, is_log):
    texts = find_texts(draw_chart([low, high], is_log))
    x_axis_texts = texts[: [text.text for text in texts].index("x")]
    ticks = {float(text.text.replace(",", "")): float(text.get("x")) for text in x_axis_texts}
    assert 3 <= len(ticks) <= 13
    ticks = {value: x for value, x in ticks.items() if low <= value <= high}
    marks = find_marks(draw_chart([low, high, *ticks], is_log))[2:]
    assert ticks and list(map(get_mark_x, marks)) == pytest.approx(list(ticks.values()), abs=0.1)


@pytest.mark.parametrize("point_count", [60, 200])
def test_caption_counts_unlabelled_points(point_count):
    chart = draw_chart([5] * point_count, name="model-with-a-long-name")
    label_count = sum(text.text.startswith("model-") for text in find_texts(chart))
    assert len(find_marks(chart)) == point_count and 0 < label_count < 60
    assert f" {point_count - label_count} of {point_count} points have none." in chart.caption_suffix


@pytest.mark.parametrize("name", [r"$\frac{a$", "姿势", "_hidden", "a  b"])
def test_label_is_literal_text(name, recwarn):
    chart = draw_chart([1, 2], name=name)
    assert f"{name}-0" in [text.text for text in find_texts(chart)]
    assert Image.open(io.BytesIO(chart.render_png())).format == "PNG" and not recwarn


def test_chart_is_independent_of_rcparams():
    expected_svg = draw_chart([1, 2]).svg
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black", "text.usetex": True}):
        expected_params = matplotlib.rcParams.copy()
        assert draw_chart([1, 2]).svg == expected_svg
        assert matplotlib.rcParams.copy() == expected_params


def test_svg_has_no_ids_references_or_style_sheet():
    assert not re.search(r" id=|href|url\(|<style", draw_chart([1, 2]).svg)


def test_bar_tooltips_match_segment_widths():
    rows = [BarRow("slow", [{"decode": 3.0, "network": 9.0}]), BarRow("fast", [{"network": 2.0}])]
    chart = draw_stacked_bar_chart("title", "", [Panel("Stage", {"decode": "red", "network": "blue"})], rows, "ms")
    widths = {}
    for mark in find_marks(chart):
        left, _, right = map(float, re.findall(r"[\d.]+", mark.get("d"))[:3])
        widths[mark[0].text.partition(":")[0]] = right - left
    shares = {name: width / widths["fast\nnetwork"] for name, width in widths.items()}
    assert shares == pytest.approx({"slow\ndecode": 0.25, "slow\nnetwork": 0.75, "fast\nnetwork": 1}, abs=0.001)
