"""Creation and execution of onnxruntime sessions on a requested provider, with failures raised as `InputError`."""

import re
import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from roofline.errors import InputError
from roofline.io.ort import onnxruntime
from roofline.names import normalize_name, suggest_name

_PROVIDER_SUFFIX = "ExecutionProvider"
_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_TENSORRT = "TensorrtExecutionProvider"
_REMOTE_PROVIDERS = ("AzureExecutionProvider",)  # these send the input to a server
_ALIASES = {"gpu": "cuda", "trt": "tensorrt", "directml": "dml"}
_FATAL_ONLY = 4  # errors are raised as exceptions, which the log would duplicate


def list_local_providers() -> list[str]:
    return [name for name in onnxruntime.get_available_providers() if name not in _REMOTE_PROVIDERS]


def get_provider_name(provider: str) -> str:
    """Return the short name of `provider`, such as `cuda` for `CUDAExecutionProvider`."""
    return provider.removesuffix(_PROVIDER_SUFFIX).lower()


def resolve_provider(raw_value: str) -> str:
    """Return onnxruntime's name for `raw_value`, such as `cuda`, `TensorRT` or `CPUExecutionProvider`."""
    key = normalize_name(raw_value).removesuffix(_PROVIDER_SUFFIX.lower())
    key = _ALIASES.get(key, key)
    installed = {get_provider_name(name): name for name in list_local_providers()}
    if key in installed:
        return installed[key]
    choices = f"Choose from: {', '.join(installed)}."
    if key in map(get_provider_name, _REMOTE_PROVIDERS):
        raise InputError(f"The provider '{raw_value}' runs models on a remote server, which is never used. {choices}")
    known_names = [get_provider_name(name) for name in onnxruntime.get_all_providers() if name not in _REMOTE_PROVIDERS]
    if key in known_names:
        raise InputError(
            f"The provider '{raw_value}' is not in this build of onnxruntime. "
            f"Install a build that has it (onnxruntime-gpu has cuda and tensorrt). {choices}"
        )
    raise InputError(f"Unknown provider '{raw_value}'.{suggest_name(key, known_names)} {choices}")


def open_session(
    model: Path | bytes,
    provider: str = "cpu",
    threads: int | None = None,
    *,
    name: str | None = None,
    options: Any = None,
    provider_options: Mapping[str, Any] | None = None,
) -> Any:
    """Return an `InferenceSession` whose first provider is `provider`.

    `name` identifies the model in errors, `options` is the base `SessionOptions`, and `provider_options` are passed to
    `provider`. Nodes that it does not support fall back to the next provider: CUDA after TensorRT, then the CPU.
    """
    requested = resolve_provider(provider)
    name = name or (str(model) if isinstance(model, Path) else "The model")
    options = options or onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    if threads is not None:
        if not 1 <= threads <= 1024:
            raise InputError(f"--threads must be between 1 and 1024, got {threads}.")
        options.intra_op_num_threads = threads
    fallbacks = [_CUDA, _CPU] if requested == _TENSORRT and _CUDA in list_local_providers() else [_CPU]
    providers = [(requested, dict(provider_options or {})), *((other, {}) for other in fallbacks if other != requested)]
    try:
        # onnxruntime prints to stdout when a provider fails to start, and stdout is for results.
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
            source = str(model) if isinstance(model, Path) else model
            session = onnxruntime.InferenceSession(source, options, providers=providers, enable_fallback=False)
    except Exception as error:  # its errors share no other base class
        hint = _format_fix_hint(str(error))
        raise InputError(f"{name}: onnxruntime cannot load it: {_format_error(error)}. {hint}") from None
    active = session.get_providers()[0]
    if active != requested:
        raise InputError(
            f"The provider '{provider}' did not start, and {get_provider_name(active)} would have run instead. "
            "Check its driver and libraries, or choose another with --provider."
        )
    session.disable_fallback()  # otherwise a failed run is silently retried on the CPU
    return session


def run_session(session: Any, feeds: Mapping[str, Any], name: object) -> list[Any]:
    try:
        return list(session.run(None, feeds))
    except Exception as error:
        raise InputError(f"{name}: onnxruntime cannot run it: {_format_error(error)}. Check the input shape.") from None


def _format_error(error: Exception) -> str:
    """Return the message of `error` on one line, without status codes and C++ source locations."""
    text = " ".join(str(error).split())
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : (Load model from .*? failed:)?", "", text)
    text = re.sub(r"\S+\.(?:cc|h|cu|cpp):\d+ .*?\)(?: const)?(?: \[with .*?\])? ", "", text)
    return text.strip(" .")[:400]


def _format_fix_hint(message: str) -> str:
    if re.search("protobuf parsing|does not have a graph|No graph was found", message, re.IGNORECASE):
        return "It is damaged or not ONNX: export or download it again."
    if re.search("external data|external initializer", message, re.IGNORECASE):
        return "Put its weight files in its directory."
    if re.search("IR version|opset", message, re.IGNORECASE):
        return "Upgrade onnxruntime, or export the model with another opset."
    return "Export it again with standard operators, or try another --provider."
