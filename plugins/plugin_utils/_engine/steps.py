"""The steps that routes are made of: what each is called, where it runs, and who supplies it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from ..platform import Change, Occupancy, Outcome, Proof, Replacement, Survey
from . import acts
from .run import NodeRun, Run


class Place(Enum):
    # One call for the whole batch, on the controller.
    CLUSTER = auto()
    # On each of its hosts, at once.
    HOSTS = auto()
    # On a few hosts that the play need not have, by delegation.
    ELSEWHERE = auto()
    # A decision, which needs no task.
    NOWHERE = auto()


@dataclass(frozen=True)
class Step:
    title: str
    place: Place = Place.CLUSTER
    # The platform's, where that supplies it.
    operation: str = ""
    returns: type[Outcome] = Outcome
    changes: bool = True
    # The setting without which it is left out.
    needs: str = ""
    is_hook: bool = False
    # It runs in check mode, and what it would change is no change.
    is_plan: bool = False
    # The lead prints no line for it.
    is_quiet: bool = False
    # It comes again and again while nodes wait, so a failure is tried again for as long as they have time.
    is_repeated: bool = False
    # Its operation takes what the platform's `brief` has read on the controller.
    is_briefed: bool = False

    @property
    def phrase(self) -> str:
        return self.title[0].lower() + self.title[1:]


CLUSTER, HOSTS, ELSEWHERE, NOWHERE = Place
_plan = partial(Step, changes=False, is_plan=True, is_quiet=True)
STEPS = {
    "survey": Step("Read the cluster and plan", CLUSTER, "survey", Survey, changes=False),
    # It makes its own plan in check mode.
    "provision": Step("Create the machines", CLUSTER, "provision", Survey, changes=False),
    "add_hosts": Step("Add the nodes to this run's inventory", ELSEWHERE, changes=False),
    "read_history": Step("Read the history", changes=False, is_quiet=True),
    "witness": Step("Check that the inventory is this cluster's", ELSEWHERE, changes=False),
    "identify": Step("Ask the machines who they are", HOSTS, changes=False),
    "recall": Step("Read the nodes' last repair", NOWHERE, changes=False),
    "discover": Step("List the accelerators", HOSTS, changes=False, needs="discover"),
    "preflight": Step("Check GPUs and hosts", HOSTS, changes=False),
    "inspect": Step("Check that the nodes fit the cluster", HOSTS, "inspect", changes=False),
    "sample": Step("Read a few members to compare with", ELSEWHERE, changes=False),
    "compare": Step("Compare the nodes", NOWHERE, changes=False),
    "resurvey": Step("Read the cluster again", CLUSTER, "survey", Survey, changes=False),
    "judge": Step("Decide what to drain", NOWHERE, changes=False),
    "plan_replace": _plan("Plan the replacement", CLUSTER, "plan_replace"),
    "plan_forget": _plan("Compare the machines with their old records", CLUSTER, "plan_forget", Change),
    "plan_empty": _plan("Check that the nodes can be emptied", CLUSTER, "plan_empty"),
    "plan_prove": _plan("Plan the smoke job", CLUSTER, "plan_prove"),
    "plan_benchmark": _plan("Find the idle nodes", CLUSTER, "benchmark", Proof),
    "plan_join": _plan("Plan the join", CLUSTER, "plan_join", Change),
    "plan_enroll": _plan("Plan the platform's own records", CLUSTER, "plan_enroll", Change),
    "plan_leave": _plan("Plan the removal", CLUSTER, "plan_leave", Change),
    "plan_withdraw": _plan("Plan the platform's own records", CLUSTER, "plan_withdraw", Change),
    "plan_publish": _plan("Plan the capabilities", CLUSTER, "plan_publish", Change, needs="publish"),
    "plan_placement": _plan("Plan the change in Placement", ELSEWHERE, "", Change, needs="placement"),
    "check_peers": _plan("Check the hosts that must take the change", HOSTS, "update_peer", is_briefed=True),
    "queue": Step("Wait for a place in the budget", NOWHERE),
    "admit": Step("Choose the next nodes", CLUSTER, "survey", Survey, is_quiet=True, is_repeated=True),
    "note_roll": Step("Note how far the roll has come", is_quiet=True),
    "book": Step("Book the nodes, which take only jobs that end in time", CLUSTER, "book", Occupancy),
    "unbook": Step("Give the nodes' bookings up", CLUSTER, "open"),
    "close": Step("Close the nodes", CLUSTER, "close", Occupancy),
    "reserve": Step("Reserve the devices in Placement", ELSEWHERE, needs="placement"),
    "notify": Step("Tell the users", ELSEWHERE, "notify"),
    "after_drain": Step("Run the after_drain hook", is_hook=True),
    "release": Step("Take the devices out of Placement", ELSEWHERE, "", Occupancy, needs="placement"),
    "wait": Step("Wait for jobs", CLUSTER, "wait", Occupancy),
    "force": Step("End the remaining jobs", CLUSTER, "end_jobs", Occupancy),
    "gate": Step("Wait for its turn", NOWHERE),
    "replace": Step("Replace the machines", CLUSTER, "replace", Replacement),
    "repair_tasks": Step("Run the repair's tasks", HOSTS, is_hook=True),
    "reboot": Step("Reboot", HOSTS),
    "arm": Step("Note the repair on the nodes, for their next boot", HOSTS),
    "power_off": Step("Run the power_off hook", HOSTS, is_hook=True),
    "power_on": Step("Run the power_on hook", HOSTS, is_hook=True),
    "boot": Step("Wait for the machines to boot", HOSTS),
    "hand_over": Step("Hand the nodes to the play's own tasks", NOWHERE),
    "stamp": Step("Note the repair on the nodes", HOSTS),
    "before_join": Step("Run the before_join hook", HOSTS, is_hook=True),
    "note_traits": Step("Note the nodes' settings, for their return", CLUSTER, "describe"),
    "forget": Step("Delete the old machines' records", CLUSTER, "forget", Change),
    "prepare": Step("Prepare the nodes", HOSTS, "prepare", is_briefed=True),
    "join": Step("Tell the cluster", CLUSTER, "join", Change),
    "update_peers": Step("Bring the change to the other hosts", HOSTS, "update_peer", is_briefed=True),
    "settle": Step("Finish the change", CLUSTER, "settle"),
    "start": Step("Join closed", HOSTS, "start", is_briefed=True),
    "confirm": Step("Confirm the join", CLUSTER, "confirm"),
    "await_driver": Step("Wait for the driver", CLUSTER, "await_driver"),
    "try_out": Step("Run the smoke job on the nodes", HOSTS, "try_out"),
    "prove": Step("Run the smoke job", CLUSTER, "prove", Proof),
    "benchmark": Step("Measure GPUs and links", CLUSTER, "benchmark", Proof),
    "publish": Step("Publish the capabilities", CLUSTER, "publish", Change, needs="publish"),
    "enroll": Step("Tell the platform", CLUSTER, "enroll", Change),
    "before_open": Step("Run the before_open hook", HOSTS, is_hook=True),
    "offer": Step("Offer the devices in Placement", ELSEWHERE, "", Change, needs="placement"),
    "open": Step("Open the nodes", CLUSTER, "open"),
    "mark": Step("Mark the nodes that stay closed", CLUSTER, "mark"),
    "seal": Step("Note that the roll has finished", HOSTS),
    "owe": Step("Note that the after_leave hook is due"),
    "withdraw": Step("Take the nodes from the platform", CLUSTER, "withdraw", Change),
    "stop": Step("Stop the nodes' services", HOSTS, "stop"),
    "leave": Step("Leave the cluster", CLUSTER, "leave", Change),
    "after_leave": Step("Run the after_leave hook", is_hook=True),
    "discharge": Step("Note that the after_leave hook has run"),
    "write_history": Step("Write the history"),
    "sign_off": Step("Note how the run has gone", is_quiet=True),
}
for _act in acts.ALL:
    STEPS[f"{_act}:{acts.MACHINE}"] = Step("Check the machines", HOSTS)
    STEPS[f"{_act}:{acts.CLUSTER}"] = Step("Check that the nodes are still ours", CLUSTER, "close", Occupancy)
_WITH_A_HOOK = {"owe": "after_leave", "discharge": "after_leave", "boot": "power_on"}
# These only keep books or look again, so plans neither show nor compare them.
UNREMARKABLE = (
    *("queue", "gate", "resurvey", "compare", "confirm", "try_out", "arm", "seal", "owe", "discharge"),
    "note_traits",
)


def route(run: Run, node: NodeRun, *steps: str) -> list[str]:
    """These steps, less those that nothing supplies and the work on a host that the inventory lacks."""
    return [name for name in steps if is_supplied(run, name) and (node.host or STEPS[name].place is not HOSTS)]


def is_supplied(run: Run, name: str) -> bool:
    step = STEPS[name]
    if step.needs and not run.settings[step.needs]:
        return False
    if step.is_hook or name in _WITH_A_HOOK:
        return bool(task_file(run, _WITH_A_HOOK.get(name, name)))
    return not step.operation or step.operation in run.supplied


def task_file(run: Run, hook: str) -> str | None:
    found: str | None = run.settings["repair_tasks"] if hook == "repair_tasks" else run.settings["hooks"].get(hook)
    return found
