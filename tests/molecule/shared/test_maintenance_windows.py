"""Jobs in a reservation with the flag MAINT ignore every other reservation, ours too."""

import pytest
from lab.fleetlab.machine import wait_until

NOW = "StartTime=now Flags=MAINT,IGNORE_JOBS"


def smoke(cluster, command, **options):
    return cluster.module("slurm_smoke_test", **{"nodes": ["gpu03"], "command": command, **options})


@pytest.mark.parametrize(
    "window",
    [
        f"Nodes=ALL {NOW}",
        pytest.param("Nodes=gpu01 StartTime=now+2days Flags=MAINT,FLEX", marks=pytest.mark.extended),
        pytest.param("Nodes=gpu03 StartTime=now Flags=OVERLAP,IGNORE_JOBS", marks=pytest.mark.extended),
    ],
)
def test_no_job_of_another_reservation_gets_onto_a_node_that_is_being_proven(cluster, window):
    cluster.mark_joining("gpu03")
    with cluster.reservation(f"Users=alice {window}"):
        queued = cluster.submit("true", "--reservation=window", "--nodelist=gpu03")
        with cluster.arrivals("eager", "--reservation=window --nodelist=gpu03", pause=0.2):
            result = smoke(cluster, "sleep 1; echo wrong results; false")
        assert cluster.job_state(queued) == "PENDING"
        assert {nodes for _state, nodes in cluster.jobs("eager")} == {""}
        assert "wrong results" in result["failures"]["gpu03"]["cause"]
        assert not cluster.is_open("gpu03")
        cluster.sh("ctl", "scancel --name=eager; scontrol update NodeName=gpu03 State=RESUME")
        cluster.wait_for_job(queued, "COMPLETED")
    assert cluster.leftovers() == []


@pytest.mark.extended
def test_nodes_are_proven_alone_and_together_inside_the_admins_window(cluster):
    cluster.mark_joining("gpu[03-04]")
    with cluster.reservation(f"Users=root,alice Nodes=ALL {NOW}"):
        job = cluster.submit("true", "--reservation=window", "--nodelist=gpu04")
        result = smoke(cluster, "true", nodes=["gpu03", "gpu04"], acceptance_command="true")
        assert result["details"] == dict.fromkeys(["gpu03", "gpu04"], "smoke and acceptance jobs passed")
        assert cluster.job_state(job) == "PENDING"
        assert cluster.play("resume_nodes", fleet_nodes="gpu04").outcomes == {"gpu04": "resumed"}
        cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.extended
def test_a_job_that_gets_on_all_the_same_is_named_and_fails_the_node(cluster):
    cluster.mark_joining("gpu03")
    # A window that opens after the smoke step has begun. The first job holds gpu04, and with it the step.
    cluster.mark_joining("gpu04")
    command = "[ $(hostname) = gpu03 ] || { touch /tmp/begun; until rm /tmp/go; do sleep 0.2; done; }"
    task = {"gpufleet.cluster.slurm_smoke_test": {"nodes": ["gpu03", "gpu04"], "command": command}, "become": True}
    show = {"debug": {"msg": "intruder {{ result.intruders.gpu03[0].id }} {{ result.failures | list }}"}}
    tasks = [{**task, "register": "result", "ignore_errors": True}, {**show, "failed_when": True}]
    play = cluster.start(cluster.write_yaml([{"hosts": "ctl", "gather_facts": False, "tasks": tasks}]))
    wait_until(lambda: cluster.host("gpu04").run("rm /tmp/begun").succeeded, "the smoke job")
    with cluster.reservation(f"Users=alice Nodes=gpu03 {NOW}"):
        job = cluster.submit("true", "--reservation=window")
        cluster.wait_for_job(job, "COMPLETED")
        cluster.sh("gpu04", "touch /tmp/go")
        assert f"intruder {job} ['gpu03']" in play.finish(succeeds=False).output


@pytest.mark.extended
def test_a_smoke_step_that_is_killed_inside_a_window_lets_no_job_on_and_is_finished_by_the_next_run(cluster):
    cluster.mark_joining("gpu03")
    with cluster.reservation(f"Users=alice Nodes=ALL {NOW}"):
        job = cluster.submit("true", "--reservation=window", "--nodelist=gpu03")
        play = cluster.start("resume_nodes", fleet_nodes="gpu03", fleet_smoke_command="sleep 3")
        wait_until(lambda: ("RUNNING", "gpu03") in cluster.jobs("gpufleet-smoke"), "the smoke job")
        cluster.sh("ctl", "kill -9 $(ps -o ppid= -C timeout)")  # The module, which started srun under it.
        play.finish(succeeds=False)
        wait_until(lambda: ("RUNNING", "gpu03") in cluster.jobs("gpufleet-blocker"), "a blocker to take the node")
        assert cluster.job_state(job) == "PENDING"
        assert cluster.play("resume_nodes", fleet_nodes="gpu03").outcomes == {"gpu03": "resumed"}
        cluster.wait_for_job(job, "COMPLETED")
    assert cluster.leftovers() == []
