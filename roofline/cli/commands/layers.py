from typing import Annotated, Any

from typer import Option

from roofline.cli.options import FormatOption, OneDevice, OneModel, OutputFormat, expand_options
from roofline.options import NetworkOptions, RunOptions

DEFAULT_ROW_COUNT = 20
_MIN_USEFUL_GAIN_FRACTION = 0.1  # without a suggestion of this gain, other settings are projected too


@expand_options(NetworkOptions)
def layers(
    model: OneModel,
    device: OneDevice,
    by: Annotated[
        str, Option("--by", "--group-by", metavar="GROUP", help="One row per layer, fused kernel, op or module.")
    ] = "layer",
    depth: Annotated[int, Option(metavar="N", help="Number of components of a module's path to keep.")] = 2,
    sort: Annotated[str | None, Option(metavar="KEY", help="order, time, macs, weights or traffic.")] = None,
    top: Annotated[
        int | None,
        Option(
            metavar="N", help=f"Number of rows. Without this or --sort, a table has the {DEFAULT_ROW_COUNT} slowest."
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="MODEL", help="An older version to compare with. Rows are sorted by their change.")
    ] = None,
    output_format: FormatOption = OutputFormat.table,
    **options: Any,
) -> None:
    """Break a model's time down by layer, and suggest optimizations."""
    import roofline
    from roofline.cli.output import print_results
    from roofline.render.document import Block
    from roofline.render.views.layers import build_layers_view
    from roofline.selection.alternatives import find_alternatives

    is_table = output_format is OutputFormat.table
    if is_table and top is None and sort is None:
        top = DEFAULT_ROW_COUNT
    rows = roofline.layers(model, device, by=by, depth=depth, sort=sort, top=top, baseline=baseline, **options)

    def build_view() -> list[Block]:
        if baseline or any(finding.gain_fraction >= _MIN_USEFUL_GAIN_FRACTION for finding in rows.findings):
            return build_layers_view(rows, by, is_table)
        return build_layers_view(
            rows, by, is_table, find_alternatives(model, device, RunOptions(**options), rows.projection)
        )

    print_results(
        rows,
        output_format,
        build_view,
        projection=rows.projection,
        findings=rows.findings,
        **({"baseline": rows.baseline} if rows.baseline else {}),
    )
