"""The published measurements, joined to their graphs and devices."""

import csv
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from roofline.arguments import parse_version
from roofline.backends.kernels import KernelPlan
from roofline.backends.registry import get_backend, resolve_target
from roofline.calibration.solver import Sample, build_sample
from roofline.errors import InputError
from roofline.hardware.loader import load_device
from roofline.hardware.target import Target
from roofline.io.files import get_data_directory, read_text
from roofline.workload.counts import Workload, count_graph
from tools.fit.tables import read_table

EVIDENCE_DIRECTORY = get_data_directory("devices") / "evidence"
_plans: dict[tuple[Path, str, Hashable], KernelPlan] = {}


class Row(NamedTuple):
    fields: dict[str, str]  # one record of measurements.csv
    target: Target
    workload: Workload
    plan: KernelPlan
    sample: Sample

    @property
    def lab(self) -> str:
        return self.fields["lab"]

    @property
    def seconds(self) -> float:
        return float(self.fields["latency_ms"]) / 1e3

    @property
    def is_stock(self) -> bool:
        return not self.fields["caveat"]

    @property
    def is_reference(self) -> bool:
        """Whether the row shows what is projected by default: a stock engine on TensorRT 8 or later."""
        return self.is_stock and self.target.runtime == "tensorrt" and self.target.runtime_version >= (8,)

    @property
    def series(self) -> tuple[str, str, str, str, int]:
        """The key shared by rows that were measured with the same setup."""
        return self.lab, self.target.device.name, self.target.runtime, self.target.precision, self.workload.graph.batch


def get_table_path(graph_name: str, input_shape: str, directory: Path = EVIDENCE_DIRECTORY) -> Path:
    return directory / "graphs" / f"{graph_name}@{input_shape}.json.gz"


def read_rows(directory: Path = EVIDENCE_DIRECTORY) -> list[Row]:
    """Return all rows except end-to-end ones, which include an unknown pre- and post-processing time."""
    records = csv.DictReader(read_text(directory / "measurements.csv").splitlines())
    return [build_row(fields, directory) for fields in records if fields["scope"] != "end_to_end"]


def build_row(fields: dict[str, str], directory: Path = EVIDENCE_DIRECTORY) -> Row:
    path = get_table_path(fields["graph"], fields["input_shape"], directory)
    if not path.is_file():
        raise InputError(f"{path}: the graph table is missing. Create it with `python -m tools.fit --add MODEL`.")
    device = load_device(fields["device"])
    version_text = fields["tensorrt_version"] or fields["assumed_version"]
    version = parse_version("tensorrt_version", version_text) if version_text else None
    target = resolve_target(
        device, fields["mode"] or None, fields["runtime"], fields["precision"], runtime_version=version
    )
    backend, workload = get_backend(target), load_table_workload(path)
    if (key := (path, target.runtime, backend.get_plan_key(target))) not in _plans:
        _plans[key] = backend.plan_kernels(workload.graph, target)
    return Row(fields, target, workload, _plans[key], build_sample(backend.cost_model, _plans[key].kernels, target))


@cache
def load_table_workload(path: Path) -> Workload:
    return count_graph(read_table(path))
