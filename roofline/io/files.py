"""Text file reading, atomic file replacement and the location of bundled data."""

import os
from functools import cache
from pathlib import Path

from roofline.errors import InputError

StrPath = str | os.PathLike[str]


@cache
def get_data_directory(name: str) -> Path:
    """Return the directory `name` (`devices` or `models`): inside the package in a wheel, beside it in a checkout."""
    package_directory = Path(__file__).parents[1]
    installed_directory = package_directory / "_data" / name
    return installed_directory if installed_directory.is_dir() else package_directory.parent / name


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Read a UTF-8 file, with or without a BOM."""
    try:
        if max_bytes is not None and path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes for this file type.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def replace_file(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` atomically, following symbolic links and keeping an existing file's permissions."""
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".{target_path.name}.{os.getpid()}.tmp")
    if target_path.exists() and not target_path.is_file():
        raise InputError(f"{path}: is a directory or a special file. Specify a regular file.")
    try:
        target_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
            if target_path.exists():
                temporary_path.chmod(target_path.stat().st_mode)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
