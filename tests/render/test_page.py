"""The HTML report in headless Chromium."""

from itertools import combinations
from xml.etree import ElementTree

import pytest
from PIL import Image

import roofline

FAMILIES = ("yolo11", "yolov8", "rtmpose", "rtmo", "simplebaseline", "deeppose", "pose-")
BOUNDING_BOX_SCRIPT = "nodes => nodes.map(node => ({...node.getBoundingClientRect().toJSON(), text: node.textContent}))"


@pytest.fixture(scope="module")
def large_report(browser, tmp_path_factory):
    names = [model.name for model in roofline.models() if model.name.startswith(FAMILIES)][:30]
    assert len(names) == 30
    output_path = tmp_path_factory.mktemp("page") / "report.html"
    return roofline.write_report(names, "xavier_nx", output_path, min_fps=30, people=3)


def read_column(table, header):
    index = table.locator("th").all_text_contents().index(header)
    return table.locator(f"td:nth-child({index + 1})").all_text_contents()


def test_page_starts_with_verdict(open_page, large_report):
    page = open_page(large_report.files[0])
    headline = page.locator(".headline").first
    assert headline.text_content() == large_report.verdicts[0].headline
    assert headline.bounding_box()["y"] < 250
    assert page.locator("tr.strong td").first.text_content() == large_report.verdicts[0].best_at_slow_end


def test_table_sorts_in_both_directions(open_page, large_report):
    table = open_page(large_report.files[0]).locator("table").first
    expected = [row.model for row in sorted(large_report.groups[0].rows, key=lambda row: -row.expected.fps)]
    table.get_by_role("button", name="FPS", exact=True).click()
    assert read_column(table, "Model") == expected
    table.locator("th[aria-sort=descending] button").press("Enter")
    assert read_column(table, "Model") == expected[::-1]
    table.get_by_role("button", name="Model").click()
    assert read_column(table, "Model")[:3] == ["deeppose-res50", "deeppose-res101", "deeppose-res152"]


def test_table_sorts_empty_cell_last(open_page, write_model, tmp_path):
    models = [write_model("unknown", score=90, op="Unknown"), write_model("a", 32, 50), write_model("b", 128, 60)]
    table = open_page(roofline.write_report(models, "tx2", tmp_path / "r.html").files[0]).locator("table").first
    for order in (["a", "b"], ["b", "a"]):
        table.locator("th", has_text="FPS").click()
        assert read_column(table, "Model") == [*order, "unknown"]


@pytest.mark.parametrize(
    ("chart", "mark", "expected_text"),
    [("accuracy", "FPS", "AP "), ("roofline", "of peak", "Code balance"), ("time", "convolution", " ms, ")],
)
def test_hover_shows_tooltip(open_page, large_report, chart, mark, expected_text):
    page = open_page(large_report.files[0])
    tooltip = page.locator("#tooltip")
    assert tooltip.is_hidden()
    page.locator(f"figure[data-name*={chart}] [aria-label*='{mark}']").last.hover()
    assert tooltip.is_visible() and expected_text in tooltip.text_content()
    assert tooltip.text_content().splitlines()[0] in {row.model for row in large_report.groups[0].rows}
    page.locator("h1").hover()
    assert tooltip.is_hidden()


def test_layer_tooltip_contains_layer_name(open_page, write_model, tmp_path):
    models = [write_model("one", layer="/head/last"), "yolo11n-pose"]
    page = open_page(roofline.write_report(models, "xavier_nx", tmp_path / "r.html").files[0])
    page.locator("[aria-label*='/head/last']").dispatch_event("pointerover")
    assert page.locator("#tooltip").text_content().splitlines()[:2] == ["one", "/head/last"]


def test_charts_label_all_models_without_overlap(open_page, large_report):
    charts = open_page(large_report.files[0]).locator("figure svg").all()
    assert len(charts) == 4
    for chart in charts:
        texts = chart.locator("text:not([transform])").evaluate_all(BOUNDING_BOX_SCRIPT)
        (frame,) = chart.evaluate_all(BOUNDING_BOX_SCRIPT)
        assert {row.model for row in large_report.groups[0].rows} <= {text["text"] for text in texts}
        assert all(frame["left"] <= text["left"] and text["right"] <= frame["right"] for text in texts)
        for a, b in combinations(texts, 2):
            x_overlap = min(a["right"], b["right"]) - max(a["left"], b["left"])
            y_overlap = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert min(x_overlap, y_overlap) < 2, (a["text"], b["text"])


def test_buttons_download_svg_and_png(open_page, large_report):
    page = open_page(large_report.files[0])
    download_paths = {}
    for file_format in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=file_format).first.click()
        download_paths[file_format] = download.value.path()
    width = int(ElementTree.parse(download_paths["SVG"]).getroot().get("width"))
    with Image.open(download_paths["PNG"]) as image:
        assert image.width == 3 * width and len(image.getcolors(1 << 24)) > 10


@pytest.mark.parametrize(("media", "width"), [("print", 688), ("screen", 375)])
def test_page_fits_a4_and_phone_widths(open_page, large_report, media, width):
    page = open_page(large_report.files[0])
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_page_escapes_markup(open_page, markup_case, cli, tmp_path):
    text, arguments = markup_case
    assert cli("report", *arguments, "--out", tmp_path / "r.html").status == 0
    page = open_page(tmp_path / "r.html")
    assert page.title() == page.locator("h1").text_content() == text
    assert text in read_column(page.locator("table").first, "Model")
    page.locator("[aria-label^='</svg>']").first.hover()
    assert page.locator("#tooltip").text_content().startswith(text)
    assert page.locator("img, a, b, i").count() == 0 and page.locator("script").count() == 1
    assert page.evaluate("window.hit") is None
