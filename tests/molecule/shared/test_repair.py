"""Sweeps and rolling repairs, with real reboots."""

import pytest


def boots(cluster, *names):
    return [cluster.boot_id(name) for name in names]


@pytest.mark.extended
def test_a_roll_waits_for_a_job_and_a_rerun_reboots_only_the_rest(cluster):
    job = cluster.occupy("gpu01")
    nodes = ("gpu01", "gpu02", "gpu03")
    before = boots(cluster, *nodes)
    asked = {"fleet_nodes": nodes, "fleet_max_unavailable": 2, "fleet_reason": "roll", "fleet_drain_timeout": 1}

    first = cluster.play("repair_nodes", succeeds=False, **asked)
    assert first.outcomes == {"gpu01": "draining", "gpu02": "repaired", "gpu03": "repaired"}
    between = boots(cluster, *nodes)
    assert [old == new for old, new in zip(before, between, strict=True)] == [True, False, False]
    assert cluster.job_state(job) == "RUNNING"

    cluster.release("gpu01", job)
    cluster.wait_for_job(job, "COMPLETED")
    second = cluster.play("repair_nodes", **asked)
    assert second.outcomes == {"gpu01": "repaired", "gpu02": "unchanged", "gpu03": "unchanged"}
    assert [old == new for old, new in zip(between, boots(cluster, *nodes), strict=True)] == [False, True, True]
    assert all(map(cluster.is_open, nodes))


@pytest.mark.extended
def test_a_roll_stops_at_the_first_node_that_comes_back_bad(cluster):
    tasks = cluster.write_yaml([{"command": "touch /tmp/upgraded"}])
    hook = cluster.write_yaml([{"shell": "echo {{ fleet_hook_nodes | join }} > /tmp/drained"}])
    cluster.set_gpu_faults("gpu01", "ecc")
    play = cluster.play(
        "repair_nodes",
        succeeds=False,
        fleet_nodes="gpu[01-03]",
        fleet_repair="tasks",
        fleet_repair_tasks=str(tasks),
        fleet_hooks={"after_drain": str(hook)},
    )
    assert play.outcomes == {"gpu01": "failed", "gpu02": "pending", "gpu03": "pending"}
    assert [cluster.host(name).file("/tmp/upgraded").exists for name in ("gpu01", "gpu02")] == [True, False]
    assert cluster.sh("ctl", "cat /tmp/drained") == "gpu01"
    assert "unhealthy" in cluster.reason("gpu01")
    assert cluster.is_open("gpu02")


@pytest.mark.extended
def test_a_sweep_drains_for_a_setting_and_reopens_once_it_is_put_right(cluster):
    job = cluster.occupy("gpu01")
    asked = {"fleet_sweep_drain": True, "fleet_preflight": {"regrade": {"persistence": "fail"}}}
    cluster.set_gpu_faults("gpu02", "persistence_off")
    first = cluster.play("health_sweep", succeeds=False, **asked)
    assert first.outcomes == {"gpu01": "passed", "gpu02": "drained", "gpu03": "passed", "gpu04": "passed"}
    assert "Check persistence" in cluster.reason("gpu02")

    cluster.set_gpu_faults("gpu02")
    assert cluster.play("health_sweep", **asked).outcomes["gpu02"] == "resumed"
    assert cluster.is_open("gpu02")
    assert cluster.job_state(job) == "RUNNING"
