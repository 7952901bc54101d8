"""topology.yaml, auth/slurm, and what a reload does to a cluster without KeepPartInfo."""

import base64

import pytest

TOPOLOGY = "/etc/slurm/topology.yaml"


def test_a_new_node_is_under_the_switch_of_its_model(cluster):
    assert "Nodes=gpu[01,03-04]" in cluster.sh("ctl", "scontrol show topology fabric switch=leaf1")


def test_the_key_is_delivered_and_stays_secret(cluster):
    cluster.delete("gpu04")
    cluster.sh("gpu04", "echo stale > /etc/slurm/slurm.key; echo '{}' > /etc/slurm/slurm.jwks")
    play = cluster.play("add_nodes", "-vvv", "--diff", fleet_nodes="gpu04")
    key, copy = cluster.ctl.file("/etc/slurm/slurm.key").content, cluster.host("gpu04").file("/etc/slurm/slurm.key")
    assert (copy.content, copy.mode) == (key, 0o600)
    traces = play.output + str(play.report) + cluster.sh("gpu04", "journalctl --no-pager")
    assert key.decode() not in traces
    assert base64.b64encode(key).decode() not in traces


@pytest.mark.extended
def test_a_queued_job_that_names_a_dynamic_node_keeps_it_in_the_cluster(cluster):
    job = cluster.submit("true", "--nodelist=gpu04", "--begin=now+1hour")
    play = cluster.play("remove_nodes", fleet_nodes="gpu04", succeeds=False)
    assert f"Queued job {job} (alice) asks for it by name" in play.output
    cluster.sh("ctl", "scontrol reconfigure")
    assert cluster.job_state(job) == "PENDING"


@pytest.mark.extended
def test_a_removed_node_leaves_the_topology_and_the_reload_keeps_what_scontrol_set(cluster):
    written = cluster.ctl.file(TOPOLOGY).content_string
    cluster.sh("ctl", "scontrol update PartitionName=train MaxTime=90 MaxNodes=3 DenyAccounts=guests MaxMemPerCPU=50")
    cluster.sh("ctl", "scontrol update SuspendExcNodes=gpu01")
    before = cluster.show("partition", "train")
    try:
        cluster.play("remove_nodes", fleet_nodes="gpu02")
        assert cluster.ctl.file(TOPOLOGY).content_string == written.replace("nodes: gpu02", 'nodes: ""')
        after = cluster.show("partition", "train")
        assert {key for key in before if before[key] != after.get(key)} == {"Nodes", "TotalCPUs", "TotalNodes", "TRES"}
        assert "gpu01" in cluster.sh("ctl", "scontrol show config | grep SuspendExcNodes")
    finally:
        cluster.play("add_nodes", fleet_nodes="gpu02", fleet_slurm_switch="leaf2")
    assert "Nodes=gpu02" in cluster.sh("ctl", "scontrol show topology fabric switch=leaf2")


@pytest.mark.extended
def test_a_reload_that_drops_the_smoke_jobs_partition_is_not_held_against_the_node(cluster):
    cluster.sh("ctl", "for name in gpu train; do scontrol update PartitionName=$name MinNodes=2; done")
    cluster.mark_joining("gpu03")
    command = "rm /tmp/reloaded || { touch /tmp/reloaded; scontrol reconfigure; sleep 30; }"
    result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command=command)
    assert result["details"] == {"gpu03": "smoke job passed"}
    assert not cluster.host("gpu03").file("/tmp/reloaded").exists
    assert cluster.leftovers() == []


@pytest.mark.extended
def test_a_benchmark_takes_its_switches_from_topology_yaml(cluster):
    play = cluster.play("benchmark_nodes", fleet_acceptance_command="true")
    links = {name: node["checks"][-1]["message"] for name, node in play.report["nodes"].items()}
    assert (links["gpu02"], links["gpu03"]) == ("Fine beyond switch leaf2.", "Fine within switch leaf1.")
