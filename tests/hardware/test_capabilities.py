import pickle
from copy import replace
from pathlib import Path

import pytest

from roofline.hardware.capabilities import find_bundled_equivalent
from roofline.hardware.device import Rates
from roofline.hardware.loader import list_bundled_devices, load_device


def test_find_bundled_equivalent_ignores_name_title_and_memory():
    for name in list_bundled_devices():
        device = load_device(name)
        assert find_bundled_equivalent(device) == name
        assert find_bundled_equivalent(replace(device, name="mine", title="Mine", memory_mib=999)) == name


@pytest.mark.parametrize(
    ("stem", "expected"),
    [("rpi5", "rpi5"), ("tx2", "tx2"), ("xavier_nx_slow", "xavier_nx"), ("rtx_2060_onnxruntime", "rtx_2060")],
)
def test_find_bundled_equivalent_accepts_format1_file(stem, expected):
    assert find_bundled_equivalent(load_device(Path(__file__).parents[1] / f"data/format1/{stem}.yaml")) == expected


def test_find_bundled_equivalent_rejects_edited_hardware():
    device = load_device("xavier_nx")
    for changes in (
        {"gpu": replace(device.gpu, sms=40)},
        {"gpu": replace(device.gpu, tensor_ops_per_sm_clock=Rates())},
        {"modes": tuple(replace(mode, bandwidth_gb_s=400) for mode in device.modes)},
    ):
        assert find_bundled_equivalent(replace(device, **changes)) is None


@pytest.mark.parametrize("name", ["tx2", "gtx_1660_ti", "xavier_nx", "rpi5"])
def test_device_keeps_bundled_equivalent_in_worker_process(name):
    assert find_bundled_equivalent(pickle.loads(pickle.dumps(load_device(name)))) == name
