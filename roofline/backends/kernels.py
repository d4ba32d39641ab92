"""Kernels: the nodes that run as one launch, and the work that they perform."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from roofline.caching import cache_per_instance
from roofline.graph.ir import Node
from roofline.hardware.device import WORD_BYTES
from roofline.workload.macs import GemmShape
from roofline.workload.traffic import DataSize


class KernelType(StrEnum):
    conv = "conv"
    depthwise = "depthwise"
    deconv = "deconv"
    matmul = "matmul"
    activation = "activation"  # a pointwise pass over one convolution's output, which some builds fuse into it
    pointwise = "pointwise"
    norm = "norm"
    pool = "pool"
    reduce = "reduce"
    resample = "resample"
    search = "search"
    copy = "copy"
    shuffle = "shuffle"  # a copy that reorders the elements
    reformat = "reformat"  # a conversion to or from a packed layout


class KernelDescriptor(NamedTuple):
    """Everything that the latency of one execution depends on. Kernels that perform the same work compare equal."""

    kernel_type: KernelType
    read: DataSize  # activations only
    written: DataSize
    weights: DataSize = DataSize()
    gemms: tuple[GemmShape, ...] = ()
    window: tuple[int, ...] = ()
    strided: bool = False
    dilated: bool = False
    ops: int = 0  # arithmetic operations other than MACs
    special_ops: int = 0  # exponentials, roots and other functions that run on slower, dedicated units
    launch_count: int = 1
    int8: bool = False  # whether it runs in INT8 on an INT8 target
    routine: Hashable = None  # a back-end-specific record of the implementation

    def count_bytes(self, word_bytes: int) -> int:
        read, written, weights = self.read, self.written, self.weights
        words = read.words + written.words + weights.words
        return words * word_bytes + read.index_bytes + written.index_bytes + weights.index_bytes


class Kernel(msgspec.Struct, frozen=True):
    name: str
    nodes: tuple[Node, ...]  # empty for a kernel that the runtime inserts
    descriptor: KernelDescriptor
    repeats: int = 1
    parent_node: Node | None = None  # the node that an inserted kernel's latency is attributed to
    precision: str = ""

    def count_bytes(self) -> int:
        return self.descriptor.count_bytes(WORD_BYTES[self.precision]) * self.repeats


class KernelTable:
    """A sequence of kernels as its distinct descriptors, so that repeated work is costed once."""

    def __init__(self, descriptors: Iterable[KernelDescriptor], repeats: Sequence[int] = ()) -> None:
        indices: dict[KernelDescriptor, int] = {}
        self.row_indices = np.array([indices.setdefault(entry, len(indices)) for entry in descriptors], np.intp)
        self.descriptors = tuple(indices)
        self.repeats = np.array(repeats, np.float64)

    @cache_per_instance
    def build_mask(self, predicate: Callable[[KernelDescriptor], bool]) -> NDArray[np.bool_]:
        """Return `predicate` of each kernel."""
        return np.array(list(map(predicate, self.descriptors)), np.bool_)[self.row_indices]


class KernelPlan(msgspec.Struct, frozen=True, dict=True):
    """Every node is either in exactly one of `kernels`, or in `removed` with the reason."""

    kernels: tuple[Kernel, ...]
    removed: dict[Node, str]
    host_nodes: tuple[Node, ...] = ()  # the subset of `removed` that runs on the host, after the accelerator

    @cached_property
    def table(self) -> KernelTable:
        return KernelTable([kernel.descriptor for kernel in self.kernels], [kernel.repeats for kernel in self.kernels])

    @cached_property
    def launch_count(self) -> int:
        return sum([kernel.descriptor.launch_count * kernel.repeats for kernel in self.kernels])

    @cached_property
    def traffic_bytes(self) -> int:
        """The bytes that the kernels of one call read and write."""
        return sum([kernel.count_bytes() for kernel in self.kernels])
