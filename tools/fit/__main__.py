"""Refit the bundled CUDA parameters to the evidence. Run `python -m tools.fit` in a checkout."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from roofline.backends.cuda.parameters import FITTED_PATH
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.io.files import replace_file
from roofline.workload.counts import load_workload
from tools.fit.evidence import get_table_path, read_rows
from tools.fit.holdout import fit_parameters
from tools.fit.tables import write_table


def main(
    model_path: Annotated[Path | None, typer.Option("--add", help="Only write this ONNX file's graph table.")] = None,
    shape: Annotated[str | None, typer.Option("--input", help="The input shape of the measurement.")] = None,
) -> None:
    try:
        if model_path is None:
            encoded = msgspec.json.encode(fit_parameters(read_rows()))
            replace_file(FITTED_PATH, msgspec.json.format(encoded, indent=1) + b"\n")
            typer.echo(f"Wrote {FITTED_PATH}")
            return
        workload = load_workload(model_path, [shape] if shape else [])
        if workload.uncounted:
            raise InputError(f"--add {model_path}: the graph has uncounted nodes, so it cannot be evidence.")
        path = get_table_path(model_path.stem, format_shape(workload.graph.inputs[0].dims))
        write_table(workload.graph, path)
        typer.echo(f"Wrote {path}")
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


typer.run(main)
