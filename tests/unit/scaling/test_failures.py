"""Machines and clouds that fail."""

import math
from itertools import pairwise

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.timed_cluster import DAY, HOUR, MINUTE


@pytest.mark.parametrize("step", ["preflight", "prove"])
def test_a_machine_that_fails_goes_back_and_another_is_taken(site, step):
    site.meanwhile[step] = lambda: site.faults.update(s1="ecc")
    site.submit(2)
    runs = site.every(MINUTE, 20 * MINUTE)
    assert [bool(report.failures(run)) for run in runs if run.nodes] == [True, False, False]
    assert (site.taken, site.queue) == (["s2"], [])


def test_a_machine_that_never_boots_is_powered_off_by_the_uuid_that_it_last_gave(site):
    site.scale(min=2)
    site.every(10 * MINUTE, HOUR)
    site.never_boots.add("s1")
    site.submit(2, length=DAY)
    site.every(MINUTE, 30 * MINUTE)
    assert (site.taken, site.queue, site.uuids_given) == (["s2"], [], ["uuid-s1"] * 2)


def test_a_silent_machine_that_was_on_already_keeps_its_power_and_is_named(site):
    site.on["s1"] = math.inf
    site.submit(2, length=DAY)
    runs = site.every(MINUTE, 30 * MINUTE)
    assert (sorted(site.members), site.queue, site.did("power_off")) == (["n1", "s2"], [], [])
    assert "not powered off" in runs[1].nodes["s1"].detail


def boot_late(site):
    site.never_boots.add("s1")
    assert site.scale(min=2).nodes["s1"].failed_step == "boot"
    site.on["s1"] = site.time


def test_one_that_boots_late_and_cannot_say_what_it_runs_keeps_its_power(site):
    def refuse(*_given, **_more):
        raise FleetError("sudo wants a password.")

    boot_late(site)
    site.describe_machine = refuse
    site.scale()
    assert site.did("power_off") == []


def test_one_that_has_joined_since_keeps_its_power_when_it_falls_silent(site):
    boot_late(site)
    site.meanwhile["prove"] = lambda: site.faults.update(s1="ecc")
    site.scale("add", nodes="s1", group=None)
    site.unreachable.add("s1")
    run = site.scale()
    assert (site.did("power_off"), site.did("stop"), run.nodes["s1"].outcome) == ([], [], "removed")


def test_a_hook_that_refuses_a_machine_which_never_booted_is_asked_once(site):
    site.never_boots = site.broken_switch = {"s1"}
    site.submit(2, length=DAY)
    site.every(MINUTE, HOUR)
    assert site.did("power_off") == ["s1"]


def test_a_job_on_an_unproven_instance_holds_up_no_growth(cloud):
    cloud.submit(2, length=DAY)
    cloud.meanwhile["arrival"] = cloud.dispatch
    assert list(cloud.scale(max=2).disturbed) == ["n2"]
    for size in (4, 6):
        cloud.submit(2, length=DAY)
        cloud.scale()
        cloud.dispatch()
        assert (len(cloud.members), cloud.queue, list(cloud.closed)) == (size, [], ["n2"])
    assert cloud.scale().is_uneventful
    cloud.pass_time(DAY)
    cloud.scale()
    assert (cloud.closed, cloud.did("prove")[-1]) == ({}, "n2")


def test_one_machine_that_cannot_be_powered_off_does_not_keep_the_others_on(site):
    site.scale(min=4)
    site.broken_switch.add("s1")
    site.every(5 * MINUTE, 2 * HOUR, max_unavailable=1)
    assert (sorted(site.on), sorted(site.members)) == (["n1", "s1"], ["n1"])
    site.broken_switch.clear()
    site.every(HOUR, 4 * HOUR)
    assert site.taken == []


@pytest.mark.parametrize("fault", ["capacity", "instances", "checks"])
def test_a_day_of_a_broken_cloud_runs_up_no_bill(cloud, fault):
    cloud.capacity, cloud.failing = 1 if fault == "capacity" else 99, fault == "instances"
    cloud.faults = dict.fromkeys(cloud.hosts[1:], "ecc" * (fault == "checks"))
    cloud.submit(8, length=9 * DAY)
    runs = cloud.every(5 * MINUTE, DAY)
    tries = [run.started for run in runs if run.sizing.get("size")]
    assert 5 < len(tries) < 15
    assert len(cloud.bought) < 7 + 15
    assert cloud.node_seconds - DAY < 4 * HOUR
    gaps = [b - a for a, b in pairwise(number for number, run in enumerate(runs) if run.sizing.get("size"))]
    assert gaps[-1] > 10 * gaps[0]

    cloud.capacity, cloud.failing, cloud.faults = 99, False, {}
    cloud.every(20 * MINUTE, 7 * HOUR)
    assert (len(cloud.taken), cloud.queue) == (7, [])


def test_what_a_cloud_grants_of_an_order_is_used(cloud):
    cloud.capacity = 3
    cloud.submit(6)
    assert "no capacity" in cloud.scale().error
    assert cloud.taken == ["n2", "n3"]


@pytest.mark.parametrize("scaler", ["Karpenter", "Cluster Autoscaler", "Slurm's power saving"])
def test_a_group_that_something_else_scales_is_refused(site, scaler):
    site.shows = {"scaled_by": {"n1": scaler}}
    site.submit(3)
    assert site.scale().error.startswith(f"{scaler} already scales n1 in p.")
    assert (site.changes, site.documents) == ([], {})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"group": None}, "fleet_group is not set"),
        ({"group": "pp"}, "No node is in a group named pp"),
        ({"nodes": "s1"}, "chooses its nodes itself"),
        ({"min": 3, "max": 2}, "fleet_max"),
        ({"min": -1}, "fleet_min"),
        ({"spare": -1}, "fleet_spare"),
        ({"idle_for": "soon"}, "fleet_idle_for"),
        ({"open": False}, "fleet_open=false"),
        ({"count": 3}, "fleet_count"),
        ({"exclude": "s11"}, "s11, which is no node"),
    ],
)
def test_bad_settings_are_refused_before_any_change(site, given, words):
    site.submit(3)
    assert words in site.scale(**given).error
    assert (site.changes, site.documents) == ([], {})


@pytest.mark.parametrize(
    ("given", "words"),
    [({"max": None}, "fleet_max is not set"), ({"limit": ["n1"]}, "--limit"), ({"select": "h100"}, "fleet_select")],
)
def test_a_cloud_needs_a_ceiling_and_takes_no_narrowing(cloud, given, words):
    assert words in cloud.scale(**given).error


def test_no_standby_machine_and_damaged_notes_are_said(site):
    site.documents["scaling"] = {"claim:x": 3}
    assert "damaged" in site.scale().error
    site.groups.clear()
    assert "standby_nodes is empty" in site.scale().error


def test_a_held_lock_fails_only_a_pass_that_has_something_to_do(site):
    remember = site.remember

    def behind_a_long_add(name, changes, expected=None):
        if changes:
            raise FleetError("The lock is held.", "Wait.", is_locked=True)
        return remember(name, changes, expected)

    site.remember, site.shows = behind_a_long_add, {"last_busy": {}}
    run = site.scale()
    assert (run.error, run.is_uneventful) == ("", True)
    assert (site.scale(min=2).error, site.changes) == ("The lock is held. Wait.", [])


def test_a_repeat_offender_that_a_pass_takes_goes_back(make):
    cluster = make()
    offender = cluster.hosts[1]
    cluster.documents["history"] = {f"node/{offender}": {"held": 1}}
    assert cluster.scale(min=2).nodes[offender].outcome == "repeat offender"
    cluster.scale()
    assert (list(cluster.billed), cluster.did("open")) == (["n1"], [])


def test_a_clouds_next_instance_does_not_inherit_the_faults_of_its_name(cloud):
    cloud.scale(min=2)
    cloud.faults["n2"] = "ecc"
    cloud.scale("sweep", sweep_drain=True)
    cloud.faults.clear()
    assert cloud.scale("resume", nodes="n2", group=None, max_faults=0).nodes["n2"].outcome == "repeat offender"
    cloud.scale("remove", nodes="n2", group=None)
    assert cloud.scale(min=2, max_faults=0).nodes["n2"].outcome == "added"
