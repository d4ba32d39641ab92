"""The only module that imports onnxruntime, whose telemetry must be off before it loads.

onnxruntime has no build for some Python versions. There this module still imports, and the first use of
`onnxruntime` raises `InputError`.
"""

import os
import platform
from typing import Any, NoReturn

from roofline.errors import InputError

__all__ = ["is_onnxruntime_installed", "onnxruntime", "require_onnxruntime"]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def raise_missing_runtime(purpose: str) -> NoReturn:
    raise InputError(
        f"{purpose} requires onnxruntime, which is not installed in this Python {platform.python_version()} "
        "environment. Install roofline under Python 3.14, for which onnxruntime has a build."
    )


def is_onnxruntime_installed() -> bool:
    return not isinstance(onnxruntime, _MissingModule)


def require_onnxruntime(purpose: str) -> None:
    """Raise `InputError`, with `purpose` as the subject of its message, if onnxruntime is not installed."""
    if not is_onnxruntime_installed():
        raise_missing_runtime(purpose)


class _MissingModule:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # introspection, not use
            raise AttributeError(name)
        raise_missing_runtime("Running a model")


try:
    import onnxruntime
except ModuleNotFoundError as error:
    if error.name != "onnxruntime":
        raise
    onnxruntime = _MissingModule()
