from typing import Annotated, Any

from typer import Option

from roofline.cli.options import Devices, FormatOption, OneModel, OutputFormat, expand_options
from roofline.options import SweepOptions


@expand_options(SweepOptions)
def sweep(
    model: OneModel,
    device: Devices,
    min_fps: Annotated[float, Option(metavar="FPS", help="End-to-end frame rate to reach.")],
    size: Annotated[
        list[str] | None,
        Option(metavar="SIZE", help="640, or 256x192. Repeatable. Default: half to twice the model's size."),
    ] = None,
    precision: Annotated[
        list[str] | None, Option(metavar="NAME", help="fp32, fp16 or int8. Repeatable. Default: all.")
    ] = None,
    mode: Annotated[list[str] | None, Option(metavar="MODE", help="Power mode. Repeatable. Default: all.")] = None,
    batch: Annotated[list[int] | None, Option(metavar="N", help="Batch size. Repeatable.")] = None,
    output_format: FormatOption = OutputFormat.table,
    **options: Any,
) -> None:
    """Find the sizes, precisions and modes that reach a frame rate."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.render.views.sweep import build_sweep_view

    with show_progress("Projecting") as progress:
        options |= {"size": size, "precision": precision, "mode": mode, "batch": batch}
        settings = roofline.sweep(model, device, min_fps=min_fps, progress=progress, **options)
    print_results(
        settings, output_format, lambda: build_sweep_view(settings), reaches=settings.reaches, notes=settings.notes
    )
