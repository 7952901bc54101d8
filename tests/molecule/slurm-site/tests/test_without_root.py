"""alice administers Slurm, and has no sudo."""

import pytest

pytestmark = pytest.mark.extended
AS_ALICE = {"ansible_user": "alice", "ansible_become": False}


@pytest.fixture
def alice(cluster):
    cluster.sh("ctl", "cp /etc/ssh/ops_keys /etc/ssh/alice_keys")
    cluster.sh("ctl", "sacctmgr --immediate modify user alice set AdminLevel=Admin")
    yield {**AS_ALICE, "fleet_nodes": "gpu02"}
    cluster.sh("ctl", "sacctmgr --immediate modify user alice set AdminLevel=None; rm /etc/ssh/alice_keys")


def test_status_and_a_drain_work_and_the_rest_is_refused_at_once(cluster, alice):
    assert "Give --ask-become-pass" in cluster.play("status", ansible_user="alice", succeeds=False).said
    status = cluster.play("status", **alice)
    print(status.output)
    assert status.outcomes == cluster.play("status", fleet_nodes="gpu02").outcomes

    refused = cluster.play("remove_nodes", **alice, succeeds=False)
    assert ("needs root on ctl" in refused.said, cluster.is_open("gpu02")) == (True, True)

    cluster.sh("ctl", "rm /run/gpufleet.lock")  # As after a boot.
    assert "`f /run/gpufleet.lock`" in cluster.play("drain_nodes", **alice, succeeds=False).said
    cluster.sh("ctl", "echo f /run/gpufleet.lock | systemd-tmpfiles --create -")
    drained = cluster.play("drain_nodes", **alice)
    print(drained.output)
    assert (drained.outcomes, cluster.is_open("gpu02")) == ({"gpu02": "drained"}, False)
