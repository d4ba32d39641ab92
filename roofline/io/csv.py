"""A CSV reader for spreadsheet exports: any common delimiter, title rows above the header, and decimal commas."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from roofline.errors import InputError
from roofline.io.files import read_text

MAX_CSV_BYTES = 5_000_000
MAX_TITLE_ROWS = 50
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_DELIMITERS = ",;\t|"
_NULL_VALUES = frozenset({"", "-", "--", "\u2013", "\u2014", "?", "n/a", "na", "#n/a", "nan", "null", "none", "tbd"})
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal mark or a thousands separator
_NUMBER_PATTERN_BY_MARK = {
    mark: re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?")
    for mark, other in (".,", ",.")
}
type _Line = tuple[int, list[str]]  # line number and cells


class CsvRow(NamedTuple):
    location: str  # path and line number, as the prefix of an error message
    cells: dict[str, str]  # non-empty cells, by canonical column name or else by header
    decimal_mark: str  # empty if the file's numbers do not determine it

    def get_text(self, column: str) -> str:
        return self.cells.get(column, "")

    def parse_number(self, column: str, unit: str = "") -> float | None:
        """Parse the cell in `column`, which may end in `unit`. Return None for an empty cell, a dash or `n/a`."""
        text = self.get_text(column)
        if text.casefold() in _NULL_VALUES:
            return None
        digits = _normalize_number(text).removesuffix(unit.casefold()).rstrip()
        marks = _list_possible_marks(digits)
        if _AMBIGUOUS_NUMBER.fullmatch(digits):
            if not self.decimal_mark:
                candidates = f"{digits.replace(',', '.')}0 or {re.sub('[.,]', '', digits)}"
                raise InputError(f"{self.location}: {column} '{text}' may be {candidates}. Write it as one of those.")
            marks = [self.decimal_mark]
        value = float(re.sub(rf"[^\de+\-{marks[0]}]", "", digits).replace(",", ".")) if marks else math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.location}: {column} '{text}' is not a number. Correct it or leave it empty.")
        return value


class CsvTable(NamedTuple):
    columns: tuple[str, ...]  # the keys of `CsvRow.cells`
    rows: list[CsvRow]


def normalize_header(header: str) -> str:
    """Map `Latency (ms)`, `latency_ms` and `LATENCY MS` to `latencyms`."""
    return re.sub(r"[\W_]+", "", header).casefold()


def read_csv(path: Path, aliases: Mapping[str, Sequence[str]], required: Sequence[str]) -> CsvTable:
    """Read the rows below the first line with the `required` columns. `aliases` lists other headers by column name."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: is a workbook. Save the sheet as CSV UTF-8.")
    text = read_text(path, MAX_CSV_BYTES)
    name_by_key = {normalize_header(header): name for name, headers in aliases.items() for header in (*headers, name)}
    for delimiter in _DELIMITERS:
        lines = _parse_lines(text, delimiter, path)
        for _, headers in islice(lines, MAX_TITLE_ROWS):
            columns = _resolve_columns(headers, name_by_key)
            if set(required) <= set(columns) and sum(map(bool, columns)) > 1:
                # The header is repeated where two sheets were concatenated.
                return _build_table(path, delimiter, columns, [line for line in lines if line[1] != headers])
    required_names = " and ".join(f"'{name}'" for name in required)
    raise InputError(f"{path}: no header row names {required_names} among other columns. Add one above the data.")


def _parse_lines(text: str, delimiter: str, path: Path) -> Iterator[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw_cells in reader:
            if any(cells := [" ".join(cell.replace("\u200b", "").split()) for cell in raw_cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV: {error}.") from None


def _resolve_columns(headers: list[str], name_by_key: dict[str, str]) -> list[str]:
    """Map `headers` to canonical names. An alias stays a separate column if its canonical name is also a header."""
    keys = list(map(normalize_header, headers))
    names = {key: name for key, name in name_by_key.items() if key == normalize_header(name) and key in keys}
    names |= {key: name for key, name in name_by_key.items() if name not in names.values()}
    return [names.get(key, header) for header, key in zip(headers, keys, strict=True)]


def _build_table(path: Path, delimiter: str, columns: list[str], lines: list[_Line]) -> CsvTable:
    names = [column for column in columns if column]
    if len(set(names)) < len(names):
        duplicate = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{path}: two columns map to '{duplicate}'. Rename or remove one.")
    decimal_mark = _infer_decimal_mark([cell for _, cells in lines for cell in cells], delimiter)
    rows = []
    for line_number, cells in lines:
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {line_number}: has {len(cells)} cells, but the header has {len(columns)}. "
                f"Quote any value that contains '{delimiter}'."
            )
        cell_by_column = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
        rows.append(CsvRow(f"{path}, line {line_number}", cell_by_column, decimal_mark))
    return CsvTable(tuple(names), rows)


def _normalize_number(text: str) -> str:
    """Normalize case and the minus sign, and remove the apostrophe with which a spreadsheet marks a cell as text."""
    return text.casefold().removeprefix("'").replace("\u2212", "-")


def _list_possible_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _NUMBER_PATTERN_BY_MARK.items() if pattern.fullmatch(digits)]


def _infer_decimal_mark(cells: list[str], delimiter: str) -> str:
    """Return the decimal mark of the unambiguous numbers in `cells`, or an empty string if it is undetermined."""
    numbers = {_normalize_number(cell).rstrip("% ") for cell in cells}
    marks = {candidates[0] for candidates in map(_list_possible_marks, numbers) if len(candidates) == 1}
    if not marks and delimiter == "," and not any("," in cell and _AMBIGUOUS_NUMBER.fullmatch(cell) for cell in cells):
        return "."
    return marks.pop() if len(marks) == 1 else ""
