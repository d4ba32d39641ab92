"""The published timings of edge devices, joined to their graphs and devices."""

import csv
from pathlib import Path
from typing import NamedTuple

from roofline.backends.registry import resolve_target
from roofline.errors import InputError
from roofline.hardware.loader import load_device
from roofline.hardware.target import Target
from roofline.io.files import read_text
from roofline.workload.counts import Workload
from tools.fit.evidence import EVIDENCE_DIRECTORY, load_table_workload

_UNSCORED_SCOPES = ("end_to_end", "hw_latency")


class Row(NamedTuple):
    fields: dict[str, str]  # one record of edge.csv
    target: Target
    workload: Workload

    @property
    def lab(self) -> str:
        return self.fields["lab"]

    @property
    def seconds(self) -> float:
        return float(self.fields["latency_ms"]) / 1e3

    @property
    def is_throughput(self) -> bool:
        """Whether `seconds` is the period of pipelined calls, and not the latency of a blocking one."""
        return self.fields["scope"] == "throughput"


def get_table_path(graph_name: str, input_shape: str) -> Path:
    """Return the path of the table in graphs/ if it exists, or else its path in edge_graphs/."""
    name = f"{graph_name}@{input_shape}.json.gz"
    path = EVIDENCE_DIRECTORY / "graphs" / name
    return path if path.is_file() else EVIDENCE_DIRECTORY / "edge_graphs" / name


def read_rows(runtime: str) -> list[Row]:
    """Return the rows of `runtime` that time the network alone, as the host sees it."""
    records = csv.DictReader(read_text(EVIDENCE_DIRECTORY / "edge.csv").splitlines())
    return [_build_row(row) for row in records if row["runtime"] == runtime and row["scope"] not in _UNSCORED_SCOPES]


def _build_row(fields: dict[str, str]) -> Row:
    device = load_device(fields["device"])
    target = resolve_target(device, fields["mode"] or None, fields["runtime"], fields["precision"])
    if not (path := get_table_path(fields["graph"], fields["input_shape"])).is_file():
        raise InputError(f"{path}: the graph table is missing. Create it with `python -m tools.fit_edge --add MODEL`.")
    return Row(fields, target, load_table_workload(path))
