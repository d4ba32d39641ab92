"""The cost model of CPUs under onnxruntime: the features of a kernel, from vector width and cache sizes.

A step is the time of one vector multiply-add at the peak rate.
"""

import math
from collections import defaultdict
from functools import partial

from roofline.backends.cost_model import Cost, CostModel, TimeComponent, tabulate_features
from roofline.backends.cpu.routines import Routine
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.hardware.device import Cpu
from roofline.hardware.target import Target
from roofline.workload.macs import GemmShape

_LaunchCost = partial(Cost, TimeComponent.launch)
_ComputeCost = partial(Cost, TimeComponent.compute)
_MemoryCost = partial(Cost, TimeComponent.memory)

# The prior and the description of each pass that is charged per SIMD vector, and of each that is charged per element.
_VECTOR_PASSES = {
    "element": (3.0, "simple arithmetic"),
    "clip": (3.0, "a clip or a leaky ReLU"),
    "hard_swish": (6.0, "a hard-swish"),
    "sigmoid": (12.0, "a sigmoid, tanh or exponential"),
    "silu": (14.0, "a SiLU"),
    "gelu": (25.0, "a GELU"),
    "fused_clip": (4.0, "a clip that a convolution applies"),
    "fused_hard_swish": (8.0, "a hard-swish that a convolution applies"),
    "copy": (2.0, "a copy"),
    "reorder": (8.0, "a conversion to the blocked layout"),
    "unblock": (4.0, "a conversion to the plain layout"),
    "block_scale": (4.0, "a BatchNorm over blocks"),
    "block_pool": (1.5, "a pool's taps over blocks"),
    "block_reduce": (2.0, "a global pool over blocks"),
    "block_nearest": (4.0, "a nearest-neighbour resize over blocks"),
    "block_interpolate": (10.0, "a linear resize over blocks"),
    "softmax": (16.0, "a softmax"),
}
_SCALAR_PASSES = {
    "softplus": (30.0, "a softplus or Mish"),
    "layer_norm": (2.0, "a layer normalisation"),
    "instance_norm": (1.0, "an instance or group normalisation"),
    "pool": (0.6, "an average pool's taps"),
    "max_pool": (0.4, "a max pool's taps"),
    "double": (0.3, "a nearest-neighbour resize by two"),
    "reduce": (0.3, "a reduction over the last axes"),
    "strided_reduce": (0.5, "a reduction over other axes"),
    "nearest": (1.5, "a nearest-neighbour resize by another factor"),
    "interpolate": (6.0, "a linear resize"),
    "cubic": (400.0, "a cubic resize"),
    "sample": (20.0, "sampling at given positions"),
    "local_norm": (30.0, "a local response normalisation"),
    "transpose": (1.0, "a transpose that moves one axis"),
    "permute": (4.0, "any other transpose of the last axis"),
    "swap": (8.0, "the transposes around a softmax over an inner axis"),
    "rearrange": (4.0, "a move between depth and space"),
    "search": (10.0, "a TopK or NMS"),
    "other": (4.0, "any other operator"),
}
COSTS = {
    "dispatch": _LaunchCost(1.0, "starting any kernel, in 1,000 clocks"),
    "cold_dispatch": _LaunchCost(3.0, "extra if the model evicts the runtime from the L2 cache"),
    "mac_dispatch": _LaunchCost(1.0, "setting up a convolution or matrix product, in 1,000 clocks"),
    "call": _LaunchCost(5.0, "each input or output of the network, in 1,000 clocks"),
    "fork": _LaunchCost(3.0, "sharing a kernel among threads, in 1,000 clocks"),
    "block_mac": _ComputeCost(1.0, "MACs of a convolution over blocks of channels, in steps"),
    "point_mac": _ComputeCost(1.0, "the same for a 1x1 window"),
    "thin_mac": _ComputeCost(1.0, "the same over fewer channels than a block"),
    "block_stall": _ComputeCost(0.5, "stall steps if a tile has too few accumulators to fill the pipeline"),
    "block_load": _ComputeCost(0.05, "each vector of inputs that a set of filters loads, in steps"),
    "thin_stall": _ComputeCost(0.5, "stall steps if a convolution over few channels has few filters too"),
    "thin_visit": _ComputeCost(1.0, "the same loads and stores as block_visit for that convolution, in clocks"),
    "block_edge": _ComputeCost(0.5, "stall steps at the padded ends of rows, which run per position"),
    "block_visit": _ComputeCost(1.0, "loading and storing a vector of partial sums, in clocks"),
    "block_row": _ComputeCost(30.0, "each call for one row of outputs, in clocks"),
    "depthwise_tap": _ComputeCost(1.0, "each vector of MACs of a depthwise convolution, in clocks"),
    "depthwise_edge": _ComputeCost(2.0, "extra for each at the padded ends of rows"),
    "depthwise_store": _ComputeCost(3.0, "each vector that it writes, in clocks"),
    "gemm_mac": _ComputeCost(1.1, "MACs of a matrix product, or of a convolution run as one, in steps"),
    "gemm_stall": _ComputeCost(0.5, "stall steps if it has too few rows to fill the pipeline"),
    "gemm_pack": _ComputeCost(3.0, "each vector of the second operand that is rearranged, in clocks"),
    "gemm_store": _ComputeCost(2.0, "each vector of sums that it stores, in clocks"),
    "gemm_bias": _ComputeCost(2.0, "each vector that is first filled with the bias, in clocks"),
    "gemm_call": _ComputeCost(200.0, "each product of a batch or group, in clocks"),
    "gemv_weight": _ComputeCost(1.0, "each vector of weights in a matrix-vector product, in clocks"),
    "unfold": _ComputeCost(0.3, "each input that a convolution copies into columns, in clocks"),
    "unfold_row": _ComputeCost(15.0, "each row of those, in clocks"),
    "strided_unfold": _ComputeCost(2.0, "each such input under a stride, in clocks"),
    "deconv_mac": _ComputeCost(1.2, "MACs of a transposed convolution, in steps"),
    "deconv_weight": _ComputeCost(1.0, "each of its weights, which it transposes in every run, in clocks"),
    "fold": _ComputeCost(2.0, "each of its products that is added to the output, in clocks"),
    "int8_mac": _ComputeCost(1.5, "MACs in INT8, in steps of that precision"),
    "int8_depthwise": _ComputeCost(0.15, "each MAC of a depthwise convolution in INT8, in clocks"),
    "int8_element": _ComputeCost(0.5, "each value that is scaled back to INT8, in clocks"),
    "run": _ComputeCost(15.0, "each run of contiguous elements in a copy or a broadcast, in clocks"),
    "slice_run": _ComputeCost(20.0, "the same in a slice, a padding or a general transpose"),
    "row": _ComputeCost(30.0, "each row of a reduction or a layer normalisation, in clocks"),
    "softmax_row": _ComputeCost(50.0, "each row of a softmax, in clocks"),
    **{
        name: _ComputeCost(prior, f"each vector of {text}, in clocks") for name, (prior, text) in _VECTOR_PASSES.items()
    },
    **{
        name: _ComputeCost(prior, f"each element of {text}, in clocks")
        for name, (prior, text) in _SCALAR_PASSES.items()
    },
    "l2_weight": _ComputeCost(0.02, "the stall per byte of weights that the L2 cache cannot retain, in clocks"),
    "l3_weight": _ComputeCost(0.2, "extra if they fill much of the last cache, at the datasheet's bandwidth"),
    "dram_weight": _ComputeCost(0.5, "extra if they overflow it"),
    "gemm_weight": _ComputeCost(0.3, "extra for a matrix product's, once they fill much of the last cache"),
    "l2_wait": _ComputeCost(0.02, "the stall per byte that a product reads or writes beyond the L2 cache, in clocks"),
    "l2_depthwise": _ComputeCost(0.03, "the same for a depthwise convolution, which has little work to hide it"),
    "cold_wait": _ComputeCost(0.005, "the same for bytes that would fit, but for the rest of the model"),
    "cold_byte": _ComputeCost(0.015, "the same in any other kernel"),
    "l2_reread": _ComputeCost(0.01, "the same for inputs that it reads again for each set of filters"),
    "l3_wait": _ComputeCost(0.1, "extra if they fill much of the last cache, at the datasheet's bandwidth"),
    "dram_wait": _ComputeCost(0.3, "extra if they overflow that"),
    "streamed_weight": _MemoryCost(1.0, "weights of a single row's product, at the datasheet's bandwidth"),
    "l2_byte": _MemoryCost(0.05, "each byte of any other kernel that misses the L2 cache, in clocks"),
    "l3_byte": _MemoryCost(0.3, "extra if it fills much of the last cache, at the datasheet's bandwidth"),
    "dram_byte": _MemoryCost(0.7, "extra if it overflows that"),
}
# Costs that share a calibration factor, in addition to those of one `TimeComponent`. The keys are labels only.
_COST_GROUPS = {
    "dispatch": "dispatch cold_dispatch mac_dispatch",
    "cold": "cold_dispatch cold_wait cold_byte",
    "mac": "mac_dispatch block_mac point_mac thin_mac gemm_mac deconv_mac int8_mac",
    "call": "call gemm_call",
    "block": "block_mac block_stall block_load block_edge block_visit block_row "
    "block_scale block_pool block_reduce block_nearest block_interpolate",
    "thin": "thin_mac thin_stall thin_visit",
    "stall": "block_stall thin_stall gemm_stall",
    "visit": "thin_visit block_visit",
    "edge": "block_edge depthwise_edge",
    "row": "block_row unfold_row row softmax_row",
    "depthwise": "depthwise_tap depthwise_edge depthwise_store int8_depthwise l2_depthwise",
    "store": "depthwise_store gemm_store",
    "gemm": "gemm_mac gemm_stall gemm_pack gemm_store gemm_bias gemm_call gemm_weight",
    "weight": "gemv_weight deconv_weight l2_weight l3_weight dram_weight gemm_weight streamed_weight",
    "unfold": "unfold unfold_row strided_unfold",
    "strided": "strided_unfold strided_reduce",
    "deconv": "deconv_mac deconv_weight",
    "int8": "int8_mac int8_depthwise int8_element",
    "element": "int8_element element",
    "run": "run slice_run",
    "softmax": "softmax_row softmax",
    "clip": "clip fused_clip",
    "hard": "hard_swish fused_hard_swish",
    "swish": "hard_swish fused_hard_swish",
    "fused": "fused_clip fused_hard_swish",
    "pool": "block_pool pool max_pool",
    "reduce": "block_reduce reduce strided_reduce",
    "nearest": "block_nearest nearest",
    "interpolate": "block_interpolate interpolate",
    "norm": "layer_norm instance_norm local_norm",
    "l2": "l2_weight l2_wait l2_depthwise l2_reread l2_byte",
    "l3": "l3_weight l3_wait l3_byte",
    "dram": "dram_weight dram_wait dram_byte",
    "wait": "l2_wait cold_wait l3_wait dram_wait",
    "byte": "cold_byte l2_byte l3_byte dram_byte",
}
_SERIAL_ROUTINES = {"transpose", "permute", "rearrange", "slice", "instance_norm", "search", "cubic", "other"}
_SOFTMAX_TRANSPOSES = {"swapped_softmax": "transpose", "inner_softmax": "swap"}  # its axis is moved last, and back
_RUN_COSTS = {
    "slice": "slice_run",
    **dict.fromkeys(("softmax", *_SOFTMAX_TRANSPOSES), "softmax_row"),
    **dict.fromkeys(("layer_norm", "reduce"), "row"),
    **dict.fromkeys(("copy", "element"), "run"),
}
# A judgement, which a calibration replaces: four cores then reach half their peak, as Linpack does on a Pi.
_THREAD_SCALING_EXPONENT = 0.7
_FILTER_BLOCKS_PER_CALL = 4
_PIPELINE_ACCUMULATORS = 8  # two units, each with a latency of four clocks
_POINTWISE_DEPTH = 128  # the channels that a 1x1 convolution accumulates before it stores
_GEMM_DEPTH = 256
type _Clocks = defaultdict[str, float]  # clock cycles by cost name


def get_cpu(target: Target) -> Cpu:
    assert target.device.cpu
    return target.device.cpu


def get_channel_block_size(cpu: Cpu) -> int:
    """Return the channels per block, or 0: onnxruntime's standard builds have the blocked layout only on x86."""
    return max(8, cpu.vector_bits // 32) if cpu.architecture.lower() in ("x86_64", "amd64", "x64") else 0


def compute_cost_features(descriptor: KernelDescriptor, target: Target) -> dict[str, float]:
    cpu = get_cpu(target)
    routine = descriptor.routine if isinstance(descriptor.routine, Routine) else Routine("copy")
    is_int8 = target.precision == "int8" and descriptor.int8
    lanes = max(1.0, cpu.vector_bits / 32)
    step = 2 * lanes / cpu.ops_per_core_clock.get_rate("int8" if is_int8 else "fp32")
    clocks: _Clocks = defaultdict(float)
    for gemm in descriptor.gemms:
        if is_int8 and descriptor.kernel_type is KernelType.depthwise:
            clocks["int8_depthwise"] += gemm.macs
        elif is_int8:
            clocks["int8_mac"] += gemm.macs * (step / lanes)
        elif routine.name in ("blocked", "thin"):
            block_size = get_channel_block_size(cpu)
            _add_blocked_conv_clocks(clocks, gemm, descriptor, routine, block_size, step * block_size / lanes)
        else:
            _add_gemm_clocks(clocks, gemm, descriptor, routine, lanes, step)
    if is_int8:
        clocks["int8_element"] = descriptor.written.words
    elif not descriptor.gemms:
        _add_pass_clocks(clocks, descriptor, routine, lanes)
    elif routine.activation:
        name = f"fused_{routine.activation}"
        clocks[name if name in COSTS else "sigmoid"] += descriptor.written.words * routine.padding_ratio / lanes
    shared_bytes = _add_memory_clocks(clocks, descriptor, routine, target, 1 if is_int8 else 4)
    threads = 1 if routine.name in _SERIAL_ROUTINES else target.units
    seconds = {name: count / threads**_THREAD_SCALING_EXPONENT / target.clock_hz for name, count in clocks.items()}
    seconds["dispatch"] = dispatch_s = 1000 * descriptor.launch_count / target.clock_hz
    seconds["mac_dispatch"] = dispatch_s * bool(descriptor.gemms)
    seconds["cold_dispatch"] = dispatch_s * _estimate_eviction_rate(routine, cpu)
    seconds |= {"fork": dispatch_s * (threads > 1), "call": dispatch_s * routine.io_count}
    return seconds | {name: count / target.bytes_per_s for name, count in shared_bytes.items()}


def _add_blocked_conv_clocks(
    clocks: _Clocks, gemm: GemmShape, descriptor: KernelDescriptor, routine: Routine, block_size: int, step: float
) -> None:
    """Add the cycles of calls that each compute one row for up to four filter blocks, in tiles of a few positions."""
    groups, positions, filters, depth, taps, _ = gemm
    window, is_strided, width = descriptor.window, descriptor.strided, max(1, routine.output_size[-1])
    rows = positions / width
    edge_width = min(width, (window[-1] // 2) * (1 if is_strided else 2))
    fractions = map(partial(_compute_unpadded_fraction, is_strided), window, routine.output_size, strict=False)
    unpadded_taps = taps * math.prod(fractions)
    if descriptor.kernel_type is KernelType.depthwise and filters == 1:
        blocks = math.ceil(groups / block_size)
        clocks["depthwise_tap"] = blocks * positions * unpadded_taps
        clocks["depthwise_edge"] = blocks * rows * edge_width * unpadded_taps
        clocks["depthwise_store"] = blocks * positions
        clocks["block_row"] = blocks * rows
        return
    is_thin, is_pointwise = routine.name == "thin", taps == 1 and routine.name != "thin"
    if is_pointwise and not is_strided:
        rows, width = 1, positions
    if not is_thin:
        depth = math.ceil(depth / block_size) * block_size
    depth_passes = depth if is_thin else math.ceil(depth / (_POINTWISE_DEPTH if is_pointwise else block_size))
    blocks = math.ceil(filters / block_size)
    full_calls, remainder = divmod(blocks, _FILTER_BLOCKS_PER_CALL)
    column_clocks = groups * rows * depth * unpadded_taps * step
    clocks["thin_mac" if is_thin else "point_mac" if is_pointwise else "block_mac"] = column_clocks * width * blocks
    tiles = _split_row(width - edge_width, 6 if block_size > 8 else 3)
    for call_blocks, call_count in ((_FILTER_BLOCKS_PER_CALL, full_calls), (remainder, int(remainder > 0))):
        idle_slots = sum(count * max(0, _PIPELINE_ACCUMULATORS - call_blocks * size) for size, count in tiles)
        clocks["block_load"] += column_clocks * call_count * width
        clocks["thin_stall" if is_thin else "block_stall"] += column_clocks * call_count * idle_slots
        clocks["block_edge"] += column_clocks * call_count * edge_width * (_PIPELINE_ACCUMULATORS - call_blocks)
        clocks["block_row"] += groups * rows * depth_passes * call_count
    clocks["thin_visit" if is_thin else "block_visit"] = groups * positions * blocks * depth_passes


def _compute_unpadded_fraction(is_strided: bool, window_size: int, output_size: int) -> float:
    """Return the fraction of the taps along one axis that are outside the padding, which the routine skips."""
    padding = window_size // 2
    return max(1 / window_size, 1 - padding * (padding + 1) / (2 if is_strided else 1) / (window_size * output_size))


def _split_row(positions: int, max_tile_width: int) -> list[tuple[int, int]]:
    """Return the (width, count) of the tiles that cover a row of `positions`."""
    tiles = []
    for tile_width in (max_tile_width, 3, 2, 1):
        count, positions = divmod(positions, tile_width)
        tiles.append((tile_width, count))
    return tiles


def _add_gemm_clocks(
    clocks: _Clocks, gemm: GemmShape, descriptor: KernelDescriptor, routine: Routine, lanes: float, step: float
) -> None:
    groups, rows, columns, depth, taps, steps = gemm
    calls, mac_cost = groups * steps, "gemm_mac"
    if descriptor.kernel_type is KernelType.deconv:
        rows, columns, mac_cost = columns * taps, rows, "deconv_mac"
        clocks["deconv_weight"] += calls * rows * depth
        clocks["fold"] += calls * rows * columns
    elif descriptor.kernel_type is not KernelType.matmul:  # the filters are the rows, and the positions are the columns
        rows, columns, depth = columns, rows, depth * taps
        if taps > 1 or descriptor.strided:
            clocks["strided_unfold" if descriptor.strided else "unfold"] += calls * columns * depth
            clocks["unfold_row"] += calls * columns * depth / max(1, routine.output_size[-1])
    clocks["gemm_call"] += calls
    clocks["gemm_bias"] = descriptor.written.words / lanes * (descriptor.ops > 0)
    if rows == 1 or columns == 1:
        clocks["gemv_weight"] += calls * rows * columns * depth / lanes
        return
    vectors = math.ceil(columns / 16) * 16 / lanes
    clocks[mac_cost] += calls * rows * vectors * depth * step
    clocks["gemm_stall"] += calls * max(0, _PIPELINE_ACCUMULATORS - rows) * vectors * depth * step
    clocks["gemm_pack"] += calls * vectors * depth * (routine.name != "packed")
    clocks["gemm_store"] += calls * rows * vectors * math.ceil(depth / _GEMM_DEPTH)


def _add_pass_clocks(clocks: _Clocks, descriptor: KernelDescriptor, routine: Routine, lanes: float) -> None:
    name = routine.name
    size = descriptor.read if descriptor.kernel_type in (KernelType.reduce, KernelType.search) else descriptor.written
    elements = descriptor.ops if descriptor.kernel_type is KernelType.pool else size.words + size.index_bytes / 8
    if name in _RUN_COSTS:
        clocks[_RUN_COSTS[name]] = routine.run_count
    if name in _SOFTMAX_TRANSPOSES:
        clocks[_SOFTMAX_TRANSPOSES[name]], name = 2 * elements, "softmax"
    name = "copy" if name == "slice" else name if name in COSTS else "other"
    clocks[name] += elements if name in _SCALAR_PASSES else elements * routine.padding_ratio / lanes


def _add_memory_clocks(
    clocks: _Clocks, descriptor: KernelDescriptor, routine: Routine, target: Target, word_bytes: int
) -> dict[str, float]:
    """Add the L2 stalls to `clocks`. Return the bytes from shared memory levels, which more threads do not speed up."""
    cpu, is_depthwise = get_cpu(target), descriptor.kernel_type is KernelType.depthwise
    l2_bytes = cpu.l2_cache_kib * 1024 * target.units
    last_level_bytes = (cpu.l3_cache_kib or cpu.l2_cache_kib * cpu.cores) * 1024
    read_bytes, weight_bytes = descriptor.read.to_bytes(word_bytes), descriptor.weights.to_bytes(word_bytes)
    traffic = (read_bytes + descriptor.written.to_bytes(word_bytes)) * routine.padding_ratio
    evicted_fraction = (1 - estimate_miss_rate(traffic, l2_bytes)) * _estimate_eviction_rate(routine, cpu)
    clocks["cold_wait" if descriptor.gemms and not is_depthwise else "cold_byte"] = traffic * evicted_fraction
    gemm = descriptor.gemms[0] if descriptor.gemms else None
    if gemm is None:
        traffic += weight_bytes
    elif descriptor.kernel_type is KernelType.deconv:  # every product is stored before the accumulation
        traffic += gemm.groups * gemm.rows * gemm.columns * gemm.taps * word_bytes
    capacities = (l2_bytes, last_level_bytes / 4, last_level_bytes)
    l2_misses, l3_misses, dram_misses = (traffic * estimate_miss_rate(traffic, capacity) for capacity in capacities)
    if gemm is None:
        clocks["l2_byte"] = l2_misses
        return {"l3_byte": l3_misses, "dram_byte": dram_misses}
    clocks["l2_depthwise" if is_depthwise else "l2_wait"] = l2_misses
    if routine.name == "blocked":
        call_count = math.ceil(gemm.columns / (_FILTER_BLOCKS_PER_CALL * get_channel_block_size(cpu)))
        clocks["l2_reread"] = (call_count - 1) * read_bytes * estimate_miss_rate(read_bytes, l2_bytes)
    model_bytes = routine.model_words * word_bytes
    clocks["l2_weight"] = weight_bytes * estimate_miss_rate(model_bytes + traffic, l2_bytes)
    l3_weights, dram_weights = (weight_bytes * estimate_miss_rate(model_bytes, size) for size in capacities[1:])
    return {
        "l3_wait": l3_misses,
        "dram_wait": dram_misses,
        "l3_weight": l3_weights,
        "gemm_weight": l3_weights * (descriptor.kernel_type is KernelType.matmul and gemm.rows > 1),
        "streamed_weight" if gemm.rows == 1 else "dram_weight": dram_weights,
    }


def _estimate_eviction_rate(routine: Routine, cpu: Cpu) -> float:
    """Return the fraction of a kernel's buffers, and of the runtime, that the rest of the model evicts from L2."""
    return estimate_miss_rate(4 * (routine.model_words + routine.live_words), 2 * cpu.l2_cache_kib * 1024)


def estimate_miss_rate(working_set_bytes: float, cache_bytes: float) -> float:
    return 1 - 1 / (1 + (working_set_bytes / cache_bytes) ** 2)


COST_MODEL = CostModel(
    COSTS, tabulate_features(compute_cost_features), {label: names.split() for label, names in _COST_GROUPS.items()}
)
