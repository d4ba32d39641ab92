"""A YAML reader with limits on size, depth and alias expansion."""

import pickle
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from roofline.errors import InputError
from roofline.io.files import read_text
from roofline.io.precomputed import load_precomputed

MAX_YAML_BYTES = 256 * 1024
MAX_YAML_VALUES = 100_000  # after alias expansion, which can turn a few lines into billions of values
MAX_YAML_DEPTH = 32
DOCUMENTS_KEY = "yaml"  # of the results of `parse_mapping` for the bundled files, by their text


def read_yaml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_YAML_BYTES)
    content: dict[str, Any] = pickle.loads(_load_documents().get(text) or parse_mapping(text, path))
    return content


@cache
def _load_documents() -> dict[str, bytes]:
    return load_precomputed(DOCUMENTS_KEY) or {}


@lru_cache(maxsize=2048)  # a card is read to find, identify and load its model
def parse_mapping(text: str, path: Path) -> bytes:
    """Return the content of `text` pickled, so that each reader gets its own copy."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_YAML_DEPTH
    try:
        # Text pasted from a web page contains no-break spaces, which YAML does not treat as whitespace.
        root = yaml.compose(text.replace("\xa0", " "))
        if root is None or root.id != "mapping":
            raise InputError(f"{path}: expected `key: value` lines, but the file is empty or is not a mapping.")
        _validate_value_count(root, path)
        return pickle.dumps(yaml.constructor.construct_document(root))
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}.") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).partition('\n')[0]}.") from None


def _validate_value_count(root: Any, path: Path) -> None:
    pending_nodes: list[Any] = [root]
    value_count = 0
    while pending_nodes:
        node = pending_nodes.pop()
        if node.id == "mapping":
            children = [child for pair in node.value for child in pair]
        else:
            children = node.value if node.id == "sequence" else []
        value_count += len(children)
        if value_count > MAX_YAML_VALUES:
            raise InputError(f"{path}: its expanded aliases exceed the limit of {MAX_YAML_VALUES:,} values.")
        pending_nodes += children
