import pytest

import roofline
from roofline.catalog.measured import compute_model_sha256
from tests.graphs import save_conv_model


def project_expected(model, device="tx2"):
    return roofline.project(model, device, people=1)[0].expected


def project_network_ms(model):
    return roofline.project(model, "tx2")[0].network.latency_ms


def test_rank_orders_by_score_and_marks_pareto_front(tmp_path, add_model):
    add_model("fast", 32, 50)
    add_model("dominated", 128, 50)
    add_model("good", 256, 70)
    add_model("worse", 512, 60)
    add_model("unscored", 16)
    rows = [(row.model, row.rank, row.pareto) for row in roofline.rank(tmp_path, "tx2")]
    assert rows == [
        ("good", 1, True),
        ("worse", 2, False),
        ("fast", 3, True),
        ("dominated", 3, False),
        ("unscored", None, False),
    ]


def test_verdict_distinguishes_expected_rate_from_slow_end(tmp_path, add_model):
    add_model("fast", 32, 50)
    add_model("slow", 1024, 80)
    good = project_expected(add_model("good", 256, 70))
    ranking = roofline.rank(tmp_path, "tx2", min_fps=good.fps)
    (verdict,) = ranking.verdicts
    assert [row.model for row in ranking] == ["good", "fast"]
    assert (verdict.best, verdict.best_at_slow_end) == ("good", "fast")
    assert verdict.headline.startswith("Most accurate at") and verdict.headline.endswith(": fast")
    assert verdict.details[2].startswith("Marginal: good")
    (verdict,) = roofline.rank(tmp_path, "tx2", min_fps=good.low_fps).verdicts
    assert (verdict.best, verdict.best_at_slow_end) == ("good", "good")
    assert verdict.headline.endswith(": good") and not any("Marginal" in line for line in verdict.details)
    (verdict,) = roofline.rank(tmp_path, "tx2", min_fps=1e9).verdicts
    assert (verdict.best, verdict.details[0].startswith("Fastest: fast")) == (None, True)


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ({"tail": "y = local.Mystery(c)"}, "cannot be built"),
        ({"tail": "y = HardSwish(c)"}, "cannot be built"),
        ({"size": 16384}, "too large"),
    ],
)
@pytest.mark.parametrize("limits", [{}, {"min_fps": 1e-4}])
def test_rank_never_recommends_model_with_blocker(tmp_path, add_model, graph, reason, limits):
    blocked = add_model("blocked", 16, 90, **graph)
    assert roofline.rank(blocked, "nano", **limits).verdicts[0].best is None
    add_model("plain", 256, 50)
    ranking = roofline.rank(tmp_path, "nano", **limits)
    (verdict,) = ranking.verdicts
    assert (verdict.best, verdict.best_at_slow_end) == ("plain", "plain")
    assert f"blocked ({reason})" in verdict.details[-1]
    assert [row.model for row in ranking if row.pareto or row.rank] == ["plain"]


def test_rank_applies_memory_limit(tmp_path, add_model):
    small = project_expected(add_model("small", 32, 50))
    add_model("large", 256, 70)
    assert roofline.rank(tmp_path, "tx2", max_memory_mb=small.memory_bytes / 1e6 + 1).verdicts[0].best == "small"
    assert "fits in 10.0 MB" in roofline.rank(tmp_path, "tx2", max_memory_mb=10).verdicts[0].headline


def test_rank_groups_scores_by_benchmark(tmp_path, add_model):
    add_model("a", 32, 50)
    add_model("b", 32, {"value": 60, "dataset": "coco"})
    add_model("mpii", 32, {"value": 90, "dataset": "MPII"})
    add_model("near", 32, {"metric": "MPJPE", "value": 40})
    add_model("far", 32, {"metric": "MPJPE", "value": 80})
    groups = roofline.rank(tmp_path, "tx2").groups
    assert [[row.model for row in group.rows] for group in groups] == [["b", "a"], ["near", "far"], ["mpii"]]
    assert roofline.rank(tmp_path, "tx2", dataset="mpii").verdicts[0].best == "mpii"
    with pytest.raises(roofline.InputError, match="They have: AP on COCO"):
        roofline.rank(tmp_path, "tx2", metric="PCK")


def test_rank_prefers_score_without_flip_test_or_adjusts(add_model):
    flipped = {"value": 72, "protocol": "flip test"}
    (row,) = roofline.rank(add_model("both", 32, flipped, {"value": 70, "protocol": "no flip test"}), "tx2")
    assert row.accuracy.value == 0.7
    assert "flip test" in roofline.rank(add_model("one", 32, flipped), "tx2").verdicts[0].details[-1]


def test_rank_rejects_score_of_other_file_or_input_size(tmp_path, add_model):
    digest = compute_model_sha256(add_model("m", 32))
    model = add_model("m", 32, {"value": 70, "origin": "measured", "sha256": digest})
    assert roofline.rank(model, "tx2", inputs="1x32x128x128")[0].accuracy.value == 0.7
    assert roofline.rank(model, "tx2", inputs="1x32x64x64")[0].accuracy is None
    save_conv_model(tmp_path, name="m")
    ranking = roofline.rank(model, "tx2")
    assert (ranking[0].accuracy, "has changed" in ranking.notes[0]) == (None, True)


def test_rank_scales_only_top_down_latency_with_people(tmp_path, add_model):
    crop_ms = project_network_ms(add_model("top_down", 128, 70, paradigm="top-down"))
    one_stage_ms = project_network_ms(add_model("one_stage", 128, 60))
    detector = add_model("detector", 64, 99, paradigm="detector")
    ranking = roofline.rank(tmp_path, "tx2", people=4, detector=detector, overhead_ms=2, batch=1)
    assert ranking.verdicts[0].best == "top_down"
    expected = [4 * crop_ms + project_network_ms(detector) + 2, one_stage_ms + 2]
    assert [row.expected.latency_ms for row in ranking[:2]] == pytest.approx(expected)
    assert {row.expected.per for row in roofline.rank(tmp_path, "tx2", detector=detector)} == {"frame"}


def test_accuracy_table_overrides_cards(tmp_path, add_model):
    add_model("a", 32, 70)
    add_model("b", 32, 60)
    table = tmp_path / "scores.csv"
    table.write_text("Model;Dataset;AP\nA;Ours;41,5\nb.onnx;Ours;52,5\nnonexistent;Ours;99\n")
    ranking = roofline.rank(tmp_path, "tx2", accuracy=table)
    assert [(row.model, row.accuracy.value) for row in ranking] == [("b", 0.525), ("a", 0.415)]
    assert "nonexistent" in ranking.notes[0]


@pytest.mark.parametrize("output_format", ["table", "markdown", "csv", "json"])
def test_rank_continues_after_invalid_file_and_escapes_names(cli, tmp_path, add_model, output_format):
    add_model("[red]good", 32, 70)
    add_model("unscored", 32)
    (tmp_path / "bad.onnx").write_text("not a model")
    run = cli("rank", tmp_path, "-d", "tx2", "-d", "nano", "--min-fps", 1, "-f", output_format)
    assert (run.status, "bad.onnx" in run.err) == (2, True)
    assert "[red]good" in run.out.replace("\\", "")
    assert "unscored" in run.out


def test_rank_truncates_long_table_but_keeps_pareto_front(cli, tmp_path, add_model):
    for index in range(24):
        add_model(f"m{index:02}", 256 if index else 16, 40 + index)
    truncated, full = (cli("rank", tmp_path, "-d", "tx2", *option).out for option in ([], ["--all"]))
    assert ("m23" in truncated, "m00" in truncated, "m05" in truncated, "m05" in full) == (True, True, False, True)
    assert max(map(len, full.splitlines())) <= 80


def test_rank_matches_table_when_graph_and_card_are_both_named(tmp_path, add_model):
    path = add_model("m", 32, 70)
    table = tmp_path / "scores.csv"
    table.write_text("model,AP\nm,41\n")
    ranking = roofline.rank([path, path.with_suffix(".yaml")], "tx2", accuracy=table)
    assert [(row.model, row.accuracy.value) for row in ranking] == [("m", 0.41)]


@pytest.mark.parametrize(("measurement", "expected"), [("absent", 0.7), ("current", 0.4), ("stale", None)])
def test_rank_and_check_use_same_score(tmp_path, monkeypatch, add_model, measurement, expected):
    monkeypatch.chdir(tmp_path)
    digest = compute_model_sha256(add_model("m", 32)) if measurement == "current" else "f" * 64
    measured = [] if measurement == "absent" else [{"value": 40, "origin": "measured", "sha256": digest}]
    model = add_model("m", 32, 70, *measured)
    ranking = roofline.rank(model, "tx2")
    (outcome,) = roofline.check(model, "tx2", min_accuracy=60)[0].outcomes
    assert (ranking[0].accuracy and ranking[0].accuracy.value) == outcome.value == expected
    assert ranking.verdicts[0].best == (None if expected is None else "m")
    assert outcome.passed is (measurement == "absent")
