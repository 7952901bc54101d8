"""Which messages a run sends, and which it spares people."""

import shutil

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from standins.listener import TOKEN, Listener
from standins.simulated_cluster import job
from standins.timed_cluster import DAY, HOUR, MINUTE


@pytest.fixture
def cluster(speaking, listener):
    return speaking(notify=listener.url)


def as_in_awx(cluster, workflow, **variables):
    run = cluster.play(workflow, **variables)
    shutil.rmtree(run.report_dir)
    return run


def test_a_drain_is_told_before_its_wait_with_whose_jobs_it_waits_for(cluster, listener):
    cluster.runs("n1", HOUR)
    _run, steps = cluster.start("remove", nodes="n1,n2", on_timeout="force", drain_timeout="2h")
    next(step for step in steps if step == "wait")
    assert listener.titles() == ["Drain started: n[1-2]"]
    assert "waits for the jobs of alice: job n1.0" in listener.last[0]
    assert "will be ENDED" in listener.last[0]
    list(steps)
    assert (listener.titles(), cluster.documents["told"]) == ([], {})


def test_a_roll_of_128_nodes_sends_two_messages_in_a_few_calls(speaking, listener):
    cluster = speaking(128, notify=listener.url)
    cluster.play("repair", group="p", reason="driver", max_unavailable=32)
    assert listener.titles() == ["Drain started: n1", "Node returned: n[1-128]"]
    assert "To follow: n[2-128]" in listener.last[0]
    assert cluster.calls.count("told") == 4


def test_a_play_sends_two_messages_whatever_its_serial(cluster, listener):
    hosts = ["n1", "n2", "n3"]
    for host in hosts:
        cluster.task_vars.update(ansible_play_hosts_all=hosts, ansible_play_batch=[host])
        assert (cluster.role("drain", host), cluster.role("resume", host)) == ({}, {})
    assert listener.titles() == ["Drain started: n1", "Node returned: n[1-3]"]
    cluster.role("drain", "n3")
    assert listener.titles() == ["Drain started: n3"]


def test_a_detached_drain_is_told_once(cluster, listener):
    cluster.occupy("n1", job(7))
    for _run in range(3):
        as_in_awx(cluster, "remove", nodes="n1", on_timeout="detach")
    assert listener.titles() == ["Drain started: n1"]
    cluster.open_by_hand("n1")
    as_in_awx(cluster, "remove", nodes="n1", on_timeout="detach")
    assert listener.titles() == ["Drain started: n1"]


def test_a_booking_is_told_once_and_before_its_window(cluster, listener):
    for _run in range(2):
        cluster.play("repair", nodes="n1", reason="x", window="Sat 02:00-06:00 UTC", on_timeout="detach")
    assert (listener.titles(), cluster.closed) == (["Drain started: n1"], {})
    assert "Booked from 2027-01-02 02:00 UTC: n1" in listener.last[0]


@pytest.mark.parametrize("drains", [False, True])
def test_nightly_sweeps_tell_of_a_fault_once_and_of_its_end(cluster, listener, drains):
    for _time in range(2):
        cluster.faults["n2"] = "temperature"
        for _night in range(3):
            as_in_awx(cluster, "sweep", sweep_drain=drains)
            cluster.pass_time(DAY)
        assert listener.titles() == ["Node failed: n2"]
        assert ("Check temperature" in listener.last[0], "Drain started: n2" in listener.last[0]) == (True, drains)
        cluster.faults.clear()
        for _night in range(2):
            as_in_awx(cluster, "sweep", sweep_drain=drains)
        assert listener.titles() == ["Node returned: n2"]


def test_another_node_or_another_check_is_news(cluster, listener):
    for faults in ({"n2": "ecc"}, {"n3": "ecc"}, {"n2": "xid"}):
        cluster.faults.update(faults)
        cluster.play("sweep")
    assert listener.titles() == ["Node failed: n2", "Node failed: n3", "Node failed: n2"]


def test_a_sweeps_brake_is_told_once(cluster, listener):
    cluster.faults = dict.fromkeys(cluster.hosts, "ecc")
    for _night in range(2):
        as_in_awx(cluster, "sweep", sweep_drain=True)
    assert listener.titles() == ["Node failed: n[1-8]", "Brake tripped: sweep"]


def test_a_rolls_brake_is_told(cluster, listener):
    cluster.after_reboot["n1"] = "ecc"
    cluster.play("repair", group="p", reason="driver")
    assert listener.titles() == ["Drain started: n1", "Node failed: n1", "Brake tripped: repair"]


def test_a_fault_does_not_wait_for_another_nodes_job(cluster, listener):
    cluster.runs("n2", DAY)
    cluster.addresses["n1"] = "n5"
    _run, steps = cluster.start("remove", nodes="n1,n2", drain_timeout="2d")
    next(step for step in steps if cluster.members["n2"].jobs == [] or "Node failed" in str(listener.messages))
    assert cluster.members["n2"].jobs
    list(steps)
    assert listener.titles().count("Node failed: n1") == 1


def test_a_drain_that_runs_out_of_time_fails_the_run_and_not_the_node(cluster, listener):
    cluster.occupy("n1", job(7))
    cluster.play("remove", nodes="n1", drain_timeout=60)
    assert listener.titles() == ["Drain started: n1", "Run failed: remove"]


@pytest.mark.parametrize("mistake", [{}, {"min": 3, "max": 2}, {"open": False}])
def test_a_pass_that_fails_each_minute_is_told_once_with_no_file(cluster, listener, mistake):
    for _pass in range(4):
        assert as_in_awx(cluster, "scale", group="p", **mistake).error
        cluster.pass_time(12 * HOUR)
    assert listener.titles() == ["Run failed: scale"]
    cluster.pass_time(DAY)
    as_in_awx(cluster, "scale", group="p", **mistake)
    assert listener.titles() == ["Run failed: scale"]


def test_a_cluster_that_is_down_is_told_once_for_each_outage(cluster, listener):
    for is_down in (True, True, False, True):
        cluster.is_down = is_down
        cluster.play("sweep")
        cluster.pass_time(MINUTE)
    assert listener.titles() == ["Run failed: sweep"] * 2


def test_a_failure_is_news_again_after_a_success(cluster, listener):
    for timeout in ("soon", "soon", "5m", "soon"):
        as_in_awx(cluster, "sweep", smoke_timeout=timeout)
    assert listener.titles() == ["Run failed: sweep"] * 2


@pytest.mark.parametrize(
    ("earlier", "workflow", "title"),
    [("status", "drain", "Drain started: n1"), ("drain", "resume", "Node returned: n1")],
)
def test_what_one_url_has_missed_is_sent_again_to_it_alone(cluster, listener, earlier, workflow, title):
    with Listener() as other:
        cluster.host_variables["fleet_notify"] = [other.url, listener.url]
        cluster.play(earlier, nodes="n1")
        listener.titles(), other.titles()
        listener.status = 500
        run = cluster.play(workflow, nodes="n1")
        assert (run.error, run.nodes["n1"].failed, "URL 2 of fleet_notify" in run.notes[-1]) == ("", False, True)
        listener.status = 200
        for _run in range(2):
            cluster.play(workflow, nodes="n1")
        assert (listener.titles(), other.titles()) == ([title], [title])
    assert TOKEN not in f"{vars(run)} {cluster.documents}"


def test_a_fault_that_was_not_delivered_is_told_by_the_sweep_that_finds_it_closed(cluster, listener):
    cluster.faults["n2"], listener.status = "ecc", 500
    cluster.play("sweep", sweep_drain=True)
    listener.status = 200
    for _night in range(2):
        cluster.play("sweep", sweep_drain=True)
    assert listener.titles() == ["Node failed: n2"]


def test_damaged_notes_are_replaced(cluster, listener):
    cluster.documents["told"] = {"a": 1, "b": ["x", "y"]}
    cluster.play("drain", nodes="n1")
    assert (listener.titles(), len(cluster.documents["told"])) == (["Drain started: n1"], 1)


def test_a_plan_says_nothing(cluster, listener, prom):
    cluster.faults["n2"] = "ecc"
    cluster.play("sweep", check=True, metrics_file=str(prom))
    assert (listener.titles(), cluster.documents, prom.exists()) == ([], {}, False)


@pytest.mark.parametrize("workflow", PLAYBOOKS)
def test_any_workflow_that_cannot_start_says_so(cluster, listener, workflow):
    run = cluster.play(workflow, nodes="n1", drain_timeout="soon")
    assert (listener.titles(), "fleet_drain_timeout" in listener.last[0]) == ([f"Run failed: {workflow}"], True)
    assert "may repeat" not in summary(run)


def test_a_new_node_that_is_a_member_before_it_is_proven_has_not_returned(cluster, listener):
    """As every instance of a cloud is."""
    cluster.close("n1", "joining")
    assert cluster.play("add", nodes="n1").nodes["n1"].outcome == "added"
    assert listener.titles() == []
