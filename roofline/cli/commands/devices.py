from typing import Annotated

from typer import Argument

from roofline.cli.options import FormatOption, OutputFormat


def devices(
    names: Annotated[list[str] | None, Argument(metavar="[DEVICE]...", help="Bundled ids or YAML files.")] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """List the bundled devices, or show one's modes and sources."""
    import roofline
    from roofline.cli.output import print_results
    from roofline.render.views.devices import build_device_detail_view, build_device_list_view

    results = roofline.devices(names)
    build_view = build_device_detail_view if names else build_device_list_view
    print_results(results, output_format, lambda: build_view(results))
