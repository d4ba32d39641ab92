"""The output files and the errors of `report`."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

import onnx
import pytest
from markdown_it import MarkdownIt
from onnx import TensorProto
from PIL import Image

import roofline
from roofline.formatting import format_number

SVG = "{http://www.w3.org/2000/svg}"


def parse_markdown(path):
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(path.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def read_point_positions(svg_path):
    """Return the [x, y] of each model's point in `svg_path`."""
    marks = ElementTree.parse(svg_path).findall(f".//{SVG}path[{SVG}title]")
    return {mark[0].text.split("\n")[0]: [*map(float, re.findall(r"[\d.]+", mark.get("transform")))] for mark in marks}


def test_report_matches_rank(cli, tmp_path):
    arguments = ["rtmpose-t", "yolo11n-pose", "-d", "xavier_nx", "-d", "tx2", "--people", 3, "--min-fps", 5]
    expected_rows = cli("rank", *arguments, "--format", "json").results
    result = cli("report", *arguments, "--format", "json", "--out", tmp_path / "r.html")
    assert result.status == 0 and result.results == expected_rows and len(expected_rows) == 4
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f">{format_number(row['expected']['fps'])}</td>" in page for row in expected_rows)
    assert "end-to-end with 3 people" in page and "rtmdet-nano-person" in page and "flip test" in page
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


def test_markdown_report_links_svg_and_writes_png(write_model, tmp_path):
    output_path = tmp_path / "new directory" / "my report (1).MD"
    report = roofline.write_report([write_model("a", 32, 50), write_model("b", 128, 60)], "tx2", output_path)
    links = [
        output_path.parent / unquote(token.attrs["src"])
        for token in parse_markdown(output_path)
        if token.type == "image"
    ]
    assert len(links) == 4
    assert set(report.files) == {output_path, *links, *(link.with_suffix(".png") for link in links)}
    for link in links:
        with Image.open(link.with_suffix(".png")) as image:
            assert image.width == 2 * int(ElementTree.parse(link).getroot().get("width"))


@pytest.mark.parametrize(("metric", "top_model"), [("AP", "slow"), ("MPJPE", "fast")])
def test_accuracy_chart_puts_better_values_top_right(write_model, tmp_path, metric, top_model):
    models = [
        write_model(name, width, {"metric": metric, "value": width / 4})
        for name, width in [("fast", 32), ("slow", 256)]
    ]
    positions = read_point_positions(roofline.write_report(models, "tx2", tmp_path / "r.md").files[1])
    assert (
        positions["fast"][0] > positions["slow"][0] and min(positions, key=lambda name: positions[name][1]) == top_model
    )


def test_accuracy_chart_excludes_other_datasets_and_uncounted_models(write_model, tmp_path):
    models = [write_model("a", 32, 50), write_model("b", 128, 60), write_model("unscored")]
    models += [write_model("other", score={"dataset": "MPII", "value": 90}), write_model("odd", score=99, op="Unknown")]
    report = roofline.write_report(models, "tx2", tmp_path / "r.md")
    accuracy, rate = [path for path in report.files if path.suffix == ".svg"][:2]
    assert set(read_point_positions(accuracy)) == {"a", "b"} and set(read_point_positions(rate)) == {
        "a",
        "b",
        "other",
        "unscored",
    }
    assert "- odd: Incomplete" in report.files[0].read_text(encoding="utf-8")


def test_markdown_and_svg_escape_markup(cli, markup_case, tmp_path):
    text, arguments = markup_case
    output_path = tmp_path / "out" / "r.md"
    result = cli("report", *arguments, "--out", output_path)
    assert result.status == 0 and "\x1b" not in result.out
    tokens = parse_markdown(output_path)
    assert not {token.type for token in tokens} & {
        "html_inline",
        "html_block",
        "link_open",
        "code_inline",
        "ordered_list_open",
    }
    assert all(token.level == 0 for token in tokens if token.type == "bullet_list_open")
    assert [token.content for token in tokens if token.type == "text"].count(text) >= 3  # title, heading and cell
    charts = [output_path.parent / token.attrs["src"] for token in tokens if token.type == "image"]
    assert len(charts) == 5 and set(charts) == set(tmp_path.rglob("*.svg")) == set(
        output_path.parent.glob("r-charts/*.svg")
    )
    for chart in charts:
        tags = {element.tag.removeprefix(SVG) for element in ElementTree.parse(chart).iter()}
        assert tags <= {"svg", "g", "rect", "path", "text", "title"}


def test_report_lists_invalid_file_and_compares_other_models(cli, write_model, tmp_path):
    (tmp_path / "broken.onnx").write_text("not a model")
    result = cli("report", tmp_path / "broken.onnx", write_model("good"), "-d", "tx2", "-o", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert result.status == 2 and "broken.onnx" in result.err
    assert "broken.onnx" in page and "<td>good</td>" in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rtmpose-t -o r.pdf", ".html or .md"),
        ("rtmpose-t -o .", "is a directory"),
        ("rtmpose-t -o r.html --charts r.html", "is a file"),
        ("rtmpose-t -o r.html/deeper.html", "cannot be written"),
        ("rtmpose-t -o r.html --min-fps 0", "min[-_]fps must be"),
        ("absent.onnx -o r.html", "no such file"),
    ],
)
def test_report_error_names_cause_and_keeps_existing_file(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.html").write_text("old")
    result = cli("report", "-d", "tx2", *arguments.split())
    assert result.status == 2 and re.search(cause, result.err)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("cards", "options", "charts"),
    [
        ([{}], {}, 4),
        ([{"op": "Relu"}], {}, 3),
        ([{"op": "Unknown"}], {}, 0),
        ([{"paradigm": "detector"}], {}, 4),
        ([{"score": 0}, {"score": 0}], {}, 4),
        ([{"score": 50}, {"score": 60}], {"min_fps": 1e308, "max_memory_mb": 1}, 4),
        ([{"score": 50}, {"score": 60}], {"overhead_ms": 1e6, "batch": 4}, 4),
    ],
)
def test_report_renders_edge_cases(write_model, tmp_path, cards, options, charts):
    models = [write_model(f"m{index}", **card) for index, card in enumerate(cards)]
    page = roofline.write_report(models, "tx2", tmp_path / "r.html", **options).files[0].read_text(encoding="utf-8")
    assert page.count("<figure") == charts and "<td>m0</td>" in page
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_report_is_reproducible(write_model, tmp_path):
    models = [write_model("a", 32, 50), write_model("b", 128, 60)]
    first, second = (roofline.write_report(models, "tx2", tmp_path / name).files[0] for name in ("1.html", "2.html"))
    assert first.read_bytes() == second.read_bytes() and str(tmp_path).encode() not in first.read_bytes()


def test_report_adds_column_and_roofline_per_precision(write_model, tmp_path):
    models = [write_model("float"), write_model("quantised")]
    graph_path = models[1].with_suffix(".onnx")
    model = onnx.load(graph_path)
    model.graph.initializer.extend(
        [
            onnx.helper.make_tensor("s", TensorProto.FLOAT, [], [0.1]),
            onnx.helper.make_tensor("z", TensorProto.INT8, [], [0]),
        ]
    )
    model.graph.node[0].input[0] = "d"
    model.graph.node.insert(0, onnx.helper.make_node("DequantizeLinear", ["q", "s", "z"], ["d"]))
    model.graph.node.insert(0, onnx.helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"]))
    onnx.save(model, graph_path)
    report = roofline.write_report(models, "xavier_nx", tmp_path / "r.md")
    assert "| quantised | one-stage | INT8 |" in report.files[0].read_text(encoding="utf-8")
    assert {"xavier_nx-roofline-fp16.svg", "xavier_nx-roofline-int8.svg"} <= {path.name for path in report.files}
