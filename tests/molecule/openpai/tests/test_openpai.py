"""A playbook run is slow, so each test covers much and goes on from the last. tests/unit/openpai has the rest."""

import pytest
from lab.driver import OPEN_NODES
from lab.fleetlab.machine import wait_until
from lab.fleetlab.openpai import DEV_BOX, as_operator
from standins.paictl import ADMIN_PASSWORD, LOGIN_PASSWORD

OLD = ("gpu01", "gpu02")
RESTART = [
    "stop rest-server hivedscheduler job-exporter",
    "push",
    "start cluster-configuration hivedscheduler rest-server",
    "start job-exporter",
]
RESTORE = [
    "stop rest-server hivedscheduler",
    "push",
    "start cluster-configuration",
    "start hivedscheduler rest-server",
    "start job-exporter",
]


def assert_openpai_has(cluster, *workers):
    assert cluster.pushed().items() <= cluster.files_for(*workers).items() & cluster.files().items()
    assert len(cluster.services()) == 4
    assert set(cluster.services().values()) == {" ".join(workers)}
    assert cluster.labelled() == set(workers)


def assert_no_password(play):
    logs = as_operator("cat pai-deploy/*/.gpufleet/*.log")
    for text in (play.output, logs, DEV_BOX.run("journalctl")):
        assert ADMIN_PASSWORD not in text
        assert LOGIN_PASSWORD not in text


def test_converge_added_two_nodes_with_one_restart(lab_cluster):
    assert lab_cluster.files() == lab_cluster.files_for(*OPEN_NODES)
    assert_openpai_has(lab_cluster, *OPEN_NODES)
    assert lab_cluster.paictl_calls() == ["push", "start", *RESTART]  # The lab's own installation comes first.
    assert all(map(lab_cluster.is_open, OPEN_NODES))


def test_a_node_leaves_after_a_job_a_kill_and_a_service_that_does_not_start(lab_cluster):
    cluster, earlier = lab_cluster, len(lab_cluster.paictl_calls())

    def calls():
        return cluster.paictl_calls()[earlier:]

    as_operator("rm -r pai-deploy/kubespray/.facts")  # Its remove-node.yml fails with no facts.
    cluster.set_paictl_faults({"start rest-server": {"do": "fail", "once": True}})
    job = cluster.occupy("gpu04")
    first = cluster.start("remove_nodes", fleet_nodes="gpu04")
    first.wait_for("Waiting up to")
    assert calls() == []
    cluster.release("gpu04", job)
    wait_until(calls, "the services to stop")
    first.kill()
    assert cluster.job_state(job) == "Complete"
    wait_until(lambda: len(cluster.services()) == 4 and RESTART[-1] in calls(), "the dev box to restore by itself")
    assert calls() == [*RESTART[:-1], *RESTORE]
    assert_openpai_has(cluster, *OPEN_NODES)
    assert (cluster.has_joined("gpu04"), cluster.is_open("gpu04")) == (True, False)

    second = cluster.play("remove_nodes", "-vvv", "--diff", fleet_nodes="gpu04")
    assert second.outcomes == {"gpu04": "removed"}
    assert ("gpu04" in cluster.nodes(), cluster.has_joined("gpu04")) == (False, False)
    assert cluster.files() == cluster.files_for(*OLD, "gpu03")
    assert_openpai_has(cluster, *OLD, "gpu03")
    assert calls() == [*RESTART[:-1], *RESTORE, *RESTART]
    assert_no_password(second)


@pytest.mark.extended
def test_a_new_kubespray_removes_a_node_that_its_inventory_lacks(lab_cluster):
    cluster = lab_cluster
    hosts = {name: f"{name} ansible_host={ip}\n" for name, ip in cluster.profile.addresses("ctl", *OLD).items()}
    inventory = f"[kube_control_plane]\n{hosts['ctl']}\n[etcd]\nctl\n\n[kube_node]\n{hosts['gpu01']}{hosts['gpu02']}"
    as_operator("cat > kubespray/inventory/lab/inventory.ini", inventory)
    play = cluster.play(
        "remove_nodes", fleet_platform="kubernetes", fleet_kubespray_dir="~/kubespray", fleet_nodes="gpu03"
    )
    assert play.outcomes == {"gpu03": "removed"}
    assert ("gpu03" in cluster.nodes(), cluster.has_joined("gpu03")) == (False, False)
    assert as_operator("cat kubespray/inventory/lab/inventory.ini") == inventory


@pytest.mark.extended
def test_a_fresh_machines_runtime_is_checked_as_kubespray_leaves_it(lab_cluster):
    cluster = lab_cluster
    cluster.sh("gpu03", "systemctl stop docker.socket docker containerd")
    by_kubespray = {"fleet_platform": "kubernetes", "fleet_kubespray_dir": "~/kubespray"}
    play = cluster.play("add_nodes", succeeds=False, fleet_nodes="gpu03", **by_kubespray)
    assert "Check nvidia_runtime" in play.report["nodes"]["gpu03"]["detail"]
    assert (cluster.has_joined("gpu03"), cluster.is_open("gpu03")) == (True, False)


@pytest.mark.extended
def test_the_roles_work_and_a_benchmark_is_refused(cluster):
    play = cluster.play(cluster.readme_play("gpu02", {"ping": {}}))
    assert ("closed and empty" in play.output, cluster.is_open("gpu02")) == (True, True)
    assert "kept apart" in cluster.play("benchmark_nodes", succeeds=False).report["error"]
