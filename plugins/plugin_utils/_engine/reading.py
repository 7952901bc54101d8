"""Takes in what a step has read from the cluster, and what it has to tell the operator."""

from __future__ import annotations

import difflib

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from . import staleness
from .chores import take_peers
from .context import Context
from .planner import Planner
from .problem import Result
from .run import INTRUDED, Run


def take_reading(run: Run, step: str, result: Result, problem: dict[str, str] | None, context: Context) -> None:
    if problem:
        # Ansible's own words for an unreachable host or a missing Python do not say which host it is.
        where = "" if "remedy" in result else f"{run.settings['controller']}: "
        raise FleetError(where + problem["cause"], problem["remedy"])
    run.inventory = list(context.groups.get(run.settings["cluster_group"] or "all", run.inventory))
    if step == "survey":
        run.cluster, run.facts, run.obstacles = result["cluster"], result["facts"], result["obstacles"]
        run.roles, run.without = [*run.roles, *result.get("bases", ())], list(result.get("without", ()))
        run.later = list(result.get("later", ()))
        if run.unchecked_plan:
            staleness.refuse_other_cluster(run, run.unchecked_plan)
    if survey := run.flow.before_planning(run, step, result):
        result = survey
        Planner(run, result, context).plan()
        if step == "provision" and run.check_mode:  # Nobody knows the GPUs of machines that are yet to come.
            run.gpus_before = None
    elif run.survey:  # It is taken up with the next reading.
        return
    for name, node in run.nodes.items():
        if node.member.foreign and run.settings["take_over"] and node.steps:
            run.note(f"{name} is taken over from somebody who had closed it: {node.member.reason or node.member.state}")
        node.facts.update(result.get("node_facts", {}).get(name, {}))
    take_news(run, result)
    run.error = run.error or result.get("shortfall") or ""
    take_peers(run, run.flow.peers_to_update(run, result.get("peers", {})), "update_peers")


def take_second_reading(run: Run, result: Result) -> None:
    """Other runs and people go on working while a sweep checks or a repair waits. Only the members count here."""
    members = {name: Member.from_dict(values) for name, values in result["members"].items()}
    run.keep_workers(members.values())
    pairs = [(node, members.get(node.name) or Member(node.name, "gone", open=False)) for node in run.due("resurvey")]
    run.flow.reconsider(run, pairs)
    take_news(run, result)


def take_news(run: Run, result: Result) -> None:
    run.plan += [line for line in result.get("plan", ()) if line not in run.plan]
    run.backups += result.get("backups", ())
    for name, jobs in result.get("intruders", {}).items():
        run.disturb(name, jobs, INTRUDED)
    for name, jobs in result.get("disturbed", {}).items():
        run.disturb(name, jobs)
    for note in result.get("notes", ()):
        run.note(note)


def take_diffs(run: Run, result: Result) -> None:
    """Those of files, in which the editors have masked the secrets."""
    for diff in result["diff"] if isinstance(result.get("diff"), list) else ():
        if path := diff.get("before_header"):
            before, after = (str(diff[key]).splitlines() for key in ("before", "after"))
            text = "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))
            run.diffs.append({"path": path, "text": text})
