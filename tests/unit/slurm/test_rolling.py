"""Bookings, and the warning that jobs get before they are ended."""

import subprocess
import time

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import booking, drain, grace, pending
from standins.slurmctld import Controller, Job

HOUR, YEAR = 3600, 365 * 86400


def printed(moment):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(moment))


class Site(Controller):
    """Its jobs have limits and steps, and its reservations a start."""

    def __init__(self):
        super().__init__("n1", "n2")
        self.ends, self.starts, self.steps, self.catches = {}, {}, [], set()

    def runs(self, *limits):
        self.jobs = {str(number): Job("RUNNING", ["n1"]) for number in range(1, len(limits) + 1)}
        self.ends = {number: time.time() + limit for number, limit in zip(self.jobs, limits, strict=True)}
        self.machines["n1"].state[0] = "ALLOCATED" if limits else "IDLE"

    def book(self, *names, not_before=0, backfill=True):
        wanted = {name: {"not_before": not_before, "backfill": backfill} for name in names or ["n1"]}
        given = {"book": wanted, "actor": "me", "markers": {}, "timeout": 0, "max_unavailable": 1, "groups": None}
        return booking.book(self, self.lock, given)

    def change(self, state):
        return drain.run(self, self.lock, drain.Request(["n1"], state, Marking("me"), False), False)

    @property
    def booked_in_hours(self):
        return [round((node.booked - time.time()) / HOUR) for node in self.nodes().values() if node.booked]

    def run(self, name, *arguments, check=True):
        if "--steps" in arguments:
            return subprocess.CompletedProcess([], 0, "\n".join(self.steps))
        if arguments[0] == "requeue":
            self.commands.append(f"requeue {arguments[1]}")
            return subprocess.CompletedProcess([], int(not self.jobs[arguments[1]].requeues), "")
        for number in self.catches.intersection(arguments) if name == "scancel" else ():
            job = self.jobs[number]
            job.state, job.nodes, job.restarts = "PENDING", [], job.restarts * 2
        return super().run(name, *arguments, check=check)

    def _queue(self, restarts):
        lines = super()._queue(restarts).splitlines(keepends=True)
        return "".join(line.replace("NONE", printed(self.ends[line.partition("|")[0]])) for line in lines)

    def _listing_of_reservation(self):
        lines = zip(super()._listing_of_reservation().splitlines(), self.reservations, strict=True)
        return "".join(f"{line} StartTime={printed(self.starts[name])}\n" for line, name in lines)

    def _create(self, given):
        super()._create(given)
        self._update(given)

    def _update(self, given):
        if "ReservationName" in given:
            self.starts[given["ReservationName"]] = time.time() + int(given["StartTime"].removeprefix("now") or 0)
        else:
            super()._update(given)


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "PATH", tmp_path / "pending.json")
    site = Site()
    site.lock = Lock(str(tmp_path / "lock"), 0, "me")
    return site


def test_a_node_is_booked_from_its_last_jobs_end_and_never_later(slurm):
    seen = []
    for hours in (10, 20, 5):
        slurm.runs(HOUR, hours * HOUR)
        seen.append((slurm.book()["changed"], *slurm.booked_in_hours))
    assert seen == [(True, 10), (False, 10), (True, 5)]
    assert slurm.nodes()["n1"].open


@pytest.mark.parametrize("limits", [(), (HOUR,), (HOUR, YEAR)], ids=["idle", "one job fills it", "no limit"])
def test_a_node_with_no_gap_to_fill_is_due_at_once(slurm, limits):
    slurm.runs(*limits)
    assert (slurm.book()["busy"], slurm.reservations) == ({}, {})


def test_a_window_books_from_its_start_and_within_the_budget(slurm):
    window = {"not_before": time.time() + 8 * HOUR, "backfill": False}
    slurm.runs(HOUR, 20 * HOUR)
    slurm.book(**window)
    with pytest.raises(FleetError, match="n1 booked"):
        slurm.book("n2", **window)
    assert slurm.booked_in_hours == [8]


@pytest.mark.parametrize("state", ["drained", "resumed"])
def test_closing_or_opening_a_node_ends_its_booking(slurm, state):
    slurm.runs(HOUR, 2 * HOUR)
    slurm.book()
    assert slurm.change(state)["changed"]
    assert slurm.reservations == {}


@pytest.mark.parametrize(
    ("signal", "sent"),
    [("USR1", ["--signal=USR1 1", "--signal=USR1 --batch 2"]), ("B:USR1", ["--signal=USR1 --batch 1 2"])],
)
def test_the_steps_get_the_signal_and_a_script_gets_it_if_asked_or_alone(slurm, signal, sent):
    slurm.runs(HOUR, HOUR)
    slurm.steps = ["1.batch", "1.0", "2.batch", "2.extern"]
    slurm.change("drained")
    grace.give(slurm, ["n1"], signal, 0)
    assert [command.removeprefix("scancel ") for command in slurm.commands if "scancel" in command] == sent


def test_a_job_that_exits_in_time_is_requeued_once_where_it_allows_that(slurm):
    slurm.runs(HOUR, HOUR, HOUR, HOUR)
    slurm.catches, slurm.jobs["1"].requeues = {"1", "2", "3"}, True
    slurm.jobs["3"].restarts = 1  # It requeues itself.
    slurm.change("drained")
    fates = [job["fate"].split()[0] for job in grace.give(slurm, ["n1"], "USR1", 0)["disturbed"]["n1"]]
    assert fates == ["requeued", "ended", "requeued", "signalled"]
    assert [command for command in slurm.commands if "requeue" in command] == ["requeue 1", "requeue 2"]


def test_no_job_on_an_open_node_is_signalled(slurm):
    slurm.runs(HOUR)
    assert grace.give(slurm, ["n1"], "USR1", 0) == {"changed": False, "disturbed": {}}
