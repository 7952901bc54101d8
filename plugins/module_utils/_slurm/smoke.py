"""Proves closed nodes with jobs that only we can start on them."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Iterator, Sequence

from .._errors import FleetError, raise_failures
from .._fleet.marker import NEVER_OPENED, Marker
from .._fleet.marking import left_alone, may_prove, taken
from .._fleet.member import describe_jobs
from .._lock import Lock
from .._polling import Polling
from .._speed.acceptance import Acceptance
from .._speed.measurement import Measurement
from .._speed.trial import Trial
from .._text import failure, some
from . import blockers, health_check, intruders, reservation, speeds, topology, unproven
from .client import Slurm
from .model import RESERVATION_PREFIX, Node
from .refusals import closed_by_another, invalid_registration
from .submission import NEVER_STARTED, Job, Submitter

_REGISTER_SECONDS = 30
_PING_SECONDS = 15
# Slurm aborts what is left of a forgotten job once its node has registered, and would hit a new one with that id.
_ABORT_SECONDS = 10
_JOBS_AT_ONCE = 64
_FORGOTTEN_NODE = left_alone("slurmctld restarted during the smoke job, and no longer knows it.", "gone")


class _Forgotten(Exception):
    """slurmctld has lost one of our jobs, and so perhaps the reservation too."""


class Prover:
    def __init__(self, slurm: Slurm, lock: Lock, user: str, marker: str, health_interval: int = 0) -> None:
        self._slurm = slurm
        self._lock = lock
        self._user = user
        self._submitter = Submitter(slurm, user)
        self._marker = marker
        # Our partition, if we need one, has this name too.
        self._reservation = ""
        self._rivals: list[str] = []
        self._nodes: dict[str, Node] = {}
        self._failures: dict[str, dict[str, str]] = {}
        self._health_check = health_check.HealthCheck(slurm, health_interval)
        self._doubted: set[str] = set()
        self._details: dict[str, str] = {}
        self._speeds: dict[str, Measurement] = {}
        self._found: dict[str, Any] = {"speeds": self._speeds, "known_speeds": {}, "links": {}}
        self._watch = intruders.Watch(slurm, user)

    def check(self, names: list[str], smoke: Job, acceptance: Job | None) -> None:
        """Refuse what Slurm would refuse later. Some of the nodes may be yet to join."""
        nodes = self._slurm.nodes()
        known = [nodes[name] for name in names if name in nodes]
        for job in filter(None, (smoke, acceptance)):
            self._submitter.check(job, known)
        blockers.check(self._slurm, blockers.rivals(self._slurm, known))

    def prove(self, names: list[str], smoke: Job, across: Job | None, acceptance: Acceptance) -> dict[str, Any]:
        """A failure counts only if one slurmctld saw the whole attempt. A job's id cannot show that."""
        self.check(names, smoke, across)
        for _attempt in range(2):
            started = self._slurm.started()
            try:
                self._attempt(names, smoke, across, acceptance)
                if not self._failures or self._slurm.started() == started:
                    break
            except _Forgotten as error:
                self._failures.update(dict.fromkeys(self._standing(names), failure(f"{error}.", "Run again.")))
                self._wait_for_registration(names)
                time.sleep(_ABORT_SECONDS)
                reservation.wait_for_cleanup(self._slurm, names)
        else:
            for name in self._failures.keys() - self._watch.found.keys():
                cause = f"It was not judged, as slurmctld restarted during both tries. {self._failures[name]['cause']}"
                self._failures[name] = left_alone(cause, "restarted")
        details = {name: self._details[name] for name in self._standing(names)}
        found = {**self._found, "details": details, "failures": self._failures, "intruders": self._watch.found}
        return raise_failures({"changed": bool(self._reservation), **found})

    def _attempt(self, names: list[str], smoke: Job, across: Job | None, acceptance: Acceptance) -> None:
        """From the start, as a crash can also have lost the reservation and the undraining."""
        self._speeds.clear()
        self._found["links"] = {}
        self._wait_for_registration(names)
        ready: list[str] = []
        try:
            with self._lock.held(f"reserving {some(names, 3)}"):
                ready = self._reserve(names)
                if not self._rivals:  # Else each round undrains its nodes, once its jobs are first in the queue.
                    self._slurm.resume(ready)
            self._smoke(ready, smoke)
            if across and self._standing(ready):
                self._accept(self._standing(ready), across, acceptance)
        except FleetError as error:
            error.result.update(changed=bool(self._reservation), intruders=self._watch.found)
            raise
        finally:
            if ready:
                self._close(ready)

    def _wait_for_registration(self, names: list[str]) -> None:
        self._slurm.poll(lambda nodes: all(_registered(nodes.get(name)) for name in names), _REGISTER_SECONDS)

    def _reserve(self, names: list[str]) -> list[str]:
        nodes = self._slurm.nodes()
        lost = {name: taken(nodes[name].as_member()) for name in names if name in nodes and self._is_lost(nodes[name])}
        known = [nodes[name] for name in names if name in nodes and name not in lost]
        lost.update(dict.fromkeys(self._nodes.keys() & set(names) - nodes.keys(), _FORGOTTEN_NODE))
        self._nodes = reservation.take_back(self._slurm, nodes, known, self._lock.actor)
        self._failures = {name: found for name in names if (found := self._obstacle(self._nodes.get(name)))}
        self._failures.update(lost)
        if ready := self._standing(names):
            unproven.note(dict.fromkeys(ready, self._marker), self._nodes)
            self._doubted.update(self._health_check.doubts(self._nodes[name] for name in ready))
            self._rivals = blockers.rivals(self._slurm, [self._nodes[name] for name in ready])
            self._watch.begin()
            self._reservation = reservation.create(self._slurm, ready, self._user, has_doubts=bool(self._doubted))
        return ready

    def _is_lost(self, node: Node) -> bool:
        """A workflow has closed its nodes under its own marker before, and takes none that another has marked since."""
        own = Marker.parse(self._marker)
        return bool(own and own.run and node.intent and not may_prove(node.as_member().hold, self._marker))

    def _standing(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self._failures]

    def _obstacle(self, node: Node | None) -> dict[str, str] | None:
        if node and node.has("INVALID_REG"):
            return invalid_registration(node)
        if node is None or not _registered(node):
            return failure(
                f"Its slurmd did not register within {_REGISTER_SECONDS} s.",
                "Read `journalctl -u slurmd` on the node, and check its clock and firewall.",
            )
        if node.foreign or node.intent not in (None, *NEVER_OPENED):
            return closed_by_another(node)
        if node.open or node.busy:
            return failure(f"It is {node.state}, not closed and empty.", "Drain it and let its jobs end first.")
        if node.is_about_to_stop:  # RESUME would cancel that, or race it.
            return failure(
                f"It is {node.state}: Slurm is about to reboot it or power it down.",
                "Run again once it is back. `scontrol cancel_reboot` withdraws a reboot that has not begun.",
            )
        if all(name.startswith(RESERVATION_PREFIX) for name in node.partitions):
            return failure("It is in no partition, so no job could use it.", "Put it into one, then run again.")
        return None

    def _smoke(self, names: list[str], job: Job) -> None:
        # One job per node, so that a broken node fails only itself.
        for name, trial in zip(names, self._run_each([[name] for name in names], job, "smoke")):
            if trial.passed:
                self._details[name] = "smoke job passed"
                self._speeds.update({name: trial.speed} if trial.speed else {})
            else:
                cause = f"The smoke job failed: {trial.summary}."
                self._failures[name] = failure(cause, "Repair the node, then run again.")

    def _accept(self, names: list[str], job: Job, acceptance: Acceptance) -> None:
        places = topology.places(self._slurm, (self._nodes[name] for name in names))
        found = acceptance.run(places, lambda groups: self._run_each(groups, job, "acceptance"))
        self._failures.update(found.failures)
        self._found["links"] = found.links
        self._details.update(dict.fromkeys(names, found.detail))

    def _run_each(self, groups: list[list[str]], job: Job, kind: str) -> list[Trial]:
        # Blockers would take the nodes whose jobs are yet to be submitted, so with them the jobs go in rounds.
        size = _JOBS_AT_ONCE if self._rivals else max(len(groups), 1)
        rounds = (groups[first : first + size] for first in range(0, len(groups), size))
        return [trial for each in rounds for trial in self._run_round(each, job, kind)]

    def _run_round(self, groups: list[list[str]], job: Job, kind: str, again: bool = True) -> list[Trial]:
        names = [name for group in groups for name in group]
        partitions = [self._partition_for(group, job) for group in groups]
        if self._reservation in partitions:
            reservation.set_partition(self._slurm, self._reservation, names)
        with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool:
            runs = [pool.submit(self._run, *pair, job, kind) for pair in zip(groups, partitions)]
            with self._ahead_of_rivals(names, runs):
                trials = [run.result() for run in runs]
        self._watch.look(names, self._reservation)
        if all(trial.passed for trial in trials):
            return trials
        if lost := [trial.summary for trial in trials if trial.lost]:
            raise _Forgotten(lost[0])
        if self._reservation in partitions and self._reservation not in self._slurm.partitions():
            # Any reload drops a partition that slurm.conf lacks, and ends its jobs.
            if not again:
                raise FleetError(f"Slurm was reconfigured twice during the {kind} job, which ended it.", "Run again.")
            reservation.wait_for_cleanup(self._slurm, names)
            return self._run_round(groups, job, kind, again=False)
        self._raise_refusal(groups, trials)
        return trials

    def _partition_for(self, names: list[str], job: Job) -> str:
        nodes = [self._nodes[name] for name in names]
        return ("" if self._rivals else self._submitter.partition_for(nodes, job)) or self._reservation

    @contextmanager
    def _ahead_of_rivals(self, names: list[str], runs: Sequence[Future[Trial]]) -> Iterator[None]:
        """Undrains the nodes only while our jobs are first in the queue, with blockers behind them."""
        if not self._rivals:
            yield
            return
        ours = f"--partition={self._reservation}"
        try:
            waiting = ("squeue", "--all", "--noheader", "--format=%i", "--states=PENDING", ours)
            for _ in Polling(0.2).rounds():
                if len(self._slurm.run(*waiting).stdout.split()) >= sum(not run.done() for run in runs):
                    break
            blockers.queue(self._slurm, self._reservation, self._rivals, len(names))
            with self._lock.held(f"undraining {some(names, 3)} for the smoke job"):
                fit = [node.name for node in self._held(names) if not self._obstacle(node)]
                self._slurm.resume(fit)
            yield
            # Slurm tells of a failed epilog only by draining the node, so ours must come later.
            reservation.wait_for_cleanup(self._slurm, names)
        finally:
            with self._lock.held(f"closing {some(names, 3)} after the smoke job"):
                unharmed = [node for node in self._held(names) if not node.failed_a_job]
                reservation.close(self._slurm, unharmed, self._marker, self._doubted)
            self._slurm.run("scancel", ours, check=False)  # A reload may have dropped it.
        reservation.wait_for_cleanup(self._slurm, names)

    def _held(self, names: list[str]) -> list[Node]:
        wanted = set(names)
        return [node for node in reservation.held_by(self._reservation, self._slurm.nodes()) if node.name in wanted]

    def _raise_refusal(self, groups: list[list[str]], trials: list[Trial]) -> None:
        """A job that Slurm did not start on nodes that were ready for it says nothing about those."""
        unstarted = [
            pair for pair in zip(groups, trials) if not pair[1].passed and NEVER_STARTED.search(pair[1].summary)
        ]
        if not unstarted:
            return
        names = [name for group, _trial in unstarted for name in group]
        # Slurm calls a resumed node unresponsive until it next answers a ping.
        self._slurm.poll(lambda nodes: all(nodes[name].responding for name in names if name in nodes), _PING_SECONDS)
        held = self._held(names)
        ready = {node.name for node in held if node.responding and node.base != "DOWN" and not node.foreign}
        for group, trial in unstarted:
            if ready.difference(self._watch.found) >= set(group):
                raise self._submitter.refused(trial.summary)

    def _run(self, names: list[str], partition: str, job: Job, kind: str) -> Trial:
        nodes = [self._nodes[name] for name in names]
        return self._submitter.run(nodes, job, kind, partition, self._reservation, insist=bool(self._rivals))

    def _close(self, names: list[str]) -> None:
        reservation.wait_for_cleanup(self._slurm, names)
        with self._lock.held(f"closing {some(names, 3)} after the smoke job"):
            nodes = self._slurm.nodes()
            held = reservation.held_by(self._reservation, nodes)
            exposed = [nodes[name] for name in names if name in nodes and nodes[name].open]
            reservation.close(self._slurm, [*held, *exposed], self._marker, self._doubted)
            self._watch.look(names, self._reservation)
            (reservation.delete if held else reservation.drop_partition)(self._slurm, nodes, self._reservation)
            if self._speeds:
                self._found["known_speeds"] = speeds.exchange(self._speeds, nodes)
        kept = {node.name for node in held}
        for name in names:
            if name in self._watch.found:
                self._failures[name] = failure(
                    f"{describe_jobs(self._watch.found[name])} got onto it before it was proven.",
                    "Tell the owner not to trust the results. Run again once the node is empty.",
                )
            elif name not in kept and name in nodes and not nodes[name].open:
                self._failures[name] = taken(nodes[name].as_member())  # That cancelled our job, too.
            elif name not in kept:
                self._failures[name] = failure("Its reservation was removed during the smoke job.", "Run again.")
            elif nodes[name].failed_a_job:
                self._failures[name] = failure(
                    f"Slurm drained it during the smoke job: {nodes[name].reason}.",
                    "Check that it has the site's prolog and epilog, and read slurmd's log.",
                )
            elif nodes[name].foreign:  # An admin or a health check found something.
                self._failures.setdefault(name, closed_by_another(nodes[name]))


def _registered(node: Node | None) -> bool:
    return node is not None and node.base != "UNKNOWN" and bool(node.version) and not node.has("INVALID_REG")
