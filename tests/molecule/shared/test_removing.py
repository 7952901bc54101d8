"""What an operator can ask of remove_nodes."""

import json
import subprocess
import threading

import pytest
from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import wait_until


@pytest.mark.extended
def test_a_removal_under_a_stream_of_jobs_loses_none(cluster):
    jobs, stop = [], threading.Event()

    def keep_submitting():
        while not stop.wait(0.4):
            jobs.append(cluster.submit("sleep 2", "--gres=gpu:1"))

    submitter = threading.Thread(target=keep_submitting)
    submitter.start()
    try:
        wait_until(lambda: cluster.sh("ctl", "squeue -h -t R -w gpu03"), "a job on gpu03")
        play = cluster.play("remove_nodes", fleet_nodes="gpu[03-04]")
    finally:
        stop.set()
        submitter.join()
    wait_until(lambda: not cluster.sh("ctl", "squeue -h"), "the queue to empty")
    assert play.outcomes == {"gpu03": "removed", "gpu04": "removed"}
    assert cluster.sh("ctl", f"squeue -h -t all -o %T -j {','.join(jobs)}").split() == ["COMPLETED"] * len(jobs)
    assert set(cluster.nodes()) == {"gpu01", "gpu02"}
    slurmd = cluster.host("gpu03").service("slurmd")
    assert (slurmd.is_running, slurmd.is_enabled) == (False, False)
    assert cluster.play("remove_nodes", fleet_nodes="gpu[03-04]").changes == 0


@pytest.mark.extended
def test_idle_nodes_leave_while_a_suspended_job_is_waited_for(cluster):
    job = cluster.occupy("gpu03")
    cluster.sh("ctl", f"scontrol suspend {job}")
    hooks = {
        "after_drain": str(cluster.write_yaml([{"shell": "echo {{ fleet_hook_users | join }} > /tmp/told"}])),
        "after_leave": str(cluster.write_yaml([{"shell": "echo {{ fleet_hook_nodes | join }} >> /tmp/left"}])),
    }
    play = cluster.start("remove_nodes", fleet_nodes="gpu03, gpu04", fleet_hooks=hooks)
    play.wait_for(f"gpu03: job {job} (alice, suspended")
    assert set(cluster.nodes()) == {"gpu01", "gpu02", "gpu03"}
    assert cluster.host("gpu03").service("slurmd").is_running
    cluster.sh("ctl", f"scontrol resume {job}")
    cluster.release("gpu03", job)
    assert play.finish().outcomes == {"gpu03": "removed", "gpu04": "removed"}
    assert cluster.job_state(job) == "COMPLETED"
    assert cluster.sh("ctl", "cat /tmp/told /tmp/left").split() == ["alice", "gpu04", "gpu03"]
    assert "new_nodes still lists gpu03, gpu04" in play.output


@pytest.mark.extended
def test_each_timeout_policy(cluster):
    job = cluster.occupy("gpu03")
    hurried = {"fleet_nodes": "gpu03", "fleet_drain_timeout": "1s"}
    assert cluster.play("remove_nodes", **hurried, succeeds=False).outcomes == {"gpu03": "draining"}
    assert cluster.play("remove_nodes", **hurried, fleet_on_timeout="Detach").outcomes == {"gpu03": "draining"}
    assert not cluster.is_open("gpu03")
    assert cluster.play("remove_nodes", **hurried, fleet_on_timeout="resume", succeeds=False).outcomes == {
        "gpu03": "reopened"
    }
    assert cluster.is_open("gpu03")
    assert cluster.job_state(job) == "RUNNING"
    play = cluster.play("remove_nodes", **hurried, fleet_on_timeout="force")
    assert play.outcomes == {"gpu03": "removed"}
    assert f"ended by force: job {job}" in play.output
    assert cluster.job_state(job) == "NODE_FAIL"


def test_a_node_that_an_admin_reopens_is_left_to_them(cluster):
    job = cluster.occupy("gpu03")
    play = cluster.start("remove_nodes", fleet_nodes="gpu03")
    play.wait_for("Waiting up to")
    cluster.sh("ctl", "scontrol update NodeName=gpu03 State=RESUME")
    play = play.finish(succeeds=False)
    assert (play.outcomes, "Somebody opened it" in play.output) == ({"gpu03": "left out"}, True)
    assert cluster.is_open("gpu03")
    assert cluster.job_state(job) == "RUNNING"


@pytest.mark.extended
def test_dead_and_unlisted_nodes_can_be_removed_and_users_are_told(cluster):
    terminal = subprocess.Popen(
        ["ssh", "-tt", "-S", "none", "-F", cluster.ssh_config, "ctl", "timeout 60 cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    wait_until(lambda: "pts/" in cluster.sh("ctl", "who"), "a login")
    inventory = json.loads(cluster.inventory.read_text())
    del inventory["all"]["children"]["new_nodes"]["hosts"]["gpu04"]
    inventory["all"]["children"]["new_nodes"]["hosts"]["gpu03"] = {"ansible_port": 23}
    Host("gpu03").run("systemctl", "stop", "slurmd")
    play = cluster.play(
        "remove_nodes", "-i", cluster.write_yaml(inventory), fleet_nodes="gpu[03-04]", fleet_reason="sold"
    )
    terminal.terminate()
    cluster.sh("gpu04", "systemctl stop slurmd")
    assert set(cluster.nodes()) == {"gpu01", "gpu02"}
    assert "unreachable" in play.report["nodes"]["gpu03"]["detail"]
    assert "not in the inventory" in play.report["nodes"]["gpu04"]["detail"]
    assert "is removing gpu[03-04] (sold)" in terminal.communicate()[0].decode()


@pytest.mark.extended
def test_a_count_takes_idle_nodes_once(cluster):
    cluster.occupy("gpu04")
    target = {"fleet_group": "train", "fleet_count": "3"}
    assert cluster.play("remove_nodes", **target).outcomes == {"gpu03": "removed"}
    assert cluster.play("remove_nodes", **target).changes == 0
