"""Matching a card's SPDX licence expression against the identifiers that a user accepts."""

import re
from collections.abc import Iterable

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from roofline.errors import InputError


def parse_licences(names: Iterable[str]) -> frozenset[str]:
    """Return the comparison keys of the SPDX identifiers `names`, each of which may be a comma-separated list."""
    keys = set()
    for name in (part.strip() for text in names for part in text.split(",")):
        identifier = _canonicalize_expression(name) or _canonicalize_expression("-".join(name.split()))
        if not identifier or " " in identifier:
            raise InputError(f"licence '{name}' is not an SPDX identifier, such as Apache-2.0, MIT or AGPL-3.0.")
        keys.add(_get_key(identifier))
    return frozenset(keys)


def is_licence_allowed(expression: str, allowed: frozenset[str]) -> bool:
    """Return whether `allowed` satisfies `expression`. Text that is not an SPDX expression is never allowed."""
    if not (canonical := _canonicalize_expression(expression)):
        return False
    canonical = re.sub(r" WITH [^\s()]+", "", canonical)  # an exception only adds permissions
    alternatives = [canonical] if "(" in canonical and " AND " in canonical else canonical.split(" OR ")
    return any(
        all(_get_key(name) in allowed for name in re.findall(r"[^\s()]+", alternative) if name not in ("AND", "OR"))
        for alternative in alternatives
    )


def _canonicalize_expression(expression: str) -> str | None:
    try:
        return canonicalize_license_expression(expression)
    except InvalidLicenseExpression:
        return None


def _get_key(identifier: str) -> str:
    """Map `AGPL-3.0`, `AGPL-3.0-only` and `AGPL-3.0-or-later` to one key."""
    return re.sub(r"(-only|-or-later|\+)$", "", identifier.casefold())
