from copy import replace

import pytest

from roofline.hardware.device import HostCpu
from roofline.hardware.host import Host, resolve_host
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.hardware.target import find_mode
from roofline.options import HostPipeline
from roofline.projection.host import HostWorkload, count_host_work, estimate_host_time, load_host_parameters
from roofline.workload.counts import load_workload
from tests.graphs import save_conv_model
from tools.fit_host import fit_host_parameters, read_observations

YOLO_640 = HostWorkload(3 * 640 * 640, 84 * 8400, "one-stage", needs_nms=True)


def estimate_host(device, workload=YOLO_640, mode=None, people=1, pipeline=HostPipeline.python):
    host = resolve_host(device, find_mode(device, mode))
    return estimate_host_time([count_host_work(workload, host, people)], host, pipeline)


@pytest.mark.parametrize(("device_name", "published_ms"), [("xavier_nx", 11.0), ("agx_orin_32gb", 7.1)])
def test_host_time_is_near_published_value(device_name, published_ms):
    assert estimate_host(load_device(device_name)).total_ms == pytest.approx(published_ms, rel=0.3)


@pytest.mark.parametrize("device_name", list_bundled_devices())
def test_device_without_host_cpu_has_similar_host_time(device_name):
    device = load_device(device_name)
    estimate = estimate_host(replace(device, name="custom", title="", host_cpu=None))
    assert 0 < estimate.low_ms < estimate.total_ms < estimate.high_ms
    assert estimate.low_ms < estimate_host(device).total_ms < estimate.high_ms


def test_host_is_inferred_from_hardware_and_not_from_name():
    device = replace(load_device("tx2"), name="agx_orin_64gb", host_cpu=None)
    device = replace(device, gpu=replace(device.gpu, sms=3))
    host = resolve_host(device, find_mode(device))
    assert (host.core, host.is_assumed) == ("cortex-a57", True)


def test_cpu_device_is_its_own_host():
    device = load_device("rpi5")
    assert resolve_host(device, find_mode(device)) == Host("cortex-a76", 2400, 4, has_accelerator=False, has_gpu=False)


def test_host_time_depends_on_mode_and_pipeline():
    device = load_device("xavier_nx")
    default_ms = estimate_host(device).total_ms
    assert estimate_host(device, mode="MODE_20W_2CORE").total_ms > default_ms
    assert estimate_host(device, mode="MODE_10W_DESKTOP").total_ms > default_ms
    assert estimate_host(device, pipeline=HostPipeline.gpu).total_ms < default_ms / 2


def test_unknown_core_widens_interval():
    device = load_device("xavier_nx")
    known, unknown = estimate_host(device), estimate_host(replace(device, host_cpu=HostCpu(core="new", clock_mhz=1420)))
    assert unknown.high_ms / unknown.total_ms > known.high_ms / known.total_ms


def test_grouping_grows_with_people_and_has_little_evidence():
    workload = YOLO_640._replace(paradigm="bottom-up", needs_nms=False)
    one, ten = (estimate_host(load_device("tx2"), workload, people=people) for people in (1, 10))
    assert ten.stage_ms["grouping"] > 2 * one.stage_ms["grouping"]
    assert one.sparse_stages == ("grouping",)


@pytest.mark.parametrize(
    ("tail", "needs_nms"), [("y = Relu(c)", True), ("y, i = TopK(c, k)", False), ("y = Flatten(c)", False)]
)
def test_nms_is_charged_only_for_dense_outputs(tmp_path, tail, needs_nms):
    workload = load_workload(save_conv_model(tmp_path, tail=tail, k=[4]))
    assert HostWorkload.from_workload(workload, "one-stage").needs_nms == needs_nms


def test_bundled_parameters_equal_refit():
    bundled, refitted = load_host_parameters(), fit_host_parameters(read_observations())
    for pipeline, costs in bundled.costs.items():
        assert costs == pytest.approx(refitted.costs[pipeline], rel=0.02)
    assert bundled.jetson_spread.high == pytest.approx(refitted.jetson_spread.high, abs=0.01)
