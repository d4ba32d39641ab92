"""Image discovery, decoding and cropping to a network's input size."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from roofline.errors import InputError
from roofline.evaluation.annotations import Array, Dataset, Size

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM", "GIF")
_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)  # EXIF orientations that swap width and height
_SIZE_TOLERANCE = 1.02  # a joint may be labelled slightly outside its image


class Crop(NamedTuple):
    """A network input and its transform: source point = origin + scale * input point."""

    image: Image.Image
    origin: Array
    scale: Array

    def map_to_source(self, keypoints: Array) -> Array:
        mapped = keypoints.astype(float)
        mapped[..., :2] = self.origin + self.scale * mapped[..., :2]
        return mapped


def find_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    """Search `directory` recursively, skipping hidden paths such as the `._` files of macOS."""
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory.")
    depth = len(directory.parts)
    paths = (path for path in directory.rglob("*") if path.suffix.lower() in suffixes)
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.parts[depth:]))


def list_image_paths(dataset: Dataset, directory: Path | None) -> list[Path]:
    directory = directory or dataset.image_directory
    return [directory / image.file_name.replace("\\", "/") for image in dataset.images] if directory else []


def resolve_image_paths(dataset: Dataset, directory: Path | None) -> list[Path]:
    """Return every image's path, checking existence first so that a long run cannot fail near its end."""
    directory = directory or dataset.image_directory
    if directory is None:
        raise InputError(f"{dataset.path}: the images are required. Pass their directory with --images.")
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory. Pass the image directory with --images.")
    if unnamed_ids := [image.id for image in dataset.images if not image.file_name]:
        raise InputError(f"{dataset.path}: image {unnamed_ids[0]} has no file_name. Add it.")
    paths = list_image_paths(dataset, directory)
    if missing := [image.file_name for image, path in zip(dataset.images, paths, strict=True) if not path.is_file()]:
        examples = ", ".join(missing[:3]) + (", ..." if len(missing) > 3 else "")
        raise InputError(
            f"{directory}: is missing {len(missing):,} of the {len(paths):,} images in {dataset.path.name} "
            f"({examples}). Add them, or correct --images."
        )
    return paths


def resolve_orientations(dataset: Dataset, paths: Sequence[Path]) -> Dataset:
    """Correct the size of images with an EXIF rotation whose joints were labelled in the other orientation.

    Some tools record the stored size but display the rotated image. If the joints of any image fit only the other
    orientation, and none fit only the recorded one, the images whose joints fit both are corrected too.
    """
    extents = np.zeros((len(paths), 2))
    points = np.where(dataset.keypoints[..., 2:] > 0, dataset.keypoints[..., :2], 0)
    np.maximum.at(extents, dataset.image_indices, points.max(axis=1) / _SIZE_TOLERANCE)
    sizes: dict[int, Size] = {}
    for index, (info, path) in enumerate(zip(dataset.images, paths, strict=True)):
        with _open_image(path) as image:
            # Reading the EXIF block of a PNG file decodes its pixels, unless the block precedes them.
            if (image.format != "PNG" or "exif" in image.info) and (size := _get_oriented_size(image)) != image.size:
                sizes[index] = info.size or size
    fits_recorded = {index for index, size in sizes.items() if (extents[index] <= size).all()}
    fits_swapped = {index for index, size in sizes.items() if (extents[index] <= size[::-1]).all()}
    if not fits_swapped - fits_recorded:
        return dataset
    swapped = fits_swapped - fits_recorded if fits_recorded - fits_swapped else fits_swapped
    images = list(dataset.images)
    for index in swapped:
        images[index] = images[index]._replace(size=sizes[index][::-1])
    note = (
        f"Images with an EXIF rotation that were read with width and height swapped, to fit the labelled joints: "
        f"{len(swapped):,}, such as {images[min(swapped)].file_name}."
    )
    return copy.replace(dataset, images=images, notes=(*dataset.notes, note))


def read_image_size(path: Path) -> Size:
    with _open_image(path) as image:
        return _get_oriented_size(image)


def read_image(path: Path, labelled_size: Size | None = None) -> Image.Image:
    """Decode `path` to RGB. Apply its EXIF orientation unless `labelled_size` matches only the stored size."""
    with _open_image(path) as image:
        if labelled_size is None or labelled_size == _get_oriented_size(image):
            ImageOps.exif_transpose(image, in_place=True)
        elif labelled_size != image.size:
            raise InputError(
                f"{path}: is {image.width}x{image.height}, but was labelled at {labelled_size[0]}x{labelled_size[1]}. "
                "Use the images that were labelled."
            )
        image.load()
        if image.mode.startswith("I"):  # 16-bit values, which convert() would clip to 255
            return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
        if image.mode == "P":
            return image.convert("RGBA").convert("RGB")
        return image if image.mode == "RGB" else image.convert("RGB")


def crop_box(image: Image.Image, box: Sequence[float], size: Size, padding: float, fill: int) -> Crop:
    """Crop `box`, expanded to the aspect ratio of `size` and then scaled by `padding`."""
    x, y, width, height = box
    scale = padding * max(width / size[0], height / size[1])
    origin = np.array([x + width / 2, y + height / 2]) - scale * np.array(size) / 2
    left, top = origin + 0.5 - 0.5 * scale  # pixel centres are half-integers in Pillow and integers in training code
    affine = (scale, 0, left, 0, scale, top)
    cropped = image.transform(size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, fillcolor=(fill,) * 3)
    return Crop(cropped, origin, np.array(scale))


def letterbox_image(image: Image.Image, size: Size, fill: int) -> Crop:
    factor = min(size[0] / image.width, size[1] / image.height)
    resized_size = max(round(image.width * factor), 1), max(round(image.height * factor), 1)
    offset = (size[0] - resized_size[0]) // 2, (size[1] - resized_size[1]) // 2
    padded = Image.new("RGB", size, (fill,) * 3)
    padded.paste(image.resize(resized_size, Image.Resampling.BILINEAR), offset)
    scale = np.array(image.size) / resized_size
    return Crop(padded, -scale * offset, scale)


def _get_oriented_size(image: Image.Image) -> Size:
    is_transposed = image.getexif().get(ExifTags.Base.Orientation) in _TRANSPOSED_ORIENTATIONS
    return (image.height, image.width) if is_transposed else image.size


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            yield image
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "unknown image format" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{path}: cannot be read as an image ({cause}). Replace it.") from None
