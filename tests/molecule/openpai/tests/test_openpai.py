"""A playbook run is slow, so each of these covers much. tests/unit/openpai has the other cases."""

from lab.driver import OPEN_NODES
from lab.fleetlab.machine import wait_until
from lab.fleetlab.openpai import as_operator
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


def assert_no_password(*plays):
    for text in (play.output for play in plays):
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
    wait_until(lambda: "remove-node.yml for gpu03" in first.output, "kubespray to begin")
    first.kill()
    assert cluster.job_state(job) == "Complete"

    second = cluster.play("remove_nodes", fleet_nodes="gpu[03-04]")
    assert second.outcomes == {"gpu03": "removed", "gpu04": "removed"}
    assert as_operator("cat pai-deploy/kubespray/.gpufleet/*.log").count("remove-node.yml for gpu04") == 1
    assert cluster.nodes().keys() == {"ctl", *OLD}
    assert not any(map(cluster.has_joined, ("gpu03", "gpu04")))
    assert cluster.files() == cluster.files_for(*OLD)
    assert_openpai_has(cluster, *OLD)
    assert cluster.paictl_calls() == RESTART
    assert_no_password(first, second)


def test_services_that_stay_down_are_restored_and_a_bad_node_stays_out(cluster):
    cluster.delete("gpu04")
    cluster.install(*OLD)  # So gpu03 is in Kubernetes alone, as after half of the manual procedure.
    cluster.set_paictl_faults({"start rest-server": {"do": "fail", "if_listed": "gpu03"}})
    failed = cluster.play("add_nodes", fleet_nodes="gpu03", succeeds=False)
    assert "The previous configuration is back" in failed.report["error"]
    assert cluster.files() == cluster.files_for(*OLD)
    assert cluster.pushed().items() <= cluster.files().items()
    assert set(cluster.services().values()) == {"gpu01 gpu02"}

    cluster.set_paictl_faults({})
    cluster.set_gpu_faults("gpu04", "wrong_results")
    again = cluster.play("add_nodes", "-vvv", "--diff", fleet_nodes="gpu[03-04]", succeeds=False)
    assert again.outcomes == {"gpu03": "added", "gpu04": "failed"}
    assert_openpai_has(cluster, *OLD, "gpu03")
    assert cluster.is_ready("gpu04")
    assert not cluster.is_open("gpu04")
    assert_no_password(failed, again)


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
