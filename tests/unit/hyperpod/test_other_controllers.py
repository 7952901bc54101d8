"""Beside HyperPod's Karpenter, and beside a health agent whose findings nothing acts on."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import eks
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import cordon
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.reading import read
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Node
from hyperpod_site import Site
from standins.api_server import NODES, Server
from standins.sagemaker.cluster import group

HEALTH = "sagemaker.amazonaws.com/node-health-status"
REBOOT, REPLACEMENT = "UnschedulablePendingReboot", "UnschedulablePendingReplacement"
CLASSES = "/apis/karpenter.sagemaker.amazonaws.com/v1/hyperpodnodeclasses"
KARPENTER = {"Mode": "Enable", "AutoScalerType": "Karpenter", "Status": "InService"}
REPLACE = {"repair": "replace", "repair_timeout": 600}
FIRST = "ip-10-1-0-12"


class Eks(Site):
    """Slurm's states stand for the cordon. Labels, taints and node classes are in an API server."""

    keeps_address = False

    def __init__(self, folder):
        super().__init__(folder)
        self.api, self.arrives_with = Server(), ""

    def start(self, node):
        if not node.group.startswith("gpu"):
            return
        name = f"hyperpod-{node.id}"
        self.slurm[name] = Node(name)
        self.api.add_node(name, metadata={"labels": {HEALTH: "Schedulable"}})
        if self.arrives_with:
            self.find_fault(name, self.arrives_with)

    def stop(self, node):
        """The Node stays for a while."""

    def find_fault(self, name, label):
        taints = [{"key": HEALTH, "value": "Unschedulable", "effect": "NoSchedule"}]
        self.api.patch(f"{NODES}/{name}", {"metadata": {"labels": {HEALTH: label}}, "spec": {"taints": taints}})

    def health(self, name):
        node = read(self.api, [name], pods=False)[name]
        return node.labels[HEALTH], any(taint["key"] == HEALTH for taint in node.taints)

    def mark(self, name, marker):
        cordon.apply(self.api, read(self.api, [name], pods=False), lambda node: node.closing(marker))

    def listing(self):
        labels = {name: node.labels for name, node in read(self.api, pods=False).items()}
        return {name: {**node, "labels": labels[name]} for name, node in super().listing().items()}

    def require(self, module, options, secret=False):
        if module != "hyperpod_eks":
            return super().require("slurm_drain" if module == "kubernetes_drain" else module, options)
        if "clear" in options:
            return {"changed": bool(eks.clear(self.api, options["clear"], False))}
        return {"karpenter_groups": eks.karpenter_groups(self.api)}


@pytest.fixture
def scaled(pod):
    groups = [group("main", 1), group("gpu-fixed", 1), group("gpu", 1)]
    site, server = pod(kind=Eks, groups=groups, eks=True, continuous=True, AutoScaling=dict(KARPENTER))
    site.api.put(f"{CLASSES}/p5", {"metadata": {"name": "p5"}, "spec": {"instanceGroups": ["gpu"]}})
    return site, server


@pytest.mark.parametrize(
    ("workflow", "by_id", "given"),
    [
        ("add", False, {"group": "gpu", "count": 3}),
        ("remove", False, {"group": "gpu", "count": 0}),
        ("remove", True, {}),
        ("repair", False, {"group": "gpu", **REPLACE}),
        ("repair", True, REPLACE),
    ],
)
def test_no_instance_is_made_or_deleted_in_a_group_that_karpenter_sizes(scaled, workflow, by_id, given):
    site, server = scaled
    with pytest.raises(FleetError, match=r"Karpenter sizes gpu \(HyperpodNodeClass p5\)"):
        site.survey(workflow, server.ids() * by_id, **given)


def test_karpenters_nodes_are_never_idle_and_the_rest_goes_on_as_ever(scaled):
    site, server = scaled
    fixed, theirs = site.slurm
    assert site.select(idle=True) == [fixed]
    for workflow in ("drain", "resume", "sweep", "repair"):
        assert theirs not in site.survey(workflow, [theirs], repair="reboot")["protected"]
    site.survey("add", group="gpu-fixed", count=2)
    assert len(site.step("provision")["provisioned"]) == 1
    assert "Karpenter sizes gpu (HyperpodNodeClass p5)" in site.survey("status")["obstacles"][0]
    server.cluster.settings["AutoScaling"]["Mode"] = "Disable"
    assert site.select(theirs) == [theirs]


def test_if_the_node_classes_cannot_be_read_no_group_counts_as_ours(scaled):
    site, _ = scaled
    get = site.api._get
    site.api._get = lambda path, *rest: (403, {"message": "forbidden"}) if path == CLASSES else get(path, *rest)
    with pytest.raises(FleetError, match=r"forbidden.*list hyperpodnodeclasses"):
        site.add(2)
    assert "list hyperpodnodeclasses" in site.survey("status")["obstacles"][0]
    assert site.survey("sweep")["members"]


@pytest.fixture
def unattended(pod):
    def start(label, recovery="None"):
        site, server = pod(2, kind=Eks, eks=True, continuous=True, NodeRecovery=recovery)
        name = next(iter(site.slurm))
        site.find_fault(name, label)
        return site, server, name

    return start


def test_a_labelled_node_is_hyperpods_only_if_recovery_is_automatic(unattended):
    site, _, name = unattended(REPLACEMENT, "Automatic")
    assert "HyperPod is recovering it" in site.step("plan_withdraw", site.select(name))["failures"][name]["cause"]


@pytest.mark.parametrize("label", [REBOOT, REPLACEMENT])
def test_a_labelled_node_is_shown_out_of_service_and_can_be_removed(unattended, label):
    site, server, name = unattended(label)
    found = site.survey("status")
    assert not Member.from_dict(found["members"][name]).in_service
    assert f"{name} ({label})" in found["obstacles"][0]
    assert (site.remove(name)["failures"], len(server.ids())) == ({}, 1)
    assert site.survey("remove", [name])["remnants"] == [name]


@pytest.mark.parametrize("arrives_with", ["", REPLACEMENT])
def test_a_labelled_node_can_be_replaced_and_a_labelled_successor_fails_at_once(unattended, arrives_with):
    site, server, name = unattended(REPLACEMENT)
    site.arrives_with, old = arrives_with, server.ids()[0]
    assert not site.survey("repair", [name], **REPLACE)["members"][name]["foreign"]
    assert not site.step("plan_replace", [name])["failures"]
    site.require("slurm_drain", {"nodes": [name]})
    result = site.step("replace", [name], hosts={name: name})
    assert (old in server.ids(), site.slurm[result["successors"][name]].closed) == (False, True)
    causes = [found["cause"] for found in result["failures"].values()]
    assert causes == [f"HyperPod has found a fault in its successor ({REPLACEMENT})."] * bool(arrives_with)


def test_a_new_node_with_the_label_stays_closed_and_fails_the_add(unattended):
    site, _, _ = unattended(REBOOT)
    site.arrives_with = REPLACEMENT
    result = site.add(3, hyperpod_timeout=600)
    assert (result["provisioned"], list(site.slurm.values())[-1].closed) == ([], True)
    assert result["shortfall"].startswith("HyperPod has found a fault in")


@pytest.mark.parametrize(
    ("label", "workflow", "given", "answers"),
    [
        (REBOOT, "repair", {"repair": "reboot"}, True),
        (REPLACEMENT, "repair", {"repair": "reboot"}, False),
        (REPLACEMENT, "repair", {"repair": "reboot", "take_over": True}, True),
        (REBOOT, "repair", {"repair": "tasks"}, False),
        (REBOOT, "resume", {}, False),
    ],
)
def test_the_label_goes_once_the_node_has_had_what_it_asks_for_and_is_proven(
    unattended, label, workflow, given, answers
):
    site, _, name = unattended(label)
    member = site.survey(workflow, [name], **given)["members"][name]
    assert (member["foreign"], label in member["wont_hold"].get("cause", "")) == (False, not answers)
    site.mark(name, "gpufleet/1 unhealthy: ann")
    site.step("open", [name])
    assert site.health(name) == (label, True)
    site.mark(name, "gpufleet/1 joining: ann")
    site.step("open", [name])
    assert site.health(name) == (("Schedulable", False) if answers else (label, True))


def test_a_worse_finding_during_the_repair_stays(unattended):
    site, _, name = unattended(REBOOT)
    site.survey("repair", [name], repair="reboot")
    site.find_fault(name, REPLACEMENT)
    site.mark(name, "gpufleet/1 joining: ann")
    site.step("open", [name])
    assert site.health(name) == (REPLACEMENT, True)


@pytest.mark.parametrize(
    ("reason", "workflow", "given", "answers"),
    [
        ("Action:Replace", "remove", {}, True),
        ("Action:Replace", "repair", REPLACE, True),
        ("Action:Reboot", "repair", {"repair": "reboot"}, True),
        ("Action:Replace", "repair", {"repair": "reboot"}, False),
        ("Action:Replace", "resume", {}, False),
        ("Action:Replace", "resume", {"take_over": True}, True),
    ],
)
def test_on_slurm_the_agents_reason_gives_way_to_a_run_that_answers_it(pod, reason, workflow, given, answers):
    site, _ = pod(NodeRecovery="None")
    site.slurm[FIRST].flags, site.slurm[FIRST].reason = ["FAIL"], reason
    member = Member.from_dict(site.survey(workflow, [FIRST], **given)["members"][FIRST])
    assert (member.foreign, member.trusted, site.slurm[FIRST].reason) == (not answers, False, reason)
    site.step("close", [FIRST])
    assert (site.slurm[FIRST].reason == reason, site.slurm[FIRST].closed) == (not answers, True)
    if answers:
        markers = {FIRST: {"text": "gpufleet/1 removing: ann", "expected": member.hold}}
        assert site.require("slurm_drain", {"nodes": [FIRST], "markers": markers})["changed"]


def test_on_slurm_a_replacement_that_somebody_has_asked_aws_for_is_left_alone(pod):
    site, server = pod(NodeRecovery="None", delay=1000)
    site.slurm[FIRST].flags, site.slurm[FIRST].reason = ["FAIL"], "Action:Replace"
    names = site.select(FIRST)
    server.cluster.terminate(server.cluster.of("gpu")[0], "replacing")
    site.step("close", names)
    assert site.slurm[FIRST].reason == "Action:Replace"
    assert "HyperPod is recovering it" in site.step("plan_withdraw", names)["failures"][FIRST]["cause"]
