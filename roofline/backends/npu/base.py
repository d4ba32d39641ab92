"""The behaviour that is common to the NPU back ends."""

from collections import Counter
from collections.abc import Callable, Hashable
from copy import replace
from functools import partial
from pathlib import Path

from roofline.backends.base import Backend, UnsupportedNode
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.dataflow import is_executed
from roofline.backends.interval import Allowances, ErrorModel, EvidenceBasis, Interval, get_clock_allowance
from roofline.backends.kernels import KernelDescriptor, KernelPlan
from roofline.backends.npu.cut import count_total_macs, cut_graph
from roofline.backends.npu.fusion import count_kernel_weights, get_routine, plan_network
from roofline.backends.npu.parameters import NpuParameters, load_parameters
from roofline.backends.suggestions import GRAPH_REWRITES, Rewrite, Suggestion, evaluate_rewrites, select_suggestions
from roofline.caching import cache_per_instance
from roofline.graph.ir import Graph, Node
from roofline.graph.operators import OperatorKind
from roofline.hardware.calibration import Calibration
from roofline.hardware.device import Device
from roofline.hardware.target import Target

_UNVERIFIED_ALLOWANCE = {"an architecture unlike any timed one": 0.9}
_MAX_SIZE_RATIO = 1.5  # of the layer or weight count to the largest of a timed network
_MIN_NOTED_HOST_MAC_FRACTION = 0.01
_RUNTIME_BYTES = 300 * 2**20  # an allowance for Python, NumPy and the runtime's library


class NpuBackend(Backend):
    parameters_path: Path
    providers = frozenset[str]()
    rewrites: tuple[Rewrite, ...] = GRAPH_REWRITES

    def __init__(self, parameters: NpuParameters | None = None) -> None:
        """`parameters` replaces the bundled ones, as a validation fold requires."""
        self.parameters = parameters or load_parameters(self.parameters_path)

    def list_precisions(self, device: Device) -> tuple[str, ...]:
        return tuple(device.precisions)

    def get_default_costs(self, target: Target) -> dict[str, float]:
        return dict(self.parameters.costs[target.device.architecture][target.precision])

    def get_plan_key(self, target: Target) -> Hashable:
        return target.precision, target.units

    def plan_kernels(self, graph: Graph, target: Target) -> KernelPlan:
        return self.adapt_plan(plan_network(graph, target.precision), target)

    def adapt_plan(self, plan: KernelPlan, target: Target) -> KernelPlan:
        """Return `plan` with the decisions that depend on the fitted parameters."""
        return plan

    def estimate_default_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        relatives = [entry for entry in self.parameters.devices if entry.architecture == target.device.architecture]
        timed = next((entry for entry in relatives if entry.cores == target.units), None)
        row_count, lab_count = (timed.row_count, timed.lab_count) if timed else (0, 0)
        error_model = ErrorModel(
            EvidenceBasis.published,
            self.parameters.spread,
            row_count,
            lab_count,
            sum(entry.row_count for entry in relatives),
        )
        allowances = self.get_default_allowances(estimate, target)
        return error_model.compute_interval(
            allowances | get_clock_allowance(target, [entry.clock_mhz for entry in relatives])
        )

    def get_default_allowances(self, estimate: LatencyEstimate, target: Target) -> Allowances:
        """Return the additional errors of the bundled costs."""
        return self._get_architecture_allowance(estimate)

    def get_calibration_allowances(
        self, estimate: LatencyEstimate, target: Target, calibration: Calibration
    ) -> Allowances:
        return self._get_architecture_allowance(estimate)

    def estimate_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        interval = super().estimate_interval(estimate, target)
        is_verified = not self.list_untimed_traits(estimate.plan)
        return interval._replace(evidence=replace(interval.evidence, verified=is_verified))

    def list_untimed_traits(self, plan: KernelPlan) -> list[str]:
        """Return the traits of the planned network that no timed network has."""
        profile = get_routine(plan.kernels[0].descriptor).profile
        assert profile is not None
        traits = sorted(profile.traits.difference(self.parameters.traits))
        if len(plan.kernels) > _MAX_SIZE_RATIO * self.parameters.max_layer_count:
            traits.append(f"{len(plan.kernels):,} layers")
        if (weight_count := count_kernel_weights(plan)) > _MAX_SIZE_RATIO * self.parameters.max_weight_count:
            traits.append(f"{weight_count / 1e6:,.0f} M weights")
        return traits

    def suggest_optimizations(self, estimate: LatencyEstimate, target: Target) -> list[Suggestion]:
        rewrites = [rewrite._replace(transform=partial(_rewrite_layer, rewrite)) for rewrite in self.rewrites]
        return select_suggestions(evaluate_rewrites(rewrites, estimate, partial(self.estimate_latency, target=target)))

    def get_runtime_bytes(self, target: Target) -> int:
        return _RUNTIME_BYTES

    def find_unsupported_nodes(
        self, graph: Graph, target: Target, *, assume_static_export: bool = False
    ) -> tuple[UnsupportedNode, ...]:
        """Check the nodes before the cut. An unknown operator is reported as uncounted instead."""
        return _find_unsupported_nodes(graph, self.explain_unsupported, target.precision)

    @staticmethod
    def explain_unsupported(node: Node, graph: Graph) -> str | None:
        """Return the reason for which the NPU cannot run `node`, if there is one."""
        raise NotImplementedError

    def list_notes(self, graph: Graph, target: Target) -> tuple[str, ...]:
        notes = []
        if traits := self.list_untimed_traits(plan_network(graph, target.precision)):
            notes.append(
                f"Unverified: no network timed with {self.title} has {' or '.join(traits)}. It may not compile."
            )
        if (fraction := _compute_host_mac_fraction(graph)) >= _MIN_NOTED_HOST_MAC_FRACTION:
            notes.append(f"{fraction:.0%} of the MACs follow the decoding cut: they count in the frame's host time.")
        return tuple(notes)

    def _get_architecture_allowance(self, estimate: LatencyEstimate) -> Allowances:
        return dict(_UNVERIFIED_ALLOWANCE) if self.list_untimed_traits(estimate.plan) else {}


@cache_per_instance
def _find_unsupported_nodes(
    graph: Graph, explain: Callable[[Node, Graph], str | None], precision: str
) -> tuple[UnsupportedNode, ...]:
    counts = Counter(
        (node.op, reason)
        for kernel in plan_network(graph, precision).kernels
        for node in kernel.nodes
        if node.operator.kind is not OperatorKind.unknown and (reason := explain(node, graph))
    )
    return tuple(UnsupportedNode(op=op, nodes=count, reason=reason) for (op, reason), count in counts.items())


@cache_per_instance
def _compute_host_mac_fraction(graph: Graph) -> float:
    host_macs = count_total_macs(cut_graph(graph).host_nodes)
    return host_macs and host_macs / count_total_macs(filter(is_executed, graph.nodes))


def _rewrite_layer(rewrite: Rewrite, descriptor: KernelDescriptor) -> KernelDescriptor | None:
    """Apply `rewrite` to any kernel but the transfer, which no change to the layers removes."""
    return descriptor if get_routine(descriptor).profile else rewrite.transform(descriptor)
