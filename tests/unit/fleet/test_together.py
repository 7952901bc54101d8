"""The nodes of a rack go out and return as one."""

import pytest
from standins.simulated_cluster import outcomes
from standins.timed_cluster import DAY, HOUR, REBOOT


@pytest.fixture
def racks(timed):
    timed.rack("n1", "n3")
    timed.rack("n2", "n4")
    return timed


def test_an_nvlink_domain_goes_as_one_by_default_and_also_as_the_first(racks):
    run = racks.play("repair", nodes="n[1-4]", max_unavailable=4)
    assert racks.batches == [["n1", "n3"], ["n2", "n4"]]
    assert "one unit first" in " ".join(run.plan)


def test_none_parts_them(racks):
    racks.play("repair", nodes="n[1-4]", max_unavailable=1, together="none")
    assert racks.batches == [["n1"], ["n2"], ["n3"], ["n4"]]


def test_a_unit_waits_for_its_last_job_and_holds_up_no_other(racks):
    racks.runs("n3", HOUR)
    racks.play("repair", nodes="n[1-4]", max_unavailable=4, drain_timeout=DAY)
    assert racks.when("open") == {"n2": REBOOT, "n4": REBOOT, "n1": HOUR + REBOOT, "n3": HOUR + REBOOT}


def test_a_unit_that_is_larger_than_the_forks_still_returns_as_one(racks):
    racks.forks = 1
    racks.play("repair", nodes="n1,n3")
    assert racks.batches == [["n1", "n3"]]


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"max_unavailable": 1}, "n1, n3 go together"), ({"together": "switch"}, "no selected node has that")],
)
def test_refuses_before_any_change(racks, variables, message):
    assert message in racks.play("repair", group="p", **variables).error
    assert racks.changes == []


def test_a_unit_whose_mate_is_left_out_is_not_begun(racks):
    racks.tells["n5"] = racks.tells["n1"]
    racks.meanwhile["admit"] = lambda: racks.set("n5", reason="held by hand")
    run = racks.play("repair", nodes="n[1-5]", max_unavailable=3)
    assert (racks.did("reboot"), racks.closed) == (["n2", "n4"], {})
    assert "together with n5" in run.nodes["n1"].detail


@pytest.mark.parametrize(("policy", "closed"), [("resume", []), ("fail", ["n1", "n3"]), ("detach", ["n1", "n3"])])
def test_no_node_is_repaired_while_its_mate_is_still_busy(racks, policy, closed):
    racks.runs("n3", DAY)
    racks.play("repair", nodes="n1,n3", reason="driver", on_timeout=policy)
    assert (racks.did("reboot"), list(racks.closed)) == ([], closed)
    racks.pass_time(DAY)
    run = racks.play("repair", nodes="n1,n3", reason="driver", on_timeout=policy)
    assert (outcomes(run), racks.batches[-1]) == ({"n1": "repaired", "n3": "repaired"}, ["n1", "n3"])


def test_with_backfill_an_empty_mate_is_not_rebooted_early(racks):
    racks.runs("n3", HOUR, DAY)
    racks.play("repair", nodes="n1,n3", backfill=True, drain_timeout=2 * DAY)
    assert racks.when("reboot") == {"n1": DAY, "n3": DAY}


def test_a_removal_keeps_a_unit_together_only_if_asked(racks):
    racks.runs("n3", HOUR)
    racks.runs("n4", 2 * HOUR)
    racks.play("remove", nodes="n1,n3", drain_timeout=DAY)
    racks.play("remove", nodes="n2,n4", drain_timeout=DAY, together="nvlink")
    assert racks.when("leave") == {"n1": 0, "n3": HOUR, "n2": 2 * HOUR, "n4": 2 * HOUR}
