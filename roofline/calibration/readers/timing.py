"""The timing record that every reader returns, and the reading of log text."""

from enum import Enum
from pathlib import Path

import msgspec

from roofline.errors import InputError

MAX_LOG_BYTES = 200_000_000  # a verbose build's log is tens of megabytes
MIN_MS, MAX_MS = 1e-3, 3.6e6


class TimingKind(Enum):
    """The format that a timing was read from. The value appears in a calibration's `source`."""

    log = "trtexec logs"
    profile = "trtexec profiles"
    table = "a table of latencies"


class GpuInfo(msgspec.Struct, frozen=True):
    """The device information in a trtexec log."""

    name: str
    compute_capability: str
    sm_count: int | None
    memory_mib: int | None


class Timing(msgspec.Struct, frozen=True, kw_only=True):
    """One timed network. A field that the source does not record is empty or None."""

    location: str  # the file and line or run, as the prefix of error messages
    file: Path
    kind: TimingKind
    latency_ms: float
    model: str = ""
    inputs: tuple[str, ...] = ()
    image_size: tuple[int, int] | None = None  # in an unknown order, unless `is_height_first`
    is_height_first: bool = False
    output_shapes: tuple[tuple[int, ...], ...] = ()
    batch: int | None = None
    device: str = ""
    gpu_info: GpuInfo | None = None
    mode: str = ""
    threads: int | None = None
    runtime: str = ""
    runtime_version: tuple[int, ...] = ()
    precision: str = ""
    fallback_precision: str = ""  # what the builder uses on a device that lacks `precision`
    uses_graph_precision: bool = False  # the runtime computed in the graph's own types
    cuda_graph: bool = False

    def __post_init__(self) -> None:
        if not MIN_MS <= self.latency_ms <= MAX_MS:
            raise InputError(f"{self.location}: latency must be {MIN_MS} ms to 1 hour, got {self.latency_ms:g} ms.")


def read_log_text(path: Path) -> str:
    """Return the text of the log at `path`. Invalid bytes, which occur in layer names, are replaced."""
    try:
        if path.stat().st_size > MAX_LOG_BYTES:
            raise InputError(f"{path}: exceeds the limit of {MAX_LOG_BYTES:,} bytes for a log.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if "\0" in text[:100]:
        raise InputError(f"{path}: not UTF-8 text. Save it with the UTF-8 encoding (PowerShell's > writes UTF-16).")
    return text
