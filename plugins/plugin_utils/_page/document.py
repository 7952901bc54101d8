"""The JSON report as the page reads it. Keys that an older report lacks get their defaults here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from ...module_utils._text import printable
from .. import _hostlist
from .._engine.clock import iso

# From the most urgent down, which is also the order of the grid.
LEVELS = ("fail", "warn", "plan", "pass", "skip")
_UNFINISHED = ("draining", "waiting", "stopped", "pending", "reopened")
_UNTOUCHED = ("unchanged", "left out")
_PLAYBOOKS = {
    **{name: f"{name}_nodes" for name in ("add", "remove", "drain", "resume", "repair", "benchmark", "scale")},
    "publish": "publish_capabilities",
    "sweep": "health_sweep",
}


@dataclass
class Node:
    name: str
    outcome: str
    failed: bool
    detail: str
    next_step: str
    steps_done: list[str]
    gpus: int | None
    jobs: list[dict[str, str]]
    before: dict[str, Any] | None
    checks: list[dict[str, str]]
    steps_left: list[str] = field(default_factory=list)
    failed_step: str = ""
    speeds: list[dict[str, Any]] = field(default_factory=list)
    timeline: dict[str, str] = field(default_factory=dict)
    versions: dict[str, dict[str, str | None]] = field(default_factory=dict)

    @cached_property
    def problems(self) -> list[dict[str, str]]:
        return [check for check in self.checks if check["status"] in ("fail", "warn")]

    @property
    def is_failing(self) -> bool:
        """A sweep's node may be sick though the run did with it all that was asked."""
        return self.failed or self.outcome == "unhealthy" or any(check["status"] == "fail" for check in self.problems)


class Report:
    def __init__(self, document: Mapping[str, Any]) -> None:
        self.run: dict[str, Any] = {
            "cluster": "",
            "gpus": None,
            "idle_gpu_hours": None,
            "diffs": [],
            "steps": {},
            "disturbed": [],
            **_printable(document),
        }
        known = {item.name for item in fields(Node)}
        entries = self.run["nodes"].items()
        is_ranked = self.run["workflow"] == "history"
        self.nodes = [
            Node(name=name, **{key: value for key, value in entry.items() if key in known})
            for name, entry in (entries if is_ranked else sorted(entries, key=lambda item: natural(item[0])))
        ]
        self.workflow: str = self.run["workflow"]
        self.playbook = _PLAYBOOKS.get(self.workflow, self.workflow)
        self.is_plan = self.run["check_mode"] and self.workflow not in ("status", "preflight", "history")

    @cached_property
    def steps(self) -> dict[str, str]:
        """Titles by name, in the order of the run. An older report has only each node's route."""
        routes = sorted(([*n.steps_done, n.failed_step, *n.steps_left] for n in self.nodes), key=len, reverse=True)
        names = [*self.run["steps"], *(name for route in routes for name in route if name)]
        return {name: self.run["steps"].get(name, name) for name in names}

    @property
    def disturbed(self) -> list[str]:
        return [f"{job['node']}: {job['text']}, {job['fate']}" for job in self.run["disturbed"]]

    def plans_for(self, node: Node) -> bool:
        """Whether its steps left are a plan, rather than what a failure kept it from."""
        return self.is_plan and not self.run["error"] and (not node.failed or node.outcome.startswith("would "))

    def beyond_its_end(self, node: Node) -> list[str]:
        """The steps after the one at which its route was cut short. A run drops them from its steps left."""
        if not (node.failed or node.failed_step or node.outcome in _UNFINISHED):
            return []
        names = list(self.steps)
        reached = [node.failed_step] if node.failed_step else node.steps_done
        return names[max(map(names.index, reached), default=-1) + 1 :]

    def level(self, node: Node) -> str:
        """How its outcome is marked."""
        if node.is_failing:
            return "fail"
        if self.workflow == "status":
            member = node.before or {}
            is_booked_for_later = iso(member.get("booked", 0)) > self.run["started"]
            is_withheld = member.get("withheld") and not is_booked_for_later
            serving = member.get("open") and member.get("responding") and not is_withheld
            return "skip" if member.get("dormant") else "pass" if serving else "warn"
        if self.workflow == "history":
            return {"repeat offender": "fail", "faulty": "warn"}.get(node.outcome, "pass")
        if node.outcome.startswith("would "):
            return "plan"
        return "warn" if node.outcome in _UNFINISHED else "skip" if node.outcome in _UNTOUCHED else "pass"


def natural(name: str) -> list[Any]:
    """Sorts gpu9 before gpu10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]


def fold(names: Iterable[str]) -> str:
    return _hostlist.fold(dict.fromkeys(names))


def _printable(value: Any, spared: str = "\n\t") -> Any:
    """Escaping leaves the characters that reorder or hide text, and those that UTF-8 cannot hold."""
    if isinstance(value, str):
        return printable(value, spared)
    if isinstance(value, Mapping):
        return {_printable(key, spared=""): _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, (list, tuple)) else value
