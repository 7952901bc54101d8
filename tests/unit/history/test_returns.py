"""A node comes back as it was, and a replacement as what it is."""

from dataclasses import asdict

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.conf_files import ConfFile
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Node
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms import kubernetes_returns
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm.membership import Planner
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm.state import State
from standins.action import DEFAULTS
from standins.simulated_cluster import Killed, job, outcomes
from unit.slurm import test_membership

A100, H100 = "NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3"
CONF = """GresTypes=gpu
NodeName=n1
NodeName=n3 CPUs=8 RealMemory=980 Gres=gpu:a100:2 Feature=ib,a100_80gb Weight=7
PartitionName=p Nodes=n1,n3
PartitionName=q Nodes=n1,n3
"""
TREE = "SwitchName=s1 Nodes=n1\nSwitchName=s2 Nodes=n3\nSwitchName=top Switches=s1,s2\n"
CLUSTER = {**test_membership.CLUSTER, "topology": "topology/tree", "max_nodes": 9, "partitions": {"p": "UP", "q": "UP"}}


def planner(texts=(CONF, TREE, ""), flags=("DRAIN", "NOT_RESPONDING"), has_it=True):
    kinds = ("slurm", "topology", "gres")
    files = [asdict(ConfFile(f"/s/{kind}.conf", kind, text, "")) for kind, text in zip(kinds, texts, strict=True)]
    own = {"partitions": ["p", "q"], "features": ["ib", "a100_80gb", "gpufleet_count_2"], "gres": "gpu:a100:2"}
    nodes = {"n1": Node("n1"), **({"n3": Node("n3", flags=list(flags), weight="7", **own)} if has_it else {})}
    members = {name: node.as_dict() for name, node in nodes.items()}
    return Planner(State(CLUSTER, members, files, {"n3": ["10.0.0.3"]}, {**DEFAULTS, "login_nodes": []}))


def candidate(model=A100, settings=(), **facts):
    found = {"hostname": "n3", "address": "10.0.0.3", "hardware": {"CPUs": 8, "RealMemory": 1000}, **facts}
    gpus = [{"name": model, "minor": minor, "mig_enabled": False} for minor in range(2)]
    return {"n3": {"facts": found, "gpus": gpus, "settings": {**DEFAULTS, **dict(settings)}}}


def texts(plan):
    return [plan.config.text(f"/s/{kind}.conf") for kind in ("slurm", "topology", "gres")]


def added_again(*arguments, **facts):
    traits, left = planner().traits(["n3"])["n3"], planner().leave(["n3"], drained=True)
    plan = planner(texts(left), has_it=False).join(candidate(*arguments, **traits, **facts))
    assert plan.failures == {}
    return plan


def test_slurm_restores_it_all_with_the_switch_that_went_with_it():
    plan = added_again()
    assert "restore on n3: partitions p,q; features ib,a100_80gb; weight 7; switch s2" in plan.actions
    assert (plan.joins, "Feature=ib,a100_80gb Weight=7" in texts(plan)[0]) == ({"p": ["n3"], "q": ["n3"]}, True)
    assert sorted(texts(plan)[1].splitlines()) == sorted(TREE.splitlines())


def test_the_operators_variables_come_first():
    plan = added_again(A100, {"slurm_partitions": ["q"], "slurm_switch": "s1", "slurm_attributes": {"Weight": 2}})
    assert (plan.joins, "Weight=2" in texts(plan)[0], "s2" in texts(plan)[1]) == ({"q": ["n3"]}, True, False)


def test_a_replacement_is_planned_with_its_own_gpus_and_address():
    facts = {**planner().traits(["n3"])["n3"], "address": "10.0.0.9", "is_replacement": True}
    conf = texts(planner().join(candidate(H100, **facts)))[0]
    assert ("Gres=gpu:h100:2 Feature=ib NodeAddr=10.0.0.9 Weight=7" in conf, "a100" in conf) == (True, False)


@pytest.mark.parametrize(
    ("facts", "names"),
    [({}, []), ({"address": "10.0.0.9"}, ["n3"]), ({"hardware": {"CPUs": 4, "RealMemory": 1000}}, ["n3"])],
)
def test_slurm_forgets_only_a_record_that_does_not_fit(facts, names):
    assert planner().forget(candidate(**facts), drained=True).nodes == names


def test_slurm_forgets_no_node_that_responds():
    plan = planner(flags=["DRAIN"]).forget(candidate(is_replacement=True), drained=True)
    assert (plan.nodes, list(plan.failures)) == ([], ["n3"])


OWN = {"team": "ml", "node-role.kubernetes.io/worker": "", "accelerator": "a100", "nvidia.com/mig.config": "all-1g"}
OTHERS = ("kubernetes.io/hostname", "nvidia.com/gpu.product", "feature.node.kubernetes.io/x", "a.gpufleet.cluster/b")


def restored(model, given=(), labels=(), machine="n3 u1 m1"):
    keys = ("node.kubernetes.io/unreachable", "gpufleet.cluster/unproven", "ToBeDeletedByClusterAutoscaler")
    taints = [{"key": key, "effect": "NoSchedule"} for key in (*keys, "nvidia.com/gpu")]
    record = {
        "labels": {**OWN, **dict.fromkeys((*OTHERS, *labels), "x")},
        "taints": [*taints, {"key": "team", "value": "ml", "effect": "PreferNoSchedule"}],
        "published": [],
        "gpu_type": "NVIDIA-A100-SXM4-80GB",
        "identity": {"system_uuid": "U1"},
    }
    facts = {"traits": kubernetes_returns.traits(record), "machine": machine}
    return kubernetes_returns.restored({"facts": facts, "gpus": [{"name": model}], "settings": DEFAULTS}, dict(given))


def test_kubernetes_restores_only_what_people_have_set():
    assert restored(A100) == (OWN, ["nvidia.com/gpu:NoSchedule", "team=ml:PreferNoSchedule"])


def test_kubernetes_drops_what_is_given_and_what_suits_the_old_model():
    assert restored(H100, {"team": "web"})[0] == {"node-role.kubernetes.io/worker": ""}


def test_a_clouds_next_instance_gets_nothing():
    in_a_cloud = ["node.kubernetes.io/instance-type"]
    assert restored(A100, labels=in_a_cloud)[0] == OWN
    assert restored(A100, labels=in_a_cloud, machine="n3 u2 m2") == ({}, [])


def test_the_note_is_made_before_the_node_leaves_and_lasts_until_it_is_open(fleet):
    fleet.meanwhile["leave"] = lambda: setattr(fleet, "dies_after", len(fleet.changes) + 1)
    with pytest.raises(Killed):
        fleet.play("remove", nodes="n1")
    fleet.results["prove"] = {"failures": {"n1": {"cause": "No.", "remedy": ""}}}
    assert fleet.play("add", nodes="n1").nodes["n1"].facts["traits"] == {"groups": ["p"]}
    fleet.results.clear()
    assert fleet.play("add", nodes="n1").nodes["n1"].facts["traits"] == {"groups": ["p"]}
    assert fleet.documents["returns"] == {}


def test_no_node_leaves_without_its_note_because_another_run_had_the_lock(fleet, tmp_path):
    lock = Lock(str(tmp_path / "lock"), 0, "ann")

    def locked(*_):
        with lock.held("adding"), lock.held("noting"):
            pass

    fleet.remember = locked
    assert "is held by ann" in fleet.play("remove", nodes="n1").error
    del fleet.remember
    assert outcomes(fleet.play("remove", nodes="n1")) == {"n1": "removed"}
    assert fleet.documents["returns"]["n1"]["traits"] == {"groups": ["p"]}


def swap(fleet):
    fleet.set("n1", responding=False, gpu_type="a100")


@pytest.mark.parametrize("kill", range(1, 7))
def test_a_replacement_is_finished_by_the_same_command(fleet, kill):
    swap(fleet)
    fleet.dies_after = kill
    with pytest.raises(Killed):
        fleet.play("add", nodes="n1", take_over=True)
    run = fleet.play("add", nodes="n1", take_over=True)
    assert (run.nodes["n1"].failed, fleet.did("forget"), fleet.closed) == (False, ["n1"], {})
    assert outcomes(fleet.play("add", nodes="n1", take_over=True)) == {"n1": "unchanged"}


@pytest.mark.parametrize(
    "obstacle",
    [
        lambda fleet: fleet.set("n1", responding=True),
        lambda fleet: fleet.occupy("n1", job(1)),
        lambda fleet: fleet.addresses.update(n1="n2"),
        lambda fleet: fleet.machines.update(n1={"hostname": "printer", "names": ["n1"]}),
        lambda fleet: fleet.stray_work.update(n1=[job(1)]),
        lambda fleet: fleet.set("n1", gpu_type="h100"),
    ],
    ids=["alive", "busy", "stale address", "reused address", "work on the machine", "the same GPUs"],
)
def test_no_other_member_is_replaced(fleet, obstacle):
    swap(fleet)
    obstacle(fleet)
    fleet.play("add", nodes="n1", take_over=True)
    assert fleet.did("forget") == []


def test_a_replacement_must_be_asked_for(fleet):
    swap(fleet)
    assert ("fleet_take_over=true" in fleet.play("add", nodes="n1").nodes["n1"].remedy, fleet.changes) == (True, [])
