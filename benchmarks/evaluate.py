"""Time and memory of `roofline evaluate` and `posture`, each run in a separate process.

    python benchmarks/evaluate.py scoring
    python benchmarks/evaluate.py model MODEL.onnx --preset yolo --annotations FILE --images DIR
    python benchmarks/evaluate.py memory MODEL.onnx --preset yolo

The exit status is 1 if a target is missed.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from process import COMMAND, Cost, run_python

MAX_OVERHEAD_FRACTION = 0.2
MAX_MEMORY_GROWTH = 1.1  # for ten times the images
MAX_COST_GROWTH = 12  # for ten times the people

_EVALUATE = "import roofline; roofline.evaluate(annotations=sys.argv[1], predictions=sys.argv[2])"
_POSTURE = "import roofline; roofline.posture(sys.argv[2], labels=sys.argv[1])"


def run_evaluate(*arguments: object) -> Cost:
    return run_python(COMMAND, "evaluate", *arguments, "--format", "json")


def write_dataset(
    directory: Path, person_count: int, people_per_image: int, predictions_per_person: int
) -> tuple[Path, Path]:
    """Write randomly positioned annotations, and `predictions_per_person` noisy predictions of each."""
    generator = np.random.default_rng(0)
    sizes = generator.uniform(30, 250, (person_count, 1, 1))
    points = generator.uniform(0, 250 * people_per_image**0.5, (person_count, 1, 2)) + sizes * generator.random(
        (person_count, 17, 2)
    ) * (0.4, 1)

    def generate_rows(points: np.ndarray, flag: int) -> Iterator[dict[str, Any]]:
        for index, joints in enumerate(np.insert(points.round(1), 2, flag, axis=2)):
            yield {"image_id": index // people_per_image, "category_id": 1, "keypoints": joints.ravel().tolist()}

    images = [{"id": index, "file_name": "image.jpg"} for index in range(person_count // people_per_image)]
    results = [
        row | {"score": round(generator.random(), 4)}
        for _ in range(predictions_per_person)
        for row in generate_rows(points + 0.02 * sizes * generator.normal(size=points.shape), 1)
    ]
    annotations = [row | {"posture": "standing"} for row in generate_rows(points, 2)]
    (directory / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    (directory / "results.json").write_text(json.dumps(results))
    return directory / "labels.json", directory / "results.json"


def benchmark_scoring(directory: Path, _: list[str]) -> bool:
    """Measure scoring without inference, for 5,000 and 50,000 people."""
    meets_target = True
    for people_per_image, predictions_per_person in ((1, 1), (5, 1), (5, 4), (1000, 1)):
        small_costs, large_costs = (
            measure_scoring(*write_dataset(directory, person_count, people_per_image, predictions_per_person))
            for person_count in (5_000, 50_000)
        )
        print(f"People per image: {people_per_image}. Predictions per person: {predictions_per_person}.")
        for interface, small in small_costs.items():
            large = large_costs[interface]
            seconds, megabytes = (
                f"{small.wall_s:.1f} and {large.wall_s:.1f}",
                f"{small.peak_mib:.0f} and {large.peak_mib:.0f}",
            )
            print(f"  {interface:<20}{seconds} s, {megabytes} MiB")
            meets_target &= max(large.wall_s / small.wall_s, large.peak_mib / small.peak_mib) < MAX_COST_GROWTH
    return meets_target


def measure_scoring(labels: Path, results: Path) -> dict[str, Cost]:
    return {
        "evaluate, command": run_evaluate("--annotations", labels, "--predictions", results),
        "evaluate, Python": run_python(_EVALUATE, labels, results),
        "posture, command": run_python(COMMAND, "posture", results, "--labels", labels, "--format", "json"),
        "posture, Python": run_python(_POSTURE, labels, results),
    }


def benchmark_model(_: Path, arguments: list[str]) -> bool:
    """Measure the fraction of a run, start-up included, that is not inference."""
    cost = run_evaluate(*arguments)
    (result,) = json.loads(cost.stdout)["results"]
    overhead_fraction = 1 - result["run"]["inference_s"] / cost.wall_s
    ap = result["metrics"]["ap"]
    print(
        f"AP {ap:.4f} in {cost.wall_s:.1f} s, {overhead_fraction:.1%} of it outside inference, {cost.peak_mib:.0f} MiB"
    )
    return bool(overhead_fraction < MAX_OVERHEAD_FRACTION)


def benchmark_memory(directory: Path, arguments: list[str]) -> bool:
    """Measure peak memory for 10 and for 100 images of 12 megapixels."""
    Image.radial_gradient("L").resize((4000, 3000)).convert("RGB").save(directory / "image.jpg")
    peaks = []
    for images in (10, 100):
        labels, _ = write_dataset(directory, images, 1, 0)
        peaks.append(run_evaluate(*arguments, "--annotations", labels, "--images", directory).peak_mib)
        print(f"{12 * images:>5,} megapixels read: {peaks[-1]:.0f} MiB")
    return peaks[1] < MAX_MEMORY_GROWTH * peaks[0]


if __name__ == "__main__":
    benchmarks = {"scoring": benchmark_scoring, "model": benchmark_model, "memory": benchmark_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for roofline evaluate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        sys.exit(0 if benchmarks[options.benchmark](Path(temporary_directory), options.arguments) else 1)
