"""How Ansible itself takes the engine's passes, rounds and turns, which the simulated cluster cannot show."""

from pathlib import PurePath

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import tickets
from standins.toy_site import PROBE

FIVE = ["n1", "n2", "n3", "n4", "n5"]


@pytest.fixture(autouse=True)
def with_its_operations_noted(toy):
    toy.variables["fleet_platform"] = PROBE


def command(line, **keywords):
    return {"ansible.builtin.command": line, **keywords}


def in_order(events, *wanted):
    rest = iter(events)
    return all(event in rest for event in wanted)


def test_a_repair_finishes_an_empty_node_while_another_waits(toy):
    toy.start_job("n2", after="open n3")
    done = toy.run("repair_nodes", nodes="n[1-3]")
    assert (done.returncode, done.outcomes, toy.closed) == (0, dict.fromkeys(FIVE[:3], "repaired"), {})
    assert in_order(toy.events, "busy n2", "reboot n3", "open n3", "empty n2", "reboot n2", "open n2")


def test_a_removal_finishes_an_empty_node_while_another_waits_and_runs_its_hooks_on_the_controller(toy):
    toy.start_job("n1", after="leave n2")
    told = command("echo {{ fleet_hook_nodes | join(' ') }} {{ fleet_hook_users | join(' ') }}")
    hooks = dict.fromkeys(("after_drain", "after_leave"), toy.write("hook.yml", [told]))
    done = toy.run("remove_nodes", nodes="n1,n2", hooks=hooks, controller="ctl")
    assert (done.returncode, done.outcomes, list(toy.nodes)) == (0, dict.fromkeys(FIVE[:2], "removed"), FIVE[2:])
    assert in_order(toy.events, "busy n1", "leave n2", "empty n1", "leave n1")
    ran = [event for event in toy.events if " runs " in event]
    assert ran == ["ctl runs echo n1 n2 ada", "ctl runs echo n2", "ctl runs echo n1"]


def test_each_turns_guard_comes_right_before_its_act(toy):
    for name in FIVE:  # Broken nodes need no first one to be tried.
        toy.change(name, reason="gpufleet/1 unhealthy: ada: fans")
    done = toy.run("repair_nodes", "--forks", "2", nodes="n[1-5]")
    assert (done.returncode, done.outcomes) == (0, dict.fromkeys(FIVE, "repaired"))
    events, turns = toy.events, []
    for index, event in enumerate(events):
        if event.startswith("reboot") and not events[index - 1].startswith("reboot"):
            guard, *names = events[index - 1].split()
            assert (guard, sorted(events[index : index + len(names)])) == ("close", [f"reboot {one}" for one in names])
            turns.append(names)
    assert turns == [["n1", "n2"], ["n3", "n4"], ["n5"]]


@pytest.mark.parametrize(("hook", "lost"), [("before_open", "n1"), ("before_join", "n2")])
def test_a_host_that_is_lost_in_a_hook_fails_alone(toy, hook, lost):
    """n1 is the first host of its tasks, and so the one that leads them."""
    for name in FIVE[:3]:
        toy.change(name, reason="gpufleet/1 failed: ada: fans")
    tasks = [command("unplug", when=f"inventory_hostname == '{lost}'"), command("echo {{ fleet_hook_nodes | join }}")]
    done = toy.run("add_nodes", "--forks", "2", nodes="n[1-3]", hooks={hook: toy.write("hook.yml", tasks)})
    others = [name for name in FIVE[:3] if name != lost]
    assert (done.returncode != 0, done.outcomes) == (True, {**dict.fromkeys(others, "added"), lost: "failed"})
    assert (done.report["error"], list(toy.closed)) == ("", [lost])
    assert sorted(event for event in toy.events if " echo " in event) == [f"{one} runs echo {one}" for one in others]


def test_a_failing_batch_hook_leaves_the_nodes_closed_and_in_the_cluster(toy):
    hook = toy.write("hook.yml", [{"ansible.builtin.fail": {"msg": "no mail"}}])
    done = toy.run("remove_nodes", nodes="n1,n2", hooks={"after_drain": hook})
    assert (done.returncode, done.outcomes) == (2, {"n1": "stopped", "n2": "stopped"})
    assert "The after_drain hook failed: no mail" in done.report["error"]
    assert (list(toy.nodes), list(toy.closed)) == (FIVE, ["n1", "n2"])


def test_passes_nest_ever_more_slowly(toy):
    """Ansible bears about 245 levels. 300 passes nest under 40 deep, and take minutes."""
    toy.environment = {"ANSIBLE_CALLBACKS_ENABLED": "example.probes.idle_passes", "IDLE_PASSES": "24"}
    done = toy.run("repair_nodes", nodes="n1")
    assert (done.returncode, done.outcomes) == (0, {"n1": "repaired"})
    passes, depths = zip(*(map(int, line.split()) for line in (toy.folder / "depths").open()), strict=True)
    assert max(passes) > 24
    assert max(depths) < 20


@pytest.mark.parametrize(("operation", "outcome"), [("wait", "stopped"), ("try_out", "failed")])
def test_an_unexpected_exception_ends_the_run_with_a_report(toy, operation, outcome):
    toy.variables["probe_fault"] = f"{operation} raises"
    done = toy.run("repair_nodes", nodes="n1")
    assert (done.returncode, done.outcomes, list(toy.closed)) == (2, {"n1": outcome}, ["n1"])
    assert "surprise" in done.report["error"] + done.report["nodes"]["n1"]["detail"]


def test_the_roles_take_a_serial_play_batch_by_batch(toy):
    drain, resume = (
        {"ansible.builtin.import_role": {"name": f"gpufleet.cluster.{name}"}} for name in ("drain", "resume")
    )
    tasks = [drain, command("upgrade"), resume]
    done = toy.run([{"hosts": FIVE[:3], "serial": 2, "gather_facts": False, "tasks": tasks}])
    assert (done.returncode, toy.closed, [report["succeeded"] for report in done.reports]) == (0, {}, [True] * 4)
    for name in FIVE[:2]:
        first = ("close n1 n2", f"{name} runs upgrade", "open n1 n2")
        assert in_order(toy.events, *first, "close n3", "n3 runs upgrade", "open n3")


def test_a_reply_holds_a_warning_that_ansible_has_made_an_object_with_slots():
    tickets.write("reply", "n1", [{"changed": True, "warnings": [PurePath("NVML")]}])
    assert tickets.read("reply", "n1") == [{"changed": True, "warnings": ["NVML"]}]
