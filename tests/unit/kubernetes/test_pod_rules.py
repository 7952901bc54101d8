"""Which pods are evicted, which are waited for, and what the plan says of each."""

import re

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import pod_rules
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.api import timestamp
from checkout import CHECKOUT

SAFE, STAY = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
REPLICA, SET, ETCD = "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "etcd.aenix.io/v1alpha1 EtcdCluster"
VM, SLINKY = "kubevirt.io/v1 VirtualMachineInstance", "slinky.slurm.net/v1beta1 NodeSet"
ONCE = {"spec": {"restartPolicy": "Never"}}
UNLESS_IDLE = {"matchExpressions": [{"key": "idle", "operator": "DoesNotExist"}]}
SCRATCH = {"spec": {"restartPolicy": "Never", "volumes": [{"name": "sockets", "emptyDir": {}}]}}


def annotated(key, value):
    return {"metadata": {"annotations": {key: value}}}


def limited(resource):
    return {"spec": {"containers": [{"resources": {"limits": {resource: "1"}}}]}}


def fate(api, **options):
    result = api.change(wait=False, **options)
    return "evicted" if result["evicted"] else "waited for" if result["busy"] else "passed over"


def add_budget(api, namespace="ml", selector=UNLESS_IDLE, **metadata):
    budget = {"metadata": {"namespace": namespace, **metadata}, "spec": {"selector": selector}}
    api.put(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets/b", budget)


@pytest.mark.parametrize(
    ("owner", "gpus", "more", "expected"),
    [
        (REPLICA, 1, {}, "evicted"),
        ("v1 ReplicationController", 0, {}, "evicted"),
        ("example.org/v1 ReplicaSet", 0, {}, "waited for"),
        (SET, 0, {}, "evicted"),
        (SET, 1, {}, "waited for"),
        (SET, 0, limited("hivedscheduler.microsoft.com/pod-scheduling-enable"), "waited for"),
        (SET, 0, limited("nvidia.com/GH100_H100_SXM5_80GB"), "waited for"),
        (SET, 0, limited("aws.amazon.com/neuron"), "waited for"),
        (SET, 0, limited("vpc.amazonaws.com/pod-eni"), "evicted"),
        (SET, 0, limited("hugepages-2Mi"), "evicted"),
        (SET, 0, {"spec": {"resourceClaims": [{"name": "gpu"}]}}, "waited for"),
        (SET, 1, annotated(SAFE, "true"), "evicted"),
        (SET, 1, {"metadata": {"labels": {"leaderworkerset.sigs.k8s.io/name": "vllm"}}}, "evicted"),
        ("batch/v1 Job", 0, ONCE, "waited for"),
        ("batch/v1 Job", 0, annotated(SAFE, "true"), "waited for"),
        ("kubeflow.org/v1 PyTorchJob", 1, ONCE, "waited for"),
        ("v1 ConfigMap", 0, {**ONCE, "status": {"phase": "Pending"}}, "waited for"),
        ("", 0, {}, "waited for"),
        ("", 1, annotated(SAFE, "true"), "waited for"),
        (REPLICA, 0, annotated(SAFE, "false"), "waited for"),
        (REPLICA, 0, annotated(STAY, "true"), "waited for"),
        (REPLICA, 0, annotated(STAY, "a week"), "waited for"),
        (REPLICA, 0, annotated(STAY, "false"), "evicted"),
        ("longhorn.io/v1beta2 InstanceManager", 0, SCRATCH, "evicted"),
        (ETCD, 0, {**ONCE, **annotated(SAFE, "true")}, "evicted"),
        (VM, 0, ONCE, "waited for"),
        ("apps/v1 DaemonSet", 0, {}, "passed over"),
        ("nvidia.com/v1 ClusterPolicy", 1, {"status": {"phase": "Pending"}}, "passed over"),
        ("v1 Node", 0, annotated("kubernetes.io/config.mirror", "x"), "passed over"),
        ("batch/v1 Job", 1, {"status": {"phase": "Failed"}}, "passed over"),
    ],
)
def test_the_built_in_rules(api, owner, gpus, more, expected):
    api.add_pod("p", "n1", owner, gpus, **more)
    assert fate(api) == expected


@pytest.mark.parametrize(
    ("above", "gpus", "expected"),
    [
        ("kubeflow.org/v1 Notebook", 0, "waited for"),
        ("kubeflow.org/v1alpha2 MPIJob", 0, "waited for"),
        ("apps.nvidia.com/v1alpha1 NIMService", 1, "evicted"),
    ],
)
def test_a_stateful_set_is_judged_by_its_own_owner(api, above, gpus, expected):
    version, kind = above.split()
    owners = [{"apiVersion": version, "kind": kind, "controller": True}]
    api.objects["/apis/apps/v1/statefulsets/s"] = {"metadata": {"uid": "StatefulSet", "ownerReferences": owners}}
    api.add_pod("p", "n1", SET, gpus)
    assert fate(api, pod_rules=[{"action": "evict", "owner": "StatefulSet"}]) == expected


@pytest.mark.parametrize(("hours_ago", "expected"), [(11, "waited for"), (13, "evicted")])
def test_a_pod_that_asks_for_some_hours_gets_them(api, hours_ago, expected):
    started = {"startTime": timestamp(api.now() - hours_ago * 3600)}
    api.add_pod("p", "n1", REPLICA, status=started, **annotated(STAY, "11h60m"))
    assert fate(api) == expected


@pytest.mark.parametrize(
    ("owner", "gpus", "more", "expected"),
    [
        (ETCD, 0, ONCE, "evicted"),
        (VM, 1, SCRATCH, "evicted"),
        (SLINKY, 8, {}, "evicted"),
        ("postgresql.cnpg.io/v1 Cluster", 0, {}, "evicted"),
        ("ray.io/v1 RayCluster", 8, {}, "waited for"),
        ("argoproj.io/v1alpha1 Workflow", 0, ONCE, "waited for"),
    ],
)
def test_an_operators_pod_goes_within_its_budget(api, owner, gpus, more, expected):
    api.add_pod("p", "n1", owner, gpus, **more)
    add_budget(api)
    api.guarded.add("p")
    (held,) = api.change(wait=False)["busy"]["n1"]
    assert ("disruption budget" in held["text"]) == (expected == "evicted")
    api.guarded.clear()
    assert fate(api) == expected


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        ({"namespace": "other"}, "waited for"),
        ({"selector": {"matchLabels": {"busy": "true"}}}, "waited for"),
        ({"selector": {"matchLabels": {"busy": "true"}}, "ownerReferences": [{"uid": "NodeSet"}]}, "evicted"),
        ({"selector": {}}, "waited for"),
        ({"selector": None}, "waited for"),
    ],
)
def test_which_budget_guards_a_pod(api, budget, expected):
    api.add_pod("p", "n1", SLINKY, 8)
    add_budget(api, **budget)
    assert fate(api) == expected


def test_not_even_force_passes_over_the_budget_of_a_volumes_last_replica(api):
    api.add_pod("p", "n1", "longhorn.io/v1beta2 InstanceManager", **ONCE)
    api.guarded.add("p")
    assert fate(api, end_jobs=True) == "waited for"


def test_what_was_evicted_is_named_although_the_api_then_fails(api):
    api.add_pod("web", "n1", REPLICA)
    api.meanwhile = lambda request: api.forbidden.add("pods") if request.endswith("eviction") else None
    with pytest.raises(FleetError) as raised:
        api.change()
    assert [pod["id"] for pod in raised.value.result["disturbed"]["n1"]] == ["ml/web"]


@pytest.mark.parametrize("in_waves", [False, True])
def test_a_roll_takes_no_service_down_that_its_other_nodes_fit(api, in_waves):
    api.add_node("n2")
    api.add_pod("llm", "n1", REPLICA, 1)
    assert bool(api.change(check=True, nodes=["n1", "n2"], in_waves=in_waves)["notes"]) != in_waves


def test_with_no_leave_to_list_budgets_an_operators_pod_is_waited_for(api):
    api.add_pod("p", "n1", ETCD)
    add_budget(api)
    api.forbidden.add("poddisruptionbudgets")
    assert fate(api) == "waited for"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"action": "evict", "namespace": "ml"}, "evicted"),
        ({"Action": " Evict", "namespace": "dev, m*"}, "evicted"),
        ({"action": "evict", "owner": "statefulset", "gpu": "yes"}, "evicted"),
        ({"action": "evict", "labels": {"tier": 2, "spot": True}}, "evicted"),
        ({"action": "evict", "namespace": "ml", "gpu": False}, "waited for"),
        ({"action": "evict", "labels": {"tier": 3}}, "waited for"),
        ({"action": "evict", "owner": "example.org/StatefulSet"}, "waited for"),
    ],
)
def test_the_operators_own_rules(api, rule, expected):
    api.add_pod("p", "n1", SET, 1, metadata={"labels": {"tier": "2", "spot": "true"}})
    assert fate(api, pod_rules=[rule]) == expected


@pytest.mark.parametrize(
    "rule",
    [{"owner": "Deployment"}, {"owner": "apps/v1/ReplicaSet"}, {"namespace": "dev ml"}, {"namespace": "dev\nml"}],
)
def test_a_rule_protects_a_deployment_as_people_would_write_it(api, rule):
    api.add_pod("vllm", "n1", REPLICA, 1)
    assert fate(api, pod_rules=[{"action": "wait", **rule}]) == "waited for"


def test_the_first_own_rule_wins_and_none_overrides_a_pod_that_asks_to_stay(api):
    api.add_pod("vllm", "n1", REPLICA, 1)
    api.add_pod("migration", "n1", REPLICA, **annotated(STAY, "true"))
    rules = [{"action": "wait", "gpu": True}, {"action": "evict", "namespace": "*"}]
    assert fate(api, pod_rules=rules) == "waited for"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"action": "evict"}, "would fit every pod"),
        ({"action": "evict", "namespace": " "}, "would fit every pod"),
        ({"action": "evict", "namespace": "", "gpu": True}, "gives no namespace"),
        ({"action": "evict", "owner": [], "gpu": True}, "gives no owner"),
        ({"action": "evict", "labels": {}, "gpu": True}, "gives no labels"),
        ({"action": "evict", "namespaces": "ml"}, "is wrong: namespaces"),
        ({"action": "kill", "gpu": True}, "has the action 'kill'"),
        ({"gpu": True}, "is wrong: missing required arguments: action"),
        ({"action": "wait", "labels": ["a"]}, "is wrong"),
    ],
)
def test_a_wrong_rule_changes_nothing(api, rule, words):
    with pytest.raises(FleetError, match=f"Pod rule 1 {words}"):
        api.change(pod_rules=[rule])
    assert not api.node().closed


def test_the_plan_gives_each_pods_rule_and_names_a_wait_that_cannot_end(api):
    api.add_node("n2")
    api.add_pod("web", "n1", REPLICA)
    api.add_pod("torchrun", "n1", SET, 1)
    api.add_pod("train", "n1", "batch/v1 Job", 1, **ONCE)
    result = api.change(check=True)
    assert result["plan"] == [
        "evict ml/web on n1: it is a replica",
        "wait for ml/train on n1: it belongs to a job",
        "wait for ml/torchrun on n1: it holds an accelerator",
    ]
    (note,) = result["notes"]
    assert note.startswith("These pods never end by themselves: ml/torchrun. Ask the owner")
    assert len(api.pods) == 3
    api.change()
    assert api.wait()["notes"] == [note]


@pytest.mark.parametrize(
    ("asks", "other", "words"),
    [
        ({"nodeSelector": {"rack": "r7"}}, {}, "GOES DOWN"),
        ({}, {"spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]}}, "GOES DOWN"),
        ({}, {"spec": {"unschedulable": True}}, "GOES DOWN"),
        ({}, {"status": {"allocatable": {"nvidia.com/gpu": "1"}}}, "GOES DOWN"),
        ({}, {}, ""),
    ],
)
def test_the_plan_says_when_a_service_has_nowhere_to_go(api, asks, other, words):
    api.add_node("n2", **other)
    api.add_pod("train", "n2", "batch/v1 Job", 1)
    api.add_pod("llm", "n1", REPLICA, 1, spec=asks)
    expected = [f"No other open node fits the ReplicaSet llm in ml, so it {words}, as every replica is evicted."]
    assert api.change(check=True)["notes"] == expected * bool(words)


@pytest.mark.parametrize("nodes", [["n1"], [f"n{number}" for number in (1, *range(3, 9))]])
def test_a_node_is_busy_while_hived_keeps_it_for_a_gang(api, nodes):
    for name in {*nodes, "n2"} - {"n1"}:
        api.add_node(name)
    placements = "node: n2\naffinityGroupBindInfo:\n- podPlacements:\n  - physicalNode: n2\n  - physicalNode: n1\n"
    gang = annotated("hivedscheduler.microsoft.com/pod-bind-info", placements)
    api.add_pod("task0", "n2", "v1 ConfigMap", spec={"schedulerName": "hivedscheduler-ds-default"}, **gang)
    (pod,) = api.change(nodes=nodes)["busy"]["n1"]
    assert pod["text"] == "pod ml/task0 (ConfigMap task0, HiveD keeps this node for its gang)"
    assert api.pods == ["task0"]


def test_the_docs_have_every_rule_in_its_order():
    page = (CHECKOUT / "docs/kubernetes.md").read_text()
    verbs = {"work": "Waited for", "service": "Evicted", "nothing": "Passed over"}
    rows = [f"| {rule.why} | {verbs[rule.role]} |" for rule in pod_rules.BUILT_IN if rule.role in verbs]
    assert re.search(".*".join(map(re.escape, dict.fromkeys(rows))), page, re.DOTALL)


@pytest.mark.parametrize(
    ("owner", "action", "is_named"), [("apps/v1 ReplicaSet", "wait", True), ("batch/v1 Job", "evict", False)]
)
class TestTheSitesRulesAlsoJudge:
    @pytest.fixture
    def rules(self, api, owner, action):
        api.change(markers={"n1": {"text": api.JOINING}})
        late = {"creationTimestamp": "2100-01-01T00:00:00Z"}
        api.add_pod("p", "n1", owner, metadata=late, spec={"tolerations": [{"operator": "Exists"}]})
        return [{"action": action, "namespace": "ml"}]

    def test_what_got_on_during_a_proof(self, api, rules, is_named):
        assert ("n1" in api.prove(pod_rules=rules).intruders) == is_named

    def test_the_work_on_a_node_that_somebody_opened(self, api, rules, is_named):
        api.change(state="resumed")
        result = api.change(markers={"n1": {"text": api.JOINING, "expected": api.JOINING}}, pod_rules=rules)
        assert (result["failures"]["n1"]["found"], "n1" in result["busy"]) == ("opened", is_named)
