"""The top of the page: how the run ended, and how many nodes ended each way."""

from __future__ import annotations

import calendar
import time
from dataclasses import dataclass

from ...module_utils._text import counted
from .._engine.clock import iso
from .document import LEVELS, Report, fold


@dataclass(frozen=True)
class Tally:
    level: str
    outcome: str
    count: int
    hosts: str


@dataclass(frozen=True)
class Verdict:
    level: str
    label: str
    headline: str


def moment(timestamp: str) -> str:
    return timestamp.replace("T", " ").replace("Z", " UTC") if timestamp[:1].isdigit() else timestamp


def seconds(timestamp: str) -> int:
    return calendar.timegm(time.strptime(timestamp, "%Y-%m-%dT%H:%M:%SZ"))


def clock(when: int) -> str:
    return moment(iso(when))


def length(total: int) -> str:
    minutes, rest = divmod(max(0, total), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s" if minutes else f"{rest} s"


def duration(report: Report) -> str:
    return length(seconds(report.run["ended"]) - seconds(report.run["started"]))


def tallies(report: Report) -> list[Tally]:
    names: dict[tuple[str, str], list[str]] = {}
    for node in report.nodes:
        names.setdefault((report.level(node), node.outcome), []).append(node.name)
    found = [Tally(level, outcome, len(alike), fold(alike)) for (level, outcome), alike in names.items()]
    return sorted(found, key=lambda tally: (LEVELS.index(tally.level), -tally.count))


def verdict(report: Report) -> Verdict:
    if report.run["error"]:
        stopped = "The run stopped" if report.nodes else "The run stopped before any node"
        return Verdict("fail", "Stopped", "No plan was made" if report.is_plan else stopped)
    headline = _status(report) if report.workflow == "status" else _outcomes(report)
    if not report.run["succeeded"]:
        return Verdict("fail", "Plan, with failures" if report.is_plan else "Failed", headline)
    if report.is_plan:
        return Verdict("plan", "Plan", headline)
    if report.workflow == "history":
        faulty = sum(report.level(node) != "pass" for node in report.nodes)
        return Verdict("warn" if faulty else "skip", "History", f"{counted(faulty, 'node')} with faults that count")
    if report.workflow == "status":
        return Verdict("skip", "Status", headline)
    if any(report.level(node) in ("fail", "warn") for node in report.nodes):
        return Verdict("warn", "Needs attention", headline)
    return Verdict("pass", "Succeeded", headline)


def _status(report: Report) -> str:
    serving = sum(report.level(node) == "pass" for node in report.nodes)
    return f"{serving:,} of {counted(len(report.nodes), 'node')} in service"


def _outcomes(report: Report) -> str:
    """Such as "2 nodes added, 1 failed" or "Would remove 4 nodes, 1 unchanged"."""
    counts: dict[str, int] = {}
    for tally in sorted(tallies(report), key=_place_in_headline):
        counts[tally.outcome] = counts.get(tally.outcome, 0) + tally.count
    if set(counts) <= {"unchanged"}:
        # Machines that a plan would create have no names yet.
        if report.is_plan:
            return "Would change the cluster" if report.run["plan"] else "Nothing to change"
        return f"{counted(counts['unchanged'], 'node')} unchanged" if counts else "No node was changed"
    phrases: list[str] = []
    for outcome, count in counts.items():
        number = f"{count:,}" if phrases else counted(count, "node")
        phrases.append(f"{outcome} {number}" if outcome.startswith("would ") else f"{number} {outcome}")
    text = ", ".join(phrases)
    return text[0].upper() + text[1:]


def _place_in_headline(tally: Tally) -> int:
    return -1 if tally.outcome.startswith("would ") else ("pass", "fail", "warn", "skip").index(tally.level)
