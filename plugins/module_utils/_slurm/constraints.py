"""Turns a job's --constraint into the sets of features that would satisfy it."""

from __future__ import annotations

import re
from typing import Iterator

_MOST_CHOICES = 64


def choices(constraint: str) -> list[list[str]]:
    """A node needs every feature of any one choice. There is none if nodes must differ, as with `[a*1&b*2]`."""
    if not constraint:
        return [[]]
    if "*" in constraint:
        return []
    try:
        return sorted(sorted(choice) for choice in _group(iter(re.findall(r"[^][()&|,]+|.", constraint))))
    except (OverflowError, RecursionError):
        return []


def _group(tokens: Iterator[str]) -> set[frozenset[str]]:
    """Slurm reads from left to right: & binds no tighter than |."""
    found: set[frozenset[str]] = {frozenset()}
    operator = "&"
    for token in tokens:
        if token in (")", "]"):
            break
        if token in ("&", ",", "|"):
            operator = token
            continue
        operand = _group(tokens) if token in ("(", "[") else {frozenset([token])}
        found = found | operand if operator == "|" else {left | right for left in found for right in operand}
        if len(found) > _MOST_CHOICES:
            raise OverflowError
    return found
