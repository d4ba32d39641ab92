"""Build small ONNX files from ONNX's text syntax."""

import numpy as np
import onnx
from onnx import numpy_helper


def save_model(directory, text, opset=17, name="model", functions="", **initializers):
    """Save `text`, of the form `(inputs) => (outputs) { nodes }`. A tuple in `initializers` is a weight shape."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} net {text} {functions}")
    for key, value in initializers.items():
        array = np.ones(value, np.float32) if isinstance(value, tuple) else np.asarray(value)
        model.graph.initializer.append(numpy_helper.from_array(array, key))
    path = directory / f"{name}.onnx"
    onnx.save(model, path)
    return path


def save_conv_model(directory, channels=(16, 32), size=32, name="model", tail="y = Relu(c)", opset=17, **initializers):
    """Save one padded 3x3 convolution with the output `c`, followed by the nodes in `tail`."""
    text = f"(float[N,{channels[0]},{size},{size}] x) => (float[] y) {{ c = Conv<pads=[1,1,1,1]>(x, w) \n {tail} }}"
    return save_model(directory, text, opset, name, w=(channels[1], channels[0], 3, 3), **initializers)
