"""What a repair's survey does about the replacements that an earlier run left unfinished."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._engine.inventory import short
from .handover import Handover, is_held_for_repair
from .schedulers import Jobs
from .site import Site, follow
from .succession import Succession
from .view import View, recovery


@dataclass
class CaughtUp:
    view: View
    changed: bool = False
    # The successors, by their predecessors' names, ids and addresses.
    aliases: dict[str, str] = field(default_factory=dict)
    # The successors that must be proven, and not replaced in their turn.
    replaced: list[str] = field(default_factory=list)
    intruders: Jobs = field(default_factory=dict)

    def hosts(self, inventory: Sequence[str]) -> list[dict[str, Any]]:
        """Point these successors' hosts at them, as the inventory may have been read before they came."""
        names = {host: self.aliases.get(short(host), short(host)) for host in inventory}
        return [self.view.host(name, host) for host, name in names.items() if name in self.replaced]


def catch_up(site: Site, view: View, asked: Sequence[str], check_mode: bool) -> CaughtUp:
    """Wait for the selection's successors and close them, so that the plan finds them as members."""
    settings, selected = site.settings, {name.lower() for name in asked}
    handover = Handover(site, view)
    spent = _spent(handover, selected)
    live = [one for one in handover.successions.values() if one not in spent]
    coming = [one for one in live if not one.successor and _is_selected(one, handover, selected, settings["group"])]
    if not check_mode:
        handover.forget(spent)

    def under_way() -> list[Succession]:
        return [one for one in coming if not one.is_unbegun(handover.view)]

    def step() -> dict[str, str]:
        handover.view = site.view()
        return handover.step([one.old for one in under_way()])

    if check_mode:
        _refuse_absent(handover, under_way())
    elif under_way() and (late := follow(step, settings["repair_timeout"])):
        first = next(one for one in coming if one.node in late)
        why = handover.too_late(first, late[first.node])
        raise FleetError(f"The replacement of {some(late)} is unfinished. {why['cause']}", why["remedy"])
    successors = {old: name for old, name in handover.successors.items() if name in handover.view.members}
    found = {one: successors[one.old] for one in live if one.old in successors}
    in_use = {*handover.view.members, *handover.view.protected, *handover.view.aliases}
    return CaughtUp(
        handover.view,
        handover.changed,
        {alias: name for one, name in found.items() for alias in one.old_names - in_use},
        list(found.values()),
        handover.intruders([found[one] for one in coming if one in found]),
    )


def _is_selected(one: Succession, handover: Handover, selected: set[str], group: str | None) -> bool:
    if not selected:
        return one.group == group
    meant = {handover.view.aliases.get(name, name) for name in map(short, selected)}
    return bool(one.old_names & (selected | meant)) or handover.successors.get(one.old) in meant


def _spent(handover: Handover, selected: set[str]) -> list[Succession]:
    """Those that no run has to finish. A successor that failed its checks is a node like any other."""
    view, successors = handover.view, handover.successors

    def is_spent(one: Succession) -> bool:
        name = successors.get(one.old, "")
        if not one.successor:
            return not name and one.is_abandoned(view)
        if name not in view.members or view.members[name]["open"]:
            return True
        # Whoever names the old instance has not asked to replace its successor.
        by_old_name = selected & (one.old_names - {name, view.instances[name].address})
        return not (by_old_name or is_held_for_repair(view.members[name]))

    return list(filter(is_spent, handover.successions.values()))


def _refuse_absent(handover: Handover, under_way: Sequence[Succession]) -> None:
    successors = handover.successors
    for one in under_way:
        node = handover.view.members.get(successors.get(one.old, ""))
        if node is None or not node["responding"] or recovery(node):
            raise FleetError(
                f"{one.node} is being replaced: {handover.outstanding(one, successors.get(one.old))}.",
                "No plan can be made before that has ended. Run without --check to finish it.",
            )
