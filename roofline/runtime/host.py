"""Description of the host's CPU as a device."""

import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import psutil

from roofline.errors import InputError
from roofline.hardware.device import Cpu, Device, Mode, Rates, Source
from roofline.io.ort import onnxruntime
from roofline.parallel import count_available_cores
from roofline.runtime.session import open_session
from roofline.runtime.timing import time_runs

_CACHE_DIRECTORY = Path("/sys/devices/system/cpu/cpu0/cache")
# Defaults for values that the operating system does not report. The calibrated costs absorb their error.
_DEFAULT_CACHE_KIB = {1: 32.0, 2: 512.0, 3: 8192.0}
_DEFAULT_CLOCK_MHZ = 2500.0
_DEFAULT_BANDWIDTH_GB_S = 20.0
_COPY_BYTES = 2**27
_SINGLE_CONV_MODEL = """<ir_version: 8, opset_import: ["" : 13]>
padding (float[1,1,4,4] x) => (float[1,1,2,2] y) <float[1,1,3,3] w = {1,1,1,1,1,1,1,1,1}> { y = Conv(x, w) }"""


def resolve_thread_count(threads: int | None) -> int:
    """Validate `threads`. It defaults to the physical cores within the process's affinity and container quota."""
    cpu_count = os.cpu_count() or 1
    if threads is not None and not 1 <= threads <= cpu_count:
        raise InputError(f"--threads must be between 1 and the logical CPU count, {cpu_count}, got {threads}.")
    return threads or min(psutil.cpu_count(logical=False) or cpu_count, count_available_cores())


def format_thread_mode(threads: int) -> str:
    return f"{threads}_thread{'s' * (threads > 1)}"


def measure_copy_bandwidth_gb_s(threads: int) -> float:
    """Return the read plus write bandwidth of the fastest of 8 copies that exceed every cache."""
    source = np.ones((threads, _COPY_BYTES // threads), np.uint8)
    destination = np.ones_like(source)
    with ThreadPoolExecutor(threads) as pool:
        min_s = min(time_runs(lambda: list(pool.map(np.copyto, destination, source)), 8))
    return round(2 * source.nbytes / min_s / 1e9, 1)


def describe_host(threads: int) -> Device:
    """Return the host as a device with one mode, for `threads` threads."""
    vector_bits, caches = _detect_vector_bits(), _read_cache_sizes_kib()
    cache_kib = caches or _DEFAULT_CACHE_KIB
    ops_per_clock = vector_bits / 32 * 4  # two vector FMA units
    frequency = psutil.cpu_freq() if hasattr(psutil, "cpu_freq") else None
    clock_mhz = max(frequency.max, frequency.current) if frequency else 0.0
    cpu = Cpu(
        architecture=platform.machine().lower() or "unknown",
        cores=psutil.cpu_count(logical=False) or os.cpu_count() or 1,
        vector_bits=vector_bits,
        ops_per_core_clock=Rates(fp32=ops_per_clock, int8=4 * ops_per_clock),
        l1_cache_kib=cache_kib.get(1, _DEFAULT_CACHE_KIB[1]),
        l2_cache_kib=cache_kib.get(2, _DEFAULT_CACHE_KIB[2]),
        l3_cache_kib=cache_kib.get(3),
    )
    mode = Mode(
        name=format_thread_mode(threads),
        clock_mhz=round(clock_mhz) if clock_mhz >= 100 else _DEFAULT_CLOCK_MHZ,
        bandwidth_gb_s=_DEFAULT_BANDWIDTH_GB_S,
        cpu_cores=threads,
    )
    assumed = "ops_per_core_clock" if caches else "ops_per_core_clock, caches"
    return Device(
        format=1,
        name="this machine",
        title=_read_cpu_name(),
        memory_mib=psutil.virtual_memory().total // 2**20,
        cpu=cpu,
        modes=(mode,),
        sources=(
            Source(figures="memory_mib, cores" + ", caches" * bool(caches), source="the operating system"),
            Source(figures="vector_bits", source="the layout that onnxruntime chose"),
            Source(figures=assumed, source="usual for such a CPU", verified=False),
        ),
    )


def _detect_vector_bits() -> int:
    """Return the SIMD width: on x86, the width that onnxruntime pads channels to, and otherwise 128."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return 128
    model = onnx.parser.parse_model(_SINGLE_CONV_MODEL)
    with TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(Path(directory) / "padded.onnx")
        open_session(model.SerializeToString(), threads=1, options=options)
        return max(128, 32 * int(onnx.load(options.optimized_model_filepath).graph.initializer[0].dims[0]))


def _read_cache_sizes_kib() -> dict[int, float]:
    sizes = {}
    for directory in _CACHE_DIRECTORY.glob("index*"):
        with suppress(OSError, ValueError):
            level, cache_type, size = ((directory / name).read_text().strip() for name in ("level", "type", "size"))
            if cache_type != "Instruction" and float(size.removesuffix("K")):
                sizes[int(level)] = float(size.removesuffix("K"))
    return sizes


def _read_cpu_name() -> str:
    with suppress(OSError):
        if match := re.search(r"^(?:model name|Model)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return match[1].strip()
    return platform.processor() or platform.machine()
