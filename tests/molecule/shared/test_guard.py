"""The guard, and repairs that are asked for again, with real machines and other runs."""

import json

import pytest
from lab.fleetlab.machine import wait_until

GATE = {"shell": "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.2; done; rm /tmp/begun /tmp/go", "become": True}


def by_tasks(cluster, *tasks):
    return {"fleet_repair": "tasks", "fleet_repair_tasks": str(cluster.write_yaml(tasks))}


@pytest.mark.parametrize("playbook", ["repair_nodes", "remove_nodes"])
def test_an_address_that_leads_to_another_node_is_refused(cluster, playbook):
    job, before = cluster.occupy("gpu01"), cluster.boot_id("gpu01")
    stale = cluster.write_yaml({"all": {"hosts": {"gpu03": {"ansible_host": "gpu01"}}}})
    play = cluster.play(playbook, "-i", cluster.inventory, "-i", stale, succeeds=False, fleet_nodes="gpu03")
    assert "leads to another machine, gpu01" in play.report["nodes"]["gpu03"]["detail"]
    assert (cluster.job_state(job), cluster.boot_id("gpu01"), cluster.is_open("gpu03")) == ("RUNNING", before, True)


@pytest.mark.extended
def test_a_node_that_is_resumed_while_it_waits_for_its_turn_is_left_alone(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu[03-04]")
    repair = cluster.start("repair_nodes", "--forks=1", fleet_nodes="gpu[03-04]", **by_tasks(cluster, GATE))
    wait_until(lambda: cluster.host("gpu03").file("/tmp/begun").exists, "the first repair")
    resumed = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu[03-04]")
    assert resumed.outcomes == {"gpu03": "failed", "gpu04": "resumed"}
    assert "repair_nodes is at work on it" in resumed.output
    job = cluster.occupy("gpu04")
    cluster.sh("gpu03", "touch /tmp/go")
    assert repair.finish(succeeds=False).outcomes == {"gpu03": "repaired", "gpu04": "left out"}
    assert f"job {job} (alice" in repair.report["nodes"]["gpu04"]["detail"]
    assert not cluster.host("gpu04").file("/tmp/begun").exists


@pytest.mark.extended
def test_a_removal_that_begins_during_a_resume_wins(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    resume = cluster.start(
        "resume_nodes", fleet_nodes="gpu03", fleet_hooks={"before_open": str(cluster.write_yaml([GATE]))}
    )
    wait_until(lambda: cluster.host("gpu03").file("/tmp/begun").exists, "the hook")
    assert cluster.play("remove_nodes", fleet_nodes="gpu03").outcomes == {"gpu03": "removed"}
    cluster.sh("gpu03", "touch /tmp/go")
    assert resume.finish(succeeds=False).outcomes == {"gpu03": "left out"}
    assert "gpu03" not in cluster.nodes()


@pytest.mark.extended
def test_a_repair_is_done_again_with_other_variables_or_with_no_reason(cluster):
    asked = {"fleet_nodes": "gpu03", **by_tasks(cluster, {"shell": "echo {{ driver_version }} >> /tmp/upgrades"})}
    runs = [("upgrade", 580), ("upgrade", 580), ("upgrade", 590), ("", 590), ("", 590)]
    plays = [cluster.play("repair_nodes", **asked, fleet_reason=why, driver_version=number) for why, number in runs]
    assert [play.outcomes["gpu03"] for play in plays] == ["repaired", "unchanged", *["repaired"] * 3]
    assert cluster.sh("gpu03", "cat /tmp/upgrades; rm /tmp/upgrades").split() == ["580", "590", "590", "590"]


@pytest.mark.extended
def test_force_names_each_job_with_its_owner_and_fate(cluster):
    ended = cluster.occupy("gpu03")
    requeued = cluster.submit("sleep infinity", "-w", "gpu03", "--gres=gpu:1", "--requeue")
    cluster.wait_for_job(requeued, "RUNNING")
    forced = {"fleet_on_timeout": "force", "fleet_drain_timeout": 0, **by_tasks(cluster, {"ping": {}})}
    play = cluster.play("repair_nodes", fleet_nodes="gpu03", **forced)
    fates = {job["id"]: (job["user"], job["fate"]) for job in play.report["disturbed"]}
    assert fates == {ended: ("alice", "ended by force"), requeued: ("alice", "requeued by force")}


@pytest.mark.extended
def test_other_gpus_than_slurm_offers_keep_a_node_closed(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    cluster.fit_gpus("gpu03", "a100")
    play = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu03")
    assert "its scheduler offers h100" in play.report["nodes"]["gpu03"]["detail"]


@pytest.mark.extended
def test_a_hook_that_loses_its_host_leaves_a_report_and_runs_on_the_rerun(cluster):
    lost = cluster.write_yaml([{"ping": {}, "vars": {"ansible_port": 23, "ansible_ssh_args": "-S none"}}])
    first = cluster.play("remove_nodes", succeeds=False, fleet_nodes="gpu04", fleet_hooks={"after_leave": str(lost)})
    assert (first.report["succeeded"], "gpu04" in cluster.nodes()) == (False, False)
    hook = cluster.write_yaml([{"shell": "echo {{ fleet_hook_nodes | to_json | quote }} >> /tmp/owed"}])
    for _time in range(2):
        cluster.play("remove_nodes", fleet_nodes="gpu04", fleet_hooks={"after_leave": str(hook)})
    assert json.loads(cluster.sh("ctl", "cat /tmp/owed; rm /tmp/owed")) == ["gpu04"]
