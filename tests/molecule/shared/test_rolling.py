"""A roll through a busy cluster: flow, backfill, windows and checkpoints."""

import time

import pytest
from lab.fleetlab.machine import wait_until
from lab.slurm_driver import UNTIL_RELEASED

QUICK = {"fleet_repair": "tasks", "fleet_reason": "roll", "fleet_max_unavailable": "100%"}


@pytest.fixture
def asked(cluster):
    return {**QUICK, "fleet_repair_tasks": str(cluster.write_yaml([{"debug": {"msg": time.time()}}]))}


@pytest.fixture
def shared(cluster):
    """Each node has one CPU, and here takes several jobs."""
    cluster.sh("ctl", "scontrol update PartitionName=gpu OverSubscribe=FORCE:4")
    yield
    cluster.sh("ctl", "squeue -h -o %i | xargs -r scancel; scontrol update PartitionName=gpu OverSubscribe=NO")


def bookings(cluster):
    return cluster.sh("ctl", "scontrol -o show reservation | grep -o 'gpufleet_booked_[a-z0-9]*' || true").split()


def test_a_node_is_back_in_service_while_another_still_runs_its_job(cluster, asked):
    jobs = {name: cluster.occupy(name) for name in ("gpu01", "gpu02")}
    roll = cluster.start("repair_nodes", fleet_nodes="gpu[01-03]", **asked)
    roll.wait_for("Waiting up to")
    cluster.release("gpu02", jobs["gpu02"])
    roll.wait_for("Open the nodes: gpu02")
    wait_until(lambda: cluster.is_open("gpu02"), "gpu02 to open")
    assert (cluster.is_open("gpu01"), cluster.job_state(jobs["gpu01"])) == (False, "RUNNING")
    cluster.release("gpu01", jobs["gpu01"])
    assert set(roll.finish().outcomes.values()) == {"repaired"}
    timelines = {name: node["timeline"] for name, node in roll.report["nodes"].items()}
    assert timelines["gpu02"]["ended"] <= timelines["gpu01"]["empty"]
    assert roll.report["nodes"]["gpu01"]["versions"]["after"]["driver"]


@pytest.mark.extended
def test_a_short_job_backfills_and_a_long_one_does_not(cluster, asked, shared):
    running = [cluster.submit(UNTIL_RELEASED, "-w gpu01", f"--time={minutes}") for minutes in (10, 30)]
    cluster.wait_for_job(running[1], "RUNNING")
    asked.update(fleet_nodes="gpu[01-02]", fleet_backfill=True)
    first = cluster.play("repair_nodes", fleet_on_timeout="detach", **asked)
    assert (first.outcomes, bookings(cluster)) == (
        {"gpu01": "draining", "gpu02": "repaired"},
        ["gpufleet_booked_gpu01"],
    )
    status = cluster.play("status").said
    assert ("has done 1 of 2 nodes" in status, "booked for maintenance from" in status) == (True, True)

    long, short = (cluster.submit("true", "-w gpu01", f"--time={minutes}") for minutes in (60, 5))
    cluster.wait_for_job(short, "COMPLETED")
    assert cluster.job_state(long) == "PENDING"
    roll = cluster.start("repair_nodes", **asked)
    roll.wait_for("booked from")
    for job in running:
        cluster.release("gpu01", job)
    assert (roll.finish().outcomes, bookings(cluster)) == ({"gpu01": "repaired", "gpu02": "unchanged"}, [])
    cluster.wait_for_job(long, "COMPLETED")
    assert "A roll by" not in cluster.play("status").output


@pytest.mark.extended
def test_a_window_has_a_node_empty_by_its_start_and_resume_gives_that_up(cluster, asked):
    tomorrow = time.strftime("%F %H:%M UTC", time.gmtime(time.time() + 86400))
    play = cluster.play("repair_nodes", fleet_nodes="gpu01", fleet_window=tomorrow, fleet_on_timeout="detach", **asked)
    assert (play.outcomes, cluster.is_open("gpu01")) == ({"gpu01": "draining"}, True)
    long, short = (cluster.submit("true", "-w gpu01", f"--time={limit}") for limit in ("2-0", "60"))
    cluster.wait_for_job(short, "COMPLETED")
    assert cluster.job_state(long) == "PENDING"
    assert (cluster.play("resume_nodes", fleet_nodes="gpu01").outcomes, bookings(cluster)) == ({"gpu01": "resumed"}, [])
    cluster.wait_for_job(long, "COMPLETED")


@pytest.mark.extended
@pytest.mark.parametrize("launcher", ["srun sh -c", "eval"])
def test_a_signalled_job_checkpoints_and_is_requeued(cluster, asked, launcher):
    work = (
        'trap "touch /tmp/saved-$SLURM_JOB_ID; exit" USR1; touch /tmp/ready-$SLURM_JOB_ID; while :; do sleep 0.2; done'
    )
    job = cluster.submit(f"{launcher} '{work}'", "-w gpu01", "--requeue")
    wait_until(lambda: cluster.host("gpu01").file(f"/tmp/ready-{job}").exists, "the job to start")
    force = {"fleet_on_timeout": "force", "fleet_drain_timeout": 0, "fleet_signal": "sigusr1", "fleet_grace": "1m"}
    play = cluster.play("repair_nodes", fleet_nodes="gpu01", **force, **asked)
    assert cluster.host("gpu01").file(f"/tmp/saved-{job}").exists
    assert [(one["id"], one["fate"]) for one in play.report["disturbed"]] == [(job, "requeued by force")]
    assert cluster.job_state(job) in ("PENDING", "RUNNING")
