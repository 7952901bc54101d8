import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import gate, report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import NodeRun, Run
from standins.simulated_cluster import Killed, job, outcomes


def test_it_only_reports_unless_asked(cluster):
    cluster.faults["n2"] = "ecc"
    run = cluster.play("sweep")
    assert (outcomes(run)["n2"], outcomes(run)["n1"], cluster.changes) == ("unhealthy", "passed", [])
    assert "fleet_sweep_drain=true" in report.failures(run)[0]


def test_busy_gpus_are_normal(cluster):
    cluster.occupy("n1", job(1))
    run = cluster.play("sweep")
    assert all(node.settings["preflight"]["in_service"] for node in run.nodes.values())
    assert not report.failures(run)


def test_it_drains_exactly_the_failing_node_with_the_finding_as_the_reason(cluster):
    cluster.faults["n2"] = "ecc"
    run = cluster.play("sweep", sweep_drain="true", reason="OPS-7")
    assert cluster.closed == {"n2": "unhealthy"}
    assert cluster.members["n2"].reason == "gpufleet/1 unhealthy: me: Check ecc: broken. OPS-7 (hardware fault)"
    assert (run.gpus(), len(report.failures(run))) == ({"before": 16, "after": 14}, 1)
    cluster.changes.clear()
    again = cluster.play("sweep", sweep_drain=True)
    assert (outcomes(again)["n2"], len(report.failures(again)), cluster.changes) == ("still unhealthy", 1, [])


@pytest.mark.parametrize(("check", "reopens"), [("mounts", True), ("ecc", False), ("xid", False), ("peers", False)])
def test_it_reopens_its_own_once_they_pass_but_not_after_a_hardware_fault(cluster, check, reopens):
    cluster.faults["n2"] = check
    cluster.play("sweep", sweep_drain=True)
    cluster.faults.clear()
    cluster.play("sweep", sweep_drain=True)
    assert (cluster.members["n2"].open, cluster.did("prove")) == (reopens, ["n2"] * reopens)


def test_a_hardware_fault_on_top_of_another_finding_keeps_the_node_for_a_person(cluster):
    for faults in ({"n2": "disk"}, {"n2": "ecc"}, {}):
        cluster.faults = faults
        cluster.play("sweep", sweep_drain=True)
    assert "Check ecc" in cluster.members["n2"].reason


@pytest.mark.parametrize("intent", ["drained", "unhealthy", "joining", "removing", "failed"])
def test_it_opens_nothing_that_another_workflow_closed(cluster, intent):
    cluster.close("n2", intent)
    assert (outcomes(cluster.play("sweep", sweep_drain=True))["n2"], cluster.changes) == ("unchanged", [])


def test_a_node_that_passes_again_must_be_empty_to_return(cluster):
    cluster.occupy("n2", job(1))
    for faults in ({"n2": "disk"}, {}):
        cluster.faults = faults
        run = cluster.play("sweep", sweep_drain=True)
    assert cluster.closed == {"n2": "unhealthy"}
    assert "still runs job 1" in run.nodes["n2"].detail


def test_if_a_large_share_fails_it_drains_none(cluster):
    cluster.faults = dict.fromkeys(("n1", "n2", "n3"), "mounts")
    run = cluster.play("sweep", sweep_drain=True, max_unavailable="100%")
    assert "3 of 8 open nodes fail at once" in run.error
    assert cluster.changes == []


def test_the_budget_goes_to_hardware_faults_first(cluster):
    cluster.faults = {"n1": "disk", "n5": "ecc"}
    cluster.close("n8", "drained")
    run = cluster.play("sweep", sweep_drain=True)
    assert cluster.closed == {"n5": "unhealthy", "n8": "drained"}
    assert "fleet_max_unavailable" in run.nodes["n1"].remedy


def test_a_node_that_cannot_be_checked_fails_and_is_not_drained(cluster):
    cluster.unreachable.add("n2")
    assert (outcomes(cluster.play("sweep", sweep_drain=True))["n2"], cluster.changes) == ("failed", [])


@pytest.mark.parametrize("changes", [1, 2])
def test_a_killed_reopening_is_finished(cluster, changes):
    cluster.faults["n2"] = "disk"
    cluster.play("sweep", sweep_drain=True)
    cluster.faults, cluster.dies_after = {}, len(cluster.changes) + changes
    with pytest.raises(Killed):
        cluster.play("sweep", sweep_drain=True)
    cluster.play("sweep", sweep_drain=True)
    assert not cluster.closed


def test_comparing_takes_as_long_for_each_node_however_many_there_are(monkeypatch):
    references, compare = [], gate.compare
    monkeypatch.setattr(gate, "compare", lambda mine, others: references.append(len(others)) or compare(mine, others))
    run = Run("sweep", "", "me", False, "ctl")
    for number in range(300):
        profile = {"version": 1, "model": "A100" if number < 2 else "H100", "gpu_count": 7 if number in (1, 2) else 8}
        run.nodes[f"n{number}"] = NodeRun(f"n{number}", steps=["compare"], settings={"preflight": {}}, profile=profile)
    gate.compare_all(run)
    assert [name for name, node in run.nodes.items() if gate.objection(node)] == ["n1", "n2"]
    assert max(references) < 50
