"""Counts generic resources, as Slurm prints them for nodes and for jobs."""

from __future__ import annotations

import re

_AMOUNT = re.compile(r"(\d+)([KMGTP]?)", re.IGNORECASE)


def counts(text: str) -> dict[str, int]:
    """By name, and also by `name:type`. Jobs show `gres:gpu:2` in 22.05, and `gres/gpu:2` or `gres/gpu=2` later."""
    found: dict[str, int] = {}
    for item in filter(None, re.sub(r"\([^)]*\)", "", text).split(",")):
        name, *rest = (word for word in re.split("[:=]", re.sub("^gres[:/]", "", item)) if word != "no_consume")
        count = 1
        if rest and (amount := _AMOUNT.fullmatch(rest[-1])):
            count = int(amount[1]) << 10 * " KMGTP".index(amount[2].upper() or " ")
            rest.pop()
        for key in [name, *(f"{name}:{kind}" for kind in rest[:1] if kind)] if count else ():
            found[key] = found.get(key, 0) + count
    return found
