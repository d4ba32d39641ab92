"""Validate whole frames on Jetsons, leaving each lab out of both the host's fit and the network's.

Run as `python -m benchmarks.validate_frame`. It scores every row of devices/evidence/stages.csv that has a frame time
of a known one-stage graph with TensorRT. The network's relative interval is the bundled one.
"""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roofline.backends.registry import get_backend
from roofline.hardware.host import is_jetson, resolve_host
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.options import HostPipeline, Paradigm
from roofline.projection.host import HostWorkload, count_host_work, estimate_host_time
from roofline.projection.timing import Duration, add_independent_durations
from tools.fit.evidence import build_row, read_rows
from tools.fit.hierarchy import fit_factors, predict_latencies
from tools.fit_host import fit_host_parameters, read_evidence, read_observations


class Score(NamedTuple):
    lab: str
    device: str
    pipeline: str
    measured_ms: float
    frame: Duration
    network_ms: float


def is_scorable(row: dict[str, str]) -> bool:
    return (
        all(row[column] for column in ("graph", "frame_ms", "precision"))
        and (row["runtime"], row["paradigm"]) == ("tensorrt", Paradigm.one_stage)
        and row["pipeline"] in HostPipeline
        and row["device"] in list_bundled_devices()
        and is_jetson(load_device(row["device"]))
    )


def iter_held_out_scores() -> Iterator[Score]:
    frames = [row for row in read_evidence("stages.csv") if is_scorable(row)]
    network_rows, observations = read_rows(), read_observations()
    blank_fields = dict.fromkeys(network_rows[0].fields, "")
    for lab in dict.fromkeys(row["lab"] for row in frames):
        parameters = fit_host_parameters([entry for entry in observations if entry.lab != lab])
        # measurements.csv names a lab as owner/repository, and stages.csv by the repository alone.
        training_rows = [row for row in network_rows if row.lab.rpartition("/")[2].lower() != lab.lower()]
        rows = [
            build_row(blank_fields | row | {"latency_ms": row["frame_ms"], "scope": "gpu_compute"})
            for row in frames
            if row["lab"] == lab
        ]
        for row, seconds in zip(rows, predict_latencies(rows, fit_factors(training_rows)), strict=True):
            backend, network_ms = get_backend(row.target), float(seconds) * 1e3
            interval = backend.estimate_interval(backend.estimate_latency(row.plan, row.target), row.target)
            host, pipeline = resolve_host(row.target.device, row.target.mode), HostPipeline(row.fields["pipeline"])
            counts = count_host_work(HostWorkload.from_workload(row.workload, Paradigm.one_stage), host)
            estimate = estimate_host_time([counts], host, pipeline, parameters)
            frame = add_independent_durations(
                [
                    Duration(network_ms, network_ms * interval.low_ratio, network_ms * interval.high_ratio),
                    Duration(estimate.total_ms, estimate.low_ms, estimate.high_ms),
                ]
            )
            yield Score(lab, row.target.device.name, pipeline, float(row.fields["frame_ms"]), frame, network_ms)


def format_summary(label: str, scores: Sequence[Score]) -> str:
    errors = sorted(abs(score.frame.expected_ms / score.measured_ms - 1) for score in scores)
    bias = statistics.median(score.frame.expected_ms / score.measured_ms - 1 for score in scores)
    coverage = statistics.mean(score.frame.low_ms <= score.measured_ms <= score.frame.high_ms for score in scores)
    width = statistics.median(score.frame.high_ms / score.frame.low_ms for score in scores)
    network_error = statistics.median(abs(score.network_ms / score.measured_ms - 1) for score in scores)
    return (
        f"| {label} | {len(scores)} | {statistics.median(errors):.1%} | {errors[int(0.9 * (len(errors) - 1))]:.0%} "
        f"| {bias:+.0%} | {coverage:.0%} | {width:.2f} | {network_error:.0%} |"
    )


def main() -> None:
    scores = list(iter_held_out_scores())
    print("| Rows | Count | Median error | 90th percentile | Bias | In interval | High / low | Without host time |")
    print("|---" * 8 + "|")
    print(format_summary("All Jetsons", scores))
    for column in ("lab", "pipeline", "device"):
        for value in dict.fromkeys(getattr(score, column) for score in scores):
            print(format_summary(value, [score for score in scores if getattr(score, column) == value]))


if __name__ == "__main__":
    main()
