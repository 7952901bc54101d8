"""A repair that was asked for is done, and a roll that was cut short repeats no node."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from standins.simulated_cluster import Killed, job, outcomes
from standins.toy_site import CHECKOUT


@pytest.fixture
def upgrade(cluster, tmp_path):
    (tmp_path / "upgrade.yml").write_text("- include_tasks: install.yml\n")
    (tmp_path / "install.yml").write_text("- command: install {{ driver_version }}\n")
    cluster.host_variables = {"driver_version": 580, "awx_job_id": 1, "ansible_date_time": "Monday"}
    asked = {"nodes": "n1", "repair": "tasks", "repair_tasks": "upgrade.yml", "reason": "driver"}
    cluster.play("repair", **asked)
    return lambda: outcomes(cluster.play("repair", **asked))["n1"]


@pytest.mark.parametrize(
    ("variables", "outcome"),
    [
        ({"driver_version": 590}, "repaired"),
        ({"read_by_a_role": True}, "repaired"),
        ({"driver_version": "580", "awx_job_id": 2, "ansible_date_time": "Tuesday"}, "unchanged"),
    ],
)
def test_other_variables_are_another_repair(cluster, upgrade, variables, outcome):
    cluster.host_variables.update(variables)
    assert upgrade() == outcome


def test_so_are_other_tasks_in_a_file_that_it_includes(upgrade, tmp_path):
    (tmp_path / "install.yml").write_text("- command: b\n")
    assert upgrade() == "repaired"


@pytest.mark.parametrize(
    "task",
    [
        "shell: ./driver.run >> done.log",
        "shell: ./driver.run | tee -a '{{ playbook_dir }}/done.log'",
        "copy: {dest: '{{ log }}', src: driver.run}",
        "copy: dest={{ log }} src=driver.run",
        "lineinfile:\n    line: \"{{ lookup('file', 'driver.run') }}\"\n    path: done.log",
        "copy: {src: driver.run, dest: '{{ folder }}/driver.run'}",
        "script: >\n    driver.run",
        "script: '{{ item.path }}'\n  loop: [{path: driver.run}]",
    ],
)
def test_what_the_tasks_read_counts_and_what_they_write_does_not(cluster, upgrade, tmp_path, task):
    cluster.host_variables["log"] = "done.log"
    (tmp_path / "install.yml").write_text(f"- {task}\n")
    (tmp_path / "driver.run").write_text("a")
    assert upgrade() == "repaired"
    (tmp_path / "done.log").write_text("n1")
    assert upgrade() == "unchanged"
    (tmp_path / "driver.run").write_text("b")
    assert upgrade() == "repaired"


@pytest.mark.parametrize("named", ["more.yml", ["other", {"file": "more.yml"}]])
def test_so_in_a_file_that_only_a_variable_names_and_so_on(cluster, upgrade, tmp_path, named):
    cluster.host_variables.update(driver_version=named, installer="driver.run")
    (tmp_path / "more.yml").write_text("- script: '{{ installer }}'\n")
    (tmp_path / "driver.run").write_text("a")
    assert [upgrade(), upgrade()] == ["repaired", "unchanged"]
    (tmp_path / "driver.run").write_text("b")
    assert upgrade() == "repaired"


@pytest.mark.parametrize("name", ["driver", "{{ site_role }}", "FOLDER/elsewhere/driver", "elsewhere/driver"])
def test_so_are_other_tasks_in_a_role_wherever_ansible_finds_it(toy, name):
    (toy.folder / "elsewhere/driver/tasks").mkdir(parents=True)
    (toy.folder / "group_vars").mkdir()
    toy.write("group_vars/all.yml", {"site_role": "{{ 'dri' ~ 'ver' }}"})
    toy.environment["ANSIBLE_ROLES_PATH"] = "elsewhere"
    tasks = toy.write("tasks.yml", [{"include_role": {"name": name.replace("FOLDER", str(toy.folder))}}])
    for command, outcome in (("a", "repaired"), ("a", "unchanged"), ("b", "repaired")):
        toy.write("elsewhere/driver/tasks/main.yml", [{"command": command}])
        done = toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks, reason="OPS-1")
        assert done.outcomes == {"n1": outcome}


def test_a_folder_that_a_variable_names_for_another_purpose_is_no_role(toy):
    for folder in ("tasks", "group_vars"):
        (toy.folder / folder).mkdir()
    toy.write("group_vars/all.yml", {"site": str(toy.folder), "banner": "長" * 100})
    tasks = toy.write("tasks.yml", [{"command": "ls {{ site }} {{ banner }}"}])
    for outcome in ("repaired", "unchanged"):
        toy.write("tasks/notes.yml", [outcome])
        done = toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks, reason="OPS-1")
        assert done.outcomes == {"n1": outcome}


def test_so_in_a_collections_role_that_a_role_needs_but_not_its_installation(toy):
    roles = "elsewhere/ansible_collections/site/gpu/roles"
    for folder in ("driver/meta", "base/tasks"):
        (toy.folder / roles / folder).mkdir(parents=True)
    toy.environment["ANSIBLE_COLLECTIONS_PATH"] = f"{CHECKOUT}/tests/collections:{toy.folder}/elsewhere"
    toy.write(f"{roles}/driver/meta/main.yml", {"dependencies": ["base"]})
    tasks = toy.write("tasks.yml", [{"include_role": {"name": "{{ item }}"}, "loop": ["site.gpu.driver"]}])
    for day, (command, outcome) in enumerate((("a", "repaired"), ("a", "unchanged"), ("b", "repaired"))):
        toy.write(f"{roles}/driver/meta/.galaxy_install_info", {"install_date": day})
        toy.write(f"{roles}/base/tasks/main.yml", [{"command": command}])
        done = toy.run("repair_nodes", nodes="n1", repair="tasks", repair_tasks=tasks, reason="OPS-1")
        assert done.outcomes == {"n1": outcome}


def test_a_machine_that_was_made_from_a_repaired_ones_image_has_not_had_it(cluster, upgrade):
    cluster.machines["n1"] = {"machine_id": "another"}
    assert upgrade() == "repaired"


@pytest.mark.parametrize("reason", ["", "OPS-1"])
def test_a_node_that_fails_its_checks_gets_the_repair_again(cluster, reason):
    cluster.play("repair", nodes="n1", reason=reason)
    cluster.faults["n1"] = "recovery_action"
    assert outcomes(cluster.play("repair", nodes="n1", reason=reason)) == {"n1": "repaired"}
    assert (cluster.did("reboot"), cluster.closed) == (["n1", "n1"], {})


@pytest.mark.parametrize("changes", range(1, 4))
def test_also_if_that_second_repair_is_killed_before_its_reboot(cluster, changes):
    cluster.play("repair", nodes="n1", reason="OPS-1")
    cluster.faults["n1"], cluster.dies_after = "recovery_action", len(cluster.changes) + changes
    with pytest.raises(Killed):
        cluster.play("repair", nodes="n1", reason="OPS-1")
    assert (report.failures(cluster.play("repair", nodes="n1", reason="OPS-1")), cluster.closed) == ([], {})


def test_with_no_reason_the_same_command_is_a_new_repair_once_the_roll_has_finished(cluster):
    for _again in range(3):
        assert set(outcomes(cluster.play("repair", group="p")).values()) == {"repaired"}
    assert cluster.did("reboot") == cluster.hosts * 3


def test_an_unfinished_roll_with_no_reason_goes_on_and_a_repair_of_one_of_its_nodes_is_another(cluster):
    cluster.play("repair", nodes="n1,n2")
    cluster.occupy("n2", job(1))
    assert outcomes(cluster.play("repair", nodes="n1,n2")) == {"n1": "repaired", "n2": "draining"}
    cluster.occupy("n2")
    assert outcomes(cluster.play("repair", nodes="n1,n2")) == {"n1": "unchanged", "n2": "repaired"}
    cluster.occupy("n2", job(2))
    cluster.play("repair", nodes="n1,n2")
    assert outcomes(cluster.play("repair", nodes="n1")) == {"n1": "repaired"}


def test_a_roll_that_was_killed_while_it_noted_its_end_has_finished(cluster):
    cluster.play("repair", nodes="n1,n2")
    cluster.dies_after = 2 * len(cluster.changes) - 1
    with pytest.raises(Killed):
        cluster.play("repair", nodes="n1,n2")
    assert (cluster.changes[-1], "finished" in cluster.stamps["n2"]) == (("seal", ["n1"]), False)
    assert set(outcomes(cluster.play("repair", nodes="n1,n2")).values()) == {"repaired"}


def test_a_stamp_with_only_its_required_keys_still_counts(cluster):
    run = cluster.play("repair", check=True, nodes="n1", reason="OPS-1")
    assert run.settings["repair_id"] == "e348bde834893785"
    cluster.stamps["n1"] = {"id": "e348bde834893785", "at": "2026-01-01T00:00:00Z"}
    assert outcomes(cluster.play("repair", nodes="n1", reason="OPS-1")) == {"n1": "unchanged"}


def test_a_plan_that_lists_the_steps_of_format_1_still_applies(cluster, tmp_path):
    (tmp_path / "upgrade.yml").write_text("- command: a")
    plan = cluster.plan("repair", nodes="n1", repair_tasks="upgrade.yml")
    plan["nodes"][0]["steps"] = [
        *("wave", "resurvey", "close", "wait", "repair_tasks", "recheck", "reboot", "stamp", "preflight", "compare"),
        *("inspect", "resurvey", "close", "prove", "open"),
    ]
    assert outcomes(cluster.play("repair", plan=plan)) == {"n1": "repaired"}
