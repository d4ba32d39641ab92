"""Typed JSON decoding with error messages that name the field, and field types that the formats share."""

import math
from typing import Annotated

import msgspec

from roofline.errors import InputError
from roofline.evaluation.annotations import Size

type Box = tuple[float, float, float, float]
type OptionalBox = Annotated[list[float], msgspec.Meta(max_length=4)] | None  # some tools write [] for no box


def decode_json[T](content: str | msgspec.Raw, schema: type[T], location: object) -> T:
    """Decode `content`. Fields that `schema` does not declare, such as masks, are skipped without allocation."""
    try:
        return msgspec.json.decode(content, type=schema, strict=False)
    except msgspec.ValidationError as error:
        message, _, field = str(error).replace("`", "").partition(" - at $")
        prefix = f"{field.lstrip('.')}: " if field else ""
        raise InputError(f"{location}: {prefix}{message}. Correct the file.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        if isinstance(content, str) and not content.strip():
            raise InputError(f"{location}: is empty. Export it again.") from None
        hint = "Check for truncation, a comment, a trailing comma or NaN."
        raise InputError(f"{location}: not valid JSON ({error}). {hint}") from None


def is_json_array(text: str) -> bool:
    return text[:4096].lstrip().startswith("[")


def parse_box(box: OptionalBox, location: object) -> list[float] | None:
    if box and len(box) != 4:
        raise InputError(f"{location}: bbox has {len(box)} numbers, expected x, y, width and height.")
    return box or None


def parse_size(width: float | None, height: float | None) -> Size | None:
    return (round(width), round(height)) if width and height and math.isfinite(width + height) else None
