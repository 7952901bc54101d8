"""The preflight as the playbooks use it."""


def check(play, node, name):
    return next(found for found in play.report["nodes"][node]["checks"] if found["name"] == name)


def test_a_candidate_is_compared_with_live_members(cluster):
    cluster.set_gpu_faults("gpu05", "old_driver")
    strict = {"regrade": {"peers": "fail"}}
    play = cluster.play("add_nodes", fleet_nodes="gpu05", fleet_preflight=strict, succeeds=False)
    assert "driver: " in check(play, "gpu05", "peers")["message"]
    assert "gpu01, gpu02, gpu03" in check(play, "gpu05", "peers")["message"]
    assert "gpu05" not in cluster.nodes()


def test_preflight_compares_hosts_with_each_other_and_with_a_baseline(cluster, tmp_path):
    baseline = str(tmp_path / "baseline.json")
    cluster.play("preflight", "-b", "--limit", "gpu01", fleet_save_baseline=baseline)
    cluster.set_gpu_faults("gpu05", "old_driver")
    play = cluster.play(
        "preflight", "-b", fleet_platform="", fleet_controller="", fleet_baseline=baseline, fleet_preflight={}
    )
    for name in ("peers", "baseline"):
        assert [check(play, node, name)["status"] for node in ("gpu03", "gpu04", "gpu05")] == ["pass", "pass", "warn"]


def test_a_machine_without_gpus_passes_only_when_declared(cluster):
    assert check(cluster.play("preflight", fleet_nodes="ctl", succeeds=False), "ctl", "driver")["status"] == "fail"
    assert cluster.play("preflight", fleet_nodes="ctl", fleet_expected_gpus="0").outcomes == {"ctl": "passed"}
