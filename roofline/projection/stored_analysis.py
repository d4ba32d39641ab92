"""The serialised workload and kernel plans of a catalogue graph."""

import io
import pickle
import zlib
from collections.abc import Hashable, Mapping, Sequence
from copy import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from roofline.backends.base import Backend
from roofline.backends.kernels import KernelDescriptor, KernelPlan
from roofline.graph.ir import Graph, SourceHandle
from roofline.io.precomputed import load_precomputed
from roofline.workload.counts import Workload

type Plans = dict[Hashable, KernelPlan]  # by `Backend.get_plan_key`

_SOURCE_PACKAGES = ("graph", "workload", "backends")


class StoredAnalysis(NamedTuple):
    workload: Workload  # its graph has no `source`
    graph_cache: dict[str, Any]  # the graph's `cache_per_instance` entries that needed its `source`
    sections: dict[str, bytes]  # by `get_section_key`, the plans and further cache entries, loaded on first use

    def load_plans(self, backend: Backend) -> Plans:
        if (section := self.sections.get(get_section_key(backend))) is None:
            return {}
        graph = self.workload.graph
        content: tuple[Plans, dict[str, Any]] = _SectionUnpickler(section, graph).load()
        plans, graph_cache = content
        vars(graph).update(graph_cache | vars(graph))
        return plans


def get_section_key(backend: Backend) -> str:
    return f"{type(backend).__name__} {backend.title}"


def compute_analysis_key(path: Path, inputs: Sequence[str]) -> str:
    """Return a checksum of the graph, its input shapes and the code that analyses it."""
    return f"{_compute_code_checksum():08x}-{zlib.crc32(path.read_bytes()):08x}-{zlib.crc32(repr(inputs).encode()):08x}"


def load_stored_analysis(path: Path, inputs: Sequence[str]) -> StoredAnalysis | None:
    analysis: StoredAnalysis | None = load_precomputed(compute_analysis_key(path, inputs))
    if analysis:
        vars(analysis.workload.graph).update(analysis.graph_cache)
    return analysis


def create_stored_analysis(workload: Workload) -> StoredAnalysis:
    """Return `workload` with the cache entries that its graph has now, and with no sections."""
    return StoredAnalysis(replace(workload, graph=replace(workload.graph, source=None)), dict(vars(workload.graph)), {})


def serialize_section(graph: Graph, plans: Plans, graph_cache: Mapping[str, Any]) -> bytes:
    """Serialise `plans` and `graph_cache`, with references in place of `graph` and its nodes and tensors."""
    buffer = io.BytesIO()
    _SectionPickler(buffer, graph).dump((plans, graph_cache))
    return buffer.getvalue()


class _SectionPickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO, graph: Graph) -> None:
        super().__init__(buffer)
        self._indices = {id(member): index for index, member in enumerate(_list_graph_members(graph)) if member}
        self._descriptors: dict[KernelDescriptor, KernelDescriptor] = {}

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, KernelDescriptor):  # equal ones are stored once
            return self._descriptors.setdefault(obj, obj)
        return 0 if isinstance(obj, SourceHandle) else self._indices.get(id(obj))


class _SectionUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, graph: Graph) -> None:
        super().__init__(io.BytesIO(data))
        self._members = _list_graph_members(graph)

    def persistent_load(self, pid: Any) -> Any:
        return self._members[pid] if type(pid) is int else pid


def _list_graph_members(graph: Graph) -> list[object]:
    """Return the objects that compare by identity. The first stands for the absent `source`."""
    tensors = [tensor for node in graph.nodes for tensor in node.inputs + node.outputs]
    return [None, graph, *graph.nodes, *graph.inputs, *graph.outputs, *tensors]


@cache
def _compute_code_checksum() -> int:
    package_directory = Path(__file__).parents[1]
    checksum = zlib.crc32(Path(__file__).read_bytes())
    for name in _SOURCE_PACKAGES:
        for directory, child_names, file_names in (package_directory / name).walk():
            child_names[:] = sorted(set(child_names) - {"__pycache__"})
            for file_name in sorted(file_names):
                checksum = zlib.crc32((directory / file_name).read_bytes(), checksum)
    return checksum
