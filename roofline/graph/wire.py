"""Scan the protobuf wire format and leave large tensor payloads on disk.

The protobuf library parses the remainder. Field numbers are those of onnx.proto.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import BinaryIO

from roofline.graph.limits import MAX_FIELDS, MAX_NESTING, MAX_STRUCTURE_BYTES

MAX_INLINE_BYTES = 1024  # a message up to this size is copied whole: shape constants fit, and weights rarely do
SKIPPED_KEY = "roofline_skipped"  # an external_data entry whose value is the tensor's "offset length" in the file

_VARINT, _FIXED64, _LENGTH_DELIMITED, _FIXED32 = 0, 1, 2, 5
_CHILD_TYPES = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_SKIPPED_FIELDS = {"tensor": {4, 5, 6, 7, 9, 10, 11}, "model": {20}}  # payloads; training graphs
_EXTERNAL_DATA_FIELD = 13
_WINDOW_BYTES = 4096
_MAX_DEPTH = 3 * MAX_NESTING + 8  # each nesting level adds a graph, a node and an attribute


class WireError(ValueError):
    """The bytes are not a complete protobuf message, or they exceed a limit."""


def strip_payloads(file: BinaryIO, file_size: int) -> bytes:
    """Return the serialised model, with each large payload replaced by a SKIPPED_KEY entry."""
    return _strip_message(file, 0, file_size, "model", 0, count())


def _strip_message(file: BinaryIO, start: int, end: int, kind: str, depth: int, field_counter: Iterator[int]) -> bytes:
    if depth > _MAX_DEPTH:
        raise WireError(f"subgraph nesting exceeds the limit of {MAX_NESTING}")
    child_types, skipped_fields = _CHILD_TYPES[kind], _SKIPPED_FIELDS.get(kind, ())
    output = bytearray()
    has_skipped_field = False
    offset = start
    while offset < end:
        file.seek(offset)
        window = file.read(_WINDOW_BYTES if kind == "graph" else 20)
        run_size, run_count = _measure_small_fields(window[: end - offset]) if kind == "graph" else (0, 0)
        if next(islice(field_counter, run_count - 1, None) if run_count else field_counter) > MAX_FIELDS:
            raise WireError(f"it exceeds the limit of {MAX_FIELDS:,} fields")
        if run_count and len(output) + run_size <= MAX_STRUCTURE_BYTES:
            output += window[:run_size]
            offset += run_size
            continue
        field, header_size, body_size = _parse_field_header(window)
        body_start, body_end = offset + header_size, offset + header_size + body_size
        if body_end > end:
            raise WireError("it ends inside a field, so it is truncated or is not ONNX")
        if field in skipped_fields:
            has_skipped_field = True
        elif body_size > MAX_INLINE_BYTES and field in child_types:
            child = _strip_message(file, body_start, body_end, child_types[field], depth + 1, field_counter)
            output += _encode_field(field, child)
        elif len(output) + body_end - offset > MAX_STRUCTURE_BYTES:
            raise WireError(f"its size without weights exceeds the limit of {MAX_STRUCTURE_BYTES >> 20} MiB")
        else:
            file.seek(offset)
            output += file.read(body_end - offset)
        offset = body_end
    if has_skipped_field and kind == "tensor":
        entry = _encode_field(1, SKIPPED_KEY.encode()) + _encode_field(2, b"%d %d" % (start, end - start))
        output += _encode_field(_EXTERNAL_DATA_FIELD, entry)
    return bytes(output)


def _measure_small_fields(data: bytes) -> tuple[int, int]:
    """Return the size and count of the leading fields of `data` that are complete and at most MAX_INLINE_BYTES long.

    Only a one-byte tag of a length-delimited field matches, as on the nodes and tensors of a graph.
    """
    offset = field_count = 0
    data_size = len(data)
    while offset + 2 < data_size and 8 <= (tag := data[offset]) < 0x80 and tag & 7 == _LENGTH_DELIMITED:
        size, header_size = data[offset + 1], 2
        if size >= 0x80:  # if the varint has a third byte, this size exceeds MAX_INLINE_BYTES
            size, header_size = size - 0x80 + (data[offset + 2] << 7), 3
        if size > MAX_INLINE_BYTES or offset + header_size + size > data_size:
            break
        offset += header_size + size
        field_count += 1
    return offset, field_count


def _parse_field_header(data: bytes) -> tuple[int, int, int]:
    """Return the field number, the header size (tag and length) and the body size."""
    if len(data) > 1 and 8 <= data[0] < 0x80 > data[1] and data[0] & 7 in (_VARINT, _LENGTH_DELIMITED):
        return data[0] >> 3, 2, data[1] if data[0] & 7 == _LENGTH_DELIMITED else 0
    tag, header_size = _decode_varint(data, 0)
    field, wire_type = tag >> 3, tag & 7
    if field and wire_type in (_VARINT, _LENGTH_DELIMITED):
        value, header_size = _decode_varint(data, header_size)
        return field, header_size, value if wire_type == _LENGTH_DELIMITED else 0
    if field and wire_type in (_FIXED32, _FIXED64):
        return field, header_size, 4 if wire_type == _FIXED32 else 8
    raise WireError("it is corrupt or is not ONNX")


def _decode_varint(data: bytes, offset: int) -> tuple[int, int]:
    value = shift = 0
    for byte in data[offset : offset + 10]:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, offset + shift // 7
    raise WireError("it ends inside a varint, so it is truncated or is not ONNX")


def _encode_field(field: int, body: bytes) -> bytes:
    if field < 16 and len(body) < 0x80:
        return bytes((field << 3 | _LENGTH_DELIMITED, len(body))) + body
    header = bytearray()
    for number in (field << 3 | _LENGTH_DELIMITED, len(body)):
        while number > 0x7F:
            header.append(number & 0x7F | 0x80)
            number >>= 7
        header.append(number)
    return bytes(header) + body
