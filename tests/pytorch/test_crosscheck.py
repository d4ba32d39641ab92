import copy
import sys

import pytest

import roofline
from roofline.pytorch.imports import import_fvcore_nn

torch = pytest.importorskip("torch")
pytest.importorskip("fvcore")
thop = pytest.importorskip("thop")
nn = torch.nn

FACTORIES = """
from torch import nn
print("loading")
def create_head():
    return nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ConvTranspose2d(8, 4, 4, 2, 1))
instance = create_head()
def get_number():
    return 3
def load_checkpoint():
    raise OSError("no checkpoint")
"""


class ConvSubclass(nn.Conv2d):
    pass


class Attention(nn.Module):
    def forward(self, x):
        return nn.functional.scaled_dot_product_attention(x, x, x)


class UnusedBranch(nn.Module):
    def __init__(self):
        super().__init__()
        self.main, self.unused = nn.Linear(4, 5), nn.Linear(4, 7)

    def forward(self, x):
        self.unused(x)
        return self.main(x)


def create_shared_layer_module():
    layer = nn.Linear(4, 4)
    return nn.Sequential(nn.Sequential(layer), nn.Sequential(layer))


def create_mixed_module():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.LeakyReLU(), nn.Upsample(scale_factor=2, mode="bilinear")),
        *(nn.ConvTranspose2d(8, 4, 4, 2, 1, groups=2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5)),
    )


@pytest.fixture
def factories(tmp_path, monkeypatch):
    (tmp_path / "my_nets.py").write_text(FACTORIES)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_nets", None)


def test_crosscheck_totals_match_tools_and_differences_sum_to_gap():
    module, example = create_mixed_module().eval(), torch.ones(2, 3, 10, 10)
    total, *rows = roofline.crosscheck(module, example)
    assert total.fvcore == import_fvcore_nn().FlopCountAnalysis(module, example).total()
    assert total.thop == thop.profile(copy.deepcopy(module), (example,), verbose=False)[0]
    assert total.macs == 2 * (64 * 8 * 27 + 256 * 8 * 2 * 16 + 20)
    for tool in ("fvcore", "thop"):
        explained = sum(entry.macs for row in rows for entry in row.differences if entry.tool == tool)
        assert explained == getattr(total, tool) - total.macs
    assert {"normalisation", "pooling", "resampling"} < {row.operator_class for row in rows}


@pytest.mark.parametrize(
    ("module", "shape", "tool", "kind", "macs", "reason"),
    [
        (nn.ConvTranspose2d(2, 3, 4, 2, 1), "1x2x5x5", "thop", "deconvolution", 3 * 2400, "each output position"),
        (nn.BatchNorm2d(2), "1x2x5x5", "fvcore", "normalisation", 100, "not count as MACs"),
        (ConvSubclass(2, 3, 1), "1x2x5x5", "thop", "convolution", -150, "subclass ConvSubclass"),
        (Attention(), "1x2x5x4", "fvcore", "matrix product", -400, "scaled_dot_product_attention"),
        (Attention(), "1x2x5x4", "thop", "matrix product", -400, "such as attention's"),
        (nn.LSTM(4, 3), "5x1x4", "fvcore", "recurrent", -420, "no rule for lstm"),
        (UnusedBranch(), "1x4", "thop", "matrix product", 28, "reach no output"),
        (create_shared_layer_module(), "1x4", "thop", "matrix product", 96, "shared layer"),
    ],
)
def test_crosscheck_reports_cause_of_difference(module, shape, tool, kind, macs, reason):
    (row,) = (row for row in roofline.crosscheck(module, shape) if row.operator_class == kind)
    (difference,) = (entry for entry in row.differences if entry.tool == tool)
    assert difference.macs == macs
    assert reason in difference.reason


def test_crosscheck_reports_fvcore_count_without_modifying_torch():
    had_script = hasattr(torch.jit, "script")
    module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(8 * 6 * 6, 5))
    assert roofline.crosscheck(module, "1x3x8x8")[0].fvcore == 6 * 6 * 8 * 27 + 8 * 6 * 6 * 5
    assert hasattr(torch.jit, "script") == had_script


def test_crosscheck_removes_hooks_and_buffers_from_module():
    module = create_mixed_module()
    keys = list(module.state_dict())
    roofline.crosscheck(module, "1x3x10x10")
    assert list(module.state_dict()) == keys
    assert all(submodule.training and not submodule._forward_hooks for submodule in module.modules())


def test_crosscheck_reports_none_for_failed_tool(monkeypatch):
    monkeypatch.setattr(thop, "profile", lambda *_, **__: 1 / 0)
    total = roofline.crosscheck(nn.Linear(4, 5), "1x4")[0]
    assert (total.macs, total.fvcore, total.thop) == (20, 20, None)
    assert "ZeroDivisionError" in total.differences[0].reason


@pytest.mark.parametrize("target", ["my_nets:create_head", "my_nets.py:create_head", "my_nets:instance"])
def test_crosscheck_command_prints_only_json(cli, factories, target):
    total = cli("crosscheck", target, "--input", "1x3x8x8", "--format", "json").results[0]
    assert (total["operator_class"], total["macs"]) == ("total", 64 * (8 * 27 + 8 * 4 * 16))


def test_crosscheck_table_starts_with_totals(cli, factories):
    run = cli("crosscheck", "my_nets:create_head", "--input", "1x3x8x8")
    assert run.out.startswith("Sequential: 46.6 kMACs; fvcore 47.6 k, thop 147 k")
    assert "each output position" in run.out


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("my_nets", "package.module:factory"),
        ("my_nets:create_haed", "Did you mean create_head?"),
        ("my_nets:get_number", "must return a torch.nn.Module"),
        ("my_nets:load_checkpoint", "no checkpoint"),
        ("no_such_nets:create_head", "No module named"),
        ("absent.py:create_head", "no such file"),
    ],
)
def test_crosscheck_command_exits_2_for_invalid_factory(cli, factories, target, message):
    run = cli("crosscheck", target, "--input", "1x3x8x8")
    assert (run.status, run.out) == (2, "")
    assert message in run.err
