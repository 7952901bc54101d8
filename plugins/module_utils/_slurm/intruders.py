"""Finds the jobs that started on nodes while we were proving them."""

from __future__ import annotations

from .client import Slurm
from .model import Job, time_in

_OUR_JOBS = ("gpufleet-smoke", "gpufleet-acceptance", "gpufleet-blocker")


class Watch:
    def __init__(self, slurm: Slurm, user: str) -> None:
        self._slurm = slurm
        self._our_users = ("root", user)
        self._since = ""
        self.found: dict[str, list[dict[str, str]]] = {}

    def begin(self) -> None:
        self._since = time_in(0)

    def look(self, names: list[str], reservation: str) -> None:
        """Look often, since Slurm forgets a job MinJobAge after its end, and before our reservation is deleted."""
        listing = self._slurm.run("squeue", "--all", "--noheader", "--states=all", "--format=%i|%T|%u|%e|%S|%N|%v")
        rows = [line.split("|", 6) for line in listing.stdout.splitlines()]
        rows = [row for row in rows if row[5] and row[4] >= self._since and row[6] != reservation]
        ours = self._named_like_ours() if rows else set()
        hosts, wanted = self._slurm.expand([row[5] for row in rows]), set(names)
        for job_id, state, user, ends, _start, used, _reservation in rows:
            job = Job(job_id, state, user, ends if ends[:1].isdigit() else "", hosts[used], [])
            for name in () if job_id in ours else wanted.intersection(job.nodes):
                earlier = (other for other in self.found.get(name, ()) if other["id"] != job_id)
                self.found[name] = [*earlier, job.summary()]

    def _named_like_ours(self) -> set[str]:
        """Blockers are in other reservations, and a job loses its reservation's name if somebody deletes that."""
        chosen = (f"--name={','.join(_OUR_JOBS)}", f"--user={','.join(self._our_users)}")
        return set(
            self._slurm.run("squeue", "--all", "--noheader", "--states=all", "--format=%i", *chosen).stdout.split()
        )
