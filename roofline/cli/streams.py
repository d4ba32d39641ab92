"""Standard streams on which a write error cannot change the exit status after it is decided."""

import io
import os
import sys
from collections.abc import Buffer


class _RedirectedFile(io.FileIO):
    """Discards all output after a write error. A closed pipe is not an error, and any other is raised once."""

    _has_failed = False

    def write(self, data: Buffer, /) -> int:
        try:
            if not self._has_failed:
                return super().write(data)
        except OSError as error:
            self._has_failed = True
            if not isinstance(error, BrokenPipeError):
                raise
        return memoryview(data).nbytes


def configure_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the descriptor is closed; `print` would redirect stderr's text to stdout
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "backslashreplace"))
            continue
        if not isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            continue
        if not stream.isatty():
            buffer = io.BufferedWriter(_RedirectedFile(stream.fileno(), "w", closefd=False))
            is_line_buffered = stream.line_buffering or stream.write_through
            setattr(sys, name, stream := io.TextIOWrapper(buffer, stream.encoding, line_buffering=is_line_buffered))
        stream.reconfigure(errors="backslashreplace")  # a model's name may not be encodable for this terminal
