"""From variables and a survey to each node's steps."""

from dataclasses import replace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report, settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.summary import summary
from standins.simulated_cluster import begin, identify, record

CLUSTER = {"fleet_platform": " Slurm ", "fleet_controller": "ctl"}
HOSTS = dict.fromkeys(("ctl", "login", "n1", "n2", "n3", "n4", "new.example.org"), CLUSTER)
GROUPS = {"new_nodes": ["new.example.org"], "login_nodes": ["login"]}


def planned(workflow, members=(), hosts=HOSTS, extra=None, **variables):
    run = Run(workflow, "", "me", check_mode=False, anchor="ctl", inventory=list(hosts))
    variables = {f"fleet_{name}": value for name, value in variables.items()}
    settings.refuse_mistakes(variables)
    context = Context(variables, {**hosts, "localhost": {}}, GROUPS)
    begin(run, context)
    every = {f"n{number}": Member(f"n{number}", groups=["p"], gpus=2) for number in range(1, 5)}
    every.update({member.name: member for member in members})
    survey = {"members": {name: vars(member) for name, member in every.items()}, "protected": {}, "departed": []}
    record(run, "survey", "ctl", {**survey, "cluster": {}, "facts": {}, "obstacles": [], **(extra or {})}, context)
    if run.error:
        raise FleetError(run.error)
    return identify(run)


def closed(name, intent, **more):
    return Member(name, groups=["p"], gpus=2, open=False, intent=intent, reason=f"gpufleet/1 {intent}: x", **more)


def test_a_host_with_a_domain_joins_under_its_short_name():
    run = planned("add")
    assert list(run.nodes) == ["new"]
    assert [node.host for node in run.due("discover")] == ["new.example.org"]


def test_a_node_opens_only_after_its_preflight_and_smoke_job():
    for run in (planned("add"), planned("resume", [closed("n1", "drained")], nodes="n1")):
        (route,) = (node.steps for node in run.nodes.values())
        assert route.index("preflight") < route.index("prove") < route.index("open") == len(route) - 1


@pytest.mark.parametrize(
    ("intent", "outcome"), [("joining", "added"), ("failed", "added"), ("drained", "unchanged"), ("removing", "failed")]
)
def test_adding_goes_on_only_with_what_an_add_began(intent, outcome):
    assert planned("add", [closed("n1", intent)], nodes="n1").nodes["n1"].outcome == outcome


@pytest.mark.parametrize(
    ("intent", "working", "reopens"), [("drained", True, True), ("drained", False, False), ("unhealthy", True, False)]
)
def test_only_a_sound_node_with_a_running_job_returns_without_a_smoke_job(intent, working, reopens):
    node = planned("resume", [closed("n1", intent, busy=True, working=working)], nodes="n1").nodes["n1"]
    assert ("open" in node.steps, node.failed) == (reopens, not reopens)


def test_a_removal_does_not_launder_a_faulty_node():
    marker = planned("remove", [closed("n1", "unhealthy", busy=True)], nodes="n1").nodes["n1"].marker
    removing = replace(closed("n1", "removing", busy=True, working=True), reason=marker)
    assert planned("resume", [removing], nodes="n1").nodes["n1"].failed


def test_a_node_selected_as_idle_can_be_given_back():
    run = planned("remove", idle=True, on_timeout="resume")
    run.nodes["n4"].steps = ["wait", "stop"]
    run.looked_at["wait"] = 1
    record(run, "wait", "ctl", {"busy": {"n4": []}})
    assert run.nodes["n4"].steps == ["preflight", "compare", "open"]


@pytest.mark.parametrize(("workflow", "goes_on"), [("remove", True), ("add", False)])
def test_a_host_that_misses_the_change_fails_the_run_and_keeps_new_nodes_closed(workflow, goes_on):
    run = planned(workflow, nodes="n1" if goes_on else "new")
    run.chores["update_peers"] = ["n2"]
    record(run, "update_peers", "n2", {"unreachable": True, "msg": "timed out"})
    assert "n2" in run.error
    assert any(node.steps for node in run.nodes.values()) is goes_on


def test_an_unknown_name_is_gone_only_beside_an_unfinished_removal():
    assert planned("remove", [closed("n1", "removing")], nodes="n1,old").nodes["old"].detail == "already gone"
    with pytest.raises(FleetError, match="old is not in the cluster or the inventory"):
        planned("remove", nodes="n1,old")


def test_idle_selection_keeps_to_the_budget_and_skips_busy_and_reserved_nodes():
    run = planned(
        "remove", [Member("n4", groups=["p"], busy=True), Member("n3", groups=["p"], reserved=True)], idle="true"
    )
    assert list(run.nodes) == ["n2"]
    assert "Left 1 idle" in run.notes[0]


def test_a_relaunch_with_a_count_takes_no_more():
    assert list(planned("remove", [closed("n2", "removing")], group="p", count="3").nodes) == ["n2"]


@pytest.mark.parametrize(
    ("typed", "seconds"), [(90, 90), ("90", 90), ("90m", 5400), ("1H 30 min", 5400), ("1.5d", 129600), ("", 3600)]
)
def test_durations(typed, seconds):
    assert planned("status", drain_timeout=typed).settings["drain_timeout"] == seconds


@pytest.mark.parametrize(
    ("workflow", "variables", "message"),
    [
        ("remove", {"nodes": " , "}, "No node is selected"),
        ("remove", {"nodes": []}, "No node is selected"),
        ("remove", {"nodes": "login"}, "login is a login node"),
        ("remove", {"nodes": "N1"}, "Did you mean n1"),
        ("remove", {"nodes": "new.elsewhere.org"}, "new.elsewhere.org is not in"),
        ("remove", {"group": "p"}, "fleet_group alone selects nothing"),
        ("remove", {"count": 0}, "fleet_count needs fleet_group"),
        ("remove", {"nodes": "n1", "idle": True}, "one way to select"),
        ("remove", {"idle": True, "plan": "plan.json"}, "fleet_plan cannot be read"),
        ("remove", {"nodes": "n1", "drain_timeout": "1h30"}, "fleet_drain_timeout is '1h30'"),
        ("remove", {"nodes": "n1", "on_timeout": "kill"}, "fleet_on_timeout must be one of"),
        ("remove", {"nodes": "n1", "hooks": {"after_drain": "gone.yml"}}, "after_drain hook cannot be read"),
        ("drain", {"nodes": "new"}, "new is not in the cluster"),
        ("add", {"node": "n1"}, "Did you mean fleet_nodes"),
        ("add", {"preflight": {"skip": ["ecx"]}}, "Did you mean ecc"),
        ("add", {"baseline": "gone.json"}, "baseline gone.json cannot be read"),
        ("add", {"platform": "pbs"}, "fleet_platform is 'pbs'"),
        ("add", {"controller": "head"}, "'head', which the inventory lacks"),
    ],
)
def test_refuses(workflow, variables, message):
    with pytest.raises(FleetError, match=message):
        planned(workflow, **variables)


@pytest.mark.parametrize("selection", [{"nodes": "n1,n2"}, {"idle": True}])
def test_a_selection_that_spans_two_clusters_is_refused(selection):
    with pytest.raises(FleetError, match="One run acts on one cluster"):
        planned("drain", hosts={**HOSTS, "n2": {**CLUSTER, "fleet_controller": "n4"}}, **selection)


def test_a_node_that_drops_out_of_a_play_fails_the_run():
    run = planned("add")
    del run.chores["read_history"]
    report.conclude(run)
    assert "new: It was lost at the step" in report.failures(run)[0]


def test_the_table_passes_on_no_escape_sequence():
    run = planned("status", [Member("n1", reason="\x1b[2Jgone")])
    assert "\x1b" not in summary(run)
