"""Growing and replacing while jobs wait, which Slurm gives to a node as soon as it lists it."""

import itertools
import time

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import controller
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import reservation
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Job
from hyperpod_site import Site
from standins.slurmctld import Controller

FIRST, FIFTH, SIXTH = (f"ip-10-1-0-{number}" for number in (12, 16, 17))


class Queue(Site):
    """A new machine is powered down until its lifecycle script ends, and takes a job whenever it is open."""

    def __init__(self, folder):
        super().__init__(folder)
        self.waiting, self.started = 0, []
        self._up_at, self._job_ids, self.lifecycle = {}, itertools.count(1), {}

    def start(self, node):
        super().start(node)
        if self.lifecycle:
            name = f"ip-{node.address.replace('.', '-')}"
            self.slurm[name].flags, self.slurm[name].reason = ["POWERED_DOWN"], ""
            self._up_at[name] = time.time() + self.lifecycle[name]
            self._schedule()

    def is_settled(self, node):
        self._schedule()
        return time.time() > self._up_at.get(f"ip-{node.address.replace('.', '-')}", 0)

    def require(self, module, options, secret=False):
        self._schedule()
        return super().require(module, options)

    def _schedule(self):
        for name, node in ((name, self.slurm[name]) for name in self._up_at.keys() & self.slurm.keys()):
            if time.time() > self._up_at[name]:
                node.flags = [flag for flag in node.flags if flag != "POWERED_DOWN"]
            # A second job arrives only once the machine is up, and finds room.
            if (
                self.waiting
                and node.open
                and time.time() > self.paused_until
                and len(node.jobs) < (1 if node.asleep else 2)
            ):
                self.waiting -= 1
                self.started.append(name)
                node.base = "MIXED"
                node.jobs.append(Job(str(next(self._job_ids)), "CONFIGURING", "bob", "", [name], []))

    def finish(self):
        self.waiting = 0
        for node in self.slurm.values():
            node.base, node.jobs = "IDLE", []


@pytest.fixture
def full(pod):
    """Unless a test says that it `has_waiting_jobs`, they come just after each look for any."""

    def start(**options):
        site, server = pod(kind=Queue, **options)
        site.waiting, site.lifecycle = 100, {FIRST: 200, FIFTH: 200, SIXTH: 400}
        return site, server

    return start


def named(result):
    return {name: [job["user"] for job in jobs] for name, jobs in result["intruders"].items()}


@pytest.mark.parametrize("continuous", [False, True])
def test_jobs_that_wait_already_get_no_new_node_and_wait_only_until_it_is_closed(full, continuous):
    site, _ = full(continuous=continuous)
    site.has_waiting_jobs, pauses = True, []
    site.meanwhile = lambda _module: pauses.append(bool(site.paused_until))
    result = site.add(6)
    assert (site.started, result["intruders"], result["provisioned"]) == ([], {}, [FIFTH, SIXTH])
    assert (site.paused_until, 0 < sum(pauses) < len(pauses) / 4) == (0, True)
    assert any(note.startswith("No job started in") for note in result["notes"])


def test_jobs_do_not_wait_for_a_machine_that_aws_cannot_find(full):
    site, _ = full(continuous=True)
    site.has_waiting_jobs, site.capacity, began, ends = True, 0, time.time(), []
    site.meanwhile = lambda _module: ends.append(site.paused_until)
    assert site.add(5, hyperpod_timeout=900)["shortfall"]
    assert began < max(ends) < began + 240


@pytest.mark.parametrize("continuous", [False, True])
def test_no_job_is_ended_and_none_follows_the_first(full, continuous):
    site, server = full(continuous=continuous)
    result = site.add(6)
    assert (site.ended, sorted(site.started)) == ([], [FIFTH, SIXTH])
    assert (named(result), result["provisioned"]) == ({FIFTH: ["bob"], SIXTH: ["bob"]}, [])
    assert [(site.slurm[name].reason, site.slurm[name].reservations) for name in (FIFTH, SIXTH)] == [
        ("gpufleet/1 joining: ann", [])
    ] * 2
    site.finish()
    assert (site.add(6)["provisioned"], server.cluster.tags) == ([FIFTH, SIXTH], {})


def test_after_a_timeout_the_job_is_named_and_the_node_takes_no_other_while_nobody_watches(full):
    site, server = full()
    result = site.add(5, hyperpod_timeout=60)
    assert (named(result), "powering up" in result["shortfall"]) == ({FIFTH: ["bob"]}, True)
    site.wait(300)
    assert (site.ended, site.started) == ([], [FIFTH])
    assert (site.add(5)["provisioned"], site.slurm[FIFTH].closed, server.cluster.tags) == ([], True, {})


def test_a_job_that_a_rollback_takes_with_it_is_named(full):
    site, _ = full()
    site.capacity = 1
    result = site.add(6)
    assert (named(result), "rolled gpu back" in result["shortfall"]) == ({FIFTH: ["bob"]}, True)


def test_a_job_under_the_lifecycle_scripts_reservation_is_not_taken_for_a_smoke_job(pod):
    site, _ = pod(5)
    reservation.create(site, [FIFTH], "root")
    site.occupy(FIFTH)
    result = site.add(5)
    assert (result["provisioned"], named(result)) == ([], {FIFTH: ["bob"]})


def test_a_successor_is_closed_as_soon_as_that_ends_no_job(full):
    site, _ = full()
    site.survey("repair", [FIRST], repair="replace", repair_timeout=600)
    site.require("slurm_drain", {"nodes": [FIRST]})
    result = site.step("replace", [FIRST], hosts={FIRST: FIRST})
    assert (site.ended, site.started, result["failures"], named(result)) == ([], [FIRST], {}, {FIRST: ["bob"]})
    assert (site.slurm[FIRST].state, site.slurm[FIRST].reservations) == ("MIXED+DRAIN", [])


def test_a_job_on_a_successor_that_is_late_is_named(full):
    site, _ = full()
    site.survey("repair", [FIRST], repair="replace", repair_timeout=60)
    site.require("slurm_drain", {"nodes": [FIRST]})
    result = site.step("replace", [FIRST], hosts={FIRST: FIRST})
    assert (site.ended, list(result["failures"]), named(result)) == ([], [FIRST], {FIRST: ["bob"]})


def test_a_job_that_was_given_the_name_before_the_launch_counts_while_it_lasts():
    slurm = Controller()
    slurm._queue = lambda _: "1|COMPLETED|ann|90|n1|old\n2|CONFIGURING|bob|95|n1|a\n3|FAILED|cy|101|n1|b\n"
    assert [job["id"] for job in controller.jobs_started(slurm, {"n1": 100})["n1"]] == ["2", "3"]
