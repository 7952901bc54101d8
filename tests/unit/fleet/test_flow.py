"""Each node goes on as soon as it is empty, behind the brakes, and at a cost that is shown."""

import itertools
import json
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import cost, report
from standins.simulated_cluster import Killed, outcomes
from standins.timed_cluster import DAY, HOUR, MINUTE, REBOOT, Timed

ROLL = {"group": "p", "reason": "driver", "drain_timeout": 7 * DAY}
SCHEDULED = {"group": "p", "reason": "driver", "on_timeout": "detach"}


def test_a_busy_node_holds_only_its_own_place(timed):
    timed.close("n1", "drained")
    timed.runs("n1", DAY)
    run = timed.play("repair", **{**ROLL, "group": None}, nodes="n[1-8]")
    opened = timed.when("open")
    assert (opened.pop("n1"), max(opened.values())) == (DAY + REBOOT, 7 * REBOOT)
    assert (report.failures(run), timed.most_out, timed.leftovers) == ([], 2, [])


def test_a_free_place_goes_to_the_node_that_is_now_to_be_empty_soonest(timed):
    for name, hours in (("n2", 1), ("n3", 2), ("n4", 3)):
        timed.runs(name, hours * HOUR)
    timed.meanwhile["reboot"] = lambda: timed.runs("n2", DAY)
    timed.play("repair", nodes="n[1-4]", max_unavailable=1, drain_timeout=2 * DAY)
    assert timed.when("reboot") == {"n1": 0, "n3": 2 * HOUR, "n4": 3 * HOUR, "n2": DAY}


def test_each_node_is_removed_as_soon_as_it_is_empty(timed):
    timed.runs("n2", 30)
    timed.runs("n3", DAY)
    timed.play("remove", nodes="n[1-3]", max_unavailable=3, drain_timeout=2 * DAY)
    assert timed.when("leave") == {"n1": 0, "n2": 30, "n3": DAY}


def test_where_leaving_restarts_services_nodes_that_are_nearly_empty_share_one_restart(timed):
    timed.results["plan_leave"] = {"restarts": True}
    timed.runs("n2", 30)
    timed.runs("n3", DAY)
    run = timed.play("remove", nodes="n[1-3]", max_unavailable=3, drain_timeout=2 * DAY)
    assert timed.when("leave") == {"n1": MINUTE, "n2": MINUTE, "n3": DAY}
    assert "share one restart" in " ".join(run.plan)


@pytest.mark.parametrize("is_bad", [False, True])
def test_one_node_goes_first_also_when_several_are_empty_at_once(timed, is_bad):
    for name in ("n1", "n2", "n3"):
        timed.close(name, "drained")
        timed.runs(name, HOUR)
    timed.after_reboot["n1"] = "driver" * is_bad
    timed.play("repair", nodes="n[1-3]", max_unavailable=3, drain_timeout=DAY)
    others = {} if is_bad else dict.fromkeys(("n2", "n3"), HOUR + REBOOT)
    assert timed.when("reboot") == {"n1": HOUR, **others}


@pytest.mark.parametrize("backfill", [False, True])
def test_the_brake_gives_back_the_nodes_that_it_has_not_touched(timed, backfill):
    timed.runs("n2", HOUR)
    for name in timed.hosts[2:]:
        timed.runs(name, DAY, 2 * DAY)
    timed.after_reboot["n2"] = "driver"
    run = timed.play("repair", **ROLL, max_unavailable=3, backfill=backfill)
    assert list(outcomes(run).values()) == ["repaired", "failed", *["pending"] * 6]
    assert (timed.closed, timed.booked, timed.did("reboot")) == ({"n2": "unhealthy"}, {}, ["n1", "n2"])
    assert not any(member.shunned for member in timed.members.values())


def carry(timed, times, **variables):
    runs = []
    for _ in range(times):
        runs.append(timed.play("repair", **SCHEDULED, **variables))
        timed.pass_time(HOUR)
    return runs


@pytest.mark.parametrize("backfill", [False, True])
def test_a_schedule_carries_a_roll_to_its_end(timed, hook, backfill):
    for hours, name in enumerate(timed.hosts[1:], 1):
        timed.runs(name, hours * HOUR, 2 * hours * HOUR)
    given = {"backfill": backfill, "hooks": {"after_drain": hook}}
    runs = carry(timed, 3, **given)
    (note,) = (note for note in timed.play("status").notes if "A roll" in note)
    assert "has done 2 of 8 nodes" in note
    assert "it ends at about 2026-12-31 02:10 UTC" in note
    runs += carry(timed, 14, **given)
    assert not any(map(report.failures, runs))
    assert (timed.did("reboot"), sorted(timed.did("after_drain"))) == (timed.hosts, timed.hosts)
    assert (timed.most_out, timed.leftovers, set(outcomes(runs[-1]).values())) == (2, [], {"unchanged"})


def test_a_schedule_stays_stopped_at_a_bad_node_and_does_not_repair_it_again(timed):
    for hours, name in enumerate(timed.hosts[1:], 1):
        timed.runs(name, hours * HOUR)
    timed.after_reboot["n2"] = "driver"
    runs = carry(timed, 6)
    assert (timed.did("reboot"), timed.closed) == (["n1", "n2"], {"n2": "unhealthy"})
    assert all(map(report.failures, runs[1:]))
    assert not any(member.shunned for member in timed.members.values())


def test_pods_are_steered_from_the_nodes_in_line_only_while_the_roll_goes_on(timed):
    seen = []
    timed.meanwhile["reboot"] = lambda: seen.extend(name for name, member in timed.members.items() if member.shunned)

    timed.play("repair", nodes="n[1-4]", platform="kubernetes")
    assert ({"n2", "n3", "n4"} <= set(seen) <= {"n1", "n2", "n3", "n4"}, timed.leftovers) == (True, [])


@pytest.mark.parametrize(
    ("workflow", "selection", "left"),
    [
        ("repair", {"nodes": "n[1-3]"}, "n1 n3"),
        ("repair", {"group": "p"}, "n1 n3 n4 n5 n6 n7 n8"),
        ("drain", {"idle": True, "max_unavailable": 8}, "n1 n3 n4 n5 n6 n7 n8"),
        ("remove", {"group": "p", "count": 1, "max_unavailable": 8}, "n1 n3 n4 n5 n6 n7 n8"),
        ("sweep", {}, "n1 n3 n4 n5 n6 n7 n8"),
        ("status", {}, "n1 n3 n4 n5 n6 n7 n8"),
        ("preflight", {"nodes": "n[1-3]"}, "n1 n3"),
    ],
)
def test_fleet_exclude_leaves_a_node_out_and_a_misspelt_one_stops_the_run(timed, workflow, selection, left):
    assert "fleet_exclude has m2" in timed.play(workflow, **selection, exclude="m2").error
    assert timed.changes == []
    run = timed.play(workflow, **selection, exclude="n2")
    assert (run.error, sorted(run.nodes)) == ("", left.split())


@pytest.mark.parametrize(
    ("workflow", "selection"),
    [("repair", {"nodes": "n1"}), ("repair", {"group": "p"}), ("sweep", {}), ("preflight", {"nodes": "n1"})],
)
def test_to_exclude_every_node_is_refused_by_that_name(timed, workflow, selection):
    assert "fleet_exclude" in timed.play(workflow, **selection, exclude="n[1-8]").error


def test_a_saved_plan_keeps_what_it_excluded(timed):
    plan = timed.plan("repair", nodes="n[1-3]", exclude="n2")
    assert "fleet_exclude" in timed.play("repair", plan=plan, exclude="n3").error
    assert outcomes(timed.play("repair", plan=plan)) == {"n1": "repaired", "n3": "repaired"}


def test_a_healthy_node_stays_open_for_short_jobs_until_its_last_one_ends(timed):
    timed.runs("n1", HOUR, DAY)
    timed.play("repair", nodes="n1", backfill=True, drain_timeout=2 * DAY)
    assert (timed.when("book"), timed.when("close"), timed.when("reboot")) == ({"n1": 0}, {"n1": DAY}, {"n1": DAY})
    assert timed.leftovers == []


@pytest.mark.parametrize(("is_faulty", "limit"), [(True, DAY), (False, None)])
def test_a_faulty_node_takes_no_backfill_nor_does_one_whose_job_has_no_limit(timed, is_faulty, limit):
    timed.runs("n1", HOUR, limit)
    if is_faulty:
        timed.close("n1", "joining")
        timed.open_by_hand("n1")
    timed.play("repair", nodes="n1", backfill=True, on_timeout="detach")
    assert (list(timed.closed), timed.booked) == (["n1"], {})


def test_a_booking_moves_earlier_and_never_later(timed):
    starts = []
    for hours in (10, 20, 5):
        timed.runs("n1", HOUR, hours * HOUR)
        timed.play("repair", nodes="n1", backfill=True, on_timeout="detach")
        starts.append(timed.booked["n1"] / HOUR)
    assert starts == [10, 10, 5]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"signal": "KILL"}, "that a job can catch"),
        ({"signal": "9"}, "that a job can catch"),
        ({"grace": "2h"}, "over an hour"),
        ({"grace": "soon"}, "fleet_grace"),
        ({"signal": "USR1", "platform": "kubernetes"}, "it sends TERM"),
        ({"backfill": True, "platform": "kubernetes"}, "Unset fleet_backfill"),
    ],
)
def test_what_cannot_be_done_for_the_jobs_is_refused_before_any_change(timed, variables, message):
    assert message in timed.play("repair", nodes="n1", on_timeout="force", **variables).error
    assert timed.changes == []


@pytest.mark.parametrize(
    ("variables", "said"),
    [({"signal": "b:sigusr1"}, "120 s after the signal B:USR1"), ({"grace": "5m"}, "300 s after the signal TERM")],
)
def test_the_plan_says_what_warning_jobs_get(timed, variables, said):
    assert said in " ".join(timed.play("repair", check=True, nodes="n1", on_timeout="force", **variables).plan)


@pytest.mark.parametrize(
    ("limit", "backfill", "said"),
    [
        (3 * HOUR, False, "done at about 2026-12-30 15:30 UTC, with about 3.0 GPU-hours idle"),
        (3 * HOUR, True, "done at about 2026-12-30 15:30 UTC, with about 1.0 GPU-hours idle"),
        (None, False, "done no sooner than 2026-12-30 13:30 UTC, with at least 1.0 GPU-hours idle"),
    ],
)
def test_the_plan_foresees_the_end_and_the_idle_gpus(timed, limit, backfill, said):
    timed.runs("n1", HOUR, limit)
    assert said in " ".join(timed.play("repair", check=True, nodes="n1", backfill=backfill).plan)


def test_the_report_has_the_idle_hours_the_timeline_and_the_versions(timed):
    timed.runs("n1", HOUR, 3 * HOUR)
    timed.tells["n1"] = {"versions": {"driver": "570", "kernel": "6.8"}}
    timed.results["preflight"] = {"profile": {"version": 1, "driver": "580", "kernel": "6.8"}}
    run = timed.play("repair", nodes="n1", drain_timeout=DAY)
    written = json.loads(Path(report.write(run, None)["report"]).read_text())
    # One GPU for two hours, and both for the reboot.
    assert written["idle_gpu_hours"] == 2.33
    node = written["nodes"]["n1"]
    times = {name: moment[11:16] for name, moment in node["timeline"].items()}
    assert times == {"closed": "12:00", "empty": "15:00", "ended": "15:10"}
    assert (node["versions"]["before"]["driver"], node["versions"]["after"]["driver"]) == ("570", "580")


@pytest.mark.parametrize("backfill", [False, True])
def test_a_node_that_empties_during_anothers_reboot_is_idle_from_then(timed, backfill):
    timed.runs("n2", HOUR)
    timed.runs("n3", HOUR + MINUTE, HOUR + MINUTE)
    run = timed.play("repair", nodes="n[1-3]", drain_timeout=DAY, backfill=backfill)
    assert cost.idle_gpu_hours(run) == round(2 * (4 * REBOOT - MINUTE) / HOUR, 2)
    assert cost.timeline(run.nodes["n3"])["empty"] == "2026-12-30T13:01:00Z"


@pytest.mark.usefixtures("timed")
@pytest.mark.parametrize("policy", ["fail", "detach"])
def test_after_a_kill_at_any_step_the_same_command_finishes_the_roll(policy):
    given = {**ROLL, "window": "2026-12-30 14:00-23:00 UTC", "backfill": True, "max_unavailable": 3}
    given.update(on_timeout=policy, drain_timeout=DAY * (policy == "fail"))
    for changes in itertools.count(1):
        cluster = Timed(5)
        cluster.rack("n1", "n2")
        cluster.runs("n2", HOUR, 3 * HOUR)
        cluster.runs("n4", HOUR, 4 * HOUR)
        cluster.dies_after = changes
        for _run in range(8):
            try:
                run = cluster.play("repair", **given)
            except Killed:
                continue
            assert not report.failures(run), changes
            if set(outcomes(run).values()) <= {"repaired", "unchanged"}:
                break
            cluster.pass_time(HOUR)
        # A reboot under a job fails in the cluster itself.
        assert (sorted(cluster.did("reboot")), cluster.did("force"), cluster.leftovers) == (cluster.hosts, [], [])
        assert cluster.most_out <= 3
        assert min(cluster.when("close").values()) >= 2 * HOUR
        if len(cluster.changes) < changes:
            break
    assert changes > 20
