"""The back end of Rockchip NPUs."""

from pathlib import Path

from roofline.backends.cost_model import LatencyEstimate
from roofline.backends.interval import Allowances
from roofline.backends.kernels import KernelDescriptor
from roofline.backends.npu.base import NpuBackend
from roofline.backends.npu.fusion import has_lookup_activation
from roofline.backends.rknn.costs import COST_MODEL
from roofline.backends.rknn.operator_support import explain_unsupported
from roofline.backends.suggestions import GRAPH_REWRITES, Rewrite
from roofline.graph.ir import Graph, Node
from roofline.hardware.target import Target

_FP16_ALLOWANCE = {"FP16, which has few timings": 0.25}


def _replace_lookup_activation(descriptor: KernelDescriptor) -> KernelDescriptor:
    return descriptor._replace(ops=0, special_ops=0) if has_lookup_activation(descriptor) else descriptor


class RknnBackend(NpuBackend):
    title = "RKNN"
    cost_model = COST_MODEL
    parameters_path = Path(__file__).with_name("fitted.json")
    rewrites = (
        Rewrite("Activations such as SiLU and hard-swish use a lookup table", "Use ReLU.", _replace_lookup_activation),
        *GRAPH_REWRITES,
    )

    def get_default_allowances(self, estimate: LatencyEstimate, target: Target) -> Allowances:
        allowances = super().get_default_allowances(estimate, target)
        return allowances | _FP16_ALLOWANCE if target.precision == "fp16" else allowances

    @staticmethod
    def explain_unsupported(node: Node, graph: Graph) -> str | None:
        return explain_unsupported(node, graph)
