"""Accounting, partition limits and KeepPartInfo."""

import pytest
from lab.fleetlab.machine import wait_until

pytestmark = pytest.mark.extended


@pytest.mark.parametrize("user", ["root", "alice"])
def test_the_smoke_job_runs_whatever_the_partitions_allow(cluster, user):
    cluster.mark_joining("gpu03")
    result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command="true", user=user)
    assert result["details"] == {"gpu03": "smoke job passed"}
    assert cluster.leftovers() == []


def test_status_and_the_plan_name_a_smoke_user_without_an_account(cluster):
    reason = "Slurm refuses a job from ops: allocation failure: Invalid account"
    assert reason in cluster.play("status", fleet_smoke_user="ops").output
    plan = cluster.play("repair_nodes", "--check", fleet_nodes="gpu02", fleet_smoke_user="ops", succeeds=False)
    assert reason in plan.report["error"]


def test_a_refused_submission_is_not_held_against_the_node(cluster):
    cluster.mark_joining("gpu03")
    result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command="true", arguments=["--mem=1T"])
    assert result["msg"].startswith("Slurm refuses a job from root")
    assert "Memory specification" in result["msg"]
    assert "failures" not in result
    assert cluster.reason("gpu03").startswith("gpufleet/1 joining")


def test_a_node_with_a_pending_reboot_is_not_undrained(cluster):
    cluster.mark_joining("gpu03")
    cluster.sh("gpu03", "systemctl stop slurmd")
    try:
        cluster.sh("ctl", "scontrol reboot gpu03")
        result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command="true")
        assert "about to reboot" in result["failures"]["gpu03"]["cause"]
        assert "reboot" in cluster.nodes()["gpu03"][0]
    finally:
        cluster.sh("ctl", "scontrol cancel_reboot gpu03; scontrol update NodeName=gpu03 State=RESUME")
        cluster.sh("gpu03", "systemctl start slurmd")


def test_partitions_that_exist_or_differ_only_in_memory_outlive_a_removal_and_an_add(cluster):
    cluster.sh("ctl", "scontrol create PartitionName=adhoc Nodes=gpu[02,04] && scontrol update Part=debug State=DOWN")
    try:
        cluster.play("remove_nodes", fleet_nodes="gpu04")
        assert cluster.show("partition", "adhoc")["Nodes"] == "gpu02"
        cluster.play("add_nodes", fleet_nodes="gpu04")
        assert cluster.show("node", "gpu04")["Partitions"] == "gpu,wide,debug"
        assert cluster.show("partition", "debug")["State"] == "DOWN"
    finally:
        cluster.sh("ctl", "scontrol delete PartitionName=adhoc; scontrol update PartitionName=debug State=UP")


def test_a_reimaged_member_blocks_nobody_and_can_be_brought_back(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    cluster.sh("gpu03", "systemctl disable --now slurmd; rm -r /etc/slurm/* /etc/systemd/system/slurmd.service.d")
    assert cluster.play("remove_nodes", fleet_nodes="gpu04", fleet_max_unavailable=2).outcomes == {"gpu04": "removed"}
    advice = cluster.play("resume_nodes", fleet_nodes="gpu03", succeeds=False).output
    assert "add_nodes with fleet_take_over=true" in advice
    assert cluster.play("add_nodes", fleet_nodes="gpu03", fleet_take_over=True).outcomes == {"gpu03": "added"}
    wait_until(lambda: cluster.is_open("gpu03"), "gpu03 to open")


def test_status_names_all_that_the_readmes_inventory_lacks(cluster):
    hosts = {"hosts": {"ctl": None}, "children": {"new_nodes": {"hosts": {"gpu05": None}}}}
    inventory = cluster.write_yaml({"all": {"vars": cluster.profile.variables, **hosts}})
    output = cluster.play("status", "-i", inventory, fleet_slurm_like="").output
    assert "Adding gpu05: No partition would take it" in output
    assert "gpu01, gpu02, gpu03, gpu04 must take the new configuration" in output


def test_a_weight_and_a_feature_set_with_scontrol_outlive_our_reload(cluster):
    cluster.sh("ctl", "scontrol update NodeName=gpu02 Weight=7 AvailableFeatures=train,loaned")
    try:
        cluster.play("remove_nodes", fleet_nodes="gpu04")
        node = cluster.show("node", "gpu02")
        assert (node["Weight"], node["AvailableFeatures"]) == ("7", "train,loaned")
    finally:
        cluster.sh("ctl", "scontrol reconfigure")


def test_a_benchmark_finds_a_partition_that_takes_its_jobs(cluster):
    play = cluster.play("benchmark_nodes", fleet_smoke_user="alice", fleet_acceptance_command="true")
    assert set(play.outcomes.values()) == {"passed"}
    assert cluster.leftovers() == []
