"""Reads the values of rules and requests as people write them."""

from __future__ import annotations

import difflib
import re
from typing import Any, Collection, Mapping

from .._errors import FleetError

_MOST_WORDS = 200


def words(value: object, what: str) -> list[str]:
    items = re.split(r"[,|\n]", value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    if len(items) > _MOST_WORDS or not all(item is None or isinstance(item, (str, int, float)) for item in items):
        raise FleetError(f"{what} is not a list of at most {_MOST_WORDS} names.", "Write it as [a, b].")
    return [word for word in (str(item).strip().lower() for item in items if item is not None) if word]


def number(value: object, what: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*(?:gi?b?)?", str(value).strip().lower())
    if not match:
        raise FleetError(f"{what} is {str(value)[:60]!r}.", "Give a number.")
    return float(match[1])


def keyed(given: Mapping[Any, Any], known: Collection[str], what: str) -> dict[str, Any]:
    """Less the empty values, as an AWX survey leaves them."""
    found = {spelled(key): value for key, value in given.items() if value not in (None, "", [])}
    for key in found:
        require_known(key, known, f"{what} has no key")
    return found


def spelled(name: object) -> str:
    return re.sub(r"[\s/-]+", "_", str(name).strip().lower())


def require_known(name: str, known: Collection[str], complaint: str) -> None:
    if name not in known:
        close = "".join(f"Did you mean {match}? " for match in difflib.get_close_matches(name, known, n=1))
        raise FleetError(f"{complaint} {name[:60]!r}.", f"{close}Choose from {', '.join(known)}.")
