"""Which of the nodes that somebody else closed a run adopts.

With fleet_take_over_reasons the setting `take_over` is off, as it also overrules other runs and a cloud's findings. A
platform sees it on only while it closes the adopted nodes, by a compare-and-set against the reason that matched.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ..platform import Member, Nodes, Occupancy
from .run import Run


def read_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    if given["take_over_reasons"] is None:
        return {}
    reasons = [plain for text in given["take_over_reasons"] if (plain := _plain(text or ""))]
    if given["take_over"] and not reasons:
        raise FleetError("fleet_take_over_reasons is empty.", "Give a text such as 'Kill task failed', or unset it.")
    return {"take_over": False, "take_over_reasons": reasons}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def adopts(run: Run, member: Member) -> bool:
    reasons = run.settings.get("take_over_reasons") or ()
    return member.foreign and (run.settings["take_over"] or any(text in _plain(member.reason) for text in reasons))


def close(run: Run, nodes: Nodes, closing: Callable[[Nodes], Occupancy]) -> Occupancy:
    """One call for the adopted nodes, and one for the others, which go first as the budget may refuse them."""
    adopted = Nodes(node for node in nodes if adopts(run, run.nodes[node.name].member))
    if run.settings["take_over"] or not adopted:
        return closing(nodes)
    names = set(adopted.names)
    others = Nodes(node for node in nodes if node.name not in names)
    first = closing(others) if others else Occupancy(busy={})
    run.settings["take_over"] = True
    try:
        second = closing(adopted)
    finally:
        run.settings["take_over"] = False
    return Occupancy(**{key: _joined(value, getattr(second, key)) for key, value in vars(first).items()})


def _joined(first: Any, second: Any) -> Any:
    return first + second if isinstance(first, list) else first | second
