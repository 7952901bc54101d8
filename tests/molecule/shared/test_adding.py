"""What an operator can ask of add_nodes."""

import pytest
from lab.fleetlab.machine import CHECKOUT


def test_an_add_narrowed_by_limit_costs_few_module_runs_and_shows_no_key(cluster):
    cluster.delete("gpu03", "gpu04")
    by_feature = {"fleet_slurm_like": "", "fleet_slurm_partitions": "train"}
    play = cluster.play("add_nodes", "-vvv", "--diff", "--limit", "gpu04", **by_feature)
    assert play.outcomes == {"gpu04": "added"}
    assert cluster.sh("ctl", "sinfo -h -p train -o %N") == "gpu[01-02,04]"
    assert 0 < cluster.module_runs(play)["gpu04"] <= 10
    key = cluster.sh("ctl", "base64 -w0 /etc/munge/munge.key")
    assert key[:40] not in play.output + str(play.report)
    assert cluster.module_runs(cluster.play("add_nodes", "-vvv", fleet_nodes="gpu04")) == {"ctl": 1}


def test_check_mode_shows_the_plan_and_changes_nothing(cluster):
    cluster.delete("gpu04")
    before = cluster.fingerprint()
    play = cluster.play("add_nodes", "--check", "--diff", fleet_nodes="gpu04")
    assert play.outcomes == {"gpu04": "would add"}
    assert "Gres=gpu:h100:2" in play.output
    assert "not known yet" in play.output
    assert cluster.play("remove_nodes", "--check", fleet_nodes="gpu03").outcomes == {"gpu03": "would remove"}
    assert cluster.fingerprint() == before


@pytest.mark.extended
def test_a_smoke_job_that_slurm_would_refuse_stops_the_run_before_any_change(cluster):
    cluster.delete("gpu04")
    before = cluster.fingerprint()
    play = cluster.play("add_nodes", fleet_nodes="gpu04", fleet_slurm_smoke_args="--acount=ops", succeeds=False)
    assert "Slurm refuses a job from root" in play.report["error"]
    assert cluster.fingerprint() == before


@pytest.fixture
def gpu05(cluster):
    """The spare machine, healthy for once."""
    cluster.set_gpu_faults("gpu05")
    return cluster.host("gpu05")


@pytest.mark.extended
def test_an_install_that_cannot_work_is_refused_by_name(cluster, gpu05):
    cluster.delete("gpu04")
    cluster.sh("gpu04", "usermod -u 4242 slurm")
    gpu05.check_output(
        "mkdir -p /opt/new/sbin; cd /opt/new/sbin; echo '#!/bin/sh\necho slurm 25.05.1' > slurmd; chmod +x *"
    )
    inventory = cluster.write_yaml({"all": {"hosts": {"gpu05": {"fleet_slurm_prefix": "/opt/new"}}}})
    before = cluster.fingerprint()
    play = cluster.play("add_nodes", "-i", cluster.inventory, "-i", inventory, succeeds=False)
    cluster.sh("gpu04", "usermod -u 64030 slurm")
    assert "UID 4242 here and 64030 on the controller" in play.report["nodes"]["gpu04"]["detail"]
    assert "slurmd 25.05.1 cannot work with the controller's Slurm 22.05" in play.report["nodes"]["gpu05"]["detail"]
    assert cluster.fingerprint() == before


@pytest.mark.extended
def test_packages_are_installed_only_on_request(cluster, gpu05):
    gpu05.check_output("dpkg --purge slurmd && apt-get update")
    assert "slurmd is not installed" in cluster.play("add_nodes", fleet_nodes="gpu05", succeeds=False).output
    assert not gpu05.package("slurmd").is_installed
    play = cluster.play("add_nodes", "-vvv", fleet_nodes="gpu05", fleet_slurm_packages="slurmd")
    assert play.outcomes == {"gpu05": "added"}
    assert cluster.module_runs(play)["gpu05"] <= 10


@pytest.mark.extended
def test_a_node_with_slurm_under_another_prefix_is_held_until_resume_nodes(cluster, gpu05):
    gpu05.check_output(
        "mkdir -p /opt/slurm/sbin && mv /usr/sbin/slurmd /lib/systemd/system/slurmd.service /opt/slurm/sbin"
    )
    gpu05.check_output("rm -rf /etc/systemd/system/slurmd.service.d; systemctl disable munge")
    held = {"fleet_nodes": "gpu05", "fleet_open": "false"}
    smoke = {"fleet_smoke_user": "alice", "fleet_smoke_command": 'test "$(whoami) $GPUFLEET_GPUS" = "alice 2"'}
    assert cluster.play("add_nodes", **held, **smoke).outcomes == {"gpu05": "held"}
    assert gpu05.process.get(comm="slurmd").args.startswith("/opt/slurm/sbin/slurmd ")
    assert gpu05.service("munge").is_enabled
    assert cluster.play("add_nodes", fleet_nodes="gpu05").changes == 0
    assert not cluster.is_open("gpu05")
    assert cluster.play("resume_nodes", fleet_nodes="gpu05").outcomes == {"gpu05": "resumed"}


@pytest.mark.extended
def test_the_smoke_jobs_task_has_every_cpu(cluster):
    cluster.mark_joining("gpu03")
    cpus = cluster.sh("ctl", "sinfo -hN -n gpu03 -o %c").split()[0]
    result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command=f'[ "$SLURM_CPUS_PER_TASK" = {cpus} ]')
    assert result["details"] == {"gpu03": "smoke job passed"}


@pytest.mark.extended
def test_the_acceptance_job_and_a_failed_hook_each_keep_their_node_closed(cluster, gpu05):
    cluster.delete("gpu03", "gpu04")
    for node, speed in (("gpu03", 380), ("gpu04", 41), ("gpu05", 380)):
        # Stands in for nccl-tests, where the slowest node sets the pace.
        rank = 'echo "#  Rank $SLURM_PROCID Group 0 Pid $$ on $(hostname) device 0"'
        program = f'#!/bin/sh\n{rank}\necho "# Avg bus bandwidth    : {speed}.5"'
        cluster.host(node).check_output("cd /usr/local/bin; echo %s > all_reduce_perf; chmod +x *", program)
    example = f"@{CHECKOUT}/examples/nccl-acceptance.yml"
    secret = [{"fail": {"msg": "hunter2"}, "when": "inventory_hostname == 'gpu05'", "no_log": True}]
    tasks = {"before_join": [{"command": "touch /tmp/before-join"}], "before_open": secret}
    hooks = {name: str(cluster.write_yaml(found)) for name, found in tasks.items()}
    play = cluster.play(
        "add_nodes", "-e", example, "-e", '{"fleet_slurm_acceptance_args": []}', fleet_hooks=hooks, succeeds=False
    )
    assert play.outcomes == {"gpu03": "added", "gpu04": "failed", "gpu05": "failed"}
    assert "41.5 GB/s against a floor of" in cluster.reason("gpu04")
    assert "before_open hook failed" in cluster.reason("gpu05")
    assert "hunter2" not in str(play.report) + cluster.reason("gpu05")
    assert cluster.host("gpu03").file("/tmp/before-join").exists
