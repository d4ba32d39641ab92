"""Results for the bundled data, which `tools/precompute.py` stores when the package is built.

Each is keyed by the content that it derives from, so a missing or outdated one is only computed again.
"""

import pickle
from pathlib import Path
from typing import Any

PRECOMPUTED_DIRECTORY = Path(__file__).parents[1] / "_precomputed"


def load_precomputed(key: str) -> Any:
    """Return the value that is stored under `key`, or None."""
    path = PRECOMPUTED_DIRECTORY / f"{key}.pickle"
    return pickle.loads(path.read_bytes()) if path.is_file() else None
