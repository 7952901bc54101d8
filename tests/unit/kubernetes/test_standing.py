"""What the rest of the cluster says about a node: its data, its pool, and who needs it."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from standins.api_server import NODES

CLAIMED = {"claimRef": {"namespace": "ml", "name": "data-db-0"}}
LOCAL, CSI = {"local": {"path": "/srv/nvme"}}, {"csi": {"driver": "d"}}


def only_where(key, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]
    return {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}


def taint(api, name, key):
    api.patch(f"{NODES}/{name}", {"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}})


def members(api, **options):
    return {name: Member.from_dict(found) for name, found in api.describe(**options)["nodes"].items()}


@pytest.fixture
def pool(api):
    for name in ("n1", "n2", "n3"):
        labels = {"kubernetes.io/hostname": name, "topolvm.io/node": name, "zone": f"z-{name}", "rack": "r7"}
        api.add_node(name, metadata={"labels": labels})
    return api


@pytest.mark.parametrize(
    ("spec", "phase", "is_only_copy"),
    [
        ({**LOCAL, **CLAIMED, **only_where("kubernetes.io/hostname", "n1")}, "Bound", True),
        ({**LOCAL, **CLAIMED, **only_where("kubernetes.io/hostname", "n1")}, "Released", True),
        ({**LOCAL, **CLAIMED, **only_where("zone", "z-n1")}, "Bound", True),
        ({**CSI, **CLAIMED, **only_where("topolvm.io/node", "n1")}, "Bound", True),
        ({"hostPath": {"path": "/srv"}, **CLAIMED}, "Bound", True),
        ({**LOCAL, **only_where("kubernetes.io/hostname", "n1")}, "Available", False),
        ({**LOCAL, **CLAIMED, **only_where("kubernetes.io/hostname", "n2")}, "Bound", False),
        ({**LOCAL, **CLAIMED, **only_where("rack", "r7")}, "Bound", False),
        ({**CSI, **CLAIMED, **only_where("zone", "z-n1")}, "Bound", False),
        ({**CSI, **CLAIMED}, "Bound", False),
        ({"hostPath": {"path": "/lustre"}, "accessModes": ["ReadWriteMany"], **CLAIMED}, "Bound", False),
    ],
)
def test_a_node_with_the_only_copy_of_a_volume_is_not_idle_and_does_not_go(pool, spec, phase, is_only_copy):
    pool.put("/api/v1/persistentvolumes/nvme", {"metadata": {"name": "nvme"}, "spec": spec, "status": {"phase": phase}})
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}]
    pool.add_pod("db-0", "n1", "apps/v1 StatefulSet", spec={"volumes": volumes})
    assert members(pool, volumes=True)["n1"].idle != is_only_copy
    result = pool.change(local_volumes="refuse")
    assert (pool.node().closed, pool.pods) == ((False, ["db-0"]) if is_only_copy else (True, []))
    if is_only_copy:
        assert result["failures"]["n1"]["cause"] == "It has the only copy of the volume nvme of ml/data-db-0."
        assert "nvme of ml/data-db-0, which is given up" in pool.change(local_volumes="give_up")["notes"][0]


def test_a_finished_jobs_scratch_volume_keeps_no_node_and_a_guard_reads_no_other_nodes_pods(pool):
    spec = {**LOCAL, "claimRef": {"namespace": "ml", "name": "j-tmp"}, **only_where("zone", "z-n1")}
    pool.put("/api/v1/persistentvolumes/p", {"metadata": {"name": "p"}, "spec": spec})
    pool.add_pod("j", "n1", spec={"volumes": [{"name": "tmp", "ephemeral": {}}]}, status={"phase": "Succeeded"})
    pool.change()
    pool.requests.clear()
    assert not pool.change(local_volumes="refuse", max_unavailable=1, wait=False)["failures"]
    assert all("Name" in request for request in pool.requests if "/pods?" in request)


def test_a_node_whose_volumes_we_may_not_list_does_not_go(pool):
    pool.forbidden.add("persistentvolumes")
    with pytest.raises(FleetError, match="persistentvolumes is forbidden"):
        pool.change(local_volumes="refuse")
    assert not pool.node().closed


def test_nodes_that_another_tool_has_taken_out_count_against_the_budget(pool):
    for name in ("n2", "n3"):
        taint(pool, name, "nvidia.com/gpu-error")
    assert [member.withheld for member in members(pool).values()] == ["", *["tainted nvidia.com/gpu-error"] * 2]
    with pytest.raises(FleetError, match=r"3 of 3 in gpu \(n2 tainted nvidia.com/gpu-error, n3 "):
        pool.change(max_unavailable="25%")
    assert pool.change(max_unavailable="25%", usual_taints=["nvidia.com/gpu-error=1:NoSchedule"])["changed"]


@pytest.mark.parametrize(
    ("key", "names", "is_tolerated", "out"),
    [
        ("team", "n1 n2 n3", False, 0),
        ("nvidia.com/gpu", "n2", False, 0),
        ("team", "n2 n3", True, 0),
        ("ToBeDeletedByClusterAutoscaler", "n1 n2 n3", True, 3),
    ],
)
def test_a_taint_that_only_sets_nodes_aside_takes_none_out(pool, key, names, is_tolerated, out):
    for name in names.split():
        taint(pool, name, key)
    pool.add_pod("p", "n2", spec={"tolerations": [{"key": key, "operator": "Exists"}] * is_tolerated})
    assert sum(not member.in_service for member in members(pool).values()) == out


@pytest.mark.parametrize(
    ("gpus", "asks", "idle"),
    [
        (2, {}, []),
        (2, {"nodeSelector": {"zone": "z-n2"}}, ["n1", "n3"]),
        (4, {}, ["n1", "n2", "n3"]),
        (0, {}, ["n1", "n2", "n3"]),
    ],
)
def test_a_node_that_a_queued_pod_could_use_is_not_idle(pool, gpus, asks, idle):
    pool.add_pod("rank0", "", "batch/v1 Job", gpus, spec=asks, status={"phase": "Pending"})
    assert [name for name, member in members(pool).items() if member.idle] == idle


@pytest.mark.parametrize("key", ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"])
def test_a_node_that_an_autoscaler_may_not_take_is_not_idle(api, key):
    api.patch(f"{NODES}/n1", {"metadata": {"annotations": {key: "true"}}})
    assert (members(api)["n1"].idle, members(api)["n1"].spared) == (False, f"it is annotated {key}")


def test_a_hived_job_holds_its_nodes_gpus(api):
    limits = {"hivedscheduler.microsoft.com/pod-scheduling-enable": "1"}
    api.add_pod("p", "n1", "v1 ConfigMap", spec={"containers": [{"resources": {"limits": limits}}]})
    assert members(api)["n1"].working


def test_gpus_that_only_dra_offers_are_counted(api):
    api.add_node("n1", status={"capacity": None, "allocatable": None})
    api.add_slice("n1", "gpu", "gpu", "gpu", generation=1)
    api.add_slice("n1", "gpu", "gpu", "mig", generation=2)
    member = members(api)["n1"]
    assert (member.gpus, member.gpu_type, member.groups) == (2, "NVIDIA-H100", ["NVIDIA-H100"])


@pytest.mark.parametrize(
    ("policy", "brings"), [(None, []), ({}, ["driver", "toolkit"]), ({"driver": {"enabled": False}}, ["toolkit"])]
)
def test_what_the_gpu_operator_brings(api, policy, brings):
    if policy is not None:
        api.put("/apis/nvidia.com/v1/clusterpolicies/p", {"spec": policy})
    assert api.describe()["cluster"]["operator"] == brings
    api.forbidden.add("clusterpolicies")
    api.add_pod("d", "n1", "apps/v1 DaemonSet", metadata={"labels": {"app.kubernetes.io/component": "nvidia-driver"}})
    assert api.describe()["cluster"]["operator"] == ["driver"]


@pytest.mark.parametrize(
    ("key", "is_withheld"), [("unreachable", False), ("not-ready", False), ("disk-pressure", True)]
)
def test_a_silent_node_is_withheld_by_nobody_and_so_counts_once_it_is_repaired(pool, key, is_withheld):
    pool.patch(f"{NODES}/n1", {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    taint(pool, "n1", f"node.kubernetes.io/{key}")
    member = members(pool)["n1"]
    assert (bool(member.withheld), member.in_service) == (is_withheld, False)
