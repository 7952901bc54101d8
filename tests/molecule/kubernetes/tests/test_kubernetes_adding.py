"""add_nodes, drain_nodes and resume_nodes, with real kubeadm and kubelets."""

import base64
import json
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from lab import kubernetes_objects as objects
from lab.fleetlab.hosts import Host
from lab.fleetlab.machine import wait_until

MARKER = "gpufleet.cluster/marker"
KEPT_METADATA = ("name", "namespace", "labels", "annotations")
DEDICATED = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}


def marker(cluster, name):
    return cluster.get("node", name)["metadata"]["annotations"].get(MARKER, "")


@contextmanager
def joins_wait(name):
    Host(name).run("systemd-run", "--unit=gate", "flock", "/run/gpufleet-kubeadm.lock", "sleep", "200")
    try:
        yield
    finally:
        Host(name).run("systemctl", "stop", "gate")


def test_a_killed_add_finishes_and_no_user_gets_on_an_unproven_node(cluster):
    cluster.delete("gpu04")
    # This one was deleted while it was away, and still has its old credentials.
    Host("gpu03").run("systemctl", "stop", "kubelet")
    cluster.kubectl("delete", "node", "gpu03")
    cluster.set_gpu_faults("gpu04", "wrong_results")
    tolerations = [{"key": "nvidia.com/gpu", "operator": "Exists"}]
    cluster.apply(*(objects.pod(f"user-{node}", node, tolerations=tolerations) for node in ("gpu03", "gpu04")))
    variables = {
        "fleet_kubernetes_labels": {"rack": 7},
        "fleet_kubernetes_taints": ["nvidia.com/gpu=present:NoSchedule"],
    }

    # The controller has an old release of the client library, and only root can read its kubeconfig.
    with joins_wait("gpu04"):
        killed = cluster.start("add_nodes", "-vvv", fleet_controller="ctl", **variables)
        (secret,) = wait_until(cluster.tokens, "the token")
    killed.wait_for("Run the smoke job: ")
    killed.kill()
    assert not cluster.tokens()
    token = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    # As a run that is killed a little sooner leaves it.
    cluster.apply({**secret, "metadata": {key: secret["metadata"][key] for key in KEPT_METADATA}})
    assert token["token-secret"] not in killed.output
    assert 0 < (datetime.fromisoformat(token["expiration"]) - datetime.now(UTC)).total_seconds() < 1000
    assert "gpufleet.cluster/joining" in str(cluster.get("node", "gpu03")["spec"]["taints"])
    assert not any(pod["spec"].get("nodeName") for pod in cluster.pods().values())

    play = cluster.play("add_nodes", succeeds=False, environment=cluster.documented_credentials(), **variables)
    assert play.outcomes == {"gpu03": "added", "gpu04": "failed", "gpu05": "failed"}
    assert cluster.get("node", "gpu03")["spec"]["taints"] == [DEDICATED]
    labels = cluster.get("node", "gpu03")["metadata"]["labels"]
    assert (labels["rack"], labels["capability.gpufleet.cluster/fp8"]) == ("7", "true")
    assert cluster.deploy(objects.pod("user-gpu03", "gpu03", tolerations=tolerations))
    assert marker(cluster, "gpu04").startswith("gpufleet/1 failed:")
    assert "results are wrong" in marker(cluster, "gpu04")
    assert not cluster.pods(node="gpu04")
    assert "gpu05" not in cluster.nodes()
    assert not cluster.tokens()
    left = cluster.kubectl("get", "pods,leases", "--namespace=kube-system", "--output=name").split()
    assert [name.partition("/")[2] for name in left if "gpufleet" in name] == ["gpufleet-history"]
    assert not Host("gpu03").run("find", "/run", "-name", "join.json")


@pytest.mark.extended
def test_of_two_adds_at_once_each_keeps_its_token_and_one_adds_the_node(cluster):
    def tokens():
        return {token["metadata"]["name"] for token in cluster.tokens()}

    cluster.delete("gpu04")
    with joins_wait("gpu04"):
        plays = [cluster.start("add_nodes", fleet_nodes="gpu04")]
        first = wait_until(tokens, "the first token")
        plays.append(cluster.start("add_nodes", fleet_nodes="gpu04"))
        wait_until(lambda: tokens() - first, "the second token")
        both = tokens()
    outcomes = [play.finish(succeeds=None).outcomes["gpu04"] for play in plays]
    assert first < both
    assert sorted(outcomes) == ["added", "left out"], [play.output for play in plays]
    assert (cluster.is_open("gpu04"), tokens()) == (True, set())


@pytest.mark.extended
def test_an_add_that_another_has_overtaken_leaves_no_token(cluster, tmp_path):
    cluster.delete("gpu04")
    hook, pause = tmp_path / "hook.yml", tmp_path / "pause"
    dawdle = f"touch {pause}; timeout 200 sh -c 'while test -e {pause}; do sleep 1; done'"
    hook.write_text(json.dumps([{"ansible.builtin.shell": dawdle, "delegate_to": "localhost"}]))
    slow = cluster.start("add_nodes", fleet_nodes="gpu04", fleet_hooks={"before_join": str(hook)})
    wait_until(pause.exists, "the hook")
    cluster.play("add_nodes", fleet_nodes="gpu04")
    pause.unlink()
    assert (slow.finish(succeeds=False).outcomes, cluster.tokens()) == ({"gpu04": "left out"}, [])


@pytest.mark.extended
def test_a_node_that_has_joined_since_a_run_read_the_cluster_is_not_reset(cluster):
    job = cluster.occupy("gpu03")
    known = cluster.module("kubernetes_cluster_info", discovery=True)["cluster"]
    stale = {"host": "gpu03", "state": "joined", "cluster": known, "member": False}
    result = cluster.module("kubeadm_node", **stale, name="gpu03")
    assert (result["failed"], result["changed"]) == (False, False), result
    known["discovery"]["server"] = "https://127.0.0.1:1"
    assert "Cannot ask https://127.0.0.1:1" in cluster.module("kubeadm_node", **stale, name="gpu03")["msg"]
    assert Host("gpu03").run("systemctl", "is-active", "kubelet").strip() == "active"
    assert cluster.job_state(job) == "Running"


@pytest.mark.extended
def test_a_drained_node_opens_again_only_with_all_its_gpus(cluster):
    cluster.advertise("gpu04", 1)
    job = cluster.occupy("gpu02")
    cluster.kubectl("cordon", "gpu01")
    drained = cluster.play("drain_nodes", fleet_nodes="gpu[01-04]", fleet_reason="fan swap")
    assert drained.outcomes == {"gpu01": "unchanged", "gpu02": "drained", "gpu03": "drained", "gpu04": "drained"}
    assert marker(cluster, "gpu03").endswith(": fan swap")

    play = cluster.play("resume_nodes", succeeds=False, fleet_nodes="gpu[01-04]", fleet_smoke_timeout=10)
    assert play.outcomes == {"gpu01": "failed", "gpu02": "resumed", "gpu03": "resumed", "gpu04": "failed"}
    assert [cluster.is_open(f"gpu0{number}") for number in range(1, 5)] == [False, True, True, False]
    assert marker(cluster, "gpu01") == ""
    assert "unhealthy" in marker(cluster, "gpu04")
    assert "advertises 1 of the 2 nvidia.com/gpu" in marker(cluster, "gpu04")
    assert cluster.job_state(job) == "Running"


@pytest.mark.extended
def test_another_nodes_machine_is_neither_joined_nor_reset(cluster):
    """As when two addresses are swapped in the inventory."""
    swapped = cluster.write_yaml({"all": {"hosts": {name: {"ansible_host": "gpu01"} for name in ("gpu04", "gpu05")}}})
    inventory = ("-i", cluster.inventory, "-i", swapped)
    job = cluster.occupy("gpu01")
    careless = {"fleet_preflight": {"checks": ["driver"]}, "fleet_nodes": "gpu05"}
    added = cluster.play("add_nodes", *inventory, succeeds=False, **careless)
    assert "leads to another machine, gpu01" in added.report["nodes"]["gpu05"]["detail"]
    removed = cluster.play("remove_nodes", *inventory, succeeds=False, fleet_nodes="gpu04")
    assert "its kubelet runs as gpu01" in removed.report["nodes"]["gpu04"]["detail"]
    assert cluster.has_joined("gpu01")
    assert cluster.job_state(job) == "Running"


@pytest.mark.extended
def test_a_node_selector_finds_the_node_by_capability(cluster):
    cluster.kubectl("label", "node", "gpu02", "capability.gpufleet.cluster/stale=true", "site=kept")
    cluster.fit_fpga_only("gpu02")
    play = cluster.play("publish_capabilities", fleet_nodes="gpu[01-02]")
    assert play.outcomes == {"gpu01": "published", "gpu02": "published"}
    labels = cluster.get("node", "gpu02")["metadata"]["labels"]
    assert ("site" in labels, "capability.gpufleet.cluster/stale" in labels) == (True, False)
    spatial = objects.pod("spatial", "any")
    spatial["spec"]["nodeSelector"] = {"capability.gpufleet.cluster/dl_spatial": "true"}
    assert cluster.deploy(spatial)["spatial"]["spec"]["nodeName"] == "gpu02"
