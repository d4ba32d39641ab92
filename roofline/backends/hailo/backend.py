"""The back end of Hailo accelerators."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import onnx

from roofline.backends.cost_model import LatencyEstimate, TimeComponent
from roofline.backends.hailo.contexts import BOUNDARY_RATIO, assign_regime, compute_demand, compute_utilisation
from roofline.backends.hailo.costs import CALL_S, COST_MODEL
from roofline.backends.interval import Allowances, Interval
from roofline.backends.kernels import Kernel, KernelPlan
from roofline.backends.npu.base import NpuBackend
from roofline.backends.npu.fusion import get_routine
from roofline.backends.suggestions import Suggestion, build_suggestion, select_suggestions
from roofline.formatting import format_number
from roofline.graph.ir import Graph, Node
from roofline.graph.operators import OperatorKind
from roofline.hardware.calibration import Calibration
from roofline.hardware.target import Target

_SINGLE_CONTEXT_ALLOWANCE = {"a blocking call in a single context": 0.2}  # two timings are published
_COMPILER_ALLOWANCE = {"the compiler's allocation, which differs by network": 0.2}
_MAX_SUGGESTED_UTILISATION = 2.0
_MIN_PERIOD_S = 1e-4  # a judgement of the host's cost per queued call; the shortest published period is 0.27 ms


class HailoBackend(NpuBackend):
    title = "HailoRT"
    cost_model = COST_MODEL
    parameters_path = Path(__file__).with_name("fitted.json")
    keeps_tensors_on_chip = True

    def adapt_plan(self, plan: KernelPlan, target: Target) -> KernelPlan:
        return assign_regime(plan, self._compute_utilisation(plan, target) <= 1)

    def estimate_throughput(self, estimate: LatencyEstimate, target: Target) -> float:
        """In a single context, frames overlap in the layer pipeline and with the transfers. Otherwise they do not."""
        if not _is_single_context(estimate.kernels):
            return 1 / estimate.total_s
        transfer_s = float(estimate.component_s[0, TimeComponent.memory])
        call_s = CALL_S * self.get_costs(target)["call"]
        period_s = (estimate.total_s - transfer_s - call_s) / self.parameters.constants["pipeline_depth"]
        return 1 / max(period_s, transfer_s, _MIN_PERIOD_S)

    def get_default_allowances(self, estimate: LatencyEstimate, target: Target) -> Allowances:
        allowances = super().get_default_allowances(estimate, target)
        return allowances | _SINGLE_CONTEXT_ALLOWANCE if _is_single_context(estimate.kernels) else allowances

    def get_calibration_allowances(
        self, estimate: LatencyEstimate, target: Target, calibration: Calibration
    ) -> Allowances:
        return super().get_calibration_allowances(estimate, target, calibration) | _COMPILER_ALLOWANCE

    def estimate_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        """Near the boundary, extend the interval to the other regime's, from its pipelined rate to its latency."""
        interval = super().estimate_interval(estimate, target)
        if not self._is_near_boundary(estimate.plan, target):
            return interval
        other = self._estimate_other_regime(estimate, target)
        low_ratio = 1 / (self.estimate_throughput(other, target) * estimate.total_s)
        high_ratio = other.total_s / estimate.total_s
        widened_for = (*interval.evidence.widened_for, "a size near the context limit")
        return Interval(
            interval.low_ratio * min(low_ratio, 1),
            interval.high_ratio * max(high_ratio, 1),
            replace(interval.evidence, widened_for=widened_for),
        )

    def suggest_optimizations(self, estimate: LatencyEstimate, target: Target) -> list[Suggestion]:
        suggestions = super().suggest_optimizations(estimate, target)
        utilisation = self._compute_utilisation(estimate.plan, target)
        if 1 < utilisation <= _MAX_SUGGESTED_UTILISATION:
            problem = "The network needs several contexts, so its weights are reloaded for every call."
            remedy = f"Remove about {1 - 1 / utilisation:.0%} of its layers and weights to fit in a single context."
            gain_s = estimate.total_s - self._estimate_other_regime(estimate, target).total_s
            suggestions.append(build_suggestion(problem, remedy, gain_s, estimate))
        return select_suggestions(suggestions)

    @staticmethod
    def explain_unsupported(node: Node, graph: Graph) -> str | None:
        """Hailo's operator list was not available, so other operators without a timing make a network unverified."""
        if node.operator.kind is OperatorKind.data_dependent:
            return "It selects by value inside the network, and a Hailo runs a static dataflow. Move it to the end."
        if node.operator.quantised:
            return "Hailo's compiler quantises a float model itself. Use the float export."
        if not onnx.defs.has(node.op):
            return "It is not standard ONNX. Use the export from before onnxruntime optimised it."
        return None

    def list_notes(self, graph: Graph, target: Target) -> tuple[str, ...]:
        notes, plan = super().list_notes(graph, target), self.plan_kernels(graph, target)
        if not self._is_near_boundary(plan, target):
            return notes
        other = self._estimate_other_regime(self.estimate_latency(plan, target), target)
        regime = "a single context" if _is_single_context(other.kernels) else "several contexts"
        latency_ms, fps = other.total_s * 1e3, graph.batch * self.estimate_throughput(other, target)
        return (
            *notes,
            f"The compiler may instead use {regime}: {format_number(latency_ms)} ms a call, and "
            f"{format_number(fps)} FPS pipelined.",
        )

    def _compute_utilisation(self, plan: KernelPlan, target: Target) -> float:
        return compute_utilisation(compute_demand(plan, target.units), self.parameters.constants)

    def _is_near_boundary(self, plan: KernelPlan, target: Target) -> bool:
        return 1 / BOUNDARY_RATIO < self._compute_utilisation(plan, target) < BOUNDARY_RATIO

    def _estimate_other_regime(self, estimate: LatencyEstimate, target: Target) -> LatencyEstimate:
        return self.estimate_latency(assign_regime(estimate.plan, not _is_single_context(estimate.kernels)), target)


def _is_single_context(kernels: Sequence[Kernel]) -> bool:
    return get_routine(kernels[0].descriptor).single_context
