import onnx
import pytest

from roofline import layers
from tests.graphs import save_conv_model


@pytest.mark.parametrize("by", ["layer", "kernel", "op", "module"])
def test_layers_rows_sum_to_model_totals(by):
    rows = layers("rtmpose-t", "xavier_nx", by=by)
    assert sum(row.macs for row in rows) == rows.projection.macs
    assert sum(row.expected_ms for row in rows) == pytest.approx(rows.projection.expected.latency_ms)


def test_layers_sorts_and_truncates_rows(cli):
    rows = cli("layers", "rtmpose-t", "--device", "tx2", "--sort", "macs", "--top", 3, "--format", "json").results
    assert [row["macs"] for row in rows] == sorted((row.macs for row in layers("rtmpose-t", "tx2")), reverse=True)[:3]


def test_layers_derives_modules_from_node_names():
    assert {row.name for row in layers("rtmpose-t", "tx2", by="module", depth=1)} >= {"backbone", "head"}


def test_layers_reports_uncounted_layer_as_none(tmp_path):
    counted, uncounted = layers(save_conv_model(tmp_path, tail="y = local.Mystery(c)"), "tx2")
    assert counted.macs > 0
    assert (uncounted.macs, uncounted.expected_ms, uncounted.uncounted) == (None, None, 1)


def test_layers_suggestion_predicts_gain_of_channel_alignment(tmp_path):
    unaligned, aligned = (layers(save_conv_model(tmp_path, (count, count), 128), "xavier_nx") for count in (65, 64))
    (finding,) = [suggestion for suggestion in unaligned.findings if "multiples of 8" in suggestion.remedy]
    gain_ms = unaligned.projection.expected.latency_ms - aligned.projection.expected.latency_ms
    assert finding.gain_ms == pytest.approx(gain_ms, rel=0.25)
    assert not [suggestion for suggestion in aligned.findings if "multiples" in suggestion.remedy]


@pytest.mark.parametrize(
    ("output_format", "name", "expected"),
    [
        ("table", "[red]x[/]", "[red]x[/]"),
        ("table", "a\x1b[2Jb", "a\\x1b[2Jb"),
        ("csv", "=1+1", "'=1+1"),
        ("markdown", "a|<b>", "a\\|"),
    ],
)
def test_layers_escapes_node_names(cli, tmp_path, output_format, name, expected):
    model = onnx.load(save_conv_model(tmp_path))
    model.graph.node[0].name = name
    onnx.save(model, tmp_path / "named.onnx")
    assert expected in cli("layers", tmp_path / "named.onnx", "--device", "tx2", "--format", output_format).out
