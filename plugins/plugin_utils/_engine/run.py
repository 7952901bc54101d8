"""One playbook run: its nodes, and the steps that each has left.

Plays and worker processes share it through a file in Ansible's temporary folder, which goes with the process.
Nothing in it outlives the run, so progress always comes from the cluster.
"""

from __future__ import annotations

import fcntl
import json
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ansible import constants

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from .._needs import Needs
from . import acts, clock
from .workflow import Workflow, named

_FOR_THE_BUDGET = ("name", "groups", "open", "responding", "dormant", "never_opened", "withheld")
# The steps that need no task.
DECISIONS = ("recall", "compare", "judge", "queue", "gate", "hand_over")
INTRUDED = "got on while it was not proven"


@dataclass
class NodeRun:
    name: str
    # Its name in the inventory, if it is there.
    host: str | None = None
    address: str = ""
    steps: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    # What it will be once its steps are done: added, removed, unchanged, ...
    outcome: str = "unchanged"
    failed: bool = False
    failed_step: str = ""
    detail: str = ""
    remedy: str = ""
    # The platform's view of it when the run began; None if it was no member.
    before: dict[str, Any] | None = None
    # The marker that its next `close` or `mark` writes.
    marker: str = ""
    # What held it closed when this run last read or wrote that; None while it is no member.
    held: str | None = None
    # The halves of the guard that it has passed for its next step. What is left of a node needs none.
    passed: list[str] = field(default_factory=list)
    is_guarded: bool = True
    # Its step has found it busy, and waits until the deadline.
    is_waiting: bool = False
    deadline: float = 0
    # The nodes of one unit go out and return together.
    unit: str = ""
    # When it was closed, empty and done with, and for how long the whole of it would have had to idle to lose as much.
    times: dict[str, float] = field(default_factory=dict)
    idle_seconds: float = 0
    jobs: list[dict[str, str]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    gpus: list[dict[str, Any]] | None = None
    # Until the report, less the preflight's checks that found nothing.
    checks: list[dict[str, str]] = field(default_factory=list)
    profile: dict[str, Any] = field(default_factory=dict)
    # Each figure that a job measured, with the one that it was held against.
    speeds: list[dict[str, Any]] = field(default_factory=list)

    @property
    def member(self) -> Member:
        return Member.from_dict(self.before or vars(Member(self.name, open=False)))

    @property
    def next_step(self) -> str:
        """In place of an act, the half of the guard that it has yet to pass."""
        step = self.steps[0] if self.steps else ""
        is_guarded = step in (acts.ALL if self.is_guarded else acts.ON_THE_MACHINE)
        if not is_guarded or acts.CLUSTER in self.passed:
            return step
        has_stopped = "stop" in self.done or self.facts.get("out_of_reach")
        looks = step in acts.ON_THE_MACHINE or (step in acts.NEED_EMPTY and self.host and not has_stopped)
        return f"{step}:{acts.MACHINE if looks and acts.MACHINE not in self.passed else acts.CLUSTER}"

    @property
    def is_checked_again(self) -> bool:
        """This look at it is only the first."""
        return self.steps.count("compare") > 1

    @property
    def is_moving(self) -> bool:
        return bool(self.steps) and not self.is_waiting and self.next_step not in DECISIONS

    def advance(self) -> None:
        self.done.append(self.steps.pop(0))
        self.passed, self.is_waiting = [], False
        self.facts.pop("work", None)

    def has_changed(self, now: Member) -> bool:
        """Somebody has opened, closed or marked it since the run began."""
        return (now.open, now.reason) != (self.member.open, self.member.reason)

    def gpu_count(self) -> int | None:
        return len(self.gpus) if self.gpus is not None else (self.before or {}).get("gpus")

    def finish(self, outcome: str, detail: str = "", remedy: str = "") -> None:
        self.steps, self.passed, self.outcome, self.detail, self.remedy = [], [], outcome, detail, remedy
        self.is_waiting = False

    def skip(self, *steps: str) -> None:
        self.steps = [step for step in self.steps if step not in steps]

    def fail(self, cause: str, remedy: str, outcome: str = "failed") -> None:
        self.failed_step = self.steps[0] if self.steps else self.failed_step
        self.finish(outcome, cause, remedy)
        self.failed = True

    def give_up(self, title: str) -> None:
        self.fail(f"It was lost at the step '{title}'.", "Check its connection, then run again.")


@dataclass
class Run:
    workflow: str
    started: str
    actor: str
    check_mode: bool
    # The host that every play has, and that runs the hooks for a whole batch: the controller, if --limit leaves it.
    anchor: str
    id: str = field(default_factory=lambda: secrets.token_hex(3))
    # In nanoseconds, which order runs that start in one second.
    began: int = field(default_factory=time.time_ns)
    report_dir: str = ""
    # The workflow that it has come to go on as; and the nodes or the size that it has chosen by the group's needs.
    stage: str = ""
    sizing: dict[str, Any] = field(default_factory=dict)
    reason: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    # The variables that a plan of this run carries, as they were given.
    carried: dict[str, Any] = field(default_factory=dict)
    # The saved plan to apply. No step that changes anything runs until it is found current, and dropped from here.
    unchecked_plan: dict[str, Any] | None = None
    plan_made: str = ""
    # The platform's operations, the `host` that its batch steps run on and whether they `become`, and its `checks`.
    supplied: list[str] = field(default_factory=list)
    controller: dict[str, Any] = field(default_factory=lambda: {"host": "localhost", "become": False})
    checks: str | None = None
    # The checks of what the cluster brings to a node only once that has joined.
    later: list[str] = field(default_factory=list)
    awaits_driver: bool = False
    inventory: list[str] = field(default_factory=list)
    # The hosts that --limit leaves; None without one.
    limit: list[str] | None = None
    excluded: list[str] = field(default_factory=list)
    # In a role, the hosts of the operator's play that are taking it.
    batch: list[str] = field(default_factory=list)
    nodes: dict[str, NodeRun] = field(default_factory=dict)
    # Steps that are due for the run as a whole, with the hosts that still have to do them.
    chores: dict[str, list[str]] = field(default_factory=dict)
    cluster: dict[str, Any] = field(default_factory=dict)
    # When the run began: the GPUs in service, and with fleet_count the nodes of the group that are to stay.
    gpus_before: int | None = None
    group_size: int = 0
    counted_at: float = 0
    # What the budget needs to know of every member, in the workflows that decide late what to close.
    workers: list[dict[str, Any]] = field(default_factory=list)
    # What the workflow's pacing remembers; when its window opens; when to ask it again, and what it waits for.
    pacing: dict[str, Any] = field(default_factory=dict)
    opens_at: float = 0
    wake_at: float = 0
    waits_for: str = ""
    # By step, when its last look at waiting nodes began.
    looked_at: dict[str, float] = field(default_factory=dict)
    # Its change restarts services.
    restarts: bool = False
    # Other hosts that must take a change, by inventory name.
    peers: dict[str, dict[str, Any]] = field(default_factory=dict)
    all_peers: list[str] = field(default_factory=list)
    # Members that candidates could be compared with, and the profiles of those that were read.
    models: dict[str, list[str]] = field(default_factory=dict)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Whose each name and address is, until every machine has said who it is.
    known_as: dict[str, str] = field(default_factory=dict)
    # The hosts that are to show that the inventory is this cluster's, each with the member that it should be.
    witnesses: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Hosts that Ansible is to add, and the survey whose planning waits for that.
    new_hosts: list[dict[str, Any]] = field(default_factory=list)
    postponed: dict[str, Any] = field(default_factory=dict)
    # Nodes that have left, and have not had the after_leave hook.
    owed: list[str] = field(default_factory=list)
    # What counts against nodes in the cluster's history, and when this run last wrote there.
    history: dict[str, Any] = field(default_factory=dict)
    # By node, the jobs that this run ended, requeued or evicted, or that got on too early, each with its `fate`.
    disturbed: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    plan: list[str] = field(default_factory=list)
    diffs: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    # Why the run fails as a whole, and whether it has stopped for that.
    error: str = ""
    is_stopped: bool = False
    # A sweep's brake has tripped.
    is_braked: bool = False
    has_signed_off: bool = False
    # What its notifications and metrics keep between steps; and its part of a sweep that AWX has sliced.
    told: dict[str, Any] = field(default_factory=dict)
    part: dict[str, Any] = field(default_factory=dict)
    # A schedule's run that has found nothing to do leaves no file.
    is_uneventful: bool = False
    artifacts: dict[str, Any] = field(default_factory=dict)
    reported: bool = False

    @property
    def flow(self) -> Workflow:
        return named(self.workflow, self.stage, in_a_play=bool(self.batch))

    @property
    def works_as(self) -> str:
        return self.stage or self.workflow

    @property
    def needs(self) -> Needs:
        return self.flow.needs(self.settings)

    @property
    def has_moving_nodes(self) -> bool:
        return any(node.is_moving for node in self.nodes.values())

    @property
    def may_change(self) -> bool:
        return not (self.check_mode or self.unchecked_plan)

    def next_steps(self) -> set[str]:
        return {node.steps[0] for node in self.nodes.values() if node.steps}

    def without_steps(self, by_name: Mapping[str, Any]) -> dict[str, Any]:
        """Less the nodes that this run has work for."""
        return {name: value for name, value in by_name.items() if not (name in self.nodes and self.nodes[name].steps)}

    def disturb(self, name: str, jobs: Iterable[Mapping[str, str]], fate: str = "") -> None:
        known = {job["id"]: job for job in self.disturbed.get(name, ())}
        for job in jobs:
            # A job that got on too early stays that, whatever becomes of it.
            earlier = known.get(job["id"], {}).get("fate", "")
            fates = [*[earlier] * earlier.startswith(INTRUDED), fate or job["fate"]]
            known[job["id"]] = {**job, "fate": ", then ".join(dict.fromkeys(fates))}
        if known:
            self.disturbed[name] = list(known.values())

    def keep_workers(self, members: Iterable[Member]) -> None:
        self.workers = [{key: getattr(member, key) for key in _FOR_THE_BUDGET} for member in members]

    def members(self) -> list[Member]:
        return [Member(**values) for values in self.workers]

    def count_gpus(self, members: Iterable[Member]) -> None:
        self.counted_at = clock.now()
        self.gpus_before = sum(member.gpus_serving(self.counted_at) for member in members)

    def gpus(self) -> dict[str, int] | None:
        """How many the cluster has in service, before the run and after it."""
        if self.gpus_before is None:
            return None
        after = self.gpus_before
        for node in self.nodes.values():
            steps = {*node.done, *(node.steps if self.check_mode else ())}
            if steps & {"open", "close", "leave"} or ("mark" in steps and node.member.intent):
                after -= node.member.gpus_serving(self.counted_at)
                is_back = ("open" in steps or "opened" in node.facts) and not (
                    node.member.withheld and not node.member.booked
                )
                after += (node.member.gpus or node.gpu_count() or 0) * is_back
            elif "unbook" in steps and node.member.booked and node.member.is_up:
                after += node.member.gpus - node.member.gpus_serving(self.counted_at)
        return {"before": self.gpus_before, "after": after}

    def due(self, step: str) -> list[NodeRun]:
        return [node for node in self.nodes.values() if node.next_step == step]

    def note(self, text: str) -> None:
        """A note replaces an earlier one with the same first line."""
        heading = text.partition("\n")[0]
        self.notes = [*(note for note in self.notes if note.partition("\n")[0] != heading), text]

    def add_error(self, text: str) -> None:
        """The run will fail for it, and goes on."""
        self.error = self.error if text in self.error else f"{self.error} {text}".strip()

    def stop(self, error: FleetError) -> None:
        if not self.is_stopped:  # A later error only follows from the first.
            self.add_error(str(error))
        self.is_stopped = True
        self.chores.clear()
        for node in self.nodes.values():
            if node.steps and not node.failed:
                node.finish("stopped")

    def save(self) -> None:
        staged = _path().with_suffix(".new")
        staged.write_text(json.dumps(self, default=vars))
        staged.replace(_path())


def now() -> str:
    return clock.iso(clock.now())


def scratch_file(name: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, f"gpufleet-{name}")


def _path() -> Path:
    return scratch_file("run.json")


def _checks_path(run_id: str, node: NodeRun) -> Path:
    return scratch_file(f"checks-{run_id}-{quote(node.name, safe='')}.json")


def keep_checks(run_id: str, node: NodeRun, checks: list[dict[str, str]]) -> None:
    """The passed checks of a thousand nodes would be most of the run's file."""
    _checks_path(run_id, node).write_text(json.dumps(checks))
    node.checks = [check for check in checks if check["status"] in ("warn", "fail")]


def restore_checks(run: Run, node: NodeRun) -> None:
    if _checks_path(run.id, node).exists():
        kept = json.loads(_checks_path(run.id, node).read_text())
        node.checks = [*kept, *(check for check in node.checks if check not in kept)]


def has_begun() -> bool:
    return _path().exists()


def load() -> Run:
    if not has_begun():
        raise FleetError("No gpufleet run is under way.", "Use the collection's playbooks, such as add_nodes.")
    values = json.loads(_path().read_text())
    return Run(**{**values, "nodes": {name: NodeRun(**node) for name, node in values["nodes"].items()}})


@contextmanager
def locked() -> Iterator[None]:
    with scratch_file("run.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def editing() -> Iterator[Run]:
    with locked():
        run = load()
        yield run
        run.save()
