"""Exit 0 means that what was asked is so, and every job that a run has harmed is named."""

import json
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report, settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.problem import problem_of
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import Killed, job, outcomes


@pytest.mark.parametrize("workflow", ["repair", "remove"])
def test_every_job_that_force_ends_is_in_the_table_the_report_the_page_and_the_artifact(cluster, workflow):
    cluster.occupy("n1", *map(job, range(1, 13)))
    cluster.results["prove"] = {"details": {"n1": "smoke job passed"}}
    run = cluster.play(workflow, nodes="n1", on_timeout="force")
    run.started = "2027-01-01T00:00:00Z"
    paths = report.write(run, None)
    written = json.loads(Path(paths["report"]).read_text())
    expected = [("n1", str(number), "alice", "ended by force") for number in range(1, 13)]
    for found in (written, report.artifacts(run, [], "", None)["gpufleet_outcome"]):
        assert [(one["node"], one["id"], one["user"], one["fate"]) for one in found["disturbed"]] == expected
    assert len(written["nodes"]["n1"]["jobs"]) == 12
    assert "ended by force: job 12 (alice)" in summary(run)
    assert "n1: job 12 (alice), ended by force" in Path(paths["page"]).read_text()


def test_an_eviction_is_named_even_if_its_step_then_fails(cluster):
    evicted = {"n1": [{"id": "web/a", "user": "web", "text": "pod web/a", "fate": "evicted"}]}
    cluster.results["wait"] = {"failed": True, "msg": "The API server does not answer.", "disturbed": evicted}
    assert "evicted: pod web/a" in summary(cluster.play("repair", nodes="n1"))


def test_a_job_that_got_onto_an_unproven_node_fails_the_run(cluster):
    cluster.close("n1", "drained")
    cluster.results["prove"] = {"intruders": {"n1": [job(7)]}}
    assert "n1: job 7 (alice) got on while it was not proven" in report.failures(cluster.play("resume", nodes="n1"))[0]


@pytest.mark.parametrize("workflow", ["sweep", "publish", "repair"])
def test_a_worker_that_the_inventory_lacks_is_a_row_and_no_success(cluster, workflow):
    cluster.hosts = ["n1", "n2"]
    cluster.results["discover"] = {"ansible_facts": {"accelerators": {"devices": [], "nvml_error": ""}}}
    run = cluster.play(workflow, group="p")
    assert [name for name, node in run.nodes.items() if node.failed] == [f"n{number}" for number in range(3, 9)]
    assert "not in the inventory" in report.failures(run)[0]


def test_a_check_in_which_every_node_fails_makes_no_plan(cluster):
    cluster.close("n1", "drained")
    cluster.faults["n1"] = "ecc"
    cluster.play("resume", check=True, nodes="n1")
    assert cluster.saved is None


@pytest.mark.parametrize(
    "name",
    ["fleet_ndoes", "fleet_node", "fleet_nods", "fleet_opne", "flet_nodes", "fleetnodes", "FLEET_NODES", "feelt_nodes"],
)
def test_a_near_miss_is_refused(name):
    with pytest.raises(FleetError, match=r"Did you mean fleet_(nodes|open)"):
        settings.refuse_mistakes({name: "n1"})


@pytest.mark.parametrize("name", ["fleet_name", "fleet_owner", "gpufleet_group", "left_nodes", "fleet_hook_nodes"])
def test_the_operators_own_variables_are_not(name):
    assert settings.refuse_mistakes({name: "n1"}) is None


def test_a_near_miss_among_a_hosts_own_variables_is_refused(cluster):
    cluster.host_variables["fleet_expected_gpu"] = 8
    assert "Did you mean fleet_expected_gpus" in cluster.play("sweep").error


@pytest.mark.parametrize("name", ["fleet_hosts", "nodes"])
def test_an_unknown_extra_variable_never_means_every_node(cluster, name):
    cluster.typed = [name]
    assert f"{name} is not one of our variables" in cluster.play("sweep").error
    assert not cluster.play("sweep", nodes="n1").error


def gpus(name, count=2, mig=False):
    return [{"name": name, "mig_enabled": mig}] * count


H100 = ["count_2", "dl_temporal", "fp8", "model_h100_80gb_hbm3"]


@pytest.mark.parametrize("workflow", ["resume", "sweep", "repair"])
@pytest.mark.parametrize(
    ("offered", "found", "words"),
    [
        ({"gpu_type": "h100"}, gpus("NVIDIA A100-SXM4-80GB"), "offers h100, and it has 2 x NVIDIA A100"),
        ({"published": H100}, gpus("NVIDIA A100-SXM4-80GB"), "capabilities are those of 2 x h100_80gb_hbm3"),
        ({"gpus": 8}, gpus("NVIDIA H100 80GB HBM3", 7), "offers 8 GPUs"),
        ({"gpu_type": "h100", "published": H100}, gpus("NVIDIA H100 80GB HBM3"), ""),
        ({"gpu_type": "hopper", "gpus": 8}, gpus("NVIDIA H100 80GB HBM3"), ""),
        ({"gpu_type": "a100_1g.10gb", "gpus": 7}, gpus("NVIDIA A100-SXM4-80GB", mig=True), ""),
    ],
)
def test_hardware_that_is_not_what_the_scheduler_offers_fails(cluster, workflow, offered, found, words):
    cluster.set("n1", **offered)
    cluster.gpus["n1"] = found
    if workflow == "resume":
        cluster.close("n1", "drained")
    problems = report.failures(cluster.play(workflow, nodes="n1", sweep_drain=True))
    assert (words in "".join(problems), "n1" in cluster.closed) == (True, bool(words))


@pytest.mark.parametrize("responding", [True, False])
def test_it_suggests_a_replacement_only_where_one_would_be_made(cluster, responding):
    cluster.close("n1", "drained")
    cluster.set("n1", gpu_type="a100", responding=responding)
    cluster.gpus["n1"] = gpus("NVIDIA H100 80GB HBM3")
    assert ("fleet_take_over=true" in cluster.play("resume", nodes="n1").nodes["n1"].remedy) != responding


@pytest.mark.parametrize("preflight", [{"skip": ["advertised"]}, {"regrade": {"compare": "warn"}}])
def test_that_check_is_skipped_or_lowered_like_any_other(cluster, preflight):
    cluster.set("n1", gpu_type="a100")
    cluster.gpus["n1"] = gpus("NVIDIA H100 80GB HBM3")
    narrowed = cluster.play("sweep", nodes="n1", preflight={"checks": ["gpu"]})
    assert "its scheduler offers a100" in "".join(report.failures(narrowed))
    assert report.failures(cluster.play("sweep", nodes="n1", preflight=preflight)) == []


def test_a_module_that_crashes_is_quoted():
    crash = {"failed": True, "module_stderr": "Traceback (most recent call last):\n  x\nKeyError: 'State'\n"}
    assert "KeyError: 'State'" in problem_of("survey", crash)["cause"]


@pytest.fixture
def hooks(tmp_path):
    (tmp_path / "hook.yml").write_text("- command: retire")
    return {"after_leave": str(tmp_path / "hook.yml")}


@pytest.mark.parametrize(
    "selection", [{"nodes": "n8"}, {"idle": True, "max_unavailable": 1}, {"group": "p", "count": 7}]
)
def test_the_after_leave_hook_runs_on_the_rerun_of_a_removal_that_was_killed_before_it(cluster, hooks, selection):
    def die():
        raise Killed

    cluster.meanwhile["after_leave"] = die
    with pytest.raises(Killed):
        cluster.play("remove", hooks=hooks, **selection)
    cluster.hosts.remove("n8")
    assert outcomes(cluster.play("remove", hooks=hooks, **selection)) == {"n8": "removed"}
    assert (cluster.did("after_leave"), cluster.owed) == (["n8"], [])


def test_and_of_one_whose_hook_failed_and_then_never_again(cluster, hooks):
    cluster.results["after_leave"] = {"failed": True, "msg": "no CMDB"}
    assert "no CMDB" in cluster.play("remove", nodes="n1", hooks=hooks).error
    cluster.results.clear()
    assert [report.failures(cluster.play("remove", nodes="n1", hooks=hooks)) for _again in range(2)] == [[], []]
    assert cluster.did("after_leave") == ["n1", "n1"]


def test_a_step_on_a_host_that_fails_has_not_passed(cluster):
    del cluster.members["n8"]
    cluster.results["start"] = {"failed": True, "msg": "No cloud. Look.", "remedy": "Look."}
    assert (cluster.play("add", nodes="n8").nodes["n8"].detail, cluster.did("prove")) == ("No cloud.", [])


def test_an_error_that_the_run_outlives_does_not_hide_the_one_that_stops_it(cluster, hook):
    cluster.occupy("n1", job(1))
    cluster.results["after_leave"] = {"failed": True, "msg": "no CMDB"}

    def break_the_controller():
        cluster.results["wait"] = FleetError("slurmctld is down.", "Start it.").as_result()

    cluster.meanwhile["after_leave"] = break_the_controller
    run = cluster.play("remove", nodes="n1,n2", hooks={"after_leave": hook})
    assert outcomes(run) == {"n1": "stopped", "n2": "removed"}
    assert ("no CMDB" in run.error, "slurmctld is down" in run.error) == (True, True)


def test_a_controller_that_could_be_two_hosts_ends_with_a_report(toy):
    toy.hosts += ["head.a", "head.b"]
    assert "head could be head.a, head.b" in toy.run("status", controller="head").report["error"]


@pytest.mark.parametrize(
    ("name", "rest", "is_quoted"),
    [("fleet_nodes", "gpu04", True), ("conductor_password", "hush", False), ("fleet_notify", "json://hush", False)],
)
def test_what_ansible_cut_off_is_quoted_unless_it_may_be_secret(name, rest, is_quoted):
    with pytest.raises(FleetError, match="cut a -e value") as raised:
        settings.refuse_mistakes({name: "a", "_raw_params": rest})
    assert (rest in str(raised.value)) == is_quoted
