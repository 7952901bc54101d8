"""The release's markers, stamps, plans, reports and baselines, in today's workflows."""

# ruff: noqa: F401, F811  # Other folders' fixtures.
import json
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import stamp
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page import render
from standins.simulated_cluster import Cluster, job, outcomes
from unit.preflight.conftest import bench, nvml_library

REASON = "OPS-1: fan"
WORKFLOWS = {"add": {}, "sweep": {"sweep_drain": True}, "repair": {"reason": REASON}, "resume": {}}
# By marker, the workflows that prove and open its node, as in the release. The others leave it as it is.
OPENED_BY = {
    "drained": "repair resume",
    "drained with no reason": "repair resume",
    "drained, for repair": "repair resume",
    "removing": "resume",
    "removing, was faulty": "resume",
    "joining": "add resume",
    "joining, held": "resume",
    "joining, until it passes": "add sweep resume",
    "joining, for repair": "add repair resume",
    "joining, for repair, held": "repair resume",
    "failed": "add resume",
    "unhealthy": "repair resume",
    "unhealthy, until it passes": "sweep repair resume",
    "unhealthy, cut to length": "sweep repair resume",
    "unhealthy, hardware fault": "repair resume",
    "unhealthy, hardware fault, for repair": "repair resume",
}
# By plan, what it was approved to do.
APPLIED = {
    "add": {"n5": "added"},
    "remove": {"n1": "removed"},
    "remove by force": {"n2": "removed"},
    "remove idle": {"n2": "removed", "n3": "removed"},
    "drain": {"n1": "drained"},
    "resume": {"n4": "resumed"},
    "publish": {"n1": "published"},
    "sweep": {"n3": "drained"},
    "repair": {"n1": "repaired", "n2": "repaired"},
    "repair with tasks": {"n1": "repaired"},
    "repair of a group": {"n1": "repaired", "n2": "repaired", "n3": "repaired"},
}


@pytest.fixture
def marked(stored):
    def cluster_with(marker, appended=""):
        cluster = Cluster(4)
        cluster.write("n1", stored("markers")[marker] + appended)
        return cluster

    return cluster_with


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.command: update-firmware\n")
    return "tasks.yml"


@pytest.fixture
def stamped(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(stamp, "PATH", tmp_path / "repair.json")

    def put_on(cluster, name):
        stamp.PATH.write_text(json.dumps(stored("stamps")[name]))
        cluster.stamps["n1"] = stamp.read()
        return cluster

    return put_on


@pytest.mark.parametrize("marker", OPENED_BY)
def test_a_marker_says_which_workflows_open_its_node(marked, marker):
    for workflow, variables in WORKFLOWS.items():
        cluster = marked(marker)
        before = cluster.members["n1"].reason
        cluster.play(workflow, nodes="n1", **variables)
        expected = ("", ["n1"]) if workflow in OPENED_BY[marker].split() else (before, [])
        assert (cluster.members["n1"].reason, cluster.did("prove")) == expected, workflow


def test_a_removal_is_finished(marked):
    assert outcomes(marked("removing").play("remove", idle=True, max_unavailable=1)) == {"n1": "removed"}


@pytest.mark.parametrize(("marker", "opens"), [("removing", True), ("removing, was faulty", False)])
def test_only_a_sound_node_opens_while_it_runs_a_job(marked, marker, opens):
    cluster = marked(marker)
    cluster.occupy("n1", job(7))
    cluster.play("resume", nodes="n1")
    assert cluster.members["n1"].open == opens


@pytest.mark.parametrize("appended", ["", " : reboot issued", " : reboot issued : reboot timed out"])
def test_a_hardware_fault_is_remembered_whatever_slurm_has_appended(marked, appended):
    run = marked("unhealthy, hardware fault", appended).play("repair", nodes="n1")
    assert "had a hardware fault" in " ".join(run.notes)


def test_a_stamp_spares_its_node_that_repair_and_no_other(stamped, tasks):
    for name, given in {"with a reason": {}, "with tasks": {"repair_tasks": tasks}}.items():
        cluster = stamped(Cluster(4), name)
        assert outcomes(cluster.play("repair", nodes="n1", reason=REASON, **given)) == {"n1": "unchanged"}
        assert outcomes(cluster.play("repair", nodes="n1", reason="another", **given)) == {"n1": "repaired"}


def test_a_repair_that_was_killed_after_its_stamp_only_proves(marked, stamped):
    cluster = stamped(marked("joining, for repair"), "with a reason")
    assert outcomes(cluster.play("repair", nodes="n1", reason=REASON)) == {"n1": "repaired"}
    assert cluster.did("reboot") == []


def test_a_repair_with_no_reason_is_done_again_as_the_changelog_says(stamped, changelog):
    assert outcomes(stamped(Cluster(4), "with no reason").play("repair", nodes="n1")) == {"n1": "repaired"}
    assert "Give a repair that must happen once a `fleet_reason`." in changelog


@pytest.fixture
def cluster():
    """As the plans found it."""
    cluster = Cluster(4)
    cluster.hosts.append("n5")
    cluster.close("n4", "drained")
    gpus = [{"kind": "gpu", "vendor": "nvidia", "model": "NVIDIA H100 80GB HBM3", "memory_mib": 81559}] * 2
    cluster.results["discover"] = {"ansible_facts": {"accelerators": {"devices": gpus, "nvml_error": None}}}
    cluster.results["plan_publish"] = {"changed_nodes": ["n1"]}
    return cluster


@pytest.mark.parametrize(
    "name",
    [
        *(f"{workflow} on kubernetes" for workflow in ("add", "remove", "resume", "repair")),
        *(f"{workflow} on {name}" for workflow in ("add", "remove", "repair") for name in ("openpai", "slurm")),
        *("add on conductor", "remove on conductor", "remove on hyperpod", "replace on hyperpod"),
    ],
)
def test_a_plan_applies_as_an_artifact_on_each_platform(stored, cluster, tasks, name):
    plan = stored("platform-plans")[name]
    platform, (node,) = plan["cluster"]["platform"], plan["nodes"]
    hooks = dict.fromkeys(("before_join", "before_open", "after_drain", "after_leave"), tasks)
    given = {"hyperpod": {"hyperpod_cluster": "lab"}, "slurm": {"placement": "cloud", "hooks": hooks}}.get(platform, {})
    cluster.results.update(release={"busy": {}}, plan_publish={"changed_nodes": ["n5"]})
    if platform in ("kubernetes", "openpai"):  # The GPU Operator brings the driver, which takes further checks.
        cluster.results["survey"] = {"later": ["driver"], "awaits_driver": True}
    run = cluster.play(plan["workflow"], plan=plan, platform=platform, publish=True, **given)
    assert (run.error, outcomes(run)) == ("", {node["name"]: node["outcome"]})


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize("name", APPLIED)
def test_a_plan_applies(stored, cluster, name):
    plan = stored("plans")[name]
    if name == "sweep":
        cluster.faults["n3"] = "ecc"
    if name == "remove by force":
        cluster.occupy("n2", job(7))
    Path("saved.plan").write_text(json.dumps(plan))
    run = cluster.play(plan["workflow"], plan="saved.plan", publish=plan["variables"]["publish"])
    assert (run.error, outcomes(run)) == ("", APPLIED[name])


@pytest.mark.parametrize(
    ("name", "shown"),
    [("sweep", ["n3", "Check ecc: broken.", "Decide what to drain"]), ("remove", ["alice", "NodeName=n[1-8]"])],
)
def test_a_report_becomes_a_page(stored, name, shown):
    page = render(stored("reports")[name])
    assert [words for words in shown if words not in page] == []


@pytest.mark.parametrize("model", ["h100", "b200"])
def test_a_baseline_passes_its_like_and_shows_a_lost_gpu(stored, bench, model):
    bench.build(model)
    Path("baseline.json").write_text(json.dumps(stored("baseline")[model]))
    run = Cluster(1).play("resume", nodes="n1", baseline="baseline.json")
    baseline = run.nodes["n1"].settings["preflight"]["baseline"]
    assert bench.check("baseline", baseline=baseline)[0] == "pass"
    bench.build(model, faults=["gpu_dead_at_boot"])
    assert bench.check("baseline", baseline=baseline)[0] == "fail"
