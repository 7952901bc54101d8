"""What the platforms' operations ask of their modules. The simulated cluster plays the steps, and not these."""

import copy
import inspect
import json
from collections import defaultdict
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _platforms
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._action import in_check_mode
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import on_cluster, settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import NodeRun
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import STEPS
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms import slurm_membership
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm.membership import Plan
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf.config import Config
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from ansible_collections.gpufleet.cluster.plugins.plugin_utils.platform import Node, Nodes, Site
from standins.action import DEFAULTS, Action

SECRET = "hush-hush"
NAMES = ["n1", "n2"]
MARKERS = {name: {"text": "gpufleet/1 drained: ann", "expected": f"hold of {name}"} for name in NAMES}
POD = {"id": "ml/train", "user": "ml"}
MARKED_BY = {"slurm": "slurm_drain", "kubernetes": "kubernetes_drain", "conductor": "conductor_hosts"}
CLUSTER = {
    "controllers": [],
    "lock_holder": "",
    "pending": {"reload": None, "departed": [], "behind": {}},
    "uses_munge": True,
    "slurm_key_path": "/slurm.key",
    "distribution": "copied",
    "conf_path": "/slurm.conf",
    "server": "https://ctl",
    "context": "",
    "operator": [],
    "discovery": {"endpoint": "ctl"},
    "management_hosts": ["ctl"],
    "let_in": [],
    "resource_groups": [],
}
# One answer that suits every module.
QUIET = {
    **{key: {} for key in ("busy", "failures", "pending", "disturbed", "details", "speeds", "intruders", "nodes")},
    **{key: {} for key in ("members", "addresses", "behind", "places", "left_out", "known_speeds")},
    **{key: [] for key in ("evicted", "notes", "files", "superseded", "denied", "remnants", "backups", "let_in")},
    "changed": False,
    "provisional": False,
    "stale_markers": True,
    "serial": 1,
    "cluster": CLUSTER,
    "groups": {name: ["g"] for name in NAMES},
    "resource_groups": {"ManagementHosts": []},
}
SECRETS = {"kubernetes_join_token": {"token": SECRET}, "ansible.builtin.slurp": {"content": SECRET}}


class Recorder(Action):
    def __init__(self, *answers):
        super().__init__()
        self.calls, self.hidden, self._answers = [], set(), list(answers)

    def require(self, module, options, secret=False):
        self.calls.append((module, options))
        self.hidden.update([module] * secret)
        answer = self._answers.pop(0) if self._answers else SECRETS.get(module, {})
        if isinstance(answer, FleetError):
            raise answer
        return copy.deepcopy({**QUIET, **answer})


@pytest.fixture(autouse=True)
def a_plan_with_no_edit(monkeypatch):
    """tests/unit/slurm has the planner's own tests."""

    class Planner:
        def __init__(self, _state):
            plan = Plan(Config.load([]), nodes=list(NAMES))
            self.join = self.leave = self.publish = self.forget = lambda *_, **__: plan
            self.traits = lambda _names: {}

    monkeypatch.setattr(slurm_membership, "Planner", Planner)


def load(name, action, workflow="add", **given):
    values = settings.refine({**DEFAULTS, "platform": name, "controller": "ctl", **given}, [])
    values["joining_marker"] = "gpufleet/1 joining: ann"
    return _platforms.load(Site(action, values, PLAYBOOKS[workflow].needs(values), "ann", False, dict(CLUSTER)))


def batch():
    facts = {"tags": [], "installed": False, "smoke": "passed", "booking": {}}
    return Nodes(Node(name, settings=DEFAULTS, facts=facts, marker=MARKERS[name]) for name in NAMES)


def take_every_operation(name, workflow, **given):
    """By operation, what it asked of the modules and what it returned."""
    taken = {}
    arguments = {"nodes": batch(), "node": batch()[0], "seconds": 0, "text": "", "work": [], "receipts": {}}
    arguments["briefing"] = defaultdict(list, keys={})
    for operation in {step.operation for step in STEPS.values()} & set(load(name, Recorder()).operations):
        action = Recorder()
        perform = load(name, action, workflow, **given).operations[operation]
        with in_check_mode(action, operation.startswith("plan_")):
            outcome = perform(*(arguments[one] for one in inspect.signature(perform).parameters))
        taken[operation] = action.calls, outcome
    return taken


@pytest.mark.parametrize("name", MARKED_BY)
@pytest.mark.parametrize("operation", ["close", "open", "mark"])
def test_markers_are_changed_by_compare_and_set(name, operation):
    action = Recorder()
    load(name, action).operations[operation](batch())
    module, options = action.calls[-1]
    assert (module, options["nodes"], options["markers"]) == (MARKED_BY[name], NAMES, MARKERS)


def test_taking_over_on_slurm_vouches_for_a_node_and_lifts_no_other_drain():
    action = Recorder()
    load("slurm", action, take_over=True).operations["open"](batch())
    _, options = action.calls[-1]
    assert options["markers"] == {name: {**marker, "vouched_for": True} for name, marker in MARKERS.items()}
    assert "take_over" not in options


def ends_work(options):
    words = {options.get("state"), options.get("operation")}
    return options.get("end_jobs") or options.get("force") or words & {"down", "reclaim"}


@pytest.mark.parametrize("name", MARKED_BY)
@pytest.mark.parametrize("workflow", ["add", "remove"])
@pytest.mark.parametrize("policy", ["fail", "force"])
def test_only_end_jobs_may_end_work(name, workflow, policy):
    taken = take_every_operation(name, workflow, on_timeout=policy)
    ending = [operation for operation, (calls, _) in taken.items() if any(ends_work(asked) for _, asked in calls)]
    assert ending == ["end_jobs"]


@pytest.mark.parametrize("name", MARKED_BY)
def test_no_token_or_key_is_in_an_outcome_or_goes_to_a_module_unless_it_was_briefed(name):
    assert SECRET not in json.dumps(take_every_operation(name, "add"), default=vars)


@pytest.mark.parametrize(
    ("name", "module", "options"),
    [("slurm", "slurmd", ["munge_key", "slurm_key"]), ("kubernetes", "kubeadm_node", ["token"])],
)
def test_the_token_and_the_keys_go_from_brief_to_start(name, module, options):
    action = Recorder()
    membership = load(name, action).membership
    outcome = membership.start(batch()[0], membership.brief("start", batch()))
    called, given = action.calls[-1]
    assert (called, [option for option, value in given.items() if value == SECRET]) == (module, options)
    assert SECRET not in json.dumps([outcome, membership.cluster], default=vars)


def test_a_token_that_cannot_be_revoked_is_noted_and_stops_nothing(monkeypatch):
    platform, notes = load("kubernetes", Recorder(FleetError("The server is away."))), []
    monkeypatch.setattr(on_cluster, "platform_of", lambda *_: platform)
    run = SimpleNamespace(supplied=platform.operations, nodes={"n1": NodeRun("n1", "n1")}, note=notes.append)
    on_cluster.debrief(run, "start", None, ["n1"])
    assert notes == ["What the nodes were given to join closed could not be withdrawn. The server is away."]


def test_slurms_keys_are_read_unseen_and_only_for_start():
    action = Recorder()
    membership = load("slurm", action).membership
    assert SECRET not in json.dumps([membership.brief(step, batch()) for step in ("prepare", "update_peer")])
    membership.plan_join(batch())
    assert "ansible.builtin.slurp" in action.hidden


@pytest.mark.parametrize("cached", [{}, {"n1": [POD]}])
@pytest.mark.parametrize("fresh", [{}, {"n2": [POD]}])
def test_kubernetes_calls_a_node_empty_only_after_a_fresh_read(cached, fresh):
    action = Recorder({"provisional": True, "busy": cached}, {"busy": fresh})
    assert load("kubernetes", action).scheduler.wait(batch(), 20).busy == fresh
    assert [options["timeout"] for _, options in action.calls] == [20, 0]


@pytest.mark.parametrize("answer", [{"provisional": True, "busy": dict.fromkeys(NAMES, (POD,))}, {}])
def test_kubernetes_reads_once_if_that_was_fresh_or_found_every_node_busy(answer):
    action = Recorder(answer)
    load("kubernetes", action).scheduler.wait(batch(), 20)
    assert len(action.calls) == 1


def test_what_a_wait_evicted_is_named_even_if_its_fresh_read_fails():
    action = Recorder({"provisional": True, "disturbed": {"n1": [POD]}}, FleetError("No answer."))
    with pytest.raises(FleetError) as error:
        load("kubernetes", action).scheduler.wait(batch(), 20)
    assert (error.value.result["disturbed"], "busy" in error.value.result) == ({"n1": [POD]}, False)


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("slurm", [FleetError("After 300 s, n1 still runs a job.", disturbed={"n1": [POD]}, failures={})]),
        ("conductor", [{"busy": {"n1": [POD]}}, FleetError("No answer.")]),
    ],
)
def test_what_force_ended_is_named_even_if_the_wait_after_it_fails(name, answers):
    with pytest.raises(FleetError) as error:
        load(name, Recorder(*answers)).scheduler.end_jobs(batch())
    assert [job["id"] for job in error.value.result["disturbed"]["n1"]] == [POD["id"]]
