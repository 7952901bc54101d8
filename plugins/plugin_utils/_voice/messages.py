"""Words the events, as text that no service takes for anything else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...module_utils._fleet.member import describe_jobs
from ...module_utils._text import printable, some
from .. import _duration, _hostlist
from .._engine import clock
from .._engine.run import NodeRun, Run
from . import events

_MOST_LINES, _LONGEST_LINE, _LONGEST_NAMES, _MOST_OWNERS = 10, 500, 100, 30
# Some services render markup even in what Apprise sends as plain text, so its characters give way to lookalikes.
_LOOKALIKES = str.maketrans("<>*`~|\\{}", "\u2039\u203a\u2217'\u223c\u00a6\u2216()")
_MENTION_OR_EMPHASIS = re.compile(r"(?<![^\W_])[@_]|_(?![^\W_])|@(?=everyone|here|channel|all|room)", re.IGNORECASE)
_TO_FULL_WIDTH = 0xFEE0


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    # One of Apprise's: info, success, warning or failure.
    level: str


def plain(text: str) -> str:
    line = " ".join(printable(text).split())
    line = line.translate(_LOOKALIKES).replace("](", "] (")
    line = line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
    return _MENTION_OR_EMPHASIS.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), line)


def _message(run: Run, level: str, title: str, lines: Sequence[str]) -> Message:
    cluster = run.cluster.get("name") or run.cluster.get("title") or run.settings.get("controller")
    rest = [f"And {len(lines) - _MOST_LINES} more lines, which the report has."] * (len(lines) > _MOST_LINES)
    who = f"Run: {run.workflow}, by {run.actor}, begun {run.started}." + f" Reason: {run.reason}" * bool(run.reason)
    body = "\n".join(map(plain, [*lines[:_MOST_LINES], *rest, who]))
    return Message(plain(f"{title} ({cluster})" if cluster else title), body, level)


def _names(names: Iterable[str]) -> str:
    every = list(names)
    folded = _hostlist.fold(every)
    return folded if len(folded) <= _LONGEST_NAMES else some(every, 4)


def to_follow(run: Run) -> list[str]:
    """The nodes that this run, or the operator's play, has yet to close."""
    ours = (node.name for node in run.nodes.values() if "close" in node.steps and not events.is_taken_out(node))
    return [*ours, *run.told["later_hosts"]]


def drain(run: Run, names: Sequence[str]) -> Message:
    nodes, later = [run.nodes[name] for name in names], to_follow(run)
    lines = []
    if closed := [node.name for node in nodes if "close" in node.done]:
        lines.append(f"No new job starts on {_names(closed)}.")
    if booked := [node for node in nodes if "close" not in node.done]:
        start = clock.text(min(node.facts["booked"] for node in booked))
        lines.append(f"Booked from {start}: {_names(node.name for node in booked)}.")
    lines += _waiting("It waits for", [job for node in nodes for job in node.jobs]) or ["It waits for no job."]
    if later:
        lines.append(f"To follow: {_names(later)}.")
        queued = (run.nodes[name] for name in later if name in run.nodes)
        lines += _waiting("Those now run", [job for node in queued for job in node.jobs or node.member.jobs])
    if run.needs.empties and run.settings["on_timeout"] == "force":
        lines.append(f"Jobs that outlast a wait of {_duration.clock(run.settings['drain_timeout'])} will be ENDED.")
    return _message(run, "info", f"Drain started: {_names(names)}", lines)


def _waiting(words: str, jobs: list[dict[str, str]]) -> list[str]:
    owners = some(sorted({job["user"] for job in jobs}), _MOST_OWNERS)
    return [f"{words} the jobs of {owners}: {describe_jobs(jobs)}."] * bool(jobs)


def fault(run: Run, names: Sequence[str]) -> Message:
    alike: dict[str, list[str]] = {}
    nodes = [run.nodes[name] for name in names]
    for node in nodes:
        alike.setdefault(f"{node.detail or node.member.reason} {node.remedy}", []).append(node.name)
    lines = [f"{_names(same)}: {said}" for said, same in alike.items()]
    return _message(run, "failure", f"Node failed: {_names(names)}", [*_drained(nodes), *lines])


def _drained(nodes: Iterable[NodeRun]) -> list[str]:
    """A sweep's drain has no message of its own."""
    drained = [node for node in nodes if node.outcome == "drained" and events.is_taken_out(node)]
    jobs = _waiting("It waits for", [job for node in drained for job in node.jobs])
    return [f"Drain started: {_names(node.name for node in drained)}.", *jobs] if drained else []


def brake(run: Run, _subjects: Sequence[str]) -> Message:
    held = events.held_back(run)
    line = f"The roll leaves {_names(held)} as they are: {run.nodes[held[0]].detail}." if held else run.error
    return _message(run, "failure", f"Brake tripped: {run.workflow}", [line])


def failure(run: Run, _subjects: Sequence[str]) -> Message:
    return _message(run, "failure", f"Run failed: {run.workflow}", events.problems(run))


def returned(run: Run, names: Sequence[str]) -> Message:
    line = "In service again" if run.needs.cluster else "Passing again"
    return _message(run, "success", f"Node returned: {_names(names)}", [f"{line}: {_names(names)}."])


WORDING = {events.DRAIN: drain, events.FAULT: fault, events.BRAKE: brake, events.FAILURE: failure}
