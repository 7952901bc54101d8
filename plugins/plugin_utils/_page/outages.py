"""What a removal or a repair cost each node: its time out of service, and its driver and kernel before and after."""

from __future__ import annotations

from dataclasses import dataclass

from .document import Node, Report, fold
from .outcome import length, seconds

# Other workflows close nodes too, but wait for no job.
_EMPTYING = ("remove", "repair")


@dataclass(frozen=True)
class Outage:
    name: str
    closed: int
    empty: int
    ended: int
    # It was still out when the run ended, and `ended` is that time.
    goes_on: bool

    @property
    def waiting(self) -> str:
        return length(self.empty - self.closed)

    @property
    def work(self) -> str:
        return length(self.ended - self.empty) if self.ended > self.empty else "\u2013"


@dataclass(frozen=True)
class Timeline:
    rows: list[Outage]
    first: int
    last: int

    def bar(self, start: int, end: int) -> dict[str, str]:
        """A rectangle's attributes. Minutes in a roll of weeks stay visible."""
        whole = max(self.last - self.first, 1)
        width = max(100 * (end - start) / whole, 0.3)
        return {"x": f"{min(100 * (start - self.first) / whole, 100 - width):.1f}%", "width": f"{width:.1f}%"}


def timeline(report: Report) -> Timeline | None:
    nodes = report.nodes if report.workflow in _EMPTYING else []
    rows = [_outage(node, report.run["ended"]) for node in nodes if node.timeline]
    rows.sort(key=lambda row: row.closed)
    return Timeline(rows, rows[0].closed, max(row.ended for row in rows)) if rows else None


def _outage(node: Node, run_ended: str) -> Outage:
    times = {name: seconds(text) for name, text in node.timeline.items()}
    closed = min(times.values())
    ended = max(times.get("ended", seconds(run_ended)), closed)
    return Outage(node.name, closed, min(times.get("empty", ended), ended), ended, "ended" not in times)


def versions(report: Report) -> list[tuple[str, str, str]]:
    """Hosts, driver and kernel, for the nodes that are alike in both."""
    alike: dict[tuple[str, str], list[str]] = {}
    for node in report.nodes:
        if node.versions.get("after"):
            alike.setdefault((_change(node, "driver"), _change(node, "kernel")), []).append(node.name)
    return [(fold(names), *changes) for changes, names in alike.items()]


def _change(node: Node, name: str) -> str:
    before, after = (node.versions.get(when, {}).get(name) or "unknown" for when in ("before", "after"))
    return f"{before} → {after}" if before != after else "unknown" if after == "unknown" else f"{after}, no change"
