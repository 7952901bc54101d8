"""When a run reads the history, and when it writes what it has seen into it."""

from __future__ import annotations

from .._engine import clock
from .._engine.run import NodeRun, Run
from ..platform import Outcome, Scheduler
from . import events, evidence, faults, offenders, returns, store
from .book import Book, against
from .limit import Limit

# A run that is killed loses no more than this.
_INTERVAL_SECONDS = 3600


def prepare(run: Run) -> None:
    """Check the operator's settings."""
    Limit.of(run)
    run.history["written_at"] = clock.now()
    if run.settings["clear_faults"] and run.needs.proves and not offenders.clears(run):
        run.note("fleet_clear_faults does nothing here. Only resume_nodes clears faults.")


def after_planning(run: Run) -> None:
    """A run that will open no node has no use for it."""
    if any("recall" in node.steps or offenders.is_on_its_way_in(node) for node in run.nodes.values()):
        run.chores["read_history"] = [run.anchor]


def read(run: Run, scheduler: Scheduler) -> Outcome:
    with store.dispensable(run, "The history cannot be read, so only its marker keeps a repeat offender closed."):
        offenders.keep_in_mind(run, store.read(scheduler))
    returns.recall(run, scheduler)
    return Outcome()


def after_a_step(run: Run) -> None:
    offenders.hold_back(run)
    is_due = clock.now() >= run.history.get("written_at", clock.now()) + _INTERVAL_SECONDS
    if is_due and run.may_change and not run.is_stopped and run.next_steps() and has_news(run):
        run.chores["write_history"] = [run.anchor]


def _unwritten(run: Run) -> list[NodeRun]:
    finished = (node for node in run.nodes.values() if not node.steps or run.is_stopped)
    ours = (node for node in finished if not node.facts.keys() & {"in_history", "of_another_slice"})
    return [node for node in ours if events.has_any(run, node)]


def has_news(run: Run) -> bool:
    return bool(run.history and _unwritten(run))


def write(run: Run, scheduler: Scheduler) -> None:
    """A failure only leaves a note, and a later step tries again."""
    nodes, book, is_common = _unwritten(run), Book({}), faults.have_a_common_cause(run)
    run.history["written_at"] = clock.now()

    def edit(found: Book) -> None:
        for node in nodes:
            events.take(run, node, found, with_checks=not is_common)

    with store.dispensable(run, "The history lacks some or all of this run."):
        book = store.change(scheduler, edit)
        offenders.keep_in_mind(run, book)
        for node in nodes:
            node.facts["in_history"] = True
    returns.settle(run, scheduler, nodes)
    _tell_of_offenders(run, nodes, book)


def _tell_of_offenders(run: Run, nodes: list[NodeRun], book: Book) -> None:
    limit = Limit.of(run)
    counting = book.faults(limit.since)
    for node in nodes:
        own = against(node.name, book.of(node.name).gpus, counting)
        is_news = limit.is_exceeded_by(len(own)) and clock.iso(own[-1][1].at) >= run.started
        if is_news and node.outcome != offenders.OFFENDER:
            run.note(
                f"{node.name} has had {limit.tally(len(own))}, more than fleet_max_faults allows, so once it is closed"
                f" no repair or sweep opens it. {offenders.WAY_OUT}"
            )
        if is_news or node.outcome == offenders.OFFENDER:
            evidence.write(run, node, book)
