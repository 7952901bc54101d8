"""Conductor's stand-ins behind real SSH, sudo and systemd, from the two started groups that converge leaves."""

import base64

import pytest
from standins.conductor import PASSWORD, USERNAME

GROUPS = {"dli-elastic": "STARTED", "dli": "STARTED"}
NEW = {
    "spark_instance_group_shared_fs": "/gpfs/dlfs1",
    "spark_instance_group_resource_groups": "driver=ComputeHosts,cpu=ComputeHosts,gpu=GPUHosts",
}


def assert_no_password(cluster, play):
    assert "ESTABLISH SSH" in play.output
    journal = cluster.sh("ctl", "journalctl --no-pager")
    assert "ansible-gpufleet.cluster.conductor_cluster_info" in journal
    reports = "".join(path.read_text() for path in play.folder.glob("reports/*"))
    for text in (play.output, journal, reports, "\n".join(cluster.state()["log"])):
        assert PASSWORD not in text
        assert base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode() not in text


def test_the_two_groups_run_side_by_side(cluster):
    state = cluster.state()
    elastic, distributed = (instance["body"]["sparkparameters"] for instance in state["instances"])
    assert cluster.groups() == GROUPS
    assert [one["SPARK_EGO_APP_SCHEDULE_POLICY"] for one in (elastic, distributed)] == ["fairshare", "fifo"]
    assert [one["SPARK_MASTER_PORT"] for one in (elastic, distributed)] == [7077, 7078]
    assert state["consumers"] == {
        f"/{name}-{suffix}": {"rebalance": False, "grace": 99999}
        for name in GROUPS
        for suffix in ("spark", "sparkexecutor")
    }
    assert state["violations"] == []


@pytest.mark.parametrize(
    ("environment", "words"),
    [({"CONDUCTOR_PASSWORD": f"{PASSWORD}x"}, "rejected the credentials"), ({"CONDUCTOR_CA_PATH": ""}, "not trusted")],
)
def test_wrong_credentials_and_an_untrusted_certificate(cluster, environment, words):
    stopping = {"spark_instance_group_name": "dli", "spark_instance_group_state": "stopped"}
    play = cluster.play("spark_instance_group", "-vvv", succeeds=False, environment=environment, **stopping)
    assert words in play.output
    assert cluster.groups() == GROUPS
    assert_no_password(cluster, play)


def test_deploy_directories_are_tried_as_their_users_before_any_change(cluster):
    cluster.sh(
        "gpu01",
        "useradd -m carol && echo 'umask 002' >> ~carol/.profile && usermod -aG carol egoadmin"
        " && install -d -o egoadmin /opt/own && install -d /opt/sig/taken",
    )
    homes = {
        "fine": ("carol", "/home/carol/new/fine"),
        "parent": ("egoadmin", "/opt/own"),
        "taken": ("egoadmin", "/opt/sig/taken"),
        "umask": ("alice", "/home/alice/sig"),
        "nobody": ("dave", "/opt/sig/nobody"),
    }
    groups = [{"name": name, "execution_user": user, "deploy_home": path} for name, (user, path) in homes.items()]
    play = cluster.play("spark_instance_group", succeeds=False, spark_instance_group_groups=groups, **NEW)
    said = play.said
    assert "fine not tried" in said
    assert "parent: On gpu01, egoadmin cannot read, write and enter the folder /opt." in said
    assert "taken: On gpu01, egoadmin cannot read, write and enter the folder /opt/sig/taken." in said
    assert "umask: On gpu01, the umask of alice is 022, not 002." in said
    assert "egoadmin is not in the group alice" in said
    assert "nobody: On gpu01, there is no user dave." in said
    assert cluster.groups() == GROUPS


def test_a_deploy_error_and_a_server_that_drops_out(cluster):
    with cluster.editing() as state:
        state["logged_on"] = False
        outage = {"after": "/deploy", "requests": 2, "status": 0}
        state["faults"] = {"deploy": {"dl": "No space left on gpu01"}, "outage": outage}
    groups = [{"name": name, "deploy_home": f"/opt/sig/{name}", "state": "started"} for name in ("dl", "dli2")]
    play = cluster.play("spark_instance_group", "-vvv", succeeds=False, spark_instance_group_groups=groups, **NEW)
    assert "No answer, trying again" in play.output
    assert "dl: It failed to deploy, and is in the state DEPLOY_ERROR: No space left on gpu01." in play.output
    assert cluster.groups() == {**GROUPS, "dl": "DEPLOY_ERROR", "dli2": "STARTED"}
    assert "egosh user logon -u Admin" in cluster.state()["log"]
    assert_no_password(cluster, play)

    gone = [{"name": name, "state": "absent"} for name in ("dl", "dli2")]
    cluster.play("spark_instance_group", "--limit=gpu01", spark_instance_group_groups=gone)
    assert cluster.groups() == GROUPS


def test_a_host_is_added_and_leaves_once_its_allocation_has_ended(cluster):
    play = cluster.play("add_nodes", "-vvv", fleet_conductor_resource_groups="ComputeHosts,GPUHosts")
    assert play.outcomes == {"gpu03": "added"}
    assert (
        "in ComputeHosts, GPUHosts; a CUDA kernel gave the right result on 2" in play.report["nodes"]["gpu03"]["detail"]
    )
    assert [cluster.entry("gpu03")[key] for key in ("listed", "running", "closed")] == [True, True, False]
    assert cluster.host("gpu03").service("ego").is_enabled
    assert_no_password(cluster, play)

    cluster.occupy("gpu03")
    play = cluster.start("remove_nodes", fleet_nodes="gpu03")
    play.wait_for("allocation 42 of /dli-sparkexecutor")
    assert [cluster.entry("gpu03")[key] for key in ("listed", "running", "closed")] == [True, True, True]
    assert "gpufleet/1 removing" in cluster.sh("ctl", "cat /var/lib/gpufleet/conductor-hosts.json")
    cluster.release()
    assert play.finish().outcomes == {"gpu03.lab.example": "removed"}
    assert [cluster.entry("gpu03")[key] for key in ("listed", "running")] == [False, False]
    assert not cluster.host("gpu03").service("ego").is_enabled
    assert "gpu03" not in cluster.sh("ctl", "cat /var/lib/gpufleet/conductor-hosts.json")
    assert cluster.state()["violations"] == []
    assert not [line for line in cluster.state()["log"] if "-reclaim" in line]


@pytest.mark.extended
def test_a_drained_host_that_computes_wrongly_stays_closed(cluster):
    with cluster.editing() as state:
        state["hosts"]["gpu01.lab.example"]["closed"] = True
    cluster.set_gpu_faults("gpu01", "wrong_results")
    play = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu01", fleet_take_over=True)
    assert "results are wrong" in play.report["nodes"]["gpu01.lab.example"]["detail"]
    assert cluster.entry("gpu01")["closed"]
    assert "gpufleet/1 unhealthy" in cluster.sh("ctl", "cat /var/lib/gpufleet/conductor-hosts.json")
    cluster.set_gpu_faults("gpu01")
    with cluster.editing() as state:
        state["hosts"]["gpu01.lab.example"]["closed"] = False


@pytest.mark.extended
def test_the_roles_close_and_open_a_host(cluster):
    play = cluster.play(cluster.readme_play("gpu01", {"ping": {}}))
    assert ("closed and empty" in play.output, "resumed" in play.output) == (True, True)
    assert not cluster.entry("gpu01")["closed"]
