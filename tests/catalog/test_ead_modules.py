import pytest

torch = pytest.importorskip("torch")

from models.recipes.networks.ead_yolo import (  # noqa: E402
    ALSS,
    SPPELANH,
    DySample,
    build_ead_yolo,
)

functional = torch.nn.functional


@pytest.fixture(autouse=True)
def seed_generator():
    torch.manual_seed(0)


def upsample_bilinear(x, scale=2):
    return functional.interpolate(x, scale_factor=scale, mode="bilinear", align_corners=False)


@pytest.mark.parametrize("scale", [2, 3])
def test_dysample_with_zero_offsets_equals_bilinear_upsampling(scale):
    layer, x = DySample(8, scale), torch.randn(2, 8, 5, 7)
    torch.nn.init.zeros_(layer.offset.weight)
    torch.testing.assert_close(layer(x), upsample_bilinear(x, scale))


def test_dysample_offset_shifts_one_group_along_one_axis():
    layer, x = DySample(8), torch.randn(2, 8, 5, 7)
    torch.nn.init.zeros_(layer.offset.weight)
    layer.offset.bias.data[:4] = 4  # the first group's x: 0.5 x sigmoid(0) x 4 is one input pixel
    shifted, unshifted = layer(x), upsample_bilinear(x)
    torch.testing.assert_close(shifted[:, :2, :, :-2], unshifted[:, :2, :, 2:])
    torch.testing.assert_close(shifted[:, 2:], unshifted[:, 2:])


def test_sppelan_h_pools_with_windows_of_5_9_and_13():
    layer, x = SPPELANH(4, 6).eval(), torch.randn(1, 4, 20, 20)
    hidden = functional.hardswish(layer.enter[:2](x))
    pooled = [functional.max_pool2d(hidden, window, 1, window // 2) for window in (1, 5, 9, 13)]
    torch.testing.assert_close(layer(x), functional.hardswish(layer.merge[:2](torch.cat(pooled, 1))))


def test_alss_routes_20_percent_through_light_branch_and_shuffles_channels():
    layer, x = ALSS(20, 12).eval(), torch.randn(1, 20, 6, 6)
    concatenated = torch.cat([layer.light(x[:, :4]), layer.main(x[:, 4:])], 1)
    torch.testing.assert_close(layer(x), functional.channel_shuffle(concatenated, 2))


def test_alss_and_dysample_reject_invalid_channel_counts():
    with pytest.raises(ValueError, match="even output width"):
        ALSS(20, 11)
    with pytest.raises(ValueError, match="4 groups"):
        DySample(6)


def test_ead_yolo_backward_reaches_every_trainable_parameter():
    network = build_ead_yolo()
    output = network(torch.randn(2, 3, 64, 96))
    assert output.shape == (2, 56, 8 * 12 + 4 * 6 + 2 * 3)
    output.mean().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in network.parameters() if parameter.requires_grad)
