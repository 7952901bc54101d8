"""What a pass adds."""

from dataclasses import replace
from itertools import count, islice

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.simulated_cluster import outcomes
from standins.timed_cluster import HOUR, MINUTE


def test_waiting_jobs_get_proven_nodes_and_no_more(make):
    cluster = make()
    cluster.submit(9, gpus=1)
    run = cluster.scale()
    assert (list(outcomes(run).values()), report.failures(run)) == (["added"] * 2, [])
    assert cluster.did("prove") == cluster.did("open") == cluster.taken
    assert cluster.scale().is_uneventful
    cluster.dispatch()
    assert cluster.queue == []


def test_a_second_pass_at_any_step_of_a_growth_buys_nothing(make):
    for taken in count():
        cluster = make()
        cluster.submit(2)
        first, steps = cluster.begin()
        if len(list(islice(steps, taken + 1))) <= taken:
            break
        second = cluster.scale()
        list(steps)
        assert (len(cluster.taken), len(cluster.did("open"))) == (2, 2), taken
        assert report.failures(first) == report.failures(second) == []
    assert taken > 5


def test_a_pass_that_is_overtaken_between_reading_and_claiming_reads_again(make):
    cluster, others = make(), []
    cluster.submit(2)
    real = cluster.remember

    def remember(name, changes, expected=None):
        if changes and not others:
            others.append(cluster.begin()[1])
            list(islice(others[0], 2))
        return real(name, changes, expected)

    cluster.remember = remember
    assert cluster.scale().is_uneventful
    list(others[0])
    assert len(cluster.taken) == 2


def test_more_work_during_a_growth_gets_other_machines(site):
    site.submit(2)
    _run, steps = site.begin()
    list(islice(steps, 3))
    site.submit(1)
    assert outcomes(site.scale()) == {"s2": "added"}
    list(steps)
    assert site.taken == ["s1", "s2"]


def test_two_groups_never_take_the_same_machine(site):
    site.members["q1"], site.on["q1"] = replace(site.members["n1"], name="q1", groups=["q"], identity={}), 0
    site.submit(3)
    site.submit(4, group="q")
    _run, steps = site.begin()
    list(islice(steps, 2))
    assert list(site.scale(group="q").nodes) == ["s3", "s4"]
    list(steps)
    assert [site.members[name].groups for name in site.taken] == [["p"], ["p"], ["q"], ["q"]]


def test_work_that_suits_two_groups_gets_its_nodes_from_one(site):
    site.set("n1", groups=["p", "q"])
    site.submit(3)
    _run, steps = site.begin()
    list(islice(steps, 2))
    assert site.scale(group="q").is_uneventful


@pytest.mark.parametrize(
    ("jobs", "given", "added"), [(0, {"min": 3}, 2), (0, {"spare": 2}, 2), (1, {"spare": 1}, 2), (9, {"max": 3}, 2)]
)
def test_min_spare_and_max_hold(make, jobs, given, added):
    cluster = make()
    cluster.submit(jobs, length=9 * HOUR)
    runs = cluster.every(10 * MINUTE, HOUR, **given)
    assert (len(cluster.taken), sum(not run.is_uneventful for run in runs)) == (added, 1)


def test_the_smallest_machine_that_suits_is_taken(site):
    site.variables_of = {"s1": {"fleet_expected_gpus": 2}, "s3": {"fleet_expected_gpus": 4}}
    site.submit(1)
    site.submit(1, gpus=4)
    assert list(site.scale(check=True).nodes) == ["s3"]


def test_a_machine_that_was_smaller_than_guessed_is_not_taken_for_that_job_again(site):
    site.sizes = dict.fromkeys(site.groups["standby_nodes"], 4)
    site.submit(2, length=99 * HOUR)
    site.every(10 * MINUTE, 4 * HOUR)
    assert (site.taken, max(site.boots.values())) == ([], 1)


@pytest.mark.parametrize("given", [{"exclude": "s[1-2]"}, {"limit": ["ctl", "s3", "s4"]}])
def test_only_selected_machines_are_taken(site, given):
    site.submit(5)
    site.scale(**given)
    assert site.taken == ["s3", "s4"]


def test_a_machine_that_is_known_not_to_satisfy_fleet_select_stays_off(site):
    site.scale(min=2)
    site.every(10 * MINUTE, HOUR)
    assert list(site.scale(min=2, check=True).nodes) == ["s1"]
    assert list(site.scale(min=2, check=True, select="h100").nodes) == ["s2"]


def test_add_nodes_takes_standby_machines_up_to_a_count(site):
    assert outcomes(site.scale("add", count=3)) == {"s1": "added", "s2": "added"}
    assert site.scale("add", count=3).notes == ["p has 3 nodes, which is not below fleet_count=3."]
    assert "Set fleet_count=5" in site.scale("add", count=6).error
    assert site.taken == ["s1", "s2"]
