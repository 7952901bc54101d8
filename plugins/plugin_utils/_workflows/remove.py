"""remove_nodes: close a node, wait for its jobs, and take it out of the cluster and its files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._fleet.marker import WAS_FAULTY
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .._engine import clock, markers
from .._engine.inventory import NEW_NODES, STANDBY_NODES
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection, is_by_state
from .._engine.steps import is_supplied, route
from .._needs import Needs
from .emptying import Emptying, Unit

_PLAN = ("plan_leave", "plan_withdraw", "plan_placement")
_AFTER = ("after_leave", "discharge")
_LEAVE = ("owe", "withdraw", "stop", "leave", *_AFTER)
_GATHERING_SECONDS = 60


class Remove(Emptying):
    calls_witnesses = True

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        emptying = Needs(picks_idle=is_by_state(settings), marks=True, evicts=True, empties=True)
        return replace(emptying, leaves=True, enrolls=True, devices="absent")

    def takes_by_state(self, given: Mapping[str, Any]) -> bool:
        return True

    def reads_hosts(self, run: Run) -> bool:
        return super().reads_hosts(run) or is_supplied(run, "plan_withdraw")

    def pick(self, selection: Selection) -> list[str]:
        return selection.idle("removing", selection.survey.unfinished)

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        unknown = selection.outside_the_inventory(strangers)
        is_resumed = any(self.has_begun_on(node.member) for node in selection.run.nodes.values())
        return [node for node in unknown if not (is_resumed or selection.has_gone(node.name))]

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        flags = [WAS_FAULTY] * self.must_stay_closed(member)
        node.marker, node.outcome = markers.closing(run, member, "removing", flags), "removed"
        if markers.worker(member) == run.works_as:
            node.marker = markers.adopted(run, member)
        node.steps = route(
            run, node, *_PLAN, *self.emptying(run, node, "notify", "after_drain"), "note_traits", *_LEAVE
        )

    def must_stay_closed(self, member: Member) -> bool:
        """Even if its removal is given up for its jobs."""
        return member.flagged(WAS_FAULTY) or (member.busy and not member.trusted)

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        """What is left of a node that the scheduler no longer has. Its machine is not touched."""
        run = planner.run
        node.is_guarded, node.outcome, node.detail = False, "removed", "it had left the cluster already"
        node.held = "nothing"  # No marker is this one, so a node that comes back under its name is left alone.
        if node.name in planner.survey.remnants:
            node.steps = route(
                run, node, *_PLAN, "queue", "release", "gate", *(step for step in _LEAVE if step != "stop")
            )
        elif node.name in run.owed:
            node.steps = route(run, node, "plan_placement", "release", *_AFTER)
        else:
            node.finish("unchanged", "already gone")
            node.steps = route(run, node, "plan_placement", "release")

    def after_planning(self, planner: Planner) -> None:
        planner.count_those_that_stay()

    def peers_to_update(self, run: Run, peers: Mapping[str, Any]) -> Mapping[str, Any]:
        return run.without_steps(peers)

    def does_without_machine(self, run: Run, node: NodeRun, is_unreachable: bool) -> bool:
        """A dead machine can be removed, and a cloud's instance can be deleted with no login."""
        return is_unreachable or "stop" not in node.steps

    def plan_roll(self, run: Run) -> None:
        if run.restarts and len(run.due("queue")) > 1:
            run.plan.append(f"nodes that are empty within {_GATHERING_SECONDS} s of each other share one restart")
        super().plan_roll(run)

    def release(self, run: Run, ready: list[Unit]) -> None:
        """Each node leaves as soon as it is empty, unless a short wait can spare the cluster a restart."""
        until = run.pacing.setdefault("gathers_until", clock.now() + _GATHERING_SECONDS)
        if run.restarts and clock.now() < until and any(node.is_waiting for node in run.nodes.values()):
            run.wake_at = until
        else:
            del run.pacing["gathers_until"]
            super().release(run, ready)

    def has_begun_on(self, member: Member) -> bool:
        return member.intent == "removing"

    def conclude(self, run: Run) -> None:
        gone = [node.host or "" for node in run.nodes.values() if node.outcome in ("removed", "unchanged")]
        for key, group, playbook in (("new_nodes", NEW_NODES, "add_nodes"), ("standby", STANDBY_NODES, "scale_nodes")):
            if listed := sorted(set(gone).intersection(run.settings.get(key, ()))):
                run.note(f"The inventory group {group} still lists {some(listed)}, which {playbook} would add again.")
