"""The conversion of calibrated costs from version 1 of the cost model to the current one."""

from collections.abc import Mapping

from roofline.backends.cuda.features import get_gpu
from roofline.hardware.target import Target

# Each cost that version 2 split off, and the version 1 cost that covered its feature.
_PARENT_COSTS = {
    "matmul_launch": "mac_launch",
    "copy": "element",
    "vector_mac": "element",
    "norm": "reduce",
    "pool": "reduce",
    "pool_window": "arithmetic",
    "resample": "shuffle",
    "reformat_launch": "launch",
    "reformat_element": "shuffle",
    "reformat_byte": "dram_byte",
    "reformat_enqueue": "enqueue",
}
_NEGLIGIBLE = 1e-4  # costs must be positive


def migrate_version_1_costs(costs: Mapping[str, float], target: Target) -> dict[str, float]:
    """Return the current costs that give the same latencies on `target` as the version 1 `costs` did."""
    conversions = {"resample": 2 / target.word_bytes}  # its feature now counts packed words
    if target.precision == "fp32" and not get_gpu(target).tensor_ops_per_sm_clock.fp32:
        # Version 1 planned no layout conversions here, so the other costs already include their time.
        conversions |= {name: _NEGLIGIBLE for name in _PARENT_COSTS if name.startswith("reformat")}
    derived = {
        name: costs[parent] * conversions.get(name, 1.0) for name, parent in _PARENT_COSTS.items() if parent in costs
    }
    if "launch" in costs:
        derived["dispatch"] = _NEGLIGIBLE  # included in `launch`
    return derived | dict(costs)
