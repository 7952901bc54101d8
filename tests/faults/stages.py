"""The commands that the campaign disturbs, and the tours in which they take the node away and bring it back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from lab import bmc

from .standings import ABSENT, CLOSED, OPEN

_SWEEP = {"fleet_sweep_drain": True, "fleet_preflight": {"regrade": {"persistence": "fail"}}}
_SCALE = {"fleet_group": "gpu", "fleet_hooks": bmc.HOOKS}


@dataclass(frozen=True)
class Stage:
    playbook: str
    # The node's standing afterwards.
    leaves: str
    variables: dict = field(default_factory=dict)
    gpu_faults: tuple = ()
    # It takes only idle nodes, so the users pause.
    needs_a_lull: bool = False
    # As from a schedule, it runs until the node stands so.
    repeats: bool = False
    selection: Callable = lambda site: {"fleet_nodes": site.node}


STAGES = {
    "add": Stage("add_nodes", OPEN, selection=lambda site: site.new_node()),
    "remove": Stage("remove_nodes", ABSENT),
    "drain": Stage("drain_nodes", CLOSED),
    "resume": Stage("resume_nodes", OPEN),
    "repair": Stage("repair_nodes", OPEN),
    "sweep out": Stage("health_sweep", CLOSED, _SWEEP, ("persistence_off",)),
    "sweep in": Stage("health_sweep", OPEN, _SWEEP),
    "benchmark": Stage(
        "benchmark_nodes",
        CLOSED,
        {"fleet_benchmark_drain": True, "fleet_sweep_max_failing": 1},
        ("slow_gpu",),
        needs_a_lull=True,
    ),
    "publish": Stage("publish_capabilities", OPEN, {"fleet_capabilities": {"large": {"memory_gib": 80}}}),
    "unpublish": Stage("publish_capabilities", OPEN),
    "shrink": Stage(
        "scale_nodes", ABSENT, {**_SCALE, "fleet_idle_for": 1}, needs_a_lull=True, repeats=True, selection=lambda _: {}
    ),
    "grow": Stage("scale_nodes", OPEN, _SCALE, repeats=True, selection=lambda _: {}),
    # It runs two of the others.
    "pair": Stage("", OPEN),
}
# Each begins and ends with the node open.
TOURS = {
    "membership": ("remove", "add"),
    "maintenance": ("drain", "resume"),
    "sweep": ("sweep out", "sweep in"),
    "benchmark": ("benchmark", "resume"),
    "capabilities": ("publish", "unpublish"),
    "scaling": ("shrink", "grow"),
}
