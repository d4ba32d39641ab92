"""Name matching that ignores case and separators."""

import re
from collections.abc import Iterable
from functools import lru_cache

from roofline.errors import InputError


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Map `Xavier-NX`, `xavier nx` and `xavier_nx` to `xaviernx`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def suggest_name(name: str, choices: Iterable[str]) -> str:
    """Return ` Did you mean X?` for the closest match to `name` in `choices`, or an empty string if none is close."""
    import difflib

    choice_by_key = {normalize_name(choice): choice for choice in choices}
    matches = difflib.get_close_matches(normalize_name(name), choice_by_key, n=1)
    return f" Did you mean {choice_by_key[matches[0]]}?" if matches else ""


def resolve_choice[T: str](name: str, choices: Iterable[T], label: str) -> T:
    """Return the element of `choices` that matches `name`. `label` names the parameter in the error message."""
    choices = list(choices)
    for choice in choices:
        if normalize_name(choice) == normalize_name(name):
            return choice
    raise InputError(f"Unknown {label} '{name}'.{suggest_name(name, choices)} Choose from: {', '.join(choices)}.")
