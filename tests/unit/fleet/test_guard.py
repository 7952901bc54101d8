"""No act on the wrong machine, on a node that is no longer ours, or on one that has work."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import Killed, job, outcomes


@pytest.mark.parametrize("workflow", ["repair", "remove", "resume", "sweep", "publish"])
def test_an_address_that_leads_to_another_node_is_refused_in_the_plan(cluster, workflow):
    cluster.addresses["n3"] = "n1"
    if workflow == "resume":
        cluster.close("n3", "drained")
    for check in (True, False):
        (problem,) = report.failures(cluster.play(workflow, check=check, nodes="n3"))
        assert problem.startswith("n3: The inventory leads to another machine, n1")
    assert cluster.changes == []


@pytest.mark.parametrize(("leads_to", "words"), [("n1", "that is n1"), ("ctl", "that is ctl"), ("n8", "that is n8")])
def test_a_new_node_must_be_no_other_machine(cluster, leads_to, words):
    del cluster.members["n7"], cluster.members["n8"]
    cluster.addresses["n7"] = leads_to
    assert words in cluster.play("add", nodes="n7").nodes["n7"].detail
    assert cluster.changes == []


def test_two_new_hosts_at_one_machine_are_not_both_added(cluster):
    del cluster.members["n7"], cluster.members["n8"]
    cluster.addresses.update(n7="ubuntu", n8="ubuntu")
    assert "it leads there for n7 too" in cluster.play("add", nodes="n7,n8").nodes["n8"].detail


SLURMD = {"daemon": "slurmd", "names": ["n1", "10.0.0.1"]}
KUBELET = {"daemon": "kubelet", "names": ["n1"], "machine_id": "id-n1", "system_uuid": "EC2-1"}


@pytest.mark.parametrize(
    ("known", "machine", "is_right"),
    [
        (SLURMD, {"hostname": "N1.mgmt.example.org"}, True),
        (SLURMD, {"hostname": "ubuntu", "names": ["192.168.9.1", "10.0.0.1"]}, True),
        (SLURMD, {"hostname": "behind-nat", "daemons": {"slurmd": {"names": ["n1"], "cluster": "lab"}}}, True),
        (SLURMD, {"hostname": "ubuntu", "names": ["10.0.0.2"]}, False),
        (SLURMD, {"hostname": "n2", "names": ["n1"]}, False),
        (SLURMD, {"daemons": {"slurmd": {"names": ["n2"]}}}, False),
        (SLURMD, {"daemons": {"slurmd": {"names": [], "cluster": "staging"}}}, False),
        (SLURMD, {"daemons": {"kubelet": {"names": ["ip-10-0-0-1"]}}}, True),
        (KUBELET, {"system_uuid": "ec2-1", "machine_id": "reimaged"}, True),
        (KUBELET, {"system_uuid": "ec2-2", "daemons": {"kubelet": {"names": ["n1"]}}}, False),
        (KUBELET, {"machine_id": "other"}, False),
    ],
)
def test_the_machine_is_known_by_what_it_says_of_itself(cluster, known, machine, is_right):
    cluster.set("n1", identity=known)
    cluster.machines["n1"] = machine
    cluster.play("repair", nodes="n1")
    assert cluster.did("reboot") == ["n1"] * is_right


@pytest.mark.parametrize(("workflow", "act"), [("repair", "reboot"), ("remove", "stop")])
def test_an_address_that_moves_during_the_wait_is_caught_at_the_act(cluster, workflow, act):
    cluster.meanwhile[f"{act}:machine"] = lambda: cluster.addresses.update(n3="n1")
    assert "another machine" in cluster.play(workflow, nodes="n3").nodes["n3"].detail
    assert (cluster.did(act), "n3" in cluster.closed) == ([], True)


@pytest.mark.parametrize("opener", ["resume_nodes", "an admin"])
def test_a_node_that_opens_while_another_of_its_wave_reboots_is_left_alone(cluster, opener):
    def open_the_second():
        cluster.play("resume", nodes="n2") if opener == "resume_nodes" else cluster.open_by_hand("n2")
        cluster.occupy("n2", job(7))

    cluster.close("n1", "drained"), cluster.close("n2", "drained")
    cluster.forks, cluster.meanwhile["reboot"] = 1, open_the_second
    run = cluster.play("repair", nodes="n1,n2")
    assert (outcomes(run), cluster.did("reboot")) == ({"n1": "repaired", "n2": "left out"}, ["n1"])
    assert "job 7 (alice" in report.failures(run)[0]
    assert run.gpus() == {"before": 12, "after": 16}


@pytest.mark.parametrize(("workflow", "act"), [("repair", "reboot"), ("remove", "stop")])
def test_work_that_only_the_machine_knows_of_stops_the_act(cluster, workflow, act):
    cluster.stray_work["n1"] = [job(99)]
    run = cluster.play(workflow, nodes="n1")
    assert (outcomes(run), cluster.did(act)) == ({"n1": "draining"}, [])
    assert "Slurm job 99 (alice)" in run.nodes["n1"].detail
    cluster.stray_work.clear()
    assert outcomes(cluster.play("resume", nodes="n1")) == {"n1": "resumed"}


def test_force_reboots_under_such_work_and_names_it(cluster):
    cluster.stray_work["n1"] = [job(99)]
    assert "ended by force: Slurm job 99 (alice)" in summary(cluster.play("repair", nodes="n1", on_timeout="force"))


def test_work_that_only_the_scheduler_knows_of_stops_the_act(cluster):
    cluster.meanwhile["reboot:cluster"] = lambda: cluster.occupy("n1", job(7))
    assert (outcomes(cluster.play("repair", nodes="n1")), cluster.did("reboot")) == ({"n1": "draining"}, [])
    assert "work under way" not in cluster.members["n1"].reason


def test_force_ends_no_job_on_a_node_that_somebody_has_taken_meanwhile(cluster):
    cluster.occupy("n1", job(7))
    cluster.meanwhile["wait"] = lambda: cluster.play("drain", nodes="n1", reason="keep it")
    assert outcomes(cluster.play("repair", nodes="n1", on_timeout="force")) == {"n1": "left out"}
    assert cluster.members["n1"].busy


@pytest.mark.parametrize("workflow", ["resume", "remove", "drain", "add"])
def test_no_other_workflow_takes_a_node_while_the_site_s_tasks_run_on_it(cluster, workflow, tmp_path):
    (tmp_path / "upgrade.yml").write_text("- command: upgrade")
    others = []
    cluster.meanwhile["repair_tasks"] = lambda: others.append(cluster.play(workflow, nodes="n1"))
    assert outcomes(cluster.play("repair", nodes="n1", repair_tasks="upgrade.yml")) == {"n1": "repaired"}
    assert "repair_nodes is at work on it" in report.failures(others[0])[0]


def test_a_killed_repair_s_node_can_be_taken_over(cluster):
    cluster.dies_after = 3
    with pytest.raises(Killed):
        cluster.play("repair", nodes="n1")
    assert outcomes(cluster.play("resume", nodes="n1")) == {"n1": "failed"}
    assert outcomes(cluster.play("resume", nodes="n1", take_over=True)) == {"n1": "resumed"}


def test_a_dead_machine_is_removed_and_the_summary_says_what_is_left(cluster):
    cluster.unreachable.add("n1")
    run = cluster.play("remove", nodes="n1")
    assert (outcomes(run), cluster.did("stop"), report.failures(run)) == ({"n1": "removed"}, [], [])
    assert "services were not stopped" in run.nodes["n1"].detail


@pytest.mark.parametrize("workflow", ["drain", "remove", "repair"])
def test_a_drain_that_would_not_last_is_refused_in_the_plan_and_named_by_status(cluster, workflow):
    cluster.set("n1", wont_hold={"cause": "A reboot is pending.", "remedy": "Cancel it."})
    assert report.failures(cluster.play(workflow, check=True, nodes="n1")) == ["n1: A reboot is pending. Cancel it."]
    assert cluster.play("status").obstacles == ["n1: A reboot is pending. Cancel it."]
