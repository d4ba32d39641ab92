import re

import pytest

from roofline.render.document import Table, create_key_value_table
from roofline.render.node_names import shorten_node_name
from roofline.render.terminal import render_terminal_blocks


def render_lines(block, width, encoding="utf-8"):
    return re.sub(r"\x1b\[\d+m", "", render_terminal_blocks([block], width, encoding == "ascii")).splitlines()


def test_paragraph_keeps_quantities_and_commands_on_one_line():
    lines = render_lines("It takes 12.5 ms after `sudo jetson_clocks` has run", 14)
    assert lines == ["It takes", "  12.5 ms", "  after", "  `sudo jetson_clocks`", "  has run"]


@pytest.mark.parametrize("width", [10, 30, 50, 80])
def test_table_never_splits_or_truncates_a_word(width):
    row = ["simplebaseline-res50", "GlobalAveragePool and more words", "1,234.5"]
    words = " ".join(render_lines(Table(["Model", "Op", ">ms"], [row]), width)[2:]).split()
    assert sorted(words) == sorted(" ".join(row).split())


def test_table_wraps_long_path_between_components():
    lines = render_lines(Table(["Layer", ">ms"], [["backbone.patch_embed.projection", "1.5"]]), 28)
    assert [line.split() for line in lines[2:]] == [["backbone.patch_embed.", "1.5"], ["projection"]]


def test_table_aligns_wide_characters():
    assert render_lines(create_key_value_table([["\u6a21\u578b", "a"], ["model", "b", "c"]]), 80) == [
        "\u6a21\u578b   a",
        "model  b",
        "       c",
    ]


def test_table_rule_is_ascii_on_ascii_stream():
    assert render_lines(Table(["Model"], [["a"]]), 80, "ascii") == ["Model", "-----", "a"]


@pytest.mark.parametrize(
    ("name", "op", "expected"),
    [
        ("/backbone/layer1/layer1.0/conv1/Conv", "Conv+Relu", "backbone.layer1.0.conv1"),
        ("/head/Add_3", "Add", "head.Add_3"),
        ("/Conv", "Conv", "Conv"),
        ("/", "Conv", "/"),
        ("model/conv2d/Conv", "Conv", "model/conv2d/Conv"),
    ],
)
def test_shorten_node_name_returns_module_path(name, op, expected):
    assert shorten_node_name(name, op) == expected
