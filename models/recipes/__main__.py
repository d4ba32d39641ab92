"""Rebuild the catalogue's cards and graphs."""

import argparse
from fnmatch import fnmatch
from pathlib import Path

import torch

from models.recipes.cards import write_card
from models.recipes.export import write_graph
from models.recipes.families import bottom_up, detectors, mmpose_top_down, rtmo, yolo

FAMILIES = (detectors, mmpose_top_down, bottom_up, rtmo, yolo)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models.recipes", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="NAME", help="names or patterns; default: all")
    parser.add_argument("--cards-only", action="store_true", help="do not rebuild the graphs")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1], help="default: models/")
    arguments = parser.parse_args()

    recipes = {recipe.name: recipe for family in FAMILIES for recipe in family.RECIPES}
    for pattern in arguments.patterns:
        if not any(fnmatch(name, pattern) for name in recipes):
            parser.error(f"no recipe matches {pattern}")
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, recipe in recipes.items():
        if any(fnmatch(name, pattern) for pattern in arguments.patterns):
            if not arguments.cards_only:
                write_graph(recipe, arguments.out / f"{name}.onnx")
            write_card(recipe, arguments.out / f"{name}.yaml")
            print(name, flush=True)


if __name__ == "__main__":
    main()
