"""The modules, called as an operator's own tasks would call them."""


def test_drain_is_idempotent_and_predicts_in_check_mode(cluster):
    predicted = cluster.module("slurm_drain", "--check", "--diff", nodes="gpu[03-04]", reason="fans")
    assert predicted["changed_nodes"] == ["gpu03", "gpu04"]
    assert "gpu03 drained gpufleet/1 drained: " in predicted["diff"]["after"]
    assert cluster.is_open("gpu03")
    for state, changes in (
        ("drained", True),
        ("drained", False),
        ("down", True),
        ("resumed", True),
        ("resumed", False),
    ):
        assert cluster.module("slurm_drain", nodes=["gpu03"], state=state, reason="fans")["changed"] is changes
        assert cluster.is_open("gpu03") is (state == "resumed")


def test_a_busy_node_is_not_set_down_and_a_timeout_fails(cluster):
    job = cluster.occupy("gpu03")
    assert f"would end job {job}" in cluster.module("slurm_drain", nodes="gpu[03-04]", state="down")["msg"]
    assert cluster.is_open("gpu04")
    waited = cluster.module("slurm_drain", nodes="gpu03", timeout=1)
    assert waited["failed"]
    assert [found["id"] for found in waited["busy"]["gpu03"]] == [job]
    assert cluster.job_state(job) == "RUNNING"


def test_a_node_sets_name_or_an_unknown_name_changes_nothing(cluster):
    assert "no node named training, gpu9" in cluster.module("slurm_drain", nodes="gpu01 training gpu9")["msg"]
    assert cluster.is_open("gpu01")


def test_node_info_sees_every_node_of_a_job_whatever_the_environment(cluster):
    job = cluster.submit("sleep 600", "-w", "'gpu[02-03]'")
    cluster.wait_for_job(job, "RUNNING")
    cluster.sh("ctl", "echo SQUEUE_USERS=nobody > /etc/environment")
    nodes = cluster.module("slurm_node_info")["nodes"]
    cluster.sh("ctl", ": > /etc/environment")
    assert {name: [found["id"] for found in node["jobs"]] for name, node in nodes.items() if node["busy"]} == {
        "gpu02": [job],
        "gpu03": [job],
    }


def test_gpus_that_gres_conf_does_not_cover_get_a_line(cluster):
    cluster.delete("gpu04")
    cluster.sh("ctl", "sed -i 's/^/NodeName=gpu[01-03] /' /etc/slurm/gres.conf && scontrol reconfigure")
    cluster.play("add_nodes", fleet_nodes="gpu04")
    assert cluster.ctl.file("/etc/slurm/gres.conf").contains("^NodeName=gpu04 Name=gpu Type=h100 ")
    cluster.play("remove_nodes", fleet_nodes="gpu04")
    assert not cluster.ctl.file("/etc/slurm/gres.conf").contains("gpu04")
    cluster.sh("ctl", "sed -i 's/^NodeName=[^ ]* //' /etc/slurm/gres.conf && scontrol reconfigure")


def test_a_drain_that_our_own_smoke_job_causes_gets_our_marker(cluster):
    cluster.sh("ctl", "echo Epilog=/usr/local/bin/epilog >> /etc/slurm/slurm.conf && scontrol reconfigure")
    try:
        cluster.sh("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason='gpufleet/1 joining: me'")
        result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command="true")
    finally:
        cluster.sh("ctl", "sed -i '$d' /etc/slurm/slurm.conf && scontrol reconfigure")
    assert "Slurm drained it during the smoke job: Epilog" in result["failures"]["gpu03"]["cause"]
    assert cluster.reason("gpu03").startswith("gpufleet/1 joining")
