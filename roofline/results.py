"""The return type of the API functions: a list of frozen records."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import msgspec

if TYPE_CHECKING:
    import pandas


class ResultRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A result. Its field names are the keys of the JSON output."""


class Results[R](list[R]):
    """A list of records. `errors` has a message for each input that was skipped under `keep_going=True`."""

    def __init__(self, records: Iterable[R] = (), errors: Iterable[str] = ()) -> None:
        super().__init__(records)
        self.errors = list(errors)

    @overload
    def __getitem__(self, index: SupportsIndex) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> R | Self:
        """A slice has the same type and keeps the attributes of the whole run, such as `errors`."""
        if not isinstance(index, slice):
            return super().__getitem__(index)
        result = list.__new__(type(self))
        result.extend(super().__getitem__(index))
        for name, value in vars(self).items():
            if not isinstance(getattr(type(self), name, None), cached_property):  # those derive from the records
                setattr(result, name, copy(value) if isinstance(value, list) else value)
        return result

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return the records as nested dictionaries, as in the JSON output."""
        return [msgspec.to_builtins(record, enc_hook=str) for record in self]

    def to_rows(self) -> list[dict[str, Any]]:
        """Return the records as flat dictionaries, with keys such as `expected.fps`."""
        return [_flatten_record(record) for record in self.to_dicts()]

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.to_rows())


def _flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in record.items():
        row |= _flatten_record(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return row
