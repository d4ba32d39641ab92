"""The advice of `rank` reproduces with `check`, and its text fits a terminal."""

import json
import shlex

import pytest

import roofline
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.options import RankOptions
from roofline.render.document import Paragraph, Style
from roofline.render.terminal import render_terminal_blocks
from roofline.selection.setups import plan_setups


def run_check_command(cli, choice):
    run = cli(*shlex.split(choice.check_command)[1:], "-f", "json")
    (result,) = json.loads(run.out)["results"]
    setup = result["mode"], result["runtime"], result["precision"]
    assert (run.status, setup) == (0, (choice.mode, choice.runtime, choice.precision))
    assert result["expected"]["fps"] == pytest.approx(choice.fps)


@pytest.mark.parametrize(
    "options",
    [
        {"max_price": 160},
        {"max_watts": 10, "people": 3, "pipeline": "gpu", "detector_interval": 2, "detector_input": 416},
        {"max_price": 260, "precision": "int8", "overhead_ms": 0.25, "max_memory_mb": 3000, "metric": "AP"},
    ],
)
def test_check_command_reproduces_each_choice_of_search(cli, options):
    ranking = roofline.rank("pose-mobilenetv2", min_fps=5, **options)
    assert len(ranking.boards) > 1
    for choice in ranking.boards:
        run_check_command(cli, choice)


def test_check_command_quotes_model_and_device_paths(cli, tmp_path, add_model):
    device_path = tmp_path / "my board.yaml"
    device_path.write_text(list_bundled_devices()["xavier_nx"].read_text())
    model = add_model("it's $mine", 32, 50)
    ranking = roofline.rank(model, device_path, min_fps=1, max_watts=10, runtime_version="8.2")
    run_check_command(cli, ranking.recommendation)
    assert roofline.rank(model, load_device("tx2"), min_fps=1).recommendation.check_command is None


def test_rank_names_faster_runtime_of_named_cpu(add_model):
    model = add_model("m", 32, 50)
    assert "--runtime ncnn" in roofline.rank(model, "rpi5").notes[0]
    assert roofline.rank(model, "rpi5", runtime="onnxruntime").notes == []


def test_unverified_detector_prevents_recommendation():
    assert roofline.rank("pose-mobilenetv2", "hailo_8").recommendation
    ranking = roofline.rank("pose-mobilenetv2", "hailo_8", detector="rtmo-t")
    assert (ranking[0].evidence.verified, ranking.recommendation) == (False, None)


def test_mode_with_lower_clock_does_not_dominate():
    plan = plan_setups("orin_nx_8gb", RankOptions(max_watts=20))
    setups = {setup.mode.name: setup for setup in plan.primary + plan.alternatives}
    assert setups["15W"].dominates(setups["10W"]) and not setups["20W"].dominates(setups["15W"])


def test_board_table_shows_marginal_models_and_explains_absent_devices(cli, tmp_path, add_model):
    add_model("small", 32, 30)
    good = roofline.project(add_model("good", 256, 70), "tx2", people=1)[0].expected
    lines = cli("rank", tmp_path, "-d", "tx2", "-d", "rpi4", "--min-fps", good.fps * 0.99).out.splitlines()
    rows = [line.split() for line in lines if line.startswith("tx2  ")]
    assert [(row[4], row[-1].endswith("?")) for row in rows] == [("small", False), ("good", True)]
    assert "Too slow: tx2, rpi4." in cli("rank", tmp_path, "-d", "tx2", "-d", "rpi4", "--min-fps", 1e6).out


def test_verdict_lines_are_labelled_and_fit_80_columns():
    ranking = roofline.rank(
        ["rtmpose-s", "rtmpose-l", "rtmo-s"], ["xavier_nx", "hailo_8", "rpi4"], min_fps=30, people=3
    )
    for verdict in ranking.verdicts:
        assert len(verdict.headline) <= 80
        assert all(
            len(label) <= 9 and 0 < len(text) <= 69 for label, text in (d.split(": ", 1) for d in verdict.details)
        )


def test_wrapped_command_has_same_arguments():
    command = "roofline check rtmpose-l_384x288 --device orin_nano_super --mode 15W --people 3 --min-fps 30"
    text = render_terminal_blocks([Paragraph(command, Style.command)], 60)
    assert max(map(len, text.splitlines())) <= 60
    assert shlex.split(text.replace("\\\n", "")) == ["$", *shlex.split(command)]


def test_unverified_model_does_not_displace_verified_one_from_front():
    rows = roofline.rank(["rtmpose-s", "yolo11n-pose"], "hailo_8")
    assert [(row.model, row.rank, row.pareto) for row in rows] == [("rtmpose-s", 1, False), ("yolo11n-pose", 2, True)]


def test_search_without_scores_lists_cheapest_sufficient_device_first(cli, add_model):
    model = add_model("mine", 64)
    sufficient = [row for row in roofline.rank(model, min_fps=30, max_price=500) if row.meets_slow_end]
    cheapest = min(sufficient, key=lambda row: row.price_usd)
    lines = cli("rank", model, "--min-fps", 30, "--max-price", 500).out.splitlines()
    assert lines[0] == "No recommendation: no model has a score"
    device, mode, *_, status = lines[lines.index("mine on each device:") + 3].split()
    assert (device, mode, status) == (cheapest.device, cheapest.mode, "yes")


def test_single_device_leads_with_recommendation_in_another_mode(cli):
    ranking = roofline.rank("pose-mobilenetv2", "orin_nx_8gb", max_watts=20)
    assert ranking.recommendation.mode != ranking[0].mode
    headline = cli("rank", "pose-mobilenetv2", "-d", "orin_nx_8gb", "--max-watts", 20).out.splitlines()[0]
    assert headline.endswith(f"mode {ranking.recommendation.mode}")


def test_sweep_headline_agrees_with_check(cli, add_model):
    model = add_model("m", 64)
    expected = roofline.project(model, "tx2", people=1)[0].expected
    for status, min_fps in {"reaches": expected.low_fps, "marginal": expected.fps, "misses": expected.high_fps}.items():
        arguments = model, "-d", "tx2", "--min-fps", min_fps * 0.99
        assert status in cli("sweep", *arguments, "--size", 128).out.splitlines()[0]
        assert (cli("check", *arguments).status == 0) is (status == "reaches")


def test_search_uses_default_runtime_for_model_that_fastest_cannot_build(cli):
    ranking = roofline.rank(["yolo26n-pose", "yolo11n-pose"], min_fps=1, max_price=80)
    runtimes = {row.model: row.runtime for row in ranking if row.device == "rpi5"}
    assert runtimes == {"yolo26n-pose": "onnxruntime", "yolo11n-pose": "ncnn"}
    assert ranking.recommendation.model == "yolo26n-pose"
    run_check_command(cli, ranking.recommendation)
