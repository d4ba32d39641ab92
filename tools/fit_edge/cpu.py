"""The fit of the CPU back ends on Arm: factors on the prior costs, shared and by class of core."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import compress, product

import msgspec
import numpy as np

from roofline.backends.cpu.backend import (
    CoreFit,
    CpuBackend,
    CpuParameters,
    NcnnBackend,
    OnnxRuntimeCpuBackend,
    classify_core,
)
from roofline.backends.cpu.costs import get_cpu
from roofline.backends.interval import Spread
from roofline.backends.kernels import KernelPlan
from roofline.calibration.solver import (
    Effect,
    Sample,
    SampleBatch,
    build_sample,
    compute_log_excess_costs,
    solve_least_squares,
)
from roofline.io.files import replace_file
from tools.fit_edge.evidence import Row, read_rows
from tools.fit_edge.validation import (
    Projector,
    ProjectorFactory,
    compute_spread,
    cross_validate,
    iter_summary_lines,
    project_row,
)

BACKEND_CLASSES: dict[str, type[CpuBackend]] = {"onnxruntime": OnnxRuntimeCpuBackend, "ncnn": NcnnBackend}
_prepared_rows: dict[tuple[str, ...], tuple[KernelPlan, Sample]] = {}
_FULL_WEIGHT_ROWS = 10  # beyond this, the weight of one lab's rows on one device grows with their square root


def fit_parameters(backend_class: type[CpuBackend], rows: Sequence[Row]) -> CpuParameters:
    model, cores = backend_class.cost_model, np.array([classify_core(get_cpu(row.target)) for row in rows])
    names, all_rows = tuple(model.costs), np.ones(len(rows))
    components = {cost.component for cost in model.costs.values()}
    by_component = [[name for name in names if model.costs[name].component is key] for key in sorted(components)]
    effects = [Effect(all_rows, names, 0.5)]
    effects += [Effect(all_rows, group, 0.3) for group in (*model.list_cost_groups(), *zip(names))]
    effects += [Effect(cores == core, group, 0.3) for core in np.unique(cores) for group in (names, *by_component)]
    samples = [_prepare_row(backend_class, row)[1] for row in rows]
    series = [(row.lab, row.target.device.name) for row in rows]
    series_sizes = Counter(series)
    solution = solve_least_squares(
        SampleBatch(model, samples),
        np.array([row.seconds for row in rows]),
        np.tile(compute_log_excess_costs(model, [cost.prior for cost in model.costs.values()]), (len(rows), 1)),
        effects,
        noise=0.12,
        weights=np.array([min(1, math.sqrt(_FULL_WEIGHT_ROWS / series_sizes[key])) for key in series]),
    )
    fits = {}
    for core in np.unique(cores):
        indices = np.flatnonzero(cores == core)
        targets = [rows[index].target for index in indices]
        values = np.exp(solution.log_costs[indices[0]]) + [cost.floor for cost in model.costs.values()]
        fits[str(core)] = CoreFit(
            costs={name: float(f"{value:.4g}") for name, value in zip(names, values, strict=True)},
            device=targets[0].device.name,
            row_count=len(indices),
            lab_count=len({rows[index].lab for index in indices}),
            precisions=tuple(sorted({target.precision for target in targets})),
            thread_counts=tuple(sorted({target.units for target in targets})),
            clock_mhz=targets[0].mode.clock_mhz,
        )
    return CpuParameters(fits, Spread(0, 0))


def refit_runtime(runtime: str) -> Iterator[str]:
    """Yield the held-out errors by device, and write the parameters with the spread of the labs left out."""
    backend_class, rows = BACKEND_CLASSES[runtime], read_rows(runtime)

    def fit_backend(training_rows: Sequence[Row]) -> ProjectorFactory:
        parameters = fit_parameters(backend_class, training_rows)

        def create_projector(spread: Spread) -> Projector:
            backend = backend_class(replace(parameters, spread=_symmetrize_spread(spread)))
            return lambda row: project_row(backend, _prepare_row(backend_class, row)[0], row)

        return create_projector

    results = {column: cross_validate(rows, fit_backend, column) for column in ("family", "lab")}
    devices = np.array([row.target.device.name for row in rows])
    for (column, result), device in product(results.items(), np.unique(devices)):
        mask = devices == device
        subset = result._make(values[..., mask] for values in result)
        summary = next(iter_summary_lines([*compress(rows, mask)], subset))
        yield f"{runtime} on {device}, each {column} left out: {summary}"
    spread = _symmetrize_spread(compute_spread(rows, results["lab"].residuals))
    parameters = replace(fit_parameters(backend_class, rows), spread=spread)
    replace_file(backend_class.parameters_path, msgspec.json.format(msgspec.json.encode(parameters), indent=1) + b"\n")


def _prepare_row(backend_class: type[CpuBackend], row: Row) -> tuple[KernelPlan, Sample]:
    """Return the plan and the features of `row`, which no fit changes."""
    if (key := tuple(row.fields.values())) not in _prepared_rows:
        plan = backend_class().plan_kernels(row.workload.graph, row.target)
        _prepared_rows[key] = plan, build_sample(backend_class.cost_model, plan.kernels, row.target)
    return _prepared_rows[key]


def _symmetrize_spread(spread: Spread) -> Spread:
    """Return a spread with equal ends, because three labs do not show which side has the longer tail."""
    end = round(math.hypot(spread.low, spread.high) / math.sqrt(2), 3)
    return Spread(-end, end)
