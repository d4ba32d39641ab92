"""Parsers of trtexec logs (TensorRT 7 and later) and of the output of `trtexec --exportProfile`."""

import re
from pathlib import Path, PureWindowsPath

import msgspec

from roofline.calibration.readers.timing import GpuInfo, Timing, TimingKind
from roofline.errors import InputError

RUN_MARKER = "&&&& RUNNING"
_MILLISECONDS = r"([0-9]{1,12}(?:\.[0-9]{1,20})?(?:e[+-]?[0-9]{1,2})?) ms"
_MEDIAN = re.compile(
    rf"GPU Compute Time: min = .{{0,200}}?median = {_MILLISECONDS}"
    rf"|GPU Compute[ \t]*\n(?:.{{0,200}}\n){{0,8}}?.{{0,60}}median: {_MILLISECONDS}[ \t]*\n"  # TensorRT 7
)
_SHAPE = r"((?:[0-9]{1,9}x){0,8}[0-9]{1,9})\s"
_BINDING = re.compile(rf"(?:Created input|Input) binding for (.{{1,300}}?) with dimensions {_SHAPE}")
_REQUESTED_SHAPE = re.compile(rf"Input inference shape ?: (.{{1,300}}?)={_SHAPE}")
_OUTPUT_BINDING = re.compile(rf"(?:Created output|Output) binding for (.{{1,300}}?) with dimensions {_SHAPE}")
_VERSION = re.compile(r"\[TensorRT v(?:([0-9])([0-9])|([0-9]{2})([0-9]{2}))([0-9]{2})\]")  # v8502 or v100300
_BUILD_ONLY = re.compile(r"--(?:buildOnly|skipInference)\b|\[I\] (?:Skip inference|Build only): Enabled", re.I)
_DLA_USE = re.compile(
    r"--useDLACore[= ][0-9]|\[I\] (?:Use ?)?DLA ?Core ?: *[0-9]|\[DlaLayer\]"
    r"|Layers running on DLA: *\n.{0,60}\[TRT\] *\{",  # TensorRT 7
    re.IGNORECASE,
)
_DLA_COPY_LAYER = re.compile(r" (?:to|from) nvm$")
_FIRST_STRONGLY_TYPED_VERSION = (11,)
_ERROR = re.compile(r"\[E\] +(?:\[TRT\] +)?(.{1,200})")


def parse_log(text: str, path: Path) -> list[Timing]:
    """Return one timing for each timed run in `text`. A run that only builds an engine has none."""
    runs = text.split(RUN_MARKER)[1:]
    if not runs:
        raise InputError(f"{path}: the trtexec log is incomplete: it has no '{RUN_MARKER}' line. Save all output.")
    locations = [f"{path}, run {index + 1}" for index in range(len(runs))] if len(runs) > 1 else [str(path)]
    timings = []
    build_by_engine: dict[PureWindowsPath, str] = {}
    for run, location in zip(runs, locations, strict=True):
        _check_completion(run, location)
        engine = _find_setting(run, "Load engine")
        if not engine and (saved_engine := _find_saved_engine(run)):
            build_by_engine[PureWindowsPath(saved_engine)] = run
        if _MEDIAN.search(run) or not _BUILD_ONLY.search(run):
            build = build_by_engine.get(PureWindowsPath(engine), "") if engine else run
            timings.append(_parse_run(run, build, path, location))
    return timings


def _check_completion(text: str, location: str) -> None:
    if "&&&& FAILED" in text:
        cause = match[1].strip() if (match := _ERROR.search(text)) else "no cause is logged"
        raise InputError(f"{location}: trtexec failed ({cause}). Run it again.")
    if "&&&& PASSED" not in text:
        raise InputError(f"{location}: is truncated before the PASSED line. Run trtexec to completion.")


def _find_saved_engine(text: str) -> str:
    match = re.search(r"--saveEngine=(\S{1,1000})", text)
    return _find_setting(text, "Save engine") or (match[1] if match else "")


def _parse_run(text: str, build: str, path: Path, location: str) -> Timing:
    """Parse the timed run `text`. `build` is the run that built its engine, or empty if that is not in the log.

    The log of a prebuilt engine prints the builder's default, FP32, regardless of the engine's precision.
    """
    if _DLA_USE.search(text) or _DLA_USE.search(build):
        raise InputError(f"{location}: ran on the DLA, but only the GPU is modelled. Omit --useDLACore.")
    if (stream_count := _find_count(text, "(?:Inference )?Streams") or 1) > 1:
        raise InputError(f"{location}: ran {stream_count} streams concurrently, which adds latency. Use one stream.")
    if _find_setting(build or text, "Sparsity").lower() == "forced":
        raise InputError(f"{location}: ran with forced sparsity, which changes the weights. Omit --sparsity.")
    if not (median := _MEDIAN.search(text)):
        raise InputError(f"{location}: has no GPU compute time. Run inference, with --separateProfileRun if profiling.")
    setting, version = _find_setting(build, "Precision"), _parse_version(text)
    is_typed = "strongly" in setting.lower() or "--stronglyTyped" in build or version >= _FIRST_STRONGLY_TYPED_VERSION
    shapes = dict(_BINDING.findall(text) or _REQUESTED_SHAPE.findall(text))
    name, capability = _find_setting(text, "Selected Device"), _find_setting(text, "Compute Capability")
    gpu_info = GpuInfo(name, capability, _find_count(text, "SMs"), _find_count(text, "Device Global Memory"))
    return Timing(
        location=location,
        file=path,
        kind=TimingKind.log,
        latency_ms=float(median[1] or median[2]),
        model=_find_setting(build, "Model") or _find_setting(build, "Prototxt") or _find_setting(text, "Load engine"),
        inputs=tuple(shape if len(shapes) == 1 else f"{tensor}={shape}" for tensor, shape in shapes.items()),
        output_shapes=tuple(tuple(map(int, shape.split("x"))) for _, shape in _OUTPUT_BINDING.findall(text)),
        batch=None if shapes else _find_count(text, "Batch"),
        gpu_info=gpu_info if name else None,
        runtime="tensorrt",
        runtime_version=version,
        precision="" if is_typed else _parse_precision(setting, location),
        fallback_precision="fp16" if "FP16" in setting else "",
        uses_graph_precision=is_typed and bool(build),
        cuda_graph=_find_setting(text, "CUDA Graph") == "Enabled",
    )


def _parse_version(text: str) -> tuple[int, ...]:
    match = _VERSION.search(text)
    return tuple(int(group) for group in match.groups() if group) if match else ()


def _parse_precision(setting: str, location: str) -> str:
    """Return the narrowest precision in `setting`, or an empty string if it lists none."""
    allowed = set(re.findall(r"[A-Z]+[0-9]+", setting.upper()))
    if {"FP16", "INT8"} <= allowed:
        allowed.discard("BF16")  # --best adds it in TensorRT 10
    if unsupported := sorted(allowed - {"FP32", "FP16", "INT8"}):
        raise InputError(f"{location}: precision {unsupported[0]} is not modelled. Use --fp16 or --int8 alone.")
    return next((precision.lower() for precision in ("INT8", "FP16", "FP32") if precision in allowed), "")


def _find_setting(text: str, label: str) -> str:
    match = re.search(rf"\[I\] {label}:(.{{0,1000}})", text)
    return match[1].strip() if match else ""


def _find_count(text: str, label: str) -> int | None:
    match = re.match(r"[1-9][0-9]{0,8}\b", _find_setting(text, label))
    return int(match[0]) if match else None


class _ProfileEntry(msgspec.Struct, rename="camel"):
    name: str | None = None  # the first entry contains only the run count
    average_ms: float | None = None
    median_ms: float | None = None


def parse_profile(text: str, path: Path) -> Timing:
    """Return a timing whose latency is the sum of the layers' times in `text`."""
    try:
        layers = [layer for layer in msgspec.json.decode(text, type=list[_ProfileEntry]) if layer.name is not None]
    except msgspec.ValidationError, RecursionError:
        layers = []
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: is truncated or corrupt ({error}). Run trtexec --exportProfile again.") from None
    if any(_DLA_COPY_LAYER.search(layer.name or "") for layer in layers):
        raise InputError(f"{path}: has layers that ran on the DLA, but only the GPU is modelled. Omit --useDLACore.")
    times_ms = [layer.average_ms if layer.median_ms is None else layer.median_ms for layer in layers]
    valid_ms = [ms for ms in times_ms if ms is not None and ms >= 0]
    if not valid_ms or len(valid_ms) < len(times_ms):
        raise InputError(f"{path}: lacks a time for each layer. Pass the output of trtexec --exportProfile.")
    return Timing(location=str(path), file=path, kind=TimingKind.profile, latency_ms=sum(valid_ms), runtime="tensorrt")
