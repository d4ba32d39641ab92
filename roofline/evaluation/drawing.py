"""Rendering of predicted skeletons on copies of the images."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Poses, get_image_slices
from roofline.evaluation.images import read_image
from roofline.evaluation.joints import LIMBS, Joints
from roofline.io.files import replace_file

_SIDE_COLOURS = {"left": "#e69f00", "right": "#56b4e9"}  # colour-blind safe
_CENTRE_COLOUR = "#ffffff"


def get_drawing_paths(output_directory: Path, dataset: Dataset, image_paths: Sequence[Path]) -> list[Path]:
    """Return an output path per image, with a suffix that prevents overwriting a source image."""
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"--draw must be a directory, got the file {output_directory}.")
    if dataset.image_directory and output_directory.resolve().is_relative_to(dataset.image_directory.resolve()):
        raise InputError(
            f"{output_directory}: drawings there would be read as dataset images. Set --draw to another directory."
        )
    has_unique_stems = len({path.stem.lower() for path in image_paths}) == len(image_paths)
    stems = [path.stem if has_unique_stems else f"{index}_{path.stem}" for index, path in enumerate(image_paths)]
    return [output_directory / f"{stem}.pose.jpg" for stem in stems]


def draw_poses(
    poses: Poses, dataset: Dataset, paths: Sequence[tuple[Path, Path]], min_score: float, min_joint_score: float
) -> None:
    """Draw `poses` on each image. `paths` contains one (image path, output path) pair per image of `dataset`."""
    image_slices = get_image_slices(poses.image_indices, len(paths))
    for image_info, (image_path, output_path), rows in zip(dataset.images, paths, image_slices, strict=True):
        image = read_image(image_path, image_info.size)
        for keypoints in poses.keypoints[rows][poses.scores[rows] >= min_score]:
            _draw_skeleton(image, keypoints, dataset.joints, min_joint_score)
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=90)
        replace_file(output_path, buffer.getvalue())


def _draw_skeleton(image: Image.Image, keypoints: Array, joints: Joints, min_joint_score: float) -> None:
    canvas = ImageDraw.Draw(image)
    line_width = max(round(max(image.size) / 400), 1)
    colours = {name: _SIDE_COLOURS.get(name.partition("_")[0], _CENTRE_COLOUR) for name in joints}
    points = {
        name: (x, y)
        for name, (x, y, score) in zip(joints, keypoints.tolist(), strict=True)
        if score >= min_joint_score and max(abs(x), abs(y)) < 2 * max(image.size)
    }
    for start, end in LIMBS:
        if start in points and end in points:
            colour = colours[start] if colours[start] == colours[end] else _CENTRE_COLOUR
            canvas.line([points[start], points[end]], colour, line_width)
    for name, point in points.items():
        canvas.circle(point, line_width + 1, colours[name])
