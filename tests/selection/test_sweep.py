import pytest

import roofline
from tests.graphs import save_model

NODES = "{ a = Conv<pads=[1,1,1,1]>(x, w) \n b = Conv<pads=[1,1,1,1]>(a, v) \n %s }"


def save_image_model(directory, shape="N,3,256,256", tail="y = Relu(b)", **initializers):
    text = f"(float[{shape}] x) => (float[] y) {NODES % tail}"
    return save_model(directory, text, w=(128, 3, 3, 3), v=(128, 128, 3, 3), **initializers)


def project_fps(model, **options):
    return roofline.project(model, "xavier_nx", people=1, **options)[0].expected.fps


def test_sweep_finds_largest_input_that_reaches_min_fps(tmp_path):
    model = save_image_model(tmp_path)
    for side in (96, 224, 352):
        min_fps = (
            project_fps(model, inputs=(1, 3, side, side)) + project_fps(model, inputs=(1, 3, side + 32, side + 32))
        ) / 2
        assert roofline.sweep(model, "xavier_nx", min_fps=min_fps).reaches[0].largest_size == f"{side}x{side}"


def test_sweep_finds_lowest_mode_at_expected_rate_and_slow_end(tmp_path):
    model = save_image_model(tmp_path)
    (reach,) = roofline.sweep(
        model, "xavier_nx", min_fps=project_fps(model, mode="10W"), size=256, precision="FP16"
    ).reaches
    assert reach.lowest_mode == "MODE_10W_4CORE"
    assert not (reach.lowest_mode_at_slow_end or "").startswith("MODE_10W")


def test_sweep_settings_equal_projections(tmp_path):
    model = save_image_model(tmp_path)
    settings = roofline.sweep(model, "tx2", min_fps=30, size=["128x96", 64], batch=[1, 2], mode=["MAXQ", "MAXN"])
    assert (
        len({(setting.size, setting.batch, setting.mode, setting.precision) for setting in settings})
        == len(settings)
        == 16
    )
    for setting in settings:
        options = {"mode": setting.mode, "precision": setting.precision, "inputs": f"{setting.batch}x3x{setting.size}"}
        assert setting.expected.fps == roofline.project(model, "tx2", people=1, **options)[0].expected.fps


def test_sweep_uses_native_size_of_fixed_size_graph(cli, tmp_path):
    model = save_image_model(tmp_path, "1,3,32,32", "f = Flatten(b) \n y = MatMul(f, m)", m=(128 * 32 * 32, 2))
    settings = roofline.sweep(model, "tx2", min_fps=1)
    assert ({setting.size for setting in settings}, "no other input size" in settings.notes[0]) == ({"32x32"}, True)
    assert cli("sweep", model, "-d", "tx2", "--min-fps", 1, "--size", 64).status == 2


def test_sweep_binds_dynamic_graph_to_size_option(tmp_path):
    settings = roofline.sweep(save_image_model(tmp_path, "N,3,H,W"), "tx2", min_fps=1, size="96x64")
    assert {setting.inputs for setting in settings} == {("1x3x96x64",)}


def test_sweep_tries_all_crops_in_one_batch(tmp_path):
    options = {"paradigm": "top-down", "people": 4, "detector": "none", "size": 64}
    settings = roofline.sweep(save_image_model(tmp_path), "tx2", min_fps=1, **options)
    assert {(setting.batch, setting.frame.calls) for setting in settings} == {(1, 4), (4, 1)}


def test_sweep_never_passes_unsupported_model(cli, tmp_path):
    model = save_image_model(tmp_path, tail="y = HardSwish(b)")
    assert not any(setting.meets for setting in roofline.sweep(model, "tx2", min_fps=0.001))
    assert "cannot be built" in cli("sweep", model, "-d", "tx2", "--min-fps", 1).out.splitlines()[0]


def test_sweep_prints_summary_first(cli, tmp_path):
    run = cli("sweep", save_image_model(tmp_path), "-d", "xavier_nx", "--min-fps", 0.1)
    assert run.out.startswith("model at 256x256 in FP16 reaches 0.1 FPS on xavier_nx")
    assert "512x512 (the largest tried)" in run.out


@pytest.mark.parametrize("options", ["--min-fps 0", "--size big", "--batch 0", "--precision int8", "--mode turbo"])
def test_sweep_rejects_invalid_options(cli, tmp_path, options):
    run = cli("sweep", save_image_model(tmp_path), "-d", "tx2", "--min-fps", 30, *options.split())
    assert (run.status, run.out) == (2, "")


@pytest.mark.parametrize(("device", "mode"), [("hailo_8", "zoo_host"), ("orin_nx_16gb", "MAXN_SUPER")])
def test_sweep_uses_non_stock_mode_only_if_named(tmp_path, device, mode):
    model = save_image_model(tmp_path)
    assert mode not in {setting.mode for setting in roofline.sweep(model, device, min_fps=1, size=128)}
    assert {setting.mode for setting in roofline.sweep(model, device, min_fps=1, size=128, mode=mode)} == {mode}
