"""Read an ONNX file. Weights stay on disk, and a small constant is loaded when a shape depends on it."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from roofline.errors import InputError
from roofline.graph import wire
from roofline.graph.protos import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto
from roofline.io.named_path import get_proto

_MAX_ELEMENT_BYTES = 16
# The types that shape arithmetic and quantisation parameters use. `raw_data` is little-endian.
_NUMPY_DTYPES: dict[int, np.dtype[Any]] = {
    TensorProto.BOOL: np.dtype("?"),
    TensorProto.INT8: np.dtype("i1"),
    TensorProto.UINT8: np.dtype("u1"),
    TensorProto.INT32: np.dtype("<i4"),
    TensorProto.INT64: np.dtype("<i8"),
    TensorProto.FLOAT16: np.dtype("<f2"),
    TensorProto.FLOAT: np.dtype("<f4"),
    TensorProto.DOUBLE: np.dtype("<f8"),
}

# Formats that are mistaken for ONNX, each with its remedy.
_PYTORCH = "a PyTorch checkpoint or another archive. Export the model with torch.onnx.export(model, example, 'm.onnx')"
_TENSORRT = "a TensorRT engine, which does not contain the graph. Use the ONNX file that it was built from"
_TFLITE = "a TensorFlow Lite model. Export it with `python -m tf2onnx.convert --tflite m.tflite --output m.onnx`"
_TENSORFLOW = "a TensorFlow or Keras model. Export it to ONNX with `python -m tf2onnx.convert`"
_ORT = "in onnxruntime's ORT format. Use the ONNX file that it was converted from"
_FORMAT_BY_PREFIX = {
    b"version https://git-lfs": "a Git LFS pointer, not the model. Fetch it with `git lfs pull`",
    b"<": "an HTML page, as saved by a failed download. Download the raw file again",
    **dict.fromkeys((b"PK\x03\x04", b"\x80\x02"), _PYTORCH),
    **dict.fromkeys((b"ptrt", b"ftrt"), _TENSORRT),
    b"\x89HDF": _TENSORFLOW,
}
_FORMAT_BY_FLATBUFFER_ID = {b"TFL3": _TFLITE, b"ORTM": _ORT}
_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".safetensors", ".torchscript"), _PYTORCH),
    **dict.fromkeys((".engine", ".trt", ".plan"), _TENSORRT),
    **dict.fromkeys((".pb", ".h5", ".keras"), _TENSORFLOW),
    ".tflite": _TFLITE,
}


class MissingDataError(Exception):
    """A tensor's external data file does not exist."""


class ModelFile(NamedTuple):
    path: Path  # for an in-memory model, only its name in messages
    proto: ModelProto  # large tensors have a type and a shape, but no values unless `is_in_memory`
    is_in_memory: bool = False  # `proto` is the caller's and must not be modified; no external data file is read

    def list_missing_data_files(self) -> list[str]:
        """List the external data files that the model references and that are missing from its directory."""
        locations = {_get_external_data(tensor).get("location") for tensor in iter_stored_tensors(self.proto)}
        names = sorted(name for name in locations if name is not None)
        return names if self.is_in_memory else [name for name in names if not self._resolve_location(name).is_file()]

    def read_tensor(self, tensor: TensorProto) -> NDArray[Any]:
        """Read the values of `tensor`. The caller must have checked that its declared size is small."""
        try:
            if tensor.external_data or tensor.data_location:
                tensor = self._load_payload(tensor)
            return _convert_to_array(tensor)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, OSError, OverflowError, DecodeError) as error:
            raise InputError(f"tensor '{tensor.name}' has corrupt data ({error}). Export the model again.") from None

    def _load_payload(self, tensor: TensorProto) -> TensorProto:
        """Return `tensor` with the values that the reader skipped, or that are in an external data file."""
        entries = _get_external_data(tensor)
        if wire.SKIPPED_KEY in entries and not self.is_in_memory:
            offset, length = map(int, entries[wire.SKIPPED_KEY].split())
            max_bytes = math.prod(tensor.dims) * _MAX_ELEMENT_BYTES + 4 * wire.MAX_INLINE_BYTES
            tensor = TensorProto.FromString(_read_range(self.path, offset, min(length, max_bytes)))
            entries = _get_external_data(tensor)
        if tensor.data_location != TensorProto.EXTERNAL:
            return tensor
        prefix, location = f"the values of '{tensor.name}' are in", entries.get("location", "")
        if self.is_in_memory:
            raise MissingDataError(f"{prefix} {location}, which is not loaded; load the model with its external data")
        if not (path := self._resolve_location(location)).is_file():
            raise MissingDataError(f"{prefix} {path.name}, which does not exist; put it in the model's directory")
        size = math.prod(tensor.dims) * get_numpy_dtype(tensor.data_type).itemsize
        data = _read_range(path, int(entries.get("offset", 0)), min(int(entries.get("length", size)), size))
        return TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=data)

    def _resolve_location(self, location: str) -> Path:
        directory = self.path.parent.resolve()
        path = (directory / location.replace("\0", "")).resolve()
        if not path.is_relative_to(directory):
            raise InputError(
                f"external data location '{location}' is outside the model's directory, so it is not read. "
                "Save the model and its data in the same directory."
            )
        return path


def read_model(path: Path) -> ModelFile:
    """Read the structure of the ONNX file at `path`. Memory use does not depend on the size of its weights.

    An in-memory model is not copied, so a caller that modifies the result must check `is_in_memory`.
    """
    if (proto := get_proto(path)) is not None:
        if not proto.graph.output or not proto.opset_import:
            missing = "opset" if proto.graph.output else "graph outputs"
            raise InputError(f"{path}: not a complete ONNX model: it has no {missing}.")
        return ModelFile(path, proto, is_in_memory=True)
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file. Pass the path of an ONNX file.")
    try:
        with path.open("rb") as file:
            header = file.read(256)
            proto = ModelProto.FromString(wire.strip_payloads(file, path.stat().st_size))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    except wire.WireError as error:
        reason = str(error)
    except DecodeError:
        reason = "it is corrupt or is not ONNX"
    else:
        if proto.graph.output and proto.opset_import:
            return ModelFile(path, proto)
        reason = "it has no opset, so it is probably truncated" if proto.graph.output else "it has no graph outputs"
    if file_format := _detect_file_format(path, header):
        raise InputError(f"{path}: this file is {file_format}.")
    raise InputError(f"{path}: not a readable ONNX model: {reason}. Export or download it again.")


def get_numpy_dtype(dtype: int) -> np.dtype[Any]:
    if dtype in _NUMPY_DTYPES:
        return _NUMPY_DTYPES[dtype]
    from onnx.helper import tensor_dtype_to_np_dtype

    return tensor_dtype_to_np_dtype(dtype)


def iter_stored_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Yield every initializer and tensor attribute of `model`, including those of subgraphs and functions."""
    yield from model.graph.initializer
    for body in (model.graph, *model.functions):
        yield from _iter_node_tensors(body.node)


def list_subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == AttributeProto.GRAPH]


def _iter_node_tensors(nodes: Iterable[NodeProto]) -> Iterator[TensorProto]:
    for node in nodes:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for graph in list_subgraphs(node):
            yield from graph.initializer
            yield from _iter_node_tensors(graph.node)


def _detect_file_format(path: Path, header: bytes) -> str | None:
    """Return the actual format of a file that failed to parse, followed by the remedy."""
    if not header:
        return "empty. Export or download it again"
    content = header.removeprefix(b"\xef\xbb\xbf").lstrip()
    by_prefix = next((name for prefix, name in _FORMAT_BY_PREFIX.items() if content.startswith(prefix)), None)
    return by_prefix or _FORMAT_BY_FLATBUFFER_ID.get(header[4:8]) or _FORMAT_BY_SUFFIX.get(path.suffix.lower())


def _convert_to_array(tensor: TensorProto) -> NDArray[Any]:
    """Decode the two common encodings directly, which is faster than `to_array` and needs no import of onnx."""
    dtype, dims, data = _NUMPY_DTYPES.get(tensor.data_type), tensor.dims[:], tensor.raw_data
    if dtype is not None and not tensor.HasField("segment"):
        if len(data) == math.prod(dims) * dtype.itemsize and (data or tensor.HasField("raw_data")):
            return np.ndarray(dims, dtype, data)
        if tensor.data_type == TensorProto.INT64 and not data and len(tensor.int64_data) == math.prod(dims):
            return np.array(tensor.int64_data[:], dtype).reshape(dims)
    from onnx.numpy_helper import to_array

    return to_array(tensor)


def _get_external_data(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: str(entry.value) for entry in tensor.external_data}


def _read_range(path: Path, offset: int, length: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(max(length, 0))
