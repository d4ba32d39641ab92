"""The number of people from which a one-stage model is faster than a top-down one."""

from bisect import bisect_left

from roofline.catalog.resolver import Model
from roofline.projection.network import AnalyzedModel
from roofline.selection.setups import Setup

MAX_CROSSOVER_PEOPLE = 64


class CrossoverSearch:
    """Analyzes each model once, however many devices it is compared on."""

    def __init__(self) -> None:
        self._networks: dict[tuple[object, ...], AnalyzedModel] = {}

    def find_people_count(self, top_down: Model, one_stage: Model, setup: Setup) -> int | None:
        """Return the fewest people at which `one_stage` has the higher expected FPS, up to `MAX_CROSSOVER_PEOPLE`."""

        def is_overtaken(people: int) -> bool:
            return self._project_fps(one_stage, setup, people) > self._project_fps(top_down, setup, people)

        upper = 1
        while not is_overtaken(upper):
            if upper >= MAX_CROSSOVER_PEOPLE:
                return None
            upper *= 2
        return bisect_left(range(upper), True, lo=upper // 2 + 1, key=is_overtaken)

    def _project_fps(self, model: Model, setup: Setup, people: int) -> float:
        options, key = setup.options, (model.path, model.card_path)
        if key not in self._networks:
            self._networks[key] = AnalyzedModel(model, options.inputs, options.batch)
        return setup.project_network(self._networks[key], people).expected.fps
