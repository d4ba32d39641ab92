"""The reader of latency tables, including the CSV output of `measure`."""

import re
from pathlib import Path

from roofline.arguments import parse_version
from roofline.calibration.readers.timing import Timing, TimingKind
from roofline.errors import InputError
from roofline.io.csv import CsvRow, normalize_header, read_csv
from roofline.runtime.records import Measurement

_COLUMN_ALIASES = {
    "model": ("name", "model name", "network"),
    "path": ("graph", "file", "onnx"),
    "latency_ms": ("latency", "ms", "time ms", "median ms", "gpu compute ms", "inference ms", "inference time ms"),
    "input": ("inputs", "input shape", "shape"),
    "imgsz": (
        "size",
        "size px",
        "size pixels",
        "input size",
        "image size",
        "img size",
        "resolution",
        "input resolution",
    ),
    "height": ("h", "input height"),
    "width": ("w", "input width"),
    "batch": ("batch size", "bs"),
    "mode": ("power mode", "nvpmodel"),
    "device": ("board",),
    "runtime": ("backend", "framework"),
    "runtime_version": ("tensorrt version", "trt version"),
    "precision": ("dtype", "data type"),
    "provider": (),
    "threads": ("thread count", "num threads"),
}
# Both patterns match normalized headers. The first has columns that describe a result, and takes precedence.
_RESULT_COLUMN = re.compile(
    r"(note|comment|remark|source|date|projected|param|accuracy|temp|throughput).*|.*(fps|flops|macs|mb|mib|bytes)"
    r"|m?ap\d*|(power|gpu)(w|mw|watts|percent)|(min|max|mean|std|p\d+)(latency)?(ms)?|id|"
)
_SETUP_COLUMN = re.compile(
    r"size|sz|^res$|resol|shape|dim|img|image|input|pixel|px|width|height|hxw|wxh|batch|prec|type|quant|half|bits"
    r"|fp\d|int\d|mode(?!l)|power|clock|freq|hz|stream|thread|core|dla|device|board|hardware|platform|target|gpu|npu"
    r"|accel|backend|engine|runtime|format|unit|scope|stage|spars|people|person|crop|variant|scale"
    r"|^[nb]$|^side|frames|samples|^nms$|e2e|endtoend"
)
_PRECISION_ALIASES = {
    "float32": "fp32",
    "float": "fp32",
    "f32": "fp32",
    "float16": "fp16",
    "half": "fp16",
    "f16": "fp16",
}
_SETUP_VALUE = re.compile(r"\b(?:\d+(?: ?[x\u00d7] ?\d+)+|(?:fp|float|u?int)(?:8|16|32))\b", re.IGNORECASE)
_IMAGE_SIDES = frozenset(map(str, range(96, 4097, 32)))
_MEASUREMENT_COLUMNS = frozenset(map(normalize_header, Measurement.__struct_fields__))
_DLA = re.compile(r"(?<![a-z])(?:nv)?dla(?:[ _-]?core)?[ _-]?[01]?(?![a-z0-9]|[ _-]\d\d)", re.IGNORECASE)
_IMAGE_SIZE = re.compile(r"[(\[]?([1-9]\d{0,4})(?:\.0)?(?: ?[x\u00d7*,] ?([1-9]\d{0,4}))?[)\]]?(?: ?px)?", re.I)


def read_table(path: Path, notes: list[str] | None = None) -> list[Timing]:
    """Return the timings of a CSV file of models and latencies. Append a note to `notes` for unknown columns."""
    table = read_csv(path, _COLUMN_ALIASES, ["latency_ms"])
    if not table.rows:
        raise InputError(f"{path}: has no rows below its header. Add one for each timed model.")
    for column in table.columns:
        key = normalize_header(column)
        is_known = column in _COLUMN_ALIASES or key in _MEASUREMENT_COLUMNS or _RESULT_COLUMN.fullmatch(key)
        if is_known or not (values := {row.cells[column] for row in table.rows if column in row.cells}):
            continue
        if _SETUP_COLUMN.search(key) or _has_setup_values(values):
            raise InputError(
                f"{path}: column '{column}' may change what was timed, but is not read. Remove it, or rename it to "
                "input, imgsz, batch, precision, mode, runtime, device or note."
            )
        if notes is not None:
            notes.append(f"The column '{column}' of {path.name} was not read.")
    return [_parse_row(row, path) for row in table.rows]


def _has_setup_values(values: set[str]) -> bool:
    """Return whether a column's `values` look like image sizes, shapes, precisions or a DLA core, under any header."""
    return values <= _IMAGE_SIDES or any(_SETUP_VALUE.search(value) or _DLA.search(value) for value in values)


def _parse_row(row: CsvRow, path: Path) -> Timing:
    model, latency_ms = row.get_text("path") or row.get_text("model"), row.parse_number("latency_ms", "ms")
    if not model or latency_ms is None:
        raise InputError(
            f"{row.location}: {'latency_ms' if model else 'model'} is empty. Fill it in, or remove the row."
        )
    for column in ("device", "mode", "runtime", "precision", "provider"):
        if _DLA.search(value := row.get_text(column)):
            raise InputError(f"{row.location}: {column} is '{value}', but the DLA is not modelled. Remove the row.")
    provider = row.get_text("provider").lower()
    # Beside `provider`, `runtime_version` is that of onnxruntime, even if the provider is TensorRT.
    version = "" if provider else row.get_text("runtime_version")
    inputs, image_size = _parse_shapes(row)
    precision = row.get_text("precision")
    return Timing(
        location=row.location,
        file=path,
        kind=TimingKind.table,
        latency_ms=latency_ms,
        model=model,
        inputs=inputs,
        image_size=image_size,
        is_height_first="height" in row.cells,
        batch=_parse_positive_int(row, "batch"),
        device=row.get_text("device"),
        mode=row.get_text("mode"),
        threads=_parse_positive_int(row, "threads") if provider in ("", "cpu") else None,
        runtime="tensorrt" if provider == "tensorrt" else row.get_text("runtime"),
        runtime_version=parse_version(f"{row.location}: runtime_version", version) if version else (),
        precision=_PRECISION_ALIASES.get(precision.lower().removeprefix("torch."), precision),
        uses_graph_precision=bool(provider) and not precision,
    )


def _parse_shapes(row: CsvRow) -> tuple[tuple[str, ...], tuple[int, int] | None]:
    """Return the full input shapes and the image size of `row`. Either may be empty."""
    shapes, sizes = [], set()
    for text in filter(None, (row.get_text("input"), row.get_text("imgsz"))):
        if match := _IMAGE_SIZE.fullmatch(text):
            sizes.add((int(match[1]), int(match[2] or match[1])))
        else:
            shapes.append(tuple(shape.strip() for shape in text.split(";") if shape.strip()))
    height, width = _parse_positive_int(row, "height"), _parse_positive_int(row, "width")
    if height and width:
        sizes.add((height, width))
    elif height or width:
        raise InputError(f"{row.location}: has only one of height and width. Specify both.")
    if len(sizes) > 1 or len(set(shapes)) > 1:
        raise InputError(f"{row.location}: its columns specify different input sizes. Keep one.")
    return shapes[0] if shapes else (), sizes.pop() if sizes else None


def _parse_positive_int(row: CsvRow, column: str) -> int | None:
    value = row.parse_number(column)
    if value is not None and (value < 1 or not value.is_integer()):
        raise InputError(f"{row.location}: {column} must be an integer >= 1, got '{row.get_text(column)}'.")
    return None if value is None else int(value)
