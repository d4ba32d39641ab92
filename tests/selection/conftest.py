import json

import pytest

from tests.graphs import save_conv_model


@pytest.fixture
def add_model(tmp_path):
    def save_model_and_card(name, width, *scores, paradigm="one-stage", size=128, **graph):
        """Save a model with `scores`, each an AP on COCO or a dictionary that overrides keys of such an entry."""
        path = save_conv_model(tmp_path, (width, width), size, name, **graph)
        defaults = {"metric": "AP", "dataset": "COCO"}
        entries = [defaults | (score if isinstance(score, dict) else {"value": score}) for score in scores]
        path.with_suffix(".yaml").write_text(json.dumps({"paradigm": paradigm, "accuracy": entries}))
        return path

    return save_model_and_card
