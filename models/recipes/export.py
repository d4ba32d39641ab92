"""Exporting a recipe to a small ONNX file that has no weights."""

import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnx import TensorProto
from torch import nn

from models.recipes.graph_passes import inline_constants, remove_dead_nodes, shorten_names
from models.recipes.recipe import Recipe
from models.recipes.shape_arithmetic import simplify_shape_arithmetic

# Small for speed, and different from every published size, so that a traced constant size fails the catalogue tests.
TRACE_SIZE = (128, 192)


def write_graph(recipe: Recipe, path: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        traced_path = Path(directory, "traced.onnx")
        _trace_module(recipe, traced_path)
        model = onnx.load(traced_path, load_external_data=False)
        weight_names = {tensor.name for tensor in model.graph.initializer if tensor.data_type == TensorProto.FLOAT}
        inline_constants(model.graph)
        simplify_shape_arithmetic(model, Path(directory), recipe.size if recipe.fixed_size else None)
    remove_dead_nodes(model.graph)
    _remove_weights(model.graph, weight_names, f"{recipe.name}.weights")
    shorten_names(model.graph)
    model.graph.name = recipe.name
    path.write_bytes(model.SerializeToString())


def _trace_module(recipe: Recipe, path: Path) -> None:
    torch.manual_seed(0)
    module = recipe.build().eval()
    _make_weights_distinct(module)
    image = torch.zeros(1, 3, *(recipe.size if recipe.fixed_size else TRACE_SIZE))
    axes = {0: "batch"} if recipe.fixed_size else {0: "batch", 2: "height", 3: "width"}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # Only the TorchScript exporter writes opset 13 and names nodes by module path.
        torch.onnx.export(
            module,
            (image,),
            str(path),
            input_names=["input"],
            dynamic_axes={"input": axes},
            opset_version=recipe.opset,
            dynamo=False,
        )


def _make_weights_distinct(module: nn.Module) -> None:
    """Add noise to the tensors of `module`. The exporter deduplicates equal ones, reducing the weight count."""
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.add_(torch.rand_like(tensor), alpha=1e-4)


def _remove_weights(graph: onnx.GraphProto, weight_names: set[str], location: str) -> None:
    offset = 0
    for tensor in graph.initializer:
        if tensor.name in weight_names:
            length = 4 * torch.Size(tensor.dims).numel()
            tensor.ClearField("raw_data")
            tensor.ClearField("external_data")
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in (("location", location), ("offset", offset), ("length", length)):
                tensor.external_data.add(key=key, value=str(value))
            offset += length
