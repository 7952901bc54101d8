"""One cluster as a step reaches it: AWS from this process, and its scheduler through modules on the task's host."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._hyperpod import naming
from ...module_utils._hyperpod.api import HyperPod
from ...module_utils._hyperpod.model import Cluster, Instance
from .. import _duration
from .._waiting import show_progress, slices
from .schedulers import Scheduler
from .view import View

_POLL_SECONDS = 3


def connect(settings: Mapping[str, Any]) -> HyperPod:
    names = {"cluster_name": "cluster", "region": "region", "profile": "profile", "assume_role_arn": "role_arn"}
    return HyperPod({option: settings[f"hyperpod_{name}"] for option, name in names.items()})


def patience(settings: Mapping[str, Any]) -> int:
    return _duration.seconds(settings["hyperpod_timeout"], "fleet_hyperpod_timeout")


@dataclass
class Site:
    api: HyperPod
    scheduler: Scheduler
    settings: Mapping[str, Any]
    # What the survey found: for each group with no workers, what its nodes are.
    protected_groups: Mapping[str, str]

    def view(self) -> View:
        cluster = self.api.cluster()
        instances, listed = self.api.instances(cluster), self.scheduler.nodes()
        return View(cluster, self.locate(cluster, instances, listed), listed, self.protected_groups)

    def locate(self, cluster: Cluster, instances: list[Instance], listed: naming.SchedulerNodes) -> list[Instance]:
        """Fill in the addresses. Slurm gives jobs to a node whose instance the listing still shows with none."""
        self.api.locate(instances)
        unlocated = [item.id for item in instances if item.id and not item.address]
        if unlocated and cluster.orchestrator == "slurm" and listed.keys() - naming.by_name(cluster, instances, listed):
            with suppress(FleetError):  # The controller only spares us a call for each.
                addresses = self.scheduler.records()["addresses"]
                self.api.addresses.update({key: addresses.get(key, "") for key in unlocated})
            self.api.locate(instances, running_only=False)
        return instances


def follow(step: Callable[[], dict[str, str]], seconds: int) -> dict[str, str]:
    """Repeat a step until it waits for nothing or the time is up, and return what it still waits for."""

    def look(limit: int) -> dict[str, str]:
        deadline = time.monotonic() + limit
        while True:
            time.sleep(min(_POLL_SECONDS, limit))
            if not (waiting := step()) or time.monotonic() >= deadline:
                return waiting

    for waiting, left in slices(look, seconds):
        if not (waiting and left):
            break
        show_progress(waiting, left)
    return waiting
