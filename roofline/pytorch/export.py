"""Exporting a PyTorch module to ONNX."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path
from typing import Any

import onnx

from roofline.graph.source import STATIC_EXPORT_KEY
from roofline.pytorch.imports import import_extra
from roofline.pytorch.inference import create_arguments, preserve_module_state

# The lowest opset that can express the module is used, because it decomposes operators that older runtimes lack, such
# as HardSwish (14) and LayerNormalization (17). 14 adds attention, and 16 adds GridSample.
OPSETS = (13, 14, 16, 17)
MAX_OPSET = 20  # the highest that the TorchScript exporter supports


@contextmanager
def export_module(module: Any, example_input: Any) -> Iterator[Path]:
    """Yield a temporary ONNX file of `module` in evaluation mode, named after its class. `module` is not modified.

    `example_input` is a tensor, a shape (`"1x3x256x192"` or a tuple of sizes), or a tuple of those for a module with
    several arguments. The graph has the example's shapes.
    """
    torch = import_extra("torch")
    arguments = create_arguments(module, example_input)
    name = re.sub(r"\W", "_", getattr(module, "original_name", type(module).__name__))
    with tempfile.TemporaryDirectory(prefix="roofline-") as directory:
        path = Path(directory, f"{name}.onnx")
        with preserve_module_state(module, f"{name} does not run on the example input"):
            module(*arguments)
        with preserve_module_state(module, f"{name} cannot be exported to ONNX"):
            if not isinstance(module, torch.jit.ScriptModule):
                arguments = _bind_scalars(module, arguments)
            for opset in OPSETS:
                with suppress(torch.onnx.errors.OnnxExporterError):
                    _write_onnx(module, arguments, path, opset)
                    break
            else:
                _write_onnx(module, arguments, path, MAX_OPSET)
        with path.open("ab") as file:  # protobuf merges concatenated messages, so the weights are not read again
            marker = onnx.StringStringEntryProto(key=STATIC_EXPORT_KEY, value="1")
            file.write(onnx.ModelProto(metadata_props=[marker]).SerializeToString())
        yield path


def _bind_scalars(module: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Bind the scalar `arguments` to `forward` and return the rest. Flags and defaults are otherwise traced."""
    forward = module.forward
    is_data = [not isinstance(value, int | float | None) for value in arguments]

    def forward_data(*data: Any) -> Any:
        inputs = iter(data)
        return forward(*(next(inputs) if traced else value for value, traced in zip(arguments, is_data, strict=True)))

    module.forward = forward_data
    return tuple(compress(arguments, is_data))


def _write_onnx(module: Any, arguments: tuple[Any, ...], path: Path, opset: int) -> None:
    import_extra("torch").onnx.export(
        module,
        (*arguments, {}),  # the last mapping is interpreted as keyword arguments
        str(path),
        opset_version=opset,
        # This exporter is several times faster than the newer one, needs no onnxscript, and names nodes by module path.
        dynamo=False,
        # The exporter otherwise deduplicates equal tensors, such as untrained biases, reducing the weight count.
        keep_initializers_as_inputs=True,
    )
