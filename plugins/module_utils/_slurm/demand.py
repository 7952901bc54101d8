"""The jobs that wait for nodes, and what each node could take."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any, Iterable, Mapping

from .._fleet.demand import MOST_KINDS, Demand, Work
from . import constraints, hindrances, job_parts, parse, power_saving, queued, shapes
from .client import Slurm
from .model import BENCHMARK_PREFIX, BOOKING_PREFIX, RESERVATION_PREFIX, Node
from .queued import Pending

_OUR_RESERVATIONS = (RESERVATION_PREFIX, BENCHMARK_PREFIX, BOOKING_PREFIX)
_NOT_UNDERSTOOD = "not understood"


def read(
    slurm: Slurm, config: Mapping[str, str], partitions: Mapping[str, Mapping[str, str]], members: Mapping[str, Node]
) -> Demand:
    nodes = [node for node in slurm.nodes_in_detail().values() if node.name in members]
    queue = queued.read(slurm, config["SLURM_VERSION"])
    work, held_back = _sort_out(slurm, queue, _Rules(config, partitions, nodes))
    return Demand(
        work=work,
        held_back=held_back,
        shapes={node.name: shapes.shape(node) for node in nodes},
        # Only the members' reading knows of suspended jobs.
        free={
            **{node.name: shapes.free(node) for node in nodes if node.busy or members[node.name].busy},
            **{node.name: {} for node in nodes if node.has("RESERVED", "MAINTENANCE")},
        },
        last_busy={node.name: time for node in nodes if (time := shapes.last_busy(node))},
        scaled_by=dict.fromkeys(power_saving.managed(slurm, config, partitions, nodes), "Slurm's power saving"),
        needs_a_member=True,
    )


class _Rules:
    """How this cluster gives out its nodes."""

    def __init__(
        self, config: Mapping[str, str], partitions: Mapping[str, Mapping[str, str]], nodes: Iterable[Node]
    ) -> None:
        self._partitions = partitions
        self._linear = config["SelectType"] == "select/linear"
        self._parameters = config.get("SelectTypeParameters", "").upper()
        self._cpus_per_core: dict[str, int] = {}
        for node in nodes:
            cpus = shapes.cpus_per_core(node)
            for name in node.partitions:
                self._cpus_per_core[name] = min(cpus, self._cpus_per_core.get(name, cpus))

    def place_in_line(self, job: Pending) -> tuple[int, int, int]:
        tiers = (self._partitions.get(name, {}).get("PriorityTier", 0) for name in job.request.partitions.split(","))
        return -max(map(int, tiers)), -job.priority, job.number

    def work(self, job: Pending) -> Work | str:
        """One such job with no name and no excluded nodes, or why nodes would not help it."""
        request = job.request
        names = sorted(parse.split(request.partitions))
        obstacles = [hindrances.of_partition(request, self._partitions.get(name, {})) for name in names]
        usable = [name for name, why in zip(names, obstacles) if not why]
        choices = constraints.choices(request.constraint)
        if not usable or not choices:
            return _NOT_UNDERSTOOD if usable or not names else obstacles[0]
        by_core = "CR_CORE" in self._parameters or "CR_SOCKET" in self._parameters
        cpus_per_core = min(self._cpus_per_core.get(name, 1) for name in usable) if by_core else 1
        work = job_parts.divide(request, "MEMORY" in self._parameters, cpus_per_core)
        work.exclusive |= job.whole_nodes or self._linear or all(map(self._gives_whole_nodes, usable))
        work.terms = [_term(shapes.labels([name], features)) for name in usable for features in choices]
        return work

    def _gives_whole_nodes(self, name: str) -> bool:
        partition = self._partitions[name]
        return partition.get("OverSubscribe") == "EXCLUSIVE" or partition.get("Exclusive") in ("NODE", "TOPO")


def _term(labels: Iterable[str]) -> dict[str, Any]:
    return {"matchExpressions": [{"key": label, "operator": "Exists"} for label in labels]}


def _sort_out(slurm: Slurm, queue: queued.Queue, rules: _Rules) -> tuple[list[Work], dict[str, int]]:
    jobs = [job for job in queue.pending if not job.reservation.startswith(_OUR_RESERVATIONS)]
    jobs.sort(key=rules.place_in_line)
    # Thousands of jobs make the same request, which is worked out once.
    asked = {request: _understood(rules, job) for request, job in {job.request: job for job in jobs}.items()}
    likeness = {request: repr(work) for request, work in asked.items()}
    verdicts = [(job, hindrances.of_job(job) or asked[job.request]) for job in jobs]
    # A heterogeneous job's components start together or not at all.
    stuck = {job.family: why for job, why in verdicts if job.is_component and isinstance(why, str)}

    throttles, licences = hindrances.Throttles(queue), hindrances.Licences(slurm, jobs)
    kinds: dict[tuple[str, str], Work] = {}
    held_back: Counter[str] = Counter()
    for job, own in verdicts:
        verdict = stuck.get(job.family, own)
        if isinstance(verdict, str):
            held_back[verdict] += job.count
            continue
        allowed = throttles.take(job)
        count = licences.take(job, allowed)
        held_back[hindrances.THROTTLED] += job.count - allowed
        held_back[hindrances.NO_LICENCE] += allowed - count
        kind = likeness[job.request], job.excluded
        if kind in kinds:
            kinds[kind].count += count
        elif len(kinds) == MOST_KINDS:
            held_back["far back in the queue"] += count
        elif count:
            kinds[kind] = replace(verdict, name=f"job {job.family} ({job.user})", count=count)

    hosts = slurm.expand([excluded for _, excluded in kinds])
    return [_keeping_off(work, hosts[excluded]) for (_, excluded), work in kinds.items()], dict(+held_back)


def _understood(rules: _Rules, job: Pending) -> Work | str:
    """One odd job must not hide the rest of the queue."""
    try:
        return rules.work(job)
    except (ValueError, ZeroDivisionError):
        return _NOT_UNDERSTOOD


def _keeping_off(work: Work, names: list[str]) -> Work:
    fields = [{"key": "metadata.name", "operator": "NotIn", "values": names}]
    return replace(work, terms=[{**term, "matchFields": fields} for term in work.terms]) if names else work
