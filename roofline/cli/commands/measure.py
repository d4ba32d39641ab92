from typing import Annotated

from typer import Context, Option

from roofline.cli.options import Batch, FormatOption, Inputs, Models, OutputFormat, Provider, get_library_arguments


def measure(
    context: Context,
    models: Models,
    provider: Provider = "cpu",
    threads: Annotated[int | None, Option(metavar="N", help="Inference thread count. Default: one per core.")] = None,
    batch: Batch = None,
    inputs: Inputs = None,
    seconds: Annotated[
        float, Option(metavar="SECONDS", help="Measurement duration per model, with at least 5 runs.")
    ] = 2.0,
    runs: Annotated[int | None, Option(metavar="N", help="Exact number of timed runs. Overrides --seconds.")] = None,
    warmup: Annotated[
        int, Option(metavar="N", help="Number of warm-up runs. Unless it is 0, they last at least 0.2 s.")
    ] = 2,
    layers: Annotated[bool, Option("--layers", help="Show each kernel's measured and projected time.")] = False,
    device: Annotated[
        str | None,
        Option("--device", "-d", metavar="DEVICE", help="This machine's device file, to compare with its projection."),
    ] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Time models on this machine, with onnxruntime."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.render.views.measure import build_measurement_view

    options = get_library_arguments(context, "models", "inputs")
    with show_progress("Measuring") as progress:
        results = roofline.measure_models(models, inputs=inputs, keep_going=True, progress=progress, **options)
    print_results(results, output_format, lambda: build_measurement_view(results, output_format is OutputFormat.table))
