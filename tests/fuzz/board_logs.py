"""Fuzz the trtexec and tegrastats readers: `python tests/fuzz/board_logs.py LOG_DIRECTORY`."""

import contextlib
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["roofline.calibration.readers"]):
    from roofline import InputError
    from roofline.calibration.readers.tegrastats import parse_tegrastats, summarize_readings
    from roofline.calibration.readers.trtexec import parse_log, parse_profile


def fuzz_parsers(data):
    text = data.decode("utf-8-sig", "replace")
    for parse in (parse_log, parse_profile):
        with contextlib.suppress(InputError):
            parse(text, Path("fuzzed"))
    readings = parse_tegrastats(text)
    assert all((reading.gpu_percent or 0) <= 100 for reading in readings)
    assert all(value is None or 0 <= value < 10_000 for value in summarize_readings(readings))


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz_parsers)
    atheris.Fuzz()
