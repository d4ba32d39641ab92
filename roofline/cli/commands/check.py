import sys
from typing import Annotated, Any

from typer import Exit, Option

from roofline.cli.options import FormatOption, OptionalDevices, OptionalModels, OutputFormat, expand_options
from roofline.options import CheckOptions


@expand_options(CheckOptions)
def check(
    models: OptionalModels = None,
    device: OptionalDevices = None,
    budget: Annotated[
        str | None, Option(metavar="FILE", help="YAML or TOML. Default: the nearest roofline.yaml or pyproject.toml.")
    ] = None,
    save_baseline: Annotated[
        str | None, Option(metavar="FILE", help="First save the models' graphs, without weights, as a baseline.")
    ] = None,
    junit: Annotated[str | None, Option(metavar="FILE.xml", help="Also write the results as JUnit XML.")] = None,
    output_format: FormatOption = OutputFormat.table,
    **options: Any,
) -> None:
    """Check models against a budget, as in CI.

    Exits with status 1 if one misses it. MODEL may be a glob.
    """
    import roofline
    from roofline.cli.github import report_to_github
    from roofline.cli.output import print_note, print_results, show_progress
    from roofline.render.views.check import build_check_view

    with show_progress("Checking") as progress:
        options |= {"keep_going": True, "jobs": None, "progress": progress}
        checks = roofline.check(models, device, budget=budget, save_baseline=save_baseline, junit=junit, **options)
    if checks.saved_count:
        print_note(f"Saved {checks.saved_count:,} graph{'s' * (checks.saved_count != 1)} to {save_baseline}.")
    with report_to_github(checks, sys.stdout if output_format is OutputFormat.table else sys.stderr):
        print_results(checks, output_format, lambda: build_check_view(checks), passed=checks.passed)
    if not checks.passed:
        raise Exit(1)
