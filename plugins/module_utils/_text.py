"""Wording that messages share."""

from __future__ import annotations

from typing import Iterable

MASK = "********"


def some(items: Iterable[str], most: int = 8) -> str:
    """A list short enough to read, however many items there are."""
    every = list(items)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def failure(cause: str, remedy: str) -> dict[str, str]:
    """One node's entry in a result's `failures`."""
    return {"cause": cause, "remedy": remedy}


def printable(text: str, spared: str = "\n") -> str:
    """Text from a cluster or a user must not steer a terminal, or hide or reorder other text."""
    return text if text.isprintable() else "".join(one if one.isprintable() or one in spared else " " for one in text)
