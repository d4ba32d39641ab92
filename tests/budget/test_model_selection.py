"""`check` judges the graphs, cards and budgets that the user means."""

from pathlib import Path

import pytest

import roofline
from roofline.errors import InputError
from tests.graphs import save_conv_model, save_model


def save_dynamic_model(directory, name="pose"):
    return save_model(directory, "(float[1,8,H,W] x) => (float[] y) { y = Conv(x, w) }", name=name, w=(8, 8, 1, 1))


def write_files(directory, **text_by_stem):
    for stem, text in text_by_stem.items():
        (directory / f"{stem}.yaml").write_text(text)


def list_checked_inputs(model, **options):
    return sorted(result.inputs[0] for result in roofline.check(model, "tx2", **options))


@pytest.mark.parametrize(
    "names", [".", "*", ["pose.onnx", "pose.yaml", "small.yaml"], ["small.yaml", ".", "../{}/pose.yaml"]]
)
def test_check_judges_each_card_of_a_graph_once(tmp_path, names):
    save_dynamic_model(tmp_path)
    write_files(tmp_path, pose="input: 1x8x64x64", small="graph: pose.onnx\ninput: 1x8x32x32")
    names = [name.format(tmp_path.name) for name in ([names] if isinstance(names, str) else names)]
    assert list_checked_inputs(names, max_macs="1G") == ["1x8x32x32", "1x8x64x64"]


def test_graph_and_card_with_another_stem_are_one_model(tmp_path):
    save_dynamic_model(tmp_path)
    write_files(tmp_path, drone="graph: pose.onnx\ninput: 1x8x32x32")
    assert [result.model for result in roofline.project(["drone.yaml", "pose.onnx"], "tx2")] == ["drone"]


@pytest.mark.parametrize("name", ["v2.onnx", "v2.yaml", "."])
def test_card_that_references_another_graph_than_its_sibling_is_refused(tmp_path, name):
    save_conv_model(tmp_path, name="v1"), save_conv_model(tmp_path, name="v2")
    write_files(tmp_path, v2="graph: v1.onnx")
    with pytest.raises(InputError, match=r"`graph` is v1\.onnx, but the card is named after v2\.onnx"):
        roofline.check(name, "tx2", max_macs="1G")


@pytest.mark.parametrize(("stem", "text"), [("model", ""), ("roofline", "max_macs: 1G\n")])
def test_stored_input_that_contradicts_static_graph_is_refused(tmp_path, stem, text):
    model = save_conv_model(tmp_path, size=64)
    write_files(tmp_path, **{stem: f"{text}input: 1x16x32x32"})
    for options in ({}, {"save_baseline": "base.json"}):
        with pytest.raises(InputError, match=rf"{stem}\.yaml: `input` is 1x16x32x32, but .* fixes 'x' at .*64x64"):
            roofline.check(model, "tx2", max_macs="1G", **options)
    assert list_checked_inputs(model, max_macs="1G", inputs="1x16x16x16") == ["1x16x16x16"]
    assert roofline.project(model, "tx2", inputs="1x16x16x16")[0].macs == 16 * 16 * 16 * 32 * 9


def test_card_input_that_matches_static_graph_allows_another_batch_size(tmp_path):
    model = save_model(tmp_path, "(float[1,8,4,4] x) => (float[] y) { y = Conv(x, w) }", w=(8, 8, 1, 1))
    write_files(tmp_path, model="input: 1x8x4x4")
    assert roofline.project(model, "tx2", batch=4)[0].batch == 4


def test_naming_graph_applies_budget_of_each_of_its_cards(tmp_path):
    save_dynamic_model(tmp_path)
    write_files(
        tmp_path,
        small="graph: pose.onnx\ninput: 1x8x32x32",
        large="graph: pose.onnx\ninput: 1x8x64x64",
        roofline="{max_weights: 1M, budgets: [{models: small.yaml, max_macs: 1G}, {models: large.yaml, max_macs: 1k}]}",
    )
    assert [(result.model, result.passed) for result in roofline.check("pose.onnx", "tx2")] == [
        ("small", True),
        ("large", False),
    ]
    assert [result.model for result in roofline.check("small.yaml", "tx2")] == ["small"]


def test_naming_card_applies_budget_of_its_graph(tmp_path):
    save_conv_model(tmp_path)
    budget = "{max_weights: 1M, budgets: [{models: model.onnx, max_macs: 1k}]}"
    write_files(tmp_path, drone="graph: model.onnx", roofline=budget)
    assert not roofline.check("drone.yaml", "tx2").passed


@pytest.mark.parametrize(
    "text",
    [
        "nc: 1\nkpt_shape: [17, 3]",
        "- person\n- car",
        "",
        "description: exported\nauthor: A\nstride: 32\ntask: pose\nimgsz: [640, 640]",
        "net: !!python/object:train.Net {}",
        "graph: {nodes: 3}\nedges: 2\nlayout: dot",
    ],
)
def test_yaml_file_of_another_tool_is_not_a_card(tmp_path, text):
    save_conv_model(tmp_path)
    write_files(tmp_path, model=text, labels=text)
    for names in (".", "*", "model.onnx", ["model.onnx", "model.yaml"]):
        (result,) = roofline.check(names, "tx2", max_macs="1G")
        assert "model.yaml is not a model card, so it is ignored." in result.assumptions


@pytest.mark.parametrize("text", ["paradgm: top-down", "paradigm: top-down\na: 1\nb: 2", "paradigm: [top-down"])
def test_malformed_card_is_refused(tmp_path, text):
    save_conv_model(tmp_path)
    write_files(tmp_path, model=text)
    with pytest.raises(InputError, match=r"model\.yaml"):
        roofline.check(".", "tx2", max_macs="1G")


@pytest.mark.parametrize("pattern", ["*.onnx", "model.onnx", "[m]odel.onnx"])
def test_brackets_in_budget_directory_are_literal(tmp_path, pattern):
    for name in ("run[1]", "run1"):
        (tmp_path / name).mkdir()
        save_conv_model(tmp_path / name)
    write_files(tmp_path / "run[1]", roofline=f"{{models: '{pattern}', devices: tx2, max_macs: 1G}}")
    assert [Path(result.path).parent.name for result in roofline.check(budget="run[1]/roofline.yaml")] == ["run[1]"]


def test_paradigm_option_overrides_card(tmp_path):
    model = save_conv_model(tmp_path)
    write_files(tmp_path, model="paradigm: one-stage")
    (result,) = roofline.check(model, "tx2", paradigm="top-down", min_fps=1)
    assert (result.paradigm, result.frame.detector) == ("top-down", "rtmdet-nano-person")


def test_paradigm_option_for_several_models_does_not_hide_crop_cost(tmp_path):
    model, other = save_conv_model(tmp_path), save_conv_model(tmp_path, name="other")
    results = roofline.project([model, "rtmpose-t"], "tx2", paradigm="one-stage")
    assert [result.paradigm for result in results] == ["one-stage", "top-down"]
    write_files(tmp_path, other="paradigm: top-down")
    with pytest.raises(InputError, match="its paradigm is top-down, but one-stage is requested"):
        roofline.check([model, other], "tx2", paradigm="one-stage", min_fps=1)


def test_device_with_cuda_core_count_as_sms_is_refused(cli, tmp_path):
    text = (Path(roofline.__file__).parents[1] / "devices/xavier_nx.yaml").read_text()
    write_files(tmp_path, board=text.replace("sms: 6", "sms: 384", 1))
    run = cli("check", save_conv_model(tmp_path), "-d", "board.yaml", "--min-fps", 1)
    assert run.status == 2
    assert "CUDA cores" in run.err
