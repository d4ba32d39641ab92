"""Cross-validation of any back end's fit, by model family and by lab, beside the roofline times one constant."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from roofline.backends.base import Backend
from roofline.backends.cost_model import FloatArray
from roofline.backends.interval import Spread
from roofline.backends.kernels import KernelPlan
from roofline.projection.roofline import compute_roofline_seconds
from tools.fit_edge.evidence import Row

type Projector = Callable[[Row], tuple[float, float, float]]  # returns the result of `project_row`
type ProjectorFactory = Callable[[Spread], Projector]
type Fitter = Callable[[Sequence[Row]], ProjectorFactory]
_PERCENTILES = (10, 90)


class HeldOut(NamedTuple):
    """The results of each row, from the fit that excluded its group."""

    residuals: FloatArray  # log(measured / projected)
    covered: FloatArray
    widths: FloatArray  # high / low
    baseline_residuals: FloatArray  # one row per baseline: the roofline, then its compute bound alone


def project_row(backend: Backend, plan: KernelPlan, row: Row) -> tuple[float, float, float]:
    """Return log(measured / projected) in the scope of `row`, and the bounds of the interval as ratios."""
    estimate = backend.estimate_latency(plan, row.target)
    seconds = 1 / backend.estimate_throughput(estimate, row.target) if row.is_throughput else estimate.total_s
    interval = backend.estimate_interval(estimate, row.target)
    return float(np.log(row.seconds / seconds)), interval.low_ratio, interval.high_ratio


def compute_spread(rows: Sequence[Row], residuals: FloatArray) -> Spread:
    """Return the wider of the percentiles over rows and over equally weighted labs, because one lab has most rows."""
    _, indices, counts = np.unique([row.lab for row in rows], return_inverse=True, return_counts=True)
    by_lab = np.percentile(residuals, _PERCENTILES, weights=1 / counts[indices], method="inverted_cdf")
    by_row = np.percentile(residuals, _PERCENTILES)
    return Spread(round(float(min(by_lab[0], by_row[0], 0)), 3), round(float(max(by_lab[1], by_row[1], 0)), 3))


def cross_validate(rows: Sequence[Row], fit: Fitter, column: str) -> HeldOut:
    """Leave out each value of `column` in turn. A group's interval uses the residuals of the other groups only."""
    groups = np.array([row.fields[column] for row in rows])
    residuals, covered, widths = np.zeros((3, len(rows)))
    baseline = np.log([[row.seconds / seconds for seconds in _compute_baselines(row)] for row in rows]).T
    baseline_residuals = np.zeros_like(baseline)

    def select_rows(mask: FloatArray) -> list[Row]:
        return [rows[index] for index in np.flatnonzero(mask)]

    fit_without = cache(lambda group: fit(select_rows(groups != group)))
    for group in np.unique(groups):
        project, held_out = fit_without(group)(Spread(0, 0)), groups == group
        residuals[held_out] = [project(row)[0] for row in select_rows(held_out)]
        baseline_residuals[:, held_out] = baseline[:, held_out] - np.median(baseline[:, ~held_out], 1, keepdims=True)
    for group in np.unique(groups):
        held_out = groups == group
        project = fit_without(group)(compute_spread(select_rows(~held_out), residuals[~held_out]))
        _, low, high = np.array([project(row) for row in select_rows(held_out)]).T
        ratios = np.exp(residuals[held_out])
        covered[held_out], widths[held_out] = (low <= ratios) & (ratios <= high), high / low
    return HeldOut(residuals, covered, widths, baseline_residuals)


def iter_summary_lines(rows: Sequence[Row], result: HeldOut, vendor_lab: str = "") -> Iterator[str]:
    """Yield the errors of all rows, then of the vendor's and the users' rows. The constant is the better baseline."""
    is_vendor = np.array([row.lab == vendor_lab for row in rows])
    subsets = {"all": np.ones(len(rows), bool)} | ({"vendor": is_vendor, "users": ~is_vendor} if vendor_lab else {})
    for label, mask in subsets.items():
        median, p90 = _summarize_errors(result.residuals[mask])
        base_median, base_p90 = min(_summarize_errors(values[mask]) for values in result.baseline_residuals)
        yield (
            f"{label:7}{mask.sum():4} rows: median {median:.1%}, p90 {p90:.0%}; constant {base_median:.1%}, "
            f"{base_p90:.0%}; interval holds {result.covered[mask].mean():.0%} "
            f"at high/low {np.median(result.widths[mask]):.2f}"
        )


def _summarize_errors(residuals: FloatArray) -> tuple[float, float]:
    median, p90 = np.percentile(abs(np.exp(-residuals) - 1), (50, 90))
    return float(median), float(p90)


def _compute_baselines(row: Row) -> list[float]:
    traffic_bytes = row.workload.traffic.to_bytes(row.target.word_bytes)
    return [compute_roofline_seconds(row.workload.macs, traffic, row.target) for traffic in (traffic_bytes, 0)]
