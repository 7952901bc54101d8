"""The platform example.toy.toy. Its cluster is the JSON file that `toy_file` names, and its controller is localhost.

{"nodes": {"n1": {"gpus": 8, "reason": "", "jobs": []}}, "queue": {"job 7 (ada)": 4}}

The queue has the GPUs that each waiting job asks for.
A node with a reason is closed. Operations run on the control node, so only Site.run reaches another host.
"""

from __future__ import annotations

import fcntl
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible_collections.gpufleet.cluster.plugins.plugin_utils import platform as fleet


def platform(site: fleet.Site) -> fleet.Platform:
    return fleet.Platform(ToyScheduler(site), ToyMembership(site), become=False)


class Cluster:
    """One reading of the file."""

    def __init__(self, site: fleet.Site, text: str) -> None:
        self.site, self.content = site, json.loads(text)
        self.nodes: dict[str, dict[str, Any]] = self.content["nodes"]
        self.members = {name: _member(name, **record) for name, record in self.nodes.items()}

    @property
    def changed(self) -> bool:
        return self.members != {name: _member(name, **record) for name, record in self.nodes.items()}

    def compare(self, nodes: fleet.Nodes) -> tuple[fleet.Nodes, fleet.Failures]:
        """The nodes that are still as the run last saw them, and why each other one must be left alone."""
        marking = fleet.Marking(self.site.actor, markers=nodes.each("marker"))
        lost = {name: why for name in nodes.names if (why := marking.lost(name, self.members.get(name)))}
        return fleet.Nodes(node for node in nodes if node.name not in lost), lost

    def mark(self, nodes: fleet.Nodes) -> None:
        for node in nodes:
            if self.site.settings["take_over"] or not self.members[node.name].foreign:
                self.nodes[node.name]["reason"] = node.marker["text"]

    def demand(self) -> fleet.Demand:
        """A job has its node to itself. A shape with no `cpu` would stand for an unknown machine."""
        queue = self.content.get("queue", {})
        return fleet.Demand(
            work=[fleet.Work(name, {"gpu": gpus}, exclusive=True) for name, gpus in queue.items()],
            shapes={name: fleet.Shape({"cpu": 1000, "gpu": member.gpus}) for name, member in self.members.items()},
        )

    def busy(self, nodes: fleet.Nodes) -> fleet.Jobs:
        return {name: jobs for name in nodes.names if (jobs := self.nodes.get(name, {}).get("jobs"))}


def _member(name: str, gpus: int, reason: str, jobs: list[dict[str, str]]) -> fleet.Member:
    marker = fleet.Marker.parse(reason)
    return fleet.Member(
        name,
        state="closed" if reason else "open",
        groups=["gpu"],
        gpus=gpus,
        open=not reason,
        never_opened=bool(marker and marker.intent in ("joining", "failed")),
        reason=reason,
        intent=marker.intent if marker else None,
        foreign=bool(reason and not marker),
        busy=bool(jobs),
        working=bool(jobs),
        jobs=jobs,
        identity={"names": [name]},
    )


@contextmanager
def locked(site: fleet.Site) -> Iterator[Cluster]:
    """An exception leaves the file as it was."""
    path = Path(site.variable("toy_file") or "")
    if not path.is_file():
        raise fleet.FleetError("toy_file names no file.", "Set it to the cluster's JSON file.")
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        text = path.read_text()
        cluster = Cluster(site, text)
        yield cluster
        if cluster.content != json.loads(text):
            draft = path.with_suffix(".new")  # A killed run must leave no half of a file.
            draft.write_text(json.dumps(cluster.content))
            draft.replace(path)


class ToyScheduler(fleet.Scheduler):
    def survey(self) -> fleet.Survey:
        with locked(self.site) as cluster:
            demand = cluster.demand() if self.needs.demand else None
            return fleet.Survey(members=cluster.members, cluster={"name": "toy"}, groups=["gpu"], demand=demand)

    def close(self, nodes: fleet.Nodes) -> fleet.Occupancy:
        with locked(self.site) as cluster:
            ours, lost = cluster.compare(nodes)
            fleet.Budget(self.settings["max_unavailable"]).check(cluster.members.values(), ours.names)
            cluster.mark(ours)
            return fleet.Occupancy(changed=cluster.changed, failures=lost, busy=cluster.busy(nodes))

    def wait(self, nodes: fleet.Nodes, seconds: int) -> fleet.Occupancy:
        time.sleep(min(seconds, 1))  # The engine asks again at once.
        with locked(self.site) as cluster:
            _ours, lost = cluster.compare(nodes)
            return fleet.Occupancy(failures=lost, busy=cluster.busy(nodes))

    def end_jobs(self, nodes: fleet.Nodes) -> fleet.Occupancy:
        with locked(self.site) as cluster:
            ours, lost = cluster.compare(nodes)
            ended = {name: [{**job, "fate": "ended"} for job in jobs] for name, jobs in cluster.busy(ours).items()}
            for name in ended:
                cluster.nodes[name]["jobs"] = []
            return fleet.Occupancy(changed=cluster.changed, failures=lost, busy=cluster.busy(nodes), disturbed=ended)

    def try_out(self, node: fleet.Node) -> fleet.HostOutcome:
        """A file starts no job, so the smoke job runs here and `prove` only marks."""
        limit = ["timeout", str(self.settings["smoke_timeout"])]
        self.site.run("ansible.builtin.command", argv=[*limit, "sh", "-c", self.settings["smoke_command"]])
        return fleet.HostOutcome()

    def prove(self, nodes: fleet.Nodes) -> fleet.Proof:
        return fleet.Proof.of(vars(self._set_reason(nodes, self.settings["joining_marker"])))

    def open(self, nodes: fleet.Nodes) -> fleet.Outcome:
        return self._set_reason(nodes, "")

    def mark(self, nodes: fleet.Nodes) -> fleet.Outcome:
        with locked(self.site) as cluster:
            ours, lost = cluster.compare(nodes)
            cluster.mark(ours)
            return fleet.Outcome(changed=cluster.changed, failures=lost)

    def remember(
        self, name: str, changes: Mapping[str, Any], expected: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The inherited one keeps its notes in /var/lib, which takes root."""
        with locked(self.site) as cluster:
            entries: dict[str, Any] = cluster.content.get(name, {})
            if changes and all(entries.get(key) == value for key, value in (expected or {}).items()):
                merged = {**entries, **changes}
                entries = cluster.content[name] = {key: value for key, value in merged.items() if value is not None}
            return entries

    def _set_reason(self, nodes: fleet.Nodes, reason: str) -> fleet.Outcome:
        with locked(self.site) as cluster:
            ours, lost = cluster.compare(nodes)
            for name in ours.names:
                cluster.nodes[name]["reason"] = reason
            return fleet.Outcome(changed=cluster.changed, failures=lost)


class ToyMembership(fleet.Membership):
    def join(self, nodes: fleet.Nodes) -> fleet.Change:
        with locked(self.site) as cluster:
            for node in nodes:
                closed = {"gpus": len(node.gpus or ()), "reason": self.settings["joining_marker"], "jobs": []}
                cluster.nodes.setdefault(node.name, closed)
            return fleet.Change(changed=cluster.changed)

    def leave(self, nodes: fleet.Nodes) -> fleet.Change:
        with locked(self.site) as cluster:
            ours, lost = cluster.compare(fleet.Nodes(node for node in nodes if node.name in cluster.nodes))
            for name in ours.names:
                del cluster.nodes[name]
            return fleet.Change(changed=cluster.changed, failures=lost)
