"""Has the workflow give each selected node its steps, from one survey of the cluster, and checks them as a whole."""

from __future__ import annotations

from collections.abc import Container

from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from ..platform import Survey
from . import gate, identity, in_a_play, markers, taking_over, witnesses
from .context import Context
from .run import INTRUDED, NodeRun, Run
from .selection import Selection


class Planner:
    def __init__(self, run: Run, survey: Survey, context: Context) -> None:
        self.run = run
        self.survey = survey
        self._context = context
        self._members = survey.members
        self._incomplete = set(survey.incomplete)

    def plan_without_cluster(self) -> None:
        self._context.read_host_settings(self.run)
        for node in self.run.nodes.values():
            self.run.flow.route_stranger(self, node)

    def plan(self) -> None:
        run, flow, members = self.run, self.run.flow, self._members.values()
        self._selection = Selection(run, self.survey, self._context)
        flow.check_platform(run)
        self._selection.select()
        if not run.needs.overview:
            run.count_gpus(members)
        if flow.closes_late:
            run.keep_workers(members)
        self._context.read_host_settings(run)
        for node in run.nodes.values():
            node.unit = self.survey.units.get(node.name, "")
            self._route(node, self._members.get(node.name))
        if run.settings["take_over_reasons"]:
            self._name_those_not_adopted()
        if flow.calls_witnesses and self.survey.needs_witness and run.next_steps():
            witnesses.call(run, self._members, self._selection, [*run.settings["new_nodes"], *run.settings["standby"]])
        if identity.is_needed(run):
            run.known_as = identity.index(run, members)
        if not flow.closes_late:
            closing = [node.name for node in run.nodes.values() if "close" in node.steps]
            Budget(run.settings["max_unavailable"]).check(members, closing)
        flow.after_planning(self)

    def _name_those_not_adopted(self) -> None:
        members = (node.member for node in self.run.nodes.values())
        if others := [one.name for one in members if one.foreign and not taking_over.adopts(self.run, one)]:
            self.run.note(f"fleet_take_over_reasons has no text that is in the reason of {some(others)}.")

    def _route(self, node: NodeRun, member: Member | None) -> None:
        run, flow = self.run, self.run.flow
        if member is None:
            flow.route_stranger(self, node)
        elif not (flow.changes_nodes and self._is_worked_on(node, member)):
            flow.route(self, node, member)
        if member and member.wont_hold and {"close", "recall"}.intersection(node.steps):
            node.fail(**member.wont_hold)
        if node.steps and node.host and node.is_guarded and flow.identifies:
            node.steps.insert(node.steps.index("boot") + 1 if node.steps[0] == "power_on" else 0, "identify")
        if member and (flow.changes_nodes or run.needs.proves):
            run.disturb(node.name, member.intruders, INTRUDED)

    def _is_worked_on(self, node: NodeRun, member: Member) -> bool:
        """A live run looks like a killed one, so only the workflow that began the work may go on with it."""
        run, worker = self.run, markers.worker(member)
        may_go_on = in_a_play.may_go_on_with(run, member) if worker == markers.A_PLAY else worker in ("", run.works_as)
        if not (may_go_on or run.settings["take_over"]):
            who = "A play with the role drain" if worker == markers.A_PLAY else f"{worker}_nodes"
            where = " from where it ran" * (worker == markers.A_PLAY)
            node.fail(
                f"{who} is at work on it, or was killed while it was: {member.reason}.",
                f"Let that finish, or run it again{where}. If it must not go on, set fleet_take_over=true.",
            )
        return node.failed

    def is_incomplete(self, node: NodeRun) -> bool:
        """The scheduler has it, and the platform on top does not know it yet."""
        return node.name in self._incomplete

    def count_those_that_stay(self) -> None:
        run = self.run
        if run.settings["count"] is not None:
            others = (member for member in self._members.values() if member.name not in run.nodes)
            run.group_size = sum(run.settings["group"] in m.groups and m.intent != "removing" for m in others)

    def find_members_to_compare_with(self, but: Container[str] = ()) -> None:
        for member in self._members.values():
            hosts = self.run.models.setdefault(member.gpu_type, [])
            is_fit = member.in_service and member.gpus and member.name not in but
            if is_fit and len(hosts) < gate.MEMBERS_PER_MODEL and self._selection.is_allowed(member.name):
                hosts.extend(filter(None, [self._selection.host_of(member.name)]))
