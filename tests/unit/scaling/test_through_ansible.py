"""The playbooks on the toy platform, with hooks that switch the stand-in hosts' power."""

import pytest
from standins.toy_site import ToySite


@pytest.fixture
def toy(tmp_path, healthy_results):
    toy = ToySite(tmp_path, healthy_results, size=2)
    toy.variables["fleet_hooks"] = {
        f"power_{state}": toy.write(
            f"{state}.yml", [{"command": f"power {state} {{{{ inventory_hostname }}}}", "delegate_to": "ctl"}]
        )
        for state in ("on", "off")
    }
    return toy


def power(toy):
    return [event.removeprefix("ctl runs power ") for event in toy.events if " power " in event]


def test_a_machine_is_powered_on_for_a_job_and_off_once_it_is_idle(toy):
    toy.groups["standby_nodes"] = ["new"]
    toy.write("new.unplugged.json", True)
    toy.start_job("n1")
    toy.set_queue({"job 8 (ada)": 8, "job 9 (ada)": 1})
    done = toy.run("scale_nodes", group="gpu")
    assert (done.returncode, done.outcomes, toy.closed, power(toy)) == (0, {"new": "added"}, {}, ["on new"])

    toy.set_queue({})
    done = toy.run("scale_nodes", group="gpu")
    assert (done.returncode, list(toy.folder.glob("fleet-reports/*.html"))[1:], done.reports) == (0, [], [])
    assert "It keeps new idle until" in " ".join(done.stdout.split())

    done = toy.run("scale_nodes", group="gpu", idle_for=0)
    assert (done.returncode, done.outcomes, list(toy.nodes)) == (0, {"new": "removed"}, ["n1", "n2"])
    assert power(toy) == ["on new", "off new"]


def test_a_power_cycle_repairs_a_node(toy):
    done = toy.run("repair_nodes", nodes="n2", repair="power_cycle")
    assert (done.returncode, done.outcomes, toy.closed) == (0, {"n2": "repaired"}, {})
    assert power(toy) == ["off n2", "on n2"]


def test_a_machine_that_the_hook_found_off_and_that_never_boots_is_powered_off(toy):
    toy.groups["standby_nodes"] = ["new"]
    toy.write("new.unplugged.json", True)
    toy.variables["fleet_hooks"]["power_on"] = toy.write("on.yml", [{"set_fact": {"fleet_hook_was_off": True}}])
    assert toy.run("scale_nodes", group="gpu", min=3, boot_timeout=1).outcomes == {"new": "failed"}
    assert (toy.run("scale_nodes", group="gpu").outcomes, power(toy)) == ({"new": "removed"}, ["off new"])
