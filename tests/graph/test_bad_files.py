import numpy as np
import onnx
import pytest

from roofline.graph import limits, wire
from tests.graphs import save_conv_model, save_model


def get_error_message(cli, path, *options):
    result = cli("project", path, "--device", "xavier_nx", *options)
    assert (result.status, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert path.name in result.err
    return result.err


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("m.onnx", b"", "empty"),
        ("m.onnx", b"\n<!DOCTYPE html><html></html>", "HTML"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("m.pt", b"PK\x03\x04" + bytes(40), "torch.onnx.export"),
        ("m.onnx", b"PK\x03\x04" + bytes(40), "torch.onnx.export"),
        ("m.engine", b"ptrt" + bytes(40), "ONNX file that it was built from"),
        ("m.tflite", b"\x1c\0\0\0TFL3" + bytes(40), "tf2onnx"),
    ],
)
def test_read_model_identifies_other_file_formats(cli, tmp_path, name, content, remedy):
    (tmp_path / name).write_bytes(content)
    assert remedy in get_error_message(cli, tmp_path / name)


@pytest.mark.parametrize("size_fraction", [0.01, 0.5, 0.99])
def test_read_model_rejects_truncated_file(cli, tmp_path, size_fraction):
    path = save_conv_model(tmp_path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * size_fraction)])
    assert "is truncated" in get_error_message(cli, path)


def test_read_model_enforces_field_limit(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "MAX_FIELDS", 1000)
    (tmp_path / "m.onnx").write_bytes(b"\x08\x01" * 2000)
    assert "limit of 1,000 fields" in get_error_message(cli, tmp_path / "m.onnx")


def test_load_graph_rejects_cyclic_graph(cli, tmp_path):
    path = save_model(tmp_path, "(float[1,4] x) => (float[] y) { a = Add(x, y) y = Relu(a) }")
    assert "cycle" in get_error_message(cli, path)


def test_load_graph_rejects_undefined_tensor(cli, tmp_path):
    assert "'undefined'" in get_error_message(
        cli, save_model(tmp_path, "(float[1,4] x) => (float[] y) { y = Add(x, undefined) }")
    )


def test_load_graph_rejects_excess_node_outputs(cli, tmp_path):
    path = save_model(tmp_path, "(float[1,4] x) => (float[] y) { a, b = Constant<value_float=1.0>()  y = Add(x, b) }")
    assert "too many outputs" in get_error_message(cli, path)


def test_dynamic_shape_error_suggests_valid_input_option(cli, tmp_path):
    path = save_conv_model(tmp_path, size="S")
    option = get_error_message(cli, path).partition("--input ")[2].strip()
    assert cli("project", path, "--device", "tx2", "--input", option).status == 0


def test_load_graph_rejects_channels_last_input(cli, tmp_path):
    assert "channels go second" in get_error_message(cli, save_conv_model(tmp_path), "--input", "1x32x32x16")


def test_load_graph_rejects_size_incompatible_with_position_embedding(cli, tmp_path):
    text = """(float[1,3,32,32] x) => (float[] y) {
        p = Conv<strides=[16,16]>(x, w)  t = Reshape(p, shape)  [embed] y = Add(t, positions) }"""
    path = save_model(tmp_path, text, w=(8, 3, 16, 16), shape=np.array([1, 8, -1]), positions=(1, 8, 4))
    message = get_error_message(cli, path, "--input", "1x3x48x48")
    assert "'embed'" in message
    assert "1x3x32x32" in message


@pytest.mark.parametrize("path_type", ["relative", "absolute", "link"])
def test_load_graph_rejects_external_data_outside_model_directory(cli, tmp_path, path_type):
    outside_path, directory = tmp_path / "outside.bin", tmp_path / "model"
    outside_path.write_bytes(np.array([2, 2]).tobytes())
    directory.mkdir()
    (directory / "link.bin").symlink_to(outside_path)
    path = save_model(directory, "(float[1,4] x) => (float[] y) { y = Reshape(x, shape) }", shape=np.array([2, 2]))
    model = onnx.load(path)
    location = {"relative": "../outside.bin", "absolute": str(outside_path), "link": "link.bin"}[path_type]
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    path.write_bytes(model.SerializeToString())
    assert "outside the model's directory" in get_error_message(cli, path)


def test_load_graph_enforces_constant_size_limit(cli, tmp_path):
    text = """(float[1,4] x) => (float[] y) {
        big = ConstantOfShape<value=int64[1]{2}>(size)  shape = Slice(big, start, end)  y = Reshape(x, shape) }"""
    path = save_model(tmp_path, text, size=np.array([10**12]), start=np.array([0]), end=np.array([2]))
    assert "exceeds the limit" in get_error_message(cli, path)


def test_load_graph_rejects_recursive_function(cli, tmp_path):
    function = '<domain: "local", opset_import: ["": 17, "local": 1]> f (a) => (b) { b = local.f(a) }'
    path = save_model(tmp_path, "(float[1,4] x) => (float[] y) { y = local.f(x) }", functions=function)
    assert f"limit of {limits.MAX_NESTING}" in get_error_message(cli, path)


def test_load_graph_rejects_exponential_function_expansion(cli, tmp_path):
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    functions = f"{header} f0 (a) => (b) {{ b = Relu(a) }}"
    for level in range(1, 23):
        functions += f"{header} f{level} (a) => (b) {{ m = local.f{level - 1}(a)  b = local.f{level - 1}(m) }}"
    path = save_model(tmp_path, "(float[1,4] x) => (float[] y) { y = local.f22(x) }", functions=functions)
    assert f"limit of {limits.MAX_NODES:,} nodes" in get_error_message(cli, path)


@pytest.mark.parametrize("node", ['Einsum<equation="ij,jk">(x, "")', 'Concat<axis=0>(x, "", x)'])
def test_omitted_variadic_input_is_input_error(cli, tmp_path, node):
    path = save_model(tmp_path, f"(float[4,4] x) => (float[] y) {{ y = {node} }}")
    result = cli("project", path, "--device", "tx2")
    assert (result.status, "has an empty name" in " ".join(result.err.split())) == (2, True)
