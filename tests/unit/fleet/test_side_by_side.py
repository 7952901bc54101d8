"""A scheduled sweep runs beside removals and repairs, and a repair's roll can take weeks."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.simulated_cluster import outcomes


def sweep(cluster, **faults):
    cluster.faults = faults
    return cluster.play("sweep", sweep_drain=True)


def test_a_sweep_does_not_open_a_node_that_is_being_repaired(cluster):
    sweep(cluster, n2="disk")
    cluster.meanwhile["reboot"] = lambda: sweep(cluster)
    assert outcomes(cluster.play("repair", nodes="n2")) == {"n2": "repaired"}
    assert cluster.did("open") == ["n2"]


def test_a_sweep_does_not_lift_a_drain_that_came_on_top_of_its_own(cluster):
    sweep(cluster, n2="disk")
    assert outcomes(cluster.play("drain", nodes="n2", reason="OPS-7")) == {"n2": "drained"}
    sweep(cluster)
    assert cluster.members["n2"].reason == "gpufleet/1 unhealthy: me: Check disk: broken. OPS-7"


def test_a_sweep_keeps_a_marker_that_was_written_while_it_checked(cluster):
    sweep(cluster, n1="disk")
    cluster.meanwhile["preflight"] = lambda: [cluster.close(name, "removing") for name in ("n1", "n2")]
    run = sweep(cluster, n2="driver")
    assert (cluster.closed, report.failures(run)) == ({"n1": "removing", "n2": "removing"}, [])


def test_a_sweep_takes_what_is_left_of_the_budget_after_its_checks(cluster):
    cluster.meanwhile["preflight"] = lambda: cluster.close("n8", "drained")
    sweep(cluster, n1="disk", n2="ecc")
    assert cluster.closed == {"n2": "unhealthy", "n8": "drained"}


def test_a_sweep_that_could_not_drain_does_not_say_that_it_did(cluster):
    cluster.meanwhile["close"] = lambda: [cluster.close(name, "drained") for name in ("n7", "n8")]
    node = sweep(cluster, n2="ecc").nodes["n2"]
    assert (cluster.members["n2"].open, node.outcome) == (True, "unhealthy")
    assert "stays open" in node.remedy


def test_a_repair_does_not_open_a_node_whose_removal_began_while_it_waited(cluster):
    cluster.meanwhile["wait"] = lambda: cluster.close("n1", "removing")
    assert outcomes(cluster.play("repair", nodes="n1")) == {"n1": "left out"}
    assert cluster.closed == {"n1": "removing"}


def test_a_roll_goes_on_more_narrowly_when_another_node_takes_a_part_of_the_budget(cluster):
    cluster.meanwhile["prove"] = lambda: cluster.close("n8", "unhealthy")
    run = cluster.play("repair", nodes="n[1-5]")
    assert (cluster.did("reboot"), cluster.most_out, run.error) == (cluster.hosts[:5], 2, "")
    assert {len(batch) for batch in cluster.batches} == {1}


@pytest.mark.parametrize("workflow", ["repair", "sweep"])
def test_hosts_that_are_behind_with_another_runs_change_are_not_this_runs_concern(cluster, workflow):
    cluster.results["resurvey"] = cluster.results["admit"] = {"peers": {"n8": ["slurmd"]}}
    assert not report.failures(cluster.play(workflow, nodes="n1", sweep_drain=True))
