"""HyperPod on real Slurm. The tests run in order, from the three workers that converge leaves."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lab.fleetlab.hyperpod import WORKERS
from lab.fleetlab.machine import CHECKOUT, wait_until
from lab.slurm_driver import UNTIL_RELEASED

GROW = {"fleet_group": "gpu", "fleet_count": 5}
SHRINK = {"fleet_group": "gpu", "fleet_count": 2}


def guide_inventory(cluster, example):
    """One of the guide's inventories, with the lab's values."""
    text = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/hyperpod.md").read_text(), re.DOTALL)[example]
    controller = cluster.aws()["nodes"][0]
    for shown, real in {
        "ubuntu": "ops\n    ansible_python_interpreter: /usr/bin/python3",
        "10.1.0.10": controller["address"],
        "controller-machine-i-0a1b2c3d4e5f60718": f"main-{controller['id']}",
        "gpus: 8": "gpus: 2",
    }.items():
        text = text.replace(shown, real)
    path = cluster.scratch / f"inventory-{example}.yml"
    path.write_text(text)
    return f"--inventory={path}"


@pytest.mark.extended
def test_the_roles_and_a_benchmark_work_on_its_slurm(cluster):
    name, inventory = next(iter(cluster.instances())), f"--inventory={Path(__file__).parents[1]}/files/lab.fleet.yml"
    play = cluster.play(cluster.readme_play(name, {"ping": {}}), inventory)
    assert ("closed and empty" in play.output, cluster.is_open(name)) == (True, True)
    assert set(cluster.play("benchmark_nodes", guide_inventory(cluster, 0)).outcomes.values()) == {"passed"}


@pytest.mark.extended
def test_a_repair_replaces_the_instance_and_proves_its_successor(cluster):
    name, old = next(iter(cluster.instances().items()))
    cluster.set_gpu_faults(name, "ecc")
    # Through SSM, a host that still pointed at the old instance could not be reached.
    play = cluster.play("repair_nodes", guide_inventory(cluster, 1), fleet_nodes=name, fleet_repair="replace")
    assert (play.outcomes, cluster.replaced()) == ({name: "repaired"}, [[old["id"]]])
    assert cluster.requests("StartSession")[-1].endswith(cluster.instances()[name]["id"])
    assert name in cluster.sh("ctl", "squeue -h -t completed -n gpufleet-smoke -o %N").split()
    assert (cluster.is_open(name), cluster.aws()["tags"]) == (True, {})


@pytest.mark.extended
def test_a_swept_node_is_replaced_once_though_the_repair_is_killed_and_a_job_gets_on(cluster):
    _, (name, old), _ = cluster.instances().items()
    cluster.set_gpu_faults(name, "ecc")
    sweep = cluster.play("health_sweep", succeeds=False, fleet_sweep_drain=True, fleet_sweep_max_failing=1)
    assert (len(sweep.outcomes), [node for node in cluster.nodes() if not cluster.is_open(node)]) == (3, [name])

    repair = {"fleet_nodes": old["id"], "fleet_repair": "replace"}
    play = cluster.start("repair_nodes", **repair)
    wait_until(lambda: cluster.replaced() or play.process.poll() is not None, "the request")
    assert cluster.replaced(), play.output
    play.kill()
    wait_until(lambda: cluster.is_open(name), "HyperPod to open the successor")
    job = cluster.occupy(name)
    rerun = cluster.start("repair_nodes", **repair)
    rerun.wait_for(f"{name}: job {job}")
    cluster.release(name, job)
    assert (rerun.finish(succeeds=False).outcomes, cluster.job_state(job)) == ({name: "repaired"}, "COMPLETED")
    assert [(found["node"], found["id"]) for found in rerun.report["disturbed"]] == [(name, job)]
    assert (cluster.is_open(name), cluster.aws()["tags"]) == (True, {})
    assert (cluster.play("repair_nodes", **repair).changes, cluster.replaced()) == (0, [[old["id"]]])


def test_a_killed_add_is_finished_with_no_further_node_and_names_the_job_that_got_on(cluster):
    before = cluster.instances()
    assert [cluster.is_open(name) for name in before] == [True] * 3
    cluster.aws(delay=3, start_closed=["ip-10-87-0-15"])
    play = cluster.start("add_nodes", guide_inventory(cluster, 0), **GROW)
    wait_until(lambda: cluster.aws()["tags"] and len(cluster.aws()["nodes"]) == 6, "the request")
    play.kill()
    cluster.aws(delay=1)
    wait_until(lambda: [node["status"] for node in cluster.instances().values()] == ["Running"] * 5, "the new nodes")
    opened, closed = (name for name in cluster.instances() if name not in before)
    assert (cluster.is_open(opened), cluster.reason(closed)) == (True, "gpufleet/1 joining: lifecycle script")
    job = cluster.submit("true", "-w", opened)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.set_gpu_faults(opened, "ecc")

    rerun = cluster.play("add_nodes", guide_inventory(cluster, 1), succeeds=False, **GROW)
    assert rerun.outcomes == {opened: "failed", closed: "added"}
    assert any(target.endswith(cluster.instances()[closed]["id"]) for target in cluster.requests("StartSession"))
    assert [(found["node"], found["id"]) for found in rerun.report["disturbed"]] == [(opened, job)]
    assert (cluster.reason(opened).startswith("gpufleet/1 failed"), cluster.is_open(closed)) == (True, True)
    assert (len(cluster.requests("UpdateCluster")), len(cluster.instances()), cluster.aws()["tags"]) == (1, 5, {})


def test_a_removal_loses_none_of_the_jobs_that_keep_arriving(cluster):
    instances = cluster.instances()
    _, recovering, busy, faulty, _ = instances
    long_job, stop = cluster.occupy(busy), threading.Event()
    cluster.sh("ctl", f"scontrol update NodeName={recovering} State=FAIL Reason=Action:Replace")

    def arrive():
        jobs = []
        while not stop.wait(0.7):
            jobs.append(cluster.submit("sleep 1"))
        return jobs

    with ThreadPoolExecutor() as pool:
        arriving = pool.submit(arrive)
        try:
            names = [recovering, instances[busy]["id"], instances[faulty]["address"]]
            play = cluster.start("remove_nodes", fleet_nodes=names, fleet_take_over=True)
            play.wait_for(f"{busy}: job {long_job}")
            assert (cluster.is_alive(instances[busy]), cluster.is_alive(instances[faulty])) == (True, False)
            cluster.release(busy, long_job)
            play.finish(succeeds=False)
        finally:
            stop.set()
    assert play.outcomes == {recovering: "failed", busy: "removed", faulty: "removed"}
    assert cluster.reason(recovering) == "Action:Replace"
    assert cluster.deleted() == [[instances[faulty]["id"]], [instances[busy]["id"]]]
    assert not cluster.is_alive(instances[busy])
    assert "still billed" in play.output
    assert "brings the nodes back:\n    gpu: 3" in play.output
    cluster.sh("ctl", f"scontrol update NodeName={recovering} State=RESUME")
    wait_until(lambda: not cluster.sh("ctl", "squeue -h"), "the queue to empty")
    states = cluster.sh("ctl", f"squeue -h -t all -j {','.join([long_job, *arriving.result()])} -o %T").split()
    assert (len(states) > 10, set(states)) == (True, {"COMPLETED"})


def test_a_killed_shrink_takes_no_further_node_while_slurm_still_lists_the_first(cluster):
    *staying, last = instances = cluster.instances()
    cluster.aws(linger=600)
    play = cluster.start("remove_nodes", **SHRINK)
    wait_until(lambda: cluster.deleted() or play.process.poll() is not None, "the request")
    assert cluster.deleted(), play.output
    play.kill()
    cluster.play("remove_nodes", **SHRINK)
    assert (list(cluster.instances()), cluster.deleted()) == (staying, [[instances[last]["id"]]])
    assert [name for name in cluster.nodes() if not cluster.is_open(name)] == [last]
    assert cluster.aws()["violations"] == []


@pytest.mark.extended
def test_a_group_follows_the_queue_and_no_job_gets_onto_an_unproven_node(cluster):
    before = cluster.instances()
    cluster.aws(linger=1, start_closed=[])
    sizing = {"fleet_group": "gpu", "fleet_min": len(before), "fleet_max": len(before) + 1, "fleet_idle_for": 5}
    running = {name: cluster.occupy(name) for name in before}
    assert cluster.module_runs(cluster.scale("-vvv", until="no job waits", **sizing))["ctl"] <= 4  # Its first note.
    assert cluster.module_runs(cluster.scale("-vvv", until="no job waits", **sizing)) == {"ctl": 3}
    waiting = [cluster.submit("sleep 2", "--gres=gpu:2") for _ in range(2)]
    grown = cluster.scale(until="Decision: grow gpu", **sizing)
    (new,) = cluster.instances().keys() - before.keys()
    assert (grown.outcomes, grown.report["disturbed"]) == ({new: "added"}, [])
    for job in waiting:
        cluster.wait_for_job(job, "COMPLETED")
    started = cluster.sh("ctl", f"squeue -h -t all -w {new} --sort=-S -o %j").split()
    assert started[:3] == ["wrap", "wrap", "gpufleet-smoke"]

    assert cluster.scale(until=f"give back {new}", **sizing).outcomes == {new: "removed"}
    assert (cluster.instances().keys(), cluster.aws()["violations"]) == (before.keys(), [])
    assert "gpufleet" not in cluster.sh("ctl", "scontrol show reservation")
    for name, job in running.items():
        cluster.release(name, job)
        cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.extended
def test_growing_under_a_full_queue_with_a_slow_lifecycle_script_ends_no_job(cluster):
    before = cluster.instances()
    grow = {"fleet_group": "gpu", "fleet_count": len(before) + 1}
    running = {name: cluster.occupy(name) for name in before if cluster.is_open(name)}
    first, second = (cluster.submit(UNTIL_RELEASED) for _ in range(2))
    cluster.aws(slow_lifecycle=True, start_closed=list(WORKERS), delay=3)
    # A watching run keeps the jobs off, so the first one is killed.
    play = cluster.start("add_nodes", **grow)
    wait_until(lambda: cluster.requests("UpdateCluster") or play.process.poll() is not None, "the request")
    assert cluster.requests("UpdateCluster"), play.output
    play.kill()
    cluster.sh("ctl", "scontrol update ReservationName=gpufleet_arriving_gpu:dev EndTime=now+2")  # It ends by itself.
    wait_until(lambda: cluster.job_state(first) != "PENDING", "Slurm to give the coming node a job", 150)
    cluster.aws(delay=1)
    (new,) = cluster.instances().keys() - before.keys()

    play = cluster.start("add_nodes", **grow)
    play.wait_for(f"{new}: it is powering up for job {first} (alice)")
    assert f"Nodes={new} " in cluster.sh("ctl", "scontrol --oneliner show reservation")
    assert "drain" not in cluster.nodes()[new][0]
    cluster.aws(slow_lifecycle=False)
    play.finish(succeeds=False)
    assert f"{new}: job {first} (alice) got on while it was not proven" in play.output
    assert cluster.reason(new).startswith("gpufleet/1 joining")
    assert "gpufleet_proving" not in cluster.sh("ctl", "scontrol show reservation")

    cluster.wait_for_job(first, "RUNNING")
    cluster.release(new, first)
    cluster.wait_for_job(first, "COMPLETED")
    assert cluster.job_state(second) == "PENDING"
    assert cluster.play("add_nodes", **grow).outcomes == {new: "added"}
    cluster.wait_for_job(second, "RUNNING")
    for name, job in {**running, new: second}.items():
        cluster.release(name, job)
        cluster.wait_for_job(job, "COMPLETED")
    assert (len(cluster.requests("UpdateCluster")), cluster.aws()["tags"]) == (1, {})
