"""What a workflow asks of a platform. A platform reads these, and never the workflow's name."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    # Without one, it only looks at machines.
    cluster: bool = True
    # It describes the cluster, with whatever would stop any other workflow.
    overview: bool = False
    # With no names it takes every worker, or all of fleet_group.
    takes_all: bool = False
    # It chooses among the idle nodes.
    picks_idle: bool = False
    # It wants the survey's Demand; and it only sizes a group by that, so the layers above the scheduler can wait.
    demand: bool = False
    sizes: bool = False
    marks: bool = False
    # It moves services off a node; and it waits until the node has no job either.
    evicts: bool = False
    empties: bool = False
    proves: bool = False
    # It takes a node into service whatever has been done to it, so it waits for what the cluster brings to one.
    brings_in: bool = False
    # It runs jobs on open members.
    measures: bool = False
    joins: bool = False
    leaves: bool = False
    # It finishes a platform's own records of its members, and so waits for them and stops for their faults.
    enrolls: bool = False
    # It publishes members' capabilities for their own sake.
    publishes: bool = False
    # How it repairs a machine: reboot, power_cycle, tasks or replace. Empty if it does not.
    repair: str = ""
    # What becomes of the nodes' devices in Placement: present, reserved or absent.
    devices: str = "present"

    @property
    def replaces(self) -> bool:
        return self.repair == "replace"

    @property
    def only_looks_or_closes(self) -> bool:
        return not (self.proves or self.measures or self.leaves or self.publishes or self.sizes)

    @property
    def only_reopens(self) -> bool:
        return self.proves and not (self.joins or self.repair)
