"""Monitoring of an NVIDIA GPU's utilisation, memory and power through NVML. An unavailable value is None."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from roofline.results import ResultRecord

SAMPLE_INTERVAL_S = 0.05
IDLE_SAMPLE_COUNT = 6
START_DELAY_S = 1.0  # the driver averages over up to 1 s, so earlier samples include idle time


def compute_known_median(samples: Iterable[float | None]) -> float | None:
    """Return the median of the `samples` that are not None, or None if there are none."""
    values = [sample for sample in samples if sample is not None]
    return float(statistics.median(values)) if values else None


class GpuUsage(ResultRecord, frozen=True, kw_only=True):
    gpu_percent: float | None = None
    gpu_memory_bytes: int | None = None
    idle_w: float | None = None
    above_idle_w: float | None = None


class GpuMonitor:
    """Create the monitor before the model is loaded, because it reads each GPU's idle power and memory."""

    def __init__(self) -> None:
        self.usage = GpuUsage()
        self._handles: list[Any] = []
        try:
            import pynvml
        except ImportError:
            return
        self._nvml = pynvml
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            self._handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
        self._initial_bytes = [self._read_used_bytes(handle) for handle in self._handles]
        self._idle_w: list[list[float | None]] = [[] for _ in self._handles]
        for _ in range(IDLE_SAMPLE_COUNT if self._handles else 0):
            time.sleep(SAMPLE_INTERVAL_S)
            for handle, samples in zip(self._handles, self._idle_w, strict=True):
                samples.append(self._read_watts(handle))

    @contextmanager
    def record_usage(self) -> Iterator[None]:
        """Sample the GPU while the `with` block runs, then set `usage`."""
        index = self._find_gpu_index()
        if index is None:
            yield
            return
        handle, stop = self._handles[index], threading.Event()
        percents: list[float | None] = []
        watts: list[float | None] = []

        def collect_samples() -> None:
            stop.wait(START_DELAY_S)
            while not stop.wait(SAMPLE_INTERVAL_S):
                percents.append(self._try_query(lambda: self._nvml.nvmlDeviceGetUtilizationRates(handle).gpu))
                watts.append(self._read_watts(handle))

        thread = threading.Thread(target=collect_samples, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        idle_w, busy_w = compute_known_median(self._idle_w[index]), compute_known_median(watts)
        self.usage = GpuUsage(
            gpu_percent=compute_known_median(percents),
            gpu_memory_bytes=self._read_process_bytes(index),
            idle_w=idle_w,
            # A GPU that drew more before the run than during it was not idle.
            above_idle_w=busy_w - idle_w if busy_w and idle_w and busy_w > idle_w else None,
        )

    def _find_gpu_index(self) -> int | None:
        """Return the index of the GPU that lists this process, or the only one. CUDA's and NVML's indices differ."""
        indices = [index for index, handle in enumerate(self._handles) if self._find_current_process(handle)]
        return indices[0] if indices else 0 if len(self._handles) == 1 else None

    def _find_current_process(self, handle: Any) -> Any:
        processes = self._try_query(lambda: self._nvml.nvmlDeviceGetComputeRunningProcesses(handle)) or []
        return next((process for process in processes if process.pid == os.getpid()), None)

    def _read_process_bytes(self, index: int) -> int | None:
        """Return this process's GPU memory, or the increase in the total where a container or Windows hides it."""
        handle, initial = self._handles[index], self._initial_bytes[index]
        if (process := self._find_current_process(handle)) and process.usedGpuMemory:
            return int(process.usedGpuMemory)
        current = self._read_used_bytes(handle)
        return int(current - initial) if current is not None and initial is not None and current > initial else None

    def _read_used_bytes(self, handle: Any) -> Any:
        return self._try_query(lambda: self._nvml.nvmlDeviceGetMemoryInfo(handle).used)

    def _read_watts(self, handle: Any) -> Any:
        return self._try_query(lambda: self._nvml.nvmlDeviceGetPowerUsage(handle) / 1000)

    def _try_query(self, query: Callable[[], Any]) -> Any:
        try:
            return query()
        except self._nvml.NVMLError:
            return None
