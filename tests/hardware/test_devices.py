import pytest

from roofline import InputError, devices, project
from roofline.backends.registry import resolve_target
from roofline.hardware.loader import list_bundled_devices, load_device
from roofline.hardware.target import find_mode
from tests.graphs import save_conv_model

XAVIER_NX_YAML = list_bundled_devices()["xavier_nx"].read_text()


@pytest.mark.parametrize("name", list_bundled_devices())
def test_bundled_device_has_sources_and_valid_projection(name, tmp_path):
    device = load_device(name)
    assert (device.name, bool(device.sources)) == (name, True)
    expected = project(save_conv_model(tmp_path), name)[0].expected
    assert 0 < expected.low_ms < expected.latency_ms < expected.high_ms


@pytest.mark.parametrize(
    ("name", "precision", "published_tflops"),
    [("rtx_2060", "fp32", 6.45), ("rtx_2060_super", "fp32", 7.18), ("tx2", "fp16", 1.33), ("t4", "fp16", 65)],
)
def test_peak_flops_match_published_values(name, precision, published_tflops):
    target = resolve_target(load_device(name), precision=precision)
    assert target.peak_flops == pytest.approx(published_tflops * 1e12, rel=0.005)


@pytest.mark.parametrize("requested", ["Xavier-NX", "xavier nx", "Jetson Xavier NX"])
def test_devices_ignores_case_separators_and_jetson_prefix(requested):
    assert devices(requested)[0].name == "xavier_nx"


def test_load_device_suggests_similar_name():
    with pytest.raises(InputError, match="xavier_nx"):
        load_device("xaver_nx")


@pytest.mark.parametrize(
    ("requested", "name"),
    [(None, "MODE_20W_6CORE"), ("10W", "MODE_10W_4CORE"), ("5", "MODE_10W_DESKTOP"), ("15w_2core", "MODE_15W_2CORE")],
)
def test_find_mode_resolves_default_budget_id_and_name(requested, name):
    assert find_mode(load_device("xavier_nx"), requested).name == name


def test_resolve_target_rejects_int8_on_tx2_and_falls_back_for_quantised_graph():
    with pytest.raises(InputError, match=r"no INT8.*--precision fp16"):
        resolve_target(load_device("tx2"), precision="INT8")
    assert resolve_target(load_device("tx2"), quantised=True).precision == "fp16"
    assert resolve_target(load_device("xavier_nx"), quantised=True).precision == "int8"


def test_renamed_device_file_projects_like_bundled_device(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(XAVIER_NX_YAML.replace("name: xavier_nx", "name: mine").replace("\n", "\r\n").encode("utf-8-sig"))
    custom, bundled = project(save_conv_model(tmp_path), [path, "xavier_nx"])
    assert (custom.device, custom.roofline) == ("mine", bundled.roofline)
    assert custom.expected.latency_ms == bundled.expected.latency_ms


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("l2_cache_kib", "l2_cache_kb", "l2_cache_kb.*l2_cache_kib"),
        ("sms: 6", "sms: -6", "gpu.sms"),
        ("clock_mhz: 510", "clock_mhz: 0.51", "clock_mhz"),
        ("bandwidth_gb_s: 59.7", "bandwidth_gb_s: .nan", "bandwidth_gb_s"),
        ("format: 1", "format: 2", "format"),
        ("architecture: volta", "architecture: voltaa", "volta"),
        ("boot_mode: MODE_10W_DESKTOP", "boot_mode: MAXN", "boot_mode"),
        ("memory_mib: 6840", "memory_mib: 6840\nmemory_mib: 100", "duplicate key"),
        ("  sms: 6", "\tsms: 6", "line 8"),
    ],
)
def test_load_device_error_names_file_and_field(tmp_path, old, new, message):
    path = tmp_path / "mine.yaml"
    path.write_text(XAVIER_NX_YAML.replace(old, new))
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        load_device(path)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
        "a: &a [*a]",
        "a: " + "[" * 5000 + "]" * 5000,
        "a: " + "x" * 300_000,
    ],
    ids=["aliases", "recursive", "deep", "long"],
)
def test_load_device_rejects_yaml_that_exceeds_limit(tmp_path, text):
    (tmp_path / "big.yaml").write_text(text)
    with pytest.raises(InputError, match=r"limit|depth"):
        load_device(tmp_path / "big.yaml")
