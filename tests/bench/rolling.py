"""The GPU time that a repair of a busy fleet leaves idle, by the product's own decisions on a simulated clock.

The queue is never empty, and a job's limit is its run time. The floor is nodes x repair time. It needs no lab.
"""

import argparse
import math
import random
import sys
import tempfile
import time
from statistics import mean

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock, cost, report
from standins.simulated_cluster import NOON, Cluster, job
from timing import verdict

HOUR, DAY = 3600, 86400
NODES, BUDGET, REPAIR = 128, 32, HOUR // 2
FLOOR = NODES * REPAIR
MEDIAN, SIGMA, LONGEST = 2 * HOUR, 2, 7 * DAY
# How many queued jobs the scheduler tries in a gap, and the shortest that is worth starting there.
QUEUED, SHORTEST = 50, HOUR // 4
# A running fleet has more long jobs than a fresh one.
WARM_UP = 2000 * HOUR
# What Ansible takes for any other step.
STEP = 5
# By title: the jobs that fill a node, and the product's target without and with fleet_backfill.
WORKLOADS = {"whole-node jobs": (1, {False: 2}), "eight jobs a node": (8, {False: None, True: 3})}


class Machine:
    """Its slots run one job after another, of those that end by `until`."""

    def __init__(self, seed, slots):
        self.queues = [random.Random(f"{seed}/{slot}") for slot in range(slots)]
        self.ends, self.until, self.idle = [NOON - WARM_UP] * slots, math.inf, 0.0
        self.stalled = set()
        self.run_to(NOON)

    def run_to(self, now):
        for slot, queue in enumerate(self.queues):
            while self.ends[slot] <= now and slot not in self.stalled:
                if length := self._next_job(queue, self.until - self.ends[slot]):
                    self.ends[slot] += length
                else:
                    self.stalled.add(slot)

    @staticmethod
    def _next_job(queue, gap):
        lengths = (min(math.ceil(MEDIAN * math.exp(queue.gauss(0, SIGMA))), LONGEST) for _ in range(QUEUED))
        return next((length for length in lengths if gap == math.inf or SHORTEST <= length <= gap), 0)

    def close(self, now):
        """Returns when it will be empty."""
        self.run_to(now)
        self.until = 0
        return max(now, *self.ends)

    def open(self, now):
        self.idle += mean(max(now - end, 0) for end in self.ends)
        self.ends, self.until, self.stalled = [max(end, now) for end in self.ends], math.inf, set()
        self.run_to(now)


class Busy(Cluster):
    def __init__(self, machines):
        super().__init__(len(machines))
        self.fleet, self.shown = dict(zip(self.hosts, machines, strict=True)), {}
        self.forks, self.most_steps = BUDGET, math.inf
        self.pass_time(0)

    def set(self, name, **values):
        super().set(name, **values)
        member, machine = self.members[name], self.fleet[name]
        until = (member.booked or math.inf) if member.open else 0
        if until == math.inf != machine.until:
            machine.open(self.time)
        machine.until = until

    def pass_time(self, seconds):
        self.time += seconds
        for name, machine in self.fleet.items():
            if name in self.shown and self.time < min(self.shown[name], default=0):
                continue
            machine.run_to(self.time)
            ends = [end for end in machine.ends if end > self.time]
            if ends != self.shown.get(name):
                self.shown[name] = ends
                self.occupy(name, *(job(f"{name}.{end}", clock.iso(end).rstrip("Z")) for end in ends))

    def wait_for_news(self, run):
        """The looks that would find nothing new are skipped."""
        waiting = [self.members[node.name] for node in run.nodes.values() if node.is_waiting]
        news = min(member.booked or max(member.job_ends, default=0) for member in waiting)
        self.pass_time(max(news - self.time, 0))

    def _on_cluster(self, run, step, context=None):
        self.pass_time(STEP)
        yield from super()._on_cluster(run, step, context)

    def _on_hosts(self, run, step, given):
        """The hosts of a turn are repaired side by side, and the run does nothing else meanwhile."""
        self.pass_time(REPAIR if step == "reboot" and given else STEP)
        yield from super()._on_hosts(run, step, given)


def product(machines, backfill):
    cluster = Busy(machines)
    with tempfile.TemporaryDirectory() as reports:
        given = {"max_unavailable": BUDGET, "drain_timeout": 2 * LONGEST, "backfill": backfill, "report_dir": reports}
        run = cluster.play("repair", group="p", reason="driver", **given)
    assert not report.failures(run), report.failures(run)
    assert sorted(cluster.did("reboot")) == sorted(cluster.hosts)
    assert cluster.most_out <= BUDGET
    return cluster.time, cost.idle_gpu_hours(run) * HOUR / cluster.members["n1"].gpus / FLOOR


def waves(machines):
    """One node first. Each batch waits for its last job."""
    left, now, size = sorted(machines, key=lambda machine: max(machine.ends)), NOON, 1
    while left:
        batch, left, size = left[:size], left[size:], BUDGET
        now = max(machine.close(now) for machine in batch) + REPAIR
        for machine in batch:
            machine.open(now)
    return now, None


def reboot_asap(machines):
    """It knows no budget, and tries no node first."""
    returns = [machine.close(NOON) + REPAIR for machine in machines]
    for machine, moment in zip(machines, returns, strict=True):
        machine.open(moment)
    return max(returns), None


def measure(seed):
    for workload, (slots, targets) in WORKLOADS.items():
        ways = [("waves", waves, (), None), ("scontrol reboot ASAP", reboot_asap, (), None)]
        ways += [("repair_nodes" + ", backfill" * on, product, (on,), target) for on, target in targets.items()]
        for title, way, arguments, target in ways:
            machines = [Machine(f"{seed}/{number}", slots) for number in range(NODES)]
            end, reported = way(machines, *arguments)
            idle = sum(machine.idle for machine in machines) / FLOOR
            yield (workload, title, target), (idle, reported, (end - NOON) / DAY)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, help="default: as many as fit in two minutes")
    seeds, began, rows, done = parser.parse_args().seeds, time.monotonic(), {}, 0
    while not done or (done < seeds if seeds else (time.monotonic() - began) * (done + 1) / done < 120):
        for row, figures in measure(done):
            rows.setdefault(row, []).append(figures)
        done += 1
    print(f"Idle GPU time as a multiple of the floor: {NODES} nodes, {BUDGET} at once, the mean of {done} seed(s)")
    print(f"{'':48}{'measured':>10}{'reported':>10}{'days':>8}")
    judged = []
    for (workload, title, target), figures in rows.items():
        idle, reported, days = (None if None in column else mean(column) for column in zip(*figures, strict=True))
        print(f"{workload:20}{title:28}{idle:10.2f}{f'{reported:.2f}' if reported else '':>10}{days:8.1f}")
        judged += [(f"{workload}, {title}", idle, target)] * bool(target)
    return sum(not verdict(*row) for row in judged)


if __name__ == "__main__":
    sys.exit(bool(main()))
