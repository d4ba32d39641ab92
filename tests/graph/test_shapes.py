"""Compare the shape of every tensor in randomly generated graphs with onnxruntime."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from roofline.io.ort import onnxruntime
from roofline.workload.counts import load_workload
from tests.graphs import save_model


class RandomNetwork:
    """A network of random layers. The shapes that later layers need come only from running it."""

    def __init__(self, rng):
        self.rng, self.nodes, self.initializers, self.output_name, self.macs = rng, [], [], "x", 0
        self.input_shape = self.shape = (
            rng.randint(1, 2),
            rng.choice([3, 4, 8]),
            rng.randint(24, 48),
            rng.randint(24, 48),
        )
        self.opset = rng.choice([13, 17, 19, 21])

    def add_constant(self, value, dtype=np.int64):
        self.initializers.append(numpy_helper.from_array(np.asarray(value, dtype), f"k{len(self.initializers)}"))
        return self.initializers[-1].name

    def add_node(self, op, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def build_model(self, outputs):
        input_info = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", self.input_shape[1], "h", "w"])
        output_infos = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", [input_info], output_infos, self.initializers)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def compute_shapes(self, outputs):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.build_model(outputs).SerializeToString(), options)
        return [value.shape for value in session.run(None, {"x": np.zeros(self.input_shape, np.float32)})]

    def add_random_layer(self):
        builders = [add_conv, add_deconv, add_pool, add_slice] if min(self.shape[2:]) >= 8 else [add_deconv]
        builders = (
            builders[::2]
            if max(self.shape[2:]) > 150 and len(builders) > 1
            else [*builders, add_resize, add_reshape, add_pad, add_attention]
        )
        self.output_name = self.rng.choice(builders)(self, self.rng, self.output_name)
        self.shape = self.compute_shapes([self.output_name])[0]


def choose_pair(rng, *choices):
    return [rng.choice(choices), rng.choice(choices)]


def add_conv(net, rng, x):
    groups = rng.choice([1, net.shape[1]])
    weight = np.ones((groups * rng.randint(1, 3), net.shape[1] // groups, *choose_pair(rng, 1, 2, 3)))
    padding = rng.choice(
        [{"auto_pad": "SAME_UPPER"}, {"pads": choose_pair(rng, 0, 1) * 2, "dilations": choose_pair(rng, 1, 2)}]
    )
    y = net.add_node(
        "Conv", x, net.add_constant(weight, np.float32), group=groups, strides=choose_pair(rng, 1, 2, 3), **padding
    )
    net.macs += np.prod(net.compute_shapes([y])[0]) * weight[0].size
    return y


def add_deconv(net, rng, x):
    weight = np.ones((net.shape[1], rng.randint(1, 4), *choose_pair(rng, 3, 4)))
    net.macs += np.prod(net.shape) * weight[0].size
    attributes = {"strides": [2, 2], "pads": choose_pair(rng, 0, 1) * 2, "output_padding": choose_pair(rng, 0, 1)}
    return net.add_node("ConvTranspose", x, net.add_constant(weight, np.float32), **attributes)


def add_pool(net, rng, x):
    attributes = {
        "kernel_shape": choose_pair(rng, 2, 3),
        "strides": choose_pair(rng, 1, 2, 3),
        "pads": choose_pair(rng, 0, 1) * 2,
    }
    return net.add_node(rng.choice(["MaxPool", "AveragePool"]), x, ceil_mode=rng.randint(0, 1), **attributes)


def add_slice(net, rng, x):
    start, end, step = rng.choice([(1, 2**62, 2), (-1, -(2**62), -1), (-7, -1, 1), (5, 0, -2)])
    return net.add_node("Slice", x, *(net.add_constant([value]) for value in (start, end, rng.choice([2, -1]), step)))


def add_resize(net, rng, x):
    scales = net.add_constant([1, 1, *choose_pair(rng, 1.1, 1.5, 1.7, 2)], np.float32)
    if rng.random() < 0.5:
        return net.add_node("Resize", x, "", scales)
    sizes = net.add_node("Floor", net.add_node("Mul", net.add_node("Cast", net.add_node("Shape", x), to=1), scales))
    return net.add_node("Resize", x, "", "", net.add_node("Cast", sizes, to=7))


def add_reshape(net, rng, x):
    shape = net.add_node("Shape", x)
    swapped = [net.add_node("Gather", shape, net.add_constant([axis])) for axis in (0, 3, -2)]
    return net.add_node("Reshape", x, net.add_node("Concat", swapped[0], net.add_constant([-1]), *swapped[1:], axis=0))


def add_pad(net, rng, x):
    """Pad to a multiple of 7, as windowed attention does."""
    window_size = net.add_constant(7)
    padding = net.add_node(
        "Mod", net.add_node("Sub", window_size, net.add_node("Mod", net.add_node("Shape", x), window_size)), window_size
    )
    end_pads = net.add_node("Mul", padding, net.add_constant([0, 0, 1, 1]))
    return net.add_node("Pad", x, net.add_node("Concat", net.add_constant([0] * 4), end_pads, axis=0))


def add_attention(net, rng, x):
    net.macs += 2 * np.prod(net.shape) * net.shape[2]
    scores = net.add_node("FusedMatMul", x, x, transB=1, domain="com.microsoft")
    return net.add_node("Einsum", net.add_node("Softmax", scores), x, equation="...ij,...jk->...ik")


@pytest.mark.parametrize("seed", range(60))
def test_shapes_and_macs_match_onnxruntime(tmp_path, seed):
    net = RandomNetwork(random.Random(seed))
    for _ in range(7):
        net.add_random_layer()
    names = [node.output[0] for node in net.nodes]
    expected_shapes = dict(zip(names, net.compute_shapes(names), strict=True))
    net.rng.shuffle(net.nodes)
    onnx.save(net.build_model([net.output_name]), tmp_path / "net.onnx")
    workload = load_workload(tmp_path / "net.onnx", ["x".join(map(str, net.input_shape))])
    assert {tensor.name: tensor.shape for node in workload.graph.nodes for tensor in node.outputs} == expected_shapes
    assert (workload.macs, workload.uncounted) == (net.macs, ())


@pytest.mark.parametrize(("step", "expected"), [(-1, (-1,)), (1, None)])
def test_slice_exposes_only_negative_steps(tmp_path, step, expected):
    text = "(float[1,3,4,4] x) => (float[] y) { y = Slice(x, starts, ends, axes, steps) }"
    path = save_model(tmp_path, text, starts=[min(step, 0)], ends=[9 * step], axes=[1], steps=[step])
    assert load_workload(path).graph.nodes[0].attributes.get("steps") == expected
