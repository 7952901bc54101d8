"""Drives a Slurm lab."""

import re

from .driver import NOTES, OPEN_NODES, Cluster
from .fleetlab.machine import wait_until

UNTIL_RELEASED = "until [ -e /tmp/release-$SLURM_JOB_ID ]; do sleep 0.2; done"
_NOTES = ("slurm-unproven", "slurm-speeds", *NOTES)


class SlurmCluster(Cluster):
    @property
    def defaults(self):
        """These let every profile take the same tests."""
        return {**super().defaults, "fleet_slurm_like": "gpu01", "fleet_slurm_restart_members": True}

    def nodes(self):
        """Each node's state and reason, straight from sinfo but for a marker's seal."""
        listing = self.sh("ctl", "sinfo -ahN -O 'NodeList:0|,StateComplete:0|,Reason:0'")
        rows = (line.rstrip().split("|", 2) for line in listing.splitlines())
        return {name: (state, reason.removesuffix(" //")) for name, state, reason in rows}

    def is_open(self, name):
        return not re.search("drain|down|maint|unknown", self.nodes().get(name, ("down",))[0])

    def closed(self):
        return [name for name in sorted(self.nodes()) if not self.is_open(name)]

    def mark_joining(self, nodes):
        """As an add does before the smoke job."""
        self.sh("ctl", f"scontrol update NodeName={nodes} State=DRAIN Reason='gpufleet/1 joining: ops: test'")

    def reason(self, name):
        return self.nodes()[name][1]

    def submit(self, command, *options):
        sbatch = "runuser -u alice -- sbatch --parsable --no-requeue --chdir=/tmp"
        return self.ctl.check_output(f"{sbatch} {' '.join(options)} --wrap %s", command)

    def occupy(self, node):
        """Start a job that runs until `release`."""
        job = self.submit(UNTIL_RELEASED, "-w", node, "--gres=gpu:1")
        self.wait_for_job(job, "RUNNING")
        return job

    def release(self, node, job):
        self.sh(node, f"touch /tmp/release-{job}")

    def job_state(self, job):
        return self.sh("ctl", f"squeue -h -t all -j {job} -o %T")

    def wait_for_job(self, job, state):
        wait_until(lambda: self.job_state(job) == state, f"job {job} to be {state}")

    def leftovers(self):
        """Of a smoke job."""
        listing = self.sh("ctl", "scontrol -ao show partition; scontrol -o show reservation; squeue -ah -o %j")
        return [line for line in listing.splitlines() if "gpufleet" in line]

    def fingerprint(self):
        """All that a refused run must leave alone. The history does keep what its checks saw."""
        folders = "/etc/slurm /etc/munge /etc/systemd/system /var/lib/gpufleet"
        files = f"find {folders} -type f ! -name history.json 2>/dev/null | sort | xargs md5sum"
        disks = {name: self.sh(name, files) for name in ("ctl", "gpu01", "gpu03", "gpu04", "gpu05")}
        return self.nodes(), self.sh("ctl", "scontrol show reservation"), disks

    def delete(self, *names):
        """Take nodes out again, for a test that adds them."""
        if self.profile.nodes == "dynamic":
            for name in names:
                self.sh(name, "systemctl disable --now slurmd")
            self.sh("ctl", f"scontrol delete NodeName={','.join(names)}")
        else:
            self.play("remove_nodes", fleet_nodes=list(names))

    def reset(self):
        self.sh("ctl", "squeue -h -o %i | xargs -r scancel")
        wait_until(lambda: not self.sh("ctl", "squeue -h"), "the queue to empty")
        self.reset_gpus()
        self.sh("ctl", "rm -f " + " ".join(f"/var/lib/gpufleet/{name}.json" for name in _NOTES))
        wait_until(lambda: all("unknown" not in state for state, _ in self.nodes().values()), "the members")
        nodes = self.nodes()
        if "gpu05" in nodes:
            self.delete("gpu05")
        missing = [name for name in OPEN_NODES if name not in nodes]
        if missing and self.profile.nodes == "static":
            self.play("add_nodes", fleet_nodes=missing)
        elif missing:  # They still have the drop-in from their first join, and this is ten times faster.
            for name in missing:
                self.sh(name, "systemctl reset-failed; systemctl enable slurmd; systemctl restart slurmd")
            wait_until(lambda: self.nodes().keys() >= set(missing), "the nodes to register")
        for name in (name for name in OPEN_NODES if not self.is_open(name)):
            self.sh("ctl", f"scontrol update NodeName={name} State=RESUME")
        healthy = re.compile(r"idle(\+dynamic_norm)?")
        wait_until(lambda: all(healthy.fullmatch(self.nodes()[name][0]) for name in OPEN_NODES), "idle nodes")
