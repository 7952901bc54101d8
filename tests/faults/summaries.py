"""Holds what a run said against what the scheduler showed meanwhile."""

import re
from dataclasses import dataclass

from lab.driver import Play
from lab.fleetlab.gpus import COUNT

from .standings import ABSENT, CLOSED, OPEN, those

_CLAIMS = {
    **dict.fromkeys(("added", "resumed", "repaired", "reopened", "unhealthy"), OPEN),
    **dict.fromkeys(("drained", "draining", "held", "taken over", "still unhealthy"), CLOSED),
    "removed": ABSENT,
}
# By workflow, what exit 0 promises of each node.
_ASKED = {"add": OPEN, "resume": OPEN, "drain": CLOSED, "remove": ABSENT}
# The standings are sampled, so they follow this much later.
LAG = 1


@dataclass
class Told:
    play: Play
    started: float
    # Nothing else changed the cluster meanwhile.
    is_alone: bool = True

    @property
    def ended(self):
        return (self.play.folder / "output").stat().st_mtime

    @property
    def first_change(self):
        found = re.search(r"^Change 1 at ([\d.]+)", self.play.output, re.MULTILINE)
        return float(found[1]) if found else self.started


def untruths(told, report, standings):
    """Beside others, a run may be overtaken before it prints. What it says must then have been so on its way."""
    moments = standings.between(told.ended if told.is_alone else told.first_change, told.ended + LAG)
    status, output = told.play.process.returncode, told.play.output
    if report["succeeded"] != (status == 0):
        yield f"its result is {report['result']}, and its status {status}"
    before = standings.between(told.started, told.started)[0]
    nodes = {name.partition(".")[0]: node for name, node in report["nodes"].items()}
    for name, node in nodes.items():
        seen = {moment.get(name, ABSENT) for moment in moments}
        claim = _CLAIMS.get(node["outcome"])
        if claim and claim not in seen:
            yield f"it calls {name} {node['outcome']}, which was {' and '.join(seen)}"
        if claim and not re.search(rf"^{name}\S* +{node['outcome']}\b", output, re.MULTILINE):
            yield f"its table does not call {name} {node['outcome']}, as its report does"
        if status == 0 and (asked := _ASKED.get(report["workflow"])) and asked not in seen:
            yield f"it ended with 0, but {name} was not {asked}"
    if told.is_alone:
        touched = {name for name, node in nodes.items() if node["outcome"] not in ("unchanged", "passed", "published")}
        for name in {*before, *moments[-1]} - touched:
            if all(moment.get(name) != before.get(name) for moment in moments):
                yield f"it does not say that {name} became {moments[-1].get(name, ABSENT)}"
        if report["gpus"] and not report["error"]:
            yield from _wrong_gpus(report["gpus"], "before", standings.between(told.started, told.first_change))
            yield from _wrong_gpus(report["gpus"], "after", moments)
    # The audit has asked the scheduler, and a job that was really harmed fails it.
    yield from (f"it names job {job['id']} as {job['fate']}" for job in report["disturbed"])


def _wrong_gpus(said, when, moments):
    counts = {COUNT * len(those(OPEN, moment)) for moment in moments}
    if said[when] not in counts:
        yield f"it counts {said[when]} GPUs in service {when}, and there were {counts}"
