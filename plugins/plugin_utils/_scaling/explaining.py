"""A pass's few lines: its demand, its supply and its decision."""

from __future__ import annotations

from collections import Counter

from ...module_utils._fleet.member import Member
from ...module_utils._text import counted, some
from .decision import Decider, Decision
from .fitting import Fit
from .stock import Stock, is_idle


def facts(stock: Stock, decider: Decider, decision: Decision) -> dict[str, str]:
    said = f"{decision.claim}, {decision.why}." if decision.claim else f"nothing. {decision.why}"
    found = {
        "Group": stock.name,
        "Demand": _demand(decider.fit),
        "Not demand": _listed(dict(sorted(stock.demand.held_back.items()))),
        "Never fits": some(
            (work.name + f" and {work.count - 1} like it" * (work.count > 1) for work in decider.fit.never), 5
        ),
        "Supply": _supply(stock, decider.ceiling),
        "Decision": said,
    }
    return {label: text for label, text in found.items() if text}


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _demand(fit: Fit) -> str:
    counts = {
        "can start on the nodes that are there or coming": fit.served,
        f"can start with {counted(len(fit.bought), 'more node')}": fit.needing,
        "must wait for running jobs": fit.unserved,
    }
    total = sum(counts.values())
    return f"{counted(total, 'waiting job')}: {_listed(counts)}" if total else "no job waits for a node"


def _supply(stock: Stock, ceiling: int | None) -> str:
    def state(member: Member) -> str:
        return "idle" if is_idle(member) else "busy" if member.in_service else "out of service"

    states = Counter(state(member) for name, member in stock.members.items() if not stock.is_coming(name))
    others = {"coming": len(stock.coming), "failed": len(stock.demand.failed)}
    counts = _listed({**{key: states[key] for key in ("busy", "idle", "out of service")}, **others})
    standby = _listed(Counter(stock.why_not(name) or "free" for name in stock.standing_by)) or "none"
    size = counted(stock.size, "node") + f" of at most {ceiling}" * (ceiling is not None)
    return size + f": {counts}" * bool(counts) + f"; on standby: {standby}" * (not stock.is_cloud)
