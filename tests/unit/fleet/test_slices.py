"""A sweep that AWX has sliced."""

import itertools
import json

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import clock, report, slices
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run, now
from standins.simulated_cluster import Cluster, begin, outcomes

AWX = {"awx_workflow_job_id": 7, "awx_workflow_job_name": "Sweep", "awx_job_template_name": "Sweep"}


class Sliced(Cluster):
    def slice(self, number, count=2, workflow="sweep", job=7, check=False, limit=None, **variables):
        """As `start` does, with every count-th host. Each has the controller."""
        hosts = ["ctl", *self.hosts[number::count]]
        given = {"platform": "slurm", "controller": "ctl", "publish": False, "sweep_drain": True, **variables}
        own = {name: {} for name in (*hosts, "localhost")}
        context = Context({f"fleet_{name}": value for name, value in given.items()}, own, {})
        clock.now = lambda: self.time
        run = Run(workflow, now(), "me", check, "ctl", inventory=hosts, limit=limit)
        self.contexts[run.id] = context
        slices.take(run, {**AWX, "awx_workflow_job_id": job})
        begin(run, context)
        return run, self._play(run, context)

    def finish(self, number, count=2, **variables):
        run, steps = self.slice(number, count, **variables)
        list(steps)
        return run


@pytest.fixture
def cluster():
    return Sliced()


def interleaved(failing, **variables):
    """The first slice stops at each of its steps. The second then runs whole, or the two take turns."""
    for ahead, takes_turns in itertools.product(range(13), (False, True)):
        cluster = Sliced()
        cluster.faults = dict.fromkeys(failing, "ecc")
        (one, first), (two, second) = (cluster.slice(number, **variables) for number in (0, 1))
        list(itertools.islice(first, ahead))
        list(itertools.zip_longest(second, first) if takes_turns else itertools.chain(second, first))
        yield cluster, one, two


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("failing", [("n1", "n2"), ("n1", "n3")])
def test_slices_drain_what_one_sweep_would_and_each_node_once(failing):
    for cluster, *runs in interleaved(failing):
        assert sorted(cluster.did("close")) == sorted(cluster.closed) == list(failing)
        assert {name for run in runs for name, node in run.nodes.items() if node.failed} == set(failing)
        assert cluster.documents["sweep-slices"] == {}


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("limit", ["20%", 2])
def test_the_brake_counts_the_nodes_of_every_slice(limit):
    for cluster, one, two in interleaved(("n1", "n2", "n4"), max_unavailable="100%", sweep_max_failing=limit):
        assert cluster.changes == []
        assert "3 of 8 open nodes fail at once" in one.error + two.error


@pytest.mark.usefixtures("cluster")
def test_so_does_the_budget():
    for cluster, *_runs in interleaved(("n1", "n2", "n3", "n4"), sweep_max_failing="100%"):
        assert cluster.most_out == 2


def test_a_slice_that_dies_holds_nobody_up_and_the_next_sweep_starts_afresh(cluster):
    cluster.faults["n1"] = "ecc"
    run = cluster.finish(0)
    assert (cluster.changes, "once n2, n4, n6, n8 have been checked" in report.failures(run)[0]) == ([], True)
    cluster.faults.clear()
    cluster.pass_time(90000)
    assert [report.failures(cluster.finish(number, job=8)) for number in (1, 0)] == [[], []]
    assert (cluster.changes, cluster.documents["sweep-slices"]) == ([], {})


@pytest.mark.parametrize(("minutes", "closed"), [(5, []), (60, ["n1"]), (25 * 60, ["n1"])])
def test_one_that_dies_again_keeps_no_node_open_that_fails_again(cluster, minutes, closed):
    """Five minutes later, the earlier sweep may still be running."""
    cluster.faults["n1"] = "ecc"
    for job in (7, 8):
        for number in (1, 0):
            cluster.finish(number, 3, job=job)
        cluster.pass_time(minutes * 60)
    assert list(cluster.closed) == closed


@pytest.mark.parametrize(("first", "second"), [(["n1"], ["n3"]), (["n1", "n3"], ["n1"]), (["n1"], ["n1", "n3"])])
def test_unless_it_is_new_or_either_sweep_found_too_many(cluster, first, second):
    for job, failing in enumerate((first, second), 7):
        cluster.faults = dict.fromkeys(failing, "ecc")
        cluster.finish(0, job=job)
        cluster.pass_time(3600)
    assert cluster.changes == []


def test_a_brake_that_trips_after_such_a_drain_does_not_deny_it(cluster):
    cluster.faults["n1"] = "ecc"
    cluster.finish(0)
    cluster.pass_time(3600)
    cluster.faults.update(n2="ecc", n4="ecc")
    runs = [cluster.finish(number, job=8) for number in (0, 1)]
    assert (list(cluster.closed), "so no more were drained" in runs[1].error) == (["n1"], True)


def test_a_small_slice_that_dies_keeps_no_node_open(cluster):
    cluster.faults["n1"] = "ecc"
    for number in range(7):
        cluster.finish(number, 8)
    assert list(cluster.closed) == ["n1"]


def test_a_slice_that_reaches_no_node_still_counts_as_done(cluster):
    cluster.faults["n1"], cluster.unreachable = "ecc", {"n2", "n4", "n6", "n8"}
    assert [outcomes(cluster.finish(number))["n1"] for number in (0, 1)] == ["unhealthy", "drained"]


def test_named_nodes_of_other_slices_are_no_failure_and_a_typo_still_is(cluster):
    run = cluster.finish(0, nodes="n2,n4.example.org")
    assert (outcomes(run), report.failures(run)) == ({}, [])
    assert "n9 is not in the cluster" in cluster.finish(0, nodes="n9").error


def test_a_check_leaves_no_note_and_no_plan(cluster):
    cluster.faults["n1"] = "ecc"
    cluster.finish(0, check=True)
    assert (cluster.documents, cluster.saved) == ({}, None)


@pytest.mark.parametrize(
    "asked",
    [
        *({"workflow": name} for name in ("add", "remove", "drain", "repair", "benchmark", "scale", "status")),
        {"limit": ["n1"]},
        {"plan": {"format": 1}},
    ],
)
def test_what_cannot_be_sliced_refuses(cluster, asked):
    with pytest.raises(FleetError, match="slice"):
        cluster.slice(0, **asked)


def test_a_job_of_an_ordinary_workflow_is_no_slice():
    run = Run("remove", "", "me", False, "ctl")
    slices.take(run, {**AWX, "awx_workflow_job_name": "Sweep (with approval)"})
    assert not run.part


def test_slices_without_the_controller_through_ansible(toy, healthy_results):
    result = json.loads(healthy_results["gpu_preflight"])
    result["checks"][0].update(status="fail", message="The driver does not answer.", remedy="Reboot.")
    toy.write("n1.gpu_preflight.json", result)
    toy.write("n2.unplugged.json", True)  # The host that stands in for the controller in the plays.
    toy.variables["fleet_controller"], found = "ctl", []
    for hosts in (["ctl", "n1", "n3"], ["n2", "n4", "n5"]):
        toy.hosts = hosts
        found.append(toy.run("health_sweep", "-e", json.dumps(AWX), sweep_drain=True).outcomes)
    assert found == [
        {"n1": "unhealthy", "n3": "passed"},
        {"n1": "drained", "n2": "failed", "n4": "passed", "n5": "passed"},
    ]
    assert list(toy.closed) == ["n1"]
