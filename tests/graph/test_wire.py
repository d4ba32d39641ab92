import random
import tracemalloc

import numpy as np
import onnx
import pytest

import roofline
from roofline.graph.reader import iter_stored_tensors, read_model
from tests.graphs import save_conv_model, save_model

IF_MODEL = """(float[1,600] x, bool c) => (float[] y) {
    r = Reshape(x, shape)
    y = If(c) <then_branch = a () => (float[] t) { t = MatMul(r, w) },
               else_branch = b () => (float[] e) { e = Add(r, bias) }> }"""


def save_random_model(directory, rng):
    """Save raw and typed tensors, above and below MAX_INLINE_BYTES, in the main graph and in a subgraph."""
    model = onnx.load(save_model(directory, IF_MODEL, shape=np.array([1, -1]), w=(600, 2), bias=(600,)))
    branch = model.graph.node[1].attribute[0].g
    for index in range(8):
        values = np.arange(rng.choice([0, 1, 255, 256, 257, 5000]), dtype=rng.choice(["float32", "int64", "float16"]))
        dtype, raw = onnx.helper.np_dtype_to_tensor_dtype(values.dtype), rng.random() < 0.5
        tensor = onnx.helper.make_tensor(f"t{index}", dtype, values.shape, values.tobytes() if raw else values, raw)
        if rng.random() < 0.5:
            rng.choice([model.graph, branch]).initializer.append(tensor)
        else:
            rng.choice([model.graph, branch]).node.append(
                onnx.helper.make_node("Constant", [], [f"t{index}"], value=tensor)
            )
    onnx.save(model, directory / "model.onnx")
    return directory / "model.onnx"


@pytest.mark.parametrize("seed", range(10))
def test_read_model_matches_protobuf_parser(tmp_path, seed):
    path = save_random_model(tmp_path, random.Random(seed))
    file, expected_model = read_model(path), onnx.load(path)
    for actual, expected in zip(iter_stored_tensors(file.proto), iter_stored_tensors(expected_model), strict=True):
        np.testing.assert_array_equal(file.read_tensor(actual), onnx.numpy_helper.to_array(expected), strict=True)
        actual.CopyFrom(expected)
    assert file.proto == expected_model


@pytest.mark.parametrize("seed", range(4))
def test_corrupt_file_yields_result_or_input_error(tmp_path, seed):
    rng = random.Random(seed)
    path = (
        save_conv_model(tmp_path, (2, 2))
        if seed % 2
        else save_model(tmp_path, IF_MODEL, shape=[1, -1], w=(600, 1), bias=(1,))
    )
    original, rejection_count = path.read_bytes(), 0
    for _ in range(400):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(-100, min(len(data), 300))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            assert roofline.project(path, "tx2")[0].expected.latency_ms > 0
        except roofline.InputError as error:
            assert path.name in str(error)
            rejection_count += 1
    assert 0 < rejection_count < 400


def test_read_model_does_not_load_weights(tmp_path):
    path = save_conv_model(tmp_path, (1024, 1024))
    tracemalloc.start()
    file = read_model(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < path.stat().st_size / 100
    assert tuple(file.proto.graph.initializer[0].dims) == (1024, 1024, 3, 3)
