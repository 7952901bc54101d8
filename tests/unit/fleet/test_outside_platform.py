"""A platform from another collection, through ansible-playbook."""

import json

import pytest
from standins.toy_site import PROBE


def test_add_joins_proves_and_opens_a_node(toy):
    done = toy.run("add_nodes", nodes="new")
    assert (done.returncode, done.outcomes) == (0, {"new": "added"})
    assert toy.nodes["new"] == {"gpus": 8, "reason": "", "jobs": []}
    assert [event.split()[-1] for event in toy.events if event.startswith("new runs")] == ["smoke"]


def test_remove_ends_a_job_by_force_and_names_it(toy):
    toy.start_job("n2")
    done = toy.run("remove_nodes", nodes="n1,n2", drain_timeout=0, on_timeout="force")
    assert (done.returncode, done.outcomes) == (0, {"n1": "removed", "n2": "removed"})
    assert (list(toy.nodes), toy.closed) == (["n3", "n4", "n5"], {})
    assert [(job["node"], job["id"], job["fate"]) for job in done.report["disturbed"]] == [("n2", "7", "ended")]


def test_a_sweep_drains_a_failing_node_and_a_repair_brings_it_back(toy, healthy_results):
    result = json.loads(healthy_results["gpu_preflight"])
    result["checks"][0].update(status="fail", message="The driver does not answer.", remedy="Reboot.")
    toy.write("n2.gpu_preflight.json", result)
    done = toy.run("health_sweep", sweep_drain=True)
    assert done.outcomes == {**dict.fromkeys(toy.nodes, "passed"), "n2": "drained"}
    assert list(toy.closed) == ["n2"]
    assert toy.closed["n2"].startswith("gpufleet/1 unhealthy:")

    (toy.folder / "n2.gpu_preflight.json").unlink()
    done = toy.run("repair_nodes", nodes="n2")
    assert (done.returncode, done.outcomes, toy.closed) == (0, {"n2": "repaired"}, {})
    assert [event for event in toy.events if event.startswith("reboot")] == ["reboot n2"]


@pytest.mark.parametrize(
    ("platform", "fault", "words"),
    [
        (PROBE, "wait is missing", ["cannot be loaded", "LacksWait", "abstract method", "wait"]),
        ("example.absent.toy", "", ["example.absent.toy cannot be loaded", "Install its collection"]),
        (PROBE, "close returns nothing", ["close returned no Occupancy"]),
        (PROBE, "survey returns nothing", ["survey returned no Survey"]),
    ],
)
def test_a_faulty_platform_is_refused_before_anything_changes(toy, platform, fault, words):
    toy.variables["probe_fault"], before = fault, toy.file.read_text()
    done = toy.run("remove_nodes", nodes="n1", platform=platform)
    assert (done.returncode, toy.file.read_text(), toy.events) == (2, before, [])
    assert [word for word in words if word not in done.report["error"]] == []
