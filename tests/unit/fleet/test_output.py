"""What Ansible's own callback prints, as it does for a user who has installed the collection."""

import json
import queue

import pytest
from ansible.utils.display import Display
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _waiting

CAUSE = "The driver does not answer."


@pytest.fixture
def broken(toy, healthy_results):
    result = json.loads(healthy_results["gpu_preflight"])
    result["checks"][0].update(status="fail", message=CAUSE, remedy="Reload it.")
    toy.write("new.gpu_preflight.json", result)
    return toy


def printed(done):
    return " ".join(f"{done.stdout} {done.stderr}".split())


def test_a_nodes_failure_is_printed_once_with_its_remedy(broken):
    done = broken.run("add_nodes", nodes="new")
    assert (done.returncode, printed(done).count(CAUSE)) == (2, 1)
    assert f"\nFAILED: new: Check driver: {CAUSE} Reload it.\n" in done.stdout
    assert max(map(len, done.stdout.splitlines())) < 250
    assert CAUSE in done.report["nodes"]["new"]["detail"]


def test_a_runs_error_is_printed_once(toy):
    done = toy.run("remove_nodes", nodes="n1,n2,n3", max_unavailable="much")
    assert (done.returncode, printed(done).count(done.report["error"])) == (2, 1)


def test_a_failure_does_not_stay_hidden_behind_a_long_wait(toy):
    toy.write("n1.unplugged.json", True)
    toy.start_job("n2")
    done = toy.run("repair_nodes", nodes="n1,n2", drain_timeout=2)
    assert printed(done).index("n1: Unreachable over SSH") < printed(done).rindex("Waiting up to")


def test_a_host_that_hangs_is_called_unreachable(toy):
    toy.write("new.hangs.json", True)
    done = toy.run("add_nodes", nodes="new")
    assert "new: Unreachable over SSH: Connection timed out" in printed(done)
    assert ("privilege" in printed(done), done.report["result"]) == (False, "unreachable nodes")


def test_a_sudo_that_hangs_or_refuses_is_named_and_not_taken_for_a_dead_host(toy):
    toy.hosts.append("strict")
    toy.write("new.sudo-hangs.json", True)
    toy.write("strict.asks-password.json", True)
    done = toy.run("add_nodes", nodes="new,strict")
    assert "Missing sudo password on strict. Give --ask-become-pass" in printed(done)
    assert "new answers over SSH, but its sudo has hung for 12 s." in printed(done)
    assert done.report["nodes"]["new"]["health"] == "unknown"


def test_a_member_that_cannot_be_compared_with_is_named_with_the_cause(toy):
    toy.write("n1.unplugged.json", True)
    assert "No route to host" in "".join(toy.run("add_nodes", nodes="new").report["notes"])


def test_a_role_gives_a_nodes_cause_beside_the_runs_error(broken):
    play = {"hosts": "new", "gather_facts": False, "roles": ["gpufleet.cluster.preflight"]}
    done = broken.run([play], save_baseline="baseline.json")
    assert ("no baseline was saved" in printed(done), CAUSE in printed(done)) == (True, True)


def test_a_long_step_says_that_it_is_still_at_work(monkeypatch):
    lines, heard = queue.Queue(), []
    monkeypatch.setattr(_waiting, "_HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(Display(), "display", lambda text, **_how: lines.put(text))
    with _waiting.heartbeat("Reboot: n1"):
        heard += [lines.get(timeout=30), lines.get(timeout=30)]
    assert [line.startswith("Reboot: n1, 0:00:") and line.endswith(" so far") for line in heard] == [True, True]


def test_a_role_that_the_repairs_tasks_turn_out_to_lack_is_named(toy):
    tasks = toy.write("tasks.yml", [{"include_role": {"name": "{{ 'absent' }}"}}])
    done = toy.run("repair_nodes", nodes="n1", repair_tasks=tasks)
    assert "role 'absent' was not found" in printed(done)
    assert "roles_path" in done.report["nodes"]["n1"]["detail"]


def test_the_callback_brief_needs_no_other_setting(toy):
    toy.environment["ANSIBLE_STDOUT_CALLBACK"] = "gpufleet.cluster.brief"
    done = toy.run("repair_nodes", nodes="n1,n2")
    assert (done.returncode, "skipping" in done.stdout, "Go on" in done.stdout) == (0, False, False)
