"""What a group has to run work on: its members, those that are coming, and the machines that it could take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property

from ...module_utils._capabilities.catalogue import Catalogue
from ...module_utils._errors import FleetError
from ...module_utils._fleet.demand import Shape
from ...module_utils._fleet.marker import FOR_A_PLAY, FOR_REPAIR, HELD, REPEAT_OFFENDER
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .._engine import capabilities, clock, settings, variables
from .._engine.run import Run
from .._engine.selection import Selection
from .._engine.workflow import Source
from ..platform import Node, Survey
from . import stalls
from .fitting import Fit, Place
from .ledger import ADD, USUAL_SECONDS, Claim, Group, Ledger

# In the place of a node's name, for machines that a cloud has yet to deliver.
ORDERED = "(ordered)"


class Stock:
    def __init__(self, run: Run, source: Source, survey: Survey, ledger: Ledger) -> None:
        if survey.demand is None:
            raise FleetError(f"The platform {run.settings['platform']} shows no demand.", "Name nodes in add_nodes.")
        self._run, self._source, self.survey, self.ledger = run, source, survey, ledger
        self.name: str = run.settings["group"]
        self._queue, self._stalls = survey.demand.work, ledger.stalls.get(self.name, {})
        self.demand = stalls.without(survey.demand, self._stalls)
        self.is_cloud = "provision" in run.supplied
        self.selection = Selection(run, survey, source.context())
        self.hosts = {} if self.is_cloud else {self.selection.name_of(host): host for host in run.settings["standby"]}
        self.group = ledger.groups.get(self.name, Group())
        self._elsewhere = [claim for claim in ledger.claims.values() if claim.group != self.name]
        leaving = {name for one in self._elsewhere if one.doing != ADD and one.is_live for name in one.nodes}
        # Of any group. Groups may share nodes, and another's pass has yet to close those that it gives back.
        self.serving = {name: one for name, one in survey.members.items() if one.in_service and name not in leaving}
        own = ((key, claim) for key, claim in ledger.claims.items() if claim.group == self.name)
        self.claims = {key: left for key, claim in own if (left := claim if claim.is_live else self._left_of(claim))}
        # A member that a pass is adding may not have what puts it into its group yet.
        self._added = {name for claim in self.claims.values() if claim.doing == ADD for name in claim.nodes}
        self.members = {
            name: member
            for name, member in survey.members.items()
            if (self.name in member.groups or name in self._added)
            and not (member.dormant or self.selection.is_protected(name))
        }
        self._taken = {name for claim in (*self.claims.values(), *self._elsewhere) for name in claim.nodes}
        self._taken.update(name for group in ledger.groups.values() for name in group.rejects)
        self.starting = sorted(self._added - survey.members.keys())
        self._undelivered = max(self.demand.ordered - len(self.members) - len(self.demand.failed), 0)
        self.size = max(len(self.members) + len(self.starting), self.demand.ordered)
        self.typical = self._typical()
        unproven = [one for name, one in self.members.items() if name in self.group.occupied and _is_joining(one)]
        self.occupied = {member.name for member in unproven if _has_work(member)}
        self.freed = [member.name for member in unproven if not _has_work(member)]
        self.since = self._since()
        self._refuse_unknown_group()

    def _refuse_unknown_group(self) -> None:
        is_known = self.members or self.name in (*self.survey.groups, *self.ledger.groups)
        if not (is_known or ("=" in self.name and self.machines)):
            self.selection.pool()

    def _typical(self) -> Shape:
        """That of most of its members; with none, the one that they had."""
        serving = [member for member in self.members.values() if member.in_service]
        sizes = Counter((member.gpu_type, member.gpus) for member in serving)
        if usual := max(serving, key=lambda member: sizes[member.gpu_type, member.gpus], default=None):
            return self.demand.shapes[usual.name]
        return self.ledger.typical.get(self.name, Shape())

    def _since(self) -> dict[str, tuple[str, float]]:
        """Of the nodes that are idle or coming: which, and since when every pass has found them so."""
        now, before = round(clock.now()), self.ledger.seen.get(self.name, {})
        states = {name: "idle" for name, member in self.members.items() if is_idle(member)}
        joining = (name for name, member in self.members.items() if _is_joining(member))
        states.update({name: "coming" for name in joining if name not in self.occupied})
        states.update({ORDERED: "coming"} if self._undelivered else {})
        found = {}
        for name, state in states.items():
            was, since = before.get(name, ("", 0))
            found[name] = (state, since if was == state else now)
        return found

    def is_idle(self, name: str) -> bool:
        return self.since.get(name, ("",))[0] == "idle"

    def idle_since(self, name: str) -> float:
        return self.demand.last_busy.get(name) or self.since[name][1]

    def is_coming(self, name: str) -> bool:
        """What somebody else began counts only for as long as that usually takes."""
        state, since = self.since.get(name, ("", 0))
        is_ours = name in self._added or (self.is_cloud and any(one.doing == ADD for one in self.claims.values()))
        is_due = state == "coming" and (is_ours or clock.now() < since + USUAL_SECONDS)
        return is_due and name not in self.group.rejects

    def note_what_is_seen(self, fit: Fit) -> None:
        timed = {name: list(seen) for name, seen in self.since.items() if seen[0] != "idle" or self._is_untimed(name)}
        self.ledger.put("seen", self.name, timed or None)
        seen = stalls.observed(self._queue, self._stalls, dict(self._could_start(fit)))
        self.ledger.put("stalls", self.name, {name: asdict(stall) for name, stall in seen} or None)

    def _could_start(self, fit: Fit) -> Iterator[tuple[str, float]]:
        """The work that has all its nodes, with when the last of them became idle."""
        for work, jobs in fit.places.items():
            names = (name for places in jobs if self.serving.keys() >= {*places} for name in places)
            if times := [self.idle_since(name) for name in names if self.is_idle(name)]:
                yield work, max(times)

    def floors_elsewhere(self) -> Iterator[tuple[str, int, set[str]]]:
        """Each in words, as a number, and with the nodes that count towards it."""
        for name, group in self.ledger.groups.items():
            if name != self.name and clock.now() < (floor := group.floor).until:
                own = [one for one in self.serving.values() if name in one.groups or self._has_label(one.name, name)]
                yield f"fleet_min={floor.min} of {name}", floor.min, {one.name for one in own}
                yield f"fleet_spare={floor.spare} of {name}", floor.spare, {one.name for one in own if is_idle(one)}

    def _has_label(self, name: str, group: str) -> bool:
        """A survey lists a label among a node's groups only for the run that asks for that one."""
        key, equals, value = map(str.strip, group.partition("="))
        labels = self.demand.shapes.get(name, Shape()).labels
        return key in labels and (not equals or labels[key] == value)

    def _is_untimed(self, name: str) -> bool:
        return name not in self.demand.last_busy

    @cached_property
    def usable(self) -> list[Place]:
        """Those of other groups first, and the fullest before the empty, as a scheduler should fill them."""
        found = [self._place(member) for name, member in self.serving.items() if name in self.demand.shapes]
        found.sort(key=lambda place: (place.in_group, place.is_empty))
        return [*found, *self._coming_elsewhere(), *self.coming]

    def _coming_elsewhere(self) -> Iterator[Place]:
        """Work that suits two groups must not get a node from each."""
        for claim in (claim for claim in self._elsewhere if claim.doing == ADD and claim.is_live):
            shape, members = self.ledger.typical.get(claim.group, Shape()), self.survey.members
            ordered = claim.size - sum(claim.group in one.groups and not one.never_opened for one in members.values())
            names = [
                name
                for name in claim.nodes
                if name not in self.members and (name not in members or members[name].never_opened)
            ]
            yield from (replace(Place.empty(name, shape), in_group=False) for name in (*names, *[ORDERED] * ordered))

    def _place(self, member: Member) -> Place:
        shape = self.demand.shapes[member.name]
        free = self.demand.free.get(member.name, shape.resources)
        return Place(member.name, shape, free, member.name in self.members, bool(free) and not _has_work(member))

    @cached_property
    def coming(self) -> list[Place]:
        names = [*filter(self.is_coming, self.members), *self.starting]
        asked_for = (claim.size - len(self.members) - len(self.demand.failed) for claim in self.claims.values())
        ordered = max([self._undelivered * self.is_coming(ORDERED), *asked_for])
        return [Place.empty(name, self._once_proven(name)) for name in (*names, *[ORDERED] * ordered)]

    def _once_proven(self, name: str) -> Shape:
        """A node can be there before its GPUs are."""
        shape = self.demand.shapes.get(name, Shape())
        if name in self.hosts and name in self._added:
            return self._expected(name) or shape
        return shape if shape.resources.get("gpu") else self.typical

    @cached_property
    def out(self) -> list[Place]:
        return [
            self._place(member)
            for name, member in self.survey.members.items()
            if not (member.in_service or member.dormant or self.is_coming(name)) and name in self.demand.shapes
        ]

    @cached_property
    def rejects(self) -> list[str]:
        """What a growth has left that takes no work of the group's, unless somebody has seen to it since."""
        members, claims = self.survey.members, self.claims.values()
        unwanted = [name for name in self.group.rejects if name in members and is_refused(members[name])]
        unjoined = [name for name in self.group.rejects if name not in members and name in self.hosts]
        added = self.group.added if clock.now() < self.group.grown + USUAL_SECONDS else []
        strays = [name for name in added if name in members and name not in self.members and is_idle(members[name])]
        unfound = self.demand.unfound if any(claim.doing == ADD and not claim.host for claim in claims) else []
        taken = {name for claim in claims if claim.doing != ADD for name in claim.nodes}
        return sorted({*unwanted, *unjoined, *strays, *self.demand.failed, *unfound} - taken)

    def _left_of(self, claim: Claim) -> Claim | None:
        """What remains to be done of a claim whose pass has ended."""
        members = self.survey.members

        def is_begun(name: str) -> bool:
            if name not in members:
                return name in self.hosts or (claim.doing != ADD and name in self.survey.remnants)
            return _is_unproven(members[name]) or (claim.doing != ADD and members[name].intent == "removing")

        nodes = list(filter(is_begun, claim.nodes))
        is_growth = self.is_cloud and claim.doing == ADD
        return replace(claim, nodes=nodes) if nodes or is_growth else None

    @property
    def standing_by(self) -> list[str]:
        return [name for name in self.hosts if name not in self.survey.members and name not in self.starting]

    def why_not(self, name: str) -> str:
        """Why a machine can be neither taken nor given back now."""
        if name in self.ledger.setbacks and self.ledger.setbacks[name].is_on:
            return "set aside"
        return "in another pass's hands" * (name in self._taken)

    @cached_property
    def machines(self) -> list[Place]:
        """The standby machines that suit the group, the smallest first. Reading their variables is slow."""
        shapes = ((name, self._expected(name)) for name in self.standing_by if self.selection.is_allowed(name))
        found = [Place.empty(name, shape) for name, shape in shapes if shape and self._is_wanted(name)]

        def rank(place: Place) -> tuple[int, bool, int]:
            setback = self.ledger.setbacks.get(place.name)
            return setback.count if setback else 0, place.is_vague, place.shape.resources.get("gpu", 0)

        return sorted(found, key=rank)

    def _expected(self, name: str) -> Shape | None:
        layers = self._source.context().layers(self.hosts[name])
        own = settings.read(variables.every_spec(variables.HOST), *layers)
        known = {**self.ledger.shapes, **self.demand.shapes}
        if (twin := own["standby_like"]) and twin not in known and twin not in self.hosts:
            raise FleetError(
                f"fleet_standby_like of {name} is {twin}, which is no node.", f"Choose from {some(known)}."
            )
        like = self.ledger.shapes.get(name) or (known.get(twin, Shape()) if twin else self.typical)
        node = Node(name, is_member=False, host=self.hosts[name], settings=own)
        return self._source.platform.scheduler.expect(node, like, self.demand)

    def _is_wanted(self, name: str) -> bool:
        """One that has never been a member answers fleet_select once it is on."""
        if not (self._run.settings["select"] and (known := self.ledger.offers.get(name))):
            return True
        catalogue = Catalogue(self._run.settings["capabilities"])
        request = capabilities.request_of(self._run, catalogue)
        return not (request and request.objection(catalogue.of_member(**known)))


def is_idle(member: Member) -> bool:
    return member.in_service and not _has_work(member)


def is_refused(member: Member) -> bool:
    """As a growth leaves a node that it cannot open."""
    is_in_hand = member.flagged(FOR_REPAIR) or member.flagged(FOR_A_PLAY)
    return member.never_opened or (member.flagged(REPEAT_OFFENDER) and not is_in_hand)


def _has_work(member: Member) -> bool:
    return bool(member.busy or member.jobs)


def _is_unproven(member: Member) -> bool:
    return member.never_opened and not any(map(member.flagged, (HELD, FOR_REPAIR, FOR_A_PLAY)))


def _is_joining(member: Member) -> bool:
    return _is_unproven(member) and member.intent != "failed"
