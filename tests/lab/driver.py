"""Drives a running lab as an operator and a user would. For scenarios and benchmarks, under `lab run`."""

import json
import os
import pkgutil
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import testinfra
from standins import gpu

from .fleetlab import gpus, mpi, profiles
from .fleetlab.access import INVENTORY, SSH_CONFIG
from .fleetlab.hosts import Host
from .fleetlab.machine import CHECKOUT, wait_until

OPEN_NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
# What runs remember on the cluster, which one test must not leave to the next.
NOTES = ("history", "returns", "told", "rolls", "scaling")


@dataclass
class Play:
    """An ansible-playbook process."""

    process: subprocess.Popen
    folder: Path

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def said(self):
        """The output, however it was wrapped."""
        return " ".join(self.output.split())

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
        """With None, it may fail or not."""
        assert succeeds in (self.process.wait(timeout=300) == 0, None), self.output
        assert "Traceback" not in self.output, self.output
        return self

    def kill(self):
        """Its workers too, which Ansible puts into sessions of their own."""
        os.killpg(self.process.pid, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split()
        for group in (*map(int, children), self.process.pid):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        self.process.wait()


class Cluster:
    """What every platform's driver shares. Each adds `reset`, which the `cluster` fixture calls."""

    inventory = INVENTORY
    ssh_config = SSH_CONFIG

    def __init__(self, scratch):
        self.scratch = scratch
        self.ctl = self.host("ctl")
        self.profile = profiles.running()

    @property
    def defaults(self):
        """Every play's variables. Comparing with members has tests of its own, and costs a second."""
        return {"fleet_max_unavailable": "100%", "fleet_preflight": {"skip": ["peers"]}}

    @staticmethod
    def host(name):
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(SSH_CONFIG), sudo=True)

    def sh(self, host, command):
        return self.host(host).check_output(command)

    def boot_id(self, host):
        return self.sh(host, "cat /proc/sys/kernel/random/boot_id")

    def start(self, playbook, *arguments, environment=None, **variables):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        extra = {**self.defaults, "fleet_report_dir": str(folder / "reports"), **variables}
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

    def scale(self, *arguments, until="", **variables):
        """One pass; or as a schedule would, passes until one prints that text."""
        plays = []

        def passed():
            plays.append(self.play("scale_nodes", *arguments, **variables))
            return until in plays[-1].said

        try:
            wait_until(passed, repr(until), 120)
        finally:
            print(*(play.output for play in plays[-1:]))
        return plays[-1]

    def module(self, name, /, *arguments, host="ctl", **options):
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

    def readme_play(self, hosts, *tasks):
        """The README's own play on these hosts, with these tasks as the operator's role."""
        (text,) = re.findall(r"```yaml\n(- hosts: gpu_nodes\n.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
        path = self.write_yaml([])
        path.write_text(text.replace("gpu_nodes", hosts))
        role = path.with_name("roles") / "upgrade_driver/tasks/main.yml"
        role.parent.mkdir(parents=True)
        role.write_text(json.dumps(tasks))
        return path

    def write_yaml(self, content):
        path = Path(tempfile.mkdtemp(dir=self.scratch), "file.yml")
        path.write_text(json.dumps(content))
        return path

    def module_runs(self, play):
        """By host, from a run with -vvv."""
        hosts = re.findall(r"^Using module file .*\n(?:.*\n)*?<(\S+)> ESTABLISH", play.output, re.MULTILINE)
        return {host: hosts.count(host) for host in hosts}

    @staticmethod
    def set_gpu_faults(node, *faults):
        gpus.set_faults(Host(node), faults)

    @staticmethod
    def fit_gpus(node, model):
        """Until the next reset."""
        gpu.render(Host(node).folder / "gpus", model, gpus=gpus.COUNT)

    @staticmethod
    def fit_fpga_only(node):
        """Until the next reset."""
        machine = gpu.describe(gpus=0)
        machine.add_pci("0000:10:00.0", "10ee:5004", "1200")
        machine.write(Host(node).folder / "gpus")

    @staticmethod
    @contextmanager
    def slow_link(node):
        """It has 40% of the others' speed. Theirs is limited too, so that the machine's load does not set it."""
        for name in (*OPEN_NODES, "gpu05"):
            mpi.limit_link(name, 8 if name == node else 20)
        try:
            yield
        finally:
            for name in (*OPEN_NODES, "gpu05"):
                mpi.limit_link(name, None)

    def reset_gpus(self):
        for name in OPEN_NODES:
            self.set_gpu_faults(name)
        self.set_gpu_faults("gpu05", "ecc")


def connect(scratch):
    """The driver of the running profile."""
    return pkgutil.resolve_name(profiles.running().driver)(scratch)
