"""Closing a node ends no job, and what closes it lasts."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.action import slurm_wait
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError, despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import (
    drain,
    holds,
    pending,
    reconfigure,
    waiting,
)
from standins.action import Action
from standins.slurmctld import Controller, Job

REMOVING = "gpufleet/1 removing: ann"


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "PATH", tmp_path / "pending.json")
    controller = Controller("n1", "n2")
    controller.lock = Lock(str(tmp_path / "lock"), 0, "me")
    return controller


def change(slurm, state="drained", names=("n1",), force=False, **marking):
    request = drain.Request(list(names), state, Marking("me", **marking), force)
    return despite_failures(lambda: drain.run(slurm, slurm.lock, request, False))


@pytest.mark.parametrize("others", [0, 20])
def test_a_completing_job_holds_the_nodes_that_it_has_already_cleaned_up(slurm, others):
    slurm.jobs = {str(number): Job("COMPLETING", ["n2"]) for number in range(10, 10 + others)}
    slurm.jobs["7"] = Job("COMPLETING", ["n1", "n2"], cleaning=["n2"])
    assert [job["id"] for job in change(slurm)["busy"]["n1"]] == ["7"]
    assert sum(" job" in command for command in slurm.commands) == 3


@pytest.mark.parametrize("state", ["SPECIAL_EXIT", "REQUEUE_HOLD", "RESV_DEL_HOLD", "REQUEUE_FED", "REQUEUED"])
def test_a_held_job_that_names_a_node_is_queued_and_not_on_it(slurm, state):
    slurm.jobs["7"] = Job(state, [], required=["n1"])
    node = slurm.nodes()["n1"]
    assert (node.busy, [job.id for job in node.queued_jobs]) == (False, ["7"])


@pytest.mark.parametrize("flag", ["POWERING_UP", "POWERED_DOWN"])
@pytest.mark.parametrize("moment", range(16))
def test_no_drain_ends_the_job_that_a_node_is_powering_up_for(slurm, flag, moment):
    slurm.machines["n1"].state.append(flag)
    slurm.meanwhile = lambda _command: len(slurm.commands) == moment and slurm.start_job("n1")
    failures = change(slurm, names=["n1", "n2"])["failures"]
    assert [job.state for job in slurm.jobs.values()] == ["RUNNING"] * len(failures)
    assert ("DRAIN" in slurm.machines["n1"].state, slurm.reservations) == (not failures, {})
    assert "DRAIN" in slurm.machines["n2"].state


def test_a_new_reason_does_not_end_that_job_either(slurm):
    job = slurm.start_job("n1")
    slurm.machines["n1"].state += ["POWERING_UP", "DRAIN"]
    assert "powering up" in change(slurm, reason="fan")["failures"]["n1"]["cause"]
    assert slurm.jobs[job].state == "RUNNING"


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["REBOOT_REQUESTED"], "reboot"), (["DRAIN", "REBOOT_ISSUED"], "reboot"), (["POWER_DOWN"], "power-down")],
)
def test_a_drain_that_slurm_is_about_to_lift_is_refused(slurm, flags, words):
    slurm.machines["n1"].state += flags
    assert words in change(slurm, take_over=True)["failures"]["n1"]["cause"]
    assert slurm.machines["n1"].reason == ""


@pytest.mark.parametrize(
    ("settings", "holds_for_good"),
    [
        ({}, False),
        ({"SuspendExcStates": "down,drain"}, True),
        ({"SuspendExcNodes": "n2,n1"}, True),
        ({"SuspendExcNodes": "n1,n2:1"}, False),
        ({"SuspendExcParts": "gpu"}, True),
        ({"SuspendProgram": None}, True),
    ],
)
def test_a_drain_that_power_saving_would_lift_is_refused(slurm, settings, holds_for_good):
    slurm.settings.update({"SlurmctldParameters": "idle_on_node_suspend", "SuspendProgram": "/bin/off", **settings})
    assert (not change(slurm)["failures"], "DRAIN" in slurm.machines["n1"].state) == (holds_for_good,) * 2


@pytest.mark.parametrize(("take_over", "reason"), [(True, "gpufleet/1 drained: me"), (False, "back at noon")])
def test_a_timer_is_cleared(slurm, take_over, reason):
    node = slurm.machines["n1"]
    node.state, node.reason, node.has_timer = ["IDLE", "DRAIN"], "back at noon", True
    change(slurm, take_over=take_over)
    assert (node.has_timer, slurm.nodes()["n1"].reason) == (False, reason)


@pytest.mark.parametrize(("intent", "is_noticed"), [("unhealthy", True), ("failed", True), ("drained", False)])
def test_a_faulty_node_that_something_else_opens_is_noticed_until_we_open_it(slurm, intent, is_noticed):
    change(slurm, intent=intent)
    slurm.update(["n1"], "RESUME")
    assert holds.read(slurm)["n1"].as_member().lifted == f"gpufleet/1 {intent}: me" * is_noticed
    change(slurm, "resumed")
    assert not holds.read(slurm)["n1"].as_member().lifted


@pytest.mark.parametrize(
    ("state", "appended", "is_foreign"),
    [
        (["IDLE", "DRAIN"], "", True),
        (["DOWN"], "", True),
        (["DOWN"], " : Duplicate jobid", True),
        (["DOWN", "NOT_RESPONDING"], " : Not responding", False),
        (["UNKNOWN", "NOT_RESPONDING"], "", False),
    ],
)
def test_what_later_closes_a_node_that_we_opened_is_not_taken_for_us(slurm, state, appended, is_foreign):
    """Slurm and NHC keep the reason that they find."""
    change(slurm)
    change(slurm, "resumed")
    slurm.machines["n1"].state = state
    slurm.machines["n1"].reason += appended
    found = slurm.nodes()["n1"]
    assert (found.intent, found.foreign) == (None, is_foreign)


@pytest.mark.parametrize("state", ["drained", "resumed"])
@pytest.mark.parametrize("found", [REMOVING, "NHC: no /scratch", "gpufleet/1 drained: ann: fan"])
def test_a_marker_changes_only_if_it_is_the_one_that_was_read(slurm, state, found):
    slurm.update(["n1"], "DRAIN", found)
    markers = {"n1": {"text": "gpufleet/1 joining: me", "expected": "gpufleet/1 drained: ann"}}
    result = change(slurm, state, markers=markers, take_over=True)
    assert (found in result["failures"]["n1"]["cause"], slurm.nodes()["n1"].reason) == (True, found)


def test_force_says_what_became_of_each_job(slurm):
    slurm.start_job("n1"), slurm.start_job("n2", requeues=True)
    disturbed = change(slurm, "down", ["n1", "n2"], force=True)["disturbed"]
    assert [(job["id"], job["user"], job["fate"]) for jobs in disturbed.values() for job in jobs] == [
        ("1", "alice", "ended by force"),
        ("2", "alice", "requeued by force"),
    ]


def test_a_job_that_slips_in_before_the_drain_is_not_ended_by_setting_the_node_down(slurm):
    slurm.meanwhile = lambda command: "State=DRAIN" in command and slurm.start_job("n1")
    with pytest.raises(FleetError, match="would end job 1"):
        change(slurm, "down")
    assert slurm.jobs["1"].state == "RUNNING"


def test_a_wait_names_the_busy_nodes_and_leaves_out_those_that_were_opened_or_deleted(slurm):
    slurm.start_job("n1")
    change(slurm)
    found = waiting.wait_until_empty(slurm, ["n1", "n2", "n3"], 0)
    left = {name: (why["outcome"], why["found"]) for name, why in found["failures"].items()}
    assert (list(found["busy"]), left) == (["n1"], {"n2": ("left out", "opened"), "n3": ("left out", "gone")})


def test_a_task_that_waits_for_a_misspelt_node_fails(slurm):
    action = Action()
    action.require = lambda _module, options: waiting.wait_until_empty(slurm, options["nodes"], 0)
    change(slurm)
    assert slurm_wait.ActionModule.act(action, {"nodes": "n1", "timeout": 60})["busy"] == {}
    with pytest.raises(FleetError, match="no node named n9"):
        slurm_wait.ActionModule.act(action, {"nodes": "n1,n9", "timeout": 60})


@pytest.mark.parametrize(("is_closed", "is_busy"), [(False, False), (True, True)])
def test_a_node_leaves_only_if_it_is_closed_and_empty_under_the_lock(slurm, is_closed, is_busy):
    if is_busy:
        slurm.start_job("n1")
    slurm.machines["n1"].state += ["DYNAMIC_NORM", *["DRAIN"] * is_closed]
    with pytest.raises(FleetError, match="no longer closed and empty"):
        reconfigure.run(slurm, slurm.lock, reconfigure.Change([], False, "", leaving=["n1"]), False)
    assert "n1" in slurm.machines


@pytest.mark.parametrize(
    "comment",
    [
        "spare PSU is in\nNodeName=n2",
        "see\n\nNodeName=n9 is its twin\n   Rack=4",
        "was\n\nNodeName=n1 Arch=x86_64\n   State=DOWN\n\nNodeName=n2 Arch=x86_64\n   State=DOWN",
        "one\n   Reason=not a reason",
    ],
)
@pytest.mark.parametrize("name", ["n1", "n2"])
def test_a_comment_stays_text(slurm, name, comment):
    slurm.machines[name].comment = comment
    assert {n: (node.state, node.reason) for n, node in slurm.nodes().items()} == dict.fromkeys(
        slurm.machines, ("IDLE", "")
    )


def test_many_nodes_take_no_more_commands_than_one(slurm):
    many = Controller(*(f"n{number}" for number in range(500)))
    many.lock = slurm.lock
    change(slurm), change(many, names=many.machines)
    assert len(many.commands) == len(slurm.commands)
