"""Preventing a run's output from overwriting one of its inputs or another output, and removing a stale report."""

import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from roofline.errors import InputError
from roofline.io.files import StrPath


def validate_outputs(outputs: Mapping[str, StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Raise `InputError` if two of `outputs`, keyed by option name, are one file, or one of them is among `inputs`."""
    option_by_file: dict[Hashable, str] = {}
    for option, path in outputs.items():
        if path is not None and (other := option_by_file.setdefault(_identify_file(Path(path)), option)) != option:
            raise InputError(f"{other} and {option} would both write {path}. Name different files.")
    for path in inputs if option_by_file else ():
        if path is not None and (conflict := option_by_file.get(_identify_file(Path(path)))):
            raise InputError(f"{conflict} would overwrite {path}, which is an input of this run. Name another file.")


def remove_passing_junit(path: Path) -> None:
    """Delete `path` if it is a JUnit report without a failure or an error. Leave any other file unchanged."""
    with suppress(OSError):
        if not path.is_file():
            return
        with path.open("rb") as file:
            is_report = re.match(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<testsuite", file.read(256))
        if is_report and not re.search(rb"<(failure|error)\b", path.read_bytes()):
            path.resolve().unlink()


def _identify_file(path: Path) -> Hashable:
    """Return a key that is equal for all paths and links to one file."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino
