"""remove_nodes, under real pods."""

import pytest
from lab import kubernetes_objects as objects
from lab.fleetlab.machine import wait_until


def test_a_removal_waits_for_a_job_and_a_budget_and_gets_past_a_dead_node(cluster):
    job = cluster.occupy("gpu03")
    (guarded,) = cluster.deploy(objects.deployment("web", "gpu03")).values()
    cluster.protect("web")
    first = cluster.deploy(objects.stateful_set("db", "gpu03"))["db-0"]
    cluster.deploy(objects.stateful_set("cache", "gpu04", terminationGracePeriodSeconds=1))
    cluster.stop_kubelet("gpu04")
    unreachable = cluster.write_yaml(
        {"all": {"hosts": {"gpu04": {"ansible_port": 2222, "ansible_ssh_args": "-S none"}}}}
    )
    arguments = ("remove_nodes", "-i", cluster.inventory, "-i", unreachable)

    play = cluster.start(*arguments, environment=cluster.documented_credentials(), fleet_nodes="gpu03,gpu04")
    play.wait_for("Waiting up to")
    assert "the disruption budget web needs 1 healthy pods" in play.output
    assert f"(Job {job}, running)" in play.output
    assert "gpu04" not in cluster.nodes()
    assert guarded["metadata"]["uid"] in {pod["metadata"]["uid"] for pod in cluster.pods("web", "gpu03").values()}
    # The same name on another node must not hold the drain up.
    wait_until(
        lambda: cluster.pods("db").get("db-0", first)["spec"].get("nodeName") in ("gpu01", "gpu02"), "db-0 to move"
    )

    cluster.kubectl("delete", "pdb", "web")
    wait_until(lambda: not cluster.pods("web", "gpu03"), "web to be evicted")
    assert cluster.job_state(job) == "Running"
    cluster.release("gpu03", job)
    assert play.finish().outcomes == {"gpu03": "removed", "gpu04": "removed"}
    assert "unreachable" in play.report["nodes"]["gpu04"]["detail"]
    assert cluster.job_state(job) == "Complete"
    assert cluster.nodes().keys() == {"ctl", "gpu01", "gpu02"}
    assert not cluster.has_joined("gpu03")
    assert cluster.play(*arguments, fleet_nodes="gpu03,gpu04").changes == 0


@pytest.mark.extended
def test_only_force_ends_work_on_a_dead_node(cluster):
    cluster.occupy("gpu04")
    cluster.stop_kubelet("gpu04")
    patient = cluster.play("remove_nodes", succeeds=False, fleet_nodes="gpu04", fleet_drain_timeout=0)
    assert patient.outcomes == {"gpu04": "draining"}
    assert cluster.has_joined("gpu04")

    forced = cluster.play("remove_nodes", fleet_nodes="gpu04", fleet_drain_timeout=0, fleet_on_timeout="force")
    assert [(pod["node"], pod["fate"]) for pod in forced.report["disturbed"]] == [("gpu04", "ended by force")]
    assert "gpu04" not in cluster.nodes()
    assert not cluster.has_joined("gpu04")


def test_plans_and_refusals_change_nothing(cluster):
    cluster.deploy(objects.deployment("web", "gpu03"))
    cluster.deploy(objects.deployment("cache", "gpu04", volumes=[{"name": "data", "emptyDir": {}}]))
    before = cluster.fingerprint()

    plan = cluster.play("remove_nodes", "--check", "--diff", succeeds=False, fleet_nodes="gpu[03-04]")
    assert plan.outcomes == {"gpu03": "would remove", "gpu04": "failed"}
    assert "evict default/web-" in plan.report["plan"][0]
    assert "emptyDir" in plan.report["nodes"]["gpu04"]["detail"]

    assert "control plane" in cluster.play("remove_nodes", succeeds=False, fleet_nodes="ctl").report["error"]

    awx = cluster.documented_credentials()
    cluster.kubectl("delete", "rolebinding", "gpufleet", "--namespace=kube-system")
    denied = cluster.start("remove_nodes", "-vvv", environment=awx, fleet_nodes="gpu03").finish(succeeds=False)
    assert "may not get leases" in denied.report["error"]
    assert awx["K8S_AUTH_API_KEY"] not in denied.output
    assert cluster.fingerprint() == before
