from typing import Annotated

from typer import Argument, Context, Option

from roofline.cli.options import FormatOption, OutputFormat, get_library_arguments


def posture(
    context: Context,
    poses: Annotated[str, Argument(metavar="POSES", help="A COCO results file, or annotations that `evaluate` reads.")],
    labels: Annotated[
        str | None, Option(metavar="PATH", help="Ground truth: a CSV of image_id, person and posture, or annotations.")
    ] = None,
    classes: Annotated[str, Option(metavar="NAMES", help="Postures by class index, such as standing,falling.")] = "",
    images: Annotated[str | None, Option(metavar="DIR", help="Images of YOLO labels, read for their sizes.")] = None,
    keypoints: Annotated[
        str | None, Option(metavar="NAMES", help="coco (the default), crowdpose, openpose, or the joints' names.")
    ] = None,
    min_score: Annotated[float, Option(metavar="SCORE", help="Exclude predictions with a lower score.")] = 0.25,
    min_joint_score: Annotated[
        float, Option(metavar="SCORE", help="Treat joints with a lower score as missing.")
    ] = 0.2,
    standing_angle: Annotated[
        float, Option(metavar="DEGREES", help="Minimum torso angle for standing, in degrees from horizontal.")
    ] = 65,
    falling_angle: Annotated[
        float, Option(metavar="DEGREES", help="Torso angle below which a person is falling, in degrees.")
    ] = 30,
    standing_aspect: Annotated[
        float, Option(metavar="RATIO", help="Width-to-height ratio below which a person is standing.")
    ] = 0.7,
    falling_aspect: Annotated[
        float, Option(metavar="RATIO", help="Width-to-height ratio above which a person is falling.")
    ] = 1.0,
    standing_height: Annotated[
        float,
        Option(
            metavar="FRACTION",
            help="Hip-to-shoulder height, as a fraction of body size, above which a person is standing.",
        ),
    ] = 0.15,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Classify each person as standing or falling."""
    import roofline
    from roofline.cli.output import print_note, print_results
    from roofline.render.views.posture import build_posture_view

    people = roofline.posture(poses, **get_library_arguments(context, "poses"))
    if output_format is OutputFormat.csv:
        for note in people.notes:
            print_note(note)
    print_results(people, output_format, lambda: build_posture_view(people), classes=people.classes, notes=people.notes)
