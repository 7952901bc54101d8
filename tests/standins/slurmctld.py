"""A controller in this process, under the product's own client. It does what slurmctld's source does to a node."""

import copy
import shutil
import subprocess
import tempfile
import time
import weakref
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.client import Slurm

from .listings import slurm as listings


@dataclass
class Node:
    state: list = field(default_factory=lambda: ["IDLE"])
    reason: str = ""
    stamp: str = listings.STAMP
    booted: str = listings.BOOTED
    has_timer: bool = False
    comment: str = ""


@dataclass
class Job:
    state: str
    nodes: list
    required: list = field(default_factory=list)
    # Of a completing job, the nodes whose epilog is still running.
    cleaning: list = field(default_factory=list)
    requeues: bool = False
    restarts: int = 0


class Controller(Slurm):
    def __init__(self, *names):
        super().__init__()
        self.machines = {name: Node() for name in names}
        self.jobs, self.reservations, self.commands = {}, {}, []
        self.settings = dict.fromkeys(("SlurmctldParameters", "SuspendProgram", "SuspendExcNodes", "SuspendExcParts"))
        # Called before each command, as the scheduler goes on working between any two.
        self.meanwhile = lambda command: None
        self._folder = self.settings["StateSaveLocation"] = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, self._folder)
        # As one does that has saved nothing for five seconds.
        self.saves_at_once = True
        self.settings["BOOT_TIME"] = "2027-01-01T00:00:00"
        self.save()

    def save(self):
        self._saved = copy.deepcopy((self.machines, self.reservations))
        Path(self._folder, "node_state").write_text(f"{len(self.commands)} {self.machines}")

    def crash(self):
        self.machines, self.reservations = copy.deepcopy(self._saved)
        self.settings["BOOT_TIME"] = (datetime.fromisoformat(self.settings["BOOT_TIME"]) + timedelta(0, 1)).isoformat()

    def start_job(self, *names, **more):
        """As the scheduler would: not on a node that is drained or reserved. Returns the job's id if it starts."""
        reserved = {name for nodes in self.reservations.values() for name in nodes}
        if any("DRAIN" in self.machines[name].state or name in reserved for name in names):
            return None
        for name in names:
            self.machines[name].state[0] = "ALLOCATED"
        number = str(len(self.jobs) + 1)
        self.jobs[number] = Job("RUNNING", list(names), **more)
        return number

    def run(self, name, *arguments, check=True):
        words = [word for word in arguments if not word.startswith("-")]
        self.meanwhile(" ".join([name, *words]))
        self.commands.append(" ".join([name, *arguments]))
        if name == "squeue":
            printed = self._queue("RestartCnt" in arguments[-1])
        elif name == "scancel":
            printed = ""
        elif words[0] == "show":
            printed = getattr(self, f"_listing_of_{words[1]}")(*words[2:])
        else:
            printed = getattr(self, f"_{words[0]}")(dict(word.split("=", 1) for word in words if "=" in word)) or ""
            if self.saves_at_once:
                self.save()
        return subprocess.CompletedProcess([name, *arguments], 0, printed, "")

    def _queue(self, restarts):
        jobs = {number: job for number, job in self.jobs.items() if job.state != "NODE_FAIL"}
        if restarts:
            return "".join(f"{number}|{job.restarts}\n" for number, job in jobs.items())
        return "".join(
            f"{number}|{job.state}|alice|NONE|{','.join(job.cleaning or job.nodes)}|{','.join(job.required)}\n"
            for number, job in jobs.items()
        )

    def _listing_of_config(self):
        return "".join(f"{key:23} = {value or '(null)'}\n" for key, value in self.settings.items())

    def _listing_of_hostnames(self, text):
        raise AssertionError(f"These tests write no range: {text}")

    def _listing_of_job(self, *numbers):
        return "".join(
            f"JobId={number} JobName=train JobState={job.state} NodeList={','.join(job.cleaning or job.nodes)}"
            + "".join(f"   Nodes={name} CPU_IDs=0 Mem=0 GRES=" for name in job.nodes)
            + " MinCPUsNode=1\n"
            for number, job in self.jobs.items()
            if number in (numbers or self.jobs)
        )

    def _listing_of_node(self, *names):
        def record(name, node):
            text = listings.node(name, state="+".join(node.state), reason=node.reason).rstrip("\n")
            text = text.replace(f"@{listings.STAMP}]", f"@{node.stamp}]").replace(listings.BOOTED, node.booted)
            text = (
                text.replace("ResumeAfterTime=None", "ResumeAfterTime=2027-01-01T00:00:00") if node.has_timer else text
            )
            return text + f"\n   Comment={node.comment}" * bool(node.comment) + "\n\n"

        return "".join(record(name, self.machines[name]) for name in names or self.machines)

    def _listing_of_reservation(self):
        return "".join(
            f"ReservationName={name} Nodes={','.join(nodes)} Flags=MAINT,IGNORE_JOBS State=ACTIVE\n"
            for name, nodes in self.reservations.items()
        )

    def _create(self, given):
        self.reservations[given["ReservationName"]] = given["Nodes"].split(",")

    def _delete(self, given):
        self.reservations.pop(given.get("ReservationName"), None)
        for name in filter(None, given.get("NodeName", "").split(",")):
            self._end_jobs(name)
            del self.machines[name]

    def _update(self, given):
        if "ReservationName" in given:
            assert given["ReservationName"] in self.reservations, "Requested reservation is invalid"
            return
        for name in given["NodeName"].split(","):
            node, state = self.machines[name], given["State"]
            is_waking = node.state[0] == "ALLOCATED" and {"POWERED_DOWN", "POWERING_UP"} & set(node.state)
            if state == "DOWN" or (state == "DRAIN" and is_waking):
                self._end_jobs(name)
            # A drain on top of a drain keeps its timer.
            node.has_timer = node.has_timer and state in node.state and "ResumeAfter" not in given
            # As 23.11 to 25.11 do without accounting, even at RESUME.
            # A drain that only repeats the last one leaves its time stamp alone.
            if "Reason" in given and not (state in node.state and given["Reason"] == node.reason):
                node.reason, node.stamp = given["Reason"], time.strftime("%FT%T", time.localtime(time.time()))
            if state == "RESUME":
                node.state = [node.state[0].replace("DOWN", "IDLE"), *(f for f in node.state[1:] if f != "DRAIN")]
            elif state == "DOWN":
                node.state[0] = "DOWN"
            elif state not in node.state:
                node.state.append(state)

    def _end_jobs(self, name):
        for job in (job for job in self.jobs.values() if name in job.nodes):
            for used in job.nodes:
                self.machines[used].state[0] = "IDLE"
            job.state, job.nodes = "PENDING" if job.requeues else "NODE_FAIL", []
            job.restarts += job.requeues
