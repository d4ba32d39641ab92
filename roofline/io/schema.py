"""Validation of a file's content against its schema, with error messages that name the key."""

import math
import re
from typing import Annotated, Any

import msgspec

from roofline.errors import InputError
from roofline.names import suggest_name

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e18)]
Count = Annotated[int, msgspec.Meta(gt=0, le=2**53)]


class FileSchema(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A record that users write. An unknown key is an error, because a typo would otherwise select the default."""


def decode_record[S: FileSchema](content: dict[str, Any], schema: type[S], source: object, max_format: int = 1) -> S:
    """Convert `content` to an instance of `schema`. `source` identifies the file in error messages."""
    version = content.get("format")
    if isinstance(version, int) and version > max_format:
        raise InputError(f"{source}: has format {version}, but this release reads up to {max_format}. Upgrade it.")
    try:
        return msgspec.convert(_normalize_keys(content, source), schema, strict=False)
    except msgspec.ValidationError as error:
        message, _, field = str(error).partition(" - at `$.")
        location = f"{source}: {field.rstrip('`')}" if field else source
        if match := re.match(r"Object contains unknown field `(.*)`", message, re.DOTALL):
            definitions = msgspec.json.schema(schema)["$defs"].values()
            keys = [key for definition in definitions for key in definition.get("properties", ())]
            hint = suggest_name(match[1], keys) or " Remove it or correct its spelling."
            raise InputError(f"{location}: unknown key '{match[1]}'.{hint}") from None
        if match := re.match(r"Object missing required field `(.*)`", message):
            raise InputError(f"{location}: the key '{match[1]}' is missing. Add it.") from None
        raise InputError(f"{location}: {message.replace('`', '')}. Correct the value.") from None


def _normalize_keys(value: Any, location: object) -> Any:
    """Strip and lowercase the keys in `value` recursively, drop null values, and reject non-finite numbers."""
    if isinstance(value, list):
        return [_normalize_keys(item, location) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{location}: {value} is not a finite number.")
    if not isinstance(value, dict):
        return value
    normalized = {str(key).strip().lower(): _normalize_keys(item, f"{location}: {key}") for key, item in value.items()}
    if len(normalized) < len(value):
        raise InputError(f"{location}: two of the keys {', '.join(map(str, value))} differ only in case. Keep one.")
    return {key: item for key, item in normalized.items() if item is not None}
