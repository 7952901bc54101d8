"""Sends each destination one message for each kind of event, about what it has not heard yet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .._engine.run import NodeRun, Run
from . import delivery, events, messages
from .delivery import Destination
from .events import BRAKE, DRAIN, FAILURE, FAULT, MEASURED, Event
from .known import Known
from .messages import Message

# In place of a drain's gist: the node is back, and that message is still owed.
_BACK = "back"


class Teller:
    def __init__(self, run: Run, destinations: Sequence[Destination], known: Known) -> None:
        self._run, self._destinations, self._known = run, destinations, known
        # The keys that this run has dealt with, or has announced ahead.
        self._settled = set(run.told["settled"])
        self._silent: set[Destination] = set()

    def tell(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            found = [one for one in events.FINDERS[kind](self._run) if one.gist or self._known.is_the_clusters]
            self._tell(kind, found)
        self._run.told["settled"] = sorted(self._settled)

    def _tell(self, kind: str, found: list[Event]) -> None:
        run = self._run
        news = {to: [one.subject for one in found if self._is_news(to, one)] for to in self._destinations}
        got = self._send({to: messages.WORDING[kind](run, subjects) for to, subjects in news.items() if subjects})
        for to in self._destinations:
            missed = set(() if to in got else news[to])
            for event in found:
                key = f"{to.tag} {event.key}"
                if event.subject in missed:
                    self._known.forget(key)  # An older entry must not pass for this event.
                else:
                    self._known.put(key, event.gist or self._known.gist(key) or "closed")
                    self._settled.add(key)
            if kind == DRAIN and to in got:
                self._settled.update(f"{to.tag} {DRAIN} {name}" for name in messages.to_follow(run))

    def _is_news(self, to: Destination, event: Event) -> bool:
        run, key = self._run, f"{to.tag} {event.key}"
        if key in self._settled and event.kind != FAILURE:
            return False
        # A pass with nothing to do may not spend a call on saying that all is well again.
        before = self._known.gist(key, lapses=event.kind == FAILURE and bool(run.needs.sizes or run.stage))
        return event.is_fresh or before is None or event.gist not in ("", before)

    def tell_of_returns(self) -> None:
        """A play's batches share one message, which the last sends."""
        run, known, news = self._run, self._known, {}
        for to in self._destinations:
            for node in () if run.needs.overview else run.nodes.values():
                drain, fault = (f"{to.tag} {kind} {node.name}" for kind in (DRAIN, FAULT))
                if self._is_back(node, known.gist(drain), known.gist(fault)):
                    known.put(drain, _BACK)
                    known.forget(fault)
                elif events.is_gone(node):
                    known.forget(drain, fault)
                elif {"open", "unbook"}.intersection(node.done) or (node.failed and known.gist(drain) == _BACK):
                    known.forget(drain)
            news[to] = known.subjects(f"{to.tag} {DRAIN} ", _BACK)
        has_more_to_come = run.told["later_hosts"] or (run.batch and run.needs.evicts)
        if not has_more_to_come or any(node.failed for node in run.nodes.values()):
            for to in self._send({to: messages.returned(run, names) for to, names in news.items() if names}):
                known.forget(*(f"{to.tag} {DRAIN} {name}" for name in news[to]))

    def _is_back(self, node: NodeRun, drain: str | None, fault: str | None) -> bool:
        run, member = self._run, node.member
        if node.failed or node.steps or events.is_taken_out(node) or events.is_gone(node):
            return False
        if "open" in node.done:
            is_new = not node.before or (run.needs.joins and member.never_opened)
            return bool(drain or fault or (not is_new and ("close" in node.done or not member.open)))
        if run.needs.cluster and not member.in_service:
            return False
        # A sweep's pass says nothing of what a benchmark has found, nor the reverse.
        return node.outcome == "passed" and fault.startswith(MEASURED) == run.needs.measures if fault else bool(drain)

    def forget_what_is_over(self) -> None:
        for kind in (BRAKE, FAILURE):
            # A run that has failed may not have come as far as its brake.
            if not (events.FINDERS[kind](self._run) or events.failures(self._run)):
                self._known.forget(*(f"{to.tag} {kind} {events.of_the_run(self._run)}" for to in self._destinations))

    def _send(self, by_destination: Mapping[Destination, Message]) -> list[Destination]:
        """One that has just failed gets no second chance to keep the run waiting."""
        got = delivery.deliver({to: message for to, message in by_destination.items() if to not in self._silent})
        for to in (to for to in by_destination if to not in got):
            self._silent.add(to)
            self._run.told["has_missed"] = True
            self._run.note(
                f"A message to URL {to.position} of fleet_notify was not delivered. A run that finds the same tries"
                " again. Test the URL with apprise -vv."
            )
        return got
