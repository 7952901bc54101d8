"""add_nodes: check a machine, join it closed, prove it and open it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.marker import HELD
from ...module_utils._fleet.member import Member
from .._engine import identity, markers, opening
from .._engine.inventory import NEW_NODES, is_address
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection
from .._engine.steps import route
from .._engine.workflow import ONLY_FOR_REMOVING, Groups, Source, Workflow, nothing_selected
from .._needs import Needs
from .._scaling.ledger import ADD, Ledger
from .._scaling.stock import Stock
from ..platform import Change, Outcome, Survey
from .proving import CHECK, can_be_proven, prove_lifted

_JOIN = (*CHECK, "plan_join", "plan_enroll", "close", "before_join", "prepare", "join", "start", "confirm", "prove")
_FORGET = ("note_traits", "forget")
_LISTED = ("publish", "enroll")


class Add(Workflow):
    has_a_default = calls_witnesses = selects_by_facts = True

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        is_counted = settings.get("count") is not None and bool(settings.get("standby"))
        return Needs(marks=True, proves=True, brings_in=True, joins=True, enrolls=True, demand=is_counted)

    def takes_by_state(self, given: Mapping[str, Any]) -> bool:
        return not given["idle"]

    def unnamed(self, run: Run, given: Mapping[str, Any], groups: Groups) -> list[str]:
        if names := list(groups.get(NEW_NODES, ())):
            return names
        raise nothing_selected(f", or put them in the group {NEW_NODES}. In a cloud, set fleet_group and fleet_count")

    def read(self, run: Run, source: Source) -> Survey:
        if run.nodes:
            return source.survey()
        if "provision" in run.supplied:
            self.refuse_narrowing(run)
            return source.survey()
        if not run.settings["standby"]:
            raise FleetError(ONLY_FOR_REMOVING[0], "To add, name nodes in fleet_nodes, or have a group standby_nodes.")
        _take_standby(run, Stock(run, source, source.survey(), Ledger(source.platform.scheduler)))
        return source.survey()  # The platform extends it for the selected nodes.

    @staticmethod
    def refuse_narrowing(run: Run) -> None:
        if run.limit is not None:
            raise FleetError("--limit would leave out the machines that this run creates.", "Drop it.")
        if run.settings["select"]:
            raise FleetError("fleet_select cannot choose among machines that do not exist yet.", "Unset it.")

    def plans_by(self, run: Run, step: str, survey: Survey) -> bool:
        if step == "survey" and not run.nodes and "provision" in run.supplied:
            run.group_size = sum(run.settings["group"] in member.groups for member in survey.members.values())
            run.chores["provision"] = [run.anchor]
        return "provision" not in run.chores

    def pick(self, selection: Selection) -> list[str]:
        return selection.survey.provisioned

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        for node in strangers:
            if is_address(node.name):
                raise FleetError(f"{node.name} is an address.", "Name the host, and put this in ansible_host.")
        return selection.outside_the_inventory(strangers)

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        power = ["power_on", "boot"] * (node.host in planner.run.settings["standby"])
        opening.open_after(planner.run, node, [*power, *(step for step in _JOIN if step != "close"), *_LISTED], "added")

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run, take_over = planner.run, planner.run.settings["take_over"]
        is_replaceable = opening.is_replaceable(run, member)
        if is_replaceable and take_over and node.host:
            if can_be_proven(run, node, member):
                _replace(run, node)
        elif member.lifted:
            prove_lifted(planner, node, member, "added")
        elif member.open and planner.is_incomplete(node):
            _complete(run, node)
        elif member.open:
            node.finish("unchanged", "already a member", opening.IF_REPLACED * is_replaceable)
        elif (member.intent in ("drained", "unhealthy") or member.flagged(HELD)) and not take_over:
            remedy = "resume_nodes opens it." + f" {opening.IF_REPLACED}" * is_replaceable
            node.finish("unchanged", f"a closed member: {member.reason}", remedy)
        elif member.intent == "removing" and not take_over:
            node.fail(f"It is being removed: {member.reason}.", "Finish that, or add it with fleet_take_over=true.")
        elif can_be_proven(run, node, member):
            opening.open_after(run, node, [*_JOIN, *_LISTED], "added")

    def after_planning(self, planner: Planner) -> None:
        planner.find_members_to_compare_with()

    def take_batch(self, run: Run, step: str, due: list[NodeRun], outcome: Outcome) -> list[NodeRun]:
        """A member whose record still fits its machine only joins again."""
        if step == "plan_forget" and isinstance(outcome, Change):
            for node in due:
                if node.name not in outcome.changed_nodes:
                    node.skip(*_FORGET)
                elif found := identity.why_no_successor(node):
                    outcome.failures[node.name] = found
                else:
                    node.facts.update(is_replacement=True, detail="in the place of its old machine")
        return due

    def peers_to_update(self, run: Run, peers: Mapping[str, Any]) -> Mapping[str, Any]:
        return run.without_steps(peers)

    def verdict(self, run: Run, node: NodeRun) -> tuple[str, Sequence[str]]:
        return "failed", ()


def _replace(run: Run, node: NodeRun) -> None:
    """Once its record is deleted it joins as any new node does, so a rerun needs to know nothing of this."""
    steps = [*_JOIN, *_LISTED]
    steps.insert(steps.index("compare") + 1, "plan_forget")
    steps[steps.index("before_join") : 0] = _FORGET
    opening.open_after(run, node, steps, "added")


def _take_standby(run: Run, stock: Stock) -> None:
    """Members that have never opened come first, so that a rerun finishes and takes no more."""
    count, is_allowed = run.settings["count"], stock.selection.is_allowed
    begun = [name for name, member in stock.members.items() if member.never_opened and is_allowed(name)]
    lacking = max(count - stock.size, 0)
    free = [place.name for place in stock.machines if not stock.why_not(place.name)] if lacking else []
    if len(free) < lacking:
        raise FleetError(
            f"{stock.name} is {lacking} below fleet_count={count}, and {len(free)} standby machine(s) can join it.",
            f"Set fleet_count={stock.size + len(free)}, or put more into standby_nodes.",
        )
    names = [*begun, *stock.starting[: max(count - len(stock.members), 0)], *free[:lacking]]
    run.nodes = {name: NodeRun(name, stock.hosts.get(name)) for name in names}
    run.sizing = {"doing": ADD, "nodes": names, "size": count} if names else {}
    if not names:
        run.note(f"{stock.name} has {stock.size} nodes, which is not below fleet_count={count}.")


def _complete(run: Run, node: NodeRun) -> None:
    """The scheduler has it in service, and the platform on top does not know it yet, or its add was killed."""
    if not node.host:
        node.fail(*opening.NO_HOST)
        return
    opening.check_in_service(node)
    node.steps = route(run, node, "discover", "preflight", "inspect", "compare", "plan_enroll", *_LISTED)
    node.outcome, node.detail = "added", "it was in the cluster already"
    if node.member.intent == "joining":  # It was proven before it joined open, and a killed run left its marker.
        node.steps = route(run, node, *CHECK, "prove", *_LISTED, "offer", "open")
        node.marker = markers.joining(run)
