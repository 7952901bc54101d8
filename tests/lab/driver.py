"""Drives a running lab as an operator and a user would. For scenarios and benchmarks, under `lab run`."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import testinfra

from .fleetlab import gpus
from .fleetlab.access import INVENTORY, SSH_CONFIG
from .fleetlab.hosts import Host
from .fleetlab.machine import CHECKOUT, PROFILE_FILE, wait_until
from .fleetlab.slurm import PROFILES

OPEN_NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
# These let every profile take the same tests. Comparing with members has tests of its own, and costs a second.
DEFAULTS = {
    "fleet_slurm_like": "gpu01",
    "fleet_slurm_restart_members": True,
    "fleet_max_unavailable": "100%",
    "fleet_preflight": {"skip": ["peers"]},
}


@dataclass
class Play:
    """An ansible-playbook process."""

    process: subprocess.Popen
    folder: Path

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def report(self):
        (path,) = self.folder.glob("reports/*.json")
        return json.loads(path.read_text())

    @property
    def outcomes(self):
        return {name: node["outcome"] for name, node in self.report["nodes"].items()}

    @property
    def changes(self):
        return sum(map(int, re.findall(r"changed=(\d+)", self.output)))

    def wait_for(self, text):
        wait_until(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output, self.output

    def finish(self, succeeds=True):
        assert (self.process.wait(timeout=300) == 0) == succeeds, self.output
        assert "Traceback" not in self.output, self.output
        return self

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Cluster:
    inventory = INVENTORY
    ssh_config = SSH_CONFIG

    def __init__(self, scratch):
        self.scratch = scratch
        self.ctl = self.host("ctl")
        self.profile = PROFILES[PROFILE_FILE.read_text()]

    @staticmethod
    def host(name):
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(SSH_CONFIG), sudo=True)

    def sh(self, host, command):
        return self.host(host).check_output(command)

    def start(self, playbook, *arguments, environment=None, **variables):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        extra = {**DEFAULTS, "fleet_report_dir": str(folder / "reports"), **variables}
        path = playbook if isinstance(playbook, Path) else CHECKOUT / f"playbooks/{playbook}.yml"
        inherited = {name: value for name, value in os.environ.items() if name not in ("ANSIBLE_CONFIG", "PY_COLORS")}
        with (folder / "output").open("w") as output:
            process = subprocess.Popen(
                ["ansible-playbook", path, "-e", json.dumps(extra), *arguments],
                cwd=CHECKOUT,
                env={**inherited, "ANSIBLE_FORCE_COLOR": "0", "PYTHONUNBUFFERED": "1", **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return Play(process, folder)

    def play(self, playbook, *arguments, succeeds=True, **variables):
        return self.start(playbook, *arguments, **variables).finish(succeeds)

    def module(self, name, *arguments, host="ctl", **options):
        """Run one module, and return its result whether it failed or not."""
        saved = self.scratch / "result.json"
        tasks = [
            {f"gpufleet.cluster.{name}": options, "become": True, "register": "result", "ignore_errors": True},
            {
                "copy": {"content": "{{ result | to_json }}", "dest": str(saved)},
                "delegate_to": "localhost",
                "check_mode": False,
                "vars": {"ansible_python_interpreter": "{{ ansible_playbook_python }}"},
            },
        ]
        self.play(self.write_yaml([{"hosts": host, "gather_facts": False, "tasks": tasks}]), *arguments)
        return json.loads(saved.read_text())

    def write_yaml(self, content):
        path = Path(tempfile.mkdtemp(dir=self.scratch), "file.yml")
        path.write_text(json.dumps(content))
        return path

    def module_runs(self, play):
        """By host, from a run with -vvv."""
        hosts = re.findall(r"^Using module file .*\n(?:.*\n)*?<(\S+)> ESTABLISH", play.output, re.MULTILINE)
        return {host: hosts.count(host) for host in hosts}

    def nodes(self):
        """Each node's state and reason, straight from sinfo."""
        listing = self.sh("ctl", "sinfo -ahN -O 'NodeList:0|,StateComplete:0|,Reason:0'")
        return {name: (state, reason) for name, state, reason in (line.split("|", 2) for line in listing.splitlines())}

    def is_open(self, name):
        return not re.search("drain|down|maint|unknown", self.nodes().get(name, ("down",))[0])

    def reason(self, name):
        return self.nodes()[name][1]

    def submit(self, command, *options):
        sbatch = "runuser -u alice -- sbatch --parsable --no-requeue --chdir=/tmp"
        return self.ctl.check_output(f"{sbatch} {' '.join(options)} --wrap %s", command)

    def occupy(self, node):
        """Start a job that runs until `release`."""
        job = self.submit("until [ -e /tmp/release-$SLURM_JOB_ID ]; do sleep 0.2; done", "-w", node, "--gres=gpu:1")
        self.wait_for_job(job, "RUNNING")
        return job

    def release(self, node, job):
        self.sh(node, f"touch /tmp/release-{job}")

    def job_state(self, job):
        return self.sh("ctl", f"squeue -h -t all -j {job} -o %T")

    def wait_for_job(self, job, state):
        wait_until(lambda: self.job_state(job) == state, f"job {job} to be {state}")

    def fingerprint(self):
        """All that a refused run must leave alone."""
        files = (
            "find /etc/slurm /etc/munge /etc/systemd/system /var/lib/gpufleet -type f 2>/dev/null | sort | xargs md5sum"
        )
        disks = {name: self.sh(name, files) for name in ("ctl", "gpu01", "gpu03", "gpu04", "gpu05")}
        return self.nodes(), self.sh("ctl", "scontrol show reservation"), disks

    @staticmethod
    def set_gpu_faults(node, *faults):
        gpus.set_faults(Host(node), faults)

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
        for name in OPEN_NODES:
            self.set_gpu_faults(name)
        self.set_gpu_faults("gpu05", "ecc")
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
