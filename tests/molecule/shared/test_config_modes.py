"""Sites where another tool writes slurm.conf."""

import pytest
from lab.fleetlab.machine import wait_until

CONF = "/etc/slurm/slurm.conf"


def site_tool(cluster, script):
    cluster.sh("ctl", f"cd /etc/slurm && {script} && systemctl reset-failed && systemctl restart slurmctld && sinfo")


@pytest.fixture
def managed(cluster):
    cluster.set_gpu_faults("gpu05")
    site_tool(cluster, "cp -a . /tmp/etc-slurm && sed -i '1i # Ansible managed' slurm.conf")
    wait_until(lambda: cluster.is_open("gpu01"), "the members")
    yield cluster
    cluster.sh("gpu05", "systemctl stop slurmd")
    site_tool(cluster, "rm -r ./* && mv /tmp/etc-slurm/* . && rmdir /tmp/etc-slurm")


def test_print_mode_goes_on_once_the_site_has_loaded_the_lines(managed):
    conf = managed.ctl.file(CONF).content
    assert "Another tool writes" in managed.play("add_nodes", fleet_nodes="gpu05", succeeds=False).output
    printing = {"fleet_nodes": "gpu05", "fleet_slurm_config_mode": "print", "fleet_slurm_restart_members": False}
    play = managed.play("add_nodes", **printing, succeeds=False)
    assert play.outcomes == {"gpu05": "waiting"}
    assert managed.ctl.file(CONF).content == conf

    for line in play.report["notes"][0].splitlines()[1:]:
        if line.startswith("In "):
            path = line[3:-1]
        elif line.startswith("  +"):
            managed.ctl.check_output(f"echo %s >> {path}", line[4:])
        else:
            managed.ctl.check_output(f"grep -vxF %s {path} > /tmp/edited; cat /tmp/edited > {path}", line[4:])
    site_tool(managed, "true")
    managed.sh("gpu05", "systemctl start slurmd")  # As the site's tool might, too early.
    assert not managed.host("gpu05").service("slurmd").is_running
    assert managed.play("add_nodes", **printing).outcomes == {"gpu05": "added"}


def test_include_mode_writes_only_our_files(managed):
    including = {
        "fleet_nodes": "gpu05",
        "fleet_slurm_config_mode": "include",
        "fleet_slurm_like": "",
        "fleet_slurm_partitions": ["gpu"],
    }
    assert "Create and Include those files" in managed.play("add_nodes", **including, succeeds=False).output
    site_tool(
        managed,
        "touch gpufleet_nodes.conf gpufleet_gres.conf && echo 'Include gpufleet_gres.conf' >> gres.conf && sed -i"
        " -e /^TopologyPlugin/d -e '/^PartitionName=gpu/s/Nodes=/Nodes=added,/'"
        " -e '/^PartitionName=gpu/i Include gpufleet_nodes.conf\\nNodeSet=added Feature=added' slurm.conf",
    )
    theirs = managed.sh("ctl", "cd /etc/slurm; cat slurm.conf gres.conf topology.conf")
    assert managed.play("add_nodes", **including).outcomes == {"gpu05": "added"}
    assert managed.sh("ctl", "sinfo -hN -n gpu05 -o %R") == "gpu"
    assert managed.play("remove_nodes", **including).outcomes == {"gpu05": "removed"}
    assert managed.sh("ctl", "cd /etc/slurm; cat slurm.conf gres.conf topology.conf gpufleet_*.conf") == theirs
