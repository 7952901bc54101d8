"""Static nodes, however the configuration reaches them."""

FILES = "cd /etc/slurm && cat slurm.conf gres.conf topology.conf"


def slurmd_start(cluster, node):
    return cluster.sh(node, "systemctl show -P InvocationID slurmd")


def test_status_detects_the_kind_of_cluster(cluster):
    facts = cluster.play("status").report["facts"]
    assert "new ones join as static" in facts["Nodes"]
    assert cluster.profile.distribution in facts["Config"]


def test_running_jobs_survive_an_add_and_a_removal_restores_the_files(cluster):
    files = cluster.sh("ctl", FILES)
    cluster.set_gpu_faults("gpu05")
    jobs = {node: cluster.occupy(node) for node in ("gpu01", "gpu03")}
    started = slurmd_start(cluster, "gpu01")
    needs_restart = cluster.profile.version == "22.05"

    play = cluster.play("add_nodes", fleet_nodes="gpu05", fleet_slurm_restart_members=needs_restart)
    assert (slurmd_start(cluster, "gpu01") != started) is needs_restart
    assert "".join(cluster.sh("ctl", f"cat {path}") + "\n" for path in play.report["backups"]) == files + "\n"
    assert cluster.sh("ctl", "srun -N2 -w gpu02,gpu05 --gres=gpu:2 --immediate=30 hostname | sort").split() == [
        "gpu02",
        "gpu05",
    ]
    assert "gpu[01-05]" in cluster.sh("ctl", "scontrol show topology leaf1")
    copies = ["gpu01", "gpu05"] * (cluster.profile.distribution != "configless")
    for host in (*copies, *cluster.profile.backups, *cluster.profile.logins):
        assert cluster.sh(host, FILES) == cluster.sh("ctl", FILES)

    cluster.play("remove_nodes", fleet_nodes="gpu05", fleet_slurm_restart_members=needs_restart)
    assert cluster.sh("ctl", FILES) == files
    assert not cluster.ctl.file("/var/lib/gpufleet/slurm-pending.json").exists
    for node, job in jobs.items():
        cluster.release(node, job)
        cluster.wait_for_job(job, "COMPLETED")
