import pytest

import roofline
from tests.graphs import save_conv_model


@pytest.mark.parametrize("by", ["layer", "kernel", "op", "module"])
@pytest.mark.parametrize(("new", "old"), [("rtmpose-s", "rtmpose-t"), ("rtmpose-t", "rtmo-t")])
def test_row_changes_sum_to_latency_difference(by, new, old):
    rows = roofline.layers(new, "xavier_nx", by=by, baseline=old)
    new_ms, old_ms = (result.network.latency_ms for result in roofline.project([new, old], "xavier_nx"))
    assert sum(row.expected_ms for row in rows) == pytest.approx(new_ms)
    assert sum(row.baseline_ms for row in rows) == pytest.approx(old_ms)


def test_removed_layer_has_only_baseline_time(cli, tmp_path):
    old = save_conv_model(tmp_path, size=256, name="old", tail="r = Relu(c) \n [head] y = Softmax<axis=1>(r)")
    new = save_conv_model(tmp_path, size=256, name="new")
    (removed,) = [row for row in roofline.layers(new, "tx2", baseline=old) if row.change == "removed"]
    assert (removed.name, removed.expected_ms) == ("head", 0)
    assert removed.baseline_ms > 0
    text = " ".join(cli("layers", new, "-d", "tx2", "--baseline", old).out.split())
    assert "less time than old" in text
    assert "removed" in text
    assert all("baseline_ms" in row for row in cli("layers", new, "-d", "tx2", "--baseline", old, "-f", "json").results)


def test_top_selects_largest_changes():
    changes = sorted(abs(row.change_ms) for row in roofline.layers("rtmpose-t", "tx2", baseline="rtmpose-s"))
    rows = roofline.layers("rtmpose-t", "tx2", baseline="rtmpose-s", top=3)
    assert [abs(row.change_ms) for row in rows] == changes[:-4:-1]
