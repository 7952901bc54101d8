"""A cluster under the campaign, and the audit that follows each case."""

import difflib
import json
import re
import time
from pathlib import Path
from random import Random

from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import wait_until

_CALLBACKS = Path(__file__).with_name("callbacks")


def sh(host, script):
    """Not over SSH, which a fault may have taken away."""
    return Host(host).run("sh", "-c", script)


def read_files(host, *folders):
    """Each file's mode, owner and digest, less backups."""
    listing = sh(
        host,
        f"find {' '.join(folders)} -type f ! -name '*~' -printf '%m %u ' -exec md5sum {{}} ';' 2>/dev/null || true",
    )
    return {f"{host}:{line.split()[-1]}": line for line in listing.splitlines()}


class Site:
    """A platform's subclass has traffic_type, open_nodes, closed_nodes, state, files and leftovers."""

    # The one that comes and goes. The members are a node that runs one job throughout, and one that serves the queue.
    node = "gpu03"
    books = False

    def __init__(self, cluster, seed):
        self.cluster, self.seed = cluster, seed
        self.members = self.open_nodes()
        self.traffic = self.traffic_type(cluster, Random(seed))
        # By workflow, from an undisturbed run: the tasks that changed something, and what it left.
        self.changes, self.end_states = {}, {}
        self.whole_files = set(self.files().items())
        self.lasting_files = set(self.files())
        self.absent_since = time.time()
        self.last_play = None
        self.occupy(self.members[0])

    def occupy(self, node):
        """With a job that runs until it is released. The queue's jobs would take the GPUs first, over and over."""
        self.traffic.flowing.clear()
        try:
            return self.cluster.occupy(node)
        finally:
            self.traffic.flowing.set()

    def selection(self, workflow):
        return {"fleet_nodes": self.node}

    def start(self, workflow, kill_after=0, **variables):
        environment = {"ANSIBLE_CALLBACK_PLUGINS": str(_CALLBACKS), "KILL_AFTER": str(kill_after)}
        asked = {**self.selection(workflow), **variables}
        self.last_play = self.cluster.start(f"{workflow}_nodes", environment=environment, **asked)
        return self.last_play

    def run(self, workflow, **variables):
        return self.start(workflow, **variables).finish()

    def learn(self, workflow):
        play = self.run(workflow)
        self.changes[workflow] = re.findall(r"^Change \d+: (.*)", play.output, re.MULTILINE)
        assert self.changes[workflow], play.output
        self.come_to_rest(workflow)
        self.end_states[workflow] = self.described()
        self.whole_files |= set(self.files().items())

    def come_to_rest(self, workflow):
        """A new node must take a user's job, or the audit would have nothing to look at."""

        def took_a_job():
            return any(not job.is_smoke for job in self.traffic.on_new_nodes(self.absent_since, self.members).values())

        # They look dead for a while after the controller's restart.
        wait_until(lambda: set(self.members) <= set(self.open_nodes()), "the members to be open")
        if workflow == "add":
            wait_until(took_a_job, "a user's job on the new node")

    def forget_node(self):
        """After a removal, so that the next add has to prove it again."""
        self.absent_since = time.time()

    def torn_files(self):
        files = self.files()
        torn = [f"{name} is neither old nor new" for name, _ in files.items() - self.whole_files]
        return [*torn, *(f"{name} is gone" for name in self.lasting_files - files.keys())]

    def harm_to_jobs(self):
        self.traffic.refresh()
        lost = self.traffic.find("lost")
        unproven = self.traffic.on_unproven_nodes(self.absent_since, self.members)
        return [
            *(f"job {name} was lost on {job.node or 'no node'}" for name, job in lost.items()),
            *(f"job {name} got on {job.node} before a smoke job had passed" for name, job in unproven.items()),
        ]

    def audit(self, workflow):
        """What breaks a promise."""
        changed = difflib.unified_diff(self.end_states[workflow], self.described(), lineterm="", n=2)
        differences = "\n".join(list(changed)[2:])
        return [
            *self.harm_to_jobs(),
            *(f"left behind: {thing}" for thing in self.leftovers()),
            *([f"the end state is not that of an undisturbed run:\n{differences}"] if differences else []),
        ]

    def described(self):
        return json.dumps({**self.state(), "files": self.files()}, indent=1, sort_keys=True).splitlines()
