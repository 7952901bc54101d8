"""Notes a pass's claim before it acts, and afterwards what has come of it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._errors import FleetError
from .. import _hostlist
from .._engine import clock
from .._engine.run import NodeRun, Run
from .decision import Decision
from .fitting import Fit
from .ledger import ADD, REMOVE, Claim, Group, Ledger, Setback
from .stock import Stock

_SET_ASIDE = {"first": 3 * 3600, "longest": 7 * 86400}
_LONGEST_CAUSE = 300


def stake(run: Run, stock: Stock, decision: Decision, fit: Fit) -> bool:
    """False if another pass has acted since this one read."""
    ledger, claim = stock.ledger, decision.claim
    stock.note_what_is_seen(fit)
    for key, old in ledger.claims.items():
        if key == decision.resumes or (old.group == stock.name and key not in stock.claims):
            ledger.put("claim", key, None)
    group = replace(stock.group, rejects=stock.rejects, floor=stock.group.floor.renewed(run.settings))
    if claim:  # The tidying can wait for this, and spare the other passes a write.
        for name in (name for name, setback in ledger.setbacks.items() if setback.is_forgotten):
            ledger.put("setback", name, None)
        group.added = []
        claim.begin()
        ledger.put("claim", run.id, claim)
        ledger.put("typical", stock.name, stock.typical)
        group.grown = claim.since if claim.doing == ADD else group.grown
        _note_machines(stock, claim)
    if claim or group != stock.group:
        ledger.put("group", stock.name, group)
    try:
        return ledger.save(run.id)
    except FleetError as error:
        if claim or not error.result.get("is_locked"):
            raise
        run.note(f"What this pass has seen is left for the next to note. {error.cause}")
        return True


def _note_machines(stock: Stock, claim: Claim) -> None:
    """Once they are off, nothing else says what they are."""
    for name in filter(stock.hosts.__contains__, claim.nodes):
        member = stock.survey.members.get(name)
        if member and member.in_service and name in stock.demand.shapes:
            stock.ledger.put("shape", name, stock.demand.shapes[name])
            stock.ledger.put(
                "offer", name, {"published": member.published, "model": member.gpu_type, "count": member.gpus}
            )


def settle(run: Run, ledger: Ledger) -> bool:
    """False as in `stake`. A claim that another pass has taken over is that one's to settle."""
    if not (claim := ledger.claims.get(run.id)):
        return True
    group, nodes = ledger.groups.get(claim.group, Group()), list(run.nodes.values())
    failed = [node for node in nodes if _is_its_fault(node)]
    done = [node.name for node in nodes if node.outcome in ("added", "removed") and not (node.failed or node.steps)]
    # A job on an unproven node fails the pass, and is no reason to wait with the next growth.
    occupied = [] if run.is_stopped else run.pacing.get("occupied", [])
    error = "" if occupied else run.error
    cause = (error or next((f"{node.name}: {node.detail}" for node in failed), ""))[:_LONGEST_CAUSE]
    pause = Setback() if done else group.pauses[claim.doing]
    group.pauses[claim.doing] = pause.again(cause) if cause else pause
    for node in (node for node in failed if node.name in claim.nodes):  # A cloud's next machine is another.
        setback = ledger.setbacks.get(node.name, Setback()).again(node.detail[:_LONGEST_CAUSE], **_SET_ASIDE)
        setback.never_booted = node.failed_step == "boot" and bool(node.facts.get("was_off"))
        ledger.put("setback", node.name, setback)
    for node in (node for node in nodes if node.facts.get("system_uuid")):
        ledger.put("machine", node.name, {"system_uuid": node.facts["system_uuid"]})
    if claim.doing == ADD:
        group.occupied = occupied
        group.grown, group.added = round(clock.now()) if done else group.grown, [*group.added, *done]
        group.rejects = sorted({*group.rejects, *(node.name for node in failed)})
        for name in done:
            ledger.put("setback", name, None)
    else:
        gone = {node.name for node in nodes if not (node.failed or node.outcome == "stopped")}
        group.rejects = [name for name in group.rejects if name not in gone]
    if done:
        group.last = (
            f"It {'added' if claim.doing == ADD else 'gave back'} {_hostlist.fold(done)} at {clock.text(clock.now())}."
        )
    is_unfinished = error or (claim.doing == REMOVE and failed)
    left = [name for name in claim.nodes if name not in done and (claim.doing == REMOVE or name not in group.rejects)]
    # What a cloud has not granted is not asked for again before the pause has ended.
    ledger.put("claim", run.id, replace(claim, nodes=left, size=0, host="") if is_unfinished else None)
    ledger.put("group", claim.group, group)
    return ledger.save(run.id)


def _is_its_fault(node: NodeRun) -> bool:
    """Not one that got work, or that somebody else has taken. fleet_select leaves a machine out with no failure."""
    return node.outcome == "left out" if not node.failed else node.outcome not in ("left out", "reopened")
