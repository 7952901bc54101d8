"""Slurm's queue, standby machines that are really off, and the Redfish example."""

import pytest
from lab import bmc
from lab.fleetlab.hosts import Host

SIZING = {"fleet_group": "gpu", "fleet_hooks": bmc.HOOKS, "fleet_idle_for": 8}
pytestmark = pytest.mark.extended


def test_the_partition_follows_its_queue_and_passes_over_a_faulty_machine(cluster):
    cluster.delete("gpu03", "gpu04")
    for name in ("gpu03", "gpu04"):
        Host(name).power_off()
    cluster.set_gpu_faults("gpu03", "ecc")
    running = {name: cluster.occupy(name) for name in ("gpu01", "gpu02")}
    held = cluster.submit("true", "--hold", "--gres=gpu:2")
    cluster.submit("true", f"--dependency=afterok:{held}", "--gres=gpu:2")
    with bmc.standby(cluster.scratch, "gpu03", "gpu04") as inventory:
        quiet = cluster.scale(*inventory, "-vvv", until="1 dependent, 1 held", **SIZING)
        assert (cluster.module_runs(quiet)["ctl"] <= 3, list(quiet.folder.glob("reports/*"))) == (True, [])

        array = cluster.submit("sleep 1", "--gres=gpu:2", "--array=1-4%%1")
        assert cluster.scale(*inventory, "--check", until="add gpu03", **SIZING).outcomes == {"gpu03": "would add"}
        assert not Host("gpu03").is_on
        failed = cluster.scale(*inventory, succeeds=False, **SIZING)
        assert (failed.outcomes, "gpu03" in cluster.nodes()) == ({"gpu03": "failed"}, False)
        assert cluster.scale(*inventory, **SIZING).outcomes == {"gpu03": "removed"}
        assert not Host("gpu03").is_on
        assert "passes over gpu03" in cluster.play("status", *inventory).said

        grown = cluster.scale(*inventory, "-vvv", until="Decision: add gpu04", **SIZING)
        assert (grown.outcomes, bmc.PASSWORD in grown.output) == ({"gpu04": "added"}, False)
        cluster.wait_for_job(f"{array}_4", "COMPLETED")
        started = cluster.sh("ctl", "squeue -h -t all -w gpu04 --sort=-S -o %j:%T").split()
        assert started[:5] == [*["wrap:COMPLETED"] * 4, "gpufleet-smoke:COMPLETED"]

        assert cluster.scale(*inventory, until="give back gpu04", **SIZING).outcomes == {"gpu04": "removed"}
        assert (Host("gpu04").is_on, "gpu04" in cluster.nodes()) == (False, False)
        counted = cluster.play("add_nodes", *inventory, fleet_count=3, **SIZING)
        assert (counted.outcomes, cluster.is_open("gpu04")) == ({"gpu04": "added"}, True)
    for name, job in running.items():
        cluster.release(name, job)
        cluster.wait_for_job(job, "COMPLETED")


def test_a_power_cycle_is_a_repair_and_spares_the_machine_of_a_wrong_bmc(cluster):
    def boots():
        return [Host(name).run("cat", "/proc/sys/kernel/random/boot_id") for name in ("gpu03", "gpu04")]

    before, repair = boots(), {"fleet_nodes": "gpu03", "fleet_repair": "power_cycle", "fleet_hooks": bmc.HOOKS}
    with bmc.standby(cluster.scratch, "gpu03", "gpu04") as inventory:
        refused = cluster.play("repair_nodes", *inventory, succeeds=False, redfish_url=bmc.url("gpu04"), **repair)
        assert ("Correct redfish_url" in refused.said, boots()) == (True, before)
        assert cluster.play("repair_nodes", *inventory, **repair).outcomes == {"gpu03": "repaired"}
    assert ([now == was for now, was in zip(boots(), before, strict=True)], cluster.is_open("gpu03")) == (
        [False, True],
        True,
    )
