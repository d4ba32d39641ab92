import hashlib
import re
from copy import replace

import numpy as np
import onnx
import pytest

from roofline import InputError
from roofline.catalog.card import Accuracy
from roofline.catalog.measured import compute_model_sha256, get_current_scores, save_accuracy
from roofline.catalog.resolver import resolve_model
from roofline.catalog.scores import filter_scores
from tests.evaluation.builders import save_constant_model

PUBLISHED_ENTRY = "{metric: AP, value: 71.80, dataset: 'COCO val2017'}"
CARDS = [
    "name: mine",
    "# top\n---\nname:   'mine'   # why\n\n# end\n...\n",
    "\ufeff# \u00fc\r\nName: mine\r\nAccuracy:\r\n- Metric: AP  # theirs\r\n  value: 71.80\r\n  dataset: x\r\n",
    "accuracy:  # none yet\npreset:\nname: mine\n",
    "accuracy: []  # none yet\npreset: ~\n",
    "name: mine\naccuracy:",
    f"accuracy: [{PUBLISHED_ENTRY},]  # flow\n",
    f"accuracy:\n    -   {PUBLISHED_ENTRY}\n    # - later\n\n# about the name\nname: mine\n",
    f"accuracy:\n- {PUBLISHED_ENTRY}\n\n# about the name\nname: mine\n",
    "accuracy:\n  - metric: AP\n    value: 1\n    dataset: x\n"
    "    source: |\n      one\n      # two\ndescription: >\n  a\n  b\n",
    "accuracy:\n  - &base {metric: AP, value: 1, dataset: x}\n  - <<: *base\n    metric: AR\n",
    "name: &unused mine\npreset: &other {name: yolo}\n",
    '%YAML 1.2\n--- # header\nname: "mine"\n...\n# footer\n',
    '{"name": "mine", "accuracy": []}',
    "  name: mine\n  preset:\n      name: yolo # keep\n",
]


@pytest.fixture
def graph(tmp_path):
    return save_constant_model(tmp_path / "m.onnx", (8, 8), y=np.ones(999))


def create_entry(graph, value=0.5, metric="AP"):
    return Accuracy(metric=metric, value=value, dataset="a: #1", origin="measured", sha256=compute_model_sha256(graph))


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(character in remaining for character in part)


@pytest.mark.parametrize("text", CARDS)
def test_save_accuracy_preserves_existing_card_content(graph, text):
    card = graph.with_suffix(".yaml")
    card.write_bytes(text.encode())
    before = resolve_model(graph).card
    defaults = {"paradigm": "top-down", "preset": {"name": "heatmap", "mean": [1, 2, 3]}}
    save_accuracy(resolve_model(graph), [create_entry(graph), create_entry(graph, metric="AR")], defaults)
    save_accuracy(resolve_model(graph), [create_entry(graph, 0.25)])
    saved, after = card.read_bytes().decode(), resolve_model(graph).card
    # Only whitespace, empty values and a trailing comma may be dropped.
    assert is_subsequence(re.sub(r"\s|\[]|~|,(?=])", "", text), saved)
    assert saved.count("\r\n") == (saved.count("\n") if "\r\n" in text else 0)
    assert set(after.accuracy) == {*before.accuracy, create_entry(graph, 0.25), create_entry(graph, metric="AR")}
    assert after.preset == (before.preset or defaults["preset"])
    assert after.paradigm == "top-down"


def test_save_accuracy_preserves_comment_on_updated_value(graph):
    card = save_accuracy(resolve_model(graph), [create_entry(graph)])
    card.write_text(card.read_text().replace("value: 0.5", "value: 0.5  # too low"))
    save_accuracy(resolve_model(graph), [create_entry(graph, 0.75)])
    assert re.search(r"value: 0\.75 +# too low", card.read_text())


@pytest.mark.parametrize("source", ["a  # inline", "|\n      a"])
def test_save_accuracy_keeps_comments_above_next_key(graph, source):
    suffix = "# about the name\n# second line\nname: mine\n"
    text = f"accuracy:\n  - metric: AP\n    value: 1\n    dataset: x\n    source: {source}\n"
    graph.with_suffix(".yaml").write_text(text + suffix)
    saved = save_accuracy(resolve_model(graph), [create_entry(graph), create_entry(graph, metric="AR")]).read_text()
    assert saved.startswith(text)
    assert saved.endswith(suffix)


def test_save_accuracy_preserves_alias_of_updated_value(graph):
    card = save_accuracy(resolve_model(graph), [create_entry(graph)])
    card.write_text(card.read_text().replace("value: 0.5", "value: &v 0.5") + "published: {gmacs: *v}\n")
    save_accuracy(resolve_model(graph), [create_entry(graph, 0.75)])
    saved = resolve_model(graph).card
    assert (saved.accuracy[0].value, saved.published.gmacs) == (0.75, 0.5)


@pytest.mark.parametrize("suffix", ["  - {<<: *base, metric: AR}\n", "input: [a,  # comment\n  b]\n"])
def test_save_accuracy_rejects_edit_that_changes_other_value_or_drops_comment(graph, suffix):
    card = save_accuracy(resolve_model(graph), [create_entry(graph)])
    card.write_text(text := card.read_text().replace("- metric", "- &base\n    metric") + suffix)
    with pytest.raises(InputError, match=r"not modified.*AP 0\.75"):
        save_accuracy(resolve_model(graph), [create_entry(graph, 0.75)])
    assert card.read_text() == text


def test_save_accuracy_rejects_unrelated_file_and_bundled_card(graph):
    graph.with_suffix(".yaml").write_text("graph: other.onnx")
    with pytest.raises(InputError, match="the card is named after"):
        save_accuracy(resolve_model(graph), [create_entry(graph)])
    with pytest.raises(InputError, match="bundled catalogue"):
        save_accuracy(resolve_model("rtmpose-t"), [create_entry(graph)])


def test_get_current_scores_drops_only_measured_entries_after_weights_change(graph):
    assert compute_model_sha256(graph) == hashlib.sha256(graph.read_bytes()).hexdigest()
    onnx.save(onnx.load(graph), graph, save_as_external_data=True, location="m.data")
    graph.with_suffix(".yaml").write_text(f"accuracy:\n- {PUBLISHED_ENTRY}\n")
    save_accuracy(resolve_model(graph), [create_entry(graph)])
    assert len(get_current_scores(resolve_model(graph))[0]) == 2
    weights = graph.with_suffix(".data")
    weights.write_bytes(bytes(weights.stat().st_size))
    (published,), (warning,) = get_current_scores(resolve_model(graph))
    assert published.origin == "published"
    assert "has changed" in warning
    weights.unlink()
    assert "is missing from its directory" in get_current_scores(resolve_model(graph))[1][0]


@pytest.mark.parametrize("step", [1, -1])
def test_get_current_scores_keeps_best_preset_of_each_setup(graph, step):
    value_by_protocol = {
        "no flip test; preset heatmap, channels bgr": 0.4,
        "no flip test; preset heatmap": 0.5,
        "flip test; preset heatmap": 0.6,
        "no flip test; preset heatmap, sigmas 0.5 0.5": 0.9,
    }
    entries = [replace(create_entry(graph, value), protocol=text) for text, value in value_by_protocol.items()]
    save_accuracy(resolve_model(graph), entries[::step])
    assert sorted(score.value for score in get_current_scores(resolve_model(graph))[0]) == [0.5, 0.6, 0.9]


@pytest.mark.parametrize(("dataset", "expected"), [("orchard", [0.5]), ("orchard (first", [0.9]), (None, [0.9, 0.5])])
def test_filter_scores_prefers_whole_data_set_to_subset(dataset, expected):
    scores = [
        Accuracy(metric="AP", value=0.9, dataset="orchard (first 10 of 132 images, labels 8ca40840)"),
        Accuracy(metric="AP", value=0.5, dataset="orchard (132 images, labels 60eee3ef)"),
    ]
    assert [score.value for score in filter_scores(scores, "AP", dataset)] == expected
