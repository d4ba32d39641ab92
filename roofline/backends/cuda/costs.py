"""The cost model of NVIDIA GPUs."""

from roofline.backends.cost_model import Cost, CostModel, TimeComponent
from roofline.backends.cuda.features import compute_features

COSTS = {
    "launch": Cost(TimeComponent.launch, 2.5, "starting and draining any kernel, in 1,000 clocks"),
    "dispatch": Cost(TimeComponent.launch, 0.7, "the gap between kernels at any clock, in microseconds"),
    "mac_launch": Cost(TimeComponent.launch, 3.0, "filling a convolution's pipeline, in 1,000 clocks"),
    "matmul_launch": Cost(TimeComponent.launch, 3.0, "the same for a matrix product"),
    "reformat_launch": Cost(TimeComponent.launch, 2.0, "the launch cost of a layout conversion that some builds avoid"),
    "activation_launch": Cost(TimeComponent.launch, 3.0, "the launch cost of an activation that some builds fuse"),
    "group_launch": Cost(TimeComponent.launch, 0.5, "each group of a grouped convolution, in 1,000 clocks"),
    "search_launch": Cost(TimeComponent.launch, 100.0, "the many small passes of TopK or NMS, in 1,000 clocks"),
    "tensor_mac": Cost(TimeComponent.compute, 1.15, "MACs on tensor cores, with tiles, channels and waves padded", 1.0),
    "cuda_mac": Cost(TimeComponent.compute, 1.2, "the same on CUDA cores", 1.0),
    "winograd_mac": Cost(TimeComponent.compute, 1.4, "3x3 convolutions on CUDA cores, at 4/9 of their MACs", 1.0),
    # Negligible, so that 8 rows are not slower than 9. Only a version 1 calibration gives it a material value.
    "vector_mac": Cost(TimeComponent.compute, 1e-4, "MACs of products of up to 8 rows, in lane clocks"),
    "tile_load": Cost(TimeComponent.compute, 0.5, "moving a tile's operands into the SM, at 64 bytes a clock"),
    "tile_store": Cost(TimeComponent.compute, 12.0, "storing each output of a tile, in lane clocks"),
    "tile_step": Cost(TimeComponent.compute, 1.0, "the stall per 32 elements of a tile's depth, in 100 clocks"),
    "depthwise_mac": Cost(TimeComponent.compute, 6.0, "MACs of depthwise convolutions, in lane clocks"),
    "depthwise_output": Cost(TimeComponent.compute, 20.0, "each output of a depthwise convolution, in lane clocks"),
    "element": Cost(TimeComponent.compute, 6.0, "each element that a pointwise pass moves, in lane clocks"),
    "copy": Cost(TimeComponent.compute, 12.0, "each element of a slice, pad or concatenation, in lane clocks"),
    "arithmetic": Cost(TimeComponent.compute, 2.0, "other arithmetic, in lane clocks, with 4 for a special function"),
    "activation_element": Cost(TimeComponent.compute, 10.0, "each element of an activation that some builds fuse"),
    "reduce": Cost(TimeComponent.compute, 20.0, "each input of a reduction or search, in lane clocks"),
    "norm": Cost(TimeComponent.compute, 20.0, "each input of a normalisation or softmax, in lane clocks"),
    "pool": Cost(TimeComponent.compute, 6.0, "each input of a pool, in lane clocks"),
    "pool_window": Cost(TimeComponent.compute, 0.5, "each comparison or addition of a pool, in lane clocks"),
    "resample": Cost(TimeComponent.compute, 8.0, "each output of a resampling, in lane clocks"),
    "shuffle": Cost(TimeComponent.compute, 30.0, "each element that is reordered, in lane clocks"),
    "reformat_element": Cost(TimeComponent.compute, 20.0, "each element of a layout conversion, in lane clocks"),
    "dram_byte": Cost(TimeComponent.memory, 1.3, "bytes that miss the L2 cache, at the datasheet's bandwidth", 1.0),
    "activation_byte": Cost(TimeComponent.memory, 1.0, "the same for an activation that some builds fuse"),
    "reformat_byte": Cost(TimeComponent.memory, 1.0, "the same for a layout conversion"),
    "reread_byte": Cost(TimeComponent.memory, 0.5, "operands that tiles read again because the cache cannot hold them"),
    "cache_byte": Cost(TimeComponent.memory, 1.5, "bytes that hit the L2 cache, at 32 bytes a clock for each SM"),
    "enqueue": Cost(TimeComponent.host, 5.0, "the host's time to queue a kernel, in microseconds"),
    "activation_enqueue": Cost(TimeComponent.host, 3.0, "the same for an activation that some builds fuse"),
    "reformat_enqueue": Cost(TimeComponent.host, 3.0, "the same for a layout conversion"),
}
# Costs that share a calibration factor, in addition to those of one `TimeComponent`. The keys are labels only.
COST_GROUPS = {
    "mac": ("mac_launch", "matmul_launch", "tensor_mac", "cuda_mac", "winograd_mac", "depthwise_mac"),
    "activation": ("activation_launch", "activation_element", "activation_byte", "activation_enqueue"),
    "reformat": ("reformat_launch", "reformat_element", "reformat_byte", "reformat_enqueue"),
    "tile": ("tile_load", "tile_store", "tile_step"),
    "depthwise": ("depthwise_mac", "depthwise_output"),
    "element": ("element", "copy", "activation_element", "pool", "resample"),
}

COST_MODEL = CostModel(COSTS, compute_features, COST_GROUPS, version=2)
