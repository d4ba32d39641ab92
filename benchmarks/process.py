"""The time and peak memory of Python code in a subprocess."""

import subprocess
import sys
import time
from typing import NamedTuple

COMMAND = "from roofline.__main__ import run; run()"  # the entry point of the `roofline` script
# Linux starts a child's ru_maxrss at its parent's, so the child reports its own high-water mark.
_REPORT_PEAK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
"""


class Cost(NamedTuple):
    wall_s: float
    peak_mib: float
    stdout: str


def run_python(code: str, *arguments: object, expected_status: int = 0) -> Cost:
    command = [sys.executable, "-P", "-c", _REPORT_PEAK + code, *map(str, arguments)]
    start_s = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True)
    wall_s = time.perf_counter() - start_s
    if process.returncode != expected_status:
        sys.exit(f"{' '.join(map(str, arguments))}: exit status {process.returncode}\n{process.stderr}")
    return Cost(wall_s, int(process.stderr.split()[-1]) / 1024, process.stdout)


def get_median_cost(costs: list[Cost]) -> Cost:
    return sorted(costs)[len(costs) // 2]
