"""The `crosscheck` function: the MAC count of a PyTorch module, compared with fvcore's and thop's."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from roofline.errors import InputError
from roofline.graph.operators import OperatorKind
from roofline.pytorch import counters
from roofline.pytorch.counters import CLASSES, MAC_CLASSES, ToolCounts
from roofline.pytorch.export import export_module
from roofline.pytorch.imports import import_extra, load_module
from roofline.pytorch.inference import create_arguments, preserve_module_state
from roofline.results import ResultRecord, Results
from roofline.workload.counts import UncountedNode, load_workload

TOTAL = "total"
_TOOLS = {"fvcore": counters.count_with_fvcore, "thop": counters.count_with_thop}
_CLASS_BY_KIND = {
    OperatorKind.conv: counters.CONV,
    OperatorKind.deconv: counters.DECONV,
    OperatorKind.matmul: counters.MATMUL,
    OperatorKind.attention: counters.MATMUL,
    OperatorKind.recurrent: counters.RECURRENT,
}


class Difference(ResultRecord, frozen=True, kw_only=True):
    tool: str
    macs: int | None  # the signed contribution to the tool's count; None if the tool failed
    reason: str


class ClassCount(ResultRecord, frozen=True, kw_only=True):
    """The MACs of one operator class, as counted by each tool."""

    model: str
    operator_class: str
    macs: int
    fvcore: int | None  # None if the tool failed
    thop: int | None
    differences: tuple[Difference, ...] = ()  # in a class row, a tool's entries sum to its count minus `macs`
    uncounted: tuple[UncountedNode, ...] = ()


def crosscheck(module: Any, example_input: Any) -> Results[ClassCount]:
    """Return the MACs counted by roofline, fvcore and thop: the totals, then one row per operator class.

    `module` is an `nn.Module`, or `"package.module:factory"`, which is imported and called. `example_input` is a
    tensor, a shape, or a tuple of those.
    """
    for package in ("torch", *_TOOLS):
        import_extra(package)
    if isinstance(module, str):
        module = load_module(module)
    with export_module(module, example_input) as path:
        name, workload = path.stem, load_workload(path)
    macs_by_class: Counter[str] = Counter()
    for layer in workload.layers:
        macs_by_class[_CLASS_BY_KIND.get(layer.node.operator.kind, counters.OTHER)] += layer.macs

    tool_counts, failures = {}, []
    for tool, count_macs in _TOOLS.items():
        try:
            with preserve_module_state(module, "failed"):
                tool_counts[tool] = count_macs(module, create_arguments(module, example_input))
        except InputError as error:
            failures.append(Difference(tool=tool, macs=None, reason=str(error)))

    def create_row(title: str, kinds: tuple[str, ...], **fields: Any) -> ClassCount:
        totals = {tool: sum(result.counts[kind] for kind in kinds) for tool, result in tool_counts.items()}
        macs, fvcore, thop = sum(macs_by_class[kind] for kind in kinds), totals.get("fvcore"), totals.get("thop")
        return ClassCount(model=name, operator_class=title, macs=macs, fvcore=fvcore, thop=thop, **fields)

    results = Results([create_row(TOTAL, CLASSES, differences=tuple(failures), uncounted=workload.uncounted)])
    for kind in CLASSES:
        differences = tuple(_explain_differences(tool_counts, kind, macs_by_class[kind]))
        if macs_by_class[kind] or differences:
            results.append(create_row(kind, (kind,), differences=differences))
    return results


def _explain_differences(tool_counts: dict[str, ToolCounts], kind: str, graph_macs: int) -> Iterator[Difference]:
    for tool, result in tool_counts.items():
        causes = Counter(result.causes.get(kind, {}))
        residual = result.counts[kind] - graph_macs - causes.total()
        reasons = result.overcount_reasons if residual > 0 else result.undercount_reasons
        reason = reasons.get(kind, "differs for an unknown reason")
        causes[reason if kind in MAC_CLASSES else "adds work that we do not count as MACs"] += residual
        yield from (Difference(tool=tool, macs=macs, reason=cause) for cause, macs in causes.items() if macs)
