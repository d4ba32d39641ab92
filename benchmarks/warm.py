"""`roofline.project(ModelProto)` compared with onnx-tool 1.0.1 in a warm process, on models with embedded weights.

    pip install . onnx-tool==1.0.1
    python benchmarks/warm.py --warm-up OTHER.onnx MODEL.onnx...

Each sample is a new process that runs both tools on the warm-up model, and then each tool once on the model, so no
cache has seen it. The order of the tools alternates. Times are CPU times, and exclude `onnx.load`. onnx-tool's is that
of `Model`, `shape_infer` and `profile`. The exit status is 1 if the geometric mean of the speedups is under 2x.
"""

import argparse
import gc
import json
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import onnx
import onnx_tool
from process import run_python

import roofline

MIN_SPEEDUP = 2.0
WARM_UP_COUNT = 3
SAMPLE_CODE = "sys.path.append(sys.argv[1]); import warm; warm.print_sample(*sys.argv[2:])"


def run_roofline(model: onnx.ModelProto, device: str) -> None:
    roofline.project(model, device)


def run_peer(model: onnx.ModelProto, device: str) -> None:
    graph = onnx_tool.Model(model).graph
    graph.shape_infer()
    graph.profile()


def print_sample(warm_up_path: str, path: str, device: str, run_index: str) -> None:
    """Print the node count, and each tool's milliseconds on the model at `path`, as JSON."""
    tools = [run_roofline, run_peer] if int(run_index) % 2 else [run_peer, run_roofline]
    for tool in tools * WARM_UP_COUNT:
        tool(onnx.load(warm_up_path), device)
    sample: dict[str, float] = {}
    for tool in tools:
        model = onnx.load(path)  # onnx-tool may modify it
        sample["node_count"] = len(model.graph.node)
        gc.collect()
        start_s = time.process_time()
        tool(model, device)
        sample[tool.__name__] = (time.process_time() - start_s) * 1e3
    print(json.dumps(sample))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--warm-up", type=Path, required=True)
    parser.add_argument("--device", default="xavier_nx")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print("| Model | Nodes | File (MB) | roofline (ms) | onnx-tool (ms) | Speedup |")
    speedups = {}
    for path in arguments.models:
        sample_arguments = Path(__file__).parent, arguments.warm_up, path, arguments.device
        outputs = [run_python(SAMPLE_CODE, *sample_arguments, index).stdout for index in range(arguments.runs)]
        samples = [json.loads(output.splitlines()[-1]) for output in outputs]
        time_ms, peer_ms = (median(sample[tool.__name__] for sample in samples) for tool in (run_roofline, run_peer))
        speedups[path.stem] = peer_ms / time_ms
        size = f"{samples[0]['node_count']} | {path.stat().st_size / 1e6:.0f}"
        print(f"| {path.stem} | {size} | {time_ms:.1f} | {peer_ms:.1f} | {speedups[path.stem]:.2f}x |", flush=True)
    worst_name = min(speedups, key=speedups.__getitem__)
    print(f"Geometric mean: {geometric_mean(speedups.values()):.2f}x. Worst: {speedups[worst_name]:.2f}x, {worst_name}")
    return int(geometric_mean(speedups.values()) < MIN_SPEEDUP)


if __name__ == "__main__":
    sys.exit(main())
