"""A change to the configuration that the controller rejects."""

CONF = "/etc/slurm/slurm.conf"
PENDING = "/var/lib/gpufleet/slurm-pending.json"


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
