"""The steps that workflows are made of: where each runs, who supplies its tasks, and what it is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Callable

from ...module_utils._fleet.member import describe_jobs
from .. import _hostlist
from .._duration import clock
from . import acts, guard, identity, markers, owed, roles, stamps
from .inventory import Inventory
from .run import NodeRun, Run, now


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
    # What a batch step is given beyond its nodes and their jobs: keys of _GIVEN.
    given: tuple[str, ...] = ()
    # The task file, where that is not named after the step.
    file: str = ""

    @property
    def phrase(self) -> str:
        return self.title[0].lower() + self.title[1:]


_CANDIDATES, _MARKERS, _TAGS, _PROVIDERS = ("candidates",), ("markers",), ("tags",), ("providers",)
_MEASURED = (*_CANDIDATES, "places")

STEPS = {
    "survey": Step("Read the cluster and plan", changes=False, given=("selected",)),
    "provision": Step("Create the machines", changes=False),  # It makes its own plan in check mode.
    "read_owed": Step("Find the nodes that missed the after_leave hook", changes=False, file="owed"),
    "witness": Step(
        "Check that the inventory is this cluster's", tasks_from="fleet", changes=False, given=("witnesses",)
    ),
    "identify": Step("Ask the machines who they are", True, tasks_from="fleet", changes=False, file="machine"),
    "recall": Step("Read the nodes' last repair", tasks_from="none", changes=False),
    "discover": Step("List the accelerators", on_each_host=True, tasks_from="fleet", changes=False, needs="discover"),
    "preflight": Step("Check GPUs and hosts", on_each_host=True, tasks_from="fleet", changes=False),
    "sample": Step("Read a few members to compare with", on_each_host=True, tasks_from="fleet", changes=False),
    "compare": Step("Compare the nodes", tasks_from="none", changes=False),
    "judge": Step("Decide what to drain", tasks_from="none", changes=False),
    "inspect": Step("Check that the nodes fit the cluster", on_each_host=True, changes=False),
    "plan_replace": Step("Plan the replacement", changes=False, given=("markers", "hosts")),
    "plan_empty": Step("Check that the nodes can be emptied", changes=False),
    "plan_prove": Step("Plan the smoke job", changes=False, given=_CANDIDATES),
    "plan_benchmark": Step("Find the idle nodes", changes=False, given=_MEASURED, file="benchmark"),
    "plan_join": Step("Plan the join", changes=False, given=_CANDIDATES),
    "plan_enroll": Step("Plan the platform's own records", changes=False, given=_CANDIDATES),
    "plan_leave": Step("Plan the removal", changes=False),
    "plan_withdraw": Step("Plan the platform's own records", changes=False, given=_CANDIDATES),
    "plan_publish": Step("Plan the capabilities", changes=False, needs="publish", given=_TAGS),
    "plan_placement": Step(
        "Plan the change in Placement", tasks_from="fleet", changes=False, needs="placement", given=_PROVIDERS
    ),
    "check_peers": Step("Check the hosts that must take the change", on_each_host=True, changes=False),
    "wave": Step("Repair a wave of nodes", on_each_host=True, tasks_from="fleet"),
    "resurvey": Step("Read the cluster again", changes=False, given=("selected",), file="survey"),
    "close": Step("Close the nodes", given=_MARKERS),
    "before_join": Step("Run the before_join hook", on_each_host=True, tasks_from="hook"),
    "prepare": Step("Prepare the nodes", on_each_host=True),
    "join": Step("Tell the cluster", given=_CANDIDATES),
    "update_peers": Step("Bring the change to the other hosts", on_each_host=True),
    "settle": Step("Finish the change", given=("receipts",)),
    "start": Step("Join closed", on_each_host=True),
    "await_driver": Step("Wait for the driver", given=_CANDIDATES),
    "prove": Step("Run the smoke job", given=_MEASURED),
    "benchmark": Step("Measure GPUs and links", given=_MEASURED),
    "publish": Step("Publish the capabilities", needs="publish", given=_TAGS),
    "enroll": Step("Tell the platform", given=_CANDIDATES),
    "before_open": Step("Run the before_open hook", on_each_host=True, tasks_from="hook"),
    "offer": Step("Offer the devices in Placement", tasks_from="fleet", needs="placement", given=_PROVIDERS),
    "open": Step("Open the nodes", given=_MARKERS),
    "mark": Step("Mark the nodes that stay closed", given=_MARKERS),
    "reserve": Step("Reserve the devices in Placement", tasks_from="fleet", needs="placement"),
    "notify": Step("Tell the users", given=("audience", "notice")),
    "after_drain": Step("Run the after_drain hook", tasks_from="hook"),
    "release": Step("Take the devices out of Placement", tasks_from="fleet", needs="placement"),
    "recheck": Step("Find the empty nodes"),
    "wait": Step("Wait for jobs"),
    "force": Step("End the remaining jobs"),
    "replace": Step("Replace the machines", given=("markers", "hosts")),
    "repair_tasks": Step("Run the repair's tasks", on_each_host=True, tasks_from="hook"),
    "reboot": Step("Reboot", on_each_host=True, tasks_from="fleet"),
    "hand_over": Step("Hand the nodes to the play's own tasks", on_each_host=True, tasks_from="none"),
    "stamp": Step("Note the repair on the nodes", on_each_host=True, tasks_from="fleet"),
    "seal": Step("Note that the roll has finished", on_each_host=True, tasks_from="fleet", file="stamp"),
    "owe": Step("Note that the after_leave hook is due", file="owed"),
    "withdraw": Step("Take the nodes from the platform", given=(*_CANDIDATES, *_MARKERS)),
    "stop": Step("Stop the nodes' services", on_each_host=True),
    # Lines that are printed for the operator must cover the earlier batch as well.
    "leave": Step("Leave the cluster", given=("nodes",)),
    "after_leave": Step("Run the after_leave hook", tasks_from="hook"),
    "discharge": Step("Note that the after_leave hook has run", file="owed"),
}
for _act in acts.ALL:
    STEPS[f"{_act}:{acts.MACHINE}"] = Step("Check the machines", True, tasks_from="fleet", file="machine")
    STEPS[f"{_act}:{acts.CLUSTER}"] = Step("Check that the nodes are still ours", given=_MARKERS, file="close")
# These only keep books or look again, so plans neither show nor compare them.
UNREMARKABLE = ("wave", "resurvey", "compare", "seal", "owe", "discharge")


def route(run: Run, node: NodeRun, *steps: str) -> list[str]:
    """These steps, less those that nothing supplies and the work on a host that the inventory lacks."""
    return [name for name in steps if is_supplied(run, name) and (node.host or not STEPS[name].on_each_host)]


def is_supplied(run: Run, name: str) -> bool:
    if STEPS[name].needs and not run.settings[STEPS[name].needs]:
        return False
    if STEPS[name].file == "owed":
        return "after_leave" in run.settings["hooks"]
    if STEPS[name].tasks_from == "platform":
        return name not in run.without and roles.supplier(run.roles, STEPS[name].file or name) is not None
    return STEPS[name].tasks_from != "hook" or name in _task_files(run)


def _task_files(run: Run) -> Mapping[str, str]:
    tasks = run.settings["repair_tasks"]
    return {**run.settings["hooks"], **({"repair_tasks": tasks} if tasks else {})}


def hosts(run: Run, name: str, anchor: str | None = None) -> list[str]:
    """The anchor does a batch step, in a play that lacks the run's own."""
    if name == "report":
        return [run.anchor]
    step = STEPS[name]
    if step.changes and (run.check_mode or run.unchecked_plan):
        return []
    if name == "wave" and run.due(name):
        return [host for wave in run.waves for host in wave]
    if name in run.chores:
        return [anchor] if run.batch and anchor else run.chores[name]
    due = run.due(name)
    if step.on_each_host:
        return [node.host for node in due if node.host]
    return [anchor or run.anchor] if due else []


def hosts_for_act(run: Run, act: str) -> list[str]:
    """Those of its play, which takes the guard too. An act for the whole batch needs the anchor as well."""
    nodes = [node for node in run.nodes.values() if node.steps[:1] == [act]]
    if not nodes or run.check_mode or run.unchecked_plan:
        return []
    looked_at = [node.host for node in nodes if node.host and node.next_step.endswith(acts.MACHINE)]
    return list(dict.fromkeys([*[run.anchor] * (not STEPS[act].on_each_host), *looked_at]))


def turn_of(run: Run, act: str, host: str, play: list[str], forks: int) -> str | None:
    """The first host of this host's turn at an act, which does that turn's batch steps.

    Ansible runs a task on `forks` hosts at a time, so in a larger turn the guard's answer would grow old in the queue.
    """
    due = hosts_for_act(run, act)
    if not STEPS[act].on_each_host:
        return (run.anchor if run.anchor in play else play[0]) if due else None
    waiting = [*filter(set(play).__contains__, due)]
    return waiting[waiting.index(host) // forks * forks] if host in waiting else None


def node_on(run: Run, name: str, host: str) -> NodeRun | None:
    return next((node for node in run.due(name) if node.host == host), None)


def inputs(run: Run, name: str, host: str) -> dict[str, Any]:
    """What a step's tasks see as `_fleet`."""
    step = STEPS[name]
    given = {
        "role": roles.supplier([*run.roles * (step.tasks_from == "platform"), "fleet"], step.file or name) or "fleet",
        "tasks": "hook" if step.tasks_from == "hook" else step.file or name,
        "file": _task_files(run).get(name),
        "needs": vars(run.needs),
        "is_batch": not step.on_each_host,
        **{key: getattr(run, key) for key in ("actor", "anchor", "check_mode", "cluster", "settings")},
    }
    if not step.on_each_host:
        return {**given, **_batch(run, name)}
    node = node_on(run, name, host)
    if node is None:
        return {**given, "peer": run.peers.get(host, {}).get("work")}
    later = {"preflight": {**node.settings["preflight"], "later": run.later}} if node.is_checked_again else {}
    return {
        **given,
        "settings": {**run.settings, **node.settings, **later},
        "node": node.name,
        "member": node.before is not None,
        "facts": node.facts,
        "nodes": [node.name],
        "known_as": identity.known_names(node),
        "needs_empty": name != "identify" and node.steps[0] in acts.NEED_EMPTY,
        **({"stamp": stamps.make(run, node, now())} if name == "stamp" else {}),
        **({"stamp": stamps.sealed(run, node)} if name == "seal" else {}),
    }


def _batch(run: Run, name: str) -> dict[str, Any]:
    due = run.due(name)
    jobs = list({job["id"]: job for node in due for job in node.jobs}.values())
    return {
        "nodes": [node.name for node in due],
        "members": [node.name for node in due if node.before],
        "jobs": jobs,
        "users": sorted({job["user"] for job in jobs}),
        **({"owed": owed.change(run, name)} if STEPS[name].file == "owed" else {}),
        **{key: _GIVEN[key](run, due) for key in STEPS[name].given},
    }


def _candidate(node: NodeRun) -> dict[str, Any]:
    return {key: getattr(node, key) for key in ("facts", "gpus", "settings", "address")}


def _place(node: NodeRun) -> dict[str, str]:
    profile = node.profile
    known = {
        "switch": node.settings.get("switch"),
        "domain": profile.get("nvlink_domain"),
        "model": profile.get("model"),
    }
    return {key: value for key, value in known.items() if value}


def _marker(run: Run, node: NodeRun) -> dict[str, Any]:
    if node.next_step.endswith(acts.CLUSTER):
        return markers.entry(run, node, guard.claim(run, node))
    if node.next_step in ("close", "mark"):
        # If somebody has lifted this run's marker from a node that it knows to be unproven, it closes the node again.
        return markers.entry(run, node, node.marker, reclose="close" in node.done or bool(node.member.lifted))
    return markers.entry(run, node, node.held or "")


def _audience(run: Run, _due: list[NodeRun]) -> list[str]:
    logins = filter(None, map(Inventory(run.inventory).host, run.settings["login_nodes"]))
    return list(dict.fromkeys([run.settings["controller"], *logins]))


def _with_waiting(run: Run, due: list[NodeRun]) -> list[str]:
    names = {node.name for node in due}
    return [name for name, node in run.nodes.items() if name in names or node.outcome == "waiting"]


def _providers(run: Run, node: NodeRun) -> dict[str, Any]:
    stays_closed = run.needs.publishes and not (node.before and node.before["open"])
    return {"devices": node.facts.get("devices", []), "reserved": stays_closed}


def _notice(run: Run, nodes: list[NodeRun]) -> str:
    why = f" ({run.settings['reason']})" if run.settings["reason"] else ""
    lines = [f"{run.actor} is removing {_hostlist.fold(node.name for node in nodes)}{why}. No new job starts there."]
    if jobs := [job for node in nodes for job in node.jobs]:
        forced = run.settings["on_timeout"] == "force"
        fate = f"will be ENDED in {clock(run.settings['drain_timeout'])}" if forced else "may finish first"
        lines.append(f"These {fate}: {describe_jobs(jobs)}.")
    return "\n".join(lines)


_GIVEN: dict[str, Callable[[Run, list[NodeRun]], Any]] = {
    "selected": lambda run, _due: list(run.nodes),
    "nodes": _with_waiting,
    "candidates": lambda _run, due: {node.name: _candidate(node) for node in due},
    "places": lambda _run, due: {node.name: _place(node) for node in due},
    "markers": lambda run, due: {node.name: _marker(run, node) for node in due},
    "hosts": lambda _run, due: {node.name: node.host for node in due},
    "tags": lambda _run, due: {node.name: node.facts["tags"] for node in due},
    "providers": lambda run, due: {node.name: _providers(run, node) for node in due},
    "receipts": lambda run, _due: {peer["name"]: peer["receipt"] for peer in run.peers.values() if "receipt" in peer},
    "witnesses": lambda run, _due: list(run.witnesses),
    "audience": _audience,
    "notice": _notice,
}
