"""What a site's own tasks can do to the play that they run in."""

from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import site_tasks
from checkout import CHECKOUT
from standins.toy_site import PROBE

ONCE = {"fail": {"msg": "no CMDB"}, "run_once": True}


@pytest.fixture(autouse=True)
def with_its_operations_noted(toy):
    toy.variables["fleet_platform"] = PROBE


@pytest.mark.parametrize("then", [[], [{"fail": {}}]])
def test_a_handler_runs_before_the_node_is_proven(toy, then):
    role = toy.folder / "driver"
    for part, task in (
        ("tasks", {"command": "install", "notify": "it"}),
        ("handlers", {"command": "load", "name": "it"}),
    ):
        (role / part).mkdir(parents=True)
        toy.write(f"driver/{part}/main.yml", [task])
    tasks = toy.write("tasks.yml", [{"include_role": {"name": str(role)}}, *then])
    toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks)
    assert toy.events[toy.events.index("n1 runs install") + 1] == "n1 runs load"


def test_a_role_that_cannot_be_found_is_refused_before_a_node_closes(toy):
    toy.write("inner.yml", [{"block": [{"ansible.builtin.include_role": {"name": "driver"}}]}])
    tasks = toy.write("tasks.yml", [{"import_tasks": "inner.yml"}])
    done = toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks)
    assert (done.returncode, toy.closed, "inner.yml needs the role driver" in done.report["error"]) == (2, {}, True)
    (toy.folder / "roles/driver/tasks").mkdir(parents=True)
    toy.write("roles/driver/tasks/main.yml", [{"command": "install"}])
    toy.environment["ANSIBLE_ROLES_PATH"] = "roles"
    assert toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks).outcomes == {"n1": "repaired"}


def test_a_hook_may_fetch_its_role_first(toy):
    (toy.folder / "store/driver/tasks").mkdir(parents=True)
    toy.write("store/driver/tasks/main.yml", [{"command": "install"}])
    fetch = {"set_fact": {"fetched": f"{{{{ lookup('pipe', 'cd {toy.folder} && mv store roles') }}}}"}}
    tasks = toy.write("tasks.yml", [{**fetch, "delegate_to": "localhost"}, {"include_role": {"name": "driver"}}])
    toy.environment["ANSIBLE_ROLES_PATH"] = "roles"
    assert toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks).outcomes == {"n1": "repaired"}


@pytest.mark.parametrize(
    ("task", "roles"),
    [
        ({"import_role": "name=a tasks_from=b"}, ["a"]),
        ({"block": [], "always": [{"include_role": {"role": "a"}}]}, ["a"]),
        ({"block": [{"include_role": {"name": "a"}}], "when": "is_new"}, []),
        ({"block": [{"include_role": {"name": "a"}}], "rescue": []}, []),
        ({"include_role": {"name": "a"}, "tags": "never"}, []),
        ({"include_role": {"name": "a"}, "with_items": []}, []),
        ({"include_role": {"name": "{{ vendor }}_driver"}}, []),
        ({"include_tasks": {"file": "tasks.yml"}}, []),
        ({"include_tasks": "absent.yml"}, []),
        ({"include_role": 'name="a'}, []),
        ("no task", []),
    ],
)
def test_only_a_role_that_is_sure_to_be_needed_is_looked_for(toy, task, roles):
    assert site_tasks._first_role(Path(toy.write("tasks.yml", [task])))[1].split() == roles


@pytest.mark.parametrize(
    ("earlier", "role"),
    [
        ({"command": "true", "when": "is_new"}, "a"),
        ({"import_tasks": "plain.yml"}, "a"),
        ({"include_role": {"name": "fetcher"}}, "fetcher"),
        ({"block": [{"local_action": "command ansible-galaxy install a"}]}, ""),
        ({"include_tasks": "plain.yml", "when": "is_new"}, ""),
        ({"meta": "end_host"}, ""),
    ],
)
def test_nor_one_that_an_earlier_task_may_fetch_or_spare(toy, earlier, role):
    toy.write("plain.yml", [{"command": "true"}])
    assert site_tasks._first_role(Path(toy.write("tasks.yml", [earlier, {"include_role": {"name": "a"}}])))[1] == role


@pytest.mark.parametrize(("hook", "closed"), [("before_open", ["n1"]), ("after_drain", [])])
def test_only_its_own_hook_stands_in_the_way_of_a_drain(toy, hook, closed):
    tasks = toy.write("hook.yml", [{"import_role": {"name": "gpufleet.cluster.preflight"}}])
    toy.run("drain_nodes", nodes="n1", hooks={hook: tasks})
    assert list(toy.closed) == closed


def test_one_of_our_roles_in_a_hook_fails_its_node_and_not_the_report(toy):
    hook = toy.write("hook.yml", [{"include_role": {"name": "gpufleet.cluster.preflight"}, "when": True}])
    done = toy.run("repair_nodes", nodes="n1", hooks={"before_open": hook})
    assert (done.returncode, done.report["workflow"], done.outcomes) == (2, "repair", {"n1": "failed"})


def test_a_hooks_own_variables_do_not_change_how_its_failure_is_told(toy):
    noted = [{"debug": {"msg": "a"}, "register": name} for name in ("secret", "hidden", "failure")]
    hook = toy.write("hook.yml", [*noted, {"fail": {"msg": "no CMDB"}}])
    done = toy.run("drain_nodes", nodes="n1", hooks={"after_drain": hook})
    assert (done.returncode, "no CMDB" in done.report["error"]) == (2, True)


def test_a_failed_run_once_task_of_a_batch_drops_no_waiting_node(toy):
    toy.start_job("n1", after="leave n2")
    done = toy.run(
        "remove_nodes", nodes="n1,n2", controller="ctl", hooks={"after_leave": toy.write("hook.yml", [ONCE])}
    )
    assert (done.returncode, done.outcomes) == (2, {"n1": "removed", "n2": "removed"})


def test_nor_does_that_of_a_node_drop_the_later_turns(toy):
    for name in ("n1", "n2"):
        toy.change(name, reason="gpufleet/1 failed: ada: fans")
    hook = toy.write("hook.yml", [{**ONCE, "when": "inventory_hostname == 'n1'"}])
    done = toy.run("add_nodes", "--forks", "1", nodes="n1,n2", controller="ctl", hooks={"before_join": hook})
    assert (done.returncode, done.outcomes, done.report["error"]) == (2, {"n1": "failed", "n2": "added"}, "")


def test_no_workflow_begins_after_one_that_lost_its_last_host(toy):
    toy.change("n1", reason="gpufleet/1 failed: ada: fans")
    hooks = {"before_open": toy.write("hook.yml", [{"command": "unplug", "when": "inventory_hostname == 'n1'"}])}
    toy.change("n2", reason="gpufleet/1 failed: ada: fans")
    plays = [
        {"import_playbook": str(CHECKOUT / f"playbooks/{name}_nodes.yml"), "vars": given}
        for name, given in (("add", {"fleet_nodes": "n1,n2", "fleet_hooks": hooks}), ("drain", {"fleet_nodes": "n3"}))
    ]
    done = toy.run(plays, "--limit", "n1,n2,n3")
    assert (done.returncode != 0, done.report["workflow"], list(toy.closed)) == (True, "add", ["n1"])


def test_a_turns_failure_is_reported_although_the_next_guard_stops_the_run(toy):
    for name in ("n1", "n2"):
        toy.change(name, reason="gpufleet/1 unhealthy: ada: fans")
    spoil = {"set_fact": {"spoilt": f"{{{{ lookup('pipe', 'echo > {toy.file}') }}}}"}}
    tasks = toy.write("tasks.yml", [spoil, {"fail": {"msg": "half flashed"}}])
    done = toy.run("repair_nodes", "--forks", "1", nodes="n1,n2", repair="tasks", repair_tasks=tasks)
    assert (done.outcomes, "half flashed" in done.report["nodes"]["n1"]["detail"]) == (
        {"n1": "failed", "n2": "stopped"},
        True,
    )
