"""Drives a Slurm lab with the product's own defaults, while users go on submitting."""

from contextlib import contextmanager

from .fleetlab.machine import wait_until
from .slurm_driver import SlurmCluster

_ARRIVALS = (
    "while :; do sbatch -Q --job-name={name} --no-requeue --chdir=/tmp {options} --wrap 'sleep 1'; sleep {pause}; done"
)


class SlurmSite(SlurmCluster):
    @property
    def defaults(self):
        """Nothing but the one thing that a cluster with several partitions or switches must be told."""
        return {"fleet_slurm_like": "gpu01"}

    @contextmanager
    def arrivals(self, name, options="--gres=gpu:1", pause=1.5):
        """alice submits jobs of this name meanwhile."""
        loop = _ARRIVALS.format(name=name, options=options, pause=pause)
        self.ctl.check_output("systemd-run --collect --unit=arrivals --uid=alice sh -c %s", loop)
        try:
            yield
        finally:
            self.sh("ctl", "systemctl stop arrivals")

    def jobs(self, name):
        """The state and the nodes of each, ended or not."""
        listing = self.sh("ctl", f"squeue -h -t all -n {name} -o '%T|%N'")
        return [tuple(line.split("|")) for line in listing.splitlines()]

    def wait_for_jobs(self, name):
        wait_until(lambda: not self.sh("ctl", f"squeue -h -n {name}"), "the users' jobs to end")
        return self.jobs(name)

    @contextmanager
    def reservation(self, settings):
        self.sh("ctl", f"scontrol create reservation ReservationName=window Duration=60 {settings}")
        try:
            yield
        finally:
            self.sh("ctl", "scancel --reservation=window")
            wait_until(lambda: self.ctl.run("scontrol delete ReservationName=window").succeeded, "the jobs to end")

    def show(self, entity, name):
        words = self.sh("ctl", f"scontrol --oneliner show {entity} {name}").split()
        return dict(word.split("=", 1) for word in words if "=" in word)
