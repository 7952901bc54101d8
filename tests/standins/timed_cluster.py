"""A simulated cluster whose jobs end at their limits and whose reboots take time, and that logs what happens when."""

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock

from .simulated_cluster import NOON, Cluster, job

MINUTE, HOUR, DAY = 60, 3600, 86400
REBOOT = 10 * MINUTE


class Timed(Cluster):
    def __init__(self, size=8):
        super().__init__(size)
        self.log, self.most_steps = [], 5000

    def runs(self, name, *lengths):
        """Jobs that end so many seconds from now. None has no limit."""
        ends = [clock.iso(self.time + length).rstrip("Z") if length else "" for length in lengths]
        self.occupy(name, *(job(f"{name}.{number}", end) for number, end in enumerate(ends)))

    def rack(self, *names):
        self.tells.update({name: {"nvlink_domain": f"rack-{names[0]}"} for name in names})

    def when(self, step):
        """By node, the seconds from noon until it first took this step."""
        return {name: moment for moment, done, name in reversed(self.log) if done == step}

    @property
    def booked(self):
        return {name: member.booked - NOON for name, member in self.members.items() if member.booked}

    @property
    def leftovers(self):
        shunned = [name for name, member in self.members.items() if member.shunned]
        return [*self.closed, *self.booked, *shunned, *self.rolls]

    def pass_time(self, seconds):
        super().pass_time(seconds)
        for name, member in self.members.items():
            left = [one for one, end in zip(member.jobs, member.job_ends, strict=True) if not 0 < end <= self.time]
            if left != member.jobs:
                self.occupy(name, *left)

    def news(self, run):
        if any(not self.members[node.name].busy for node in run.due("wait")):
            return [self.time]
        return [*super().news(run), *(end for member in self.members.values() for end in member.job_ends if end)]

    def _do(self, run, step, given):
        self.log += [(self.time - NOON, step, name) for name in given["nodes"]]
        return super()._do(run, step, given)

    def _on_hosts(self, run, step, given):
        yield from super()._on_hosts(run, step, given)
        self.pass_time(REBOOT * bool(step == "reboot" and given))
