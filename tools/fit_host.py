"""Fit the host's costs to devices/evidence/stages.csv. Run as `python -m tools.fit_host`.

Only the rows' own host times are used, so the result does not depend on the network model.
"""

import csv
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.optimize import least_squares

from roofline.backends.cost_model import FloatArray
from roofline.backends.interval import Spread
from roofline.graph.inputs import parse_input
from roofline.hardware.host import DESKTOP_CPU, Host, resolve_host
from roofline.hardware.loader import load_device
from roofline.hardware.target import find_mode
from roofline.io.files import get_data_directory, read_text, replace_file
from roofline.options import HostPipeline
from roofline.projection.host import (
    PARAMETERS_PATH,
    HostCounts,
    HostParameters,
    HostStage,
    HostWorkload,
    compute_host_speed,
    compute_stage_times,
    count_host_work,
)

EVIDENCE_DIRECTORY = get_data_directory("devices") / "evidence"
PIPELINES = (HostPipeline.python, HostPipeline.gpu)
# Order-of-magnitude judgements, in ms per unit on the reference CPU: (python, gpu).
PRIOR_COSTS = {
    "resize_image": (0.3, 0.15),
    "resize_crop": (0.3, 0.15),
    "resize_element": (2.0, 0.2),
    "cpu_resize_element": (2.0, 1.0),
    "copy_call": (0.3, 0.3),
    "copy_element": (1.0, 0.3),
    "layer_element": (2.0, 0.5),
    "layer_mac": (0.1, 0.1),
    "keypoint_crop": (0.3, 0.1),
    "keypoint_element": (3.0, 1.0),
    "grouping_image": (20.0, 3.0),
    "grouping_pair": (1.0, 0.03),
    "decode_image": (0.5, 0.2),
    "nms_image": (1.0, 0.3),
    "nms_element": (1.0, 0.3),
}
# Judgements of single-thread speed per clock, relative to the Cortex-A78.
PRIOR_CORE_SPEEDS = {
    **{"cortex-a53": 0.3, "cortex-a55": 0.35, "cortex-a57": 0.45, "cortex-a72": 0.5, "cortex-a73": 0.5},
    **{"carmel": 0.8, "cortex-a76": 0.85, "cortex-a78": 1.0, "neoverse-v3": 1.6, "x86": 1.3},
}
_COST_STD, _CORE_STD, _LAB_STD, _ROW_STD = 0.7, 0.2, 0.35, 0.3  # of the logarithms
_MAX_EFFECTIVE_ROWS = 8  # per lab and pipeline, because a lab's rows repeat one program
_ASSUMED_PEOPLE = 3  # where a row does not state it
_OUTPUT_TO_INPUT_RATIO = 84 * 8400 / (3 * 640 * 640)  # of an 80-class YOLO head, where a row times the copies
# The hosts of the rows whose device has no bundled file with that processor.
_OTHER_HOSTS = {"desktop": Host(DESKTOP_CPU.core, DESKTOP_CPU.clock_mhz), "rk3588": Host("cortex-a76", 2256)}
_PREPROCESS_STAGES = (HostStage.preprocess, HostStage.crops)
_POSTPROCESS_STAGES = (HostStage.decode, HostStage.nms, HostStage.grouping)


class Observation(NamedTuple):
    """The published time of some of the host's stages."""

    lab: str
    pipeline: HostPipeline
    host: Host
    counts: HostCounts
    time_ms: float
    row_index: int


class HeldOutError(NamedTuple):
    lab: str
    is_jetson: bool
    log_ratio: float  # of one row's measured to predicted host time


def read_evidence(file_name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(read_text(EVIDENCE_DIRECTORY / file_name).splitlines()))


def read_observations() -> list[Observation]:
    return [entry for index, row in enumerate(read_evidence("stages.csv")) for entry in _iter_observations(row, index)]


def fit_host_parameters(observations: Sequence[Observation]) -> HostParameters:
    """Fit the costs to all `observations`, and the spread to each row's host time with its lab left out."""
    errors = list(_iter_held_out_errors(observations))
    costs, core_speeds = _fit_costs(observations)
    labs = {(entry.pipeline, stage, entry.lab) for entry in observations for stage in entry.counts}
    lab_counts = Counter((pipeline, stage) for pipeline, stage, _ in labs)
    return HostParameters(
        costs={name: {key: float(f"{cost:.3g}") for key, cost in entry.items()} for name, entry in costs.items()},
        core_speeds={core: round(speed, 3) for core, speed in core_speeds.items()},
        measured_cores=tuple(sorted({entry.host.core for entry in observations})),
        lab_counts={name.value: {stage.value: lab_counts[name, stage] for stage in HostStage} for name in PIPELINES},
        spread=_compute_spread(errors),
        jetson_spread=_compute_spread([error for error in errors if error.is_jetson]),
        governor_ratios=_compute_governor_ratios(),
    )


def _iter_held_out_errors(observations: Sequence[Observation]) -> Iterator[HeldOutError]:
    """Grouping is left out, because its error has an allowance of its own."""
    for lab in dict.fromkeys(entry.lab for entry in observations):
        costs, core_speeds = _fit_costs([entry for entry in observations if entry.lab != lab])
        held_out = [entry for entry in observations if entry.lab == lab and HostStage.grouping not in entry.counts]
        for _, group in groupby(held_out, key=lambda entry: entry.row_index):
            entries = list(group)
            predicted_ms = sum(_predict_time(entry, costs, core_speeds) for entry in entries)
            log_ratio = math.log(sum(entry.time_ms for entry in entries) / predicted_ms)
            yield HeldOutError(lab, entries[0].host.is_jetson, log_ratio)


def _compute_spread(errors: Sequence[HeldOutError]) -> Spread:
    """Weight each lab by the square root of its row count."""
    row_counts = Counter(error.lab for error in errors)
    weights = [row_counts[error.lab] ** -0.5 for error in errors]
    low, high = np.quantile([error.log_ratio for error in errors], (0.1, 0.9), weights=weights, method="inverted_cdf")
    return Spread(round(min(float(low), 0), 3), round(max(float(high), 0), 3))


@cache
def _resolve_row_host(device_name: str, mode_name: str) -> Host:
    if device_name in _OTHER_HOSTS:
        return _OTHER_HOSTS[device_name]
    device = load_device(device_name)
    return resolve_host(device, find_mode(device, None if device.cpu else mode_name or None))


def _iter_observations(row: dict[str, str], row_index: int) -> Iterator[Observation]:
    if row["task"] == "segment" or not (row["input_shape"] or row["paradigm"] == "bottom-up"):  # masks are not modelled
        return
    pipeline = HostPipeline.python if row["pipeline"] == "python" else HostPipeline.gpu
    host = _resolve_row_host(row["device"], row["mode"])
    host = host._replace(has_gpu=host.has_gpu and row["pipeline"] != "cpp")
    input_elements = math.prod(parse_input(row["input_shape"])[1]) if row["input_shape"] else 0
    workload = HostWorkload(
        input_elements, input_elements * _OUTPUT_TO_INPUT_RATIO, row["paradigm"], row["nms"] == "yes"
    )
    counts = count_host_work(workload, host, round(float(row["people"] or _ASSUMED_PEOPLE)))
    pre_ms, inference_ms, post_ms, frame_ms = (
        float(row[f"{name}_ms"] or 0) for name in ("preprocess", "inference", "postprocess", "frame")
    )
    inference_ms = float(row["bare_engine_ms"] or inference_ms)  # the published inference time may include copies
    timings: list[tuple[Sequence[HostStage], float]] = [(_PREPROCESS_STAGES, pre_ms), (_POSTPROCESS_STAGES, post_ms)]
    if inference_ms and frame_ms:  # the rest of the frame belongs to the stages that were not timed apart
        timed_stages = [stage for stages, time_ms in timings if time_ms for stage in stages]
        timings.append(
            ([stage for stage in counts if stage not in timed_stages], frame_ms - inference_ms - pre_ms - post_ms)
        )
    for stages, time_ms in timings:
        if time_ms > 0.05 and (selected := {stage: counts[stage] for stage in stages if stage in counts}):
            yield Observation(row["lab"], pipeline, host, selected, time_ms, row_index)


def _predict_time(entry: Observation, costs: dict[str, dict[str, float]], core_speeds: dict[str, float]) -> float:
    speed = compute_host_speed(entry.host, core_speeds)
    return sum(compute_stage_times(entry.counts, costs[entry.pipeline], speed).values())


def _fit_costs(observations: Sequence[Observation]) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """Return the posterior mode of the costs and core speeds, with log-normal priors and an offset per lab."""
    cores, labs = list(PRIOR_CORE_SPEEDS), sorted({entry.lab for entry in observations})
    keys = [(pipeline, name) for pipeline in PIPELINES for name in PRIOR_COSTS]
    priors = np.array([PRIOR_COSTS[name][PIPELINES.index(pipeline)] for pipeline, name in keys])
    features = np.zeros((len(observations), len(keys)))  # the prior time of each cost, over the measured time
    offsets = np.zeros((len(observations), len(cores) + len(labs)))
    for index, entry in enumerate(observations):
        scale = compute_host_speed(entry.host, PRIOR_CORE_SPEEDS) * entry.time_ms
        for name, count in (item for counts in entry.counts.values() for item in counts.items()):
            # Python resizes on the CPU whether or not the device has a GPU.
            key = entry.pipeline, name.removeprefix("cpu_") if entry.pipeline is HostPipeline.python else name
            features[index, keys.index(key)] = count * priors[keys.index(key)] / scale
        offsets[index, [cores.index(entry.host.core), len(cores) + labs.index(entry.lab)]] = -1, 1
    row_counts = Counter((entry.lab, entry.pipeline) for entry in observations)
    weights = np.sqrt([min(_MAX_EFFECTIVE_ROWS / row_counts[entry.lab, entry.pipeline], 1) for entry in observations])
    stds = np.repeat([_COST_STD, _CORE_STD, _LAB_STD], [len(keys), len(cores), len(labs)])

    def compute_residuals(logs: FloatArray) -> FloatArray:
        errors = np.log(features @ np.exp(logs[: len(keys)])) + offsets @ logs[len(keys) :]
        scores = errors / _ROW_STD
        robust_scores = scores * np.sqrt(2 / (1 + np.sqrt(1 + scores**2)))  # their squares are the soft L1 loss
        return np.concatenate([weights * robust_scores, logs / stds])

    factors = np.exp(least_squares(compute_residuals, np.zeros(len(stds))).x)
    fitted = dict(zip(keys, (priors * factors[: len(keys)]).tolist(), strict=True))
    fitted[HostPipeline.python, "cpu_resize_element"] = fitted[HostPipeline.python, "resize_element"]
    costs = {pipeline.value: {name: fitted[pipeline, name] for name in PRIOR_COSTS} for pipeline in PIPELINES}
    return costs, {
        core: PRIOR_CORE_SPEEDS[core] * float(factors[len(keys) + index]) for index, core in enumerate(cores)
    }


def _compute_governor_ratios() -> tuple[float, float, float]:
    rows = [row for row in read_evidence("clocks.csv") if row["quantity"] in ("frame", "total")]
    ratios = [float(row["governor_ms"]) / float(row["locked_ms"]) for row in rows]
    return round(min(ratios), 2), round(statistics.median(ratios), 2), round(max(ratios), 2)


def main() -> None:
    parameters = fit_host_parameters(read_observations())
    replace_file(PARAMETERS_PATH, msgspec.json.format(msgspec.json.encode(parameters)) + b"\n")
    print(f"Wrote {PARAMETERS_PATH}.")


if __name__ == "__main__":
    main()
