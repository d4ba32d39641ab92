from typing import Annotated

from typer import Argument, Context, Option

from roofline.cli.options import FormatOption, Inputs, OutputFormat, Provider, get_library_arguments


def evaluate(
    context: Context,
    annotations: Annotated[
        str, Option(metavar="PATH", help="A COCO or OCHuman file, or a directory of YOLO or UAV-Human labels.")
    ],
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="An ONNX file with weights, or its card.")] = None,
    images: Annotated[str | None, Option(metavar="DIR", help="Directory of the annotated images.")] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="heatmap, dark, megvii, simcc, regression, movenet, yolo, rtmo, paf or ae. Default: the card's.",
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Preset override, as channels=bgr. Repeatable.")
    ] = None,
    predictions: Annotated[str | None, Option(metavar="FILE", help="Score a COCO results file, not a model.")] = None,
    detections: Annotated[
        str | None, Option(metavar="FILE", help="A detector's boxes for a top-down model. Default: the labelled boxes.")
    ] = None,
    flip: Annotated[bool, Option("--flip", help="Average a top-down model's output with the flipped image's.")] = False,
    inputs: Inputs = None,
    provider: Provider = "cpu",
    threads: Annotated[int | None, Option(metavar="N", help="Inference thread count. Default: onnxruntime's.")] = None,
    iou: Annotated[
        float, Option(metavar="FRACTION", help="Minimum IoU of the keypoint bounding boxes for a true positive.")
    ] = 0.9,
    min_score: Annotated[float, Option(metavar="SCORE", help="Minimum score of a reported or drawn person.")] = 0.25,
    max_people: Annotated[int, Option(metavar="N", help="Maximum number of predictions per image for AP and AR.")] = 20,
    limit: Annotated[int | None, Option(metavar="N", help="Score only the first N images, in order of id.")] = None,
    save: Annotated[bool, Option("--save", help="Write the scores to the model's card.")] = False,
    dataset_name: Annotated[
        str | None, Option(metavar="NAME", help="Name of the data set. Default: its file name.")
    ] = None,
    write_predictions: Annotated[str | None, Option(metavar="FILE", help="Write a COCO results file.")] = None,
    draw: Annotated[str | None, Option(metavar="DIR", help="Draw the skeletons on copies of the images.")] = None,
    output_format: FormatOption = OutputFormat.table,
) -> None:
    """Measure a pose model's accuracy on labelled images."""
    import roofline
    from roofline.cli.output import print_results, show_progress
    from roofline.evaluation.presets import parse_overrides
    from roofline.render.views.evaluate import build_evaluation_view

    options = get_library_arguments(context, "model")
    options |= {"overrides": parse_overrides(overrides or ()), "inputs": inputs or ()}
    with show_progress("Images") as progress:
        results = roofline.evaluate(model, progress=progress, **options)
    print_results(results, output_format, lambda: build_evaluation_view(results[0]))
