from typing import Any

from roofline.cli.options import Devices, FormatOption, Models, OutputFormat, expand_options
from roofline.options import RunOptions


@expand_options(RunOptions)
def project(models: Models, device: Devices, output_format: FormatOption = OutputFormat.table, **options: Any) -> None:
    """Project models' frame rate, memory and power on devices."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.render.views.project import build_projection_view

    with show_progress("Projecting") as progress:
        results = roofline.project(models, device, keep_going=True, jobs=None, progress=progress, **options)
    print_results(results, output_format, lambda: build_projection_view(results))
