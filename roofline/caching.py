"""Memoisation whose entries live only as long as the immutable object that they derive from."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast


def cache_per_instance[F: Callable[..., Any]](function: F) -> F:
    """Cache `function` in the `__dict__` of its first argument. The others must be positional and hashable."""
    name = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def get_result(instance: Any, *arguments: Any) -> Any:
        results = instance.__dict__.setdefault(name, {})
        if (result := results.get(arguments, results)) is results:
            result = results[arguments] = function(instance, *arguments)
        return result

    return cast(F, get_result)
