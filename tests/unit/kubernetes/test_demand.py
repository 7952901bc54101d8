"""What waits for nodes, what nodes could take, and what a standby machine would be."""

import json

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import COPIES, Demand, Shape
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import demand as reader
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import hived, hold
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.matching import is_in_terms
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms.kubernetes_standby import (
    expected,
    group_labels,
    is_in,
)
from standins.api_server import merged

HOSTNAME, PRODUCT = "kubernetes.io/hostname", "nvidia.com/gpu.product"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
REPLICA, DAEMON = "apps/v1 ReplicaSet", "apps/v1 DaemonSet"
NO_ROOM = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."


def demand_of(api):
    return Demand.from_dict(json.loads(json.dumps(api.describe(demand=True)["demand"])))


def queue(api, name, owner=REPLICA, gpus=1, message=NO_ROOM, reason="Unschedulable", **more):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    api.add_pod(name, "", owner, gpus, **merged({"status": {"phase": "Pending", "conditions": [condition]}}, more))
    api.patch(f"/api/v1/namespaces/ml/pods/{name}", {"spec": {"nodeName": None}})


def asking(**requests):
    return {"resources": {"requests": requests}}


def fits(work, name="new", **labels):
    return not work.terms or is_in_terms({"nodeSelectorTerms": work.terms}, name, labels)


def sizes(api):
    return [(work.resources.get("gpu", 0), work.parts, work.count) for work in demand_of(api).work]


def test_only_a_reading_without_demand_spares_a_node_for_the_queue(api):
    api.add_node("n2", metadata={"annotations": {"karpenter.sh/do-not-disrupt": "true"}})
    queue(api, "p")
    plain = api.describe()
    assert "demand" not in plain
    assert "queued pod" in plain["nodes"]["n1"]["spared"]
    assert not [request for request in api.requests if "configmaps" in request]
    nodes = api.describe(demand=True)["nodes"]
    assert (nodes["n1"]["spared"], nodes["n2"]["spared"]) == ("", "it is annotated karpenter.sh/do-not-disrupt")


def test_a_shape_is_what_daemons_leave_with_the_labels_and_taints_that_last(api):
    own = {"key": "dedicated", "value": "ml", "effect": "NoExecute"}
    passing = [hold.JOINING, {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    allocatable = {"cpu": "7900m", "memory": "16777000Ki", "pods": "110", "rdma/ib": "1k", "hugepages-1Gi": "0"}
    api.add_node(
        "n1",
        metadata={"labels": {HOSTNAME: "n1", "nvidia.com/gfd.timestamp": "17", "rack": "a"}},
        spec={"taints": [{**own, "timeAdded": "x"}, *passing, {"key": "soft", "effect": "PreferNoSchedule"}]},
        status={"allocatable": allocatable},
    )
    api.add_node("boss", metadata={"labels": {"node-role.kubernetes.io/control-plane": ""}})
    api.add_pod("daemon", "n1", DAEMON, spec={"containers": [asking(cpu="400m", memory="383Mi")]})
    api.add_pod("smoke", "n1", gpus=2, metadata={"labels": {"gpufleet.cluster/smoke": "a"}})
    api.add_pod("keeper", "n1", metadata={"labels": {"gpufleet.cluster/keeper": "true"}})
    demand = demand_of(api)
    resources = {"cpu": 7500, "memory": 16000, "pods": 109, "gpu": 2, "rdma/ib": 1000}
    assert demand.shapes == {"n1": Shape(resources, {"rack": "a"}, [own])}
    assert demand.free == demand.tenants == {}


def test_jobs_and_services_take_room_and_only_services_would_move(api):
    api.add_node("n1", status={"allocatable": {"nvidia.com/gpu": "4", "pods": "10"}})
    api.add_pod("job", "n1", "batch/v1 Job", 2)
    for name in "ab":
        api.add_pod(name, "n1", REPLICA, 1)
    demand = demand_of(api)
    assert demand.free == {"n1": {"gpu": 0, "pods": 7}}
    assert [(work.name, work.count) for work in demand.tenants["n1"]] == [("pod ml/a (ReplicaSet a)", 2)]


SIDECAR = {**asking(cpu="1"), "restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({}, 2500),
        ({"initContainers": [asking(cpu="4"), asking(cpu="3")]}, 4000),
        ({"initContainers": [SIDECAR]}, 3500),
        ({"initContainers": [SIDECAR, asking(cpu="4")]}, 5000),
        ({"initContainers": [asking(cpu="4"), SIDECAR]}, 4000),
        ({**asking(cpu="8"), "overhead": {"cpu": "250m"}}, 8250),
    ],
)
def test_requests_are_reckoned_as_the_scheduler_does(api, spec, cpu):
    queue(api, "p", spec={"containers": [asking(cpu="2", memory="1G"), asking(cpu="500m")], **spec})
    assert demand_of(api).work[0].resources == {"cpu": cpu, "memory": 954, "pods": 1}


def test_alike_pods_are_one_kind_and_the_back_of_the_queue_is_only_counted(api, monkeypatch):
    monkeypatch.setattr(reader, "MOST_KINDS", 2)
    for name in "ab":
        queue(api, f"young-{name}", gpus=1, metadata={"creationTimestamp": "2026-02-01T00:00:00Z"})
        queue(api, f"old-{name}", gpus=2)
    queue(api, "urgent", gpus=3, spec={"priority": 5}, metadata={"creationTimestamp": "2026-03-01T00:00:00Z"})
    assert sizes(api) == [(3, 1, 1), (2, 1, 2)]
    assert demand_of(api).held_back == {"far back in the queue": 2}


@pytest.mark.parametrize(
    ("pod", "why"),
    [
        ({"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}, "reason": "SchedulingGated"}, "held"),
        ({"spec": {"priority": -11}}, "low priority"),
        ({"status": {"nominatedNodeName": "n1"}}, "about to preempt"),
        (
            {"message": "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."},
            "waiting for a volume",
        ),
        ({"message": "queue resource quota insufficient"}, "over a quota"),
        ({"reason": "SchedulerError"}, ""),
        ({"owner": DAEMON}, ""),
        ({"metadata": {"deletionTimestamp": "2026-01-01T00:00:30Z"}}, ""),
        ({"metadata": {"labels": {"gpufleet.cluster/smoke": "a"}}}, ""),
    ],
)
def test_a_pod_that_no_node_would_help_is_no_work(api, pod, why):
    queue(api, "p", **pod)
    demand = demand_of(api)
    assert (demand.work, demand.held_back) == ([], {why: 1} if why else {})


def test_the_selector_holds_in_every_term_and_a_hostname_becomes_a_name(api):
    api.add_node("n1.example.org", metadata={"labels": {HOSTNAME: "short"}})
    terms = [
        {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]},
        {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["short"]}]},
        {},
    ]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    queue(api, "p", spec={"nodeSelector": {"pool": "x"}, "affinity": affinity, "tolerations": [{"operator": "Exists"}]})
    (work,) = demand_of(api).work
    assert [fits(work, pool="x", rack="a"), fits(work, "n1.example.org", pool="x")] == [True, True]
    assert [fits(work, rack="a"), fits(work, pool="x"), fits(work, "n1.example.org")] == [False] * 3
    assert work.tolerations == [{"operator": "Exists"}]


def shunning(app, key=HOSTNAME):
    rule = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"affinity": {"podAntiAffinity": {REQUIRED: [rule]}}}


@pytest.mark.parametrize(
    ("spec", "is_apart"),
    [
        (shunning("web"), True),
        ({"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]}, True),
        (shunning("other"), False),
        ({"containers": [{"ports": [{"containerPort": 80}]}]}, False),
    ],
)
def test_copies_that_cannot_share_a_node_also_avoid_the_one_that_runs(api, spec, is_apart):
    pod = {"spec": spec, "metadata": {"labels": {"app": "web"}}}
    api.add_pod("running", "n1", REPLICA, **pod)
    queue(api, "p", **pod)
    (work,) = demand_of(api).work
    assert (work.apart, fits(work, "n1"), fits(work)) == (COPIES * is_apart, not is_apart, True)


def claim(api, name, request, **more):
    found = {"metadata": {"name": name, "namespace": "ml"}, "spec": {"devices": {"requests": [request]}}, **more}
    api.put(f"/apis/resource.k8s.io/v1/namespaces/ml/resourceclaims/{name}", found)
    return {
        "gpus": 0,
        "spec": {"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "t"}]},
        "status": {"resourceClaimStatuses": [{"name": "c", "resourceClaimName": name}]},
    }


GPUS = {"deviceClassName": "gpu.nvidia.com"}


@pytest.mark.parametrize(
    ("request_", "resources"),
    [
        ({"exactly": {**GPUS, "count": 2}}, {"gpu": 2}),
        (GPUS, {"gpu": 1}),
        ({"firstAvailable": [{**GPUS, "allocationMode": "All"}, GPUS]}, {"gpu": 3}),
        ({"exactly": {"deviceClassName": "mig.nvidia.com"}}, {"mig.nvidia.com": 1}),
    ],
)
def test_claimed_gpus_count(api, request_, resources):
    api.add_slice("n1", "gpu", "gpu", "gpu")
    queue(api, "p", **claim(api, "c1", request_))
    assert demand_of(api).work[0].resources == {**resources, "pods": 1}
    api.forbidden.add("resourceclaims")
    assert demand_of(api).held_back == {"with a claim that we may not read": 1}


def test_a_shared_claim_counts_once_and_ties_its_pods_to_its_node(api):
    api.add_slice("n1", "gpu", "gpu", "gpu")
    allocation = {"devices": {"results": [{"driver": "gpu.nvidia.com"}]}, "nodeSelector": {"nodeSelectorTerms": [{}]}}
    claim(api, "shared", GPUS, status={"allocation": allocation})
    spec = {"resourceClaims": [{"name": "c", "resourceClaimName": "shared"}]}
    for name in "ab":
        api.add_pod(name, "n1", spec=spec)
    queue(api, "p", gpus=0, spec=spec)
    demand = demand_of(api)
    assert (demand.free, demand.held_back) == ({"n1": {"gpu": 2}}, {"waiting for a claim": 1})
    assert is_in(demand.shapes["n1"], api.describe()["nodes"]["n1"]["groups"][0], "")


GANGS = {
    "scheduling.volcano.sh/v1beta1": {"annotations": {"scheduling.k8s.io/group-name": "g"}},
    "scheduling.x-k8s.io/v1alpha1": {"labels": {"scheduling.x-k8s.io/pod-group": "g"}},
}


@pytest.mark.parametrize("source", GANGS)
@pytest.mark.parametrize(
    ("quorum", "work"), [(1, [(1, 1, 3)]), (3, [(1, 2, 1), (1, 1, 1)]), (4, [(1, 3, 1)]), (5, []), (None, [(1, 3, 1)])]
)
def test_a_gang_needs_the_rest_of_its_quorum_at_once(api, source, quorum, work):
    group = {"metadata": {"name": "g", "namespace": "ml"}, "spec": {"minMember": quorum}}
    api.put(f"/apis/{source}/namespaces/ml/podgroups/g", group)
    api.forbidden.update([] if quorum else ["podgroups"])
    api.add_pod("running", "n1", metadata=GANGS[source])
    for name, reason in {"a": "Schedulable", "b": "Unschedulable", "c": "Unschedulable"}.items():
        queue(api, name, reason=reason, metadata=GANGS[source])
    assert sizes(api) == work


def test_a_gangs_launcher_does_not_count_as_a_worker(api):
    for name, gpus in {"launcher": 0, "a": 8, "b": 8}.items():
        queue(api, name, gpus=gpus, metadata=GANGS["scheduling.volcano.sh/v1beta1"])
    assert sizes(api) == [(0, 1, 1), (8, 2, 1)]


def of_hived(text):
    return {
        "gpus": 0,
        "metadata": {"annotations": {"hivedscheduler.microsoft.com/pod-scheduling-spec": text}},
        "spec": {"priority": -973078528, "containers": [{"resources": {"limits": {hived.SWITCH: "1"}}}]},
    }


@pytest.mark.parametrize("word", ["leafCellNumber", "gpuNumber"])
def test_openpais_gang_counts_for_machines_that_would_join_its_virtual_cluster(api, word):
    said = "Pod is waiting for preemptible or free resource to appear: insufficient capacity when scheduling in VC a"
    for name in "xy":
        queue(api, name, message=said, **of_hived(f"virtualCluster: a\n{word}: 4\naffinityGroup:\n  name: job\n"))
    (work,) = demand_of(api).work
    assert (work.resources, work.parts, work.count) == ({"gpu": 4, "pods": 1}, 2, 1)
    shapes = [expected({"openpai_virtual_cluster": name}, Shape(), "gpu", "") for name in ("a", None, "b")]
    assert [fits(work, **shape.labels) for shape in shapes] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message", "why"),
    [
        ("{virtualCluster: a, leafCellNumber: 1, pinnedCellId: p}", NO_ROOM, "over a quota"),
        ("{virtualCluster: a, leafCellNumber: 1}", "node(n1) has preemptible Pods: x", "about to preempt"),
        ("{virtualCluster: a, leafCellNumber: 1}", "[p]: VC a does not exists!", "refused by the scheduler"),
        ("{virtualCluster: [", NO_ROOM, "refused by the scheduler"),
    ],
)
def test_hived_pods_that_no_node_would_help(api, text, message, why):
    queue(api, "p", message=message, **merged(of_hived(text), {"spec": {"priority": 0}}))
    assert demand_of(api).held_back == {why: 1}


def test_hiveds_config_says_which_cells_are_gpus_and_which_nodes_have_them(api):
    physical = {
        "skuTypes": {"V100": {"gpu": 1}, "CORE": {"cpu": 1}},
        "cellTypes": {"NODE": {"childCellType": "V100", "isNodeLevel": True}, "POOL": {"childCellType": "NODE"}},
        "physicalCells": [{"cellType": "POOL", "cellChildren": [{"cellAddress": "n1"}]}],
    }
    data = {"hivedscheduler.yaml": json.dumps({"physicalCluster": physical})}
    api.put("/api/v1/namespaces/default/configmaps/hivedscheduler-config", {"metadata": {}, "data": data})
    api.add_pod("running", "n1", **of_hived("{virtualCluster: a, leafCellNumber: 1}"))
    for kind in physical["skuTypes"]:
        queue(api, kind.lower(), **of_hived(f"{{virtualCluster: a, leafCellNumber: 2, leafCellType: {kind}}}"))
    demand = demand_of(api)
    labels = demand.shapes["n1"].labels
    assert [(work.resources.get("gpu"), fits(work, **labels)) for work in demand.work] == [(2, True), (None, False)]
    assert demand.free == {"n1": {"gpu": 1}}
    api.forbidden.add("configmaps")
    assert sizes(api) == [(2, 1, 1)] * 2


def test_calls_do_not_grow_with_nodes_or_pods(api):
    def calls(numbers):
        for number in numbers:
            api.add_node(f"m{number}")
            queue(api, f"p{number}", **claim(api, f"c{number}", GPUS))
            queue(api, f"v{number}", metadata={"annotations": {"scheduling.k8s.io/group-name": f"g{number}"}})
        api.requests.clear()
        demand_of(api)
        return len(api.requests)

    assert calls([0]) == calls(range(1, 30))


CLOUDS = {"providerID": "cloud://1"}
STATUSES = (
    "NodeGroups:\n  Name:        {}\n  Health:      Healthy (ready={n} registered={n} longUnregistered=0)\n",
    "nodeGroups:\n- name: {}\n  health:\n    nodeCounts:\n      registered:\n        total: {n}\n",
)


def publish_status(api, text):
    found = {"metadata": {"name": "cluster-autoscaler-status"}, "data": {"status": text}}
    api.put("/api/v1/namespaces/tools/configmaps/cluster-autoscaler-status", found)


@pytest.mark.parametrize("status", STATUSES)
@pytest.mark.parametrize(
    ("group", "name", "metadata"),
    [
        ("eks-a-0a1b2c3d-0000-1111-2222-0123456789ab", "ip-1", {"labels": {"eks.amazonaws.com/nodegroup": "a"}}),
        ("aks-a-17816125-vmss", "aks-a-17816125-vmss00000b", {}),
        ("https://example.org/zones/z/instanceGroups/gke-c-a-1f2e-grp", "gke-c-a-1f2e-x9z1", {}),
        ("MachineDeployment/default/md-0", "w", {"annotations": {"cluster.x-k8s.io/owner-name": "md-0-7b9c"}}),
    ],
)
def test_cluster_autoscaler_scales_only_the_nodes_of_its_groups(api, status, group, name, metadata):
    api.add_node(name, metadata=metadata, spec=CLOUDS)
    api.add_node("fixed", spec=CLOUDS, metadata={"labels": {"eks.amazonaws.com/nodegroup": "b"}})
    publish_status(api, status.format(group, n=1) + status.format("empty", n=0))
    assert demand_of(api).scaled_by == {name: "Cluster Autoscaler"}


def test_a_clouds_node_counts_as_scaled_when_the_status_cannot_clear_it(api):
    api.add_node("cloud", spec=CLOUDS)
    api.add_pod("cluster-autoscaler-5d8f", "n1", REPLICA)
    assert demand_of(api).scaled_by == {}
    publish_status(api, STATUSES[0].format("any-name", n=1))
    assert demand_of(api).scaled_by == {"cloud": "Cluster Autoscaler"}
    api.forbidden.add("configmaps")
    assert demand_of(api).scaled_by == {"cloud": "Cluster Autoscaler"}


def test_a_node_itself_may_show_who_scales_it(api):
    api.add_node("k", metadata={"labels": {"karpenter.sh/nodepool": "a"}})
    api.add_node("c", spec={"taints": [{"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}]})
    assert demand_of(api).scaled_by == {"k": "Karpenter", "c": "Cluster Autoscaler"}


LIKE = Shape({"cpu": 8000, "gpu": 8}, {"rack": "a"}, [{"key": "team", "value": "x", "effect": "NoSchedule"}])


@pytest.mark.parametrize(
    ("settings", "resources"),
    [
        ({"expected_gpus": None}, {"gpu": 8}),
        ({"expected_gpus": 0}, {}),
        ({"expected_gpus": 4, "kubernetes_resources": {"rdma/ib": "2"}}, {"gpu": 4, "rdma/ib": 2}),
        ({"expected_gpus": 4, "kubernetes_resources": {"nvidia.com/gpu": 16}}, {"gpu": 16}),
        ({"expected_gpus": 1, "kubernetes_resources": {"nvidia.com/mig-1g.5gb": 7}}, {"nvidia.com/mig-1g.5gb": 7}),
    ],
)
def test_a_standby_machines_own_resources_come_first(settings, resources):
    assert expected(settings, LIKE, "gpu", "").resources == {"cpu": 8000, **resources}


def test_a_standby_machine_gets_its_groups_label_unless_it_has_another():
    shape = expected({"kubernetes_labels": {"fast": True}, "kubernetes_taints": ["team=y:NoSchedule"]}, LIKE, "p=1", "")
    assert shape.labels == {"kubernetes.io/os": "linux", "rack": "a", "fast": "true", "p": "1"}
    assert shape.taints == [{"key": "team", "value": "y", "effect": "NoSchedule"}]
    assert not is_in(expected({}, LIKE, "rack=b", ""), "rack=b", "")
    with pytest.raises(FleetError, match="fleet_kubernetes_resources"):
        expected({"kubernetes_resources": {"rdma/ib": "many"}}, LIKE, "gpu", "")


@pytest.mark.parametrize(
    ("group", "pool_label", "labels"),
    [
        ("a = b", "", {"a": "b"}),
        ("train", "pool", {"pool": "train"}),
        ("H100", "", {}),
        ("H100", PRODUCT, {}),
        ("example.org/fast", "pool", {}),
        ("gpu", "pool", {}),
    ],
)
def test_the_label_that_puts_a_node_in_a_group(group, pool_label, labels):
    assert group_labels(group, pool_label) == labels


@pytest.mark.parametrize("pool_label", ["", "pool"])
@pytest.mark.parametrize("group", ["gpu", "cpu", "H100", "train", "pool", "pool=train", "pool=other"])
def test_a_shape_is_in_the_groups_of_its_member(api, group, pool_label):
    api.add_node("n2", metadata={"labels": {"pool": "train", PRODUCT: "H100"}})
    api.add_node("n3", status={"capacity": None, "allocatable": None})
    members = api.describe(group=group, pool_label=pool_label)["nodes"]
    found = {name: is_in(shape, group, pool_label) for name, shape in demand_of(api).shapes.items()}
    assert found == {name: group in member["groups"] for name, member in members.items()}
