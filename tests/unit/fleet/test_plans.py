import json
from functools import reduce
from operator import getitem

import checkout
import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import capabilities, report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import Killed, job, outcomes


def test_a_plan_shows_nodes_jobs_gpus_and_files_and_changes_nothing(cluster):
    cluster.occupy("n1", job(7, "2027-01-02T03:04:05"))
    text = summary(cluster.play("remove", check=True, nodes="n1,n2", on_timeout="force"))
    for words in (
        "n1    would remove",
        "n1: job 7 (alice, running, ends by 2027-01-02T03:04:05)",
        "GPUs in service: 16 before, 12 after.",
        "-NodeName=n[1-8]",
        "then END the jobs",
    ):
        assert words in text
    assert cluster.changes == []


def test_applying_takes_the_plans_nodes_and_not_those_that_are_idle_now(cluster):
    cluster.occupy("n8", job(1))
    plan = cluster.plan("remove", idle=True)
    cluster.occupy("n8")
    assert outcomes(cluster.play("remove", plan=plan, idle="true")) == {"n6": "removed", "n7": "removed"}
    cluster.changes.clear()
    assert (report.failures(cluster.play("remove", plan=plan)), cluster.changes) == ([], [])


def test_the_plan_brings_its_variables(cluster):
    plan = cluster.plan("drain", nodes="n[1-3]", max_unavailable=3, reason="OPS-1")
    cluster.play("drain", plan=plan)
    assert [member.reason.endswith("OPS-1") for member in cluster.members.values()] == [True] * 3 + [False] * 5


@pytest.mark.parametrize("form", ["text", "file", "crlf with a mark"])
def test_a_plan_is_read_as_it_may_be_saved(cluster, tmp_path, form):
    text = json.dumps(cluster.plan("drain", nodes="n1", drain_timeout="1h"), indent=4)
    (tmp_path / "p").write_text(text if form == "file" else "\ufeff" + text.replace("\n", "\r\n"))
    cluster.play("drain", plan=text if form == "text" else "p", nodes=["n1"], drain_timeout="3600", reason="")
    assert list(cluster.closed) == ["n1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cluster: cluster.occupy("n1", job(9)), "n1 has started job 9"),
        (lambda cluster: cluster.close("n1", "unhealthy"), "n1 was open and is unhealthy"),
        (lambda cluster: cluster.set("n1", open=False, foreign=True), "closed by somebody else"),
        (lambda cluster: cluster.set("n1", gpus=8), "had 2 GPUs and has 8"),
        (lambda cluster: setattr(cluster, "conf_line", "NodeName=n[1-9]"), "slurm.conf would be edited in another way"),
        (lambda cluster: setattr(cluster, "name", "other"), "another cluster"),
        (lambda cluster: cluster.close("n5", "drained"), "Over the budget"),
    ],
)
def test_a_stale_plan_is_refused_before_any_change(cluster, change, message):
    plan = cluster.plan("remove", nodes="n1,n2")
    change(cluster)
    assert message in cluster.play("remove", plan=plan).error
    assert cluster.changes == []


def test_what_does_not_matter_leaves_a_plan_current(cluster):
    cluster.occupy("n1", job(1))
    plan = cluster.plan("remove", nodes="n1")
    cluster.occupy("n1")
    cluster.occupy("n2", job(2))
    cluster.close("n3", "drained")
    assert outcomes(cluster.play("remove", plan=plan)) == {"n1": "removed"}


def test_a_node_that_fails_now_makes_the_plan_stale(cluster):
    for name in ("n1", "n2"):
        cluster.close(name, "drained")
    plan = cluster.plan("resume", nodes="n1,n2")
    cluster.faults["n2"] = "ecc"
    assert "n2 now fails" in cluster.play("resume", plan=plan).error
    assert cluster.changes == []


def test_a_node_that_failed_in_the_plan_is_not_acted_on(cluster):
    for name in ("n1", "n2"):
        cluster.close(name, "drained")
    cluster.faults["n2"] = "ecc"
    plan = cluster.plan("resume", nodes="n1,n2")
    cluster.faults.clear()
    assert outcomes(cluster.play("resume", plan=plan)) == {"n1": "resumed"}


def test_other_hooks_or_tasks_make_the_plan_stale(cluster, tmp_path):
    tasks = tmp_path / "tasks.yml"
    tasks.write_text("- command: a")
    plan = cluster.plan("repair", nodes="n1", repair_tasks="tasks.yml")
    assert "also run the before_open hook" in cluster.play("repair", plan=plan, hooks={"before_open": tasks}).error
    tasks.write_text("- command: b")
    assert "fleet_repair_tasks has changed" in cluster.play("repair", plan=plan).error


@pytest.mark.parametrize(
    ("workflow", "changes"), [("remove", n) for n in range(1, 7)] + [("repair", n) for n in range(1, 15)]
)
def test_a_killed_run_of_a_plan_is_finished_by_the_same_command(cluster, workflow, changes):
    plan = cluster.plan(workflow, nodes="n1,n2")
    cluster.dies_after = changes
    with pytest.raises(Killed):
        cluster.play(workflow, plan=plan)
    assert (report.failures(cluster.play(workflow, plan=plan)), cluster.closed) == ([], {})


def test_force_ends_no_job_that_the_plan_did_not_show_even_on_a_rerun(cluster):
    plan = cluster.plan("repair", nodes="n1,n2", on_timeout="force")
    cluster.play("repair", nodes="n1")
    cluster.occupy("n2", job(5))
    assert "n2 has started job 5" in cluster.play("repair", plan=plan).error


def test_a_sweeps_plan_drains_its_own_nodes_alone(cluster):
    cluster.faults = {"n1": "ecc", "n2": "disk"}
    assert not report.failures(cluster.play("sweep", check=True, sweep_drain=True))
    cluster.faults["n3"] = "ecc"
    assert not report.failures(cluster.play("sweep", plan=cluster.saved))
    assert list(cluster.closed) == ["n1", "n2"]


def test_a_plan_with_nothing_to_do_does_not_come_to_mean_every_node(cluster):
    plan = cluster.plan("sweep", sweep_drain=True)
    cluster.faults["n1"] = "ecc"
    run = cluster.play("sweep", plan=plan)
    assert (run.notes, run.error, cluster.changes) == (["The plan has nothing to do."], "", [])


@pytest.mark.parametrize(
    ("edit", "variables", "message"),
    [
        (lambda plan: plan, {"on_timeout": "force"}, "fleet_on_timeout is force, and the plan was made with fail"),
        (lambda plan: plan, {"nodes": "n3"}, "fleet_nodes is n3"),
        (lambda plan: plan, {"limit": ["n1"]}, "--limit leaves out n2"),
        (lambda plan: {**plan, "workflow": "drain"}, {}, "The plan is to drain"),
        (lambda plan: {**plan, "format": 2}, {}, "format 2"),
        (lambda plan: {**plan, "nodes": [{"name": "n1"}]}, {}, "damaged"),
        (lambda plan: {**plan, "nodes": 3}, {}, "damaged"),
        (lambda plan: {"format": 1, "succeeded": True}, {}, "report, not its plan"),
        (lambda plan: "{}", {}, "holds no plan"),
        (lambda plan: json.dumps(plan)[:40], {}, "cannot be read"),
        (lambda plan: '{"a":' * 100000, {}, "cannot be read"),
    ],
)
def test_refuses(cluster, edit, variables, message):
    plan = edit(cluster.plan("remove", nodes="n1,n2"))
    assert message in cluster.play("remove", plan=plan, **variables).error
    assert cluster.changes == []


def test_a_plan_carries_no_credential_or_command(cluster):
    plan = cluster.plan("drain", nodes="n1", smoke_command="run --token hunter2", placement={"password": "hunter2"})
    assert "hunter2" not in json.dumps(plan)


def test_a_plan_does_not_open_a_node_that_has_shown_a_hardware_fault_since(cluster):
    cluster.close("n1", "unhealthy", "Check disk (until it passes)")
    plan = cluster.plan("resume", nodes="n1")
    cluster.close("n1", "unhealthy", "Check ecc (hardware fault)")
    assert "Check ecc" in cluster.play("resume", plan=plan).error
    assert cluster.changes == []


def test_a_plan_to_repair_a_drained_node_is_stale_once_that_is_back_at_work(cluster):
    cluster.close("n1", "drained")
    plan = cluster.plan("repair", nodes="n1")
    cluster.play("resume", nodes="n1")
    assert "n1 was drained and is open" in cluster.play("repair", plan=plan).error


def test_a_plan_to_drain_a_node_never_opens_it(cluster):
    cluster.faults["n1"] = "disk"
    plan = cluster.plan("sweep", sweep_drain=True)
    cluster.play("sweep", plan=plan)
    cluster.faults.clear()
    assert "n1 would be resumed, not drained" in cluster.play("sweep", plan=plan).error
    assert cluster.closed == {"n1": "unhealthy"}


def test_a_plan_to_resume_a_busy_node_holds_when_its_jobs_have_ended(cluster):
    cluster.close("n1", "drained")
    cluster.occupy("n1", job(1))
    plan = cluster.plan("resume", nodes="n1")
    cluster.occupy("n1")
    assert (cluster.play("resume", plan=plan).error, cluster.did("prove"), cluster.closed) == ("", ["n1"], {})


def test_a_plan_does_not_take_a_group_below_its_count(cluster):
    plan = cluster.plan("remove", group="p", count=6)
    removed = cluster.members.pop("n1")
    assert "p has shrunk by 1" in cluster.play("remove", plan=plan).error
    cluster.members["n1"] = removed
    assert [cluster.play("remove", plan=plan).error for _again in range(2)] == ["", ""]


def test_other_capabilities_make_a_plan_to_publish_stale(cluster, monkeypatch):
    tags = ["gpu_h100"]
    monkeypatch.setattr(capabilities, "take_facts", lambda _run, node, _facts: node.facts.update(tags=list(tags)))
    cluster.results = {"discover": {"ansible_facts": {"accelerators": {}}}, "plan_publish": {"changed_nodes": ["n1"]}}
    plan = cluster.plan("publish", nodes="n1")
    assert outcomes(cluster.play("publish", plan=plan)) == {"n1": "published"}
    tags.append("cap_fp8")
    assert "n1 would get other capabilities" in cluster.play("publish", plan=plan).error


def test_the_order_of_a_requests_keys_does_not_matter(cluster):
    cluster.set("n1", gpu_type="h100")
    request = {"model": "h100", "count": 2}
    assert not cluster.play("drain", plan=cluster.plan("drain", nodes="n1", select=request), select=request).error


def test_a_plan_to_grow_a_group_grows_it_even_if_it_lists_nodes(cluster):
    cluster.close("n8", "joining")
    members = {name: vars(member) for name, member in cluster.members.items()}
    cluster.results = {"survey": {"bases": ["slurm"]}, "provision": {"members": members, "provisioned": ["n8"]}}
    plan = cluster.plan("add", platform="hyperpod", group="p", count=9)
    provisioned = []
    cluster.meanwhile["provision"] = lambda: provisioned.append(True)
    assert (cluster.play("add", platform="hyperpod", plan=plan).error, provisioned) == ("", [True])


def places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.mark.parametrize("damage", [None, [{}], {"a": []}])
def test_no_damage_to_a_plan_gives_a_traceback(cluster, damage):
    cluster.occupy("n1", job(1))
    text, refused = json.dumps(cluster.plan("remove", nodes="n1")), 0
    for *path, last in places(json.loads(text)):
        plan = json.loads(text)
        reduce(getitem, path, plan)[last] = damage
        refused += bool(cluster.play("remove", check=True, plan=plan).error)
    assert refused > 20


def test_a_path_in_the_home_of_nobody_is_refused(cluster):
    assert "cannot be read" in cluster.play("remove", plan="~no-such-user/a.plan").error


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_text_in_a_plan_that_is_given_inline_is_no_template(cluster, tmp_path, form):
    cluster.conf_line = "NodeName={{ lookup('pipe', 'touch " + str(tmp_path / "ran") + "') }}"
    variables = json.dumps({"fleet_plan": form(cluster.plan("remove", nodes="n1"))})
    done = checkout.run(
        "ansible-playbook",
        "-i",
        "localhost,",
        checkout.CHECKOUT / "playbooks/preflight.yml",
        "-e",
        variables,
        cwd=tmp_path,
    )
    assert "The plan is to remove" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_a_killed_add_goes_on_with_a_node_that_is_closed_and_has_no_marker_yet(cluster):
    member = cluster.members.pop("n8")
    plan = cluster.plan("add", nodes="n8")
    cluster.members["n8"] = member
    cluster.set("n8", open=False, never_opened=True)
    assert (cluster.play("add", plan=plan).error, cluster.closed) == ("", {})
