"""What one pass does about its group, and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget, Room
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .. import _duration, _hostlist
from .._engine import clock
from .fitting import Fit, Fitter, Place
from .ledger import ADD, REMOVE, Claim, paused
from .stock import ORDERED, Stock


@dataclass
class Decision:
    why: str
    claim: Claim | None = None
    # The key of the claim that it takes over.
    resumes: str = ""


class Decider:
    def __init__(self, stock: Stock, settings: dict[str, Any]) -> None:
        self._stock, self._settings, self._group = stock, settings, stock.group
        self._refuse_other_scalers()
        self.ceiling: int | None = settings["max"]
        self._most: int = settings["max"] if settings["max"] is not None else stock.size + len(stock.standing_by)
        self._room = max(self._most - stock.size, 0)
        self._offered: list[Place] = []
        self._fitter, self.fit = self._fit(with_machines=False)
        # Work that suits no member may suit a machine.
        if self.fit.unserved or self.fit.never or self._fitter.passed_over or self._lacking():
            self._fitter, self.fit = self._fit(with_machines=True)

    def _refuse_other_scalers(self) -> None:
        scaled_by, members = self._stock.demand.scaled_by, self._stock.survey.members
        if names := [name for name in scaled_by if name in members and self._stock.name in members[name].groups]:
            raise FleetError(
                f"{scaled_by[names[0]]} already scales {some(names)} in {self._stock.name}.",
                "Two scalers undo each other's work. Leave the group to it, or take the group out of its care.",
            )

    def _fit(self, with_machines: bool) -> tuple[Fitter, Fit]:
        stock, aside = self._stock, []
        if with_machines and stock.is_cloud:
            self._offered = [Place.empty(ORDERED, stock.typical) for _ in range(self._room)]
        elif with_machines:
            self._offered = [place for place in stock.machines if not stock.why_not(place.name)]
            aside = [place for place in stock.machines if stock.why_not(place.name)]
        self._usable = [replace(place) for place in stock.usable]
        fitter = Fitter(self._usable, [*stock.out, *aside], self._offered, self._most if with_machines else stock.size)
        return fitter, fitter.fit(stock.demand.work, self._room)

    def _unwanted(self) -> list[Place]:
        return [place for place in self._usable if place.in_group and place.is_empty and not place.wanted_by]

    def _lacking(self) -> int:
        """For fleet_min and fleet_spare."""
        below = self._settings["min"] - self._serving() - len(self.fit.bought)
        return max(below, self._settings["spare"] - len(self._unwanted()), 0)

    def _serving(self) -> int:
        return sum(place.in_group for place in self._usable) + len(self._stock.occupied)

    def decide(self) -> Decision:
        reasons = []
        finishing: list[Callable[[], Decision]] = [self._give_back_rejects, partial(self._resume, REMOVE)]
        sizing: list[Callable[[], Decision]] = [partial(self._resume, ADD), self._prove, self._grow, self._shrink]
        # A node that cannot be given back must not take every turn from those that can.
        for choose in (*sizing, *finishing) if self._group.pauses[REMOVE].count else (*finishing, *sizing):
            decision = choose()
            if decision.claim:
                return decision
            reasons.append(decision.why)
        return Decision(" ".join(dict.fromkeys(filter(None, reasons))) or "The group has the size that it needs.")

    def _unless_paused(self, decision: Decision) -> Decision:
        doing = decision.claim.doing if decision.claim else ""
        pause = self._group.pauses.get(doing)
        return Decision(paused(doing, pause)) if pause and pause.is_on else decision

    def _give_back_rejects(self) -> Decision:
        stock = self._stock
        names = list(filter(stock.selection.is_allowed, stock.rejects))
        if not names or (stock.is_cloud and self._is_at_work(ADD)):
            return Decision("")
        return self._unless_paused(Decision("as adding failed", Claim(stock.name, REMOVE, names)))

    def _is_at_work(self, doing: str) -> bool:
        return any(claim.doing == doing and claim.is_live for claim in self._stock.claims.values())

    def _has_claim(self, doing: str) -> bool:
        return any(claim.doing == doing for claim in self._stock.claims.values())

    def _resume(self, doing: str) -> Decision:
        stock, why = self._stock, ""
        for key, claim in ((key, claim) for key, claim in stock.claims.items() if claim.doing == doing):
            if claim.is_live:
                why = why or f"Another pass is at work to {claim}."
            elif not all(map(stock.selection.is_allowed, claim.nodes)):
                why = f"An earlier pass has yet to {claim}, which fleet_exclude or --limit prevents."
            else:
                decision = Decision("which an earlier pass began", replace(claim, tries=claim.tries + 1), key)
                # Machines that arrive late take work with no proof, so the first look for them cannot wait.
                is_urgent = stock.is_cloud and claim.doing == ADD and not claim.tries
                if (decision := decision if is_urgent else self._unless_paused(decision)).claim:
                    return decision
                why = decision.why
        return Decision(why)

    def _prove(self) -> Decision:
        stock = self._stock
        if not stock.freed or self._is_at_work(REMOVE) or self._has_claim(ADD):
            return Decision("")
        return self._unless_paused(Decision(f"as no job is left on {some(stock.freed)}", Claim(stock.name, ADD, [])))

    def _grow(self) -> Decision:
        stock, fit, lacking = self._stock, self.fit, self._lacking()
        if not (fit.bought or lacking or fit.unserved):
            return Decision("")
        others = [place for place in self._offered if place not in fit.bought]
        # An acceptance job needs several new nodes. And after a failure, as few as can be show whether it has passed.
        fewest = self._settings["acceptance_min_nodes"] if self._settings["acceptance_command"] else 1
        wanted = len(fit.bought) + lacking
        count = max(wanted, fewest) if self._group.pauses[ADD].is_forgotten else fewest
        chosen = [*fit.bought, *others][: min(count, self._room)] if wanted else []
        if len(chosen) < fewest:
            return Decision(self._why_no_more(fewest if chosen else 1))
        # A cloud is ordered a size, so that must not be changing.
        is_growing = self._has_claim(ADD) or stock.is_coming(ORDERED)
        if stock.is_cloud and (is_growing or self._is_at_work(REMOVE)):
            return Decision(f"More nodes must wait until the size of {stock.name} has stopped changing.")
        claim = Claim(stock.name, ADD, sorted(place.name for place in chosen))
        claim = replace(claim, nodes=[], size=stock.size + len(chosen)) if stock.is_cloud else claim
        return self._unless_paused(Decision(self._why_more(chosen), claim))

    def _why_more(self, chosen: list[Place]) -> str:
        if chosen[0] in self.fit.bought:
            return f"for work such as {chosen[0].wanted_by}"
        floor = "min" if self._serving() < self._settings["min"] else "spare"
        return f"for fleet_{floor}={self._settings[floor]}"

    def _why_no_more(self, fewest: int) -> str:
        if fewest > 1:
            return f"Fewer than fleet_acceptance_min_nodes={fewest} nodes can be added."
        if not self._room and self.ceiling is not None:
            return f"{self._stock.name} cannot grow, as it is at fleet_max={self.ceiling}."
        if self._offered and self.fit.unserved:
            return "More nodes would start no job before running ones end."
        return f"{self._stock.name} cannot grow, as no standby machine that suits it is free."

    def _shrink(self) -> Decision:
        stock, now, idle_for = self._stock, clock.now(), self._settings["idle_for"]
        # What another pass takes away would count for fleet_min here, and hold the services of these nodes.
        if self._is_at_work(REMOVE) or (stock.is_cloud and self._is_at_work(ADD)):
            return Decision("")
        idle = [place for place in self._usable if stock.is_idle(place.name)]
        kept = {place.name: why for place in idle if (why := self._why_kept(place))}
        due = sorted((place for place in idle if place.name not in kept), key=lambda one: stock.idle_since(one.name))
        going = []
        if due and now < self._group.grown + idle_for:
            until = clock.text(self._group.grown + idle_for)
            kept.update({place.name: f"until {until}, as the group has just grown" for place in due})
        elif due:
            going = self._those_that_can_go(due, kept)
        if going:
            why = f"idle for {_duration.clock(round(now - stock.idle_since(going[-1])))} or more"
            return self._unless_paused(Decision(why, Claim(stock.name, REMOVE, sorted(going))))
        alike: dict[str, list[str]] = {}
        for name, why in kept.items():
            alike.setdefault(why, []).append(name)
        said = [f"It keeps {_hostlist.fold(names)} idle {why}." for why, names in alike.items()]
        return Decision(" ".join(said[:5]))

    def _why_kept(self, place: Place) -> str:
        stock, member = self._stock, self._stock.members[place.name]
        if place.wanted_by:
            return f"for {place.wanted_by}"
        if not (stock.is_cloud or place.name in stock.hosts):
            return "as only standby_nodes are given back"
        if not stock.selection.is_allowed(place.name):
            return "for fleet_exclude or --limit"
        if member.wont_hold:
            return "as no drain would hold"
        if member.spared or member.reserved:
            return f"as {member.spared}" if member.spared else "for a reservation or a job that names nodes"
        if stock.why_not(place.name):
            return f"while {stock.why_not(place.name)}"
        goes_at = stock.idle_since(place.name) + self._settings["idle_for"]
        return f"until {clock.text(goes_at)}" if clock.now() < goes_at else ""

    def _those_that_can_go(self, due: list[Place], kept: dict[str, str]) -> list[str]:
        stock, settings = self._stock, self._settings
        serving = [member for name, member in stock.members.items() if name in stock.serving]
        kinds, budget = Counter(map(_kind, serving)), Budget(settings["max_unavailable"])
        room, going = Room(budget, stock.survey.members.values()), list[str]()
        floors = list(stock.floors_elsewhere())
        for place in due:
            member = stock.members[place.name]
            needing = (what for what, least, own in floors if place.name in own and len(own - {*going}) <= least)
            if place.wanted_by:
                kept[place.name] = f"for {place.wanted_by}"
            elif len(serving) - len(going) <= settings["min"]:
                kept[place.name] = f"for fleet_min={settings['min']}"
            elif len(self._unwanted()) - len(going) <= settings["spare"]:
                kept[place.name] = f"for fleet_spare={settings['spare']}"
            elif floor := next(needing, ""):
                kept[place.name] = f"for {floor}"
            elif stock.demand.needs_a_member and kinds[_kind(member)] == 1:
                kept[place.name] = "as the last of its kind, without which its jobs would be turned away"
            elif not room.has([member]):
                kept[place.name] = f"as fleet_max_unavailable={budget.text} has no room"
            elif not self._fitter.move_out(place, stock.demand.tenants.get(place.name, ())):
                kept[place.name] = "for services that would fit nowhere else"
            else:
                room.take([member])
                kinds[_kind(member)] -= 1
                going.append(place.name)
        return going


def _kind(member: Member) -> tuple[str, int]:
    return member.gpu_type, member.gpus
