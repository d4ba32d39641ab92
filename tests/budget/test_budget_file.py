import pytest

import roofline
from roofline.budget.config import read_budget_file
from roofline.io.files import get_data_directory
from tests.graphs import save_conv_model

BUDGET_YAML = """
devices: [tx2, nano]
max_macs: 1G
budgets:
  - {name: small, models: "models/a*.onnx", max_macs: 1k}
  - {name: large, models: "models/**/b*", devices: orin_nano}
"""


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models/deep").mkdir(parents=True)
    for name in ("a", "deep/b", "other"):
        save_conv_model(tmp_path / "models", name=name)
    (tmp_path / "models/deep/b.yaml").write_text("paradigm: one-stage")
    (tmp_path / "models/deep/b.txt").write_text("notes")
    (tmp_path / "models/deep/boxes.yaml").write_text("classes: [person]")


def summarize_checks(checks):
    return [(result.budget, result.model, result.device, result.passed) for result in checks]


def test_budgets_inherit_defaults_and_resolve_paths_from_file(tmp_path, models, monkeypatch):
    (tmp_path / "roofline.yaml").write_text(BUDGET_YAML)
    expected = [("small", "a", "tx2", False), ("small", "a", "nano", False), ("large", "b", "orin_nano", True)]
    assert summarize_checks(roofline.check()) == expected
    monkeypatch.chdir(tmp_path / "models/deep")
    assert summarize_checks(roofline.check()) == expected


def test_options_override_budget_file(tmp_path, models):
    (tmp_path / "roofline.yaml").write_text(BUDGET_YAML)
    assert summarize_checks(roofline.check(device="t4", max_macs="1G")) == [
        ("small", "a", "t4", True),
        ("large", "b", "t4", True),
    ]


def test_named_model_uses_matching_budgets_or_defaults(tmp_path, models):
    (tmp_path / "roofline.yaml").write_text(BUDGET_YAML)
    checks = roofline.check([tmp_path / "models/a.onnx", "models/deep/b.onnx", "models/other.onnx"], "t4")
    assert summarize_checks(checks) == [
        ("small", "a", "t4", False),
        ("large", "b", "t4", True),
        (None, "other", "t4", True),
    ]


def test_pyproject_accepts_cli_key_spellings(tmp_path, models):
    (tmp_path / "device.yaml").write_text(
        (get_data_directory("devices") / "tx2.yaml").read_text().replace("name: tx2", "name: custom")
    )
    text = '[tool.roofline]\nmodel = "models\\\\a.onnx"\ndevice = "device.yaml"\nMin-FPS = 1\nmode = 1\n'
    (tmp_path / "pyproject.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    (result,) = roofline.check()
    assert (result.device, result.mode, result.outcomes[0].check) == ("custom", "MAXQ", "min_fps")


def test_budget_file_in_model_directory_is_not_read_as_card(tmp_path):
    save_conv_model(tmp_path)
    (tmp_path / "roofline.yaml").write_text("{models: ., devices: tx2, paradigm: one-stage, min_fps: 1}")
    assert summarize_checks(roofline.check()) == [(None, "model", "tx2", True)]


def test_find_budget_file_stops_at_repository_root(tmp_path, monkeypatch):
    (tmp_path / "roofline.yaml").write_text("min_fps: 1")
    (tmp_path / "inner/.git").mkdir(parents=True)
    (tmp_path / "inner/pyproject.toml").write_text("[tool.ruff]")
    monkeypatch.chdir(tmp_path / "inner")
    with pytest.raises(roofline.InputError, match="No budget"):
        roofline.check(save_conv_model(tmp_path), "tx2")


def test_find_budget_file_rejects_two_candidates(tmp_path):
    (tmp_path / "roofline.yaml").write_text("min_fps: 1")
    (tmp_path / "pyproject.toml").write_text("[tool.roofline]\nmin_fps = 2")
    with pytest.raises(roofline.InputError, match="both contain a budget"):
        roofline.check()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_fsp: 30", "Did you mean min_fps?"),
        ("max_macs: 1G\nmin_fps:", "'min_fps' has no value"),
        ("min_fps: 30\nmin-fps: 3", "given twice"),
        ("min_fps: fast", "min_fps"),
        ("min_fps: true", "min_fps"),
        ("min_fps: -1", "min_fps must be a finite number > 0"),
        ("min_fps: 1\npeople: 0", "people"),
        ("min_fps: 1\nformat: 2", "has format 2"),
        ("budgets: [{min_fps: 1}, {name: unlimited}]", "No budget"),
        ("budgets: [{min_fps: 1}, {min_fps: 1, models: missing/*}]", "matches no ONNX file"),
    ],
)
def test_check_rejects_invalid_budget_file(cli, tmp_path, line, message):
    save_conv_model(tmp_path)
    (tmp_path / "roofline.yaml").write_text(f"models: model.onnx\ndevices: tx2\n{line}")
    run = cli("check")
    assert run.status == 2
    assert message in run.err
    assert ".." not in run.err


def test_check_reports_progress_with_parallel_jobs(tmp_path):
    for index in range(8):
        save_conv_model(tmp_path, (16, 8 * (index + 1)), name=f"m{index}")
    progress_calls = []
    checks = roofline.check(
        ".", "tx2", max_weights=16 * 32 * 9, jobs=2, progress=lambda *arguments: progress_calls.append(arguments)
    )
    assert [result.passed for result in checks] == [True] * 4 + [False] * 4
    assert progress_calls == [(completed, 8) for completed in range(1, 9)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('format: "1"', {}),
        ('{min_fps: "30", batch: "2", overhead_ms: "1.5"}', {"min_fps": 30, "batch": 2, "overhead_ms": 1.5}),
        (
            '{people: 3.0, max_macs: "4.5G", max_regression: "5 %"}',
            {"people": 3, "max_macs": 4.5e9, "max_regression": 5},
        ),
        ('allow_uncounted: "False"', {"allow_uncounted": False}),
        ('{people: "null", name: "null"}', {"name": "null"}),
        ("mode: 8", {"mode": "8"}),
        ("mode: 8.0", {"mode": "8"}),
        ("input: 1x3x8x8", {"inputs": ("1x3x8x8",)}),
        ("input: [a=1x3x8x8, b=1x2]", {"inputs": ("a=1x3x8x8", "b=1x2")}),
    ],
)
def test_read_budget_file_accepts_format_1_spellings(tmp_path, text, expected):
    path = tmp_path / "roofline.yaml"
    path.write_text(text)
    assert read_budget_file(path).defaults.get_values() == expected
