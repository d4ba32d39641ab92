import roofline
from tests.graphs import save_model


def test_default_frame_is_unknown_for_network_with_uncounted_node(tmp_path):
    text = "(float[1,3,64,64] x) => (float[1,8,64,64] y) { a = Conv(x, w) \n y = local.Mystery(a) }"
    (result,) = roofline.project(save_model(tmp_path, text, w=(8, 3, 1, 1)), "rpi5")
    assert result.uncounted
    assert result.default_frame is None
