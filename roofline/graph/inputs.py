"""Resolve the shape of each graph input from the file, `--input` and `--batch`."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.ir import Shape, Tensor
from roofline.graph.protos import GraphProto, ValueInfoProto
from roofline.names import suggest_name

type DeclaredShape = tuple[int | str, ...]  # a string is the name of a dynamic dimension, and may be empty
type _ShapesByInput = dict[str, DeclaredShape | None]
MAX_DIMENSION = 2**31 - 1
_INPUT_SPEC = re.compile(r"(?:(.+)\s*[=:])?\s*[(\[]?\s*(\d{1,12}(?:\s*[xX\u00d7,*]\s*\d{1,12})*)\s*[)\]]?\s*")
_BATCH_NAME = re.compile(r"batch|^(n|b|bs)$", re.IGNORECASE)
_NON_BATCH_NAME = re.compile(r"seq|time|len|frame|sample|token|step|point|height|width|^[thw]$", re.IGNORECASE)
_ANONYMOUS_NAME = re.compile(r"|\?|none|-1|\*|dynamic|unknown", re.IGNORECASE)  # shared by unrelated dimensions


class ResolvedInputs(NamedTuple):
    tensors: tuple[Tensor, ...]
    batch_size: int
    symbol_sizes: dict[str, int]  # the size bound to each named dimension
    overridden_shapes: dict[str, DeclaredShape]  # the declared shape of each input whose static size was overridden
    exported_batch_size: int | None  # None unless the file has a static batch size
    assumptions: tuple[str, ...]
    has_dynamic_batch: bool


def parse_input(text: str) -> tuple[str | None, Shape]:
    """Parse `image=1x3x256x192` into a name and a shape. Accept commas, brackets and trtexec's colon."""
    match = _INPUT_SPEC.fullmatch(text)
    shape = tuple(map(int, re.findall(r"\d+", match[2]))) if match else ()
    if not match or not all(0 < size <= MAX_DIMENSION for size in shape):
        raise InputError(f"--input '{text}' is not a shape. Use positive sizes, as in 1x3x256x192 or NAME=1x3x256x192.")
    return match[1] and match[1].strip(), shape


def get_declared_shape(value: ValueInfoProto) -> DeclaredShape | None:
    tensor_type = value.type.tensor_type
    if not tensor_type.HasField("shape"):
        return None
    return tuple(dim.dim_value if dim.dim_value > 0 else str(dim.dim_param) for dim in tensor_type.shape.dim)


def resolve_inputs(graph: GraphProto, input_specs: Sequence[str], batch: int | None) -> ResolvedInputs:
    if batch is not None and not 0 < batch <= MAX_DIMENSION:
        raise InputError(f"--batch must be from 1 to {MAX_DIMENSION}, got {batch}.")
    initializer_names = {tensor.name for tensor in graph.initializer[:]}
    types = {value.name: value for value in graph.input if value.name not in initializer_names}
    declared = {name: get_declared_shape(value) for name, value in types.items() if value.type.HasField("tensor_type")}
    requested = _match_input_specs(input_specs, declared)
    shapes = {name: list(shape) for name, shape in (declared | requested).items() if shape is not None}
    batch_axes = {name: _find_batch_axis(declared[name] or shape, batch) for name, shape in shapes.items()}
    symbol_sizes = {
        symbol: size
        for name, shape in requested.items()
        for symbol, size in zip(declared[name] or (), shape, strict=False)
        if isinstance(symbol, str) and not _ANONYMOUS_NAME.fullmatch(symbol)
    }

    primary = next((name for name, shape in shapes.items() if len(shape) >= 4), next(iter(shapes), ""))
    primary_axis = batch_axes.get(primary)
    default_batch = 1 if primary_axis is None else shapes[primary][primary_axis]
    batch_size = batch or (default_batch if isinstance(default_batch, int) else symbol_sizes.get(default_batch, 1))
    if primary_axis is None and batch_size > 1:
        raise InputError(f"--batch {batch} does not apply, because no input has a batch axis. Use --input instead.")
    for name, shape in shapes.items():
        axis = batch_axes[name]
        if axis is not None and (isinstance(shape[axis], str) or (batch and shape[axis] == default_batch)):
            shape[axis] = batch_size
            if isinstance(symbol := (declared[name] or shape)[axis], str) and not _ANONYMOUS_NAME.fullmatch(symbol):
                symbol_sizes[symbol] = batch_size
    substituted = {
        name: tuple(symbol_sizes.get(size, size) if isinstance(size, str) else size for size in shape)
        for name, shape in shapes.items()
    }
    resolved = _require_static_shapes({name: substituted.get(name) for name in declared})

    overridden = {name: shape for name, shape in declared.items() if shape and _is_overridden(shape, resolved[name])}
    assumptions = [
        f"The file fixes input '{name}' at {format_shape(shape)}. It is counted at {format_shape(resolved[name])}."
        for name, shape in overridden.items()
    ]
    if primary_axis is None and len(resolved.get(primary, ())) > 1:
        shape_text = format_shape(resolved[primary])
        assumptions.append(f"Input '{primary}' ({shape_text}) is taken as one frame, with no batch axis.")
    declared_batch = (declared.get(primary) or ("",))[primary_axis or 0]
    exported_batch = declared_batch if primary_axis is not None and isinstance(declared_batch, int) else None
    tensors = tuple(Tensor(name, value.type.tensor_type.elem_type, resolved.get(name)) for name, value in types.items())
    return ResolvedInputs(
        tensors,
        batch_size,
        symbol_sizes,
        overridden,
        exported_batch,
        tuple(assumptions),
        primary_axis is not None and exported_batch is None,
    )


def _find_batch_axis(shape: Sequence[int | str], batch: int | None) -> int | None:
    for axis, size in enumerate(shape):
        if isinstance(size, str) and _BATCH_NAME.search(size) and (axis == 0 or len(size) > 2):
            return axis
    if len(shape) < 2:
        return None
    if isinstance(shape[0], str):
        return None if _NON_BATCH_NAME.search(shape[0]) else 0
    # A static 3x480x640 is one image and 9x2x10 is one sequence. Treating them as batches would multiply the FPS.
    return 0 if len(shape) >= 4 or shape[0] in (1, batch) else None


def _match_input_specs(input_specs: Sequence[str], declared: _ShapesByInput) -> dict[str, Shape]:
    requested: dict[str, Shape] = {}
    for name, shape in sorted(map(parse_input, input_specs), key=lambda spec: spec[0] is None):
        name = _infer_input_name(shape, declared, requested) if name is None else name
        if name not in declared:
            suggestion = suggest_name(name, declared)
            raise InputError(f"the graph has no input '{name}'.{suggestion} Inputs: {_format_inputs(declared)}.")
        if name in requested:
            raise InputError(f"--input specifies two shapes for '{name}'. Remove one.")
        if (expected := declared[name]) is not None and len(expected) != len(shape):
            raise InputError(
                f"input '{name}' has {len(expected)} dimensions ({_format_declared_shape(expected)}), but --input has "
                f"{len(shape)} ({format_shape(shape)}). Specify every dimension, including the batch."
            )
        requested[name] = shape
    return requested


def _infer_input_name(shape: Shape, declared: _ShapesByInput, assigned: dict[str, Shape]) -> str:
    """Return the only input that an unnamed `shape` can refer to."""
    unassigned = {name: dims for name, dims in declared.items() if name not in assigned}
    same_rank = {name: dims for name, dims in unassigned.items() if dims is None or len(dims) == len(shape)}
    dynamic = [name for name, dims in same_rank.items() if _is_dynamic(dims)]
    for candidates in (list(unassigned), list(same_rank), dynamic):
        if len(candidates) == 1:
            return candidates[0]
    inputs = _format_inputs(declared)
    raise InputError(f"--input {format_shape(shape)} is ambiguous. Use --input NAME=SHAPE. Inputs: {inputs}.")


def _require_static_shapes(shapes: _ShapesByInput) -> dict[str, Shape]:
    if dynamic := {name: shape for name, shape in shapes.items() if _is_dynamic(shape)}:
        examples = [f"{name}={_format_example_shape(shape)}" for name, shape in dynamic.items()]
        options = " ".join(f"--input {shlex.quote(example)}" for example in examples)
        raise InputError(f"the size of input {_format_inputs(dynamic)} is not fixed. Specify it, as in: {options}")
    return {name: tuple(map(int, shape or ())) for name, shape in shapes.items()}


def _is_dynamic(shape: DeclaredShape | None) -> bool:
    return shape is None or any(isinstance(size, str) for size in shape)


def _is_overridden(declared: DeclaredShape, resolved: Shape) -> bool:
    return any(isinstance(old, int) and old != new for old, new in zip(declared, resolved, strict=True))


def _format_example_shape(shape: DeclaredShape | None) -> str:
    shape = shape or (1, 3, "", "")
    has_dynamic_channels = len(shape) == 4 and all(isinstance(size, str) for size in shape[1:])
    example_sizes = iter((3, 256, 192) if has_dynamic_channels else (256, 192))
    return format_shape(tuple(next(example_sizes, 1) if isinstance(size, str) else size for size in shape))


def _format_declared_shape(shape: DeclaredShape | None) -> str:
    return "any shape" if shape is None else " x ".join(str(size or "?") for size in shape) or "scalar"


def _format_inputs(shapes: _ShapesByInput) -> str:
    return ", ".join(f"'{name}' ({_format_declared_shape(shape)})" for name, shape in list(shapes.items())[:8])
