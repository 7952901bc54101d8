"""Keeps out the jobs that ignore our reservation: those of any other reservation with the flag MAINT.

A blocker is a job of ours that waits in such a reservation, in a partition that outranks all others. Slurm starts no
job of that reservation before it, and it takes a node as soon as the smoke job leaves one.
"""

from __future__ import annotations

from typing import Sequence

from .._commands import last_words
from .._errors import FleetError
from . import parse
from .client import Slurm
from .model import RESERVATION_PREFIX, Node, time_in

_NAME = "gpufleet-blocker"
# One that begins later cannot reach our jobs.
_HORIZON_SECONDS = 2 * 3600
# Behind our own jobs, whatever their age and size.
_NICE = 1_000_000_000


def rivals(slurm: Slurm, nodes: Sequence[Node]) -> list[str]:
    """The reservations whose jobs could start on these nodes in spite of ours."""
    covering = {item.name for node in nodes for item in node.reservations}
    horizon = time_in(_HORIZON_SECONDS)
    found = []
    for record in slurm.reservation_records():
        name, flags = record["ReservationName"], parse.split(record["Flags"])
        if "MAINT" not in flags or "TIME_FLOAT" in flags or name.startswith(RESERVATION_PREFIX):
            continue
        # FLEX frees a job from its reservation's nodes and time, and ANY_NODES from its nodes.
        if "FLEX" in flags or (
            record["StartTime"] < horizon and (name in covering or {"ALL_NODES", "ANY_NODES"} & {*flags})
        ):
            found.append(name)
    return found


def check(slurm: Slurm, reservations: Sequence[str]) -> None:
    """Before 23.11, Slurm keeps even root out of a reservation that does not name it."""
    for name in reservations:
        done = slurm.run("srun", "--test-only", f"--reservation={name}", "true", check=False)
        if "Access denied to requested reservation" in done.stderr:
            raise FleetError(
                f"Jobs of the MAINT reservation {name} could start on an unproven node, and Slurm refuses our job that"
                f" would hold them back: {last_words(done)}.",
                "Add root to that reservation's users or accounts, or run again once it has ended.",
            )


def queue(slurm: Slurm, partition: str, reservations: Sequence[str], count: int) -> None:
    for name in reservations:
        slurm.run(
            *("sbatch", f"--job-name={_NAME}", f"--partition={partition}", f"--reservation={name}"),
            *(f"--array=1-{count}", "--nodes=1", "--exclusive", f"--nice={_NICE}", "--no-requeue"),
            *("--chdir=/tmp", "--output=/dev/null", "--wrap=exec sleep infinity"),
        )
