"""Summaries, --check, saved plans and status."""

import copy

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.timed_cluster import HOUR, MINUTE


def test_a_growth_says_what_for(site):
    site.submit(3)
    site.submit(2, gpus=9)
    site.dispatch()
    site.shows = {"held_back": {"held": 4}}
    assert summary(site.scale()).splitlines()[:6] == [
        "Group:        p",
        "Demand:       2 waiting jobs: 2 can start with 2 more nodes",
        "Not demand:   4 held",
        "Never fits:   job 4 (alice) and 1 like it",
        "Supply:       1 node: 1 busy; on standby: 4 free",
        "Decision:     add s[1-2], for work such as job 2 (alice).",
    ]


def test_a_pass_that_does_nothing_says_why(site):
    def why(**given):
        return site.scale(**given).facts["Decision"].removeprefix("nothing. ")

    site.submit(1, length=9 * HOUR)
    site.dispatch()
    assert why() == "The group has the size that it needs."
    assert why(min=3) == "add s[1-2], for fleet_min=3."
    assert why() == "It keeps s[1-2] idle until 2026-12-30 12:15 UTC."
    site.pass_time(HOUR)
    assert why(min=3) == "It keeps s[1-2] idle for fleet_min=3."
    site.submit(9)
    site.dispatch()
    assert why(max=3) == "p cannot grow, as it is at fleet_max=3."
    assert why(exclude="s[3-4]") == "p cannot grow, as no standby machine that suits it is free."


def test_status_shows_the_pause_and_the_machine_that_is_passed_over(site):
    site.faults["s1"] = "ecc"
    site.submit(2)
    site.scale()
    notes = site.scale("status").notes
    assert notes[0].startswith("scale_nodes sizes p. Growing is paused until 2026-12-30 12:06 UTC")
    assert notes[1] == "scale_nodes passes over s1 until 2026-12-30 15:05 UTC."


def test_a_check_changes_nothing_and_its_plan_is_applied(make):
    cluster = make()
    cluster.submit(2, length=MINUTE)
    for taken in (2, 0):
        before = copy.deepcopy([cluster.changes, cluster.documents, cluster.billed])
        assert cluster.scale(check=True, max_unavailable=2).plan
        assert [cluster.changes, cluster.documents, cluster.billed] == before
        assert report.failures(cluster.scale(plan=cluster.saved, max_unavailable=2)) == []
        assert len(cluster.taken) == taken
        cluster.dispatch()
        cluster.pass_time(MINUTE)
        cluster.pass_time(HOUR)


def test_a_plan_does_no_more_than_it_says(make):
    cluster = make()
    cluster.submit(1)
    cluster.scale(check=True)
    cluster.submit(2)
    cluster.scale(plan=cluster.saved)
    assert len(cluster.taken) == 1


def test_a_plan_whose_demand_has_gone_is_stale(make):
    cluster = make()
    cluster.submit(2)
    cluster.scale(check=True)
    cluster.queue.pop()
    assert "is stale, so nothing was changed" in cluster.scale(plan=cluster.saved).error
    assert (cluster.taken, cluster.documents) == ([], {})
