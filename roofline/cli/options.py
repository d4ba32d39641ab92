"""The arguments that commands share, their help, and the expansion of an option group into typer parameters."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperArgument, TyperCommand

from roofline.options import NetworkOptions, OptionGroup

type Command = Callable[..., None]


class OutputFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


class PlainHelpCommand(TyperCommand):
    """Shows an argument by its metavar alone, such as `[MODEL]...`, without typer's braces and Python types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(argument.display_name_raw for argument in self._list_arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(argument.display_name_raw, argument.help or "") for argument in self._list_arguments()]
        options = [
            option.get_help_record(ctx) for option in self.get_params(ctx) if not isinstance(option, TyperArgument)
        ]
        for title, records in (("Arguments", arguments), ("Options", list(filter(None, options)))):
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def _list_arguments(self) -> list[TyperArgument]:
        return [parameter for parameter in self.params if isinstance(parameter, TyperArgument)]


def create_option(group: type[OptionGroup], name: str) -> Any:
    """Return the typer declaration of the option `name` of `group`."""
    spec = group.specs[name]
    flag = spec.flag or f"--{name.replace('_', '-')}"
    return Option(flag, help=spec.help, metavar=spec.metavar)


def expand_options(group: type[OptionGroup]) -> Callable[[Command], Command]:
    """Replace a command's `**options` with one typer parameter for each option of `group`."""

    def decorate(command: Command) -> Command:
        *parameters, _ = inspect.signature(command).parameters.values()
        parameters += [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[spec.cli_type | None, create_option(group, name)],
            )
            for name, spec in group.specs.items()
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def get_library_arguments(context: Context, *excluded: str) -> dict[str, Any]:
    """Return the command's parsed arguments by parameter name, without `output_format` and `excluded`."""
    return {name: value for name, value in context.params.items() if name not in ("output_format", *excluded)}


_MODELS_HELP = "ONNX files, model cards, directories of them, or catalogue names."
Models = Annotated[list[str], Argument(metavar="MODEL...", help=_MODELS_HELP)]
OptionalModels = Annotated[list[str] | None, Argument(metavar="[MODEL]...", help=_MODELS_HELP)]
OneModel = Annotated[str, Argument(metavar="MODEL", help="An ONNX file, a model card or a catalogue name.")]

_DEVICES = Option(
    "--device", "-d", metavar="DEVICE", help="A bundled id (see `roofline devices`) or a YAML file. Repeatable."
)
Devices = Annotated[list[str], _DEVICES]
OptionalDevices = Annotated[list[str] | None, _DEVICES]
OneDevice = Annotated[
    str, Option("--device", "-d", metavar="DEVICE", help="A bundled id (see `roofline devices`) or a YAML file.")
]

Inputs = Annotated[list[str] | None, create_option(NetworkOptions, "inputs")]
Batch = Annotated[int | None, create_option(NetworkOptions, "batch")]
Runtime = Annotated[str | None, create_option(NetworkOptions, "runtime")]
Provider = Annotated[
    str, Option(metavar="NAME", help="An installed onnxruntime execution provider, such as cpu or cuda.")
]
FormatOption = Annotated[
    OutputFormat, Option("--format", "-f", metavar="FORMAT", case_sensitive=False, help="table, json, csv or markdown.")
]
