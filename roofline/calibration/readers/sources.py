"""Collection of timings from the files and directories of `--from`."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path
from typing import NamedTuple

from roofline.calibration.kit import MANIFEST_NAME, RESULTS_DIRECTORY, read_manifest
from roofline.calibration.readers.table import read_table
from roofline.calibration.readers.tegrastats import Reading, parse_power_mode, parse_tegrastats
from roofline.calibration.readers.timing import Timing, TimingKind, read_log_text
from roofline.calibration.readers.trtexec import RUN_MARKER, parse_log, parse_profile
from roofline.errors import InputError
from roofline.io.csv import WORKBOOK_SUFFIXES

_TABLE_SUFFIXES = (".csv", ".tsv")
_SCANNED_SUFFIXES = (*_TABLE_SUFFIXES, ".log", ".txt", ".json", ".tegrastats", ".onnx")


class Sources(NamedTuple):
    timings: list[Timing]
    readings: list[Reading]
    model_paths: list[Path]
    notes: list[str]
    files: list[Path]  # every file that was read


def read_sources(paths: Sequence[Path]) -> Sources:
    sources = Sources([], [], [], [], [])
    for path in {path.resolve(): path for path in paths}.values():
        if (path / MANIFEST_NAME).is_file():
            _add_kit(path, sources)
        elif path.is_dir():
            _add_directory(path, sources)
        elif not path.is_file():
            raise InputError(f"{path}: no such file or directory.")
        elif not _add_file(path, sources, is_explicit=True):
            raise InputError(f"{path}: is not a trtexec log or profile, a tegrastats log or a .csv table of latencies.")
    if not sources.timings:
        location = ", ".join(map(str, paths)) or "--from"
        hint = "Pass trtexec logs or profiles, a CSV file or a kit's results."
        raise InputError(" ".join([f"{location}: no timings found.", *sources.notes[:1], hint]))
    # A run's log overrides its profile: the end-to-end time is more accurate than the sum of the layers' times.
    logged_runs = {_get_run_path(timing.file) for timing in sources.timings if timing.kind is TimingKind.log}
    profiles = (timing for timing in sources.timings if timing.kind is TimingKind.profile)
    redundant = {timing for timing in profiles if _get_run_path(timing.file) in logged_runs}
    return sources._replace(timings=[timing for timing in dict.fromkeys(sources.timings) if timing not in redundant])


def _get_run_path(path: Path) -> Path:
    return path.with_name(path.stem.removesuffix(".profile").removesuffix("_profile"))


def _add_kit(directory: Path, sources: Sources) -> None:
    manifest, offset, results = read_manifest(directory), len(sources.timings), directory / RESULTS_DIRECTORY
    for name in manifest.probes:
        if (log_path := results / f"{name}.log").is_file():
            _add_file(log_path, sources, is_explicit=True)
        else:
            status = f"failed (see {name}.failed)" if (results / f"{name}.failed").is_file() else "has not run"
            sources.notes.append(f"The probe {name} {status}, so the fit has fewer timings.")
        if (tegrastats_path := results / f"{name}.tegrastats").is_file():
            sources.readings.extend(parse_tegrastats(read_log_text(tegrastats_path)))
    if len(sources.timings) == offset:
        for failed_path in sorted(results.glob("*.failed")):
            parse_log(read_log_text(failed_path), failed_path)  # raises `InputError` with the cause of the failure
        raise InputError(f"{results}: contains no results. Run `sh run.sh` on the device, and copy the directory back.")
    sources.timings[offset:] = [replace(timing, device=manifest.device) for timing in sources.timings[offset:]]


def _add_directory(directory: Path, sources: Sources) -> None:
    for path in sorted(directory.iterdir()):
        is_candidate = path.suffix.lower() in _SCANNED_SUFFIXES and not path.name.startswith(".")
        if is_candidate and path.is_file() and not _add_file(path, sources, is_explicit=False):
            sources.notes.append(f"{path.name} was skipped: it contains no timing.")


def _add_file(path: Path, sources: Sources, is_explicit: bool) -> bool:
    """Return whether `path` has a known format. trtexec's other JSON files are skipped unless `is_explicit`."""
    suffix = path.suffix.lower()
    sources.files.append(path)
    if suffix == ".onnx":
        sources.model_paths.append(path)
    elif suffix in (*_TABLE_SUFFIXES, *WORKBOOK_SUFFIXES):
        sources.timings.extend(read_table(path, sources.notes))
    elif RUN_MARKER in (text := read_log_text(path)) or "&&&& " in text or "] [I] " in text:
        mode_path = path.with_suffix(".nvpmodel")
        mode = parse_power_mode(read_log_text(mode_path)) if mode_path.is_file() else ""
        timings = parse_log(text, path)
        sources.timings.extend(replace(timing, mode=mode) for timing in timings)
        if not timings:
            sources.notes.append(f"{path.name} was skipped: it builds an engine without timing it.")
    elif suffix == ".json" and (is_explicit or '"averageMs"' in text):
        sources.timings.append(parse_profile(text, path))
    elif readings := parse_tegrastats(text):
        sources.readings.extend(readings)
    else:
        return False
    return True
