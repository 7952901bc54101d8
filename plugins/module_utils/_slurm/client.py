"""Slurm's commands. Each call takes a whole batch of nodes."""

from __future__ import annotations

import copy
import os
import shutil
import subprocess
from typing import Callable, Iterable, Iterator, Mapping

from .. import _systemd
from .._commands import run, search_path
from .._errors import FleetError
from .._fleet.marker import intent_of
from .._polling import Ending, Polling
from . import parse
from .model import BOOKING_PREFIX, QUEUED, Job, Node, Reservation, epoch

ARGUMENT_SPEC = {"prefix": {"type": "path"}}

USUAL_PREFIXES = ("/opt/slurm", "/usr/local/slurm", "/cm/shared/apps/slurm/current")
# These filter or redirect what the commands report, or change what srun asks for.
MISLEADING = ("SLURM_", "SQUEUE_", "SINFO_", "SCONTROL_", "SCANCEL_", "SRUN_")
KEPT = ("SLURM_CONF", "SLURM_CONF_SERVER")
# Linux allows one argument 128 KiB.
_LONGEST_ARGUMENT = 100_000
_SEPARATOR = "."
# Past this many, listing the whole queue is cheaper than asking for each job.
_FEW_JOBS = 8


def find_program(name: str, prefix: str | None, unit: str) -> str | None:
    """Look under the prefix if there is one; else on PATH, beside the unit's daemon, and in the usual places."""

    def under(*prefixes: str) -> str | None:
        folders = [os.path.join(root, folder) for root in prefixes for folder in ("bin", "sbin")]
        return shutil.which(name, path=os.pathsep.join(folders))

    if prefix:
        return under(prefix)
    found = shutil.which(name, path=search_path())
    if not found and os.path.isdir("/run/systemd/system"):
        found = under(os.path.dirname(os.path.dirname(_systemd.program(unit))) or "/")
    return found or under(*USUAL_PREFIXES)


class Slurm:
    def __init__(self, prefix: str | None = None) -> None:
        self._prefix = prefix
        self._programs: dict[str, str] = {}
        self.environment = {
            name: value for name, value in os.environ.items() if name in KEPT or not name.startswith(MISLEADING)
        }

    def program(self, name: str) -> str:
        if name not in self._programs:
            found = find_program(name, self._prefix, "slurmctld")
            if not found:
                raise FleetError(
                    f"Slurm's {name} is not {f'under {self._prefix}' if self._prefix else 'on this host'}.",
                    "Check that fleet_controller is the Slurm controller, or set fleet_slurm_prefix.",
                )
            self._programs[name] = found
        return self._programs[name]

    def run(self, name: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        return run([self.program(name), *arguments], env=self.environment, check=check, timeout=120)

    def with_variables(self, variables: Mapping[str, str]) -> Slurm:
        other = copy.copy(self)
        other.environment = {**self.environment, **variables}
        return other

    def config(self) -> dict[str, str]:
        return parse.config(self.run("scontrol", "show", "config").stdout)

    def started(self) -> str:
        """When slurmctld did. One that crashed has forgotten its last jobs, and gives their ids out again."""
        return self.config().get("BOOT_TIME", "")

    def controllers(self) -> dict[str, bool]:
        return parse.controllers(self.run("scontrol", "ping", check=False).stdout)

    def partitions(self) -> dict[str, dict[str, str]]:
        text = self.run("scontrol", "--all", "--oneliner", "show", "partition").stdout
        return {record["PartitionName"]: record for record in parse.records(text, "PartitionName")}

    def reservation_records(self) -> list[dict[str, str]]:
        return parse.records(self.run("scontrol", "--oneliner", "show", "reservation").stdout, "ReservationName")

    def nodes(self) -> dict[str, Node]:
        """Every node with its jobs and reservations. Jobs are read last, so a node seen closed gains none unseen."""
        nodes = parse.nodes(self._show_node(), self._show_node)
        reserved = self.reservation_records()
        queue = self.run("squeue", "--all", "--noheader", "--format=%i|%T|%u|%e|%N|%n").stdout
        rows = [line.split("|") for line in queue.splitlines()]
        # squeue lists only the nodes that a completing job has yet to clean up, and Slurm still counts them all.
        whole = self._allocations([row[0] for row in rows if row[1] == "COMPLETING"])
        rows = [[*row[:4], ",".join(filter(None, [row[4], *whole.get(row[0], ())])), row[5]] for row in rows]
        names = self.expand([*(record["Nodes"] for record in reserved), *(text for row in rows for text in row[4:])])

        for record in reserved:
            reservation = Reservation(record["ReservationName"], names[record["Nodes"]], parse.split(record["Flags"]))
            for name in nodes.keys() & reservation.nodes:
                if reservation.name == BOOKING_PREFIX + name:
                    nodes[name].booked = epoch(record["StartTime"])
                else:
                    nodes[name].reservations.append(reservation)
        for job_id, state, user, ends, used, required in rows:
            job = Job(job_id, state, user, ends if ends[:1].isdigit() else "", names[used], names[required])
            for name in nodes.keys() & {*job.nodes, *job.required}:
                (nodes[name].queued_jobs if state in QUEUED else nodes[name].jobs).append(job)
        return nodes

    def nodes_in_detail(self) -> dict[str, Node]:
        """Without their jobs, but with the GRES in use, which AllocTRES has only where accounting tracks them."""

        def show(*name: str) -> str:
            return self.run("scontrol", "--all", "--future", "--details", "show", "node", *name).stdout

        return parse.nodes(show(), show)

    def _show_node(self, *name: str) -> str:
        return self.run("scontrol", "--all", "--future", "show", "node", *name).stdout

    def _allocations(self, jobs: list[str]) -> dict[str, list[str]]:
        asked = [[job] for job in jobs] if len(jobs) <= _FEW_JOBS else [[]]
        # A job may have been forgotten since squeue listed it.
        shown = (self.run("scontrol", "--all", "--details", "-o", "show", "job", *job, check=False) for job in asked)
        found = parse.allocations("\n".join(done.stdout for done in shown))
        return {job: found[job] for job in jobs if job in found}

    def restarts(self) -> dict[str, str]:
        """How often each job has been requeued."""
        listing = self.run("squeue", "--all", "--noheader", "--array", "--Format=JobArrayID:0|,RestartCnt:0").stdout
        return dict(line.partition("|")[::2] for line in listing.split())

    def poll(self, done: Callable[[dict[str, Node]], bool], seconds: float) -> dict[str, Node]:
        """Read the nodes until done or out of time, ever less often, and return the last reading."""
        for _ in Polling(0.3, growth=1.5, longest_pause=5, ending=Ending.ON_TIME).rounds(seconds):
            if done(nodes := self.nodes()):
                break
        return nodes

    def update(self, names: Iterable[str], state: str, reason: str = "", *more: str, doubted: bool = False) -> None:
        seal = (parse.PROBATION if doubted else parse.SEAL) if intent_of(reason) else ""
        self.configure(names, f"State={state}", *[f"Reason={reason}{seal}"] * bool(reason), *more)

    def resume(self, names: Iterable[str]) -> None:
        """Without accounting, 23.11 to 25.11 keep a reason until the next job. A later drain would inherit ours."""
        self.update(names, "RESUME", parse.NO_REASON)

    def configure(self, names: Iterable[str], *settings: str) -> None:
        for batch in _batches(names):
            self.run("scontrol", "update", f"NodeName={','.join(batch)}", *settings)

    def delete(self, names: Iterable[str]) -> None:
        for batch in _batches(names):
            self.run("scontrol", "delete", f"NodeName={','.join(batch)}")

    def expand(self, hostlists: list[str]) -> dict[str, list[str]]:
        """Expand many hostlists in one call, with a name between them that no host has."""
        names = {text: parse.split(text) for text in hostlists if "[" not in text}
        for batch in _batches({text for text in hostlists if "[" in text}):
            listing = self.run("scontrol", "show", "hostnames", f",{_SEPARATOR},".join(batch)).stdout
            names.update(zip(batch, (part.split() for part in listing.split(f"\n{_SEPARATOR}\n"))))
        return names


def _batches(items: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for item in items:
        if size + len(item) > _LONGEST_ARGUMENT and batch:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item) + 3
    if batch:
        yield batch
