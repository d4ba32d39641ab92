"""A model argument of the Python API that has a name of its own, or that is not a file."""

from functools import partial
from pathlib import Path
from typing import Any

from roofline.errors import InputError
from roofline.io.files import StrPath


class NamedPath(Path):
    """A path that carries a model's name, and goes wherever the path of a model does.

    An in-memory model has `proto`, and its path is its name in angle brackets.
    """

    __slots__ = ("error", "is_temporary", "model_name", "proto")

    def __init__(
        self,
        path: StrPath,
        model_name: str,
        *,
        proto: Any = None,
        is_temporary: bool = False,
        error: InputError | None = None,
    ) -> None:
        super().__init__(path)
        self.model_name, self.proto = model_name, proto
        self.is_temporary = is_temporary  # the model is in memory, or in a file that is deleted after the call
        self.error = error  # raised when the model is resolved, so that `keep_going` applies to a failed export

    def with_segments(self, *segments: StrPath) -> Any:
        """Return a plain path, because a derived path such as the parent does not denote the model."""
        return Path(*segments)

    def __reduce__(self) -> tuple[Any, ...]:
        create = partial(NamedPath, proto=self.proto, is_temporary=self.is_temporary, error=self.error)
        return create, (str(self), self.model_name)


def get_proto(path: Path) -> Any:
    """Return the `ModelProto` of an in-memory model, or None for a file."""
    return path.proto if isinstance(path, NamedPath) else None


def is_temporary(path: Path) -> bool:
    return isinstance(path, NamedPath) and path.is_temporary
