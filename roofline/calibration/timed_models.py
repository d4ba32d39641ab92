"""Resolution of each timing to the model and input shapes that were timed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from roofline.calibration.readers.timing import Timing, TimingKind
from roofline.catalog.resolver import Model, find_model_files, load_model, resolve_model
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import get_declared_shape
from roofline.graph.reader import read_model
from roofline.io.files import StrPath
from roofline.names import normalize_name
from roofline.projection.network import AnalyzedModel

_MAX_IMAGE_CHANNELS = 4


def analyze_timed_models(
    timings: Sequence[Timing], requested: Sequence[StrPath], discovered: Sequence[Path]
) -> list[AnalyzedModel]:
    """Return the model of each of `timings`.

    `requested` are the values of --model, and `discovered` the graphs among the sources. A match in either overrides
    the path that a timing records.
    """
    requested_paths = [file for name in requested for file in find_model_files(name)]
    candidates = list({path.resolve(): path for path in (*requested_paths, *discovered)}.values())
    analyzed_models = []
    for timing in timings:
        try:
            if len(timings) == len(requested_paths) == 1 or len(timings) == len(candidates) == 1:
                model = _find_only_model(timing, candidates, is_requested=bool(requested_paths))
            else:
                model = _find_model(timing, candidates)
            analyzed_models.append(_analyze_model(timing, model))
        except InputError as error:
            raise InputError(f"{timing.location}: {error}") from None
    if len(requested_paths) == 1:
        requested_graph = load_model(requested_paths[0]).path
        if not any(analyzed.model.path.samefile(requested_graph) for analyzed in analyzed_models):
            raise InputError(f"{timings[0].location}: {_describe_name_mismatch(timings[0], requested_graph)}")
    return analyzed_models


def _find_only_model(timing: Timing, candidates: Sequence[Path], is_requested: bool) -> Model:
    """Return the first of `candidates`, unless `timing` is a log that names an ONNX file with another name."""
    model, recorded = load_model(candidates[0]), PureWindowsPath(timing.model)
    names = {normalize_name(model.name), normalize_name(model.path.stem)}
    if (
        timing.kind is not TimingKind.log
        or recorded.suffix.lower() != ".onnx"
        or normalize_name(recorded.stem) in names
    ):
        return model
    if is_requested:
        raise InputError(_describe_name_mismatch(timing, model.path))
    return _find_model(timing, candidates)


def _describe_name_mismatch(timing: Timing, path: Path) -> str:
    name = PureWindowsPath(timing.model).name
    return f"the timed model is {name}, but --model is {path.name}. Pass the timed file, under that name."


def _find_model(timing: Timing, candidates: Sequence[Path]) -> Model:
    recorded = PureWindowsPath(timing.model)  # parses both path separators
    is_engine = timing.kind is not TimingKind.table and recorded.suffix.lower() != ".onnx"
    keys = {normalize_name(recorded.name), normalize_name(recorded.stem)}
    matches = [path for path in candidates if normalize_name(path.stem) in keys]
    if is_engine:
        matches = _match_by_prefix(timing, candidates)
    if len(matches) > 1:
        matches = [path for path in matches if path.as_posix().endswith(recorded.as_posix())] or matches
    if len(matches) > 1:
        raise InputError(f"the model name matches both {matches[0]} and {matches[1]}. Pass one with --model.")
    if matches:
        return load_model(matches[0])
    if not is_engine:
        directory, relative_path = timing.file.parent, recorded.as_posix()
        search_paths = [directory / relative_path, directory / f"{relative_path}.onnx"]
        if timing.kind is TimingKind.log:
            search_paths += [directory / recorded.name, directory / ".." / relative_path]
        # A name from a corrupt file can exceed the file name limit, for which `os.path.isfile` returns False.
        if model_path := next(filter(os.path.isfile, search_paths), None):
            return load_model(model_path)
    if timing.kind is TimingKind.table and len(timing.model.encode()) < 255:
        return resolve_model(timing.model)
    subject = "the engine's ONNX file" if is_engine else f"model {recorded.name}"
    raise InputError(f"{subject} was not found. Pass it with --model, named with a prefix of the timing's file name.")


def _match_by_prefix(timing: Timing, candidates: Sequence[Path]) -> list[Path]:
    """Return the `candidates` whose stem is the longest prefix of the name of the engine or of the timing file.

    For example, `resnet50-int8.engine` and `resnet50.profile.json` both match `resnet50.onnx`.
    """
    names = PureWindowsPath(timing.model).name, timing.file.name
    matches = [path for path in candidates if any(re.match(rf"{re.escape(path.stem)}[._-]", name) for name in names)]
    max_length = max((len(path.stem) for path in matches), default=0)
    return [path for path in matches if len(path.stem) == max_length]


def _analyze_model(timing: Timing, model: Model) -> AnalyzedModel:
    if timing.kind is TimingKind.log:
        _check_input_shapes(timing, model)
    analyzed = AnalyzedModel(model, timing.inputs, timing.batch)
    if timing.image_size:
        analyzed = _apply_image_size(timing, timing.image_size, analyzed)
    _check_output_shapes(timing, analyzed)
    if nodes := analyzed.workload.uncounted:
        raise InputError(f"{model.path}: node '{nodes[0].name}' ({nodes[0].op}) has unknown cost. Remove this timing.")
    return analyzed


def _apply_image_size(timing: Timing, size: tuple[int, int], analyzed: AnalyzedModel) -> AnalyzedModel:
    """Return `analyzed` at the image `size`. Raise `InputError` if the order of its sides is ambiguous."""
    shapes = [tensor.dims for tensor in analyzed.workload.graph.inputs if tensor.shape]
    hint = "Specify the whole shape in an `input` column, as in 1x3x256x192."
    if len(shapes) != 1 or len(shapes[0]) != 4 or min(shapes[0][1], shapes[0][3]) > _MAX_IMAGE_CHANNELS:
        raise InputError(f"size is {format_shape(size)}, but {analyzed.model.name} has no single image input. {hint}")
    shape, axis = shapes[0], 2 if shapes[0][1] <= _MAX_IMAGE_CHANNELS else 1
    height, width = shape[axis : axis + 2]
    if size == (height, width) or (size == (width, height) and not timing.is_height_first):
        return analyzed
    if timing.inputs:
        raise InputError(f"size is {format_shape(size)}, but input is {format_shape(shape)}. Keep one.")
    if not timing.is_height_first and not (size[0] == size[1] and height == width):
        raise InputError(f"size {format_shape(size)} is ambiguous for a model of {height}x{width}. {hint}")
    return AnalyzedModel(analyzed.model, (format_shape((*shape[:axis], *size, *shape[axis + 2 :])),), timing.batch)


def _check_output_shapes(timing: Timing, analyzed: AnalyzedModel) -> None:
    """Reject logged output shapes that the graph does not produce. Axes of size 1 are ignored."""
    outputs = analyzed.workload.graph.outputs
    if any(tensor.shape is None or tensor.bounded for tensor in outputs):
        return
    expected = {tuple(size for size in tensor.dims if size != 1) for tensor in outputs}
    for shape in timing.output_shapes:
        if tuple(size for size in shape if size != 1) not in expected:
            actual = ", ".join(format_shape(tensor.dims) for tensor in outputs)
            raise InputError(
                f"an output is {format_shape(shape)}, but {analyzed.model.path} has {actual}. Pass the same export."
            )


def _check_input_shapes(timing: Timing, model: Model) -> None:
    """Reject logged shapes that differ from the static shapes of `model`, unless it has a card, which allows any size.

    trtexec cannot resize a static input, so a difference means that another export was timed.
    """
    shapes = {value.name: get_declared_shape(value) or () for value in read_model(model.path).proto.graph.input}
    for input_spec in timing.inputs if model.card_path is None else ():
        name, _, logged = input_spec.rpartition("=")
        declared = shapes.get(name, ()) if name else next(iter(shapes.values()), ())
        dimensions = zip(declared[1:], logged.split("x")[1:], strict=False)
        if any(isinstance(size, int) and str(size) != logged_size for size, logged_size in dimensions):
            raise InputError(f"input is {logged}, but {model.path} has {format_shape(declared)}. Pass the same export.")
