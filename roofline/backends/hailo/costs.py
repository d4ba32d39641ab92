"""The cost model of a Hailo: a pipeline of resident layers, or contexts that are reloaded over PCIe for each batch."""

from roofline.backends.cost_model import Cost, CostModel, TimeComponent, tabulate_features
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.backends.npu.features import count_padded_macs
from roofline.backends.npu.fusion import get_routine
from roofline.hardware.target import Target

CALL_S = 1e-3
_LAYER_S = 1e-5
_CHANNEL_ALIGNMENT = 8
_WORDS_PER_CLUSTER_CLOCK = 16
_SLOW_TYPES = (KernelType.norm, KernelType.shuffle, KernelType.reduce, KernelType.search)
# In a single context, these are the time of one frame through the pipeline. Overlapped frames divide it by the depth.
RESIDENT_COSTS = ("resident_conv", "resident_depthwise", "resident_activations", "resident_fill")


def _compute_features(descriptor: KernelDescriptor, target: Target) -> dict[str, float]:
    kernel_type, routine = descriptor.kernel_type, get_routine(descriptor)
    if routine.profile:
        transfer_s = descriptor.count_bytes(1) / target.bytes_per_s
        if routine.single_context:
            return {"transfer": transfer_s, "call": CALL_S, "resident_fill": descriptor.read.words / target.clock_hz}
        return {"context_transfer": transfer_s, "call": CALL_S}
    mac_s = 2 / target.peak_flops
    stream_s = descriptor.written.words / (_WORDS_PER_CLUSTER_CLOCK * target.units * target.clock_hz)
    if kernel_type is KernelType.depthwise:
        name, compute_s = "depthwise", mac_s * sum(gemm.macs for gemm in descriptor.gemms)
    else:
        macs = sum(count_padded_macs(gemm, _CHANNEL_ALIGNMENT, _CHANNEL_ALIGNMENT) for gemm in descriptor.gemms)
        name, compute_s = "conv", mac_s * macs
    if routine.single_context:
        return {f"resident_{name}": compute_s, "resident_activations": stream_s}
    weight_count = descriptor.weights.words
    return {
        "matmul" if kernel_type is KernelType.matmul else name: compute_s,
        "reorder" if kernel_type in _SLOW_TYPES else "activations": stream_s,
        "layer": _LAYER_S,
        "reload": weight_count / target.bytes_per_s,
        "configure": weight_count / (_WORDS_PER_CLUSTER_CLOCK * target.clock_hz),
        "spill": descriptor.written.words / target.bytes_per_s,
    }


COST_MODEL = CostModel(
    {
        "transfer": Cost(TimeComponent.memory, 1.2, "inputs and outputs over PCIe, in a single context", floor=0.5),
        "resident_conv": Cost(TimeComponent.compute, 1.6, "convolutions, in a single context"),
        "resident_depthwise": Cost(TimeComponent.compute, 8.0, "depthwise convolutions, in a single context"),
        "resident_activations": Cost(TimeComponent.compute, 1.0, "streaming activations, in a single context"),
        "resident_fill": Cost(TimeComponent.launch, 0.1, "streaming the input, in a single context"),
        "call": Cost(TimeComponent.launch, 1.0, "starting a call"),
        "layer": Cost(TimeComponent.launch, 2.0, "configuring a layer"),
        "reload": Cost(TimeComponent.launch, 0.5, "reloading weights over PCIe"),
        "configure": Cost(TimeComponent.launch, 0.5, "storing reloaded weights on the chip"),
        "context_transfer": Cost(TimeComponent.memory, 1.0, "inputs and outputs over PCIe, with several contexts"),
        "spill": Cost(TimeComponent.memory, 0.05, "activations that cross PCIe between contexts"),
        "conv": Cost(TimeComponent.compute, 2.0, "convolutions", floor=1.0),
        "depthwise": Cost(TimeComponent.compute, 8.0, "depthwise convolutions", floor=1.0),
        "matmul": Cost(TimeComponent.compute, 3.0, "matrix products", floor=1.0),
        "activations": Cost(TimeComponent.compute, 1.0, "streaming activations"),
        "reorder": Cost(TimeComponent.compute, 4.0, "transposes, norms, softmax and reductions"),
    },
    tabulate_features(_compute_features),
    groups={"single context": RESIDENT_COSTS},
)
