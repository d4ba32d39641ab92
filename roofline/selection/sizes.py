"""One model at several input sizes and batch sizes, each analyzed once."""

from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import parse_input
from roofline.projection.image_size import Size, bind_image_input, get_image_size, resize_shape
from roofline.projection.network import AnalyzedModel

STRIDE = 32  # of most backbones, which seldom accept a size that is not a multiple of it


class InputSizeVariants:
    def __init__(self, model: Model, inputs: tuple[str, ...], fallback_size: Size | None) -> None:
        """`fallback_size` applies if neither `inputs`, the card nor the graph gives the image size."""
        try:
            self.base = AnalyzedModel(model, inputs)
        except InputError:
            if inputs or fallback_size is None or (shape := bind_image_input(model, fallback_size)) is None:
                raise
            self.base = AnalyzedModel(model, (shape,))
        self.native_size, self.batch_size = get_image_size(self.base.inputs), self.base.workload.graph.batch
        self._variants: dict[tuple[Size | None, int], AnalyzedModel | None] = {}
        self._variants[self.native_size, self.batch_size] = self.base

    def analyze_variant(self, size: Size | None, batch_size: int) -> AnalyzedModel:
        """Resize the image input only. Raise `InputError` if the graph rejects `size` or `batch_size`."""
        key = size, batch_size
        network = self._variants.get(key) or AnalyzedModel(self.base.model, self._format_inputs(size), batch_size)
        self._variants[key] = network
        return network

    def find_variant(self, size: Size | None, batch_size: int) -> AnalyzedModel | None:
        """Return None where `analyze_variant` would raise."""
        if (size, batch_size) not in self._variants:
            try:
                self.analyze_variant(size, batch_size)
            except InputError:
                self._variants[size, batch_size] = None
        return self._variants[size, batch_size]

    def find_nearest_size(self, long_side: int) -> Size | None:
        """Return a size of about the native aspect ratio that the graph accepts. Some graphs have a stride of 64."""
        if native := self.native_size:
            for stride in (STRIDE, 2 * STRIDE):
                height, width = (max(1, int(side * long_side / max(native) / stride + 0.5)) * stride for side in native)
                if self.find_variant((height, width), self.batch_size):
                    return height, width
        return None

    def _format_inputs(self, size: Size | None) -> tuple[str, ...]:
        inputs = list(self.base.inputs)
        for index, (name, shape) in enumerate(map(parse_input, inputs)):
            if size and len(shape) == 4:
                inputs[index] = (f"{name}=" if name else "") + format_shape(resize_shape(shape, size))
                return tuple(inputs)
        if size:
            raise InputError(f"{self.base.model.path}: has no input of rank 4, so --size does not apply. Remove it.")
        return self.base.inputs
