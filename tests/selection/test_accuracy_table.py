import pytest

from roofline import InputError
from roofline.catalog.accuracy_table import read_accuracy_table


@pytest.fixture
def read_table(tmp_path):
    def write_and_read(text):
        (tmp_path / "scores.csv").write_text(text)
        return read_accuracy_table(tmp_path / "scores.csv")

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "model,dataset,AP,AR,params\na,Ours,65.2,70,5.4",
        "Name;Data;AP (%);AR (%)\na;Ours;65,2;70",
        "model,dataset,metric,value\na,Ours,AP,0.652\na,Ours,AR,70%\nb,Ours,AP,n/a",
    ],
)
def test_read_accuracy_table_accepts_wide_and_long_layouts(read_table, text):
    actual = {
        name: [(score.metric, score.value, score.dataset) for score in scores]
        for name, scores in read_table(text).scores.items()
    }
    assert actual == {"a": [("AP", 0.652, "Ours"), ("AR", 0.7, "Ours")]}


def test_read_accuracy_table_defaults_dataset_to_file_name(read_table):
    assert read_table("model,AP\na,0.9%").scores["a"][0].dataset == "scores.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,AP\na,65\nb,0.9", "line 3: .* fraction or a percentage"),
        ("model,AP\na,65\nA,66", "line 3: .* second, different AP"),
        ("model,AP\na,165", "line 2"),
        ("model,AP\n,65", "no model"),
        ("model,fps\na,65", "none of its columns"),
        ("model,AP\n", "no scores"),
    ],
)
def test_read_accuracy_table_rejects_invalid_content(read_table, text, message):
    with pytest.raises(InputError, match=message):
        read_table(text)


def test_match_requires_name_to_identify_one_model(read_table, tmp_path):
    models = [("v1/pose", tmp_path / "v1/pose.onnx"), ("v2/pose", tmp_path / "v2/pose.onnx")]
    assert list(map(len, read_table("model,AP\nv2\\pose.onnx,65").match_models(models)[0])) == [0, 1]
    with pytest.raises(InputError, match="may be v1/pose or v2/pose"):
        read_table("model,AP\npose,65").match_models(models)
    with pytest.raises(InputError, match="none of its names"):
        read_table("model,AP\nother,65").match_models(models)
