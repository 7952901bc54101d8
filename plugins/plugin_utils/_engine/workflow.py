"""What the engine asks of a workflow. Each is one file of `_workflows`, and the engine knows none of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from ...module_utils._errors import FleetError

if TYPE_CHECKING:
    from ...module_utils._fleet.member import Member
    from .._needs import Needs
    from ..platform import Outcome, Platform, Scheduler, Survey
    from .context import Context
    from .planner import Planner
    from .run import NodeRun, Run
    from .selection import Selection

Groups = Mapping[str, Sequence[str]]
ONLY_FOR_REMOVING = ("fleet_idle and fleet_count select nodes to remove or drain.", "Name these in fleet_nodes.")


@dataclass
class Source:
    """What a workflow can read before it plans. Each survey is a fresh one, by the run's needs at that moment."""

    platform: Platform
    survey: Callable[[], Survey]
    context: Callable[[], Context]


class Workflow(ABC):
    """It keeps no state: that is the run's. The methods come in the order in which a run reaches them."""

    # It selects nodes although none is named, so an unknown variable may be a misspelt selection.
    has_a_default: ClassVar[bool] = False
    # Every other workflow keeps off a node that is under way for this one, and this one off theirs.
    changes_nodes: ClassVar[bool] = True
    # Its routes begin by asking each machine who it is.
    identifies: ClassVar[bool] = True
    # It may reach no member's machine, so others must show that the inventory is this cluster's.
    calls_witnesses: ClassVar[bool] = False
    # It closes nodes later than its plan, so it fits them into the budget itself.
    closes_late: ClassVar[bool] = False
    # fleet_select asks the machines. Else it goes by what the scheduler knows, so that a dead node can be selected.
    selects_by_facts: ClassVar[bool] = False
    has_plans: ClassVar[bool] = True
    # It takes fleet_clear_faults.
    clears_faults: ClassVar[bool] = False
    # It keeps its promises when AWX gives each of several jobs a part of the inventory.
    can_be_sliced: ClassVar[bool] = False
    # A rerun knows its unfinished nodes by these.
    own_flags: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def needs(self, settings: Mapping[str, Any]) -> Needs:
        """Before the settings have been read, they are empty."""

    def takes_by_state(self, given: Mapping[str, Any]) -> bool:
        """Whether it takes fleet_idle or fleet_count as given."""
        return False

    def unnamed(self, run: Run, given: Mapping[str, Any], groups: Groups) -> list[str]:
        """The nodes when none is named, and the cluster's state does not decide."""
        raise nothing_selected()

    def settle(self, run: Run) -> None:
        """Add what follows from the settings to them."""

    def reads_hosts(self, run: Run) -> bool:
        """Reading every node's own variables is slow, so it is left out where no step looks at them."""
        return True

    def read(self, run: Run, source: Source) -> Survey:
        """The survey to plan by."""
        return source.survey()

    def plans_by(self, run: Run, step: str, survey: Survey) -> bool:
        """False once a chore that must come first is due."""
        return True

    def check_platform(self, run: Run) -> None:
        """Refuse one that cannot do this."""

    def pick(self, selection: Selection) -> list[str]:
        """The nodes where the cluster's state decides."""
        return selection.within_limit([member.name for member in selection.workers() if not member.dormant])

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        """Those of the selected nodes that are no members, and that it has no use for."""
        return strangers

    @abstractmethod
    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        """Give a member its steps, or say why it has none."""

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        """The same for a node that is no member, and no typo."""
        node.finish("unchanged", "already gone")

    def after_planning(self, planner: Planner) -> None:
        pass

    def peers_to_update(self, run: Run, peers: Mapping[str, Any]) -> Mapping[str, Any]:
        """Those of the hosts that lack an earlier change which this run brings it to."""
        return {}

    def does_without_machine(self, run: Run, node: NodeRun, is_unreachable: bool) -> bool:
        """Whether the node may go on although its machine did not answer the guard."""
        return False

    def take_batch(self, run: Run, step: str, due: list[NodeRun], outcome: Outcome) -> list[NodeRun]:
        """Return the nodes that go on from a batch step."""
        return due

    def reconsider(self, run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
        """By each node as the step `resurvey` or `admit` has found it."""

    def takes_failure(self, run: Run, node: NodeRun, cause: str) -> bool:
        """Whether it has dealt with the failure of the node's step in a way of its own."""
        return False

    def verdict(self, run: Run, node: NodeRun) -> tuple[str, Sequence[str]]:
        """The marker's intent and flags for a node that stays closed for a fault of its own."""
        return "failed" if node.member.never_opened else "unhealthy", self.own_flags

    def has_begun_on(self, member: Member) -> bool:
        """Whether an earlier run of this workflow closed it."""
        return False

    def has_moved_on(self, node: NodeRun) -> bool | None:
        """Whether its own work explains why a node no longer stands as its saved plan says. None for the usual rule."""
        return None

    def decide(self, run: Run) -> None:
        """After each step, take the decisions that wait for every node."""

    def pace(self, run: Run) -> None:
        """When no node can move: let some go on from `queue` or `gate`, or set when to be asked again."""

    def wind_up(self, run: Run) -> None:
        """After each step, once the nodes that are given up have their last mark."""

    def signs_off(self, run: Run) -> bool:
        return False

    def sign_off(self, run: Run, scheduler: Scheduler) -> None:
        """Leave word on the cluster once nothing else is left to do, also after an error."""

    def conclude_node(self, run: Run, node: NodeRun) -> None:
        """Before the report."""

    def conclude(self, run: Run) -> None:
        """Once each node has its last word."""


def nothing_selected(other_way: str = "") -> FleetError:
    return FleetError("No node is selected.", f"Name them, as in -e fleet_nodes='gpu[03-04]'{other_way}.")


def named(name: str, stage: str, in_a_play: bool) -> Workflow:
    # The workflows import the engine.
    known = import_module(".._workflows", __package__)
    found: Workflow = (
        known.STAGES[name][stage] if stage else {**known.PLAYBOOKS, **(known.ROLES if in_a_play else {})}[name]
    )
    return found
