"""fvcore's and thop's counts by operator class, with the known causes of their deviations from the exact MACs."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from roofline.pytorch.imports import import_extra, import_fvcore_nn

CONV, DECONV, MATMUL, RECURRENT = "convolution", "deconvolution", "matrix product", "recurrent"
NORM, POOL, RESAMPLE, OTHER = "normalisation", "pooling", "resampling", "other"
MAC_CLASSES = (CONV, DECONV, MATMUL, RECURRENT)
CLASSES = (*MAC_CLASSES, NORM, POOL, RESAMPLE, OTHER)

# An fvcore operator or a PyTorch layer type belongs to the first class that has a substring of its name.
_KEYWORDS = {
    DECONV: ("convtranspose",),
    CONV: ("conv",),
    RESAMPLE: ("upsampl", "grid_sampler"),
    MATMUL: ("linear", "matmul", "mm", "einsum", "attention"),
    RECURRENT: ("rnn", "gru", "lstm"),
    NORM: ("norm",),
    POOL: ("pool",),
}
_FUSED_ATTENTION = "fused attention"
_UNUSED_REASON = "counts layers that reach no output, or whose results are constant"


class ToolCounts(NamedTuple):
    """One tool's counts for a module. Each field is keyed by operator class."""

    counts: Counter[str]
    causes: dict[str, Counter[str]]  # the signed MACs that each known cause adds to the count
    undercount_reasons: dict[str, str]  # the reason reported for a negative residual
    overcount_reasons: dict[str, str]  # the reason reported for a positive residual


def count_with_fvcore(module: Any, arguments: tuple[Any, ...]) -> ToolCounts:
    fvcore_nn = import_fvcore_nn()
    handles = import_extra("fvcore.nn.jit_handles")

    def count_convolution(inputs: list[Any], outputs: list[Any]) -> Counter[str]:
        """Apply fvcore's rule, with a separate key for transposed convolutions."""
        transposed = inputs[6].toIValue()
        return Counter({"convtranspose" if transposed else "conv": handles.conv_flop_jit(inputs, outputs)["conv"]})

    def count_attention(inputs: list[Any], outputs: list[Any]) -> Counter[str]:
        """Count the MACs of fused attention, which fvcore omits."""
        query, key, value = map(handles.get_shape, inputs[:3])
        return Counter({_FUSED_ATTENTION: math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])})

    analysis = fvcore_nn.FlopCountAnalysis(module, arguments)
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False).tracer_warnings("none")
    analysis.set_op_handle("aten::_convolution", count_convolution)
    analysis.set_op_handle("aten::scaled_dot_product_attention", count_attention)
    result = ToolCounts(Counter(), defaultdict(Counter), {}, {})
    for operator, count in analysis.by_operator().items():
        if operator == _FUSED_ATTENTION:
            result.causes[MATMUL]["has no rule for scaled_dot_product_attention"] -= int(count)
        else:
            result.counts[_classify_name(operator)] += int(count)
    unsupported = sorted(name.partition("::")[2] for name in analysis.unsupported_ops())
    for kind in MAC_CLASSES:
        if names := [name for name in unsupported if _classify_name(name) == kind]:
            result.undercount_reasons[kind] = f"has no rule for {', '.join(names)}"
        result.overcount_reasons[kind] = _UNUSED_REASON
    if "einsum" in analysis.by_operator():
        reason = "reads einsum's cost from a rounded NumPy estimate"
        result.undercount_reasons.setdefault(MATMUL, reason)
        result.overcount_reasons[MATMUL] = f"{reason}, or {_UNUSED_REASON}"
    return result


def count_with_thop(module: Any, arguments: tuple[Any, ...]) -> ToolCounts:
    """Profile `module` with thop. This adds hooks and buffers, so call it inside `preserve_module_state`."""
    nn, thop = import_extra("torch.nn"), import_extra("thop")
    known_types = import_extra("thop.profile").register_hooks
    reason = "misses matrix products outside its supported layers, such as attention's"
    undercount_reasons, overcount_reasons = (
        dict.fromkeys(MAC_CLASSES, reason),
        dict.fromkeys(MAC_CLASSES, _UNUSED_REASON),
    )
    result = ToolCounts(Counter(), defaultdict(Counter), undercount_reasons, overcount_reasons)
    result.overcount_reasons[RECURRENT] = "adds the gates' biases and element-wise arithmetic"
    expected: Counter[Any] = Counter()  # the result of thop's rule for each layer

    def record_call(layer: Any, inputs: tuple[Any, ...], output: Any) -> None:
        kind = _classify_layer(layer)
        fan_in = (
            layer.in_features if kind == MATMUL else layer.in_channels // layer.groups * math.prod(layer.kernel_size)
        )
        by_output = output.numel() * fan_in
        macs = inputs[0].numel() * math.prod(layer.weight.shape[1:]) if kind == DECONV else by_output
        if type(layer) not in known_types:
            result.causes[kind][f"has no rule for the subclass {type(layer).__name__}"] -= macs
        else:
            expected[layer] += by_output
            result.causes[kind]["counts it at each output position: four times over at stride 2"] += by_output - macs

    def accumulate_counts(parent: Any, tree: dict[str, Any]) -> None:
        for name, layer in parent.named_children():
            count, _, children = tree[name]
            if children:
                accumulate_counts(layer, children)
                continue
            kind = _classify_layer(layer)
            result.counts[kind] += int(count)
            if layer in expected:
                result.causes[kind]["counts a shared layer more than once"] += int(count) - expected[layer]
                expected[layer] = 0

    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.modules.conv._ConvNd):
            layer.register_forward_hook(record_call)
    # thop itemises only children, so a single layer needs a parent.
    parent = nn.ModuleList([module])
    parent.forward = module.__call__
    accumulate_counts(parent, thop.profile(parent, arguments, verbose=False, ret_layer_info=True)[2])
    return result


def _classify_layer(layer: Any) -> str:
    torch_type = next(base for base in type(layer).__mro__ if base.__module__.startswith("torch."))
    return _classify_name(torch_type.__name__)


def _classify_name(name: str) -> str:
    return next((kind for kind, words in _KEYWORDS.items() if any(word in name.lower() for word in words)), OTHER)
