"""A kill before each step, and then the same command."""

from itertools import count

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.elastic_cluster import Standby
from standins.simulated_cluster import Killed
from standins.timed_cluster import DAY, HOUR, MINUTE

ANYWHERE = pytest.mark.parametrize("control_node", ["cron", "another"])


def killed(prepare, workflow="scale", **variables):
    for number in count():
        cluster = prepare()
        if not (step := cluster.kill_before(number, workflow, **variables)):
            assert number > 4
            return
        print("killed before", step)
        yield cluster


def again(cluster, control_node, passes=1, **variables):
    """From elsewhere, the killed pass seems to be at work for half an hour."""
    cluster.control_node = control_node
    if control_node != "cron":
        cluster.scale(**variables)
        cluster.pass_time(30 * MINUTE)
    return cluster.every(2 * MINUTE, passes * 2 * MINUTE, **variables) if passes > 1 else [cluster.scale(**variables)]


@ANYWHERE
def test_a_growth_is_finished(make, control_node):
    def prepare():
        cluster = make()
        cluster.submit(2, length=DAY)
        return cluster

    for cluster in killed(prepare):
        assert report.failures(*again(cluster, control_node)) == []
        assert len(cluster.taken) == len(cluster.did("open")) == 2
        assert cluster.scale().is_uneventful


@ANYWHERE
def test_a_give_back_is_finished(make, control_node):
    def prepare():
        cluster = make()
        cluster.scale(min=3)
        cluster.pass_time(HOUR)
        return cluster

    for cluster in killed(prepare, max_unavailable=2):
        assert report.failures(*again(cluster, control_node, max_unavailable=2)) == []
        assert cluster.taken == []
        assert cluster.scale().is_uneventful


@pytest.mark.parametrize("passes_before", [0, 1], ids=["as it is added", "as it is given back"])
def test_a_node_that_fails_its_proof_is_not_forgotten(make, passes_before):
    def prepare():
        cluster = make()
        cluster.submit(1, length=DAY)
        cluster.meanwhile["prove"] = lambda: cluster.faults.update(s1="ecc", n2="ecc")
        for _ in range(passes_before):
            cluster.scale()
        return cluster

    for cluster in killed(prepare):
        cluster.queue.clear()
        cluster.every(5 * MINUTE, 30 * MINUTE)
        assert cluster.taken == []


def test_a_pass_that_may_not_touch_a_killed_ones_machine_leaves_it_for_the_next(site):
    site.submit(2)
    assert site.kill_before(3) == "boot"
    site.queue.clear()
    assert "s1" in site.scale(exclude="s1").facts["Decision"]
    site.scale()
    assert site.taken == ["s1"]


def test_instances_that_arrive_after_a_kill_are_closed_and_proven(cloud):
    def kill():
        raise Killed

    cloud.submit(3)
    cloud.meanwhile["arrival"] = kill
    with pytest.raises(Killed):
        cloud.scale()
    cloud.dispatch()
    assert (list(cloud.scale().disturbed), list(cloud.closed)) == (["n2", "n3"], ["n2", "n3"])
    cloud.every(10 * MINUTE, 3 * HOUR, min=3)
    assert cloud.taken == cloud.did("prove") == sorted(cloud.bought) == ["n2", "n3"]


def test_add_nodes_with_a_count_is_finished(hook):
    for site in killed(lambda: Standby(hook), "add", count=3):
        assert report.failures(site.scale("add", count=3)) == []
        assert site.taken == ["s1", "s2"]


def test_a_power_cycle_is_finished_and_done_once(hook):
    given = {"group": None, "nodes": "n[1-2]", "repair": "power_cycle", "reason": "hung", "max_unavailable": 2}
    for site in killed(lambda: Standby(hook, fixed=4), "repair", **given):
        assert report.failures(site.scale("repair", **given)) == []
        assert (site.taken, dict(site.boots)) == ([], {"n1": 1, "n2": 1})


def test_a_dead_node_gets_its_power_cycle_and_one_that_only_ssh_cannot_reach_does_not(hook):
    site = Standby(hook, fixed=8)
    site.on.update(n1=float("inf"), n2=float("inf"))
    site.set("n1", responding=False)
    run = site.scale("repair", group=None, nodes="n[1-2]", repair="power_cycle")
    assert (run.nodes["n1"].outcome, run.nodes["n2"].failed, site.did("power_off")) == ("repaired", True, ["n1"])
