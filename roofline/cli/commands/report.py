from typing import Annotated, Any

from typer import Option

from roofline.cli.options import FormatOption, OptionalDevices, OptionalModels, OutputFormat, expand_options
from roofline.options import RankOptions


@expand_options(RankOptions)
def report(
    out: Annotated[str, Option("--out", "-o", metavar="FILE", help="Output file: NAME.html or NAME.md.")],
    models: OptionalModels = None,
    device: OptionalDevices = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The report's title.")] = None,
    charts: Annotated[
        str | None, Option(metavar="DIR", help="Save each chart here as SVG and PNG. Markdown default: NAME-charts.")
    ] = None,
    output_format: FormatOption = OutputFormat.table,
    **options: Any,
) -> None:
    """Write a comparison with charts, as HTML or Markdown. Defaults: the catalogue, on every device."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.render.views.report import build_report_view

    with show_progress("Projecting") as progress:
        options |= {"keep_going": True, "jobs": None, "progress": progress}
        result = roofline.write_report(models or None, device, out, title=title, charts=charts, **options)
    print_results(
        result,
        output_format,
        lambda: build_report_view(result),
        recommendation=result.recommendation,
        boards=result.boards,
        verdicts=result.verdicts,
        notes=result.notes,
        files=result.files,
    )
