"""`roofline project` compared with onnx-tool 1.0.1: whole processes, interleaved, on files with embedded weights.

    pip install . onnx-tool==1.0.1
    python benchmarks/peer.py MODEL.onnx...

It then times `rank` of the catalogue, in runs of onnx-tool on the first model. The exit status is 1 if a figure misses
its target below.
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

from process import COMMAND, Cost, get_median_cost, run_python

PEER_CODE = "import onnx_tool; onnx_tool.model_profile(sys.argv[1])"
MIN_MEAN_SPEEDUP = 3.0
MIN_SPEEDUP = 1.5
MAX_RANK_RUNS = {"one device": (3, "--device", "xavier_nx"), "every device": (8,)}  # the limit, then the options
MAX_PEAK_MIB = 100


def measure_side_by_side(command: list[object], path: Path, run_count: int) -> tuple[Cost, Cost]:
    """Return the median costs of roofline's `command`, and of onnx-tool on `path`."""
    pairs = [(run_python(COMMAND, *command), run_python(PEER_CODE, path)) for _ in range(run_count)]
    return get_median_cost([cost for cost, _ in pairs]), get_median_cost([cost for _, cost in pairs])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    print("| Model | File (MB) | roofline (s) | onnx-tool (s) | Speedup | roofline (MiB) | onnx-tool (MiB) |")
    speedups, peaks_mib = [], []
    for path in arguments.models:
        cost, peer_cost = measure_side_by_side(["project", path, "--device", "xavier_nx"], path, arguments.runs)
        speedups.append(peer_cost.wall_s / cost.wall_s)
        peaks_mib.append(cost.peak_mib)
        times = f"{cost.wall_s:.2f} | {peer_cost.wall_s:.2f} | {speedups[-1]:.1f}x"
        memory = f"{cost.peak_mib:.0f} | {peer_cost.peak_mib:.0f}"
        print(f"| {path.stem} | {path.stat().st_size / 1e6:.0f} | {times} | {memory} |")
    print(f"Geometric mean: {geometric_mean(speedups):.2f}x")
    is_met = geometric_mean(speedups) >= MIN_MEAN_SPEEDUP and min(speedups) >= MIN_SPEEDUP
    for label, (max_ratio, *options) in MAX_RANK_RUNS.items():
        cost, peer_cost = measure_side_by_side(["rank", "--min-fps", 30, *options], arguments.models[0], arguments.runs)
        ratio = cost.wall_s / peer_cost.wall_s
        print(f"rank on {label}: {cost.wall_s:.2f} s, or {ratio:.1f} runs of onnx-tool on {arguments.models[0].stem}")
        is_met &= ratio <= max_ratio
    return int(not is_met or max(peaks_mib) >= MAX_PEAK_MIB)


if __name__ == "__main__":
    sys.exit(main())
