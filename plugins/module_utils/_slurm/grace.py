"""Tells jobs that they are about to be ended, gives them time to save their work, and requeues those that then exit."""

from __future__ import annotations

from typing import Any

from .._polling import Ending, Polling
from .client import Slurm
from .model import pick


def give(slurm: Slurm, names: list[str], signal: str, seconds: int) -> dict[str, Any]:
    """As with sbatch --signal, the steps get it, and with `B:` the batch script instead. So does one with no step."""
    nodes = [node for node in pick(slurm.nodes(), names) if node.takes_no_job]
    jobs = {
        node.name: [job for job in node.jobs if node.name in job.nodes and job.state == "RUNNING"] for node in nodes
    }
    left, restarts = {job.id for found in jobs.values() for job in found}, slurm.restarts()
    steps = slurm.run("squeue", "--all", "--noheader", "--steps", "--format=%i").stdout.split() if left else []
    with_steps = {job for job, _dot, step in (one.rpartition(".") for one in steps) if step[:1].isdigit()}
    in_steps = set() if signal.startswith("B:") else left & with_steps
    for ids, flags in ((in_steps, []), (left - in_steps, ["--batch"])):
        if ids:  # One may have ended since.
            slurm.run("scancel", f"--signal={signal.rpartition(':')[2]}", *flags, *sorted(ids), check=False)
    fates = dict.fromkeys(left, "")
    for _ in Polling(1, growth=1.5, longest_pause=10, ending=Ending.FRESH_LOOK).rounds(seconds):
        running = {job.id for node in pick(slurm.nodes(), names) for job in node.jobs}
        # At once, as Slurm forgets a finished job. Its own preemption requeues one that exits in time, too.
        for job in sorted(left - running):
            has_requeued_itself = slurm.restarts().get(job, restarts.get(job)) != restarts.get(job)
            is_back = has_requeued_itself or not slurm.run("scontrol", "requeue", job, check=False).returncode
            fates[job] = "requeued" if is_back else "ended"
        left &= running
        if not left:
            break
    disturbed = {
        name: [{**job.summary(), "fate": f"{fates[job.id] or 'signalled'} by force"} for job in found]
        for name, found in jobs.items()
        if found
    }
    return {"changed": bool(fates), "disturbed": disturbed}
