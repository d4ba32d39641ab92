"""Reading scores from a CSV file with one row per score, or one row per model and one column per metric."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from roofline.catalog.card import ERROR_METRICS, Accuracy, Origin, normalize_accuracy
from roofline.catalog.scores import get_benchmark
from roofline.errors import InputError
from roofline.io.csv import CsvRow, CsvTable, normalize_header, read_csv
from roofline.names import normalize_name, suggest_name

_COLUMN_ALIASES = {
    "model": ("name", "model name", "network", "method", "file"),
    "metric": (),
    "value": ("score", "result"),
    "dataset": ("data", "test set", "benchmark"),
    "split": (),
    "protocol": (),
    "flip_test": ("flip",),
    "boxes": ("box source", "person boxes"),
    "detector": (),
    "detector_ap": (),
    "precision": (),
    "input_size": (),
    "origin": (),
    "source": ("reference",),
}
_METRIC = re.compile(rf"(m?a[pr]|pckh?|pdj|oks|auc|f1|acc|accuracy|score|result|{'|'.join(ERROR_METRICS)})(\d*|[sml])")
_PERCENT_SUFFIX = re.compile(r"\s*[(\[]?\s*%\s*[)\]]?$")
_MAX_LISTED_NAMES = 5
_BOOLEANS = dict.fromkeys(("yes", "y", "true", "on", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "off", "0"), False
)
_NULL_VALUES = ("", "-", "n/a", "na", "none", "not stated", "unknown")


class _ScoreCell(NamedTuple):
    model: str
    entry: Accuracy  # with its value not yet normalized
    is_percent: bool  # the cell or its header contains a % sign
    location: str


class AccuracyTable(NamedTuple):
    path: Path
    scores: dict[str, list[Accuracy]]  # keyed by the text of the `model` column

    def match_models(self, models: Sequence[tuple[str, Path]]) -> tuple[list[list[Accuracy]], list[str]]:
        """Return the scores of each of `models`, matched by name or file name, and a note on unmatched rows."""
        by_name, by_file = defaultdict(list), defaultdict(list)
        for index, (name, path) in enumerate(models):
            by_name[_normalize_model_name(name)].append(index)
            by_file[_normalize_model_name(path.name)].append(index)
        matched: list[list[Accuracy]] = [[] for _ in models]
        unmatched = []
        for name, scores in self.scores.items():
            indices = by_name.get(key := _normalize_model_name(name)) or by_file.get(key.rpartition("/")[2], [])
            if len(indices) > 1:
                candidates = " or ".join(models[index][0] for index in indices)
                raise InputError(f"{self.path}: '{name}' may be {candidates}. Give each model a unique name.")
            if indices:
                matched[indices[0]] += scores
            else:
                unmatched.append(name)
        if not unmatched:
            return matched, []
        unscored = [name for (name, _), scores in zip(models, matched, strict=True) if not scores]
        names = ", ".join(unmatched[:_MAX_LISTED_NAMES]) + ", ..." * (len(unmatched) > _MAX_LISTED_NAMES)
        hint = next(filter(None, (suggest_name(name, unscored) for name in unmatched[:_MAX_LISTED_NAMES])), "")
        if not any(matched):
            raise InputError(f"{self.path}: none of its names ({names}) is one of these models.{hint}")
        return matched, [f"{self.path}: not among these models, so not used: {names}.{hint}"]


def read_accuracy_table(path: Path) -> AccuracyTable:
    """Read the CSV file at `path`. `dataset` defaults to the file name, so such scores rank only with each other."""
    table = read_csv(path, _COLUMN_ALIASES, ["model"])
    columns = _find_score_columns(table, path)
    cells = [cell for row in table.rows for column in columns if (cell := _parse_cell(row, column, path))]
    if not cells:
        raise InputError(f"{path}: contains no scores below its header.")
    _check_scale(cells)
    scores = defaultdict(list)
    values: dict[tuple[object, ...], float] = {}
    for model, entry, is_percent, location in cells:
        try:
            entry = normalize_accuracy(entry, is_percent)
        except InputError as error:
            raise InputError(f"{location}: {error}") from None
        identity = _normalize_model_name(model), *get_benchmark(entry), normalize_name(entry.protocol), entry.origin
        setup = entry.flip_test, entry.boxes, entry.detector, entry.precision, entry.input_size
        if values.setdefault((*identity, *setup), entry.value) != entry.value:
            raise InputError(
                f"{location}: {model} has a second, different {entry.metric} on {entry.dataset}. "
                "Keep one, or distinguish them in a 'protocol' column."
            )
        scores[model].append(entry)
    return AccuracyTable(path, dict(scores))


def _normalize_model_name(name: str) -> str:
    return re.sub(r"\.(onnx|ya?ml)$", "", normalize_name(name).replace("\\", "/").removeprefix("./"))


def _find_score_columns(table: CsvTable, path: Path) -> list[str]:
    metrics = [column for column in table.columns if _METRIC.fullmatch(normalize_header(column))]
    if "value" in table.columns and ("metric" in table.columns or not metrics):
        return ["value"]
    if not metrics:
        raise InputError(
            f"{path}: none of its columns ({', '.join(table.columns)}) contains scores. "
            "Name one for its metric, such as AP, or add 'metric' and 'value' columns."
        )
    if "metric" in table.columns and len(metrics) > 1:
        raise InputError(f"{path}: has a 'metric' column, and scores in {' and '.join(metrics)}. Name one 'value'.")
    return metrics


def _parse_cell(row: CsvRow, column: str, path: Path) -> _ScoreCell | None:
    value = row.parse_number(column, "%")
    if value is None:
        return None
    if not row.get_text("model"):
        raise InputError(f"{row.location}: has a score but no model. Fill in its name, or remove the row.")
    metric = row.get_text("metric") or ("score" if column == "value" else column)
    entry = Accuracy(
        metric=_PERCENT_SUFFIX.sub("", metric),
        value=value,
        dataset=f"{row.get_text('dataset') or path.name} {row.get_text('split')}".rstrip(),
        protocol=row.get_text("protocol") or "not stated",
        origin=row.get_text("origin") or Origin.published,
        source=row.get_text("source") or path.name,
        flip_test=_parse_flip_test(row),
        boxes=_get_optional_text(row, "boxes"),
        detector=_get_optional_text(row, "detector"),
        detector_ap=row.parse_number("detector_ap", "%"),
        precision=_get_precision(row),
        input_size=_get_optional_text(row, "input_size"),
    )
    is_percent = any("%" in text for text in (row.get_text(column), metric, column))
    return _ScoreCell(row.get_text("model"), entry, is_percent, row.location)


def _get_optional_text(row: CsvRow, column: str) -> str | None:
    text = row.get_text(column)
    return None if text.casefold() in _NULL_VALUES else text


def _get_precision(row: CsvRow) -> str | None:
    """Return the number format. A number in this column is the metric of the same name, and is ignored."""
    text = _get_optional_text(row, "precision")
    return text if text and text[0].isalpha() else None


def _parse_flip_test(row: CsvRow) -> bool | None:
    if (text := _get_optional_text(row, "flip_test")) is None:
        return None
    if text.casefold() not in _BOOLEANS:
        raise InputError(f"{row.location}: flip_test is '{text}'. Expected yes, no or an empty cell.")
    return _BOOLEANS[text.casefold()]


def _check_scale(cells: list[_ScoreCell]) -> None:
    """Reject a mix of scales without % signs: next to 65.2, the value 0.9 may mean either 90% or 0.9%."""
    unmarked = [cell for cell in cells if not cell.is_percent and not cell.entry.lower_is_better]
    percentages = {get_benchmark(cell.entry): cell.entry.value for cell in unmarked if cell.entry.value > 1}
    for _, entry, _, location in unmarked:
        if 0 < entry.value <= 1 and (percentage := percentages.get(get_benchmark(entry))):
            raise InputError(
                f"{location}: {entry.metric} {entry.value:g} may be a fraction or a percentage, because another row "
                f"has {percentage:g}. Use one scale, or add % signs."
            )
