"""A real controller with 1,000 nodes that have no slurmd."""

from lab.driver import OPEN_NODES
from lab.fleetlab.machine import wait_until

COUNTING = '#!/bin/sh\necho "${0##*/} $1" >> /tmp/calls\nexec /usr/bin/${0##*/} "$@"'


def test_slurm_drain_issues_as_many_commands_for_1000_nodes_as_for_10(cluster):
    cluster.ctl.check_output(
        "mkdir -p /opt/counting/bin; cd /opt/counting/bin; echo %s | tee scontrol squeue sinfo; chmod +x *", COUNTING
    )
    cluster.sh(
        "ctl", "echo 'NodeName=g[0001-1010] State=CLOUD' >> /etc/slurm/slurm.conf; systemctl restart slurmctld; sinfo"
    )
    wait_until(lambda: all(map(cluster.is_open, OPEN_NODES)), "the members to register, which a drain would wait for")
    calls = []
    for nodes, count in (("g[0001-0010]", 10), ("g[0011-1010]", 1000)):
        assert len(cluster.module("slurm_drain", nodes=nodes, prefix="/opt/counting")["changed_nodes"]) == count
        calls.append(cluster.sh("ctl", "cat /tmp/calls; rm /tmp/calls").splitlines())
    assert calls[0] == calls[1]
    assert calls[0].count("scontrol update") == 1

    play = cluster.play("remove_nodes", fleet_nodes="g[0001-1010]")
    assert set(play.outcomes.values()) == {"removed"}
    assert "g0001" not in cluster.sh("ctl", "scontrol show node")
