"""The nodes that a target's TensorRT release cannot build, and the caveats of that verdict."""

from collections.abc import Iterator
from typing import NamedTuple

from roofline.backends.base import UnsupportedNode
from roofline.backends.cuda.restrictions import (
    FOLD_REMEDY,
    INT32_BIAS,
    QDQ_OPS,
    UNKNOWN_ZERO_POINT,
    Restriction,
    Violation,
    find_importer_restriction,
    find_violations,
)
from roofline.backends.cuda.versions import LATEST_TENSORRT, OLDEST_TENSORRT, get_documented_opset
from roofline.caching import cache_per_instance
from roofline.formatting import format_version
from roofline.graph.ir import Graph, Tensor
from roofline.graph.source import SourceGraph, SourceNode
from roofline.graph.toposort import get_node_name
from roofline.hardware.target import Target

_NEEDS_INT8 = Restriction("needs a GPU with INT8", None, "Use the float model.")


class _Finding(NamedTuple):
    """The nodes of one operator that violate one restriction."""

    op: str
    restriction: Restriction
    is_foldable: bool  # constant folding at static shapes removes the violation
    node_names: tuple[str, ...]


def find_unsupported_nodes(graph: Graph, target: Target, assume_static_export: bool) -> tuple[UnsupportedNode, ...]:
    """With `assume_static_export`, skip the violations that constant folding at static shapes removes."""
    is_static = assume_static_export or (isinstance(graph.source, SourceGraph) and graph.source.is_static_export)
    return tuple(
        UnsupportedNode(op=finding.op, nodes=len(finding.node_names), reason=_format_reason(finding, target))
        for finding in _get_findings(graph)
        if _is_rejected(finding.restriction, target) and not (is_static and finding.is_foldable)
    )


def list_build_notes(graph: Graph, target: Target) -> tuple[str, ...]:
    return tuple(_iter_build_notes(graph, target))


def _iter_build_notes(graph: Graph, target: Target) -> Iterator[str]:
    release = f"TensorRT {format_version(target.runtime_version)}"
    if not OLDEST_TENSORRT <= target.runtime_version[:2] <= LATEST_TENSORRT:
        known = f"{format_version(OLDEST_TENSORRT)} to {format_version(LATEST_TENSORRT)}"
        yield f"Operator support is known for TensorRT {known}, so the build check for {release} is approximate."
    elif (max_opset := get_documented_opset(target)) and graph.opset > max_opset:
        yield (
            f"The graph is opset {graph.opset}, and {release} is checked up to {max_opset}. "
            "Compare the engine's outputs with onnxruntime's."
        )
    restrictions = {finding.restriction for finding in _get_findings(graph)}
    if UNKNOWN_ZERO_POINT in restrictions:
        yield "Some Q/DQ zero points cannot be read. TensorRT builds the graph only if all are 0."
    if INT32_BIAS in restrictions and not _is_rejected(INT32_BIAS, target):
        yield f"TensorRT 8 rejects this graph's INT32 biases, and {release} is unverified. Prefer float biases."


def _is_rejected(restriction: Restriction, target: Target) -> bool:
    if restriction == _NEEDS_INT8:
        return "int8" not in target.device.precisions
    return restriction.first_version is None or target.runtime_version < restriction.first_version


def _format_reason(finding: _Finding, target: Target) -> str:
    restriction = finding.restriction
    if restriction == _NEEDS_INT8:
        support = f"No TensorRT release builds it on {target.device.name}."
    elif restriction.first_version is None:
        support = f"No TensorRT release up to {format_version(LATEST_TENSORRT)} is known to take it."
    else:
        required, actual = format_version(restriction.first_version), format_version(target.runtime_version)
        support = f"It needs TensorRT {required}, not {actual}."
    remedy = FOLD_REMEDY if finding.is_foldable else restriction.remedy
    return f"Node '{finding.node_names[0]}' {restriction.problem}. {support} {remedy}"


@cache_per_instance
def _get_findings(graph: Graph) -> list[_Finding]:
    return _scan_source(graph, graph.source) if isinstance(graph.source, SourceGraph) else _scan_traced_nodes(graph)


def _scan_source(graph: Graph, source: SourceGraph) -> list[_Finding]:
    violations = [Violation(node, _NEEDS_INT8) for node in source.nodes if node.op in QDQ_OPS]
    groups: dict[tuple[str, Restriction, bool], dict[tuple[str, ...], str]] = {}
    for node, restriction in violations + find_violations(graph, source):
        name = node.scope.name_prefix + get_node_name(node.proto)
        group = groups.setdefault((node.op, restriction, _is_foldable(node, restriction)), {})
        group[name, *node.proto.output[:]] = name  # counts the node of an unrolled loop once
    return [_Finding(*key, tuple(names.values())) for key, names in groups.items()]


def _scan_traced_nodes(graph: Graph) -> list[_Finding]:
    """Check only the importers, for a graph that has no source file."""
    names_by_op: dict[str, list[str]] = {}
    for node in graph.nodes:
        if not node.constant:
            names_by_op.setdefault(node.op, []).append(node.name)
    return [
        _Finding(op, restriction, False, tuple(names))
        for op, names in names_by_op.items()
        if (restriction := find_importer_restriction("", op))
    ]


def _is_foldable(node: SourceNode, restriction: Restriction) -> bool:
    if node.op in QDQ_OPS:  # optimisers preserve the Q/DQ nodes of weights
        return False
    if all(map(_is_static, node.outputs)):  # also true of a node that was not traced, which is dead
        return True
    return restriction.operand is not None and _is_static(node.inputs[restriction.operand])


def _is_static(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.constant and not tensor.bounded
