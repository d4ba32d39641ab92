"""Importing the packages of the `torch` extra, and the user's module factory."""

import sys
from contextlib import redirect_stdout
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from roofline.errors import InputError
from roofline.names import suggest_name


def import_extra(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is required. In the project directory, run: pip install '.[torch]'") from None


def import_fvcore_nn() -> Any:
    """Import `fvcore.nn`, which calls `torch.jit.script` on two loss functions that its counter does not use.

    torch 2.16 has no `torch.jit.script`, so an identity function replaces it for the duration of the import.
    """
    jit = import_extra("torch.jit")
    if hasattr(jit, "script"):
        return import_extra("fvcore.nn")
    jit.script = lambda function: function
    try:
        return import_extra("fvcore.nn")
    finally:
        del jit.script


def load_module(target: str) -> Any:
    """Return the `nn.Module` for `target`, `package.module:factory` or `file.py:factory`. This executes user code.

    The factory is an `nn.Module`, or a callable that returns one when called without arguments.
    """
    module_name, _, factory_name = (part.strip() for part in target.rpartition(":"))
    if not module_name or not factory_name:
        raise InputError(f"'{target}' does not name a factory. Expected package.module:factory or file.py:factory.")
    directory = Path.cwd()
    if module_name.endswith(".py"):
        if not (path := Path(module_name)).is_file():
            raise InputError(f"{module_name}: no such file.")
        directory, module_name = path.resolve().parent, path.stem
    module_type = import_extra("torch").nn.Module
    sys.path.insert(0, str(directory))
    try:
        with redirect_stdout(sys.stderr):  # stdout is reserved for results
            factory: Any = reduce(_get_attribute, factory_name.split("."), import_module(module_name))
            module = factory if isinstance(factory, module_type) else factory()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{target} cannot be loaded: {format_error(error)}") from error
    finally:
        sys.path.remove(str(directory))
    if not isinstance(module, module_type):
        raise InputError(f"{target} returned a {type(module).__name__}. It must return a torch.nn.Module.")
    return module


def format_error(error: BaseException) -> str:
    """Return the type and first line of `error`. PyTorch appends whole graphs to some messages."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:300]}"


def _get_attribute(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        raise InputError(f"{getattr(owner, '__name__', 'The object')} has no '{name}'.{suggest_name(name, dir(owner))}")
    return getattr(owner, name)
