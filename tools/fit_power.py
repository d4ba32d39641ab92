"""Fit the module power model to devices/evidence/power.csv, and print its errors: `python -m tools.fit_power`."""

import msgspec
import numpy as np
import pandas
from scipy.optimize import nnls

from roofline.backends.cost_model import FloatArray
from roofline.backends.registry import get_backend, resolve_target
from roofline.hardware.loader import load_device
from roofline.hardware.power import PARAMETERS_PATH, Load, ModulePowerModel, compute_power_features
from roofline.io.files import get_data_directory
from tools.fit.tables import read_table

EVIDENCE_DIRECTORY = get_data_directory("devices") / "evidence"
MODULE_RAIL = "VDD_IN"
FEATURES = ["traffic", "host"]


def read_readings() -> pandas.DataFrame:
    """Return the readings of the module's rail, with the features of each at its measured rate."""
    readings = pandas.read_csv(EVIDENCE_DIRECTORY / "power.csv").query("rail == @MODULE_RAIL").reset_index()
    rows = []
    for row in readings.itertuples():
        graph = read_table(EVIDENCE_DIRECTORY / "graphs" / f"{row.model}@1x3x{row.input_h}x{row.input_w}.json.gz")
        target = resolve_target(load_device(row.device), row.power_mode, row.runtime.split()[0], row.precision)
        backend = get_backend(target)
        traffic_bytes = backend.plan_kernels(graph, target).traffic_bytes
        load = Load(row.latency_ms * row.frames_per_s / 1e3, traffic_bytes * row.frames_per_s)
        rows.append((*compute_power_features(target, load), target.device.architecture, target.units))
    readings[[*FEATURES, "architecture", "sms"]] = pandas.DataFrame(rows)
    return readings.assign(lab=readings.source.str.partition("/")[0], mode=readings.device + readings.power_mode)


def fit_coefficients(readings: pandas.DataFrame) -> FloatArray:
    """Minimise the relative error of the total, given each reading's own idle power."""
    return nnls(readings[FEATURES].div(readings.watts, axis=0), 1 - readings.idle_w / readings.watts)[0]


def predict_held_out(readings: pandas.DataFrame, column: str, *, use_own_idle: bool = False) -> pandas.Series:
    predictions = []
    for _, test in readings.groupby(column):
        training = readings.drop(test.index)
        idle_w = test.idle_w if use_own_idle else training.idle_w.median()
        predictions.append(test[FEATURES] @ fit_coefficients(training) + idle_w)
    return pandas.concat(predictions).sort_index()


def fit_model(readings: pandas.DataFrame) -> ModulePowerModel:
    low_ratio, high_ratio = np.quantile(readings.watts / predict_held_out(readings, "lab"), (0.1, 0.9))
    values = (readings.idle_w.median(), *fit_coefficients(readings), low_ratio, high_ratio)
    return ModulePowerModel(int(readings.sms.max()), *(round(float(value), 3) for value in values))


def main() -> None:
    readings = read_readings()
    models = {architecture: fit_model(group) for architecture, group in readings.groupby("architecture")}
    PARAMETERS_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(models), indent=1) + b"\n")
    largest_lab = readings[readings.lab == readings.lab.mode()[0]]
    for title, rows, column, use_own_idle in (
        ("labs left out", readings, "lab", False),
        ("labs left out, idle power known", readings, "lab", True),
        ("modes of one board left out", largest_lab, "mode", False),
    ):
        errors = (predict_held_out(rows, column, use_own_idle=use_own_idle) / rows.watts - 1).abs()
        print(f"{title}: {len(rows)} rows, median {errors.median():.0%}, 90th percentile {errors.quantile(0.9):.0%}")


if __name__ == "__main__":
    main()
