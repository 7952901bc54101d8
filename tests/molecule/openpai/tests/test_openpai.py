"""A playbook run is slow, so each of these covers much. tests/unit/openpai has the other cases."""

from lab.driver import OPEN_NODES
from lab.fleetlab import kubernetes
from lab.fleetlab.openpai import DEV_BOX, as_operator
from standins.paictl import ADMIN_PASSWORD, LOGIN_PASSWORD

OLD = ("gpu01", "gpu02")
RESTART = [
    "stop rest-server hivedscheduler job-exporter",
    "push",
    "start cluster-configuration hivedscheduler rest-server",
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


def test_two_nodes_leave_after_a_job_and_despite_a_kill(cluster):
    job = cluster.occupy("gpu04")
    first = cluster.start("remove_nodes", "-vvv", "--diff", fleet_nodes="gpu[03-04]")
    first.wait_for("Waiting up to")
    assert (cluster.paictl_calls(), cluster.has_joined("gpu03")) == ([], True)
    cluster.release("gpu04", job)
    first.wait_for("Checking which hosts kubespray can reach")
    first.kill()
    assert cluster.job_state(job) == "Complete"

    second = cluster.play("remove_nodes", fleet_nodes="gpu[03-04]")
    assert "Waiting for" in second.output
    assert second.outcomes == {"gpu03": "removed", "gpu04": "removed"}
    assert as_operator("cat pai-deploy/kubespray/.gpufleet/*.log").count("remove-node.yml for gpu04") == 1
    assert cluster.nodes().keys() == {"ctl", *OLD}
    assert not any(map(cluster.has_joined, ("gpu03", "gpu04")))
    assert cluster.files() == cluster.files_for(*OLD)
    assert_openpai_has(cluster, *OLD)
    assert cluster.paictl_calls() == RESTART
    assert_no_password(first)


def test_services_that_stay_down_are_restored_and_a_bad_node_stays_out(lab_cluster):
    cluster = lab_cluster
    cluster.delete("gpu03", "gpu04")
    kubernetes.join("gpu03")  # In Kubernetes alone, as after half of the manual procedure.
    cluster.install(*OLD)
    cluster.set_gpu_faults("gpu04", "wrong_results")
    cluster.set_paictl_faults({"start rest-server": {"do": "fail", "if_listed": "gpu03"}})
    play = cluster.play("add_nodes", "-vvv", "--diff", fleet_nodes="gpu[03-04]", succeeds=False)
    assert "The previous configuration is back" in play.report["error"]
    assert play.outcomes == {"gpu03": "stopped", "gpu04": "failed"}
    assert cluster.labelled() == {*OLD, "gpu03"}  # So the layout that was tried had gpu03 and not gpu04.
    assert cluster.pushed().items() <= cluster.files_for(*OLD).items() & cluster.files().items()
    assert list(cluster.services().values()) == ["gpu01 gpu02"] * 4
    assert (cluster.is_ready("gpu04"), cluster.is_open("gpu04")) == (True, False)
    assert_no_password(play)


def test_a_new_kubespray_removes_a_node_that_its_inventory_lacks(cluster):
    hosts = {name: f"{name} ansible_host={ip}\n" for name, ip in cluster.profile.addresses("ctl", *OLD).items()}
    inventory = f"[kube_control_plane]\n{hosts['ctl']}\n[etcd]\nctl\n\n[kube_node]\n{hosts['gpu01']}{hosts['gpu02']}"
    as_operator("cat > kubespray/inventory/lab/inventory.ini", inventory)
    play = cluster.play(
        "remove_nodes", fleet_platform="kubernetes", fleet_kubespray_dir="~/kubespray", fleet_nodes="gpu04"
    )
    assert play.outcomes == {"gpu04": "removed"}
    assert ("gpu04" in cluster.nodes(), cluster.has_joined("gpu04")) == (False, False)
    assert as_operator("cat kubespray/inventory/lab/inventory.ini") == inventory
