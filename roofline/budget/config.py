"""Budgets, and reading them from `roofline.yaml` or from `[tool.roofline]` in pyproject.toml."""

import glob
import os
import tomllib
from copy import replace
from pathlib import Path
from typing import Any, NamedTuple

from roofline.arguments import ensure_list, parse_string, parse_strings
from roofline.errors import InputError
from roofline.io.files import StrPath, read_text
from roofline.io.named_path import NamedPath
from roofline.io.yaml import MAX_YAML_BYTES, read_yaml
from roofline.names import suggest_name
from roofline.options import CheckOptions, Statistic, declare_option
from roofline.selection.constraints import ConstraintSet

FILE_NAMES = ("roofline.yaml", "roofline.yml", "pyproject.toml")
FORMAT_VERSION = 1
_SCALARS = (int, float, bool)
_FIELD_BY_KEY = {"model": "models", "device": "devices", "input": "inputs"}


def _parse_models(name: str, value: Any) -> tuple[str | NamedPath, ...] | None:
    models = ensure_list(value)
    return tuple(model if isinstance(model, NamedPath) else parse_string(name, model) for model in models) or None


class Budget(CheckOptions):
    name: str | None = declare_option(parse_string, "Label of the budget in the output.")
    models: tuple[StrPath, ...] | None = declare_option(_parse_models, "Files, directories, globs or catalogue names.")
    devices: tuple[str, ...] | None = declare_option(parse_strings, "Bundled ids or device files.")

    @property
    def statistic(self) -> Statistic:
        return self.judge or Statistic.slow_end

    @property
    def has_limits(self) -> bool:
        other_limits = (self.baseline, self.min_accuracy, self.max_regression)
        return bool(ConstraintSet.from_options(self)) or any(limit is not None for limit in other_limits)


class BudgetFile(NamedTuple):
    defaults: Budget = Budget()  # the top-level keys, which are the only budget if `budgets` is empty
    budgets: tuple[Budget, ...] = ()


def find_budget_file() -> Path | None:
    """Return the budget file of the working directory or its nearest ancestor, up to the repository's root."""
    working_directory = Path.cwd()
    for directory in (working_directory, *working_directory.parents):
        paths = [Path(os.path.relpath(directory / name)) for name in FILE_NAMES if (directory / name).is_file()]
        paths = [path for path in paths if path.suffix != ".toml" or _read_toml_table(path) is not None]
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} both contain a budget. Remove one, or pass --budget.")
        if paths or (directory / ".git").exists():
            return paths[0] if paths else None
    return None


def read_budget_file(path: Path) -> BudgetFile:
    """Read `path`, and rebase the paths in it from its directory onto the working directory."""
    content = _read_toml_table(path) if path.suffix.lower() == ".toml" else read_yaml(path)
    if content is None:
        raise InputError(f"{path}: has no [tool.roofline] table. Add one, with `models`, `devices` and a limit.")
    try:
        values = _normalize_keys(content)
        if str(version := values.pop("format", FORMAT_VERSION)) != str(FORMAT_VERSION):
            raise InputError(f"has format {version}, but this release reads up to {FORMAT_VERSION}. Upgrade roofline.")
        entries = values.pop("budgets", [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("budgets must be a list of mappings, one per budget.")
        budgets = tuple(_decode_budget(_normalize_keys(entry), path.parent) for entry in entries)
        return BudgetFile(_decode_budget(values, path.parent), budgets)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_toml_table(path: Path) -> dict[str, Any] | None:
    try:
        tools = tomllib.loads(read_text(path, MAX_YAML_BYTES)).get("tool")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    table = tools.get("roofline") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else None


def _normalize_keys(content: dict[Any, Any]) -> dict[str, Any]:
    """Map each key to a field name, accepting command-line spellings such as `min-fps` and `device`."""
    values = {}
    for raw_key, value in content.items():
        key = "_".join(str(raw_key).lower().replace("-", " ").split())
        key = _FIELD_BY_KEY.get(key, key)
        if key in values:
            raise InputError(f"the key '{key}' is given twice. Remove one.")
        if value is None or value in ("", []):  # an empty limit would otherwise be silently disabled
            raise InputError(f"the key '{raw_key}' has no value. Set it, or remove it.")
        values[key] = value
    return values


def _decode_budget(values: dict[str, Any], directory: Path) -> Budget:
    known_keys = Budget.specs
    for key in values:
        if key not in known_keys:
            hint = suggest_name(key, [*known_keys, "budgets", "format"]) or " Remove it or correct its spelling."
            raise InputError(f"unknown key '{key}'.{hint}")
    # In format 1, the string "null" leaves a numeric or boolean key unset.
    unset = {key: None for key in values if str(values[key]).lower() == "null" and known_keys[key].cli_type in _SCALARS}
    return _resolve_paths(Budget(**values | unset), directory)


def _resolve_paths(budget: Budget, directory: Path) -> Budget:
    def resolve_path(path: str) -> str:
        return str(directory / path.replace("\\", "/"))

    def resolve_model_name(name: str) -> str:
        is_bare_name = not any(character in name for character in "/\\*?[") and Path(name).suffix == ""
        return name if is_bare_name and not (directory / name).exists() else resolve_path(name)

    def resolve_model_pattern(name: str) -> str:
        if (path := resolve_model_name(name)) == name or Path(path).exists():
            return path
        return str(Path(glob.escape(str(directory)), name.replace("\\", "/")))  # only `name` is a pattern

    return replace(
        budget,
        models=tuple(resolve_model_pattern(str(name)) for name in budget.models or ()),
        devices=tuple(resolve_path(name) if (directory / name).is_file() else name for name in budget.devices or ()),
        detector=budget.detector and resolve_model_name(budget.detector),
        baseline=budget.baseline and resolve_path(budget.baseline),
    )
