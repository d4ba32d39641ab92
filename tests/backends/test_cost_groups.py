"""Calibration groups are declared by the cost model, and do not depend on the spelling of cost names."""

import pytest

from roofline.backends.cost_model import Cost, CostModel, TimeComponent
from roofline.backends.cpu import costs as cpu_costs
from roofline.backends.cuda import costs as cuda_costs


@pytest.mark.parametrize("model", [cpu_costs.COST_MODEL, cuda_costs.COST_MODEL], ids=["cpu", "gpu"])
def test_cost_groups_contain_only_declared_costs(model):
    assert {name for names in model.groups.values() for name in names} <= set(model.costs)


def test_list_cost_groups_ignores_shared_words_in_names():
    components = {
        "tile_load": TimeComponent.memory,
        "tile_mac": TimeComponent.compute,
        "reduce": TimeComponent.compute,
        "start": TimeComponent.launch,
    }
    costs = {name: Cost(component, 1.0, "") for name, component in components.items()}
    model = CostModel(costs, lambda descriptor, target: {}, {"declared": ["tile_load", "start"]})
    assert model.list_cost_groups() == [["tile_mac", "reduce"], ["tile_load", "start"]]
