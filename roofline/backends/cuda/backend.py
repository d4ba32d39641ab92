"""The back end of NVIDIA GPUs."""

from collections.abc import Hashable, Mapping
from functools import partial

from roofline.backends.base import Backend, UnsupportedNode
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.cuda.costs import COST_MODEL
from roofline.backends.cuda.features import TENSOR_CHANNELS, get_gpu, get_kernel_precision, uses_winograd
from roofline.backends.cuda.fusion import FUSION_RULES, CudaPlanner, FusionRules
from roofline.backends.cuda.migration import migrate_version_1_costs
from roofline.backends.cuda.operator_support import find_unsupported_nodes, list_build_notes
from roofline.backends.cuda.parameters import compute_fitted_costs, load_fitted_parameters
from roofline.backends.cuda.uncertainty import compute_interval, get_transformer_allowance
from roofline.backends.cuda.versions import resolve_tensorrt_version
from roofline.backends.interval import Allowances, Interval
from roofline.backends.kernels import KernelDescriptor, KernelPlan, KernelType
from roofline.backends.planner import plan_graph
from roofline.backends.suggestions import Rewrite, Suggestion, build_suggestion, evaluate_rewrites, select_suggestions
from roofline.graph.ir import Graph
from roofline.hardware.calibration import Calibration
from roofline.hardware.device import Device
from roofline.hardware.target import Target

# The CUDA context and kernel libraries, by runtime. An integrated GPU's memory also contains the host's copy. From
# users' readings in NVIDIA/TensorRT issues 1558 and 2217, microsoft/onnxruntime issue 14038 and pytorch/pytorch issue
# 107667.
_INTEGRATED_RUNTIME_BYTES = {"tensorrt": 1_233_000_000, "onnxruntime": 1750 * 2**20, "pytorch": 1750 * 2**20}
_DISCRETE_RUNTIME_BYTES = {"tensorrt": 650 * 2**20, "onnxruntime": 1_000_000_000, "pytorch": 1_000_000_000}


class CudaBackend(Backend):
    cost_model = COST_MODEL

    def __init__(self, runtime: str) -> None:
        self.runtime = runtime
        self.title = {"tensorrt": "TensorRT", "pytorch": "PyTorch"}.get(runtime, runtime)
        self.providers = frozenset({"tensorrt": ["tensorrt"], "onnxruntime": ["cuda"]}.get(runtime, []))

    def list_precisions(self, device: Device) -> tuple[str, ...]:
        """Exclude INT8 unless the runtime is TensorRT."""
        return tuple(name for name in device.precisions if name != "int8" or self.runtime == "tensorrt")

    def get_default_costs(self, target: Target) -> dict[str, float]:
        return compute_fitted_costs(target, load_fitted_parameters().factors)

    def migrate_costs(self, calibration: Calibration, target: Target) -> Mapping[str, float]:
        if calibration.cost_model_version == 1:
            return migrate_version_1_costs(calibration.costs, target)
        return calibration.costs

    def get_plan_key(self, target: Target) -> Hashable:
        return self._get_fusion_rules(target), target.precision

    def plan_kernels(self, graph: Graph, target: Target) -> KernelPlan:
        fallback = get_kernel_precision(target.precision, supports_int8=False)
        return plan_graph(CudaPlanner, graph, self._get_fusion_rules(target), target.precision, fallback)

    def resolve_version(self, device: Device, requested: tuple[int, ...] | None) -> tuple[int, ...]:
        if self.runtime == "tensorrt":
            return resolve_tensorrt_version(device, requested)
        return super().resolve_version(device, requested)

    def get_calibration_allowances(
        self, estimate: LatencyEstimate, target: Target, calibration: Calibration
    ) -> Allowances:
        return get_transformer_allowance(estimate)

    def estimate_default_interval(self, estimate: LatencyEstimate, target: Target) -> Interval:
        return compute_interval(estimate, target, load_fitted_parameters())

    def suggest_optimizations(self, estimate: LatencyEstimate, target: Target) -> list[Suggestion]:
        candidates: list[Suggestion] = []
        if get_gpu(target).tensor_ops_per_sm_clock.get_rate(target.precision):
            problem = "Channel counts miss the tensor cores' packing, and are padded"
            remedy = f"Round them down to multiples of {TENSOR_CHANNELS[target.precision]}."
            rewrite = Rewrite(problem, remedy, partial(_align_channels, target))
            candidates += evaluate_rewrites([rewrite], estimate, partial(self.estimate_latency, target=target))
        problem = "The GPU waits for the host to queue its many short kernels."
        remedy = "Capture the calls in a CUDA graph (trtexec --useCudaGraph), or batch them."
        cuda_graph = build_suggestion(problem, remedy, estimate.total_s - estimate.busy_s, estimate)
        return select_suggestions([*candidates, *super().suggest_optimizations(estimate, target), cuda_graph])

    def get_runtime_bytes(self, target: Target) -> int:
        return (_INTEGRATED_RUNTIME_BYTES if get_gpu(target).integrated else _DISCRETE_RUNTIME_BYTES)[self.runtime]

    def find_unsupported_nodes(
        self, graph: Graph, target: Target, *, assume_static_export: bool = False
    ) -> tuple[UnsupportedNode, ...]:
        if self.runtime == "tensorrt":
            return find_unsupported_nodes(graph, target, assume_static_export)
        return super().find_unsupported_nodes(graph, target, assume_static_export=assume_static_export)

    def list_notes(self, graph: Graph, target: Target) -> tuple[str, ...]:
        return list_build_notes(graph, target) if self.runtime == "tensorrt" else ()

    def explain_peak_excess(self, estimate: LatencyEstimate, target: Target) -> str | None:
        gpu = get_gpu(target)
        if target.precision == "fp32" and gpu.tensor_ops_per_sm_clock.fp32:
            return "FP32 convolutions run as TF32 on the tensor cores"
        has_tensor_cores = bool(gpu.tensor_ops_per_sm_clock.get_rate(target.precision))
        if any(uses_winograd(entry, target.precision, has_tensor_cores) for entry in estimate.plan.table.descriptors):
            return "Winograd's method needs 4/9 of the MACs of a 3x3 convolution"
        return None

    def _get_fusion_rules(self, target: Target) -> FusionRules:
        if target.precision == "fp32" and not get_gpu(target).tensor_ops_per_sm_clock.fp32:
            # CUDA cores use the plain FP32 layout. The copies around shuffles are kept, because an FP16 build may
            # choose this layout too, and so is not slower.
            return FUSION_RULES[self.runtime]._replace(reformats_bindings=False)
        # From TensorRT 10, INT8 comes from Q/DQ nodes, which cover linear layers. A version 1 calibration describes
        # engines that were quantised by TensorRT's own calibrator, which leaves them in FP16.
        if target.precision == "int8" and target.runtime_version >= (10,):
            calibration = target.calibration
            is_explicit = not calibration or calibration.cost_model_version > 1
            return FUSION_RULES[self.runtime]._replace(quantises_linear_layers=is_explicit)
        return FUSION_RULES[self.runtime]


def _align_channels(target: Target, descriptor: KernelDescriptor) -> KernelDescriptor:
    if descriptor.kernel_type not in (KernelType.conv, KernelType.deconv):
        return descriptor
    gemm, alignment = descriptor.gemms[0], TENSOR_CHANNELS[get_kernel_precision(target.precision, descriptor.int8)]
    depth, columns = (count // alignment * alignment or count for count in (gemm.depth, gemm.columns))
    return descriptor._replace(gemms=(gemm._replace(depth=depth, columns=columns),))
