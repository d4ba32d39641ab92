"""Parsers of tegrastats and nvpmodel output, which record a Jetson's state during a timing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from roofline.runtime.nvml import compute_known_median

BUSY_PERCENT = 80
_LINE = re.compile(r"\bRAM [0-9]{1,9}/[0-9]{1,9}MB")
_GPU_LOAD = re.compile(r"\bGR3D(?:_FREQ)? (100|[0-9]{1,2})%(?:@\[?([0-9]{1,4})[ ,\]])?")
_GPU_TEMPERATURE = re.compile(r"\b(?:GPU|gpu)@([0-9]{1,3}(?:\.[0-9]{1,6})?)C")
_INPUT_POWER = re.compile(r"\b(?:VDD_IN|POM_5V_IN) ([0-9]{1,6})(?:mW)?/")  # AGX modules have no total-power rail


class Reading(NamedTuple):
    """One line of tegrastats output. A value that the line does not contain is None."""

    gpu_percent: float | None
    gpu_clock_mhz: float | None  # most releases print it only for root
    gpu_celsius: float | None
    module_mw: float | None


class LoadConditions(NamedTuple):
    """The median clock and power while the GPU was busy, and its maximum temperature."""

    gpu_clock_mhz: float | None
    module_w: float | None
    gpu_celsius: float | None


def parse_tegrastats(text: str) -> list[Reading]:
    """Return a reading per tegrastats line. A value requires its delimiter, so a truncated value is None."""
    return [_parse_line(line) for line in text.splitlines() if _LINE.search(line)]


def summarize_readings(readings: Sequence[Reading]) -> LoadConditions:
    busy_readings = [reading for reading in readings if (reading.gpu_percent or 0) >= BUSY_PERCENT]
    milliwatts = compute_known_median(reading.module_mw for reading in busy_readings)
    return LoadConditions(
        compute_known_median(reading.gpu_clock_mhz for reading in busy_readings),
        milliwatts / 1000 if milliwatts else None,
        max((reading.gpu_celsius for reading in readings if reading.gpu_celsius is not None), default=None),
    )


def parse_power_mode(text: str) -> str:
    """Return the mode in `text`, the output of `nvpmodel -q`, or an empty string if there is none."""
    match = re.search(r"NV Power Mode: *(\S.{0,60})", text)
    return match[1].strip() if match else ""


def _parse_line(line: str) -> Reading:
    percent, clock_mhz = _search_number(_GPU_LOAD, line), _search_number(_GPU_LOAD, line, 2) or None
    return Reading(percent, clock_mhz, _search_number(_GPU_TEMPERATURE, line), _search_number(_INPUT_POWER, line))


def _search_number(pattern: re.Pattern[str], line: str, group: int = 1) -> float | None:
    match = pattern.search(line)
    return float(match[group]) if match and match[group] else None
