"""Nothing disruptive begins outside fleet_window."""

import math
from datetime import datetime

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _window
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.simulated_cluster import NOON, outcomes
from standins.timed_cluster import DAY, HOUR

TONIGHT = "2026-12-30 20:00-23:00 UTC"


def utc(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp() if text else math.inf


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2027-01-09 08:00 Europe/Berlin", "2027-01-09 07:00", ""),
        ("2027-01-09T08:00:00 utc", "2027-01-09 08:00", ""),
        (" 2027-01-09  8:00 \u2013 9:30 america/new_york ", "2027-01-09 13:00", "2027-01-09 14:30"),
        ("Sat, Sun 22:00-06:00 UTC", "2027-01-02 22:00", "2027-01-03 06:00"),
        ("tuesdays 22:00-13:00 UTC", "2026-12-29 22:00", "2026-12-30 13:00"),
        ("Wed 08:00-12:00 UTC", "2027-01-06 08:00", "2027-01-06 12:00"),
        ("Fri-Mon 00:00-24:00 UTC", "2027-01-01 00:00", "2027-01-05 00:00"),
        ("daily 02:00-04:00 Asia/Tokyo", "2026-12-30 17:00", "2026-12-30 19:00"),
        # The clocks go forward, and back.
        ("2027-03-27 22:00-06:00 Europe/Berlin", "2027-03-27 21:00", "2027-03-28 04:00"),
        ("2027-10-30 22:00-06:00 Europe/Berlin", "2027-10-30 20:00", "2027-10-31 05:00"),
    ],
)
def test_a_window_is_read_as_people_type_it(text, start, end):
    assert _window.current_or_next(text, NOON) == (utc(start), utc(end))


@pytest.mark.parametrize(
    "text",
    [
        *("tonight", "Sat 22:00-06:00", "Sat 22:00 UTC", "Sat 22:00-06:00 EST", "Sat 22:00-06:00 Etc/GMT+2"),
        *("Sat 25:00-06:00 UTC", "Sa 22:00-06:00 UTC", "2027-02-30 08:00 UTC", "01/09/2027 08:00 UTC"),
        "9999-12-31 23:00-01:00 UTC",
    ],
)
def test_a_window_that_could_be_misread_is_refused(text):
    with pytest.raises(FleetError, match="fleet_window"):
        _window.current_or_next(text, NOON)


@pytest.mark.parametrize("workflow", ["repair", "remove"])
def test_a_window_that_is_over_changes_nothing(timed, workflow):
    run = timed.play(workflow, nodes="n1", window="2026-12-29 08:00-10:00 UTC")
    assert ("ended at 2026-12-29 10:00" in run.error, timed.changes) == (True, [])


@pytest.mark.parametrize("workflow", ["repair", "remove"])
@pytest.mark.parametrize(("platform", "books"), [("slurm", True), ("kubernetes", False)])
def test_a_run_waits_for_the_start_and_books_the_nodes_where_it_can(timed, workflow, platform, books):
    run = timed.play(workflow, nodes="n1,n2", window=TONIGHT, platform=platform)
    assert (report.failures(run), min(timed.when("close").values()), timed.leftovers) == ([], 8 * HOUR, [])
    assert timed.when("book") == ({"n1": 0, "n2": 0} if books else {})


@pytest.mark.parametrize(("platform", "booked"), [("slurm", {"n1": 8 * HOUR, "n2": 8 * HOUR}), ("kubernetes", {})])
def test_a_schedules_early_run_ends_at_once_and_books_no_more_than_the_budget(timed, platform, booked):
    given = {"group": "p", "reason": "driver", "window": TONIGHT, "on_timeout": "detach", "platform": platform}
    for _again in range(2):
        assert not report.failures(timed.play("repair", **given))
        assert (timed.time, timed.closed, timed.booked) == (NOON, {}, booked)
    timed.pass_time(8 * HOUR)
    timed.play("repair", **given)
    assert (timed.did("reboot"), timed.most_out, timed.leftovers) == (timed.hosts, 2, [])


@pytest.mark.parametrize("workflow", ["repair", "resume"])
@pytest.mark.parametrize(("hours_later", "gpus_out"), [(1, 0), (8, 2)])
def test_a_booked_nodes_gpus_are_in_service_until_its_time(timed, workflow, hours_later, gpus_out):
    given = {"nodes": "n1", "reason": "driver"}
    every_gpu = timed.play("repair", **given, window=TONIGHT, on_timeout="detach").gpus()["before"]
    timed.pass_time(hours_later * HOUR)
    assert timed.play(workflow, **given).gpus() == {"before": every_gpu - gpus_out, "after": every_gpu}


def test_a_booking_that_is_given_up_gives_its_gpus_back(timed):
    given = {"nodes": "n1", "reason": "driver", "window": TONIGHT, "on_timeout": "detach"}
    every_gpu = timed.play("repair", **given).gpus()["before"]
    timed.pass_time(DAY)
    assert timed.play("repair", **given).gpus() == {"before": every_gpu - 2, "after": every_gpu}
    assert timed.leftovers == []


def test_at_the_end_what_has_begun_is_finished_and_the_rest_goes_back_to_work(timed):
    timed.runs("n2", None)
    run = timed.play("repair", nodes="n1,n2", window="Wed 11:00-13:00 UTC", drain_timeout=DAY)
    assert (outcomes(run), timed.closed, timed.time) == ({"n1": "repaired", "n2": "pending"}, {}, NOON + HOUR)
    assert timed.members["n2"].busy


def test_the_next_window_takes_the_nodes_that_this_one_had_no_time_for(timed):
    given = {"group": "p", "reason": "driver", "window": "daily 12:00-12:15 UTC"}
    timed.play("repair", **given)
    assert (timed.did("reboot"), timed.closed) == (["n1", "n2", "n3"], {})
    timed.play("repair", **given)
    assert (timed.when("reboot")["n4"], timed.closed) == (DAY, {})


def test_a_node_whose_job_outlasts_the_window_is_not_closed_for_nothing(timed):
    timed.runs("n2", DAY)
    run = timed.play("repair", nodes="n1,n2", window="Wed 11:00-13:00 UTC")
    assert ("outlast" in run.nodes["n2"].detail, "n2" in timed.did("close")) == (True, False)


@pytest.mark.parametrize("window", ["Wed 11:00-13:00 UTC", "2026-12-30 11:00-13:00 UTC"])
@pytest.mark.parametrize("workflow", ["repair", "remove"])
def test_a_schedule_opens_the_node_that_a_window_has_ended_under(timed, workflow, window):
    timed.runs("n1", None)
    given = {"nodes": "n1", "reason": "driver", "window": window, "on_timeout": "detach"}
    timed.play(workflow, **given)
    assert list(timed.closed) == ["n1"]
    timed.pass_time(2 * HOUR)
    timed.play(workflow, **given)
    assert timed.leftovers == []


def test_force_ends_no_job_before_the_window_nor_after_it(timed):
    timed.runs("n1", None)
    timed.play("repair", nodes="n1", window=TONIGHT, on_timeout="force", drain_timeout="3h")
    assert (timed.did("force"), timed.leftovers) == ([], [])
    timed.play("repair", nodes="n1", window="daily 20:00-23:00 UTC", on_timeout="force", drain_timeout="1h")
    assert timed.when("force") == {"n1": DAY + 9 * HOUR}


def test_the_role_drain_hands_a_node_over_only_in_the_window(timed):
    assert (
        "the window opens"
        in timed.role("drain", "n2", window=TONIGHT, on_timeout="detach", platform="kubernetes")["n2"]
    )
    assert (timed.role("drain", "n1", window=TONIGHT), timed.when("close")) == ({}, {"n1": 8 * HOUR})
    timed.pass_time(DAY)
    assert "fleet_window ended" in timed.role("drain", "n3", window=TONIGHT)["n3"]
