"""Closing, emptying and deleting nodes."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.action import kubernetes_drain
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError, despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import labels, membership, notes
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.hold import MARKER
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.reading import read
from standins.action import Action
from standins.api_server import NODES

MINE, THEIRS = "gpufleet/1 drained: me", "gpufleet/1 removing: ann"


def fates(result):
    return [(pod["id"], pod["user"], pod["fate"]) for pod in result["disturbed"].get("n1", ())]


def test_a_service_is_evicted_and_named_and_a_job_is_waited_for(api):
    api.add_pod("web", "n1", "apps/v1 ReplicaSet")
    api.add_pod("train", "n1", "batch/v1 Job", gpus=2)
    assert fates(api.change()) == [("ml/web", "ml", "evicted")]
    assert ([pod["id"] for pod in api.wait()["busy"]["n1"]], api.pods) == (["ml/train"], ["train"])
    assert (fates(api.wait(end_jobs=True)), api.pods) == ([("ml/train", "ml", "ended by force")], [])


def test_a_wait_leaves_out_the_nodes_that_were_opened_or_deleted(api):
    left = {name: (why["outcome"], why["found"]) for name, why in api.wait(nodes=["n1", "n2"])["failures"].items()}
    assert left == {"n1": ("left out", "opened"), "n2": ("left out", "gone")}


def test_a_drain_whose_wait_breaks_off_names_every_eviction(api):
    class Breaking(Action):
        def require(self, module, options, secret=False):
            if module == "kubernetes_drain":
                return api.change()
            api.add_pod("late", "n1", "apps/v1 ReplicaSet")
            found = api.wait()
            raise FleetError("The API is gone.", evicted=found["evicted"], disturbed=found["disturbed"])

    api.add_pod("web", "n1", "apps/v1 ReplicaSet")
    api.add_pod("train", "n1", "batch/v1 Job", gpus=2)
    with pytest.raises(FleetError, match="is gone") as raised:
        kubernetes_drain.ActionModule.act(Breaking(), {"nodes": "n1"})
    result = raised.value.result
    assert [pod[0] for pod in fates(result)] == result["evicted"] == ["ml/web", "ml/late"]
    assert result["changed"]


def test_not_even_force_touches_a_node_that_is_open(api):
    api.add_pod("train", "n1", "batch/v1 Job", gpus=2)
    assert (list(api.wait(end_jobs=True)["failures"]), api.pods) == (["n1"], ["train"])


@pytest.mark.parametrize(("is_closed", "words"), [(True, "still runs pod ml/train"), (False, "open to new pods")])
def test_a_node_is_deleted_only_if_it_is_closed_and_empty(api, is_closed, words):
    if is_closed:
        api.add_pod("train", "n1", "batch/v1 Job")
        api.change()
    assert words in despite_failures(lambda: membership.delete(api, ["n1"], False))["failures"]["n1"]["cause"]
    assert "n1" in read(api)


@pytest.mark.parametrize("state", ["drained", "resumed"])
@pytest.mark.parametrize("moment", ["POST", "PATCH /api"])
def test_a_marker_changes_only_if_it_is_the_one_that_was_read(api, state, moment):
    def mark_it(request):
        if request.startswith(moment) and node_marker() == MINE:
            api.patch(f"{NODES}/n1", {"metadata": {"annotations": {MARKER: THEIRS}}})

    def node_marker():
        return api.objects[f"{NODES}/n1"]["metadata"]["annotations"][MARKER]

    api.change()
    api.meanwhile = mark_it
    result = api.change(state=state, markers={"n1": {"text": "gpufleet/1 joining: me", "expected": MINE}})
    assert (THEIRS in result["failures"]["n1"]["cause"], api.node().marker, result["changed"]) == (True, THEIRS, False)


@pytest.mark.parametrize("state", ["drained", "resumed"])
@pytest.mark.parametrize("conflicts_first", [False, True])
def test_a_node_that_is_deleted_as_it_is_changed_is_left_out(api, state, conflicts_first):
    def delete_it(request):
        if request == f"PATCH {NODES}/n1" and conflicts_first:
            api.patch(f"{NODES}/n1", {})
            api.meanwhile = lambda _request: api.objects.pop(f"{NODES}/n1", None)
        elif request == f"PATCH {NODES}/n1":
            del api.objects[f"{NODES}/n1"]

    if state == "resumed":
        api.change()
    api.meanwhile = delete_it
    result = api.change(state=state, evict=False)
    assert (result["failures"]["n1"]["found"], result["changed_nodes"]) == ("gone", [])


def test_a_node_that_is_deleted_as_it_is_labelled_is_left_out(api):
    api.add_node("n2")
    api.meanwhile = lambda request: request == f"PATCH {NODES}/n1" and api.objects.pop(f"{NODES}/n1")
    result = despite_failures(lambda: labels.publish(api, {"n1": ["fp8"], "n2": ["fp8"]}, False))
    assert (result["changed_nodes"], result["failures"]["n1"]["found"]) == (["n2"], "gone")


def test_an_unproven_node_that_is_stripped_of_our_taints_is_noticed_with_what_got_on(api):
    api.change(intent="unhealthy")
    api.patch(f"{NODES}/n1", {"spec": {"unschedulable": None, "taints": None}})
    api.add_pod("train", "n1", "batch/v1 Job", gpus=2)
    result = api.change(markers={"n1": {"text": MINE, "expected": "gpufleet/1 unhealthy: me"}})
    assert (result["failures"]["n1"]["found"], result["busy"]["n1"][0]["id"]) == ("lifted", "ml/train")


def test_a_new_marker_does_not_evict_a_service_that_has_come_back_past_the_cordon(api):
    api.change()
    api.objects[f"{NODES}/n1"]["spec"]["taints"][0]["timeAdded"] = "2025-01-01T00:00:00Z"
    api.add_pod("agent", "n1", "apps/v1 ReplicaSet", spec={"tolerations": [{"operator": "Exists"}]})
    assert (api.change(reason="again")["busy"], api.pods) == ({}, ["agent"])


def test_a_note_is_kept_until_it_is_empty(api):
    def keep(**changes):
        asked = {**api.DEFAULTS, "name": "rolls", "changes": changes, "expected": {}}
        return list(notes.on_a_lease(api, asked)["entries"])

    assert [keep(a=1), keep(b=2), keep(), keep(a=None, b=None)] == [["a"], *[["a", "b"]] * 2, []]
    assert list(api.objects) == [f"{NODES}/n1"]
