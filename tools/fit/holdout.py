"""Cross-validation errors, and the interval spreads derived from them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse

from roofline.backends.cost_model import FloatArray, LatencyEstimate, estimate_kernels
from roofline.backends.cuda.costs import COST_MODEL
from roofline.backends.cuda.parameters import Coverage, FittedParameters, SpreadLine, compute_fitted_costs
from roofline.backends.cuda.uncertainty import compute_host_load, get_software_group
from roofline.backends.interval import Spread
from tools.fit.evidence import Row
from tools.fit.hierarchy import FactorFit, compute_row_weights

MIN_HALF_WIDTH = 0.1  # of a log spread: the order of the difference between two labs that time the same engine


def cross_validate(rows: Sequence[Row], fit: FactorFit, column: str = "lab") -> list[LatencyEstimate]:
    """Estimate each row from a refit that excludes all rows with the same value in `column`."""
    values = np.array([row.fields[column] for row in rows])
    factors = {value: fit.refit_without(values == value) for value in np.unique(values)}
    return [
        estimate_kernels(row.plan, row.target, COST_MODEL, compute_fitted_costs(row.target, factors[value]))
        for row, value in zip(rows, values, strict=True)
    ]


def fit_parameters(rows: Sequence[Row]) -> FittedParameters:
    """Fit the factors to all `rows`, and the spreads by leave-one-lab-out cross-validation."""
    fit = FactorFit(rows)
    return FittedParameters(fit.factors, fit_spreads(rows, cross_validate(rows, fit)), summarize_coverage(rows))


def fit_spreads(rows: Sequence[Row], held_out_estimates: Sequence[LatencyEstimate]) -> dict[str, SpreadLine]:
    """Regress the 10th and 90th percentiles of the stock rows' log errors on the host load, by software group."""
    log_errors = np.log(np.divide([row.seconds for row in rows], [item.total_s for item in held_out_estimates]))
    host_loads, weights = np.array(list(map(compute_host_load, held_out_estimates))), compute_row_weights(rows)
    groups = np.array([get_software_group(row.target) for row in rows])
    spreads = {}
    for group in np.unique(groups):
        mask = (groups == group) & [row.is_stock for row in rows]
        low, high = (_fit_upper_decile(host_loads[mask], sign * log_errors[mask], weights[mask]) for sign in (-1, 1))
        spreads[str(group)] = SpreadLine(Spread(-low[0], high[0]), Spread(-low[1], high[1]))
    return spreads


def _fit_upper_decile(x: FloatArray, y: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """Return the intercept and the non-negative slope of the weighted 0.9 quantile regression of `y` on `x`."""
    identity = sparse.eye_array(len(x))
    result = optimize.linprog(
        np.concatenate([[0, 0], 0.9 * weights, 0.1 * weights]),
        A_eq=sparse.hstack([sparse.csr_array(np.column_stack([np.ones(len(x)), x])), identity, -identity]),
        b_eq=y,
        bounds=[(MIN_HALF_WIDTH, None), *[(0, None)] * (1 + 2 * len(x))],
    )
    return round(float(result.x[0]), 3), round(float(result.x[1]), 3)


def summarize_coverage(rows: Sequence[Row]) -> tuple[Coverage, ...]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.target.device.name, row.target.device.architecture, row.target.runtime].append(row)
    return tuple(
        Coverage(
            *key,
            rows=len(group),
            labs=tuple(sorted({row.lab for row in group})),
            precisions=tuple(sorted({row.target.precision for row in group})),
            clocks_mhz=tuple(sorted({row.target.mode.clock_mhz for row in group})),
        )
        for key, group in sorted(groups.items())
    )
