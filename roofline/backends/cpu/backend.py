"""The back ends of CPUs, under onnxruntime and ncnn."""

from collections.abc import Hashable
from pathlib import Path
from typing import ClassVar

import msgspec

from roofline.backends.base import Backend, UnsupportedNode
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.cpu import costs, ncnn_costs
from roofline.backends.cpu.costs import get_channel_block_size, get_cpu
from roofline.backends.cpu.fusion import CpuPlanner
from roofline.backends.interval import Allowances, ErrorModel, EvidenceBasis, Interval, Spread, get_clock_allowance
from roofline.backends.kernels import KernelDescriptor, KernelPlan, KernelType
from roofline.backends.planner import plan_graph
from roofline.caching import cache_per_instance
from roofline.graph.ir import Graph
from roofline.hardware.calibration import Calibration
from roofline.hardware.capabilities import find_bundled_equivalent
from roofline.hardware.device import Cpu, Device
from roofline.hardware.target import Target, find_mode

# These are judgements, not fits.
_UNMEASURED_ERROR_MODEL = ErrorModel(EvidenceBasis.datasheet, Spread(-0.70, 0.70))
_INT8_ALLOWANCE = {"INT8, of which onnxruntime may run a large part in FP32": 1.0}
_THREAD_COUNT_ALLOWANCE = {"an unmeasured number of threads": 0.30}
_DEVICE_ALLOWANCE = {"no measurement of this device": 0.35}
_PRECISION_ALLOWANCE = {"an unmeasured precision": 0.20}
_UNTIMED_KERNEL_ALLOWANCE = 0.40  # if all the time is in kernels that the timed networks hardly contain
# Selection by value, for which `ncnn.layer_to_index` of release 20261020 finds no layer.
_OPS_WITHOUT_NCNN_LAYER = frozenset(
    {"TopK", "NonMaxSuppression", "NonZero", "Unique", "Compress", "GatherElements", "GatherND"}
)
_UNTIMED_KERNEL_TYPES = (KernelType.deconv, KernelType.matmul, KernelType.norm, KernelType.search)


class CoreFit(msgspec.Struct, frozen=True):
    """The costs of one class of Arm core, and the published timings that they are fitted to."""

    costs: dict[str, float]
    device: str
    row_count: int
    lab_count: int
    precisions: tuple[str, ...]
    thread_counts: tuple[int, ...]
    clock_mhz: float


class CpuParameters(msgspec.Struct, frozen=True):
    """The content of a file that `python -m tools.fit_edge` writes."""

    fits: dict[str, CoreFit]  # by `classify_core`
    spread: Spread


def classify_core(cpu: Cpu) -> str | None:
    """Return the class of an Arm core by its multiply-add pipes: one on a Cortex-A72, two on a Cortex-A76."""
    if not cpu.architecture.lower().startswith(("aarch", "arm")):
        return None
    return "two_pipes" if cpu.ops_per_core_clock.get_rate("fp32") >= 4 * cpu.vector_bits / 32 else "one_pipe"


class CpuBackend(Backend):
    parameters_path: ClassVar[Path]

    def __init__(self, parameters: CpuParameters | None = None) -> None:
        self._parameters = parameters or msgspec.json.decode(self.parameters_path.read_bytes(), type=CpuParameters)

    def get_default_costs(self, target: Target) -> dict[str, float]:
        fit = self._find_fit(target)
        return super().get_default_costs(target) | (fit.costs if fit else {})

    def estimate_default_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        allowances = dict(_INT8_ALLOWANCE) if target.precision == "int8" else {}
        if not (fit := self._find_fit(target)):
            return _UNMEASURED_ERROR_MODEL.compute_interval(allowances)
        is_measured = find_bundled_equivalent(target.device) == fit.device
        allowances |= get_clock_allowance(target, [fit.clock_mhz]) if is_measured else _DEVICE_ALLOWANCE
        if target.units not in fit.thread_counts:
            allowances |= _THREAD_COUNT_ALLOWANCE
        if target.precision not in (*fit.precisions, "int8"):
            allowances |= _PRECISION_ALLOWANCE
        if (share := estimate.compute_share(_is_untimed)) > 0.15:
            allowances["transformer or deconvolution layers"] = _UNTIMED_KERNEL_ALLOWANCE * share
        counts = (fit.row_count * is_measured, fit.lab_count * is_measured, fit.row_count)
        return ErrorModel(EvidenceBasis.published, self._parameters.spread, *counts).compute_interval(allowances)

    def get_calibration_allowances(
        self, estimate: LatencyEstimate, target: Target, calibration: Calibration
    ) -> Allowances:
        unit_count = target.device.count_active_units(find_mode(target.device, calibration.mode))
        return _THREAD_COUNT_ALLOWANCE if unit_count != target.units else {}

    def _find_fit(self, target: Target) -> CoreFit | None:
        return self._parameters.fits.get(classify_core(get_cpu(target)) or "")


class OnnxRuntimeCpuBackend(CpuBackend):
    title = "onnxruntime"
    cost_model = costs.COST_MODEL
    providers = frozenset({"cpu"})
    parameters_path = Path(__file__).with_name("onnxruntime.json")

    def list_precisions(self, device: Device) -> tuple[str, ...]:
        """Exclude FP16, because onnxruntime computes an FP16 graph in FP32."""
        return tuple(name for name in device.precisions if name != "fp16")

    def get_plan_key(self, target: Target) -> Hashable:
        return _get_block_size(target), target.precision

    def plan_kernels(self, graph: Graph, target: Target) -> KernelPlan:
        return plan_graph(CpuPlanner, graph, _get_block_size(target), target.precision, "fp32")

    def get_runtime_bytes(self, target: Target) -> int:
        return 300 * 2**20  # an allowance for Python, NumPy and onnxruntime


class NcnnBackend(CpuBackend):
    title = "ncnn"
    cost_model = ncnn_costs.COST_MODEL
    providers = frozenset[str]()
    parameters_path = Path(__file__).with_name("ncnn.json")

    def list_precisions(self, device: Device) -> tuple[str, ...]:
        """Exclude INT8, of which there is no timing."""
        return tuple(name for name in device.precisions if name != "int8")

    def get_plan_key(self, target: Target) -> Hashable:
        return target.precision

    def plan_kernels(self, graph: Graph, target: Target) -> KernelPlan:
        """ncnn folds BatchNorm and activations into convolutions, as onnxruntime does in the plain layout."""
        return plan_graph(CpuPlanner, graph, 0, target.precision, target.precision)

    def get_runtime_bytes(self, target: Target) -> int:
        return 150 * 2**20  # an allowance for Python, NumPy and ncnn

    def find_unsupported_nodes(
        self, graph: Graph, target: Target, *, assume_static_export: bool = False
    ) -> tuple[UnsupportedNode, ...]:
        return _find_nodes_without_ncnn_layer(graph) + super().find_unsupported_nodes(graph, target)


@cache_per_instance
def _find_nodes_without_ncnn_layer(graph: Graph) -> tuple[UnsupportedNode, ...]:
    if nodes := [node for node in graph.nodes if node.operator.quantised or node.op == "QuantizeLinear"]:
        reason = f"Node '{nodes[0].name}' is quantised, and ncnn is modelled in FP32 and FP16. Use the float export."
        return (UnsupportedNode(op=nodes[0].op, nodes=len(nodes), reason=reason),)
    names_by_op: dict[str, list[str]] = {}
    for node in graph.nodes:
        if node.op in _OPS_WITHOUT_NCNN_LAYER and not node.constant:
            names_by_op.setdefault(node.op, []).append(node.name)
    remedy = "Export the model without its decoding, or use --runtime onnxruntime."
    return tuple(
        UnsupportedNode(op=op, nodes=len(names), reason=f"Node '{names[0]}' has no ncnn layer. {remedy}")
        for op, names in names_by_op.items()
    )


def _is_untimed(descriptor: KernelDescriptor) -> bool:
    return descriptor.kernel_type in _UNTIMED_KERNEL_TYPES


def _get_block_size(target: Target) -> int:
    return get_channel_block_size(get_cpu(target)) if target.precision == "fp32" else 0
