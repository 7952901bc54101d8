"""Capabilities as features of dynamic nodes, and in the real Placement service."""

import uuid

from lab.fleetlab.machine import wait_until
from placement_service import call, placement_service

LOOSE = "gpufleet_dl_temporal|gpufleet_dl_spatial"


def features(cluster, node):
    return set(cluster.sh("ctl", f"sinfo -hN -n {node} -p gpu -o %f").split(","))


def lands_on(cluster, constraint, *options):
    job = cluster.submit("true", f"--constraint='{constraint}'", *options)
    cluster.wait_for_job(job, "COMPLETED")
    return cluster.sh("ctl", f"squeue -h -t all -j {job} -o %N")


def test_slurm_and_placement_find_nodes_by_capability(cluster):
    assert lands_on(cluster, "gpufleet_training&gpufleet_fp8", "-N2") == "gpu[03-04]"
    cluster.fit_fpga_only("gpu05")
    site = "train,ib,gpufleet_stale"
    cluster.sh("ctl", f"scontrol update NodeName=gpu03 AvailableFeatures={site} ActiveFeatures={site}")
    with placement_service() as cloud:
        given = {"fleet_placement": cloud, "fleet_capabilities": {"big": {"memory_gib": 80}}}
        added = cluster.play("add_nodes", "-vvv", fleet_expected_gpus=0, fleet_nodes="gpu05", **given)
        assert cloud["auth"]["token"] not in added.output + str(added.report)
        published = cluster.play("publish_capabilities", fleet_nodes="gpu[03,05]", **given)
        assert published.outcomes == {"gpu03": "published", "gpu05": "unchanged"}

        cluster.sh("ctl", "systemctl restart slurmctld; sinfo")
        cluster.sh("gpu03", "systemctl restart slurmd")
        assert features(cluster, "gpu03") & {"train", "ib", "gpufleet_stale", "gpufleet_big"} == {
            "train",
            "ib",
            "gpufleet_big",
        }
        assert lands_on(cluster, "gpufleet_big") == "gpu03"
        assert lands_on(cluster, LOOSE, "-N2", "-x", "gpu04") == "gpu[03,05]"
        traits = "in:CUSTOM_GPUFLEET_CAN_DL_TEMPORAL,CUSTOM_GPUFLEET_CAN_DL_SPATIAL"
        found = call(cloud, "GET", f"/resource_providers?required={traits}")["resource_providers"]
        roots = {root["uuid"]: root["name"] for root in call(cloud, "GET", "/resource_providers")["resource_providers"]}
        assert sorted(roots[provider["root_provider_uuid"]] for provider in found) == [
            "gpufleet:gpu03",
            "gpufleet:gpu05",
        ]

        (candidate,) = call(cloud, "GET", "/allocation_candidates?resources=FPGA:1")["allocation_requests"]
        consumer = f"/allocations/{uuid.uuid4()}"
        owner = {"project_id": "p", "user_id": "bob", "consumer_generation": None, "consumer_type": "INSTANCE"}
        call(cloud, "PUT", consumer, {"allocations": candidate["allocations"], **owner})
        removal = cluster.start("remove_nodes", fleet_nodes="gpu[04-05]", fleet_select="dl_spatial", **given)
        removal.wait_for("Waiting up to")
        assert cluster.host("gpu05").service("slurmd").is_running
        call(cloud, "DELETE", consumer)
        assert removal.finish().outcomes == {"gpu05": "removed"}
        assert "gpu05" not in str(call(cloud, "GET", "/resource_providers"))
    wait_until(lambda: cluster.is_open("gpu04"), "gpu04 to answer the new controller")
