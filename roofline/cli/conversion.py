"""Conversion of valid command-line values without pydantic, whose import by typer adds half to a short run."""

from contextlib import suppress
from enum import Enum
from functools import partial
from inspect import unwrap
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from typer import Context
from typer.core import TyperGroup

from roofline.cli.options import PlainHelpCommand


class _HelpOptionMixin:
    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)  # type: ignore[misc]
        option.default = False  # typer validates the default None, but not a bool
        return option


class DirectConversionGroup(_HelpOptionMixin, TyperGroup):
    pass


class DirectConversionCommand(_HelpOptionMixin, PlainHelpCommand):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        annotations = get_type_hints(unwrap(kwargs["callback"]))
        for parameter in self.params:
            process_value = partial(_process_value, parameter, annotations[str(parameter.name)])
            parameter.process_value = process_value  # type: ignore[method-assign]


def _process_value(parameter: Any, annotation: Any, context: Context, value: Any) -> Any:
    """Delegate a missing or invalid `value` to typer, which reports it."""
    if value is None and not parameter.required:
        return None
    if value not in (None, (), []):
        with suppress(ValueError):
            return _convert_value(annotation, value)
    return type(parameter).process_value(parameter, context, value)


def _convert_value(annotation: Any, value: Any) -> Any:
    if isinstance(annotation, UnionType):  # `T | None`
        return _convert_value(get_args(annotation)[0], value)
    if get_origin(annotation) is list:
        return [_convert_value(get_args(annotation)[0], item) for item in value]
    if annotation in (str, int, float, bool) or issubclass(annotation, Enum):
        return annotation(value)
    raise ValueError(annotation)
