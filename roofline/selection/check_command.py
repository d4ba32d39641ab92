"""The `roofline check` command line that reproduces a choice of model, device and mode."""

import shlex

from roofline.arguments import ensure_list
from roofline.catalog.resolver import Model
from roofline.formatting import format_version
from roofline.io.named_path import is_temporary
from roofline.options import CheckOptions, LimitOptions
from roofline.selection.setups import Setup, format_flag

_SCORE_OPTIONS = ("metric", "dataset")  # these affect `check` only with `min_accuracy`


def format_check_command(model: Model, setup: Setup, runtime: str) -> str | None:
    """Return None if there is no limit to check, or if the model or the device is in memory."""
    has_limit = setup.options.min_fps or setup.options.max_memory_mb
    if not has_limit or setup.device_argument is None or is_temporary(model.path):
        return None
    values = setup.options.select_group(CheckOptions).get_values()
    if values.get("people") == 1:
        del values["people"]
    if len(setup.device.modes) == 1:
        del values["mode"]
    if "runtime" in values:
        values["runtime"] = runtime
    if "runtime_version" in values:
        values["runtime_version"] = format_version(values["runtime_version"])
    model_path = model.card_path or model.path
    arguments = ["roofline", "check", model_path.stem if model.is_bundled else str(model_path)]
    arguments += ["--device", setup.device_argument]
    for name, value in sorted(values.items(), key=lambda item: item[0] in LimitOptions.specs):
        for item in ensure_list(value) if name not in _SCORE_OPTIONS else ():
            text = str(item).removesuffix(".0") if isinstance(item, float) else str(item)
            arguments += [CheckOptions.specs[name].flag or format_flag(name), text]
    return shlex.join(arguments)
