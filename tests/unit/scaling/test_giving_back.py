"""What a pass gives back."""

from dataclasses import replace
from itertools import count, islice

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import Work
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.elastic_cluster import shape
from standins.simulated_cluster import job, outcomes
from standins.timed_cluster import DAY, HOUR, MINUTE


def grown(cluster, size):
    cluster.scale(min=size)
    cluster.pass_time(HOUR)
    cluster.changes.clear()
    return cluster


@pytest.mark.parametrize("shows", [{}, {"last_busy": {}}], ids=["the scheduler knows since when", "it does not"])
def test_a_node_goes_once_it_has_been_idle_for_the_whole_time(make, shows):
    cluster = grown(make(), 2)
    cluster.shows = shows
    cluster.submit(length=MINUTE)
    cluster.dispatch()
    cluster.every(MINUTE, 11 * MINUTE)
    assert len(cluster.taken) == 1
    assert list(outcomes(cluster.scale()).values()) == ["removed"]
    assert cluster.taken == []


def test_nothing_goes_soon_after_a_growth(make):
    cluster = grown(make(), 2)
    cluster.scale(min=3)
    cluster.pass_time(9 * MINUTE)
    assert "has just grown" in cluster.scale().facts["Decision"]
    cluster.pass_time(MINUTE)
    assert cluster.scale().nodes


def test_a_large_shrink_goes_in_steps_within_the_budget(make):
    cluster = grown(make(), 5)
    assert [len(cluster.scale(max_unavailable=2).nodes) for _ in range(3)] == [2, 2, 0]
    assert cluster.taken == []


def test_idle_nodes_stay_while_a_large_job_gathers_them(make):
    cluster = grown(make(), 5)
    cluster.submit(nodes=5)
    assert all(run.is_uneventful for run in cluster.every(10 * MINUTE, HOUR, max=5))


@pytest.mark.parametrize("given", [{"min": 3}, {"spare": 2}])
def test_a_second_pass_at_any_step_of_a_shrink_keeps_the_floor(make, given):
    for taken in count():
        cluster = grown(make(), 4)
        _run, steps = cluster.begin(max_unavailable=4, **given)
        if len(list(islice(steps, taken + 1))) <= taken:
            break
        cluster.scale(max_unavailable=4, **given)
        list(steps)
        assert len(cluster.taken) == 2, taken
    assert taken > 5


def test_a_cloud_is_not_ordered_a_size_that_counts_nodes_which_are_leaving(cloud):
    grown(cloud, 3)
    _run, leaving = cloud.begin(min=1, max_unavailable=2)
    list(islice(leaving, 2))
    cloud.submit(4)
    _run, growing = cloud.begin(max=4)
    list(islice(growing, 2))
    cloud.queue.clear()
    list(leaving)
    list(growing)
    assert len(cloud.members) <= 2


@pytest.mark.parametrize("step", ["plan_leave", "close"])
def test_a_node_that_gets_work_as_it_is_closed_opens_again(site, step):
    grown(site, 2).submit(1)
    site.dispatch()
    site.meanwhile[step] = lambda: (site.submit(), site.dispatch())
    began, run = site.time, site.scale(on_timeout="force")
    assert (outcomes(run), report.failures(run), run.disturbed) == ({"s1": "unchanged"}, [], {})
    assert (site.taken, site.members["s1"].busy, site.time) == (["s1"], True, began)
    assert "open again" in run.nodes["s1"].detail
    assert "wait" not in run.nodes["s1"].done


@pytest.mark.parametrize(("cpu", "left"), [(1000, []), (64000, ["s1"])])
def test_a_node_goes_only_if_its_services_fit_elsewhere(site, cpu, left):
    grown(site, 2).shows = {"tenants": {"s1": [Work("dns", {"cpu": cpu}, count=2)]}}
    site.scale()
    assert site.taken == left


def test_services_are_not_moved_to_a_machine_that_could_not_be_added(site):
    site.variables_of = {name: {"fleet_expected_gpus": 16} for name in ("s2", "s3", "s4")}
    grown(site, 2).submit(gpus=16)
    site.shows = {"tenants": {"s1": [Work("dns", {"cpu": 64000}, count=2)]}}
    site.faults["s2"] = "ecc"
    site.scale(idle_for=0)
    assert list(site.scale(idle_for=0).nodes) == ["s2"]
    assert site.scale(idle_for=0).is_uneventful


def test_only_standby_machines_that_are_selected_and_nobodys_go(site):
    grown(site, 5).write("s1", "bad fan")
    site.set("s2", reserved=True)
    site.every(MINUTE, 3 * MINUTE, exclude="s3", max_unavailable=5)
    assert (site.did("leave"), site.did("power_off"), site.members["s1"].reason) == (["s4"], ["s4"], "bad fan")


def test_the_last_of_a_kind_stays_where_its_jobs_would_be_turned_away(site):
    site.sizes, site.shows = {"s1": 4, "s2": 4}, {"needs_a_member": True}
    grown(site, 4).scale(max_unavailable=4)
    assert site.taken == ["s2"]


def test_power_is_not_cut_under_work_that_only_the_machine_knows_of(site):
    grown(site, 2).meanwhile["leave"] = lambda: site.stray_work.update(s1=[job(7)])
    assert "still runs" in site.scale().nodes["s1"].detail
    assert "s1" in site.on
    site.stray_work.clear()
    site.every(MINUTE, 3 * MINUTE)
    assert site.taken == []


def test_power_is_not_cut_when_the_address_leads_to_another_machine(site):
    grown(site, 2).meanwhile["leave"] = lambda: site.addresses.update(s1="n1")
    runs = site.every(MINUTE, 3 * MINUTE)
    assert "another machine" in runs[0].nodes["s1"].detail
    assert site.did("power_off") == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_node_that_has_failed_does_not_open_for_work_that_got_past_its_drain(site, is_killed):
    site.meanwhile["prove"] = lambda: site.faults.update(s1="ecc")
    site.scale(min=2)
    _run, steps = site.begin()
    next(step for step in steps if step == "resurvey")
    site.occupy("s1", job(7))
    if is_killed:
        steps.close()
        site.scale()
    list(steps)
    assert (site.did("open"), site.closed) == ([], {"s1": "removing"})


@pytest.mark.parametrize("given", [{"min": 2}, {"spare": 2}])
def test_a_pass_keeps_the_floor_of_another_group_while_passes_size_that(site, given):
    site.partitions = {name: ["p", "q"] for name in site.hosts}
    for _ in range(12):
        site.scale(**given)
        site.pass_time(6 * HOUR)
        last = site.scale(group="q")
    assert dict(site.boots) == {"s1": 1}
    assert "idle for fleet_{}={} of p.".format(*given.popitem()) in last.facts["Decision"]
    site.pass_time(2 * DAY)
    site.scale(group="q")
    assert site.taken == []


@pytest.mark.parametrize("floor", [{"min": 2}, {"spare": 2}])
@pytest.mark.parametrize("order", [1, -1], ids=["its own first", "the other's first"])
def test_passes_of_two_groups_do_not_each_count_on_the_others_node(site, floor, order):
    site.partitions = {"s1": ["p", "q"], "s2": ["p"]}
    grown(site, 3).scale(exclude="s[1-2]", **floor)
    first, second = [{"exclude": "s1", **floor}, {"group": "q"}][::order]
    _run, steps = site.begin(max_unavailable=3, **first)
    list(islice(steps, 2))
    site.scale(max_unavailable=3, **second)
    list(steps)
    assert len(site.taken) == 1


def test_the_floor_of_a_group_that_a_label_names_is_kept(site):
    grown(site, 2).shows = {"shapes": {"n1": shape(), "s1": replace(shape(), labels={"rack": "a"})}}
    site.set("s1", groups=["p", "rack=a"])
    site.scale(group="rack=a", min=1)
    site.set("s1", groups=["p"])
    assert "for fleet_min=1 of rack=a" in site.scale().facts["Decision"]


def test_work_that_does_not_start_on_an_idle_node_keeps_none_and_is_seldom_tried_again(make):
    cluster = make()
    cluster.stuck += cluster.submit(2)
    runs = cluster.every(10 * MINUTE, 12 * HOUR, max_unavailable=2)
    assert (cluster.taken, len(cluster.did("open"))) == ([], 2 * 4)
    assert runs[-1].facts["Not demand"] == "2 not started on an idle node"

    (alike,) = cluster.submit(length=MINUTE)
    cluster.every(10 * MINUTE, 20 * MINUTE)
    assert alike not in cluster.queue
    cluster.stuck.clear()
    cluster.every(HOUR, 9 * HOUR)
    assert cluster.queue == []


def test_a_job_that_has_only_just_come_keeps_a_node_that_has_long_been_idle(make):
    cluster = grown(make(), 2)
    cluster.stuck += cluster.submit()
    assert all(run.is_uneventful for run in cluster.every(MINUTE, 10 * MINUTE))
