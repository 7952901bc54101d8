"""The steps that workflows are made of: where each runs, who supplies its tasks, and what it is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils._fleet.member import describe_jobs
from .. import _hostlist
from .._duration import clock
from . import roles
from .inventory import Inventory
from .run import NodeRun, Run


@dataclass(frozen=True)
class Step:
    title: str
    # True for one play host per machine; False for one task for the whole batch.
    on_each_host: bool = False
    # platform, fleet, hook, or none for a step that needs no task.
    tasks_from: str = "platform"
    changes: bool = True
    # The setting without which it is left out.
    needs: str = ""


STEPS = {
    "survey": Step("Read the cluster and plan", changes=False),
    "provision": Step("Create the machines", changes=False),  # It makes its own plan in check mode.
    "discover": Step("List the accelerators", on_each_host=True, tasks_from="fleet", changes=False, needs="discover"),
    "preflight": Step("Check GPUs and hosts", on_each_host=True, tasks_from="fleet", changes=False),
    "sample": Step("Read a few members to compare with", on_each_host=True, tasks_from="fleet", changes=False),
    "compare": Step("Compare the nodes", tasks_from="none", changes=False),
    "inspect": Step("Check that the nodes fit the cluster", on_each_host=True, changes=False),
    "plan_prove": Step("Plan the smoke job", changes=False),
    "plan_join": Step("Plan the join", changes=False),
    "plan_enroll": Step("Plan the platform's own records", changes=False),
    "plan_leave": Step("Plan the removal", changes=False),
    "plan_withdraw": Step("Plan the platform's own records", changes=False),
    "plan_publish": Step("Plan the capabilities", changes=False, needs="publish"),
    "plan_placement": Step("Plan the change in Placement", tasks_from="fleet", changes=False, needs="placement"),
    "check_peers": Step("Check the hosts that must take the change", on_each_host=True, changes=False),
    "close": Step("Close the nodes"),
    "before_join": Step("Run the before_join hook", on_each_host=True, tasks_from="hook"),
    "prepare": Step("Prepare the nodes", on_each_host=True),
    "join": Step("Tell the cluster"),
    "update_peers": Step("Bring the change to the other hosts", on_each_host=True),
    "settle": Step("Finish the change"),
    "start": Step("Join closed", on_each_host=True),
    "prove": Step("Run the smoke job"),
    "publish": Step("Publish the capabilities", needs="publish"),
    "enroll": Step("Tell the platform"),
    "before_open": Step("Run the before_open hook", on_each_host=True, tasks_from="hook"),
    "offer": Step("Offer the devices in Placement", tasks_from="fleet", needs="placement"),
    "open": Step("Open the nodes"),
    "mark": Step("Mark the nodes that stay closed"),
    "reserve": Step("Reserve the devices in Placement", tasks_from="fleet", needs="placement"),
    "notify": Step("Tell the users"),
    "after_drain": Step("Run the after_drain hook", tasks_from="hook"),
    "release": Step("Take the devices out of Placement", tasks_from="fleet", needs="placement"),
    "recheck": Step("Find the empty nodes"),
    "wait": Step("Wait for jobs"),
    "force": Step("End the remaining jobs"),
    "withdraw": Step("Take the nodes from the platform"),
    "stop": Step("Stop the nodes' services", on_each_host=True),
    "leave": Step("Leave the cluster"),
    "after_leave": Step("Run the after_leave hook", tasks_from="hook"),
}


_CANDIDATE = ("facts", "gpus", "settings", "address")


def route(run: Run, node: NodeRun, *steps: str) -> list[str]:
    """These steps, less those that nothing supplies and the work on a host that the inventory lacks."""
    return [name for name in steps if is_supplied(run, name) and (node.host or not STEPS[name].on_each_host)]


def is_supplied(run: Run, name: str) -> bool:
    if STEPS[name].needs and not run.settings[STEPS[name].needs]:
        return False
    if STEPS[name].tasks_from == "platform":
        return name not in run.without and roles.supplier(run.roles, name) is not None
    return STEPS[name].tasks_from != "hook" or name in run.settings["hooks"]


def hosts(run: Run, name: str) -> list[str]:
    if name == "report":
        return [run.anchor]
    step = STEPS[name]
    if step.changes and run.check_mode:
        return []
    if name in run.chores:
        return run.chores[name]
    due = run.due(name)
    if step.on_each_host:
        return [node.host for node in due if node.host]
    return [run.anchor] if due else []


def node_on(run: Run, name: str, host: str) -> NodeRun | None:
    return next((node for node in run.due(name) if node.host == host), None)


def inputs(run: Run, name: str, host: str) -> dict[str, Any]:
    """What a step's tasks see as `_fleet`."""
    step = STEPS[name]
    given = {
        "role": roles.supplier(run.roles, name) if step.tasks_from == "platform" else "fleet",
        "tasks": "hook" if step.tasks_from == "hook" else name,
        **{key: getattr(run, key) for key in ("workflow", "actor", "anchor", "check_mode", "cluster", "settings")},
    }
    if not step.on_each_host:
        return {**given, **_batch(run, name)}
    node = node_on(run, name, host)
    if node is None:
        return {**given, "peer": run.peers.get(host, {}).get("work")}
    return {
        **given,
        "settings": {**run.settings, **node.settings},
        "node": node.name,
        "member": node.before is not None,
        "facts": node.facts,
        "nodes": [node.name],
    }


def _batch(run: Run, name: str) -> dict[str, Any]:
    due = run.due(name)
    jobs = list({job["id"]: job for node in due for job in node.jobs}.values())
    given = {
        "nodes": [node.name for node in due],
        "members": [node.name for node in due if node.before],
        "jobs": jobs,
        "users": sorted({job["user"] for job in jobs}),
    }
    if name == "survey":
        return {**given, "selected": list(run.nodes)}
    if name in ("plan_prove", "plan_join", "join", "prove", "plan_enroll", "enroll", "plan_withdraw", "withdraw"):
        candidates = {node.name: {key: getattr(node, key) for key in _CANDIDATE} for node in due}
        return {**given, "candidates": candidates}
    if name in ("plan_publish", "publish"):
        return {**given, "tags": {node.name: node.facts["tags"] for node in due}}
    if name in ("plan_placement", "offer"):
        return {**given, "providers": {node.name: _providers(run, node) for node in due}}
    if name == "leave":  # Lines that are printed for the operator must cover the earlier batch as well.
        return {
            **given,
            "nodes": [
                node.name for node in run.nodes.values() if node.steps[:1] == [name] or node.outcome == "waiting"
            ],
        }
    if name == "notify":
        inventory = Inventory(run.inventory)
        audience = [run.settings["controller"], *filter(None, map(inventory.host, run.settings["login_nodes"]))]
        return {**given, "audience": list(dict.fromkeys(audience)), "notice": _notice(run, due)}
    if name in ("close", "mark", "open"):
        return {**given, "markers": {node.name: node.marker for node in due}}
    receipts = {peer["name"]: peer["receipt"] for peer in run.peers.values() if "receipt" in peer}
    return {**given, "receipts": receipts}


def _providers(run: Run, node: NodeRun) -> dict[str, Any]:
    stays_closed = run.workflow == "publish" and not (node.before and node.before["open"])
    return {"devices": node.facts.get("devices", []), "reserved": stays_closed}


def _notice(run: Run, nodes: list[NodeRun]) -> str:
    why = f" ({run.settings['reason']})" if run.settings["reason"] else ""
    lines = [f"{run.actor} is removing {_hostlist.fold(node.name for node in nodes)}{why}. No new job starts there."]
    if jobs := [job for node in nodes for job in node.jobs]:
        forced = run.settings["on_timeout"] == "force"
        fate = f"will be ENDED in {clock(run.settings['drain_timeout'])}" if forced else "may finish first"
        lines.append(f"These {fate}: {describe_jobs(jobs)}.")
    return "\n".join(lines)
