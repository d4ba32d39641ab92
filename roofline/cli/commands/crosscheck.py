from typing import Annotated

from typer import Argument, Option

from roofline.cli.options import FormatOption, OutputFormat

_FACTORY_HELP = "package.module:factory or file.py:factory. It is imported and called, and must return an nn.Module."
_INPUT_HELP = "Shape of an argument, such as 1x3x256x192. Repeatable, in argument order."


def crosscheck(
    factory: Annotated[str, Argument(metavar="MODULE:FACTORY", help=_FACTORY_HELP)],
    inputs: Annotated[list[str], Option("--input", metavar="SHAPE", help=_INPUT_HELP)],
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Compare a PyTorch module's MACs with fvcore's and thop's."""
    import roofline
    from roofline.cli.output import print_results
    from roofline.render.views.crosscheck import build_crosscheck_view

    results = roofline.crosscheck(factory, inputs)
    print_results(results, output_format, lambda: build_crosscheck_view(results))
