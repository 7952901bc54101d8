"""Our jobs: whether Slurm takes one from the smoke user, which partition would run it, and running it."""

from __future__ import annotations

import math
import pwd
import re
import uuid
from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from .._commands import Abandoned, last_words, run
from .._errors import FleetError
from .._speed.trial import Trial, judge, not_run
from .client import Slurm
from .forgetting import Lookout
from .model import RESERVATION_PREFIX, Node
from .parse import natural, seconds

REMEDY = "Correct fleet_smoke_user or fleet_slurm_smoke_args, then run again."

_REFUSAL = re.compile(
    r"account|qos|wckey|unrecognized|invalid option|invalid partition|permission denied|not permitted", re.IGNORECASE
)
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "user": {"type": "str", "default": "root"},
    **{name: {"type": "list", "elements": "str", "default": []} for name in ("arguments", "acceptance_arguments")},
}
NEVER_STARTED = re.compile("srun: error: Unable to (allocate resources|create step)")
_START_SECONDS = 60
_TOO_MANY_CPUS = re.compile("configuration is not|CPU count|create step")
_ABOUT_TASKS = re.compile(
    r"-[cnB]|--(cpus-per|ntasks|hint|threads-per|cores-per|sockets-per|extra-node|core-spec|thread-spec)"
)
_OVER_A_LIMIT = "violates accounting"
# Slurm checks the user's account and QOS, then the job's size, and only then whom the partition lets in.
_TOO_LARGE = ("--nodes=60000", "--ntasks=60000")
_LISTS = ("AllowAccounts", "AllowGroups", "AllowQos", "AllocNodes", "DenyAccounts", "DenyQos")
_CAPS = ("QoS", "MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxMemPerNode", "MaxMemPerCPU")


@dataclass
class Job:
    command: str
    timeout: int
    arguments: list[str] = field(default_factory=list)
    floor: float | None = None

    @property
    def minutes(self) -> int:
        return math.ceil(self.timeout / 60)

    @property
    def names_partition(self) -> bool:
        return any(argument.startswith(("-p", "--part")) for argument in self.arguments)


def jobs_of(params: Mapping[str, Any]) -> tuple[Job, Job | None]:
    """From a module's options: the job for one node, and any for several."""
    arguments = params["arguments"] + params["acceptance_arguments"]
    across = Job(params["acceptance_command"], params["acceptance_timeout"], arguments, params["acceptance_floor"])
    return Job(params["command"], params["timeout"], params["arguments"]), across if across.command else None


class Submitter:
    def __init__(self, slurm: Slurm, user: str) -> None:
        try:
            self._is_root = pwd.getpwnam(user).pw_uid == 0
        except KeyError:
            raise FleetError(f"The controller has no user {user}.", "Correct fleet_smoke_user.") from None
        self._slurm = slurm
        self._user = user
        self._lookout = Lookout(slurm)
        self._complaints: dict[tuple[str, ...], str] = {}
        self.srun = ["runuser", "--user", user, "--", slurm.program("srun"), "--chdir=/tmp"]
        self._partitions = {
            name: partition
            for name, partition in slurm.partitions().items()
            if not name.startswith(RESERVATION_PREFIX) and not (self._is_root and partition["DisableRootJobs"] == "YES")
        }

    def refused(self, reason: str) -> FleetError:
        return FleetError(f"Slurm refuses a job from {self._user}: {reason}.", REMEDY)

    def check(self, job: Job, nodes: Sequence[Node]) -> None:
        """Refuse what no partition would run, not even one of our own."""
        if not self._partitions:
            raise FleetError(
                f"No partition takes jobs from {self._user}, so no smoke job can run.",
                "Create a partition or, with DisableRootJobs, set fleet_smoke_user.",
            )
        if all(self._refusal(name, job) for name in self._partitions):
            raise self.refused(self._refusal(next(iter(self._partitions)), job))
        # Unlike root's, a user's association may hold for some partitions only, and so not for ours.
        if not self._is_root and not all(self.partition_for([node], job) for node in nodes):
            for reason in filter(None, (self._refusal(name, job) for name in self._partitions)):
                if "Invalid account" in reason:
                    raise self.refused(reason)

    def partition_for(self, nodes: Sequence[Node], job: Job) -> str:
        """Empty if none of those that the nodes share is sure to run the job."""
        shared = (name for name in self._partitions if all(name in node.partitions for node in nodes))
        return next((name for name in shared if job.names_partition or self._runs(name, job, len(nodes))), "")

    def likeliest_partition(self, nodes: Sequence[Node], job: Job) -> str:
        """One that is sure to run the job, or else one whose limits may let it. Empty if there is none."""
        shared = (name for name in self._partitions if all(name in node.partitions for node in nodes))
        roomy = (name for name in shared if _has_room(self._partitions[name], job, len(nodes)))
        return self.partition_for(nodes, job) or next((name for name in roomy if self._lets_us_in(name, job)), "")

    def _lets_us_in(self, name: str, job: Job) -> bool:
        return not _REFUSAL.search(self._try(name, job))

    def run(
        self, nodes: Sequence[Node], job: Job, kind: str, partition: str, reservation: str, insist: bool = False
    ) -> Trial:
        """With `insist`, the partition overrides one in the job's own arguments."""
        options = [f"--partition={partition}", *job.arguments, *[f"--partition={partition}"] * insist]
        options += [f"--job-name=gpufleet-{kind}", f"--reservation={reservation}"]
        if any(map(_ABOUT_TASKS.match, job.arguments)):
            return self._launch(nodes, job, options)
        # srun's --exclusive gives the job every CPU, and its task only one. A site's filter may allow no more.
        trial = self._launch(nodes, job, [f"--cpus-per-task={min(node.cpus for node in nodes)}", *options])
        is_too_much = NEVER_STARTED.search(trial.summary) and _TOO_MANY_CPUS.search(trial.summary)
        return self._launch(nodes, job, options) if is_too_much else trial

    def _launch(self, nodes: Sequence[Node], job: Job, options: list[str]) -> Trial:
        gpus = min(sum(node.gpus.values()) for node in nodes)
        # 26.05 starts no step with --cpus-per-task on a list that is out of order.
        names = sorted((node.name for node in nodes), key=natural)
        token = f"GPUFLEET_JOB={uuid.uuid4().hex}"
        argv = [
            # timeout ends srun with a signal that makes it cancel its job.
            *("timeout", str(job.timeout + _START_SECONDS), *self.srun),
            *("--quiet", "--exclusive", f"--nodes={len(nodes)}", "--kill-on-bad-exit"),
            *(f"--time={job.minutes}", f"--immediate={_START_SECONDS}"),
            *([f"--gres=gpu:{gpus}"] if gpus else []),
            *(*options, f"--nodelist={','.join(names)}"),
            *("env", token, "timeout", "--verbose", "--kill-after=10", str(job.timeout), "/bin/sh", "-c", job.command),
        ]
        environment = {**self._slurm.environment, "GPUFLEET_GPUS": str(gpus)}
        is_forgotten, seconds_allowed = self._lookout.watch(token), job.timeout + 2 * _START_SECONDS
        try:
            done = run(argv, env=environment, check=False, timeout=seconds_allowed, abandon_if=is_forgotten)
        except Abandoned:
            return not_run(names, "slurmctld stopped before it had saved the job")
        except FleetError:
            return Trial(False, f"srun did not end within {job.timeout} s")
        return judge(done.returncode == 0, last_words(done), done.stdout, len(nodes), job.floor)

    def _runs(self, name: str, job: Job, size: int) -> bool:
        partition = self._partitions[name]
        if not _has_room(partition, job, size) or any(partition.get(key, "") not in ("", "UNLIMITED") for key in _CAPS):
            return False
        # A trial also fails for want of a free node, which hides whether the partition would let us in.
        complaint = self._try(name, job)
        lets_all_in = all(partition.get(key, "") in ("", "ALL") for key in _LISTS)
        return not complaint or (lets_all_in and not _REFUSAL.search(complaint))

    def _refusal(self, name: str, job: Job) -> str:
        """Slurm's reason, where that lies with the user or the options, and not with the partition or its nodes."""
        complaint = self._try(name, job)
        if not _REFUSAL.search(complaint):
            return ""
        if job.names_partition:
            return complaint
        if _OVER_A_LIMIT in complaint:
            return "" if self._partitions[name].get("QoS") else complaint
        early = self._try(name, job, *_TOO_LARGE)
        return complaint if _REFUSAL.search(early) and _OVER_A_LIMIT not in early else ""

    def _try(self, partition: str, job: Job, *more: str) -> str:
        options = (f"--partition={partition}", f"--time={job.minutes}", *job.arguments, *more)
        if options not in self._complaints:
            done = run([*self.srun, "--test-only", *options, "true"], env=self._slurm.environment, check=False)
            self._complaints[options] = last_words(done) if done.returncode else ""
        return self._complaints[options]


def _has_room(partition: Mapping[str, str], job: Job, size: int) -> bool:
    most_nodes, longest = partition["MaxNodes"], partition["MaxTime"]
    return (
        partition["State"] == "UP"
        and int(partition["MinNodes"]) <= size <= (int(most_nodes) if most_nodes.isdigit() else size)
        and (not longest[:1].isdigit() or 60 * job.minutes <= seconds(longest))
    )
