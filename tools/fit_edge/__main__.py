"""Refit and validate the back ends of edge devices. Run `python -m tools.fit_edge` in a checkout."""

from collections.abc import Callable, Iterator, Sequence
from copy import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import typer

from roofline.backends.hailo.backend import HailoBackend
from roofline.backends.interval import Spread
from roofline.backends.npu.base import NpuBackend
from roofline.backends.npu.parameters import NpuParameters
from roofline.backends.rknn.backend import RknnBackend
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.io.files import replace_file
from roofline.names import resolve_choice
from roofline.workload.counts import load_workload
from tools.fit.tables import write_table
from tools.fit_edge import cpu, hailo, rknn
from tools.fit_edge.evidence import Row, get_table_path, read_rows
from tools.fit_edge.npu import plan_row
from tools.fit_edge.validation import (
    Projector,
    ProjectorFactory,
    compute_spread,
    cross_validate,
    iter_summary_lines,
    project_row,
)


class FitJob(NamedTuple):
    backend_class: type[NpuBackend]
    fit_parameters: Callable[[Sequence[Row]], NpuParameters]
    vendor_lab: str

    def fit_backend(self, rows: Sequence[Row]) -> ProjectorFactory:
        parameters = self.fit_parameters(rows)

        def create_projector(spread: Spread) -> Projector:
            backend = self.backend_class(replace(parameters, spread=spread))
            return lambda row: project_row(backend, backend.adapt_plan(plan_row(row), row.target), row)

        return create_projector


JOBS = {
    "hailort": FitJob(HailoBackend, hailo.fit_parameters, hailo.VENDOR_LAB),
    "rknn": FitJob(RknnBackend, rknn.fit_parameters, rknn.VENDOR_LAB),
}


def refit_npu_runtime(runtime: str) -> Iterator[str]:
    """Yield the held-out errors, and write the parameters with the spread of the families left out."""
    job, rows = JOBS[runtime], read_rows(runtime)
    results = {column: cross_validate(rows, job.fit_backend, column) for column in ("family", "lab")}
    for column, result in results.items():
        yield f"{runtime}, each {column} left out"
        for line in iter_summary_lines(rows, result, job.vendor_lab):
            yield f"  {line}"
    parameters = replace(job.fit_parameters(rows), spread=compute_spread(rows, results["family"].residuals))
    path = job.backend_class.parameters_path
    replace_file(path, msgspec.json.format(msgspec.json.encode(parameters), indent=1) + b"\n")
    yield f"Wrote {path}"


def add_table(model_path: Path, shape: str | None) -> None:
    workload = load_workload(model_path, [shape] if shape else [])
    if workload.uncounted:
        raise InputError(f"--add {model_path}: the graph has uncounted nodes, so it cannot be evidence.")
    path = get_table_path(model_path.stem, format_shape(workload.graph.inputs[0].dims))
    write_table(workload.graph, path)
    typer.echo(f"Wrote {path}")


def main(
    runtime: Annotated[str | None, typer.Option(help="Refit only this runtime.")] = None,
    model_path: Annotated[Path | None, typer.Option("--add", help="Only write this ONNX file's graph table.")] = None,
    shape: Annotated[str | None, typer.Option("--input", help="The input shape of the measurement.")] = None,
) -> None:
    try:
        if model_path:
            add_table(model_path, shape)
        else:
            runtimes = [*JOBS, *cpu.BACKEND_CLASSES]
            for name in [resolve_choice(runtime, runtimes, "runtime")] if runtime else runtimes:
                for line in refit_npu_runtime(name) if name in JOBS else cpu.refit_runtime(name):
                    typer.echo(line)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


if __name__ == "__main__":
    typer.run(main)
