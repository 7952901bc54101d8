"""While our taint is lifted for DaemonSets, no kill and no uncordon lets a user's pod on."""

import itertools

import pytest
from standins.api_server import NODES

N1 = f"{NODES}/n1"
JOB = {"job-name": "train"}
REPLICA = {"controller-revision-hash": "db-5f", "statefulset.kubernetes.io/pod-name": "db-0"}
DAEMON = {"controller-revision-hash": "7c", "pod-template-generation": "1"}


class KilledError(Exception):
    pass


@pytest.fixture(autouse=True)
def without_gpus(api):
    api.patch(N1, {"metadata": {"labels": {"kubernetes.io/hostname": "n1"}}})
    api.offer(0)
    api.change(markers={"n1": {"text": api.JOINING}})


def test_no_moment_lacks_a_hold(api):
    start = dict(api.objects)
    for last in itertools.count():
        api.objects, left = dict(start), iter(range(last))

        def kill(_request, left=left):
            if next(left, None) is None:
                raise KilledError

        api.meanwhile = kill
        try:
            api.prove(only_wait=True)
            api.offer(2)
            api.prove(only_wait=True)
            break
        except KilledError:
            api.uncordon("n1")
            assert not api.would_schedule("n1", JOB), last
    assert last > 4
    api.meanwhile = lambda _request: None
    api.change(state="resumed")
    assert (api.pods, api.would_schedule("n1", JOB)) == ([], True)


def test_daemon_sets_come_and_other_pods_do_not(api):
    api.prove()
    api.prove()
    api.uncordon("n1")
    assert [api.would_schedule("n1", labels) for labels in (DAEMON, JOB, REPLICA, {})] == [True, False, False, False]
    member = api.node().as_member()
    assert (len(api.pods), member.load, member.intruders, member.lifted) == (1, 0, [], api.JOINING)


@pytest.mark.parametrize(
    ("options", "opens"),
    [({"state": "resumed", "namespace": "other"}, True), ({"intent": "failed", "relabel": True}, False)],
)
def test_what_a_killed_run_left_goes_when_the_node_opens_or_has_our_taint_again(api, options, opens):
    api.prove()
    assert api.pods
    api.change(**options)
    api.uncordon("n1")
    assert (api.pods, api.would_schedule("n1", JOB)) == ([], opens)


def test_the_smoke_pod_gets_past_the_keeper(api):
    api.prove()
    api.offer(2)
    api.prove()
    (smoke,) = (found for path, found in api.objects.items() if "gpufleet-smoke" in path)
    api.patch(N1, {"spec": {"unschedulable": None, "taints": None}})
    assert (api.would_schedule("n1", smoke["metadata"]["labels"]), api.would_schedule("n1", JOB)) == (True, False)


def test_a_keeper_that_has_ended_is_replaced(api):
    api.prove()
    (path,) = (path for path in api.objects if "/pods/" in path)
    api.patch(path, {"status": {"phase": "Failed"}})
    api.prove()
    api.uncordon("n1")
    assert (path in api.objects, api.would_schedule("n1", JOB)) == (False, False)


def test_a_namespace_that_may_not_use_the_highest_priority_still_holds(api):
    api.refuses_pod = lambda pod: "priorityClassName" in pod["spec"]
    api.prove()
    api.uncordon("n1")
    assert (api.would_schedule("n1", DAEMON), api.would_schedule("n1", JOB)) == (True, False)


def test_a_cluster_that_takes_no_keeper_still_gets_its_daemon_sets(api):
    api.refuses_pod = lambda pod: True
    assert "n1" in api.prove().pending
    assert (api.pods, api.holds()) == ([], {"unschedulable:NoSchedule"})
