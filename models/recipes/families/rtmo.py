"""RTMO, MMPose's one-stage model."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from models.recipes.families.openmmlab import LICENCE, build_pose_network, format_mmpose_source
from models.recipes.networks.layers import compute_cell_positions
from models.recipes.recipe import Recipe


def _build_deployed_network(config: str) -> nn.Module:
    """Build `config` with the parallel convolutions of the neck fused, as for deployment."""
    network: Any = build_pose_network(config)
    network.head = network.head.head_module
    for submodule in list(network.neck.modules()):
        if submodule is not network.neck and hasattr(submodule, "switch_to_deploy"):
            submodule.switch_to_deploy()
    network.neck.register_forward_pre_hook(_encode_positions)
    return network


def _encode_positions(neck: Any, inputs: tuple[list[Tensor]]) -> None:
    """Compute the position encoding from `inputs` to keep the size dynamic. MMPose stores it for one size."""
    rows_and_columns = compute_cell_positions(inputs[0][-1]).T[:, [1, 0]]
    table = neck.sincos_pos_enc.generate_pos_encoding(position=rows_and_columns)
    neck.pos_enc_0 = table.transpose(-1, -2).reshape(1, -1, neck.hidden_dim)


def _create_rtmo_recipe(scale: str, row: str, config: str, input_size: int = 640) -> Recipe:
    return Recipe(
        name=f"rtmo-{scale}",
        build=partial(_build_deployed_network, config),
        size=(input_size, input_size),
        paradigm="one-stage",
        description=f"RTMO-{scale}. NMS and the small coordinate classifier that follows it are not in the graph.",
        source=format_mmpose_source(config),
        licence=LICENCE,
        preset="rtmo",
        row=row,
    )


RECIPES = (
    _create_rtmo_recipe("t", "RTMO-t-body7", "rtmo/body7/rtmo-t_8xb32-600e_body7-416x416.py", 416),
    _create_rtmo_recipe("s", "RTMO-s", "rtmo/coco/rtmo-s_8xb32-600e_coco-640x640.py"),
    *(
        _create_rtmo_recipe(scale, f"RTMO-{scale}", f"rtmo/coco/rtmo-{scale}_16xb16-600e_coco-640x640.py")
        for scale in "ml"
    ),
)
