"""The inventory plugin, reading a real controller over SSH."""

import json
import re
import subprocess

from lab.fleetlab.machine import CHECKOUT
from standins.listings import slurm


def test_a_node_is_listed_and_removed_beside_a_namesake(cluster, tmp_path):
    reason = "bad fan {{ 6 * 7 }}"
    cluster.ctl.check_output("scontrol update NodeName=gpu04 State=DRAIN Reason=%s", reason)
    # With the same address too, so the real one is reached by way of its controller.
    (address,) = re.findall(r"NodeAddr=(\S+)", cluster.sh("ctl", "scontrol show node gpu04"))
    other = slurm.install(tmp_path / "other", [slurm.node("gpu04", address)], address="127.0.0.1")
    sources = [
        {"type": "slurm", "cluster": "other", "prefix": str(other)},
        {"type": "slurm", "cluster": "real", "ssh": "ops@ctl"},
    ]
    inventory = tmp_path / "lab.fleet.yml"
    inventory.write_text(json.dumps({"plugin": "gpufleet.cluster.fleet", "sources": sources}))

    argv = ["ansible-inventory", "-i", inventory, "--list"]
    listed = json.loads(subprocess.check_output(argv, cwd=CHECKOUT, stdin=subprocess.DEVNULL))
    host = listed["_meta"]["hostvars"]["gpu04@real"]
    assert (host["gpufleet_state"], host["gpufleet_reason"]) == ("drained", {"__ansible_unsafe": reason})
    assert "ProxyCommand" in host["ansible_ssh_extra_args"]["__ansible_unsafe"]
    assert set(listed["state_idle"]["hosts"]) == {"gpu01", "gpu02", "gpu03", "gpu04@other"}
    assert "gpu04@real" in listed["capability_training"]["hosts"]

    play = cluster.play("remove_nodes", "-i", inventory, fleet_nodes="gpu04@real")
    assert play.outcomes == {"gpu04": "removed"}
    assert cluster.nodes().keys() == {"gpu01", "gpu02", "gpu03"}
    assert not cluster.host("gpu04").service("slurmd").is_running
