"""Static nodes with copied files and a backup controller, when things go wrong."""

from lab.fleetlab.machine import wait_until

CONF = "/etc/slurm/slurm.conf"
PENDING = "/var/lib/gpufleet/slurm-pending.json"
# Stalls the load, whether by restart or reconfigure, with the new files on disk.
STALLING = """#!/bin/sh
case "$*" in reconfigure|restart*) touch /tmp/stalled; exec sleep 100;; esac
exec /usr/bin/${0##*/} "$@"
"""


def refused(cluster, *arguments, **variables):
    before = cluster.fingerprint()
    play = cluster.play("remove_nodes", *arguments, fleet_nodes="gpu04", **variables, succeeds=False)
    assert cluster.fingerprint() == before
    return play.report["error"]


def test_a_change_that_cannot_be_finished_is_not_begun(cluster):
    if cluster.profile.version == "22.05":
        error = refused(cluster, fleet_slurm_restart_members=False)
        assert "restart slurmctld on ctl2; restart slurmd on gpu[01-03]" in error
    assert "outside the inventory or --limit" in refused(cluster, "--limit", "gpu04")

    cluster.sh("gpu02", f"echo '# mine' >> {CONF}")
    assert "gpu02 must take the new configuration" in refused(cluster)
    cluster.sh("gpu02", f"sed -i '$d' {CONF}")

    cluster.sh("ctl", f"echo 'MaxJobCount=9999' >> {CONF}")
    assert "has changes that the controller has not loaded" in refused(cluster)
    cluster.sh("ctl", f"sed -i '$d' {CONF}")

    cluster.sh("ctl", "scontrol create PartitionName=adhoc Nodes=gpu01")
    assert "adhoc was created or changed with scontrol" in refused(cluster)
    cluster.sh("ctl", "scontrol delete PartitionName=adhoc")


def test_a_rejected_configuration_is_rolled_back(cluster):
    cluster.set_gpu_faults("gpu05")
    conf, job = cluster.ctl.file(CONF).content, cluster.occupy("gpu01")
    play = cluster.play("add_nodes", fleet_nodes="gpu05", fleet_slurm_attributes={"Colour": "red"}, succeeds=False)
    assert "The controller rejected the new configuration" in play.report["error"]
    assert "Colour" in play.report["error"]
    assert cluster.ctl.file(CONF).content == conf
    assert "Slurmctld(primary) at ctl is UP" in cluster.sh("ctl", "scontrol ping")
    assert cluster.job_state(job) == "RUNNING"
    assert not cluster.ctl.file(PENDING).exists


def test_a_run_killed_with_the_controller_down_is_finished_by_the_next(cluster):
    cluster.set_gpu_faults("gpu05")
    job = cluster.occupy("gpu01")
    cluster.ctl.check_output("cd /usr/local/bin; echo %s | tee systemctl > scontrol; chmod +x *", STALLING)
    play = cluster.start("add_nodes", fleet_nodes="gpu05")
    wait_until(lambda: cluster.ctl.file("/tmp/stalled").exists, "the reload")
    play.kill()
    cluster.sh("ctl", "kill -9 $(grep -oP 'pid \\K\\d+' /run/gpufleet.lock); rm /usr/local/bin/* /tmp/stalled")
    cluster.sh("ctl", "systemctl stop slurmctld")
    assert cluster.ctl.file(CONF).contains("gpu05")

    assert cluster.play("add_nodes", fleet_nodes="gpu05").outcomes == {"gpu05": "added"}
    assert cluster.job_state(job) == "RUNNING"
    assert not cluster.ctl.file(PENDING).exists


def test_a_member_that_was_down_catches_up_later(cluster):
    cluster.sh("gpu02", "systemctl stop slurmd")
    # A resumed node counts as unresponsive until it answers, which spares us SlurmdTimeout.
    cluster.sh("ctl", "scontrol update NodeName=gpu02 State=DOWN Reason=x; scontrol update NodeName=gpu02 State=RESUME")
    play = cluster.play("remove_nodes", fleet_nodes="gpu04")
    assert "gpu02 is down and lacks the new configuration" in play.output
    assert cluster.host("gpu02").file(CONF).content != cluster.ctl.file(CONF).content

    cluster.sh("gpu02", "systemctl start slurmd")
    wait_until(lambda: cluster.nodes()["gpu02"][0] == "idle", "gpu02 to come back")
    cluster.play("remove_nodes", fleet_nodes="gpu04")
    assert cluster.host("gpu02").file(CONF).content == cluster.ctl.file(CONF).content
    assert not cluster.ctl.file(PENDING).exists
