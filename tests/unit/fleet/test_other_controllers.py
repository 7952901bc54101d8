"""What a platform can tell the workflows about the rest of its site."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import job, outcomes

KUBERNETES = {"platform": "kubernetes", "controller": "ctl"}
TITLE = "https://prod:6443 (context prod)"


@pytest.fixture
def site(cluster):
    for name in cluster.members:
        cluster.set(name, identity={"daemon": "kubelet", "names": [name], "machine_id": f"id-{name}"})
    cluster.results["survey"] = {"cluster": {"title": TITLE}, "needs_witness": True}
    return cluster


@pytest.mark.parametrize("workflow", ["add", "drain", "remove"])
@pytest.mark.parametrize("shares_names", [True, False])
def test_an_inventory_of_another_cluster_is_refused(site, workflow, shares_names):
    for name in site.hosts:
        site.machines[name] = {"machine_id": f"staging-{name}", "daemons": {"kubelet": {"names": [name]}}}
    if not shares_names:
        site.members = {"n8": site.members["n8"]}
    if workflow == "add":
        del site.members["n8"]
    site.unreachable = {"n8"} if workflow == "remove" else set()
    run = site.play(workflow, limit=["n8", "ctl"], nodes="n8", **KUBERNETES)
    assert run.error.startswith(f"The inventory is not that of {TITLE}. n")
    assert site.changes == []


def test_one_stale_address_or_a_dead_witness_refuses_nothing_and_the_summary_names_the_cluster(site):
    site.machines["n1"] = {"machine_id": "another"}
    assert outcomes(site.play("drain", nodes="n7", **KUBERNETES)) == {"n7": "drained"}
    site.unreachable = set(site.hosts)
    run = site.play("drain", nodes="n8", **KUBERNETES)
    assert (report.failures(run), summary(run).splitlines()[0]) == ([], f"Cluster: {TITLE}")


@pytest.mark.parametrize("workflow", ["add", "resume", "repair"])
@pytest.mark.parametrize("fault", [None, "ecc"])
def test_a_node_whose_driver_comes_late_is_checked_once_it_is_there(site, workflow, fault):
    site.results["survey"].update(later=["driver"], awaits_driver=True)
    if workflow == "add":
        del site.members["n8"]
    elif workflow == "resume":
        site.close("n8", "drained")
    site.meanwhile["await_driver"] = lambda: site.faults.update(n8=fault)
    lenient = []
    check = site._preflight
    site._preflight = lambda run, given: lenient.append(bool(given["later"])) or check(run, given)
    run = site.play(workflow, nodes="n8", **KUBERNETES)
    assert lenient == [True, False]
    assert (site.members["n8"].open, site.did("prove"), run.nodes["n8"].failed) == (
        not fault,
        ["n8"] * (not fault),
        bool(fault),
    )
    assert ("Check ecc" in site.members["n8"].reason) == bool(fault)


def test_a_selection_by_state_takes_the_emptiest_node_that_nobody_needs(cluster):
    for name in cluster.members:
        cluster.set(name, load=5)
    cluster.set("n1", load=0, spared="it has the only copy of a volume")
    cluster.set("n4", load=1)
    run = cluster.play("remove", idle=True, max_unavailable=1)
    assert outcomes(run) == {"n4": "removed"}
    assert "Not taken as idle: n1, as it has the only copy of a volume." in run.notes


def test_a_node_that_another_tool_has_taken_out_uses_the_budget_and_serves_no_gpu(cluster):
    cluster.set("n1", withheld="tainted gpu-error")
    assert "(n1 tainted gpu-error already out)" in cluster.play("drain", nodes="n2", max_unavailable=1).error
    assert cluster.play("repair", nodes="n1").gpus() == {"before": 14, "after": 14}
    assert cluster.play("status").nodes["n1"].detail == "tainted gpu-error"


@pytest.mark.parametrize("workflow", ["sweep", "remove", "repair"])
def test_a_job_that_got_past_our_hold_is_named(cluster, workflow):
    cluster.close("n1", "unhealthy")
    cluster.set("n1", intruders=[job(7)])
    (problem,) = report.failures(cluster.play(workflow, nodes="n1"))
    assert problem.startswith("n1: job 7 (alice) got on while it was not proven")


def test_a_resume_takes_our_things_off_a_node_that_was_opened_by_hand(cluster):
    cluster.set("n1", has_leftovers=True)
    assert "resume_nodes ends that" in cluster.play("status").obstacles[0]
    assert (outcomes(cluster.play("resume", nodes="n1")), cluster.did("open")) == ({"n1": "resumed"}, ["n1"])


def test_nodes_that_only_a_taint_keeps_out_are_repaired_a_few_at_a_time_and_once(cluster):
    for name in ("n1", "n2", "n3", "n4"):
        cluster.set(name, withheld="tainted team")
    asked = {"nodes": "n[1-4]", "reason": "driver", "max_unavailable": 2}
    cluster.play("repair", **asked)
    assert cluster.batches == [["n1"], ["n2", "n3"], ["n4"]]
    assert set(outcomes(cluster.play("repair", **asked)).values()) == {"unchanged"}


def test_a_node_that_was_made_in_advance_is_still_a_new_machine(site):
    site.close("n8", "joining")
    site.set("n8", identity={})
    site.machines["n8"] = {"hostname": "ubuntu"}
    assert outcomes(site.play("add", nodes="n8", **KUBERNETES)) == {"n8": "added"}
