"""Who closed a node, and what opens it again."""


def test_a_node_that_computes_wrongly_stays_closed_until_it_is_repaired(cluster):
    cluster.delete("gpu03", "gpu04")
    cluster.set_gpu_faults("gpu04", "wrong_results")
    hook = cluster.write_yaml([{"fail": {"msg": "no scratch"}}])
    play = cluster.play("add_nodes", fleet_hooks={"before_open": str(hook)}, succeeds=False)
    assert play.outcomes == {"gpu03": "failed", "gpu04": "failed", "gpu05": "failed"}
    assert "before_open hook failed: no scratch" in cluster.reason("gpu03")
    assert "ECC" in play.report["nodes"]["gpu05"]["detail"]
    assert "gpu05" not in cluster.nodes()
    assert not cluster.is_open("gpu04")
    assert cluster.reason("gpu04").startswith("gpufleet/1 failed: ")
    assert "results are wrong" in cluster.reason("gpu04")

    cluster.set_gpu_faults("gpu04")
    assert cluster.play("add_nodes", fleet_nodes="gpu[03-04]").outcomes == {"gpu03": "added", "gpu04": "added"}
    assert cluster.is_open("gpu04")


def test_somebody_elses_drain_is_kept_until_it_is_taken_over(cluster):
    reason = "bad fan {{ 6 * 7 }}, State=IDLE"
    cluster.ctl.check_output("scontrol update NodeName=gpu03 State=DRAIN Reason=%s", reason)
    for playbook, succeeds in (("drain_nodes", True), ("resume_nodes", False), ("add_nodes", False)):
        assert reason in cluster.play(playbook, fleet_nodes="gpu03", succeeds=succeeds).output
        assert cluster.reason("gpu03") == reason
    cluster.play("resume_nodes", fleet_nodes="gpu03", fleet_take_over="yes")
    assert cluster.is_open("gpu03")


def test_drain_returns_at_once_and_resume_checks_the_node(cluster):
    job = cluster.occupy("gpu03")
    play = cluster.play("drain_nodes", fleet_nodes="gpu03\ngpu04", fleet_reason='ticket "42"; $(reboot)')
    assert f"job {job} (alice" in play.output
    assert cluster.reason("gpu04").endswith("ticket '42'; $(reboot)")
    assert cluster.play("add_nodes", fleet_nodes="gpu04").changes == 0

    cluster.set_gpu_faults("gpu04", "ecc")
    play = cluster.play("resume_nodes", fleet_nodes="gpu[03-04]", succeeds=False)
    assert play.outcomes == {"gpu03": "resumed", "gpu04": "failed"}
    assert cluster.reason("gpu04").startswith("gpufleet/1 unhealthy: ")
    assert cluster.job_state(job) == "RUNNING"
