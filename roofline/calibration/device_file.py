"""Writing a calibration to a new device file, or to an existing one for the same hardware."""

import os
from copy import replace
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from roofline.errors import InputError
from roofline.hardware.calibration import Calibration
from roofline.hardware.capabilities import has_same_processor
from roofline.hardware.device import Device
from roofline.hardware.loader import find_bundled_device, read_device
from roofline.hardware.target import Target
from roofline.io.files import read_text, replace_file
from roofline.io.yaml import MAX_YAML_BYTES
from roofline.io.yaml_round_trip import YamlDocument, find_key

_LOCK_TIMEOUT_S = 60


def load_output_device(path: Path, device: Device) -> Device:
    """Return the device that `path` will contain, without the new calibration. Call it before timing, to fail early."""
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if (path.exists() and not path.is_file()) or not directory.is_dir() or not os.access(directory, os.W_OK):
        raise InputError(f"{path}: cannot be written. Set --out to a regular file in a writable directory.")
    if not _has_content(path):
        if find_bundled_device(str(path)):
            raise InputError(f"--out {path} is a bundled id, which --device would read instead. Use {path}.yaml.")
        return replace(device, name=path.stem)
    try:
        existing = read_device(path)
    except InputError as error:
        raise InputError(f"--out is not a device file, so it was not overwritten: {error}") from None
    if not has_same_processor(existing, device):
        raise InputError(f"{path}: describes other hardware ({existing.title}). Pass another --out, or remove it.")
    return existing


def write_calibration(path: Path, target: Target, calibration: Calibration, *, replace_mode: bool = False) -> None:
    """Insert `calibration` first, in place of any entry with its runtime, precision and mode.

    With `replace_mode`, `target.mode` is written too. The file is read again under a lock, so that concurrent runs
    keep each other's entries.
    """
    resolved_path = path.resolve()
    try:
        resolved_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(resolved_path.with_name(f".{resolved_path.name}.lock"), timeout=_LOCK_TIMEOUT_S):
            replace_file(path, _build_file_text(path, target, calibration, replace_mode))
    except TimeoutError:
        raise InputError(f"{path}: another process has held its lock for {_LOCK_TIMEOUT_S} s. Try again.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def _build_file_text(path: Path, target: Target, calibration: Calibration, replace_mode: bool) -> str:
    device = load_output_device(path, target.device)
    if not replace_mode and target.mode not in device.modes:
        raise InputError(f"{path}: its mode {target.mode.name} changed during the fit. Pass another --out.")
    if _has_content(path):
        document = YamlDocument(read_text(path))
    else:
        document = YamlDocument()
        document.root.update(_encode_record(device))
    if replace_mode:
        is_replaced = [mode.name == target.mode.name for mode in device.modes]
        _prepend_item(document, "modes", _encode_record(target.mode), is_replaced)
    entry = _encode_record(calibration)
    entry["cost_model_version"] = calibration.cost_model_version  # also when it is the schema's default
    if calibration.timings:
        entry["timings"] = [_set_flow_style(CommentedMap(timing)) for timing in entry.pop("timings")]
    if calibration.probe_ms:
        entry["probe_ms"] = _set_flow_style(CommentedSeq(entry.pop("probe_ms")))
    key = calibration.runtime, calibration.precision, calibration.mode
    is_replaced = [(other.runtime, other.precision, other.mode) == key for other in device.calibrations]
    _prepend_item(document, "calibrations", entry, is_replaced)
    text = document.dump_text()
    if len(text.encode()) > MAX_YAML_BYTES:
        raise InputError(f"{path}: would exceed the limit of {MAX_YAML_BYTES:,} bytes. Pass another --out.")
    return text


def _prepend_item(document: YamlDocument, name: str, item: dict[str, Any], is_replaced: list[bool]) -> None:
    """Insert `item` first in the sequence `name`, and delete the items for which `is_replaced` is True."""
    key = find_key(document.root, name)
    sequence = document.root[key] = document.root.get(key) or []
    for index in reversed(range(len(is_replaced))):
        if is_replaced[index]:
            del sequence[index]
    sequence.insert(0, item)


def _encode_record(record: msgspec.Struct) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(record), type=dict)


def _set_flow_style[T: (CommentedMap, CommentedSeq)](node: T) -> T:
    node.fa.set_flow_style()
    return node


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
