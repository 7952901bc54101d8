"""fleet_select and publishing in the workflows, and inventories of several clusters."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run
from standins.simulated_cluster import begin, identify, record

T4 = {"kind": "gpu", "vendor": "nvidia", "model": "Tesla T4"}
T4_TAGS = ["count_1", "dl_temporal", "gib_15", "inference", "model_t4"]
MEMBERS = [
    Member("h1", gpus=8, gpu_type="h100", groups=["p"]),
    Member("h2", gpus=8, gpu_type="h100", groups=["p"], busy=True),
    Member("t1", gpus=1, gpu_type="gpu", groups=["p"], published=T4_TAGS),
]
GROUPS = {"cluster_a": ["ctl@a", "h1@a", "h2", "t1", "new"], "cluster_b": ["ctl@b", "h1@b", "other"]}


def planned(workflow, limit=None, members=MEMBERS, **variables):
    extra = {f"fleet_{name}": value for name, value in {"max_unavailable": 9, **variables}.items()}
    hostvars = {"localhost": extra}
    for group, hosts in GROUPS.items():
        cluster = {"fleet_platform": "slurm", "fleet_controller": hosts[0], "fleet_cluster_group": group}
        hostvars.update({host: {**cluster, "gpufleet_cluster": group[-1], **extra} for host in hosts})
    run = Run(workflow, "", "me", False, "ctl@a", inventory=list(hostvars)[1:], limit=limit)
    context = Context({}, hostvars, GROUPS)
    begin(run, context)
    survey = {"members": {member.name: vars(member) for member in members}, "cluster": {}, "facts": {}, "obstacles": []}
    record(run, "survey", run.anchor, survey, context)
    if run.error:
        raise FleetError(run.error)
    return identify(run)


def discover(run, host, *devices, nvml_error=None):
    record(run, "discover", host, {"ansible_facts": {"accelerators": {"devices": devices, "nvml_error": nvml_error}}})


def test_the_idle_h100s():
    assert list(planned("remove", cluster_group="cluster_a", idle=True, select="h100").nodes) == ["h1"]


def test_named_nodes_are_narrowed_and_the_summary_says_why():
    run = planned("drain", nodes="h2,t1", select="training")
    assert (list(run.nodes), run.notes) == (["h2"], ["fleet_select left out t1 (no training)."])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"nodes": "t1", "select": "fp8"}, r"No selected node satisfies fleet_select: t1 \(no fp8\)"),
        ({"idle": True, "select": "dl_spatial"}, "No selected node satisfies"),
        ({"group": "p", "count": 1, "select": "h100"}, "only 1 of its nodes are idle and satisfy fleet_select"),
        ({"nodes": "h2", "select": "!dl_spatial"}, "what it lacks is not known"),
        ({"select": "h100"}, "No node is selected"),
        ({"nodes": "t1", "select": "fp9"}, "fleet_select: There is no capability 'fp9'"),
    ],
)
def test_a_request_never_widens_a_removal(variables, message):
    with pytest.raises(FleetError, match=message):
        planned("remove", cluster_group="cluster_a", **variables)


def test_a_new_machine_is_selected_by_its_own_devices():
    run = planned("add", nodes="new", select="training")
    discover(run, "new", T4)
    assert "new (no training)" in run.error


def test_publishing_passes_over_what_is_current_and_never_goes_by_a_broken_driver():
    run = planned("publish", cluster_group="cluster_a")
    discover(run, "t1", T4)
    discover(run, "h2", T4)
    discover(run, "h1@a", nvml_error="NVML hangs")
    record(run, "plan_publish", "ctl@a", {"changed_nodes": ["h2"]})
    assert {name: node.outcome for name, node in run.nodes.items()} == {
        "h1": "failed",
        "h2": "published",
        "t1": "unchanged",
    }
    assert {node.name: node.facts["tags"] for node in run.due("publish")} == {"h2": T4_TAGS}


def test_placement_is_offered_only_a_proven_node_and_emptied_before_a_node_stops():
    adding = planned("add", nodes="new", placement="cloud").nodes["new"].steps
    assert adding[-2:] == ["offer", "open"]
    removing = planned("remove", nodes="t1", placement="cloud").nodes["t1"].steps
    assert removing.index("reserve") < removing.index("release") < removing.index("wait")
    assert not {"discover", "publish", "offer"} & set(planned("add", nodes="new", publish="no").nodes["new"].steps)


@pytest.mark.parametrize(
    ("given", "host", "controller"),
    [
        ({"nodes": "h[1]@b"}, "h1@b", "ctl@b"),
        ({"nodes": "h1", "cluster_group": "cluster_b"}, "h1@b", "ctl@b"),
        ({"nodes": "h1", "limit": GROUPS["cluster_a"]}, "h1@a", "ctl@a"),
        # Cluster b's t1 has left the inventory. Cluster a's must not take its place.
        ({"nodes": "t1@b"}, None, "ctl@b"),
    ],
)
def test_a_run_finds_its_cluster(given, host, controller):
    run = planned("remove", **given)
    assert ([node.host for node in run.nodes.values()], run.settings["controller"]) == ([host], controller)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nodes": "h1"}, "h1 could be h1@a, h1@b"),
        ({"nodes": "h2,other"}, "One run acts on one cluster"),
        ({"nodes": "h1@a,h1@b"}, "One run acts on one cluster"),
        ({"idle": True}, "One run acts on one cluster"),
        ({"nodes": "h1@b", "cluster_group": "cluster_a"}, "names the cluster b"),
        ({"nodes": "other@a", "limit": GROUPS["cluster_b"]}, "leaves no host of cluster_a"),
        ({"nodes": "h1@c"}, "has no cluster c"),
    ],
)
def test_a_run_that_could_mean_two_clusters_is_refused(given, message):
    with pytest.raises(FleetError, match=message):
        planned("remove", **given)


@pytest.mark.parametrize(
    ("intent", "why", "publish", "is_told"),
    [
        ("failed", "x", True, True),
        ("joining", "x", True, True),
        ("drained", "(not proven)", True, True),
        ("drained", "x", True, False),
        ("failed", "x", False, False),
    ],
)
def test_resuming_a_node_whose_add_broke_off_says_that_it_lacks_its_capabilities(intent, why, publish, is_told):
    reason = f"gpufleet/1 {intent}: me: {why}"
    closed = {"open": False, "intent": intent, "reason": reason, "never_opened": intent != "drained"}
    members = [Member("h2", **closed), Member("t1", published=T4_TAGS, **closed)]
    nodes = planned("resume", members=members, nodes="h2,t1", publish=publish).nodes
    assert ("publish_capabilities" in nodes["h2"].remedy, nodes["t1"].remedy) == (is_told, "")
