"""What a host is to do next, and what came of it. Each is a small file, so that no host's task reads the whole run."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from ...module_utils._fleet.member import describe_jobs
from .. import _duration, _hostlist
from . import acts, stamps, waiting
from .inventory import Inventory
from .run import NodeRun, Run, now, scratch_file
from .steps import HOSTS, STEPS, task_file

# Its `steps`, and what they are given.
Ticket = dict[str, Any]
# These change nothing and need no decision between them, so they share the task of the one before.
_IN_ONE_TASK = ("stamp", "discover", "preflight", "inspect")


def write(kind: str, host: str, content: Any) -> None:
    # From ansible-core 2.19, a module's warnings and traceback come as objects of its own.
    text = json.dumps(content, default=lambda value: getattr(value, "__dict__", None) or str(value))
    scratch_file(f"{kind}-{quote(host, safe='')}.json").write_text(text)


def read(kind: str, host: str, keep: bool = False) -> Any:
    path = scratch_file(f"{kind}-{quote(host, safe='')}.json")
    content = json.loads(path.read_text()) if path.exists() else None
    if not keep:
        path.unlink(missing_ok=True)
    return content


def share(run: Run) -> None:
    """What every host's task needs of the run."""
    shared = ("id", "actor", "check_mode", "settings", "cluster", "controller")
    write("shared", "", {**{name: getattr(run, name) for name in shared}, "needs": run.needs})


def shared() -> dict[str, Any]:
    return dict(read("shared", "", keep=True))


def for_step(run: Run, step: str, here: str) -> dict[str, Ticket]:
    """By the host that the step runs on. A hook for the whole batch runs `here`."""
    if step in run.chores:
        return {host: {"steps": [step], "work": run.peers.get(host, {}).get("work")} for host in run.chores[step]}
    due = run.due(step)
    if STEPS[step].place is HOSTS:
        return for_nodes(run, step, due)
    if STEPS[step].is_hook:
        elsewhere = {} if here == run.anchor else {"on": run.anchor}
        return {here: {"steps": [step], **_for_hook(run, step, due), **elsewhere}}
    if step == "notify":
        logins = filter(None, map(Inventory(run.inventory).host, run.settings["login_nodes"]))
        return {host: {"steps": [step], "notice": _notice(run, due)} for host in (run.settings["controller"], *logins)}
    providers = {node.name: None if step in ("reserve", "release") else _providers(run, node) for node in due}
    seconds = waiting.begin_look(run, step) if step in waiting.STEPS else 0
    return {"localhost": {"steps": [step], "providers": providers, "seconds": seconds}}


def for_nodes(run: Run, step: str, nodes: Iterable[NodeRun]) -> dict[str, Ticket]:
    return {node.host: _for_node(run, step, node) for node in nodes if node.host}


def _for_node(run: Run, step: str, node: NodeRun) -> Ticket:
    if STEPS[step].is_hook:
        uuid = node.facts.get("system_uuid") or node.member.identity.get("system_uuid", "")
        return {"steps": [step], **_for_hook(run, step, [node]), "jobs": [], "users": [], "system_uuid": uuid}
    # A node that fleet_select leaves out must get no active check.
    is_alone = step not in _IN_ONE_TASK or (step == "discover" and run.settings["select"])
    following = [] if is_alone else takewhile(_IN_ONE_TASK.__contains__, node.steps[1:])
    return {
        "steps": [step, *following],
        "node": vars(node),
        "later": run.later if node.is_checked_again else [],
        "needs_empty": step != "identify" and node.steps[0] in acts.NEED_EMPTY,
        **({"stamp": stamps.make(run, node, now())} if step in ("reboot", "arm", "stamp") else {}),
        **({"stamp": stamps.sealed(run, node)} if step == "seal" else {}),
    }


def _for_hook(run: Run, step: str, nodes: list[NodeRun]) -> Ticket:
    jobs = list({job["id"]: job for node in nodes for job in node.jobs}.values())
    users = sorted({job["user"] for job in jobs})
    return {"file": task_file(run, step), "nodes": [node.name for node in nodes], "jobs": jobs, "users": users}


def _providers(run: Run, node: NodeRun) -> dict[str, Any]:
    stays_closed = run.needs.publishes and not (node.before and node.before["open"])
    return {"devices": node.facts.get("devices", []), "reserved": stays_closed}


def _notice(run: Run, nodes: list[NodeRun]) -> str:
    why = f" ({run.settings['reason']})" if run.settings["reason"] else ""
    lines = [f"{run.actor} is removing {_hostlist.fold(node.name for node in nodes)}{why}. No new job starts there."]
    if jobs := [job for node in nodes for job in node.jobs]:
        forced = run.settings["on_timeout"] == "force"
        fate = f"will be ENDED in {_duration.clock(run.settings['drain_timeout'])}" if forced else "may finish first"
        lines.append(f"These {fate}: {describe_jobs(jobs)}.")
    return "\n".join(lines)
