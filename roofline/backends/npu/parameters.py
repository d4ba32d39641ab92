"""The bundled parameters of an NPU back end, which `python -m tools.fit_edge` writes."""

from functools import cache
from pathlib import Path

import msgspec

from roofline.backends.interval import Spread


class TimedDevice(msgspec.Struct, frozen=True):
    architecture: str
    cores: int
    clock_mhz: float
    row_count: int
    lab_count: int


class NpuParameters(msgspec.Struct, frozen=True):
    costs: dict[str, dict[str, dict[str, float]]]  # by architecture, precision and cost name
    spread: Spread
    devices: tuple[TimedDevice, ...]
    traits: tuple[str, ...]  # of all timed networks
    max_layer_count: int
    max_weight_count: int
    constants: dict[str, float] = {}  # specific to the back end


@cache
def load_parameters(path: Path) -> NpuParameters:
    return msgspec.json.decode(path.read_bytes(), type=NpuParameters)
