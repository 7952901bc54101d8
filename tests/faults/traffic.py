"""Users' jobs, which keep a queue waiting so that any node that opens gets one at once, and what became of them."""

import itertools
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from lab import kubernetes_objects as objects
from lab.fleetlab.gpus import COUNT
from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import LabError, wait_until

_BACKLOG = 2
# A command that meets the backup controller during a restart sleeps for a minute, and no job would arrive meanwhile.
BRIEFLY = ("timeout", "4")


@dataclass
class Job:
    is_smoke: bool = False
    # waiting, running, done or lost.
    fate: str = "waiting"
    node: str = ""
    started: float = 0
    ended: float = 0


class Traffic:
    """Reads the scheduler itself, and nothing that the product says. A subclass has submit and keeps jobs current."""

    def __init__(self, cluster, random):
        self.cluster, self.jobs = cluster, {}
        self._random = random
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self._arrive, daemon=True).start()

    def _arrive(self):
        while True:
            with suppress(LabError):  # The controller may be down.
                self.refresh()
                if self.flowing.is_set() and len(self.find("waiting")) < _BACKLOG:
                    self.jobs.setdefault(self.submit(self._random.randint(2, 6)), Job())
            time.sleep(0.4)

    def refresh(self):
        pass

    def find(self, *fates):
        return {name: job for name, job in dict(self.jobs).items() if job.fate in fates and not job.is_smoke}

    def wait_for_start(self, node):
        """Of a further job, since one that is there already may be about to end."""

        def there():
            return {name for name, job in self.find("running").items() if job.node == node}

        earlier = there()
        wait_until(lambda: there() - earlier, f"a job to start on {node}")

    def on_new_nodes(self, since, members):
        jobs = dict(self.jobs).items()
        return {name: job for name, job in jobs if job.node not in ("", *members) and job.started >= since}

    def on_unproven_nodes(self, since, members):
        jobs = self.on_new_nodes(since, members)
        proofs = [job for job in jobs.values() if job.is_smoke and job.fate == "done"]
        return {
            name: job
            for name, job in jobs.items()
            if not job.is_smoke and not any(proof.node == job.node and proof.ended <= job.started for proof in proofs)
        }

    def see(self, name, job):
        """The first end counts, since a scheduler forgets or rewrites the old jobs of a node that has gone."""
        if self.jobs.get(name, Job()).fate in ("waiting", "running"):
            self.jobs[name] = job


class SlurmTraffic(Traffic):
    def submit(self, seconds):
        sbatch = f"runuser -u alice -- sbatch --parsable --no-requeue -D /tmp -o /dev/null --gres=gpu:{COUNT} --wrap"
        return Host("ctl").run(*BRIEFLY, *sbatch.split(), f"sleep {seconds}").strip()

    def refresh(self):
        known = [name for name, job in dict(self.jobs).items() if job.fate in ("waiting", "running")]
        squeue = ("env", "SLURM_TIME_FORMAT=%s", "squeue", "-ah", "-t", "all", "-o", "%i|%j|%T|%N|%S|%e")
        rows = [line.split("|") for line in Host("ctl").run(*BRIEFLY, *squeue).splitlines()]
        fates = {"PENDING": "waiting", "COMPLETED": "done"}
        fates.update(dict.fromkeys(("CONFIGURING", "RUNNING", "COMPLETING"), "running"))
        for number, name, state, node, started, ended in rows:
            times = (int(text) if text.isdigit() else 0 for text in (started, ended))
            self.see(number, Job(name == "gpufleet-smoke", fates.get(state, "lost"), node, *times))
        for number in self.jobs.keys() - {row[0] for row in rows}:
            if self.jobs[number].is_smoke:  # A killed slurmctld forgot it, and gives its number to another.
                self.jobs.pop(number, None)
            elif number in known:
                self.see(number, Job(fate="lost"))


def watch(kind, *fields):
    """Each event's type and fields, also across a restart of the API server."""
    line = "|".join(["{.type}", *(f"{{.object.{field}}}" for field in fields)]) + '{"\\n"}'
    argv = ["kubectl", "get", kind, "-A", "--watch", "--output-watch-events", f"--output=jsonpath={line}"]
    while True:
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as kubectl:
            yield from (event.strip().split("|") for event in kubectl.stdout)
        time.sleep(0.4)


class KubernetesTraffic(Traffic):
    """A watch, since a smoke pod is deleted as soon as it has passed."""

    def __init__(self, cluster, random):
        self._numbers = itertools.count(int(time.time()))
        super().__init__(cluster, random)
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, seconds):
        name = f"user-{next(self._numbers)}"
        script = f"trap 'exit 143' TERM; sleep {2 * seconds} & wait"
        pod = objects.pod(name, "gpu02", script=script, gpus=COUNT, pinned=False, restartPolicy="Never")
        self.cluster.apply(pod)
        return name

    def _watch(self):
        fields = ("metadata.name", "spec.containers[0].name", "status.phase", "spec.nodeName")
        for event in watch("pods", *fields):
            self._take(*event)

    def _take(self, event, name, container, phase, node):
        if container in ("main", "smoke"):
            is_over = phase == "Failed" or event == "DELETED"
            fate = "done" if phase == "Succeeded" else "lost" if is_over else "running" if node else "waiting"
            earlier = self.jobs.get(name, Job())
            started = earlier.started if earlier.node else time.time()
            self.see(name, Job(container == "smoke", fate, node, started, time.time()))
