"""The entry point, which registers the commands and maps exceptions to exit statuses."""

import sys
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import typer

from roofline.cli.conversion import DirectConversionCommand, DirectConversionGroup
from roofline.cli.streams import configure_streams
from roofline.errors import InputError
from roofline.parallel import exit_on_sigterm

# The command NAME is the function `roofline.cli.commands.NAME.NAME`.
COMMANDS = (
    *("project", "layers", "rank", "sweep", "check", "report", "devices", "models"),
    *("evaluate", "posture", "measure", "calibrate", "crosscheck"),
)


def build_app(first_argument: str = "") -> typer.Typer:
    """Return the application. If `first_argument` is a command, register only that one, to reduce start-up time."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(cls=DirectConversionGroup)(_declare_global_options)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        app.command(name, cls=DirectConversionCommand)(getattr(import_module(f"roofline.cli.commands.{name}"), name))
    return app


def main(arguments: list[str]) -> int:
    """Run a command line, and return its exit status: 0 for success, 1 for a missed budget and 2 for an error."""
    exit_status = 2
    try:
        exit_status = _run_command(arguments)
    except (InputError, ChildProcessError) as error:
        _report_error(str(error))
    except OSError as error:
        _report_error(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
    except UnicodeEncodeError as error:
        _report_error(f"{error.object[:200]!r} is not valid Unicode. Rename the file, or use a UTF-8 locale.")
    except MemoryError:
        _report_error("Out of memory.")
    except KeyboardInterrupt:
        exit_status = 130
    finally:
        if exit_status not in (0, 1) and "check" in arguments:
            _remove_passing_reports(arguments)
    return exit_status


def run_process() -> int:
    """Configure the standard streams, run `sys.argv`, and return the exit status."""
    configure_streams()
    try:
        with exit_on_sigterm():
            exit_status = main(sys.argv[1:])
    except Exception:  # the interpreter would exit with status 1, which means a missed budget
        import traceback

        exit_status = 2
        with suppress(OSError):
            traceback.print_exc()
        _report_error("Internal error. Please report it, with the traceback above.")
    return exit_status


def _run_command(arguments: list[str]) -> int:
    try:
        build_app(arguments[0] if arguments else "")(arguments, prog_name="roofline")
    except SystemExit as exit_request:
        # typer converts EOFError and a broken pipe to status 1.
        return 2 if isinstance(exit_request.__context__, typer.Abort | OSError) else int(exit_request.code or 0)
    finally:
        if sys.stdout:
            sys.stdout.flush()  # so that a full disk is reported here, and not when the interpreter exits
    return 0


def _report_error(message: str) -> None:
    from roofline.io.escaping import escape_control_characters

    with suppress(OSError):
        print(f"Error: {escape_control_characters(message)}", file=sys.stderr)


def _remove_passing_reports(arguments: list[str]) -> None:
    """Find `--junit` in the raw `arguments`, because typer may have rejected them before parsing it."""
    from roofline.io.outputs import remove_passing_junit

    tokens = [token for text in arguments for token in (text.split("=", 1) if text.startswith("--junit=") else [text])]
    for option, value in pairwise(tokens):
        if option == "--junit":
            remove_passing_junit(Path(value))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print(f"roofline {version('roofline')}")
        except PackageNotFoundError:
            raise InputError("The version is unknown, because the package is not installed.") from None
        raise typer.Exit


def _declare_global_options(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    """Will this pose model reach my frame rate on a board that I don't have?"""
