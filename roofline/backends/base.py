"""The interface between the device-independent stages and the performance model of one processor and runtime."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Protocol

from roofline.backends.calibration import compute_calibrated_costs, compute_calibrated_interval
from roofline.backends.cost_model import CostModel, LatencyEstimate, estimate_kernels
from roofline.backends.interval import Allowances, Interval
from roofline.backends.kernels import KernelPlan
from roofline.backends.suggestions import GRAPH_REWRITES, Suggestion, evaluate_rewrites, select_suggestions
from roofline.caching import cache_per_instance
from roofline.errors import InputError
from roofline.graph.ir import Graph
from roofline.graph.operators import NMS_PLUGINS
from roofline.hardware.calibration import Calibration
from roofline.hardware.device import Device
from roofline.hardware.target import Target
from roofline.results import ResultRecord
from roofline.workload.counts import Workload


class UnsupportedNode(ResultRecord, frozen=True, kw_only=True):
    """Nodes of one operator that the runtime cannot build, for one reason."""

    op: str
    nodes: int
    reason: str


class MemoryEstimate(ResultRecord, frozen=True, kw_only=True):
    weights_bytes: int
    activation_bytes: int  # peak of the live activations
    runtime_bytes: int  # the runtime's fixed allocation
    device_bytes: int
    fits: bool


class Backend(Protocol):
    """Registered by (processor kind, runtime) in `registry.py`. Subclasses inherit the default methods."""

    title: str  # the runtime's display name
    cost_model: CostModel
    providers: frozenset[str]  # the onnxruntime execution providers whose timings this back end models
    keeps_tensors_on_chip: bool = False  # only a call's inputs and outputs cross the device's memory link

    def list_precisions(self, device: Device) -> tuple[str, ...]:
        """Return the precisions that the runtime computes in on `device`."""

    def get_default_costs(self, target: Target) -> dict[str, float]:
        """Return the bundled value of each cost of `cost_model`, ignoring any calibration."""
        return {name: cost.prior for name, cost in self.cost_model.costs.items()}

    def get_costs(self, target: Target) -> Mapping[str, float]:
        """Return the costs to project with: the defaults, overridden by the device's calibration."""
        return _get_cached_costs(target, self)

    def migrate_costs(self, calibration: Calibration, target: Target) -> Mapping[str, float]:
        """Return the costs of `calibration`, converted from its `cost_model_version` to the current one."""
        return calibration.costs

    def resolve_version(self, device: Device, requested: tuple[int, ...] | None) -> tuple[int, ...]:
        """Return the runtime's release on `device`, or an empty tuple if nothing depends on it."""
        if requested:
            raise InputError(f"Releases of {self.title} are not modelled. Remove --runtime-version.")
        return ()

    def get_plan_key(self, target: Target) -> Hashable:
        """Return a key that is equal for two targets only if `plan_kernels` gives them the same plan."""

    def plan_kernels(self, graph: Graph, target: Target) -> KernelPlan: ...

    def estimate_latency(self, plan: KernelPlan, target: Target) -> LatencyEstimate:
        return estimate_kernels(plan, target, self.cost_model, self.get_costs(target))

    def estimate_throughput(self, estimate: LatencyEstimate, target: Target) -> float:
        """Return the calls per second when calls are pipelined."""
        return 1 / estimate.total_s

    def estimate_default_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        """Return the interval of the bundled costs, ignoring any calibration."""

    def get_calibration_allowances(
        self, estimate: LatencyEstimate, target: Target, calibration: Calibration
    ) -> Allowances:
        """Return the back end's additional errors when `calibration` is applied to `target`."""
        return {}

    def estimate_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        default = self.estimate_default_interval(estimate, target)
        if calibration := target.calibration:
            allowances = self.get_calibration_allowances(estimate, target, calibration)
            return compute_calibrated_interval(self, estimate, target, default, allowances)
        return default

    def suggest_optimizations(self, estimate: LatencyEstimate, target: Target) -> list[Suggestion]:
        estimate_plan = partial(self.estimate_latency, target=target)
        return select_suggestions(evaluate_rewrites(GRAPH_REWRITES, estimate, estimate_plan))

    def get_runtime_bytes(self, target: Target) -> int:
        """Return the memory that the runtime's process uses before any model is loaded."""

    def estimate_memory(self, networks: Sequence[tuple[Workload, Target]]) -> MemoryEstimate:
        """Return the memory of `networks`, loaded together in one process."""
        target = networks[0][1]
        word_sizes = [(workload, network_target.word_bytes) for workload, network_target in networks]
        weights_bytes = sum(workload.weights * word_bytes for workload, word_bytes in word_sizes)
        activation_bytes = sum(workload.peak_activations.to_bytes(word_bytes) for workload, word_bytes in word_sizes)
        runtime_bytes, device_bytes = self.get_runtime_bytes(target), round(target.device.memory_mib * 2**20)
        return MemoryEstimate(
            weights_bytes=weights_bytes,
            activation_bytes=activation_bytes,
            runtime_bytes=runtime_bytes,
            device_bytes=device_bytes,
            fits=weights_bytes + activation_bytes + runtime_bytes <= device_bytes,
        )

    def find_unsupported_nodes(
        self, graph: Graph, target: Target, *, assume_static_export: bool = False
    ) -> tuple[UnsupportedNode, ...]:
        """With `assume_static_export`, ignore the nodes that an export at the traced shapes would not contain."""
        remedy = "Export with NonMaxSuppression, or without NMS."
        return tuple(
            UnsupportedNode(op=node.op, nodes=1, reason=f"Node '{node.name}' is a TensorRT plugin. {remedy}")
            for node in graph.nodes
            if node.op in NMS_PLUGINS
        )

    def list_notes(self, graph: Graph, target: Target) -> tuple[str, ...]:
        """Return caveats about running `graph` on `target` that do not prevent it."""
        return ()

    def explain_peak_excess(self, estimate: LatencyEstimate, target: Target) -> str | None:
        """Return the technique by which the runtime exceeds the nominal peak FLOP rate, if it uses one."""
        return None


@cache_per_instance
def _get_cached_costs(target: Target, backend: Backend) -> Mapping[str, float]:
    return compute_calibrated_costs(backend, target)
