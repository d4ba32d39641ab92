"""Searching for single changes with which a model would meet a missed FPS or latency limit."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from functools import cached_property
from typing import Any

from roofline.backends.registry import list_precisions, list_runtimes
from roofline.budget.config import Budget
from roofline.errors import InputError
from roofline.formatting import format_number, format_shape
from roofline.hardware.device import Device
from roofline.hardware.target import find_mode
from roofline.options import HostPipeline, Paradigm, Statistic
from roofline.projection.blockers import BlockerKind, find_blockers
from roofline.projection.messages import format_people
from roofline.projection.network import AnalyzedModel
from roofline.projection.project import project_model
from roofline.projection.records import Projection
from roofline.selection.accuracy import evaluate_min_accuracy
from roofline.selection.constraints import ConstraintSet
from roofline.selection.sizes import STRIDE, InputSizeVariants

type _Change = tuple[str, Projection]  # a description, and the projection with the change applied


class ChangeSearch:
    def __init__(self, network: AnalyzedModel, budget: Budget, vary_shapes: bool) -> None:
        """`vary_shapes` also tries other input sizes and batch sizes, each of which analyzes the graph again."""
        self._network, self._budget, self._vary_shapes = network, budget, vary_shapes

    def find_passing_changes(self, failed: Projection, device: Device) -> tuple[str, ...]:
        is_slow_end = self._budget.statistic is Statistic.slow_end
        return tuple(
            f"{description} ({format_number(result.expected.low_fps if is_slow_end else result.expected.fps)} FPS)"
            for description, result in self._iter_changes(failed, device)
            if self._is_passing(result) and not self._breaks_memory_limit(failed, result)
        )

    @cached_property
    def _variants(self) -> InputSizeVariants:
        return InputSizeVariants(self._network.model, self._budget.inputs or (), None)

    def _is_passing(self, projection: Projection) -> bool:
        can_run = all(blocker.kind is BlockerKind.uncounted for blocker in find_blockers(projection))
        can_run &= projection.evidence.verified or bool(self._budget.allow_unverified)
        return can_run and ConstraintSet.from_options(self._budget).is_fast_enough(projection, self._budget.statistic)

    def _breaks_memory_limit(self, failed: Projection, changed: Projection) -> bool:
        limit_mb = self._budget.max_memory_mb
        return limit_mb is not None and failed.expected.memory_bytes <= limit_mb * 1e6 < changed.expected.memory_bytes

    def _iter_changes(self, failed: Projection, device: Device) -> Iterator[_Change]:
        def project_with(**overrides: Any) -> Projection:
            return project_model(self._network, device, replace(self._budget, **overrides))

        if (fastest_mode := _find_fastest_mode(device, failed.mode)) != failed.mode:
            yield f"mode {fastest_mode}", project_with(mode=fastest_mode)
        for precision in list_precisions(device, failed.runtime):
            if precision not in (failed.precision, "fp32"):
                yield from self._project_if_accurate(precision.upper(), device, precision=precision)
        for runtime in list_runtimes(device):
            if runtime != failed.runtime and not self._budget.runtime_version:  # a version is that of one runtime
                with suppress(InputError):  # the runtime lacks the budget's precision
                    yield from self._project_if_accurate(f"--runtime {runtime}", device, runtime=runtime)
        if failed.frame and failed.frame.pipeline == HostPipeline.python:
            yield "--pipeline gpu", project_with(pipeline=HostPipeline.gpu)
        if failed.frame and failed.paradigm == Paradigm.top_down and failed.frame.people > 1:
            people = failed.frame.people
            counts = range(1, people)
            if max_people := bisect_left(counts, True, key=lambda n: not self._is_passing(project_with(people=n))):
                yield format_people(max_people), project_with(people=max_people)
            # A larger batch multiplies the MACs of a call, which `max_macs` and a baseline limit.
            may_batch = (
                self._vary_shapes and failed.frame.calls > 1 and not (self._budget.max_macs or self._budget.baseline)
            )
            if may_batch and (batched := self._variants.find_variant(self._variants.native_size, people)):
                yield (
                    f"all crops in one batch of {people}",
                    project_model(batched, device, replace(self._budget, batch=people)),
                )
        # A score is valid only at the input size at which it was measured.
        if self._vary_shapes and not self._budget.min_accuracy and self._variants.native_size:
            batch_size = self._network.workload.graph.batch  # `failed.batch` may be that of a shared call
            yield from self._find_largest_input(batch_size, device, max(self._variants.native_size))

    def _project_if_accurate(self, description: str, device: Device, **overrides: Any) -> Iterator[_Change]:
        """Yield the change unless it misses `min_accuracy`, which depends on the precision."""
        budget = replace(self._budget, **overrides)
        projection, limit = project_model(self._network, device, budget), budget.min_accuracy
        if not limit or evaluate_min_accuracy(self._network, projection, budget, limit).passed:
            yield description, projection

    def _find_largest_input(self, batch_size: int, device: Device, native_side: int) -> list[_Change]:
        passing = {}

        def is_too_slow(long_side: int) -> bool:
            size = self._variants.find_nearest_size(long_side)
            if size and (network := self._variants.find_variant(size, batch_size)):
                projection = project_model(network, device, self._budget)
                if self._is_passing(projection):
                    passing[long_side] = (f"an input of {format_shape(size)}", projection)
            return long_side not in passing

        bisect_left(range(max(native_side // 4 // STRIDE, 1) * STRIDE, native_side, STRIDE), True, key=is_too_slow)
        return [passing[max(passing)]] if passing else []


def _find_fastest_mode(device: Device, mode_name: str) -> str:
    """Return the name of the fastest stock mode whose power budget does not exceed that of `mode_name`."""
    if (budget_w := find_mode(device, mode_name).budget_w) is None:
        return find_mode(device).name
    modes = tuple(
        mode for mode in device.modes if mode.name == mode_name or (mode.budget_w and mode.budget_w <= budget_w)
    )
    return find_mode(replace(device, modes=modes)).name
