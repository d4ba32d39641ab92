"""The stages of one frame: the pose network, a top-down model's detector, and the host's work."""

from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from roofline.catalog.card import Card
from roofline.catalog.resolver import Model, list_catalogue, load_model, resolve_model
from roofline.errors import InputError
from roofline.graph.inputs import parse_input
from roofline.options import FrameOptions, HostPipeline, Paradigm, RunOptions
from roofline.projection.image_size import bind_image_input, parse_size
from roofline.projection.network import AnalyzedModel
from roofline.projection.paradigm import resolve_paradigm

DEFAULT_DETECTOR = "rtmdet-nano-person"
_MAX_CACHED_BATCH_SIZES = 8

_batched_variants: WeakKeyDictionary[AnalyzedModel, dict[int, AnalyzedModel | None]] = WeakKeyDictionary()


class RateUnit(StrEnum):
    """What a projected latency is for, and what its rate counts."""

    frame = "frame"
    crop = "crop"  # a top-down network alone
    image = "image"  # a network of unknown paradigm


class Stage(NamedTuple):
    network: AnalyzedModel
    paradigm: str | None
    call_count: int = 1


class Pipeline(NamedTuple):
    unit: RateUnit
    unit_count: int  # frames, crops or images per run of the stages
    pose: Stage
    detector: Stage | None = None
    detector_interval: int = 1
    people: int = 1
    host_pipeline: HostPipeline = HostPipeline.none
    overhead_ms: float = 0.0  # per frame
    crops_share_call: bool = False
    assumptions: tuple[str, ...] = ()

    @property
    def paradigm(self) -> str | None:
        return self.pose.paradigm

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.pose, self.detector) if self.detector else (self.pose,)


def build_pipeline(network: AnalyzedModel, options: RunOptions) -> Pipeline:
    """Return the pipeline that runs `network` at the batch size at which it was analyzed."""
    (paradigm, assumptions), batch_size = resolve_paradigm(network, options), network.workload.graph.batch
    if not options.is_whole_frame:
        unit = RateUnit.crop if paradigm == Paradigm.top_down else RateUnit.frame if paradigm else RateUnit.image
        return Pipeline(unit, batch_size, Stage(network, paradigm), assumptions=assumptions)
    pipeline = Pipeline(
        RateUnit.frame,
        batch_size,
        Stage(network, paradigm),
        people=options.people or 1,
        host_pipeline=(options.pipeline or HostPipeline.python) if options.overhead_ms is None else HostPipeline.none,
        overhead_ms=options.overhead_ms or 0.0,
        assumptions=assumptions,
    )
    if paradigm != Paradigm.top_down:
        return pipeline
    pipeline = pipeline._replace(unit_count=1, pose=Stage(network, paradigm, -(-pipeline.people // batch_size)))
    if (detector := load_detector(options)) is None:
        return pipeline
    detector_assumptions = detector.workload.graph.assumptions if options.detector_input else ()
    return pipeline._replace(
        detector=Stage(detector, Paradigm.detector),
        detector_interval=options.detector_interval or 1,
        assumptions=(*assumptions, *(f"Detector: {text}" for text in detector_assumptions)),
    )


def build_shared_call_pipeline(pipeline: Pipeline, options: RunOptions) -> Pipeline | None:
    """Return `pipeline` with all crops in one call, or None if the batch size is set or the graph cannot change it."""
    network, graph = pipeline.pose.network, pipeline.pose.network.workload.graph
    if pipeline.pose.call_count == 1 or options.batch is not None or graph.batch > 1:
        return None
    if not (graph.has_dynamic_batch or network.model.is_bundled):
        return None
    batched = find_batched_variant(network, pipeline.people)
    return pipeline._replace(pose=Stage(batched, pipeline.paradigm), crops_share_call=True) if batched else None


def find_batched_variant(network: AnalyzedModel, batch_size: int) -> AnalyzedModel | None:
    """Return `network` at `batch_size`, or None if the graph rejects it. The result is cached while `network` lives."""
    if batch_size == network.workload.graph.batch:
        return network
    variants = _batched_variants.setdefault(network, {})
    if batch_size not in variants:
        if len(variants) >= _MAX_CACHED_BATCH_SIZES:
            del variants[next(iter(variants))]
        variants[batch_size] = _analyze_batch(network, batch_size)
    return variants[batch_size]


def load_detector(options: FrameOptions) -> AnalyzedModel | None:
    """Return the detector of top-down models, or None if it is disabled."""
    if options.detector is None and not options.detector_input:
        return _load_default_detector()
    name = options.detector or DEFAULT_DETECTOR
    if name.lower() == "none":
        return None
    try:
        model = resolve_model(name)
        inputs = options.detector_input or model.card.inputs
        detector = _analyze_detector(model.path, model.path.stat().st_mtime_ns, inputs, model.name)
        if not options.detector_input:
            detector.validate_declared_inputs(inputs, str(model.card_path))
        return detector
    except InputError as error:
        raise InputError(f"--detector: {str(error).replace('--input', '--detector-input')}") from None


@cache
def _load_default_detector() -> AnalyzedModel:
    return AnalyzedModel(load_model(list_catalogue()[DEFAULT_DETECTOR]))


def _analyze_batch(network: AnalyzedModel, batch_size: int) -> AnalyzedModel | None:
    try:
        batched = AnalyzedModel(network.model, network.inputs, batch_size)
    except InputError:
        return None
    # A Reshape with a hard-coded batch size can trace without an error, and yet merge or drop the crops.
    shapes = zip(network.workload.graph.outputs, batched.workload.graph.outputs, strict=True)
    batch_sizes = network.workload.graph.batch, batch_size
    has_batch_axis = any(batch_sizes in zip(old.dims, new.dims, strict=False) for old, new in shapes)
    return batched if has_batch_axis and len(batched.workload.uncounted) <= len(network.workload.uncounted) else None


@lru_cache(maxsize=4)
def _analyze_detector(path: Path, mtime_ns: int, inputs: tuple[str, ...], name: str) -> AnalyzedModel:
    """Analyze the detector once for all models of a run. `mtime_ns` invalidates the cache when the file changes."""
    model = Model(path, Card(name=name))
    if len(inputs) == 1 and len(shape := parse_input(inputs[0])[1]) <= 2:  # a size rather than a shape
        inputs = (bind_image_input(model, parse_size(shape)) or inputs[0],)
    return AnalyzedModel(model, inputs)
