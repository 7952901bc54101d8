"""Ends a run: the table for the terminal, and the JSON report."""

from __future__ import annotations

import json
import secrets
import textwrap
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import some
from .. import _hostlist
from . import gate
from .run import NodeRun, Run
from .steps import STEPS, is_supplied

FORMAT = 1
_WIDTH = 120
_VERBS = {
    "added": "add",
    "removed": "remove",
    "drained": "drain",
    "resumed": "resume",
    "held": "prove",
    "published": "publish",
}


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def conclude(run: Run) -> None:
    if run.check_mode:
        _plan_steps(run)
    elif run.chores and not run.error:
        run.error = f"The run lost {some(host for hosts in run.chores.values() for host in hosts)}. Run again."
    for node in run.nodes.values():
        _conclude_node(run, node)
    listed = [
        n.host or "" for n in run.nodes.values() if run.workflow == "remove" and n.outcome in ("removed", "unchanged")
    ]
    if still_new := [host for host in listed if host in run.settings.get("new_nodes", ())]:
        run.note(f"The inventory group new_nodes still lists {some(still_new)}, which add_nodes would add again.")
    if run.workflow == "preflight" and run.settings.get("save_baseline") and not run.error:
        try:
            gate.save_baseline(run)
        except FleetError as error:
            run.error = str(error)


def _plan_steps(run: Run) -> None:
    by_route: dict[tuple[str, ...], list[str]] = {}
    for node in run.nodes.values():
        if node.steps and not node.failed:
            by_route.setdefault(tuple(node.steps), []).append(node.name)
    for steps, names in by_route.items():
        titles = [STEPS[step].title.lower() + " (result not known yet)" * (step == "prove") for step in steps]
        run.plan.append(f"{_hostlist.fold(names)}: {', '.join(titles)}")
    if "update_peers" in run.chores:
        run.plan.append(f"bring an earlier change to {some(run.chores['update_peers'])}")


def _conclude_node(run: Run, node: NodeRun) -> None:
    if node.failed:
        return
    if run.check_mode and node.steps and node.outcome in _VERBS:
        node.outcome = f"would {_VERBS[node.outcome]}"
    elif node.steps and not run.check_mode:
        node.fail(f"It was lost at the step '{STEPS[node.steps[0]].title}'.", "Check its connection, then run again.")
    elif node.outcome == "removed" and node.before and not node.host and is_supplied(run, "stop"):
        node.detail, node.remedy = "not in the inventory, so its services still run", "Stop and disable them."
    if node.jobs and not node.detail:
        node.detail = f"still runs {describe_jobs(node.jobs)}"


def failures(run: Run) -> list[str]:
    by_message: dict[str, list[str]] = {}
    for node in run.nodes.values():
        if node.failed:
            by_message.setdefault(f"{node.detail} {node.remedy}", []).append(node.name)
    named = [f"{_hostlist.fold(names)}: {message}" for message, names in by_message.items()]
    return [*filter(None, [run.error]), *named]


def _gpus(node: NodeRun) -> int | None:
    return len(node.gpus) if node.gpus is not None else (node.before or {}).get("gpus")


def write(run: Run) -> str:
    document = {
        "format": FORMAT,
        "workflow": run.workflow,
        "platform": run.settings.get("platform"),
        "controller": run.settings.get("controller"),
        "actor": run.actor,
        "reason": run.settings.get("reason", ""),
        "check_mode": run.check_mode,
        "started": run.started,
        "ended": now(),
        "succeeded": not failures(run),
        **{name: getattr(run, name) for name in ("error", "facts", "obstacles", "plan", "notes", "backups")},
        "nodes": {node.name: _node_entry(node) for node in run.nodes.values()},
    }
    path = Path(run.report_dir, f"{run.started.replace(':', '')}-{run.workflow}-{secrets.token_hex(2)}.json")
    path.write_text(json.dumps(document, indent=2) + "\n")
    return str(path)


def _node_entry(node: NodeRun) -> dict[str, Any]:
    return {
        "outcome": node.outcome,
        "failed": node.failed,
        "detail": node.detail,
        "next_step": node.remedy,
        "steps_done": node.done,
        "gpus": _gpus(node),
        "jobs": node.jobs,
        "before": node.before,
        "checks": node.checks,
        "profile": node.profile or None,
    }


def summary(run: Run) -> str:
    facts = [f"{label + ':':14}{text}" for label, text in run.facts.items()]
    obstacles = run.obstacles or (["nothing"] if run.facts else [])
    blocks = [
        facts,
        list(_table(run)),
        _section("Warnings", _warnings(run)),
        _section("In the way of a workflow", obstacles),
        _section("Plan", run.plan if run.check_mode else []),
        _section("Notes", [*run.notes, *(f"Backup: {path}" for path in run.backups)]),
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    # Text from a cluster must not steer the terminal.
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def _warnings(run: Run) -> list[str]:
    by_message: dict[str, list[str]] = {}
    for node in run.nodes.values():
        for check in node.checks:
            if check["status"] in ("warn", "fail") and not node.failed:
                message = f"{check['name']}: {check['message'].rstrip('.')}. {check['remedy']}"
                by_message.setdefault(message, []).append(node.name)
    return [f"{_hostlist.fold(names)}, {message}" for message, names in by_message.items()]


def _section(title: str, entries: list[str]) -> list[str]:
    wrapped = (textwrap.indent(entry, "  ") if "\n" in entry else _wrap(entry, "  - ", "    ") for entry in entries)
    return [f"{title}:", *wrapped] if entries else []


def _wrap(text: str, first: str, rest: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _table(run: Run) -> Iterator[str]:
    begun = any(node.failed or any(STEPS[step].changes for step in node.done) for node in run.nodes.values())
    if not run.nodes or (run.error and not begun):
        return
    rows = [("NODE", "STATE" if run.workflow == "status" else "RESULT", "GPUS", "DETAIL")]
    for node in run.nodes.values():
        detail = node.detail if node.failed or not node.remedy else f"{node.detail}. {node.remedy}"
        rows.append((node.name, node.outcome, "-" if _gpus(node) is None else str(_gpus(node)), detail))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for *cells, detail in rows:
        start = "".join(cell.ljust(width + 2) for cell, width in zip(cells, widths))
        yield _wrap(detail, start, " " * len(start)) or start.rstrip()
