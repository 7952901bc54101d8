"""The workflows, by the names that playbooks, roles and reports know them by."""

from __future__ import annotations

from .._engine.workflow import Workflow
from .add import Add
from .benchmark import Benchmark
from .drain import Drain
from .history import History
from .in_a_play import DrainInAPlay, ResumeInAPlay
from .preflight import Preflight
from .publish import Publish
from .remove import Remove
from .repair import Repair
from .resume import Resume
from .scale import GiveBack, Grow, Scale
from .status import Status
from .sweep import Sweep

PLAYBOOKS: dict[str, Workflow] = {
    "add": Add(),
    "remove": Remove(),
    "drain": Drain(),
    "resume": Resume(),
    "repair": Repair(),
    "publish": Publish(),
    "status": Status(),
    "history": History(),
    "preflight": Preflight(),
    "sweep": Sweep(),
    "benchmark": Benchmark(),
    "scale": Scale(),
}
# What a workflow goes on as, once it has decided.
STAGES: dict[str, dict[str, Workflow]] = {"scale": {"add": Grow(), "remove": GiveBack()}}
ROLES: dict[str, Workflow] = {"drain": DrainInAPlay(), "resume": ResumeInAPlay()}
