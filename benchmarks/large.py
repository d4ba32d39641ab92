"""Inputs of ten times the usual size, for the benchmarks."""

import random
import shutil
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from roofline.io.files import get_data_directory

_EXTERNAL_DATA = [onnx.StringStringEntryProto(key="location", value="absent.bin")]


def write_deep_graph(path: Path, node_count: int) -> Path:
    """Write `node_count` nodes in blocks of five, with widths that rarely repeat so that caches do not hit."""
    rng, nodes, weights, previous = random.Random(0), [], [], "x"
    for block in range(node_count // 5):
        width = rng.randrange(8, 2000)
        expanded, added, sigmoid, gated, reduced = (f"/stage{block // 100}/{block}/{part}" for part in "absmc")
        for name, dims in ((f"{expanded}.w", (width, 32, 1, 1)), (f"{reduced}.w", (32, width, 1, 1))):
            weights.append(
                TensorProto(name=name, data_type=1, dims=dims, data_location="EXTERNAL", external_data=_EXTERNAL_DATA)
            )
        steps = [
            ("Conv", [previous, f"{expanded}.w"], expanded),
            ("Sigmoid", [expanded], sigmoid),
            ("Mul", [expanded, sigmoid], gated),
            ("Conv", [gated, f"{reduced}.w"], reduced),
            ("Add", [reduced, previous], added),
        ]
        nodes += [helper.make_node(op, inputs, [output], output) for op, inputs, output in steps]
        previous = added
    return _write_model(path, nodes, weights, (1, 32, 16, 16), previous)


def write_large_weights_graph(path: Path, size_mb: int) -> Path:
    """Write a graph with `size_mb` of embedded weights, up to protobuf's limit of 2 GiB."""
    layer_count, raw_data = size_mb // 16, bytes(4 * 2000 * 2000)
    weights = [TensorProto(name=f"w{n}", data_type=1, dims=(2000, 2000), raw_data=raw_data) for n in range(layer_count)]
    nodes = [helper.make_node("MatMul", [f"t{n}" if n else "x", f"w{n}"], [f"t{n + 1}"]) for n in range(layer_count)]
    return _write_model(path, nodes, weights, (1, 2000), f"t{layer_count}")


def copy_catalogue_models(directory: Path, count: int) -> Path:
    """Copy `count` catalogue models and their cards to `directory`."""
    directory.mkdir()
    cards = sorted(get_data_directory("models").glob("*.yaml"))
    for index in range(count):
        card = cards[index * 5 % len(cards)]
        shutil.copy(card.with_suffix(".onnx"), directory / f"m{index}.onnx")
        lines = [line for line in card.read_text().splitlines() if not line.startswith("name:")]
        (directory / f"m{index}.yaml").write_text("\n".join(lines))
    return directory


def _write_model(
    path: Path, nodes: list[onnx.NodeProto], weights: list[TensorProto], shape: tuple[int, ...], output: str
) -> Path:
    inputs_and_outputs = (
        [helper.make_tensor_value_info("x", 1, shape)],
        [helper.make_tensor_value_info(output, 1, None)],
    )
    graph = helper.make_graph(nodes, "large", *inputs_and_outputs, weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString())
    return path
