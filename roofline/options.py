"""The option groups. The CLI, the Python API and the budget file all decode into these frozen records.

An option is one field: its parser, CLI flag, help text and budget key all derive from `declare_option`. None means
that it is unset. The `*Kwargs` dictionaries only give type checkers the same names, and a test keeps them in sync.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import replace
from enum import StrEnum
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, TypedDict, cast, dataclass_transform

from roofline import arguments
from roofline.arguments import Inputs, Parser, ScoreLimit
from roofline.io.files import StrPath
from roofline.names import resolve_choice, suggest_name

MAX_PEOPLE = 10_000

type Progress = Callable[[int, int], None]  # called with (completed, total)


class Paradigm(StrEnum):
    top_down = "top-down"
    bottom_up = "bottom-up"
    one_stage = "one-stage"
    detector = "detector"


class HostPipeline(StrEnum):
    """The implementation of pre- and post-processing."""

    python = "python"  # OpenCV or NumPy
    gpu = "gpu"  # C++, with pre-processing on the GPU if the device has one
    none = "none"


class Statistic(StrEnum):
    """The point of a projection's 80% interval that a limit is compared with."""

    slow_end = "slow-end"
    expected = "expected"


class OptionSpec(NamedTuple):
    parse: Parser
    help: str
    cli_type: Any  # the type that typer converts the argument to, before `parse`
    flag: str | None  # None derives it from the field's name
    metavar: str | None


def declare_option(
    parse: Parser, help: str, *, cli_type: Any = str, flag: str | None = None, metavar: str | None = None
) -> Any:
    return OptionSpec(parse, help, cli_type, flag, metavar)


def create_choice_parser(choices: Iterable[str]) -> Parser:
    return lambda name, value: resolve_choice(arguments.parse_string(name, value), choices, name)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class OptionGroup:
    """A frozen record. As dataclasses, the groups would take 10 ms of every command to define."""

    specs: ClassVar[dict[str, OptionSpec]] = {}

    def __init_subclass__(cls) -> None:
        members = (item for base in reversed(cls.__mro__) for item in vars(base).items())
        cls.specs = {name: spec for name, spec in members if isinstance(spec, OptionSpec)}

    def __init__(self, **values: Any) -> None:
        vars(self).update(dict.fromkeys(self.specs), **self._parse_values(values))

    def __replace__(self, **changes: Any) -> Self:
        result = object.__new__(type(self))
        vars(result).update(vars(self), **self._parse_values(changes))
        return result

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen, so {name} cannot be set.")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def _parse_values(self, values: Mapping[str, Any]) -> dict[str, Any]:
        specs = self.specs
        for name in values.keys() - specs.keys():
            raise TypeError(f"Unexpected keyword argument '{name}'.{suggest_name(name, specs)}")
        return {name: None if value is None else specs[name].parse(name, value) for name, value in values.items()}

    def get_values(self) -> dict[str, Any]:
        """Return the options that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def merge_overrides(self, overrides: OptionGroup) -> Self:
        """Return a copy in which each option that is set in `overrides` takes its value from there."""
        return self.__replace__(**overrides.get_values())

    def select_group[G: OptionGroup](self, group: type[G]) -> G:
        """Return the options that `group` shares with this record."""
        names = group.specs
        return group(**{name: value for name, value in vars(self).items() if name in names})


class BuildOptions(OptionGroup):
    """The network options of which `sweep` also takes a single value."""

    runtime: str | None = declare_option(
        arguments.parse_string,
        "tensorrt, onnxruntime, pytorch, ncnn, hailort or rknn. Default: the device's own.",
        metavar="NAME",
    )
    runtime_version: tuple[int, ...] | None = declare_option(
        arguments.parse_version,
        "The runtime's release, such as 8.5. Default: the newest that the device can run.",
        metavar="VERSION",
    )
    inputs: tuple[str, ...] | None = declare_option(
        arguments.parse_input_shapes,
        "Input shape, such as 1x3x256x192. Repeatable.",
        cli_type=list[str],
        flag="--input",
        metavar="[NAME=]SHAPE",
    )


class NetworkOptions(BuildOptions):
    """How one network runs on a device."""

    mode: str | None = declare_option(
        arguments.parse_string, "Power mode, or a power budget such as 10W. Default: the fastest mode.", metavar="MODE"
    )
    precision: str | None = declare_option(
        arguments.parse_string,
        "fp32, fp16 or int8. Default: fp16 if supported; int8 on an NPU or for a quantised graph.",
        metavar="NAME",
    )
    batch: int | None = declare_option(
        arguments.parse_integer,
        "Batch size. Default: the graph's, or 1 if that is dynamic; a frame's crops share a call where they can.",
        cli_type=int,
        metavar="N",
    )


class FrameOptions(OptionGroup):
    """What one frame consists of, besides the network."""

    people: int | None = declare_option(
        partial(arguments.parse_integer, maximum=MAX_PEOPLE),
        "People per frame. Projects end-to-end: a top-down model runs a detector, then one crop per person.",
        cli_type=int,
        metavar="N",
    )
    detector: str | None = declare_option(
        arguments.parse_string, "Person detector of top-down models, or `none`.", metavar="MODEL"
    )
    detector_input: tuple[str, ...] | None = declare_option(
        arguments.parse_input_shapes,
        "The detector's input shape or size, such as 1x3x416x416 or 416.",
        cli_type=list[str],
        metavar="[NAME=]SHAPE",
    )
    detector_interval: int | None = declare_option(
        arguments.parse_integer, "Run the detector on every Nth frame. Default: 1.", cli_type=int, metavar="N"
    )
    paradigm: Paradigm | None = declare_option(
        create_choice_parser(Paradigm), "top-down, bottom-up or one-stage, for a model without a card.", metavar="NAME"
    )
    pipeline: HostPipeline | None = declare_option(
        create_choice_parser(HostPipeline),
        "Pre- and post-processing: python (the default), gpu (C++, accelerated if the device has a GPU) or none.",
        metavar="NAME",
    )
    overhead_ms: float | None = declare_option(
        partial(arguments.parse_number, allow_zero=True),
        "Measured time per frame outside the networks. Replaces the projected host time.",
        cli_type=float,
        metavar="MS",
    )


class RunOptions(FrameOptions, NetworkOptions):
    """Everything that a projection depends on, besides the model and the device."""

    @property
    def is_whole_frame(self) -> bool:
        """Whether a frame option other than `paradigm` is set. Otherwise the network alone is projected."""
        return any(getattr(self, name) is not None for name in FrameOptions.specs if name != "paradigm")

    def require_whole_frame(self) -> Self:
        """Return options that project whole frames, with one person unless `people` is set."""
        return cast(Self, replace(self, people=self.people or 1))


class LimitOptions(OptionGroup):
    """The limits and the choice of score that `rank`, `report` and `check` share."""

    min_fps: float | None = declare_option(
        arguments.parse_number, "Minimum end-to-end frame rate.", cli_type=float, metavar="FPS"
    )
    max_memory_mb: float | None = declare_option(
        arguments.parse_number, "Maximum memory, including the runtime's.", cli_type=float, metavar="MB"
    )
    metric: str | None = declare_option(
        arguments.parse_string,
        "Accuracy metric. Default: AP for a limit, the most common one for a ranking.",
        metavar="NAME",
    )
    dataset: str | None = declare_option(
        arguments.parse_string, "Data set of the scores, if the cards have several.", metavar="NAME"
    )


class RankOptions(RunOptions, LimitOptions):
    accuracy: str | None = declare_option(
        arguments.parse_string, "Scores that override those of the cards.", metavar="FILE.csv"
    )
    max_price: float | None = declare_option(
        arguments.parse_number, "Maximum price in US dollars.", cli_type=float, metavar="USD"
    )
    max_watts: float | None = declare_option(
        arguments.parse_number, "Maximum power budget of the mode.", cli_type=float, metavar="WATTS"
    )
    licence: tuple[str, ...] | None = declare_option(
        arguments.parse_strings, "SPDX identifier of a licence to keep. Repeatable.", cli_type=list[str], metavar="SPDX"
    )
    price: tuple[str, ...] | None = declare_option(
        arguments.parse_strings, "Override a device's price. Repeatable.", cli_type=list[str], metavar="DEVICE=USD"
    )


class SweepOptions(FrameOptions, BuildOptions):
    """The options that are the same for every setting of a sweep."""


class CheckOptions(RunOptions, LimitOptions):
    max_latency_ms: float | None = declare_option(
        arguments.parse_number,
        "Maximum latency of the worst frame, or of a batch of frames.",
        cli_type=float,
        metavar="MS",
    )
    max_macs: float | None = declare_option(
        arguments.parse_count, "Maximum MACs per call, such as 4.5G.", metavar="COUNT"
    )
    max_weights: float | None = declare_option(
        arguments.parse_count, "Maximum weight count, such as 12M.", metavar="COUNT"
    )
    min_accuracy: ScoreLimit | None = declare_option(
        arguments.parse_score_limit, "Minimum score, such as 0.65 or 65.", metavar="SCORE"
    )
    baseline: str | None = declare_option(
        arguments.parse_string, "Compare with the models saved in this file.", metavar="FILE"
    )
    max_regression: float | None = declare_option(
        arguments.parse_percent, "Allowed growth in time, MACs and weights. Default: 5.", metavar="PERCENT"
    )
    judge: Statistic | None = declare_option(
        create_choice_parser(Statistic), "slow-end (of the 80% interval; the default) or expected.", metavar="NAME"
    )
    allow_uncounted: bool | None = declare_option(
        arguments.parse_boolean, "Accept a model that has nodes of unknown cost.", cli_type=bool
    )
    allow_unverified: bool | None = declare_option(
        arguments.parse_boolean, "Accept a model that is not known to compile for an NPU.", cli_type=bool
    )


class ExecutionOptions(NamedTuple):
    """How a job runs over many models. No result depends on these."""

    keep_going: bool = False  # record a bad input in `errors` instead of raising
    jobs: int | None = 1  # worker processes; None uses every core
    progress: Progress | None = None


def decode_options[G: OptionGroup](group: type[G], kwargs: Mapping[str, Any]) -> tuple[G, ExecutionOptions]:
    """Split the keyword arguments of a public function into a `group` record and its execution options."""
    values = dict(kwargs)
    keep_going, jobs, progress = (values.pop(*item) for item in ExecutionOptions._field_defaults.items())
    execution = ExecutionOptions(
        keep_going is not None and arguments.parse_boolean("keep_going", keep_going),
        None if jobs is None else arguments.parse_signed_integer("jobs", jobs),
        None if progress is None else arguments.parse_callback("progress", progress),
    )
    return group(**values), execution


class ExecutionKwargs(TypedDict, total=False):
    keep_going: bool
    jobs: int | None
    progress: Progress | None


class BuildKwargs(TypedDict, total=False):
    runtime: str | None
    runtime_version: str | float | None
    inputs: Inputs


class NetworkKwargs(BuildKwargs, total=False):
    mode: str | int | None
    precision: str | None
    batch: int | None


class FrameKwargs(TypedDict, total=False):
    people: int | None
    detector: Any  # a path, a catalogue name, a ModelProto or an nn.Module
    detector_input: Inputs | int
    detector_interval: int | None
    paradigm: str | None
    pipeline: str | None
    overhead_ms: float | None


class LimitKwargs(TypedDict, total=False):
    min_fps: float | None
    max_memory_mb: float | None
    metric: str | None
    dataset: str | None


class RunKwargs(NetworkKwargs, FrameKwargs, ExecutionKwargs, total=False):
    pass


class SweepKwargs(BuildKwargs, FrameKwargs, total=False):
    pass


class RankKwargs(RunKwargs, LimitKwargs, total=False):
    accuracy: StrPath | None
    max_price: float | None
    max_watts: float | None
    licence: str | Sequence[str] | None
    price: str | Sequence[str] | None


class CheckKwargs(RunKwargs, LimitKwargs, total=False):
    max_latency_ms: float | None
    max_macs: float | str | None
    max_weights: float | str | None
    min_accuracy: float | str | None
    baseline: StrPath | None
    max_regression: float | str | None
    judge: str | None
    allow_uncounted: bool | None
    allow_unverified: bool | None
