"""When a run sends its messages."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ...module_utils._errors import FleetError
from .._engine import tickets
from .._engine.context import Context
from .._engine.run import Run
from ..platform import Scheduler
from . import delivery, events, known, urls
from .events import BRAKE, DRAIN, FAILURE, FAULT
from .known import Known
from .telling import Teller

Variables = Callable[[], Context]


def prepare(run: Run, context: Context, hosts: Sequence[str]) -> None:
    if delivery.destinations(urls.read(context, hosts)) and not run.check_mode:
        earlier = tickets.read("announced", "", keep=True) if run.batch else None
        run.told.update(hosts=list(hosts), settled=earlier or [], looked_at=[], early=[])


def load_ahead(run: Run, context: Context) -> None:
    """Apprise cannot be imported by a Python that is exiting."""
    with suppress(FleetError):
        delivery.destinations(urls.read(context, run.told["hosts"]))


def is_on(run: Run) -> bool:
    return "hosts" in run.told


def signs_off(run: Run) -> bool:
    has_platform = run.supplied or run.told.get("has_platform")
    return bool(is_on(run) and has_platform and (run.error or not run.is_uneventful))


def after_step(run: Run, variables: Variables, scheduler: Callable[[], Scheduler]) -> None:
    if not is_on(run) or "failures" in run.told:
        return
    if run.has_signed_off:
        _sum_up(run, variables, scheduler)
    elif kinds := _urgent(run):
        with _teller(run, variables, scheduler) as teller:
            teller.tell(kinds)


def _urgent(run: Run) -> list[str]:
    """A drain cannot wait for the run's end. Nor can the first faults, once the run has begun to wait for jobs."""
    told, kinds = run.told, []
    announced = {key.split()[2] for key in told["settled"] if key.split()[1] == DRAIN}
    if names := {event.subject for event in events.drains(run)} - announced - set(told["looked_at"]):
        told["looked_at"] += sorted(names)
        kinds += [DRAIN] * (not told.get("has_missed"))  # Or each node of a roll would wait for a dead service.
    if any(node.is_waiting for node in run.nodes.values()):
        first = [kind for kind in (FAULT, BRAKE) if kind not in told["early"] and events.FINDERS[kind](run)]
        told["early"] += first
        kinds += first
    return kinds


def _sum_up(run: Run, variables: Variables, scheduler: Callable[[], Scheduler] | None) -> None:
    with _teller(run, variables, scheduler) as teller:
        teller.tell([DRAIN, FAULT, BRAKE, *[FAILURE] * bool(scheduler)])
        teller.tell_of_returns()
        if scheduler:
            teller.forget_what_is_over()
    run.told["failures"] = [event.gist for event in events.failures(run) if scheduler]
    if run.batch:
        later = set(run.told["later_hosts"]).union(run.batch) if run.told["later_hosts"] else set()
        kept = [key for key in run.told["settled"] if key.split()[1] == DRAIN and key.split()[2] in later]
        tickets.write("announced", "", kept)


def before_conclusion(run: Run, variables: Variables) -> None:
    """A run may not have signed off. The nodes that the conclusion gives up have no fault of their own."""
    if is_on(run):
        if "failures" not in run.told and run.nodes:
            _sum_up(run, variables, None)
        run.told["lost"] = [node.name for node in run.nodes.values() if node.steps and not node.failed]


def after_conclusion(run: Run, variables: Variables) -> None:
    if not is_on(run):
        return
    found, path = [event.gist for event in events.failures(run)], known.local_file(run)
    is_new = bool(found) and found != run.told.get("failures")
    if is_new or (path and path.exists()):
        with _teller(run, variables, None) as teller:
            teller.tell([FAILURE] * is_new)
            teller.forget_what_is_over()


@contextmanager
def _teller(run: Run, variables: Variables, scheduler: Callable[[], Scheduler] | None) -> Iterator[Teller]:
    try:
        destinations = delivery.destinations(urls.read(variables(), run.told["hosts"]))
    except FleetError as error:
        destinations = []
        run.note(f"No message was sent. {error}")
    memory = Known(run, scheduler)
    yield Teller(run, destinations, memory)
    memory.save()
