"""The intermediate representation: a flat list of nodes with concrete shapes, with subgraphs and functions inlined."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from roofline.graph.operators import Operator
from roofline.graph.protos import TensorProto

type Shape = tuple[int, ...]
type TensorType = tuple[int, Shape | None, tuple[Shape, ...] | None]  # a Tensor's dtype, shape and item_shapes
type InputValues = Mapping[int, Any]  # the arrays of constant operands, by input index
type Operands = tuple[Tensor | None, ...]  # None marks an omitted operand
INDEX_BYTES: dict[int, int] = {TensorProto.INT64: 8, TensorProto.UINT64: 8, TensorProto.INT32: 4, TensorProto.BOOL: 1}


class Tensor(msgspec.Struct, eq=False, gc=False):
    """An immutable graph value. Tensors compare by identity, because names repeat across subgraphs."""

    name: str
    dtype: int  # a TensorProto.DataType
    shape: Shape | None  # None if unknown
    constant: bool = False  # determined by the input shapes alone, so a runtime folds it
    bounded: bool = False  # the size is data-dependent, and `shape`, if known, is its upper bound
    item_shapes: tuple[Shape, ...] | None = None  # set for a sequence, whose `shape` is its total element count
    # `__post_init__` derives the remaining fields, which are read too often to be properties.
    dims: Shape = ()  # `shape`, for a caller that has established that it is known
    elements: int = 0  # 0 if the shape is unknown; a node that moves such a tensor is uncounted

    def __post_init__(self) -> None:
        if (shape := self.shape) is None:
            self.dims, self.elements = (), 0
        else:
            self.dims, self.elements = shape, math.prod(shape)


class Node(msgspec.Struct, eq=False):
    """An operation. Only the tracer modifies it, while it resolves the outputs."""

    name: str
    op: str
    operator: Operator
    inputs: Operands
    outputs: tuple[Tensor, ...]
    attributes: Mapping[str, Any]
    constant: bool = False
    repeats: int = 1  # the iteration count inside a loop; 0 in the lower-cost branch of a data-dependent If
    uncounted_reason: str = ""
    # `__post_init__` derives the remaining fields.
    data: Sequence[Tensor] = ()  # the `operands` that are present
    has_known_shapes: bool = False  # all shapes that the node's cost depends on are known
    gemm_cache: Any = None  # the result of `workload.macs.get_gemm_shapes`

    def __post_init__(self) -> None:
        indices, is_known = self.operator.data_indices, not self.outputs or self.outputs[0].shape is not None
        data = []
        for tensor in self.inputs[indices] if isinstance(indices, slice) else self.operands:
            if tensor is not None:
                data.append(tensor)
                if tensor.shape is None:
                    is_known = False
        self.data, self.has_known_shapes, self.gemm_cache = data, is_known, None

    @property
    def operands(self) -> list[Tensor | None]:
        """Return the data operands in the base operator's order: (input, weight, bias) for any variant of Conv."""
        indices = self.operator.data_indices
        if isinstance(indices, slice):
            return list(self.inputs[indices])
        return [self.inputs[index] if index < len(self.inputs) else None for index in indices]

    @property
    def is_channels_last(self) -> bool:
        return self.op.startswith("Nhwc") or bool(self.attributes.get("channels_last"))


class SourceHandle:
    """The base of `source.SourceGraph`, which imports this module."""


class Graph(msgspec.Struct, frozen=True, eq=False, dict=True):
    nodes: tuple[Node, ...]  # in topological order
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    batch: int
    opset: int
    assumptions: tuple[str, ...] = ()
    has_dynamic_batch: bool = False
    source: SourceHandle | None = None  # None unless the graph was traced from an ONNX file
