"""Timing of one model in a subprocess, which isolates its peak memory and any crash from the caller."""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from roofline.errors import InputError
from roofline.graph.operators import MAC_KINDS, get_operator
from roofline.io.ort import onnxruntime
from roofline.parallel import exit_on_sigterm
from roofline.runtime.nvml import GpuMonitor, GpuUsage
from roofline.runtime.session import get_provider_name, open_session, resolve_provider, run_session
from roofline.runtime.timing import time_runs
from roofline.runtime.weights import generate_random_input

MIN_WARMUP_S = 0.2
_NVIDIA_PROVIDERS = ("cuda", "tensorrt", "nvtensorrtrtx")
_PROFILE_WARMUP_RUNS = 2
_MAX_PROFILE_RUNS = 20
_EVENT_SUFFIX = "_kernel_time"


class NodeTime(msgspec.Struct, frozen=True):
    name: str
    op: str
    seconds: float
    source_names: list[str]  # candidate nodes or tensors of the original graph, the most likely first


class _Event(msgspec.Struct):
    name: str
    dur: int  # in whole microseconds, rounded down


class Job(msgspec.Struct, frozen=True):
    provider: str
    threads: int
    warmup: int
    min_runs: int
    min_s: float
    profile: bool
    path: str = ""
    display_name: str = ""  # identifies the model in errors
    inputs: tuple[tuple[str, tuple[int, ...], int], ...] = ()  # name, shape and data type


class JobResult(msgspec.Struct, frozen=True, kw_only=True):
    times_s: list[float]
    warmup_runs: int
    cpu_percent: float
    peak_memory_bytes: int | None
    gpu_usage: GpuUsage
    fallback_node_counts: dict[str, int]  # by provider, other than the requested one
    nodes: list[NodeTime]


def run_in_subprocess(job: Job, directory: Path) -> JobResult:
    """Run `job` in a subprocess, exchanging JSON files with it through `directory`."""
    (directory / "job.json").write_bytes(msgspec.json.encode(job))
    # -P omits the working directory from `sys.path`, where a user's file could shadow a module.
    script = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; main(sys.argv[2])"
    command = [sys.executable, "-P", "-c", script, str(Path(__file__).parents[2]), str(directory)]
    with exit_on_sigterm():  # `subprocess.run` kills the child on an exception
        process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if process.returncode:
        cause = process.stderr.strip().rpartition("\n")[2][:300] or "it may have run out of memory"
        raise InputError(f"{job.display_name}: its subprocess exited with status {process.returncode}: {cause}.")
    result: JobResult | str = msgspec.json.decode((directory / "result.json").read_bytes(), type=JobResult | str)
    if isinstance(result, str):
        raise InputError(result)
    return result


def main(directory_name: str) -> None:
    directory = Path(directory_name)
    job = msgspec.json.decode((directory / "job.json").read_bytes(), type=Job)
    try:
        result: JobResult | str = run_job(job, directory)
    except InputError as error:
        result = str(error)
    (directory / "result.json").write_bytes(msgspec.json.encode(result))


def run_job(job: Job, directory: Path) -> JobResult:
    provider = get_provider_name(resolve_provider(job.provider))
    monitor = GpuMonitor() if provider in _NVIDIA_PROVIDERS else None
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = open_session(Path(job.path), provider, job.threads, name=job.display_name, options=options)
    fallback_node_counts = count_fallback_nodes(session, provider, job.display_name)
    feeds = {name: generate_random_input(shape, data_type) for name, shape, data_type in job.inputs}
    runner = partial(run_session, session, feeds, job.display_name)
    warmup = time_runs(runner, job.warmup, MIN_WARMUP_S if job.warmup else 0.0)
    with monitor.record_usage() if monitor else nullcontext():
        start, cpu_start = time.perf_counter(), time.process_time()
        times_s = time_runs(runner, job.min_runs, job.min_s)
        cpu_share = (time.process_time() - cpu_start) / (time.perf_counter() - start)
    peak_bytes = _read_peak_memory_bytes()
    del session, runner
    return JobResult(
        times_s=times_s,
        warmup_runs=len(warmup),
        cpu_percent=100 * cpu_share,
        peak_memory_bytes=peak_bytes,
        gpu_usage=monitor.usage if monitor else GpuUsage(),
        fallback_node_counts=fallback_node_counts,
        nodes=_profile_nodes(job, feeds, len(times_s), directory) if job.profile else [],
    )


def count_fallback_nodes(session: Any, provider: str, name: str) -> dict[str, int]:
    """Count the nodes of each other provider. Raise `InputError` if the CPU runs MACs or `provider` runs nothing."""
    if provider == "cpu":
        return {}
    assignments = [
        (get_provider_name(partition.ep_name), node.op_type)
        for partition in session.get_provider_graph_assignment_info()
        for node in partition.get_nodes()
    ]
    cpu_ops = {op for assigned, op in assignments if assigned == "cpu"}
    cpu_mac_ops = sorted(op for op in cpu_ops if get_operator("", op).kind in MAC_KINDS)
    if cpu_mac_ops or all(assigned != provider for assigned, _ in assignments):
        detail = f"its {', '.join(cpu_mac_ops)} nodes to the CPU" if cpu_mac_ops else "every node to another provider"
        raise InputError(f"{name}: the provider '{provider}' leaves {detail}. Choose another with --provider.")
    return dict(Counter(assigned for assigned, _ in assignments if assigned != provider))


def _read_peak_memory_bytes() -> int | None:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts from the parent's.
    status = Path("/proc/self/status")
    match = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.is_file() else None
    return int(match[1]) * 1024 if match else None


def _profile_nodes(job: Job, feeds: Mapping[str, Any], run_count: int, directory: Path) -> list[NodeTime]:
    """Return each node's median time, in execution order. Profiling adds overhead, so it uses a separate session."""
    from roofline.graph.reader import read_model

    options, optimised_path = onnxruntime.SessionOptions(), directory / "optimised.onnx"
    options.enable_profiling, options.profile_file_prefix = True, str(directory / "profile")
    options.optimized_model_filepath = str(optimised_path)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "optimised.bin")
    session = open_session(Path(job.path), "cpu", job.threads, name=job.display_name, options=options)
    for _ in range(_PROFILE_WARMUP_RUNS + min(run_count, _MAX_PROFILE_RUNS)):
        run_session(session, feeds, job.display_name)
    nodes = {node.name: node for node in read_model(optimised_path).proto.graph.node}
    durations = defaultdict(list)
    for event in msgspec.json.decode(Path(session.end_profiling()).read_bytes(), type=list[_Event]):
        # Subgraph nodes are skipped, because the time of their If or Loop node includes theirs.
        if event.name.endswith(_EVENT_SUFFIX) and (node_name := event.name.removesuffix(_EVENT_SUFFIX)) in nodes:
            durations[node_name].append((event.dur + 0.5) / 1e6)
    medians = {name: statistics.median(times[_PROFILE_WARMUP_RUNS:] or times) for name, times in durations.items()}
    return [NodeTime(name, nodes[name].op_type, medians[name], _list_source_names(nodes[name])) for name in medians]


def _list_source_names(node: Any) -> list[str]:
    """Derive the source names from `node`: onnxruntime names a rewritten node after the original or its output."""
    if node.op_type in ("ReorderInput", "ReorderOutput"):
        return [f"{name} (reformat)" for name in (node.input[0], node.output[0])]
    stem = re.sub(r"(?:(?:_bn|_mul)?_nchwc|/[A-Za-z]+(?:Fusion|Transformer)/*|_token_\d+)+$", "", node.name)
    return [node.name, stem.removeprefix("InsertedPrecisionFreeCast_"), *node.output]
