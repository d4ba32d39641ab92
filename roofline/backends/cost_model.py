"""The form of every cost model: features of a kernel, a cost per feature, and the combination of the products."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from roofline.backends.kernels import Kernel, KernelDescriptor, KernelPlan, KernelTable
from roofline.caching import cache_per_instance
from roofline.hardware.target import Target

type FloatArray = NDArray[np.float64]
# Returns the features, in seconds at a cost of 1, with a row per distinct descriptor and a column per cost name.
type FeatureFunction = Callable[[KernelTable, Target, Collection[str]], FloatArray]
# Overlapping times combine as a p-norm, which is a maximum with imperfect overlap.
OVERLAP_POWER = 2.0
HOST_POWER = 4.0


class TimeComponent(IntEnum):
    launch = 0  # fixed per kernel
    compute = 1
    memory = 2  # overlaps with compute
    host = 3  # enqueues kernels while earlier ones run


class Cost(NamedTuple):
    """A multiplier on the datasheet time of one feature. The ideal value is 1."""

    component: TimeComponent
    prior: float
    description: str
    floor: float = 0.0  # the hardware's limit, which is the lower bound of any fit


class CostModel(msgspec.Struct, frozen=True, dict=True, eq=False):
    costs: Mapping[str, Cost]
    compute_features: FeatureFunction
    groups: Mapping[str, Sequence[str]]  # cost names that share a calibration factor, by group label
    version: int = 1  # incremented when stored costs change their meaning; see `Backend.migrate_costs`

    def list_cost_groups(self) -> list[Sequence[str]]:
        """Return the sets of two or more costs that share a calibration factor: each component, then `groups`."""
        by_component = [[name for name, cost in self.costs.items() if cost.component is key] for key in TimeComponent]
        return [names for names in (*by_component, *self.groups.values()) if len(names) > 1]

    def build_feature_matrix(self, descriptors: Sequence[KernelDescriptor], target: Target) -> FloatArray:
        """Return the feature matrix, with one row per descriptor and one column per cost."""
        table = KernelTable(descriptors)
        return self.compute_features(table, target, self.costs)[table.row_indices]

    @cached_property
    def component_matrix(self) -> FloatArray:
        """The one-hot matrix that sums per-cost times by `TimeComponent`."""
        return np.eye(len(TimeComponent))[[cost.component for cost in self.costs.values()]]


def tabulate_features(compute_row: Callable[[KernelDescriptor, Target], Mapping[str, float]]) -> FeatureFunction:
    """Adapt `compute_row`, which returns the non-zero features of one descriptor by cost name."""

    def compute_features(table: KernelTable, target: Target, names: Collection[str]) -> FloatArray:
        return build_matrix([compute_row(descriptor, target) for descriptor in table.descriptors], names)

    return compute_features


def build_matrix(rows: Sequence[Mapping[str, float]], names: Collection[str]) -> FloatArray:
    """Return a matrix with a column for each of `names`. A name that a row lacks is 0."""
    columns = {name: index for index, name in enumerate(names)}
    matrix = np.zeros((len(rows), len(names)))
    indices = [index * len(names) + columns[name] for index, row in enumerate(rows) for name in row]
    matrix.put(indices, [value for row in rows for value in row.values()])
    return matrix


def combine_overlapping_times[T: (float, FloatArray)](first: T, second: T, power: float) -> T:
    combined: T = (first**power + second**power) ** (1 / power)
    return combined


def compute_kernel_seconds(component_s: FloatArray) -> FloatArray:
    """Return each kernel's time on the processor. `component_s` has one column per `TimeComponent`."""
    execution_s = combine_overlapping_times(
        component_s[:, TimeComponent.compute], component_s[:, TimeComponent.memory], OVERLAP_POWER
    )
    return component_s[:, TimeComponent.launch] + execution_s


def compute_total_seconds[T: (float, FloatArray)](busy_s: T, enqueue_s: T) -> T:
    """Return the latency, including the time that the processor idles while the host enqueues kernels."""
    return combine_overlapping_times(busy_s, enqueue_s, HOST_POWER)


class LatencyEstimate(msgspec.Struct, frozen=True, dict=True):
    plan: KernelPlan
    component_s: FloatArray  # seconds by kernel and `TimeComponent`, summed over a kernel's repeats
    kernel_s: FloatArray  # each kernel's time on the processor
    busy_s: float  # the sum of `kernel_s`
    enqueue_s: float  # the host's time to enqueue the kernels
    total_s: float  # includes the time that the processor waits for the host

    @property
    def kernels(self) -> Sequence[Kernel]:
        return self.plan.kernels

    @property
    def bounds(self) -> list[str]:
        """The largest component of each kernel's time: launch, compute or memory."""
        return [TimeComponent(index).name for index in self.component_s[:, : TimeComponent.host].argmax(axis=1)]

    @cache_per_instance
    def compute_share(self, predicate: Callable[[KernelDescriptor], bool]) -> float:
        """Return the fraction of `busy_s` in the kernels that satisfy `predicate`."""
        return float(self.kernel_s @ self.plan.table.build_mask(predicate)) / (self.busy_s or 1)

    def compute_time_shares(self) -> dict[str, float]:
        """Return the fraction of the latency by bounding component. Waiting for the host counts as launch."""
        bounds = self.component_s[:, : TimeComponent.host].argmax(axis=1)
        seconds = np.bincount(bounds, self.kernel_s, TimeComponent.host).tolist()
        seconds[TimeComponent.launch] += self.total_s - self.busy_s
        return {TimeComponent(index).name: value / (self.total_s or 1) for index, value in enumerate(seconds)}


def estimate_kernels(
    plan: KernelPlan, target: Target, cost_model: CostModel, costs: Mapping[str, float]
) -> LatencyEstimate:
    table, weights = plan.table, [costs[name] for name in cost_model.costs]
    distinct_s = (cost_model.compute_features(table, target, cost_model.costs) * weights) @ cost_model.component_matrix
    component_s = distinct_s[table.row_indices] * table.repeats[:, None]
    kernel_s = compute_kernel_seconds(component_s)
    busy_s, enqueue_s = float(kernel_s.sum()), float(component_s[:, TimeComponent.host].sum())
    return LatencyEstimate(plan, component_s, kernel_s, busy_s, enqueue_s, compute_total_seconds(busy_s, enqueue_s))
