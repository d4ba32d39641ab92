"""The size that an error suggests for an input that the graph rejects."""

import pytest

from roofline.errors import InputError
from roofline.workload.counts import load_workload
from tests.graphs import save_model


def save_skip_model(directory, stride, channels_last=False):
    """Save a graph that accepts only sides that are multiples of `stride`."""
    shape, first = ("N,H,W,3", "Transpose<perm=[0,3,1,2]>") if channels_last else ("N,3,H,W", "Relu")
    text = f"""(float[{shape}] x) => (float[] y) {{
        t = {first}(x)
        c = Conv<strides=[{stride},{stride}]>(t, w)
        u = ConvTranspose<strides=[{stride},{stride}]>(c, v)
        y = Concat<axis=1>(t, u)
    }}"""
    return save_model(directory, text, w=(1, 3, 1, 1), v=(1, 1, stride, stride))


@pytest.mark.parametrize(
    ("stride", "requested", "expected"),
    [
        (32, "1x3x1080x1920", "1x3x1088x1920"),
        (8, "1x3x250x190", "1x3x248x192"),
        (64, "2x3x480x640", "2x3x512x640"),
        (32, "1x3x5x5", "1x3x32x32"),
        (32, "1x360x640x3", "1x352x640x3"),
    ],
)
def test_error_suggests_nearest_valid_size(tmp_path, stride, requested, expected):
    path = save_skip_model(tmp_path, stride, channels_last=requested.endswith("x3"))
    with pytest.raises(InputError, match=f"--input {expected}$"):
        load_workload(path, [requested])
    assert load_workload(path, [expected]).macs


def test_error_names_cause_if_no_size_is_valid(tmp_path):
    with pytest.raises(InputError, match="takes 3 channels"):
        load_workload(save_skip_model(tmp_path, 32), ["1x4x100x100"])
