"""A slurmctld that is killed comes back with the state that it last saved, which can be five seconds old."""

from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _files, _lock, _polling
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError, despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.budget import Budget
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import (
    benchmark,
    drain,
    holds,
    live,
    pending,
    reconfigure,
    smoke,
)
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import BENCHMARK_PREFIX, time_in
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.submission import Job
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.trial import Trial
from standins.slurmctld import Controller, Node

JOINING = "gpufleet/1 joining: me"


class Busy(Controller):
    """It has just saved, and does so again once `saves_at` seconds have been slept."""

    def __init__(self, lock_file):
        super().__init__("n1", "n2")
        self.lock_file, self.lock = lock_file, _lock.Lock(lock_file, 0, "me")
        self.saves_at_once, self.saves_at, self.now = False, 5, 0
        self.asleep = lambda: None

    def sleep(self, seconds):
        self.asleep()
        self.now += seconds
        if self.now >= self.saves_at:
            self.save()

    def change(self, state="drained", waits_for_save=True, **marking):
        request = drain.Request(["n1"], state, Marking("me", **marking), waits_for_save=waits_for_save)
        return despite_failures(lambda: drain.run(self, self.lock, request, False))

    def controllers(self):
        return {"ctl": True}

    def _reconfigure(self, _given):
        self.machines["n3"] = Node()
        self.save()


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "PATH", tmp_path / "pending.json")
    busy = Busy(str(tmp_path / "lock"))
    monkeypatch.setattr(_polling, "time", SimpleNamespace(monotonic=lambda: busy.now, sleep=busy.sleep))
    return busy


@pytest.mark.parametrize("state", ["drained", "down"])
def test_a_drain_that_was_reported_outlasts_a_crash_and_is_waited_for_without_the_lock(slurm, state):
    holders = set()
    slurm.asleep = lambda: holders.add(_lock.holder(slurm.lock_file))
    slurm.change(state)
    slurm.crash()
    assert (slurm.start_job("n1"), holders) == (None, {""})


def test_a_save_from_just_before_the_drain_does_not_count(slurm):
    slurm.meanwhile = lambda command: "State=DRAIN" in command and slurm.start_job("n2") and slurm.save()
    slurm.change()
    slurm.crash()
    assert slurm.nodes()["n1"].closed


def test_the_same_reason_on_another_node_does_not_count(slurm):
    slurm.update(["n2"], "DRAIN", "gpufleet/1 drained: me")
    slurm.save()
    slurm.change()
    slurm.crash()
    assert slurm.nodes()["n1"].closed


def test_a_crash_before_the_save_fails_the_node(slurm):
    slurm.asleep = slurm.crash
    assert "slurmctld crashed" in slurm.change()["failures"]["n1"]["cause"]


def test_a_node_that_is_deleted_before_the_save_is_not_called_drained(slurm):
    slurm.asleep = lambda: slurm.machines.pop("n1", None)
    result = slurm.change()
    assert (result["failures"]["n1"]["found"], result["changed_nodes"]) == ("gone", [])


@pytest.mark.parametrize("state", ["drained", "resumed"])
def test_a_node_that_is_deleted_just_after_its_change_is_left_out(slurm, state):
    slurm.update(["n1"] * (state == "resumed"), "DRAIN", "gpufleet/1 drained: me")
    slurm.commands.clear()
    slurm.meanwhile = lambda _command: "State=" in "".join(slurm.commands) and slurm.machines.pop("n1", None)
    assert slurm.change(state)["failures"]["n1"]["found"] == "gone"


def test_a_job_that_force_ended_is_named_although_slurmctld_dies_before_the_save(slurm):
    def refuse(_command):
        raise FleetError("slurmctld does not answer.")

    job = slurm.start_job("n1")
    slurm.asleep = lambda: setattr(slurm, "meanwhile", refuse)
    with pytest.raises(FleetError) as caught:
        drain.run(slurm, slurm.lock, drain.Request(["n1"], "down", Marking("me"), force=True), False)
    assert [ended["id"] for ended in caught.value.result["disturbed"]["n1"]] == [job]


def test_a_user_who_cannot_read_the_state_waits_for_as_long_as_a_save_can_take(slurm, tmp_path):
    slurm.settings["StateSaveLocation"] = str(tmp_path / "elsewhere")
    assert not slurm.change()["failures"]
    slurm.crash()
    assert (slurm.nodes()["n1"].closed, slurm.now < 10) == (True, True)


def test_a_verdict_closes_a_node_whose_reservation_alone_was_saved_as_gone(slurm):
    slurm.update(["n1"], "DRAIN", JOINING)
    slurm.change(intent="failed", relabel=True)
    slurm.crash()
    assert slurm.nodes()["n1"].intent == "failed"


def test_nothing_waits_for_a_quiet_controller_a_new_reason_an_opening_or_when_told_not_to(slurm):
    slurm.change(waits_for_save=False)
    slurm.change(reason="fan")
    slurm.change("resumed")
    slurm.saves_at_once = True
    slurm.change()
    assert slurm.now == 0


def test_a_static_node_is_closed_for_good_before_its_slurmd_starts_and_known_to_be_unproven(slurm, tmp_path):
    slurm.settings["HASH_VAL"] = "Different"
    edit = {"path": str(tmp_path / "slurm.conf"), "digest": _files.digest(None), "content": "NodeName=n[1-3]\n"}
    reconfigure.run(slurm, slurm.lock, reconfigure.Change([edit], False, JOINING, joining=["n3"]), False)
    slurm.crash()
    assert slurm.start_job("n3") is None
    slurm.update(["n3"], "RESUME")
    assert holds.read(slurm)["n3"].as_member().lifted == JOINING


@pytest.mark.parametrize("crashes_meanwhile", [False, True])
def test_with_keep_part_info_a_new_node_stays_in_its_partition(slurm, tmp_path, monkeypatch, crashes_meanwhile):
    """A slurmctld that starts takes such partitions from its saved state, and not from slurm.conf."""
    partition, saved, crashes = ["n1"], Path(slurm.settings["StateSaveLocation"], "part_state"), [1] * crashes_meanwhile

    def asleep():
        if crashes and "n3" in partition and crashes.pop():
            slurm.crash()
            partition.remove("n3")
        elif slurm.now > 3:
            saved.write_text(" ".join(partition))

    monkeypatch.setattr(live, "take", lambda *_: live.Snapshot(keeps_partitions=True))
    monkeypatch.setattr(live, "restore", lambda *_: partition.append("n3") or [])
    saved.write_text("n1")
    slurm.saves_at_once, slurm.asleep = True, asleep
    edit = {"path": str(tmp_path / "slurm.conf"), "digest": _files.digest(None), "content": "NodeName=n[1-3]\n"}
    reconfigure.run(slurm, slurm.lock, reconfigure.Change([edit], False, JOINING, joining=["n3"]), False)
    assert saved.read_text() == "n1 n3"


def failure_of_proving(slurm, monkeypatch, srun):
    monkeypatch.setattr(smoke, "Submitter", lambda *_: mock.Mock(run=srun, partition_for=lambda *_: "gpu"))
    monkeypatch.setattr(smoke, "time", slurm)
    monkeypatch.setattr(smoke.blockers, "check", lambda *_: None)
    monkeypatch.setattr(smoke.intruders.Watch, "look", lambda *_: None)
    prover = smoke.Prover(slurm, slurm.lock, "root", JOINING)
    return despite_failures(lambda: prover.prove(["n1"], Job("true", 60), None, None))["failures"].get("n1")


@pytest.mark.parametrize("saves_at_once", [False, True])
@pytest.mark.parametrize(
    ("jobs", "outcome"),
    [
        (["forgotten", "passes"], None),
        (["forgotten", "fails"], "failed"),
        (["forgotten", "forgotten"], "left out"),
        (["fails"], "failed"),
        (["abandoned", "passes"], None),
        (["abandoned", "abandoned"], "left out"),
    ],
)
def test_a_smoke_job_that_is_forgotten_says_nothing_about_its_node(slurm, monkeypatch, saves_at_once, jobs, outcome):
    left = list(jobs)

    def srun(*_job, **_options):
        assert slurm.nodes()["n1"].proving
        if (fate := left.pop(0)) == "forgotten":
            slurm.crash()
        return Trial(fate == "passes", fate, lost=["n1"] * (fate == "abandoned"))

    slurm.update(["n1"], "DRAIN", JOINING)
    slurm.save()
    slurm.saves_at_once = saves_at_once
    found = failure_of_proving(slurm, monkeypatch, srun)
    assert (found and found.get("outcome", "failed"), left) == (outcome, [])
    assert (slurm.nodes()["n1"].closed, slurm.reservations) == (True, {})
    assert slurm.now >= 10 or "abandoned" not in jobs


def test_a_new_node_that_is_forgotten_is_not_blamed(slurm, monkeypatch):
    def srun(*_job, **_options):
        slurm.crash()
        del slurm.machines["n1"]
        return Trial(False, "forgotten")

    slurm.update(["n1"], "DRAIN", JOINING)
    failure = failure_of_proving(slurm, monkeypatch, srun)
    assert (failure.get("outcome"), "slurmctld restarted" in failure["cause"]) == ("left out", True)


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_a_benchmark_that_a_crash_cut_short_judges_no_node_and_leaves_no_job(slurm, monkeypatch, is_abandoned):
    def srun(*_job):
        slurm.crash()
        return Trial(False, "cut short", lost=["n1"] * is_abandoned)

    monkeypatch.setattr(benchmark, "Submitter", lambda *_: mock.Mock(run=srun))
    ours = f"{BENCHMARK_PREFIX}1"
    slurm.reservations[ours] = ["n1"]
    slurm.save()
    (trial,) = benchmark.Bench(slurm, "root", "1").run([["n1"]], Job("true", 60), "links")
    assert (trial.lost, f"scancel --reservation={ours}" in slurm.commands) == (["n1"], is_abandoned)


def test_the_budget_holds_while_the_nodes_have_yet_to_register_with_a_new_slurmctld(slurm):
    def set_states(state):
        for node in slurm.machines.values():
            node.state[0] = state

    set_states("UNKNOWN")
    slurm.settings["BOOT_TIME"], slurm.asleep = time_in(-1), lambda: set_states("IDLE")
    request = drain.Request(["n1", "n2"], "drained", Marking("me"), budget=Budget(1))
    with pytest.raises(FleetError, match="Over the budget"):
        drain.run(slurm, slurm.lock, request, False)


@pytest.mark.parametrize(
    ("state", "age", "waited"),
    [(["UNKNOWN"], 20, 10), (["UNKNOWN"], 60, 0), (["UNKNOWN", "NOT_RESPONDING"], 1, 0), (["UNKNOWN", "DRAIN"], 1, 0)],
)
def test_a_node_that_never_registers_holds_a_reading_up_only_just_after_the_start(slurm, state, age, waited):
    slurm.machines["n1"].state, slurm.settings["BOOT_TIME"] = state, time_in(-age)
    assert not holds.read(slurm)["n1"].responding
    assert slurm.now == pytest.approx(waited, abs=2)
