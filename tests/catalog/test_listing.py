import pytest

import roofline
from roofline.catalog.resolver import list_catalogue


def test_models_command_prints_one_line_per_model(cli):
    run = cli("models")
    first_words = [line.split()[0] for line in run.out.splitlines() if line.strip()]
    assert int(first_words[0]) == len(list_catalogue()) >= 60
    assert all(first_words.count(name) == 1 for name in list_catalogue())


def test_models_json_contains_names_and_fractional_scores(cli):
    by_name = {result["name"]: result for result in cli("models", "--format", "json").results}
    assert by_name.keys() == list_catalogue().keys()
    assert by_name["rtmdet-nano-person"]["paradigm"] == "detector"
    assert by_name["rtmpose-m"]["accuracy"][0]["value"] == 0.746


def test_models_counts_macs_of_named_model():
    (model,) = roofline.models("SimpleBaseline_Res50")
    assert (model.name, model.macs, model.uncounted) == ("simplebaseline-res50", 5_426_380_800, ())


def test_models_command_prints_sources_and_reconstruction(cli):
    text = " ".join(cli("models", "rtmpose-m", "mobilenetv3-paf").out.split())
    assert text.startswith("rtmpose-m: 1.92 GMACs and 13.6 M weights at 1x3x256x192")
    for expected in ("AP 74.6 on COCO val2017", "open-mmlab/mmpose", "none recorded", "are guesses", "four finalists"):
        assert expected in text


def test_models_command_suggests_name_and_keeps_valid_results(cli):
    run = cli("models", "rtmpsoe-m", "rtmpose-t", "--format", "json")
    assert (run.status, [result["name"] for result in run.results]) == (2, ["rtmpose-t"])
    assert "Did you mean rtmpose-m?" in run.err
    with pytest.raises(roofline.InputError, match="not in the catalogue"):
        roofline.models("nothing-like-it")
