import json
from copy import replace

import pytest

import roofline
from roofline.catalog.licences import is_licence_allowed, parse_licences
from roofline.hardware.loader import list_bundled_devices, load_device


def update_card(model, **fields):
    path = model.with_suffix(".yaml")
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_search_matches_exhaustive_projection(tmp_path, add_model):
    for name, width, score in (("small", 32, 50), ("medium", 256, 69.5), ("large", 384, 70), ("huge", 2048, 80)):
        add_model(name, width, score)
    limits, feasible = {"min_fps": 60, "pipeline": "none"}, []
    for device in map(load_device, list_bundled_devices()):
        for mode in device.modes:
            if mode.stock and mode.budget_w and mode.budget_w <= 15 and device.price and device.price.usd <= 500:
                rows = roofline.rank(tmp_path, device, mode=mode.name, **limits)
                feasible += [row for row in rows if row.meets_slow_end and row.evidence.verified]
    best_value = max(row.accuracy.deployed.value for row in feasible)
    close = [row for row in feasible if row.accuracy.deployed.value >= best_value - 0.01]
    recommendation = roofline.rank(tmp_path, max_watts=15, max_price=500, **limits).recommendation
    assert recommendation.accuracy.deployed.value == best_value
    assert recommendation.cheapest.price_usd == min(row.price_usd for row in close)
    assert recommendation.lowest_power.budget_w == min(row.budget_w for row in close)


def test_unknown_price_or_power_fails_its_filter(add_model):
    model, device = add_model("m", 32, 50), load_device("tx2")
    unpriced = replace(device, price=None)
    assert roofline.rank(model, unpriced, max_price=1e6).recommendation is None
    assert roofline.rank(model, unpriced, max_price=100, price="TX2=$99").recommendation.price_usd == 99
    unmetered = replace(device, modes=tuple(replace(mode, budget_w=None) for mode in device.modes))
    ranking = roofline.rank(model, unmetered, max_watts=1e6)
    assert (list(ranking), ranking.recommendation, "power budget unknown" in ranking.notes[0]) == ([], None, True)


def test_non_stock_mode_is_recommended_only_when_named(add_model):
    model, device = add_model("m", 32, 50), load_device("tx2")
    custom = replace(device.modes[0], name="custom", nvpmodel_id=None, budget_w=1, stock=False)
    device = replace(device, modes=(*device.modes, custom))
    assert roofline.rank(model, device, max_watts=2).recommendation is None
    assert roofline.rank(model, device, mode="2W").recommendation is None
    assert roofline.rank(model, device, mode="custom").recommendation.mode == "custom"


def test_unverified_model_is_not_recommended():
    ranking = roofline.rank("rtmpose-t", "hailo_8")
    assert not ranking[0].evidence.verified
    assert (ranking.recommendation, ranking.verdicts[0].best) == (None, None)


def test_model_without_weights_is_not_recommended(tmp_path, add_model):
    update_card(add_model("paper", 32, 90), weights_published=False)
    add_model("released", 32, 50)
    ranking = roofline.rank(tmp_path, "tx2")
    assert ranking.recommendation.model == ranking.verdicts[0].best == "released"
    assert "paper (no published weights)" in ranking.verdicts[0].details[-1]


def test_options_resolve_per_device(add_model):
    model = add_model("m", 32, 50)
    ranking = roofline.rank(model, ["xavier_nx", "rtx_2060"], mode="15W", price="rtx_2060=1")
    assert [row.device for row in ranking] == ["xavier_nx", "rtx_2060"]
    assert (ranking.recommendation.device, "rtx_2060 cannot take --mode" in ranking.notes[0]) == ("xavier_nx", True)
    assert {row.precision for row in roofline.rank(model, precision="int8")} == {"int8"}


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "MAXM"},
        {"precision": "fp61"},
        {"runtime": "tensorflow"},
        {"price": "tx3=5"},
        {"price": "tx2"},
        {"price": "tx2=cheap"},
        {"licence": "Apache2"},
    ],
)
def test_typo_is_error(add_model, options):
    with pytest.raises(roofline.InputError):
        roofline.rank(add_model("m", 32, 50), **options)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("apache-2.0", True),
        ("GPL-3.0-or-later", True),
        ("AGPL-3.0", False),
        ("MIT OR Apache-2.0", True),
        ("MIT AND Apache-2.0", False),
        ("(Apache-2.0 OR MIT) AND AGPL-3.0-only", False),
        ("Apache-2.0, for the code only", False),
        ("", False),
    ],
)
def test_licence_expression_matching(expression, expected):
    assert is_licence_allowed(expression, parse_licences(["Apache-2.0,gpl-3.0"])) is expected


def test_search_prints_recommendation_first(cli, tmp_path, add_model):
    update_card(add_model("copyleft", 32, 70), licence="AGPL-3.0")
    update_card(add_model("permissive", 32, 50), licence="MIT")
    arguments = "rank", tmp_path, "--licence", "mit", "--max-price", 500, "--max-watts", 15
    assert cli(*arguments).out.startswith("Recommended: permissive on ")
    document = json.loads(cli(*arguments, "-f", "json").out)
    assert {"model", "device", "mode"} <= document["recommendation"].keys()
    assert all(row["licence"] == "MIT" and row["price_usd"] <= 500 for row in document["results"])
    assert cli("rank", tmp_path, "--max-price", 1).out.startswith("No recommendation")


def test_crossover_is_first_people_count_at_which_one_stage_is_faster():
    models = ["rtmpose-s", "rtmo-s"]
    (verdict,) = roofline.rank(models, "xavier_nx").verdicts
    assert (verdict.best_one_stage, verdict.crossover_people > 1) == ("rtmo-s", True)
    for people, expected in ((verdict.crossover_people - 1, "rtmpose-s"), (verdict.crossover_people, "rtmo-s")):
        rows = roofline.project(models, "xavier_nx", people=people)
        assert max(rows, key=lambda row: row.expected.fps).model == expected


def test_report_of_search_charts_price_and_watts(tmp_path, add_model):
    report = roofline.write_report(add_model("m", 32, 50), None, tmp_path / "report.md", max_price=500)
    assert {"accuracy-price.svg", "accuracy-watts.svg"} <= {path.name for path in report.files}
    assert f"Recommended: m on {report.recommendation.device}" in report.files[0].read_text().replace("\\", "")


@pytest.mark.parametrize("name", ["report.md", "report-charts/tx2-rate.svg"])
def test_report_does_not_overwrite_input(tmp_path, add_model, name):
    table = tmp_path / name
    table.parent.mkdir(exist_ok=True)
    table.write_text("model,AP\nm,50\n")
    with pytest.raises(roofline.InputError, match="would overwrite"):
        roofline.write_report(add_model("m", 32), "tx2", tmp_path / "report.md", accuracy=table)
    assert table.read_text() == "model,AP\nm,50\n"


def test_search_uses_fastest_runtime_of_each_device(add_model):
    runtimes = {row.device: row.runtime for row in roofline.rank(add_model("m", 32, 50))}
    assert runtimes.keys() == list_bundled_devices().keys()
    assert (runtimes["rpi5"], runtimes["tx2"]) == ("ncnn", "tensorrt")
