import pytest

import roofline
from roofline.backends.registry import resolve_target
from roofline.hardware.loader import load_device
from roofline.hardware.power import Load, estimate_power
from tools import fit_power


def estimate_watts(mode, load):
    return estimate_power(resolve_target(load_device("orin_nano_super"), mode), 100, load).watts


def test_module_power_rises_with_traffic_and_clock():
    assert estimate_watts("15W", Load(1, 10e9)) < estimate_watts("15W", Load(1, 30e9))
    assert estimate_watts("15W", Load(1, 30e9)) < estimate_watts("25W", Load(1, 30e9))


def test_project_estimates_module_power_and_energy():
    (result,) = roofline.project("yolo11n-pose", "orin_nano_super", mode="15W")
    power = result.power
    assert (power.basis, power.rail, power.budget_w) == ("estimate", "module", 15)
    assert power.low_w < 10.1 < power.high_w  # published for YOLO11n in this mode
    assert power.joules_per_frame == pytest.approx(power.watts / result.expected.fps)


@pytest.mark.parametrize(("device", "mode"), [("agx_orin_64gb", "15W"), ("nano", "MAXN"), ("rtx_2060", None)])
def test_family_without_module_readings_reports_its_budget(device, mode):
    (result,) = roofline.project("rtmpose-t", device, mode=mode)
    assert (result.power.basis, result.power.joules_per_frame) == ("budget", None)


def test_bundled_power_model_matches_evidence():
    readings = fit_power.read_readings()
    model = fit_power.fit_model(readings)
    assert estimate_watts("15W", Load(0.5, 20e9)) == pytest.approx(
        model.idle_w + model.traffic_w * 20 * 0.612 + model.host_w / 2, rel=0.01
    )
