"""The time and peak memory of each command and of its Python function, on small and large inputs.

    python benchmarks/commands.py [--only TEXT]

It needs 3 GB of scratch space. Each time covers a whole process, and is the median of up to five runs.
"""

import argparse
import os
import tempfile
from pathlib import Path

from large import copy_catalogue_models, write_deep_graph, write_large_weights_graph
from process import COMMAND, Cost, get_median_cost, run_python

from roofline import project

ONE_DEVICE = "--device xavier_nx"
THREE_DEVICES, THREE_DEVICE_NAMES = f"{ONE_DEVICE} --device tx2 --device rtx_2060", "['xavier_nx', 'tx2', 'rtx_2060']"
# Each case is a label, a command line and a Python call.
CASES = [
    ("`--help`", "--help", ""),
    ("`devices`", "devices", "devices()"),
    ("`models`", "models", "models()"),
    *(
        (f"`project`, {label}", f"project {model} {ONE_DEVICE}", f"project('{model}', 'xavier_nx', jobs=None)")
        for label, model in {
            "yolo26s-pose": "yolo26s-pose",
            "5,000 nodes": "deep5k.onnx",
            "50,000 nodes": "deep50k.onnx",
            "a 200 MB file": "heavy200.onnx",
            "a 2 GB file": "heavy2000.onnx",
            "100 models": "many100",
            "1,000 models": "many1000",
        }.items()
    ),
    ("`layers`, yolo26s-pose", f"layers yolo26s-pose {ONE_DEVICE}", "layers('yolo26s-pose', 'xavier_nx')"),
    ("`layers`, 50,000 nodes", f"layers deep50k.onnx {ONE_DEVICE}", "layers('deep50k.onnx', 'xavier_nx')"),
    (
        "`rank`, the catalogue with 3 people",
        f"rank {ONE_DEVICE} --people 3",
        "rank(None, 'xavier_nx', people=3, jobs=None)",
    ),
    ("`rank`, the catalogue on every device", "rank --min-fps 30", "rank(None, min_fps=30, jobs=None)"),
    ("`rank`, 100 models", f"rank many100 {ONE_DEVICE}", "rank('many100', 'xavier_nx', jobs=None)"),
    ("`rank`, 1,000 models", f"rank many1000 {ONE_DEVICE}", "rank('many1000', 'xavier_nx', jobs=None)"),
    (
        "`sweep`, yolo26s-pose",
        f"sweep yolo26s-pose {ONE_DEVICE} --min-fps 30",
        "sweep('yolo26s-pose', 'xavier_nx', min_fps=30)",
    ),
    ("`sweep`, hrnet-w48", f"sweep hrnet-w48 {ONE_DEVICE} --min-fps 9", "sweep('hrnet-w48', 'xavier_nx', min_fps=9)"),
    *(
        (
            f"`check`, {count:,} models on 3 devices",
            f"check many{count} {THREE_DEVICES} --max-macs 1e13 --runtime pytorch",
            f"check('many{count}', {THREE_DEVICE_NAMES}, max_macs=1e13, runtime='pytorch', jobs=None)",
        )
        for count in (20, 100, 1000)
    ),
    *(
        (
            f"`report`, {count:,} models on 3 devices",
            f"report many{count} {THREE_DEVICES} --out report.html",
            f"write_report('many{count}', {THREE_DEVICE_NAMES}, 'report.html', jobs=None)",
        )
        for count in (20, 100, 1000)
    ),
    ("`measure`, rtmpose-s for 2 s", "measure rtmpose-s --threads 1", "measure_models('rtmpose-s', threads=1)"),
    *(
        (
            f"`calibrate --from`, {count} timings",
            f"calibrate --from times{count}.csv --model many100 {ONE_DEVICE} --out mine.yaml",
            f"calibrate('times{count}.csv', 'xavier_nx', 'mine.yaml', models='many100')",
        )
        for count in (3, 100)
    ),
]
_TIME_BUDGET_S = 10


def measure_median_cost(code: str, *arguments: str) -> Cost:
    costs = [run_python(code, *arguments)]
    while len(costs) < 5 and sum(cost.wall_s for cost in costs) < _TIME_BUDGET_S:
        costs.append(run_python(code, *arguments))
    return get_median_cost(costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run only the cases whose label contains this text")
    cases = [case for case in CASES if parser.parse_args().only in case[0]]
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for thousands in (5, 50):
            write_deep_graph(Path(f"deep{thousands}k.onnx"), 1000 * thousands)
        for size_mb in (200, 2000):
            write_large_weights_graph(Path(f"heavy{size_mb}.onnx"), size_mb)
        for count in (20, 100, 1000):
            copy_catalogue_models(Path(f"many{count}"), count)
        for count in (3, 100):
            results = project([f"many100/m{index}.onnx" for index in range(count)], "xavier_nx")
            lines = [f"{result.model},fp16,{1.2 * result.expected.latency_ms}" for result in results]
            Path(f"times{count}.csv").write_text("\n".join(["model,precision,latency_ms", *lines]))
        print("| Job | Command (s) | Function (s) | Command (MiB) |")
        for label, command_line, call in cases:
            command = measure_median_cost(COMMAND, *command_line.split())
            function = f"{measure_median_cost(f'import roofline; roofline.{call}').wall_s:.2f}" if call else "-"
            print(f"| {label} | {command.wall_s:.2f} | {function} | {command.peak_mib:.0f} |", flush=True)


if __name__ == "__main__":
    main()
