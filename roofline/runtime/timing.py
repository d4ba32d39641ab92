"""Timing of repeated calls, and of many graphs in interleaved rounds."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roofline.errors import InputError
from roofline.graph.ir import Tensor
from roofline.options import Progress
from roofline.runtime.session import open_session, run_session
from roofline.runtime.weights import generate_random_input

MAX_RUNS = 1_000_000
MAX_SECONDS = 3600
MIN_ROUNDS = 2
_WARMUP_RUNS = 2  # the first run plans the memory, and the second faults its pages in
_MIN_PROBE_RUNS = 2
_MIN_PROBE_S = 0.004
_IDLE_QUANTILE = 0.05

type Clock = Callable[[], float]
type Runner = Callable[[], object]


def check_duration(seconds: float) -> None:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"--seconds must be between 0 and {MAX_SECONDS:,}, got {seconds}.")


def time_runs(runner: Runner, min_runs: int, min_s: float = 0, clock: Clock = time.perf_counter) -> list[float]:
    """Call `runner` at least `min_runs` times and for at least `min_s`, and return each call's seconds on `clock`."""
    times_s: list[float] = []
    deadline = time.perf_counter() + min_s
    while len(times_s) < min_runs or (time.perf_counter() < deadline and len(times_s) < MAX_RUNS):
        start = clock()
        runner()
        times_s.append(clock() - start)
    return times_s


def create_runner(model: Path | bytes, inputs: Sequence[Tensor], threads: int) -> Runner:
    """Return a function that runs `model` once on random `inputs`."""
    feeds = {tensor.name: generate_random_input(tensor.dims, tensor.dtype) for tensor in inputs}
    return partial(run_session, open_session(model, threads=threads), feeds, "The model")


def time_in_rounds(
    factories: Sequence[Callable[[], Runner]], threads: int, deadline: float, progress: Progress | None = None
) -> NDArray[np.float64]:
    """Return seconds by round and graph. A round starts only if it is expected to end by the monotonic `deadline`.

    Each round times every graph briefly, so a load spike affects one sample of many graphs instead of all of one.
    A runner is recreated for each sample, so only one graph's memory and threads are allocated at a time.
    """
    rounds: list[list[float]] = []
    start, round_count = time.monotonic(), MIN_ROUNDS
    while len(rounds) < round_count:
        rounds.append([])
        for factory in factories:
            rounds[-1].append(time_probe(factory(), threads))
            if progress:
                progress(elapsed_s := int(time.monotonic() - start), max(int(deadline - start), elapsed_s + 1))
        round_count = max(MIN_ROUNDS, int(len(rounds) * (deadline - start) / (time.monotonic() - start)))
    return np.array(rounds)


def time_probe(runner: Runner, threads: int, min_s: float = _MIN_PROBE_S) -> float:
    """Return the minimum run time of `runner`, in seconds, after a warm-up."""
    time_runs(runner, _WARMUP_RUNS)
    # Thread CPU time excludes preemption by other processes, but its resolution on Windows is 16 ms.
    clock = time.thread_time if threads == 1 and sys.platform != "win32" else time.perf_counter
    return min(time_runs(runner, _MIN_PROBE_RUNS, min_s, clock))


def estimate_idle_latency(rounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a low quantile of each graph's times in `rounds`, because background load only adds time."""
    return np.asarray(np.quantile(rounds, _IDLE_QUANTILE, axis=0))


def compute_repeatability(rounds: NDArray[np.float64]) -> float:
    """Return the median absolute log ratio between the idle latencies of the odd and the even `rounds`."""
    return float(np.median(abs(np.log(estimate_idle_latency(rounds[::2]) / estimate_idle_latency(rounds[1::2])))))
