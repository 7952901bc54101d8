"""Proving a node, while DaemonSets come and other controllers and pods act on it."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.api import Reply
from standins.api_server import NODES

N1 = f"{NODES}/n1"
SMOKE = "/api/v1/namespaces/kube-system/pods"


def smoke_pods(api):
    return [path for path in api.objects if path.startswith(f"{SMOKE}/gpufleet-smoke-")]


@pytest.fixture(autouse=True)
def joining(api):
    api.change(markers={"n1": {"text": api.JOINING}})


@pytest.mark.parametrize(
    ("reason", "again"),
    [("UnexpectedAdmissionError", True), ("OutOfnvidia.com/gpu", True), ("DeadlineExceeded", False)],
)
def test_a_pod_that_the_kubelet_turned_away_is_tried_again(api, reason, again):
    api.prove()
    api.patch(*smoke_pods(api), {"status": {"phase": "Failed", "reason": reason, "message": "no healthy devices"}})
    prover = api.prove()
    assert ("n1" in prover.pending, "n1" in prover.failures, smoke_pods(api)) == (again, not again, [])


@pytest.mark.parametrize("delete_others", [True, False])
def test_another_runs_pod_is_deleted_only_on_request(api, delete_others):
    api.prove(attempt="theirs")
    (theirs,) = smoke_pods(api)
    api.prove(delete_others=delete_others)
    assert (theirs not in api.objects) == delete_others


def test_a_node_that_another_run_is_proving_keeps_its_marker(api):
    prover = api.prove(marker="gpufleet/1 joining: ann: (run 0000bb)")
    assert (prover.failures["n1"]["outcome"], api.node().marker) == ("left out", api.JOINING)


def test_our_taint_is_lifted_only_while_daemon_sets_must_come_and_an_uncordon_is_undone(api):
    api.offer(0)
    api.add_pod("driver", "n1", "apps/v1 DaemonSet")
    assert api.prove(only_wait=True).pending["n1"]["remedy"] == "See these pods, which are not ready: ml/driver."
    assert api.holds() == {"unschedulable:NoSchedule"}
    api.uncordon("n1")
    assert ("n1" in api.prove(only_wait=True).pending, api.node().marker) == (True, api.JOINING)
    api.offer(1)
    assert (list(api.prove(only_wait=True).details), smoke_pods(api)) == (["n1"], [])
    assert api.holds() == {"unschedulable:NoSchedule", "unproven:NoSchedule"}


@pytest.mark.parametrize("patient", [True, False])
def test_a_rebooted_node_keeps_our_taint_while_its_pods_may_come_back_by_themselves(api, patient):
    api.offer(0)
    api.prove({"rebooted_from": "old"}, patient=patient)
    assert ("unproven:NoSchedule" in api.holds()) == patient


def test_what_a_node_said_before_its_reboot_is_not_believed(api):
    api.patch(N1, {"status": {"nodeInfo": {"bootID": "old"}}})
    assert "n1" in api.prove({"rebooted_from": "old"}, only_wait=True).pending
    api.patch(N1, {"status": {"nodeInfo": {"bootID": "new"}}})
    assert "n1" in api.prove({"rebooted_from": "old"}, only_wait=True).details


@pytest.mark.parametrize("owner", ["batch/v1 Job", "apps/v1 ReplicaSet"])
def test_a_pod_that_takes_the_smoke_pods_gpus_is_named_at_once(api, owner):
    api.prove()
    late = {"creationTimestamp": "2100-01-01T00:00:00Z"}
    api.add_pod("tolerant", "n1", owner, 1, metadata=late, spec={"tolerations": [{"operator": "Exists"}]})
    prover = api.prove()
    assert "as pod ml/tolerant" in prover.failures["n1"]["cause"]
    assert ([pod["id"] for pod in prover.intruders["n1"]], api.pods) == (["ml/tolerant"], ["tolerant"])


def test_a_pod_that_came_and_finished_meanwhile_is_named_too(api):
    late = {"creationTimestamp": "2100-01-01T00:00:00Z"}
    api.add_pod("quick", "n1", "batch/v1 Job", metadata=late, status={"phase": "Succeeded"})
    api.add_pod("earlier", "n1", "batch/v1 Job")
    assert [pod["id"] for pod in api.prove().intruders["n1"]] == ["ml/quick"]


def test_a_taint_that_may_keep_the_device_plugin_off_is_named(api):
    api.offer(0)
    assert "tolerates" not in api.prove().pending["n1"]["remedy"]
    api.prove({"taints": ["dedicated=vision:NoSchedule", "spot:PreferNoSchedule"]})
    assert api.prove().pending["n1"]["remedy"].endswith("Check that it tolerates dedicated.")


def test_gpus_that_only_dra_offers_are_proven_through_a_claim(api):
    api.offer(0)
    api.add_slice("n1", "gpu")
    assert api.prove().pending["n1"]["cause"] == "It advertises 1 of the 2 nvidia.com/gpu expected."
    api.add_slice("n1", "gpu", "gpu")
    api.prove()
    (pod,) = (api.objects[path] for path in smoke_pods(api))
    name = pod["spec"]["resourceClaims"][0]["resourceClaimName"]
    claim = api.objects[f"/apis/resource.k8s.io/v1/namespaces/kube-system/resourceclaims/{name}"]
    assert pod["spec"]["containers"][0]["resources"] == {"claims": [{"name": "gpus"}]}
    assert claim["spec"]["devices"]["requests"][0]["exactly"]["count"] == 2
    assert claim["metadata"]["ownerReferences"][0]["uid"] == pod["metadata"]["uid"]


@pytest.mark.parametrize(("node_made", "is_named"), [("2099-01-01T00:00:00Z", True), ("2100-01-01T00:00:09Z", False)])
def test_a_pod_of_an_earlier_node_of_that_name_did_not_get_on(api, node_made, is_named):
    api.change(intent="joining")
    api.objects["/api/v1/nodes/n1"]["metadata"]["creationTimestamp"] = node_made
    api.add_pod("old", "n1", "batch/v1 Job", metadata={"creationTimestamp": "2100-01-01T00:00:00Z"})
    assert ("n1" in api.prove().intruders) == is_named


def test_a_pod_whose_answer_was_lost_still_gets_its_claim(api):
    api.patch(f"{NODES}/n1", {"status": {"allocatable": None}})
    api.add_slice("n1", "gpu", "gpu")
    api.change(markers={"n1": {"text": api.JOINING}})
    send = api._send

    def losing(method, url, body):
        reply = send(method, url, body)
        return Reply(0, "timed out") if url.endswith("/pods") and reply.status == 201 else reply

    api._send = losing
    api.prove()
    assert [path.rpartition("/")[2] for path in api.objects if "/resourceclaims/" in path] == api.pods != []
