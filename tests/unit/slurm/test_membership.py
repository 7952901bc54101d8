"""Planning a join or a leave from a reading of the cluster."""

from dataclasses import asdict

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.conf_files import ConfFile
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Job, Node, Reservation
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm import overview
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm.membership import Planner
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm.state import State

CONF = "NodeName=n[1-2]\nPartitionName=p Nodes=n[1-2]\n"
CLUSTER = {
    "version": "24.11.5",
    "hostname": "ctl.example",
    "controllers": [{"name": "ctl", "up": True}],
    "auth_type": "auth/munge",
    "slurm_key_path": "",
    "reconfig_flags": [],
    "spared_by_suspend": {},
    "select_type": "select/cons_tres",
    "gres_types": ["gpu"],
    "topology": "topology/default",
    "max_nodes": 2,
    "tree_width": 2,
    "read_only": [],
    "conf_loaded": True,
    "restartable": True,
    "distribution": "configless",
    "partitions": {"p": "UP"},
}


def read(**variables):
    spec = {**declared.spec("slurm", declared.CLUSTER), **declared.spec("slurm", declared.HOST)}
    return settings.read(spec, {f"fleet_slurm_{name}": value for name, value in variables.items()})


def planner(*arguments, **options):
    return Planner(state(*arguments, **options))


def state(conf=CONF, gres="", cluster=(), member=(), topologies="", **variables):
    files = [asdict(ConfFile(f"/s/{kind}.conf", kind, text, "")) for kind, text in (("slurm", conf), ("gres", gres))]
    if topologies:
        files.append(asdict(ConfFile("/s/topology.yaml", "topology.yaml", topologies.encode().decode("latin-1"), "")))
    nodes = {"n1": Node("n1", **{"weight": "1", **dict(member)}).as_dict(), "n2": Node("n2").as_dict()}
    chosen = {**read(**variables), "login_nodes": [], "on_timeout": "fail"}
    return State({**CLUSTER, **dict(cluster)}, nodes, files, {"n3": ["10.0.0.3"]}, chosen)


def candidate(model="NVIDIA A100-SXM4-80GB", minors=(0, 1), facts=(), **variables):
    hardware = {"CPUs": 8, "RealMemory": 1000}
    return {
        "n3": {
            "facts": {"hostname": "n3", "address": "10.0.0.3", "hardware": hardware, **dict(facts)},
            "gpus": [{"name": model, "minor": minor, "mig_enabled": False} for minor in minors],
            "settings": read(**variables),
        }
    }


def new_line(plan, path="/s/slurm.conf"):
    return next(line for line in plan.config.text(path).splitlines() if line.startswith("NodeName=n3"))


def test_hardware_is_declared_with_room_to_spare_and_real_device_numbers():
    plan = planner().join(candidate(minors=(2, 5)))
    assert new_line(plan) == "NodeName=n3 CPUs=8 RealMemory=980 Gres=gpu:a100:2"
    assert new_line(plan, "/s/gres.conf").endswith("Type=a100 File=/dev/nvidia[2,5]")


@pytest.mark.parametrize(
    ("in_use", "gres"), [("gpu:8", "gpu:2"), ("gpu:a10:8", "gpu:a100:2"), ("gpu:A100_80GB:8", "gpu:A100_80GB:2")]
)
def test_the_gpu_type_follows_the_cluster(in_use, gres):
    assert new_line(planner(member={"gres": in_use}).join(candidate())).endswith(f"Gres={gres}")


def test_a_name_that_does_not_resolve_gets_an_address():
    plan = planner().join(candidate(facts={"hostname": "box", "address": "10.9.9.9"}))
    assert new_line(plan).endswith("NodeHostname=box NodeAddr=10.9.9.9")


def test_defaults_that_would_be_wrong_are_overridden():
    plan = planner(f"NodeName=DEFAULT State=CLOUD Gres=gpu:8\n{CONF}").join(candidate(minors=()))
    assert new_line(plan).endswith('State=UNKNOWN Gres=""')


@pytest.mark.parametrize(
    ("setup", "wishes", "message"),
    [
        ({}, {"attributes": {"realmemory": "1001"}}, "RealMemory=1001, and the node has 1000"),
        ({}, {"attributes": {"State": "IDLE"}}, "sets State"),
        ({}, {"like": "n9"}, "n9, which is not a member"),
        ({"conf": f"{CONF}PartitionName=q\n"}, {}, "No partition would take it"),
        ({"gres": "Name=gpu File=/dev/nvidia[0-7]\n"}, {}, "gives it 8 GPUs, and it has 2"),
        ({"gres": "Name=gpu Type=h100 File=/dev/nvidia[0-1]\n"}, {}, "would call its NVIDIA A100"),
        ({"cluster": {"gres_types": []}}, {}, "no GresTypes=gpu"),
        ({"cluster": {"topology": "topology/tree"}}, {}, "has no switch"),
        ({"node_kind": "dynamic"}, {}, "no single way in for a dynamic node"),
    ],
)
def test_a_node_that_cannot_be_placed_fails_with_no_edit(setup, wishes, message):
    plan = planner(**setup).join(candidate(**wishes))
    assert message in plan.failures["n3"]["cause"]
    assert not plan.config.changed()


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"cluster": {"auth_type": "auth/slurm"}}, "has no slurm.key"),
        ({"cluster": {"auth_type": "auth/none"}}, "AuthType=auth/none"),
        ({"cluster": {"version": "24.05.4"}}, r"restart slurmctld on ctl; restart slurmd on n\[1-2\]"),
        ({"cluster": {"read_only": ["/s/slurm.conf"]}}, "Even root cannot write"),
        (
            {"conf": "PartitionName=p Nodes=ALL\n", "node_kind": "dynamic", "cluster": {"version": "22.05.8"}},
            "TreeWidth",
        ),
        ({"cluster": {"hostname": "backup"}}, "Point fleet_controller at the primary"),
        ({"cluster": {"partitions": {"p": "DOWN"}}}, "changed with scontrol"),
        ({"conf": "PartitionName=p Nodes=ALL\n", "node_kind": "dynamic"}, "MaxNodeCount=2 leaves no room"),
        ({"conf": f"# Managed by Puppet\n{CONF}"}, "Another tool writes /s/slurm.conf"),
    ],
)
def test_a_cluster_that_cannot_take_the_change_refuses_it_whole(setup, message):
    with pytest.raises(FleetError, match=message):
        planner(**setup).join(candidate())


def test_a_managed_file_is_edited_when_the_operator_says_so():
    assert planner(f"# Managed by Puppet\n{CONF}", edit_managed="yes").join(candidate()).static == ["n3"]


def test_leaving_rechecks_and_minds_reservations_and_queued_jobs():
    assert "no longer closed and empty" in planner().leave(["n1"], drained=True).failures["n1"]["cause"]
    reserved = planner(member={"reservations": [Reservation("course", ["n1"], [])]})
    assert "reservation course" in reserved.leave(["n1"], drained=False).failures["n1"]["cause"]
    wanted = planner(member={"queued_jobs": [Job("9", "PENDING", "bob", "", [], ["n1"])]})
    assert "9 (bob) asks for it by name" in wanted.leave(["n1"], drained=False).failures["n1"]["cause"]


def test_a_powered_down_member_is_remembered_as_behind():
    asleep = planner(member={"flags": ["CLOUD", "POWERED_DOWN"]}, cluster={"distribution": "copied"})
    assert list(asleep.join(candidate()).behind) == ["n1", "n2"]


def test_a_busy_node_that_leaves_later_is_planned_as_a_member():
    three = "NodeName=n[1-3]\nPartitionName=p Nodes=ALL\n"
    mixed = planner(three, member={"base": "MIXED"}, cluster={"version": "22.05.8"}, restart_members=True)
    assert mixed.leave(["n1", "n2"], drained=False).behind == {"n1": ["slurmd"]}


@pytest.mark.parametrize(
    ("conf", "wishes", "features"),
    [
        (f"NodeName=DEFAULT Features=ib\n{CONF}", {}, "Feature=ib,gpufleet_bf16"),
        (CONF, {"like": "n1"}, "Feature=rack1,gpufleet_bf16"),
        (CONF, {"attributes": {"features": "own"}}, "features=own,gpufleet_bf16"),
    ],
)
def test_a_new_node_gets_its_own_capabilities_beside_the_sites_features(conf, wishes, features):
    member = {"features": ["rack1", "gpufleet_fp8"]}
    plan = planner(conf, member=member).join(candidate(facts={"tags": ["bf16"]}, **wishes))
    assert features in new_line(plan).split()


def test_publishing_withdraws_only_our_stale_features_and_restarts_nothing():
    conf = "NodeName=n[1-2] Feature=ib,gpufleet_old # rack 1\nPartitionName=p Nodes=n[1-2]\n"
    plan = planner(conf, cluster={"version": "22.05.8"}).publish({"n2": ["bf16"]}, live_only=False)
    assert plan.config.text("/s/slurm.conf").splitlines()[:2] == [
        "NodeName=n1 Feature=ib,gpufleet_old # rack 1",
        "NodeName=n2 Feature=ib,gpufleet_bf16",
    ]
    assert (plan.restart, plan.live_tags) == (False, {})


def test_publishing_without_an_edit_says_how_long_it_lasts():
    plan = planner().publish({"n2": ["bf16"]}, live_only=True)
    assert (plan.config.changed(), plan.live_tags) == ([], {"n2": ["bf16"]})
    assert "last until it is next loaded" in plan.notes[0]


def test_features_that_are_only_live_are_written_and_written_ones_are_left():
    live = {"features": ["gpufleet_bf16"]}
    assert planner(member=live).publish({"n1": ["bf16"]}, live_only=False).config.changed()
    conf = CONF.replace("\n", " Feature=gpufleet_bf16\n", 1)
    assert not planner(conf, member=live).publish({"n1": ["bf16"]}, live_only=False).nodes


@pytest.mark.parametrize(
    ("conf", "message"),
    [
        (f"# Ansible managed\n{CONF}", "not ours to write"),
        (f"NodeSet=s Feature=gpufleet_old\n{CONF}", "leave a NodeSet"),
    ],
)
def test_a_node_that_cannot_be_published_fails_alone(conf, message):
    member = {"base": "MIXED", "features": ["gpufleet_old"] * ("NodeSet" in conf)}
    plan = planner(conf, member=member).publish({"n1": ["bf16"], "n2": []}, live_only=False)
    assert list(plan.failures) == ["n1"]
    assert message in plan.failures["n1"]["cause"]


def test_a_partition_is_no_reason_to_claim_a_capability():
    conf = "NodeName=n[1-2]\nNodeSet=s Feature=gpufleet_fp8\nPartitionName=p Nodes=s\n"
    assert "fp8" not in new_line(planner(conf).join(candidate(facts={"tags": ["bf16"]})))


def test_a_cluster_on_slurms_own_authentication_takes_nodes():
    cluster = {"auth_type": "auth/slurm", "slurm_key_path": "/s/slurm.jwks"}
    assert planner(cluster=cluster).join(candidate()).static == ["n3"]


@pytest.mark.parametrize(
    ("defaults", "weight", "wishes", "written"),
    [
        ("", "50", {}, ["Weight=50"]),
        ("", "1", {}, []),
        ("NodeName=DEFAULT Weight=50\n", "50", {}, []),
        ("NodeName=DEFAULT Weight=50\n", "1", {}, ["Weight=1"]),
        ("", "50", {"attributes": {"weight": 7}}, ["Weight=7"]),
    ],
)
def test_a_new_node_has_the_weight_of_its_model(defaults, weight, wishes, written):
    line = new_line(planner(defaults + CONF, member={"weight": weight}).join(candidate(like="n1", **wishes)))
    assert [word for word in line.split() if word.lower().startswith("weight")] == written


def test_a_queued_job_keeps_a_dynamic_node_as_it_does_a_static_one():
    member = {"flags": ["DYNAMIC_NORM"], "queued_jobs": [Job("9", "PENDING", "bob", "", [], ["n1"])]}
    assert "9 (bob) asks for it" in planner(member=member).leave(["n1"], drained=False).failures["n1"]["cause"]


@pytest.mark.parametrize(
    ("flag", "partitions"), [("keeppartinfo", {"p": "DOWN", "adhoc": "UP"}), ("keeppartstate", {"p": "DOWN"})]
)
def test_partitions_that_a_reload_keeps_are_no_obstacle(flag, partitions):
    plan = planner(cluster={"reconfig_flags": [flag], "partitions": partitions}).join(candidate())
    assert plan.joins == {"p": ["n3"]}


def test_printed_lines_come_with_the_commands_that_kept_partitions_need():
    printing = planner(cluster={"reconfig_flags": ["keeppartinfo"]}, member={"partitions": ["p"]}, config_mode="print")
    assert printing.leave(["n1"], drained=False).printed[-1].endswith("scontrol update PartitionName=p Nodes-=n1")
    assert printing.join(candidate()).printed[-1] == "After loading, run: scontrol update PartitionName=p Nodes+=n3"


TOPOLOGIES = """\
# Réseau — two racks
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: spine
        children: leaf[1-2]
      - switch: leaf1
        nodes: n1,n8  # rack 1
      - {switch: leaf2, nodes: "n[2,9]"}
- topology: nvlink
  block:
    blocks:
      - block: b1
        nodes: n[1-2]
- topology: anywhere
  flat: true
"""
TORUS = "- topology: t\n  cluster_default: true\n  torus3d:\n    toruses:\n      - name: pod\n        nodes: n[1-2]\n"


@pytest.mark.parametrize(
    ("wishes", "member", "topology"),
    [
        ({"like": "n1"}, {}, "fabric:leaf1,nvlink:b1"),
        ({"like": "n1"}, {"topology": "fabric:leaf2"}, "fabric:leaf2"),
        ({"like": "n1", "switch": "leaf2"}, {}, "fabric:leaf2,nvlink:b1"),
        ({"switch": "leaf2"}, {}, "fabric:leaf2"),
        ({"switch": "fabric:leaf1,nvlink:b1"}, {}, "fabric:leaf1,nvlink:b1"),
        ({"attributes": {"Topology": "fabric:spine:leaf3"}}, {}, "fabric:spine:leaf3"),
    ],
)
def test_a_new_node_gets_its_place_in_topology_yaml(wishes, member, topology):
    plan = planner(topologies=TOPOLOGIES, member=member).join(candidate(**wishes))
    assert f"Topology={topology}" in new_line(plan).split()


@pytest.mark.parametrize(
    ("topologies", "wishes", "message"),
    [
        (TOPOLOGIES, {}, "has no place in it"),
        (TOPOLOGIES, {"switch": "spine"}, "no leaf switch or block spine"),
        (TORUS, {"like": "n1"}, "a position of its own"),
        ("fabric: [", {}, "/s/topology.yaml: "),
        ("fabric: 1", {}, "is not a list"),
    ],
)
def test_a_node_with_no_clear_place_in_topology_yaml_is_refused(topologies, wishes, message):
    assert message in planner(topologies=topologies).join(candidate(**wishes)).failures["n3"]["cause"]


def test_a_node_that_a_torus_lists_already_needs_no_attribute():
    assert "Topology" not in new_line(planner(topologies=TORUS.replace("n[1-2]", "n[1-3]")).join(candidate()))


def test_a_node_that_leaves_is_taken_out_of_topology_yaml_but_keeps_its_gap_in_a_torus():
    plan = planner(topologies=TOPOLOGIES + TORUS).leave(["n1"], drained=False)
    expected = TOPOLOGIES.replace("n1,n8", "n8").replace("n[1-2]", "n2") + TORUS
    assert plan.config.text("/s/topology.yaml").encode("latin-1").decode() == expected


def test_status_names_every_obstacle_that_an_add_would_meet():
    cluster = {
        "name": "c",
        "conf_path": "/s/slurm.conf",
        "distribution": "copied",
        "lock_holder": "",
        "pending": {"reload": None, "behind": {}},
    }
    site = state(f"{CONF}PartitionName=q\n", cluster=cluster, topologies=TOPOLOGIES)
    _facts, obstacles = overview.describe(site, ["ctl", "n2.example"], {"n3": read(), "n4": read()})
    assert [obstacle.split(".")[0] for obstacle in obstacles] == [
        "Adding n3, n4: No partition would take it",
        "Adding n3, n4: The cluster has the topology fabric, and the node has no place in it",
        "Editing the configuration: n1 must take the new configuration, but is not in the inventory",
    ]
    assert overview.describe(site, ["n1", "n2"], {"n3": read(partitions=["p"], switch="leaf1")})[1] == []


@pytest.mark.parametrize(("spared", "is_refused"), [([], True), (["n3"], False)])
def test_a_node_whose_drain_power_saving_would_lift_does_not_join(spared, is_refused):
    plan = planner(cluster={"spared_by_suspend": {"nodes": spared, "partitions": []}}).join(candidate(partitions="p"))
    assert ("idle_on_node_suspend" in str(plan.failures)) == is_refused
