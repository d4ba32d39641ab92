"""Converting the model arguments of the Python API, which may be in memory or named, to paths."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import wraps
from itertools import chain, count
from pathlib import Path
from typing import Any, cast

from google.protobuf.message import EncodeError

from roofline.arguments import ensure_list
from roofline.errors import InputError
from roofline.graph.protos import ModelProto
from roofline.io.files import StrPath
from roofline.io.named_path import NamedPath

# A path, a catalogue name, a ModelProto or an nn.Module; a list of those; or a mapping from names to those.
type ModelArgument = Any


@contextmanager
def bind_models(
    models: ModelArgument, example_input: Any = None, *, as_files: bool = False, default_name: str = "model"
) -> Iterator[list[StrPath]]:
    """Yield a path for each of `models`. A module is exported to a temporary file, as is a proto if `as_files`.

    `example_input` is that of every module, or a mapping that has one for each module's name and no other key.
    """
    entries = list(_flatten_models(models))
    used_names = {name for name, _ in entries if name is not None}
    if len(used_names) < sum(name is not None for name, _ in entries):
        raise InputError("Two models have the same name. Give each a unique one.")
    module_names = {name for name, model in entries if _is_module(model)}
    if module_names and example_input is None:
        raise InputError("A PyTorch module needs example_input: a tensor, or a tuple of tensors, for `forward`.")
    has_input_per_name = isinstance(example_input, Mapping) and example_input.keys() == module_names
    with ExitStack() as stack:
        paths: list[StrPath] = []
        for name, model in entries:
            if isinstance(model, str | os.PathLike):
                paths.append(model if name is None else NamedPath(model, name))
                continue
            stem = getattr(model, "original_name", type(model).__name__) if _is_module(model) else default_name
            model_name = name or _reserve_name(stem, used_names)
            model_input = example_input.get(name) if has_input_per_name else example_input
            try:
                paths.append(_bind_in_memory_model(model, model_name, model_input, as_files, stack))
            except InputError as error:
                paths.append(NamedPath(f"<{model_name}>", model_name, is_temporary=True, error=error))
        yield paths


@contextmanager
def bind_model(
    model: ModelArgument, example_input: Any = None, *, as_files: bool = False, default_name: str = "model"
) -> Iterator[StrPath]:
    """Yield the path of an argument that must be one model."""
    entries = [model if name is None else {name: model} for name, model in _flatten_models(model)]
    if len(entries) != 1:
        raise InputError(f"`{default_name}` takes one model, got {len(entries)}.")
    with bind_models(entries, example_input, as_files=as_files, default_name=default_name) as paths:
        yield paths[0]


def accept_in_memory_model[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that has the parameters `model`, first, and `example_input`, and that needs a file."""

    @wraps(function)
    def call_with_file(model: ModelArgument | None = None, **keywords: Any) -> R:
        binding = nullcontext() if model is None else bind_model(model, keywords.get("example_input"), as_files=True)
        with binding as path:
            return cast(Callable[..., R], function)(path, **keywords)

    return cast(Callable[P, R], call_with_file)


def materialize_model(models: ModelArgument, example_input: Any = None) -> AbstractContextManager[list[StrPath]]:
    """Bind `models` for onnxruntime, which reads files."""
    return bind_models(models, example_input, as_files=True)


@contextmanager
def bind_detector(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield `options` with an in-memory `detector` as a file, which worker processes can read.

    A module is exported at `detector_input`.
    """
    detector, shape = options.get("detector"), options.get("detector_input")
    if not isinstance(detector, ModelProto) and not _is_module(detector):
        yield dict(options)
        return
    if _is_module(detector) and shape is None:
        raise InputError("A PyTorch module as `detector` needs detector_input: its input shape, such as 1x3x320x320.")
    with bind_model(detector, shape, as_files=True, default_name="detector") as path:
        if isinstance(path, NamedPath) and path.error:
            raise InputError(f"detector: {path.error}") from path.error
        yield {**options, "detector": path}


def _is_module(model: object) -> bool:
    return hasattr(model, "forward")


def _flatten_models(models: ModelArgument) -> Iterator[tuple[str | None, Any]]:
    """Yield each model with its name, if it has one, and validate the types of both."""
    is_single = models is None or _is_module(models) or isinstance(models, bytearray | memoryview)
    for item in [models] if is_single else ensure_list(models):
        entries: Iterable[tuple[Any, Any]] = item.items() if isinstance(item, Mapping) else [(None, item)]
        for name, model in entries:
            if isinstance(item, Mapping) and not (isinstance(name, str) and name.strip() and name.isprintable()):
                raise InputError(f"A model's name must be a non-empty, printable string, got {name!r}.")
            if not isinstance(model, str | os.PathLike | ModelProto) and not _is_module(model):
                raise InputError(
                    f"A model cannot be of type {type(model).__name__}. "
                    "Pass a path, a catalogue name, an onnx.ModelProto or an nn.Module."
                )
            yield name, model


def _reserve_name(stem: str, used_names: set[str]) -> str:
    """Return the first of `stem`, `stem_2` and so on that is not in `used_names`, and add it."""
    name = next(name for name in chain([stem], (f"{stem}_{number}" for number in count(2))) if name not in used_names)
    used_names.add(name)
    return name


def _bind_in_memory_model(model: Any, name: str, example_input: Any, as_file: bool, stack: ExitStack) -> NamedPath:
    if _is_module(model):
        from roofline.pytorch.export import export_module

        return NamedPath(stack.enter_context(export_module(model, example_input)), name, is_temporary=True)
    if not as_file:
        return NamedPath(f"<{name}>", name, proto=model, is_temporary=True)
    from tempfile import TemporaryDirectory

    directory = stack.enter_context(TemporaryDirectory(prefix="roofline-"))
    path = Path(directory, f"{name if name.isidentifier() and len(name) < 64 else 'model'}.onnx")
    try:
        path.write_bytes(model.SerializeToString())
    except (EncodeError, OSError) as error:
        raise InputError(f"{name}: cannot be written to {directory} ({error}). Save it, and pass the file.") from None
    return NamedPath(path, name, is_temporary=True)
