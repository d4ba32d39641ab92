"""The probes for a GPU. TensorRT tunes each distinct layer for seconds, so each probe repeats one block."""

from functools import partial

from roofline.calibration.probes import blocks
from roofline.calibration.probes.blocks import ChainSpec, Probe, build_chain
from roofline.calibration.probes.builder import MIN_OPSET

# Ordered by informativeness, so that an interrupted run is still useful.
_PROBES: tuple[ChainSpec, ...] = (
    ("residual", (1, 128, 48, 48), blocks.add_residual, 8),
    ("inverted", (1, 64, 32, 32), blocks.add_mbconv, 12),
    ("cross_stage", (1, 64, 80, 80), blocks.add_cross_stage, 8),
    ("bottleneck", (1, 1024, 16, 12), blocks.add_bottleneck, 6),
    ("small_maps", (1, 64, 8, 8), blocks.add_residual, 40),
    ("large_maps", (1, 32, 160, 160), partial(blocks.add_mbconv, activation="Relu"), 4),
    ("separable", (1, 192, 16, 12), blocks.add_separable, 8),
    ("deconv", (1, 256, 32, 24), blocks.add_pool_deconv, 4),
    ("two_scales", (1, 32, 64, 48), blocks.add_multiscale, 8),
    ("gated", (1, 80, 14, 14), blocks.add_mobilenet_v3_block, 8),
    ("shuffled", (1, 116, 28, 28), blocks.add_shuffle, 12),
)


def list_gpu_probes() -> list[Probe]:
    return [Probe(spec[0], partial(build_chain, *spec[1:], MIN_OPSET), is_network=True) for spec in _PROBES]
