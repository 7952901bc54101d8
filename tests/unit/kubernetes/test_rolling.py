"""Owners are told before their pods are ended, and pods are steered from the nodes that await a repair."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import cordon

THEIRS = {"key": "site/own", "effect": "PreferNoSchedule"}


@pytest.fixture
def sent(api, monkeypatch):
    """The Events and the deletions, in their order. `api.forbidden` can refuse the former."""
    found, post, delete = [], api._post, api._delete

    def posting(path, query, body):
        if not path.endswith("/events"):
            return post(path, query, body)
        found.append(body)
        return (403, {"message": "forbidden"}) if "events" in api.forbidden else (201, body)

    def deleting(path, query, body):
        if path.endswith("/train"):
            found.append(body)
        return delete(path, query, body)

    monkeypatch.setattr(api, "_post", posting)
    monkeypatch.setattr(api, "_delete", deleting)
    return found


@pytest.mark.parametrize(("own", "seconds", "asked"), [(30, 300, 300), (600, 600, None)])
def test_the_owner_gets_an_event_and_the_pod_the_longer_grace(api, sent, own, seconds, asked):
    api.add_pod("train", "n1", "batch/v1 Job", gpus=1, spec={"terminationGracePeriodSeconds": own})
    api.change()
    api.wait(end_jobs=True, grace=300)
    event, deletion = sent
    assert (event["involvedObject"]["kind"], event["involvedObject"]["namespace"]) == ("Job", "ml")
    assert f"ends within {seconds} s" in event["message"]
    assert deletion.get("gracePeriodSeconds") == asked


def test_a_refused_event_keeps_no_pod_alive_and_is_reported(api, sent):
    api.add_pod("train", "n1", gpus=1)
    api.forbidden.add("events")
    api.change()
    assert "No Event tells the owners of ml/train" in " ".join(api.wait(end_jobs=True)["notes"])
    assert (sent[0]["involvedObject"]["kind"], api.pods) == ("Pod", [])


def test_a_shunned_node_stays_in_service_and_keeps_its_own_taints(api):
    api.patch("/api/v1/nodes/n1", {"spec": {"taints": [THEIRS]}})
    assert [cordon.shun(api, {"n1": True})["changed"] for _again in range(2)] == [True, False]
    member = api.node().as_member()
    assert (member.shunned, member.in_service) == (True, True)
    cordon.shun(api, {"n1": False})
    assert api.node().taints == [THEIRS]


@pytest.mark.parametrize("is_closed_first", [False, True])
def test_opening_a_node_ends_its_shunning(api, is_closed_first):
    cordon.shun(api, {"n1": True})
    if is_closed_first:
        api.change()
    api.change(state="resumed")
    assert api.holds() == set()
