"""The cost model of one Rockchip NPU core, which runs one layer at a time from DRAM."""

from roofline.backends.cost_model import Cost, CostModel, TimeComponent, tabulate_features
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.backends.npu.features import count_padded_macs
from roofline.backends.npu.fusion import get_routine, has_lookup_activation
from roofline.hardware.target import Target

_LAYER_CLOCKS = 10_000
_VECTOR_BYTES = 16  # processed per clock outside the MAC array
_DEPTH_BYTES, _COLUMN_ALIGNMENT = 32, 16  # the MAC array's input and output channel alignment
_MAX_IMAGE_CHANNELS = 4  # a first layer has an input mode of its own, without channel padding
_SLOW_TYPES = (KernelType.norm, KernelType.shuffle, KernelType.reduce, KernelType.search)


def _compute_features(descriptor: KernelDescriptor, target: Target) -> dict[str, float]:
    kernel_type, word_bytes, clock_hz = descriptor.kernel_type, target.word_bytes, target.clock_hz
    memory_s = descriptor.count_bytes(word_bytes) / target.bytes_per_s
    if get_routine(descriptor).profile:
        return {"transfer": memory_s}
    mac_s = 2 / target.peak_flops
    vector_s = max(descriptor.read.words, descriptor.written.words) * word_bytes / _VECTOR_BYTES / clock_hz
    features = {"layer": _LAYER_CLOCKS / clock_hz}
    if not descriptor.gemms:
        if kernel_type is KernelType.norm and descriptor.special_ops >= descriptor.written.words:
            return features | {"softmax": vector_s}
        return features | ({"reorder": vector_s} if kernel_type in _SLOW_TYPES else {"copy": memory_s})
    if kernel_type is KernelType.depthwise:
        features["depthwise"] = sum(gemm.macs for gemm in descriptor.gemms) * mac_s
    else:
        features["matmul" if kernel_type is KernelType.matmul else "conv"] = mac_s * sum(
            count_padded_macs(
                gemm,
                _MAX_IMAGE_CHANNELS if gemm.depth <= _MAX_IMAGE_CHANNELS else _DEPTH_BYTES // word_bytes,
                _COLUMN_ALIGNMENT,
            )
            for gemm in descriptor.gemms
        )
    if has_lookup_activation(descriptor):
        features["activation"] = descriptor.written.words * word_bytes / _VECTOR_BYTES / clock_hz
    return features | {"memory": memory_s}


COST_MODEL = CostModel(
    {
        "layer": Cost(TimeComponent.launch, 1.0, "starting a layer"),
        "transfer": Cost(TimeComponent.memory, 4.0, "copying and converting the inputs and outputs"),
        "conv": Cost(TimeComponent.compute, 1.4, "convolutions, with padded channels", floor=1.0),
        "depthwise": Cost(TimeComponent.compute, 4.0, "depthwise convolutions", floor=1.0),
        "matmul": Cost(TimeComponent.compute, 4.0, "matrix products", floor=1.0),
        "activation": Cost(TimeComponent.compute, 2.0, "activations that use a lookup table"),
        "reorder": Cost(TimeComponent.compute, 16.0, "transposes, norms and reductions"),
        "softmax": Cost(TimeComponent.compute, 64.0, "softmax"),
        "memory": Cost(TimeComponent.memory, 3.0, "the DRAM traffic of convolutions and products"),
        "copy": Cost(TimeComponent.memory, 3.0, "sums, concatenations, splits, pooling and resizing"),
    },
    tabulate_features(_compute_features),
    groups={},
)
