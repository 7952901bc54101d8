"""Turns what a run has done with a node, and seen on it, into that node's record."""

from __future__ import annotations

from collections.abc import Iterator

from .._engine import clock, speed
from .._engine.run import NodeRun, Run
from . import faults
from .book import SIGHTING, Book, Event, Record, against
from .hardware import gpu_ids, is_another_machine
from .limit import Limit
from .offenders import OFFENDER, is_cleared

_LONGEST_TEXT = 160


def has_any(run: Run, node: NodeRun) -> bool:
    is_news = node.outcome == OFFENDER or is_cleared(run, node) or gpu_ids(node) or node.checks
    return bool(is_news or any(_deeds(run, node)))


def take(run: Run, node: NodeRun, book: Book, with_checks: bool) -> None:
    record, now, limit = book.of(node.name), round(clock.now()), Limit.of(run)
    _take_hardware(node, record, now)
    # A sweep's finding on a node that somebody was working on is never judged.
    if run.flow.changes_nodes or "judge" in node.done:
        if with_checks:
            faults.take_checks(node, record, now)
        faults.take_xids(node, record, now, limit.since)
    record.events += [Event(now, kind, text[:_LONGEST_TEXT]) for kind, text in _deeds(run, node)]
    if "withdraw" in node.done and "provision" in run.supplied:  # A cloud gives the name to another instance.
        _forget_the_machine(record)
        record.failing = []
    elif node.outcome == OFFENDER and not record.held:
        record.held = now
        record.events.append(Event(now, "kept closed", node.detail))
    elif is_cleared(run, node):
        counted = [fault for _where, fault in against(node.name, record.gpus, book.faults(0))]
        if counted or record.held:
            for event in (*counted, *(event for event in record.events if event.kind == SIGHTING)):
                event.cleared = True
            record.held = 0
            record.events.append(Event(now, "cleared", _by(run)[:_LONGEST_TEXT]))


def _by(run: Run) -> str:
    return f"by {run.actor}" + f": {run.reason}" * bool(run.reason)


def _deeds(run: Run, node: NodeRun) -> Iterator[tuple[str, str]]:
    if node.outcome in ("drained", "taken over") and "close" in node.done and node.member.hold != node.held:
        yield "drained", f"{_by(run)}. {node.detail}" if node.checks and node.detail else _by(run)
    if "stamp" in node.done:
        yield "repaired", f"{run.settings['repair']}, {_by(run)}"
    if node.speeds:
        yield "measured", speed.slowest(node)
    if "forget" in node.done:
        yield "replaced", _by(run)
    if "join" in node.done:
        yield "added", _by(run)
    elif "open" in node.done and node.outcome == "resumed":
        yield "resumed", _by(run)
    if node.outcome == "removed" and {"leave", "withdraw"}.intersection(node.done):
        yield "removed", _by(run)


def _forget_the_machine(record: Record) -> None:
    for event in record.events:
        event.cleared = event.cleared or not event.gpus
    record.held = 0


def _take_hardware(node: NodeRun, record: Record, now: int) -> None:
    seen, model = gpu_ids(node), node.profile.get("model") or record.model
    if is_another_machine(node, record):
        _forget_the_machine(record)
    if not seen:
        return
    # A GPU that has fallen off the bus is still in its slot.
    is_failing = any(check["status"] == "fail" for check in node.checks)
    silent = {slot: gpu for slot, gpu in record.gpus.items() if is_failing and gpu not in seen.values()}
    gpus = {**silent, **seen}
    gone, come = (
        sorted(set(one.values()) - set(other.values())) for one, other in ((record.gpus, gpus), (gpus, record.gpus))
    )
    if record.gpus and (gone or come):
        parts = [f"{record.model} to {model}"] * (model != record.model)
        parts += [f"{way}: {', '.join(ids)}" for way, ids in (("out", gone), ("in", come)) if ids]
        record.events.append(Event(now, "hardware", "; ".join(parts)))
        record.failing = []
    record.model, record.gpus = model, gpus
