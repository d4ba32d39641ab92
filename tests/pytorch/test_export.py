import pickle
import threading

import pytest

import roofline
from roofline import InputError
from roofline.pytorch.export import export_module
from roofline.workload.counts import load_workload

torch = pytest.importorskip("torch")
nn = torch.nn


def export_workload(module, example):
    with export_module(module, example) as path:
        return load_workload(path)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.frozen = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.BatchNorm2d(4).eval()
        self.register_buffer("calls", torch.zeros(()))
        self.input_shapes = []

    def forward(self, x):
        self.calls += 1
        self.input_shapes.append(x.shape)
        self.cached = x.mul_(2)
        return self.frozen(self.norm(self.conv(x)))


class MatrixProduct(nn.Module):
    def forward(self, left, right):
        return left @ (right["matrix"] if isinstance(right, dict) else right)


class Unexportable(Stateful):
    def forward(self, x):
        return torch.fft.fft(super().forward(x))


@pytest.mark.parametrize(
    "example",
    [
        "2x3x8x8",
        (2, 3, 8, 8),
        torch.Size([2, 3, 8, 8]),
        ["2x3x8x8"],
        torch.ones(2, 3, 8, 8),
        torch.ones(2, 3, 8, 8).numpy(),
    ],
)
def test_export_module_accepts_tensor_array_or_shape(example):
    workload = export_workload(nn.Conv2d(3, 4, 3), example)
    assert (workload.macs, workload.graph.batch) == (2 * 36 * 4 * 27, 2)


@pytest.mark.parametrize("right", ["3x5", {"matrix": torch.ones(3, 5)}])
def test_export_module_accepts_multiple_arguments(right):
    assert export_workload(MatrixProduct(), (torch.ones(2, 3), right)).macs == 30


def test_export_module_does_not_trace_boolean_argument():
    class ConditionalLinear(nn.Linear):
        def forward(self, twice, x):
            return super().forward(super().forward(x) if twice is True else x)

    assert export_workload(ConditionalLinear(4, 4), (True, "1x4")).macs == 32


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_export_module_accepts_traced_module():
    # torch 2.16 has no public function that creates a `ScriptModule`.
    module = torch.jit._trace.trace(nn.Sequential(nn.Linear(4, 5)), torch.ones(1, 4))
    assert export_workload(module, "1x4").macs == 20
    assert module.training


def test_export_module_creates_input_with_weight_dtype():
    assert export_workload(nn.Linear(4, 5).half(), "1x4").macs == 20


def test_export_module_names_file_after_class_and_removes_it():
    with export_module(Stateful(), "1x3x8x8") as path:
        assert path.is_file()
    assert path.name == "Stateful.onnx"
    assert not path.parent.exists()


@pytest.mark.parametrize("module_type", [Stateful, Unexportable])
def test_export_module_preserves_module_input_and_random_state(module_type):
    module, example = module_type(), torch.ones(1, 3, 8, 8)
    before, random_state = {key: value.clone() for key, value in module.state_dict().items()}, torch.get_rng_state()
    if module_type is Stateful:
        export_workload(module, example)
    else:
        with pytest.raises(InputError, match=r"cannot be exported to ONNX.*fft"):
            export_workload(module, example)
    torch.testing.assert_close(dict(module.state_dict()), before, rtol=0, atol=0)
    assert [submodule.training for submodule in module.modules()] == [True, True, True, False]
    assert module.input_shapes == []
    assert not hasattr(module, "cached")
    assert example.eq(1).all()
    assert torch.get_rng_state().equal(random_state)
    assert pickle.loads(pickle.dumps(module))(example).requires_grad


def test_export_module_accepts_uncopyable_module():
    module = nn.Linear(4, 5)
    module.lock = threading.Lock()
    assert export_workload(module, "1x4").macs == 20


def test_export_module_does_not_deduplicate_equal_weights():
    layers = [layer for _ in range(3) for layer in (nn.Conv2d(4, 4, 1, bias=False), nn.BatchNorm2d(4))]
    workload = export_workload(nn.Sequential(*layers), "1x4x8x8")
    assert workload.weights == 3 * (16 + 4)
    assert [layer.op for layer in workload.layers] == ["Conv"] * 3


def test_export_module_disables_transformer_fast_path():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    assert export_workload(layer, "1x10x16").macs == 10 * (4 * 16 * 16 + 2 * 16 * 32) + 2 * 10 * 10 * 16
    assert torch.backends.mha.get_fastpath_enabled()


def test_export_module_retries_with_newer_opset():
    assert export_workload(nn.Sequential(nn.Linear(9, 9), nn.Fold((4, 4), 2)), "1x4x9").macs == 4 * 81


@pytest.mark.parametrize(
    ("module", "example", "message"),
    [
        (nn.Conv2d(3, 4, 3), None, "needs an example input"),
        (nn.Conv2d(3, 4, 3), "1x5x8x8", "does not run on the example input.*3 channels"),
        (nn.Conv2d(3, 4, 3), "large", "is not a shape"),
        (nn.Conv2d(3, 4, 3), "1x3x90000x90000", "exceeds the limit"),
        (nn.LazyConv2d(4, 3), "1x3x8x8", "lazy or meta"),
        (nn.Conv2d(3, 4, 3, device="meta"), "1x3x8x8", "lazy or meta"),
        ({}, "1x3x8x8", "not a dict"),
    ],
)
def test_export_module_error_names_cause(module, example, message):
    with pytest.raises(InputError, match=message):
        export_workload(module, example)


def test_project_accepts_torch_module():
    (result,) = roofline.project(nn.Conv2d(3, 4, 3), "xavier_nx", example_input=torch.ones(1, 3, 8, 8))
    assert (result.model, result.macs) == ("Conv2d", 36 * 4 * 27)


@pytest.mark.parametrize(
    "layer",
    [nn.LayerNorm(16), nn.Hardswish(), nn.GELU(), nn.Unflatten(-1, (4, 4)), nn.TransformerEncoderLayer(16, 2, 32)],
)
def test_exported_module_builds_on_oldest_tensorrt(layer):
    assert roofline.project(layer, "tx2", example_input="1x10x16")[0].unsupported == ()
