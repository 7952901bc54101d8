"""The steps that a sweep and a repair take on HyperPod."""

import itertools
from contextlib import suppress

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marker import FOR_REPAIR
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod.api import HyperPod
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Node
from hyperpod_site import Site
from standins.action import KilledError
from standins.sagemaker.cluster import group

REPLACE = "BatchReplaceClusterNodes"
FIRST, SECOND, THIRD, FOURTH = (f"ip-10-1-0-{number}" for number in range(12, 16))
REPAIR = {"repair": "replace", "repair_timeout": 600}
HELD = f"gpufleet/1 drained: ann: {FOR_REPAIR}"


class Reopening(Site):
    """HyperPod's recovery writes its own reason over ours, and ends by opening the node."""

    def __init__(self, folder):
        super().__init__(folder)
        self.on_arrival = lambda name: None
        self._recovering = {}

    def stop(self, node):
        name = self._recovering[node] = f"ip-{node.address.replace('.', '-')}"
        self.slurm[name].flags, self.slurm[name].reason = ["FAIL"], "Action:Replace"

    def is_settled(self, node):
        if node.status == "Pending" and (name := self._recovering.pop(node, None)):
            self.resume([name])
            self.on_arrival(name)
        return True


class Eks(Site):
    """A successor is a new, open node at another address. Slurm's states stand for the cordon."""

    keeps_address = False

    def start(self, node):
        if node.group == "gpu":
            self.slurm[f"hyperpod-{node.id}"] = Node(f"hyperpod-{node.id}")

    def stop(self, node):
        del self.slurm[f"hyperpod-{node.id}"]

    def require(self, module, options, secret=False):
        found = super().require("slurm_drain" if module == "kubernetes_drain" else module, options)
        if module == "kubernetes_node" and (busy := [name for name in options["nodes"] if self.slurm[name].jobs]):
            raise FleetError.for_nodes({name: {"cause": "It still runs a pod.", "remedy": ""} for name in busy})
        return found


SITES = {
    "slurm": {},
    "slurm-reopening": {"kind": Reopening},
    "eks": {"kind": Eks, "eks": True},
    "eks-continuous": {"kind": Eks, "eks": True, "continuous": True},
}
NAMED_BY = {"slurm": "id", "slurm-reopening": "name", "eks": "name", "eks-continuous": "id"}


def begin(site, *names, **given):
    """Survey, plan and close as the workflow does. Returns the nodes to replace, and those only to prove."""
    found = site.survey("repair", names, **{**REPAIR, **given})
    nodes = [found["aliases"].get(name, name) for name in names] or list(found["members"])
    nodes = [name for name in nodes if name in found["members"] or name not in found["departed"]]
    due = [name for name in nodes if name not in found["node_facts"]]
    if due:
        assert not site.step("plan_replace", due)["failures"]
    if closing := [name for name in due if not found["members"][name]["intent"]]:
        site.require("slurm_drain", {"nodes": closing, "markers": {name: {"text": HELD} for name in closing}})
    return due, [name for name in nodes if name not in due]


def replace(site, names):
    return site.step("replace", names, hosts={name: f"{name}.example" for name in names})


def repair(site, *names, **given):
    """Up to the stamp. Returns the nodes to prove."""
    due, replaced = begin(site, *names, **given)
    result = replace(site, due) if due else {"failures": {}}
    assert not result["failures"]
    return [*replaced, *(result["successors"].get(name, name) for name in due)]


def sent(server):
    return [one for request in server.requests(REPLACE) for one in request["NodeIds"] if one != "i-" + "0" * 17]


def closed(site):
    return {name: node.reason for name, node in site.slurm.items() if node.closed}


@pytest.mark.parametrize("workflow", ["sweep", "publish", "repair"])
def test_the_workers_become_hosts(pod, workflow):
    site, _ = pod(groups=[group("main", 1), group("gpu", 5), group("gpu-b", 1)])

    def hosts(*names, **given):
        return {host["name"] for host in site.survey(workflow, names, **given)["hosts"]}

    assert hosts() == set(site.slurm)
    assert hosts(group="gpu-b") == {"ip-10-1-0-16"}
    assert (FOURTH in hosts("10.1.0.15"), len(hosts(FOURTH))) == (True, 1 if workflow == "publish" else 4)


@pytest.mark.parametrize("options", SITES.values(), ids=SITES)
def test_successors_arrive_closed_and_take_over_the_hosts(pod, options):
    site, server = pod(**options)
    names, old = list(site.slurm)[:2], server.ids()
    result = replace(site, begin(site, *names)[0])
    new = [result["successors"].get(name, name) for name in names]
    assert (result["failures"], sent(server), server.ids()[2:]) == ({}, old[:2], old[2:])
    assert (closed(site), new == names) == (dict.fromkeys(new, HELD), "eks" not in options)
    hosts = {(host["instance_id"], host["address"]) for host in result["hosts"]}
    assert hosts == {(node.id, node.address) for node in server.cluster.of("gpu")[:2] if node.status == "Running"}
    assert [host["name"] for host in result["hosts"]] == [f"{name}.example" for name in names]
    site.step("open", new[:1])
    assert len(server.cluster.tags) == 1
    site.step("open", new[1:])
    assert server.cluster.tags == {}


@pytest.mark.parametrize(("options", "by"), [(SITES[name], by) for name, by in NAMED_BY.items()], ids=NAMED_BY)
def test_a_kill_after_any_call_is_finished_with_one_replacement(pod, monkeypatch, options, by):
    site, server = pod(2, delay=3, **options)
    call, left = HyperPod.call, [0]

    def deadly(api, operation, **request):
        reply = call(api, operation, **request)
        # Two reads in a row leave the same state, so only one of them needs a kill.
        if operation not in ("DescribeCluster", "ListTags"):
            left[0] -= 1
            if not left[0]:
                raise KilledError
        return reply

    monkeypatch.setattr(HyperPod, "call", deadly)
    node = server.cluster.of("gpu")[0]
    for calls in itertools.count(4):  # The first are the survey's and the plan's.
        old, left[0] = node.id, calls
        given = old if by == "id" else f"hyperpod-{old}" if "eks" in options else FIRST
        server.log.clear()
        with suppress(KilledError):
            repair(site, given)
        was_killed, left[0] = left[0] == 0, -1
        site.wait(calls % 3 * 10)
        (name,) = repair(site, given)
        assert (sent(server), node.status, closed(site)) == ([old], "Running", {name: HELD})
        site.resume([name])
        if not was_killed:
            break
    assert calls > 10


def test_the_plan_names_what_goes_and_check_mode_only_reads(pod):
    site, server = pod()
    site.survey("repair", [FIRST], check_mode=True, **REPAIR)
    (line,) = site.step("plan_replace", [FIRST])["plan"]
    assert line.startswith(
        f"replace {server.ids()[0]} ({FIRST}): each instance goes, with all that is on its own disks"
    )
    assert {entry["operation"] for entry in server.log} == {"DescribeCluster", "ListClusterNodes", "ListTags"}


@pytest.mark.parametrize(
    ("attribute", "value", "words"),
    [
        *(("denied", {call}, f"denies sagemaker:{call}") for call in (REPLACE, "AddTags", "DeleteTags", "ListTags")),
        ("status", "SystemUpdating", "while the cluster is SystemUpdating"),
        ("status", "Failed", "while the cluster is Failed"),
        ("old_software", True, "too old"),
        ("tags", {f"team{number}": "" for number in range(49)}, "Up to 2 nodes .* and 1 are free"),
        ("tags", {"gpufleet:replacing:i-0000dead": "format=2"}, "comes from a later release"),
    ],
)
def test_what_can_be_known_is_refused_before_any_change(pod, attribute, value, words):
    site, server = pod()
    server.control({"held": True, attribute: value})
    with pytest.raises(FleetError, match=words):
        begin(site, FIRST, SECOND)
    assert (closed(site), sent(server)) == ({}, [])


def test_only_a_wave_needs_free_tags(pod):
    site, server = pod()
    server.cluster.tags = {f"team{number}": "" for number in range(49)}
    assert begin(site, FIRST, SECOND, max_unavailable=1)[0] == [FIRST, SECOND]


def test_a_node_that_hyperpod_is_working_on_is_refused(pod):
    site, server = pod(delay=1000)
    site.slurm[FIRST].flags, site.slurm[FIRST].reason = ["FAIL"], "Action:Replace"
    server.cluster.of("gpu")[1].become("Pending")
    site.survey("repair", [FIRST, SECOND], take_over=True, **REPAIR)
    for result in (site.step("plan_replace", [FIRST, SECOND]), replace(site, [FIRST, SECOND])):
        causes = [found["cause"] for found in result["failures"].values()]
        assert causes == ["HyperPod is recovering it (Action:Replace).", "Its instance is Pending."]
    assert (sent(server), server.cluster.tags, closed(site)) == ([], {}, {FIRST: "Action:Replace"})


@pytest.mark.parametrize("options", [SITES["slurm"], SITES["eks"]], ids=["slurm", "eks"])
def test_the_nodes_are_read_again_after_an_update_has_held_the_request_up(pod, options):
    site, server = pod(**options)
    opened, busy, good = names = begin(site, *list(site.slurm)[:3])[0]
    old, reads = server.ids(), itertools.count()
    server.control({"status": "Updating", "held": True})

    def meanwhile(module):
        if next(reads) == 5:
            site.resume([opened])
            site.occupy(busy)
            server.cluster.held = False

    site.meanwhile = meanwhile
    result = replace(site, names)
    assert (set(result["failures"]), sent(server)) == ({opened, busy}, [old[2]])
    assert result["notes"][0] == f"Replaced {good}: {old[2]} is now {server.ids()[2]}."
    assert (site.slurm[opened].open, len(server.cluster.tags)) == (True, 1)


def test_thirty_nodes_cost_two_requests_and_one_that_is_refused_fails_alone(pod):
    site, server = pod(30)
    server.cluster.refusing[server.ids()[0]] = "used"
    names = begin(site, group="gpu")[0]
    server.log.clear()
    result = replace(site, names)
    assert (list(result["failures"]), len(result["hosts"]), len(server.requests(REPLACE))) == ([FIRST], 29, 2)
    assert "InstanceIdInUse" in result["failures"][FIRST]["cause"]


def test_a_lost_reply_replaces_nothing_twice(pod):
    site, server = pod()
    old, names = server.ids()[0], begin(site, FIRST)[0]
    server.lose_reply.add(REPLACE)
    assert (replace(site, names)["failures"], set(sent(server))) == ({}, {old})


def test_a_job_that_got_on_is_named_and_left_running(pod):
    site, _ = pod(kind=Reopening)
    site.on_arrival = site.occupy
    result = replace(site, begin(site, FIRST)[0])
    assert [(job["id"], job["user"]) for job in result["intruders"][FIRST]] == [("7", "bob")]
    assert (closed(site), site.slurm[FIRST].busy) == ({FIRST: HELD}, True)


@pytest.mark.parametrize(("reason", "is_ours"), [("Node unexpectedly rebooted", True), ("NHC: no /fsx", False)])
def test_somebody_elses_reason_on_a_successor_stays(pod, reason, is_ours):
    site, server = pod(kind=Reopening)
    site.on_arrival = lambda name: site.update([name], "DOWN", reason)
    result = replace(site, begin(site, FIRST)[0])
    assert (site.slurm[FIRST].reason, not result["failures"]) == (HELD if is_ours else reason, is_ours)
    assert (repair(site, FIRST, take_over=True), len(sent(server)), closed(site)) == ([FIRST], 1, {FIRST: HELD})


def test_a_faults_marker_is_left_alone_until_the_successor_runs(pod):
    site, server = pod()
    site.update([FIRST], "DRAIN", "gpufleet/1 unhealthy: ann: ecc")
    node, states = server.cluster.of("gpu")[0], []
    names = begin(site, FIRST)[0]
    site.meanwhile = lambda module: states.extend([node.status] * (module == "slurm_drain"))
    assert not replace(site, names)["failures"]
    assert (states, closed(site)) == (["Running"], {FIRST: HELD})


def test_a_wait_shows_progress_and_after_its_timeout_a_rerun_goes_on(pod, capsys):
    site, server = pod(delay=100)
    old = server.ids()[0]
    result = replace(site, begin(site, old, repair_timeout=30)[0])
    assert result["failures"][FIRST]["cause"] == f"After 30 s {old} is ShuttingDown."
    assert f"{FIRST}: {old} is ShuttingDown" in capsys.readouterr().out
    assert f"The replacement of {FIRST} is unfinished" in site.survey("status")["obstacles"][0]
    with pytest.raises(FleetError, match=r"is being replaced.*without --check"):
        begin(site, old, check_mode=True)
    with pytest.raises(FleetError, match=r"is unfinished\. After 10 s"):
        begin(site, old, repair_timeout=10)
    assert begin(site, SECOND)[0] == [SECOND]
    site.task_vars = {"groups": {"all": ["ctl", f"{FIRST}.example"]}}
    assert (begin(site, group="gpu")[1], sent(server)) == ([FIRST], [old])
    assert {host["name"]: host["instance_id"] for host in site.found["hosts"]}[f"{FIRST}.example"] == server.ids()[0]


def test_a_successor_that_cannot_start_says_how_to_go_on_and_its_removal_ends_the_wait(pod):
    site, server = pod(continuous=True)
    server.cluster.broken_lifecycle = True
    found = replace(site, begin(site, FIRST, repair_timeout=60)[0])["failures"][FIRST]
    assert ("Lifecycle scripts" in found["cause"], server.ids()[0] in found["remedy"]) == (True, True)
    site.remove(server.ids()[0])
    assert (begin(site, group="gpu"), server.cluster.tags) == (([SECOND, THIRD, FOURTH], []), {})


def test_a_successor_that_failed_its_checks_is_replaced_by_name_and_not_by_its_predecessors_id(pod):
    site, server = pod()
    old = server.ids()[0]
    repair(site, old)
    site.update([FIRST], "DRAIN", f"gpufleet/1 unhealthy: ann: ecc {FOR_REPAIR}")
    assert begin(site, old) == ([], [FIRST])
    assert (site.survey_again([FIRST])["hosts"], len(server.cluster.tags)) == ([], 1)
    assert (begin(site, FIRST), server.cluster.tags) == (([FIRST], []), {})


def test_a_tag_that_is_left_over_does_not_stop_a_later_replacement(pod):
    site, server = pod()
    old = server.ids()[0]
    site.resume(repair(site, FIRST))
    server.denied.add("DeleteTags")
    assert "stay until the next repair" in site.step("open", [FIRST])["notes"][0]
    server.denied.clear()
    assert (begin(site, old), server.cluster.tags, begin(site, FIRST)) == (([], []), {}, ([FIRST], []))
