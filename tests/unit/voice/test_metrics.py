"""The file for node exporter."""

import multiprocessing
import os

import pytest
from standins.simulated_cluster import NOON
from standins.timed_cluster import HOUR


@pytest.fixture
def cluster(speaking, prom):
    return speaking(4, metrics_file=str(prom), max_unavailable=2, sweep_max_failing=2)


def test_a_fault_shows_from_its_sweep_until_its_repair(cluster, series):
    cluster.faults["n2"] = "ecc"
    cluster.play("sweep", sweep_drain=True)
    cluster.pass_time(HOUR)
    cluster.play("sweep", nodes="n1")
    cluster.play("drain", nodes="n3")
    assert list(series("node_state", "node", "state")) == ["n1 open", "n2 unhealthy", "n3 drained", "n4 open"]
    assert series("node_closed_timestamp_seconds", "node") == {"n2": NOON, "n3": NOON + HOUR}
    assert series("node_check_failing", "cluster", "node", "check") == {"lab n2 ecc": 1}

    cluster.play("repair", nodes="n2")
    assert (series("node_check_failing"), list(series("node_closed_timestamp_seconds", "node"))) == ({}, ["n3"])
    assert series("last_run_success", "workflow") == {"sweep": 1, "drain": 1, "repair": 1}


def test_promtool_takes_every_metric(cluster, prom, promtool):
    cluster.after_reboot["n1"] = "ecc"
    cluster.play("repair", group="p", reason="driver")
    lines = prom.read_text().splitlines()
    assert {line.split()[2] for line in lines if line[0] == "#"} == {
        line.partition("{")[0] for line in lines if line[0] != "#"
    }
    assert 'gpufleet_last_run_braked{cluster="lab",group="p",workflow="repair"} 1.0' in lines
    promtool("check", "metrics", text=prom.read_text())


def test_idle_time_adds_up(cluster, series):
    for name in ("n1", "n2"):
        cluster.play("repair", nodes=name, reason="driver")
    assert series("idle_gpu_seconds_total", "workflow") == {"repair": pytest.approx(2 * 2 * 600, rel=0.02)}


def test_a_node_that_has_left_takes_its_series_along(cluster, prom):
    cluster.faults = {"n1": "ecc", "n2": "ecc"}
    cluster.play("sweep", sweep_drain=True)
    cluster.play("remove", nodes="n1")
    assert ('"n1"' in prom.read_text(), prom.read_text().count('"n2"')) == (False, 3)
    del cluster.members["n2"]
    cluster.play("status")
    assert '"n2"' not in prom.read_text()


def test_a_long_run_shows_its_drain_at_once_and_brings_back_no_old_state(cluster, series):
    cluster.runs("n1", HOUR)
    _run, steps = cluster.start("remove", nodes="n1", drain_timeout="2h")
    next(step for step in steps if step == "wait")
    assert "n1 removing" in series("node_state", "node", "state")
    cluster.play("drain", nodes="n2")
    list(steps)
    assert list(series("node_state", "node", "state")) == ["n2 drained", "n3 open", "n4 open"]


def test_clusters_share_the_file_at_the_same_time(speaking, prom, series):
    def play(name):
        cluster = speaking(2, metrics_file=str(prom))
        cluster.name = name
        for _run in range(5):
            cluster.play("repair", nodes="n1")

    processes = [multiprocessing.get_context("fork").Process(target=play, args=[name]) for name in "abcd"]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert series("idle_gpu_seconds_total", "cluster") == dict.fromkeys("abcd", 5 * round(0.33 * HOUR))
    assert len(series("node_state", "cluster", "node")) == 8


def test_two_clusters_of_one_name_keep_apart(cluster, series):
    cluster.play("status")
    cluster.play("status", controller="n1")
    assert list(series("node_state", "cluster")) == ["lab", "lab@n1"]


def test_a_run_that_cannot_start_shows_as_failed_until_one_does(cluster, series):
    for mistake, expected in [(True, {"/srv/hosts": 0}), (False, {"lab": 1}), (True, {"lab": 0})]:
        cluster.play("sweep", smoke_timeout="soon" if mistake else "5m")
        assert series("last_run_success", "cluster") == expected
    assert len(series("node_state", "node")) == 4


@pytest.mark.parametrize("damage", [b"\xff\0", b'gpufleet_node_state{node="n', b"gpufleet_node_state 1\n"])
def test_a_damaged_file_is_replaced_by_one_that_anybody_can_read(cluster, prom, series, damage):
    prom.write_bytes(damage)
    umask = os.umask(0o077)
    try:
        run = cluster.play("status")
    finally:
        os.umask(umask)
    assert (len(series("node_state", "node")), prom.stat().st_mode & 0o777) == (4, 0o644)
    assert "was damaged" in run.notes[-1]


@pytest.mark.parametrize(("path", "words"), [("hosts.yml", "ends in .prom"), ("absent/a.prom", "Create it")])
def test_a_path_that_cannot_work_is_refused_and_told(cluster, listener, path, words):
    run = cluster.play("drain", nodes="n1", metrics_file=path, notify=listener.url)
    assert (words in run.error, cluster.changes, listener.titles()) == (True, [], ["Run failed: drain"])


def test_a_write_that_fails_later_is_only_a_note(cluster, prom):
    run, steps = cluster.start("drain", nodes="n1")
    prom.mkdir()
    list(steps)
    assert (run.error, list(cluster.closed), "could not be written" in run.notes[-1]) == ("", ["n1"], True)


def test_a_pass_with_nothing_to_do_renews_the_file_in_three_calls(cluster, listener, series):
    cluster.groups["standby_nodes"] = cluster.hosts
    run = cluster.play("scale", group="p", min=4, notify=listener.url)
    assert (run.error, run.is_uneventful, listener.titles()) == ("", True, [])
    assert len(cluster.calls) <= 3
    assert (series("last_run_success", "workflow", "group"), len(series("node_state", "node"))) == ({"scale p": 1}, 4)
