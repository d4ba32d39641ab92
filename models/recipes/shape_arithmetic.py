"""Removing the repeated shape arithmetic of a dynamic export, which is most of the nodes of Lite-HRNet.

The graph is run at several sizes. A value that depends only on shapes and is the same in every run becomes a
constant, and values that are equal to each other in every run are computed once.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from models.recipes.graph_passes import rename_inputs
from roofline.io.ort import onnxruntime

# Batch, height and width. Every network accepts multiples of 64.
SIZES = ((1, 128, 192), (2, 256, 128), (3, 192, 320))
# If a network also accepts these, they distinguish values that differ only by rounding or at a limit.
EDGE_CASE_SIZES = ((1, 160, 224), (1, 136, 104), (1, 147, 205), (1, 64, 64))

type Values = list[NDArray[Any]]  # the value of one tensor in each run


def simplify_shape_arithmetic(model: onnx.ModelProto, directory: Path, fixed_size: tuple[int, int] | None) -> None:
    """Simplify `model` in place. `directory` is the export directory, which contains any external weights."""
    graph = model.graph
    names = _find_shape_tensors(graph)
    if not names:
        return
    reshapes = [node for node in graph.node if node.op_type == "Reshape" and node.input[1] in names]
    reshaped = [node.input[0] for node in reshapes]
    values = _evaluate_tensors(model, list(dict.fromkeys(names + reshaped)), directory, fixed_size)

    for node in reshapes:
        target = _infer_constant_target(values[node.input[0]], values[node.input[1]])
        if target is not None:
            node.input[1] = f"{node.output[0]}/target"
            graph.initializer.append(numpy_helper.from_array(np.array(target, np.int64), node.input[1]))

    name_by_values: dict[object, str] = {}
    replacements = {}
    for name in names:
        runs = tuple((value.dtype, value.shape, value.tobytes()) for value in values[name])
        if len(set(runs)) == 1:
            replacements[name] = f"{name}/constant"
            graph.initializer.append(numpy_helper.from_array(values[name][0], replacements[name]))
        else:
            replacements[name] = name_by_values.setdefault(runs, name)
    rename_inputs(graph, replacements)


def _find_shape_tensors(graph: onnx.GraphProto) -> list[str]:
    """Return the tensors of `graph` that depend on no input value and no weight, in topological order."""
    static_names = {""} | {tensor.name for tensor in graph.initializer if _is_literal(tensor)}
    names = []
    for node in graph.node:
        if node.op_type == "Shape" or static_names.issuperset(node.input):
            static_names.update(node.output)
            names += node.output
    return names


def _is_literal(tensor: onnx.TensorProto) -> bool:
    return tensor.data_type != onnx.TensorProto.FLOAT or "Constant" in tensor.name


def _evaluate_tensors(
    model: onnx.ModelProto, names: list[str], directory: Path, fixed_size: tuple[int, int] | None
) -> dict[str, Values]:
    output_count = len(model.graph.output)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    probe_path = directory / "probe.onnx"
    probe_path.write_bytes(model.SerializeToString())
    del model.graph.output[output_count:]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(probe_path, options)

    def run_session(batch: int, height: int, width: int) -> Values:
        return list(session.run(names, {"input": np.zeros((batch, 3, height, width), np.float32)}))

    if fixed_size:
        runs = [run_session(batch, *fixed_size) for batch in (1, 3)]
    else:
        runs = [run_session(*size) for size in SIZES]
        errors = onnxruntime.capi.onnxruntime_pybind11_state
        for size in EDGE_CASE_SIZES:
            try:
                runs.append(run_session(*size))
            except errors.Fail, errors.InvalidArgument, errors.RuntimeException:
                continue  # the feature map shapes do not match at this size
    return {name: [run[index] for run in runs] for index, name in enumerate(names)}


def _infer_constant_target(sources: Values, targets: Values) -> list[int] | None:
    """Return a constant Reshape target that uses 0 (copy the axis) and -1 (infer it), or None if none exists."""
    target = []
    for axis in range(len(targets[0])):
        sizes = [int(value[axis]) for value in targets]
        if len(set(sizes)) == 1:
            target.append(sizes[0])
        elif axis < sources[0].ndim and sizes == [source.shape[axis] for source in sources]:
            target.append(0)
        else:
            target.append(-1)
    return target if target.count(-1) <= 1 else None
