"""What has happened in a run that people should hear of."""

from __future__ import annotations

import hashlib
import re
from copy import deepcopy
from dataclasses import dataclass, replace

from .._engine import gate, report
from .._engine.run import NodeRun, Run

DRAIN, FAULT, BRAKE, FAILURE = "drain", "fault", "brake", "failure"
MEASURED = "measured"
# These fail the run, and say nothing against the node.
_NO_FAULT = ("draining", "reopened", "left out")
# Times, counts and ids differ between two failures that are the same.
_VARYING = re.compile(r"\b\d[\w.:-]*|\(run \w+\)")


@dataclass(frozen=True)
class Event:
    kind: str
    # A node, or the workflow with its selection.
    subject: str
    # What tells it from another of its kind and subject. Empty if any will do.
    gist: str
    # This run has brought it about, so no earlier message can have been about it.
    is_fresh: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind} {self.subject}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def failing_checks(node: NodeRun) -> list[str]:
    return sorted({check["name"] for check in gate.blocking(node)}) if node.checks else []


def is_gone(node: NodeRun) -> bool:
    return "leave" in node.done or (node.outcome == "removed" and not node.steps)


def is_taken_out(node: NodeRun) -> bool:
    """By this run, and for now."""
    has_begun = "close" in node.done or "booked" in node.facts
    return has_begun and not (is_gone(node) or {"open", "unbook"}.intersection(node.done))


def drains(run: Run) -> list[Event]:
    """A node that was closed for a fault or by somebody else, and is empty, has nothing to drain."""
    nodes = filter(is_taken_out, run.nodes.values() if run.needs.evicts or run.needs.empties else ())
    return [
        Event(DRAIN, node.name, run.works_as, is_fresh=node.member.open and not node.member.booked)
        for node in nodes
        if node.member.open or node.member.trusted or node.jobs
    ]


def _has_failed(run: Run, node: NodeRun) -> bool:
    is_tried = node.failed_step or node.outcome == "unhealthy" or failing_checks(node)
    return bool(
        node.failed and is_tried and node.outcome not in _NO_FAULT and node.name not in run.told.get("lost", ())
    )


def _is_still_broken(run: Run, node: NodeRun) -> bool:
    only_looks = not (run.flow.changes_nodes or run.needs.overview)
    return only_looks and node.member.intent in ("unhealthy", "failed") and not node.steps and "open" not in node.done


def faults(run: Run) -> list[Event]:
    found = []
    for node in run.nodes.values():
        if _is_still_broken(run, node):
            found.append(Event(FAULT, node.name, ""))
        elif _has_failed(run, node):
            by = MEASURED if run.needs.measures else run.works_as if run.flow.changes_nodes else "checked"
            what = " ".join(failing_checks(node)) or f"{node.failed_step} {_VARYING.sub('', node.detail)}"
            found.append(Event(FAULT, node.name, f"{by} {digest(what)}", node.member.open and is_taken_out(node)))
    return found


def held_back(run: Run) -> list[str]:
    return [node.name for node in run.nodes.values() if node.outcome == "pending" and "is_held_back" in node.facts]


def has_braked(run: Run) -> bool:
    return run.is_braked or bool(held_back(run))


def problems(run: Run) -> list[str]:
    """Why the run fails, apart from its nodes' faults and its brake."""
    failed = (node for node in run.nodes.values() if node.failed and not _is_still_broken(run, node))
    sound = {node.name: deepcopy(node) for node in failed if not _has_failed(run, node)}
    for node in sound.values():  # The report may yet find that it is no failure.
        run.flow.conclude_node(run, node)
    return report.failures(replace(run, nodes=sound, error="" if run.is_braked else run.error))


def of_the_run(run: Run) -> str:
    """The subject of its brake and its failure."""
    return f"{run.workflow} {run.told['selection']}"


def brakes(run: Run) -> list[Event]:
    return [Event(BRAKE, of_the_run(run), "tripped")] * has_braked(run)


def failures(run: Run) -> list[Event]:
    found = _VARYING.sub("", " ".join(problems(run)))
    return [Event(FAILURE, of_the_run(run), digest(found))] * bool(found)


FINDERS = {DRAIN: drains, FAULT: faults, BRAKE: brakes, FAILURE: failures}
