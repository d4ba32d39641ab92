"""The build hook that adds the precomputed results to a wheel or an editable install."""

import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PrecomputeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        sys.path.insert(0, self.root)
        from tools.precompute import write_precomputed

        write_precomputed()
