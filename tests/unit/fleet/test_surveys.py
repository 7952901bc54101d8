"""What a platform's survey may say."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run
from standins.simulated_cluster import begin, identify, record

HOSTS = {"n1": {}, "n2": {}, "new": {}, "renamed": {"ansible_host": "10.0.0.1"}}


def planned(workflow, survey=None, members=(), **variables):
    run = Run(workflow, "", "me", check_mode=False, anchor="n1", inventory=list(HOSTS))
    given = {
        f"fleet_{name}": value for name, value in {"platform": "kubernetes", "max_unavailable": 9, **variables}.items()
    }
    context = Context(given, {**HOSTS, "localhost": {}}, {})
    begin(run, context)
    known = {member.name: vars(member) for member in (Member("n1", gpus=2), Member("n2.example.org"), *members)}
    result = {"members": known, "cluster": {}, "facts": {}, "obstacles": [], **(survey or {})}
    record(run, "survey", "localhost", {"aliases": {"10.0.0.1": "n1"}, **result}, context)
    if run.error:
        raise FleetError(run.error)
    return identify(run)


@pytest.mark.parametrize(("typed", "name", "host"), [("10.0.0.1", "n1", "n1"), ("n2", "n2.example.org", "n2")])
def test_a_member_is_found_by_its_address_or_short_name(typed, name, host):
    assert {node.name: node.host for node in planned("remove", nodes=typed).nodes.values()} == {name: host}


@pytest.mark.parametrize("workflow", ["add", "remove"])
def test_a_member_under_another_inventory_name_is_neither_new_nor_gone(workflow):
    with pytest.raises(FleetError, match="renamed has the address of the cluster's node n1"):
        planned(workflow, nodes="renamed")


def test_a_remnant_is_cleared_away_and_its_machine_is_not_touched():
    assert planned("remove", {"remnants": ["new"]}, nodes="new").nodes["new"].steps == [
        "plan_leave",
        "queue",
        "gate",
        "leave",
    ]


def test_a_node_whose_device_plugin_is_dead_does_not_pass_for_a_cpu_worker():
    closed = {"open": False, "intent": "drained"}
    members = [Member("n1", gpu_type="unknown", **closed), Member("new", **closed)]
    nodes = planned("resume", members=members, nodes="n1,new").nodes
    assert {name: node.settings["preflight"].get("expected_gpus") for name, node in nodes.items()} == {
        "n1": None,
        "new": 0,
    }


def test_growing_to_a_count_needs_machines_to_take(cluster):
    run = cluster.play("add", group="p", count=9)
    assert ("have a group standby_nodes" in run.error, cluster.changes) == (True, [])


@pytest.mark.parametrize(
    "result",
    [
        {"msg": "Module result deserialization failed", "module_stderr": '  File "<stdin>", line 1\nSyntaxError: x\n'},
        {"msg": "ansible-core requires a minimum of Python version 3.8. Current version: 3.7.3"},
    ],
)
def test_an_old_python_is_refused_with_the_remedy(result):
    run = planned("add", nodes="new")
    record(run, "discover", "new", {"failed": True, **result})
    assert "too old" in run.nodes["new"].detail
    assert "ansible_python_interpreter" in run.nodes["new"].remedy
