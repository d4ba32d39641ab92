from typing import Annotated, Any

from typer import Option

from roofline.cli.options import FormatOption, OptionalDevices, OptionalModels, OutputFormat, expand_options
from roofline.options import RankOptions


@expand_options(RankOptions)
def rank(
    models: OptionalModels = None,
    device: OptionalDevices = None,
    show_all: Annotated[bool, Option("--all", help="Show every row of a long table.")] = False,
    output_format: FormatOption = OutputFormat.table,
    **options: Any,
) -> None:
    """Find the most accurate model that reaches a frame rate. Defaults: the catalogue, on every device."""
    import roofline
    from roofline.cli.output import print_note, print_results, show_progress
    from roofline.render.views.rank import build_ranking_view

    with show_progress("Projecting") as progress:
        ranking = roofline.rank(models or None, device, keep_going=True, jobs=None, progress=progress, **options)
    if output_format in (OutputFormat.json, OutputFormat.csv):
        for note in ranking.notes:
            print_note(note)
    show_all = show_all or (output_format is OutputFormat.markdown and not ranking.is_search)
    print_results(
        ranking,
        output_format,
        lambda: build_ranking_view(ranking, show_all),
        recommendation=ranking.recommendation,
        boards=ranking.boards,
        verdicts=ranking.verdicts,
        notes=ranking.notes,
    )
