"""The campaign on Conductor's stand-ins, which have no scheduler: the traffic grants its own allocations."""

import itertools
import time

from .site import Site, sh
from .standings import CLOSED, OPEN, polled
from .traffic import Job, Traffic

_PROOFS = "/var/tmp/proofs"


def _readings(state):
    hosts = {name.partition(".")[0]: host for name, host in state["hosts"].items() if host["listed"] and host["gpus"]}
    return {name: OPEN if host["running"] and not host["closed"] else CLOSED for name, host in hosts.items()}


class ConductorTraffic(Traffic):
    def __init__(self, cluster, random):
        self._numbers, self._lengths = itertools.count(1000), {}
        super().__init__(cluster, random)

    def submit(self, seconds):
        self._lengths[number := next(self._numbers)] = seconds
        return number

    def refresh(self):
        for moment in sh(Site.node, f"cat {_PROOFS} 2>/dev/null || true").split():
            self.see(moment, Job(True, "done", Site.node, float(moment), float(moment)))
        with self.cluster.editing() as state:
            self._end(state)
            self._grant(state)

    def _end(self, state):
        granted = {allocation["id"]: allocation for allocation in state["allocations"]}
        for number, job in self.find("running").items():
            if number not in granted or not state["hosts"][granted[number]["host"]]["running"]:
                job.fate = "lost"
            elif time.time() > job.started + self._lengths[number]:
                job.fate = "done"
                state["allocations"].remove(granted[number])

    def _grant(self, state):
        busy = {job.node for job in self.find("running").values()}
        free = [name for name, standing in _readings(state).items() if standing == OPEN and name not in busy]
        for number, name in zip(self.find("waiting"), free, strict=False):
            self.see(number, Job(False, "running", name, time.time()))
            host = f"{name}.lab.example"
            state["allocations"].append({"id": number, "consumer": "/dli-sparkexecutor", "host": host, "slots": 2})


class ConductorSite(Site):
    traffic_type = ConductorTraffic
    # Conductor never sees the smoke job, so that leaves a trace of its own.
    variables = (("fleet_smoke_command", f"date +%s.%N >> {_PROOFS}"),)

    def readings(self):
        return polled(lambda: _readings(self.cluster.state()))

    def state(self):
        markers = sh("ctl", "grep -o 'gpufleet/1 [a-z]*' /var/lib/gpufleet/conductor-hosts.json || true")
        unit = sh(self.node, "systemctl show ego -p UnitFileState")
        return {"hosts": self.cluster.state()["hosts"], "markers": markers, "ego": unit}

    def files(self):
        return {}

    def leftovers(self):
        locked = sh("ctl", "flock -n /run/gpufleet.lock true || echo the lock").splitlines()
        return [*locked, *self.cluster.state()["violations"]]
