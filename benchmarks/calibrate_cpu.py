"""Calibrate this machine from probes alone, then compare its projections with timings of real graphs.

    python benchmarks/calibrate_cpu.py DIRECTORY... [--threads 1] [--seconds 120] [--rounds 4] [--max-gmacs 16]

Graphs need no weights. Those that are not quantised, and have a known input size and a complete count, are used.
A third of the first directory, selected by a checksum of the name, is reported separately, as are the graphs that
only the other directories contain.
"""

import argparse
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import roofline
from roofline.catalog.resolver import find_model_files, load_model
from roofline.runtime.staging import stage_model
from roofline.runtime.timing import compute_repeatability, create_runner, estimate_idle_latency, time_probe
from roofline.workload.counts import load_workload

MIN_SAMPLE_S = 0.1  # long enough for a small model's weights to become cache-resident, as they do under `measure`


def iter_runners(directories, max_macs, threads):
    files = {
        file.stem: (directory, file) for directory in reversed(directories) for file in find_model_files(directory)
    }
    for directory, file in files.values():
        try:
            model = load_model(file)
            workload = load_workload(model.path, model.card.inputs)
            if workload.uncounted or workload.quantised or workload.macs > max_macs:
                continue
            with TemporaryDirectory() as temporary_directory:
                staged = stage_model(model.path, workload.graph.inputs, Path(temporary_directory))
                yield directory, file, create_runner(staged.path, workload.graph.inputs, threads)
        except roofline.InputError:
            continue


def print_summary(label, errors, in_interval):
    absolute_errors = abs(errors)
    print(
        f"{label:<16}{len(errors):>4} graphs: median error {np.median(absolute_errors):.1%}, "
        f"bias {np.median(errors):+.1%}, {np.mean(absolute_errors <= 0.1):.0%} within 10%, "
        f"worst {absolute_errors.max():.0%}, {np.mean(in_interval):.0%} inside the interval"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--max-gmacs", type=float, default=16)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        temporary_directory = Path(name)
        source_directories, paths, runners = zip(
            *iter_runners(options.directories, options.max_gmacs * 1e9, options.threads), strict=True
        )
        print(f"Loaded {len(paths)} graphs.", flush=True)
        start = time.monotonic()
        (fit,) = roofline.calibrate_local(
            temporary_directory / "cpu.yaml", threads=options.threads, seconds=options.seconds
        )
        print(
            f"Calibrated in {time.monotonic() - start:.0f} s on {fit.measurements} probes, which repeat to "
            f"{fit.repeatability:.1%}. Interval {fit.low_ratio} to {fit.high_ratio}. {' '.join(fit.notes)}",
            flush=True,
        )
        rounds = np.array(
            [[time_probe(runner, options.threads, MIN_SAMPLE_S) for runner in runners] for _ in range(options.rounds)]
        )
        expected = [result.expected for result in roofline.project(paths, temporary_directory / "cpu.yaml")]
    measured_ms = estimate_idle_latency(rounds) * 1e3
    errors = np.array([latency.latency_ms for latency in expected]) / measured_ms - 1
    in_interval = np.array(
        [latency.low_ms <= ms <= latency.high_ms for latency, ms in zip(expected, measured_ms, strict=True)]
    )
    in_subset = np.array([zlib.crc32(path.stem.encode()) % 3 == 0 for path in paths])
    for index in np.argsort(errors):
        path, directory = paths[index], source_directories[index]
        print(f"{path.stem:<44}{measured_ms[index]:9.2f} ms {errors[index]:+7.1%}  {directory.name}")
    in_first_directory = np.array([directory == options.directories[0] for directory in source_directories])
    groups = {
        "first directory": in_first_directory,
        "  two thirds": in_first_directory & ~in_subset,
        "  one third": in_first_directory & in_subset,
        "others": ~in_first_directory,
    }
    for label, mask in groups.items():
        if mask.any():
            print_summary(label, errors[mask], in_interval[mask])
    median_slowdown = np.median(rounds * 1e3 / measured_ms) - 1
    print(
        f"Odd and even rounds differ by {compute_repeatability(rounds):.1%}; "
        f"the median is {median_slowdown:.1%} slower."
    )


if __name__ == "__main__":
    main()
