"""A Slurm node that comes back, as itself or as another machine."""

import re

import pytest

AS_IT_WAS = {"fleet_nodes": "gpu04", "fleet_slurm_like": ""}
pytestmark = pytest.mark.extended


def described(cluster):
    node = cluster.sh("ctl", "scontrol show node gpu04")
    found = dict(re.findall(r"\b(Partitions|AvailableFeatures|Weight|Gres)=(\S+)", node))
    switches = re.findall(r"SwitchName=(\S+) Level=0 .*Nodes=\S*4", cluster.sh("ctl", "scontrol show topology"))
    return {"switch": switches, **{key: sorted(value.split(",")) for key, value in found.items()}}


@pytest.fixture
def special(cluster):
    """gpu04 has what no other member has."""
    cluster.play("remove_nodes", fleet_nodes="gpu04")
    own = {"fleet_slurm_features": ["train", "ib"], "fleet_slurm_attributes": {"Weight": 7}}
    cluster.play("add_nodes", fleet_nodes="gpu04", **own)
    yield described(cluster)
    cluster.play("remove_nodes", fleet_nodes="gpu04")
    cluster.reset_gpus()
    cluster.play("add_nodes", fleet_nodes="gpu04")


def test_a_removal_is_undone_exactly(cluster, special):
    assert (special["Weight"], "ib" in special["AvailableFeatures"]) == (["7"], True)
    cluster.play("remove_nodes", fleet_nodes="gpu04")
    assert re.search("restore on gpu04: .*weight 7", cluster.play("add_nodes", "--check", **AS_IT_WAS).said)
    assert cluster.play("add_nodes", **AS_IT_WAS).outcomes == {"gpu04": "added"}
    assert described(cluster) == special


def test_a_reimaged_machine_with_other_gpus_takes_its_place(cluster, special):
    reimage = "systemctl disable --now slurmd; rm -rf /etc/systemd/system/slurmd.service.d/*gpufleet* /var/lib/gpufleet"
    cluster.sh("gpu04", reimage)
    cluster.fit_gpus("gpu04", "a100")
    if cluster.profile.nodes == "dynamic":  # Its gres.conf calls every node's GPUs h100.
        cluster.sh("ctl", "sed -i 's/^Name=/NodeName=gpu[01-03] Name=/' /etc/slurm/gres.conf; scontrol reconfigure")
    cluster.sh("ctl", "scontrol update NodeName=gpu04 State=NoResp")  # As after SlurmdTimeout.
    added = cluster.play("add_nodes", fleet_take_over=True, **AS_IT_WAS)
    assert (added.outcomes, cluster.is_open("gpu04")) == ({"gpu04": "added"}, True)
    now = described(cluster)
    assert (now["Gres"], now["Weight"], now["switch"]) == (["gpu:a100:2"], ["7"], special["switch"])
    assert {"ib", "gpufleet_model_a100_sxm4_80gb"} <= {*now["AvailableFeatures"]}
    assert "gpufleet_fp8" not in now["AvailableFeatures"]
    cluster.wait_for_job(cluster.submit("true", "--gres=gpu:a100:2"), "COMPLETED")
