"""The sweep and the repair, with only the documented permissions."""

import pytest
from lab import kubernetes_objects as objects


@pytest.mark.extended
def test_a_sweep_only_closes_a_faulty_node_and_a_reboot_waits_for_its_job(cluster):
    job = cluster.occupy("gpu03")
    cluster.deploy(objects.stateful_set("db", "gpu03"))
    boot = cluster.boot_id("gpu03")
    credentials = cluster.documented_credentials()
    cluster.set_gpu_faults("gpu03", "ecc")

    sweep = cluster.start("health_sweep", environment=credentials, fleet_sweep_drain=True).finish(succeeds=False)
    assert sweep.outcomes == {"gpu01": "passed", "gpu02": "passed", "gpu03": "drained", "gpu04": "passed"}
    assert "deletionTimestamp" not in cluster.pods("db", "gpu03")["db-0"]["metadata"]

    cluster.set_gpu_faults("gpu03")
    repair = cluster.start("repair_nodes", environment=credentials, fleet_nodes="gpu03")
    repair.wait_for("Waiting up to")
    assert cluster.job_state(job) == "Running"
    cluster.release("gpu03", job)
    assert repair.finish().outcomes == {"gpu03": "repaired"}
    assert cluster.boot_id("gpu03") != boot
    assert (cluster.job_state(job), cluster.is_open("gpu03")) == ("Complete", True)


@pytest.mark.extended
def test_a_node_is_back_while_another_runs_its_job_and_force_tells_the_owner(cluster):
    job = cluster.occupy("gpu03")
    tasks = cluster.write_yaml([{"debug": {"msg": job}}])
    asked = {"fleet_repair": "tasks", "fleet_repair_tasks": str(tasks), "fleet_reason": job}
    asked.update(fleet_nodes="gpu[02-04]", environment=cluster.documented_credentials())

    def in_line():
        return [name for name, node in cluster.nodes().items() if "in-line" in str(node["spec"].get("taints"))]

    roll = cluster.start("repair_nodes", fleet_on_timeout="detach", **asked)
    roll.wait_for("Close the nodes: gpu02")
    assert in_line() == ["gpu03", "gpu04"]
    assert roll.finish().outcomes == {"gpu02": "repaired", "gpu03": "draining", "gpu04": "repaired"}
    assert (cluster.is_open("gpu02"), cluster.is_open("gpu04"), cluster.job_state(job)) == (True, True, "Running")
    assert "has done 2 of 3 nodes" in cluster.play("status").said

    forced = cluster.start("repair_nodes", fleet_on_timeout="force", fleet_drain_timeout=0, fleet_grace=37, **asked)
    assert (forced.finish().outcomes["gpu03"], in_line()) == ("repaired", [])
    (event,) = cluster.get("events", f"--field-selector=reason=NodeMaintenance,involvedObject.name={job}")
    assert "ends within 37 s" in event["message"]
