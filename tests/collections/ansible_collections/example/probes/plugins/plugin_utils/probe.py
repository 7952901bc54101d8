"""The toy platform with its operations noted among the stand-in's events, and the fault that `probe_fault` names."""

import os
from pathlib import Path

from ansible_collections.example.toy.plugins.plugin_utils import toy
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import platform as fleet

EVENTS = Path(os.environ["STANDIN_HOSTS"], "events")


def note(what, nodes):
    with EVENTS.open("a") as file:
        print(what, *nodes.names, file=file)


class Noted(toy.ToyScheduler):
    def close(self, nodes):
        note("close", nodes)
        return super().close(nodes)

    def open(self, nodes):
        note("open", nodes)
        return super().open(nodes)

    def wait(self, nodes, seconds):
        """A job ends after the event that it names, so that no test depends on a clock."""
        events = EVENTS.read_text().splitlines()
        with toy.locked(self.site) as cluster:
            for record in cluster.nodes.values():
                record["jobs"] = [job for job in record["jobs"] if job.get("after") not in events]
        found = super().wait(nodes, seconds)
        for node in nodes:
            note("busy" if node.name in found.busy else "empty", fleet.Nodes([node]))
        return found


class NotedMembership(toy.ToyMembership):
    def leave(self, nodes):
        note("leave", nodes)
        return super().leave(nodes)


class LacksWait(fleet.Scheduler):
    survey, close, end_jobs = toy.ToyScheduler.survey, toy.ToyScheduler.close, toy.ToyScheduler.end_jobs
    prove, open, mark = toy.ToyScheduler.prove, toy.ToyScheduler.open, toy.ToyScheduler.mark


def platform(site):
    operation, _space, fault = (site.variable("probe_fault") or "").partition(" ")

    def faulty(self, *given):
        if fault == "raises":
            raise KeyError("surprise")

    scheduler = LacksWait if fault == "is missing" else type("Faulty", (Noted,), {operation: faulty} if fault else {})
    return fleet.Platform(scheduler(site), NotedMembership(site), become=False)
