"""Leads a play through the run: takes the batch steps itself, and hands each other step to its hosts as a round.

Each task costs every host that has it some CPU time, even if it is skipped. So only the hosts of nodes that can move go
from round to round. When others are needed, that pass ends, and all that still have work meet for the next. When hosts
are needed that the play lacks, it ends, and the playbook's next one has them.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ...module_utils._errors import FleetError
from ...module_utils._text import printable
from .. import _duration, _hostlist
from .._action import FleetAction
from .._voice import metrics, notifications
from .._waiting import heartbeat, show_progress
from ..platform import Outcome
from . import acts, clock, on_cluster, reading, record, report, schedule, signing_off, tickets, waiting
from .context import SECRET, Context
from .problem import SEE_THE_SUMMARY, as_result, problem_of
from .run import NodeRun, Run
from .steps import CLUSTER, ELSEWHERE, HOSTS, NOWHERE, STEPS

# A task file that includes itself grows slower with each level, and dies at about 245.
_MOST_ROUNDS = 30
_RETRY_SECONDS = 5
_LONGEST_PAUSE = 600
# Ansible prints several lines for each file that it includes, so the usual lists of parts have one of their own.
_IN_ONE_FILE = {
    ("ask.yml", "guard.yml", "work.yml"): "guarded_step.yml",
    ("brief.yml", "guard.yml", "work.yml"): "joining_step.yml",
}
Round = dict[str, Any]


@dataclass
class Progress:
    """How far the plays have come."""

    run: str
    play: str = ""
    # The hosts that will take another pass, and those that take this one.
    live: list[str] = field(default_factory=list)
    cohort: list[str] = field(default_factory=list)
    passes: int = 0
    rounds: int = 0
    # The passes that are included and have not begun, and how many of them this one adds at its end.
    spare: int = 0
    more: int = 0
    # The step that is out on tickets, and their hosts; and of an act, the hosts of each turn.
    step: str = ""
    out: list[str] = field(default_factory=list)
    turns: list[list[str]] = field(default_factory=list)
    # The nodes of that step, if the platform has briefed it.
    briefed: list[str] = field(default_factory=list)
    is_done: bool = False
    shown: list[str] = field(default_factory=list)
    # The counts of failed nodes and of disturbed jobs, and the run's error, when the failures were last shown.
    troubles: str = ""

    @classmethod
    def of(cls, run: Run) -> Progress:
        saved = tickets.read("progress", "", keep=True)
        return cls(**saved) if saved and saved["run"] == run.id else cls(run.id)


def hosts_of_next_play(run: Run) -> list[str]:
    if Progress.of(run).is_done or not (run.chores or run.next_steps() or signing_off.is_due(run)):
        return []
    return [run.anchor] if "survey" in run.chores else _with_work(run)


def _with_work(run: Run) -> list[str]:
    nodes = [node for node in run.nodes.values() if node.steps]
    changes_files = any({"join", "leave", "publish"}.intersection(node.steps) for node in nodes)
    peers = run.all_peers if changes_files or run.chores else []
    return list(dict.fromkeys([run.anchor, *(node.host for node in nodes if node.host), *peers]))


class Lead:
    def __init__(self, action: FleetAction, run: Run) -> None:
        self._action, self._run, self._progress = action, run, Progress.of(run)
        self._here: str = action.task_vars["inventory_hostname"]
        self._playbook = os.getppid()
        self._result: dict[str, Any] = {"changed": False, "diff": []}

    def go_on(self, begins_pass: bool) -> dict[str, Any]:
        progress, play = self._progress, self._action._task.get_play()._uuid
        if progress.play != play:
            progress.play, progress.spare = play, 0
            progress.live = list(self._run.batch or self._action.task_vars["ansible_play_hosts_all"])
        if begins_pass:
            # Passes are included in growing numbers, so that thousands of them nest only a few levels deep.
            progress.passes, progress.spare = progress.passes + 1, max(progress.spare - 1, 0)
            progress.more = 0 if progress.spare else 1 + progress.passes // 8
            progress.spare += progress.more
        found: Round = {"cohort": {}}
        if progress.live:
            self._collect(progress.out)
        if progress.live:
            found = self._next_round(begins_pass)
        tickets.write("progress", "", progress)
        more = dict.fromkeys(progress.live, progress.more)
        return {**self._result, **found, "more_passes": more, "passes": progress.passes}

    def guard(self, turn: int) -> dict[str, Any]:
        """Between a turn's two tasks: what its machines have said, the scheduler's half, and tickets for the act."""
        run, progress, hosts = self._run, self._progress, self._progress.turns[turn]
        act = progress.step
        if progress.out:  # The turn before.
            self._collect(progress.out, act)
            progress.out = []
        if act in acts.NEED_EMPTY:
            self._collect(hosts, f"{act}:{acts.MACHINE}")
        else:
            record.on_hosts(run, f"{act}:{acts.MACHINE}", {host: [{}] for host in hosts})
        if run.due(f"{act}:{acts.CLUSTER}"):
            self._take(f"{act}:{acts.CLUSTER}")
        if STEPS[act].place is not NOWHERE:
            passed = (node for node in run.due(act) if node.host in hosts)
            progress.out += self._hand_out(tickets.for_nodes(run, act, passed))
        tickets.write("progress", "", progress)
        return self._result

    def _collect(self, hosts: list[str], step: str = "") -> None:
        """A host that has left no reply is one that Ansible has lost."""
        progress = self._progress
        replies = {host: tickets.read("reply", host) for host in hosts}
        for host in hosts:
            tickets.read("ticket", host)
        if any(reply and reply[0].get("ends_play") for reply in replies.values()):
            progress.live = []  # A failed run_once task takes every host out of the play.
        if not step:
            step, progress.step, progress.out = progress.step, "", []
            # Those of a turn that never came to its guard.
            if step in acts.ON_THE_MACHINE and progress.live:
                lost = (node.host or "" for node in self._run.due(f"{step}:{acts.MACHINE}"))
                record.on_hosts(self._run, f"{step}:{acts.MACHINE}", dict.fromkeys(lost))
        if step == "add_hosts":
            record.hosts_added(self._run, Context.of_task(self._action))
        elif step:
            record.on_hosts(self._run, step, replies)
        if progress.briefed and not progress.step:
            on_cluster.debrief(self._run, step, self._action, progress.briefed)
            progress.briefed = []

    def _next_round(self, begins_pass: bool) -> Round:
        run, progress = self._run, self._progress
        while (step := schedule.next_step(run)) and (step == schedule.PAUSE or _is_ours(step)):
            if os.getppid() != self._playbook:
                raise FleetError("ansible-playbook has been killed.")
            self._pause() if step == schedule.PAUSE else self._take(step)
            run.save()
        needed = self._hosts_for(step) if step else []
        if not run.batch:
            progress.live = [*filter(set(_with_work(run)).__contains__, progress.live)]
        if not step or not (run.batch or {*progress.live, self._here}.issuperset(needed)):
            progress.live, progress.is_done = [], not step
            return {"cohort": {}}
        if not begins_pass and (progress.rounds >= _MOST_ROUNDS or not set(progress.cohort).issuperset(needed)):
            return {"cohort": {}}
        # Those that wait to be compared with the samples move right after them.
        soon = [node for node in run.nodes.values() if node.is_moving] + run.due("compare") * (step == "sample")
        moving = (node.host for node in soon if node.host)
        present = set(progress.live if begins_pass else progress.cohort)
        progress.cohort = list(dict.fromkeys([*needed, *filter(present.__contains__, moving)]))
        progress.rounds = 0 if begins_pass else progress.rounds + 1
        return self._describe(step, needed)

    def _hosts_for(self, step: str) -> list[str]:
        run = self._run
        if step in acts.ON_THE_MACHINE:
            return [node.host for node in run.nodes.values() if node.steps[:1] == [step] and node.host]
        if STEPS[step].place is HOSTS:
            return run.chores.get(step) or [node.host for node in run.due(step) if node.host]
        return [run.anchor if STEPS[step].is_hook and not run.batch else self._here]

    def _describe(self, step: str, needed: list[str]) -> Round:
        """A round is one task or, where it takes more, a list of parts for each host."""
        run, progress, about = self._run, self._progress, STEPS[step]
        progress.step = step
        tickets.share(run)
        found: Round = {"title": about.title, "become": run.needs.cluster, "file": "parts.yml"}
        # In the operator's play, a handler of theirs may be pending on a node that is not empty yet.
        found.update(owns_play=not run.batch, owns_handlers=not run.batch or about.place is HOSTS)
        first = [{"file": "brief.yml"}] * (about.is_briefed and "brief" in run.supplied)
        progress.briefed = [node.name for node in run.nodes.values() if first and node.steps[:1] == [step]]
        work = [{"file": "hook.yml" if about.is_hook else "work.yml"}] * (about.place is not NOWHERE)
        parts: dict[str, Any] = dict.fromkeys(needed, first + work)
        if step in acts.ON_THE_MACHINE:
            parts = self._in_turns(step, first, work)
            if len(progress.turns) == 1 and parts:
                usual = tuple(part["file"] for part in next(iter(parts.values())))
                found["file"] = _IN_ONE_FILE.get(usual, "parts.yml")
        elif step == "add_hosts":
            parts = {self._here: [{"file": "add_hosts.yml", "hosts": run.new_hosts}]}
        else:
            self._show_wait(step)
            given = tickets.for_step(run, step, needed[0])
            progress.out = self._hand_out(given)
            if about.place is ELSEWHERE:
                parts = {self._here: [{"hosts": progress.out}]}
                found.update(file="elsewhere.yml", become=about.needs != "placement")
            elif about.place is HOSTS and not (first or about.is_hook):
                is_check = "preflight" in next(iter(given.values()))["steps"]
                found.update(file="step.yml", title=STEPS["preflight" if is_check else step].title)
        return {**found, "cohort": {host: parts.get(host, []) for host in progress.cohort}}

    def _in_turns(self, act: str, first: list[dict[str, Any]], work: list[dict[str, Any]]) -> dict[str, Any]:
        run, progress, parts = self._run, self._progress, {}
        turns = schedule.turns(run, act, self._action.task_vars["ansible_forks"])
        progress.turns = [[node.host or "" for node in turn] for turn in turns]
        asking = [{"file": "ask.yml"}] * (act in acts.NEED_EMPTY)
        for number, turn in enumerate(turns):
            own = [{**part, "turn": number} for part in (*asking, {"file": "guard.yml"}, *work)]
            parts.update(dict.fromkeys(progress.turns[number], first + own))
            self._hand_out(tickets.for_nodes(run, f"{act}:{acts.MACHINE}", turn if asking else ()))
        return parts

    @staticmethod
    def _hand_out(given: dict[str, tickets.Ticket]) -> list[str]:
        for host, ticket in given.items():
            tickets.write("ticket", host, ticket)
        return list(given)

    def _take(self, step: str) -> None:
        run, due, about = self._run, self._run.due(step), STEPS[step]
        is_repeated = about.is_repeated or (bool(due) and all(node.is_waiting for node in due))
        title = about.title + f": {_hostlist.fold(node.name for node in due)}" * bool(due)
        if not (is_repeated or about.is_quiet):
            Display().display(title)
        self._show_wait(step)
        seconds = waiting.begin_look(run, step) if step in waiting.STEPS else 0
        try:
            with heartbeat(title):
                outcome, problem = on_cluster.perform(run, step, self._action, seconds), None
        except (AnsibleConnectionFailure, FleetError) as error:
            result = as_result(error)
            # What fails at the first look, such as a missing tool, will not heal.
            if is_repeated and not result.get("lasting") and _is_patient(run.nodes.values()):
                reading.take_news(run, Outcome.of(result))
                Display().display(f"No answer, trying again: {error}")
                time.sleep(_RETRY_SECONDS)
                return
            outcome, problem = Outcome.of(result), problem_of(step, result, run.settings["controller"])
        if run.check_mode or not about.is_plan:
            self._result["changed"] |= outcome.changed
            self._result["diff"] += outcome.diff if self._action._task.diff and outcome.changed else []
        context = Context.of_task(self._action) if step in record.READS_CLUSTER else None
        record.on_cluster(run, step, outcome, problem, context)
        metrics.after_step(run, step, outcome)
        notifications.after_step(
            run,
            lambda: Context.of_task(self._action, only=[SECRET]),
            lambda: on_cluster.platform_of(run, self._action).scheduler,
        )
        for note in outcome.notes if any(node.is_waiting for node in due) else ():
            self._show_once(note)
        if failed := [node.name for node in due if node.failed and node.name in outcome.failures]:
            Display().display(f"failed: [{_hostlist.fold(failed)}] {SEE_THE_SUMMARY}", color="red")

    def _show_once(self, text: str, color: str | None = None) -> None:
        if text not in self._progress.shown:
            self._progress.shown.append(text)
            Display().display(text, color=color)

    def _show_failures(self) -> None:
        """Before a wait, as the summary may be days away."""
        run = self._run
        now = f"{sum(node.failed for node in run.nodes.values())} {sum(map(len, run.disturbed.values()))} {run.error}"
        for failure in report.failures(run) if now != self._progress.troubles else ():
            self._show_once(printable(f"Failed so far: {failure}"), "red")
        self._progress.troubles = now

    def _show_wait(self, step: str) -> None:
        if (busy := self._run.due(step)) and all(node.is_waiting for node in busy):
            left = round(max(node.deadline for node in busy) - clock.now())
            self._show_failures()
            show_progress({node.name: waiting.describe(node) for node in busy}, max(left, 0))

    def _pause(self) -> None:
        seconds = max(self._run.wake_at - clock.now(), 0)
        self._show_failures()
        Display().display(f"Waiting {_duration.clock(round(seconds))} more, as {self._run.waits_for}.")
        time.sleep(min(seconds, _LONGEST_PAUSE))


def _is_ours(step: str) -> bool:
    return STEPS[step].place is CLUSTER and not STEPS[step].is_hook


def _is_patient(nodes: Iterable[NodeRun]) -> bool:
    return any(node.is_waiting and node.deadline > clock.now() for node in nodes)
