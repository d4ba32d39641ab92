"""Calibration from probes that are timed on the host's CPU."""

import math
import time
from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from roofline.arguments import parse_arguments, parse_callback, parse_path, parse_signed_integer, parse_signed_number
from roofline.backends.registry import find_provider_runtime, get_backend
from roofline.calibration.device_file import load_output_device, write_calibration
from roofline.calibration.entry import fit_calibration, summarize_calibration
from roofline.calibration.fit import ErrorPrior, FitProblem, ParameterPriors
from roofline.calibration.probes.blocks import Probe
from roofline.calibration.probes.cpu import list_cpu_probes
from roofline.calibration.records import Calibrated
from roofline.calibration.solver import build_sample
from roofline.errors import InputError
from roofline.hardware.device import Device, Mode
from roofline.hardware.loader import DeviceName, load_device
from roofline.hardware.target import Target, find_mode
from roofline.io.files import StrPath, replace_file
from roofline.io.ort import onnxruntime, require_onnxruntime
from roofline.options import Progress
from roofline.results import Results
from roofline.runtime import timing
from roofline.runtime.host import describe_host, measure_copy_bandwidth_gb_s, resolve_thread_count
from roofline.workload.counts import Workload, load_workload

DEFAULT_SECONDS = 120.0
PARAMETER_PRIORS = ParameterPriors(global_std=1.0, group_std=0.3, cost_std=0.5, noise_std=0.04)
ERROR_PRIOR = ErrorPrior(std=0.06, pseudo_count=5, min_std=0.05)
MULTITHREADING_STD = 0.1  # assumed, not measured: the thread scaling of small kernels is modelled only approximately
NETWORK_WEIGHT = 24.0  # the sample weight of a whole network, relative to a single operator
_MAX_IDLE_SLOWDOWN = 1.05  # of the median timing, relative to the idle latency


@parse_arguments(out=parse_path, threads=parse_signed_integer, seconds=parse_signed_number, progress=parse_callback)
def calibrate_local(
    out: StrPath,
    *,
    device: DeviceName | None = None,
    threads: int | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Results[Calibrated]:
    """Time the probes with onnxruntime in FP32 for about `seconds`, and write the fitted device to `out`.

    `device`, such as `rpi5`, describes this machine. By default the description comes from the operating system.
    """
    require_onnxruntime("Calibrating this machine")
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    timing.check_duration(seconds)
    threads, deadline = resolve_thread_count(threads), time.monotonic() + seconds
    host = describe_host(threads)
    base_device = host if device is None else _load_host_device(device, host)
    output_device, probes = load_output_device(Path(out), base_device), list_cpu_probes()
    with TemporaryDirectory(prefix="roofline-") as directory:
        factories, workloads = zip(*(_prepare_probe(probe, threads, Path(directory)) for probe in probes), strict=True)
    rounds = timing.time_in_rounds(factories, threads, deadline, progress)
    measured_s = timing.estimate_idle_latency(rounds)
    if device is None:
        mode = _measure_host_mode(host, workloads, measured_s.tolist())
    else:
        mode = replace(find_mode(base_device), name=host.modes[0].name, cpu_cores=threads)
    modes = (mode, *(other for other in output_device.modes if other.name != mode.name))
    target = Target(replace(output_device, modes=modes), mode, "onnxruntime", "fp32")
    backend = get_backend(target)
    plans = (backend.plan_kernels(workload.graph, target) for workload in workloads)
    samples = [build_sample(backend.cost_model, plan.kernels, target) for plan in plans]
    weights = np.array([NETWORK_WEIGHT if probe.is_network else 1.0 for probe in probes])
    initial_costs = backend.get_default_costs(target)
    problem = FitProblem(backend.cost_model, initial_costs, samples, measured_s, weights, PARAMETER_PRIORS)
    network_names = {index: probe.name for index, probe in enumerate(probes) if probe.is_network}
    repeatability = timing.compute_repeatability(rounds)
    median_slowdown, p90_slowdown = np.quantile(rounds / measured_s, (0.5, 0.9)).tolist()
    min_std = math.hypot(ERROR_PRIOR.min_std, 2 * repeatability, MULTITHREADING_STD * (threads > 1))
    prior = ERROR_PRIOR._replace(min_std=min_std)
    source = f"probes timed in {len(rounds)} rounds, with onnxruntime {onnxruntime.__version__}"
    calibration, networks = fit_calibration(problem, network_names, prior, target, source=source, slowdown=p90_slowdown)
    calibration = replace(calibration, probe_ms=tuple(float(f"{time_s * 1e3:.4g}") for time_s in measured_s))
    write_calibration(Path(out), target, calibration, replace_mode=True)
    result = summarize_calibration(calibration, networks, target.device.name, Path(out))
    notes = []
    if median_slowdown > _MAX_IDLE_SLOWDOWN:
        excess = f"{median_slowdown - 1:.0%}"
        notes.append(f"Other work slowed the usual run by {excess}. Expect the slow end, unless the machine is idle.")
    return Results([replace(result, repeatability=repeatability, notes=tuple(notes))])


def _load_host_device(name: DeviceName, host: Device) -> Device:
    device = load_device(name)
    if not find_provider_runtime(device, "cpu"):
        raise InputError(f"--device {device.name} is a GPU, but --local times the CPU. Use --kit, or omit --device.")
    if not device.has_instruction_set_of(host):
        raise InputError(f"--device {device.name} does not match this machine's CPU ({host.title}). Omit it.")
    return device


def _prepare_probe(probe: Probe, threads: int, directory: Path) -> tuple[Callable[[], timing.Runner], Workload]:
    path, content = directory / "probe.onnx", probe.build().SerializeToString()
    replace_file(path, content)
    workload = load_workload(path)
    return partial(timing.create_runner, content, workload.graph.inputs, threads), workload


def _measure_host_mode(host: Device, workloads: Sequence[Workload], measured_s: Sequence[float]) -> Mode:
    """Raise the reported clock (a base clock or a default) until no probe exceeds the peak, and measure bandwidth."""
    mode = host.modes[0]
    max_flops = max(2 * workload.macs / time_s for workload, time_s in zip(workloads, measured_s, strict=True))
    clock_mhz = math.ceil(mode.clock_mhz * max(1.0, max_flops / host.compute_peak_flops(mode, "fp32")))
    return replace(mode, clock_mhz=clock_mhz, bandwidth_gb_s=measure_copy_bandwidth_gb_s(host.count_active_units(mode)))
