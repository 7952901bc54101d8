"""Simulated clusters with a queue, whose nodes come from standby machines or from a cloud."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from itertools import count, groupby
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import PARTS, Demand, Shape, Work
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.shapes import PARTITION, labels
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms.slurm import Slurm
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._scaling import ledger

from .simulated_cluster import job
from .timed_cluster import HOUR, MINUTE, Timed

BOOT, GPUS = 5 * MINUTE, 8
_WITHOUT_SSH = ("power_off", "power_on", "boot")


@dataclass(eq=False)
class Job:
    number: int
    # On each of its nodes.
    gpus: int
    nodes: int
    length: float
    group: str
    submitted: float
    started: float = math.inf


def shape(gpus=GPUS, groups=("p",)):
    return Shape({"cpu": 64000, "memory": 512000, "gpu": gpus}, labels(list(groups), []))


class Queued(Timed):
    """Each waiting job starts as soon as it fits, on the fullest open nodes. Each run is a process of its own."""

    def __init__(self, size):
        self.queue, self.running, self.last_busy, self.sizes = [], {}, {}, {}
        super().__init__(size)
        self.given, self.numbers, self.partitions = {"group": "p"}, count(1), {}
        # What the demand also holds.
        self.shows = {}
        # Jobs that the scheduler does not start, for a reason that it does not show.
        self.stuck = []
        self.control_node, self.processes, self.alive = "cron", {}, set()
        self.node_seconds = 0
        for name in self.hosts:
            self.set(name, gpus=GPUS)

    def submit(self, copies=1, gpus=GPUS, nodes=1, length=HOUR, group="p"):
        jobs = [Job(next(self.numbers), gpus, nodes, length, group, self.time) for _ in range(copies)]
        self.queue += jobs
        return jobs

    def free_gpus(self, name):
        return self.members[name].gpus - sum(one.gpus for one in self.running.get(name, ()))

    def dispatch(self):
        free = {name: self.free_gpus(name) for name, member in self.members.items() if member.in_service}
        for one in list(self.queue):
            fitting = [name for name in free if free[name] >= one.gpus and one.group in self.members[name].groups]
            if len(fitting) >= one.nodes and one not in self.stuck:
                self.queue.remove(one)
                one.started = self.time
                for name in sorted(fitting, key=free.get)[: one.nodes]:
                    free[name] -= one.gpus
                    self._run_on(name, [*self.running.get(name, ()), one])

    def _run_on(self, name, jobs):
        self.running[name], self.last_busy[name] = jobs, self.time
        self.occupy(name, *(job(one.number, clock.iso(one.started + one.length).rstrip("Z")) for one in jobs))

    def pass_time(self, seconds):
        self.node_seconds += seconds * len(self.billed)
        self.time += seconds
        for name, jobs in list(self.running.items()):
            if (left := [one for one in jobs if one.started + one.length > self.time]) != jobs:
                self._run_on(name, left)
        self.dispatch()

    def begin(self, workflow="scale", **variables):
        run, steps = self.start(workflow, **{**self.given, **variables})
        self.processes[run.id] = (self.control_node, process := next(self.numbers))
        self.alive.add(process)

        def living():
            try:
                yield from steps
            finally:
                self.alive.remove(process)

        return run, living()

    def scale(self, workflow="scale", **variables):
        run, steps = self.begin(workflow, **variables)
        list(steps)
        return run

    def kill_before(self, number, workflow="scale", **variables):
        """The step that it did not take; None if it had fewer."""
        _run, steps = self.begin(workflow, **variables)
        step = next((step for taken, step in enumerate(steps) if taken == number), None)
        steps.close()
        return step

    def every(self, interval, seconds, **variables):
        runs, end = [], self.time + seconds
        while self.time < end:
            runs.append(self.scale(**variables))
            self.pass_time(interval)
        return runs

    def _do(self, run, step, given):
        self.settings = run.settings
        if step not in ("survey", "sign_off"):
            return super()._do(run, step, given)
        with self.as_process(*self.processes[run.id]):
            return super()._do(run, step, given)

    def as_process(self, host, process):
        return patch.multiple(
            ledger,
            socket=SimpleNamespace(gethostname=lambda: host),
            os=SimpleNamespace(getppid=lambda: process),
            is_running=self.alive.__contains__,
        )

    def expect(self, node, like, demand):
        return Slurm.expect(self, node, like, demand)

    def demand(self):
        work = []
        for (gpus, nodes, group), alike in groupby(self.queue, lambda one: (one.gpus, one.nodes, one.group)):
            jobs, terms = list(alike), [{"matchExpressions": [{"key": PARTITION + group, "operator": "Exists"}]}]
            work.append(Work(f"job {jobs[0].number} (alice)", {"gpu": gpus}, len(jobs), nodes, PARTS, terms=terms))
        shapes = {name: shape(member.gpus, member.groups) for name, member in self.members.items()}
        busy = [name for name, member in self.members.items() if member.busy]
        free = {name: {**shapes[name].resources, "gpu": self.free_gpus(name)} for name in busy}
        return Demand(**{"work": work, "shapes": shapes, "free": free, "last_busy": self.last_busy, **self.shows})

    def surveyed(self, run):
        demand = json.loads(json.dumps(self.demand(), default=vars)) if run.needs.demand else None
        return {**super().surveyed(run), "demand": demand, "groups": ["p", "q"]}

    def _arrive(self, name, **values):
        groups = self.partitions.get(name, [self.settings["group"] or "p"])
        self.members.setdefault(name, self.member(name, **values))
        self.set(name, gpus=self.sizes.get(name, GPUS), groups=groups)
        self.last_busy[name] = self.time

    def _depart(self, name):
        member = self.members.pop(name, None)
        assert not (member and (member.open or member.busy)), f"{name} leaves while it is open or busy"


class Standby(Queued):
    """n1 and so on stay, and s1 and so on are powered off. A machine answers only once it has booted."""

    def __init__(self, hook, fixed=1, standby=4):
        super().__init__(fixed)
        spare = self.groups["standby_nodes"] = [f"s{number}" for number in range(1, standby + 1)]
        # By machine that is on, when it has booted.
        self.on, self.boots, self.armed = dict.fromkeys(self.hosts, 0), Counter(), {}
        self.hosts += spare
        self.given["hooks"] = {"power_on": hook, "power_off": hook}
        self.never_boots, self.broken_switch, self.uuids_given = set(), set(), []

    @property
    def billed(self):
        return self.on

    @property
    def taken(self):
        """The standby machines that are on, each of which must be in service."""
        names = sorted(set(self.on).intersection(self.groups["standby_nodes"]))
        assert (sorted(self.on), self.closed) == (sorted(self.members), {})
        return names

    def _do(self, run, step, given):
        host = given.get("host")
        if host in self.hosts and step not in _WITHOUT_SSH and self.on.get(host, math.inf) > self.time:
            return {"unreachable": True, "msg": "no route"}
        return super()._do(run, step, given)

    def describe_machine(self, name, with_work=False):
        found = super().describe_machine(name, with_work)
        found["machine"]["boot_id"] += f"-{self.boots[name]}"
        found["machine"]["system_uuid"] = f"uuid-{name}"
        return found

    def _power_on(self, _run, given):
        if was_off := (name := given["name"]) not in self.on:
            self.on[name] = math.inf if name in self.never_boots else self.time + BOOT
            self.boots[name] += 1
            if name in self.armed:
                self.stamps[name] = self.armed.pop(name)
        return {"node": {"was_off": was_off}}

    def _power_off(self, _run, given):
        name, member = given["name"], self.members.get(given["name"])
        if name in self.broken_switch:
            raise FleetError("The BMC does not answer.", "Check it.")
        assert not (member and (member.open or member.busy)), f"{name} loses power while it is open or busy"
        assert not self.stray_work.get(name)
        self.on.pop(name, None)
        self.uuids_given.append(given["system_uuid"])
        if member:
            self.set(name, responding=False)
        return {}

    def _arm(self, _run, given):
        self.armed[given["name"]] = given["stamp"]
        return {}

    def _boot(self, run, given):
        name, limit = given["name"], run.settings["boot_timeout"]
        self.pass_time(min(max(self.on.get(name, math.inf) - self.time, 0), limit))
        if self.on.get(name, math.inf) > self.time:
            raise FleetError(f"{limit} s after the power_on hook, it does not answer over SSH.", "Check its console.")
        if name in self.members:
            self.set(name, responding=True)
        return {}

    def _start(self, _run, given):
        self._arrive(given["name"], open=False, never_opened=True)
        return {}

    def _leave(self, _run, given):
        for name in given["nodes"]:
            self._depart(name)
        return {}


class Cloud(Queued):
    """As HyperPod: a size is ordered, nodes join open, names are used again, and a failed instance keeps its place."""

    def __init__(self, size=1, names=16):
        super().__init__(size)
        self.hosts = [f"n{number}" for number in range(1, names + 1)]
        self.given.update(platform="hyperpod", hyperpod_cluster="lab", max=8)
        self.capacity, self.failing, self.failed = math.inf, False, []
        # Every instance that was ordered, and those that the record of an unfinished add covers.
        self.bought, self.unclosed = [], []

    @property
    def billed(self):
        return [*self.members, *self.failed]

    @property
    def taken(self):
        assert (self.closed, self.failed, self.unclosed) == ({}, [], [])
        return sorted(self.members)[1:]

    def demand(self):
        found = super().demand()
        found.ordered, found.failed = len(self.billed), self.failed
        return found

    def surveyed(self, run):
        return {**super().surveyed(run), "remnants": self.failed}

    def _provision(self, run, _given):
        wanted = run.settings["count"]
        if run.check_mode:
            return {**self.surveyed(run), "plan": [f"grow p from {len(self.billed)} to {wanted}"]}
        granted = max(min(wanted, self.capacity) - len(self.billed), 0)
        names = [name for name in self.hosts if name not in self.billed][:granted]
        self.bought += names
        self.pass_time(BOOT * bool(names))
        for name in names:
            if self.failing:
                self.failed.append(name)
            else:
                self._arrive(name)
                self.unclosed.append(name)
        self.meanwhile.pop("arrival", lambda: None)()
        while self.unclosed:
            self.write(self.unclosed.pop(), run.settings["joining_marker"])
        said = ["There is no capacity."] * (len(self.billed) < wanted) + ["An instance failed."] * bool(self.failed)
        closed = [name for name, member in self.members.items() if member.never_opened]
        intruders = {name: self.members[name].jobs for name in closed if self.members[name].busy}
        occupied = [] if said else list(intruders)
        said += [f"{name} stays closed and unproven while it runs a job." for name in intruders]
        free = [name for name in closed if name not in intruders]
        found = {"provisioned": free, "intruders": intruders, "shortfall": " ".join(said), "occupied": occupied}
        return {**self.surveyed(run), **found}

    def _withdraw(self, _run, given):
        for name in given["nodes"]:
            self._depart(name)
        self.failed = [name for name in self.failed if name not in given["nodes"]]
        return {}
