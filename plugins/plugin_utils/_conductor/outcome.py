"""What a run of the spark_instance_group role has found and done, as its steps hand it on."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._text import printable

_FORMAT = 1
_WIDTH = 120
_DONE = {
    "create": "created",
    "stop": "stopped",
    "configure": "reconfigured",
    "deploy": "deployed",
    "consumers": "consumers set",
    "start": "started",
    "delete": "deleted",
}


@dataclass
class Run:
    check_mode: bool
    controller: str = "localhost"
    # The host whose variables name the controller.
    witness: str = "localhost"
    # As egosh gives it, if the operator does not.
    url: str = ""
    cluster_admin: str = ""
    # By inventory host, the deploy directories to check there.
    homes: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    groups: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Why the whole run stopped.
    error: str = ""
    applied: bool = False

    def entry(self, name: str) -> dict[str, Any]:
        blank: dict[str, Any] = {"state": "", "id": "", "actions": [], "drift": None, "outputs": {}, "error": ""}
        return self.groups.setdefault(name, blank)

    def note(self, *texts: str) -> None:
        self.notes += [text for text in texts if text not in self.notes]

    @property
    def changed(self) -> bool:
        return any(entry["actions"] for entry in self.groups.values())

    @property
    def problems(self) -> list[str]:
        own = [f"{name}: {entry['error']}" for name, entry in self.groups.items() if entry["error"]]
        return [*filter(None, [self.error]), *own]

    def _outcome(self, entry: dict[str, Any]) -> str:
        if entry["error"]:
            return "failed"
        if entry["actions"]:
            return "would change" if self.check_mode else "changed"
        return "unchanged" if self.applied else "not tried"

    def published(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "succeeded": not self.problems,
            "changed": self.changed,
            "check_mode": self.check_mode,
            "error": "\n".join(self.problems),
            "notes": self.notes,
            "groups": {name: {"outcome": self._outcome(entry), **entry} for name, entry in self.groups.items()},
        }

    def artifacts(self) -> dict[str, Any]:
        """What outlives an AWX job: the outcome in full, and in the form that all of the playbooks share."""
        own = self.published()
        shared = {key: own[key] for key in ("format", "check_mode", "succeeded", "error")}
        shared.update(workflow="spark_instance_group", failures=self.problems, summary=self.summary())
        return {"gpufleet_spark_instance_group": own, "gpufleet_outcome": shared}

    def summary(self) -> str:
        rows = [("GROUP", "RESULT", "STATE", "DETAIL")] if self.groups else []
        rows += [(name, self._outcome(e), e["state"] or "-", self._detail(e)) for name, e in self.groups.items()]
        widths = [max((len(row[column]) for row in rows), default=0) + 2 for column in range(3)]
        table = [_wrap("".join(map(str.ljust, cells, widths)), detail) for *cells, detail in rows]
        notes = ["Notes:", *(_wrap("  - ", note) for note in self.notes)] if self.notes else []
        ending = ["Nothing was changed."] if self.check_mode or (self.problems and not self.changed) else []
        return printable("\n\n".join("\n".join(block) for block in (table, notes, ending) if block))

    def _detail(self, entry: dict[str, Any]) -> str:
        words = {"consumers": "set consumers"} if self.check_mode else _DONE
        parts = [
            ", ".join(words.get(action, action) for action in entry["actions"]),
            ", ".join(f"{key} {v['current'] or 'unset'} -> {v['wanted']}" for key, v in (entry["drift"] or {}).items()),
            entry["drift"] is None and entry["id"] and not entry["error"] and "settings not compared",
            entry["state"] == "STARTED" and entry["outputs"].get("one_batch_master_url"),
        ]
        return "; ".join(map(str, filter(None, parts)))


def _wrap(start: str, text: str) -> str:
    indent = " " * len(start)
    lines = textwrap.wrap(text, max(_WIDTH - len(start), 40), break_long_words=False, break_on_hyphens=False)
    return (start + f"\n{indent}".join(lines)).rstrip()
