"""Fit the accuracy adjustments to devices/evidence/accuracy_deltas.csv, and print their held-out errors.

    python tools/fit_accuracy.py

Each row is one model's COCO AP in two set-ups. Its `family` is model-labelled. An adjustment is the mean of the
families' means, so that a family with many rows does not dominate, with an 80% prediction interval.
"""

import csv
import json
import math
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

from scipy import stats

ROOT = Path(__file__).parents[1]
EVIDENCE_PATH = ROOT / "devices/evidence/accuracy_deltas.csv"
OUTPUT_PATH = ROOT / "roofline/selection/adjustments.json"
FACTORS = ("flip", "gt_boxes", "int8_top_down", "int8_one_stage", "int8_bottom_up")
REFERENCE_DETECTOR_AP = 0.564  # the boxes that top-down papers share
MIN_HALF_WIDTH = 0.005  # a judgement: the rows of a single family understate the spread between families


class Sample(NamedTuple):
    model: str
    family: str
    change: float  # a fraction of 1


def read_rows() -> list[dict[str, str]]:
    with EVIDENCE_PATH.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def group_samples(rows: list[dict[str, str]]) -> dict[str, list[Sample]]:
    """Group by factor, and the `detector` rows by their detector's person AP."""
    groups = defaultdict(list)
    for row in rows:
        sample = Sample(row["model"], row["family"], (float(row["ap_b"]) - float(row["ap_a"])) / 100)
        if row["factor"] in FACTORS:
            groups[row["factor"]].append(sample)
        elif row["factor"] == "detector" and (match := re.search(r"person AP ([\d.]+)", row["setting_b"])):
            groups[f"detector {match[1]}"].append(sample)
    return groups


def fit_change(samples: list[Sample]) -> dict[str, float]:
    families = dict.fromkeys(sample.family for sample in samples)
    change = fmean(fmean(sample.change for sample in samples if sample.family == family) for family in families)
    half_width = MIN_HALF_WIDTH
    if len(samples) > 1:
        deviation = stdev([sample.change for sample in samples], change)
        quantile = float(stats.t.ppf(0.9, len(samples) - 1))
        half_width = max(half_width, quantile * deviation * math.sqrt(1 + 1 / len(families)))
    return {"change": round(change, 4), "half_width": round(half_width, 4)}


def fit_adjustments(rows: list[dict[str, str]]) -> dict[str, Any]:
    groups = group_samples(rows)
    detectors = {
        round(float(name.split()[1]) / 100, 4): fit_change(samples)
        for name, samples in groups.items()
        if name not in FACTORS
    }
    detectors[REFERENCE_DETECTOR_AP] = {"change": 0.0, "half_width": 0.0}
    return {
        "factors": {name: fit_change(groups[name]) for name in FACTORS},
        "detectors": sorted(detectors.items()),
        "reference_detector_ap": REFERENCE_DETECTOR_AP,
        "mean_ap": round(fmean(float(row["ap_a"]) for row in rows) / 100, 4),
        "worst_int8_change": round(
            min(sample.change for name in FACTORS if name.startswith("int8") for sample in groups[name]), 4
        ),
    }


def print_held_out_errors(rows: list[dict[str, str]]) -> None:
    print("Factor          Change  Left out  Rows  Median error  Unadjusted  In interval")
    for name, samples in group_samples(rows).items():
        key = "family" if len({sample.family for sample in samples}) > 1 else "model"
        errors, covered_count = [], 0
        for sample in samples:
            fit = fit_change([other for other in samples if getattr(other, key) != getattr(sample, key)])
            errors.append(abs(sample.change - fit["change"]))
            covered_count += errors[-1] <= fit["half_width"] + 1e-9
        unadjusted = median(abs(sample.change) for sample in samples)
        print(
            f"{name:15} {100 * fit_change(samples)['change']:+6.1f}  {key:8} {len(samples):5} "
            f"{100 * median(errors):13.2f} {100 * unadjusted:11.2f} {covered_count:12}"
        )


def main() -> None:
    rows = read_rows()
    OUTPUT_PATH.write_text(json.dumps(fit_adjustments(rows), indent=2) + "\n", encoding="utf-8")
    print_held_out_errors(rows)


if __name__ == "__main__":
    main()
