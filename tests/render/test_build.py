import shutil
import subprocess
import sys
from pathlib import Path

import roofline
from roofline.formatting import format_number

REPORTS = Path(__file__).parents[2] / "reports"


def list_output_files(directory):
    return {path.relative_to(directory) for suffix in ("md", "html", "svg") for path in directory.rglob(f"*.{suffix}")}


def test_build_script_reproduces_committed_reports(tmp_path):
    process = subprocess.run([sys.executable, REPORTS / "build.py", tmp_path], capture_output=True, text=True)
    if shutil.which("chromium"):
        assert process.returncode == 0 and (tmp_path / "example.png").is_file(), process.stderr
    else:
        assert process.returncode == 1 and "no `chromium` on PATH" in process.stderr
    assert list_output_files(tmp_path) == list_output_files(REPORTS) - {Path("README.md")}
    for built_path in tmp_path.glob("*.md"):
        report_path = REPORTS / built_path.name
        rebuilt_text = (tmp_path / report_path.name).read_text(encoding="utf-8")
        assert rebuilt_text == report_path.read_text(encoding="utf-8"), "stale report: run `python reports/build.py`"
    for name, model in (("survey.md", "mobilenetv3-paf"), ("ead-yolo.md", "ead-yolo")):
        (result,) = roofline.project(model, "xavier_nx")
        rate = f"{format_number(result.expected.fps)} ({format_number(result.expected.low_fps)} to "
        assert rate in (tmp_path / name).read_text(encoding="utf-8").split("\n## ")[1]
