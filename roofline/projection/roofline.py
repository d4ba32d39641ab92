"""The roofline model: machine balance, code balance and attainable performance."""

from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.registry import get_backend
from roofline.hardware.target import Target
from roofline.projection.records import Roofline
from roofline.workload.counts import Workload


def compute_machine_balance(target: Target) -> float:
    return target.bytes_per_s / target.word_bytes / target.peak_flops


def compute_code_balance(macs: int, traffic_bytes: int, target: Target) -> float | None:
    return traffic_bytes / target.word_bytes / (2 * macs) if macs else None


def compute_roofline_seconds(macs: int, traffic_bytes: int, target: Target) -> float:
    return max(2 * macs / target.peak_flops, traffic_bytes / target.bytes_per_s)


def classify_bound(macs: int, traffic_bytes: int, target: Target) -> str:
    balance = compute_code_balance(macs, traffic_bytes, target)
    return "memory" if balance is None or balance > compute_machine_balance(target) else "compute"


def compute_roofline(workload: Workload, estimate: LatencyEstimate, target: Target) -> Roofline:
    macs, batch, traffic = workload.macs, workload.graph.batch, workload.traffic.to_bytes(target.word_bytes)
    fused = estimate.plan.traffic_bytes
    if get_backend(target).keeps_tensors_on_chip:
        traffic = fused = estimate.kernels[0].count_bytes()  # the transfer
    seconds = compute_roofline_seconds(macs, traffic, target)
    fused_seconds = compute_roofline_seconds(macs, fused, target)
    attainable = 2 * macs / seconds if macs else 0.0
    return Roofline(
        traffic_bytes=traffic,
        code_balance=compute_code_balance(macs, traffic, target),
        machine_balance=compute_machine_balance(target),
        bound=classify_bound(macs, traffic, target),
        peak_flops=target.peak_flops,
        attainable_flops=attainable,
        peak_fraction=attainable / target.peak_flops,
        fps=batch / seconds if seconds else None,
        fused_traffic_bytes=fused,
        fused_fps=batch / fused_seconds if fused_seconds else None,
        beaten_by=_explain_excess(macs, traffic, fused, estimate, target) if estimate.total_s < seconds else (),
    )


def _explain_excess(
    macs: int, traffic: int, fused_bytes: int, estimate: LatencyEstimate, target: Target
) -> tuple[str, ...]:
    """Return the reasons for which `estimate` is faster than the roofline."""
    reasons = []
    if estimate.total_s < traffic / target.bytes_per_s and fused_bytes < traffic:
        reasons.append(f"fusion removes {1 - fused_bytes / traffic:.0%} of the traffic")
    if estimate.total_s < fused_bytes / target.bytes_per_s:
        reasons.append("the cache serves part of the traffic")
    if estimate.total_s < 2 * macs / target.peak_flops:
        if technique := get_backend(target).explain_peak_excess(estimate, target):
            reasons.append(technique)
        elif target.calibration:
            reasons.append("the device measured faster than the peak in its file")
        else:
            reasons.append("constant and duplicate products are not run")
    return tuple(reasons)
