"""One model at one input shape: counted once, then timed on any number of targets."""

from functools import cached_property

from roofline.backends.base import Backend
from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.kernels import KernelPlan
from roofline.backends.registry import get_backend, resolve_target
from roofline.caching import cache_per_instance
from roofline.catalog.resolver import Model
from roofline.errors import InputError
from roofline.formatting import format_shape
from roofline.graph.inputs import resolve_inputs
from roofline.graph.reader import read_model
from roofline.hardware.device import Device
from roofline.hardware.target import Target
from roofline.options import NetworkOptions
from roofline.projection.paradigm_inference import ParadigmInference, infer_paradigm
from roofline.projection.stored_analysis import Plans, load_stored_analysis
from roofline.workload.counts import load_workload

_MAX_CACHED_ESTIMATES = 256

_resolve_target = cache_per_instance(resolve_target)


class AnalyzedModel:
    def __init__(self, model: Model, inputs: tuple[str, ...] | None = None, batch: int | None = None) -> None:
        """`inputs` overrides the card's input shapes, and `batch` the graph's batch size."""
        self.model = model
        shapes = inputs or model.card.inputs
        self._stored = load_stored_analysis(model.path, shapes) if model.is_bundled and batch is None else None
        self.workload = self._stored.workload if self._stored else load_workload(model.path, shapes, batch)
        self._plans: dict[Backend, Plans] = {}
        self._estimates: dict[object, tuple[Target, LatencyEstimate]] = {}
        if not inputs:
            self.validate_declared_inputs(model.card.inputs, str(model.card_path or model.path))
        if not model.card.paradigm and "paradigm" not in model.cache:  # at the first shape, so that resizing keeps it
            model.cache["paradigm"] = infer_paradigm(self.workload.graph, self.workload.weights)
        self.paradigm_inference: ParadigmInference = model.cache.get("paradigm", ParadigmInference())

    def validate_declared_inputs(self, inputs: tuple[str, ...], source: str) -> None:
        """Raise `InputError` if `inputs`, which the file `source` states, contradict a size that the graph fixes."""
        # An overridden size always adds an assumption. A catalogue model stands for an export at any size.
        if not inputs or not self.workload.graph.assumptions or self.model.is_bundled:
            return
        overridden = resolve_inputs(read_model(self.model.path).proto.graph, inputs, None).overridden_shapes
        for name, shape in overridden.items():
            raise InputError(
                f"{source}: `input` is {', '.join(inputs)}, but {self.model.path} fixes '{name}' at "
                f"{format_shape(shape)}. Correct or remove `input`, or export the model at that size."
            )

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The shapes of the non-scalar inputs, in the syntax of `--input`."""
        tensors = self.workload.graph.inputs
        return tuple(
            f"{f'{tensor.name}=' if len(tensors) > 1 else ''}{format_shape(tensor.dims)}"
            for tensor in tensors
            if tensor.shape
        )

    def resolve_target(self, device: Device, options: NetworkOptions) -> Target:
        return resolve_device_target(device, options, self.workload.quantised)

    def plan_kernels(self, target: Target) -> KernelPlan:
        backend = get_backend(target)
        if backend not in self._plans:
            self._plans[backend] = self._stored.load_plans(backend) if self._stored else {}
        plans, key = self._plans[backend], backend.get_plan_key(target)
        if key not in plans:
            plans[key] = backend.plan_kernels(self.workload.graph, target)
        return plans[key]

    def estimate_latency(self, target: Target) -> LatencyEstimate:
        """Cache the estimate, because one detector is estimated for every pose model of a run."""
        if (entry := self._estimates.get(id(target))) is None:
            if len(self._estimates) >= _MAX_CACHED_ESTIMATES:
                self._estimates.clear()
            # The entry keeps the target alive, so that its id is not reused.
            estimate = get_backend(target).estimate_latency(self.plan_kernels(target), target)
            entry = self._estimates[id(target)] = target, estimate
        return entry[1]


def resolve_device_target(device: Device, options: NetworkOptions, quantised: bool = False) -> Target:
    return _resolve_target(device, options.mode, options.runtime, options.precision, quantised, options.runtime_version)
