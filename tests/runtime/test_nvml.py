"""Tests against a mock of pynvml, without a GPU."""

import os
import sys
import threading
from types import SimpleNamespace

import pytest

from roofline.runtime import nvml
from roofline.runtime.nvml import GpuMonitor, GpuUsage


class MockNvml:
    """A mock of pynvml in which the last GPU runs the model."""

    NVMLError = LookupError

    def __init__(self, gpu_count=1, lists_process=True, missing_functions=()):
        self.busy, self.sampled = False, threading.Event()
        processes = [SimpleNamespace(pid=os.getpid(), usedGpuMemory=300)] * lists_process

        def is_busy(gpu):
            return self.busy and gpu == gpu_count - 1

        def get_utilization(gpu):
            self.sampled.set()
            return SimpleNamespace(gpu=90 * is_busy(gpu))

        self.functions = {
            "nvmlInit": lambda: None,
            "nvmlDeviceGetCount": lambda: gpu_count,
            "nvmlDeviceGetHandleByIndex": lambda index: index,
            "nvmlDeviceGetMemoryInfo": lambda gpu: SimpleNamespace(used=1000 + 500 * is_busy(gpu)),
            "nvmlDeviceGetPowerUsage": lambda gpu: 20_000 + 55_000 * is_busy(gpu),
            "nvmlDeviceGetUtilizationRates": get_utilization,
            "nvmlDeviceGetComputeRunningProcesses": lambda gpu: processes * is_busy(gpu),
        }
        for name in missing_functions:
            del self.functions[name]

    def __getattr__(self, name):
        if not name.startswith("nvml"):
            raise AttributeError(name)
        return lambda *arguments: self.functions[name](*arguments)


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        (MockNvml(), (90, 300, 20, 55)),
        (MockNvml(gpu_count=3), (90, 300, 20, 55)),
        (MockNvml(lists_process=False), (90, 500, 20, 55)),
        (MockNvml(missing_functions=["nvmlDeviceGetPowerUsage"]), (90, 300, None, None)),
        (MockNvml(gpu_count=2, lists_process=False), (None,) * 4),
        (MockNvml(missing_functions=["nvmlInit"]), (None,) * 4),
    ],
    ids=["one", "several", "container", "no power sensor", "ambiguous gpu", "no driver"],
)
def test_gpu_monitor_reports_available_values(monkeypatch, library, expected):
    monkeypatch.setitem(sys.modules, "pynvml", library)
    monkeypatch.setattr(nvml, "SAMPLE_INTERVAL_S", 0.001)
    monkeypatch.setattr(nvml, "START_DELAY_S", 0)
    monitor = GpuMonitor()
    library.busy = True
    with monitor.record_usage():
        library.sampled.wait(20 if expected[0] else 0)
    assert (
        monitor.usage.gpu_percent,
        monitor.usage.gpu_memory_bytes,
        monitor.usage.idle_w,
        monitor.usage.above_idle_w,
    ) == expected


def test_gpu_monitor_reports_none_without_pynvml(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    monitor = GpuMonitor()
    with monitor.record_usage():
        pass
    assert monitor.usage == GpuUsage()
