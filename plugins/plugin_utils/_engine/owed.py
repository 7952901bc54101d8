"""The after_leave hook runs when a node's marker is gone, so the cluster keeps a list of the nodes that are owed it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .run import Run


def change(run: Run, step: str) -> dict[str, list[str]]:
    names = [node.name for node in run.due(step)]
    return {"add": names if step == "owe" else [], "drop": names if step == "discharge" else []}


def with_owed(survey: Mapping[str, Any], owed: list[str]) -> dict[str, Any]:
    """A node that is owed the hook is no typo, and a selection by state takes it first."""
    gone = [name for name in owed if name not in survey["members"]]
    more = {key: [*dict.fromkeys([*survey.get(key, ()), *gone])] for key in ("departed", "unfinished")}
    return {**survey, **more, "owed": gone}
