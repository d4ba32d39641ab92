"""The cost model of CPUs under ncnn, whose convolutions are packed matrix products or use Winograd's method."""

from roofline.backends.cost_model import Cost, CostModel, TimeComponent, tabulate_features
from roofline.backends.cpu.costs import estimate_miss_rate, get_cpu
from roofline.backends.cpu.routines import Routine
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.hardware.target import Target

COSTS = {
    "dispatch": Cost(TimeComponent.launch, 10.0, "starting any layer, in 1,000 clocks"),
    "fork": Cost(TimeComponent.launch, 10.0, "distributing a layer over threads, in 1,000 clocks"),
    "gemm_mac": Cost(TimeComponent.compute, 1.4, "MACs of a convolution run as a matrix product, at the peak", 1.0),
    "winograd_mac": Cost(TimeComponent.compute, 1.6, "a quarter of the MACs of a 3x3 convolution, at the peak", 1.0),
    "matmul_mac": Cost(TimeComponent.compute, 2.0, "MACs of a matrix product, at the peak", 1.0),
    "depthwise_mac": Cost(TimeComponent.compute, 3.0, "MACs of a depthwise convolution, at the peak", 1.0),
    "transform": Cost(TimeComponent.compute, 15.0, "each vector that Winograd's method transforms, in clocks"),
    "pack": Cost(TimeComponent.compute, 2.0, "each vector of inputs that is unfolded into columns, in clocks"),
    "element": Cost(TimeComponent.compute, 4.0, "each vector that a layer writes or reduces, in clocks"),
    "special": Cost(TimeComponent.compute, 15.0, "each vector of a transcendental function, in clocks"),
    "scalar": Cost(TimeComponent.compute, 4.0, "each element that is reordered or searched, in clocks"),
    "activation_byte": Cost(TimeComponent.memory, 1.5, "activations that miss the caches, at the bandwidth"),
    "winograd_byte": Cost(TimeComponent.memory, 1.5, "the same for the transformed tiles of Winograd's method"),
    "weight_byte": Cost(TimeComponent.memory, 1.2, "weights, at the bandwidth"),
}
_COST_GROUPS = {
    "mac": ("gemm_mac", "winograd_mac", "matmul_mac", "depthwise_mac"),
    "winograd": ("winograd_mac", "transform", "winograd_byte"),
}
_WINOGRAD_RATIO = 4  # F(4x4, 3x3) has a quarter of the MACs, and four times the weights
_MIN_WINOGRAD_CHANNELS = 8
_THREAD_SCALING_EXPONENT = 0.9


def compute_cost_features(descriptor: KernelDescriptor, target: Target) -> dict[str, float]:
    cpu, word_bytes, kernel_type = get_cpu(target), target.word_bytes, descriptor.kernel_type
    lanes = max(1.0, cpu.vector_bits / 8 / word_bytes)
    mac_clocks = 2 * sum(gemm.macs for gemm in descriptor.gemms) / cpu.ops_per_core_clock.get_rate(target.precision)
    read, written = descriptor.read.words, descriptor.written.words
    clocks = {"element": (written + descriptor.ops) / lanes, "special": descriptor.special_ops / lanes}
    traffic = descriptor.read.to_bytes(word_bytes) + descriptor.written.to_bytes(word_bytes)
    cache_bytes = 1024 * (cpu.l3_cache_kib or cpu.l2_cache_kib * cpu.cores)
    model_bytes = descriptor.routine.model_words * word_bytes if isinstance(descriptor.routine, Routine) else 0
    dram_bytes = {
        "activation_byte": traffic * estimate_miss_rate(traffic, cache_bytes / 2),
        "weight_byte": descriptor.weights.to_bytes(word_bytes) * estimate_miss_rate(model_bytes, cache_bytes / 2),
    }
    if _uses_winograd(descriptor):
        clocks |= {"winograd_mac": mac_clocks / _WINOGRAD_RATIO, "transform": (read + written) / lanes}
        tile_bytes = 2 * traffic
        dram_bytes["winograd_byte"] = tile_bytes * estimate_miss_rate(tile_bytes, cache_bytes / 2)
        dram_bytes["weight_byte"] *= _WINOGRAD_RATIO
    elif kernel_type in (KernelType.conv, KernelType.deconv):
        gemm = descriptor.gemms[0]
        clocks |= {"gemm_mac": mac_clocks, "pack": gemm.macs / max(gemm.columns, 1) / lanes}
    elif descriptor.gemms:
        clocks["depthwise_mac" if kernel_type is KernelType.depthwise else "matmul_mac"] = mac_clocks
    elif kernel_type in (KernelType.shuffle, KernelType.search):
        clocks["scalar"] = max(read, written)
    clock_rate = target.clock_hz * target.units**_THREAD_SCALING_EXPONENT
    dispatch_s = 1000 * descriptor.launch_count / target.clock_hz
    return (
        {name: count / clock_rate for name, count in clocks.items()}
        | {name: count / target.bytes_per_s for name, count in dram_bytes.items()}
        | {"dispatch": dispatch_s, "fork": dispatch_s * (target.units > 1)}
    )


def _uses_winograd(descriptor: KernelDescriptor) -> bool:
    is_plain = descriptor.window == (3, 3) and not descriptor.strided and not descriptor.dilated
    return (
        descriptor.kernel_type is KernelType.conv and is_plain and descriptor.gemms[0].depth >= _MIN_WINOGRAD_CHANNELS
    )


COST_MODEL = CostModel(COSTS, tabulate_features(compute_cost_features), _COST_GROUPS)
