"""Record the CLI's JSON output over the catalogue, and compare a later tree with the recording.

    python tools/snapshot.py write DIR [--quick]
    python tools/snapshot.py compare DIR [--quick]

The tree under test is the `roofline` package that Python imports, so PYTHONPATH selects it. `--quick` runs a subset
of the cases, and can be compared with a full snapshot. The exit status is 1 on any difference.
"""

import argparse
import contextlib
import io
import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import roofline
from roofline.cli.main import main as run_cli

CHECKOUT = Path(roofline.__file__).parents[1]
SAMPLE_MODELS = "rtmpose-t yolo11n-pose vitpose-small pose-shufflenetv1 mobilenetv3-paf"
BOTH_DEVICES = "-d xavier_nx -d rpi5"
OPTION_VARIANTS = {
    "default": BOTH_DEVICES,
    "tx2": "-d tx2",
    "int8": f"{BOTH_DEVICES} --precision int8",
    "onnxruntime": "-d xavier_nx --runtime onnxruntime",
    "pytorch": "-d xavier_nx --runtime pytorch --precision fp32 --mode 10W",
    "frame": f"{BOTH_DEVICES} --people 3 --overhead-ms 2",
}
# Keys whose string values are sentences for a reader. All other strings are data.
FREE_TEXT_KEYS = frozenset(
    {
        *("assumptions", "beaten_by", "details", "error", "headline", "message", "note", "notes"),
        *("problem", "reason", "remedy", "removed", "stderr", "widened_for", "would_fit"),
    }
)
MAX_REPORTED_PATHS = 25
ABSENT = "<absent>"

JsonPath = tuple[str | int, ...]


class Difference(NamedTuple):
    path: JsonPath
    expected: Any
    actual: Any


def build_cases(quick: bool) -> dict[str, str]:
    """Return the command line of each case, by case name."""
    cases = {}
    for variant, options in OPTION_VARIANTS.items():
        cases[f"project-{variant}"] = f"project {SAMPLE_MODELS} {options}"
        if not quick or variant in ("default", "frame"):
            cases[f"rank-{variant}"] = f"rank {SAMPLE_MODELS} {options} --min-fps 30"
            cases[f"check-{variant}"] = f"check {SAMPLE_MODELS} {options} --min-fps 30 --min-accuracy 60"
    for device in ("xavier_nx", "rpi5"):
        for model in ("rtmpose-t",) if quick else ("rtmpose-t", "yolo11n-pose", "vitpose-small"):
            for grouping in ("layer", "kernel", "op", "module"):
                cases[f"layers-{model}-{device}-{grouping}"] = f"layers {model} -d {device} --by {grouping}"
    if quick:
        return cases
    model_names = sorted(path.stem for path in (CHECKOUT / "models").glob("*.onnx"))
    for variant in ("tx2", "onnxruntime", "pytorch"):
        cases[f"layers-{variant}"] = f"layers yolo11n-pose {OPTION_VARIANTS[variant]} --by kernel"
    for device in ("xavier_nx", "rpi5"):
        cases[f"layers-int8-{device}"] = f"layers vitpose-small -d {device} --precision int8 --by kernel"
        for model in model_names:
            cases[f"layers-{model}-{device}-kernel"] = f"layers {model} -d {device} --by kernel"
    catalogue = " ".join(model_names)
    return cases | {
        "project-catalogue": f"project {catalogue} {BOTH_DEVICES}",
        "rank-catalogue": f"rank {BOTH_DEVICES} --min-fps 30",
        "check-catalogue": f"check {catalogue} {BOTH_DEVICES} --min-fps 5 --max-memory-mb 1500 --max-macs 50G",
        "check-suggestions": "check yolo11s-pose -d xavier_nx --mode 10W --min-fps 40",
        "sweep": "sweep yolo11n-pose -d xavier_nx --min-fps 60 --size 320 --size 640",
    }


def run_case(command_line: str) -> dict[str, Any]:
    """Return the exit status, parsed JSON and stderr of `command_line`, with the checkout's path normalised."""
    stdout, stderr = io.StringIO(), io.StringIO()
    # An empty working directory keeps `check` from discovering a budget file.
    with (
        tempfile.TemporaryDirectory() as working_directory,
        contextlib.chdir(working_directory),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        exit_status = run_cli([*command_line.split(), "--format", "json"])
    output, errors = (stream.getvalue().replace(str(CHECKOUT), "<checkout>") for stream in (stdout, stderr))
    return {"exit_status": exit_status, "output": json.loads(output) if output else None, "stderr": errors}


def find_differences(expected: Any, actual: Any, path: JsonPath = ()) -> Iterator[Difference]:
    """Yield each differing JSON value. Types must match too: 1, 1.0 and true all differ."""
    if isinstance(expected, list) and isinstance(actual, list):
        expected, actual = dict(enumerate(expected)), dict(enumerate(actual))
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            yield from find_differences(expected.get(key, ABSENT), actual.get(key, ABSENT), (*path, key))
    elif type(expected) is not type(actual) or expected != actual:
        yield Difference(path, expected, actual)


def is_free_text(difference: Difference) -> bool:
    """Return whether a sentence was reworded. An added or removed sentence, or a changed number in one, is data."""
    path, *values = difference
    key = next((part for part in reversed(path) if isinstance(part, str)), None)
    if key not in FREE_TEXT_KEYS or not all(isinstance(value, str) and value not in ("", ABSENT) for value in values):
        return False
    expected_numbers, actual_numbers = (sorted(re.findall(r"\d+(?:[.,]\d+)*", value)) for value in values)
    return expected_numbers == actual_numbers


def print_differences(title: str, differences: list[tuple[str, Difference]]) -> None:
    """Print a count and one example for each JSON path, grouped over list indices and cases."""
    groups = defaultdict(list)
    for case_name, difference in differences:
        pattern = "".join("[]" if isinstance(part, int) else f".{part}" for part in difference.path)
        groups[f"{case_name.partition('-')[0]} {pattern}"].append((case_name, difference))
    print(f"{title}: {len(differences)} differences at {len(groups)} paths")
    for pattern, members in list(groups.items())[:MAX_REPORTED_PATHS]:
        case_name, (path, expected, actual) = members[0]
        indices = [part for part in path if isinstance(part, int)]
        print(f"  {len(members):6} x {pattern}, first in {case_name} {indices}: {expected!r:.120} -> {actual!r:.120}")
    if len(groups) > MAX_REPORTED_PATHS:
        print(f"  {len(groups) - MAX_REPORTED_PATHS} more paths omitted")


def write_snapshot(directory: Path, cases: dict[str, str]) -> int:
    directory.mkdir(parents=True, exist_ok=True)
    for case_name, command_line in cases.items():
        result = run_case(command_line)
        if result["output"] is None:
            sys.exit(f"Case {case_name} printed no JSON: {result['stderr']}")
        (directory / f"{case_name}.json").write_text(json.dumps(result), encoding="utf-8")
    print(f"Wrote {len(cases)} cases from {CHECKOUT} to {directory}")
    return 0


def compare_snapshot(directory: Path, cases: dict[str, str]) -> int:
    data_differences: list[tuple[str, Difference]] = []
    text_differences: list[tuple[str, Difference]] = []
    for case_name, command_line in cases.items():
        snapshot_path = directory / f"{case_name}.json"
        if not snapshot_path.is_file():
            sys.exit(f"{snapshot_path} does not exist. Run `write {directory}` on the reference tree first.")
        for difference in find_differences(json.loads(snapshot_path.read_bytes()), run_case(command_line)):
            (text_differences if is_free_text(difference) else data_differences).append((case_name, difference))
    print(f"Compared {len(cases)} cases from {CHECKOUT} with {directory}")
    print_differences("Data", data_differences)
    print_differences("Free text", text_differences)
    return int(bool(data_differences or text_differences))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("write", "compare"))
    parser.add_argument("directory", type=Path, help="the snapshot directory")
    parser.add_argument("--quick", action="store_true", help="run a subset of the cases")
    arguments = parser.parse_args()
    action = write_snapshot if arguments.action == "write" else compare_snapshot
    return action(arguments.directory, build_cases(arguments.quick))


if __name__ == "__main__":
    sys.exit(main())
