"""What counts as an adapter that is back, in the states that a real rollout passes through."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._autoscaling.adapter import RESTART
from lab.autoscaling_runner import runner
from standins.autoscaling.cluster import JUST_NOW, LONG_AGO


def phase(api, **expect):
    return runner(api).run("prometheus_adapter", {"expect": expect})["phase"]


def test_counts_from_before_our_write_say_nothing(cluster, api):
    cluster.deployment["metadata"]["generation"] = 2
    assert phase(api) == "rolling"


@pytest.mark.parametrize(("deadline", "expected"), [(JUST_NOW, "rolling"), (LONG_AGO, "serving")])
def test_an_old_pod_is_waited_for_until_its_grace_is_over(cluster, api, deadline, expected):
    old = cluster.add_pod("monitoring", "old", {}, "adapter")
    old["metadata"].update(annotations={RESTART: "1/old"}, deletionTimestamp=deadline)
    assert phase(api) == expected


def test_a_pod_that_crashed_once_and_runs_now_is_back(cluster, api):
    (box,) = cluster.objects["pods", "monitoring", "running"]["status"]["containerStatuses"]
    box["lastState"] = {"terminated": {"exitCode": 255}}
    assert phase(api) == "serving"
    box["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
    assert phase(api) == "crashed"


def test_a_ready_pod_with_rules_must_answer(cluster, api):
    cluster.running = None
    assert (phase(api, has_rules=True), phase(api, has_rules=False)) == ("lacking", "serving")


@pytest.mark.parametrize(("misses", "expected"), [(1, "no such resource"), (100, "exit status 255")])
def test_a_log_that_the_kubelet_has_just_cleared_away_is_not_quoted(cluster, api, monkeypatch, misses, expected):
    (box,) = cluster.objects["pods", "monitoring", "running"]["status"]["containerStatuses"]
    box["state"] = {"terminated": {"exitCode": 255}}
    logs = iter(["unable to retrieve container logs for containerd://86e7"] * misses + ["no such resource\n"])
    serve = cluster.request
    monkeypatch.setattr(cluster, "request", lambda *asked: (200, next(logs)) if "/log?" in asked[1] else serve(*asked))
    assert runner(api).run("prometheus_adapter", {"expect": {}})["detail"] == expected
