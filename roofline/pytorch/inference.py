"""Running a user's module for inference without modifying it."""

import copy
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import parse_input
from roofline.pytorch.imports import format_error, import_extra

# Unlike an ONNX file, a module has to run, so its input has to fit in memory.
MAX_INPUT_ELEMENTS = 2**28


def create_arguments(module: Any, example_input: Any) -> tuple[Any, ...]:
    """Return the arguments of `forward` for `example_input`: a tensor, a shape, or a tuple or list of those."""
    torch = import_extra("torch")
    name = type(module).__name__
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"Expected a torch.nn.Module, not a {name}.")
    if any(torch.nn.parameter.is_lazy(tensor) or tensor.is_meta for tensor in _list_tensors(module)):
        raise InputError(f"{name} has lazy or meta weights. Move it to the CPU and run it once first.")
    is_argument_list = isinstance(example_input, tuple | list) and not _is_shape(example_input)
    values = tuple(example_input) if is_argument_list else (example_input,)
    if example_input is None or not values:
        raise InputError(f"{name} needs an example input: a tensor, or a shape such as 1x3x256x192.")
    return tuple(_create_argument(module, value) for value in values)


@contextmanager
def preserve_module_state(module: Any, error_prefix: str) -> Iterator[None]:
    """Set `module` to evaluation mode, and restore its modes, attributes, hooks and buffers on exit.

    An exception in the block is re-raised as an `InputError` whose message starts with `error_prefix`.
    """
    torch = import_extra("torch")
    attributes = [(vars(submodule), dict(vars(submodule))) for submodule in module.modules()]
    containers = [
        (value, copy.copy(value))
        for _, saved in attributes
        for value in saved.values()
        if isinstance(value, dict | list | set)
    ]
    buffers = [(buffer, buffer.clone()) for buffer in module.buffers()]
    modes = [(submodule, submodule.training) for submodule in module.modules()]
    was_fastpath_enabled = torch.backends.mha.get_fastpath_enabled()
    try:
        torch.backends.mha.set_fastpath_enabled(False)  # it fuses a transformer layer into one opaque operator
        with torch.no_grad(), torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
            module.eval()
            with redirect_stdout(sys.stderr):  # stdout is reserved for results
                yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{error_prefix}: {format_error(error)}") from error
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fastpath_enabled)
        for container, saved in (*attributes, *containers):
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(saved)
        for buffer, saved in buffers:
            buffer.data.copy_(saved)
        for submodule, training in modes:
            submodule.training = training  # a scripted module keeps its mode outside its attributes


def _list_tensors(module: Any) -> list[Any]:
    return [*module.parameters(), *module.buffers()]


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and bool(value) and all(type(size) is int for size in value)


def _create_argument(module: Any, value: Any) -> Any:
    torch = import_extra("torch")
    if isinstance(value, torch.Tensor):
        return value.detach().clone()  # a module may work in place
    if hasattr(value, "__array__"):
        return torch.tensor(value)
    if not isinstance(value, str) and not _is_shape(value):
        return value
    _, shape = parse_input(value if isinstance(value, str) else format_shape(tuple(value)))
    if math.prod(shape) > MAX_INPUT_ELEMENTS:
        raise InputError(f"The input {format_shape(shape)} exceeds the limit of {MAX_INPUT_ELEMENTS:,} elements.")
    reference = next((tensor for tensor in _list_tensors(module) if tensor.is_floating_point()), torch.zeros(()))
    return torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(reference)
