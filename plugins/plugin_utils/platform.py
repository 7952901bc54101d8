"""The contract between the workflows and a platform. docs/architecture.md teaches it.

An operation raises FleetError when the whole batch fails, and names single nodes that fail in its `failures`. One that
is not abstract may be left out, and its step is then no part of any route. One named `plan_*` runs in check mode,
before the first change, and refuses whatever its real counterpart would.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar

from ..module_utils._errors import FleetError, despite_failures
from ..module_utils._fleet.budget import Budget
from ..module_utils._fleet.demand import Demand, Shape, Work
from ..module_utils._fleet.marker import Marker
from ..module_utils._fleet.marking import Marking
from ..module_utils._fleet.member import Member
from ._action import FleetAction
from ._needs import Needs

# What a platform needs besides the classes below.
__all__ = ["Budget", "Demand", "FleetError", "Marker", "Marking", "Member", "Needs", "Shape", "Work"]

# By node: a `cause` and a `remedy`; and jobs, each with an `id`, a `user`, a `state` and when it `ends`.
Failures = dict[str, dict[str, str]]
Jobs = dict[str, list[dict[str, str]]]
R = TypeVar("R", bound="Outcome")


@dataclass
class Site:
    """The host that an operation runs on, which is the controller unless it takes one node, and what the run knows."""

    action: FleetAction
    # The fleet_* variables, less that prefix.
    settings: dict[str, Any]
    needs: Needs
    actor: str
    # The operator has asked for --check.
    check_mode: bool
    # What the survey has learnt. The run's files hold it, so no secret belongs here.
    cluster: dict[str, Any]

    def run(self, module: str, /, **options: Any) -> dict[str, Any]:
        """As a task would. A short name is this collection's. It raises, unless only single nodes have failed."""
        return despite_failures(lambda: self.action.call(module, options))

    def variable(self, name: str) -> Any:
        """One of the operator's, from the controller's inventory variables or else the play's. None if it is unset."""
        return self.action.variable(name, self.settings["controller"])


@dataclass
class Node:
    name: str
    # It was in the scheduler when the run began.
    is_member: bool = True
    host: str | None = None
    address: str = ""
    # Its own fleet_* variables, what earlier steps have found, and its GPUs once the preflight has seen them.
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    gpus: list[dict[str, Any]] | None = None
    jobs: list[dict[str, str]] = field(default_factory=list)
    # Its entry in a Marking: the `text` to write, and the hold that is `expected` on it.
    marker: dict[str, Any] = field(default_factory=dict)
    # Its switch, NVLink domain and GPU model, as far as they are known.
    place: dict[str, str] = field(default_factory=dict)


class Nodes(list[Node]):
    @property
    def names(self) -> list[str]:
        return [node.name for node in self]

    def each(self, attribute: str) -> dict[str, Any]:
        return {node.name: getattr(node, attribute) for node in self}

    def as_dicts(self) -> dict[str, dict[str, Any]]:
        return {node.name: vars(node) for node in self}


@dataclass(kw_only=True)
class Outcome:
    changed: bool = False
    failures: Failures = field(default_factory=dict)
    # By node: words for the table, and facts for later steps.
    details: dict[str, str] = field(default_factory=dict)
    node_facts: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The jobs that are left; those that it ended, each with its `fate`; and those that got onto an unproven node.
    busy: Jobs = field(default_factory=dict)
    disturbed: Jobs = field(default_factory=dict)
    intruders: Jobs = field(default_factory=dict)
    # For the summary. A diff is as Ansible has it, with secrets masked.
    plan: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    diff: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls: type[R], result: Mapping[str, Any]) -> R:
        """From a module's result, which may hold more."""
        given = {item.name: result[item.name] for item in fields(cls) if item.name in result}
        diff = given.pop("diff", [])
        return cls(**given, diff=[diff] if isinstance(diff, dict) else diff)


@dataclass(kw_only=True)
class Occupancy(Outcome):
    # It has no default, as a node that it lacks is taken for empty.
    busy: Jobs


@dataclass(kw_only=True)
class Proof(Outcome):
    # By node: what was measured now, and on other members before; and what the search across nodes found.
    speeds: dict[str, Any] | None = None
    known_speeds: dict[str, Any] = field(default_factory=dict)
    links: dict[str, Any] = field(default_factory=dict)
    # Of a benchmark: why a node got no job, how its job failed, and why no link was judged.
    left_out: dict[str, str] = field(default_factory=dict)
    trouble: dict[str, str] = field(default_factory=dict)
    links_error: str = ""


@dataclass(kw_only=True)
class Change(Outcome):
    changed_nodes: list[str] = field(default_factory=list)
    # Those whose capabilities came with their join.
    published: list[str] = field(default_factory=list)
    # Other hosts that must take the change, each with its work for `update_peer`.
    peers: dict[str, Any] = field(default_factory=dict)
    # Each such change restarts services, so nodes that are ready at nearly the same time should share one.
    restarts: bool = False


@dataclass(kw_only=True)
class Survey(Outcome):
    members: dict[str, Member]
    # The platform's own reading of them, for the parts that extend the survey.
    records: dict[str, Any] = field(default_factory=dict)
    # It becomes Site.cluster. Its `name` goes into saved plans, its `title` into the summary.
    cluster: dict[str, Any] = field(default_factory=dict)
    # For an overview: what the cluster is, and what would stop a workflow.
    facts: dict[str, str] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    # Nodes to refuse, with what they are; members by address or id; and groups that exist even if empty.
    protected: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    # Names that are gone, rather than typos; and those that a file or an API still lists.
    departed: list[str] = field(default_factory=list)
    remnants: list[str] = field(default_factory=list)
    # Nodes that a killed removal began with; and members in service whose add is unfinished.
    unfinished: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)
    # The checks of what a node gets only as a member, and whether `await_driver` must wait for that.
    later: list[str] = field(default_factory=list)
    awaits_driver: bool = False
    # Nothing shows that the inventory is this cluster's, so a few machines are to be asked.
    needs_witness: bool = False
    # As in Change, for one that an earlier run left unfinished.
    peers: dict[str, Any] = field(default_factory=dict)
    # Hosts to add to the inventory, each with its `name`, `groups` and `address`.
    hosts: list[dict[str, Any]] = field(default_factory=list)
    # The workflows fill these in, from the scheduler's `units` and what it remembers.
    units: dict[str, str] = field(default_factory=dict)
    rolls: dict[str, Any] = field(default_factory=dict)
    # With Needs.demand, from a platform that can show it.
    demand: Demand | None = None
    # From `provision`: the closed new nodes, and why there are too few.
    provisioned: list[str] = field(default_factory=list)
    shortfall: str = ""
    # If all that it falls short of is to prove nodes that jobs have got onto, those.
    occupied: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> Survey:
        members = {name: Member.from_dict(values) for name, values in result["members"].items()}
        demand = Demand.from_dict(result["demand"]) if result.get("demand") else None
        return super().of({**result, "members": members, "records": result["members"], "demand": demand})


@dataclass(kw_only=True)
class Replacement(Outcome):
    # By the old name: the new one, if it differs, and the fields of the member as it is now.
    successors: dict[str, str] = field(default_factory=dict)
    members: dict[str, dict[str, Any]] = field(default_factory=dict)
    hosts: list[dict[str, Any]] = field(default_factory=list)


@dataclass(kw_only=True)
class HostOutcome:
    changed: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    # What its smoke job measured; and from `update_peer`, what `settle` is handed.
    speed: dict[str, Any] | None = None
    receipt: Any = None

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> HostOutcome:
        rest = {key: result.get(key) for key in ("speed", "receipt")}
        return cls(changed=result.get("changed", False), facts=result.get("node", {}), **rest)


class Part(ABC):  # noqa: B024
    def __init__(self, site: Site) -> None:
        self.site, self.settings, self.needs, self.cluster = site, site.settings, site.needs, site.cluster

    def extend(self, survey: Survey, selected: Sequence[str]) -> None:
        """Add what this part knows to the scheduler's survey."""


class Scheduler(Part):
    """Markers change by compare-and-set: under a lock, a node for which Marking.lost has a failure is left alone."""

    # A pattern of the values of the setting `signal` that `end_jobs` can send, with the setting `grace`.
    signals: ClassVar[str] = ""

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def close(self, nodes: Nodes) -> Occupancy:
        """Write their markers, within the Budget. The guard calls it again before each act."""

    @abstractmethod
    def wait(self, nodes: Nodes, seconds: int) -> Occupancy:
        """For a few seconds at most. It may return earlier. A node that somebody has opened fails."""

    @abstractmethod
    def end_jobs(self, nodes: Nodes) -> Occupancy:
        """Only on the operator's request. Name each in `disturbed`."""

    @abstractmethod
    def prove(self, nodes: Nodes) -> Proof:
        """Run the setting `smoke_command` on each, and leave it closed under the setting `joining_marker`."""

    @abstractmethod
    def open(self, nodes: Nodes) -> Outcome: ...

    @abstractmethod
    def mark(self, nodes: Nodes) -> Outcome:
        """Write the markers of nodes that stay closed."""

    def plan_empty(self, nodes: Nodes) -> Outcome:
        raise NotImplementedError

    def plan_prove(self, nodes: Nodes) -> Outcome:
        raise NotImplementedError

    def await_driver(self, nodes: Nodes) -> Outcome:
        raise NotImplementedError

    def try_out(self, node: Node) -> HostOutcome:
        """The smoke job on the node itself, before `prove`, where the scheduler can run none on a closed node."""
        raise NotImplementedError

    def plan_publish(self, nodes: Nodes) -> Change:
        raise NotImplementedError

    def publish(self, nodes: Nodes) -> Change:
        """Write each node's fact `tags` where jobs can ask for them."""
        raise NotImplementedError

    def notify(self, text: str) -> HostOutcome:
        """On the controller and on each login node."""
        raise NotImplementedError

    def book(self, nodes: Nodes, seconds: int) -> Occupancy:
        """Have each empty by its fact `booking`, and `busy` and open until then. `close` and `open` end that."""
        raise NotImplementedError

    def shun(self, nodes: Nodes, in_line: Collection[str]) -> None:
        """Send work to those that are not in line, while they have room. `close` and `open` end that."""
        raise NotImplementedError

    def units(self, kind: str, survey: Survey) -> dict[str, str]:
        """Each member's unit, for the setting `together`."""
        return {}

    def expect(self, node: Node, like: Shape, demand: Demand) -> Shape | None:
        """A standby machine's shape once added: `like`, as its variables change it. None if it is not for `group`."""
        return like

    def remember(
        self, name: str, changes: Mapping[str, Any], expected: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Change a small document on the cluster's side, if it has the entries `expected`, and return all of them."""
        lock = {"actor": self.site.actor, "lock_timeout": self.settings["lock_timeout"]}
        return dict(self.site.run("fleet_notes", name=name, changes=changes, expected=expected, **lock)["entries"])


class Membership(Part):
    """A node joins closed, by `inspect`, `prepare`, `join`, `start` and `confirm`, and leaves by `stop` and `leave`."""

    @abstractmethod
    def join(self, nodes: Nodes) -> Change: ...

    @abstractmethod
    def leave(self, nodes: Nodes) -> Change: ...

    def plan_join(self, nodes: Nodes) -> Change:
        raise NotImplementedError

    def plan_leave(self, nodes: Nodes) -> Change:
        raise NotImplementedError

    def describe(self, nodes: Nodes) -> Outcome:
        """Before they leave, give each the fact `traits`: a dictionary of what it has that is not its hardware.

        When a node of that name is next added it has that fact, and the steps of its join restore what still holds.
        """
        raise NotImplementedError

    def plan_forget(self, nodes: Nodes) -> Change:
        """Of silent members that are added again: in `changed_nodes`, those whose record is of another machine.

        Each has the fact `has_other_gpus`, and may be given `traits`. Those named go on with the fact `is_replacement`.
        """
        raise NotImplementedError

    def forget(self, nodes: Nodes) -> Change:
        """Delete their records and touch no machine, so that they join as new nodes. One that responds fails."""
        raise NotImplementedError

    def inspect(self, node: Node) -> HostOutcome:
        """Refuse a machine that does not fit the cluster. It changes nothing."""
        raise NotImplementedError

    def brief(self, step: str, nodes: Nodes) -> dict[str, Any]:
        """What `prepare`, `start` or `update_peer` needs from the controller, such as keys. No log or file gets it."""
        raise NotImplementedError

    def debrief(self, step: str, nodes: Nodes) -> None:
        """Withdraw what `brief` has made for that step, such as a token, however the step has ended."""
        raise NotImplementedError

    def prepare(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        raise NotImplementedError

    def start(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        raise NotImplementedError

    def confirm(self, nodes: Nodes) -> Outcome:
        raise NotImplementedError

    def stop(self, node: Node) -> HostOutcome:
        raise NotImplementedError

    def update_peer(self, work: Any, briefing: Mapping[str, Any]) -> HostOutcome:
        """On each of a Change's `peers`; for those of a plan, in check mode."""
        raise NotImplementedError

    def settle(self, receipts: Mapping[str, Any]) -> Outcome:
        raise NotImplementedError


class Registry(Part):
    """The records of a platform on top of the scheduler."""

    @abstractmethod
    def plan_enroll(self, nodes: Nodes) -> Change: ...

    @abstractmethod
    def enroll(self, nodes: Nodes) -> Change: ...

    @abstractmethod
    def plan_withdraw(self, nodes: Nodes) -> Change: ...

    @abstractmethod
    def withdraw(self, nodes: Nodes) -> Change: ...


class Machines(Part):
    """A cloud, whose machines join and leave the scheduler by themselves."""

    @abstractmethod
    def provision(self) -> Survey:
        """Grow the setting `group` to `count`, and close the new nodes. With Site.check_mode it only plans."""

    @abstractmethod
    def plan_withdraw(self, nodes: Nodes) -> Change: ...

    @abstractmethod
    def withdraw(self, nodes: Nodes) -> Change:
        """Delete the machines."""

    @abstractmethod
    def plan_replace(self, nodes: Nodes) -> Outcome: ...

    @abstractmethod
    def replace(self, nodes: Nodes) -> Replacement: ...

    def plan_leave(self, nodes: Nodes) -> Change:
        raise NotImplementedError

    def leave(self, nodes: Nodes) -> Change:
        """Delete what the scheduler keeps of them."""
        raise NotImplementedError


class Trials(Part):
    @abstractmethod
    def benchmark(self, nodes: Nodes) -> Proof:
        """Measure the idle ones, with users' jobs kept off. In check mode, only say which are left out."""


@dataclass
class Platform:
    scheduler: Scheduler
    membership: Membership | None = None
    registry: Registry | None = None
    machines: Machines | None = None
    trials: Trials | None = None
    # Whether operations on the controller need root. Those on a node always have it.
    become: bool = True
    # The preflight's option `platform`.
    checks: str | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.scheduler, Scheduler) and (self.membership or self.machines)):
            raise TypeError("it needs a Scheduler, and a Membership or Machines")

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.scheduler, self.membership, self.registry, self.machines, self.trials) if part]

    @property
    def operations(self) -> dict[str, Callable[..., Any]]:
        """Those of the contract that a part has written, by name."""
        named = (
            (part, name) for part in self.parts for kind in _KINDS if isinstance(part, kind) for name in vars(kind)
        )
        return {name: getattr(part, name) for part, name in named if not name.startswith("_") and _is_own(part, name)}


_KINDS = (Scheduler, Membership, Registry, Machines, Trials)


def _is_own(part: Part, name: str) -> bool:
    return getattr(getattr(part, name), "__module__", __name__) != __name__
