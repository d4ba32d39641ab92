"""Print the cross-validation errors of the expected latency that docs/validation.md reports.

python benchmarks/validate.py [--plot docs/validation.png]
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress, starmap
from pathlib import Path

import numpy as np
import pandas
from matplotlib.figure import Figure
from scipy.stats import kendalltau

from roofline.backends.cost_model import FloatArray, LatencyEstimate
from roofline.backends.cuda.parameters import FittedParameters
from roofline.backends.cuda.uncertainty import compute_interval
from roofline.projection.roofline import compute_roofline_seconds
from tools.fit.evidence import Row, read_rows
from tools.fit.hierarchy import FactorFit
from tools.fit.holdout import cross_validate, fit_spreads, summarize_coverage

MIN_SERIES_ROWS = 5  # for a meaningful rank correlation


def compute_roofline_latencies(rows: Sequence[Row]) -> FloatArray:
    arguments = [(row.workload.macs, row.workload.traffic.to_bytes(row.target.word_bytes), row.target) for row in rows]
    return np.array(list(starmap(compute_roofline_seconds, arguments)))


def predict_scaled_roofline(frame: pandas.DataFrame) -> FloatArray:
    """Scale the roofline by the median ratio of the other labs' rows that best match in runtime, device, precision."""
    ratios, labs = (frame.measured / frame.plain).to_numpy(), frame.lab.to_numpy()
    keys = frame[["runtime", "device", "precision"]].to_numpy()
    scales = []
    for key, lab in zip(keys, labs, strict=True):
        masks = ((keys == key)[:, :columns].all(axis=1) & (labs != lab) for columns in (3, 2, 1, 0))
        scales.append(np.median(ratios[next(mask for mask in masks if mask.any())]))
    return frame.plain.to_numpy() * scales


def compute_interval_ratios(rows: Sequence[Row], held_out_estimates: Sequence[LatencyEstimate]) -> FloatArray:
    """Return each row's interval, with the spread and the evidence of the other labs only."""
    ratios, labs = np.zeros((len(rows), 2)), np.array([row.lab for row in rows])
    for lab in np.unique(labs):
        other_rows, other_estimates = (list(compress(items, labs != lab)) for items in (rows, held_out_estimates))
        parameters = FittedParameters({}, fit_spreads(other_rows, other_estimates), summarize_coverage(other_rows))
        for index in np.flatnonzero(labs == lab):
            ratios[index] = compute_interval(held_out_estimates[index], rows[index].target, parameters)[:2]
    return ratios


def build_frame(rows: Sequence[Row]) -> pandas.DataFrame:
    return pandas.DataFrame([row.fields for row in rows]).assign(
        series=[str(row.series) for row in rows],
        measured=[row.seconds for row in rows],
        is_reference=[row.is_reference for row in rows],
    )


def summarize_errors(frame: pandas.DataFrame, column: str) -> list[str]:
    errors = (frame[column] / frame.measured - 1).abs()
    series = [group for _, group in frame.groupby("series") if len(group) >= MIN_SERIES_ROWS]
    taus = [kendalltau(group[column], group.measured).statistic for group in series]
    tau = f"{np.mean(taus):.3f}" if taus else "-"
    return [str(len(frame)), f"{errors.median():.1%}", f"{errors.quantile(0.9):.1%}", tau]


def summarize_intervals(frame: pandas.DataFrame) -> list[str]:
    return [*summarize_errors(frame, "by_lab"), f"{frame.inside.mean():.0%}", f"{frame.width.median():.2f}"]


def select_subsets(frame: pandas.DataFrame) -> dict[str, pandas.DataFrame]:
    tensorrt_frame, reference_frame = frame[frame.runtime == "tensorrt"], frame[frame.is_reference]
    largest_labs = reference_frame.lab.value_counts().index[:2]
    return {
        "stock engines on TensorRT 8 or later": reference_frame,
        "the same, with a recorded release": reference_frame[reference_frame.tensorrt_version != ""],
        "the same, without the two largest labs": reference_frame[~reference_frame.lab.isin(largest_labs)],
        "all rows": frame,
        "TensorRT, all": tensorrt_frame,
        **{device: tensorrt_frame[tensorrt_frame.device == device] for device in ("xavier_nx", "tx2")},
        "rtx_2060": tensorrt_frame[tensorrt_frame.device == "rtx_2060"],
        "rtx_2060_max_q": tensorrt_frame[tensorrt_frame.device == "rtx_2060_max_q"],
        "pose models": tensorrt_frame[tensorrt_frame.task == "pose"],
        **{runtime: frame[frame.runtime == runtime] for runtime in ("onnxruntime", "pytorch")},
    }


def print_table(
    title: str, groups: dict[str, pandas.DataFrame], format_cells: Callable[[pandas.DataFrame], list[str]]
) -> None:
    print(f"\n{title}")
    for name, group in groups.items():
        print(f"| {name} | {' | '.join(format_cells(group))} |")


def write_plot(frame: pandas.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="Measured, ms", ylabel="Projected, lab left out, ms")
    for runtime, group in frame.groupby("runtime"):
        axes.scatter(group.measured * 1e3, group.by_lab * 1e3, s=10, alpha=0.6, label=runtime)
    limits = np.array([frame.measured.min(), frame.measured.max()]) * 1e3
    for ratio in (1 / 1.4, 1, 1.4):
        axes.plot(limits, limits * ratio, color="grey", linewidth=0.8, linestyle="-" if ratio == 1 else "--")
    axes.legend()
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    rows = read_rows()
    fit = FactorFit(rows)
    estimates = cross_validate(rows, fit)
    low, high = compute_interval_ratios(rows, estimates).T
    frame = build_frame(rows).assign(
        by_lab=[estimate.total_s for estimate in estimates],
        by_family=[estimate.total_s for estimate in cross_validate(rows, fit, "family")],
        plain=compute_roofline_latencies(rows),
        scaled=predict_scaled_roofline,
        ratio=lambda frame: frame.by_lab / frame.measured,
        inside=lambda frame: (frame.ratio * low <= 1) & (frame.ratio * high >= 1),
        width=high / low,
    )
    columns = "rows, median error, 90th percentile, mean tau"
    print_table(f"by_lab: {columns}, inside the interval, median width", select_subsets(frame), summarize_intervals)
    for column in ("plain", "scaled", "by_family"):
        print_table(f"{column}: {columns}", select_subsets(frame), partial(summarize_errors, column=column))
    setups = {" ".join(key): group for key, group in frame.groupby(["lab", "device", "runtime"])}
    print_table("rows, projected over measured", setups, lambda group: [str(len(group)), f"{group.ratio.median():.2f}"])
    if arguments.plot:
        write_plot(frame, arguments.plot)


if __name__ == "__main__":
    main()
