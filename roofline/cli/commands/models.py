from typing import Annotated

from typer import Argument

from roofline.cli.options import FormatOption, OutputFormat


def models(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Catalogue models to show in full.")] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """List the catalogue, or show a model's card and counts."""
    import roofline
    from roofline.cli.output import print_results
    from roofline.render.views.models import build_card_view, build_catalog_view

    results = roofline.models(names, keep_going=True)
    print_results(results, output_format, lambda: build_card_view(results) if names else build_catalog_view(results))
