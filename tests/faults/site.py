"""A cluster under the campaign, and the audit that follows each case."""

import difflib
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import LabError, wait_until

from . import summaries
from .stages import STAGES
from .standings import ABSENT, OPEN, Standings, those

_CALLBACKS = Path(__file__).with_name("callbacks")
# One tour's faulty GPUs would make the node a repeat offender, which no later tour could open.
_IN_EVERY_RUN = {"fleet_max_faults": "off"}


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


def boot_id(node):
    """Once the node is up."""

    def read():
        with suppress(LabError):
            return sh(node, "systemctl is-active -q ssh.socket ssh && cat /proc/sys/kernel/random/boot_id")
        return None

    return wait_until(read, f"{node} to be up")


def changes_of(play):
    """The steps that changed something, as the kill switch numbers them."""
    return re.findall(r"^Change \d+ at [\d.]+: (.*)", play.output, re.MULTILINE)


class Site:
    """A platform's subclass has traffic_type, readings, state, files and leftovers."""

    # The one that comes and goes. The members are a node that runs one job throughout, and one that serves the queue.
    node = "gpu03"
    books = False
    variables = arguments = ()

    def __init__(self, cluster, seed):
        self.cluster, self.seed = cluster, seed
        self.standings = Standings(self.readings())
        self.traffic = self.traffic_type(cluster, Random(seed))
        self.members = sorted(those(OPEN, self.standings.now))
        # By stage, from an undisturbed run: the steps that changed something, and what it left.
        self.changes, self.end_states = {}, {}
        self.whole_files = set(self.files().items())
        self.lasting_files = set(self.files())
        self.unproven_since = time.time()
        # The runs since the last audit.
        self.told = []
        self.occupy(self.members[0])

    def occupy(self, node):
        """With a job that runs until it is released. The queue's jobs would take the GPUs first, over and over."""
        self.traffic.flowing.clear()
        try:
            return self.cluster.occupy(node)
        finally:
            self.traffic.flowing.set()

    def new_node(self):
        return {"fleet_nodes": self.node}

    def prepare(self, name):
        stage = STAGES[name]
        self.cluster.set_gpu_faults(self.node, *stage.gpu_faults)
        self.traffic.flowing.set()
        if stage.needs_a_lull:
            self.lull()

    def lull(self):
        self.traffic.flowing.clear()
        time.sleep(1)  # For a job that is being submitted.
        wait_until(lambda: len(self.traffic.find("waiting", "running")) == 1, "all but the long job to end")

    def start(self, name, after=0, command=(), **variables):
        """After that change of its own, the run is killed, or has the command run."""
        stage, started = STAGES[name], time.time()
        environment = {"ANSIBLE_CALLBACK_PLUGINS": str(_CALLBACKS), "FAULT": json.dumps([after, command])}
        asked = {**_IN_EVERY_RUN, **dict(self.variables), **stage.selection(self), **stage.variables, **variables}
        play = self.cluster.start(stage.playbook, *self.arguments, environment=environment, **asked)
        beside = [told for told in self.told if told.play.process.poll() is None]
        self.told.append(summaries.Told(play, started, is_alone=not beside))
        for told in beside:
            told.is_alone = False
        return play

    def meddle(self):
        """Somebody else changes the cluster during the last run."""
        self.told[-1].is_alone = False

    def run(self, name, **variables):
        stage = STAGES[name]

        def once():
            # A run that finds a faulty node fails.
            play = self.start(name, **variables).finish(succeeds=not stage.gpu_faults)
            return play if not stage.repeats or self.standings.of(self.node) == stage.leaves else None

        return wait_until(once, f"a pass to leave {self.node} {stage.leaves}")

    def learn(self, name):
        self.changes[name] = changes_of(play := self.run(name))
        assert self.changes[name], play.output
        self.come_to_rest(name)
        self.end_states[name] = self.described()
        self.whole_files |= set(self.files().items())

    def come_to_rest(self, name):
        """An opened node must take a user's job, or the audit would have nothing to look at."""

        def took_a_job():
            jobs = self.traffic.on_new_nodes(self.unproven_since, self.members)
            return any(not job.is_smoke for job in jobs.values())

        def is_empty():
            return all(job.node != self.node for job in self.traffic.find("running").values())

        self.wait_for_members()
        if STAGES[name].leaves == OPEN:
            wait_until(took_a_job, f"a user's job on {self.node}")
        else:
            wait_until(is_empty, f"the jobs on {self.node} to end")

    def wait_for_members(self):
        """They look dead for a while after the controller's restart."""
        wait_until(lambda: set(self.members) <= set(those(OPEN, self.standings.now)), "the members to be open")

    def move_on(self, name):
        """After the audit. A node that is out has to be proven again."""
        self.told.clear()
        if STAGES[name].leaves != OPEN:
            self.unproven_since = time.time()
        if STAGES[name].leaves == ABSENT and not STAGES[name].repeats:
            self.wipe_node()

    def wipe_node(self):
        pass

    def note_reboot(self):
        """The node has to be proven again since then. systemd-nspawn writes this file at each boot."""
        assert not (harm := self.harm_to_jobs()), harm
        self.unproven_since = int(sh(self.node, "stat -c %Y /proc/sys/kernel/random/boot_id"))

    def torn_files(self):
        files = self.files()
        torn = [f"{name} is neither old nor new" for name, _ in files.items() - self.whole_files]
        return [*torn, *(f"{name} is gone" for name in self.lasting_files - files.keys())]

    def harm_to_jobs(self):
        self.traffic.refresh()
        lost = self.traffic.find("lost")
        unproven = self.traffic.on_unproven_nodes(self.unproven_since, self.members)
        return [
            *(f"job {name} was lost on {job.node or 'no node'}" for name, job in lost.items()),
            *(f"job {name} got on {job.node} before a smoke job had passed" for name, job in unproven.items()),
        ]

    def false_summaries(self):
        """A killed run says nothing, and nor does a pass with nothing to do."""
        time.sleep(max([0, *(told.ended + summaries.LAG - time.time() for told in self.told)]))
        return [
            f"{told.play.folder}/output: {untruth}"
            for told in self.told
            if told.play.process.returncode >= 0 and any(told.play.folder.glob("reports/*.json"))
            for untruth in summaries.untruths(told, told.play.report, self.standings)
        ]

    def audit(self, name):
        """What breaks a promise."""
        changed = difflib.unified_diff(self.end_states[name], self.described(), lineterm="", n=2)
        differences = "\n".join(list(changed)[2:])
        return [
            *self.harm_to_jobs(),
            *(f"left behind: {thing}" for thing in self.leftovers()),
            *([f"the end state is not that of an undisturbed run:\n{differences}"] if differences else []),
            *self.false_summaries(),
        ]

    def described(self):
        text = json.dumps({**self.state(), "files": self.files()}, indent=1, sort_keys=True)
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "TIME", text).splitlines()
