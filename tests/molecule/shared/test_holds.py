"""What lifts a drain, and what counts as a job, as the real controller has it."""

from contextlib import contextmanager

import pytest
from lab.fleetlab.machine import wait_until

pytestmark = pytest.mark.extended

# Like NHC, it keeps the words of a reason that it finds.
HEALTH_CHECK = """#!/bin/sh
test -e /run/unfit || exit 0
. /etc/profile
set -- $(sinfo -hn $SLURMD_NODENAME -o %E | head -1)
test "$1" = none && set -- unfit
scontrol update NodeName=$SLURMD_NODENAME State=DRAIN "Reason=$*" && echo drained > /run/unfit
"""


@contextmanager
def health_check(cluster, states="ANY"):
    settings = f"HealthCheckProgram=/usr/local/bin/health-check\nHealthCheckInterval=10\nHealthCheckNodeState={states}"
    for name in ("ctl", *cluster.nodes()):
        cluster.host(name).check_output("echo %s | install /dev/stdin /usr/local/bin/health-check", HEALTH_CHECK)
        cluster.host(name).check_output("! test -e /etc/slurm/slurm.conf || echo %s >> /etc/slurm/slurm.conf", settings)
    try:
        cluster.sh("ctl", "scontrol reconfigure")
        yield
    finally:
        for name in ("ctl", *cluster.nodes()):
            cluster.sh(name, "rm -f /run/unfit; sed -i /^HealthCheck/d /etc/slurm/slurm.conf || true")
        cluster.sh("ctl", "scontrol reconfigure")


def test_a_timer_is_cleared_when_we_take_a_drain_over(cluster):
    cluster.sh("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason=NHC ResumeAfter=600")
    assert cluster.play("drain_nodes", fleet_nodes="gpu03", fleet_take_over=True).outcomes == {"gpu03": "taken over"}
    assert "ResumeAfterTime=None" in cluster.sh("ctl", "scontrol show node gpu03")
    assert "(taken over from: NHC)" in cluster.reason("gpu03")


def test_a_node_that_we_open_has_no_note_for_nhc_to_keep(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    cluster.play("resume_nodes", fleet_nodes="gpu03")
    assert cluster.sh("ctl", "sinfo -o '%t %E' -hn gpu03").split() == ["idle", "none"]


def test_a_node_that_the_health_check_fails_under_our_marker_opens_only_once_it_passes(cluster):
    both = {"fleet_nodes": "gpu[03-04]", "fleet_max_unavailable": 2}
    cluster.play("drain_nodes", **both)
    with health_check(cluster):
        cluster.sh("ctl", "scontrol update NodeName=gpu03 State=RESUME")
        if cluster.reason("gpu03") == "none":  # Only some versions keep it.
            cluster.play("drain_nodes", **both)
        for name in ("gpu03", "gpu04"):
            cluster.sh(name, "touch /run/unfit")
        wait_until(lambda: all(cluster.sh(name, "cat /run/unfit") for name in ("gpu03", "gpu04")), "the health check")
        cluster.sh("gpu04", "rm /run/unfit")
        play = cluster.play("resume_nodes", succeeds=False, **both)
        assert (play.outcomes, cluster.closed()) == ({"gpu03": "failed", "gpu04": "resumed"}, ["gpu03"])
        assert "Run /usr/local/bin/health-check on the node" in play.output


def test_a_node_that_slurm_does_not_check_again_opens_only_on_the_operators_word(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    with health_check(cluster, "NONDRAINED_IDLE"):
        cluster.sh("gpu03", "touch /run/unfit; SLURMD_NODENAME=gpu03 /usr/local/bin/health-check; rm /run/unfit")
        play = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu03")
        assert (play.outcomes, cluster.closed()) == ({"gpu03": "failed"}, ["gpu03"])
        assert "fleet_take_over=true" in play.output
        cluster.play("resume_nodes", fleet_nodes="gpu03", fleet_take_over=True)
        assert cluster.closed() == []


def test_a_node_that_a_check_from_cron_fails_under_our_marker_stays_closed_until_that_has_passed(cluster):
    cluster.play("drain_nodes", fleet_nodes="gpu03")
    once = "touch /run/unfit; SLURMD_NODENAME=gpu03 sh -c %s; rm /run/unfit"
    cluster.host("gpu03").check_output(once, HEALTH_CHECK)
    play = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu03")
    assert (play.outcomes, cluster.closed()) == ({"gpu03": "failed"}, ["gpu03"])
    assert "fleet_slurm_health_interval" in play.output
    cluster.play("resume_nodes", fleet_nodes="gpu03", fleet_slurm_health_interval="10s")
    assert cluster.closed() == []


def test_a_faulty_node_that_something_opens_is_noticed_with_its_job(cluster):
    cluster.set_gpu_faults("gpu03", "ecc")
    cluster.play("health_sweep", succeeds=False, fleet_nodes="gpu03", fleet_sweep_drain=True)
    cluster.set_gpu_faults("gpu03")
    cluster.sh("ctl", "scontrol update NodeName=gpu03 State=RESUME")
    job = cluster.occupy("gpu03")
    sweep = cluster.play("health_sweep", succeeds=False, fleet_nodes="gpu03")
    assert [found["id"] for found in sweep.report["disturbed"]] == [job]
    cluster.release("gpu03", job)
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.play("resume_nodes", fleet_nodes="gpu03").outcomes == {"gpu03": "resumed"}
    assert cluster.play("status").report["obstacles"] == cluster.play("status", fleet_nodes="gpu01").report["obstacles"]


def test_a_held_job_does_not_make_a_node_busy_and_a_comment_stays_text(cluster):
    cluster.ctl.check_output("scontrol update NodeName=gpu03 Comment=%s", "was\nNodeName=gpu09 State=DOWN")
    job = cluster.occupy("gpu03")
    cluster.sh("ctl", f"scontrol update JobId={job} Requeue=1; scontrol requeuehold State=SpecialExit {job}")
    cluster.wait_for_job(job, "SPECIAL_EXIT")
    status = cluster.play("status")
    cluster.sh("ctl", "scontrol update NodeName=gpu03 Comment=")
    assert (status.report["nodes"]["gpu03"]["jobs"], "gpu09" in status.outcomes) == ([], False)


def test_a_completing_job_holds_the_node_that_it_has_already_cleaned_up(cluster):
    job = cluster.submit("sleep infinity", "-w", "gpu[03-04]")
    cluster.wait_for_job(job, "RUNNING")
    cluster.sh("gpu03", "pkill -STOP -x slurmd")
    try:
        cluster.sh("ctl", f"scancel {job}")
        wait_until(lambda: cluster.sh("ctl", f"squeue -h -j {job} -o %N") == "gpu03", "gpu04 to clean up")
        play = cluster.play("remove_nodes", succeeds=False, fleet_nodes="gpu04", fleet_drain_timeout=0)
    finally:
        cluster.sh("gpu03", "pkill -CONT -x slurmd")
    assert f"job {job} (alice, completing" in play.report["nodes"]["gpu04"]["detail"]


def test_no_node_is_idle_while_a_job_waits_for_nodes(cluster):
    cluster.occupy("gpu01")
    job = cluster.submit("true", "--nodes=4", "--exclusive")
    wait_until(lambda: cluster.sh("ctl", f"squeue -h -j {job} -o %r") == "Resources", "the job to wait for nodes")
    assert "No node is idle" in cluster.play("remove_nodes", fleet_idle=True).said
