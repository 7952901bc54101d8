"""What the workflows make of the GPUs' speeds, on the simulated cluster."""

import json

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed import measurement
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.limits import Limits
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.fabric import measured
from standins.simulated_cluster import Cluster, outcomes


def resumed(speed, stored=(), **variables):
    cluster = Cluster(4)
    cluster.close("n1", "drained")
    cluster.speeds["n1"] = speed
    cluster.stored_speeds = {f"n{number}": found for number, found in enumerate(stored, 2)}
    run = cluster.play("resume", nodes="n1", **variables)
    assert not run.error
    node = run.nodes["n1"]
    assert cluster.members["n1"].open is not node.failed
    return next(check for check in node.checks if check["name"] == "gpu_speed"), cluster


@pytest.mark.parametrize(("share", "status"), [(0.91, "pass"), (0.9, "warn"), (0.71, "warn"), (0.7, "fail")])
def test_the_default_limits(share, status):
    check, cluster = resumed(measured(1, share))
    assert (check["status"], cluster.closed) == (status, {"n1": "unhealthy"} if status == "fail" else {})


def test_the_marker_names_the_gpu_and_its_figures():
    _check, cluster = resumed(measured(1, 0.6))
    said = "GPU 1 (0000:01:00.0) is slow in arithmetic: 36 TFLOP/s, 60% of the 60 of its twins"
    assert said in cluster.members["n1"].reason


def test_half_the_twins_do_not_drag_the_median():
    check, _cluster = resumed(measured(0.6, 1, 0.6, 1, 0.6, 1, 0.6, 1))
    assert check["message"].count("is slow") == 4


def test_nor_do_slow_members():
    assert Limits().typical([50, 51, 52, 53, 94, 98, 100, 101, 102]) == 100


def test_a_node_that_is_slow_throughout_fails_against_the_members():
    check, _cluster = resumed(measured(0.6, 0.6), [measured(), measured(0.6, 0.6), measured()])
    assert (check["status"], "of the members" in check["message"]) == ("fail", True)


def test_and_against_a_baseline_that_a_benchmark_saved(tmp_path):
    cluster = Cluster(2)
    cluster.speeds = dict.fromkeys(cluster.hosts, measured())
    cluster.play("benchmark", save_baseline=str(tmp_path / "saved.json"))
    check, _cluster = resumed(measured(0.6, 0.6), baseline=str(tmp_path / "saved.json"))
    assert (check["status"], "of the baseline" in check["message"]) == ("fail", True)


def test_a_baseline_with_no_speeds_still_serves(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps({"format": 1, "profiles": [{"version": 1, "model": "H100"}]}))
    assert resumed(measured(), baseline=str(tmp_path / "old.json"))[0]["status"] == "pass"


@pytest.mark.parametrize(
    "speed",
    [
        measured(0.3, 0.3, model="A100"),
        measured(host_to_device=0.5, gpu_to_gpu=0.5, machine="An older server"),
        measured(1, {"host_to_device": 0.5, "gpu_to_gpu": 0.1, "wiring": "x8"}),
    ],
)
def test_what_is_built_otherwise_is_not_slow(speed):
    assert resumed(speed, [measured(), measured()])[0]["status"] == "pass"


def test_over_pcie_a_gpu_whose_peers_are_all_far_is_not_slow():
    speed = measured(1, 1, {"gpu_to_gpu": 0.6}, wiring="x16")
    assert resumed(speed, [speed])[0]["status"] == "pass"


@pytest.mark.parametrize(
    ("why", "status"), [("shared", "skip"), ("busy", "skip"), ("CUDA_ERROR_LAUNCH_FAILED", "warn")]
)
def test_a_gpu_that_is_not_judged_is_neither_passed_nor_failed(why, status):
    check, _cluster = resumed(measured(1, {"arithmetic": 0.1, "unjudged": why}), [measured()])
    assert (check["status"], why in check["message"]) == (status, True)


def test_a_gpu_is_not_its_own_reference():
    assert resumed(measured(0.3))[0]["status"] == "skip"


def test_a_hardware_error_under_load_fails():
    assert resumed(measured(1, {"fault": "CUDA_ERROR_ECC_UNCORRECTABLE"}))[0]["status"] == "fail"


def test_a_measuring_that_gave_nothing_opens_the_node_and_says_so():
    cluster = Cluster(2)
    cluster.close("n1", "drained")
    run = cluster.play("resume", nodes="n1")
    assert (outcomes(run), "The measuring gave no result" in summary(run)) == ({"n1": "resumed"}, True)


@pytest.mark.parametrize(
    ("variables", "status"),
    [
        ({"speed_fail": " 50 %"}, "warn"),
        ({"speed_warn": "45%", "speed_fail": "50%"}, "pass"),
        ({"preflight": {"regrade": {"gpu_speed": "warn"}}}, "warn"),
        ({"preflight": {"skip": ["speed"]}}, "skip"),
    ],
)
def test_the_operator_can_grade_it(variables, status):
    assert resumed(measured(1, 0.6), **variables)[0]["status"] == status


@pytest.mark.parametrize("value", [0.1, 10, "0%", "40%", "ten", "101%"])
def test_a_limit_that_is_ambiguous_or_out_of_order_is_refused(value):
    assert "fleet_speed_warn" in Cluster(2).play("benchmark", speed_warn=value).error


def test_a_repair_that_leaves_a_node_slow_stops_the_roll():
    cluster = Cluster(4)
    cluster.speeds = dict.fromkeys(cluster.hosts, measured(0.5, 0.5))
    cluster.stored_speeds = dict.fromkeys(cluster.hosts, measured())
    run = cluster.play("repair", group="p")
    assert (sorted(outcomes(run).values()), cluster.closed) == (["failed", *["pending"] * 3], {"n1": "unhealthy"})


@pytest.mark.parametrize("stored", [None, [], {"version": 2, "gpus": []}, {"version": 1, "gpus": [{"bus": "a"}]}])
def test_what_is_stored_wrongly_is_no_reference(stored):
    assert measurement.references({"other": stored}, {"new": measured()}) == {}


@pytest.mark.parametrize("value", ["NaN", "Infinity", "0", "-1", '"60"'])
def test_a_figure_that_cannot_be_is_dropped(value):
    line = f'gpufleet-speed/1 {{"gpus":[{{"bus":"a","model":"H100","memory":{value}}}]}}'
    assert measurement.in_output(f"0: noise\n0: {line}\n")["gpus"] == [{"bus": "a", "model": "H100"}]
