"""The 80% interval of the bundled GPU costs, from the errors on held-out labs and the evidence for one case."""

from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.cuda.features import get_gpu
from roofline.backends.cuda.parameters import FittedParameters
from roofline.backends.interval import Allowances, ErrorModel, EvidenceBasis, Interval, Spread, get_clock_allowance
from roofline.backends.kernels import KernelDescriptor, KernelType
from roofline.caching import cache_per_instance
from roofline.hardware.capabilities import find_bundled_equivalent
from roofline.hardware.device import GPU_ARCHITECTURES
from roofline.hardware.target import Target

_SPARSE_DEVICE_ALLOWANCE = 0.12  # for fewer than `_MIN_DEVICE_ROWS` measurements
_UNMEASURED_ARCHITECTURE_ALLOWANCE = 0.25
_UNMEASURED_PRECISION_ALLOWANCE = 0.10
_TRANSFORMER_ALLOWANCE = 0.30  # for a network that spends all of its time in transformer layers
_MIN_DEVICE_ROWS = 20


def get_software_group(target: Target) -> str:
    """Return the key of the spread of `target`. onnxruntime and PyTorch have too few labs for one each."""
    if target.runtime != "tensorrt":
        return "cudnn"
    return "tensorrt" if target.runtime_version >= (8,) else "tensorrt before 8"


def compute_host_load(estimate: LatencyEstimate) -> float:
    """Return the host's time to enqueue the kernels, as a fraction of the latency. Hosts differ more than GPUs do."""
    return estimate.enqueue_s / (estimate.total_s or 1)


def compute_interval(estimate: LatencyEstimate, target: Target, parameters: FittedParameters) -> Interval:
    line, host_load = parameters.spreads[get_software_group(target)], compute_host_load(estimate)
    spread = Spread(line.base.low + host_load * line.slope.low, line.base.high + host_load * line.slope.high)
    counts, allowances = _assess_published_evidence(target, parameters)
    error_model = ErrorModel(EvidenceBasis.published, spread, *counts)
    return error_model.compute_interval(allowances | get_transformer_allowance(estimate))


def get_transformer_allowance(estimate: LatencyEstimate) -> Allowances:
    share = estimate.compute_share(_is_transformer_kernel)
    return {"transformer layers": _TRANSFORMER_ALLOWANCE * share} if share > 0.15 else {}


@cache_per_instance
def _assess_published_evidence(target: Target, parameters: FittedParameters) -> tuple[tuple[int, int, int], Allowances]:
    """Return the row and lab counts of the device and the row count of its architecture, and the allowances."""
    architecture, runtime, precision = get_gpu(target).architecture, target.runtime, target.precision
    entries = [entry for entry in parameters.support if (entry.architecture, entry.runtime) == (architecture, runtime)]
    bundled_name = find_bundled_equivalent(target.device)
    device_entries = [entry for entry in entries if entry.device == bundled_name]
    row_count, lab_count = sum(entry.rows for entry in device_entries), sum(len(entry.labs) for entry in device_entries)
    allowances = {}
    if not entries:
        is_substituted = GPU_ARCHITECTURES[architecture] != architecture
        subject = "this architecture" if is_substituted else f"{runtime} on this architecture"
        allowances[f"no measurement of {subject}"] = _UNMEASURED_ARCHITECTURE_ALLOWANCE
    elif all(precision not in entry.precisions for entry in entries):
        allowances[f"no measurement of {precision.upper()} on this architecture"] = _UNMEASURED_PRECISION_ALLOWANCE
    if entries and row_count < _MIN_DEVICE_ROWS:
        allowances[f"{'few measurements' if row_count else 'no measurement'} of this device"] = _SPARSE_DEVICE_ALLOWANCE
    clocks_mhz = [clock for entry in device_entries for clock in entry.clocks_mhz]
    allowances |= get_clock_allowance(target, clocks_mhz or [max(mode.clock_mhz for mode in target.device.modes)])
    return (row_count, lab_count, sum(entry.rows for entry in entries)), allowances


def _is_transformer_kernel(descriptor: KernelDescriptor) -> bool:
    """Match normalisations, and matrix products over many tokens."""
    kernel_type = descriptor.kernel_type
    return kernel_type is KernelType.norm or (kernel_type is KernelType.matmul and descriptor.gemms[0].rows > 32)
