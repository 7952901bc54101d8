"""The node-hours and job waits of a bursty week, by the product's own passes, once a minute on a simulated clock.

A machine counts from power on to power off. Its boot, join and proof take five minutes together. It needs no lab.
"""

import argparse
import math
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, quantiles

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.elastic_cluster import BOOT, GPUS, Standby
from standins.full_group import PLATFORMS, FullGroup
from standins.simulated_cluster import NOON
from standins.timed_cluster import DAY, HOUR, MINUTE
from timing import show, verdict

WEEK, IDLE_FOR, FIXED, STANDBY = 7 * DAY, 10 * MINUTE, 1, 31
# Between bursts; and a job's run time, which is log-normal.
QUIET, MEDIAN, SIGMA, LONGEST = 3 * HOUR, 40 * MINUTE, 1, 12 * HOUR
# GPUs on each node, and nodes.
SIZES = [(1, 1), (1, 1), (2, 1), (4, 1), (8, 1), (8, 1), (8, 2), (8, 4)]
# The product's clock goes in these steps, and the ideal scaler's from one event to the next.
TICK = 10


@dataclass
class Arrival:
    at: int
    gpus: int
    nodes: int
    length: int


def week(seed):
    chance, start, jobs = random.Random(seed), 0, []
    while (start := start + chance.expovariate(1 / QUIET)) < WEEK - LONGEST:
        for _ in range(chance.randint(1, 30)):
            at, length = start + chance.uniform(0, 20 * MINUTE), min(MEDIAN * chance.lognormvariate(0, SIGMA), LONGEST)
            jobs.append(Arrival(math.ceil(at / TICK) * TICK, *chance.choice(SIZES), math.ceil(length / TICK) * TICK))
    return sorted(jobs, key=lambda job: job.at)


@dataclass(eq=False)
class Machine:
    ready: float
    idle_since: float
    free: int = GPUS


def place(job, free):
    """As the simulated scheduler does: on the fullest machines that have room, or on none."""
    chosen = sorted((one for one in free if free[one] >= job.gpus), key=free.get)[: job.nodes]
    for one in chosen if len(chosen) == job.nodes else ():
        free[one] -= job.gpus
    return chosen if len(chosen) == job.nodes else []


def ideal(jobs, fixed, most):
    """It acts in the second in which a job arrives or an idle time ends, and has no budget and no cool-down."""
    machines = [Machine(0, math.inf) for _ in range(fixed)]
    kept, coming, queue, running, waits, now, seconds = set(machines), list(jobs), [], [], [], 0, 0
    while now < WEEK:
        for _end, job, held in (one for one in running if one[0] <= now):
            for machine in held:
                machine.free, machine.idle_since = machine.free + job.gpus, now
        running = [one for one in running if one[0] > now]
        while coming and coming[0].at <= now:
            queue.append(coming.pop(0))
        free, waiting = {machine: machine.free for machine in machines if machine.ready <= now}, []
        for job in queue:
            if held := place(job, free):
                running.append((now + job.length, job, held))
                waits.append(now - job.at)
            else:
                waiting.append(job)
        queue = waiting
        for machine, left in free.items():
            machine.free = left
        free = {machine: machine.free for machine in machines}
        for job in queue:
            lacking = job.nodes - sum(left >= job.gpus for left in free.values())
            for _ in range(lacking if len(machines) + lacking <= most else 0):
                machines.append(Machine(now + BOOT, now + BOOT))
                free[machines[-1]] = GPUS
            if not place(job, free):  # It gathers the empty ones.
                free = {machine: left * (left < GPUS) for machine, left in free.items()}
        idle = {one: one.idle_since + IDLE_FOR for one in machines if free[one] == GPUS and one not in kept}
        machines = [one for one in machines if idle.get(one, math.inf) > now]
        events = [*(job.at for job in coming[:1]), *(one[0] for one in running), *(one.ready for one in machines)]
        then = min(moment for moment in (*events, *idle.values(), WEEK) if moment > now)
        seconds, now = seconds + len(machines) * (then - now), then
    return seconds / HOUR, [*waits, *(WEEK - job.at for job in queue)]


def product(jobs, folder):
    """A pass that waits for a boot stays at work while later ones come and go."""
    hook = Path(folder, "hook.yml")
    hook.write_text("- command: power\n")
    site, coming, submitted, booting = Standby(str(hook), FIXED, STANDBY), list(jobs), [], []
    spare = set(site.groups["standby_nodes"])

    for now in range(0, WEEK, TICK):
        while coming and coming[0].at <= now:
            job = coming.pop(0)
            submitted += site.submit(1, job.gpus, job.nodes, job.length)
        while booting and booting[0][0] <= site.time:
            _at, run, steps = booting.pop(0)
            assert list(steps), "It had nothing left to do."
            assert not report.failures(run), report.failures(run)
        site.dispatch()
        # With no waiting job and no idle machine, a pass would neither do nor note anything.
        if now % MINUTE == 0 and (site.queue or any(site.members[name].idle for name in spare & site.members.keys())):
            run, steps = site.begin(report_dir=folder)
            booting += [(site.time + BOOT, run, steps)] * ("boot" in steps)
            assert not report.failures(run), report.failures(run)
            site.contexts = {run.id: site.contexts[run.id] for _at, run, _steps in booting}
        site.pass_time(TICK)
    assert site.time == NOON + WEEK
    return site.node_seconds / HOUR, [min(job.started, site.time) - job.submitted for job in submitted]


def idle_passes(folder):
    missed = 0
    for platform in PLATFORMS:
        group, began = FullGroup(platform, 1000, 20000), time.process_time()
        assert group.scale(report_dir=folder).is_uneventful
        show(f"{platform}, CPU seconds", f"{time.process_time() - began:.2f}")
        missed += not verdict(f"{platform}, module runs", len(group.modules), 3)
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    jobs, most = week(parser.parse_args().seed), FIXED + STANDBY
    with tempfile.TemporaryDirectory() as folder:
        ours, best = product(jobs, folder), ideal(jobs, FIXED, most)
        as_dear = math.ceil(ours[0] * HOUR / WEEK)
        rows = {"scale_nodes": ours, "an ideal scaler": best}
        rows.update({f"a fixed fleet of {size}": ideal(jobs, size, size) for size in (as_dear, most)})
        print(f"A week of {len(jobs)} jobs, on {FIXED} to {most} nodes. Waits are in minutes.")
        print(f"{'':28}{'node-hours':>12}{'mean wait':>12}{'95th':>8}")
        for title, (hours, waits) in rows.items():
            print(f"{title:28}{hours:12.0f}{mean(waits) / MINUTE:12.1f}{quantiles(waits, n=20)[-1] / MINUTE:8.1f}")
        is_met = verdict("node-hours, as a multiple of the ideal's", ours[0] / best[0], 1.15)
        print("A pass with nothing to do, at 1,000 nodes and 20,000 waiting jobs, less the modules' own time")
        return idle_passes(folder) + (not is_met)


if __name__ == "__main__":
    sys.exit(bool(main()))
