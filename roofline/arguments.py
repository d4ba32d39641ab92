"""Parsers that normalize an option's raw value, whether it comes from the CLI, the Python API or a budget file.

Each takes the option's name, for its error message, and is idempotent.
"""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from typing import Any, NamedTuple

from roofline.errors import InputError
from roofline.formatting import format_shape

type Parser = Callable[[str, Any], Any]
type Shape = str | Sequence[int]
type Inputs = Shape | Sequence[Shape] | Mapping[str, Shape] | None

_SI_MULTIPLIERS = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "b": 1e9, "t": 1e12}
_DECIMAL = r"(\d+\.?\d*(?:e\+?\d+)?|\.\d+)"


class ScoreLimit(NamedTuple):
    value: float
    is_percent: bool  # written with a % sign


def parse_arguments[**P, R](**parsers: Parser) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a public function to parse each named argument. None selects a parameter's default, if it has one."""

    def decorate_function(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
            function_signature = signature(function)  # not at import time: its annotations import the result types
            bound = function_signature.bind(*args, **kwargs)
            for name, parse in parsers.items():
                if name in bound.arguments:
                    value, default = bound.arguments[name], function_signature.parameters[name].default
                    is_unset = value is None and default is not function_signature.empty
                    bound.arguments[name] = default if is_unset else parse(name, value)
            return function(*bound.args, **bound.kwargs)

        return call_function

    return decorate_function


def ensure_list(value: Any) -> list[Any]:
    """Return the items of a collection, an iterator or a NumPy array, an empty list for None, or else `[value]`."""
    if hasattr(value, "tolist"):  # NumPy, pandas or PyTorch
        value = value.tolist()
    if value is None:
        return []
    is_collection = isinstance(value, Sequence | Set | ValuesView | Iterator) and not isinstance(value, str | bytes)
    return list(value) if is_collection else [value]


def parse_path(name: str, value: Any) -> Any:
    """Return `value` unchanged if it is a string or a path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} must be a path, got {value!r}.")
    return value


def parse_paths(name: str, value: Any) -> list[Any]:
    return [parse_path(name, item) for item in ensure_list(value)]


def parse_mapping(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a mapping of settings to values, got {value!r}.")
    return value


def parse_callback(name: str, value: Any) -> Any:
    if value is not False and not callable(value):
        raise InputError(f"{name} must be a function of (done, total), got {value!r}.")
    return value or None


def parse_string(name: str, value: Any) -> str:
    """Accept a string, a path, or an integer such as a power mode's id."""
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not isinstance(value, str | Integral) or "\0" in str(value):
        raise InputError(f"{name} must be a string, got {value!r}.")
    return str(value)


def parse_strings(name: str, value: Any) -> tuple[str, ...] | None:
    return tuple(parse_string(name, item) for item in ensure_list(value)) or None


def parse_shape(name: str, value: Any) -> str:
    """Return a string such as `1x3x256x192` unchanged, and format `(1, 3, 256, 192)` as one."""
    if isinstance(value, str):
        return value
    return format_shape(tuple(parse_signed_integer(f"A dimension of {name}", size) for size in ensure_list(value)))


def parse_input_shapes(name: str, value: Any) -> tuple[str, ...] | None:
    """Accept one shape, a sequence of shapes, or a mapping from input names to shapes."""
    if isinstance(value, Mapping):
        return tuple(f"{key}={parse_shape(name, shape)}" for key, shape in value.items()) or None
    items = ensure_list(value)
    if any(isinstance(item, Real) for item in items):
        items = [items]
    return tuple(filter(None, (parse_shape(name, item) for item in items))) or None


def parse_boolean(name: str, value: Any) -> bool:
    spelling = str(value).lower()
    if spelling not in ("true", "false", "1", "0"):
        raise InputError(f"{name} must be true or false, got {value!r}.")
    return spelling in ("true", "1")


def _convert_to_float(value: Any) -> float:
    """Return NaN if `value` is not a number."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def parse_signed_number(name: str, value: Any) -> float:
    """Accept any float, even NaN, for a caller that validates the range."""
    if math.isnan(number := _convert_to_float(value)) and not isinstance(value, float):
        raise InputError(f"{name} must be a number, got {value!r}.")
    return number


def parse_signed_integer(name: str, value: Any) -> int:
    """Accept any integer, for a caller that validates the range."""
    if not (number := _convert_to_float(value)).is_integer():
        raise InputError(f"{name} must be an integer, got {value!r}.")
    return int(number)


def parse_number(name: str, value: Any, *, allow_zero: bool = False) -> float:
    number = _convert_to_float(value)
    if not math.isfinite(number) or number < 0 or (number == 0 and not allow_zero):
        raise InputError(f"{name} must be a finite number {'>=' if allow_zero else '>'} 0, got {value!r}.")
    return number


def parse_integer(name: str, value: Any, *, maximum: int = 2**31) -> int:
    number = _convert_to_float(value)
    if not number.is_integer() or not 1 <= number <= maximum:
        raise InputError(f"{name} must be an integer from 1 to {maximum:,}, got {value!r}.")
    return int(number)


def parse_count(name: str, value: Any) -> float:
    """Accept `4500000`, `4.5M` or `4.5 GMACs`."""
    if isinstance(value, str):
        match = re.fullmatch(rf"\s*{_DECIMAL}\s*([kmgbt]?)(?:macs?)?\s*", value.lower())
        if not match:
            raise InputError(f"{name} must be a count such as 4500000 or 4.5M, got {value!r}.")
        value = float(match[1]) * _SI_MULTIPLIERS[match[2]]
    return parse_number(name, value)


def parse_percent(name: str, value: Any, *, allow_zero: bool = True) -> float:
    """Accept `7.5` or `7.5%`."""
    number = value.strip().removesuffix("%") if isinstance(value, str) else value
    return parse_number(name, number, allow_zero=allow_zero)


def parse_score_limit(name: str, value: Any) -> ScoreLimit:
    if isinstance(value, ScoreLimit):
        return value
    return ScoreLimit(parse_percent(name, value, allow_zero=False), "%" in str(value))


def parse_version(name: str, value: Any) -> tuple[int, ...]:
    """Accept `8.5`, `v8`, `TensorRT 10.3.0`, dpkg's `8.5.2-1+cuda11.4` or trtexec's `v100300`.

    The result has at least (major, minor).
    """
    text = ".".join(map(str, value)) if isinstance(value, tuple) else str(value)
    text = re.sub(r"^(?:tensorrt)?\s*v?|-\d+\+cuda[\d.]+$", "", text.strip(), flags=re.IGNORECASE)
    if re.fullmatch(r"[1-9]\d{5}", text):
        return int(text[:2]), int(text[2:4]), int(text[4:])
    if not (match := re.fullmatch(r"(\d{1,4}(?:\.\d{1,6}){0,3})", text)):
        raise InputError(f"{name} must be a version such as 8.5 or 10.3, got {value!r}.")
    components = tuple(map(int, match[1].split(".")))
    return components if len(components) > 1 else (*components, 0)
