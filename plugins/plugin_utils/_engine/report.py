"""Ends a run: each node's last word, the report's files and the artifacts."""

from __future__ import annotations

import json
import secrets
from pathlib import Path
from typing import Any

from ...module_utils._fleet.member import describe_jobs, name_job
from ...module_utils._text import some
from .. import _duration, _hostlist
from .._page import render
from . import cost, results
from .run import INTRUDED, NodeRun, Run, now, restore_checks
from .steps import STEPS, UNREMARKABLE, is_supplied

FORMAT = 1
_VERBS = {
    "added": "add",
    "removed": "remove",
    "drained": "drain",
    "taken over": "take over",
    "resumed": "resume",
    "held": "prove",
    "published": "publish",
    "repaired": "repair",
    "measured": "measure",
}
_ON_TIMEOUT = {
    "fail": "leave busy nodes draining, and fail",
    "detach": "leave busy nodes draining",
    "resume": "open busy nodes again",
    "force": "END the jobs that are left",
}


def conclude(run: Run) -> None:
    if run.check_mode:
        _plan_steps(run)
    elif run.chores and not run.error:
        run.error = f"The run lost {some(host for hosts in run.chores.values() for host in hosts)}. Run again."
    cost.conclude(run)
    for node in run.nodes.values():
        restore_checks(run, node)
        _conclude_node(run, node)
    run.flow.conclude(run)


def _plan_steps(run: Run) -> None:
    by_route: dict[tuple[str, ...], list[str]] = {}
    for node in run.nodes.values():
        if node.steps and not node.failed:
            by_route.setdefault(tuple(node.steps), []).append(node.name)
    for steps, names in by_route.items():
        shown = (step for step in steps if step not in UNREMARKABLE)
        titles = [STEPS[step].phrase + " (result not known yet)" * (step in ("prove", "benchmark")) for step in shown]
        run.plan.append(f"{_hostlist.fold(names)}: {', '.join(titles)}")
    if any("wait" in steps for steps in by_route):
        wait, fate = _duration.clock(run.settings["drain_timeout"]), _ON_TIMEOUT[run.settings["on_timeout"]]
        is_warned = run.settings["on_timeout"] == "force" and run.settings["signal"]
        warning = f", {run.settings['grace']} s after the signal {run.settings['signal']}" if is_warned else ""
        run.plan.append(f"wait up to {wait} for jobs, then {fate}{warning}")
    if "update_peers" in run.chores:
        run.plan.append(f"bring an earlier change to {some(run.chores['update_peers'])}")


def _conclude_node(run: Run, node: NodeRun) -> None:
    run.flow.conclude_node(run, node)
    if node.outcome == "left out" and node.facts.get("opened") and node.jobs:
        node.detail += f" It runs {describe_jobs(node.jobs)}."
    if node.failed:
        return
    if run.check_mode and node.steps and node.outcome in _VERBS:
        node.outcome = "would repair" if "stamp" in node.steps else f"would {_VERBS[node.outcome]}"
    elif node.steps[:1] == ["queue"] and run.error and not run.check_mode:
        node.finish("pending", "not begun", "Run again to go on.")
    elif node.steps and not run.check_mode:
        node.give_up(STEPS[node.steps[0]].title)
    elif node.outcome == "removed" and node.before and not node.host and is_supplied(run, "stop"):
        node.detail, node.remedy = "not in the inventory, so its services still run", "Stop and disable them."
    if node.jobs and not node.detail and run.flow.changes_nodes:
        node.detail = f"still runs {describe_jobs(node.jobs)}"


def failures(run: Run) -> list[str]:
    by_message: dict[str, list[str]] = {}
    for node in run.nodes.values():
        if node.failed:
            by_message.setdefault(f"{node.detail} {node.remedy}", []).append(node.name)
    named = [f"{_hostlist.fold(names)}: {message}" for message, names in by_message.items()]
    intruded = [
        f"{name}: {some(map(name_job, found), 5)} {INTRUDED}. Tell the owners, as their results may be wrong."
        for name, jobs in run.disturbed.items()
        if (found := [job for job in jobs if job["fate"].startswith(INTRUDED)])
    ]
    return [*filter(None, [run.error]), *named, *intruded]


def _disturbed(run: Run) -> list[dict[str, str]]:
    return [
        {"node": name, "id": job["id"], "user": job["user"], "fate": job["fate"], "text": name_job(job)}
        for name, jobs in run.disturbed.items()
        for job in jobs
    ]


def write(run: Run, plan: dict[str, Any] | None) -> dict[str, str]:
    """Return the paths of the `report`, its `page` and the `plan`."""
    steps = {step for node in run.nodes.values() for step in (*node.done, *node.steps, node.failed_step)}
    document = {
        "format": FORMAT,
        "workflow": run.workflow,
        "platform": run.settings.get("platform"),
        "controller": run.settings.get("controller"),
        "cluster": run.cluster.get("title", ""),
        **{name: getattr(run, name) for name in ("actor", "reason", "check_mode", "started")},
        "ended": now(),
        "succeeded": not failures(run),
        "result": results.result(run, failures(run)),
        **{name: getattr(run, name) for name in ("error", "facts", "obstacles", "plan", "notes", "backups", "diffs")},
        "gpus": run.gpus(),
        "idle_gpu_hours": cost.idle_gpu_hours(run),
        "disturbed": _disturbed(run),
        "steps": {name: STEPS[name].title for name in _in_order(run, steps - {""})},
        "nodes": {node.name: _node_entry(run, node) for node in run.nodes.values()},
    }
    stem = f"{run.started.replace(':', '')}-{run.workflow}-{secrets.token_hex(2)}"
    files = {"report": ("json", _as_json(document)), "page": ("html", render(document))}
    if plan:
        files["plan"] = ("plan", _as_json(plan))
    paths = {kind: Path(run.report_dir, f"{stem}.{suffix}") for kind, (suffix, _text) in files.items()}
    for kind, (_suffix, text) in files.items():
        paths[kind].write_text(text, encoding="utf-8", errors="replace")
    return {kind: str(path) for kind, path in paths.items()}


def _as_json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2) + "\n"


def _in_order(run: Run, steps: set[str]) -> list[str]:
    """As the node with the longest route takes them, then the rest, and marking last."""
    routes = ([*node.done, *node.steps, node.failed_step] for node in run.nodes.values())
    ordered = [step for step in dict.fromkeys([*max(routes, key=len, default=[]), *STEPS]) if step in steps]
    return sorted(ordered, key=lambda step: step == "mark")


def _node_entry(run: Run, node: NodeRun) -> dict[str, Any]:
    return {
        "outcome": node.outcome,
        "failed": node.failed,
        "health": results.health(node),
        "detail": node.detail,
        "next_step": node.remedy,
        "steps_done": node.done,
        "steps_left": node.steps,
        "failed_step": node.failed_step,
        "gpus": node.gpu_count(),
        "jobs": list(
            {job["id"]: {"ends": "", **job} for job in (*node.jobs, *run.disturbed.get(node.name, ()))}.values()
        ),
        "before": node.before,
        "checks": node.checks,
        "profile": node.profile or None,
        "speeds": node.speeds,
        "timeline": cost.timeline(node),
        "versions": cost.versions(node),
    }


def artifacts(run: Run, problems: list[str], summary: str, plan: dict[str, Any] | None) -> dict[str, Any]:
    """What outlives an AWX job. Their names are none of our variables, as AWX hands them to later jobs."""
    outcome = {
        "format": FORMAT,
        **{name: getattr(run, name) for name in ("workflow", "check_mode", "actor", "error")},
        "succeeded": not problems,
        "result": results.result(run, problems),
        "failures": problems,
        "summary": summary,
        "disturbed": _disturbed(run),
        "nodes": {node.name: node.outcome for node in run.nodes.values()},
        "health": {node.name: results.health(node) for node in run.nodes.values()},
    }
    return {"gpufleet_outcome": outcome, **({"gpufleet_plan": plan} if plan else {})}
