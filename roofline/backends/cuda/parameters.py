"""The parameters fitted to published measurements, and the costs that follow from them."""

import math
from functools import cache
from pathlib import Path

import msgspec

from roofline.backends.cuda.costs import COSTS
from roofline.backends.cuda.features import get_gpu
from roofline.backends.interval import Spread
from roofline.hardware.device import GPU_ARCHITECTURES
from roofline.hardware.target import Target

FITTED_PATH = Path(__file__).with_name("fitted.json")
type Factors = dict[str, dict[str, float]]  # by target feature, then by cost name

# The CPU that enqueues a Jetson's kernels, by GPU architecture. `Device.host_cpu` is optional, so it is not used.
_JETSON_HOSTS = {"maxwell": "cortex-a57", "pascal": "cortex-a57", "volta": "carmel", "ampere_tegra": "cortex-a78"}
# A card with a lower budget, such as a T4 or an L4, cannot hold its boost clock under load. Others have 1.4 to 3.
_THROTTLED_WATTS_PER_SM_GHZ = 1.25
_TENSORRT_STEPS = {"8": (8,), "8.5": (8, 5), "10": (10,)}  # a release has the factors of every later step


class Coverage(msgspec.Struct, frozen=True):
    """The measurements of one device with one runtime."""

    device: str
    architecture: str
    runtime: str
    rows: int
    labs: tuple[str, ...]
    precisions: tuple[str, ...]
    clocks_mhz: tuple[float, ...]


class SpreadLine(msgspec.Struct, frozen=True):
    """A spread that grows linearly with the host load of a case, from 0 to 1."""

    base: Spread
    slope: Spread


class FittedParameters(msgspec.Struct, frozen=True, eq=False):
    """The output of `python -m tools.fit`."""

    factors: Factors
    spreads: dict[str, SpreadLine]  # by software group, on held-out labs
    support: tuple[Coverage, ...]


@cache
def load_fitted_parameters() -> FittedParameters:
    return msgspec.json.decode(FITTED_PATH.read_bytes(), type=FittedParameters)


def get_target_features(target: Target) -> list[str]:
    """Return the features that the costs of `target` may depend on. The device's name is not a feature."""
    gpu = get_gpu(target)
    architecture = GPU_ARCHITECTURES[gpu.architecture]
    host = _JETSON_HOSTS.get(gpu.architecture, "neoverse") if gpu.integrated else "desktop"
    features = [
        "all",
        f"architecture:{architecture}",
        f"cores:{'tensor' if gpu.tensor_ops_per_sm_clock.fp16 else 'cuda'}",
        f"platform:{'integrated' if gpu.integrated else 'discrete'}",
        f"host:{host}",
        f"precision:{target.precision}",
    ]
    if not gpu.integrated and (target.mode.budget_w or math.inf) < _THROTTLED_WATTS_PER_SM_GHZ * _count_sm_ghz(target):
        features.append("power:throttled")
    if target.runtime != "tensorrt":
        generation = "ampere" if gpu.tensor_ops_per_sm_clock.fp32 else "earlier"
        features += ["library:cudnn", f"runtime:{target.runtime}", f"library_gpu:{generation}"]
        return [*features, f"library_host:{host}"] if gpu.integrated else features
    return features + [
        f"before:{name}" for name, version in _TENSORRT_STEPS.items() if target.runtime_version < version
    ]


def _count_sm_ghz(target: Target) -> float:
    return target.units * target.clock_hz / 1e9


def compute_fitted_costs(target: Target, factors: Factors) -> dict[str, float]:
    """Return each prior cost, with its excess over its floor scaled by the `factors` that apply to `target`."""
    excess = {name: cost.prior - cost.floor for name, cost in COSTS.items()}
    for feature in get_target_features(target):
        for name, factor in factors.get(feature, {}).items():
            excess[name] *= factor
    return {name: cost.floor + excess[name] for name, cost in COSTS.items()}
