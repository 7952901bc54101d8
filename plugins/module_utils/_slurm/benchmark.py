"""Runs our jobs on idle members, which stay open.

A plain job could preempt a user's, or share its node in a partition that oversubscribes. So the nodes are reserved, and
read again once nothing new can start on them. The reservation lasts for one round at a time, and so ends by itself.
"""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Container, Mapping, Sequence

from .._errors import FleetError
from .._fleet.member import describe_jobs
from .._speed.trial import Trial, lost, not_run
from . import reservation, topology
from .client import Slurm
from .model import BENCHMARK_PREFIX, Node, time_in
from .submission import NEVER_STARTED, Job, Submitter

_SPARE_MINUTES = 3
_JOBS_AT_ONCE = 256


class Bench:
    def __init__(self, slurm: Slurm, user: str, attempt: str) -> None:
        self._slurm = slurm
        self._user = user
        self._name = BENCHMARK_PREFIX + attempt
        self._submitter = Submitter(slurm, user)

    def hold(self, names: Sequence[str], jobs: Sequence[Job], check_mode: bool) -> dict[str, Any]:
        nodes, minutes = self._slurm.nodes(), max(job.minutes for job in jobs) + _SPARE_MINUTES
        known = [nodes[name] for name in names if name in nodes]
        earlier = {item.name for node in known for item in node.reservations if item.name.startswith(BENCHMARK_PREFIX)}
        for job in jobs:
            self._submitter.check(job, [])
        if earlier and not check_mode:  # A killed run's, as far as anyone can tell.
            for name in earlier:
                self._delete(name)
            nodes = self._slurm.nodes()
        soon = self._beginning_within(2 * minutes) - earlier
        left_out = {
            name: why
            for name in names
            if (why := _why_not(nodes.get(name), earlier) or self._why_not_to_begin(nodes[name], soon, jobs[0]))
        }
        free = [nodes[name] for name in names if name not in left_out]
        if free and not check_mode:
            self._slurm.run(
                *("scontrol", "create", "reservation", f"ReservationName={self._name}", f"Users={self._user}"),
                *(f"Nodes={','.join(node.name for node in free)}", "StartTime=now", f"Duration={minutes}"),
                "Flags=IGNORE_JOBS",
            )
        return {"left_out": left_out, "places": self._places(free)}

    def _beginning_within(self, minutes: int) -> set[str]:
        horizon, found = time_in(60 * minutes), self._slurm.reservation_records()
        return {record["ReservationName"] for record in found if record["StartTime"] < horizon}

    def _why_not_to_begin(self, node: Node, soon: set[str], job: Job) -> str:
        if others := [item.name for item in node.reservations if item.name in soon]:
            return f"it is in the reservation {others[0]}"
        return "" if self._submitter.likeliest_partition([node], job) else "none of its partitions would run the job"

    def _places(self, nodes: list[Node]) -> dict[str, dict[str, Any]]:
        sizes = Counter(name for node in nodes for name in node.partitions)
        places = topology.places(self._slurm, nodes)
        return {
            node.name: {
                "kind": f"{places[node.name].kind} {max(sorted(node.partitions), key=sizes.__getitem__)}",
                "switch": places[node.name].switch,
                "gpus": sum(node.gpus.values()),
            }
            for node in nodes
        }

    def run(self, groups: Sequence[Sequence[str]], job: Job, kind: str) -> list[Trial]:
        waves = -(-len(groups) // _JOBS_AT_ONCE)
        nodes = self._still_ours(reservation.wait_for_cleanup(self._slurm, [name for one in groups for name in one]))
        end = f"EndTime=now+{waves * job.minutes + _SPARE_MINUTES}minutes"
        self._slurm.run("scontrol", "update", f"ReservationName={self._name}", end)
        started = self._slurm.started()
        with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool:
            trials = list(pool.map(lambda group: _lost(group, nodes) or self._run(group, nodes, job, kind), groups))
        if all(trial.passed for trial in trials):
            return trials
        after = self._still_ours(self._slurm.nodes())
        if any(trial.lost for trial in trials):  # An srun that was killed may have left its job.
            self._slurm.run("scancel", f"--reservation={self._name}")
        if self._slurm.started() != started:
            why = "slurmctld restarted during its job"
            trials = [one if one.passed or one.lost else not_run(group, why) for group, one in zip(groups, trials)]
        return [
            trial if trial.passed or trial.lost else _lost(group, after, {self._name}) or trial
            for group, trial in zip(groups, trials)
        ]

    def _run(self, group: Sequence[str], nodes: Mapping[str, Node], job: Job, kind: str) -> Trial:
        chosen = [nodes[name] for name in group]
        if not (partition := self._submitter.likeliest_partition(chosen, job)):
            return Trial(False, f"no partition would run it on {' and '.join(group)}", is_void=True)
        trial = self._submitter.run(chosen, job, kind, partition, self._name)
        return Trial(False, trial.summary, is_void=True) if NEVER_STARTED.search(trial.summary) else trial

    def _still_ours(self, nodes: dict[str, Node]) -> dict[str, Node]:
        if not reservation.held_by(self._name, nodes):
            raise FleetError(
                f"The reservation {self._name} is gone: a later benchmark has taken over, or somebody deleted it.",
                "No node was judged. Run again if you still want this.",
            )
        return nodes

    def release(self) -> None:
        self._delete(self._name)

    def _delete(self, name: str) -> None:
        if held := [node.name for node in reservation.held_by(name, self._slurm.nodes())]:
            self._slurm.run("scancel", f"--reservation={name}")
            reservation.wait_for_cleanup(self._slurm, held)
            self._slurm.run("scontrol", "delete", f"ReservationName={name}")


def _lost(group: Sequence[str], nodes: Mapping[str, Node], ours: Container[str] = ()) -> Trial | None:
    return lost(group, lambda name: _why_not(nodes.get(name), ours))


def _why_not(node: Node | None, ours: Container[str]) -> str:
    """The jobs on a node of one of these reservations are our own."""
    if node is None:
        return "it has left the cluster"
    if not node.open or not node.responding or node.asleep or node.is_about_to_stop:
        return f"it is {node.state}" + f": {node.reason}" * bool(node.reason)
    if node.busy and not any(item.name in ours for item in node.reservations):
        return f"it runs {describe_jobs(job.summary() for job in node.jobs)}"
    return ""
