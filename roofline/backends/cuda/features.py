"""The features of GPU kernels: their work, counted once per network, and then scaled to each target with NumPy.

Each material term is non-decreasing in every dimension of a matrix product, so more work is never faster, whatever the
costs. A search over discrete tiles would not have that property.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roofline.backends.cost_model import FloatArray, build_matrix
from roofline.backends.kernels import KernelDescriptor, KernelTable, KernelType
from roofline.caching import cache_per_instance
from roofline.hardware.device import PRECISIONS, WORD_BYTES, Gpu
from roofline.hardware.target import Target
from roofline.workload.macs import GemmShape

TENSOR_CHANNELS = {"fp32": 4, "fp16": 8, "int8": 32}  # TensorRT's packed formats: HWC4, HWC8 and CHW32
_CUDA_CHANNELS = {"fp32": 1, "fp16": 2, "int8": 4}
_WINOGRAD_CHANNELS = 8
_STEP_DEPTH = 32
_SPLIT_ROWS = 16
_VECTOR_ROWS = 8
_MIN_TILE_COLUMNS = 32
_TILE_SIDE = 128
_REDUCTION_COSTS = {
    KernelType.norm: "norm",
    KernelType.pool: "pool",
    KernelType.reduce: "reduce",
    KernelType.search: "reduce",
}
# A launch's work is in 1,000 clocks, and any work that is not listed here is in lane clocks.
_MICROSECOND_COSTS = ("dispatch", "enqueue", "activation_enqueue", "reformat_enqueue")
_DRAM_COSTS = ("dram_byte", "activation_byte", "reformat_byte")
_TILE_COSTS = ("tile_load", "tile_store", "tile_step", "reread_byte")
type _Work = dict[str, float]  # by cost name


class _Arithmetic(NamedTuple):
    """The properties of a target that the amount of work depends on."""

    precision: str
    tensor_precisions: frozenset[str]  # those that run on tensor cores


class _Gemms(NamedTuple):
    """The matrix products of a network. Each array has an element per product."""

    groups: FloatArray
    padded_rows: FloatArray
    padded_columns: FloatArray
    min_outputs: FloatArray  # of the smallest tile
    tile_count: FloatArray
    depth: FloatArray
    mac_ratio: FloatArray  # the MACs that run, over those of a direct convolution
    word_bytes: FloatArray
    reread_bytes: FloatArray  # if the cache held nothing
    resident_bytes: FloatArray  # the smaller operand
    rate_index: FloatArray  # into the result of `_list_mac_rates`
    wave_waste: FloatArray  # this and the following fields are those of `_Tiling`
    mean_side: FloatArray
    load_ratio: FloatArray
    small_tile_outputs: FloatArray
    resident_outputs: FloatArray


class _NetworkWork(NamedTuple):
    """The work of each distinct kernel."""

    amounts: FloatArray  # by cost; in a column of `_DRAM_COSTS`, 1 marks the cost of the kernel's DRAM time
    activation_bytes: FloatArray
    weight_bytes: FloatArray
    gemms: _Gemms
    gemm_cells: NDArray[np.intp]  # the index in the flattened `amounts` of each result of `_compute_gemm_seconds`


class _Tiling(NamedTuple):
    """The tiles of one kind of core. The fractional values approximate a search over discrete tiles and whole waves."""

    min_rows: int
    depth_step: int
    tall_share: float  # the share of products that run in tiles of `_TILE_SIDE` rows, although lower ones pad less
    wave_waste: float  # the idle part of the last wave, in tiles
    mean_side: float  # of the tiles of a large product, before `load_ratio`
    load_ratio: float  # the operands loaded, over those of a square tile
    small_tile_outputs: float  # an SM runs its first outputs in the smallest tiles, which pad less and load more
    resident_outputs: float  # the mean number of accumulators in the registers of one SM


_TENSOR_TILING = _Tiling(64, 32, 0.1, 0.2, 256, 0.7, 2500, 14_000)
_CUDA_TILING = _Tiling(32, 8, 0.17, 0.22, 200, 0.55, 21_000, 10_500)


def get_gpu(target: Target) -> Gpu:
    assert target.device.gpu
    return target.device.gpu


def get_kernel_precision(precision: str, supports_int8: bool) -> str:
    """Return the target's `precision`, or FP16 for a kernel that an INT8 engine cannot quantise."""
    return "fp16" if precision == "int8" and not supports_int8 else precision


def compute_features(table: KernelTable, target: Target, names: Collection[str]) -> FloatArray:
    names = tuple(names)
    arithmetic, unit_seconds, is_dram = _describe_target(target, names)
    work = _count_network_work(table, arithmetic, names)
    missed_bytes = work.activation_bytes * _estimate_miss_rate(work.activation_bytes, get_gpu(target))
    dram_s = (missed_bytes + work.weight_bytes) / target.bytes_per_s
    seconds: FloatArray = work.amounts * np.where(is_dram, dram_s[:, None], unit_seconds)
    gemm_s = np.bincount(work.gemm_cells, _compute_gemm_seconds(work.gemms, target), seconds.size)
    return seconds + gemm_s.reshape(seconds.shape)


def uses_winograd(descriptor: KernelDescriptor, precision: str, has_tensor_cores: bool) -> bool:
    is_3x3 = descriptor.kernel_type is KernelType.conv and descriptor.window == (3, 3)
    is_dense = not descriptor.strided and not descriptor.dilated
    uses_cuda_cores = precision != "int8" and not has_tensor_cores
    return is_3x3 and is_dense and uses_cuda_cores and descriptor.gemms[0].depth > _WINOGRAD_CHANNELS // 2


@cache_per_instance
def _describe_target(target: Target, names: tuple[str, ...]) -> tuple[_Arithmetic, FloatArray, NDArray[np.bool_]]:
    """Return the arithmetic of `target`, the seconds per unit of each cost's work, and the mask of `_DRAM_COSTS`."""
    gpu, clock_s = get_gpu(target), 1 / target.clock_hz
    precisions = {get_kernel_precision(target.precision, supports_int8) for supports_int8 in (False, True)}
    arithmetic = _Arithmetic(target.precision, frozenset(filter(gpu.tensor_ops_per_sm_clock.get_rate, precisions)))
    unit_seconds = (
        dict.fromkeys(names, clock_s / (target.units * _count_lanes(gpu)))
        | {name: 1000 * clock_s for name in names if name.endswith("launch")}
        | dict.fromkeys(_MICROSECOND_COSTS, 1e-6)
        | {"cache_byte": clock_s / (32 * target.units)}
    )
    return arithmetic, np.array(list(unit_seconds.values())), np.array([name in _DRAM_COSTS for name in names])


@cache_per_instance
def _count_network_work(table: KernelTable, arithmetic: _Arithmetic, names: tuple[str, ...]) -> _NetworkWork:
    amounts, sizes, gemms, cells = [], [], [], []
    columns = {name: index for index, name in enumerate(names)}
    tile_columns = [columns[name] for name in _TILE_COSTS]
    for index, descriptor in enumerate(table.descriptors):
        precision = get_kernel_precision(arithmetic.precision, descriptor.int8)
        word_bytes = WORD_BYTES[precision]
        weight_bytes = descriptor.weights.to_bytes(word_bytes)
        total_bytes = descriptor.count_bytes(word_bytes)
        amounts.append(_count_kernel_work(descriptor, word_bytes, total_bytes))
        sizes.append((total_bytes - weight_bytes, weight_bytes))
        for gemm in descriptor.gemms if descriptor.kernel_type is not KernelType.depthwise else ():
            mac_cost, fields = _describe_gemm(gemm, descriptor, precision, precision in arithmetic.tensor_precisions)
            gemms.append(fields)
            cells.append([index * len(names) + column for column in (columns[mac_cost], *tile_columns)])
    activation_bytes, weights_bytes = np.array(sizes, np.float64).reshape(-1, 2).T
    return _NetworkWork(
        build_matrix(amounts, names),
        activation_bytes,
        weights_bytes,
        gemms=_Gemms(*np.array(gemms, np.float64).reshape(-1, len(_Gemms._fields)).T),
        gemm_cells=np.array(cells, np.intp).T.ravel(),
    )


def _count_kernel_work(descriptor: KernelDescriptor, word_bytes: int, total_bytes: int) -> _Work:
    kernel_type, read, written = descriptor.kernel_type, descriptor.read.words, descriptor.written.words
    packing = word_bytes / 2  # a lane moves several narrow words at once
    if kernel_type is KernelType.activation:
        elements = written * packing
        return {"activation_launch": 1, "activation_element": elements, "activation_byte": 1, "activation_enqueue": 1}
    if kernel_type is KernelType.reformat:
        return {"reformat_launch": 1, "reformat_element": written, "reformat_byte": 1, "reformat_enqueue": 1}

    work: _Work = defaultdict(float, dram_byte=1, cache_byte=total_bytes)
    work["launch"] = work["dispatch"] = work["enqueue"] = descriptor.launch_count
    work["pool_window" if kernel_type is KernelType.pool else "arithmetic"] = (
        descriptor.ops + 4 * descriptor.special_ops
    )
    if kernel_type is KernelType.depthwise:
        work["mac_launch"] = 1
        work["depthwise_mac"], work["depthwise_output"] = descriptor.gemms[0].macs * packing, written * packing
    elif descriptor.gemms:
        is_matmul = kernel_type is KernelType.matmul
        for gemm in descriptor.gemms:
            work["matmul_launch" if is_matmul else "mac_launch"] += gemm.steps
            if gemm.groups > 1 and not is_matmul:
                work["group_launch"] += gemm.groups
            if gemm.groups * gemm.rows <= _VECTOR_ROWS:
                work["vector_mac"] += gemm.macs
    elif kernel_type in _REDUCTION_COSTS:
        work[_REDUCTION_COSTS[kernel_type]] = read * packing
        work["search_launch"] = kernel_type is KernelType.search
    elif kernel_type is KernelType.resample:
        work["resample"] = written * packing
    elif kernel_type is KernelType.shuffle:
        work["shuffle"] = written
    else:
        work["copy" if kernel_type is KernelType.copy else "element"] = (read + written) / 2 * packing
    return work


def _describe_gemm(
    gemm: GemmShape, descriptor: KernelDescriptor, precision: str, has_tensor_cores: bool
) -> tuple[str, tuple[float, ...]]:
    """Return the name of the cost of the MACs of `gemm`, and its value of each field of `_Gemms`."""
    (groups, rows, columns, depth, taps, steps), word_bytes = gemm, WORD_BYTES[precision]
    if descriptor.kernel_type is KernelType.deconv:  # each tap is a column of the product
        columns, taps = columns * taps, 1
    if has_tensor_cores:
        mac_cost, mac_ratio, tiling = "tensor_mac", 1.0, _TENSOR_TILING
        depth = _round_up(depth, min(TENSOR_CHANNELS[precision], 8) if depth <= 8 else TENSOR_CHANNELS[precision])
    else:
        mac_cost, mac_ratio, tiling = "cuda_mac", 1.0, _CUDA_TILING
        depth = _round_up(depth, _CUDA_CHANNELS[precision])
        if uses_winograd(descriptor, precision, has_tensor_cores):
            mac_cost, mac_ratio, depth = "winograd_mac", 4 / 9, max(depth, _WINOGRAD_CHANNELS)
    padded_rows: float = _round_up(rows, tiling.min_rows)
    padded_rows += tiling.tall_share * min(1.0, rows / 32) * (_round_up(rows, _TILE_SIDE) - padded_rows)
    input_bytes, weight_bytes = rows * depth * word_bytes, columns * depth * taps * word_bytes
    reread_bytes = min(input_bytes * ((columns - 1) // _TILE_SIDE), weight_bytes * ((rows - 1) // _TILE_SIDE))
    return mac_cost, (
        groups,
        padded_rows,
        _round_up(columns, _MIN_TILE_COLUMNS),
        tiling.min_rows * _MIN_TILE_COLUMNS,
        # A product of few rows splits its depth across SMs instead, and approaches the time to stream its weights.
        steps * min(1.0, groups * rows / _SPLIT_ROWS),
        _round_up(depth * taps, tiling.depth_step),
        mac_ratio,
        word_bytes,
        groups * steps * reread_bytes,
        min(input_bytes, weight_bytes),
        PRECISIONS.index(precision),
        *tiling[-5:],
    )


def _compute_gemm_seconds(gemms: _Gemms, target: Target) -> FloatArray:
    """Return the MAC time of each product, concatenated with its time for each of `_TILE_COSTS`."""
    gpu = get_gpu(target)
    outputs, operands = _count_tile_work(gemms, target.units)
    stalled_waves = np.maximum(1.0, outputs / gemms.resident_outputs + 0.35)  # tiles on one SM hide each other's stalls
    tile_s = gemms.tile_count / target.clock_hz
    depth_byte_s = tile_s * gemms.depth * gemms.word_bytes
    macs_per_clock = _list_mac_rates(target)[gemms.rate_index.astype(np.intp)]
    return np.concatenate(
        (
            tile_s * outputs * gemms.depth * gemms.mac_ratio / macs_per_clock,
            depth_byte_s * operands / 64,
            tile_s * outputs * gemms.word_bytes / (2 * _count_lanes(gpu)),
            depth_byte_s * stalled_waves * (50 / _STEP_DEPTH),
            gemms.reread_bytes * _estimate_miss_rate(gemms.resident_bytes, gpu) / target.bytes_per_s,
        )
    )


def _count_tile_work(gemms: _Gemms, sm_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the padded outputs of the busiest SM, and the operands that it loads per element of depth.

    This is a continuous approximation of the fastest tile from 32x32 to 256x128, run in whole waves.
    """
    groups_per_sm, min_outputs = gemms.groups / sm_count, gemms.min_outputs
    rows, columns = groups_per_sm * gemms.padded_rows, groups_per_sm * gemms.padded_columns
    outputs = rows * gemms.padded_columns
    outputs = np.maximum(min_outputs, outputs + gemms.wave_waste * (min_outputs + np.sqrt(outputs * min_outputs)))
    small_tile_loads = np.minimum(outputs, gemms.small_tile_outputs) / np.sqrt(min_outputs)
    side_loads = np.maximum(np.maximum(small_tile_loads, np.sqrt(outputs)), outputs / gemms.mean_side)
    operands = np.maximum(side_loads, columns) + np.maximum(side_loads, rows)  # a narrow product loads more
    return outputs, gemms.load_ratio * operands


@cache_per_instance
def _list_mac_rates(target: Target) -> FloatArray:
    """Return the MACs per SM clock in each of `PRECISIONS`."""
    gpu, rates = get_gpu(target), []
    for precision in PRECISIONS:
        # PyTorch configures cuDNN to compute FP16 convolutions in FP32 (ATen/cudnn/Descriptors.h), at that rate.
        cuda_ops = gpu.cuda_ops_per_sm_clock.get_rate(precision if target.runtime == "tensorrt" else "fp32")
        rates.append((gpu.tensor_ops_per_sm_clock.get_rate(precision) or cuda_ops) / 2 or _count_lanes(gpu))
    return np.array(rates)


def _count_lanes(gpu: Gpu) -> float:
    """Return the FP32 lanes of one SM."""
    return gpu.cuda_ops_per_sm_clock.get_rate("fp32") / 2


def _estimate_miss_rate(working_set_bytes: FloatArray, gpu: Gpu) -> FloatArray:
    pressure = (working_set_bytes / (gpu.l2_cache_kib * 1024)) ** 2
    return pressure / (1 + pressure)


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
