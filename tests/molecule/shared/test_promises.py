"""The promises, on dynamic nodes."""

import pytest
from lab.fleetlab.machine import wait_until

GATED_SMOKE_JOB = "touch /tmp/smoking; until [ -e /tmp/pass ]; do sleep 0.2; done; rm /tmp/smoking /tmp/pass"


def wait_for_smoke_job(cluster, node):
    wait_until(lambda: cluster.host(node).file("/tmp/smoking").exists, "the smoke job")


def test_new_nodes_run_gpu_jobs_with_what_their_model_has(cluster):
    assert (
        cluster.sh(
            "ctl", "runuser -u alice -- srun -D /tmp -w gpu03 -p train --gres=gpu:h100:2 printenv CUDA_VISIBLE_DEVICES"
        )
        == "0,1"
    )
    node = cluster.host("gpu03")
    assert node.service("slurmd").is_enabled
    key = node.file("/etc/munge/munge.key")
    assert key.sha256sum == cluster.ctl.file("/etc/munge/munge.key").sha256sum
    assert (key.user, key.mode & 0o077) == ("munge", 0)
    assert f"CPUTot={node.check_output('nproc --all')} " in cluster.sh("ctl", "scontrol show node gpu03")


def test_a_restarted_slurmd_comes_back_open(cluster):
    cluster.sh("gpu03", "systemctl restart slurmd")
    assert cluster.sh("ctl", "srun -w gpu03 --immediate=30 hostname") == "gpu03"


def test_a_pending_job_waits_for_the_smoke_job_even_across_a_kill(cluster):
    cluster.delete("gpu04")
    for node in ("gpu01", "gpu02", "gpu03"):
        cluster.occupy(node)
    waiting = cluster.submit("test -e /tmp/proven", "--gres=gpu:2")

    killed = cluster.start("add_nodes", fleet_nodes="gpu04", fleet_smoke_command=GATED_SMOKE_JOB)
    wait_for_smoke_job(cluster, "gpu04")
    killed.kill()
    # The module outlives its SSH connection. End it too, as a reboot of the controller would.
    cluster.sh("ctl", "kill -9 $(ps -o ppid= -p $(pgrep -x timeout)); scancel --name gpufleet-smoke")
    wait_until(lambda: cluster.nodes()["gpu04"][0].startswith("idle+dynamic_norm+maint"), "gpu04 to stand empty")
    cluster.sh("gpu04", "rm /tmp/smoking; sleep 3")
    assert cluster.job_state(waiting) == "PENDING"

    rerun = cluster.start("add_nodes", fleet_nodes="gpu04", fleet_smoke_command=f"{GATED_SMOKE_JOB}; touch /tmp/proven")
    wait_for_smoke_job(cluster, "gpu04")
    assert cluster.job_state(waiting) == "PENDING"
    cluster.sh("gpu04", "touch /tmp/pass")
    assert rerun.finish().outcomes == {"gpu04": "added"}
    cluster.wait_for_job(waiting, "COMPLETED")
    assert "gpufleet" not in cluster.sh("ctl", "scontrol show reservation")


@pytest.mark.extended
def test_a_forgotten_smoke_job_does_not_end_the_job_that_inherits_its_id(cluster):
    cluster.delete("gpu04")
    folder = cluster.sh("ctl", "scontrol show config | awk '/^StateSaveLocation/ {print $3}'")
    state = f"{folder}/job_state"
    cluster.sh("ctl", f"systemctl stop slurmctld; cp -p {state} /tmp/job_state; systemctl start slurmctld")
    play = cluster.start("add_nodes", fleet_nodes="gpu04", fleet_smoke_command=GATED_SMOKE_JOB)
    wait_for_smoke_job(cluster, "gpu04")
    forgotten = cluster.sh("ctl", "squeue --noheader --format=%i --name=gpufleet-smoke")
    wait_until(lambda: cluster.ctl.file(f"{folder}/node_state").contains("gpu04"), "the new node to be saved")

    # Its slurmd is slow to register, so that a user submits before the smoke job's task has ended.
    cluster.sh("gpu04", "systemctl kill --kill-whom=main -s STOP slurmd")
    try:
        signal = "systemctl kill --kill-whom=main slurmctld -s"
        cluster.sh("ctl", f"{signal} STOP; cp -p /tmp/job_state {state}; {signal} KILL; systemctl restart slurmctld")
        heirs = [cluster.submit("sleep 600", "--hold", "-w gpu01")]
        while int(heirs[-1]) < int(forgotten):
            heirs.append(cluster.submit("sleep 600", "--hold", "-w gpu01"))
        cluster.sh("ctl", f"scontrol release {forgotten}")
        cluster.wait_for_job(forgotten, "RUNNING")
    finally:
        cluster.sh("gpu04", "systemctl kill --kill-whom=main -s CONT slurmd")

    def lets_it_pass():
        cluster.sh("gpu04", "touch /tmp/pass")
        return play.process.poll() is not None

    wait_until(lets_it_pass, "the run to end", seconds=180)
    cluster.sh("gpu04", "rm -f /tmp/pass /tmp/smoking")
    assert cluster.job_state(forgotten) == "RUNNING"
    assert play.finish().outcomes == {"gpu04": "added"}
    assert cluster.leftovers() == []
