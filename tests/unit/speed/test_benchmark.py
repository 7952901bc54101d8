"""benchmark_nodes on the simulated cluster."""

import json
import random
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.fabric import measured
from standins.simulated_cluster import Cluster, job, outcomes

ACROSS = {"acceptance_command": "all_reduce_perf"}


@pytest.fixture
def cluster():
    found = Cluster(8)
    found.speeds = dict.fromkeys(found.hosts, measured())
    return found


def unusual(run):
    return {name: outcome for name, outcome in outcomes(run).items() if outcome != "passed"}


def test_a_healthy_cluster_passes_and_nothing_closes(cluster):
    run = cluster.play("benchmark", **ACROSS)
    assert (unusual(run), report.failures(run), cluster.closed) == ({}, [], {})
    assert "60 TFLOP/s arithmetic" in summary(run)
    assert cluster.stored_speeds.keys() == set(cluster.hosts)


def test_a_slow_gpu_and_a_slow_link_are_named_and_stay_open(cluster):
    cluster.speeds["n2"], cluster.fabric.nodes = measured(1, 0.6), {"n5": 0.4}
    run = cluster.play("benchmark", **ACROSS)
    assert (unusual(run), cluster.closed) == ({"n2": "unhealthy", "n5": "unhealthy"}, {})
    assert "GPU 1" in run.nodes["n2"].detail
    assert "beside the healthy" in run.nodes["n5"].detail
    assert "fleet_benchmark_drain=true" in run.nodes["n5"].remedy


def test_on_request_they_are_drained_within_the_budget_and_no_sweep_reopens_them(cluster):
    cluster.speeds["n2"], cluster.fabric.nodes = measured(1, 0.6), {"n5": 0.4}
    run = cluster.play("benchmark", **ACROSS, benchmark_drain=True, max_unavailable=1)
    assert (unusual(run), cluster.closed) == ({"n2": "drained", "n5": "unhealthy"}, {"n2": "unhealthy"})
    assert "fleet_max_unavailable" in run.nodes["n5"].remedy
    cluster.play("sweep", sweep_drain=True)
    assert cluster.closed == {"n2": "unhealthy"}


def test_a_sweeps_setting_drains_nothing_here(cluster):
    cluster.speeds["n2"] = measured(1, 0.6)
    cluster.play("benchmark", sweep_drain=True)
    assert cluster.closed == {}


def test_too_many_at_once_are_not_drained(cluster):
    cluster.speeds.update(dict.fromkeys(["n1", "n2", "n3"], measured(1, 0.6)))
    run = cluster.play("benchmark", benchmark_drain=True, max_unavailable=8)
    assert ("fleet_sweep_max_failing" in run.error, cluster.closed) == (True, {})


def test_a_node_that_another_run_closes_meanwhile_is_left_to_it(cluster):
    cluster.speeds["n2"] = measured(1, 0.6)
    cluster.meanwhile["resurvey"] = lambda: cluster.close("n2", "removing")
    cluster.play("benchmark", benchmark_drain=True)
    assert cluster.closed == {"n2": "removing"}


def test_the_ends_of_a_slow_path_are_named_and_never_drained(cluster):
    cluster.fabric.paths = {("n1", "n2"): 0.3}
    run = cluster.play("benchmark", **ACROSS, benchmark_drain=True)
    assert (unusual(run), cluster.closed) == ({"n1": "slow link", "n2": "slow link"}, {})
    assert report.failures(run)


def test_busy_and_closed_nodes_are_left_out_which_fails_only_if_they_were_named(cluster):
    cluster.occupy("n1", job(1))
    cluster.close("n2", "drained")
    cluster.meanwhile["benchmark"] = lambda: cluster.occupy("n3", job(2))
    run = cluster.play("benchmark")
    assert (unusual(run), report.failures(run)) == (dict.fromkeys(["n1", "n2", "n3"], "left out"), [])
    assert len(report.failures(cluster.play("benchmark", nodes="n1,n2,n4"))) == 2


def test_a_run_that_measures_nothing_fails(cluster):
    for name in cluster.hosts:
        cluster.occupy(name, job(1))
    run = cluster.play("benchmark")
    assert "No node is idle" in run.error
    assert "it runs a job" in summary(run)


def test_shared_gpus_are_left_alone(cluster):
    cluster.gpus["n1"] = [{}]
    assert unusual(cluster.play("benchmark")) == {"n1": "left out"}


@pytest.mark.parametrize(
    ("trouble", "outcome"),
    [("python3: not found", "not measured"), (None, "not measured"), ("GPU 0: 1 of 9 results are wrong", "drained")],
)
def test_an_error_of_the_checker_is_no_fault_of_the_node_and_no_success(cluster, trouble, outcome):
    del cluster.speeds["n4"]
    cluster.trouble = {"n4": trouble} if trouble else {}
    run = cluster.play("benchmark", benchmark_drain=True)
    assert (unusual(run), len(report.failures(run))) == ({"n4": outcome}, 1)
    assert bool(cluster.closed) is (outcome == "drained")


@pytest.mark.parametrize("fail_on", ["fail", "warn"])
def test_nor_is_one_gpu_that_could_not_be_measured(cluster, fail_on):
    cluster.speeds["n4"] = measured(1, {"unjudged": "CUDA_ERROR_LAUNCH_FAILED"})
    run = cluster.play("benchmark", benchmark_drain=True, preflight={"fail_on": fail_on})
    assert (unusual(run), cluster.closed) == ({"n4": "not measured"}, {})


def test_a_lone_node_says_what_it_was_compared_with(cluster):
    assert "compared only with its twins" in cluster.play("benchmark", nodes="n1").nodes["n1"].detail


def test_a_command_that_fails_everywhere_fails_the_run_and_drains_none(cluster):
    cluster.fabric.crashing = set(cluster.hosts)
    run = cluster.play("benchmark", **ACROSS, benchmark_drain=True, sweep_max_failing="100%")
    assert ("fleet_acceptance_command" in run.error, cluster.closed) == (True, {})
    assert set(outcomes(run).values()) == {"not measured"}


def test_a_lone_node_has_no_link_test_and_says_so(cluster):
    assert outcomes(cluster.play("benchmark", nodes="n1", **ACROSS)) == {"n1": "not measured"}


def test_check_mode_runs_no_job(cluster):
    cluster.occupy("n1", job(1))
    run = cluster.play("benchmark", check=True, **ACROSS)
    assert set(outcomes(run).values()) == {"left out", "would measure"}
    assert (cluster.fabric.rounds, cluster.stored_speeds, cluster.saved) == (0, {}, None)


def test_the_page_marks_the_outliers(cluster):
    cluster.speeds["n2"], cluster.fabric.nodes = measured(1, 0.6), {"n5": 0.8}
    paths = report.write(cluster.play("benchmark", **ACROSS), None)
    page = Path(paths["page"]).read_text()
    assert (page.count("<svg"), page.count('class="mark fail"'), page.count('class="mark warn"')) == (5, 1, 1)
    assert "n2 GPU 1: 36 TFLOP/s, 60%" in page
    assert json.loads(Path(paths["report"]).read_text())["nodes"]["n2"]["profile"]["speed"] == cluster.speeds["n2"]


def test_among_512_noisy_nodes_only_the_slow_gpus_are_named():
    cluster, noise = Cluster(512), random.Random(1)
    slow = noise.sample(cluster.hosts, 5)
    cluster.speeds = {name: measured(*[1] * 7, 0.8 if name in slow else 1, noise=noise) for name in cluster.hosts}
    run = cluster.play("benchmark")
    assert {name for name, node in run.nodes.items() if node.checks[-1]["status"] != "pass"} == set(slow)
