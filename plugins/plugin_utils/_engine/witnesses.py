"""Asks a few of the inventory's machines whether they belong to the cluster that our credentials lead to.

A node's own identity check cannot tell when the node is new or dead, and a drain logs in to none.
"""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from . import identity
from .problem import Result
from .run import NodeRun, Run
from .selection import Selection

_MOST = 2


def call(run: Run, members: Mapping[str, Member], selection: Selection, outsiders: list[str]) -> None:
    living = [member for member in members.values() if member.responding]
    known = {host: vars(member) for member in living if (host := selection.host_of(member.name))}
    selected = {node.host for node in run.nodes.values()}
    others = [host for host in known if host not in selected][:_MOST]
    run.witnesses = {host: known[host] for host in others or list(known)[:_MOST]}
    if not others:
        passed_over = {*selected, *outsiders, *map(selection.host_of, members), run.settings["controller"], "localhost"}
        strangers = [host for host in run.inventory if host not in passed_over]
        run.witnesses.update({host: {} for host in strangers[:_MOST]})
    if run.witnesses:
        run.chores["witness"] = list(run.witnesses)


def hear(run: Run, results: Mapping[str, Result]) -> None:
    """One machine of this cluster is enough, as any other may only have a stale address."""
    witnesses, run.witnesses = run.witnesses, {}
    doubts = []
    for host, machine in ((host, result["machine"]) for host, result in results.items() if "machine" in result):
        if member := witnesses[host]:
            why = identity.why_not_member(run, NodeRun(member["name"], before=member), machine)
            if not why:
                return
            doubts.append(f"{host} is not its node {member['name']}: {why}")
        elif machine["daemons"]["kubelet"]["names"]:
            doubts.append(f"{host} has joined a cluster, and is not a node of this one")
    if doubts:
        raise FleetError(
            f"The inventory is not that of {run.cluster['title']}. {doubts[0]}.",
            "Choose its cluster with fleet_kubernetes_context. If this is the one, set fleet_kubernetes_server.",
        )
