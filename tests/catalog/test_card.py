import pytest

from roofline import InputError
from roofline.catalog.card import Origin, read_card


@pytest.fixture
def parse_card(tmp_path):
    def write_and_read(text):
        (tmp_path / "pose.yaml").write_text(text, newline="")
        return read_card(tmp_path / "pose.yaml")

    return write_and_read


def test_read_card_derives_defaults_from_file_name(parse_card):
    card = parse_card("format: 1")
    assert (card.name, card.graph, card.inputs, card.paradigm, card.accuracy) == ("pose", "pose.onnx", (), None, ())


def test_read_card_accepts_bom_crlf_and_any_letter_case(parse_card):
    card = parse_card("\ufeffName: v3\r\nPARADIGM: Top Down\r\ninput: 1x3x256x192\r\nsource:\r\n")
    assert (card.name, card.paradigm, card.inputs) == ("v3", "top-down", ("1x3x256x192",))


@pytest.mark.parametrize(
    ("metric", "raw_value", "value"),
    [("AP", "71.6", 0.716), ("AP", "0.716", 0.716), ("AP", "'71.6'", 0.716), ("PA-MPJPE", "120.5", 120.5)],
)
def test_read_card_converts_scores_to_fractions_and_preserves_distances(parse_card, metric, raw_value, value):
    (entry,) = parse_card(
        f"accuracy: [{{metric: {metric}, value: {raw_value}, dataset: D, origin: Measured}}]"
    ).accuracy
    assert (entry.value, entry.origin, entry.lower_is_better) == (value, "measured", metric != "AP")
    assert entry.origin is Origin.measured


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("paradgim: top-down", "Did you mean paradigm"),
        ("paradigm: two-stage", "Choose from: top-down"),
        ("format: 2", "has format 2"),
        ("accuracy: [{metric: AP, value: 70}]", "'dataset' is missing"),
        ("accuracy: [{metric: AP, value: 170, dataset: D}]", "AP is 170"),
        ("accuracy: [{metric: AP, value: -1, dataset: D}]", "AP is -1"),
        ("accuracy: [{metric: AP, value: .nan, dataset: D}]", "not a finite number"),
        ("accuracy: [{metric: AP, value: 70, dataset: D, origin: guessed}]", "Unknown origin"),
        ("name: [", "not valid YAML"),
    ],
)
def test_read_card_error_names_file_and_cause(parse_card, text, cause):
    with pytest.raises(InputError, match=f"pose.yaml.*{cause}"):
        parse_card(text)
