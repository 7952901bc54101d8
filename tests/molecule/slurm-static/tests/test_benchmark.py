"""benchmark_nodes and the acceptance job, with real Open MPI over links of a known speed."""

import re

import pytest
from lab.fleetlab.machine import CHECKOUT, wait_until

EXAMPLE = ("-e", f"@{CHECKOUT}/examples/nccl-acceptance.yml", "-e", '{"fleet_acceptance_floor": ""}')


def findings(play):
    checks = ((name, check) for name, node in play.report["nodes"].items() for check in node["checks"])
    return {(name, check["name"]): check["status"] for name, check in checks if check["status"] != "pass"}


def reservations(cluster):
    return cluster.sh("ctl", "scontrol --oneliner show reservation | grep ReservationName || true")


def test_a_slow_gpu_and_a_slow_link_are_named_and_drained_and_no_healthy_node_is(cluster):
    cluster.set_gpu_faults("gpu02", "slow_gpu")
    with cluster.slow_link("gpu03"):
        play = cluster.play(
            "benchmark_nodes", *EXAMPLE, fleet_benchmark_drain=True, fleet_sweep_max_failing=2, succeeds=False
        )
    assert findings(play) == {("gpu02", "gpu_speed"): "fail", ("gpu03", "link_speed"): "fail"}
    assert play.outcomes == {"gpu01": "passed", "gpu02": "drained", "gpu03": "drained", "gpu04": "passed"}
    assert "GPU 1 (0000:2a:00.0) is slow in arithmetic" in cluster.reason("gpu02")
    assert "slow within switch leaf1 beside the healthy" in cluster.reason("gpu03")
    assert (cluster.is_open("gpu01"), cluster.is_open("gpu04"), reservations(cluster)) == (True, True, "")


@pytest.mark.extended
def test_a_node_that_is_slow_throughout_stays_closed_by_what_the_members_measured(cluster):
    cluster.play("benchmark_nodes", fleet_nodes="gpu01")
    cluster.set_gpu_faults("gpu04", "slow_gpus")
    cluster.play("drain_nodes", fleet_nodes="gpu04")
    cluster.play("resume_nodes", fleet_nodes="gpu04", succeeds=False)
    assert "of the members" in cluster.reason("gpu04")


@pytest.mark.extended
def test_a_build_without_mpi_passes_no_node_and_blames_none(cluster):
    command = "all_reduce_perf --without-mpi"
    play = cluster.play("benchmark_nodes", fleet_acceptance_command=command, fleet_benchmark_drain=True, succeeds=False)
    assert "MPI=1" in play.report["error"]
    assert "passed" not in play.outcomes.values()
    assert all(map(cluster.is_open, play.outcomes))


@pytest.mark.extended
def test_no_job_of_ours_shares_a_node_and_a_killed_run_is_taken_over(cluster):
    cluster.sh("ctl", "scontrol update PartitionName=gpu OverSubscribe=FORCE")
    try:
        running = cluster.occupy("gpu01")
        killed = cluster.start("benchmark_nodes", fleet_acceptance_command="sleep 100")
        wait_until(lambda: "2" in cluster.sh("ctl", "squeue -h -t R -n gpufleet-benchmark -o %D"), "a job on a pair")
        killed.kill()
        waiting = cluster.submit("true", "-w", "gpu02")
        assert not re.search(r"gpu\[?01", reservations(cluster))
        assert cluster.job_state(waiting) == "PENDING"
        play = cluster.play("benchmark_nodes", fleet_nodes="gpu01,gpu03,gpu04", succeeds=False)
    finally:
        cluster.sh("ctl", "scontrol update PartitionName=gpu OverSubscribe=NO")
    assert play.outcomes == {"gpu01": "left out", "gpu03": "passed", "gpu04": "passed"}
    cluster.wait_for_job(waiting, "COMPLETED")
    assert (cluster.job_state(running), reservations(cluster)) == ("RUNNING", "")


@pytest.mark.extended
def test_adding_names_the_slow_one_among_the_new_nodes_with_no_floor(cluster):
    cluster.delete("gpu03", "gpu04")
    cluster.set_gpu_faults("gpu05")
    with cluster.slow_link("gpu04"):
        play = cluster.play("add_nodes", *EXAMPLE, succeeds=False)
    assert play.outcomes == {"gpu03": "added", "gpu04": "failed", "gpu05": "added"}
    assert "beside the healthy" in cluster.reason("gpu04")
