"""Takes in what a step has read from the cluster, and what it has to tell the operator."""

from __future__ import annotations

import difflib
from typing import Any

from .._history import keeping
from ..platform import Member, Outcome, Replacement, Survey
from . import peers, staleness, taking_over
from .context import Context
from .planner import Planner
from .run import INTRUDED, Run


def take_reading(run: Run, step: str, survey: Survey, context: Context) -> None:
    if survey.hosts:  # Their variables can be read only once Ansible has added them.
        _add_hosts(run, survey.hosts)
        members = {name: vars(member) for name, member in survey.members.items()}
        run.postponed = {**vars(survey), "step": step, "members": members, "records": {}, "hosts": [], "demand": None}
        return
    run.inventory = list(context.groups.get(run.settings["cluster_group"] or "all", run.inventory))
    if step == "survey":
        run.cluster.update(survey.cluster)
        run.facts, run.obstacles = {**run.facts, **survey.facts}, survey.obstacles
        run.later, run.awaits_driver = survey.later, survey.awaits_driver
        if run.unchecked_plan:
            staleness.refuse_other_cluster(run, run.unchecked_plan)
    if run.flow.plans_by(run, step, survey):
        Planner(run, survey, context).plan()
        keeping.after_planning(run)
        if step == "provision" and run.check_mode:  # Nobody knows the GPUs of machines that are yet to come.
            run.gpus_before = None
    for name, node in run.nodes.items():
        if taking_over.adopts(run, node.member) and {"close", "recall"}.intersection(node.steps):
            run.note(f"{name} is taken over from somebody who had closed it: {node.member.reason or node.member.state}")
        node.facts.update(survey.node_facts.get(name, {}))
    take_news(run, survey)
    run.add_error(survey.shortfall)
    peers.take(run, run.flow.peers_to_update(run, survey.peers), "update_peers")


def take_postponed(run: Run, context: Context) -> None:
    postponed, run.postponed, run.new_hosts = run.postponed, {}, []
    if postponed:
        take_reading(run, postponed["step"], Survey.of(postponed), context)


def _add_hosts(run: Run, hosts: list[dict[str, Any]]) -> None:
    ours = [run.settings["cluster_group"]] * bool(run.settings["cluster_group"])
    run.new_hosts = [{**host, "groups": [*host["groups"], *ours]} for host in hosts]
    run.chores["add_hosts"] = [run.anchor]


def take_second_reading(run: Run, step: str, survey: Survey) -> None:
    """Other runs and people go on working while a sweep checks or a repair waits. Only the members count here."""
    run.keep_workers(survey.members.values())
    nodes = run.due("queue" if step == "admit" else step)
    pairs = [(node, survey.members.get(node.name) or Member(node.name, "gone", open=False)) for node in nodes]
    run.flow.reconsider(run, pairs)
    for node in run.due(step):
        node.advance()
    take_news(run, survey)


def take_successors(run: Run, replacement: Replacement) -> None:
    successors = replacement.successors
    for name, values in replacement.members.items():
        node, now = run.nodes[name], Member.from_dict(values)
        node.held, node.facts["identity"], node.deadline = now.hold, now.identity, 0
        node.facts.pop("machine", None)
    for name, successor in successors.items():
        run.nodes[name].name = successor
        run.disturb(successor, run.disturbed.pop(name, ()))
        run.note(f"{successor} has replaced {name}.")
    run.nodes = {node.name: node for node in run.nodes.values()}
    for names in run.cluster.get("groups", {}).values():  # The budget's, for the nodes that are still to come.
        names[:] = [successors.get(name, name) for name in names]
    if replacement.hosts:
        _add_hosts(run, replacement.hosts)


def take_news(run: Run, outcome: Outcome, with_notes: bool = True) -> None:
    run.plan += [line for line in outcome.plan if line not in run.plan]
    run.backups += outcome.backups
    for name, jobs in outcome.intruders.items():
        run.disturb(name, jobs, INTRUDED)
    for name, jobs in outcome.disturbed.items():
        run.disturb(name, jobs)
    for note in outcome.notes if with_notes else ():
        run.note(note)


def take_diffs(run: Run, outcome: Outcome) -> None:
    """Those of files, in which the editors have masked the secrets."""
    for diff in outcome.diff:
        if path := diff.get("before_header"):
            before, after = (str(diff[key]).splitlines() for key in ("before", "after"))
            text = "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))
            run.diffs.append({"path": path, "text": text})
