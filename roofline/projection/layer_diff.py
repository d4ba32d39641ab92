"""Matching the rows of two versions of a model, so that their changes add up to the whole difference."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from copy import replace
from operator import attrgetter
from typing import Any

from roofline.projection.layer_rows import LayerRow

type _Pair = tuple[LayerRow, LayerRow]  # the old row and the new row

_get_signature = attrgetter("op", "output_shape", "macs", "weights")


def compare_rows(old_rows: list[LayerRow], new_rows: list[LayerRow], by: str) -> list[LayerRow]:
    """Return `new_rows` with the values of their matches in `old_rows`, followed by the removed rows at zero cost."""
    if by in ("op", "module"):
        pairs, removed, _ = _match_rows(old_rows, new_rows, attrgetter("name"))
    else:
        pairs, removed = _match_layers(old_rows, new_rows)
    old_by_new_id = {id(new): old for old, new in pairs}
    rows = [_attach_baseline(row, old_by_new_id.get(id(row))) for row in new_rows]
    return rows + [replace(_attach_baseline(_clear_costs(row), row), change="removed") for row in removed]


def _attach_baseline(new: LayerRow, old: LayerRow | None) -> LayerRow:
    if old is None:
        return replace(new, change="added", baseline_ms=0.0, baseline_macs=0, baseline_weights=0)
    change = "same" if _get_signature(old) == _get_signature(new) and old.count == new.count else "changed"
    return replace(
        new, change=change, baseline_ms=old.expected_ms, baseline_macs=old.macs, baseline_weights=old.weights
    )


def _clear_costs(row: LayerRow) -> LayerRow:
    zeros = ("count", "macs", "other_ops", "weights", "read_bytes", "written_bytes", "uncounted")
    unset = ("output_shape", "code_balance", "roofline_bound", "bound", "kernel", "removed")
    times = ("roofline_ms", "expected_ms", "time_share")
    values: dict[str, Any] = {**dict.fromkeys(zeros, 0), **dict.fromkeys(unset), **dict.fromkeys(times, 0.0)}
    return replace(row, **values)


def _match_layers(old_rows: list[LayerRow], new_rows: list[LayerRow]) -> tuple[list[_Pair], list[LayerRow]]:
    """Match by signature before name: exporters number their nodes, so one insertion renames all later ones."""
    pairs: list[_Pair] = []
    for get_key in (lambda row: (row.name, _get_signature(row)), _get_signature):
        matches, old_rows, new_rows = _match_rows(old_rows, new_rows, get_key)
        pairs += matches
    old_ops, new_ops = Counter(row.op for row in old_rows), Counter(row.op for row in new_rows)
    # If an operator has equally many unmatched rows on both sides, their order is more reliable than their names.
    matches, removed, _ = _match_rows(
        old_rows, new_rows, lambda row: (row.op, old_ops[row.op] == new_ops[row.op] or row.name)
    )
    return pairs + matches, removed


def _match_rows(
    old_rows: list[LayerRow], new_rows: list[LayerRow], get_key: Callable[[LayerRow], object]
) -> tuple[list[_Pair], list[LayerRow], list[LayerRow]]:
    """Pair rows with equal keys in order. Return the pairs, the unmatched old rows and the unmatched new rows."""
    queues: defaultdict[object, deque[LayerRow]] = defaultdict(deque)
    for row in old_rows:
        queues[get_key(row)].append(row)
    pairs, added = [], []
    for row in new_rows:
        if queue := queues[get_key(row)]:
            pairs.append((queue.popleft(), row))
        else:
            added.append(row)
    matched_ids = {id(old) for old, _ in pairs}
    return pairs, [row for row in old_rows if id(row) not in matched_ids], added
